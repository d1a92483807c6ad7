import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner
from hypothesis import settings
from support import SMALL_STUDY, InlinePool
from threadpoolctl import threadpool_limits

import lcasim
from lcasim.cli import main
from lcasim.simulation import pools

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")
threadpool_limits(1)


def wait_until(ready, seconds=120):
    deadline = time.monotonic() + seconds
    while not ready():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="session")
def small_study(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "s.yaml"
    path.write_text(SMALL_STUDY)
    return path


@pytest.fixture(scope="session")
def reference(small_study):
    """The fits of an uninterrupted run of the small study on one worker, by the number of replications."""
    study = lcasim.load_study(small_study, replications=40)
    fits = lcasim.run(study, small_study.parent / "one", jobs=1, html=False).fits
    return {count: fits.filter(fits["replication"].to_numpy() <= count) for count in (6, 40)}


@pytest.fixture
def inline(monkeypatch):
    """Runs a study's tasks in this process."""
    pool = InlinePool()
    monkeypatch.setattr(pools, "ProcessPool", lambda workers: pool)
    return pool


@pytest.fixture
def cli():
    """Runs a command in this process, and checks its exit status."""

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(main, [str(word) for word in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def spawn():
    """Starts a Python module as a process group of its own, and ends it after the test."""
    started = []

    def start(*arguments, module="lcasim", **options):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, start_new_session=True, **pipes | options))
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            for member in (*psutil.Process(process.pid).children(recursive=True), process):
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()


@pytest.fixture
def dask(spawn, tmp_path):
    """A scheduler on loopback, and a function that starts a worker."""
    local, quiet = (
        ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"],
        {"stderr": subprocess.DEVNULL},
    )
    found_at = tmp_path / "scheduler.json"
    scheduler = spawn(
        *local, "--port=0", f"--scheduler-file={found_at}", module="distributed.cli.dask_scheduler", **quiet
    )
    wait_until(lambda: found_at.exists() and found_at.read_text().endswith("}"))
    address = json.loads(found_at.read_text())["address"]
    worker = [address, *local, "--nthreads=1", "--no-nanny"]
    return scheduler, address, lambda: spawn(*worker, module="distributed.cli.dask_worker", **quiet)


@pytest.fixture
def write(tmp_path):
    def write_file(name, content, encoding="utf-8"):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return tmp_path / name

    return write_file
