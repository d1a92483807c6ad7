"""report.html: one self-contained page for a study, and its tables as separate files."""

from collections.abc import Sequence
from pathlib import Path

from lcasim.ownership import Outputs
from lcasim.report import health, study_plots, study_sheets
from lcasim.report.exports import render, write_exports
from lcasim.report.sheet import Sheet
from lcasim.study.document import dump
from lcasim.summary.reducer import MOST_FAILURES_LISTED, Summary


def all_sheets(summary: Summary) -> dict[str, Sheet]:
    tables = summary.tables
    sheets = [
        study_sheets.enumeration_sheet(tables["enumeration"]),
        study_sheets.enumeration_sheet(tables["enumeration"], main=False),
        study_sheets.classification_sheet(tables["classification"]),
        study_sheets.recovery_sheet(tables["recovery"]),
        study_sheets.recovery_sheet(tables["recovery"], ["share"], "class shares"),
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


def report_page(summary: Summary) -> str:
    return render(
        "report.html.jinja",
        summary=summary,
        study=summary.study,
        source=dump(summary.study.document),
        sheets=all_sheets(summary),
        selection_plots=study_plots.selection_plot(summary),
        classification_plots=study_plots.classification_plot(summary),
        recovery_plots=study_plots.recovery_plots(summary),
        failures=list(health.failure_lines(summary, Path(), MOST_FAILURES_LISTED)),
    )


def export_sheets(summary: Summary, folder: Path, formats: Sequence[str]) -> None:
    write_exports(list(all_sheets(summary).values()), Outputs(folder), formats)
