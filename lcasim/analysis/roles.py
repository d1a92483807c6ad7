"""What each column of a user's file is for."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from lcasim.analysis.blocks import Block
from lcasim.analysis.request import Request, flag, one_of
from lcasim.data.columns import Reading
from lcasim.data.file import DataFile
from lcasim.data.lists import Names
from lcasim.data.options import column_rules
from lcasim.errors import InputError
from lcasim.families import FAMILIES
from lcasim.study.model_block import ModelSection

SINGLE_COLUMNS = {
    "weights": Reading.FREQUENCIES,
    "sampling_weights": Reading.SAMPLING_WEIGHTS,
    "time": Reading.OCCASIONS,
    "id": Reading.IDENTIFIERS,
    "cluster": Reading.IDENTIFIERS,
    "strata": Reading.IDENTIFIERS,
}
_OUTCOME_READINGS = (Reading.CATEGORIES, Reading.NUMBERS)  # between which an outcome's own values decide


@dataclass(frozen=True)
class Roles:
    """Columns by the file's own names."""

    families: dict[str, str]  # of the indicators, and of any outcome that was given one
    covariates: list[str] = field(default_factory=list)
    outcomes: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)  # those to take as categories, though they hold numbers
    times: dict[str, list[str]] = field(default_factory=dict)  # the waves whose own time each column holds
    single: dict[str, str] = field(default_factory=dict)  # by option

    @property
    def indicators(self) -> list[str]:
        return [name for name in self.families if name not in self.outcomes]

    def readings(self) -> dict[str, Reading]:
        found = {name: _reading(family) for name, family in self.families.items()}
        for name in self.times:
            found.setdefault(name, Reading.TIMES)
        for name in self.covariates:
            found.setdefault(name, Reading.COVARIATE)
        for name in self.outcomes:
            found.setdefault(name, Reading.OUTCOME)
        for option, name in self.single.items():
            found.setdefault(name, SINGLE_COLUMNS[option])
        for name in self.categorical:
            found[name] = Reading.ORDERED if name == self.single.get("time") else Reading.CATEGORIES
        return found


def mentioned(request: Request, blocks: Sequence[Block]) -> list[Names]:
    """Every list of columns, as it was typed."""
    lists = [[*one.section.covariate_lists(), *one.section.time_lists(), *one.section.outcomes] for one in blocks]
    return [*request.indicators.values(), *lists, *(getattr(request, option) or () for option in SINGLE_COLUMNS)]


def roles_in(file: DataFile, request: Request, blocks: Sequence[Block]) -> Roles:
    sections = [block.section for block in blocks]
    by_family = {family: file.resolve(names) for family, names in request.indicators.items()}
    outcomes = file.resolve([text for section in sections for text in section.outcomes])
    covariates = covariates_in(file, [text for section in sections for text in section.covariate_lists()])
    single = {option: file.column(name) for option in SINGLE_COLUMNS if (name := getattr(request, option))}
    times = {} if "time" in single else _time_columns(file, sections)

    lists = {}
    for family, names in by_family.items():
        may_type_outcomes = _reading(family) not in _OUTCOME_READINGS  # as in --outcomes y --counts y
        lists[flag(FAMILIES[family].option)] = [name for name in names if not (may_type_outcomes and name in outcomes)]
    lists |= {"the covariates": [*covariates, *times], "--outcomes": outcomes}
    _check_one_role_each(lists, single)
    categorical = [one_of("--categorical", name, covariates + outcomes) for name in file.resolve(request.categorical)]
    families = {name: family for family, names in by_family.items() for name in names}
    roles = Roles(families, covariates, outcomes, categorical, times, single)
    if time := single.get("time"):
        if "id" not in single:
            raise InputError("--time: data in long form also need the column that names each case. Add --id.")
        if column_rules(file.options, file.header, ())[time].order:
            return replace(roles, categorical=[*categorical, time])
    return roles


def covariates_in(file: DataFile, lists: Sequence[str]) -> list[str]:
    return file.resolve([_undummied(file, text) for text in lists])


def _time_columns(file: DataFile, sections: Sequence[ModelSection]) -> dict[str, list[str]]:
    """The waves whose own time each column holds."""
    times: dict[str, list[str]] = {}
    for section in sections:
        if section.growth and section.time_lists():
            waves = file.resolve(section.growth.of)
            for place, name in enumerate(file.resolve(section.time_lists())):
                times.setdefault(name, []).extend(waves[place : place + 1])
    return times


def _reading(family: str) -> Reading:
    return Reading[FAMILIES[family].reading.upper()]


def _undummied(file: DataFile, text: str) -> str:
    """A block can name one dummy, as region=north."""
    name = text.partition("=")[0]
    return name if text not in file.header and name in file.header else text


def _check_one_role_each(lists: dict[str, list[str]], single: dict[str, str]) -> None:
    """Only the columns of the design can serve twice, as when a stratum is also a covariate."""
    lists = lists | {flag(option): [name] for option, name in single.items() if option not in ("cluster", "strata")}
    role_of: dict[str, str] = {}
    for option, names in lists.items():
        for name in names:
            if role_of.setdefault(name, option) != option:
                raise InputError(f"{name} is in both {role_of[name]} and {option}. Give it one role.")
