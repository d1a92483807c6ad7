"""What a fit leaves behind: the user's file with classes, a model for new cases, the report and its exports."""

import json
import shlex

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from fits import QUICK, picked, said, survey
from openpyxl import load_workbook
from support import CONFIGS

import lcasim
from lcasim.report.fit_plots import fit_plots

OPTIONS = ["--items=u1-u6", "--classes=2", "--starts=8"]
READERS = {
    "csv": lambda path: pd.read_csv(path).replace("'=1+1", "=1+1"),
    "xlsx": lambda path: pd.read_excel(path, engine="openpyxl"),
    "sav": lambda path: pyreadstat.read_sav(path)[0],
    "dta": lambda path: pyreadstat.read_dta(path)[0],
    "parquet": pd.read_parquet,
}


@pytest.fixture
def data(tmp_path):
    frame = survey(200).assign(note=["=1+1", *(f"case {row}" for row in range(199))])
    frame.loc[3, "x"] = np.nan
    frame.to_csv(tmp_path / "d.csv", index=False)
    return frame


@pytest.mark.parametrize("ending", READERS)
def test_a_saved_file_has_the_rows_in_order_and_fits_again_alike(cli, tmp_path, data, ending):
    path = tmp_path / f"saved.{ending}"
    cli("fit", tmp_path / "d.csv", *OPTIONS, "--class-on=x", "--save", path)
    saved, again = READERS[ending](path), lcasim.fit(path, **QUICK, class_on="x")
    assert saved["note"].tolist() == data["note"].tolist()
    np.testing.assert_allclose(saved["z"], data["z"])
    np.testing.assert_allclose(
        saved[["class", "p1", "p2"]], again.posteriors.to_pandas()[["class", "p1", "p2"]], atol=1e-6
    )
    assert saved["left_out"].fillna("").tolist() == [""] * 3 + ["x is missing"] + [""] * 196
    if ending == "xlsx":
        assert "f" not in {cell.data_type for cell in load_workbook(path).active[2]}


def test_saving_keeps_labels_and_describes_the_new_columns(tmp_path, data):
    labels = {"u1": {0.0: "Never", 1.0: "Often"}}
    pyreadstat.write_sav(data, tmp_path / "d.sav", column_labels={"u1": "Tired"}, variable_value_labels=labels)
    lcasim.fit(tmp_path / "d.sav", **QUICK).save(tmp_path / "saved.sav")
    about = pyreadstat.read_sav(tmp_path / "saved.sav")[1]
    assert about.variable_value_labels == labels
    assert [about.column_names_to_labels[name] for name in ("u1", "p2")] == ["Tired", "Probability of class 2"]


def test_save_replaces_only_what_lcasim_wrote(cli, tmp_path, data, write):
    source, mine = (tmp_path / "d.csv").read_bytes(), write("mine.csv", "precious")
    for target, cause in (("d.csv", "input"), ("mine.csv", "did not write"), ("a.txt", "endings")):
        refusal = cli("fit", tmp_path / "d.csv", *OPTIONS, "--save", tmp_path / target, status=2)
        assert cause in refusal.stderr
        assert not refusal.stdout
    assert ((tmp_path / "d.csv").read_bytes(), mine.read_text()) == (source, "precious")
    for classes in (2, 3):
        cli("fit", tmp_path / "d.csv", *OPTIONS, "--classes", classes, "--save", tmp_path / "new.csv")
    assert "p3" in pd.read_csv(tmp_path / "new.csv")


def test_new_cases_get_bayes_rule_on_the_written_estimates(cli, tmp_path, data, write):
    data.assign(u1=data["u1"].mask(data.index < 9, 9)).to_csv(tmp_path / "d.csv", index=False)
    options = (
        "--class-on x,region --outcomes z --method one_step --missing u1:9 --missing z:-99 --reference region=west"
    )
    cli("fit", tmp_path / "d.csv", *OPTIONS, *options.split(), "--no-plots", "--out", tmp_path / "fit")
    new = write("new.csv", "region,X,z,u6,u5,u4,u3,u2,u1\neast,0.5,,1,0,1,0,1,9\nwest,,1,1,1,1,1,1,1\n")
    assert "1 of 2 rows" in said(cli("predict", tmp_path / "fit", new, "--save", tmp_path / "saved.csv"))
    estimates = pd.read_parquet(tmp_path / "fit" / "estimates.parquet")
    logit = estimates[estimates["kind"].str.startswith("class_")]["estimate"] @ np.array([1, 0.5, 1, 0])
    chances = estimates.query("kind == 'probability' and level == '1'")["estimate"].to_numpy().reshape(2, 6)[:, 1:]
    joint = np.where([1, 0, 1, 0, 1], chances, 1 - chances).prod(axis=1) * [np.exp(logit), 1]
    saved = pd.read_csv(tmp_path / "saved.csv")
    assert saved["p1"][0] == pytest.approx(joint[0] / joint.sum())
    assert saved["left_out"][1] == "x is missing"


