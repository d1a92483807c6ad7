"""Cases as arrays: what the generator makes and what a user's file becomes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcasim.arrays import Flags, Floats, Integers
from lcasim.model.variables import Variables
from lcasim.names import dummy_name


class Design(NamedTuple):
    """How a survey sampled its cases. Each array has an entry for each row."""

    frequencies: Floats  # the data set's weights are these times the sampling weights
    clusters: Integers | None = None  # numbered from 0, and each within one stratum
    strata: Integers | None = None


@dataclass(frozen=True)
class Dataset:
    variables: Variables
    answers: Integers  # (cases, items) int8 level numbers; -1 is missing
    measures: Floats  # (cases, measures); NaN is missing
    covariates: Floats  # (cases, covariates); NaN is missing
    weights: Floats  # (cases,)
    evidence: Floats | None = None  # (cases, classes): the log of a fixed likelihood factor, from an earlier step
    design: Design | None = None

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def frequencies(self) -> Floats:
        return self.design.frequencies if self.design else self.weights

    @cached_property
    def n(self) -> int:
        return round(self.frequencies.sum())

    @cached_property
    def answered(self) -> Flags:
        """Cases with at least one response."""
        return (self.answers.max(axis=1, initial=-1) >= 0) | np.isfinite(self.measures).any(axis=1)

    @cached_property
    def has_covariates(self) -> Flags:
        return np.logical_not(np.isnan(self.covariates).any(axis=1))

    @cached_property
    def usable(self) -> Flags:
        return self.answered & self.has_covariates & (self.frequencies != 0)

    @property
    def complete(self) -> Flags:
        """Cases that answered every item."""
        return np.count_nonzero(self.answers < 0, axis=1) == 0

    def values(self, name: str) -> Floats:
        """A variable's numbers, or its level numbers from 0, with NaN where it is missing."""
        place, variable = self.variables.position[name], self.variables.named.get(name)
        if variable and variable.levels:
            return np.where(self.answers[:, place] < 0, np.nan, self.answers[:, place])
        return (self.measures if variable else self.covariates)[:, place]

    def cases(self, chosen: Flags | Integers | slice) -> "Dataset":
        return Dataset(
            self.variables,
            self.answers[chosen],
            self.measures[chosen],
            self.covariates[chosen],
            self.weights[chosen],
            None if self.evidence is None else self.evidence[chosen],
            self.design and Design._make(None if part is None else part[chosen] for part in self.design),
        )

    def usable_cases(self) -> "Dataset":
        """With any sampling weights rescaled to sum to n."""
        data = self if self.usable.all() else self.cases(self.usable)
        return replace(data, weights=data.weights * (data.n / data.weights.sum())) if data.design and data.n else data

    def columns(self, variables: Variables) -> "Dataset":
        """The same cases with only the given variables. A response can be taken as a measure or as a covariate."""
        if variables == self.variables:
            return self
        own = self.variables
        answers = self.answers
        if variables.items != own.items:
            answers = answers[:, [own.position[item.name] for item in variables.items]]
        measures = self._stacked([measure.name for measure in variables.measures])
        covariates = self._stacked(list(variables.covariates))
        return replace(self, variables=variables, answers=answers, measures=measures, covariates=covariates)

    def _stacked(self, names: list[str]) -> Floats:
        matrix = np.empty((len(self), len(names)))
        for place, name in enumerate(names):
            matrix[:, place] = self.numbers(name)
        return matrix

    def numbers(self, name: str) -> Floats:
        """An item's numbers are its levels if those are numbers, and otherwise their ranks from 1."""
        if name not in self.variables.position:
            dummies = {
                dummy_name(item.name, level): (item.name, number)
                for item in self.variables.items
                for number, level in enumerate(item.levels)
            }
            levels = self.values(dummies[name][0])
            return np.where(np.isnan(levels), np.nan, levels == dummies[name][1])
        variable = self.variables.named.get(name)
        if not variable or not variable.levels:
            return self.values(name)
        try:
            numbers = np.array(variable.levels, float)
        except ValueError:
            numbers = np.arange(1.0, len(variable.levels) + 1)
        return np.append(numbers, np.nan)[self.answers[:, self.variables.position[name]]]


def distinct_rows(matrix: Floats | Integers | Flags) -> tuple[Integers, Integers]:
    """One row's position for each distinct row, in sorted order, and each row's number among those."""
    if matrix.shape[1] == 0:
        return np.zeros(1, np.int64), np.zeros(len(matrix), np.int64)
    order = matrix[:, 0].argsort()
    if np.count_nonzero(matrix[order[1:], 0] == matrix[order[:-1], 0]) and matrix.shape[1] > 1:
        order = np.lexsort(matrix.T[::-1])  # much slower, so only to break ties
    ranked = matrix[order]
    is_new = np.concatenate([[True], (ranked[1:] != ranked[:-1]).any(axis=1)])
    number = np.empty(len(matrix), np.int64)
    number[order] = np.cumsum(is_new) - 1
    return order[is_new], number
