"""From a file's columns, once read, to a data set."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lcasim.analysis.long_form import wide_roles
from lcasim.analysis.request import one_of
from lcasim.analysis.roles import Roles
from lcasim.arrays import Floats
from lcasim.data.answers import category_key
from lcasim.data.columns import ReadColumn, ReadData
from lcasim.data.file import DataFile
from lcasim.data.long_form import Wide
from lcasim.errors import InputError, suggestion
from lcasim.families import family_for
from lcasim.model.dataset import Dataset, Design, distinct_rows
from lcasim.model.variables import MAX_MEASURES, Covariate, Variable, Variables
from lcasim.names import dummy_name

DESIGN_OPTIONS = ("weights", "sampling_weights", "cluster", "strata")


@dataclass(frozen=True)
class Assembled:
    file: DataFile
    rows: ReadData  # as the file has them
    read: ReadData  # with a row for each case, which differs in long form
    roles: Roles  # of the columns in `read`
    references: dict[str, str]  # the level that has no dummy, for each categorical covariate
    data: Dataset  # every case of the file
    wide: Wide | None = None  # if the file is in long form

    @classmethod
    def of(
        cls, file: DataFile, rows: ReadData, roles: Roles, references: Mapping[str, str], wide: Wide | None
    ) -> "Assembled":
        """`roles` and `references` are of the file's own columns."""
        read, references = rows, dict(references)
        if wide:
            read, roles = wide.data, wide_roles(roles, wide)
            references |= {wave: references[name] for wave, name in wide.name_in_file.items() if name in references}
        return cls(file, rows, read, roles, references, _dataset(read, roles, references), wide)

    def name_in_file(self, name: str) -> str:
        """It differs for a wave of data in long form."""
        return self.wide.name_in_file.get(name, name) if self.wide else name

    def columns_for(self, text: str) -> list[str]:
        """Those that a run of the file's columns stands for. In long form, an indicator stands for all its waves."""
        waves = self.wide.waves if self.wide else {}
        return [wave for name in self.file.resolve(text) for wave in waves.get(name, [name])]

    def labelled(self, name: str | None, level: str) -> str:
        return self.read.columns[name].labelled(level) if name in self.read.columns else level

    def value_label(self, name: str | None, level: str | None) -> str | None:
        return self.read.columns[name].value_labels.get(str(level)) if name in self.read.columns else None

    def covariate_text(self, column: str) -> str:
        """The name of a dummy or another covariate, with what the value labels say of it."""
        label = self.covariate_labels.get(column)
        return f"{column} ({label})" if label else column

    @cached_property
    def covariate_labels(self) -> dict[str, str]:
        """A dummy's value label or, for a number such as 1 and 2 for sex, the two labels that its effect compares."""
        found: dict[str, str] = {}
        for name in self.roles.covariates:
            column = self.read.columns[name]
            if column.levels:
                found |= {dummy_name(name, level): label for level, label in column.value_labels.items()}
            elif len(column.numbers) == len(column.value_labels) == 2 and np.ptp(column.numbers) == 1:
                lower, higher = column.value_labels.values()
                found[name] = f"{higher} against {lower}"
        return found


def reference_levels(read: ReadData, roles: Roles, asked: Sequence[str]) -> dict[str, str]:
    """Each categorical covariate's first level, unless one is `asked` for as region=north, by value or by label."""
    found = {}
    for name in roles.covariates:
        levels = read.columns[name].levels
        if len(levels) == 1:
            raise InputError(f"{read.where}: column {name} is constant, so it has no effect. Leave it out.")
        if levels:
            found[name] = levels[0]
    for text in asked:
        name, _, wanted = map(str.strip, text.partition("="))
        column = read.columns[one_of(f"--reference {text}", name, roles.covariates)]
        if not column.levels:
            raise InputError(f"--reference {text}: {name} is taken as a number. Add --categorical {name}.")
        spellings = {label: level for level, label in column.value_labels.items()} | {one: one for one in column.levels}
        level_of = {category_key(spelling): level for spelling, level in spellings.items()}
        if category_key(wanted) not in level_of:
            raise InputError(f"--reference {text}: {name} has no level {wanted}. {suggestion(wanted, spellings)}")
        found[column.name] = level_of[category_key(wanted)]
    return found


