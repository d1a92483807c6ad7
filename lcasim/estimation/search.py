"""The search for the highest maximum of one likelihood. Observed data and bootstrap draws get the same one."""

from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats
from lcasim.estimation.engine import Rules
from lcasim.estimation.likelihood import Likelihood, Maxima
from lcasim.kernels.records import DOUBLE

NEAR_GOAL = 1.5  # further starts seldom gain more log-likelihood than this
_BATCH = 16
_SAME_IN_TOLERANCES = 50  # two ends this close are one maximum
_SINGLE_ROUNDING = 4e-7  # and so are two within this share of the log-likelihood, in single precision
_MOST_BATCHES = 4  # at a time
_COMMON = 1.9  # a leader that one start in so many reaches needs no more of them


class Starts(NamedTuple):
    """Run `least` starts, then more while a higher maximum seems likely, up to `most`."""

    least: int
    most: int
    patience: float = 8  # the leader must withstand about so many times the starts that it took to find


class Search:
    def __init__(
        self,
        likelihood: Likelihood,
        classes: int,
        starts: Starts,
        rng: np.random.Generator,
        rules: Rules,
        refinement: int = 0,
    ) -> None:
        self.classes, self.rules = classes, rules
        self._likelihood, self._starts, self._rng, self._refinement = likelihood, starts, rng, refinement
        self._starting_values = likelihood.starting_values(classes)
        self._precision = likelihood.search_precision if starts.most > DOUBLE.width else DOUBLE

    def run(self) -> Maxima:
        """The deterministic start and random ones; then, in turn, batches near the leader and more random ones.

        It ends once the leader has withstood as many further starts as its rarity calls for.
        """
        points = self._random(self._starts.least)
        points[0] = self._starting_values.first
        ends = self._maximise(points, self.rules)
        if ends.loglik == -np.inf and self._precision is not DOUBLE:  # extreme data can overflow single precision
            self._precision = DOUBLE
            ends = self._maximise(points, self.rules)
        withstood, is_near = 0, True
        while self._is_open(ends) and (wanted := self._patience(ends) - withstood) > 0:
            merit = ends.merit
            count = _BATCH * min(max(int(wanted / _BATCH / 2), 1), _MOST_BATCHES)
            if is_near and ends.loglik > -np.inf:
                ends = self._with_neighbours(ends, count if self.can_widen(ends) else _BATCH)
            elif self.can_widen(ends):
                ends = self.widen(ends, count)
            else:
                break
            withstood, is_near = (0, True) if ends.merit > merit + self.gap(ends) else (withstood + count, not is_near)
        return ends

    def can_widen(self, ends: Maxima) -> bool:
        return len(ends.logliks) < self._starts.most

    def widen(self, ends: Maxima, count: int = _BATCH) -> Maxima:
        points = self._random(min(count, self._starts.most - len(ends.logliks)))
        return ends.joined(self._maximise(points, self.rules._replace(floor=max(self.rules.floor, ends.merit))))

    def hits(self, ends: Maxima) -> int:
        return int(np.count_nonzero(ends.merits > ends.merit - self.gap(ends)))

    def gap(self, ends: Maxima) -> float:
        rounding = 0.0 if self._precision is DOUBLE or ends.loglik == -np.inf else _SINGLE_ROUNDING * abs(ends.loglik)
        return max(_SAME_IN_TOLERANCES * self.rules.tolerance, rounding)

    def _patience(self, ends: Maxima) -> float:
        """In starts. The fewer that reach the leader, the likelier a still rarer maximum above it."""
        rarity = len(ends.merits) / max(self.hits(ends), 1)
        return self._starts.patience * (rarity - _COMMON)

    def _is_open(self, ends: Maxima) -> bool:
        """Whether a better end would matter: with a goal, only if the best falls a little short of it."""
        goal = self.rules.goal
        return goal == np.inf or goal - NEAR_GOAL < ends.loglik <= goal

    def _random(self, count: int) -> Floats:
        return self._starting_values.random(count, self._likelihood.data, self._rng)

    def _maximise(self, points: Floats, rules: Rules) -> Maxima:
        return self._likelihood.maximise(self.classes, points, rules, self._precision, self._refinement)

    def _with_neighbours(self, ends: Maxima, count: int) -> Maxima:
        """They are not counted as starts. Any that end above the leader take the places of the lowest ends."""
        points = self._starting_values.neighbours(ends.points[ends.best], count, self._likelihood.data, self._rng)
        nearby = self._maximise(points, self.rules._replace(margin=0.0, floor=ends.merit))
        if nearby.merit <= ends.merit + self.gap(ends):
            return ends
        higher = np.argsort(-nearby.merits)[: min(self.hits(nearby), len(ends.merits))]
        lowest = np.argsort(ends.merits)[: len(higher)]
        for kept, found in zip(ends, nearby, strict=True):
            kept[lowest] = found[higher]
        return ends
