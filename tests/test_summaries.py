"""Summary tables, the stepwise methods, previews, the sample-size search and the report."""

import csv

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr
from support import CONFIGS, SMALL_STUDY, condition

import lcasim
from lcasim.selection.identification import unidentified
from lcasim.simulation.crossing import find_crossing
from lcasim.simulation.separation import separation
from lcasim.summary.moments import Moments


@given(st.integers(0, 99), st.lists(st.integers(0, 30), min_size=1, max_size=5))
def test_moments_in_batches_equal_moments_at_once(seed, sizes):
    rng = np.random.default_rng(seed)
    batches = [1e6 + rng.normal(size=(size, 2)) for size in [3, *sizes]]
    batches[-1][::2, 0] = np.nan
    moments = Moments(2)
    for batch in batches:
        moments.add(batch)
    np.testing.assert_allclose(moments.mean, np.nanmean(np.vstack(batches), axis=0))
    np.testing.assert_allclose(moments.sd, np.nanstd(np.vstack(batches), axis=0, ddof=1), rtol=1e-7)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    (folder / "figures.csv").write_text(
        "Table 1\nSize;Quality;Model;Criterion;chose_2;accuracy\n200;=1+1;plain;BIC;3;50,5\n"
    )
    text = SMALL_STUDY.replace("high:", "'=1+1':").replace("  covariate:", "  <script>$x^$:")
    (folder / "s.yaml").write_text(text + "published: figures.csv\n")
    return lcasim.run(lcasim.load_study(folder / "s.yaml", ["replications=30"]), folder / "out")


def test_summaries_follow_from_the_fits(small):
    fits, keys = small.fits.to_pandas(), ["size", "quality", "model"]
    chosen = fits.loc[fits.groupby([*keys, "replication"])["aic"].idxmin()].groupby([*keys, "classes"]).size()
    table = small.enumeration.to_pandas().query("criterion == 'aic'").set_index([*keys, "classes"])
    assert (table["count"] == chosen.reindex(table.index, fill_value=0)).all()
    np.testing.assert_allclose(table["percent_mcse"], np.sqrt(table["percent"] * (100 - table["percent"]) / 30))
    accuracy = fits.query("classes == 2").groupby(keys)["accuracy"]
    table = small.classification.to_pandas().set_index(keys).sort_index()
    np.testing.assert_allclose(table[["accuracy", "accuracy_mcse"]], accuracy.agg(["mean", "sem"]))
    assert fits.query("classes == 1")[["lmr_p", "blrt_p", "accuracy"]].isna().all().all()


def test_recovery_is_aligned_and_consistent(small):
    table = small.recovery.to_pandas().query("size == 200 and quality == '=1+1'")
    assert set(table.query("kind == 'threshold' and `class` == 1")["true_value"].round(9)) == {-2}
    assert table.query("kind == 'class_slope'")["true_value"].tolist() == [0.8]
    assert (table["bias"].abs() < 4.5 * table["bias_mcse"]).all()
    np.testing.assert_allclose(table["rmse"] ** 2, table["bias"] ** 2 + table["empirical_se"] ** 2 * 29 / 30)
    assert 92 < table["coverage"].mean() < 98


def test_published_figures_are_set_beside_the_runs_own(small):
    bic, accuracy = pq.read_table(small.folder / "published.parquet").to_pylist()
    assert (bic["published"], bic["value"], bic["agrees"]) == (50, 100, False)  # 3 of the file's 6 replications
    assert (accuracy["published"], accuracy["agrees"]) == (50.5, False)


