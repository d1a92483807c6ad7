"""Repeated measures: data in long form, and categories that some waves lack."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lcasim.analysis.blocks import Block
from lcasim.analysis.roles import Roles
from lcasim.data.answers import category_key
from lcasim.data.columns import ReadColumn, ReadData, Reading
from lcasim.data.file import DataFile
from lcasim.data.lists import ColumnNames
from lcasim.data.long_form import Wide, to_wide
from lcasim.data.options import column_rules
from lcasim.data.scales import known_order, natural_place
from lcasim.errors import InputError, listing
from lcasim.study.document import StudyError
from lcasim.study.model_block import GrowthSection


class LongForm(NamedTuple):
    """The waves that a fit made of data in long form."""

    waves: dict[str, list[str]]
    times: tuple[float, ...] | None
    time_columns: list[str]

    @classmethod
    def of(cls, wide: Wide, measures: Sequence[str]) -> "LongForm":
        return cls({name: wide.waves[name] for name in measures}, wide.times, wide.time_columns)


def wide_like(fitted: LongForm, long: ReadData, id: str, time: str) -> Wide:
    """New cases in the fit's waves, whichever times they happen to have."""
    wide, times = to_wide(long, id, time, list(fitted.waves)), long.columns[time].values
    rows = np.flatnonzero((wide.case_of_row >= 0) & ~np.isnan(times))
    rows = rows[np.lexsort((times[rows], wide.case_of_row[rows]))]
    case, waves = wide.case_of_row[rows], len(next(iter(fitted.waves.values())))
    if fitted.times is None:
        wave, cause = (
            np.arange(len(rows)) - np.searchsorted(case, case),
            f"a case has more than the fit's {waves} waves",
        )
    else:
        wave = np.where(np.isin(times[rows], fitted.times), np.searchsorted(fitted.times, times[rows]), waves)
        cause = f"the fit had no wave at this {time}"
    for row in rows[wave >= waves][:1]:
        raise InputError(f"{long.place(row)}: {cause}. Delete the row, or fit the model again with it.")
    columns = dict(wide.data.columns)
    for name, names in (fitted.waves | ({} if fitted.times else {time: fitted.time_columns})).items():
        codes = np.full((waves, wide.data.rows), -1, long.columns[name].codes.dtype)
        codes[wave, case] = long.columns[name].codes[rows]
        columns |= {
            new: replace(long.columns[name], name=new, codes=own) for new, own in zip(names, codes, strict=True)
        }
    return Wide(replace(wide.data, columns=columns), *fitted, wide.case_of_row)


def wide_roles(roles: Roles, waves: dict[str, list[str]], time_columns: Sequence[str]) -> Roles:
    """With each indicator's `waves` in its place."""
    families = {wave: family for name, family in roles.families.items() for wave in waves.get(name, [name])}
    times = {time: [own[place] for own in waves.values()] for place, time in enumerate(time_columns)}
    return replace(roles, families=families, times=times)


def wide_block(block: Block, wide: Wide, time: str) -> Block:
    """Unless the block says otherwise, one measure follows a growth curve, and several make transitions."""
    section, measures = block.section, ColumnNames("among the indicators", list(wide.waves))
    with block.located():
        if section.waves:
            return block
        names_transitions = section.model_fields_set & {"measurement", "transitions", "transitions_on"}
        if section.growth is None and (len(wide.waves) > 1 or names_transitions):
            if wide.times is None:
                raise StudyError((), f"transitions need waves that the cases share, and {time} gives each its own.")
            update: dict[str, object] = {"waves": [list(names) for names in zip(*wide.waves.values(), strict=True)]}
        else:
            growth = section.growth or GrowthSection.model_construct(of=[])
            named = measures.resolve(growth.of) or list(wide.waves)
            if len(named) > 1:
                raise StudyError(("growth", "of"), f"a curve follows one measure. Name one of {listing(named)}.")
            given = [] if section.time_lists() else growth.times
            times = given or list(wide.times or wide.time_columns)
            update = {"growth": growth.model_copy(update={"of": wide.waves[named[0]], "times": times})}
    return replace(block, name=block.name or next(iter(update)), section=section.model_copy(update=update))


def with_shared_levels(file: DataFile, read: ReadData, blocks: Sequence[Block]) -> ReadData:
    """The waves of one measure all get every category that any of them has."""
    columns = dict(read.columns)
    for names in _repeated_measures(file, blocks):
        group = [columns[name] for name in names if name in columns and columns[name].levels]
        if len({column.levels for column in group}) > 1 and len({column.reading for column in group}) == 1:
            levels = _all_levels(file, group)
            columns |= {column.name: _recoded(column, levels) for column in group}
    return replace(read, columns=columns)


def _repeated_measures(file: DataFile, blocks: Sequence[Block]) -> Iterator[Sequence[str]]:
    for section in (block.section for block in blocks):
        if section.growth:
            yield file.resolve(section.growth.of)
        if section.measurement == "equal":
            yield from zip(*map(file.resolve, section.waves), strict=False)


def _all_levels(file: DataFile, group: list[ReadColumn]) -> tuple[str, ...]:
    names, orders = listing(column.name for column in group), [list(map(category_key, one.levels)) for one in group]
    level_of = {category_key(level): level for column in group[::-1] for level in column.levels}
    varied = [set(order) for order in orders if len(order) > 1]
    if any(not own & varied[0] for own in varied):
        raise InputError(
            f"{file.source.where}: {names} are waves of one measure, but are coded differently, with "
            f"{listing(sorted(level_of.values()))} among them. Code them alike."
        )
    asked = column_rules(file.options, file.header, ())[group[0].name].order
    for order in (list(map(category_key, asked)), *orders, known_order(list(level_of)) or []):
        if set(level_of) <= set(order):
            return tuple(level_of[key] for key in order if key in level_of)
    if group[0].reading is Reading.ORDERED and any(natural_place(key)[0] == np.inf for key in level_of):
        raise InputError(
            f"{file.source.where}: no one of {names} has all of {listing(level_of.values())}, so their order is not "
            "known. List them from low to high with --order."
        )
    return tuple(level_of[key] for key in sorted(level_of, key=natural_place))


def _recoded(column: ReadColumn, levels: tuple[str, ...]) -> ReadColumn:
    keys = list(map(category_key, levels))
    places = [keys.index(category_key(level)) for level in column.levels]
    if lacking := [level for place, level in enumerate(levels) if place not in places]:
        logging.getLogger("lcasim").warning("%s never has %s, as its other waves do.", column.name, listing(lacking))
    codes = np.array([*places, -1], np.int8)[column.codes]
    return replace(column, codes=codes, levels=levels, numbers=np.arange(len(levels), dtype=float))
