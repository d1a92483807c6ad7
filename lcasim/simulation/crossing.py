"""Where a rising success rate crosses a target, from counts of successes at some sample sizes."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri

from lcasim.arrays import Floats

_SLOPES = np.geomspace(0.05, 40, 60)
_HALF_CHI_SQUARE = 1.92  # the drop in log-likelihood at the ends of a 95% interval
_NEARBY = 1.25  # probits from the target within which a straight line is trusted


class Crossing(NamedTuple):
    n: float
    low: float | None  # None where the data set no limit
    high: float | None
    slope: float  # probits for each unit of ln n


def find_crossing(sizes: Floats, successes: Floats, trials: Floats, target: float) -> Crossing:
    """Fits probit(rate) = probit(target) + slope (ln size - ln n), with a profile likelihood interval for n.

    A first fit to all sizes finds the neighbourhood; the result comes from the sizes in it.
    """
    rough = _profile(sizes, successes, trials, target)
    distances = np.abs(np.log(sizes / rough.n)) * rough.slope
    near = distances <= max(_NEARBY, np.sort(distances)[:3][-1])
    return _profile(sizes[near], successes[near], trials[near], target)


def _profile(sizes: Floats, successes: Floats, trials: Floats, target: float) -> Crossing:
    grid = np.geomspace(sizes.min() / 2, sizes.max() * 2, 1000)
    logliks = np.zeros((len(grid), len(_SLOPES)))
    for size, hits, count in zip(sizes, successes, trials, strict=True):
        probits = ndtri(target) + np.log(size / grid)[:, None] * _SLOPES
        logliks += hits * log_ndtr(probits) + (count - hits) * log_ndtr(-probits)
    profile = logliks.max(axis=1)
    best = profile.argmax()
    plausible = np.flatnonzero(profile >= profile.max() - _HALF_CHI_SQUARE)
    low = grid[plausible[0]] if plausible[0] > 0 else None
    high = grid[plausible[-1]] if plausible[-1] < len(grid) - 1 else None
    return Crossing(grid[best], low, high, _SLOPES[logliks[best].argmax()])
