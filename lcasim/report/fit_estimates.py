"""The chosen fit's estimates, a table for each kind."""

from collections.abc import Iterator

import numpy as np

from lcasim.analysis.assemble import Assembled
from lcasim.analysis.model_fit import ModelFit
from lcasim.families import FAMILIES
from lcasim.inference.estimates import Estimates
from lcasim.labels import Label
from lcasim.model.specification import GROWTH_TERMS, Specification
from lcasim.report.fit_cells import class_headings, estimate_cell, headings, rows_of
from lcasim.report.sheet import Sheet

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


def parameter_sheets(chosen: ModelFit, estimates: Estimates, source: Assembled, outcomes: bool) -> Iterator[Sheet]:
    """Of the indicators and traits, or of the `outcomes`."""
    specification = chosen.model.whole
    by_kind: dict[str, list[int]] = {}
    for row, label in enumerate(estimates.labels):
        if (label.variable in specification.outcomes) == outcomes and _is_listed(label, specification, chosen.classes):
            by_kind.setdefault(label.kind, []).append(row)
    families = [FAMILIES[variable.family] for variable in specification.variables.responses]
    titles = _TITLES | {kind: title for family in families for kind, title in family.titles.items()}
    if not outcomes:
        yield _guess_and_slip(estimates)
    for kind in sorted(by_kind, key=lambda kind: not kind.startswith(("trait_", "loading"))):
        sheet = _by_class(chosen, estimates, source, by_kind[kind])
        sheet.name = ("outcome-" if outcomes else "") + kind.removeprefix("outcome_").replace("_", "-")
        sheet.title = f"{titles.get(kind, kind.replace('_', ' ').capitalize())} (SE)"
        sheet.note = " ".join(_notes([estimates.labels[row] for row in by_kind[kind]], specification))
        yield sheet


def _is_listed(label: Label, specification: Specification, classes: int) -> bool:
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
    kind = estimates.labels[rows[0]].kind
    lines: dict[tuple[str, str], list[int]] = {}  # the rows of each variable and level
    place = {term: rank for rank, term in enumerate(GROWTH_TERMS)} if kind.startswith("trait_") else {}
    for row in sorted(rows, key=lambda row: place.get(str(estimates.labels[row].variable), len(place))):
        _, _, name, level, *_ = estimates.labels[row]
        variable = chosen.model.whole.variables.named.get(str(name))
        if kind == "outcome_mean" and variable and len(variable.levels) == 2:
            level = variable.levels[1]
        text = (level or "") if kind in _SECOND_COLUMNS else source.labelled(name, level or "")
        lines.setdefault((str(name), text), []).append(row)
    sheet = Sheet("", "", ["variable"], headings=class_headings(chosen.classes))
    if any(level for _, level in lines):
        sheet.stub = ["variable", _SECOND_COLUMNS.get(kind, "level")]
    if chosen.classes > 1 and all(np.ptp(estimates.values[line]) == 0 for line in lines.values()):
        sheet.headings = headings("all classes")
    for key, line in lines.items():
        cells = [estimate_cell(estimates, row) for row in line[: len(sheet.headings)]]
        sheet.rows.append((list(key[: len(sheet.stub)]), cells))
    return sheet


def _notes(labels: list[Label], specification: Specification) -> Iterator[str]:
    kind, names = labels[0].kind, {str(label.variable) for label in labels}
    chances = {name for name in names if kind in _CHANCES and specification.variables.named[name].levels}
    if any(map(specification.covariates_of, names)) and not kind.endswith(("variance", "loading", "inflation")):
        if chances:
            yield "Probabilities are at the covariates' means."
        if names - chances:
            yield "Means are where the covariates are 0." if chances else "Where the covariates are 0."
    if any(specification.traits_of.get(name) for name in names) and kind != "loading":
        if chances:
            yield "For a case at its class's trait means."
        else:
            yield "Of the residuals, given the traits." if kind.endswith("variance") else "Where the traits are 0."
    if specification.waves and specification.waves.measurement == "equal" and names & set(specification.indicators):
        yield "The same at every wave."


def _guess_and_slip(estimates: Estimates) -> Sheet:
    note = "The chance of a right answer with none of the item's attributes, and of a wrong one with all of them."
    sheet = Sheet("guess-and-slip", "Guessing and slipping (SE)", ["item"], note, headings("guess", "slip"))
    for guess, slip in zip(rows_of(estimates, "guess"), rows_of(estimates, "slip"), strict=True):
        cells = [estimate_cell(estimates, guess), estimate_cell(estimates, slip)]
        sheet.rows.append(([str(estimates.labels[guess].variable)], cells))
    return sheet
