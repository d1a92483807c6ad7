"""However a study is split, stopped or resumed, its fits are the same."""

import errno
import os
import random
import signal
import time
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from conftest import wait_until

from lcasim.simulation import pools, tasks
from lcasim.store.checkpoints import Checkpoints
from lcasim.study.condition import Condition

LONGER = ["--replications", 40]
posix = pytest.mark.skipif(os.name != "posix", reason="it needs process groups")


@pytest.fixture
def study(small_study):
    return small_study


@pytest.fixture
def run(cli, study, tmp_path):
    return lambda *options, status=0: cli("run", study, "--out", tmp_path, "--no-html", *options, status=status)


@pytest.fixture
def break_generator(monkeypatch):
    """Makes one replication, or all, raise an error."""
    real = Condition.generate

    def raising(error, only=None):
        def generate(condition, number):
            if error and only in (None, number):
                raise error
            return real(condition, number)

        monkeypatch.setattr(Condition, "generate", generate)

    return raising


def fits(folder):
    return pq.read_table(folder / "fits.parquet")


def finished(folder):
    return Checkpoints(folder).total()


def test_two_workers(run, reference, tmp_path):
    run("--jobs", 2)
    assert fits(tmp_path) == reference[6]


def test_three_shards_in_any_order_and_a_partial_report(cli, run, reference, inline, tmp_path):
    run("--shard", "3/3")
    assert "Partial run: 8 of 24" in cli("status", tmp_path).stdout
    assert "Partial run" in cli("report", tmp_path).stdout
    assert set(pq.read_table(tmp_path / "enumeration.parquet")["replications"].to_pylist()) == {2}
    for shard in ("1/3", "1/2", "2/3"):
        run("--shard", shard)
    assert "Complete" in cli("report", tmp_path).stdout
    assert fits(tmp_path) == reference[6]


def test_shards_at_once(cli, spawn, study, reference, tmp_path):
    shards = [spawn("run", study, "--out", tmp_path, "--jobs=1", f"--shard={number}/3") for number in (1, 2, 3)]
    assert [shard.wait() for shard in shards] == [0, 0, 0]
    cli("report", tmp_path)
    assert fits(tmp_path) == reference[6]


def test_filters_more_replications_and_new_levels_keep_what_is_done(run, reference, inline, tmp_path):
    run("--set", "factors.size=[200]", "--only", "quality=low", "--replications", 2)
    assert "2 of 24 replications are already done" in run().stderr
    assert fits(tmp_path) == reference[6]
    run("--replications", 1)
    assert "24 of 24 replications are already done" in run().stderr


@posix
def test_killed_at_random_moments(run, spawn, study, reference, tmp_path):
    moments = random.Random(1)
    for _ in range(3):
        before = finished(tmp_path)
        process = spawn("run", study, "--out", tmp_path, "--jobs=2", *LONGER)
        wait_until(lambda before=before, process=process: finished(tmp_path) > before or process.poll() is not None)
        time.sleep(moments.uniform(0, 0.3))
        process.kill()
        process.communicate()  # returns once the orphaned workers have gone too
    run(*LONGER)
    for table in (study.parent / "one").glob("*.parquet"):
        assert pq.read_table(tmp_path / table.name) == pq.read_table(table)


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_says_how_to_go_on(spawn, study, tmp_path, number):
    process = spawn("run", study, "--out", tmp_path, "--replications=5000")
    wait_until(lambda: finished(tmp_path))
    os.killpg(process.pid, number)
    errors = process.communicate(timeout=30)[1]
    assert process.returncode == 1
    assert "Run the same command again" in errors
    assert "Traceback" not in errors


@posix
def test_a_killed_worker_is_replaced(spawn, study, reference, tmp_path):
    import psutil

    process = spawn("run", study, "--out", tmp_path, "--jobs=2", "--no-html", *LONGER)
    wait_until(lambda: finished(tmp_path))
    next(child for child in psutil.Process(process.pid).children() if "LokyProcess" in str(child.cmdline())).kill()
    assert process.wait() == 0
    assert fits(tmp_path) == reference[LONGER[1]]


def test_dask_says_when_its_workers_and_then_its_scheduler_have_gone(spawn, dask, study, tmp_path):
    scheduler, address, start_worker = dask
    worker = start_worker()
    process = spawn("run", study, "--out", tmp_path, "--scheduler", address, "--replications=5000")
    wait_until(lambda: finished(tmp_path) > 40)
    worker.kill()
    assert any("Every Dask worker has gone" in line for line in process.stderr)
    scheduler.kill()
    errors = process.communicate(timeout=100)[1]
    assert process.returncode == 1
    assert f"The Dask scheduler at {address} has gone" in errors
    assert "Traceback" not in errors, errors


def test_dask_with_a_killed_worker(spawn, dask, study, reference, tmp_path):
    _, address, start_worker = dask
    workers = [start_worker(), start_worker()]
    process = spawn("run", study, "--out", tmp_path, "--scheduler", address, "--no-html", *LONGER)
    wait_until(lambda: finished(tmp_path) > 10)
    workers[0].kill()
    assert process.wait() == 0
    assert fits(tmp_path) == reference[LONGER[1]]


