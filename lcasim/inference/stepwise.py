"""Covariates and distal outcomes related to classes that an earlier step has already measured.

Each method is the same small mixture, of outcomes given class and class given covariates, in which a case carries
fixed evidence of its class. They differ in that evidence and in the cases' weights.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.estimation.engine import Rules
from lcasim.estimation.likelihood import Likelihood
from lcasim.formulas.functions import log
from lcasim.inference import corrections
from lcasim.inference.corrections import Assigned
from lcasim.inference.estimates import Estimates, estimates_of
from lcasim.inference.solution import Solution
from lcasim.inference.survey import score_covariance, sums_by
from lcasim.mixture.mixture import Mixture
from lcasim.mixture.model import LaterStep, joined_labels
from lcasim.mixture.structure import structure_of
from lcasim.model.dataset import Dataset

PSEUDO_CLASS_DRAWS = 20
_IMPOSSIBLE = -1e30  # the log of no evidence
_DOMINANCE = 0.8  # of an estimate's variance, from one case


class StepError(Exception):
    """The later step has no solution."""


class _Rows(NamedTuple):
    """What the later step fits: a row for a case, or for a case and a class that it may be assigned to."""

    case: Integers  # among step 1's
    weights: Floats  # as a share of the case's own
    evidence: Floats  # (rows, classes) in logs
    assigned: Integers | None = None


def stepwise_estimates(
    step: LaterStep,
    first: Solution,
    measurement: Estimates,
    structural: Dataset,
    at_means: bool,
    rng: np.random.Generator,
) -> tuple[Estimates, list[str]]:
    """Step 1's `measurement` estimates with this step's, and any problems. `structural` has step 1's cases."""
    if not structural.has_covariates.any():
        raise StepError("no case has the covariates")
    fit = _LaterFit(step, first, structural, at_means)
    if step.method == "two_step":
        later = fit.two_step()
    elif step.method == "pseudo_class":
        edges = first.posteriors.cumsum(axis=0)[:-1]
        draws = ((rng.random(len(structural)) >= edges).sum(axis=0) for _ in range(PSEUDO_CLASS_DRAWS))
        later = _by_rubins_rules([fit.three_step(np.eye(first.mixture.classes)[drawn]) for drawn in draws])
    elif step.assignment == "proportional":
        later = fit.three_step(first.posteriors.T)
    else:
        later = fit.three_step(np.eye(first.mixture.classes)[first.assigned[0]])
    labels, rows = joined_labels(measurement.labels, later.labels)
    return measurement.followed_by(later, rows, labels), fit.problems


