"""A study as a Slurm job array of shards, and a job that reduces it once they have ended."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lcasim.errors import InputError, LcasimError
from lcasim.ownership import Outputs
from lcasim.simulation.queue import Queued, Submitted, most_shards, note_jobs, queued_jobs
from lcasim.simulation.runner import MAX_SHARDS, missing_work, shard_numbers
from lcasim.store.checkpoints import Checkpoints
from lcasim.store.manifest import MANIFEST
from lcasim.study.study import Study

SCRIPTS = ("slurm/shard.sh", "slurm/report.sh")

_FLAGS = "-[HOQsvW]*"  # sbatch's letters that take no value, and so can be run together
_WATCHED = ("--array", "--wrap", "--test-only", "--quiet")  # options that would upset a submission


class Array(NamedTuple):
    shards: int
    at_once: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Array":
        parts = re.fullmatch(r"(\d{1,9})(?:%0*([1-9]\d{0,8}))?", text.strip())
        if parts is None or not 1 <= int(parts[1]) <= MAX_SHARDS:
            raise InputError(
                f"--shards {text}: give a number from 1 to {MAX_SHARDS:,}, or such as 100%10 to run ten at a time."
            )
        return cls(int(parts[1]), int(parts[2]) if parts[2] else None)


@dataclass(frozen=True)
class Job:
    name: str  # of its script, within the folder
    script: str
    options: list[str]

    def command(self, folder: Path, after: Sequence[str] = ()) -> list[str]:
        """Options go to sbatch as arguments, so no shell ever reads them."""
        dependency = [f"--dependency=afterany:{':'.join(after)}"] if after else []
        return ["sbatch", "--parsable", *self.options, *dependency, str(folder / self.name)]

    def text(self, folder: Path, after: Sequence[str] = ()) -> str:
        command = shlex.join(self.command(folder, after)).replace("\n", "\n# ")
        return f"{self.script}# {command}\n\n"


@dataclass(frozen=True)
class Submission:
    folder: Path
    array: Job | None  # None if every missing replication is queued
    reducer: Job | None  # None if the one in the queue will do
    shards: list[int]
    division: str
    queued: list[Queued]  # from earlier submissions
    copies: dict[str, str]  # the name and text of the jobs' own copy of any hooks

    def __str__(self) -> str:
        """The scripts, each with the command that would submit it."""
        texts, after = [], [one.job.id for one in self.queued]
        if self.array:
            texts.append(self.array.text(self.folder))
            after.append("ARRAY_JOB_ID")
        if self.reducer:
            texts.append(self.reducer.text(self.folder, after))
        return "".join(texts)


def plan_submission(
    study: Study, folder: Path, array: Array, only: Sequence[str], sbatch_options: Sequence[str], retry_crashed: bool
) -> Submission:
    """Writes nothing. The jobs read the study and its hooks from the folder, so later edits cannot reach them."""
    folder = folder.resolve()
    options = list(_passed_on(sbatch_options))
    _refuse_too_many_shards(array)
    filters = sorted(f"--only={text}" for text in only)
    division = shlex.join([f"--shards={array.shards}", *filters])
    queued = queued_jobs(folder)
    _refuse_another_division(queued, division, folder)

    work = missing_work(study, only, Checkpoints(folder), retry_crashed)
    missing = set(np.unique(np.concatenate(shard_numbers(study, work, array.shards))).tolist())
    needed = sorted(missing.difference(*(one.shards for one in queued)))

    copies = {f"slurm/hooks-{study.hooks.checksum[:12]}.py": study.hooks.source} if study.hooks else {}
    run = ["run", str(folder / MANIFEST), "--out", str(folder), *filters]
    if retry_crashed:
        run.append("--retry-crashed")
    run += [f"--hooks={folder / name}" for name in copies]
    shard_command = f'{_lcasim_command(run)} --shard "$SLURM_ARRAY_TASK_ID/{array.shards}"'
    indices = _ranges(needed) + (f"%{array.at_once}" if array.at_once else "")
    shards = _job("shard", shard_command, folder, "%A_%a", [*options, f"--array={indices}"])
    reducer = _job("report", _lcasim_command(["report", str(folder)]), folder, "%j", options)

    reducer_is_last = bool(queued) and not queued[-1].job.division
    return Submission(
        folder,
        array=shards if needed else None,
        reducer=reducer if needed or not reducer_is_last else None,
        shards=needed,
        division=division,
        queued=queued,
        copies=copies,
    )


def _refuse_too_many_shards(array: Array) -> None:
    if (most := most_shards()) is not None and array.shards > most:
        raise InputError(
            f"--shards {array.shards}: this cluster's MaxArraySize allows {most:,} at most. "
            "Use fewer shards, and give each more CPUs or time."
        )


def _refuse_another_division(queued: list[Queued], division: str, folder: Path) -> None:
    for job, _ in queued:
        if job.division not in ("", division):
            raise InputError(
                f"Job {job.id} is still queued for {folder}, with {job.division}. "
                f"Submit with the same options, wait for it to end, or cancel it with: scancel {job.id}"
            )


def _lcasim_command(arguments: list[str]) -> str:
    # Without -P, a folder called lcasim where the job starts would be imported in place of this install.
    return shlex.join([sys.executable, "-P", "-m", "lcasim", *arguments])


def _job(name: str, command: str, folder: Path, log_pattern: str, options: list[str]) -> Job:
    script = (
        "#!/bin/sh\n"
        f"#SBATCH --job-name=lcasim-{name}\n"
        "#SBATCH --nodes=1\n"
        "#SBATCH --ntasks=1\n"
        "unset SLURM_CPUS_PER_TASK  # it may be inherited; SLURM_CPUS_ON_NODE is this job's own\n"
        f"exec {command}\n"
    )
    logs = str(folder / "slurm").replace("%", "%%")
    return Job(f"slurm/{name}.sh", script, [f"--output={logs}/{name}-{log_pattern}.log", *options])


def require_slurm() -> None:
    if shutil.which("sbatch") is None:
        raise LcasimError("There is no sbatch here. Submit from a Slurm login node, or see the scripts with --dry-run.")


def submit(submission: Submission) -> tuple[str | None, str]:
    """Returns the ids of the new array, if there is one, and of the reducing job."""
    folder = submission.folder
    jobs = [one.job for one in submission.queued]

    def queue(job: Job, division: str, after: Sequence[str] = ()) -> str:
        jobs.append(Submitted(*_sbatch(job, folder, after), str(folder), division))
        note_jobs(folder, jobs)
        return jobs[-1].id

    array = None
    if submission.array:
        for name, source in submission.copies.items():
            Outputs(folder).write(name, source)
        array = queue(submission.array, submission.division)
    if submission.reducer is None:
        return array, jobs[-1].id
    try:
        return array, queue(submission.reducer, "", after=[job.id for job in jobs])
    except LcasimError as error:
        queued = f" The array is queued as job {array}, and will not be queued twice." if array else ""
        raise LcasimError(f"{error}{queued}") from None


def _passed_on(options: Sequence[str]) -> Iterator[str]:
    """Reads options as sbatch does, which takes any start of a long name."""
    for option in options:
        name = option.partition("=")[0]
        meant = [full for full in _WATCHED if len(name) > 3 and full.startswith(name)]
        if meant == ["--quiet"]:  # it would hide the job's id, and sbatch's output is never shown anyway
            continue
        if meant or re.match(f"{_FLAGS}a", option):
            raise InputError(
                f"{option}: lcasim sets up the job array itself. Leave this option out. "
                "To run only ten shards at a time, write such as --shards 100%10."
            )
        not_quiet = re.sub(f"^{_FLAGS}", lambda letters: letters[0].replace("Q", ""), option)
        if not_quiet != "-":
            yield not_quiet


def _sbatch(job: Job, folder: Path, after: Sequence[str]) -> tuple[str, str]:
    """Returns the job's id and cluster."""
    Outputs(folder).write(job.name, job.script)
    environment = {name: value for name, value in os.environ.items() if name != "SBATCH_ARRAY_INX"}
    command = job.command(folder, after)
    done = subprocess.run(
        command, capture_output=True, text=True, stdin=subprocess.DEVNULL, env=environment, check=False
    )
    if (answer := re.search(r"^(\d+)(?:;(\S+))?$", done.stdout, re.MULTILINE)) is None:
        raise LcasimError(f"sbatch refused {job.name}: {done.stderr.strip()}\nCorrect its options and submit again.")
    return answer[1], answer[2] or ""


def _ranges(numbers: list[int]) -> str:
    """Rising numbers as --array takes them, such as 1-3,7."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and number == runs[-1][-1] + 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