def test_a_replication_that_kills_its_worker_is_no_result_and_can_be_retried(cli, run, reference, inline, tmp_path):
    inline.deadly = {4}
    assert "Workers died on 2 replications" in run("--shard=2/2", "--only=size=120", status=1).stderr
    assert "Workers died on 4 replications" in run(status=1).stderr
    assert fits(tmp_path) == reference[6].filter(reference[6]["replication"].to_numpy() != 4)
    assert set(pq.read_table(tmp_path / "enumeration.parquet")["replications"].to_pylist()) == {5}
    assert "Partial run: 20 of 24" in cli("report", tmp_path).stdout
    assert "add --retry-crashed" in cli("status", tmp_path).stdout
    assert "--replication 4 --only size=120 --only quality=high" in cli("status", tmp_path).stdout
    assert "loglik" in cli("replay", tmp_path, "--replication=4", "--only=size=120", "--only=quality=high").stdout
    inline.deadly = set()
    run("--retry-crashed")
    assert fits(tmp_path) == reference[6]


def test_a_condition_whose_workers_all_died_has_no_rows(run, inline, tmp_path):
    run("--replications=1", "--only=size=120")
    inline.submit = partial(submit_unless_large, inline.submit)
    run("--replications=1", status=1)
    assert set(pq.read_table(tmp_path / "enumeration.parquet")["size"].to_pylist()) == {120}


def submit_unless_large(submit, function, task):
    def die(_):
        raise ChildProcessError

    return submit(die if task.condition.population.n == 200 else function, task)


def test_the_last_few_errors_are_stored_only_if_the_install_works(run, inline, break_generator, tmp_path):
    run("--replications=3")
    break_generator(RuntimeError("a broken install"))
    assert "Every fit of 4 replications failed" in run("--replications=4", status=1).stderr
    assert finished(tmp_path) == 12
    break_generator(ZeroDivisionError(), only=4)
    assert "Complete: 16 of 16" in run("--replications=4").stdout


def test_a_replication_that_raises_is_counted_and_never_redrawn(run, inline, break_generator, tmp_path):
    break_generator(ZeroDivisionError(), only=2)
    assert "ZeroDivisionError" in run().stdout
    rows = pq.read_table(tmp_path / "classification.parquet").to_pylist()
    assert {(row["replications"], row["failed"]) for row in rows} == {(5, 1)}


@pytest.mark.parametrize(
    ("fault", "only", "said"),
    [
        (MemoryError(), 3, "ran out of memory"),
        (OSError(errno.EIO, "Input/output error"), 3, "Input/output error"),
        (RuntimeError("a broken install"), None, "Every fit of 24 replications failed"),
    ],
)
def test_the_machines_faults_are_never_results(run, inline, break_generator, reference, tmp_path, fault, only, said):
    break_generator(fault, only)
    assert said in run(status=1).stderr
    break_generator(None)
    run()
    assert fits(tmp_path) == reference[6]


def test_power_never_counts_a_fault_as_a_wrong_choice(cli, study, inline, break_generator):
    inline.deadly = {4}
    one_search = ["power", study, "--only=quality=high", "--set=models={plain: {}}"]
    assert "Workers died" in cli(*one_search, status=1).stderr
    break_generator(RuntimeError("a broken install"))
    assert "Every fit" in cli(*one_search, status=1).stderr


def test_a_worker_with_another_engine_is_refused(run, inline, monkeypatch):
    monkeypatch.setattr(tasks, "ENGINE", tasks.ENGINE._replace(estimator=99))
    assert "another version of lcasim" in run(status=1).stderr


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-500], lambda data: b"", lambda data: data[:999] + b"?" + data[1000:]]
)
def test_a_damaged_checkpoint_is_redone(run, reference, inline, tmp_path, damage):
    run()
    (path,) = (tmp_path / "checkpoints").iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert finished(tmp_path) == 0
    assert "is damaged" in run().stderr
    assert fits(tmp_path) == reference[6]
    assert "is damaged" not in run().stderr


def test_a_full_disk_loses_nothing_that_was_saved(run, reference, inline, monkeypatch, tmp_path):
    run("--replications", 3)
    real = Path.write_bytes

    def fill_up(path, content):
        real(path, content[:4000])
        if len(content) > 4000 and path.parent.name == "checkpoints":
            raise OSError(errno.ENOSPC, "full")
        return real(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        assert "No space left on device" in run(status=1).stderr
    assert finished(tmp_path) >= 12
    assert "damaged" not in run().stderr
    assert fits(tmp_path) == reference[6]


@pytest.mark.parametrize(
    ("override", "named"),
    [
        ("seed=6", "seed: was 5, is now 6"),
        ("population.classes.shares=[2, 1]", "population.classes.shares: was [1.0, 1.0], is now [2.0, 1.0]"),
        ("factors.quality.low=0.5", "thresholds: was [-1.0, 1.0], is now [-0.5, 0.5]"),
        ("enumeration.tests=[]", "enumeration.tests"),
    ],
)
def test_an_edited_study_is_not_mixed_in(run, inline, tmp_path, override, named):
    run("--replications", 1)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert named in run("--set", override, status=2).stderr
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}


def test_workers_follow_the_allocation(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "1")
    assert pools.available_cpus() == 1
