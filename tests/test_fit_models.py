"""Model blocks, surveys, references and tests, through `lcasim.fit`."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from fits import QUICK, picked, said, survey
from scipy.stats import chi2, norm

import lcasim

DATA, THREE = survey(), survey(900, classes=3)


def test_options_a_block_a_file_and_a_mapping_give_one_fit(write):
    text = "{class_on: [x, region], slopes: {x: u1-u2}}"
    ways = [
        {"class_on": "x,region", "slopes": "x:u1,u2"},
        {"model": text},
        {"model": write("own.yaml", text)},
        {"model": {"class_on": ("x", "region"), "slopes": {"x": ["u1", "u2"]}}},
        {"model": f"{{named: {text}}}", "class_on": ["REGION", "x"]},
    ]
    found = [lcasim.fit(DATA, **QUICK, **way).fits for way in ways]
    assert [fits["model"][0].as_py() for fits in found] == ["lca", "model1", "own", "model1", "named"]
    assert [fits["bic"][0].as_py() for fits in found] == pytest.approx([found[0]["bic"][0].as_py()] * 5)
    assert found[0]["parameters"][0].as_py() == 13 + 3 + 4


def test_compared_models_use_the_same_cases():
    data = DATA.assign(x=DATA["x"].mask(DATA.index < 50))
    both = lcasim.fit(data, **QUICK, model=[{}, {"class_on": "x"}]).fits
    assert both["n"].to_pylist() == [550, 550]
    assert both["loglik"][0].as_py() == pytest.approx(lcasim.fit(DATA[50:], **QUICK).fits["loglik"][0].as_py())


def test_criteria_never_choose_between_models_of_other_variables():
    results = lcasim.fit(DATA, **QUICK, model={"six": {}, "four": {"indicators": "u1-u4"}})
    assert results.chosen.model.name == "six"
    assert not results.tests.num_rows


def test_a_nested_test_is_the_scaled_ratio_of_the_two_fits():
    results = lcasim.fit(
        DATA, **QUICK, model={"plain": {}, "with_x": {"class_on": "x"}, "other": {"direct": {"z": "u1"}}}
    )
    tests = picked(results.tests, test="nested")
    assert tests[["against", "model", "df"]].values.tolist() == [["plain", "with_x", 1], ["plain", "other", 1]]
    ratio = 2 * (results.fits["loglik"][1].as_py() - results.fits["loglik"][0].as_py())
    assert tests["statistic"][0] == pytest.approx(ratio / float(tests["note"][0].split()[-1]), rel=1e-3)
    assert tests["statistic"][0] == pytest.approx(ratio, rel=0.25)
    np.testing.assert_allclose(tests["p"], chi2.sf(tests["statistic"], 1))


@pytest.fixture(scope="module")
def three():
    return lcasim.fit(THREE, **QUICK | {"classes": 3}, class_on="x,region", outcomes="z")


def covariance_of(results, kind):
    table = results.covariance.to_pandas()
    rows = np.flatnonzero(table["kind"] == kind)
    return table.iloc[rows][[f"e{row + 1}" for row in rows]].to_numpy()


def test_wald_tests_follow_from_the_written_estimates_and_covariances(three):
    slopes, matrix = picked(three.estimates, "class_slope"), covariance_of(three, "class_slope")
    np.testing.assert_allclose(np.sqrt(np.diagonal(matrix)), slopes["se"])
    own = slopes["covariate"].str.startswith("region").to_numpy()
    statistic = slopes["estimate"][own] @ np.linalg.solve(matrix[np.ix_(own, own)], slopes["estimate"][own])
    test = picked(three.tests, covariate="region").iloc[0]
    assert (test["statistic"], test["df"], test["p"]) == pytest.approx((statistic, 4, chi2.sf(statistic, 4)))

    contrasts = np.array([[1, -1, 0], [0, 1, -1]])
    gaps = contrasts @ picked(three.estimates, "outcome_mean")["estimate"]
    statistic = gaps @ np.linalg.solve(contrasts @ covariance_of(three, "outcome_mean") @ contrasts.T, gaps)
    assert picked(three.tests, test="outcome")["statistic"][0] == pytest.approx(statistic)


def test_pairwise_differences_have_holms_adjustment(three):
    means, pairs = picked(three.estimates, "outcome_mean")["estimate"], three.differences.to_pandas()
    np.testing.assert_allclose(pairs["estimate"], [means[0] - means[1], means[0] - means[2], means[1] - means[2]])
    pairs = pairs.sort_values("p")
    np.testing.assert_allclose(pairs["p"], 2 * norm.sf(abs(pairs["estimate"] / pairs["se"])))
    np.testing.assert_allclose(pairs["holm_p"], np.maximum.accumulate(pairs["p"] * [3, 2, 1]).clip(upper=1))


@pytest.mark.parametrize("reference", [1, 2])
def test_a_reference_class_changes_only_what_effects_are_against(three, reference):
    moved = lcasim.fit(THREE, **QUICK | {"classes": 3}, class_on="x,region", outcomes="z", reference=reference)
    assert (moved.posteriors, moved.tests) == (three.posteriors, three.tests)
    old, new = (picked(one.estimates, "class_slope", covariate="x") for one in (three, moved))
    others = [c for c in range(3) if c != reference - 1]
    contrasts = (np.eye(3) - np.eye(3)[reference - 1])[others, :2]
    assert new["class"].tolist() == [c + 1 for c in others]
    np.testing.assert_allclose(new["estimate"], contrasts @ old["estimate"])
    matrix = covariance_of(three, "class_slope")[:2, :2]
    np.testing.assert_allclose(new["se"] ** 2, np.diagonal(contrasts @ matrix @ contrasts.T))


def test_value_labels_name_a_reference_and_appear_beside_every_level(cli, tmp_path):
    coded = DATA.assign(region=DATA["region"].map({"east": 1, "north": 2, "west": 3}))
    labels = {"region": {1: "East", 2: "North", 3: "West"}, "u1": {0: "Never", 1: "Often"}}
    pyreadstat.write_sav(coded, tmp_path / "d.sav", variable_value_labels=labels)
    options = "--items u1-u6 --classes 2 --starts 8 --class-on region --categorical region --reference region=north"
    text = said(cli("fit", tmp_path / "d.sav", *options.split()))
    east, west = (
        picked(lcasim.fit(DATA, **QUICK, class_on="region").estimates, "class_slope")["estimate"] @ np.array(contrast)
        for contrast in ([-1, 0], [-1, 1])
    )
    assert f"region=1 (East) class 1 against 2 {east:.3f}" in text
    assert f"region=3 (West) class 1 against 2 {west:.3f}" in text
    assert "u1 1 (Often) 0." in text
    assert "with 2 (North) as the reference" in text


def test_a_mean_has_the_textbook_error_under_weights_clusters_and_strata():
    rng = np.random.default_rng(1)
    data = DATA.assign(w=rng.uniform(0.5, 3, 600), stratum=DATA.index % 3, psu=rng.integers(8, size=600))
    results = lcasim.fit(data, continuous="z", classes=1, sampling_weights="w", cluster="psu", strata="stratum")
    mean = np.average(data["z"], weights=data["w"])
    totals = (data["w"] * (data["z"] - mean) / data["w"].sum()).groupby([data["stratum"], data["psu"]]).sum()
    found = picked(results.estimates, "mean").iloc[0]
    assert (found["estimate"], found["se"]) == pytest.approx(
        (mean, (8 * totals.groupby("stratum").var()).sum() ** 0.5), 1e-4
    )
    assert results.fits["n"][0].as_py() == 600


def test_frequencies_beside_sampling_weights_stand_for_repeated_rows():
    data = DATA.assign(w=np.random.default_rng(1).uniform(0.5, 3, 600), count=1 + DATA.index % 3)
    tallied = lcasim.fit(data, **QUICK, weights="count", sampling_weights="w")
    repeated = lcasim.fit(data.loc[data.index.repeat(data["count"])], **QUICK, sampling_weights="w")
    assert tallied.fits["bic"][0].as_py() == pytest.approx(repeated.fits["bic"][0].as_py())
    np.testing.assert_allclose(tallied.estimates["se"], repeated.estimates["se"], rtol=1e-3)


def test_a_row_outside_the_design_is_left_out_and_says_why():
    data = DATA.assign(w=pd.Series(1.5, DATA.index).mask(DATA.index == 0), psu=(DATA.index % 20).where(DATA.index != 1))
    results = lcasim.fit(data, **QUICK, sampling_weights="w", cluster="psu")
    assert results.posteriors["left_out"][:3].to_pylist() == ["w is missing", "psu is missing", None]
    assert results.fits["n"][0].as_py() == 598


def test_an_outcome_can_be_a_count():
    data = DATA.assign(visits=np.random.default_rng(0).poisson(2 + DATA["truth"]))
    results = lcasim.fit(data, **QUICK, outcomes="visits", counts="visits", method="naive")
    means = data["visits"].groupby(results.posteriors["class"].to_numpy()).mean()
    np.testing.assert_allclose(picked(results.estimates, "rate")["estimate"], means, rtol=1e-4)
    assert picked(results.tests, test="outcome")["p"][0] < 0.001


def test_few_starts_at_the_best_maximum_bring_the_advice_to_run_more(cli, tmp_path):
    DATA.to_csv(tmp_path / "d.csv", index=False)
    few, many = (said(cli("fit", tmp_path / "d.csv", "--items=u1-u6", "--classes=2", "--starts", n)) for n in (2, 16))
    assert "further starts could still find" in few
    assert "further starts" not in many


NEW_FAMILY = """
from lcasim.families import FAMILIES
from lcasim.families.count import Count

