"""What every family owes in every latent structure, held to the plain twin."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pytest
from designs import DESIGNS, study_text
from scipy.stats import chi2
from support import by_name, condition, fitted, jacobian
from twin import PLAIN_FAMILIES, Twin

from lcasim.estimation.engine import Rules
from lcasim.estimation.likelihood import Likelihood
from lcasim.families import FAMILIES
from lcasim.inference.estimates import estimates_of
from lcasim.inference.readout import readout_of
from lcasim.inference.solution import Solution
from lcasim.kernels.records import DOUBLE, SINGLE
from lcasim.mixture.layout import layout_of
from lcasim.mixture.sampling import Sampler
from lcasim.truth.values import true_values

LARGE_N, SMALL_N = 2500, 250


class Case:
    def __init__(self, name):
        self.design = condition(study_text(name, LARGE_N))
        self.model, self.classes = self.design.models[0], self.design.true_classes
        self.candidate = fitted(self.design)
        self.large = self.candidate.solution
        self.dimensions = layout_of(self.model.first).dimensions
        self.refinement = 3 if self.dimensions else 0
        self.tolerance = 2e-4 if self.dimensions else 1e-7  # the twin integrates on other points

    @cached_property
    def small(self):
        """The maximum for a few of the cases, with frequencies."""
        mixture, data = self.large.mixture, self.large.data.cases(slice(SMALL_N))
        likelihood = Likelihood(self.model.first, replace(data, weights=1.0 + np.arange(SMALL_N) % 3), mixture.scales)
        point = likelihood.maximise(self.classes, mixture.point, Rules(1e-9), DOUBLE, self.refinement).points[0]
        return replace(self.at(point, likelihood), order=self.large.order)

    @cached_property
    def elsewhere(self):
        """Away from any maximum, and from any symmetry of the population."""
        point = self.large.mixture.point
        return self.at(point + np.random.default_rng(0).uniform(-0.04, 0.04, len(point)), self.small.likelihood)

    def at(self, point, likelihood):
        return Solution.of(replace(self.large.mixture, point=point), likelihood, self.refinement)

    def figures(self, solution, point=None):
        point = solution.mixture.point if point is None else point
        return readout_of(solution.mixture.structure).figures(solution, False, point).values

    def twin(self, solution, point=None):
        values = dict(zip(solution.mixture.structure.labels, self.figures(solution, point), strict=True))
        return Twin(self.model.first, self.classes, values, solution.data)


@pytest.fixture(scope="module", params=DESIGNS)
def case(request):
    return Case(request.param)


def test_every_family_has_a_twin():
    assert PLAIN_FAMILIES.keys() == FAMILIES.keys()


def test_the_kernel_gives_the_twins_likelihood_and_posteriors_in_any_numbering(case):
    solution, rng = case.elsewhere, np.random.default_rng(1)
    backward = np.eye(case.classes)[::-1]
    shuffles = [backward, backward, backward], *rng.random((2, 3, case.classes, case.classes))
    for one in (solution, *(solution.renumbered(np.array(merits)[: len(solution.order)]) for merits in shuffles)):
        joint = case.twin(one).log_joint()
        logliks = np.logaddexp.reduce(list(joint.values()))
        np.testing.assert_allclose(one.evaluation.logliks, logliks, atol=case.tolerance)
        posteriors = np.zeros_like(one.by_wave)
        for path, logs in joint.items():
            posteriors[np.arange(len(path)), np.array(path) - 1] += np.exp(logs - logliks)
        np.testing.assert_allclose(one.by_wave, posteriors, atol=case.tolerance)


@pytest.mark.parametrize(("precision", "error"), [(DOUBLE, 1e-9), (SINGLE, 2e-5)], ids=["double", "single"])
def test_the_search_ends_at_the_twins_maximum(case, precision, error):
    best, start = case.small, case.small.mixture.point + 0.01
    ends = best.likelihood.maximise(case.classes, start, Rules(2e-5), precision, case.refinement)
    expected = case.twin(best, ends.points[0]).logliks() @ best.data.weights
    assert ends.loglik == pytest.approx(expected, rel=error, abs=50 * case.tolerance)
    assert ends.loglik == pytest.approx(best.evaluation.logliks @ best.data.weights, abs=0.1)


def test_the_gradient_matches_differences_of_the_twin(case):
    solution = case.elsewhere
    point, gradient = solution.mixture.point, solution.evaluation.by_row.gradients[0]
    directions = np.random.default_rng(2).normal(size=(2, len(point)))

    def loglik(move):
        return case.twin(solution, point + move @ directions).logliks() @ solution.data.weights

    assert directions @ gradient == pytest.approx(jacobian(loglik, np.zeros(2)), rel=1e-5, abs=1e3 * case.tolerance)


def test_scores_information_and_errors_match_the_twins(case):
    solution, information = case.small, case.small.information
    point, weights = solution.mixture.point, solution.data.weights
    interior = np.eye(len(point))[information.interior]
    found = np.hstack([run.by_case for run in information.scores()])
    for direction in np.random.default_rng(3).normal(size=(2, len(interior))) / np.sqrt(len(interior)):
        low, middle, high = (case.twin(solution, point + h * direction @ interior).logliks() for h in (-1e-4, 0, 1e-4))
        np.testing.assert_allclose(direction @ found, (high - low) / 2e-4, rtol=1e-4, atol=1e-4 + 10 * case.tolerance)
        curvature = (2 * middle - low - high) @ weights / 1e-8
        assert direction @ information.observed @ direction == pytest.approx(curvature, rel=1e-3)

    slopes = jacobian(lambda move: case.figures(solution, point + move @ interior), np.zeros(len(interior)))
    influence = slopes @ np.linalg.solve(information.observed, found)
    estimates = estimates_of(solution)
    averaged = [bool(case.model.first.class_on) and label.kind in ("share", "mastery") for label in estimates.labels]
    compared = ~np.isnan(estimates.errors) & ~np.array(averaged)
    assert compared.mean() > 0.6
    np.testing.assert_allclose(estimates.errors[compared], np.sqrt(influence**2 @ weights)[compared], rtol=1e-4)


def test_draws_from_a_fit_have_scores_that_average_zero(case):
    solution = case.large
    drawn = Sampler(solution.mixture, solution.data.covariates).draw(np.random.default_rng(4)).data
    information = solution.on(drawn).information
    total = sum(run.by_row @ run.weights for run in information.scores())
    assert chi2.sf(total @ np.linalg.solve(information.outer, total), len(total)) > 1e-4


def test_a_large_sample_recovers_the_true_values(case):
    estimates, truth = estimates_of(case.large), true_values(case.design.population, case.model)
    assert case.candidate.fit.converged
    assert not case.large.information.singular
    assert not [label for label, value in zip(estimates.labels, truth, strict=True) if np.isnan(value)]
    assert (np.isfinite(estimates.errors) | estimates.fixed | estimates.at_bound).all()
    allowed = np.where(estimates.fixed, 1e-9, 4.5 * estimates.errors)
    missed = np.flatnonzero(np.abs(estimates.values - truth) > allowed)
    assert not [(estimates.labels[row], estimates.values[row], truth[row]) for row in missed]

    at_truth = by_name(replace(estimates, values=truth))
    ratio = 2 * (
        case.candidate.fit.loglik - Twin(case.model.first, case.classes, at_truth, case.large.data).logliks().sum()
    )
    assert 1e-5 < chi2.sf(ratio, case.candidate.figures["parameters"]) < 1 - 1e-5
