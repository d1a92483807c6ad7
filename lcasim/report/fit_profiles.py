"""The panels of a fit's profile plot."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from lcasim.analysis.assemble import Assembled
from lcasim.analysis.expected import expected_values, mean_covariates
from lcasim.analysis.model_fit import ModelFit
from lcasim.arrays import Floats
from lcasim.families import FAMILIES
from lcasim.inference.estimates import Estimates
from lcasim.inference.solution import Solution
from lcasim.labels import Label
from lcasim.model.scales import moments
from lcasim.model.variables import Variable
from lcasim.report.fit_cells import Z_95, rows_of
from lcasim.report.plots.panels import Curve, Panel

_MOST_ITEM_PANELS = 30
_UNIT_RANGE = (0.0, 1.0)


class _Tick(NamedTuple):
    name: str
    figures: Floats  # (3, series): estimates, and their intervals' lower and upper ends


class Profiles:
    def __init__(self, chosen: ModelFit, solution: Solution, estimates: Estimates, source: Assembled) -> None:
        self._specification, self._solution = chosen.model.first, solution
        self._estimates, self._source = estimates, source
        self._row_of = {label: row for row, label in enumerate(estimates.labels)}
        self._classes = range(1, chosen.classes + 1)
        growth = self._specification.traits.growth
        self._variables = [
            variable
            for variable in self._specification.variables.responses
            if variable.name in self._specification.indicators
            and self._specification.measured_as[variable.name] == variable.name
            and not (growth and variable.name in growth.waves)
        ]

    def caption(self) -> str:
        many = sum(len(variable.levels) > 2 for variable in self._variables)
        caption = "Bars are 95% intervals, where an estimate has one."
        if many > _MOST_ITEM_PANELS:
            caption += f" The first {_MOST_ITEM_PANELS} of {many} items with several categories are shown."
        return caption

    def of_classes(self) -> list[Panel]:
        """One for the binary items, each family of measures and each trait's loadings, and one for each other item."""
        panels = [self._binary_items()]
        for family in dict.fromkeys(one.family for one in self._variables if not one.levels):
            panels.append(self._measures([one for one in self._variables if one.family == family]))
        traits = self._specification.traits
        for trait, names in traits.factors if traits.loadings != "unit" else ():
            shown = [one.name for one in self._variables if one.name in names]
            loadings = [_Tick(name, _interval(*self._by_class("loading", name, trait))) for name in shown]
            panels.append(_panel(loadings, f"loading on {trait}"))
        for item in [one for one in self._variables if len(one.levels) > 2][:_MOST_ITEM_PANELS]:
            ticks = [_Tick(self._level_name(item, level), self._probabilities(item, level)) for level in item.levels]
            panels.append(_panel(ticks, "probability", _UNIT_RANGE)._replace(title=item.name, wide=False))
        return [panel for panel in panels if panel.ticks]

    def of_attributes(self) -> tuple[list[Panel], list[str]]:
        estimates, ticks = self._estimates, []
        for guess, slip in zip(rows_of(estimates, "guess"), rows_of(estimates, "slip"), strict=True):
            values = np.array([1 - estimates.values[slip], estimates.values[guess]])
            figures = _chances(values, estimates.errors[[slip, guess]])
            ticks.append(_Tick(str(estimates.labels[guess].variable), figures))
        series = ["has all the attributes that the item needs", "has none of them"]
        return [_panel(ticks, "probability of a right answer", _UNIT_RANGE)], series

    def _by_class(self, kind: str, name: str, level: str | None = None) -> tuple[Floats, Floats]:
        rows = [self._row_of[Label(kind, c, name, level)] for c in self._classes]
        return self._estimates.values[rows], self._estimates.errors[rows]

    def _level_name(self, item: Variable, level: str) -> str:
        return self._source.value_label(item.name, level) or level

    def _probabilities(self, item: Variable, level: str) -> Floats:
        return _chances(*self._by_class(FAMILIES[item.family].profile_kind, item.name, level))

    def _binary_items(self) -> Panel:
        """The axis names the higher level if all have the same, and otherwise each tick does."""
        items = [one for one in self._variables if len(one.levels) == 2]
        higher = {self._source.labelled(item.name, item.levels[1]) for item in items}
        ticks = []
        for item in items:
            name = item.name if len(higher) == 1 else f"{item.name} = {self._level_name(item, item.levels[1])}"
            ticks.append(_Tick(name, self._probabilities(item, item.levels[1])))
        return _panel(ticks, f"probability of {higher.pop()}" if len(higher) == 1 else "probability", _UNIT_RANGE)

    def _is_shifted(self, name: str) -> bool:
        """Whether covariates or trait means move a measure away from its intercept."""
        specification, traits = self._specification, self._specification.traits_of[name]
        has_trait_means = bool(traits) and specification.traits.intercepts == "equal"
        return has_trait_means or any(map(specification.covariates_of, [name, *traits]))

    def _measures(self, measures: list[Variable]) -> Panel:
        """A shifted measure shows the class's expected value, with no interval."""
        family, data = FAMILIES[measures[0].family], self._solution.data
        ticks, label = [], family.profile_kind.replace("_", " ")
        for name, *_ in measures:
            values, errors = self._by_class(family.profile_kind, name)
            if self._is_shifted(name):
                values = expected_values(self._solution, name, mean_covariates(self._solution))[:, 0]
                errors = np.full(len(values), np.nan)
            ticks.append(_Tick(name, _positive(values, errors) if family.ratio else _interval(values, errors)))
        centres, spreads = moments(np.column_stack([data.values(tick.name) for tick in ticks]), data.weights)
        if family.linear and (spreads.max() > 2 * spreads.min() or np.ptp(centres) > 3 * spreads.min()):
            standard = zip(ticks, centres, spreads, strict=True)
            ticks = [_Tick(name, (figures - centre) / spread) for (name, figures), centre, spread in standard]
            label = f"standardised {label}"
        return _panel(ticks, label)


def _panel(ticks: list[_Tick], y_label: str, limits: tuple[float, float] | None = None) -> Panel:
    by_series = np.transpose([tick.figures for tick in ticks])
    curves = [Curve(series, np.arange(len(ticks)), own[0], own[1:]) for series, own in enumerate(by_series)]
    return Panel("", curves, y_label, ticks=[tick.name for tick in ticks], limits=limits, wide=True)


def _interval(values: Floats, errors: Floats) -> Floats:
    return np.array([values, values - Z_95 * errors, values + Z_95 * errors])


def _chances(values: Floats, errors: Floats) -> Floats:
    """The interval is found on the logit. Within a standard error of 0 or 1 that runs away, so there it is cut off."""
    inside = values.clip(1e-12, 1 - 1e-12)
    on_logits = expit(_interval(logit(inside), errors / (inside * (1 - inside))))
    return np.where(errors < np.minimum(inside, 1 - inside), on_logits, _interval(values, errors).clip(0, 1))


def _positive(values: Floats, errors: Floats) -> Floats:
    """Likewise on the logarithm."""
    inside = values.clip(1e-12)
    on_logs = np.exp(_interval(np.log(inside), np.minimum(errors / inside, 1)))
    return np.where(errors < inside, on_logs, _interval(values, errors).clip(0))
