"""`lcasim fit` against published figures, and on awkward data."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.stats import chi2_contingency
from sklearn.datasets import load_iris
from support import CONFIGS, EVERYTHING

import lcasim

IRIS = dict(zip(["x1", "x2", "x3", "x4"], load_iris().data.T, strict=True))
MACREADY = {"data": CONFIGS / "macready.csv", "items": "u1-u4", "weights": "count"}


@pytest.fixture(scope="module")
def frame(tmp_path_factory):
    path = tmp_path_factory.mktemp("design") / "s.yaml"
    path.write_text(EVERYTHING)
    return lcasim.generate(lcasim.load_study(path, ["population.n=500"]), 1).to_pandas()


def rows(table, **wanted):
    return [row for row in table.to_pylist() if all(row[key] == value for key, value in wanted.items())]


def test_macready_and_dayton_match_the_lecture():
    results = lcasim.fit(**MACREADY, classes="1-3")
    two = rows(results.fits, classes=2)[0]
    assert results.fits["loglik"].to_pylist() == pytest.approx([-375.3126, -331.7637, -329.3987], abs=1e-4)
    assert (two["g2"], two["x2"], two["x2_p"], two["bic"]) == pytest.approx(
        (8.9657, 9.4592, 0.1493, 708.1298), abs=1e-4
    )
    assert (round(two["entropy"], 3), two["df"], two["n"], results.chosen.classes) == (0.754, 6, 142, 2)
    masters = rows(results.estimates, classes=2, kind="probability", level="1", **{"class": 1})
    assert [row["estimate"] for row in masters] == pytest.approx([0.7534, 0.7803, 0.4316, 0.7075], abs=1e-4)
    assert two["starts"] >= 200


def test_iris_matches_the_lecture_and_every_criterion():
    fits = lcasim.fit(IRIS, continuous="x1-x4", classes="2-4").fits
    assert fits["loglik"].to_pylist() == pytest.approx([-488.915, -361.426, -310.117], abs=1e-3)
    names = ["aic", "aic3", "kic", "bic", "caic", "sabic", "clc", "icl", "awe"]
    expected = [758.85, 776.85, 779.85, 813.04, 831.04, 756.08, 737.14, 827.33, 971.52]
    assert [fits[name][1].as_py() for name in names] == pytest.approx(expected, abs=0.01)


def test_iris_matches_mclust_and_openmx_in_all_six_structures():
    fits = lcasim.fit(
        IRIS, continuous="x1-x4", classes=3, variances="equal,varying", covariances="zero,equal,varying"
    ).fits
    assert fits["parameters"].to_pylist() == [18, 24, 36, 26, 32, 44]
    # The last has a collapsed solution above it, at -179.71.
    expected = [-361.4255, -256.354, -224.0382, -306.8605, -229.0043, -180.1855]
    assert fits["loglik"].to_pylist() == pytest.approx(expected, abs=2e-3)


def test_the_command_prints_and_writes_everything(cli, tmp_path, frame):
    frame.assign(key=[f"{n:04}" for n in range(len(frame))]).to_csv(tmp_path / "d.csv", index=False)
    options = (
        "--items u1-u3,c1 --continuous y1-y3 --class-on x,g --direct x:u3,y3 --classes 1-3 --tests lmr,blrt --id key"
    )
    text = cli("fit", tmp_path / "d.csv", *options.split(), "--starts", 24, "--out", tmp_path / "out").stdout
    for phrase in ("Chosen by BIC: 2 classes", "odds ratio", "0 of 5 draws", "with a as the reference", "bivariate"):
        assert phrase in text
    written = {"fits", "estimates", "posteriors", "residuals", "profile", "criteria", "study", "report"}
    written |= {"tests", "differences", "covariance", "fitted-model"}
    assert {path.stem for path in (tmp_path / "out").glob("[!.]*")} == written
    posteriors = pq.read_table(tmp_path / "out" / "posteriors.parquet", filters=[("classes", "=", 2)]).to_pandas()
    assert posteriors["key"][7] == "0007"
    assert (posteriors["class"] == frame["true_class"]).mean() > 0.9
    np.testing.assert_allclose(posteriors["p1"] + posteriors["p2"], 1)


def test_one_class_residuals_are_pearsons_chi_square_and_n_r_squared(frame):
    complete = frame.dropna()
    found = lcasim.fit(complete, items="u1,c1", continuous="y1,y2", classes=1).residuals
    table = pd.crosstab(complete["u1"], complete["c1"])
    assert rows(found, variable="u1", other="c1")[0]["residual"] == pytest.approx(
        chi2_contingency(table).statistic / 2, rel=1e-4
    )
    for first in ("y1", "u1"):
        expected = len(complete) * complete[first].corr(complete["y2"]) ** 2
        assert rows(found, variable=first, other="y2")[0]["residual"] == pytest.approx(expected, rel=1e-4)


def test_residuals_weigh_each_class_by_its_own_posteriors(frame):
    complete = frame[["y1", "y2", "y3"]].dropna()
    results = lcasim.fit(complete, continuous="y1-y3", variances="varying", classes=2, starts=8)
    z = results.posteriors.to_pandas()[["p1", "p2"]].to_numpy()
    means, variances = (
        np.reshape([row["estimate"] for row in rows(results.estimates, kind=kind)], (2, 3))
        for kind in ("mean", "variance")
    )
    gaps = complete.to_numpy()[:, None] - means
    expected = (z * gaps[..., 0] * gaps[..., 1]).sum() ** 2 / (z * variances[:, 0] * variances[:, 1]).sum()
    assert rows(results.residuals, variable="y1", other="y2")[0]["residual"] == pytest.approx(expected, rel=1e-6)


def test_a_covariate_in_the_thousands_gives_the_standardised_fit(frame):
    plain, large = (
        lcasim.fit(data, items="u1-u3,c1", class_on="x", direct="x:u3", classes=2)
        for data in (frame, frame.assign(x=frame["x"] * 1000 + 2e6))
    )
    assert plain.fits["loglik"][0].as_py() == pytest.approx(large.fits["loglik"][0].as_py(), abs=1e-6)
    one, other = (rows(results.estimates, kind="class_slope")[0] for results in (plain, large))
    assert (one["estimate"], one["se"]) == pytest.approx((1000 * other["estimate"], 1000 * other["se"]), rel=1e-3)


def test_parameters_count_the_categories_that_occur():
    rng = np.random.default_rng(0)
    data = {"a": rng.integers(2, size=300), "b": rng.choice([1, 2, 99], 300), "c": rng.choice([1, 2, 4, 5, 6], 300)}
    assert lcasim.fit(data, items="a,b,c", classes=3, keep="b").fits["parameters"][0].as_py() == 23
    assert lcasim.fit(data, items="a,b,c", classes=3, missing=99).fits["parameters"][0].as_py() == 20


def test_constants_and_lost_rows_are_named(cli, tmp_path, frame):
    data = frame.assign(same=0)
    data.loc[:2, "x"] = np.nan
    data.loc[3:4, ["u1", "u2", "c1", "same"]] = np.nan
    data.to_csv(tmp_path / "d.csv", index=False)
    options = "--items u1,u2,c1,same --class-on x --classes 2 --no-plots --out"
    warnings = cli("fit", tmp_path / "d.csv", *options.split(), tmp_path).stderr
    for phrase in (
        "same is constant",
        "3 of 500 rows, where x is missing",
        "2 of 500 rows, where every",
    ):
        assert phrase in warnings
    posteriors = pq.read_table(tmp_path / "posteriors.parquet")
    assert posteriors["class"].is_null().to_pylist() == [True] * 5 + [False] * 495
    assert posteriors["left_out"][:6].to_pylist() == ["x is missing"] * 3 + ["every indicator is missing"] * 2 + [None]


def test_no_complete_row_still_fits(cli, tmp_path, frame):
    data = frame[["u1", "u2", "u3", "c1", "d"]].mask(np.arange(500)[:, None] % 5 == np.arange(5))
    data.to_csv(tmp_path / "d.csv", index=False)
    assert "G2 and X2 are unavailable" in cli("fit", tmp_path / "d.csv", "--items=u1-u3,c1,d", "--classes=2").stdout


def test_an_unidentified_model_says_why_and_gives_no_lmr():
    three = lcasim.fit(**MACREADY | {"items": "u1-u3"}, classes="2-3", tests="lmr").fits.to_pylist()[1]
    assert "11 parameters, but the response table has only 7 free cells" in three["problem"]
    assert three["lmr_p"] is None


def test_a_duplicated_column_fails_only_the_models_with_covariances():
    results = lcasim.fit(IRIS | {"x5": IRIS["x1"]}, continuous="x1-x5", classes="1-2", covariances="zero,equal")
    assert results.fits["converged"].to_pylist() == [True, True, False, False]
    assert "collapsed" in results.fits["problem"][3].as_py()
    assert results.chosen.model.name == "equal-zero"


def test_tied_likert_values_never_win_by_collapsing():
    rng = np.random.default_rng(0)
    data = {name: rng.choice([1, 2, 3, 4, 5], 200, p=[0.05, 0.1, 0.2, 0.25, 0.4]) for name in "abc"}
    results = lcasim.fit(data, continuous="a,b,c", classes="1-4", variances="varying")
    assert min(row["estimate"] for row in rows(results.estimates, kind="variance")) > 1e-4


def test_a_path_a_table_and_a_frame_give_one_fit(tmp_path, frame):
    frame.to_parquet(tmp_path / "d.parquet")
    sources = (frame, pa.Table.from_pandas(frame), tmp_path / "d.parquet", frame.astype({"g": "category"}))
    fits = [lcasim.fit(source, items="u1-u3,c1", class_on="g", classes=2).fits for source in sources]
    assert all(table == fits[0] for table in fits)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"items": ()}, "Name the indicators"),
        ({"items": "u1,u9"}, "no column u9"),
        ({"class_on": "u1"}, "in both --items and the covariates"),
        ({"classes": "0-2"}, "from 1 to 50"),
        ({"classes": "4-2"}, "runs backwards"),
        ({"direct": "x"}, "COVARIATE:INDICATORS"),
        ({"direct": "x:z"}, "--direct: there is no indicator z"),
        ({"choose": "blrt"}, "blrt is not among"),
        ({"method": "bch"}, "no later step"),
        ({"weights": "x"}, "--sampling-weights"),
        ({"items": "u1,y1"}, "--continuous"),
        ({"continuous": "g"}, "which is not a number"),
        ({"class_on": "x,twice"}, "collinear: x, twice"),
        ({"itmes": "u1"}, "Did you mean items"),
        ({"model": "{clas_on: x}"}, "--model:1: clas_on: unknown key. Did you mean class_on"),
        ({"model": "{grwth: {of: u1-u3}}"}, "grwth: unknown key. Did you mean growth"),
        ({"model": "{a: {class_on: x, varances: equal}}"}, "a.varances: unknown key"),
        ({"model": "nowhere.yaml"}, "nowhere.yaml: No such file"),
        ({"model": "[x]"}, r"\[x\]: there is no such file"),
        ({"model": ["{a: {}}", "{a: {}}"]}, "two models are called a"),
        ({"model": {"class_on": "x"}, "class_on": "g"}, r"--class-on: model1 says \{class_on: \[x\]\}"),
        ({"model": {"analyse": "f"}}, "hooks are for studies"),
        ({"model": {"fix": {"kind": "rate", "value": 1}}}, "matches no parameter"),
        ({"method": "r3step", "class_on": "x"}, "--method: .* R3STEP is ml"),
        ({"cluster": "g", "tests": "lmr"}, "do not apply under a survey's design"),
        ({"strata": "g", "tests": "blrt"}, "do not apply under a survey's design"),
        ({"reference": 5}, "no model has so many classes"),
        ({"reference": "g"}, "give one class number, or a level"),
        ({"reference": "g=z", "class_on": "g"}, "g has no level z"),
        ({"reference": "x=1", "class_on": "x"}, "Add --categorical x"),
        ({"time": "x"}, "Add --id"),
    ],
)
def test_wrong_requests_name_the_cause(frame, options, message):
    with pytest.raises(lcasim.InputError, match=message):
        lcasim.fit(frame.assign(twice=2 * frame["x"]), **{"items": "u1-u3"} | options)
