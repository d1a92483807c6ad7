"""Feeds replications to a pool in tasks of about equal length, and survives the death of workers."""

import heapq
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from typing import NamedTuple, TypeAlias

from lcasim.arrays import Integers
from lcasim.errors import LcasimError
from lcasim.simulation.pools import Pool
from lcasim.simulation.tasks import Outcome, Task, crash_outcome, run_task
from lcasim.study.condition import Condition

Work: TypeAlias = Sequence[tuple[Condition, Integers]]

_TASK_SECONDS = 0.5
_MOST_TASK_REPLICATIONS = 500
_MOST_DEATHS = 2  # of a worker that had nothing but the one replication


def replications_in(work: Work) -> int:
    return sum(len(numbers) for _, numbers in work)


class _Attempt(NamedTuple):
    task: Task
    alone: bool = False  # run with nothing else in the pool, so that a death can be blamed on it
    deaths: int = 0


class _Backlog:
    """Hands out the condition that is furthest behind, so that all advance together."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._queue = [(0.0, index, 0) for index, (_, numbers) in enumerate(work) if len(numbers)]
        self._costs: dict[str, tuple[float, int]] = {}  # seconds and replications so far
        self._left = replications_in(work)

    def __bool__(self) -> bool:
        return bool(self._queue)

    def take(self, workers: int) -> Task:
        _, index, first = heapq.heappop(self._queue)
        condition, numbers = self._work[index]
        seconds, count = self._costs.get(condition.fingerprint, (1.0, 0))
        # A large pool gets longer tasks, so that its one dispatcher keeps up; all get shorter ones near the end.
        affordable = _TASK_SECONDS * max(1, workers / 16) * count / max(seconds, 1e-9)
        fair_share = self._left / (3 * workers)
        size = max(1, int(min(affordable, fair_share, 16 * count, _MOST_TASK_REPLICATIONS)))
        taken = numbers[first : first + size].tolist()
        self._left -= len(taken)
        if first + size < len(numbers):
            heapq.heappush(self._queue, ((first + size) / len(numbers), index, first + size))
        return Task(condition, taken)

    def note_cost(self, task: Task, outcome: Outcome) -> None:
        seconds, count = self._costs.get(task.condition.fingerprint, (0.0, 0))
        self._costs[task.condition.fingerprint] = seconds + outcome.seconds, count + len(task.replications)


def dispatch(work: Work, pool: Pool) -> Iterator[tuple[Task, Outcome] | None]:
    """Yields each finished task, and None every so often while it waits."""
    backlog = _Backlog(work)
    suspects: deque[_Attempt] = deque()  # tasks that were running when a worker died
    running: dict[Future[Outcome], _Attempt] = {}
    if backlog:
        run_miniature(work, pool, [1])  # one worker compiles the kernels, and the rest then find them in the cache
    while backlog or suspects or running:
        pool.check()
        while attempt := _next_attempt(backlog, suspects, running.values(), pool.workers):
            running[pool.submit(run_task, attempt.task)] = attempt
        done, _ = wait(running, timeout=1, return_when=FIRST_COMPLETED)
        yield None
        for future in done:
            attempt = running.pop(future)
            task = attempt.task
            if not _lost_its_worker(future, pool):
                backlog.note_cost(task, future.result())
                yield task, future.result()
            elif not attempt.alone:
                suspects.append(_Attempt(task, alone=True))
            elif half := len(task.replications) // 2:
                halves = task.replications[:half], task.replications[half:]
                suspects.extend(_Attempt(Task(task.condition, numbers), alone=True) for numbers in halves)
            elif attempt.deaths + 1 < _MOST_DEATHS:
                suspects.append(attempt._replace(deaths=attempt.deaths + 1))
            else:
                yield task, crash_outcome(task)


def _next_attempt(
    backlog: _Backlog, suspects: deque[_Attempt], running: Collection[_Attempt], workers: int
) -> _Attempt | None:
    """None if there is nothing to start just now."""
    if suspects:
        return None if running else suspects.popleft()
    has_room = len(running) < 2 * workers and not any(attempt.alone for attempt in running)
    return _Attempt(backlog.take(workers)) if backlog and has_room else None


def run_miniature(work: Work, pool: Pool, replications: list[int]) -> Outcome:
    """Of the first condition that has work."""
    condition = next(condition for condition, numbers in work if len(numbers))
    for _ in range(3):
        future = pool.submit(run_task, Task(condition.miniature(), replications))
        while not wait([future], timeout=1).done:
            pool.check()
        if not _lost_its_worker(future, pool):
            return future.result()
    raise LcasimError("The workers die as they start. Give them more memory, or use fewer with --jobs.")


def _lost_its_worker(future: Future[Outcome], pool: Pool) -> bool:
    """Any other failure is the machine's, since a task records the errors of its replications."""
    error = CancelledError() if future.cancelled() else future.exception()
    if error is None:
        return False
    if pool.lost_worker(error):
        return True
    pool.check(thoroughly=True)
    if isinstance(error, LcasimError):
        raise LcasimError(str(error))
    if isinstance(error, MemoryError):
        cause = "A worker ran out of memory. Give the job more, or use fewer workers with --jobs"
    elif isinstance(error, OSError):
        cause = f"A worker's machine failed it: {error}. Mend that"
    else:
        cause = f"A task could not run: {error!r}. Check that the workers have this version of lcasim"
    raise LcasimError(f"{cause}, then run the same command again. Finished work is kept.")
