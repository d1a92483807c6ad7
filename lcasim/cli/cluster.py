"""The commands that submit a study to a cluster and look after it."""

from pathlib import Path
from typing import Any

import click

import lcasim
from lcasim.cli import options


@click.command(context_settings={"ignore_unknown_options": True})
@options.study
@click.option(
    "--shards", required=True, metavar="N[%M]", help="The size of the job array, and how many may run at a time."
)
@options.out
@options.replications
@options.only
@options.overrides
@options.hooks
@options.retry_crashed
@click.option("--dry-run", is_flag=True, help="Print the scripts, and write and submit nothing.")
@click.argument("sbatch_options", nargs=-1, type=click.UNPROCESSED, metavar="[-- SBATCH OPTIONS]")
def submit(
    study: Path,
    shards: str,
    out: Path | None,
    replications: int | None,
    overrides: list[str],
    hooks: Path | None,
    dry_run: bool,
    **how: Any,
) -> None:
    """Submit a Slurm job array, and the job that reduces it.

    Submit again to run whatever is missing. Options after -- go to sbatch, such as:

    lcasim submit study.yaml --shards 20 -- --cpus-per-task=8 --time=1:00:00
    """
    from lcasim import api
    from lcasim.simulation.slurm import Array

    array = Array.parse(shards)
    loaded = lcasim.load_study(study, overrides, replications).with_hooks(hooks)
    folder = out or loaded.default_folder
    submission, job, reducer = api.submit(loaded, folder, dry_run, array=array, **how)
    earlier = [one for one in submission.queued if one.shards]
    for one in earlier:
        click.echo(f"Job {one.job.id} is already queued, with {len(one.shards)} shards to go.", err=dry_run)
    if dry_run:
        click.echo(submission, nl=False)
        return
    if job:
        click.echo(f"Job {job} runs {len(submission.shards)} of {array.shards} shards.")
    else:
        click.echo("No other shard is missing." if earlier else "No replication is left to run.")
    click.echo(f"Job {reducer} writes the tables. Follow the run with: lcasim status {folder}")


@click.command()
@options.folder
def status(folder: Path) -> None:
    """Show what is finished, what is missing, and what failed and why."""
    from lcasim.report.study_text import status_text
    from lcasim.report.terminal import show

    show(status_text(folder))


@click.command()
@options.folder
@click.option("--replication", type=click.IntRange(1), required=True, metavar="R", help="Counted from 1.")
@options.only
@options.hooks
def replay(folder: Path, replication: int, only: list[str], hooks: Path | None) -> None:
    """Run one replication of a run again, in this process, so that any error shows in full."""
    from lcasim.report.study_text import replay_text
    from lcasim.report.terminal import show
    from lcasim.simulation.replication import replicate
    from lcasim.store.manifest import read_manifest
    from lcasim.versions import ENGINE

    stored = read_manifest(folder)
    condition = lcasim.load_study(folder / "run.json").with_hooks(hooks).select_one(only)
    if condition.hooks and all(one.fingerprint != condition.fingerprint for one in stored.conditions):
        click.echo(f"{hooks} has changed since the run, so the results may differ.", err=True)
    if stored.engine != ENGINE:
        click.echo("Another version of the generator or estimator made this run, so the fits may differ.", err=True)
    show(replay_text(replicate(condition, replication, forgiving=False)))


COMMANDS = (submit, status, replay)
