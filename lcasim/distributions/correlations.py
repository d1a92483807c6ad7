"""The correlations that normals need, so that transforms of them have the stated Pearson correlations.

By Mehler's formula, two standardised transforms of normals that correlate rho have the correlation
sum over k of a[k] b[k] rho^k, where a and b are their coefficients on the orthonormal Hermite polynomials.
For cubics this is the equation of Vale and Maurelli (1983).
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from lcasim.arrays import Floats
from lcasim.distributions.normal_grid import POINTS, expectation, standardised

Transform: TypeAlias = Callable[[Floats], Floats]

_TERMS = 1000  # even; two steps that correlate highly need this many
_RHOS = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 1001))  # closest near -1 and 1, where steps make the curve steep
_FURTHEST = 8  # beyond it, the normal distribution function that a copula applies rounds to 1
_LEAST_EIGENVALUE = 1e-8


class _Expansion(NamedTuple):
    values: Floats  # standardised, at the grid's points
    coefficients: Floats  # of degrees 0 to _TERMS - 1


def normal_correlations(
    target: Floats, transforms: Sequence[Transform | None], names: Sequence[str] | None = None
) -> Floats:
    """The correlation matrix of the underlying normals, or a ValueError that gives the nearest reachable target.

    `target` is the matrix of Pearson correlations that the variables should have. `transforms` has a function for each
    variable, from an array of standard normal values to its own, or None for a normal one. `names` are for messages.
    """
    target = np.asarray(target, float)
    names = names or [f"variable {place + 1}" for place in range(len(target))]
    pairs = [(i, j) for i, j in np.argwhere(np.triu(target, 1)) if transforms[i] or transforms[j]]
    expansions = {transform: _expand(transform) for transform in {transforms[i] for pair in pairs for i in pair}}
    curves: dict[tuple[Transform | None, Transform | None], Floats] = {}
    for i, j in pairs:
        first, second = transforms[i], transforms[j]
        if (first, second) not in curves:
            curves[first, second] = _powers() @ _series(expansions[first], expansions[second])
        _check_reach(target[i, j], curves[first, second], f"{names[i]} and {names[j]}")

    def solved(scale: float) -> Floats:
        """For the target with every correlation multiplied by `scale`."""
        normal = scale * target
        np.fill_diagonal(normal, 1)
        for i, j in pairs:
            normal[i, j] = normal[j, i] = _invert(curves[transforms[i], transforms[j]], normal[i, j])
        return normal

    normal = solved(1)
    if _is_definite(normal):
        return normal
    scale = _largest_share(lambda share: _is_definite(solved(share)))
    i, j = divmod(int(np.abs(np.triu(target, 1)).argmax()), len(target))
    raise ValueError(
        f"these correlations cannot all hold at once. Multiply each by {scale:g} or less, which takes that of "
        f"{names[i]} and {names[j]} from {target[i, j]:g} to {scale * target[i, j]:.4g}, or change those that conflict."
    )


def _expand(transform: Transform | None) -> _Expansion:
    values = np.asarray(transform(POINTS.clip(-_FURTHEST, _FURTHEST)), float) if transform else POINTS
    if not np.ptp(values) > 0:
        raise ValueError("a variable that never varies has no correlation. Remove its correlations.")
    values = standardised(values)
    coefficients = np.zeros(_TERMS)
    before, hermite = np.zeros_like(POINTS), np.ones_like(POINTS)
    for degree in range(1, _TERMS):
        before, hermite = hermite, (POINTS * hermite - math.sqrt(degree - 1) * before) / math.sqrt(degree)
        coefficients[degree] = expectation(values * hermite)
    return _Expansion(values, coefficients)


def _series(first: _Expansion, second: _Expansion) -> Floats:
    """The correlation as a polynomial in rho. Two last terms stand for the rest, and make it exact at -1 and 1."""
    terms = first.coefficients * second.coefficients
    together, opposed = expectation(first.values * second.values), expectation(first.values * second.values[::-1])
    even, odd = (together + opposed) / 2, (together - opposed) / 2
    return np.append(terms, [even - terms[0::2].sum(), odd - terms[1::2].sum()])


@cache
def _powers() -> Floats:
    return np.vander(_RHOS, _TERMS + 2, increasing=True)


def _check_reach(correlation: float, curve: Floats, pair: str) -> None:
    if not curve.min() < correlation < curve.max():
        # Rounded inwards, since an end itself needs normals that correlate perfectly.
        lowest = math.ceil(1000 * curve.min() + 0.01) / 1000
        highest = math.floor(1000 * curve.max() - 0.01) / 1000
        raise ValueError(
            f"with their distributions, {pair} can correlate from {lowest:g} to {highest:g}, so not {correlation:g}. "
            f"The nearest is {highest if correlation > 0 else lowest:g}."
        )


def _invert(curve: Floats, correlation: float) -> float:
    """The rho nearest 0 at which the curve passes the correlation. A transform that turns can give several."""
    crossings = np.flatnonzero(np.diff(curve > correlation))
    left = crossings[np.abs(_RHOS[crossings]).argmin()]
    share = (correlation - curve[left]) / (curve[left + 1] - curve[left])
    return _RHOS[left] + share * (_RHOS[left + 1] - _RHOS[left])


def _is_definite(matrix: Floats) -> bool:
    return bool((np.linalg.eigvalsh(matrix) > _LEAST_EIGENVALUE).all())


def _largest_share(holds: Callable[[float], bool]) -> float:
    """To three decimals, for a condition that holds at 0 and fails at 1."""
    return (bisect_left(range(1000), True, lo=1, key=lambda thousandths: not holds(thousandths / 1000)) - 1) / 1000
