"""The smallest sample size at which an aim is met often enough."""

import logging
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from math import ceil, floor, inf
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lcasim.columns import POWER, POWER_CURVE, own_name, with_factors
from lcasim.errors import InputError, LcasimError
from lcasim.simulation.aims import Aim, Trial
from lcasim.simulation.crossing import Crossing, find_crossing
from lcasim.simulation.dispatch import Work
from lcasim.simulation.pools import Pool
from lcasim.simulation.runner import execute
from lcasim.store.checkpoints import Checkpoints
from lcasim.streams import digest
from lcasim.study.condition import Condition
from lcasim.study.pilot_draws import drawn_conditions
from lcasim.study.population_block import MIN_CASES
from lcasim.study.study import Study
from lcasim.summary.moments import percentage
from lcasim.summary.tables import table_of

PILOT_PERCENTILES = (10, 90)

_DRAW_REPLICATIONS, _DRAW_SCOUTING = 160, 15  # for each of a pilot's drawn populations
_DRAW_REACH = 16  # times the answer, past which such a population's n is not looked for
_ROUND_SHARES = (0.1, 0.2, 0.3, 0.4)  # of the replications; later rounds know better where to look
_PROBIT_GAP = 0.3  # each round tries one size this far below the answer, and one this far above


class Goal(NamedTuple):
    target: float  # percent
    replications: int  # to spend near the answer
    max_n: int
    scouting: int = 50  # replications at each size on the way there


class PowerResults(NamedTuple):
    power: pa.Table
    curve: pa.Table


