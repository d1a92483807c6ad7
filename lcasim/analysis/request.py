# ruff: noqa: RUF009 (each default is a field)
"""What a user asks `fit` to do. The command's options and the function's arguments are both made from this."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, get_args

from lcasim.data.lists import Names, arguments
from lcasim.data.options import ReadingOptions
from lcasim.errors import InputError, listing, suggestion
from lcasim.families import FAMILIES
from lcasim.latent.attributes import MAX_ATTRIBUTES
from lcasim.mixture.model import Method
from lcasim.model.variables import MAX_CLASSES
from lcasim.names import expand_names
from lcasim.selection.plan import MAX_DRAWS, MAX_STARTS, TESTS, Plan

ModelSource: TypeAlias = str | Path | Mapping[str, Any]
EffectLists: TypeAlias = Names | Mapping[str, Names]


class Option(NamedTuple):
    metavar: str
    text: str
    default: Any = ()  # which marks an option that can be repeated
    is_model_key: bool = False


def _option(metavar: str, text: str, default: Any = ()) -> Any:
    return field(default=default, metadata={"option": Option(metavar, text, default)})


def _model_key(metavar: str, text: str, default: Any = ()) -> Any:
    return field(default=default, metadata={"option": Option(metavar, text, default, is_model_key=True)})


@dataclass(frozen=True)
class Request:
    indicators: Mapping[str, Names]  # by family
    reading: ReadingOptions

    classes: int | str | Iterable[int] = _option("COUNTS", "The numbers of classes to compare.", "1-4")
    model: ModelSource | Sequence[ModelSource] = _option(
        "YAML|FILE", "A model block, or a mapping of named ones. Repeat it to compare models."
    )
    class_on: Names = _model_key("COLUMNS", "Covariates that predict class.")
    direct: EffectLists = _model_key("X:U1,U2", "A covariate's effects on indicators, the same in each class.")
    slopes: EffectLists = _model_key("X:U1,U2", "The same, with a slope for each class.")
    variances: Names = _model_key("LIST", "equal (default) or varying; a list compares them.")
    covariances: Names = _model_key("LIST", "zero (default), equal or varying; a list compares them.")
    outcomes: Names = _model_key("COLUMNS", "Distal outcomes.")
    method: str | None = _model_key("NAME", f"One of {listing(get_args(Method))}. With outcomes, bch by default.", None)
    assignment: str | None = _model_key("NAME", "modal (default) or proportional, for the three-step methods.", None)
    standard_errors: str | None = _model_key(
        "NAME", "corrected (default), or conventional to take step 1 as known in ml and bch.", None
    )
    categorical: Names = _option("COLUMNS", "Numeric covariates to dummy-code, and outcomes to take as categories.")
    reference: int | Names = _option("CLASS|X=LEVEL", "The class, or a covariate's level, that effects are against.")
    tests: Names = _option("LIST", "lmr, blrt or both.")
    draws: int | None = _option("N", "Bootstrap draws. By default, as many as settle the test.", None)
    choose: str | int = _option("NAME", "The criterion, test or class count that picks the model to show.", "bic")
    weights: str | None = _option("COLUMN", "Frequencies: how many cases each row stands for.", None)
    sampling_weights: str | None = _option("COLUMN", "A survey's weights.", None)
    cluster: str | None = _option("COLUMN", "A survey's primary sampling units.", None)
    strata: str | None = _option("COLUMN", "A survey's strata.", None)
    id: str | None = _option("COLUMN", "Names each case, and is copied into the posteriors.", None)
    time: str | None = _option(
        "COLUMN", "For data in long form, with a row for each ID and time. Words need --order.", None
    )
    starts: int | None = _option("N", "Starts for each fit. By default 200, and more if needed.", None)
    seed: int = _option("N", "Of the random starts and draws.", 0)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Request":
        """From keyword arguments. None stands for the default."""
        reading = [one.name for one in fields(ReadingOptions)]
        for name in given:
            if name not in (*OPTIONS, *reading):
                raise InputError(f"There is no option {name}. {suggestion(name, [*OPTIONS, *reading])}")
        rest = {name: value for name, value in given.items() if value is not None}
        indicators = {family.name: rest.pop(family.option, ()) for family in FAMILIES.values()}
        if not any(text.strip() for names in indicators.values() for text in arguments(names)):
            choices = [flag(family.option) for family in FAMILIES.values()]
            raise InputError(f"Name the indicators with one of {listing(choices)}, such as {choices[0]} u1-u10.")
        return cls(indicators, ReadingOptions(**{name: rest.pop(name) for name in reading if name in rest}), **rest)

    @property
    def has_design(self) -> bool:
        return bool(self.sampling_weights or self.cluster or self.strata)

    @property
    def reference_levels(self) -> list[str]:
        return [text for text in _texts(self.reference) if "=" in text]

    @property
    def reference_class(self) -> int | None:
        given = [text.strip() for text in _texts(self.reference) if "=" not in text]
        if len(given) > 1 or not all(re.fullmatch(r"[1-9]\d{0,3}", text) for text in given):
            raise InputError(f"--reference {listing(given)}: give one class number, or a level as in region=north.")
        return int(given[0]) if given else None

    def plan(self) -> Plan:
        classes = self._class_counts()
        tests = [one_of("--tests", name, TESTS) for name in words("--tests", self.tests)]
        if tests and self.has_design:
            raise InputError(
                f"--tests {listing(tests)}: the LMR and bootstrap tests take cases to be independent and equally "
                "likely to be sampled, so they do not apply under a survey's design. Choose by a criterion such as BIC."
            )
        for option, number, most in (("--starts", self.starts, MAX_STARTS), ("--draws", self.draws, MAX_DRAWS)):
            if number is not None and not 1 <= number <= most:
                raise InputError(f"{option} {number}: give a number from 1 to {most:,}.")
        try:
            return Plan(
                classes,
                tuple(test for test in TESTS if test in tests),
                draws=self.draws,
                starts=dict.fromkeys(range(1, 2**MAX_ATTRIBUTES + 1), self.starts) if self.starts else {},
            )
        except ValueError as error:
            raise InputError(f"--draws: {error}") from None

    def _class_counts(self) -> tuple[int, ...]:
        text = ",".join(_texts(self.classes))
        counts = [int(name) if re.fullmatch(r"\d{1,3}", name) else 0 for name in words("--classes", text)]
        if not counts or not 1 <= min(counts) <= max(counts) <= MAX_CLASSES:
            raise InputError(f"--classes {text}: give counts from 1 to {MAX_CLASSES}, such as 3, 1-4 or 2,4.")
        return tuple(sorted(set(counts)))


OPTIONS: dict[str, Option] = {family.option: Option("COLUMNS", family.summary) for family in FAMILIES.values()} | {
    one.name: one.metadata["option"] for one in fields(Request) if one.metadata
}


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def words(option: str, given: Names) -> list[str]:
    try:
        return list(dict.fromkeys(expand_names(arguments(given))))
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None


def one_of(option: str, given: str, allowed: Collection[str]) -> str:
    for name in sorted(allowed, key=lambda name: name != given):
        if name.casefold() == given.casefold():
            return name
    raise InputError(f"{option}: {given} is not among the choices here. {suggestion(given, allowed)}")


def _texts(given: object) -> list[str]:
    return [str(one) for one in given] if isinstance(given, Iterable) and not isinstance(given, str) else [str(given)]
