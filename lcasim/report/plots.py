"""Plots. The only module that imports matplotlib."""

import io
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from math import ceil
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")  # Okabe and Ito
_MARKERS = "osD^vPX*"
# Tried in turn for a character that matplotlib's own font lacks: those of macOS, Windows and Linux.
_OTHER_FONTS = (
    *("Arial Unicode MS", "Hiragino Sans GB", "Hiragino Sans", "Apple SD Gothic Neo"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "WenQuanYi Micro Hei", "Droid Sans Fallback"),
)
_STYLE: Any = {
    "text.parse_math": False,  # users' names are never formulas
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
}


class Point(NamedTuple):
    panel: str
    series: str
    at: Any  # a label or a number
    value: float | None
    error: float | None = None  # its standard error; bars reach 1.96 of these each way


def dot_plot(points: Sequence[Point], series: list[str], label: str, reference: float | None = None) -> bytes:
    """A PNG with a line for each `at` down the side, and the panels side by side. `series` fixes the colours."""
    lines, panels = _distinct(points, "at"), _distinct(points, "panel")
    height = 1.3 + len(lines) * (0.13 + 0.045 * len(series))
    with _figure((max(7, 2.6 + 2.1 * len(panels)), height)) as (figure, png):
        grid = figure.subplots(1, len(panels), sharey=True, sharex=True, squeeze=False)[0]
        for axes, panel in zip(grid, panels, strict=True):
            for index, name, places, values, errors in _by_series(points, panel, series):
                dodge = 0.7 * ((index + 0.5) / len(series) - 0.5)
                axes.errorbar(
                    values, [lines.index(at) + dodge for at in places], xerr=errors, linestyle="", **_look(index, name)
                )
            for line in range(1, len(lines), 2):
                axes.axhspan(line - 0.5, line + 0.5, color="#f3f3f3", zorder=0)
            if reference is not None:
                axes.axvline(reference, color="#555555", linewidth=0.8)
            axes.set_title(_short(panel))
            axes.grid(axis="y", visible=False)
            axes.tick_params(axis="y", length=0)
            axes.tick_params(axis="x", labeltop=len(lines) > 12)
        grid[0].set_yticks(range(len(lines)), [_short(line, 60) for line in lines])
        grid[0].set_ylim(len(lines) - 0.5, -0.5)
        figure.supxlabel(label, fontsize=9)
        _legend(figure, grid)
        return png()


def line_plot(points: Sequence[Point], x_label: str, reference: float | None = None, log_x: bool = False) -> bytes:
    """A PNG with `at` along the bottom. Each panel's name labels its vertical axis."""
    panels, series = _distinct(points, "panel"), _distinct(points, "series")
    columns = 3 if len(panels) > 2 else 1
    rows, widest = ceil(len(panels) / columns), len(_distinct(points, "at"))
    width = 10 if columns > 1 else 7 if log_x else float(np.clip(2 + 0.3 * widest, 7, 24))
    with _figure((width, 0.9 + (2.4 if columns > 1 else 3.4) * rows)) as (figure, png):
        grid = [figure.add_subplot(rows, columns, place + 1) for place in range(len(panels))]
        for axes, panel in zip(grid, panels, strict=True):
            labels = _distinct([point for point in points if point.panel == panel], "at")
            named = isinstance(labels[0], str)
            for index, name, places, values, errors in _by_series(points, panel, series):
                x = [labels.index(at) for at in places] if named else places
                axes.errorbar(x, values, yerr=errors, **_look(index, name))
            if named:
                step = ceil(len(labels) / 80)
                axes.set_xticks(
                    range(0, len(labels), step), [_short(at) for at in labels[::step]], rotation=45, ha="right"
                )
            elif log_x:
                axes.set_xscale("log")
                axes.xaxis.set_major_formatter("{x:,.0f}")
                axes.xaxis.set_minor_formatter(lambda x, _: f"{x:,.0f}" if f"{x:.0f}"[0] in "25" else "")
            else:
                axes.set_xticks(labels)
            if reference is not None:
                axes.axhline(reference, color="#555555", linewidth=0.8)
            axes.set(ylabel=_short(panel, 50), xlabel=x_label)
        if len(series) > 1:
            _legend(figure, grid)
        return png()


@contextmanager
def _figure(size: tuple[float, float]) -> Iterator[tuple[Figure, Callable[[], bytes]]]:
    style = _STYLE | {"font.family": list(_fonts())}
    with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = Figure(size, dpi=130, layout="constrained")

        def png() -> bytes:
            buffer = io.BytesIO()
            figure.savefig(buffer, format="png", metadata={"Software": None})
            return buffer.getvalue()

        yield figure, png


def _distinct(points: Sequence[Point], key: str) -> list[Any]:
    return list(dict.fromkeys(getattr(point, key) for point in points))


def _by_series(
    points: Sequence[Point], panel: str, series: list[str]
) -> Iterator[tuple[int, str, list[Any], Any, Any]]:
    for index, name in enumerate(series):
        if own := [point for point in points if (point.panel, point.series) == (panel, name)]:
            values, errors = np.array([(point.value, point.error) for point in own], float).T
            yield index, name, [point.at for point in own], values, 1.96 * np.nan_to_num(errors)


def _look(index: int, name: str) -> dict[str, Any]:
    colour, marker = _COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 3.5, "linewidth": 1.1, "label": f" {_short(name, 60)}"}


def _legend(figure: Figure, grid: Sequence[Axes]) -> None:
    entries = {name: handle for axes in grid for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    columns = max(1, int(figure.get_figwidth() * 11 // (7 + max(map(len, entries), default=0))))
    figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=columns)


def _short(text: str, most: int = 32) -> str:
    """A label that fits, in which a character that no font has is its code and not an empty box."""
    if not text.isascii() and (lacking := set(map(ord, text)) - _drawable(_fonts())):
        _warn_of_fonts()
        text = " ".join(text.translate({code: f" U+{code:04X} " for code in lacking}).split())
    return text if len(text) <= most else text[: most - 1] + "\u2026"


@cache
def _fonts() -> tuple[str, ...]:
    installed = font_manager.get_font_names()
    return ("DejaVu Sans", *(name for name in _OTHER_FONTS if name in installed))


@cache
def _drawable(fonts: tuple[str, ...]) -> set[int]:
    return {code for name in fonts for code in font_manager.get_font(font_manager.findfont(name)).get_charmap()}


@cache
def _warn_of_fonts() -> None:
    logging.getLogger("lcasim").warning(
        "No font here has all the characters of your names, so plots show some as codes. Install Noto Sans CJK, "
        "and delete the font list in %s.",
        matplotlib.get_cachedir(),
    )
