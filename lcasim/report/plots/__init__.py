"""Plots, as png, svg or pdf. The only package that imports matplotlib."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from lcasim.report.plots.canvas import drawing, legend, look, short


class Point(NamedTuple):
    panel: str
    series: str
    at: Any  # a label or a number
    value: float | None
    error: float | None = None  # its standard error; bars reach 1.96 of these each way


def line_plot(
    points: Sequence[Point], x_label: str, reference: float | None = None, log_x: bool = False, image: str = "png"
) -> bytes:
    """`at` runs along the bottom. Each panel's name labels its vertical axis."""
    panels, series = _distinct(points, "panel"), _distinct(points, "series")
    columns = 3 if len(panels) > 2 else 1
    rows, widest = ceil(len(panels) / columns), len(_distinct(points, "at"))
    width = 10 if columns > 1 else 7 if log_x else float(np.clip(2 + 0.3 * widest, 7, 24))
    with drawing((width, 0.9 + (2.4 if columns > 1 else 3.4) * rows), image) as (figure, saved):
        grid = [figure.add_subplot(rows, columns, place + 1) for place in range(len(panels))]
        for axes, panel in zip(grid, panels, strict=True):
            labels = _distinct([point for point in points if point.panel == panel], "at")
            named = isinstance(labels[0], str)
            for index, name, places, values, errors in _by_series(points, panel, series):
                x = [labels.index(at) for at in places] if named else places
                axes.errorbar(x, values, yerr=errors, **look(index, name))
            if named:
                step = ceil(len(labels) / 80)
                axes.set_xticks(
                    range(0, len(labels), step), [short(at) for at in labels[::step]], rotation=45, ha="right"
                )
            elif log_x:
                axes.set_xscale("log")
                axes.xaxis.set_major_formatter("{x:,.0f}")
                axes.xaxis.set_minor_formatter(lambda x, _: f"{x:,.0f}" if f"{x:.0f}"[0] in "25" else "")
            else:
                axes.set_xticks(labels)
            if reference is not None:
                axes.axhline(reference, color="#555555", linewidth=0.8)
            axes.set(ylabel=short(panel, 50), xlabel=x_label)
        if len(series) > 1:
            legend(figure, grid)
        return saved()


def _distinct(points: Sequence[Point], key: str) -> list[Any]:
    return list(dict.fromkeys(getattr(point, key) for point in points))


def _by_series(
    points: Sequence[Point], panel: str, series: list[str]
) -> Iterator[tuple[int, str, list[Any], Any, Any]]:
    for index, name in enumerate(series):
        if own := [point for point in points if (point.panel, point.series) == (panel, name)]:
            values, errors = np.array([(point.value, point.error) for point in own], float).T
            yield index, name, [point.at for point in own], values, 1.96 * np.nan_to_num(errors)
