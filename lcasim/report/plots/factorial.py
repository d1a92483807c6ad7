"""A measure over a factorial design: one factor along the bottom, one as lines, and the rest as panels."""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from lcasim.report.plots.canvas import DASHES, drawing, legend, look, name_places, short
from lcasim.summary.moments import Z_95


class Point(NamedTuple):
    panel: str
    series: str
    at: Any  # a label or a number
    value: float
    error: float | None = None  # its standard error


def factorial_plot(
    points: Sequence[Point], columns: int, x_label: str, y_label: str, reference: float | None, image: str
) -> bytes:
    """Points at numbers are joined, and points at names are not. All panels share their axes."""
    panels = list(dict.fromkeys(point.panel for point in points))
    series = list(dict.fromkeys(point.series for point in points))
    places = list(dict.fromkeys(point.at for point in points))
    rows, title_lines = ceil(len(panels) / columns), 1 + panels[0].count("\n")
    width = 6.0 if columns == 1 else min(0.8 + 2.9 * columns, 11)
    height = 0.9 + rows * ((3.0 if len(panels) == 1 else 1.9) + 0.17 * title_lines)
    with drawing((width, height), image) as (figure, saved):
        grid = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
        for axes in grid[len(panels) :]:
            axes.remove()
        for axes in grid[: max(len(panels) - columns, 0)]:
            axes.tick_params(labelbottom=False)
        for axes, panel in zip(grid, panels, strict=False):
            if reference is not None:
                axes.axhline(reference, color="#555555", linewidth=0.8)
            for index, name in enumerate(series):
                own = [point for point in points if (point.panel, point.series) == (panel, name)]
                _draw(axes, own, places, index, len(series), is_percent="%" in y_label)
            letters = int(12 * width / columns) - 3
            axes.set_title("\n".join(short(line, letters) for line in panel.split("\n")), fontsize=9)
            _label_places(axes, places, letters)
        figure.supxlabel(short(x_label, 60), fontsize=9)
        figure.supylabel(y_label, fontsize=9)
        if len(series) > 1:
            legend(figure, list(grid[: len(panels)]))
        return saved()


def _draw(axes: Axes, points: list[Point], places: list[Any], index: int, count: int, is_percent: bool) -> None:
    if not points:
        return
    named = isinstance(places[0], str)
    drawn = sorted((places.index(one.at) if named else one.at, one.value, one.error or 0) for one in points)
    x, y, errors = np.array(drawn, float).T
    # Set a little apart, so that equal values and their bars do not hide each other.
    x += ((index + 0.5) / count - 0.5) * (0.5 if named else 0.04 * np.ptp(places))
    style = look(index, points[0].series)
    ends = np.array([y - Z_95 * errors, y + Z_95 * errors])
    axes.vlines(x, *(ends.clip(0, 100) if is_percent else ends), color=style["color"], linewidth=0.8)
    axes.plot(x, y, linestyle="" if named else DASHES[index % len(DASHES)], **style)


def _label_places(axes: Axes, places: list[Any], letters: int) -> None:
    if isinstance(places[0], str):
        name_places(axes, [short(place, 24) for place in places], letters, slant=30)
        return
    span = np.ptp(places)
    axes.set_xlim(min(places) - 0.07 * span, max(places) + 0.07 * span)
    if np.diff(sorted(places)).min() > 0.12 * span:  # or their labels would collide
        axes.set_xticks(places, [f"{place:g}" for place in places])
