"""What Slurm allows, and which of a folder's jobs it still holds."""

import json
import logging
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from lcasim.files import write_text

_JOBS = Path("slurm") / "lcasim-jobs.json"


class Submitted(NamedTuple):
    id: str
    cluster: str  # empty for the default one
    folder: str  # so that a copy of the folder does not take the job for its own
    division: str  # the options that decide which replications each shard has; empty for a reducing job


class Queued(NamedTuple):
    job: Submitted
    shards: set[int]  # that are waiting or running


def most_shards() -> int | None:
    """The highest index of an array, if Slurm tells. Indices stop one short of MaxArraySize."""
    if shutil.which("scontrol") is None:
        return None
    settings = _ask("scontrol", "show", "config").stdout
    limits = [int(size) - 1 for size in re.findall(r"MaxArraySize\s*=\s*(\d+)", settings)]
    limits += [int(size) for size in re.findall(r"max_array_tasks=(\d+)", settings)]
    return min(limits, default=None)


def note_jobs(folder: Path, jobs: list[Submitted]) -> None:
    write_text(folder / _JOBS, json.dumps([job._asdict() for job in jobs], indent=1))


def queued_jobs(folder: Path) -> list[Queued]:
    try:
        jobs = [Submitted(**job) for job in json.loads((folder / _JOBS).read_bytes())]
    except (FileNotFoundError, ValueError, TypeError):
        return []
    if shutil.which("squeue") is None:
        return []
    queued = []
    for job in jobs:
        if job.folder == str(folder.resolve()) and (indices := _indices(job)):
            queued.append(Queued(job, {int(index) for index in indices if index.isdecimal()}))
    return queued


def _indices(job: Submitted) -> list[str]:
    """One for each task that has yet to end. A job that is no array has the index N/A."""
    cluster = [f"--clusters={job.cluster}"] if job.cluster else []
    done = _ask("squeue", "--noheader", "--all", "--array", "--format=%K|%T", f"--jobs={job.id}", *cluster)
    if done.returncode and "Invalid job id" not in done.stderr:  # that is how it answers for a job long ended
        message = "squeue could not say whether job %s is still queued, so it is taken to have ended: %s"
        logging.getLogger("lcasim").warning(message, job.id, done.stderr.strip())
    tasks = re.findall(r"^(\S+)\|(\w+)$", done.stdout, re.MULTILINE)
    return [index for index, state in tasks if state not in ("COMPLETING", "COMPLETED", "CANCELLED", "FAILED")]


def _ask(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
