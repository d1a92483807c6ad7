"""The commands that run, preview and report a study."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import lcasim
from lcasim.cli import options
from lcasim.errors import InputError

if TYPE_CHECKING:
    from lcasim.summary.results import StudyResults


@click.command()
@options.study
@options.out
@options.jobs
@options.replications
@options.only
@options.overrides
@options.hooks
@click.option("--shard", metavar="I/N", help="Run only part I of N, with I from 1. `lcasim report` joins the parts.")
@options.scheduler
@options.retry_crashed
@click.option("--html/--no-html", default=True, help="Whether to write report.html.")
def run(
    study: Path,
    out: Path | None,
    replications: int | None,
    overrides: list[str],
    hooks: Path | None,
    shard: str | None,
    html: bool,
    **how: Any,
) -> None:
    """Run or resume a study, write its tables, and print the main ones."""
    from lcasim.api import run_shard
    from lcasim.simulation.runner import Shard

    loaded = lcasim.load_study(study, overrides, replications).with_hooks(hooks)
    folder = out or loaded.default_folder
    if shard is None:
        _show_results(lcasim.run(loaded, folder, html=html, progress=True, **how))
        return
    count = run_shard(loaded, folder, Shard.parse(shard), progress=True, **how)
    click.echo(f"Shard {shard} ran {count:,} replications. When all have ended, run: lcasim report {folder}", err=True)


@click.command()
@options.folder
@click.option("--export", multiple=True, metavar="LIST", help="Also write DIR/tables, as csv, md, tex or xlsx.")
@click.option("--plot-format", multiple=True, metavar="LIST", help="Also write DIR/figures, as png, svg or pdf.")
def report(folder: Path, export: list[str], plot_format: list[str]) -> None:
    """Reduce whatever is finished to the tables and report.html."""
    from lcasim.report.page import export_plots, export_sheets

    exports = options.choices("--export", export, ("csv", "md", "tex", "xlsx"))
    images = options.choices("--plot-format", plot_format, ("png", "svg", "pdf"))
    results = lcasim.reduce(folder)
    if exports:
        export_sheets(results.summary, folder, exports)
    if images:
        export_plots(results.summary, folder, images)
    _show_results(results)


def _show_results(results: "StudyResults") -> None:
    from lcasim.report.study_text import results_text
    from lcasim.report.terminal import show

    show(results_text(results.summary, results.folder))
    click.echo(f"The results are in {results.folder}.", err=True)


@click.command()
@options.study
@options.replications
@options.only
@options.overrides
@options.hooks
@click.option("--out", type=options.PATH, metavar="DIR", help="Also write population.parquet here.")
def check(
    study: Path, replications: int | None, only: list[str], overrides: list[str], hooks: Path | None, out: Path | None
) -> None:
    """Validate a study, and preview its conditions and its cost."""
    from lcasim.ownership import Outputs
    from lcasim.report.design import describe
    from lcasim.report.study_text import preview_text
    from lcasim.report.terminal import show

    loaded = lcasim.load_study(study, overrides, replications).with_hooks(hooks)
    if out:
        Outputs(out).check(["population.parquet"])
    preview = lcasim.check(loaded, only=only, progress=True)
    if out:
        Outputs(out).write("population.parquet", preview.population)
    show(preview_text(loaded.name, describe(loaded), preview))


@click.command()
@options.study
@click.option("--replication", required=True, metavar="R[-S]", help="One, counted from 1, or a range such as 1-500.")
@click.option(
    "--out", type=options.PATH, required=True, metavar="FILE|DIR", help="A .csv or .parquet file for one, or a folder."
)
@click.option(
    "--format",
    "ending",
    type=click.Choice(["dat", "csv", "parquet"]),
    help="Of the files in a folder.  [default: dat, as Mplus takes]",
)
@options.only
@options.overrides
@options.hooks
def generate(
    study: Path,
    replication: str,
    out: Path,
    ending: str | None,
    only: list[str],
    overrides: list[str],
    hooks: Path | None,
) -> None:
    """Write the very data sets that replications use."""
    from lcasim.api import generating_condition
    from lcasim.simulation import export

    numbers = export.read_replications(replication)
    loaded = lcasim.load_study(study, overrides)
    names_a_file = out.suffix and not out.is_dir()
    if replication.strip().isdecimal() and names_a_file and not ending:
        export.write_data(lcasim.generate(loaded, numbers[0], only=only, hooks=hooks), out)
        return
    if out.suffix.lower() in (".csv", ".parquet", ".dat"):
        raise InputError(f"--out {out}: a range, or --format, writes a folder of files. Name a folder.")
    condition = generating_condition(loaded, only, hooks)
    count = export.write_data_sets(condition, numbers, out, ending or "dat", progress=True)
    click.echo(f"{out / export.LIST} lists {count:,} data sets, and {export.NAMES} their columns.", err=True)


@click.command()
@options.study
@click.option("--criterion", help="An information criterion, lmr or blrt.  [default: bic]")
@click.option(
    "--test",
    metavar="VARIABLE",
    help="In place of a criterion: the test of an outcome, a covariate, a hook's estimate or a model under `compare`.",
)
@click.option("--target", type=float, default=80, show_default=True, help="The percentage of replications.")
@click.option(
    "--replications",
    type=click.IntRange(100, 1_000_000),
    default=2000,
    show_default=True,
    help="To spend near each answer.",
)
@click.option(
    "--max-n", type=click.IntRange(10, 10_000_000), default=50_000, show_default=True, help="The largest size to try."
)
@options.only
@options.overrides
@options.hooks
@options.jobs
@options.scheduler
@click.option(
    "--out", type=options.PATH, metavar="DIR", help="Write the tables and a plot here, and make the search resumable."
)
def power(study: Path, overrides: list[str], **how: Any) -> None:
    """Find the sample size at which a criterion picks the true number of classes, or a test rejects."""
    from lcasim.report.study_text import power_text
    from lcasim.report.terminal import show

    show(power_text(lcasim.power(lcasim.load_study(study, overrides), progress=True, **how)))


@click.command()
@click.argument("folder", type=options.PATH, default="lcasim-examples", metavar="[DIR]")
def examples(folder: Path) -> None:
    """Copy the example studies into a folder (by default lcasim-examples)."""
    from lcasim.examples import copy_examples

    for path, copied in copy_examples(folder).items():
        click.echo(f"{path}" + ("" if copied else "  (already there, and kept)"))


COMMANDS = (run, report, check, generate, power, examples)
