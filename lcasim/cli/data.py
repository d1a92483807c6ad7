"""The commands for a user's own file. Their options need the families, so `lcasim --help` never loads this."""

from pathlib import Path
from typing import Any

import click

import lcasim
from lcasim.analysis.request import OPTIONS, flag
from lcasim.cli import DATA_COMMANDS, options

_FORMATS = "DATA is CSV, TSV, space-separated text, Excel, SPSS, Stata, SAS or Parquet."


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


def _request_options(command: Any) -> Any:
    for name, (metavar, text, default, _) in reversed(OPTIONS.items()):
        given: dict[str, Any] = {"multiple": True} if default == () else {"default": default, "show_default": True}
        kind = int if metavar == "N" else str
        command = click.option(flag(name), metavar=metavar, help=text, type=kind, **given)(command)
    return command


@click.command(help=f"{DATA_COMMANDS['fit']}\n\n{_FORMATS} COLUMNS are named as a,b,c, u1-u10, first-last or 'bys*'.")
@click.argument("data", type=options.PATH)
@_request_options
@reading_options
@click.option("--out", type=options.PATH, metavar="DIR", help="Write the tables, a report and a study file here.")
@click.option("--plots/--no-plots", default=True, help="Whether --out includes the plots.")
def fit(data: Path, out: Path | None, plots: bool, **how: Any) -> None:
    from lcasim.report.fit_files import check_fit_folder
    from lcasim.report.fit_sheets import fit_report
    from lcasim.report.terminal import show

    if out:
        check_fit_folder(out, plots, [data])
    results = lcasim.fit(data, progress=True, **how)
    show(fit_report(results))
    if out:
        lcasim.write_fit(results, out, plots)
        click.echo(f"The results are in {out}.", err=True)
