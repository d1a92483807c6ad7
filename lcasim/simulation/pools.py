"""Where tasks run: joblib's worker processes on this machine, or a Dask cluster."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing, contextmanager, suppress
from typing import Any, Protocol

from lcasim.errors import InputError, LcasimError
from lcasim.startup import start_lean

# In the order tried: Slurm, Grid Engine, PBS Pro, Torque, LSF.
_ALLOCATIONS = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NSLOTS", "NCPUS", "PBS_NUM_PPN", "LSB_DJOB_NUMPROC")
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# Otherwise glibc maps and unmaps each large temporary array, which costs a tenth of a replication.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
_MOST_ON_WINDOWS = 60  # it waits on no more processes at once


class Pool(Protocol):
    @property
    def workers(self) -> int: ...

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]: ...

    def lost_worker(self, error: BaseException) -> bool:
        """Whether a task failed because its worker died. The pool then takes new tasks as before."""
        ...

    def check(self, thoroughly: bool = False) -> None:
        """Raises if the pool as a whole has failed. Called often, so it may skip the check unless `thoroughly`."""
        ...

    def close(self) -> None: ...


@contextmanager
def open_pool(jobs: int | None, scheduler: str | None = None) -> Iterator[Pool]:
    pool: Pool = DaskPool(scheduler) if scheduler else ProcessPool(jobs or available_cpus())
    with closing(pool):
        yield pool


def available_cpus() -> int:
    """The CPUs that this process may use, within its batch job's allocation."""
    from joblib import cpu_count

    allocated = (int(os.environ[name]) for name in _ALLOCATIONS if os.environ.get(name, "").isdecimal())
    return max(1, min(cpu_count(), next(allocated, cpu_count())))


class ProcessPool:
    def __init__(self, workers: int) -> None:
        self.workers = min(workers, _MOST_ON_WINDOWS) if os.name == "nt" else workers
        self._executor: Any = None

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        from joblib.externals.loky import ProcessPoolExecutor

        while True:
            self._executor = self._executor or ProcessPoolExecutor(
                self.workers, initializer=_start_worker, initargs=(os.getpid(),), env=_ONE_THREAD | _KEEP_FREED_MEMORY
            )
            try:
                return self._executor.submit(function, *arguments)
            except BrokenExecutor:
                self.close()

    def lost_worker(self, error: BaseException) -> bool:
        return isinstance(error, BrokenExecutor)

    def check(self, thoroughly: bool = False) -> None:
        pass

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)
        self._executor = None


def _start_worker(parent: int) -> None:
    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    start_lean()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides how to stop
    if os.name == "posix":
        threading.Thread(target=follow_parent, daemon=True).start()
    import lcasim.simulation.tasks  # noqa: F401  (while the first worker warms the cache)


class DaskPool:
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("--scheduler needs Dask. Install lcasim with its extra: pip install '.[dask]'.") from None
        try:
            self._client = distributed.Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"--scheduler {address}: {error}. Check that a Dask scheduler listens there.") from None
        self._killed = distributed.KilledWorker
        self._log = logging.getLogger("distributed.client")
        self._log.addFilter(_without_traceback)
        self._executor = self._client.get_executor(pure=False)
        self._address = address
        self._counted_at = -float("inf")
        self._threads: int | None = None

    @property
    def workers(self) -> int:
        return max(1, self._threads or 0)

    def check(self, thoroughly: bool = False) -> None:
        """Counts the workers afresh now and then, as a cluster may grow or shrink."""
        if self._client.status == "running" and not thoroughly and time.monotonic() < self._counted_at + 2:
            return
        try:
            if self._client.status != "running":
                raise ConnectionError
            threads = sum(self._client.nthreads().values())
        except Exception:  # Dask reports a lost connection by many types
            raise LcasimError(
                f"The Dask scheduler at {self._address} has gone. Finished work is kept: "
                "start one and run the command again."
            ) from None
        if not threads and self._threads != 0:
            lost = "Every Dask worker has gone. " if self._threads else ""
            logging.getLogger("lcasim").warning("%sWaiting for workers to join %s.", lost, self._address)
        self._counted_at, self._threads = time.monotonic(), threads

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        try:
            return self._executor.submit(function, *arguments)
        except Exception:
            self.check(thoroughly=True)
            raise

    def lost_worker(self, error: BaseException) -> bool:
        return isinstance(error, self._killed)

    def close(self) -> None:
        with suppress(Exception):  # with the scheduler gone, there is nothing left to cancel
            self._executor.shutdown(wait=False)
        self._client.close()
        self._log.removeFilter(_without_traceback)


def _without_traceback(record: logging.LogRecord) -> bool:
    """Dask's client logs one for a lost connection, which `check` puts into words."""
    return not record.exc_info
