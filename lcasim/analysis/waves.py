"""Repeated measures: the categories that some waves lack, and the covariates of a wave that a case missed."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lcasim.analysis.blocks import Block
from lcasim.arrays import Flags
from lcasim.data.answers import category_key
from lcasim.data.columns import ReadColumn, ReadData, Reading
from lcasim.data.file import DataFile
from lcasim.data.options import column_rules
from lcasim.data.scales import known_order, natural_place
from lcasim.errors import InputError, listing
from lcasim.model.dataset import Dataset
from lcasim.model.specification import Specification


def with_shared_levels(file: DataFile, read: ReadData, blocks: Sequence[Block]) -> ReadData:
    """The waves of one measure all get every category that any of them has."""
    columns = dict(read.columns)
    for names in _repeated_measures(file, blocks):
        group = [columns[name] for name in names if name in columns and columns[name].levels]
        if len({column.levels for column in group}) > 1 and len({column.reading for column in group}) == 1:
            levels = _all_levels(file, group)
            labels = {level: label for column in group for level, label in column.value_labels.items()}
            for column in group:
                columns[column.name] = replace(_recoded(column, levels), value_labels={**labels, **column.value_labels})
    return replace(read, columns=columns)


def _repeated_measures(file: DataFile, blocks: Sequence[Block]) -> Iterator[Sequence[str]]:
    for section in (block.section for block in blocks):
        if section.growth:
            yield file.resolve(section.growth.of)
        if section.measurement == "equal":
            yield from zip(*map(file.resolve, section.waves), strict=False)


def _all_levels(file: DataFile, group: list[ReadColumn]) -> tuple[str, ...]:
    names = listing(column.name for column in group)
    orders = [list(map(category_key, column.levels)) for column in group]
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


def with_stand_ins(data: Dataset, specifications: Sequence[Specification]) -> Dataset:
    """A case that missed a wave lacks that wave's covariates too. They are not in its likelihood, so it stays in."""
    covariates = data.covariates.copy()
    for name, values in zip(data.variables.covariates, covariates.T, strict=True):
        known = ~np.isnan(values)
        if not known.all():
            needed = np.any([_cases_that_need(name, data, one) for one in specifications], axis=0)
            values[~known & ~needed] = values[known].mean() if known.any() else 0.0
    return replace(data, covariates=covariates)


def _cases_that_need(covariate: str, data: Dataset, specification: Specification) -> Flags:
    growth, waves = specification.traits.growth, specification.waves
    repeated = set(growth.waves if growth else ())
    on_class = set(specification.class_on)
    if waves:
        repeated.update(*waves.indicators)
        on_class.update(waves.transitions_on)
    needed = np.full(len(data), covariate in on_class)
    for name, target in specification.direct + specification.slopes:
        if name == covariate:
            needed |= ~np.isnan(data.values(target)) if target in repeated else True
    return needed