@dataclass
class _Search:
    """For one model in one combination of the other factors."""

    trial: Trial
    goal: Goal
    size_factors: tuple[str, ...]  # those that only feed n
    counts: dict[int, tuple[int, int]] = field(default_factory=dict)  # n: successes, trials
    crossing: Crossing | None = None

    def at(self, n: int) -> Condition:
        base = self.trial.condition
        values = base.values | {name: n for name in self.size_factors if base.values[name] == base.population.n}
        key = digest(base.stream_key, n)
        return replace(base, population=replace(base.population, n=n), stream_key=key, values=values)

    def rounds(self) -> Generator[dict[int, int], None, None]:
        """Yields the replications wanted at each n, in all. `counts` is up to date whenever it resumes."""
        goal, n = self.goal, min(self.trial.condition.population.n, self.goal.max_n)
        while n not in self.counts:  # halve or double until the way turns back or ends
            yield {n: goal.scouting}
            successes, trials = self.counts[n]
            n = max(MIN_CASES, n // 2) if 100 * successes >= goal.target * trials else min(goal.max_n, 2 * n)
            rates = [100 * hits >= goal.target * count for hits, count in self.counts.values()]
            if any(rates) and not all(rates):
                break
        else:
            if not any(rates):
                return
        for share in _ROUND_SHARES:
            crossing = self._locate()
            gap = float(np.clip(_PROBIT_GAP / crossing.slope, 0.03, 0.4))
            sizes = {int(np.clip(round(crossing.n * np.exp(side * gap)), MIN_CASES, goal.max_n)) for side in (-1, 1)}
            yield {n: self.counts.get(n, (0, 0))[1] + ceil(share * goal.replications / 2) for n in sorted(sizes)}
        self.crossing = self._locate()

    def _locate(self) -> Crossing:
        successes, trials = np.array(list(self.counts.values()), float).T
        return find_crossing(np.array(list(self.counts), float), successes, trials, self.goal.target / 100)

    @property
    def has_answer(self) -> bool:
        return bool(self.crossing and self.crossing.high and self.crossing.n <= self.goal.max_n)

    def answer(self) -> dict[str, int | None]:
        crossing = self.crossing
        if not (self.has_answer and crossing and crossing.high):
            logging.getLogger("lcasim").warning(
                "%s, %s: %s did not clearly reach %g%% at any n up to %s. %s",
                self.trial.condition, self.trial.model, self.trial.aim.name, self.goal.target,
                f"{max(self.counts):,}", self.trial.aim.why_short,
            )  # fmt: skip
            return {}
        low = None if crossing.low is None else max(MIN_CASES, floor(crossing.low))
        return {"n": max(MIN_CASES, ceil(crossing.n)), "n_low": low, "n_high": max(MIN_CASES, ceil(crossing.high))}

    def for_draws(self, draws: Sequence[dict[str, Any]]) -> list["_Search"]:
        """A quick search in each population that the pilot could have come from, starting at this one's answer."""
        if not (self.has_answer and self.crossing):
            return []
        n = max(MIN_CASES, ceil(self.crossing.n))
        goal = Goal(self.goal.target, _DRAW_REPLICATIONS, min(self.goal.max_n, _DRAW_REACH * n), _DRAW_SCOUTING)
        conditions = drawn_conditions(self.at(n), draws)
        return [_Search(self.trial._replace(condition=one), goal, self.size_factors) for one in conditions]


def plan_searches(study: Study, only: Sequence[str], aim: Aim, goal: Goal) -> tuple[list[pa.Field], list[_Search]]:
    """The factors that remain once those that only feed population.n are dropped, and a search for each cell."""
    feeds = {name: {str(place).lower() for user, place in study.uses if user == name} for name, _ in study.uses}
    sizes = tuple(name for name, places in feeds.items() if places == {str(("population", "n"))})
    kept = [factor for factor in study.factors if factor.name not in sizes]
    cells: dict[tuple[Any, ...], list[Condition]] = {}
    for condition in study.select(only):
        cells.setdefault(tuple(condition.levels[factor.name] for factor in kept), []).append(condition)
    searches, reasons = [], []
    for conditions in cells.values():
        middle = conditions[len(conditions) // 2]
        middle = replace(middle, levels={factor.name: middle.levels[factor.name] for factor in kept})
        trials = [aim.trial(middle, model) for model in (*middle.models, *middle.analyses)]
        searches += [_Search(trial, goal, sizes) for trial in trials if isinstance(trial, Trial)]
        reasons += [trial for trial in trials if isinstance(trial, str)]
    if not searches:
        raise InputError("\n".join(dict.fromkeys(reasons)))
    for reason in dict.fromkeys(reasons):
        logging.getLogger("lcasim").warning("Left out: %s", reason)
    return [factor.field for factor in kept], searches


def find_sample_sizes(
    factors: list[pa.Field],
    searches: list[_Search],
    draws: Sequence[dict[str, Any]],
    pool: Pool,
    folder: Path,
    progress: bool,
) -> PowerResults:
    """`draws` are a pilot's populations. A repeated call finds its replications in the folder's checkpoints."""
    _advance(searches, pool, folder, "round" if progress else None)
    drawn = [search.for_draws(draws) for search in searches]
    _advance([one for own in drawn for one in own], pool, folder, "pilot round" if progress else None)
    answers, curves = [], []
    for search, own in zip(searches, drawn, strict=True):
        levels, keys = search.trial.condition.levels, {"model": search.trial.model, "criterion": search.trial.aim.name}
        answer = keys | {"target": search.goal.target} | search.answer() | _spread(own)
        answers.append(levels | {own_name(name, levels): value for name, value in answer.items()})
        sizes = sorted(search.counts)
        hits, trials = np.array([search.counts[n] for n in sizes]).T
        figures = {"n": sizes, "count": hits, "replications": trials, **percentage("percent", hits, trials)}
        curves.append(table_of(factors, levels, POWER_CURVE, keys | figures))
    return PowerResults(pa.Table.from_pylist(answers, with_factors(factors, POWER)), pa.concat_tables(curves))


def _advance(searches: list[_Search], pool: Pool, folder: Path, title: str | None) -> None:
    """All go on together, a round at a time, until they end."""
    active, number = [(search, search.rounds()) for search in searches], 0
    checkpoints = Checkpoints(folder, repair=True)
    while wanted := [(search, n, total) for search, rounds in active for n, total in next(rounds, {}).items()]:
        number += 1
        conditions = [(search.at(n), total) for search, n, total in wanted]
        execute(_missing(conditions, checkpoints), pool, folder, title and f"{title} {number}")
        checkpoints.refresh()
        if any(len(numbers) for _, numbers in _missing(conditions, checkpoints)):
            raise LcasimError("Workers died, perhaps for lack of memory. Give them more, or use fewer with --jobs.")
        successes = [0] * len(wanted)
        for place, records in checkpoints.batches([(one.fingerprint, total) for one, total in conditions]):
            successes[place] += wanted[place][0].trial.successes(records)
        for (search, n, total), count in zip(wanted, successes, strict=True):
            search.counts[n] = count, total


def _spread(searches: list[_Search]) -> dict[str, int | None]:
    """Percentiles of n over a pilot's populations. One that falls on a population with no answer is null."""
    if not searches:
        return {}
    sizes = [one.crossing.n if one.crossing and one.crossing.n <= one.goal.max_n else inf for one in searches]
    ends = np.percentile(sizes, PILOT_PERCENTILES, method="nearest")
    low, high = (None if end == inf else max(MIN_CASES, ceil(end)) for end in ends)
    return {"pilot_draws": len(searches), "pilot_low": low, "pilot_high": high}


def _missing(totals: list[tuple[Condition, int]], checkpoints: Checkpoints) -> Work:
    """A replication that killed its worker is missing too: it must not count as a wrong choice."""
    return [
        (one, np.setdiff1d(np.arange(1, total + 1), checkpoints.finished(one.fingerprint, with_crashed=False)))
        for one, total in totals
    ]
