"""report.html: one self-contained page for a study, and its tables and plots as separate files."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from lcasim.ownership import Outputs
from lcasim.report import health, study_sheets
from lcasim.report.exports import render, write_exports
from lcasim.report.recovery_sheets import Group, recovery_groups, recovery_sheet
from lcasim.report.sheet import Sheet
from lcasim.report.study_plots import Plot, measure_plots
from lcasim.report.study_profiles import profile_plots
from lcasim.study.document import dump
from lcasim.summary.measures import measures_of
from lcasim.summary.reducer import MOST_FAILURES_LISTED, Summary

_MOST_ROUTINE_ROWS = 600  # of a table of recovery on the page
_CAPTIONS = "figures/captions.txt"


def all_sheets(summary: Summary, recovery: Iterable[Group]) -> dict[str, Sheet]:
    tables = summary.tables
    sheets = [
        study_sheets.enumeration_sheet(tables["enumeration"]),
        study_sheets.enumeration_sheet(tables["enumeration"], main=False),
        study_sheets.classification_sheet(tables["classification"]),
        *map(recovery_sheet, recovery),
        study_sheets.effects_sheet(tables["effects"]),
        study_sheets.tests_sheet(tables["tests"]),
        health.convergence_sheet(tables["convergence"]),
        health.problems_sheet(summary),
        health.status_sheet(summary),
    ]
    if "published" in tables:
        sheets += [
            study_sheets.agreement_sheet(tables["published"]),
            *study_sheets.published_sheets(tables["published"]),
        ]
    return {sheet.name: sheet for sheet in sheets if sheet.rows}


def all_plots(summary: Summary) -> list[Plot]:
    return [*measure_plots(measures_of(summary)), *profile_plots(summary)]


def report_page(summary: Summary) -> str:
    plots: dict[str, list[dict[str, str | bytes]]] = {}
    for plot in all_plots(summary):
        plots.setdefault(plot.section, []).append({"caption": plot.caption, "png": plot.draw("png")})
    groups = list(recovery_groups(summary.tables["recovery"]))
    left_out = [group.subject for group in groups if group.is_routine and len(group.table) > _MOST_ROUTINE_ROWS]
    return render(
        "report.html.jinja",
        summary=summary,
        study=summary.study,
        source=dump(summary.study.document),
        sheets=all_sheets(summary, [group for group in groups if group.subject not in left_out]),
        left_out=left_out,
        plots=plots,
        failures=list(health.failure_lines(summary, Path(), MOST_FAILURES_LISTED)),
    )


def export_sheets(summary: Summary, folder: Path, formats: Sequence[str]) -> None:
    sheets = all_sheets(summary, recovery_groups(summary.tables["recovery"]))
    write_exports(list(sheets.values()), Outputs(folder), formats)


def export_plots(summary: Summary, folder: Path, formats: Sequence[str]) -> None:
    """Into figures/, with their captions. Earlier ones go, as they would contradict these."""
    plots, outputs = all_plots(summary), Outputs(folder)
    files = {f"figures/{plot.name}.{ending}": (plot, ending) for plot in plots for ending in formats}
    outputs.check([*files, _CAPTIONS])
    for path in folder.glob("figures/*"):
        if path.stat().st_size:
            outputs.remove(f"figures/{path.name}")
    for name, (plot, ending) in files.items():
        outputs.write(name, plot.draw(ending))
    outputs.write(_CAPTIONS, "".join(f"{plot.name}: {plot.caption}\n" for plot in plots))
