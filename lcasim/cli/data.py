"""The command that fits a user's own file."""

from pathlib import Path
from typing import Any

import click

import lcasim
from lcasim.cli import options


def _columns(name: str, text: str) -> Any:
    return click.option(name, multiple=True, metavar="COLUMNS", help=text)


def _by_column(name: str, metavar: str, text: str) -> Any:
    return click.option(name, multiple=True, metavar=metavar, help=f"{text} Repeatable.")


def reading_options(command: Any) -> Any:
    """The fields of `ReadingOptions`, for every command that reads a user's file."""
    for option in (
        click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where it is in doubt."),
        click.option("--sheet", help="A spreadsheet's sheet, by name or number."),
        _columns("--names", "The names of all columns, for a file with no header."),
        _by_column("--order", "COLUMNS:LOW,HIGH", "The order of categories."),
        _by_column("--blank", "COLUMNS:VALUE", "What an empty cell means there."),
        _columns("--keep", "Take these columns as they are, and ask nothing about them."),
        _by_column("--missing", "[COLUMNS:]CODES", "Codes or labels that mean a missing value, as u1-u6:7,9."),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("data", type=options.PATH)
@_columns("--items", "Categorical indicators, as a,b,c, u1-u10, first-last or 'bys*'.")
@_columns("--continuous", "Continuous indicators.")
@click.option(
    "--classes", default="1-4", show_default=True, metavar="COUNTS", help="The numbers of classes to compare."
)
@_columns("--class-on", "Covariates that predict class.")
@click.option(
    "--direct", multiple=True, metavar="X:U1,U2", help="A covariate's direct effects on indicators. Repeatable."
)
@click.option("--variances", multiple=True, metavar="LIST", help="equal (default) or varying; a list compares them.")
@click.option(
    "--covariances", multiple=True, metavar="LIST", help="zero (default), equal or varying; a list compares them."
)
@click.option("--tests", multiple=True, metavar="LIST", help="lmr, blrt or both.")
@click.option("--draws", type=int, metavar="B", help="Bootstrap draws.  [default: as many as settle the test]")
@click.option(
    "--choose",
    default="bic",
    show_default=True,
    help="The criterion, test or class count that picks the model to show.",
)
@_columns("--categorical", "Numeric covariates to dummy-code, and numeric outcomes to take as categories.")
@_columns("--outcomes", "Distal outcomes.")
@click.option("--method", default="one_step", show_default=True, help="one_step, two_step, naive, ml or bch.")
@click.option("--assignment", default="modal", show_default=True, help="modal or proportional, for naive, ml and bch.")
@click.option("--weights", metavar="COLUMN", help="Frequencies.")
@click.option("--id", metavar="COLUMN", help="A column to copy into posteriors.parquet.")
@reading_options
@click.option("--starts", type=int, metavar="N", help="Starts for each fit.  [default: 200, and more if needed]")
@click.option("--seed", type=int, default=0, show_default=True)
@click.option("--out", type=options.PATH, metavar="DIR", help="Write the tables, the plots and a study file here.")
@click.option("--plots/--no-plots", default=True, help="Whether --out includes the plots.")
def fit(data: Path, out: Path | None, plots: bool, **how: Any) -> None:
    """Fit latent class or profile models to your own file.

    DATA is CSV, TSV, space-separated text, Excel, SPSS, Stata, SAS or Parquet.
    """
    from lcasim.report.fit_sheets import fit_report
    from lcasim.report.terminal import show

    if out:
        from lcasim.report.fit_files import check_fit_folder

        check_fit_folder(out)
    results = lcasim.fit(data, progress=True, **how)
    if out:
        lcasim.write_fit(results, out, plots)
    show(fit_report(results))
    if out:
        click.echo(f"The results are in {out}.", err=True)
