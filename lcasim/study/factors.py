"""Factors: their levels, their crossing, and the `$name` references that stand for them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from lcasim.columns import RESERVED_NAMES
from lcasim.errors import InputError, suggestion
from lcasim.study.document import MAX_DEPTH, MAX_VALUES, Place, StudyError, dump, scalar

MAX_CONDITIONS = 10_000

LevelName: TypeAlias = int | float | str

_NAME = r"[^\W\d][\w-]*"
_REFERENCE = re.compile(rf"(?P<minus>-?)\$(?P<name>{_NAME})(?P<keys>(\.[^.\s]+)*)")
_IN_A_NAME = re.compile(r"\$[^\W\d]\w*(\.\w+)*")
_IN_A_RANGE = re.compile(r"(\w|\d-)\$[^\W\d]")
_BETTER_NAMES = {"n": "sample_size", "classes": "true_classes", "entropy": "separation", "model": "design"}


class Level(NamedTuple):
    name: LevelName  # what tables show
    value: Any


@dataclass(frozen=True)
class Factor:
    name: str
    levels: tuple[Level, ...]

    @property
    def field(self) -> pa.Field:
        kinds = {int: pa.int64(), float: pa.float64(), str: pa.string()}
        return pa.field(self.name, kinds[type(self.levels[0].name)])

    def find(self, text: str) -> Level | None:
        """The level that a user means by this text: its name, in any letter case, or its value."""
        meant = scalar(text.strip())
        for matches in (
            lambda level: level.name in (text, meant),
            lambda level: str(level.name).casefold() == text.strip().casefold(),
            lambda level: level.value == meant,
        ):
            if found := next(filter(matches, self.levels), None):
                return found
        return None


def read_factors(given: Mapping[str, Any]) -> tuple[Factor, ...]:
    factors = tuple(_factor(name, levels) for name, levels in given.items())
    count = prod(len(factor.levels) for factor in factors)
    if count > MAX_CONDITIONS:
        message = f"these cross to {count:,} conditions, past the limit of {MAX_CONDITIONS:,}. Use fewer levels."
        raise StudyError(("factors",), message)
    return factors


def crossed(factors: Sequence[Factor]) -> Iterator[dict[str, Level]]:
    for levels in product(*(factor.levels for factor in factors)):
        yield {factor.name: level for factor, level in zip(factors, levels, strict=True)}


def read_filter(factors: Sequence[Factor], only: Sequence[str]) -> dict[str, set[LevelName]]:
    """The levels that each FACTOR=LEVEL keeps."""
    by_name = {factor.name: factor for factor in factors}
    kept: dict[str, set[LevelName]] = {}
    for text in only:
        name, equals, level_text = text.partition("=")
        if not equals:
            raise InputError(f"--only {text}: write FACTOR=LEVEL.")
        if (factor := by_name.get(name.strip())) is None:
            raise InputError(f"--only {text}: the study has no factor {name}. {suggestion(name, by_name)}")
        if (level := factor.find(level_text)) is None:
            names = [str(level.name) for level in factor.levels]
            raise InputError(f"--only {text}: {name} has no level {level_text}. {suggestion(level_text, names)}")
        kept.setdefault(factor.name, set()).add(level.name)
    return kept


class Substitution:
    """Fills in one condition's values, and notes where each factor is used."""

    def __init__(self, levels: Mapping[str, Level]) -> None:
        self._levels, self._budget = levels, MAX_VALUES
        self.uses: list[tuple[str, Place]] = []

    def filled(self, value: Any, place: Place = (), depth: int = 0) -> Any:
        self._budget -= 1
        if depth > MAX_DEPTH or self._budget < 0:
            limits = f"{MAX_DEPTH} levels or {MAX_VALUES:,} values"
            raise StudyError(place[:4], f"this expands past the limit of {limits}. Does a factor refer to itself?")
        if isinstance(value, dict):
            is_free_text = place[-1:] in (("models",), ("truth",))  # these keys never list variables
            return {
                key if is_free_text else self._in_ranges(key, place): self.filled(entry, (*place, key), depth + 1)
                for key, entry in value.items()
            }
        if isinstance(value, list):
            return [self.filled(entry, (*place, index), depth + 1) for index, entry in enumerate(value)]
        if isinstance(value, str) and "$" in value and not _REFERENCE.fullmatch(value) and _IN_A_RANGE.search(value):
            return self._in_ranges(value, place)
        if isinstance(value, str) and "$" in value:
            return self._looked_up(value, place, depth)
        return value

    def _in_ranges(self, text: str, place: Place) -> str:
        """A list of names with factors' values filled in, as in u1-u$items."""

        def written(reference: re.Match[str]) -> str:
            value = self._looked_up(reference[0], (*place, text), 0)
            if not (isinstance(value, str) or (_is_number(value) and value == int(value))):
                raise StudyError(
                    (*place, text), f"{reference[0]} is {dump(value, inline=True)}. A name needs a whole number here."
                )
            return value if isinstance(value, str) else str(int(value))

        return _IN_A_NAME.sub(written, text) if "$" in text else text

    def _looked_up(self, text: str, place: Place, depth: int) -> Any:
        reference = _REFERENCE.fullmatch(text)
        if reference is None:
            remedy = "Write $name, -$name or $name.key; for other values, give the factor's levels more keys."
            raise StudyError(place, f"{text} is not a reference, and nothing is calculated. {remedy}")
        name = reference["name"]
        if name not in self._levels:
            raise StudyError(place, f"{text} names no factor. {suggestion(name, self._levels)}")
        self.uses.append((name, place))
        level = self._levels[name]
        value = level.value
        for key in reference["keys"].split(".")[1:]:
            if not isinstance(value, dict) or key not in value:
                known = value if isinstance(value, dict) else ()
                raise StudyError(place, f"the level {level.name} of {name} has no key {key}. {suggestion(key, known)}")
            value = value[key]
        value = self.filled(value, place, depth + 1)
        return _negative(value, place) if reference["minus"] else value


def _negative(value: Any, place: Place) -> Any:
    if isinstance(value, list):
        return [_negative(entry, place) for entry in value]
    if not _is_number(value):
        raise StudyError(place, f"{dump(value, inline=True)} has no negative. Remove the minus sign.")
    return 0 - value


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 2**63


def _factor(name: str, given: Any) -> Factor:
    place = ("factors", name)
    if not re.fullmatch(_NAME, name):
        raise StudyError(place, "a factor's name takes letters, digits and _ only. Rename it.")
    if name.lower() in RESERVED_NAMES:
        better = _BETTER_NAMES.get(name.lower(), f"{name}_level")
        raise StudyError(place, f"{name} is the name of a table column. Call the factor {better}.")
    if given in (None, [], {}):
        raise StudyError(place, "this factor has no levels. List at least one.")
    names: list[LevelName]
    if isinstance(given, dict):
        names, values = list(given), list(given.values())
    else:
        values = given if isinstance(given, list) else [given]
        if not all(map(_is_number, values)):
            names = [value if isinstance(value, str) else dump(value, inline=True) for value in values]
        else:
            names = values if all(isinstance(value, int) for value in values) else list(map(float, values))
    if len(set(names)) < len(names):
        repeated = next(level for index, level in enumerate(names) if names.index(level) < index)
        raise StudyError(place, f"the level {repeated} is listed twice. Keep one.")
    return Factor(name, tuple(map(Level, names, values)))
