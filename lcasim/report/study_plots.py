"""Which of a study's figures go into which plot, and which factor goes where."""

from collections.abc import Callable, Iterator
from functools import partial
from math import prod
from typing import Any, NamedTuple

from lcasim.report.layout import level_text
from lcasim.report.plots.factorial import Point, factorial_plot
from lcasim.report.recovery_sheets import ROUTINE_KINDS
from lcasim.report.study_sheets import MAIN_CRITERIA
from lcasim.summary.measures import Measures, Value

MOST_PANELS = 24
_MOST_SHARED_PANELS = 12  # past this, each subject gets a plot of its own
_MOST_LINES, _MOST_SUBJECTS = 7, 4
_MOST_RECOVERY_PLOTS = 2  # of one measure
_SUBJECT = ""  # as a key among the factors' names


class Plot(NamedTuple):
    name: str  # of its file
    section: str
    caption: str
    draw: Callable[[str], bytes]  # as png, svg or pdf


class _Kind(NamedTuple):
    section: str
    caption: str
    label: str
    reference: float | None = None


_KINDS = {
    "true_count": _Kind("enumeration", "How often the true number of classes was chosen", "chose the true count (%)"),
    "classification": _Kind("classification", "Cases put in their true class", "accuracy (%)"),
    "accuracy_by_part": _Kind("classification", "Accuracy at each wave, or for each attribute", "accuracy (%)"),
    "bias": _Kind("recovery", "Bias", "bias", 0),
    "coverage": _Kind("recovery", "Coverage of 95% intervals", "coverage (%)", 95),
    "mean_rmse": _Kind("recovery", "RMSE, averaged over the parameters of a kind", "mean RMSE"),
    "mean_coverage": _Kind("recovery", "Coverage, averaged over the parameters of a kind", "mean coverage (%)", 95),
    "rejections": _Kind("tests", "How often each hypothesis was rejected", "rejected (%)"),
}


def measure_plots(measures: Measures) -> Iterator[Plot]:
    for measure, kind in _KINDS.items():
        subjects = _shown(measure, measures)
        values = [
            one._replace(cell={_SUBJECT: subject} | one.cell)
            for subject in subjects
            for one in measures[measure][subject]
        ]
        name = measure.replace("_", "-")
        if not _says_something(values):
            continue
        layout = _Layout(values)
        if _SUBJECT not in layout.panels or layout.panel_count <= _MOST_SHARED_PANELS:
            yield layout.plot(name, kind)
            continue
        if kind.section == "recovery":
            subjects = subjects[:_MOST_RECOVERY_PLOTS]
        for number, subject in enumerate(subjects, 1):
            if _says_something(own := [one for one in values if one.cell[_SUBJECT] == subject]):
                yield _Layout(own).plot(f"{name}-{number}", kind)


def _shown(measure: str, measures: Measures) -> list[str]:
    subjects = measures.get(measure, {})
    if measure == "true_count":
        return [name for name in subjects if name.lower() in MAIN_CRITERIA]
    if measure == "classification":
        return [name for name in subjects if name == "accuracy"]
    if measure.startswith("mean_") and "bias" in measures:  # the effects are what such a study is about
        return []
    if measure in ("bias", "coverage"):  # the same parameters in both: those that most models have, and miss most
        biases = measures.get("bias", {})
        ranked = sorted(biases, key=lambda name: (-len(biases[name]), -max(abs(one.value) for one in biases[name])))
        return [name for name in ranked if name in subjects][:_MOST_SUBJECTS]
    if measure.startswith("mean_"):
        return sorted(subjects, key=lambda name: name.replace(" ", "_") in ROUTINE_KINDS)[:_MOST_SUBJECTS]
    varied_first = sorted(subjects, key=lambda name: len({one.value for one in subjects[name]}) == 1)
    return varied_first[: _MOST_LINES if measure == "accuracy_by_part" else _MOST_SUBJECTS]


def _says_something(values: list[Value]) -> bool:
    """Two numbers, or one number many times, are better read from the table."""
    spans_cells = len({tuple(one.cell.values())[1:] for one in values}) > 1
    return spans_cells and len(values) > 2 and len({round(one.value, 9) for one in values}) > 1


class _Layout:
    """The numeric factor with the most levels runs along the bottom, and the models are the lines."""

    def __init__(self, values: list[Value]) -> None:
        self._values = values
        self._levels = {key: list(dict.fromkeys(one.cell[key] for one in values)) for key in values[0].cell}
        varying = [key for key, levels in self._levels.items() if len(levels) > 1]
        factors = [key for key in varying if key not in (_SUBJECT, "model")]
        numeric = [key for key in factors if not isinstance(self._levels[key][0], str)]
        self._x = max(numeric or factors or ["model"], key=lambda key: len(self._levels[key]))
        others = [key for key in varying if key != self._x]
        candidates = [key for key in ("model", _SUBJECT, *factors) if key in others]
        self._lines = next((key for key in candidates if key == "model" or len(self._levels[key]) <= _MOST_LINES), None)
        self.panels = sorted((key for key in others if key != self._lines), key=lambda key: key == _SUBJECT)
        self.panel_count = prod(len(self._levels[key]) for key in self.panels)

    def plot(self, name: str, kind: _Kind) -> Plot:
        def order(value: Value) -> list[int]:
            return [self._levels[key].index(value.cell[key]) for key in self.panels]

        points = [self._point(value) for value in sorted(self._values, key=order)]
        panels = list(dict.fromkeys(point.panel for point in points))
        subjects = self._levels[_SUBJECT]
        caption = kind.caption + (f": {subjects[0]}." if len(subjects) == 1 and subjects[0] != "accuracy" else ".")
        if len(panels) > MOST_PANELS:
            caption += f" The first {MOST_PANELS} of {len(panels)} panels are shown."
        if any(point.error for point in points):
            caption += " Bars are 95% Monte Carlo intervals."
        shown = [point for point in points if point.panel in panels[:MOST_PANELS]]
        draw = partial(factorial_plot, shown, self._columns(), self._x, kind.label, kind.reference)
        return Plot(name, kind.section, caption, draw)

    def _columns(self) -> int:
        """So that a column keeps to one level of the last factors."""
        columns = 1
        for count in (len(self._levels[key]) for key in reversed(self.panels)):
            if columns * count > 4:
                return columns if columns > 1 else 3
            columns *= count
        return columns

    def _point(self, value: Value) -> Point:
        def named(key: str) -> str:
            level: Any = value.cell[key]
            return level if key in (_SUBJECT, "model") else f"{key} = {level_text(level)}"

        series = "" if self._lines is None else named(self._lines)
        return Point("\n".join(map(named, self.panels)), series, value.cell[self._x], value.value, value.mcse)
