"""The smallest sample size at which a criterion picks the true number of classes often enough."""

import logging
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from math import ceil, floor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lcasim.columns import POWER, POWER_CURVE
from lcasim.errors import InputError, LcasimError, suggestion
from lcasim.mixture.model import Model
from lcasim.selection.choice import TESTS, column
from lcasim.selection.criteria import CRITERIA
from lcasim.simulation.crossing import Crossing, find_crossing
from lcasim.simulation.dispatch import Work
from lcasim.simulation.pools import Pool
from lcasim.simulation.runner import execute
from lcasim.store.checkpoints import Checkpoints
from lcasim.store.design import StoredModel
from lcasim.streams import digest
from lcasim.study.condition import Condition
from lcasim.study.population_block import MIN_CASES
from lcasim.study.study import Study
from lcasim.summary.batch import Batch, with_criteria
from lcasim.summary.moments import percentage
from lcasim.summary.tables import table_of

_SCOUTING_REPLICATIONS = 50
_ROUND_SHARES = (0.1, 0.2, 0.3, 0.4)  # of the replications; later rounds know better where to look
_PROBIT_GAP = 0.3  # each round tries one size this far below the answer, and one this far above


class Goal(NamedTuple):
    criterion: str
    target: float  # percent
    replications: int  # to spend near the answer
    max_n: int


class PowerResults(NamedTuple):
    power: pa.Table
    curve: pa.Table


@dataclass
class _Search:
    """For one model in one combination of the other factors."""

    base: Condition
    goal: Goal
    counts: dict[int, tuple[int, int]] = field(default_factory=dict)  # n: successes, trials
    crossing: Crossing | None = None

    def at(self, n: int) -> Condition:
        base = self.base
        return replace(base, population=replace(base.population, n=n), stream_key=digest(base.stream_key, n))

    def rounds(self) -> Generator[dict[int, int], None, None]:
        """Yields the replications wanted at each n, in all. `counts` is up to date whenever it resumes."""
        goal, n = self.goal, min(self.base.population.n, self.goal.max_n)
        while n not in self.counts:  # halve or double until the way turns back or ends
            yield {n: _SCOUTING_REPLICATIONS}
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

    def answer(self) -> dict[str, int | None]:
        crossing = self.crossing
        if crossing is None or crossing.high is None or crossing.n > self.goal.max_n:
            logging.getLogger("lcasim").warning(
                "%s, %s: %s did not clearly reach %g%% at any n up to %s. AIC and the tests level off below 100%%.",
                self.base, self.base.models[0].name, self.goal.criterion, self.goal.target, f"{max(self.counts):,}",
            )  # fmt: skip
            return {}
        low = None if crossing.low is None else max(MIN_CASES, floor(crossing.low))
        return {"n": max(MIN_CASES, ceil(crossing.n)), "n_low": low, "n_high": max(MIN_CASES, ceil(crossing.high))}


def plan_searches(study: Study, only: Sequence[str], goal: Goal) -> tuple[list[pa.Field], list[_Search]]:
    """The factors that remain once those that only feed population.n are dropped, and a search for each cell."""
    if goal.criterion not in (*CRITERIA, *TESTS):
        raise InputError(
            f"--criterion {goal.criterion}: there is none. {suggestion(goal.criterion, (*CRITERIA, *TESTS))}"
        )
    feeds = {name: {str(place).lower() for user, place in study.uses if user == name} for name, _ in study.uses}
    kept = [factor for factor in study.factors if feeds.get(factor.name) != {str(("population", "n"))}]
    cells: dict[tuple[Any, ...], list[Condition]] = {}
    for condition in study.select(only):
        cells.setdefault(tuple(condition.levels[factor.name] for factor in kept), []).append(condition)
    searches = []
    for conditions in cells.values():
        middle = conditions[len(conditions) // 2]
        middle = replace(middle, levels={factor.name: middle.levels[factor.name] for factor in kept})
        searches += [_Search(_narrowed(middle, model, goal.criterion), goal) for model in middle.models]
    return [factor.field for factor in kept], searches


def find_sample_sizes(
    factors: list[pa.Field], searches: list[_Search], pool: Pool, folder: Path, progress: bool
) -> PowerResults:
    """All searches advance together, a round at a time. A repeated call finds its rounds in the checkpoints."""
    active, number = [(search, search.rounds()) for search in searches], 0
    checkpoints = Checkpoints(folder, repair=True)
    while wanted := [(search, n, total) for search, rounds in active for n, total in next(rounds, {}).items()]:
        number += 1
        conditions = [(search.at(n), total) for search, n, total in wanted]
        execute(_missing(conditions, checkpoints), pool, folder, f"round {number}" if progress else None)
        checkpoints.refresh()
        if any(len(numbers) for _, numbers in _missing(conditions, checkpoints)):
            raise LcasimError("Workers died, perhaps for lack of memory. Give them more, or use fewer with --jobs.")
        successes = [0] * len(wanted)
        for place, records in checkpoints.batches([(one.fingerprint, total) for one, total in conditions]):
            successes[place] += _successes(conditions[place][0], wanted[place][0].goal.criterion, records)
        for (search, n, total), count in zip(wanted, successes, strict=True):
            search.counts[n] = count, total

    answers, curves = [], []
    for search in searches:
        keys = search.base.levels | {"model": search.base.models[0].name, "criterion": search.goal.criterion}
        answers.append(keys | {"target": search.goal.target} | search.answer())
        sizes = sorted(search.counts)
        hits, trials = np.array([search.counts[n] for n in sizes]).T
        figures = {"n": sizes, "count": hits, "replications": trials, **percentage("percent", hits, trials)}
        curves.append(table_of(factors, keys, POWER_CURVE, keys | figures))
    return PowerResults(pa.Table.from_pylist(answers, pa.schema([*factors, *POWER])), pa.concat_tables(curves))


def _narrowed(condition: Condition, model: Model, criterion: str) -> Condition:
    """The condition with one model, and with only the work that the criterion needs."""
    if condition.true_classes not in condition.plan.classes or len(condition.plan.classes) < 2:
        raise InputError(
            f"enumeration.classes must list the true {condition.true_classes} and another count. Add them."
        )
    try:
        plan = replace(condition.plan, tests=tuple(test for test in TESTS if test == criterion))
    except ValueError as error:
        raise InputError(f"enumeration.draws: {error}") from None
    return replace(condition, models=(model,), plan=plan, wants_estimates=False)


def _missing(totals: list[tuple[Condition, int]], checkpoints: Checkpoints) -> Work:
    """A replication that killed its worker is missing too: it must not count as a wrong choice."""
    return [
        (one, np.setdiff1d(np.arange(1, total + 1), checkpoints.finished(one.fingerprint, with_crashed=False)))
        for one, total in totals
    ]


def _successes(condition: Condition, criterion: str, records: pa.Table) -> int:
    model = StoredModel(condition.models[0].name, condition.plan.classes, condition.true_classes)
    batch = Batch(with_criteria(records), model)
    chosen = condition.plan.choice.choose(criterion, batch.grid(column(criterion)), batch.converged)
    return int((chosen == model.classes.index(condition.true_classes)).sum())
