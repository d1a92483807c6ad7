"""The chosen fit's estimates, a table for each kind, and its effects and tests."""

from collections.abc import Iterator

import numpy as np

from lcasim.analysis.assemble import Assembled
from lcasim.analysis.results import ModelFit
from lcasim.families import FAMILIES
from lcasim.inference.estimates import Estimates
from lcasim.inference.wald import pairwise_differences, two_sided_p
from lcasim.labels import Label
from lcasim.model.specification import GROWTH_TERMS, Specification
from lcasim.report.fit_cells import Z_95, class_headings, estimate_cell, p_text, with_error
from lcasim.report.fit_classes import rows_of
from lcasim.report.sheet import Cell, Heading, Sheet, number

_TITLES = {
    "trait_mean": "Trait means",
    "trait_variance": "Trait variances",
    "trait_covariance": "Trait covariances",
    "loading": "Loadings",
    "attribute_effect": "Effects of attributes on the logit",
    "threshold": "Thresholds",
    "outcome_mean": "Outcome means and probabilities",
    "outcome_variance": "Outcome variances",
}
_SECOND_COLUMNS = {"loading": "on", "attribute_effect": "attributes", "trait_covariance": "with", "covariance": "with"}
_SHOWN_ELSEWHERE = ("mastery", "guess", "slip", "outcome_difference")
_CHANCES = ("probability", "outcome_mean")  # for an item
_MOST_PROFILES = 8  # of mastery, for which each item's probabilities still fit across a page
_HYPOTHESES = {
    "outcome": "{variable} is alike in all classes",
    "class_on": "{covariate} has no effect on class{when}",
    "slope": "{covariate} has one slope on {variable} in all classes",
}


def parameter_sheets(chosen: ModelFit, estimates: Estimates, source: Assembled, outcomes: bool) -> Iterator[Sheet]:
    """Of the indicators and traits, or of the `outcomes`."""
    specification, by_kind = chosen.model.whole, dict[str, list[int]]()
    for row, label in enumerate(estimates.labels):
        if (label.variable in specification.outcomes) == outcomes and is_listed(label, specification, chosen.classes):
            by_kind.setdefault(label.kind, []).append(row)
    families = [FAMILIES[variable.family] for variable in specification.variables.responses]
    titles = _TITLES | {kind: title for family in families for kind, title in family.titles.items()}
    if not outcomes:
        yield _guess_and_slip(estimates)
    for kind in sorted(by_kind, key=lambda kind: not kind.startswith(("trait_", "loading"))):
        sheet = _by_class(chosen, estimates, source, by_kind[kind])
        sheet.name = f"{'outcome-' * outcomes}{kind.removeprefix('outcome_').replace('_', '-')}"
        sheet.title = f"{titles.get(kind, kind.replace('_', ' ').capitalize())} (SE)"
        sheet.note = " ".join(_notes([estimates.labels[row] for row in by_kind[kind]], specification))
        yield sheet


def is_listed(label: Label, specification: Specification, classes: int) -> bool:
    """Not so a figure that only repeats another, such as a binary item's lower level or a later wave's measurement."""
    if label.variable is None or label.covariate or label.kind in _SHOWN_ELSEWHERE:
        return False
    variable = specification.variables.named.get(label.variable)
    if variable is None:
        return True
    if specification.measured_as[variable.name] != variable.name:
        return False
    if label.kind == "threshold":
        constrained = any(one.kind == label.kind for one in specification.constraints)
        return constrained or bool(specification.traits_of[variable.name] or specification.covariates_of(variable.name))
    if specification.attributes and label.class_number and classes > _MOST_PROFILES:
        return variable.name in specification.outcomes
    return not (label.kind == "probability" and len(variable.levels) == 2 and label.level == variable.levels[0])


def _by_class(chosen: ModelFit, estimates: Estimates, source: Assembled, rows: list[int]) -> Sheet:
    """One column stands for all the classes if they share every figure."""
    kind, lines = estimates.labels[rows[0]].kind, dict[tuple[str, str], list[int]]()
    place = {term: rank for rank, term in enumerate(GROWTH_TERMS)} if kind.startswith("trait_") else {}
    for row in sorted(rows, key=lambda row: place.get(str(estimates.labels[row].variable), len(place))):
        _, _, name, level, *_ = estimates.labels[row]
        variable = chosen.model.whole.variables.named.get(str(name))
        if kind == "outcome_mean" and variable and len(variable.levels) == 2:
            level = variable.levels[1]
        text = level or "" if kind in _SECOND_COLUMNS else source.labelled(name, level or "")
        lines.setdefault((str(name), text), []).append(row)
    stub = ["variable", *[_SECOND_COLUMNS.get(kind, "level")] * any(level for _, level in lines)]
    headings = class_headings(chosen.classes)
    if chosen.classes > 1 and all(np.ptp(estimates.values[line]) == 0 for line in lines.values()):
        headings = [Heading("", "all classes")]
    cells = {key: [estimate_cell(estimates, row) for row in line[: len(headings)]] for key, line in lines.items()}
    return Sheet("", "", stub, "", headings, [(list(key[: len(stub)]), line) for key, line in cells.items()])


