"""`lcasim submit`, against stand-ins for Slurm's commands and, if LCASIM_TEST_SLURM is set, against a real Slurm."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from conftest import wait_until

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Slurm's jobs are shell scripts")
real = pytest.mark.skipif(not os.environ.get("LCASIM_TEST_SLURM"), reason="this submits jobs to the cluster")

STAND_INS = {
    "sbatch": 'printf "%s\\n" "$@" >> "$0.log"; echo "$((40 + $(grep -c parsable "$0.log")));cluster"',
    "squeue": 'for word; do case $word in --jobs=*) cat "$0.${word#*=}" 2>/dev/null;; esac; done; exit 0',
    "scontrol": "echo 'MaxArraySize            = 11'",
}


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """Jobs are numbered from 41. What squeue says of job N is in the file squeue.N."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name, body in STAND_INS.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "it's a $(touch x) 5% folder"


@pytest.fixture
def submit(cli, small_study, out):
    return lambda *words, status=0: cli("submit", small_study, "--out", out, "--shards=3", *words, status=status)


@pytest.fixture
def decoy(tmp_path, monkeypatch):
    """Jobs start beside a folder called lcasim, and with another job's CPU count."""
    (tmp_path / "lcasim").mkdir()
    (tmp_path / "lcasim" / "__init__.py").write_text("raise SystemExit('the wrong code')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")


def given_to_sbatch(slurm):
    return (slurm / "sbatch.log").read_text().splitlines()


def test_the_scripts_run_only_missing_shards_and_quote_everything(submit, slurm, decoy, out, reference, tmp_path):
    assert "#SBATCH" in submit("--dry-run").stdout
    assert not out.exists()
    submit("--", "--comment=a; b")
    assert {"--array=1-3", "--comment=a; b", "--dependency=afterany:41"} <= set(given_to_sbatch(slurm))

    def run_script(name, number=0):
        environment = os.environ | {"SLURM_ARRAY_TASK_ID": str(number), "SLURM_CPUS_ON_NODE": "1"}
        subprocess.run(["sh", out / "slurm" / name], env=environment, check=True)

    run_script("shard.sh", 2)
    assert "--array=1,3" in submit("--dry-run").stdout
    run_script("shard.sh", 1), run_script("shard.sh", 3), run_script("report.sh")
    assert pq.read_table(out / "fits.parquet") == reference[6]
    assert not (tmp_path / "x").exists()


def test_a_job_does_not_inherit_a_cpu_count(submit, slurm, decoy, out):
    submit()
    setup = (out / "slurm" / "shard.sh").read_text().partition("exec ")[0]
    assert subprocess.check_output(["sh", "-c", f'{setup}echo "${{SLURM_CPUS_PER_TASK-none}}"'], text=True) == "none\n"


def test_submitting_again_queues_only_what_is_not_queued(submit, slurm):
    submit()
    (slurm / "squeue.41").write_text("1|RUNNING\n2|PENDING\n3|PENDING\n")
    (slurm / "squeue.42").write_text("N/A|PENDING\n")
    before = given_to_sbatch(slurm)
    assert "Job 41 is already queued" in submit().stdout
    assert "scancel 41" in submit("--shards=4", status=2).stderr
    assert "scancel 41" in submit("--replications=9", status=2).stderr
    assert "seed: was 5" in submit("--set=seed=6", status=2).stderr
    assert given_to_sbatch(slurm) == before
    (slurm / "squeue.41").write_text("1|RUNNING\n2|COMPLETING\n3|PENDING\n")
    submit()
    assert {"--array=2", "--dependency=afterany:41:42:43"} <= set(given_to_sbatch(slurm))


@pytest.mark.parametrize("option", ["--array=1-2", "--arr=1-2", "-a1", "-Ha1", "--wrap=ls", "--test"])
def test_the_array_is_lcasims_however_it_is_spelled(submit, slurm, option):
    assert "sets up the job array itself" in submit("--", option, status=2).stderr


def test_quiet_is_dropped_and_a_throttle_is_passed_on(submit, slurm):
    submit("--shards=3%2", "--", "--quiet", "--qui", "-Q", "-QH", "--qos=long", "-JQ")
    assert given_to_sbatch(slurm)[2:6] == ["-H", "--qos=long", "-JQ", "--array=1-3%2"]


def test_too_many_shards_are_refused_with_the_limit(submit, slurm, out):
    assert "MaxArraySize allows 10 at most" in submit("--shards=11", status=2).stderr
    assert not out.exists()


@real
def test_on_a_real_slurm(submit, decoy, out, reference):
    def ask(*command):
        return subprocess.check_output(command, text=True)

    def tasks(jobs):
        return ask("squeue", "--noheader", "--array", "--format=%i", f"--jobs={','.join(jobs)}").split()

    most = int(re.search(r"MaxArraySize\s*= (\d+)", ask("scontrol", "show", "config"))[1])
    assert "MaxArraySize" in submit(f"--shards={most}", status=2).stderr
    held = ["--shards=3%1", "--", "--hold", "--quiet", "--exclusive"]
    jobs = re.findall(r"Job (\d+)", submit(*held).stdout)
    try:
        assert "ArrayTaskThrottle=1" in ask("scontrol", "show", "job", jobs[0])
        assert re.findall(r"Job (\d+)", submit(*held).stdout) == jobs
        assert "seed: was 5" in submit("--set=seed=6", *held, status=2).stderr
        ask("scancel", f"{jobs[0]}_2")
        wait_until(lambda: len(tasks(jobs)) == 3)
        again = submit(*held).stdout
        assert "runs 1 of 3 shards" in again
        jobs = sorted({*jobs, *re.findall(r"Job (\d+)", again)})
        ask("scontrol", "release", ",".join(jobs))
        wait_until(lambda: not tasks(jobs), seconds=600)
    finally:
        subprocess.run(["scancel", *jobs], check=False)
    assert pq.read_table(out / "fits.parquet") == reference[6]
    probe = (out / "slurm" / "shard.sh").read_text().partition("exec ")[0]
    count = "import lcasim.simulation.pools as p, os; print(p.available_cpus(), os.environ['SLURM_CPUS_ON_NODE'])"
    probe += shlex.join([sys.executable, "-P", "-c", count])
    subprocess.run(["sbatch", "--wait", "--exclusive", "--output=cpus.txt"], input=probe, text=True, check=True)
    workers, allocated = Path("cpus.txt").read_text().split()
    assert workers == allocated
