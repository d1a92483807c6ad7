"""Data in long form: the waves that a fit makes of them, and its models rewritten for those waves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lcasim.analysis.blocks import Block
from lcasim.analysis.roles import Roles, covariates_in
from lcasim.data.columns import ReadData
from lcasim.data.file import DataFile
from lcasim.data.lists import ColumnNames
from lcasim.data.long_form import Visits, Wide, changes_within_a_case, to_wide
from lcasim.errors import InputError, listing
from lcasim.study.document import StudyError
from lcasim.study.model_block import GrowthSection, ModelSection

_TRANSITION_KEYS = {"measurement", "transitions", "transitions_on"}


class LongForm(NamedTuple):
    """The waves of a fit, as `Wide` has them."""

    waves: dict[str, list[str]]
    times: tuple[float, ...] | None
    time_columns: list[str]
    covariates: dict[str, list[str]]

    @classmethod
    def of(cls, wide: Wide, roles: Roles) -> "LongForm":
        """Only of the columns that have `roles`."""
        waves = {name: wide.waves[name] for name in roles.indicators}
        covariates = {name: own for name, own in wide.covariates.items() if name in roles.covariates}
        return cls(waves, wide.times, wide.time_columns, covariates)


def widened(file: DataFile, long: ReadData, roles: Roles, blocks: Sequence[Block]) -> Wide:
    """A covariate gets waves if it changes within a case and has no effect on class."""
    id, time = roles.single["id"], roles.single["time"]
    on_class = [text for block in blocks for text in (*block.section.class_on, *block.section.transitions_on)]
    constant = covariates_in(file, on_class)
    changing = [
        name
        for name in roles.covariates
        if name not in constant and changes_within_a_case(long.columns[name], long.columns[id])
    ]
    return to_wide(long, id, time, roles.indicators, changing)


def widened_like(fitted: LongForm, long: ReadData, roles: Roles) -> Wide:
    """New cases in the fit's waves, whichever times they happen to have."""
    time = long.columns[roles.single["time"]]
    wide = to_wide(long, roles.single["id"], time.name, list(fitted.waves), list(fitted.covariates))
    visits = Visits.of(wide.case_of_row, time)
    names = fitted.waves | fitted.covariates
    if fitted.times is None:
        names[time.name] = fitted.time_columns
        wave = visits.occasion
        is_new = wave >= len(fitted.time_columns)
        cause = f"a case has more than the fit's {len(fitted.time_columns)} waves"
    else:
        wave = np.searchsorted(fitted.times, time.values[visits.rows])
        is_new = ~np.isin(time.values[visits.rows], fitted.times)
        cause = f"the fit had no wave at this {time.name}"
    if is_new.any():
        place = long.place(visits.rows[is_new.argmax()])
        raise InputError(f"{place}: {cause}. Delete the row, or fit the model again with it.")
    columns = dict(wide.data.columns)
    for name, waves in names.items():
        columns |= visits.by_wave(long.columns[name], wave, waves)
    return Wide(replace(wide.data, columns=columns), *fitted, wide.case_of_row)


def wide_roles(roles: Roles, wide: Wide) -> Roles:
    """With each column's waves in its place."""
    families = {wave: family for name, family in roles.families.items() for wave in wide.waves.get(name, [name])}
    covariates = [wave for name in roles.covariates for wave in wide.covariates.get(name, [name])]
    times = {time: [own[place] for own in wide.waves.values()] for place, time in enumerate(wide.time_columns)}
    return replace(roles, families=families, covariates=covariates, times=times)


def wide_block(file: DataFile, block: Block, wide: Wide, time: str) -> Block:
    """Unless the block says otherwise, one measure follows a growth curve, and several make transitions."""
    section, name = block.section, block.name
    makes_transitions = len(wide.waves) > 1 or section.model_fields_set & _TRANSITION_KEYS
    with block.located():
        keys: dict[str, object] = {
            key: _effects_by_wave(file, key, getattr(section, key), wide) for key in ("direct", "slopes")
        }
        if section.waves:
            pass
        elif section.growth or not makes_transitions:
            keys["growth"], name = _growth(section, wide), name or "growth"
        elif wide.times is None:
            raise StudyError((), f"transitions need waves that the cases share, and {time} gives each its own.")
        else:
            keys["waves"], name = list(map(list, zip(*wide.waves.values(), strict=True))), name or "waves"
    return replace(block, name=name, section=section.model_copy(update=keys))


def _growth(section: ModelSection, wide: Wide) -> GrowthSection:
    growth = section.growth or GrowthSection.model_construct(of=[])
    named = _measures(wide).resolve(growth.of) or list(wide.waves)
    if len(named) > 1:
        raise StudyError(("growth", "of"), f"a curve follows one measure. Name one of {listing(named)}.")
    gives_numbers = growth.times and not section.time_lists()
    times = growth.times if gives_numbers else list(wide.times or wide.time_columns)
    return growth.model_copy(update={"of": wide.waves[named[0]], "times": times})


def _effects_by_wave(file: DataFile, key: str, effects: Mapping[str, list[str]], wide: Wide) -> dict[str, list[str]]:
    """A covariate that changes over time acts on each wave with that wave's value."""
    found: dict[str, list[str]] = {}
    for text, targets in effects.items():
        covariates = covariates_in(file, [text])
        if not any(name in wide.covariates for name in covariates):
            found.setdefault(text, []).extend(targets)
            continue
        dummy = "" if text in file.header else "".join(text.partition("=")[1:])  # as in job=none
        for name in covariates:
            if name not in wide.covariates:
                found.setdefault(name, []).extend(targets)
                continue
            try:
                measures = _measures(wide).resolve(targets)
            except InputError:
                cause = f"{name} changes over time, so it can affect only the indicators, wave by wave"
                raise StudyError((key,), f"{cause}. Choose from {listing(wide.waves)}.") from None
            for place, wave in enumerate(wide.covariates[name]):
                found.setdefault(wave + dummy, []).extend(wide.waves[measure][place] for measure in measures)
    return found


def _measures(wide: Wide) -> ColumnNames:
    return ColumnNames("among the indicators", list(wide.waves))
