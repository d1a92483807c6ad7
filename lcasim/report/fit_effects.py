"""The chosen fit's covariate effects and tests."""

from collections.abc import Iterator

import numpy as np

from lcasim.analysis.assemble import Assembled
from lcasim.analysis.model_fit import ModelFit
from lcasim.families import FAMILIES
from lcasim.inference.estimates import Estimates
from lcasim.inference.wald import pairwise_differences, two_sided_p
from lcasim.labels import Label
from lcasim.report.fit_cells import Z_95, estimate_cell, headings, p_text, with_error
from lcasim.report.sheet import Cell, Sheet, number

_HYPOTHESES = {
    "outcome": "{variable} is alike in all classes",
    "class_on": "{covariate} has no effect on class{when}",
    "transitions_on": "{covariate} has no effect on transitions",
    "slope": "{covariate} has one slope on {variable} in all classes",
}


def effect_sheets(chosen: ModelFit, estimates: Estimates, source: Assembled) -> Iterator[Sheet]:
    """One for the effects on class, and one for each kind of ratio among the others."""
    variables = chosen.model.whole.variables
    sheets: dict[str, Sheet] = {}
    rows = [row for row, label in enumerate(estimates.labels) if label.covariate]
    for row in sorted(rows, key=lambda row: variables.position[str(estimates.labels[row].covariate)]):
        label = estimates.labels[row]
        if label.variable is None:
            name, title, ratio = "effects", "Covariate effects on class", "odds ratio"
        else:
            variable = variables.named.get(label.variable)
            ratio = (FAMILIES[variable.family].ratio or "") if variable else ""
            name, title = f"effects-{ratio.replace(' ', '-') or 'linear'}", "Covariate effects within classes"
        columns = headings(*filter(None, ["estimate (SE)", "p", ratio, "95% interval"]))
        sheet = sheets.setdefault(name, Sheet(name, title, ["covariate", "on"], headings=columns))
        stub = [source.covariate_text(str(label.covariate)), _target(label, chosen, source)]
        sheet.rows.append((stub, _effect(estimates, row, as_ratio=bool(ratio))))
    yield from (sheets[name] for name in sorted(sheets))


def _target(label: Label, chosen: ModelFit, source: Assembled) -> str:
    if label.variable is None:
        contrast = f"class {label.class_number} against {chosen.reference}"
        return f"{contrast}, at wave {label.wave or 1}" if chosen.model.whole.waves else contrast
    target = f"{label.variable} = {source.labelled(label.variable, label.level)}" if label.level else label.variable
    return f"{target}, in class {label.class_number}" if label.class_number else target


def _effect(estimates: Estimates, row: int, as_ratio: bool) -> list[Cell]:
    value, error = estimates.values[row], estimates.errors[row]
    figures = np.array([value, value - Z_95 * error, value + Z_95 * error])
    with np.errstate(over="ignore"):
        middle, low, high = (f"{figure:.4g}" for figure in (np.exp(figures) if as_ratio else figures))
    p = p_text(float(two_sided_p(value, error))) if error > 0 else ""
    interval = f"{low} to {high}" if error > 0 else ""
    texts = [p, middle, interval] if as_ratio else [p, interval]
    return [estimate_cell(estimates, row), *map(Cell, texts)]


def wald_sheet(chosen: ModelFit) -> Sheet:
    sheet = Sheet("tests", "Wald tests", ["null hypothesis"], headings=headings("chi-square", "df", "p"))
    when = " at wave 1" if chosen.model.whole.waves else ""
    for test in chosen.tests:
        hypothesis = _HYPOTHESES[test.test].format(**test._asdict(), when=when)
        texts = number(test.statistic), number(test.df, 0), p_text(test.p)
        sheet.rows.append(([hypothesis], [Cell(text or "-") for text in texts]))
        if not test.df:
            sheet.note = "A test has no result if an estimate in it has no standard error."
    return sheet


def difference_sheet(estimates: Estimates) -> Sheet:
    columns = headings("difference (SE)", "p", "Holm's p")
    note = "Holm's p allows for the number of pairs within each outcome."
    sheet = Sheet("differences", "Differences between classes", ["outcome", "classes"], note, columns)
    for label, value, error, p, holm_p in pairwise_differences(estimates):
        cells = [with_error(value, error), Cell(p_text(p) or "-"), Cell(p_text(holm_p) or "-")]
        sheet.rows.append(([str(label.variable), f"{label.class_number} less {label.level}"], cells))
    return sheet
