"""What any search for the maximum must deliver, and invariants of the maximum itself."""

from dataclasses import replace

import numpy as np
import pytest
from designs import study_text
from support import CONFIGS, EVERYTHING, by_name, condition, fitted
from twin import Twin

import lcasim
from lcasim.estimation.engine import Rules
from lcasim.estimation.estimator import Estimator
from lcasim.estimation.search import Starts
from lcasim.inference.estimates import estimates_of
from lcasim.inference.solution import Solution
from lcasim.kernels.records import DOUBLE
from lcasim.labels import Label
from lcasim.mixture.structure import structure_of


def estimator_of(design):
    specification = design.models[0].first
    return Estimator(specification, design.generate(1).data.columns(specification.variables).usable_cases())


@pytest.mark.parametrize(
    ("name", "budget"),
    [
        ("three classes", 60),
        ("ordinal classes", 60),
        ("zero inflation", 80),
        ("normal regression", 50),
        ("varying variances, varying covariances", 60),
        ("growth mixture", 150),
        ("growth mixture at own times", 150),
        ("factors with equal loadings, equal intercepts", 200),
        ("rasch", 100),
        ("nominal transitions", 80),
        ("dina", 60),
    ],
)
def test_a_start_stays_within_its_budget_of_evaluations(name, budget):
    design = condition(study_text(name, 500))
    likelihood, classes, rounds = estimator_of(design).exact, design.true_classes, []
    starts = likelihood.starting_values(classes)
    for start in starts.random(9, likelihood.data, np.random.default_rng(0)):
        likelihood.maximise(classes, start, Rules(2e-5))
        rounds.append(likelihood.engine(starts.structure, DOUBLE, 0).rounds)
    assert 3 < np.median(rounds) <= budget


@pytest.mark.parametrize("classes", [1, 5, 6, 7, 9])
def test_every_class_count_has_the_twins_likelihood(classes):
    estimator = estimator_of(condition(EVERYTHING, models={"m": {"indicators": "y1-y3"}}))
    fit = estimator.fit(classes, Starts(8, 8), np.random.default_rng(0))
    values = by_name(estimates_of(Solution.of(fit.mixture, estimator.exact)))
    assert fit.loglik == pytest.approx(Twin(estimator.specification, classes, values, estimator.data).logliks().sum())


def test_two_thousand_items_have_a_finite_likelihood():
    text = "population: {n: 40, classes: {shares: [1, 1]}, indicators: {u1-u2000: {probabilities: [.4, .6]}}}"
    design = condition(text)
    data, (classes,) = design.generate(1)
    expected = 0
    for members in (data.answers[classes == c] for c in (0, 1)):
        p = members.mean(axis=0)
        expected += np.log(np.where(members, p, 1 - p)).sum() + len(members) * np.log(len(members) / 40)
    assert estimator_of(design).fit(2, Starts(8, 8), np.random.default_rng(0)).loglik == pytest.approx(
        expected, abs=0.1
    )


@pytest.mark.parametrize("family", ["normal", "count", "ordinal"])
def test_own_times_that_coincide_give_the_fixed_time_model(family):
    text = study_text(f"{family} own times", 400)
    curve = {"of": "v1-v4", "random": "intercept, linear" if family == "normal" else "intercept"}
    times = [0, 1, 2.5, 3]
    design = condition(
        text.replace("[1, -0.5]}", "[1, -0.5], variances: 0.5}"),
        models={"own": {"growth": curve | {"times": "t1-t4"}}, "fixed": {"growth": curve | {"times": times}}},
    )
    data, classes = design.generate(1)
    data.covariates[:] = times
    own, fixed = (fitted(design, model, data, classes) for model in design.models)
    assert own.fit.loglik == pytest.approx(fixed.fit.loglik, abs=1e-4)
    one, other = estimates_of(own.solution), estimates_of(fixed.solution)
    assert one.labels == other.labels
    np.testing.assert_allclose([one.values, one.errors], [other.values, other.errors], rtol=2e-3, atol=2e-4)


@pytest.mark.parametrize("name", ["normal regression", "latent basis", "normal trait means", "ordinal trait means"])
def test_the_maximum_does_not_depend_on_the_datas_units(name):
    design = condition(study_text(name, 400))
    data = design.generate(1).data
    moved = replace(data, measures=1e4 * data.measures, covariates=0.001 * data.covariates + 5)
    gain = fitted(design, data=data).fit.loglik - fitted(design, data=moved).fit.loglik
    assert gain == pytest.approx(np.log(1e4) * np.isfinite(data.measures).sum(), abs=1e-4)