class Tally(Count):
    name, option, summary, ratio, model_keys = "tally", "tallies", "Tallied indicators.", "tally ratio", {}
    titles = {"rate": "Tallies"}

FAMILIES["tally"] = Tally()
from lcasim.cli import main
main()
"""


def test_a_newly_registered_family_gets_its_option_titles_and_ratio(tmp_path):
    DATA.assign(k=np.random.default_rng(0).poisson(2 + DATA["truth"])).to_csv(tmp_path / "d.csv", index=False)
    options = ["--items=u1-u6", "--tallies=k", "--direct=x:k", "--classes=2", "--starts=4"]
    done = subprocess.run([sys.executable, "-c", NEW_FAMILY, "fit", tmp_path / "d.csv", *options], capture_output=True)
    assert b"Tallies (SE)" in done.stdout, done.stderr
    assert b"tally ratio" in done.stdout


def test_a_profile_that_nobody_has_gets_a_remedy_and_no_outcome_mean():
    rng = np.random.default_rng(0)
    profile = rng.choice([0, 2, 3], 300)  # nobody has b without a
    mastered = np.repeat(np.column_stack([profile >= 2, profile == 3]), 6, axis=1)
    data = pd.DataFrame(1 * (rng.random((300, 12)) < 0.03 + 0.94 * mastered)).add_prefix("u")
    data["z"] = profile + rng.normal(size=300)
    options = {"items": "u0-u11", "model": {"attributes": {"a": "u0-u5", "b": "u6-u11"}}, "outcomes": "z", "starts": 4}
    assert "Try --method two_step" in lcasim.fit(data, **options).chosen.row["problem"]

    results = lcasim.fit(data, **options, method="two_step")
    means = picked(results.estimates, "outcome_mean")["estimate"]
    np.testing.assert_allclose(means, [0, np.nan, 2, 3], atol=0.25)
    assert results.differences["p"].is_valid().to_pylist() == [False, True, True, False, False, True]
    assert results.tests["p"].to_pylist() == [None]


def test_a_test_with_no_p_value_chooses_nothing():
    results = lcasim.fit(DATA, **QUICK | {"classes": 2}, tests="lmr")
    assert results.fits["lmr_p"].to_pylist() == [None]
    assert not results.choices("lmr")
    assert results.choices("bic")
