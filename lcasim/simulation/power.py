"""The smallest sample size at which an aim is met often enough."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lcasim.columns import POWER, POWER_CURVE, own_name, with_factors
from lcasim.errors import InputError, LcasimError
from lcasim.simulation.aims import Aim, Trial
from lcasim.simulation.dispatch import Work, replications_in
from lcasim.simulation.pools import Pool
from lcasim.simulation.replication import models_and_hooks
from lcasim.simulation.runner import execute
from lcasim.simulation.size_search import Count, Goal, Search, whole_size
from lcasim.store.checkpoints import Checkpoints
from lcasim.study.condition import Condition
from lcasim.study.study import Study
from lcasim.summary.moments import percentage
from lcasim.summary.tables import table_of

PILOT_PERCENTILES = (10, 90)


class PowerResults(NamedTuple):
    power: pa.Table
    curve: pa.Table


def plan_searches(study: Study, only: Sequence[str], aim: Aim, goal: Goal) -> tuple[list[pa.Field], list[Search]]:
    """The factors that remain once those that only feed population.n are dropped, and a search for each cell."""
    sizes = _size_factors(study)
    kept = [factor for factor in study.factors if factor.name not in sizes]
    cells: dict[tuple[Any, ...], list[Condition]] = {}
    for condition in study.select(only):
        cells.setdefault(tuple(condition.levels[factor.name] for factor in kept), []).append(condition)
    searches, reasons = [], []
    for conditions in cells.values():
        middle = conditions[len(conditions) // 2]
        middle = replace(middle, levels={factor.name: middle.levels[factor.name] for factor in kept})
        trials = [aim.trial(middle, model) for model in models_and_hooks(middle)]
        searches += [Search(trial, goal, sizes) for trial in trials if isinstance(trial, Trial)]
        reasons += [trial for trial in trials if isinstance(trial, str)]
    if not searches:
        raise InputError("\n".join(dict.fromkeys(reasons)))
    for reason in dict.fromkeys(reasons):
        logging.getLogger("lcasim").warning("Left out: %s", reason)
    return [factor.field for factor in kept], searches


def _size_factors(study: Study) -> tuple[str, ...]:
    """Those that feed population.n and nothing else."""
    feeds: dict[str, set[str]] = {}
    for name, place in study.uses:
        feeds.setdefault(name, set()).add(".".join(map(str, place)).lower())
    return tuple(name for name, places in feeds.items() if places == {"population.n"})


def find_sample_sizes(
    factors: list[pa.Field],
    searches: list[Search],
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
        levels = search.trial.condition.levels
        keys = {"model": search.trial.model, "criterion": search.trial.aim.name}
        answer = keys | {"target": search.goal.target} | search.answer() | _spread(own)
        answers.append(levels | {own_name(name, levels): value for name, value in answer.items()})
        sizes = sorted(search.counts)
        hits, trials = np.array([search.counts[n] for n in sizes]).T
        figures = {"n": sizes, "count": hits, "replications": trials, **percentage("percent", hits, trials)}
        curves.append(table_of(factors, levels, POWER_CURVE, keys | figures))
    return PowerResults(pa.Table.from_pylist(answers, with_factors(factors, POWER)), pa.concat_tables(curves))


def _advance(searches: list[Search], pool: Pool, folder: Path, title: str | None) -> None:
    """All go on together, a round at a time, until they end."""
    active = [(search, search.rounds()) for search in searches]
    number = 0
    checkpoints = Checkpoints(folder, repair=True)
    while wanted := [(search, n, total) for search, rounds in active for n, total in next(rounds, {}).items()]:
        number += 1
        conditions = [(search.at(n), total) for search, n, total in wanted]
        execute(_missing(conditions, checkpoints), pool, folder, title and f"{title} {number}")
        checkpoints.refresh()
        if replications_in(_missing(conditions, checkpoints)):
            raise LcasimError("Workers died, perhaps for lack of memory. Give them more, or use fewer with --jobs.")
        successes = [0] * len(wanted)
        for place, records in checkpoints.batches([(one.fingerprint, total) for one, total in conditions]):
            successes[place] += wanted[place][0].trial.successes(records)
        for (search, n, total), count in zip(wanted, successes, strict=True):
            search.counts[n] = Count(count, total)


def _spread(searches: list[Search]) -> dict[str, int | None]:
    """Percentiles of n over a pilot's populations. One that falls on a population with no answer is null."""
    if not searches:
        return {}
    sizes = [one.crossing.n if one.crossing and one.crossing.n <= one.goal.max_n else inf for one in searches]
    ends = np.percentile(sizes, PILOT_PERCENTILES, method="nearest")
    low, high = (None if end == inf else whole_size(end) for end in ends)
    return {"pilot_draws": len(searches), "pilot_low": low, "pilot_high": high}


def _missing(totals: list[tuple[Condition, int]], checkpoints: Checkpoints) -> Work:
    """A replication that killed its worker is missing too: it must not count as a wrong choice."""
    return [
        (one, np.setdiff1d(np.arange(1, total + 1), checkpoints.finished(one.fingerprint, with_crashed=False)))
        for one, total in totals
    ]