@pytest.mark.parametrize("method", ["bch", "inclusive"])
def test_a_stepwise_model_predicts_from_its_first_step(tmp_path, data, method):
    results = lcasim.fit(data, **QUICK, class_on="region", outcomes="z", method=method)
    lcasim.write_fit(results, tmp_path, plots=False)
    new = data if method == "inclusive" else data.drop(columns=["z", "region"])
    np.testing.assert_allclose(lcasim.predict(tmp_path, new[:5])["p1"], results.posteriors["p1"][:5])


def test_predict_names_what_it_cannot_use(tmp_path, data):
    with pytest.raises(lcasim.InputError, match="holds no fitted model"):
        lcasim.predict(tmp_path, data)
    lcasim.write_fit(lcasim.fit(data, **QUICK), tmp_path, plots=False)
    for new, cause in (
        (data.drop(columns="u2"), "no column u2"),
        (data.assign(u2=2), "which the fit did not have"),
        (data.filter(like="u") * np.nan, "every indicator is missing"),
    ):
        with pytest.raises(lcasim.InputError, match=cause):
            lcasim.predict(tmp_path, new)
    path = tmp_path / "fitted-model.json"
    stored = json.loads(path.read_text())
    for change, cause in (
        ({"estimator": 0}, "another estimator"),
        ({"point": [0]}, "damaged"),
        ({"order": 1}, "damaged"),
    ):
        path.write_text(json.dumps(stored | change))
        with pytest.raises(lcasim.InputError, match=cause):
            lcasim.predict(tmp_path, data)


def test_the_report_and_exports_hold_the_printed_figures_and_users_text_stays_text(cli, tmp_path, data):
    data.rename(columns={"x": "=<b>x</b>"}).to_csv(tmp_path / "d.csv", index=False)
    options = [*OPTIONS, "--class-on", "=<b>x</b>", "--outcomes=z", "--out", tmp_path / "fit"]
    printed = cli("fit", tmp_path / "d.csv", *options, "--export=csv,md,tex,xlsx", "--plot-format=svg,pdf").stdout
    test = pd.read_parquet(tmp_path / "fit" / "tests.parquet").iloc[0]
    page, tables = (tmp_path / "fit" / "report.html").read_text("utf-8"), tmp_path / "fit" / "tables"
    for text in (printed, page, *((tables / f"tests.{ending}").read_text() for ending in ("csv", "md", "tex"))):
        assert f"{test['statistic']:.2f}" in text
    assert "<b>" not in page
    assert "data:image/png" in page
    name, statistic, *_ = load_workbook(tables / "tables.xlsx")["tests"][3]
    assert (name.value[:9], name.data_type, statistic.value) == ("=<b>x</b>", "s", round(test["statistic"], 2))
    assert (tmp_path / "fit" / "profile.pdf").read_bytes().startswith(b"%PDF")
    assert "<svg" in (tmp_path / "fit" / "criteria.svg").read_text()

    (tables / "tests.md").write_text("edited")
    cli("fit", tmp_path / "d.csv", *options, "--no-plots")
    assert [path.name for path in tables.iterdir()] == ["tests.md"]
    assert not [*(tmp_path / "fit").glob("profile.*"), *(tmp_path / "fit").glob("criteria.*")]


def panels_of(results, name):
    return next(plot for plot in fit_plots(results) if plot.name == name).draw.args[0]


