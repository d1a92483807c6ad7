"""The standard units of traits, and the constraints that give them an origin and a scale."""

from math import comb
from typing import NamedTuple

from lcasim.families import FAMILIES
from lcasim.formulas.functions import sqrt
from lcasim.formulas.graph import Value, is_zero, total
from lcasim.labels import Label
from lcasim.model.columns import Answer
from lcasim.model.parameters import ParameterTable
from lcasim.model.specification import Growth, Specification


class TraitScale(NamedTuple):
    """A trait is origin + unit * standard + the sum of carry[other] * other, over traits that come before it."""

    origin: Value
    unit: Value
    carry: dict[str, Value]


class Anchors(NamedTuple):
    """What identifies a trait."""

    zero_mean: str | None  # in "every" class, in the "last", or in none
    unit_variance: str | None  # likewise
    marker: str | None  # the indicator whose loading is 1


def anchors(specification: Specification, trait: str) -> Anchors:
    traits = specification.traits
    first = specification.variables.named[traits.indicators[trait][0]]
    if traits.growth and trait in traits.growth.terms:
        return Anchors("last" if trait == "intercept" and first.levels else None, None, None)
    zero_mean = "last" if traits.intercepts == "equal" else "every"
    if traits.loadings == "unit" or FAMILIES[first.family].linear:
        return Anchors(zero_mean, None, first.name)
    return Anchors(zero_mean, "last" if (traits.loadings, traits.variances) == ("equal", "varying") else "every", None)


def has_free_direction(specification: Specification, trait: str) -> bool:
    """Whether the trait could be turned round with no change in fit. Its first loading is then reported positive."""
    signed = ("loading", "direct", "slope", "trait_mean", "trait_covariance")
    pinned = any(
        one.kind in signed
        and any(one.values)
        and (one.kind == "loading" or trait in (one.variables or (trait,)) + one.levels)
        for one in specification.constraints
    )
    return bool(anchors(specification, trait).unit_variance) and not pinned


def trait_signs(table: ParameterTable, specification: Specification, classes: int) -> dict[tuple[str, int], Value]:
    """Of the first loading, by trait and class. Classes that share a signed parameter must turn together."""
    traits, numbers, signs = specification.traits, range(1, classes + 1), {}
    for trait, indicators in traits.factors:
        if table.known is None and has_free_direction(specification, trait):
            firsts = [table.reported[Label("loading", c, indicators[0], trait)].value for c in numbers]
            shares_covariances = traits.covariances == "equal" and len(traits.random) > 1
            if shares_covariances or specification.constraints or trait in {name for _, name in specification.direct}:
                firsts = [total(firsts)] * classes
            for c, first in enumerate(firsts, 1):
                signs[trait, c] = 1.0 if is_zero(first) else first / sqrt(first * first)
    return signs


def link_scale(table: ParameterTable, name: str) -> tuple[Value, Value]:
    """The origin and unit of a response's linear predictor."""
    return FAMILIES[table.variables.named[name].family].standard_scale(table.centre(name), table.spread(name))


def trait_scales(table: ParameterTable, specification: Specification) -> dict[str, TraitScale]:
    """Growth terms are standardised as the terms of a polynomial in centred and scaled time."""
    scales, growth = {}, specification.traits.growth
    if growth:
        origin, unit = link_scale(table, growth.waves[len(growth.waves) // 2])
        middle, span = _time_scale(table, growth)
        for power, term in reversed(list(enumerate(growth.terms))):
            higher = enumerate(growth.terms[power + 1 :], power + 1)
            carry = {name: -comb(own, power) * _raised(middle, own - power) for own, name in higher}
            scales[term] = TraitScale(0.0 if power else origin, unit / _raised(span, power), carry)
    for trait, _ in specification.traits.factors:
        marker = anchors(specification, trait).marker
        scales[trait] = TraitScale(0.0, link_scale(table, marker)[1] if marker else 1.0, {})
    return scales


def time_powers(table: ParameterTable, growth: Growth, wave: int, time: Value = None) -> dict[str, Value]:
    """A wave's loadings on the standard growth terms, at its own time or at the one given."""
    if time is None:
        own = growth.times[wave]
        time = Answer(table.graph, own).value if isinstance(own, str) else own
    middle, span = _time_scale(table, growth)
    return {term: _raised((time - middle) / span, power) for power, term in enumerate(growth.terms)}


def _time_scale(table: ParameterTable, growth: Growth) -> tuple[Value, Value]:
    if table.known is not None:
        return 0.0, 1.0
    names = [time for time in growth.times if isinstance(time, str)]
    times = [table.centre(time) if isinstance(time, str) else time for time in growth.times]
    span = (times[-1] - times[0]) / 2 + total(map(table.spread, names)) / len(times)
    return times[0] if growth.shape == "free" else total(times) / len(times), span


def _raised(value: Value, power: int) -> Value:
    return value * _raised(value, power - 1) if power else 1.0
