"""Points over which to integrate standard normal traits.

They are evenly spaced. The trapezoid rule converges geometrically on such integrands, and copes with steep
loadings better than Gauss-Hermite points, most of which lie far out in the tails.
"""

from functools import cache
from itertools import product

import numpy as np

from lcasim.arrays import Floats

MAX_STATES = 4096  # classes times points
MAX_DIMENSIONS = 3

_POINTS_BY_DIMENSIONS = {1: (13, 25, 49, 97, 193, 385), 2: (9, 15, 25, 39), 3: (7, 11, 15)}
_FURTHEST = 6.5


def refinements(dimensions: int) -> int:
    return len(_POINTS_BY_DIMENSIONS.get(dimensions, (1,)))


@cache
def quadrature(dimensions: int, refinement: int) -> tuple[Floats, Floats]:
    """The points (points, dimensions) and their weights. A search uses refinement 0."""
    if not dimensions:
        return np.zeros((1, 0)), np.ones(1)
    count = _POINTS_BY_DIMENSIONS[dimensions][refinement]
    edge = min(0.95 * np.sqrt(np.pi * count / 2) * (count - 1) / count, _FURTHEST)
    points = np.array(list(product(np.linspace(-edge, edge, count), repeat=dimensions)))
    points = points[(points**2).sum(axis=1) < 1.1 * edge**2]
    weights = np.exp(-0.5 * (points**2).sum(axis=1))
    return points, weights / weights.sum()