def test_plotted_intervals_stay_within_0_and_1_and_doubtful_fits_are_marked():
    results = lcasim.fit(survey(60), **QUICK | {"items": "u1-u4,region", "classes": "1-5"}, choose=3)
    binary, region = panels_of(results, "profile")
    assert (binary.ticks, region.title, region.ticks) == (["u1", "u2", "u3", "u4"], "region", ["east", "north", "west"])
    ends = np.hstack([curve.intervals for curve in binary.curves + region.curves])
    assert 0 <= np.nanmin(ends) < np.nanmax(ends) <= 1
    whole, closer = panels_of(results, "criteria")
    assert whole.curves[0].flagged.tolist() == results.fits["problem"].is_valid().to_pylist()
    assert whole.curves[0].flagged.any()
    assert closer.curves[0].y.tolist() == results.fits["bic"].to_pylist()[1:]


def test_profiles_on_different_scales_are_standardised(data):
    results = lcasim.fit(
        data.assign(income=5e4 + 1e4 * data["truth"] + 5e3 * data["z"]), **QUICK, continuous="income,z"
    )
    panel = panels_of(results, "profile")[1]
    assert panel.y_label == "standardised mean"
    means = picked(results.estimates, "mean", variable="z")["estimate"]
    np.testing.assert_allclose([one.y[1] for one in panel.curves], (means - data["z"].mean()) / data["z"].std(ddof=0))


def test_plotted_trajectories_are_the_classes_curves(data):
    waves = {f"y{time}": time * (1 - 2 * data["truth"]) + np.roll(data["z"], 7 * time) for time in (1, 2, 4)}
    model = {"growth": {"of": list(waves), "times": [1, 2, 4], "random": []}}
    results = lcasim.fit(waves, continuous=list(waves), model=model, classes=2, starts=8)
    means = picked(results.estimates, "trait_mean").pivot(index="class", columns="variable", values="estimate")
    everyone, first, _ = panels_of(results, "trajectories")
    np.testing.assert_allclose(
        [one.y for one in everyone.curves], means[["intercept", "linear"]] @ [[1, 1, 1], [1, 2, 4]]
    )
    assert np.mean(first.behind, axis=0)[:, 1] == pytest.approx(first.curves[0].y, abs=0.5)


def test_the_docs_survey_is_asked_about_as_they_say(cli):
    options = shlex.split("--items tired-hopeless --class-on age,region --outcomes grade")
    question = said(cli("fit", CONFIGS / "pupils.csv", *options, status=2))
    assert question.count("For a missing value") == 2
    assert "hopeless:Refused" in question
    assert "--missing age:999" in question


def test_value_labels_reach_the_sentences_and_the_estimates(cli, tmp_path, data):
    coded = data.assign(region=data["region"].map({"east": 1, "north": 2, "west": 3}), sex=1 + data.index % 2)
    labels = {"region": {1: "East", 2: "North", 3: "West"}, "sex": {1: "Male", 2: "Female"}, "u1": {0: "Off", 1: "On"}}
    pyreadstat.write_sav(coded, tmp_path / "d.sav", variable_value_labels=labels)
    options = "--class-on=sex,region", "--categorical=region", "--direct=region:u1", "--no-plots"
    text = said(cli("fit", tmp_path / "d.sav", *OPTIONS, *options, "--out", tmp_path / "out"))
    assert "numbers from 1 (Male) to 2 (Female)" in text
    assert "Class on sex (Female against Male), region=2 (North), region=3 (West)." in text
    assert "Direct effects of region=2 (North) on u1." in text
    estimates = pd.read_parquet(tmp_path / "out" / "estimates.parquet")
    assert set(estimates.query("variable == 'u1' and level == '1'")["level_label"]) == {"On"}
    assert set(estimates.query("covariate == 'region=3'")["covariate_label"]) == {"West"}


def test_codes_that_the_file_calls_nominal_are_not_taken_as_amounts_unasked(tmp_path, data):
    coded, path = data.assign(region=data["region"].map({"east": 1, "north": 2, "west": 3})), tmp_path / "d.sav"
    labels = {"region": {1: "East", 2: "North", 3: "West"}}
    pyreadstat.write_sav(coded, path, variable_value_labels=labels, variable_measure={"region": "nominal"})
    with pytest.raises(lcasim.InputError, match="add --categorical region"):
        lcasim.fit(path, **QUICK, class_on="region")
    for option, covariates in {"keep": ["region"], "categorical": ["region=2", "region=3"]}.items():
        results = lcasim.fit(path, **QUICK, class_on="region", **{option: "region"})
        assert picked(results.estimates, "class_slope")["covariate"].tolist() == covariates
