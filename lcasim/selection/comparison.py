"""Fit each class count of a plan to one data set, with its criteria and tests.

A study's replications and `lcasim fit` both come through here.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lcasim.arrays import Floats
from lcasim.errors import listing
from lcasim.estimation.estimator import Estimator, Fit
from lcasim.inference.empty_classes import empty_classes, without_outcomes
from lcasim.inference.estimates import Estimates, estimates_of
from lcasim.inference.information import MAX_PARAMETERS
from lcasim.inference.solution import Solution
from lcasim.inference.stepwise import StepError, stepwise_estimates
from lcasim.inference.wald import TestResult, wald_tests
from lcasim.mixture.model import Model
from lcasim.mixture.structure import structure_of
from lcasim.model.dataset import Dataset
from lcasim.selection.bootstrap import bootstrap_test
from lcasim.selection.criteria import CRITERIA, Terms
from lcasim.selection.identification import unidentified
from lcasim.selection.lmr import lmr_test
from lcasim.selection.plan import Plan
from lcasim.streams import digest, stream

Merits: TypeAlias = Callable[[Solution], Floats | None]  # for Solution.renumbered

_SINGULAR = "singular information matrix: some parameters are not identified"
_LARGEST_INTEGRATION_ERROR = 0.05


class Findings(NamedTuple):
    estimates: Estimates | None
    tests: list[TestResult]
    problems: list[str]


@dataclass
class Candidate:
    """One class count's fit. `figures` are its columns in a fits table."""

    estimator: Estimator
    fit: Fit
    solution: Solution | None
    key: str  # of its random streams
    figures: dict[str, Any] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def findings(self, model: Model, data: Dataset, at_means: bool = False) -> Findings:
        """The model's estimates and Wald tests, after its later step if it has one, and any problems on the way.

        `data` holds all the model's variables, for the cases that were given to the first step.
        """
        if self.solution is None:
            return Findings(None, [], [])
        estimates = self._at_means if at_means else self._at_zero
        information = self.solution.information
        problems = [_SINGULAR] if information and information.singular else []
        if information is None:
            problems.append(f"no standard errors: more than {MAX_PARAMETERS:,} parameters")
        if model.later:
            measured = data.cases(data.columns(model.first.variables).usable)
            structural = measured.columns(model.later.specification.variables)
            rng = stream(self.key, self.fit.classes, "later")
            try:
                estimates, more = stepwise_estimates(model.later, self.solution, estimates, structural, at_means, rng)
            except StepError as error:
                return Findings(None, [], [*problems, f"the later step failed: {error}"])
            problems += more
        if model.whole.outcomes and (empty := empty_classes(self.solution)):
            estimates = without_outcomes(estimates, empty, model.whole.outcomes)
            problems.append(f"the outcomes have no estimates in a class of at most one case ({listing(empty)})")
        lacking = np.flatnonzero(np.isnan(estimates.errors) & ~estimates.fixed)
        if information and any(estimates.labels[row].covariate for row in lacking) and not problems:
            problems.append("a covariate's effect has no standard error, as happens when it separates the classes")
        return Findings(estimates, wald_tests(estimates, model.whole.variables, model.whole.outcomes), problems)

    def row(self, more_problems: list[str]) -> dict[str, Any]:
        return {**self.figures, "problem": "; ".join(dict.fromkeys(self.problems + more_problems)) or None}

    @cached_property
    def _at_zero(self) -> Estimates:
        assert self.solution is not None
        return estimates_of(self.solution)

    @cached_property
    def _at_means(self) -> Estimates:
        assert self.solution is not None
        return estimates_of(self.solution, at_means=True)