class _LaterFit:
    def __init__(self, step: LaterStep, first: Solution, structural: Dataset, at_means: bool) -> None:
        self._step, self._first, self._at_means = step, first, at_means
        self._data = replace(structural, weights=first.data.weights)
        self._classes = first.mixture.classes
        self.problems: list[str] = []

    def two_step(self) -> Estimates:
        """The evidence is the indicators' likelihood in each class (Bakk and Kuha 2018)."""
        first, cases = self._first, np.flatnonzero(self._data.has_covariates)
        priors = first.mixture.priors(first.data.covariates)[first.order[0]]
        later = self._maximum(_Rows(cases, np.ones(len(cases)), (log(first.posteriors) - log(priors)).T[cases]))
        if first.information is None or later.information is None:
            return estimates_of(later, self._at_means).without(
                np.ones(len(later.mixture.structure.labels), bool), keep_values=True
            )
        filling = corrections.two_step_filling(first, later, cases, self._data)
        return estimates_of(later, self._at_means, later.information.sandwich(filling))

    def three_step(self, assignments: Floats) -> Estimates:
        """`assignments` is each case's weight for each assigned class."""
        step, assigned = self._step, Assigned.of(self._first, assignments)
        if (step.method in ("ml", "bch") and np.linalg.cond(assigned.errors) > 1e8) or not assignments.any(
            axis=0
        ).all():
            raise StepError("a class has no assigned cases")
        weights = assigned.bch_weights if step.method == "bch" else assignments
        case, column = np.nonzero((weights != 0) & self._data.has_covariates[:, None])
        evidence = log(assigned.floored_errors.T) if step.method == "ml" else _IMPOSSIBLE * (1 - np.eye(self._classes))
        rows = _Rows(case, weights[case, column], evidence[column], column)
        later = self._maximum(rows)
        if later.information is None:
            return estimates_of(later, self._at_means)
        by_row = np.hstack([run.by_case for run in later.information.scores()])
        scores = sums_by(case, by_row * rows.weights, len(self._data))
        own_scores, first = scores, self._first.information
        if step.method in ("ml", "bch") and step.standard_errors == "corrected" and first:
            if step.method == "bch":
                sensitivity = corrections.bch_sensitivity(assigned, by_row * self._data.weights[case], case, column)
            else:
                sensitivity = corrections.ml_sensitivity(assigned, later, column)
            scores = scores + corrections.step_one_influence(self._first, assigned, sensitivity)
        covariance = later.information.sandwich(score_covariance(self._data, [(slice(None), scores)]))
        estimates = self._without_pooled(later, estimates_of(later, self._at_means, covariance))
        if step.method == "bch":
            return self._unless_dominated(estimates, covariance.inverse_information @ own_scores)
        return estimates

    def _maximum(self, rows: _Rows) -> Solution:
        specification, data = self._step.specification, self._data
        cases = replace(
            data.cases(rows.case), weights=data.weights[rows.case] * rows.weights, evidence=rows.evidence, design=None
        )
        # BCH's negative weights can leave a class with no variance, but its means do not depend on the variances.
        fallback = [replace(specification, outcome_variances="equal")] if self._step.method in ("naive", "bch") else []
        for form in dict.fromkeys([specification, *fallback]):
            likelihood = Likelihood(form, cases)
            ends = likelihood.maximise(self._classes, likelihood.starting_values(self._classes).centre, Rules(1e-9))
            if ends.converged:
                return Solution.of(
                    Mixture(structure_of(form, self._classes), ends.points[0], likelihood.scales), likelihood
                )
        cause = ", as BCH's negative weights can leave it unbounded" if self._step.method == "bch" else ""
        raise StepError(f"its maximum was not reached{cause}")

    def _without_pooled(self, later: Solution, estimates: Estimates) -> Estimates:
        if later.mixture.specification == self._step.specification:
            return estimates
        return estimates.without([label.kind == "outcome_variance" for label in estimates.labels])

    def _unless_dominated(self, estimates: Estimates, influence: Floats) -> Estimates:
        """One outlier with a negative weight can hold an estimate where it likes, with a tiny standard error."""
        rows = [row for row, label in enumerate(estimates.labels) if label.covariate or label.kind == "outcome_mean"]
        squares = (estimates.jacobian[rows] @ influence * self._data.weights) ** 2 / self._data.frequencies
        dominated = np.zeros(len(estimates.labels), bool)
        dominated[rows] = (squares / self._data.frequencies).max(axis=1) > _DOMINANCE * squares.sum(axis=1)
        dominated &= ~np.isnan(estimates.errors)
        names = {
            label.covariate or label.variable for label, flag in zip(estimates.labels, dominated, strict=True) if flag
        }
        self.problems += [
            f"one case decides BCH's estimates for {name}, so they have no standard error"
            for name in sorted(map(str, names))
        ]
        return estimates.without(
            [(label.covariate or label.variable) in names for label in estimates.labels], keep_values=True
        )


def _by_rubins_rules(draws: list[Estimates]) -> Estimates:
    values = np.array([draw.values for draw in draws])
    everything = np.arange(len(draws[0].labels))
    between = (1 + 1 / len(draws)) * np.cov(np.nan_to_num(values).T)
    within = np.mean([draw.covariance(everything) for draw in draws], axis=0)
    errors = np.sqrt(np.mean([draw.errors**2 for draw in draws], axis=0) + np.diagonal(between))
    at_bound = np.any([draw.at_bound for draw in draws], axis=0)
    return Estimates(
        draws[0].labels, values.mean(axis=0), errors, at_bound, draws[0].fixed, np.eye(len(errors)), within + between
    )
