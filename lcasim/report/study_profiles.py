"""Plots of a model's mean estimates beside the true values: its transition tables and its items' profiles."""

from collections.abc import Iterator
from functools import partial
from math import nan

import numpy as np
import pyarrow.compute as pc

from lcasim.families import FAMILIES
from lcasim.report.layout import Row, level_text, own_column
from lcasim.report.plots.panels import Curve, Matrix, Panel, matrix_plot, panel_plot
from lcasim.report.study_plots import Plot
from lcasim.summary.reducer import Summary

_MOST_MODELS, _MOST_STEPS = 4, 3
_STRUCTURES = ("transition", "guess", "loading")  # the kinds by which a model with more than classes is known


def profile_plots(summary: Summary) -> Iterator[Plot]:
    """Of the first condition that has estimates."""
    table = summary.tables["recovery"]
    table = table.filter(table["mean"].is_valid())
    if not len(table):
        return
    levels = {factor.name: table[factor.name][0].as_py() for factor in summary.study.factors}
    for name, level in levels.items():
        table = table.filter(pc.equal(table[name], level))
    condition = ", ".join(f"{name} = {level_text(level)}" for name, level in levels.items())
    where = f", at {condition}" if condition else ""
    by_model: dict[str, list[Row]] = {}
    for row in table.to_pylist():
        by_model.setdefault(row["model"], []).append(row | {"wave": row[own_column(table, "wave")]})
    models = [(name, rows) for name, rows in by_model.items() if any(row["kind"] in _STRUCTURES for row in rows)]
    for number, (name, rows) in enumerate(models[:_MOST_MODELS], 1):
        if matrices := list(_transition_tables(rows)):
            caption = f"Transition probabilities under {name}{where}."
            yield Plot(f"transitions-{number}", "recovery", caption, partial(matrix_plot, matrices))
        series, panels = _diagnostic_profile(rows) or _class_profiles(rows)
        if panels:
            caption = f"Item profiles under {name}{where}: mean estimates, beside any true values."
            yield Plot(f"profiles-{number}", "recovery", caption, partial(panel_plot, panels, [*series, "true values"]))


def _transition_tables(rows: list[Row]) -> Iterator[Matrix]:
    """A step that repeats the one before is left out."""
    rows = [row for row in rows if row["kind"] == "transition"]
    size = max((row["class"] for row in rows), default=0)
    if size < 2:
        return
    for column, title in (("true_value", "True"), ("mean", "Mean estimate")):
        steps: dict[int, np.ndarray] = {}
        for row in rows:
            matrix = steps.setdefault(row["wave"], np.full((size, size), nan))
            matrix[int(row["level"]) - 1, row["class"] - 1] = _number(row[column])
        alike = all(np.allclose(matrix, steps[min(steps)]) for matrix in steps.values())
        for wave, matrix in list(steps.items())[: 1 if alike else _MOST_STEPS]:
            if not np.isnan(matrix).any():
                step = "every step" if alike and len(steps) > 1 else f"wave {wave - 1} to {wave}"
                yield Matrix(f"{title}, {step}", matrix, "from class", "to class")


def _diagnostic_profile(rows: list[Row]) -> tuple[list[str], list[Panel]] | None:
    def complement(row: Row) -> Row:
        return row | {column: 1 - _number(row[column]) for column in ("mean", "true_value")}

    guesses = [row for row in rows if row["kind"] == "guess"]
    if not guesses:
        return None
    successes = [complement(row) for row in rows if row["kind"] == "slip"]
    series = ["has none of its attributes (guess)", "has them all (1 - slip)"]
    return series, [_panel([guesses, successes], "probability of a right answer")]


def _class_profiles(rows: list[Row]) -> tuple[list[str], list[Panel]]:
    classes = max((row["class"] or 0 for row in rows), default=0)
    panels = []
    for kind in dict.fromkeys(family.profile_kind for family in FAMILIES.values()):
        lines = [_line(rows, kind, number) for number in range(1, classes + 1)]
        differ = len({tuple(round(row["mean"], 9) for row in line) for line in lines}) > 1
        if differ and len({len(line) for line in lines}) == 1:
            if any(row["kind"] == "transition" for row in rows):
                lines = _without_repeated_items(lines)
            panels.append(_panel(lines, kind))
    return [f"class {number}" for number in range(1, classes + 1)], panels


def _line(rows: list[Row], kind: str, class_number: int) -> list[Row]:
    """A row for each variable. An item is shown by its highest category, which comes last."""
    by_variable = {row["variable"]: row for row in rows if (row["kind"], row["class"]) == (kind, class_number)}
    return list(by_variable.values())


def _without_repeated_items(lines: list[list[Row]]) -> list[list[Row]]:
    """Under equal measurement, one wave stands for all."""
    firsts: dict[tuple[float, ...], int] = {}
    for place, item in enumerate(zip(*lines, strict=True)):
        firsts.setdefault(tuple(row["mean"] for row in item), place)
    return [[line[place] for place in firsts.values()] for line in lines]


def _panel(lines: list[list[Row]], label: str) -> Panel:
    x = np.arange(len(lines[0]), dtype=float)
    curves = [Curve(place, x, np.array([row["mean"] for row in line])) for place, line in enumerate(lines)]
    truths = (np.array([_number(row["true_value"]) for row in line]) for line in lines)
    known = [Curve(len(lines), x, truth) for truth in truths if not np.isnan(truth).all()]
    return Panel("", known + curves, label, ticks=[row["variable"] for row in lines[0]], wide=True)


def _number(value: float | None) -> float:
    return nan if value is None else value