def compare_class_counts(model: Model, data: Dataset, plan: Plan, key: str, merits: Merits) -> Iterator[Candidate]:
    """Of the model's first step, on its usable cases. `key` seeds the starts and draws."""
    specification, plan = model.first, plan.for_model(model)
    estimator = Estimator(specification, data)
    key = digest(key, specification.class_on, specification.direct, specification.variances, specification.covariances)
    tested = {classes for classes in plan.classes[1:] if plan.tests and model.nests_one_fewer(classes)}
    smaller: Candidate | None = None
    for classes in sorted({*plan.classes, *(count - 1 for count in tested)}):
        nested = smaller.fit if smaller and model.nests_one_fewer(classes) else None
        fit = estimator.fit(classes, plan.starts_for(classes), stream(key, classes, "starts"), nested)
        solution = Solution.of(fit.mixture, estimator.exact, fit.refinement) if fit.mixture else None
        if solution and (found := merits(solution)) is not None:
            solution = solution.renumbered(found)
        candidate = Candidate(estimator, fit, solution, key, _figures(estimator, fit, solution))
        candidate.problems += _problems(candidate, automatic=not plan.fixed_starts(classes))
        if smaller and classes in tested:
            _test(smaller, candidate, plan)
        elif plan.tests and classes in plan.classes[1:]:
            candidate.problems.append("no test: under its constraints, one class fewer is not a special case")
        if classes in plan.classes:
            yield candidate
        smaller = candidate


def _figures(estimator: Estimator, fit: Fit, solution: Solution | None) -> dict[str, Any]:
    parameters = structure_of(estimator.specification, fit.classes).table.parameter_count
    n = estimator.data.n
    figures: dict[str, Any] = {
        "classes": fit.classes,
        "n": n,
        "parameters": parameters,
        "converged": fit.converged,
        "starts": fit.starts,
        "starts_at_best": fit.starts_at_best,
    }
    if solution:
        terms = Terms(-2 * fit.loglik, parameters, n, solution.uncertainty)
        figures |= {name: criterion(terms) for name, criterion in CRITERIA.items()}
        figures |= {"loglik": fit.loglik, "uncertainty": solution.uncertainty, "entropy": solution.entropy}
        figures |= {"smallest_class": float(solution.shares.min()), "improper": solution.mixture.is_improper}
    return figures


def _problems(candidate: Candidate, automatic: bool) -> Iterator[str]:
    fit = candidate.fit
    if fit.mixture is None:
        yield "collapsed: in every start a class's variance fell to zero, as tied or duplicated values can cause"
    elif not fit.converged:
        yield "did not converge"
    elif fit.spurious:
        yield "a class has fewer than two cases for each of its parameters, and may be spurious"
    elif automatic and fit.starts_at_best < min(2, fit.starts):
        yield "the best maximum was reached only once"
    if candidate.figures.get("improper"):
        yield "improper: a variance is negative, or a correlation of traits is beyond 1"
    if fit.integration_error > _LARGEST_INTEGRATION_ERROR:
        yield "the integral over the traits is inexact, as happens when a loading runs off to infinity"
    if reason := unidentified(candidate.estimator.specification, fit.classes):
        yield reason


def _test(smaller: Candidate, larger: Candidate, plan: Plan) -> None:
    if not (larger.solution and larger.fit.converged):
        return
    if not (smaller.solution and smaller.fit.converged):
        larger.problems.append("no test: the fit with one class fewer failed")
        return
    classes = larger.fit.classes
    if "lmr" in plan.tests:
        null, alternative = smaller.solution.information, larger.solution.information
        if null is None or alternative is None:
            larger.problems.append(f"no LMR test: more than {MAX_PARAMETERS:,} parameters")
        elif null.singular or alternative.singular or unidentified(larger.estimator.specification, classes):
            larger.problems.append("no LMR test: singular information matrix")
        else:
            ratio = 2 * (larger.fit.loglik - smaller.fit.loglik)
            added = larger.figures["parameters"] - smaller.figures["parameters"]
            larger.figures |= lmr_test(null, alternative, ratio, max(added, 1))._asdict()
    if "blrt" in plan.tests:
        data = larger.estimator.data_for_draws
        rng = stream(larger.key, classes, "bootstrap")
        larger.figures |= bootstrap_test(
            smaller.fit, larger.fit, data, plan.starts_for(classes), plan.draws, rng
        )._asdict()
