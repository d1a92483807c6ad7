"""What `lcasim fit --out` writes."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from lcasim import __version__
from lcasim.analysis.pilot import pilot_study
from lcasim.analysis.prediction import MODEL_FILE, stored_model
from lcasim.analysis.request import OPTIONS, flag, one_of, words
from lcasim.analysis.results import FitResults
from lcasim.data.lists import Names
from lcasim.errors import InputError
from lcasim.families import FAMILIES
from lcasim.ownership import Outputs
from lcasim.report.exports import as_workbook, render, write_exports
from lcasim.report.fit_sheets import Section, fit_sections, sheets_in
from lcasim.report.sheet import EXPORTS
from lcasim.versions import ENGINE

_REPORT = "report.html"
_TABLES = ("fits", "estimates", "tests", "differences", "covariance", "residuals")
TABLE_FILES = [f"{name}.parquet" for name in (*_TABLES, "posteriors")]
_PLOTS = ("criteria", "profile", "trajectories", "transitions")
_IMAGE_FORMATS, _EXPORT_FORMATS = ("png", "svg", "pdf"), (*EXPORTS, "xlsx")


def check_fit_folder(
    folder: Path, inputs: Iterable[Path], plots: bool, plot_format: Names, export: Names
) -> tuple[Outputs, list[str], list[str]]:
    """Refuses if an output would replace an input, or a file that is not an earlier fit's. Also reads the formats."""
    images = [one_of("--plot-format", word, _IMAGE_FORMATS) for word in words("--plot-format", plot_format)]
    exports = [one_of("--export", word, _EXPORT_FORMATS) for word in words("--export", export)]
    if not plots:
        images = []
    outputs = Outputs(folder, inputs)
    if (folder / "run.json").exists():
        raise InputError(f"{folder} holds a study's results, which this would overwrite. Choose another --out.")
    names = [*TABLE_FILES, MODEL_FILE]
    outputs.adopt_beside("fits.parquet", [*names, *(f"{name}.png" for name in _PLOTS)])
    outputs.check([*names, _REPORT, *(f"{name}.{ending}" for name in _PLOTS for ending in images)])
    return outputs, images, exports


def write_fit(
    results: FitResults, folder: str | Path, plots: bool = True, *, plot_format: Names = "png", export: Names = ()
) -> None:
    """Write a fit's tables, its report and plots, and the chosen model for `predict` and as a study file.

    Args:
        results: What `lcasim.fit` returned.
        folder: Where to write. Whatever an earlier fit wrote there is replaced or deleted.
        plots: Whether to draw the plots, as files and in the report.
        plot_format: Any of png, svg and pdf, for the plots' own files.
        export: Any of csv, md, tex and xlsx, in which to write the report's tables into tables/ too.
    """
    inputs = [Path(results.source.read.where)]
    outputs, images, exports = check_fit_folder(Path(folder), inputs, plots, plot_format, export)
    sections = fit_sections(results)
    exported = write_exports(sheets_in(sections), outputs, exports)
    earlier = [f"tables/{path.name}" for path in outputs.folder.glob("tables/*") if path.stat().st_size]
    earlier += [*(f"{name}.{ending}" for name in _PLOTS for ending in _IMAGE_FORMATS), MODEL_FILE, _REPORT]
    for name in set(earlier) - set(exported):
        outputs.remove(name)
    _write_tables(results, outputs)
    if stored := stored_model(results):
        outputs.write(MODEL_FILE, stored)
    _write_study(outputs, pilot_study(results, results.chosen) if results.chosen else None)
    outputs.write(_REPORT, _page(results, sections, _write_plots(results, outputs, images) if plots else {}))


def _write_tables(results: FitResults, outputs: Outputs) -> None:
    for name in _TABLES:
        outputs.write(f"{name}.parquet", getattr(results, name))
    parts = results.posterior_parts()
    first = next(parts)
    with outputs.writing("posteriors.parquet") as path, pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for part in parts:
            writer.write_table(part)


def _write_study(outputs: Outputs, text: str | None) -> None:
    """The study file is there to be edited, so an edited one is kept, and the new one takes another name."""
    stem = "study"
    while not outputs.may_replace(f"{stem}.yaml"):
        stem += "-new"
    if text is None:
        outputs.remove(f"{stem}.yaml")
        return
    if stem != "study":
        message = "%s is yours or has been edited, so it is kept, and the new one is %s.yaml."
        logging.getLogger("lcasim").warning(message, outputs.folder / "study.yaml", stem)
    outputs.write(f"{stem}.yaml", text)


def _write_plots(results: FitResults, outputs: Outputs, images: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
    """Returns them for the page, by section."""
    from lcasim.report.fit_plots import fit_plots

    by_section: dict[str, list[dict[str, Any]]] = {}
    for plot in fit_plots(results):
        png = plot.draw("png")
        if plot.section:
            by_section.setdefault(plot.section, []).append({"caption": plot.caption, "png": png})
        for ending in images:
            outputs.write(f"{plot.name}.{ending}", png if ending == "png" else plot.draw(ending))
    return by_section


def _page(results: FitResults, sections: list[Section], plots: dict[str, list[dict[str, Any]]]) -> str:
    request, sheets = results.request, sheets_in(sections)
    given = {FAMILIES[family].option: names for family, names in request.indicators.items()}
    given |= {name: getattr(request, name) for name in OPTIONS if name not in given} | asdict(request.reading)
    provenance = {flag(name): text for name, value in given.items() if (text := _typed(value))}
    provenance["Made with"] = f"lcasim {__version__}, estimator {ENGINE.estimator}"
    return render(
        "fit.html.jinja",
        title=f"Fit of {Path(results.source.read.where).name}",
        sections=sections,
        sheets={sheet.name: sheet for sheet in sheets},
        plots=plots,
        workbook=as_workbook(sheets),
        provenance=provenance,
    )


def _typed(value: object) -> str:
    if isinstance(value, list | tuple):
        return "; ".join(map(str, value))
    return "" if value is None else str(value)
