"""From a file's columns, once read, to a data set."""

import logging
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats
from lcasim.data.columns import ReadData, Reading
from lcasim.errors import InputError
from lcasim.mixture.dataset import Dataset
from lcasim.mixture.variables import MAX_CONTINUOUS, Item, Variables
from lcasim.names import dummy_name

_warn = logging.getLogger("lcasim").warning


class Roles(NamedTuple):
    """Columns by the file's own names."""

    items: list[str]
    continuous: list[str]
    covariates: list[str]
    outcomes: list[str]
    categorical: list[str]  # the numeric covariates and outcomes to take as categories
    weights: str | None

    def readings(self) -> dict[str, Reading]:
        return (
            dict.fromkeys(self.items, Reading.CATEGORIES)
            | dict.fromkeys(self.continuous, Reading.NUMBERS)
            | dict.fromkeys(self.covariates, Reading.COVARIATE)
            | dict.fromkeys(self.outcomes, Reading.OUTCOME)
            | dict.fromkeys(self.categorical, Reading.CATEGORIES)
            | ({self.weights: Reading.FREQUENCIES} if self.weights else {})
        )


@dataclass(frozen=True)
class Assembled:
    read: ReadData
    data: Dataset  # every row of the file
    dummies: dict[str, tuple[str, ...]]  # each covariate's columns in the data set

    @property
    def covariate_levels(self) -> dict[str, tuple[str, ...]]:
        return {name: levels for name, levels in self.read.levels.items() if name in self.dummies}

    def labelled(self, name: str, level: str) -> str:
        return self.read.columns[name].labelled(level)


def assemble(read: ReadData, roles: Roles) -> Assembled:
    responses = [read.columns[name] for name in (*roles.items, *roles.continuous, *roles.outcomes)]
    items = [column for column in responses if column.levels]
    measures = {column.name: column.values for column in responses if not column.levels}
    if len(measures) > MAX_CONTINUOUS:
        raise InputError(
            f"There are {len(measures)} continuous variables, past the limit of {MAX_CONTINUOUS}. Use fewer."
        )
    _warn_of_copies(measures)
    covariates: dict[str, Floats] = {}
    dummies = {}
    for column in (read.columns[name] for name in roles.covariates):
        if len(column.levels) == 1:
            raise InputError(f"{read.where}: column {column.name} is constant, so it has no effect. Leave it out.")
        own = {
            dummy_name(column.name, level): np.where(column.is_missing, np.nan, column.codes == code)
            for code, level in enumerate(column.levels[1:], 1)
        } or {column.name: column.values}
        covariates |= own
        dummies[column.name] = tuple(own)

    def matrix(columns: list[Floats], kind: type) -> Floats:
        return np.array(columns, kind).reshape(len(columns), read.rows).T.copy()

    data = Dataset(
        Variables(tuple(Item(column.name, column.levels) for column in items), tuple(measures), tuple(covariates)),
        matrix([column.codes for column in items], np.int8),
        matrix(list(measures.values()), float),
        matrix(list(covariates.values()), float),
        np.nan_to_num(read.columns[roles.weights].values) if roles.weights else np.ones(read.rows),
    )
    return Assembled(read, data, dummies)


def _warn_of_copies(measures: dict[str, Floats]) -> None:
    first_with: dict[int, str] = {}
    for name, values in measures.items():
        if (original := first_with.setdefault(hash(values.tobytes()), name)) != name:
            _warn("%s duplicates %s, which counts that variable twice and collapses free covariances.", name, original)
