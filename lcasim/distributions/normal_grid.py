"""Expectations of functions of one standard normal, from their values at `POINTS`.

The points are evenly spaced and many, because Gauss-Hermite rules are poor on steps.
"""

import numpy as np

from lcasim.arrays import Floats

# Symmetric, and wide enough for the fourth moment of heavy tails. Zero is no point, as steps often lie there.
POINTS = np.linspace(-11, 11, 22_000)
_WEIGHTS = np.exp(-(POINTS**2) / 2)
_WEIGHTS /= _WEIGHTS.sum()


def expectation(values: Floats) -> float:
    """Not by BLAS, whose threads make a product of this length slow on a busy machine."""
    return float(np.einsum("i,i", _WEIGHTS, values))


def mean_and_sd(values: Floats) -> tuple[float, float]:
    """Of a function, given its `values` at the points."""
    mean = expectation(values)
    return mean, expectation((values - mean) ** 2) ** 0.5


def standardised(values: Floats) -> Floats:
    """A function's `values` at the points, with its mean made 0 and its variance 1."""
    mean, sd = mean_and_sd(values)
    return (values - mean) / sd
