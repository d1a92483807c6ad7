"""What a family provides. Its formulas work alike on numbers, arrays and `Formula`s."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from lcasim.arrays import Floats
from lcasim.families.given import Given
from lcasim.formulas.functions import exp, log
from lcasim.formulas.graph import Value
from lcasim.model.columns import Answer
from lcasim.model.site import Site
from lcasim.model.variables import Variable

Own: TypeAlias = Any  # a named tuple of a family's parameters, for one variable in one class
Shifts: TypeAlias = Sequence[Value]  # what covariates and traits add to the linear predictor, for each contrast
ByClass: TypeAlias = Callable[..., list[float]]  # from a kind, and perhaps a level, to an estimate for each class


class Described(NamedTuple):
    """A population's variable."""

    values: Mapping[tuple[str, str | None], Floats]  # for each class, by kind and level
    levels: tuple[str, ...] = ()


class Location(NamedTuple):
    """The kind of estimate that stands for a family's intercept, and how the two are related."""

    kind: str
    sign: int = 1
    logged: bool = False

    def intercept(self, estimate: float) -> float:
        return self.sign * float(log(estimate) if self.logged else estimate)

    def shifted(self, estimate: float, shift: float) -> float:
        return estimate * float(exp(self.sign * shift)) if self.logged else estimate + self.sign * shift


class Family(ABC):
    name: ClassVar[str]
    option: ClassVar[str]  # of `lcasim fit`, which declares such indicators
    summary: ClassVar[str]  # for that option's help
    reading: ClassVar[str]  # of a user's column: categories, ordered, counts or numbers
    population_keys: ClassVar[tuple[str, ...]]  # the first is the one that a population's variable must have
    model_keys: ClassVar[Mapping[str, tuple[str, ...]]] = {}  # each with its choices, the default first
    titles: ClassVar[Mapping[str, str]] = {}  # of the tables that show its kinds of estimate
    location: ClassVar[Location]
    profile_kind: ClassVar[str]  # the kind that a profile plot shows
    ratio: ClassVar[str | None] = None  # what the exponential of an effect is called

    # These admit a family to a faster kernel. Without either, its log density is worked out for each case.
    linear: ClassVar[bool] = False  # jointly normal, with `mean` and `variance` in standard units
    tilts: ClassVar[bool] = False  # a shift multiplies a category's odds, and leaves the others' as they were

    def contrasts(self, variable: Variable) -> tuple[str | None, ...]:
        """The levels that each have their own effect of a covariate."""
        return (None,)

    def standard_scale(self, centre: Value, spread: Value) -> tuple[Value, Value]:
        """A typical value of the linear predictor, and its unit, for a variable with this mean and spread."""
        return 0.0, 1.0

    def noun(self, variable: Variable) -> str:
        return self.name

    @abstractmethod
    def declare(self, site: Site) -> Own:
        """Ask the table for the variable's parameters in a class."""

    def report(self, site: Site, own: Own, typical: Shifts) -> None:  # noqa: B027 (most have nothing to add)
        """Add the figures that follow from those parameters, for a typical case."""

    @abstractmethod
    def log_density(self, own: Own, shifts: Shifts, answer: Answer) -> Value:
        """It must be 0 where the answer is missing."""

    def probabilities(self, own: Own, shifts: Shifts) -> list[Value]:
        """Of an item's categories. Items are drawn from these."""
        raise NotImplementedError

    def with_probabilities(self, probabilities: list[Value]) -> Own:
        """An item's parameters where something else decides its probabilities. Only a family that `tilts` is asked."""
        raise NotImplementedError

    def moments(self, own: Own, shifts: Shifts) -> tuple[Value, Value]:
        """A measure's mean and variance."""
        raise NotImplementedError

    def draw(self, own: Own, shifts: Shifts, cases: int, rng: np.random.Generator) -> Floats:
        """So many values of a measure that is not `linear`."""
        raise NotImplementedError

    def claims(self, given: Given) -> bool:
        """Whether a population's variable with these keys is of this family."""
        return self.population_keys[0] in given

    @abstractmethod
    def read(self, given: Given) -> Described:
        """From a study file's keys."""

    @abstractmethod
    def write(self, variable: Variable, estimates: ByClass, is_outcome: bool) -> dict[str, Any]:
        """A study file's keys, from a fit's estimates where the covariates are 0."""
