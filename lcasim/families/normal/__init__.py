"""Continuous variables: normal within a class, and worked out in standard units."""

from math import pi
from typing import Any, NamedTuple

from lcasim.families.family import ByClass, Described, Family, Location, Shifts
from lcasim.families.given import Given, GivenError
from lcasim.formulas.functions import log
from lcasim.formulas.graph import Value, is_zero
from lcasim.model.columns import Answer
from lcasim.model.parameters import Link, Start
from lcasim.model.site import Site
from lcasim.model.variables import Variable

_MEAN_SPREAD = 0.17  # keeps tied or missing values from starting two classes in one place


class Moments(NamedTuple):
    mean: Value
    variance: Value


class Normal(Family):
    name, option, reading = "normal", "continuous", "numbers"
    summary = "Continuous indicators."
    population_keys = ("means", "sds", "variances")
    titles = {"mean": "Means", "variance": "Variances", "covariance": "Covariances"}
    location = Location("mean")
    profile_kind = "mean"
    linear = True

    def standard_scale(self, centre: Value, spread: Value) -> tuple[Value, Value]:
        return centre, spread

    def noun(self, variable: Variable) -> str:
        return "continuous"

    def declare(self, site: Site) -> Moments:
        mean_kind, variance_kind = _kinds(site.is_outcome)
        start = Start(site.lean, 0.0, _MEAN_SPREAD, site.variable.name)
        mean = site.location(site.label(mean_kind), start, Link.IDENTITY, origin=site.centre, unit=site.spread)

        specification, traits = site.specification, site.specification.traits
        sharing = specification.outcome_variances if site.is_outcome else specification.variances
        constant = bool(site.is_growth_wave and traits.growth and traits.growth.constant_residuals)
        # Beside a random trait, a residual variance of 0 is a proper solution.
        bounded = set(specification.traits_of[site.variable.name]) & set(traits.random) and not traits.improper
        if not specification.traits.random and is_zero(site.table.constrained_value(site.label(variance_kind))):
            raise site.table.refusal(site.label(variance_kind), "the likelihood would be infinite. Give more than 0.")
        variance = site.table.parameter(
            site.label(variance_kind),
            Start(0.7, 0.6, 0.15) if bounded else Start(1.0, 0.5),
            Link.SQUARE if bounded else Link.IDENTITY,
            scale=site.spread * site.spread,
            shared=site.key("variance", across_classes=sharing == "equal", across_waves=constant),
        )
        return Moments(mean.standard, variance.standard)

    def log_density(self, own: Moments, shifts: Shifts, answer: Answer) -> Value:
        residual = answer.standard - own.mean - shifts[0]
        return -0.5 * answer.answered * (log(2 * pi * own.variance) + residual * residual / own.variance)

    def moments(self, own: Moments, shifts: Shifts) -> tuple[Value, Value]:
        return own.mean + shifts[0], own.variance

    def claims(self, given: Given) -> bool:
        return "means" in given or (bool(given) and given.keys() <= set(self.population_keys))

    def read(self, given: Given) -> Described:
        if ("sds" in given) == ("variances" in given):
            raise GivenError((), "means need either sds or variances. Give one, such as sds: 1.")
        key, power = ("sds", 2) if "sds" in given else ("variances", 1)
        given.setdefault("means", 0.0)
        values = given.by_class("means"), given.by_class(key, positive=True) ** power
        return Described({(kind, None): own for kind, own in zip(_kinds(given.is_outcome), values, strict=True)})

    def write(self, variable: Variable, estimates: ByClass, is_outcome: bool) -> dict[str, Any]:
        means, variances = map(estimates, _kinds(is_outcome))
        return {"means": means, "variances": [max(variance, 1e-8 * max(*variances, 1e-8)) for variance in variances]}


def _kinds(is_outcome: bool) -> tuple[str, str]:
    return ("outcome_mean", "outcome_variance") if is_outcome else ("mean", "variance")
