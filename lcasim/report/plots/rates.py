"""Rates against the sample size, on a logarithmic axis."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from lcasim.report.plots.canvas import drawing, legend, look, short
from lcasim.report.plots.factorial import Point
from lcasim.summary.moments import Z_95


def rate_plot(points: Sequence[Point], target: float) -> bytes:
    """As png. Each panel's name labels its vertical axis."""
    panels = list(dict.fromkeys(point.panel for point in points))
    series = list(dict.fromkeys(point.series for point in points))
    with drawing((7, 0.9 + 3.4 * len(panels)), "png") as (figure, saved):
        grid = list(figure.subplots(len(panels), squeeze=False).ravel())
        for axes, panel in zip(grid, panels, strict=True):
            for index, name in enumerate(series):
                if own := [point for point in points if (point.panel, point.series) == (panel, name)]:
                    sizes, rates, errors = np.array([(one.at, one.value, one.error) for one in own], float).T
                    bars = np.minimum(Z_95 * errors, [rates, 100 - rates])  # they stop at 0 and 100
                    axes.errorbar(sizes, rates, yerr=bars, **look(index, name))
            axes.axhline(target, color="#555555", linewidth=0.8)
            axes.set(xscale="log", xlabel="sample size", ylabel=short(panel, 50))
            _label_sizes(axes)
        if len(series) > 1:
            legend(figure, grid)
        return saved()


def _label_sizes(axes: Axes) -> None:
    """Over a wide range there is room for only 100, 200, 500, 1,000 and so on."""
    low, high = axes.get_xlim()
    first_digits = "25" if high > 10 * low else "123456789"
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(lambda x, _: f"{x:,.0f}" if f"{x:.0f}"[0] in first_digits else "")