def _notes(labels: list[Label], specification: Specification) -> Iterator[str]:
    kind, names = labels[0].kind, {str(label.variable) for label in labels}
    is_chance = {kind in _CHANCES and bool(specification.variables.named[name].levels) for name in names}
    if any(map(specification.covariates_of, names)) and not kind.endswith(("variance", "loading", "inflation")):
        yield from ["Probabilities are at the covariates' means."] * any(is_chance)
        yield from [f"{'Means are where' if any(is_chance) else 'Where'} the covariates are 0."] * (not all(is_chance))
    if any(specification.traits_of.get(name) for name in names) and kind != "loading":
        given = "Of the residuals, given the traits." if kind.endswith("variance") else "Where the traits are 0."
        yield "For a case at its class's trait means." if any(is_chance) else given
    if specification.waves and specification.waves.measurement == "equal" and names & set(specification.indicators):
        yield "The same at every wave."


def _guess_and_slip(estimates: Estimates) -> Sheet:
    note = "The chance of a right answer with none of the item's attributes, and of a wrong one with all of them."
    rows = [
        ([str(estimates.labels[guess].variable)], [estimate_cell(estimates, guess), estimate_cell(estimates, slip)])
        for guess, slip in zip(rows_of(estimates, "guess"), rows_of(estimates, "slip"), strict=True)
    ]
    headings = [Heading("", "guess"), Heading("", "slip")]
    return Sheet("guess-and-slip", "Guessing and slipping (SE)", ["item"], note, headings, rows)


def effect_sheets(chosen: ModelFit, estimates: Estimates, source: Assembled) -> Iterator[Sheet]:
    """One for the effects on class, and one for each kind of ratio among the others."""
    specification, sheets = chosen.model.whole, dict[str, Sheet]()
    columns = specification.variables.covariates
    rows = [row for row, label in enumerate(estimates.labels) if label.covariate]
    for row in sorted(rows, key=lambda row: columns.index(str(estimates.labels[row].covariate))):
        label = estimates.labels[row]
        if label.variable is None:
            name, title, ratio = "effects", "Covariate effects on class", "odds ratio"
            target = f"class {label.class_number} against {chosen.reference}"
            target += f", at wave {label.wave or 1}" if specification.waves else ""
        else:
            variable = specification.variables.named.get(label.variable)
            ratio = (FAMILIES[variable.family].ratio or "") if variable else ""
            name, title = f"effects-{ratio.replace(' ', '-') or 'linear'}", "Covariate effects within classes"
            target = label.variable + (f" = {source.labelled(label.variable, label.level)}" if label.level else "")
            target += f", in class {label.class_number}" if label.class_number else ""
        headings = [Heading("", text) for text in ("estimate (SE)", "p", ratio, "95% interval") if text]
        sheet = sheets.setdefault(name, Sheet(name, title, ["covariate", "on"], headings=headings))
        sheet.rows.append(([source.covariate_text(str(label.covariate)), target], _effect(estimates, row, bool(ratio))))
    yield from (sheets[name] for name in sorted(sheets))


def _effect(estimates: Estimates, row: int, as_ratio: bool) -> list[Cell]:
    value, error = estimates.values[row], estimates.errors[row]
    figures = value + np.array([0, -Z_95 * error, Z_95 * error]) if error == error else np.full(3, value)
    with np.errstate(over="ignore"):
        middle, low, high = (f"{figure:.4g}" for figure in (np.exp(figures) if as_ratio else figures))
    p, interval = (p_text(float(two_sided_p(value, error))), f"{low} to {high}") if error > 0 else ("", "")
    return [estimate_cell(estimates, row), Cell(p), *[Cell(middle)] * as_ratio, Cell(interval)]


def wald_sheet(chosen: ModelFit) -> Sheet:
    when = " at wave 1" * bool(chosen.model.whole.waves)
    rows = [
        (
            [_HYPOTHESES[test.test].format(**test._asdict(), when=when)],
            [Cell(text or "-") for text in (number(test.statistic), number(test.df, 0), p_text(test.p))],
        )
        for test in chosen.tests
    ]
    headings = [Heading("", name) for name in ("chi-square", "df", "p")]
    note = "A test has no result if an estimate in it has no standard error." * any(not t.df for t in chosen.tests)
    return Sheet("tests", "Wald tests", ["null hypothesis"], note, headings, rows)


def difference_sheet(estimates: Estimates) -> Sheet:
    rows = [
        (
            [str(label.variable), f"{label.class_number} less {label.level}"],
            [with_error(value, error), Cell(p_text(p) or "-"), Cell(p_text(holm_p) or "-")],
        )
        for label, value, error, p, holm_p in pairwise_differences(estimates)
    ]
    headings = [Heading("", name) for name in ("difference (SE)", "p", "Holm's p")]
    note = "Holm's p allows for the number of pairs within each outcome."
    return Sheet("differences", "Differences between classes", ["outcome", "classes"], note, headings, rows)
