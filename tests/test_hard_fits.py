"""Data that push a parameter toward infinity, or leave it undetermined."""

import numpy as np
import pytest
from fits import QUICK, picked, said, survey
from support import CONFIGS

import lcasim

ITEMS = "{u1-u6: {probabilities: [0.85, 0.15]}}"


@pytest.fixture(scope="module")
def frame():
    only = ["sample_size=1000", "quality=high", "effect=0.92"]
    return lcasim.generate(CONFIGS / "study2.yaml", 1, only=only).to_pandas()


def run(write, text):
    path = write("s.yaml", text + "\nenumeration: {classes: [2]}")
    return lcasim.run(path, path.parent / "out", jobs=1, html=False)


@pytest.mark.parametrize("outlier", [999, 99_999])
def test_an_outlying_covariate_that_agrees_with_the_slopes_changes_nothing(frame, outlier):
    case = frame.query("true_class == 1 and u1 == 1").index[0]
    data = frame.assign(u1=frame["u1"].where(frame["x"] < 1, 1), kind=frame["true_class"]).query("kind != 2")
    wild = data.assign(x=data["x"].mask(data.index == case, outlier))
    results = [
        lcasim.fit(one, items="u1-u10", class_on="x", direct="x:u1", classes=2, keep="x")
        for one in (data.drop(case), wild)
    ]
    without, beside = (one.estimates.to_pandas().dropna(subset="covariate")[["estimate", "se"]] for one in results)
    np.testing.assert_allclose(beside, without, atol=0.01)


@pytest.mark.parametrize("role", [{"class_on": "d"}, {"direct": "d:u1"}, {"class_on": "d", "method": "naive"}])
def test_separation_is_flagged_and_has_no_standard_error(frame, role):
    data = frame.query("true_class != 2")
    certain = data.index[data.filter(like="u").drop(columns="true_class").sum(axis=1) == 10][:5]
    results = lcasim.fit(data.assign(d=data.index.isin(certain) * 1), items="u1-u10", classes=2, **role)
    assert results.estimates.to_pandas().dropna(subset="covariate")["se"].isna().all()
    assert results.chosen.row["problem"]


def test_stepwise_outcomes_are_read_at_zero_and_keep_their_own_variances(write):
    outcomes = "{d: {thresholds: [1, 2], direct: {x: 1}}, z: {means: [0, 1], sds: [1, 2]}}"
    population = f"n: 3000, classes: {{shares: [1, 1]}}, covariates: {{x: {{mean: 2}}}}, indicators: {ITEMS}"
    models = "".join(
        f"\n  {method}: {{method: {method}, outcomes: [d, z], direct: {{x: [d]}}, variances: varying}}"
        for method in ("one_step", "two_step", "ml", "bch")
    )
    table = run(
        write, f"replications: 20\npopulation: {{{population}, outcomes: {outcomes}}}\nmodels:{models}"
    ).recovery
    rows = table.to_pandas().query("variable in ('d', 'z')")
    assert len(rows) == 4 * 9
    assert (rows["bias"].abs() < 4 * rows["bias_mcse"]).all()


def test_a_constant_item_keeps_its_parameters_and_an_unanswered_one_has_no_estimate(write):
    extra = "same: {probabilities: [1, 1]}, lost: {probabilities: [0.2, 0.9], missing: 0.999999}"
    results = run(
        write,
        f"replications: 2\npopulation: {{n: 80, classes: {{shares: [1, 1]}}, indicators: {ITEMS[:-1]}, {extra}}}}}",
    )
    fit = results.fits.to_pylist()[0]
    assert fit["parameters"] == 17
    assert "constant item: same; no answers: lost" in fit["problem"]
    recovery = results.recovery.to_pandas()
    assert recovery.query("variable == 'lost'")["mean"].isna().all()
    assert (recovery.query("variable == 'same'")["boundary"] == 2).all()


@pytest.mark.parametrize("method", ["two_step", "naive", "ml", "bch"])
def test_rows_that_lack_an_outcome_still_inform_the_class_regression(method):
    data = survey()
    data["z"] = data["z"].mask((data["x"] > 0) & (data["truth"] == 0))
    alone, beside = (
        picked(lcasim.fit(data, **QUICK, class_on="x", method=method, **more).estimates, "class_slope").iloc[0]
        for more in ({}, {"outcomes": "z"})
    )
    assert beside["estimate"] == pytest.approx(alone["estimate"], abs=0.3 * alone["se"])


