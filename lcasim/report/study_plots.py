"""Which of a study's figures go into which plot."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from lcasim.report.layout import Row, factor_names, level_text, own_column
from lcasim.report.plots import Point, dot_plot, line_plot
from lcasim.report.study_sheets import CLASSIFICATION_NAMES, EFFECT_KINDS, MAIN_CRITERIA, parameter_rows
from lcasim.summary.reducer import Summary

MOST_CONDITIONS = 60
_MOST_PARAMETERS = 4
_MOST_CURVES = 14
_BARS = "Bars are 95% Monte Carlo intervals."


class Plot(NamedTuple):
    caption: str
    png: bytes


def selection_plot(summary: Summary) -> Iterator[Plot]:
    table = summary.tables["enumeration"]
    truth = {
        (*condition.levels.values(), model.name): model.true_classes
        for condition in summary.study.conditions
        for model in condition.models
    }
    factors = factor_names(table)
    points = [
        _point(row, factors, row["criterion"].upper(), "percent")
        for row in table.to_pylist()
        if row["criterion"] in MAIN_CRITERIA
        and row["classes"] == truth[tuple(row[name] for name in (*factors, "model"))]
    ]
    yield from _dots(
        summary, points, "How often each criterion chose the true number of classes.", "percent of replications"
    )


def classification_plot(summary: Summary) -> Iterator[Plot]:
    table = summary.tables["classification"]
    factors = factor_names(table)
    wholes = table.filter(table[own_column(table, "part")].is_null()).to_pylist()
    points = [_point(row, factors, name, key) for row in wholes for key, name in CLASSIFICATION_NAMES.items()]
    yield from _dots(summary, points, "Classification quality at the true number of classes.", "percent")


def recovery_plots(summary: Summary) -> Iterator[Plot]:
    """Of the first few effects or, if the models have none, of the class shares."""
    table = summary.tables["recovery"]
    factors = factor_names(table)
    rows = list(parameter_rows(table, EFFECT_KINDS)) or list(parameter_rows(table, ["share"]))
    nonzero_first = sorted(rows, key=lambda row: row["true_value"] == 0)
    shown = sorted(list(dict.fromkeys(row["parameter"] for row in nonzero_first))[:_MOST_PARAMETERS])
    rows = sorted((row for row in rows if row["parameter"] in shown), key=lambda row: shown.index(row["parameter"]))
    for measure, caption, reference in (
        ("bias", "Bias.", 0),
        ("coverage", "Coverage of 95% intervals, in percent.", 95),
    ):
        points = [_point(row, factors, row["parameter"], measure) for row in rows]
        yield from _dots(summary, points, caption, measure, reference)


def power_plot(curve: pa.Table, target: float) -> bytes:
    keys = [*factor_names(curve), "model"]
    points = [
        Point(
            f"{row['criterion'].upper()} picks the true count (%)",
            _name(row, keys),
            row["n"],
            row["percent"],
            row["percent_mcse"],
        )
        for row in curve.to_pylist()
    ]
    shown = list(dict.fromkeys(point.series for point in points))[:_MOST_CURVES]
    return line_plot([point for point in points if point.series in shown], "sample size", target, log_x=True)


def _name(row: Row, keys: list[str]) -> str:
    return " \u00b7 ".join(level_text(row[key]) for key in keys)


def _point(row: Row, factors: list[str], panel: str, measure: str) -> Point:
    return Point(panel, row["model"], _name(row, factors), row[measure], row[f"{measure}_mcse"])


def _dots(
    summary: Summary, points: list[Point], caption: str, label: str, reference: float | None = None
) -> Iterator[Plot]:
    factors = [factor.name for factor in summary.study.factors]
    models = list(dict.fromkeys(model.name for one in summary.study.conditions for model in one.models))
    lines = list(dict.fromkeys(point.at for point in points))
    shown = set(lines[:MOST_CONDITIONS])
    if factors:
        caption += f" Each line is a condition: {' · '.join(factors)}."
    if len(lines) > MOST_CONDITIONS:
        caption += f" The first {MOST_CONDITIONS} of {len(lines)} are shown."
    if points:
        yield Plot(
            f"{caption} {_BARS}", dot_plot([point for point in points if point.at in shown], models, label, reference)
        )
