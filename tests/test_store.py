"""Parts on disk, and runs stored by the first release."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal
from stored import SLOPE, contents, fit, store

import lcasim
from lcasim import files
from lcasim.store import checkpoints, parts
from lcasim.store.checkpoints import Checkpoints
from lcasim.store.parts import PartWriter
from lcasim.store.records import RECORDS, records_table
from lcasim.versions import ENGINE

FORMAT_1 = Path(__file__).parent / "format1"
OLD_RUNS = sorted(path.parent.name for path in FORMAT_1.glob("*/run.json"))


def add(writer, condition, *numbers):
    writer.add(records_table(condition, {n: [fit(1), fit(estimates={SLOPE: (n, 1)})] for n in numbers}))


def numbers_in(batches):
    return [(place, number) for place, records in batches for number in records["replication"].to_pylist()[::2]]


@pytest.fixture
def old_run(tmp_path):
    return lambda name: shutil.copytree(FORMAT_1 / name, tmp_path / name)


def test_a_part_past_its_size_limit_is_kept_and_another_begun(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 300_000)
    monkeypatch.setattr(parts, "_GROUP_BYTES", 2000)
    monkeypatch.setattr(checkpoints, "WINDOW_BYTES", 1)
    writer, seen = PartWriter(tmp_path, ["a", "b"]), {}
    for first in np.random.default_rng(0).permutation(np.arange(1, 1201, 40)).tolist():
        for condition in "ba":
            add(writer, condition, *range(first, first + 40))
            writer.save_if_due()
        assert all(seen.setdefault(path, content) == content for path, content in contents(tmp_path).items())
    writer.finish()
    assert 3 <= len(contents(tmp_path)) <= 8
    expected = [(0, number) for number in range(1, 1201)] + [(1, number) for number in range(1, 1101)]
    assert numbers_in(Checkpoints(tmp_path).batches([("a", 5000), ("b", 1100)])) == expected


def test_many_saves_leave_few_files_and_then_one(tmp_path, monkeypatch):
    clock = iter(range(0, 10**9, 100))
    monkeypatch.setattr(parts, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    writer = PartWriter(tmp_path, ["a"])
    for number in range(1, 32):
        add(writer, "a", number)
        writer.save_if_due()
        assert len(contents(tmp_path)) == number.bit_count()
    assert Checkpoints(tmp_path).total() == 31
    writer.finish()
    assert (len(contents(tmp_path)), Checkpoints(tmp_path).total()) == (1, 31)


def test_a_reader_follows_a_part_into_its_successor(tmp_path):
    writer = PartWriter(tmp_path, ["a"])
    add(writer, "a", 1, 2)
    writer.save_if_due()
    reader = Checkpoints(tmp_path)
    add(writer, "a", 3)
    writer.finish()
    assert numbers_in(reader.batches([("a", 2)])) == [(0, 1), (0, 2)]


def test_a_column_that_a_part_lacks_reads_as_null(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(parts, "RECORDS", RECORDS.remove(RECORDS.get_field_index("entropy")))
        earlier.setattr("stored.records_table", lambda *given: records_table(*given).drop_columns("entropy"))
        store(tmp_path, [[fit(entropy=0.9)]])
    assert lcasim.reduce(tmp_path, html=False).fits["entropy"].to_pylist() == [None]


@pytest.mark.parametrize("fault", ["stale handle on NFS", "file held open on Windows"])
def test_a_passing_fault_is_tried_again(tmp_path, monkeypatch, fault):
    error = OSError(errno.ESTALE if "NFS" in fault else errno.EACCES, fault)
    error.winerror = 32 if "Windows" in fault else None
    monkeypatch.setattr(files, "_PAUSES", (0, 0))
    for owner, name in ((Path, "read_bytes"), (Path, "replace"), (os, "fsync")):
        calls = iter(range(10**6))

        def every_other(*arguments, real=getattr(owner, name), calls=calls):  # noqa: B008
            if next(calls) % 2 == 0:
                raise error
            return real(*arguments)

        monkeypatch.setattr(owner, name, every_other)
    assert len(lcasim.reduce(store(tmp_path, [[fit()]]), html=False).fits) == 1


@pytest.mark.parametrize("name", OLD_RUNS)
def test_a_run_of_format_1_reports_the_same_tables(old_run, name):
    folder = old_run(name)
    results = lcasim.reduce(folder, html=name == "every-key")
    for path in (FORMAT_1 / name).glob("*.parquet"):
        then, now = pq.read_table(path), pq.read_table(folder / path.name)
        for column in then.column_names:
            if then[column] != now[column]:
                assert then[column].type == "double", column
                np.testing.assert_allclose(now[column].to_numpy(), then[column].to_numpy(), 1e-12, 1e-12)
    assert len(results.estimates) >= sum(results.recovery["replications"].to_pylist()) > 0
    assert (folder / "run.json").read_bytes() == (FORMAT_1 / name / "run.json").read_bytes()


def test_a_run_of_format_1_is_read_but_not_added_to(cli, old_run):
    folder = old_run("stepwise")
    before = contents(folder)
    assert "version 1 of the estimator" in cli("run", folder / "run.json", "--out", folder, status=2).stderr
    assert "Partial run: 4 of 8" in cli("status", folder).stdout
    assert contents(folder) == before


def test_a_new_criterion_applies_to_old_runs_and_reading_needs_no_engine(old_run):
    code = (
        "import sys; from lcasim.cli import main; from lcasim.selection.criteria import CRITERIA\n"
        "CRITERIA['mine'] = lambda t: t.deviance + 7 * t.p + t.uncertainty\n"
        "for command in ('report', 'status'): main([command, sys.argv[1]], standalone_mode=False)\n"
        "assert not {'numba', 'lcasim.mixture', 'lcasim.estimation', 'lcasim.study.schema'} & set(sys.modules)"
    )
    folder = old_run("profiles")
    subprocess.run([sys.executable, "-c", code, folder], check=True, stdout=subprocess.DEVNULL)
    fits = pq.read_table(folder / "fits.parquet").to_pandas()
    np.testing.assert_allclose(fits["mine"], fits["clc"] / 2 - fits["loglik"] + 7 * fits["parameters"])
    assert "mine" in pq.read_table(folder / "enumeration.parquet")["criterion"].to_pylist()


def test_the_generator_still_gives_the_first_releases_data():
    """If this has to change, raise the generator's version."""
    assert ENGINE.generator == 1
    then = pyarrow.csv.read_csv(FORMAT_1 / "every-key-replication-2.csv")
    now = lcasim.generate(FORMAT_1 / "every-key" / "run.json", 2)
    assert sorted(now.column_names) == sorted(then.column_names)
    assert_frame_equal(now.select(then.column_names).to_pandas(), then.to_pandas(), check_dtype=False, rtol=1e-12)


def test_the_estimator_still_finds_the_first_releases_maxima(inline, tmp_path):
    """If this has to change, raise the estimator's version."""
    assert ENGINE.estimator == 2
    now = lcasim.run(FORMAT_1 / "stepwise" / "run.json", tmp_path, only=["sample_size=500"], html=False).fits
    then = pq.read_table(FORMAT_1 / "stepwise" / "fits.parquet")
    np.testing.assert_allclose(
        now.select(["loglik", "bic"]).to_pandas(), then.select(["loglik", "bic"]).to_pandas(), 1e-6
    )


def test_a_later_format_is_refused_by_name(cli, tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": 99}))
    assert "Upgrade lcasim" in cli("status", tmp_path, status=2).stderr
