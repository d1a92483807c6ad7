"""A mixture's form, for any number of classes."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from math import prod
from typing import Literal, NamedTuple, TypeAlias

from lcasim.model.constraints import Constraint
from lcasim.model.variables import Variables

Sharing: TypeAlias = Literal["equal", "varying"]
Covariances: TypeAlias = Literal["zero", "equal", "varying"]
Loadings: TypeAlias = Literal["equal", "varying", "unit"]
Shape: TypeAlias = Literal["linear", "quadratic", "cubic", "free"]
Rule: TypeAlias = Literal["lcdm", "dina", "dino", "additive"]
Effects: TypeAlias = tuple[tuple[str, str], ...]  # (covariate, response or trait)

GROWTH_TERMS = ("intercept", "linear", "quadratic", "cubic")


class Growth(NamedTuple):
    waves: tuple[str, ...]
    times: tuple[float, ...] | tuple[str, ...]  # numbers, or the covariates that hold each case's own
    shape: Shape
    random: tuple[str, ...]
    constant_residuals: bool = False

    @property
    def terms(self) -> tuple[str, ...]:
        return GROWTH_TERMS[: {"quadratic": 3, "cubic": 4}.get(self.shape, 2)]

    @property
    def has_own_times(self) -> bool:
        return isinstance(self.times[0], str)


class Traits(NamedTuple):
    """Continuous latent variables within a class: factors, and the terms of a growth curve."""

    factors: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each with its indicators
    growth: Growth | None = None
    loadings: Loadings = "equal"
    intercepts: Sharing = "varying"
    variances: Sharing = "equal"
    covariances: Covariances = "equal"
    improper: bool = False

    @property
    def indicators(self) -> dict[str, tuple[str, ...]]:
        """By trait. Growth terms come highest first."""
        growth = self.growth
        return (dict.fromkeys(growth.terms[::-1], growth.waves) if growth else {}) | dict(self.factors)

    @property
    def random(self) -> list[str]:
        """Those that vary within a class."""
        factors = dict(self.factors)
        return [name for name in self.indicators if name in factors or (self.growth and name in self.growth.random)]


class Waves(NamedTuple):
    """Latent transitions."""

    indicators: tuple[tuple[str, ...], ...]
    measurement: Sharing = "equal"
    transitions: Sharing = "varying"
    transitions_on: tuple[str, ...] = ()


class Attributes(NamedTuple):
    """Diagnostic classification."""

    items: tuple[tuple[str, tuple[str, ...]], ...]  # the Q-matrix: each attribute with the items that need it
    rule: Rule = "lcdm"


@dataclass(frozen=True)
class Specification:
    """Outcomes are responses like any other, except that they never covary within a class."""

    variables: Variables
    class_on: tuple[str, ...] = ()
    direct: Effects = ()
    slopes: Effects = ()
    variances: Sharing = "equal"
    covariances: Covariances = "zero"
    outcomes: tuple[str, ...] = ()
    outcome_variances: Sharing = "equal"
    options: tuple[tuple[str, str], ...] = ()  # the families' own keys
    traits: Traits = Traits()  # noqa: RUF009 (a tuple cannot change)
    waves: Waves | None = None
    attributes: Attributes | None = None
    constraints: tuple[Constraint, ...] = ()

    def __hash__(self) -> int:
        return self._hash

    def __getstate__(self) -> dict[str, object]:
        """Without the hash, which differs between processes."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def meaning(self) -> dict[str, object]:
        """As plain JSON values, without the keys that are at their defaults."""
        plain = replace(self, constraints=tuple(one._replace(text="") for one in self.constraints)).__getstate__()
        plain["variables"] = self.variables.responses, self.variables.predictors
        return {field.name: plain[field.name] for field in fields(self) if plain[field.name] != field.default}

    @cached_property
    def _hash(self) -> int:
        return hash(tuple(self.__getstate__().values()))

    @cached_property
    def indicators(self) -> tuple[str, ...]:
        return tuple(name for name in self.variables.named if name not in self.outcomes)

    @cached_property
    def traits_of(self) -> dict[str, list[str]]:
        """The traits that each response loads on."""
        loading = self.traits.indicators
        return {name: [trait for trait in loading if name in loading[trait]] for name in self.variables.named}

    @cached_property
    def wave_of(self) -> dict[str, int]:
        """Counted from 0. Outcomes, and any other response outside the waves, go with the last."""
        waves = self.waves.indicators if self.waves else ((),)
        found = {name: wave for wave, names in enumerate(waves) for name in names}
        return {name: found.get(name, len(waves) - 1) for name in self.variables.named}

    @cached_property
    def measured_as(self) -> dict[str, str]:
        """The response whose parameters each shares: itself, or under equal measurement its first wave."""
        same = {name: name for name in self.variables.named}
        if self.waves and self.waves.measurement == "equal":
            same |= {name: names[0] for names in zip(*self.waves.indicators, strict=True) for name in names}
        return same

    def covariates_of(self, target: str) -> list[str]:
        """Those with an effect on a response or a trait."""
        return self._covariates_by_target.get(target, [])

    @cached_property
    def _covariates_by_target(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        effects = sorted({*self.direct, *self.slopes}, key=lambda pair: self.variables.position[pair[0]])
        for covariate, target in effects:
            found.setdefault(target, []).append(covariate)
        return found

    def free_cells(self) -> int | None:
        """The response table's degrees of freedom, if the table is all that the model describes."""
        if self.variables.measures or self.variables.covariates:
            return None
        return prod(self.variables.category_counts.tolist()) - 1
