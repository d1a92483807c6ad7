"""What a study holds and what it would cost, before it is run."""

import time
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from lcasim.columns import POPULATION
from lcasim.mixture.model import Model
from lcasim.progress import progress_bar
from lcasim.selection.identification import unidentified
from lcasim.simulation.replication import RAISED
from lcasim.simulation.separation import separation
from lcasim.simulation.tasks import Task, run_task
from lcasim.study.condition import Condition
from lcasim.study.study import Study, ready_study

_TRIAL_SECONDS = 4.0
_MOST_TRIALS = 20  # of one condition


class Preview(NamedTuple):
    population: pa.Table
    identification: list[str]  # a line for each model and class count that is not identified
    cpu_seconds: float
    trials: int  # the replications timed
    errors: list[str]  # that the trial's fits and hooks raised


class _Trial(NamedTuple):
    mean_seconds: float
    replications: int
    errors: list[str]


def check(
    study: Study | str | Path, *, only: Sequence[str] = (), hooks: str | Path | None = None, progress: bool = False
) -> Preview:
    """Preview each condition, and time a few replications.

    Args:
        study: A loaded study, or the path of a study file or a run.json.
        only: FACTOR=LEVEL filters on the conditions.
        hooks: The Python file with the functions that the study names.
        progress: Whether to show a progress bar.
    """
    study = ready_study(study, hooks)
    conditions = study.select(only)
    rows = _separations(conditions, progress)
    with threadpool_limits(1):  # as in a worker, and the caller gets its own setting back
        trial = _trial(conditions, study.replications)
    return Preview(
        population=pa.Table.from_pylist(rows, study.schema(POPULATION)),
        identification=list(_unidentified(conditions)),
        cpu_seconds=trial.mean_seconds * len(conditions) * study.replications,
        trials=trial.replications,
        errors=trial.errors,
    )


def _separations(conditions: list[Condition], progress: bool) -> list[dict[str, Any]]:
    by_design: dict[str, dict[str, Any]] = {}
    rows = []
    with progress_bar(len(conditions), "preview" if progress else None, "condition", delay=2) as bar:
        for condition in conditions:
            design = str(condition.settings["population"] | {"n": None})  # n changes none of these figures
            if design not in by_design:
                by_design[design] = separation(condition.population)
            rows.append(condition.levels | by_design[design])
            bar.update()
    return rows


def _unidentified(conditions: list[Condition]) -> Iterator[str]:
    first_seen: dict[tuple[Model, int], Condition] = {}
    for condition in conditions:
        for model in condition.models:
            for classes in model.class_counts(condition.plan.classes):
                first_seen.setdefault((model, classes), condition)
    for (model, classes), condition in first_seen.items():
        if reason := unidentified(model.first, classes):
            yield f"{model.name} with {classes} classes ({condition}): {reason}."


def _trial(conditions: list[Condition], replications: int) -> _Trial:
    """Runs the conditions in a shuffled order for a few seconds."""
    run_task(Task(conditions[0].miniature(), [1]))
    order = np.random.default_rng(0).permutation(len(conditions)).tolist()
    costs: dict[int, list[float]] = {}
    errors: list[str] = []
    deadline = time.monotonic() + _TRIAL_SECONDS
    for replication, index in product(range(1, min(replications, _MOST_TRIALS) + 1), order):
        outcome = run_task(Task(conditions[index], [replication]))
        costs.setdefault(index, []).append(outcome.seconds)
        errors += [problem for problem in outcome.records["problem"].to_pylist() if str(problem).startswith(RAISED)]
        if time.monotonic() > deadline:
            break
    mean = float(np.mean([np.mean(seconds) for seconds in costs.values()]))
    return _Trial(mean, sum(map(len, costs.values())), list(dict.fromkeys(errors)))
