"""Which of a fit's figures go into which plot."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from lcasim.analysis.assemble import Assembled
from lcasim.analysis.expected import expected_values, mean_covariates, wave_times
from lcasim.analysis.model_fit import ModelFit
from lcasim.analysis.results import FitResults
from lcasim.arrays import Floats
from lcasim.inference.solution import Solution
from lcasim.model.specification import Growth
from lcasim.report.fit_classes import transition_steps
from lcasim.report.fit_profiles import Profiles
from lcasim.report.plots.panels import Curve, Matrix, Panel, matrix_plot, panel_plot
from lcasim.streams import stream

_CRITERIA = ("bic", "sabic", "aic")
_MOST_MEMBERS, _MOST_STEPS, _CURVE_POINTS = 60, 12, 50


class FitPlot(NamedTuple):
    name: str  # of its file
    section: str | None  # of the report, if it is worth a place there
    caption: str
    draw: Callable[[str], bytes]  # in an image format


def fit_plots(results: FitResults) -> Iterator[FitPlot]:
    chosen = results.chosen
    if chosen is None or chosen.solution is None:
        return
    yield _criteria(results, chosen)
    solution, growth = chosen.solution, chosen.model.first.traits.growth
    classes = [f"class {c} ({share:.0%})" for c, share in enumerate(solution.shares[0], 1)]
    if growth:
        yield _trajectories(results.source, solution, growth, classes)
    if chosen.estimates is None:
        return
    if steps := list(transition_steps(chosen, chosen.estimates).items())[:_MOST_STEPS]:
        values = chosen.estimates.values
        tables = [Matrix(step, values[np.array(rows)], "from class", "to class") for step, rows in steps]
        yield FitPlot("transitions", "classes", "The probabilities of each move.", partial(matrix_plot, tables))
    profiles = Profiles(chosen, solution, chosen.estimates, results.source)
    if chosen.model.first.attributes:
        panels, series = profiles.of_attributes()
    else:
        panels, series = profiles.of_classes(), classes
    if panels:
        yield FitPlot("profile", "profiles", profiles.caption(), partial(panel_plot, panels, series))


def _criteria(results: FitResults, chosen: ModelFit) -> FitPlot:
    group = results.rivals_of(chosen)
    models = list(dict.fromkeys(entry.model.name for entry in group))

    def curve(series: int, model: str, criterion: str, least: int) -> Curve:
        rows = [entry.row for entry in group if entry.model.name == model and entry.classes >= least]
        x, y = np.array([(row["classes"], row.get(criterion)) for row in rows], float).reshape(-1, 2).T
        return Curve(series, x, y, flagged=np.array([bool(row["problem"]) for row in rows], bool))

    if len(models) > 1:
        lines = [(model, "bic") for model in models]
        series, label = models, "BIC"
    else:
        lines = [(models[0], name) for name in _CRITERIA]
        series, label = [name.upper() for name in _CRITERIA], "criterion"
    counts = sorted({entry.classes for entry in group})
    caption = "Lower is better."
    panels = [Panel("", [curve(at, *line, counts[0]) for at, line in enumerate(lines)], label, "classes")]
    if len(counts) > 3:  # the first fall is often so steep that it flattens the elbow
        closer = [curve(at, *line, counts[1]) for at, line in enumerate(lines)]
        panels.append(Panel(f"From {counts[1]} classes on", closer, "", "classes"))
        caption += " The right panel enlarges the bend."
    section = "enumeration" if len(group) > 1 else None
    return FitPlot("criteria", section, caption, partial(panel_plot, panels, series, flag="has a problem"))


def _trajectories(source: Assembled, solution: Solution, growth: Growth, classes: list[str]) -> FitPlot:
    levels = solution.data.variables.named[growth.waves[0]].levels
    times = wave_times(solution.data, growth)
    x, means = _class_curves(solution, growth, times[~np.isnan(times)])
    curves = [Curve(c, x, own) for c, own in enumerate(means)]
    behind = list(_member_lines(solution, growth, times))
    if levels:
        limits = 0.0, len(levels) - 1.0
        caption = "Each class's trajectory, over the average of its members."
    else:
        heights = np.concatenate([means.ravel(), *(line[:, 1] for lines in behind for line in lines)])
        limits = heights.min(), heights.max()
        caption = f"Each class's trajectory, over the lines of up to {_MOST_MEMBERS} members, drawn at random."
    if len(levels) > 2:
        caption += " Levels are numbered from 0."
    x_label, y_label = source.roles.single.get("time", "time"), _measure_name(source, growth, levels)
    panels = [Panel("All classes", curves, y_label, x_label, limits=limits if levels else None, wide=True)]
    for curve, lines, name in zip(curves, behind, classes, strict=True):
        panels.append(Panel(name, [curve], "", x_label, limits=limits, behind=lines))
    return FitPlot("trajectories", "profiles", caption, partial(panel_plot, panels, classes))


def _measure_name(source: Assembled, growth: Growth, levels: tuple[str, ...]) -> str:
    first, last = growth.waves[0], growth.waves[-1]
    if len(levels) == 2:
        return f"probability of {source.labelled(first, levels[1])}"
    if levels:
        return "mean level"
    return source.name_in_file(first) if source.wide else f"{first} to {last}"


def _member_lines(solution: Solution, growth: Growth, times: Floats) -> Iterator[list[Floats]]:
    """For each class, lines of (time, value). An item gets one average, as its members' own would coincide."""
    data, rng = solution.data, stream("members")
    points = np.dstack([times, np.column_stack([data.values(name) for name in growth.waves])])
    is_seen = ~np.isnan(times)
    for c in range(solution.mixture.classes):
        members = np.flatnonzero(solution.assigned[0] == c)
        if data.variables.named[growth.waves[0]].levels:
            weights = (data.weights[members, None] * is_seen[members])[:, :, None]
            totals = weights.sum(axis=0)
            yield [(np.nan_to_num(points[members]) * weights).sum(axis=0) / np.where(totals > 0, totals, np.nan)]
        else:
            drawn = rng.choice(members, min(len(members), _MOST_MEMBERS), replace=False)
            yield [points[case, is_seen[case]] for case in drawn]


def _class_curves(solution: Solution, growth: Growth, observed_times: Floats) -> tuple[Floats, Floats]:
    """Times, and each class's expected values at them."""
    covariates = mean_covariates(solution)
    if not growth.has_own_times:
        return np.array(growth.times), np.hstack([expected_values(solution, one, covariates) for one in growth.waves])
    first, last = np.quantile(observed_times, [0.01, 0.99])
    times = np.linspace(first, last, _CURVE_POINTS)
    covariates = covariates.repeat(_CURVE_POINTS, axis=0)
    covariates[:, solution.data.variables.position[str(growth.times[-1])]] = times
    return times, expected_values(solution, growth.waves[-1], covariates)