@pytest.mark.parametrize("family", ["nominal", "ordinal", "count", "normal"])
def test_years_do_as_well_as_small_times_and_covariates(family):
    text = study_text(f"{family} growth classes", 400).replace("d: linear", "d: intercept")
    data = condition(text).generate(1).data
    in_years = condition(text.replace("[1, 2, 3, 5, 6], random", "[2001, 2002, 2003, 2005, 2006], random"))
    far = fitted(in_years, data=replace(data, covariates=data.covariates + 1980))
    assert far.fit.loglik == pytest.approx(fitted(condition(text), data=data).fit.loglik, abs=1e-4)


def test_a_covariate_far_from_zero_can_predict_a_trait():
    design = condition(study_text("nominal trait means", 400).replace("intercepts: equal, ", ""))
    data = design.generate(1).data
    far = fitted(design, data=replace(data, covariates=data.covariates + 1980))
    assert far.fit.loglik == pytest.approx(fitted(design, data=data).fit.loglik, abs=1e-3)


@pytest.mark.parametrize("name", ["nominal trait means", "two-parameter items by class", "count trait on a covariate"])
def test_a_trait_that_a_start_found_backward_is_reported_forward(name):
    solution = fitted(condition(study_text(name, 600))).solution
    free, forward = solution.mixture.structure.table.free, estimates_of(solution)
    signed = np.array([one.label.kind in ("loading", "trait_mean", "direct", "slope") for one in free])
    if "by class" in name:
        signed &= [one.label.class_number == 1 for one in free]
    turned = replace(solution.mixture, point=np.where(signed, -1, 1) * solution.mixture.point)
    backward = estimates_of(
        replace(Solution.of(turned, solution.likelihood, solution.refinement), order=solution.order)
    )
    assert by_name(forward)[Label("loading", 1, "v1", "f")] > 0
    np.testing.assert_allclose([backward.values, backward.errors], [forward.values, forward.errors], 1e-4, 1e-9)


def test_a_variance_stays_at_zero_unless_the_model_may_be_improper():
    text = study_text("normal own times", 200)
    curve = {"of": "v1-v4", "times": "t1-t4"}
    design = condition(text, models={"proper": {"growth": curve}, "any": {"growth": curve, "improper": True}})
    pairs = [[fitted(design, model, design.generate(number).data) for model in design.models] for number in (1, 2, 3)]
    assert not any(proper.figures["improper"] for proper, _ in pairs)
    assert any(improper.figures["improper"] for _, improper in pairs)
    for proper, improper in pairs:
        assert improper.fit.loglik >= proper.fit.loglik - 1e-6
        assert (improper.fit.loglik > proper.fit.loglik + 1e-5) == improper.figures["improper"]


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("ordinal growth classes", 1 + 2 + 3 + 2),
        ("growth mixture", 2 + 4 + 3 + 4 + 2 + 2),
        ("latent basis", 1 + 4 + 3 + 4 + 2),
        ("nominal trait means", 1 + 8 + 4 + 4 + 1 + 1 + 1),
        ("equal transitions", 2 + 6 + 3 + 1),
        ("nominal transitions on covariates", 2 + 3 + 6 + 1),
        ("dina", 3 + 16),
        ("lcdm", 6 + 12 + 8 + 1),
        ("constrained growth", 2 + 3 + 2 + 3),
    ],
)
def test_parameters_are_counted_as_by_hand(name, parameters):
    design = condition(study_text(name, 100))
    assert structure_of(design.models[0].first, design.true_classes).table.parameter_count == parameters


def test_one_start_draws_no_random_numbers_into_the_fit():
    estimator = estimator_of(lcasim.load_study(CONFIGS / "study1.yaml").conditions[2])
    one, other = (estimator.fit(4, Starts(1, 1), np.random.default_rng(seed)) for seed in (1, 2))
    assert (one.loglik, one.starts) == (other.loglik, 1)


def test_more_classes_never_fit_worse_under_automatic_starts():
    means = np.random.default_rng(0).normal(0, 6, (6, 12)).tolist()
    profiles = {f"y{j}": {"means": row, "sds": 1} for j, row in enumerate(means)}
    population = {"n": 700, "classes": {"shares": [20, 1] * 6}, "indicators": profiles}
    estimator = estimator_of(condition("", population=population))
    smaller = estimator.fit(11, Starts(200, 200), np.random.default_rng(0))
    for seed in range(10):
        assert estimator.fit(12, Starts(1, 2), np.random.default_rng(seed), smaller).loglik >= smaller.loglik - 1e-6
