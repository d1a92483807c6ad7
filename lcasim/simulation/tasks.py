"""What a worker does: a run of one condition's replications."""

import time
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from lcasim.errors import LcasimError
from lcasim.simulation.replication import RAISED, failed_records, replicate
from lcasim.store.records import records_table
from lcasim.study.condition import Condition
from lcasim.versions import ENGINE, Engine


class Task(NamedTuple):
    condition: Condition
    replications: list[int]
    engine: Engine = ENGINE  # of the process that made the task


class Outcome(NamedTuple):
    records: pa.Table
    seconds: float  # of CPU
    error: str | None = None  # the first, if every fit raised one
    crashed: bool = False


def run_task(task: Task) -> Outcome:
    if task.engine != ENGINE:
        raise LcasimError("A worker has another version of lcasim. Install this one there, and run the command again.")
    _prepare_process()
    if hooks := task.condition.hooks:  # a worker that cannot load them is at fault, and not a replication
        hooks.load()
    began = time.thread_time()
    records = {number: replicate(task.condition, number) for number in task.replications}
    seconds = time.thread_time() - began
    problems = [record.figures.get("problem") or "" for own in records.values() for record in own]
    error = problems[0] if problems and all(problem.startswith(RAISED) for problem in problems) else None
    return Outcome(records_table(task.condition.fingerprint, records), seconds, error)


def crash_outcome(task: Task) -> Outcome:
    error = f"{RAISED}its worker died each time, perhaps for lack of memory"
    records = dict.fromkeys(task.replications, failed_records(task.condition, error))
    return Outcome(records_table(task.condition.fingerprint, records, crashed=True), 0.0, error, crashed=True)


@cache
def _prepare_process() -> None:
    threadpool_limits(1)  # threaded BLAS would fight the other workers for cores, and could sum in another order
    np.empty(30 << 20, np.uint8)  # once it has freed a block this large, glibc reuses smaller ones, with no page faults
