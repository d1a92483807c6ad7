"""Runs whatever a study's folder still lacks, saving as it goes."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lcasim.arrays import Integers
from lcasim.errors import InputError, LcasimError
from lcasim.progress import progress_bar
from lcasim.simulation.dispatch import Work, dispatch, replications_in, run_miniature
from lcasim.simulation.pools import Pool
from lcasim.simulation.tasks import Outcome
from lcasim.store.checkpoints import Checkpoints, has_checkpoints
from lcasim.store.parts import PartWriter
from lcasim.study.condition import Condition
from lcasim.study.study import Study

MAX_SHARDS = 100_000
_FEW = 20  # so few replications may all raise by chance, when they are what is left of a sound run
_ENOUGH = 1000  # once so many have raised, and none has not, the rest are not tried


class Shard(NamedTuple):
    """Replications are dealt to the shards in turn, so each gets an equal part of every condition's cost."""

    number: int  # from 1
    of: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        parts = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
        if parts is None or not 1 <= int(parts[1]) <= int(parts[2]) <= MAX_SHARDS:
            raise InputError(
                f"--shard {text}: write I/N, with I from 1 to N and N at most {MAX_SHARDS:,}, such as 2/8."
            )
        return cls(int(parts[1]), int(parts[2]))


class Executed(NamedTuple):
    """Counts of replications."""

    tried: int
    crashed: int


def missing_work(study: Study, only: Sequence[str], checkpoints: Checkpoints, retry_crashed: bool = False) -> Work:
    """Each selected condition, with the replications that it lacks."""
    everything = np.arange(1, study.replications + 1, dtype=np.int32)
    work = []
    for condition in study.select(only):
        finished = checkpoints.finished(condition.fingerprint, with_crashed=not retry_crashed)
        work.append((condition, np.setdiff1d(everything, finished, assume_unique=True)))
    return work


def shard_numbers(study: Study, work: Work, shards: int) -> list[Integers]:
    """The shard of each replication in the work."""
    return [
        (index * study.replications + numbers.astype(np.int64) - 1) % shards + 1
        for index, (_, numbers) in enumerate(work)
    ]


def run_missing(
    study: Study,
    folder: Path,
    pool: Pool,
    only: Sequence[str] = (),
    shard: Shard | None = None,
    retry_crashed: bool = False,
    progress: bool = False,
) -> Executed:
    """Runs into a folder that the study has claimed."""
    work = missing_work(study, only, Checkpoints(folder, repair=shard is None), retry_crashed)
    selected = len(work) * study.replications
    if kept := selected - replications_in(work):
        logging.getLogger("lcasim").info("%s of %s replications are already done.", f"{kept:,}", f"{selected:,}")
    if shard:
        owners = shard_numbers(study, work, shard.of)
        work = [(one, numbers[owner == shard.number]) for (one, numbers), owner in zip(work, owners, strict=True)]
    return execute(work, pool, folder, study.name if progress else None)


def execute(work: Work, pool: Pool, folder: Path, title: str | None) -> Executed:
    """Run the work into the folder's checkpoints, under a progress bar if it has a title.

    Errors are stored only once some fit has raised none. Until then they may be the fault of the install.
    """
    work = _each_once(work)
    total = replications_in(work)
    done = crashed = 0
    writer = PartWriter(folder, [condition.fingerprint for condition, _ in work])
    held: list[Outcome] = []
    is_remnant = 0 < total < _FEW and has_checkpoints(folder)
    trusted = is_remnant and run_miniature(work, pool, [1, 2, 3]).error is None
    with progress_bar(total, title, "replication") as bar:
        try:
            for finished in dispatch(work, pool):
                if finished:
                    task, outcome = finished
                    held.append(outcome)
                    trusted = trusted or outcome.error is None
                    done += len(task.replications)
                    crashed += outcome.crashed
                    bar.update(len(task.replications))
                while trusted and held:
                    writer.add(held.pop().records)
                if held and done >= min(total, max(_ENOUGH, len(work))):
                    raise LcasimError(
                        f"Every fit of {done:,} replications failed, so none was stored. The first: {held[0].error}"
                        "\nMend the cause and run the command again. `lcasim replay` shows a run's error in full."
                    )
                writer.save_if_due()
        finally:
            writer.finish()
    return Executed(total, crashed)


def _each_once(work: Work) -> Work:
    """Two levels with the same value make one condition under two names, and share its replications."""
    joined: dict[str, tuple[Condition, Integers]] = {}
    for condition, numbers in work:
        if twin := joined.get(condition.fingerprint):
            numbers = np.union1d(twin[1], numbers)
        joined[condition.fingerprint] = condition, numbers
    return list(joined.values())
