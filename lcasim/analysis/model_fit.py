"""One model fitted with one class count, with what can be reported of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lcasim.analysis.reference import against
from lcasim.columns import PARAMETER
from lcasim.inference.empty_classes import ONE_CASE
from lcasim.inference.estimates import Estimates, estimates_of
from lcasim.inference.solution import Solution
from lcasim.inference.wald import TestResult
from lcasim.labels import Label
from lcasim.mixture.model import Model
from lcasim.model.dataset import Dataset
from lcasim.selection.comparison import Candidate
from lcasim.selection.goodness import table_fit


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
        if not model.first.attributes and solution.shares.max(axis=0).min() * solution.data.n < ONE_CASE:
            problems.append("a class holds at most one case, which may be an outlier or an error in the data")
        goodness = table_fit(solution)
    row = {"model": model.name} | candidate.row(problems) | (goodness._asdict() if goodness else {})
    return ModelFit(model, candidate, row, estimates, tests, min(reference or classes, classes))
