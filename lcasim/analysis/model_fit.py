"""One model fitted with one class count, with what can be reported of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lcasim.analysis.reference import against
from lcasim.columns import PARAMETER
from lcasim.errors import listing
from lcasim.inference.estimates import Estimates, estimates_of
from lcasim.inference.solution import Solution
from lcasim.inference.wald import TestResult, wald_tests
from lcasim.labels import Label
from lcasim.mixture.model import Model
from lcasim.model.dataset import Dataset
from lcasim.selection.comparison import Candidate
from lcasim.selection.goodness import table_fit

_ONE_CASE = 1.5  # a class with fewer expected cases holds one at most


@dataclass(frozen=True, eq=False)
class ModelFit:
    model: Model
    candidate: Candidate
    row: dict[str, Any]  # of the fits table
    against_last: Estimates | None
    tests: list[TestResult]
    reference: int  # the class that effects on class are against

    @property
    def classes(self) -> int:
        return self.row["classes"]

    @property
    def solution(self) -> Solution | None:
        return self.candidate.solution

    @cached_property
    def estimates(self) -> Estimates | None:
        found = self.against_last
        return against(found, self.reference) if found and self.reference < self.classes else found

    def table_row(self, label: Label, **figures: float) -> dict[str, Any]:
        known = {name: None if np.isnan(value) else value for name, value in figures.items()}
        return {"model": self.model.name, "classes": self.classes} | label_row(label) | known


def label_row(label: Label) -> dict[str, Any]:
    return {field.name: part for field, part in zip(PARAMETER, label, strict=True)}


def model_fit(model: Model, candidate: Candidate, data: Dataset, reference: int | None) -> ModelFit:
    solution, classes = candidate.solution, candidate.fit.classes
    estimates, tests, problems = candidate.findings(model, data, at_means=True)
    goodness = None
    if solution:
        if estimates is None:  # a later step failed, and the first still stands
            estimates = estimates_of(solution, at_means=True)
            if model.later and model.later.method != "two_step":
                problems[-1] += ". Try --method two_step, which does not assign cases to classes"
        elif model.whole.outcomes and (empty := _empty_classes(solution)):
            estimates = _without_outcomes(estimates, empty, model.whole.outcomes)
            tests = wald_tests(estimates, model.whole.variables, model.whole.outcomes)
            problems.append(f"the outcomes have no estimates in a class of at most one case ({listing(empty)})")
        if not model.first.attributes and solution.shares.max(axis=0).min() * solution.data.n < _ONE_CASE:
            problems.append("a class holds at most one case, which may be an outlier or an error in the data")
        goodness = table_fit(solution)
    row = {"model": model.name} | candidate.row(problems) | (goodness._asdict() if goodness else {})
    return ModelFit(model, candidate, row, estimates, tests, min(reference or classes, classes))


def _empty_classes(solution: Solution) -> list[int]:
    """Their numbers, at the last wave, on which outcomes depend."""
    cases = solution.by_wave[-1] @ solution.data.frequencies
    return [c for c, count in enumerate(cases, 1) if count < _ONE_CASE]


def _without_outcomes(estimates: Estimates, classes: list[int], outcomes: Sequence[str]) -> Estimates:
    """In these classes a mean is its starting value or one case's value, with a standard error near 0."""

    def is_unknown(label: Label) -> bool:
        if label.kind == "outcome_difference" and int(str(label.level)) in classes:
            return True
        return label.variable in outcomes and label.class_number in classes

    unknown = np.array([is_unknown(label) for label in estimates.labels])
    return replace(estimates.without(unknown), fixed=estimates.fixed & ~unknown, at_bound=estimates.at_bound & ~unknown)
