"""The variables of a data set or model."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcasim.arrays import Integers

MAX_CATEGORIES = 100
MAX_MEASURES = 300
MAX_CLASSES = 50


class Variable(NamedTuple):
    """An indicator or an outcome. One with levels is an *item*, and any other is a *measure*."""

    name: str
    family: str
    levels: tuple[str, ...] = ()


class Covariate(NamedTuple):
    name: str
    columns: tuple[str, ...]  # itself, or its dummies


@dataclass(frozen=True)
class Variables:
    responses: tuple[Variable, ...] = ()
    predictors: tuple[Covariate, ...] = ()

    @cached_property
    def items(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.responses if variable.levels)

    @cached_property
    def measures(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.responses if not variable.levels)

    @cached_property
    def covariates(self) -> tuple[str, ...]:
        return tuple(column for covariate in self.predictors for column in covariate.columns)

    @cached_property
    def named(self) -> dict[str, Variable]:
        """The responses, with items first as in a data set."""
        return {variable.name: variable for variable in self.items + self.measures}

    @cached_property
    def position(self) -> dict[str, int]:
        """Among the items, the measures or the covariates."""
        groups = [item.name for item in self.items], [measure.name for measure in self.measures], self.covariates
        return {name: place for names in groups for place, name in enumerate(names)}

    @cached_property
    def category_counts(self) -> Integers:
        return np.array([len(item.levels) for item in self.items], np.int64)

    def only(self, names: Collection[str]) -> "Variables":
        wanted = set(names)
        kept = (Covariate(name, tuple(one for one in columns if one in wanted)) for name, columns in self.predictors)
        return Variables(
            tuple(variable for variable in self.responses if variable.name in wanted),
            tuple(covariate for covariate in kept if covariate.columns),
        )
