"""The commands for a user's own file. Their options need the families, so `lcasim --help` never loads this."""

from pathlib import Path
from typing import Any

import click

import lcasim
from lcasim.analysis.request import OPTIONS, flag
from lcasim.cli import DATA_COMMANDS, options
from lcasim.data.saving import check_target
from lcasim.errors import InputError, LcasimError
from lcasim.report.fit_files import TABLE_FILES, check_fit_folder
from lcasim.report.fit_sheets import fit_report
from lcasim.report.terminal import show

_FORMATS = "DATA is CSV, TSV, space-separated text, Excel, SPSS, Stata, SAS or Parquet."
_SAVE = "Write DATA with each row's class and posteriors added, as .csv, .xlsx, .sav, .dta or .parquet."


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
@click.option("--plot-format", multiple=True, default=["png"], metavar="LIST", help="png (default), svg or pdf.")
@click.option("--export", multiple=True, metavar="LIST", help="Also write DIR/tables, as csv, md, tex or xlsx.")
@click.option("--save", type=options.PATH, metavar="FILE", help=_SAVE)
def fit(
    data: Path, out: Path | None, plots: bool, plot_format: list[str], export: list[str], save: Path | None, **how: Any
) -> None:
    if out:
        check_fit_folder(out, [data], plots, plot_format, export)
    elif export or list(plot_format) != ["png"]:
        raise InputError(f"{'--export' if export else '--plot-format'} needs a folder to write to. Add --out.")
    if save:
        check_target(save, [data])
        if out and save.resolve() in [(out / name).resolve() for name in TABLE_FILES]:
            raise InputError(f"--save {save}: --out writes a table of that name. Choose another.")
    results = lcasim.fit(data, progress=True, **how)
    try:  # the files come first in case a pipe closes early, but a full disk must not lose the printed results
        if out:
            lcasim.write_fit(results, out, plots, plot_format=plot_format, export=export)
        if save:
            results.save(save)
    except LcasimError:
        show(fit_report(results))
        raise
    show(fit_report(results))
    if out:
        click.echo(f"The results are in {out}.", err=True)
    if save:
        click.echo(f"Your data, with their classes, are in {save}.", err=True)


@click.command(help=f"{DATA_COMMANDS['predict']}\n\nDIR is what `lcasim fit --out` wrote. {_FORMATS}")
@options.folder
@click.argument("data", type=options.PATH)
@click.option("--save", type=options.PATH, metavar="FILE", required=True, help=_SAVE)
@reading_options
def predict(folder: Path, data: Path, save: Path, **reading: Any) -> None:
    added = lcasim.predict(folder, data, save, **reading)
    classed = added["left_out"].null_count
    why = "" if classed == len(added) else " For each of the others, the column left_out says why not."
    click.echo(f"{classed:,} of {len(added):,} rows have a class in {save}.{why}", err=True)
