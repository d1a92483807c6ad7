"""How a fit's figures are written in its tables."""

import numpy as np

from lcasim.analysis.model_fit import ModelFit
from lcasim.analysis.results import FitResults
from lcasim.inference.estimates import Estimates
from lcasim.report.sheet import Cell, Heading, counted, number

Z_95 = 1.959964


def rows_of(estimates: Estimates, kind: str) -> list[int]:
    return [row for row, label in enumerate(estimates.labels) if label.kind == kind]


def fit_name(results: FitResults, entry: ModelFit) -> str:
    classes = counted(entry.classes, "class")
    return f"{classes}, {entry.model.name}" if results.has_several_models else classes


def p_text(p: float | None) -> str:
    return "<0.0001" if p is not None and p < 1e-4 else number(p, 4)


def with_error(value: float, error: float, fixed: bool = False) -> Cell:
    digits = 6 if abs(value) < 0.01 and error < 0.001 else 3
    error_text = "fixed" if fixed else number(error, digits) or "  -  "
    return Cell(f"{number(value, digits)} ({error_text})".strip())


def estimate_cell(estimates: Estimates, row: int) -> Cell:
    if np.isnan(estimates.values[row]):
        return Cell("-")
    return with_error(estimates.values[row], estimates.errors[row], estimates.fixed[row])


def headings(*names: str) -> list[Heading]:
    return [Heading("", name) for name in names]


def class_headings(classes: int) -> list[Heading]:
    return headings(*(f"class {c}" for c in range(1, classes + 1)))
