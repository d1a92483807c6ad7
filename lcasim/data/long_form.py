"""From a row for each case and time to a row for each case."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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
    case_of_row: Integers  # for each input row; -1 if it has neither an ID nor a value


def to_wide(long: ReadData, id: str, time: str, values: Sequence[str]) -> Wide:
    """Give each case one row. Every other column must be constant within a case, apart from missing values.

    Times count as shared if there are no more of them than twice the most that one case has. Each then gets a
    column such as y_3 for time 3. Otherwise y_1 and time_1 are each case's first occasion, and so on.

    Args:
        long: The columns, read with `id` as identifiers and `time` as numbers or ordered categories.
        id: The column that names the case.
        time: The column that gives each row's time.
        values: The columns that change over time.
    """
    ids, times = long.columns[id], long.columns[time]
    has_value = np.any([~long.columns[name].is_missing for name in values], axis=0)
    for column in (ids, times):
        for row in np.flatnonzero(has_value & column.is_missing)[:1]:
            raise InputError(f"{long.place(row)}: this row has a value but no {column.name}. Fill it in, or delete it.")
    known = np.flatnonzero(~ids.is_missing)
    _, first_rows, case = np.unique(ids.codes[known], return_index=True, return_inverse=True)
    case_of_row = np.full(long.rows, -1)
    case_of_row[known] = np.argsort(np.argsort(first_rows))[case]
    cases = len(first_rows)

    rows = np.flatnonzero(~ids.is_missing & ~times.is_missing)
    rows = rows[np.lexsort((times.codes[rows], case_of_row[rows]))]
    case, moment = case_of_row[rows], times.codes[rows]
    for at in np.flatnonzero((np.diff(case) == 0) & (np.diff(moment) == 0))[:1]:
        raise InputError(
            f"{long.place(rows[at + 1])}: {id} {ids.row_identifiers()[int(rows[at])]} has {time} "
            f"{_text(times, moment[at])} twice, first at {long.place(rows[at])}. Keep one row for each."
        )
    occasion = np.arange(len(rows)) - np.searchsorted(case, case)
    occasions = int(occasion.max(initial=0)) + 1
    moments, wave = np.unique(moment, return_inverse=True)
    is_shared = len(moments) <= 2 * occasions or bool(times.levels)
    suffixes = [_text(times, code) for code in moments] if is_shared else [str(k + 1) for k in range(occasions)]
    if len(suffixes) > MAX_WAVES:
        raise InputError(f"{long.where}: {time} gives {len(suffixes):,} waves, past the limit of {MAX_WAVES}.")

    columns = {
        name: _for_each_case(long, column, case_of_row, cases, ids)
        for name, column in long.columns.items()
        if name not in (time, *values)
    }
    waves = {}
    for name in values if is_shared else (*values, time):
        codes = np.full((len(suffixes), cases), -1, long.columns[name].codes.dtype)
        codes[wave if is_shared else occasion, case] = long.columns[name].codes[rows]
        waves[name] = [f"{name}_{suffix}" for suffix in suffixes]
        if taken := [new for new in waves[name] if new in columns]:
            raise InputError(f"{long.where}: {listing(taken)} would name both a column and a wave. Rename the column.")
        for new, own in zip(waves[name], codes, strict=True):
            columns[new] = replace(long.columns[name], name=new, codes=own, blanked=0)
    lines = None if long.lines is None else long.lines[known[np.sort(first_rows)]]
    shared = tuple(times.numbers[moments].tolist()) if is_shared else None
    time_columns = waves.pop(time, [])
    return Wide(ReadData(long.where, columns, cases, lines), waves, shared, time_columns, case_of_row)


def _for_each_case(
    long: ReadData, column: ReadColumn, case_of_row: Integers, cases: int, ids: ReadColumn
) -> ReadColumn:
    rows = np.flatnonzero((case_of_row >= 0) & ~column.is_missing)
    codes = np.full(cases, -1, column.codes.dtype)
    codes[case_of_row[rows[::-1]]] = column.codes[rows[::-1]]
    for row in rows[codes[case_of_row[rows]] != column.codes[rows]][:1]:
        raise InputError(
            f"{long.place(row)}: {column.name} changes within {ids.name} {ids.row_identifiers()[int(row)]}. "
            "Correct it. A covariate that changes over time needs wide form, with a column for each wave."
        )
    return replace(column, codes=codes, blanked=0)


def _text(times: ReadColumn, code: int) -> str:
    return times.levels[code] if times.levels else number_text(times.numbers[code])
