"""What a user asks `fit` to do, checked before any file is read."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, get_args

from lcasim.analysis.assemble import Assembled, Roles
from lcasim.data.file import DataFile
from lcasim.data.lists import Names, arguments
from lcasim.errors import InputError, suggestion
from lcasim.estimation.search import Starts
from lcasim.mixture.model import Assignment, Method, Model
from lcasim.mixture.specification import Covariances, Specification, Variances
from lcasim.mixture.variables import MAX_CLASSES
from lcasim.names import expand_names
from lcasim.selection.plan import MAX_DRAWS, MAX_STARTS, TESTS, Plan

ORDINARY_CELLS = 1_000_000  # cases times indicators
_STARTS, _STARTS_FOR_LARGE_FILES = Starts(200, 1000), Starts(48, 208)


def names_in(option: str, given: Names) -> list[str]:
    try:
        return list(dict.fromkeys(expand_names(arguments(given))))
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None


@dataclass(frozen=True)
class Request:
    """The arguments of `lcasim.fit` that describe the models."""

    items: Names
    continuous: Names
    classes: int | str | Iterable[int]
    class_on: Names
    direct: Names | Mapping[str, Names]
    variances: Names
    covariances: Names
    tests: Names
    draws: int | None
    choose: str | int
    categorical: Names
    outcomes: Names
    method: str
    assignment: str
    weights: str | None
    starts: int | None

    def mentioned(self) -> list[Names]:
        """Every list of columns, as it was typed."""
        if not any(text.strip() for text in (*arguments(self.items), *arguments(self.continuous))):
            raise InputError("Name the indicators with --items (categorical) or --continuous, such as --items u1-u10.")
        direct = [covariates for covariates, _ in self._direct_entries()]
        return [self.items, self.continuous, self.class_on, *direct, self.outcomes, self.weights or ()]

    def roles(self, file: DataFile) -> Roles:
        direct = [covariate for covariate, _ in self._direct_pairs(file)]
        by_option = {
            "--items": file.resolve(self.items),
            "--continuous": file.resolve(self.continuous),
            "the covariates": list(dict.fromkeys([*file.resolve(self.class_on), *direct])),
            "--outcomes": file.resolve(self.outcomes),
            "--weights": [file.column(self.weights)] if self.weights else [],
        }
        items, continuous, covariates, outcomes, weights = by_option.values()
        role_of: dict[str, str] = {}
        for option, name in ((option, name) for option, names in by_option.items() for name in names):
            if role_of.setdefault(name, option) != option:
                raise InputError(f"{name} is in both {role_of[name]} and {option}. Give it one role.")
        categorical = [_one_of("--categorical", name, covariates + outcomes) for name in file.resolve(self.categorical)]
        return Roles(items, continuous, covariates, outcomes, categorical, weights[0] if weights else None)

    def models(self, file: DataFile, roles: Roles, assembled: Assembled) -> list[Model]:
        variables = assembled.data.variables
        class_on = tuple(column for name in file.resolve(self.class_on) for column in assembled.dummies[name])
        direct = tuple(
            (column, _one_of("--direct", response, variables.responses))
            for covariate, response in self._direct_pairs(file)
            for column in assembled.dummies[covariate]
        )
        method: Any = _one_of("--method", self.method.replace("-", "_"), get_args(Method))
        assignment: Any = _one_of("--assignment", self.assignment, get_args(Assignment))
        structures: Iterable[tuple[Any, Any]] = product(
            _choices("--variances", self.variances, get_args(Variances)) or ["equal"],
            _choices("--covariances", self.covariances, get_args(Covariances)) or ["zero"],
        )
        models = {}
        for variances, covariances in structures:
            if len(roles.continuous) < 2:
                covariances = "zero"
            name = f"{variances}-{covariances}" if variables.continuous else "lca"
            whole = Specification(variables, class_on, direct, variances, covariances, tuple(roles.outcomes))
            try:
                models[name] = Model.of(name, whole, method, assignment)
            except ValueError as error:
                raise InputError(f"--method: {error}") from None
        return list(models.values())

    def plan(self, cells: int) -> Plan:
        classes, tests = self._class_counts(), _choices("--tests", self.tests, TESTS)
        for option, number, most in (("--starts", self.starts, MAX_STARTS), ("--draws", self.draws, MAX_DRAWS)):
            if number is not None and not 1 <= number <= most:
                raise InputError(f"{option} {number}: give a number from 1 to {most:,}.")
        try:
            plan = Plan(
                classes,
                tuple(test for test in TESTS if test in tests),
                draws=self.draws,
                starts=dict.fromkeys(range(1, classes[-1] + 1), self.starts) if self.starts else {},
                automatic_starts=_STARTS if cells <= ORDINARY_CELLS else _STARTS_FOR_LARGE_FILES,
            )
        except ValueError as error:
            raise InputError(f"--draws: {error}") from None
        _one_of("--choose", str(self.choose), [*plan.selectors, *map(str, classes)])
        return plan

    def _class_counts(self) -> tuple[int, ...]:
        text = str(self.classes)
        if isinstance(self.classes, Iterable) and not isinstance(self.classes, str):
            text = ",".join(map(str, self.classes))
        counts = [int(name) if re.fullmatch(r"\d{1,3}", name) else 0 for name in names_in("--classes", text)]
        if not counts or not 1 <= min(counts) <= max(counts) <= MAX_CLASSES:
            raise InputError(f"--classes {text}: give counts from 1 to {MAX_CLASSES}, such as 3, 1-4 or 2,4.")
        return tuple(sorted(set(counts)))

    def _direct_entries(self) -> list[tuple[Names, Names]]:
        if isinstance(self.direct, Mapping):
            return list(self.direct.items())
        entries: list[tuple[Names, Names]] = []
        for text in arguments(self.direct):
            covariates, _, responses = text.partition(":")
            if not covariates.strip() or not responses.strip():
                raise InputError(f"--direct {text}: write COVARIATE:INDICATORS, such as x:u1,u2.")
            entries.append((covariates, responses))
        return entries

    def _direct_pairs(self, file: DataFile) -> list[tuple[str, str]]:
        return [pair for x, y in self._direct_entries() for pair in product(file.resolve(x), file.resolve(y))]


def _one_of(option: str, given: str, allowed: Collection[str]) -> str:
    for name in sorted(allowed, key=lambda name: name != given):
        if name.casefold() == given.casefold():
            return name
    raise InputError(f"{option}: {given} is not among the choices here. {suggestion(given, allowed)}")


def _choices(option: str, given: Names, allowed: Collection[str]) -> list[str]:
    return [_one_of(option, name, allowed) for name in names_in(option, given)]