def _dataset(read: ReadData, roles: Roles, references: Mapping[str, str]) -> Dataset:
    responses = [read.columns[name] for name in (*roles.indicators, *roles.outcomes)]
    measures = {column.name: column.values for column in responses if not column.levels}
    _check_measures(measures)
    covariates = {name: _regressors(read.columns[name], references.get(name)) for name in roles.covariates}
    for name, waves in roles.times.items():
        times = _own_times(read, name, [wave for wave in waves if wave in read.columns])
        covariates.setdefault(name, {name: times})

    def variable(column: ReadColumn) -> Variable:
        return Variable(column.name, roles.families.get(column.name) or family_for(column.reading).name, column.levels)

    def matrix(columns: list[Floats], kind: type) -> Floats:
        return np.array(columns, kind).reshape(len(columns), read.rows).T.copy()

    predictors = tuple(Covariate(name, tuple(columns)) for name, columns in covariates.items())
    weights, design = _design(read, roles)
    return Dataset(
        Variables(tuple(map(variable, responses)), predictors),
        matrix([column.codes for column in responses if column.levels], np.int8),
        matrix(list(measures.values()), float),
        matrix([values for columns in covariates.values() for values in columns.values()], float),
        weights,
        design=design,
    )


def _regressors(covariate: ReadColumn, reference: str | None) -> dict[str, Floats]:
    """Its own numbers, or its dummies."""
    if not covariate.levels:
        return {covariate.name: covariate.values}
    return {
        dummy_name(covariate.name, level): np.where(covariate.is_missing, np.nan, covariate.codes == code)
        for code, level in enumerate(covariate.levels)
        if level != reference
    }


def _own_times(read: ReadData, name: str, waves: list[str]) -> Floats:
    """The time of a missing wave does not enter the likelihood, so the mean stands in for it."""
    times, needed = read.columns[name].values, np.zeros(read.rows, bool)
    for wave in waves:
        needed |= ~read.columns[wave].is_missing
        if (lacking := needed & np.isnan(times)).any():
            place = read.place(int(lacking.argmax()))
            raise InputError(f"{place}: {wave} has a value but {name} has no time. Fill it in, or blank both.")
    return np.where(needed, times, times[needed].mean() if needed.any() else 0.0)


def _design(read: ReadData, roles: Roles) -> tuple[Floats, Design | None]:
    """A case that lacks its weight or its place in the design counts 0 times."""
    columns = {option: read.columns[name] for option, name in roles.single.items() if option in DESIGN_OPTIONS}
    frequencies = columns["weights"].values if "weights" in columns else np.ones(read.rows)
    for column in columns.values():
        frequencies[column.is_missing] = 0
    if set(columns) <= {"weights"}:
        return frequencies, None
    sampling = np.nan_to_num(columns["sampling_weights"].values) if "sampling_weights" in columns else 1.0
    strata = np.maximum(columns["strata"].codes, 0).astype(np.int64) if "strata" in columns else None
    clusters = None
    if "cluster" in columns:  # surveys often number their clusters afresh in each stratum
        codes = [columns[option].codes for option in ("strata", "cluster") if option in columns]
        clusters = distinct_rows(np.column_stack(codes))[1]
    return frequencies * sampling, Design(frequencies, clusters, strata)


def _check_measures(measures: dict[str, Floats]) -> None:
    if len(measures) > MAX_MEASURES:
        raise InputError(f"There are {len(measures)} numeric variables, past the limit of {MAX_MEASURES}. Use fewer.")
    first_with: dict[int, str] = {}
    for name, values in measures.items():
        original = first_with.setdefault(hash(values.tobytes()), name)
        if original != name and np.unique(values).size > 2:
            message = "%s duplicates %s, which counts that variable twice and collapses free covariances."
            logging.getLogger("lcasim").warning(message, name, original)
