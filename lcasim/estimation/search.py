"""The search for the highest maximum of one likelihood. Observed data and bootstrap draws get the same one."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats
from lcasim.estimation.engine import Rules
from lcasim.estimation.likelihood import Likelihood, Maxima
from lcasim.kernels.records import DOUBLE, Precision

NEAR_GOAL = 1.5  # further starts seldom gain more log-likelihood than this
_BATCH = 16  # of further starts, or of shakes
_SAME_IN_TOLERANCES = 50  # two ends this close are one maximum
_SINGLE_ROUNDING = 4e-7  # and so are two within this share of the log-likelihood, in single precision


class Starts(NamedTuple):
    """Run `least` starts, then more until the best maximum has been reached `hits` times or `most` have run."""

    least: int
    most: int
    hits: int = 2


@dataclass
class Search:
    likelihood: Likelihood
    classes: int
    starts: Starts
    rng: np.random.Generator
    rules: Rules
    refinement: int = 0

    @cached_property
    def _precision(self) -> Precision:
        return self.likelihood.search_precision if self.starts.most > DOUBLE.width else DOUBLE

    def begin(self) -> Maxima:
        """The deterministic start and the least number of others."""
        points = self._random(self.starts.least)
        points[0] = self.likelihood.starting_values(self.classes).first
        ends = self._maximise(points, self.rules)
        if ends.loglik == -np.inf and self._precision is not DOUBLE:  # extreme data can overflow single precision
            self._precision = DOUBLE
            ends = self._maximise(points, self.rules)
        return self._shaken(ends)

    def can_widen(self, ends: Maxima) -> bool:
        return len(ends.logliks) < self.starts.most

    def widen(self, ends: Maxima) -> Maxima:
        points = self._random(min(_BATCH, self.starts.most - len(ends.logliks)))
        later = self._maximise(points, self.rules._replace(floor=max(self.rules.floor, ends.merit)))
        return self._shaken(ends.joined(later)) if later.merit > ends.merit + self.gap(ends) else ends.joined(later)

    def is_open(self, ends: Maxima) -> bool:
        """Whether a better end would matter: with a goal, only if the best falls a little short of it."""
        goal = self.rules.goal
        return (goal - NEAR_GOAL if goal < np.inf else -np.inf) < ends.merit <= goal

    def hits(self, ends: Maxima) -> int:
        return int(np.count_nonzero(ends.merits > ends.merit - self.gap(ends)))

    def gap(self, ends: Maxima) -> float:
        rounding = 0.0 if self._precision is DOUBLE or ends.loglik == -np.inf else _SINGLE_ROUNDING * abs(ends.loglik)
        return max(_SAME_IN_TOLERANCES * self.rules.tolerance, rounding)

    def _random(self, count: int) -> Floats:
        return self.likelihood.starting_values(self.classes).random(count, self.likelihood.data, self.rng)

    def _maximise(self, points: Floats, rules: Rules) -> Maxima:
        return self.likelihood.maximise(self.classes, points, rules, self._precision, self.refinement)

    def _shaken(self, ends: Maxima) -> Maxima:
        """Where most starts missed the best maximum, higher ones often lie next to it. The leader goes on to them."""
        if self.is_open(ends) and 2 * self.hits(ends) < len(ends.logliks):
            best = ends.best
            points = self.likelihood.starting_values(self.classes).shaken(ends.points[best], _BATCH, self.rng)
            nearby = self._maximise(points, self.rules._replace(margin=0.0, floor=ends.merit))
            if nearby.merit > ends.merit + self.gap(ends):
                for kept, found in zip(ends, nearby, strict=True):
                    kept[best] = found[nearby.best]
        return ends