def test_a_skewed_outcome_makes_no_classes_by_default(cli, tmp_path):
    data = survey().assign(z=lambda own: np.exp(1.2 * own["z"]))
    data.to_csv(tmp_path / "d.csv", index=False)
    text = said(cli("fit", tmp_path / "d.csv", "--items=u1-u6", "--outcomes=z", "--keep=z", "--starts=8"))
    assert "Chosen by BIC: 2 classes" in text
    assert "(bch)" in text


def test_one_step_takes_over_where_bch_cannot_apply_and_is_named(cli, tmp_path):
    survey().to_csv(tmp_path / "d.csv", index=False)
    options = "--items=u1-u6 --outcomes=z --class-on=x --direct=x:u1 --classes=2 --starts=8"
    assert "(one_step)" in said(cli("fit", tmp_path / "d.csv", *options.split()))
    assert "would bias" in said(cli("fit", tmp_path / "d.csv", *options.split(), "--method=bch", status=2))


@pytest.mark.parametrize("method", ["ml", "bch"])
def test_step_ones_uncertainty_is_carried_unless_errors_are_conventional(method):
    corrected, conventional = (
        picked(lcasim.fit(survey(), **QUICK, class_on="x", method=method, **more).estimates, "class_intercept").iloc[0]
        for more in ({}, {"standard_errors": "conventional"})
    )
    assert corrected["estimate"] == conventional["estimate"]
    assert 1.001 < corrected["se"] / conventional["se"] < 1.5


def test_an_outcome_far_out_in_a_narrow_class_has_the_closed_form_error():
    data = survey()
    data["z"] *= np.where(data["truth"] == 0, 0.001, 1)
    data.loc[data.query("truth == 0 and u1 + u2 + u3 + u4 + u5 + u6 == 6").index[0], "z"] = 50
    data = data.query("truth == 0 or u1 + u2 + u3 + u4 + u5 + u6 < 3").query(
        "truth == 1 or u1 + u2 + u3 + u4 + u5 + u6 > 3"
    )
    results = lcasim.fit(data, **QUICK, outcomes="z", method="naive", variances="varying", keep="z")
    groups = data["z"].groupby(results.posteriors["class"].to_numpy())
    np.testing.assert_allclose(picked(results.estimates, "outcome_mean")["se"], groups.sem(ddof=0), rtol=1e-3)


def test_one_outlier_that_decides_a_bch_slope_is_flagged_and_has_no_interval():
    data = survey()
    data.loc[data.query("u1 + u2 + u3 + u4 + u5 + u6 == 6").index[0], "x"] = -5000
    results = lcasim.fit(data, **QUICK, class_on="x", method="bch", keep="x")
    assert results.chosen.row["problem"]
    assert picked(results.estimates, "class_slope")["se"].isna().all()


def test_separation_under_ml_is_flagged_and_has_no_interval():
    data = survey()
    data["x"] = 1 * (lcasim.fit(data, **QUICK).posteriors["class"].to_numpy() == 1)
    results = lcasim.fit(data, **QUICK, class_on="x", method="ml")
    assert results.chosen.row["problem"]
    assert picked(results.estimates, "class_slope")["se"].isna().all()
    assert picked(results.tests, test="class_on")["p"].isna().all()


def test_four_binary_items_do_not_identify_three_classes():
    two, three = lcasim.fit(survey(), **QUICK | {"items": "u1-u4", "classes": "2-3"}).fits["problem"].to_pylist()
    assert two is None
    assert "not identified" in three


def test_one_complete_row_gives_no_test_of_fit():
    items = survey().filter(like="u").drop(columns="truth")
    lost = (np.arange(600)[:, None] % 6 == np.arange(6)) & (np.arange(600)[:, None] > 0)
    assert lcasim.fit(items.mask(lost), **QUICK).fits.select(["x2_p", "g2_p"]).to_pylist() == [
        {"x2_p": None, "g2_p": None}
    ]


def test_step_one_is_still_reported_when_the_later_step_fails():
    data = survey().assign(u4=lambda own: own["u1"], u5=lambda own: own["u2"], u6=lambda own: own["u3"])
    model = {"fix": {"kind": "share", "class": 3, "value": 1e-6}}
    results = lcasim.fit(data, **QUICK | {"classes": 3}, outcomes="z", model=model)
    assert "the later step failed" in results.chosen.row["problem"]
    assert len(picked(results.estimates, "probability")) == 36
    assert picked(results.estimates, "outcome_mean").empty
