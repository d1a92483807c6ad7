"""What a study holds and what it would cost, before it is run."""

import time
from collections.abc import Sequence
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


class Preview(NamedTuple):
    population: pa.Table
    identification: list[str]  # a line for each model and class count that is not identified
    cpu_seconds: float
    trials: int  # the replications timed
    errors: list[str]  # that the trial's fits and hooks raised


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
    separations: dict[str, dict[str, Any]] = {}
    verdicts: dict[tuple[Model, int], str | None] = {}
    rows = []
    with progress_bar(len(conditions), "preview" if progress else None, "condition", delay=2) as bar:
        for condition in conditions:
            design = str(condition.settings["population"] | {"n": None})  # n changes none of these figures
            if design not in separations:
                separations[design] = separation(condition.population)
            rows.append(condition.levels | separations[design])
            fits = [
                (model, classes) for model in condition.models for classes in model.class_counts(condition.plan.classes)
            ]
            for model, classes in fits:
                if (model, classes) not in verdicts:
                    reason = unidentified(model.first, classes)
                    verdicts[model, classes] = (
                        reason and f"{model.name} with {classes} classes ({condition}): {reason}."
                    )
            bar.update()
    table = pa.Table.from_pylist(rows, study.schema(POPULATION))
    with threadpool_limits(1):  # as in a worker, and the caller gets its own setting back
        seconds, trials, errors = _trial(conditions, study.replications)
    return Preview(
        table, list(filter(None, verdicts.values())), seconds * len(conditions) * study.replications, trials, errors
    )


def _trial(conditions: list[Condition], replications: int) -> tuple[float, int, list[str]]:
    """Runs the conditions in a shuffled order for a few seconds: the mean cost, the replications, and their errors."""
    run_task(Task(conditions[0].miniature(), [1]))
    order = np.random.default_rng(0).permutation(len(conditions)).tolist()
    costs: dict[int, list[float]] = {}
    errors: list[str] = []
    deadline = time.monotonic() + _TRIAL_SECONDS
    for index, replication in ((index, number) for number in range(1, min(replications, 20) + 1) for index in order):
        outcome = run_task(Task(conditions[index], [replication]))
        costs.setdefault(index, []).append(outcome.seconds)
        errors += [problem for problem in outcome.records["problem"].to_pylist() if str(problem).startswith(RAISED)]
        if time.monotonic() > deadline:
            break
    mean = float(np.mean([np.mean(seconds) for seconds in costs.values()]))
    return mean, sum(map(len, costs.values())), list(dict.fromkeys(errors))
