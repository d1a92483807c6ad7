"""Which of a fit's figures go into which plot."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from lcasim.analysis.expected import expected_values, mean_covariates
from lcasim.analysis.results import FitResults, ModelFit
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
        yield _trajectories(results, solution, growth, classes)
    if chosen.estimates is None:
        return
    if steps := list(transition_steps(chosen, chosen.estimates).items())[:_MOST_STEPS]:
        tables = [
            Matrix(step, chosen.estimates.values[np.array(rows)], "from class", "to class") for step, rows in steps
        ]
        yield FitPlot("transitions", "classes", "The probabilities of each move.", partial(matrix_plot, tables))
    profiles = Profiles(chosen, solution, chosen.estimates, results.source)
    panels, series = profiles.of_attributes() if chosen.model.first.attributes else (profiles.of_classes(), classes)
    if panels:
        yield FitPlot("profile", "profiles", profiles.caption(), partial(panel_plot, panels, series))


def _criteria(results: FitResults, chosen: ModelFit) -> FitPlot:
    group = next(group for group in results.comparable if chosen in group)
    models = list(dict.fromkeys(entry.model.name for entry in group))

    def curve(series: int, model: str, criterion: str, least: int) -> Curve:
        rows = [entry.row for entry in group if entry.model.name == model and entry.classes >= least]
        x, y = np.array([(row["classes"], row.get(criterion)) for row in rows], float).reshape(-1, 2).T
        return Curve(series, x, y, flagged=np.array([bool(row["problem"]) for row in rows], bool))

    if len(models) > 1:
        lines, series, label = [(model, "bic") for model in models], models, "BIC"
    else:
        lines, series, label = [(models[0], name) for name in _CRITERIA], list(map(str.upper, _CRITERIA)), "criterion"
    counts, caption = sorted({entry.classes for entry in group}), "Lower is better."
    panels = [Panel("", [curve(at, *line, counts[0]) for at, line in enumerate(lines)], label, "classes")]
    if len(counts) > 3:  # the first fall is often so steep that it flattens the elbow
        closer = [curve(at, *line, counts[1]) for at, line in enumerate(lines)]
        panels.append(Panel(f"From {counts[1]} classes on", closer, "", "classes"))
        caption += " The right panel enlarges the bend."
    section = "enumeration" if len(group) > 1 else None
    return FitPlot("criteria", section, caption, partial(panel_plot, panels, series, flag="has a problem"))


def _trajectories(results: FitResults, solution: Solution, growth: Growth, classes: list[str]) -> FitPlot:
    data, source = solution.data, results.source
    values = np.column_stack([data.values(name) for name in growth.waves])
    times = np.column_stack([data.values(t) if isinstance(t, str) else np.full(len(data), t) for t in growth.times])
    x, means = _class_curves(solution, growth, times[~np.isnan(values)])
    levels = data.variables.named[growth.waves[0]].levels
    measure = (
        next((name for name, own in source.wide.waves.items() if growth.waves[0] in own), "") if source.wide else ""
    )
    y_label = measure or f"{growth.waves[0]} to {growth.waves[-1]}"
    if levels:
        y_label = f"probability of {source.labelled(growth.waves[0], levels[1])}" if len(levels) == 2 else "mean level"
    x_label, rng = source.roles.single.get("time", "time"), stream("members")

    def members(c: int) -> list[Floats]:
        own = np.flatnonzero(solution.assigned[0] == c)
        if levels:  # members' own lines would lie on top of each other
            weights = data.weights[own, None] * ~np.isnan(values[own])
            sums = [(np.nan_to_num(part[own]) * weights).sum(axis=0) for part in (times, values)]
            return [(np.array(sums) / np.where(weights.any(axis=0), weights.sum(axis=0), np.nan)).T]
        drawn = rng.choice(own, min(len(own), _MOST_MEMBERS), replace=False)
        return [np.column_stack([times[case], values[case]])[~np.isnan(values[case])] for case in drawn]

    curves, behind = [Curve(c, x, own) for c, own in enumerate(means)], list(map(members, range(len(means))))
    heights = np.concatenate([means.ravel(), *(line[:, 1] for lines in behind for line in lines)])
    limits = (0.0, len(levels) - 1.0) if levels else (heights.min(), heights.max())
    panels = [Panel("All classes", curves, y_label, x_label, limits=limits if levels else None, wide=True)]
    for curve, lines, name in zip(curves, behind, classes, strict=True):
        panels.append(Panel(name, [curve], "", x_label, limits=limits, behind=lines))
    grey = "the average of its members" if levels else f"the lines of up to {_MOST_MEMBERS} members, drawn at random"
    caption = f"Each class's trajectory, over {grey}." + " Levels are numbered from 0." * (len(levels) > 2)
    return FitPlot("trajectories", "profiles", caption, partial(panel_plot, panels, classes))


def _class_curves(solution: Solution, growth: Growth, observed_times: Floats) -> tuple[Floats, Floats]:
    """Times, and each class's expected values at them."""
    covariates = mean_covariates(solution)
    if not growth.has_own_times:
        return np.array(growth.times), np.hstack([expected_values(solution, one, covariates) for one in growth.waves])
    first, last = np.quantile(observed_times, [0.01, 0.99])
    times, covariates = np.linspace(first, last, _CURVE_POINTS), covariates.repeat(_CURVE_POINTS, axis=0)
    covariates[:, solution.data.variables.position[str(growth.times[-1])]] = times
    return times, expected_values(solution, growth.waves[-1], covariates)
