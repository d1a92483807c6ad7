"""Figures of several panels, made to be printed: their series differ in marker and dashes as well as in colour."""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from lcasim.arrays import Flags, Floats
from lcasim.report.plots.canvas import DASHES, drawing, legend, look, name_places, short

_MOST_TICKS, _MOST_MARKERS = 60, 13
_MOST_LABELLED_ROWS = 12  # of a matrix
_WIDTH = 8.5  # inches


class Curve(NamedTuple):
    series: int  # its place in the legend
    x: Floats
    y: Floats
    intervals: Floats | None = None  # (2, points) lower and upper ends; NaN where there is none
    flagged: Flags | None = None


class Panel(NamedTuple):
    title: str
    curves: list[Curve]
    y_label: str = ""
    x_label: str = ""
    ticks: Sequence[str] = ()  # names for x = 0, 1, 2 and so on
    limits: tuple[float, float] | None = None
    behind: Sequence[Floats] = ()  # thin grey lines, each (points, 2)
    wide: bool = False  # with a row to itself


class Matrix(NamedTuple):
    title: str
    values: Floats  # from 0 to 1
    row_label: str
    column_label: str


def panel_plot(panels: Sequence[Panel], series: Sequence[str], image: str = "png", flag: str = "") -> bytes:
    """`flag` says in the legend what a ring around a point means."""
    wide, small = [one for one in panels if one.wide], [one for one in panels if not one.wide]
    columns = 2 if len(small) == 4 else min(max(len(small), 1), 3)
    heights = [3.2] * len(wide) + [2.5 if columns == 3 else 3.2] * ceil(len(small) / columns)
    width = _WIDTH if wide or len(small) > 1 else 6.0
    with drawing((width, 0.5 + sum(heights)), image) as (figure, saved):
        cells = figure.add_gridspec(len(heights), columns, height_ratios=heights)
        places = [cells[row, :] for row in range(len(wide))]
        places += [cells[len(wide) + at // columns, at % columns] for at in range(len(small))]
        grid = [figure.add_subplot(place) for place in places]
        for axes, panel in zip(grid, wide + small, strict=True):
            _draw(axes, panel, series, flag)
            _label(axes, panel, letters=90 if panel.wide else int(11 * width / columns))
        legend(figure, grid)
        return saved()


def matrix_plot(matrices: Sequence[Matrix], image: str = "png") -> bytes:
    """Shaded tables, with rows and columns numbered from 1."""
    columns, size = min(len(matrices), 3), len(matrices[0].values)
    rows, side = ceil(len(matrices) / columns), float(np.clip(1.6 + 0.4 * size, 2.8, 7))
    with drawing((side * columns, side * rows), image) as (figure, saved):
        for place, matrix in enumerate(matrices, 1):
            axes = figure.add_subplot(rows, columns, place)
            edges = np.arange(size + 1) + 0.5
            axes.pcolormesh(edges, edges, matrix.values, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
            if size <= _MOST_LABELLED_ROWS:
                _write_values(axes, matrix.values)
            axes.set(title=matrix.title, xlabel=matrix.column_label, ylabel=matrix.row_label, aspect=1)
            axes.set(xticks=range(1, size + 1), yticks=range(1, size + 1), ylim=(size + 0.5, 0.5))
            axes.grid(visible=False)
            axes.tick_params(length=0)
            axes.spines[:].set_visible(False)
        return saved()


def _write_values(axes: Axes, values: Floats) -> None:
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if value > 0.55 else "black"
        axes.text(column + 1, row + 1, f"{value:.2f}", ha="center", va="center", color=colour)


def _draw(axes: Axes, panel: Panel, series: Sequence[str], flag: str) -> None:
    if len(panel.behind):
        width, alpha = (0.5, 0.45) if len(panel.behind) > 1 else (3.5, 0.6)
        axes.add_collection(LineCollection(list(panel.behind), colors="#8a8a8a", linewidths=width, alpha=alpha))
    for place, curve in enumerate(panel.curves):
        style: dict[str, Any] = look(curve.series, series[curve.series])
        style |= {"linestyle": DASHES[curve.series % len(DASHES)], "linewidth": 2 if len(panel.behind) else 1.3}
        x = np.asarray(curve.x, float)
        if curve.intervals is not None:  # set a little apart, so that the bars do not hide each other
            x = x + min(0.3, 0.03 * len(panel.ticks)) * ((place + 0.5) / len(panel.curves) - 0.5)
            axes.vlines(x, *curve.intervals, color=style["color"], linewidth=0.9)
        axes.plot(x, curve.y, markevery=1 if panel.ticks else ceil(len(x) / _MOST_MARKERS), **style)
    for curve in panel.curves:
        if curve.flagged is not None and curve.flagged.any():
            ring: dict[str, Any] = {"marker": "o", "markersize": 10, "fillstyle": "none", "color": "black"}
            axes.plot(curve.x[curve.flagged], curve.y[curve.flagged], linestyle="", label=f" {flag}", **ring)


def _label(axes: Axes, panel: Panel, letters: int) -> None:
    """`letters` is about how many fit across the panel."""
    axes.set(title=short(panel.title, letters), xlabel=short(panel.x_label, letters), ylabel=short(panel.y_label, 40))
    if panel.ticks:
        names = [short(name, 28) for name in panel.ticks]
        name_places(axes, names, letters, slant=45, step=ceil(len(names) / _MOST_TICKS))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.ticklabel_format(axis="y", useOffset=False, scilimits=(-5, 9))
    if panel.limits:
        low, high = panel.limits
        axes.set_ylim(low - 0.03 * (high - low), high + 0.03 * (high - low))