def test_users_text_stays_text_in_the_report_and_exports(cli, small):
    cli("report", small.folder, "--export=csv", "--export=md", "--export=tex")
    page = (small.folder / "report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    tables = small.folder / "tables"
    assert list(csv.reader((tables / "enumeration.csv").read_text().splitlines()))[1][1] == "'=1+1"
    assert r"\<script\>" in (tables / "enumeration.md").read_text()
    assert r"\$x\textasciicircum{}\$" in (tables / "enumeration.tex").read_text()


def test_only_the_naive_method_is_biased(tmp_path):
    study = lcasim.load_study(CONFIGS / "stepwise.yaml", ["population.outcomes.z.missing=0.1"], replications=100)
    table = lcasim.run(
        study, tmp_path, only=["sample_size=2000", "separation=moderate"], html=False
    ).recovery.to_pandas()
    effects = table.query("kind in ('class_slope', 'outcome_mean') and abs(true_value) == 1")
    relative = (effects["bias"] / effects["true_value"]).groupby(effects["model"])
    assert relative.max()["naive"] < -0.15
    assert relative.agg(lambda values: values.abs().max()).drop("naive").max() < 0.06
    assert table.query("model == 'two_step' and kind == 'class_intercept'")["coverage"].min() >= 88


@pytest.mark.parametrize("assignment", ["modal", "proportional"])
def test_bch_means_equal_the_closed_form(assignment):
    data = lcasim.generate(CONFIGS / "stepwise.yaml", 1, only=["sample_size=2000", "separation=moderate"])
    how = {"method": "bch", "assignment": assignment, "standard_errors": "conventional"}
    results = lcasim.fit(data, items="u1-u6", outcomes="z", classes=3, **how)
    posteriors = results.posteriors.to_pandas()[["p1", "p2", "p3"]].to_numpy()
    assigned = posteriors if assignment == "proportional" else np.eye(3)[posteriors.argmax(axis=1)]
    weights = assigned @ np.linalg.inv(posteriors.T @ assigned / posteriors.sum(axis=0)[:, None])
    z = data["z"].to_numpy()
    means = z @ weights / weights.sum(axis=0)
    errors = np.sqrt(((weights * (z[:, None] - means)) ** 2).sum(axis=0)) / weights.sum(axis=0)
    found = results.estimates.to_pandas().query("kind == 'outcome_mean'")
    np.testing.assert_allclose(found[["estimate", "se"]].T, [means, errors], atol=1e-5)


def test_check_gives_study_1s_best_accuracies(cli, tmp_path):
    text = cli("check", CONFIGS / "study1.yaml", "--only=sample_size=300", "--replications=1", "--out", tmp_path).stdout
    found = pq.read_table(tmp_path / "population.parquet")["best_accuracy"].to_pylist()
    assert [round(value, 2) for value in found] == [98.84, 91.91, 76.84]
    assert "Estimated CPU time" in text


def test_separation_has_its_closed_forms():
    profile = condition("population: {n: 50, classes: {shares: [1, 1]}, indicators: {y: {means: [0, 2], sds: 1}}}")
    assert separation(profile.population)["best_accuracy"] == pytest.approx(100 * ndtr(1), abs=0.15)
    pair = condition("population: {n: 50, classes: {shares: [1, 1]}, indicators: {u1-u2: {probabilities: [.1, .9]}}}")
    figures = separation(pair.population)
    assert figures["cohens_w"] == pytest.approx(0.64, abs=1e-5)  # the items' correlation
    assert figures["kl"] == pytest.approx(0.82 * np.log(0.41 / 0.25) + 0.18 * np.log(0.09 / 0.25), abs=1e-6)


def test_four_binary_items_identify_two_classes_but_not_three():
    design = condition("population: {n: 50, classes: {shares: [1, 1]}, indicators: {u1-u4: {probabilities: [.1, .9]}}}")
    assert unidentified(design.models[0].first, 2) is None
    assert "1 fewer than its 14 parameters" in unidentified(design.models[0].first, 3)  # Goodman (1974)


def test_the_crossing_interval_covers_the_truth():
    rng, sizes, trials = (
        np.random.default_rng(0),
        np.array([250.0, 500, 800, 950, 1200]),
        np.array([50.0, 50, 600, 600, 50]),
    )
    rates = ndtr(0.8416 + 3 * np.log(sizes / 900))
    found = [find_crossing(sizes, rng.binomial(trials.astype(int), rates), trials, 0.8) for _ in range(60)]
    assert sum(crossing.low <= 900 <= crossing.high for crossing in found) >= 53


def test_power_finds_an_n_that_a_fresh_run_confirms(cli, write, tmp_path):
    path = write("s.yaml", SMALL_STUDY.replace("low: 1", "low: 0.7"))
    narrow = ["models={plain: {}}", "enumeration={classes: [1, 2]}"]
    options = ["--only=quality=low", *(f"--set={text}" for text in narrow), "--out", tmp_path]
    cli("power", path, "--criterion=bic", "--target=80", "--replications=1000", *options)
    (answer,) = pq.read_table(tmp_path / "power.parquet").to_pylist()
    assert list(answer)[:7] == ["quality", "model", "criterion", "target", "n", "n_low", "n_high"]
    assert answer["n_low"] < answer["n"] < answer["n_high"]
    fresh = lcasim.load_study(path, [*narrow, f"factors.size=[{answer['n']}]", "seed=99"], replications=1000)
    table = lcasim.run(fresh, tmp_path / "fresh", only=["quality=low"], html=False).enumeration.to_pandas()
    assert table.query("criterion == 'bic' and classes == 2")["percent"].item() == pytest.approx(80, abs=5.5)


def test_power_says_when_the_target_is_out_of_reach(write, caplog):
    study = lcasim.load_study(write("s.yaml", SMALL_STUDY), ["models={plain: {}}", "factors.quality={none: 0.05}"])
    assert lcasim.power(study, max_n=400).power["n"].to_pylist() == [None]
    assert "did not clearly reach 80%" in caplog.text


def test_a_study_without_recovery_has_the_same_fits(small, tmp_path):
    study = lcasim.load_study(small.folder.parent / "s.yaml", ["replications=30", "estimation.recovery=false"])
    lean = lcasim.run(study, tmp_path)
    assert lean.fits.drop_columns("problem") == small.fits.drop_columns("problem")
    assert lean.classification == small.classification
    assert (len(lean.recovery), len(small.recovery) > 0) == (0, True)
    pages = [(results.folder / "report.html").read_text() for results in (small, lean)]
    assert ['id="recovery"' in page for page in pages] == [True, False]
