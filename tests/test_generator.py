import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from scipy.special import expit
from support import CONFIGS, EVERYTHING, SMALL_STUDY, condition

import lcasim
from lcasim.simulation.classification import classification_figures


def test_frequencies_match_the_population():
    data, (classes,) = condition(EVERYTHING).population.sample(np.random.default_rng(0), 400_000)
    x, is_b = data.covariates[:, 0], data.covariates[:, 1]
    assert (x.mean(), x.std(), is_b.mean()) == pytest.approx((3, 2, 1 / 3), abs=0.01)
    prior = expit(np.log(2) + 0.3 * x - 0.5 * is_b)
    for part in (x > 3, x < 3, is_b == 1):
        assert (classes[part] == 0).mean() == pytest.approx(prior[part].mean(), abs=0.004)
    assert (data.answers < 0).mean(axis=0) == pytest.approx([0.1, 0.1, 0.1, 0.1, 0], abs=0.002)

    second = (classes == 1) & (data.answers >= 0).all(axis=1)
    answers, x = data.answers[second], x[second]
    assert answers[:, [0, 4]].mean(axis=0) == pytest.approx([0.25, 0.3], abs=0.007)
    assert answers[:, 2].mean() == pytest.approx(expit(0.2 * x - 1.5).mean(), abs=0.007)
    odds = np.array([0.2, 0.3, 0.5]) * np.exp(np.outer(x, [0, 0.1, -0.1]))
    assert np.bincount(answers[:, 3]) / len(x) == pytest.approx((odds.T / odds.sum(axis=1)).mean(axis=1), abs=0.007)

    y = data.measures[second] - np.outer(x, [0, 0, 2, 0])
    y = y[~np.isnan(y).any(axis=1)]
    assert (y.mean(axis=0) - [2, 2, 80, 0]) / y.std(axis=0) == pytest.approx(0, abs=0.02)
    assert y.std(axis=0) == pytest.approx([1.3, 1.3, 10, 1], rel=0.015)
    assert np.corrcoef(y.T)[0] == pytest.approx([1, 0.3, 0.3, 0], abs=0.02)


def test_the_papers_items_have_its_probabilities():
    design = lcasim.load_study(CONFIGS / "study1.yaml").select_one(["sample_size=300", "quality=low"])
    data, (classes,) = design.population.sample(np.random.default_rng(0), 300_000)
    found = np.array([data.answers[classes == c].mean(axis=0) for c in range(3)])
    assert found == pytest.approx(np.array([[0.7] * 10, [0.7] * 5 + [0.3] * 5, [0.3] * 10]), abs=0.006)


def test_probabilities_of_zero_and_one_are_exact():
    design = condition("population: {n: 500, classes: {shares: [1, 1]}, indicators: {u: {probabilities: [0, 1]}}}")
    data, (classes,) = design.generate(1)
    assert (data.answers[:, 0] == classes).all()


def test_a_data_set_depends_only_on_seed_values_and_replication(write):
    path, only = write("s.yaml", SMALL_STUDY), ["size=200", "quality=low"]

    def table(*overrides, replication=3):
        return lcasim.generate(lcasim.load_study(path, overrides), replication, only=only)

    assert table() == table("factors.size=[50, 200.0, 900]", "enumeration.tests=[]", "replications=1", "models={m: {}}")
    assert table() != table("seed=6")
    assert table() != table(replication=4)


def test_generate_writes_the_data_that_the_run_fitted(cli, write, tmp_path):
    path, only = write("s.yaml", SMALL_STUDY), ["--only", "size=200", "--only", "quality=high"]
    for name in ("d.csv", "d.parquet"):
        cli("generate", path, "--replication", 2, "--out", tmp_path / name, *only)
    assert pyarrow.csv.read_csv(tmp_path / "d.csv") == pq.read_table(tmp_path / "d.parquet")
    cli("run", path, "--out", tmp_path / "run", "--replications", 2, "--no-html", *only)
    wanted = [("replication", "=", 2), ("model", "=", "covariate"), ("classes", "=", 2)]
    in_run = pq.read_table(tmp_path / "run" / "fits.parquet", filters=wanted)
    refit = lcasim.fit(tmp_path / "d.csv", items="u1-u6", class_on="x", classes=2)
    assert refit.fits["loglik"][0].as_py() == pytest.approx(in_run["loglik"][0].as_py(), abs=1e-6)
    assert "--only size=120" in cli("generate", path, "--replication", 1, "--out", tmp_path / "e.csv", status=2).stderr


def test_the_papers_tables_4_and_5_are_well_and_badly_classified():
    good = classification_figures(np.array([[1, 98, 1], [1, 2, 97], [96, 2, 2]]))
    bad = classification_figures(np.array([[1, 45, 44], [1, 45, 44], [96, 2, 2]]))
    assert (good["well_classified"], good["wc_subjects"], good["accuracy"]) == (True, 97, 97)
    assert not bad["well_classified"]
    assert bad["accuracy"] < bad["wc_subjects"]


def test_generate_replaces_only_its_own_files(cli, write):
    command = ["generate", CONFIGS / "first.yaml", "--replication=1", "--only=sample_size=200", "--only=quality=clear"]
    mine = write("mine.csv", "a,b\n1,2\n")
    assert "did not write this" in cli(*command, "--out", mine, status=2).stderr
    assert mine.read_text() == "a,b\n1,2\n"
    for name in ("new.csv", "new.csv", "new.parquet", "new.parquet"):
        cli(*command, "--out", mine.with_name(name))
