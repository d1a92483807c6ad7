"""The curves that a search for the sample size traced."""

import pyarrow as pa

from lcasim.report.layout import factor_names, level_text
from lcasim.report.plots.factorial import Point
from lcasim.report.plots.rates import rate_plot

_MOST_CURVES = 14


def power_plot(curve: pa.Table, target: float) -> bytes:
    keys = [*factor_names(curve), "model"]
    points = []
    for row in curve.to_pylist():
        aim = row["criterion"]
        label = f"{aim} rejects (%)" if ":" in aim else f"{aim.upper()} picks the true count (%)"
        series = " \u00b7 ".join(level_text(row[key]) for key in keys)
        points.append(Point(label, series, row["n"], row["percent"], row["percent_mcse"]))
    shown = list(dict.fromkeys(point.series for point in points))[:_MOST_CURVES]
    return rate_plot([point for point in points if point.series in shown], target)
