"""Each summary figure against a calculation by hand, and the rows that every kind of model can bring."""

from math import log, sqrt

import numpy as np
import pytest
from stored import MODEL, SLOPE, fit, store

import lcasim
from lcasim.labels import Label
from lcasim.store.design import StoredModel
from lcasim.store.records import NamedTest

NAN = float("nan")


def reduced(folder, replications, **design):
    return lcasim.reduce(store(folder, replications, **design), html=False)


def columns(table, *names):
    return [tuple(row[name] for name in names) for row in table.to_pylist()]


def test_recovery_by_hand(tmp_path):
    pairs = [(0.1, 0.1), (0.5, 0.2), (0.9, 0.3), (1.3, 0.6), (2.2, NAN)]
    failed = fit(converged=False, problem="did not converge", estimates={SLOPE: (99, 1)})
    results = reduced(tmp_path, [*([fit(estimates={SLOPE: pair})] for pair in pairs), [failed]])
    (row,) = results.recovery.to_pylist()
    expected = {
        "mean": 1.0,
        "bias": 0.5,
        "bias_mcse": sqrt(0.65 / 5),
        "empirical_se": sqrt(0.65),
        "empirical_se_mcse": sqrt(0.65 / 8),
        "model_se": sqrt((0.01 + 0.04 + 0.09 + 0.36) / 4),
        "rmse": sqrt((0.16 + 0 + 0.16 + 0.64 + 2.89) / 5),
        "coverage": 75,  # the first misses 0.5
        "coverage_mcse": sqrt(75 * 25 / 4),
        "power": 75,  # and cannot tell its estimate from 0
        "replications": 5,
        "failed": 1,
        "boundary": 1,
        "without_se": 1,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    rows = [(100, r, "m", "x", value, None if se is NAN else se, 0.5) for r, (value, se) in enumerate(pairs, 1)]
    assert (
        columns(results.estimates, "size", "replication", "model", "covariate", "estimate", "se", "true_value") == rows
    )


def test_criteria_are_worked_out_when_reducing(tmp_path):
    (row,) = reduced(tmp_path, [[fit()]]).fits.to_pylist()
    assert (row["aic"], row["bic"], row["icl"]) == pytest.approx((110, 100 + 5 * log(100), 106 + 5 * log(100)))


def test_replications_past_a_thousand_are_in_every_table(tmp_path):
    def records(number):
        late = number > 1000
        tests = [NamedTest("outcome", "z", None, 0.01 if late else 0.5)]
        return [fit(1, loglik=-40.0 - 20 * late), fit(estimates={SLOPE: (number, 1)}, accuracy=number, tests=tests)]

    results = reduced(tmp_path, [records(number) for number in range(1, 2501)])
    assert results.fits["replication"].to_pylist() == np.repeat(np.arange(1, 2501), 2).tolist()
    assert results.estimates["estimate"].to_pylist() == list(range(1, 2501))
    assert columns(results.enumeration, "count", "replications")[:3] == [(1000, 2500), (1500, 2500), (0, 2500)]
    assert results.recovery["mean"].to_pylist() == results.classification["accuracy"].to_pylist() == [1250.5]
    assert results.convergence["replications"].to_pylist() == [2500, 2500, 0]
    assert columns(results.tests, "replications", "percent") == [(2500, 60)]


def test_agreement_counts_the_error_of_both_runs(tmp_path):
    keys = {"size": 100, "model": "m"}
    figures = [
        {"table": "classification", "keys": keys, "measure": "accuracy", "value": 75},
        {"table": "classification", "keys": keys, "measure": "wc_replications", "value": 100},
    ]
    records = [[fit(accuracy=70.0 + 20 * (r % 2), well_classified=r < 12)] for r in range(16)]
    results = reduced(tmp_path, records, published={"citation": "", "replications": 4, "figures": figures})
    accuracy, rate = results.summary.tables["published"].to_pylist()
    variance = 1600 / 15
    assert accuracy["gap_in_mcse"] == pytest.approx(5 / sqrt(variance / 16 + variance / 4))
    assert rate["gap_in_mcse"] == pytest.approx(-25 / sqrt(80 * 20 * (1 / 16 + 1 / 4)))


def test_the_number_of_fits_may_vary_and_models_have_their_own_counts(tmp_path):
    first = [fit(1), fit(2, loglik=-30.0, improper=True), fit(8, "fixed", accuracy=60.0)]
    second = [fit(8, "fixed", accuracy=80.0), fit(3, loglik=-10.0), fit(2, converged=False), fit(1)]
    results = reduced(tmp_path, [first, second], models=[MODEL, StoredModel("fixed", (8,), 8)])
    assert results.fits["classes"].to_pylist() == [1, 2, 8, 1, 2, 3, 8]
    found = columns(results.convergence, "classes", "replications", "failed", "improper")
    assert found == [(1, 2, 0, 0), (2, 2, 1, 1), (3, 1, 0, 0), (8, 2, 0, 0)]
    chosen = results.enumeration.to_pandas().query("criterion == 'bic'")
    assert chosen["count"].tolist() == [0, 1, 1, 2]
    assert columns(results.classification, "model", "accuracy")[1] == ("fixed", 70)


def test_a_hook_has_no_fit_and_names_its_estimates_as_it_goes(cli, tmp_path):
    a, b = Label("custom", variable="a"), Label("custom", variable="b")
    calls = [
        fit(None, "own", {a: (1, 0.1)}),
        fit(None, "own", {b: (5, 1), a: (3, 0.1)}),
        fit(None, "own", converged=False, problem="error: KeyError"),
    ]
    results = reduced(tmp_path, [[call] for call in calls], models=[StoredModel("own", (), None, (a,), (1.0,))])
    found = columns(results.recovery, "variable", "mean", "bias", "coverage", "replications", "failed", "without_se")
    assert found == [("a", 2, 1, 50, 2, 1, 0), ("b", 5, None, None, 1, 2, 0)]
    assert columns(results.estimates, "variable", "estimate", "true_value") == [
        ("a", 1, 1),
        ("b", 5, None),
        ("a", 3, 1),
    ]
    assert [len(table) for table in (results.fits, results.enumeration, results.convergence)] == [0, 0, 0]
    assert "own failed: error: KeyError" in cli("report", tmp_path).stdout
    assert '<th class="stub">b</th>' in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_without_a_true_value_there_is_no_bias_or_coverage(tmp_path):
    records = [[fit(estimates={SLOPE: (value, 1)})] for value in (1, 3)]
    (row,) = reduced(tmp_path, records, models=[MODEL._replace(true_values=(None,))]).recovery.to_pylist()
    assert [row[name] for name in ("true_value", "bias", "bias_mcse", "rmse", "coverage")] == [None] * 5
    assert (row["mean"], row["power"]) == (2, 50)


def test_tests_reject_among_the_replications_that_have_a_p_value(tmp_path):
    records = [
        [fit(tests=[NamedTest("outcome", "z", None, p), NamedTest("class_on", None, "x", 0.001)])]
        for p in (0.01, 0.06, 0.5, 0.9, None, NAN)
    ]
    found = columns(reduced(tmp_path, records).tests, "test", "variable", "covariate", "replications", "percent")
    assert found == [("outcome", "z", None, 4, 25), ("class_on", None, "x", 6, 100)]


@pytest.mark.parametrize("clashing", [False, True])
def test_waves_and_parts_even_beside_factors_of_those_names(cli, tmp_path, clashing):
    move = Label("transition", 1, level="2", wave=2)
    levels = dict.fromkeys(["wave", "part", "test", "estimate", "se", "improper"], "mine") if clashing else {}
    records = [
        [fit(estimates={move: (0.3, 0.1)}, accuracy=50.0, parts={"wave 1": {"accuracy": own}}, improper=True)]
        for own in (80.0, 90.0)
    ]
    records[0][0].tests = [NamedTest("nested", None, None, 0.01)]
    results, end = reduced(tmp_path, records, levels=levels), "_" * clashing
    assert columns(results.classification, f"part{end}", "accuracy") == [(None, 50), ("wave 1", 85)]
    assert columns(results.estimates, f"wave{end}", f"estimate{end}", *levels)[0] == (2, 0.3, *levels.values())
    text = cli("report", tmp_path).stdout
    assert all(word in text for word in ("wave 1", "whole", "fits as well"))
