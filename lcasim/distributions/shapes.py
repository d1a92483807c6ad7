"""Variables with a stated skewness and excess kurtosis, as transforms of a standard normal.

Fleishman's (1978) cubic is used wherever it exists, since published simulations use it. Johnson's (1949) bounded and
unbounded curves cover the flatter and the heavier shapes that it cannot reach.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from lcasim.arrays import Floats
from lcasim.distributions.normal_grid import POINTS, expectation, mean_and_sd, standardised

MAX_SKEWNESS, MAX_KURTOSIS = 10, 1000
# Every distribution has kurtosis + 3 >= skewness^2 + 1 (Pearson), and one with only two values has equality.
_ROOM = 1.02  # the least ratio of the two sides that a curve is asked for
_TOLERANCE = 1e-7

Curve: TypeAlias = Callable[[Floats, float, float], Floats]


def _cubic(z: Floats, lean: float, tails: float) -> Floats:
    return z + lean * (z * z - 1) + tails * z * (z * z - 3)


def _bounded(z: Floats, lean: float, log_steepness: float) -> Floats:
    """The logistic function, in a form that does not overflow. At a `lean` of 10 a gentle one is a lognormal."""
    return np.exp(-np.logaddexp(0, np.exp(log_steepness) * (lean - z) + 4 * lean))


def _unbounded(z: Floats, lean: float, log_steepness: float) -> Floats:
    rising = np.exp(np.exp(log_steepness) * z)
    return (1 + lean) * rising - (1 - lean) / rising


# Each curve with the start, lower bounds and upper bounds of its two constants, for a skewness of 0 or more.
_SEARCHES: list[tuple[Curve, tuple[float, float], tuple[float, float], tuple[float, float]]] = [
    (_cubic, (0, 0), (-5, -5), (5, 5)),
    (_bounded, (0.5, 0.5), (-1, -3), (10, 6)),
    (_unbounded, (0.5, -0.5), (-1, -3), (1, 0.5)),
]


@dataclass(frozen=True)
class Shape:
    """A distribution with mean 0 and variance 1. Make one with `Shape.of`."""

    skewness: float
    kurtosis: float
    curve: Curve
    constants: tuple[float, float]
    mean: float  # of the curve, before it is standardised
    sd: float

    @staticmethod
    @lru_cache(maxsize=1024)
    def of(skewness: float = 0.0, kurtosis: float | None = None) -> "Shape":
        """The shape with this `skewness` and excess `kurtosis`, or a ValueError that gives the nearest possible.

        Without a kurtosis it takes that of a gamma or chi-square distribution, 1.5 times the squared skewness.
        """
        kurtosis = 1.5 * skewness**2 if kurtosis is None else kurtosis
        _check(skewness, kurtosis)
        if skewness == kurtosis == 0:
            return Shape(0.0, 0.0, _cubic, (0.0, 0.0), 0.0, 1.0)
        curve, constants = _solve(abs(skewness), kurtosis)
        return Shape(skewness, kurtosis, curve, constants, *mean_and_sd(curve(POINTS, *constants)))

    def transform(self, z: Floats) -> Floats:
        """Values of this shape, from the standard normal values `z`."""
        side = -1 if self.skewness < 0 else 1  # a left skew mirrors the right one
        return side * (self.curve(side * z, *self.constants) - self.mean) / self.sd


def _check(skewness: float, kurtosis: float) -> None:
    if not abs(skewness) <= MAX_SKEWNESS:
        raise ValueError(f"a skewness of {skewness:g} is past the limit. Use -{MAX_SKEWNESS} to {MAX_SKEWNESS}.")
    if not kurtosis <= MAX_KURTOSIS:
        raise ValueError(f"a kurtosis of {kurtosis:g} is past the limit. Use at most {MAX_KURTOSIS}.")
    least_kurtosis = math.ceil(round(100 * (_ROOM * (skewness**2 + 1) - 3), 6)) / 100
    if kurtosis >= least_kurtosis:
        return
    remedy = f"Use a kurtosis of at least {least_kurtosis:g}"
    most_squared = (np.floor(100 * kurtosis) / 100 + 3) / _ROOM - 1
    if most_squared > 0:
        most_skewness = math.floor(100 * math.sqrt(most_squared)) / 100
        remedy += f", or a skewness no further from 0 than {math.copysign(most_skewness, skewness):g}"
    raise ValueError(f"an excess kurtosis of {kurtosis:g} is too low for a skewness of {skewness:g}. {remedy}.")


def _solve(skewness: float, kurtosis: float) -> tuple[Curve, tuple[float, float]]:
    from scipy.optimize import least_squares

    def gaps(constants: Floats, curve: Curve) -> Floats:
        """On logarithmic scales, where the moments are nearly linear in the constants."""
        values = standardised(curve(POINTS, *constants))
        squares = values * values
        third, fourth = expectation(squares * values), expectation(squares * squares)
        return np.array([np.arcsinh(third) - np.arcsinh(skewness), np.log(fourth / (kurtosis + 3))])

    for curve, start, lower, upper in _SEARCHES:
        found = least_squares(gaps, start, bounds=(lower, upper), args=(curve,), gtol=1e-14, max_nfev=200)
        if np.abs(found.fun).max() < _TOLERANCE:
            return curve, (float(found.x[0]), float(found.x[1]))
    raise ValueError(
        f"no curve has a skewness of {skewness:g} with a kurtosis of {kurtosis:g}. Change either a little."
    )
