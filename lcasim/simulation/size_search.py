"""The search for one sample size: which sizes to try next, and the answer that their counts give."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import ceil, floor
from typing import Any, NamedTuple

import numpy as np

from lcasim.simulation.aims import Trial
from lcasim.simulation.crossing import Crossing, find_crossing
from lcasim.streams import digest
from lcasim.study.condition import Condition
from lcasim.study.pilot_draws import drawn_conditions
from lcasim.study.population_block import MIN_CASES

_DRAW_REPLICATIONS, _DRAW_SCOUTING = 160, 15  # for each of a pilot's drawn populations
_DRAW_REACH = 16  # times the answer, past which such a population's n is not looked for
_ROUND_SHARES = (0.1, 0.2, 0.3, 0.4)  # of the replications; later rounds know better where to look
_PROBIT_GAP = 0.3  # each round tries one size this far below the answer, and one this far above


class Goal(NamedTuple):
    target: float  # percent
    replications: int  # to spend near the answer
    max_n: int
    scouting: int = 50  # replications at each size on the way there


class Count(NamedTuple):
    successes: int
    replications: int


@dataclass
class Search:
    """For one model in one combination of the other factors."""

    trial: Trial
    goal: Goal
    size_factors: tuple[str, ...]  # those that only feed n
    counts: dict[int, Count] = field(default_factory=dict)  # by n
    crossing: Crossing | None = None

    def at(self, n: int) -> Condition:
        base = self.trial.condition
        values = base.values | {name: n for name in self.size_factors if base.values[name] == base.population.n}
        key = digest(base.stream_key, n)
        return replace(base, population=replace(base.population, n=n), stream_key=key, values=values)

    def rounds(self) -> Iterator[dict[int, int]]:
        """Yields the replications wanted at each n, in all. `counts` is up to date whenever it resumes."""
        yield from self._scout()
        if not any(map(self._meets_target, self.counts)):
            return
        for share in _ROUND_SHARES:
            more = ceil(share * self.goal.replications / 2)
            yield {n: self.counts.get(n, Count(0, 0)).replications + more for n in self._either_side()}
        self.crossing = self._locate()

    def answer(self) -> dict[str, int | None]:
        """Empty, with a warning, if there is none."""
        crossing = self._clear_crossing()
        if crossing is None:
            condition, model, aim = self.trial
            shortfall = f"did not clearly reach {self.goal.target:g}% at any n up to {max(self.counts):,}"
            logging.getLogger("lcasim").warning(
                "%s, %s: %s %s. %s", condition, model, aim.name, shortfall, aim.why_short
            )
            return {}
        return {
            "n": whole_size(crossing.n),
            "n_low": None if crossing.low is None else max(MIN_CASES, floor(crossing.low)),
            "n_high": None if crossing.high is None else whole_size(crossing.high),
        }

    def for_draws(self, draws: Sequence[dict[str, Any]]) -> list["Search"]:
        """A quick search in each population that the pilot could have come from, starting at this one's answer."""
        crossing = self._clear_crossing()
        if crossing is None:
            return []
        n = whole_size(crossing.n)
        goal = Goal(self.goal.target, _DRAW_REPLICATIONS, min(self.goal.max_n, _DRAW_REACH * n), _DRAW_SCOUTING)
        conditions = drawn_conditions(self.at(n), draws)
        return [Search(self.trial._replace(condition=one), goal, self.size_factors) for one in conditions]

    def _scout(self) -> Iterator[dict[int, int]]:
        """Halves or doubles n until the target lies between two sizes, or n can go no further."""
        n = min(self.trial.condition.population.n, self.goal.max_n)
        while n not in self.counts:
            yield {n: self.goal.scouting}
            if set(map(self._meets_target, self.counts)) == {True, False}:
                return
            n = max(MIN_CASES, n // 2) if self._meets_target(n) else min(self.goal.max_n, 2 * n)

    def _meets_target(self, n: int) -> bool:
        return 100 * self.counts[n].successes >= self.goal.target * self.counts[n].replications

    def _either_side(self) -> list[int]:
        """A size just below the answer so far, and one just above."""
        crossing = self._locate()
        gap = np.clip(_PROBIT_GAP / crossing.slope, 0.03, 0.4)
        sizes = np.clip(np.round(crossing.n * np.exp([-gap, gap])), MIN_CASES, self.goal.max_n)
        return np.unique(sizes).astype(int).tolist()

    def _locate(self) -> Crossing:
        successes, replications = np.array(list(self.counts.values()), float).T
        return find_crossing(np.array(list(self.counts), float), successes, replications, self.goal.target / 100)

    def _clear_crossing(self) -> Crossing | None:
        """The crossing, if it has an upper limit and lies within reach."""
        crossing = self.crossing
        return crossing if crossing and crossing.high and crossing.n <= self.goal.max_n else None


def whole_size(n: float) -> int:
    return max(MIN_CASES, ceil(n))
