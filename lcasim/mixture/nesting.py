"""Whether one specification is a special case of another, for the same number of classes."""

from collections.abc import Collection, Iterator
from enum import IntEnum

from lcasim.families import FAMILIES
from lcasim.model.constraints import Constraint
from lcasim.model.specification import Specification, Traits

_FREEDOM = ("zero", "unit", "equal", "varying")


class Nesting(IntEnum):
    """Ordered so that the largest over a model's parts holds for the whole."""

    SAME = 0
    INSIDE = 1
    AT_A_BOUND = 2  # the likelihood ratio is then not chi-square
    NONE = 3


def nesting(smaller: Specification, larger: Specification) -> Nesting:
    """NONE also where the two are nested in a way that their keys do not show."""
    if smaller.variables.responses != larger.variables.responses:
        return Nesting.NONE
    return max(_parts(smaller, larger))


def _parts(smaller: Specification, larger: Specification) -> Iterator[Nesting]:
    yield _subset(smaller.class_on, larger.class_on)
    yield _subset(smaller.slopes, larger.slopes)
    yield _subset({*smaller.direct, *smaller.slopes}, {*larger.direct, *larger.slopes})
    for key in ("variances", "covariances", "outcome_variances"):
        yield _freer(getattr(smaller, key), getattr(larger, key))
    choices = {key: own for family in FAMILIES.values() for key, own in family.model_keys.items()}
    for (key, own), (_, other) in zip(smaller.options, larger.options, strict=True):
        yield Nesting.SAME if own == other else Nesting.AT_A_BOUND if own == choices[key][0] else Nesting.NONE
    yield from _traits(smaller.traits, larger.traits)
    if smaller.waves and larger.waves and smaller.waves.indicators == larger.waves.indicators:
        yield _freer(smaller.waves.measurement, larger.waves.measurement)
        yield _freer(smaller.waves.transitions, larger.waves.transitions)
        yield _subset(smaller.waves.transitions_on, larger.waves.transitions_on)
    elif smaller.waves or larger.waves:
        yield Nesting.NONE
    if (own_matrix := smaller.attributes) != larger.attributes:
        is_reduced = own_matrix is not None and larger.attributes == own_matrix._replace(rule="lcdm")
        yield (
            Nesting.NONE
            if not is_reduced
            else Nesting.INSIDE
            if own_matrix and own_matrix.rule == "additive"
            else Nesting.AT_A_BOUND
        )
    more, fewer = ({one._replace(text="") for one in model.constraints} for model in (smaller, larger))
    yield _subset(fewer, more)
    yield Nesting.AT_A_BOUND if any(map(_fixes_at_a_bound, more - fewer)) else Nesting.SAME


def _traits(smaller: Traits, larger: Traits) -> Iterator[Nesting]:
    if smaller.growth and larger.growth and smaller.growth[:2] == larger.growth[:2]:
        shapes = ("linear", "free") if larger.growth.shape == "free" else ("linear", "quadratic", "cubic")
        yield _freer(smaller.growth.shape, larger.growth.shape, shapes)
        yield _freer(smaller.growth.constant_residuals, larger.growth.constant_residuals, (True, False))
    elif smaller.growth or larger.growth:
        yield Nesting.NONE
    fewer, more = ({(trait, name) for trait, names in one.factors for name in names} for one in (smaller, larger))
    yield _subset(fewer, more)
    yield _subset(
        smaller.random, larger.random, Nesting.INSIDE if larger.improper and larger.growth else Nesting.AT_A_BOUND
    )
    if smaller.random:
        for key in ("loadings", "intercepts", "variances", "covariances"):
            yield _freer(getattr(smaller, key), getattr(larger, key))
        yield Nesting.NONE if smaller.improper != larger.improper else Nesting.SAME
    elif larger.factors and larger.intercepts == "equal":
        yield Nesting.NONE


def _subset(fewer: Collection[object], more: Collection[object], strictly: Nesting = Nesting.INSIDE) -> Nesting:
    return Nesting.SAME if set(fewer) == set(more) else strictly if set(fewer) < set(more) else Nesting.NONE


def _freer(own: object, other: object, order: tuple[object, ...] = _FREEDOM) -> Nesting:
    if own == other:
        return Nesting.SAME
    return Nesting.INSIDE if own in order and order.index(own) < order.index(other) else Nesting.NONE


def _fixes_at_a_bound(constraint: Constraint) -> bool:
    unbounded = ("mean", "threshold", "direct", "slope", "intercept", "loading", "covariance")
    limits = {0} if constraint.kind.endswith(("variance", "effect")) else {0, 1}
    return not constraint.kind.endswith(unbounded) and bool(limits & set(constraint.values))
