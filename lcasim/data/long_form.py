"""From a row for each case and time to a row for each case."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lcasim.arrays import Integers
from lcasim.data.answers import number_text
from lcasim.data.columns import ReadColumn, ReadData
from lcasim.errors import InputError, listing

MAX_WAVES = 200


@dataclass(frozen=True)
class Wide:
    data: ReadData  # a row for each case, in order of first appearance
    waves: dict[str, list[str]]  # for each value column, the names of its new columns in order of time
    times: tuple[float, ...] | None  # where the cases share them
    time_columns: list[str]  # where each case has its own
    covariates: dict[str, list[str]]  # as `waves`, for those that change over time
    case_of_row: Integers  # for each input row; -1 if it has neither an ID nor a value

    @property
    def name_in_file(self) -> dict[str, str]:
        """The column that each wave came from."""
        return {wave: name for name, waves in (self.waves | self.covariates).items() for wave in waves}


class Visits(NamedTuple):
    """The rows that have both an ID and a time, by case and then by time."""

    rows: Integers
    case: Integers
    cases: int

    @classmethod
    def of(cls, case_of_row: Integers, times: ReadColumn) -> "Visits":
        rows = np.flatnonzero((case_of_row >= 0) & ~times.is_missing)
        rows = rows[np.lexsort((times.codes[rows], case_of_row[rows]))]
        return cls(rows, case_of_row[rows], int(case_of_row.max()) + 1)

    @property
    def occasion(self) -> Integers:
        """Each one's place among its own case's, from 0."""
        return np.arange(len(self.rows)) - np.searchsorted(self.case, self.case)

    def by_wave(self, column: ReadColumn, wave: Integers, names: Sequence[str]) -> dict[str, ReadColumn]:
        """A column for each of the waves' `names`, given each visit's `wave`."""
        codes = np.full((len(names), self.cases), -1, column.codes.dtype)
        codes[wave, self.case] = column.codes[self.rows]
        return {name: replace(column, name=name, codes=own, blanked=0) for name, own in zip(names, codes, strict=True)}


def to_wide(long: ReadData, id: str, time: str, values: Sequence[str], covariates: Sequence[str] = ()) -> Wide:
    """Give each case one row. Every other column must be constant within a case, apart from missing values.

    Times count as shared if there are no more of them than twice the most that one case has. Each then gets a
    column such as y_3 for time 3. Otherwise y_1 and time_1 are each case's first occasion, and so on.

    Args:
        long: The columns, read with `id` as identifiers and `time` as numbers or ordered categories.
        id: The column that names the case.
        time: The column that gives each row's time.
        values: The measures that change over time.
        covariates: The covariates that do so.
    """
    ids, times = long.columns[id], long.columns[time]
    has_value = np.any([~long.columns[name].is_missing for name in values], axis=0)
    for column in (ids, times):
        if (lacking := has_value & column.is_missing).any():
            place = long.place(int(lacking.argmax()))
            raise InputError(f"{place}: this row has a value but no {column.name}. Fill it in, or delete it.")
    case_of_row, first_rows = _numbered_cases(ids)
    visits = Visits.of(case_of_row, times)
    _check_one_row_each(long, visits, ids, times)
    wave, suffixes, shared_times = _waves(visits, times)
    if len(suffixes) > MAX_WAVES:
        raise InputError(f"{long.where}: {time} gives {len(suffixes):,} waves, past the limit of {MAX_WAVES}.")

    def wave_names(name: str) -> list[str]:
        return [f"{name}_{suffix}" for suffix in suffixes]

    changing = [*values, *covariates] if shared_times else [*values, *covariates, time]
    columns = {
        name: _for_each_case(long, column, case_of_row, ids)
        for name, column in long.columns.items()
        if name != time and name not in changing
    }
    for name in changing:
        if taken := [new for new in wave_names(name) if new in columns]:
            raise InputError(f"{long.where}: {listing(taken)} would name both a column and a wave. Rename the column.")
        columns |= visits.by_wave(long.columns[name], wave, wave_names(name))
    return Wide(
        data=ReadData(long.where, columns, visits.cases, None if long.lines is None else long.lines[first_rows]),
        waves={name: wave_names(name) for name in values},
        times=shared_times,
        time_columns=[] if shared_times else wave_names(time),
        covariates={name: wave_names(name) for name in covariates},
        case_of_row=case_of_row,
    )


def changes_within_a_case(column: ReadColumn, ids: ReadColumn) -> bool:
    case_of_row, _ = _numbered_cases(ids)
    return len(_first_codes(column, case_of_row)[1]) > 0


def _numbered_cases(ids: ReadColumn) -> tuple[Integers, Integers]:
    """Each row's case, in order of first appearance, and each case's first row."""
    known = np.flatnonzero(~ids.is_missing)
    _, first, case = np.unique(ids.codes[known], return_index=True, return_inverse=True)
    case_of_row = np.full(len(ids.codes), -1)
    case_of_row[known] = np.argsort(np.argsort(first))[case]
    return case_of_row, known[np.sort(first)]


def _check_one_row_each(long: ReadData, visits: Visits, ids: ReadColumn, times: ReadColumn) -> None:
    repeats = (np.diff(visits.case) == 0) & (np.diff(times.codes[visits.rows]) == 0)
    if repeats.any():
        first, second = visits.rows[repeats.argmax() :][:2].tolist()
        raise InputError(
            f"{long.place(second)}: {ids.name} {ids.row_identifiers()[first]} has {times.name} "
            f"{_text(times, times.codes[first])} twice, first at {long.place(first)}. Keep one row for each."
        )


def _waves(visits: Visits, times: ReadColumn) -> tuple[Integers, list[str], tuple[float, ...] | None]:
    """Each visit's wave, the endings of the waves' names, and their times if the cases share them."""
    occasions = int(visits.occasion.max(initial=0)) + 1
    moments, wave = np.unique(times.codes[visits.rows], return_inverse=True)
    if times.levels or len(moments) <= 2 * occasions:
        return wave, [_text(times, code) for code in moments], tuple(times.numbers[moments].tolist())
    return visits.occasion, [str(number) for number in range(1, occasions + 1)], None


def _first_codes(column: ReadColumn, case_of_row: Integers) -> tuple[Integers, Integers]:
    """Each case's first value that is not missing, and the rows that have another."""
    rows = np.flatnonzero((case_of_row >= 0) & ~column.is_missing)
    codes = np.full(case_of_row.max() + 1, -1, column.codes.dtype)
    codes[case_of_row[rows[::-1]]] = column.codes[rows[::-1]]
    return codes, rows[codes[case_of_row[rows]] != column.codes[rows]]


def _for_each_case(long: ReadData, column: ReadColumn, case_of_row: Integers, ids: ReadColumn) -> ReadColumn:
    codes, differing = _first_codes(column, case_of_row)
    if len(differing):
        row = int(differing[0])
        raise InputError(
            f"{long.place(row)}: {column.name} changes within {ids.name} {ids.row_identifiers()[row]}, and in this "
            "role it needs one value for each case. Keep one, such as the first wave's. A covariate that changes can "
            "affect the indicators at each wave instead, with --direct or --slopes."
        )
    return replace(column, codes=codes, blanked=0)


def _text(times: ReadColumn, code: int) -> str:
    return times.levels[code] if times.levels else number_text(times.numbers[code])
