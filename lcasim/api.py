"""The jobs of the command line that work on studies, as Python functions."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from lcasim.errors import InputError, LcasimError
from lcasim.hooks import HookError
from lcasim.ownership import Outputs
from lcasim.report.run_files import checked_outputs, write_run
from lcasim.report.sheet import counted
from lcasim.resolved import stored_study
from lcasim.simulation import slurm
from lcasim.simulation.aims import CriterionAim, TestAim
from lcasim.simulation.data_tables import data_table
from lcasim.simulation.pools import open_pool
from lcasim.simulation.power import PowerResults, find_sample_sizes, plan_searches
from lcasim.simulation.queue import queued_jobs
from lcasim.simulation.runner import Shard, run_missing
from lcasim.simulation.size_search import Goal
from lcasim.store.claim import check_claim, present_study, write_claim
from lcasim.store.design import StoredStudy
from lcasim.study.condition import Condition
from lcasim.study.pilot_draws import pilot_draws
from lcasim.study.study import Study, load_study, ready_study
from lcasim.summary.results import StudyResults

_POWER_FILES = ("power.parquet", "power_curve.parquet", "power.png")


def run(
    study: Study | str | Path,
    out: str | Path | None = None,
    *,
    only: Sequence[str] = (),
    hooks: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    retry_crashed: bool = False,
    html: bool = True,
    progress: bool = False,
) -> StudyResults:
    """Run or resume a study, and write its tables and report.

    Args:
        study: A loaded study, or the path of a study file or a run.json.
        out: The folder for the results; by default results/NAME.
        only: FACTOR=LEVEL filters on the conditions to run.
        hooks: The Python file with the functions that the study names.
        jobs: The number of worker processes; by default the CPUs available.
        scheduler: The address of a Dask scheduler to run on instead.
        retry_crashed: Whether to run again the replications whose workers died.
        html: Whether to write report.html.
        progress: Whether to show a progress bar.
    """
    study = ready_study(study, hooks)
    folder = Path(out or study.default_folder)
    study.select(only)  # a wrong filter is refused before the folder is claimed
    stored, present = _checked(study, folder)
    checked_outputs(stored, folder, html)
    with open_pool(jobs, scheduler) as pool:
        stored = write_claim(folder, stored, present)
        run_missing(study, folder, pool, only, None, retry_crashed, progress)
    results = write_run(stored, folder, html)
    _raise_if_crashed(results.summary.crashed, folder)
    return results


def run_shard(
    study: Study,
    folder: Path,
    shard: Shard,
    jobs: int | None,
    scheduler: str | None,
    only: Sequence[str] = (),
    retry_crashed: bool = False,
    progress: bool = False,
) -> int:
    """Writes checkpoints only. Returns the number of replications run."""
    study.select(only)  # a wrong filter is refused before the folder is claimed
    stored, present = _checked(study, folder)
    with open_pool(jobs, scheduler) as pool:
        write_claim(folder, stored, present)
        executed = run_missing(study, folder, pool, only, shard, retry_crashed, progress)
    _raise_if_crashed(executed.crashed, folder)
    return executed.tried


def submit(study: Study, folder: Path, dry_run: bool, **how: Any) -> tuple[slurm.Submission, str | None, str | None]:
    """Returns what is to be queued and, unless it is a dry run, the ids of the new array and the reducing job."""
    stored, present = _checked(study, folder)
    checked_outputs(stored, folder, html=True).check(slurm.SCRIPTS)
    submission = slurm.plan_submission(study, folder, **how)
    if dry_run:
        return submission, None, None
    slurm.require_slurm()
    write_claim(folder, stored, present)
    return submission, *slurm.submit(submission)


def generate(
    study: Study | str | Path, replication: int, *, only: Sequence[str] = (), hooks: str | Path | None = None
) -> pa.Table:
    """The very data set that a replication uses, with its true classes.

    Args:
        study: A loaded study, or the path of a study file or a run.json.
        replication: Its number, from 1.
        only: FACTOR=LEVEL filters that leave one condition.
        hooks: The Python file with the functions that the study names.
    """
    try:
        return data_table(generating_condition(study, only, hooks), replication)
    except HookError as error:
        raise LcasimError(f"Replication {replication} has no data: {error}") from error


def generating_condition(study: Study | str | Path, only: Sequence[str], hooks: str | Path | None) -> Condition:
    """Only a transform needs its hook here."""
    study = study if isinstance(study, Study) else load_study(study)
    if study.select_one(only).transform:
        study = study.with_hooks(hooks)
    return study.select_one(only)


def power(
    study: Study | str | Path,
    criterion: str | None = None,
    target: float = 80,
    out: str | Path | None = None,
    *,
    test: str | None = None,
    only: Sequence[str] = (),
    hooks: str | Path | None = None,
    replications: int = 2000,
    max_n: int = 50_000,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> PowerResults:
    """The smallest n at which a criterion picks the true number of classes, or a test rejects, often enough.

    Args:
        study: A loaded study, or the path of a study file or a run.json.
        criterion: An information criterion, lmr or blrt; by default bic.
        target: The percentage of replications in which it is to do so.
        out: A folder for the tables and a plot, which also makes the search resumable.
        test: In place of a criterion: an outcome, a covariate, a hook's estimate, or the smaller of two
            models under `compare`.
        only: FACTOR=LEVEL filters on the conditions.
        hooks: The Python file with the functions that the study names.
        replications: How many to spend near each answer.
        max_n: The largest size to try.
        jobs: The number of worker processes; by default the CPUs available.
        scheduler: The address of a Dask scheduler to run on instead.
        progress: Whether to show progress bars.
    """
    if not 1 <= target <= 99.9:
        raise InputError(f"--target {target:g}: give a percentage from 1 to 99.9, such as 80.")
    if criterion and test:
        raise InputError("--criterion and --test each say what the sample is for. Give one.")
    study = ready_study(study, hooks)
    aim = TestAim(test.strip()) if test else CriterionAim.parse(criterion or "bic")
    factors, searches = plan_searches(study, only, aim, Goal(target, replications, max_n))
    draws = pilot_draws(study)
    outputs = Outputs(Path(out)) if out else None
    if outputs:
        outputs.adopt_beside("power.parquet", _POWER_FILES)
        outputs.check(_POWER_FILES)
    with open_pool(jobs, scheduler) as pool, tempfile.TemporaryDirectory() as scratch:
        results = find_sample_sizes(factors, searches, draws, pool, Path(out or scratch) / "power-search", progress)
    if outputs:
        from lcasim.report.power_plot import power_plot

        for name, content in zip(_POWER_FILES, (*results, power_plot(results.curve, target)), strict=True):
            outputs.write(name, content)
    return results


def _checked(study: Study, folder: Path) -> tuple[StoredStudy, StoredStudy | None]:
    """The study in its stored form, and the one that the folder holds, if the first may take the second's place."""
    present = present_study(Outputs(folder).folder)
    stored = stored_study(study, present)
    check_claim(folder, stored, present)
    resized = present and (present.fingerprint, present.replications) != (stored.fingerprint, stored.replications)
    if resized and (queued := " ".join(one.job.id for one in queued_jobs(folder))):
        raise InputError(
            f"Jobs are still queued for {folder}, with other replications or levels than these. "
            f"Wait for them to end, or cancel them with: scancel {queued}"
        )
    return stored, present


def _raise_if_crashed(crashed: int, folder: Path) -> None:
    if crashed:
        raise LcasimError(
            f"Workers died on {counted(crashed, 'replication')}, which the tables leave out. All the others are kept. "
            "Give the job more memory, or use fewer workers with --jobs, and run it again with --retry-crashed. "
            f"To see which they are: lcasim status {folder}"
        )
