"""The chosen fit's classes: how large and how distinct they are, and how cases move between them."""

from collections.abc import Iterator

import numpy as np

from lcasim.analysis.model_fit import ModelFit
from lcasim.arrays import Floats
from lcasim.inference.estimates import Estimates
from lcasim.inference.solution import Solution
from lcasim.latent.attributes import profiles
from lcasim.model.specification import Attributes
from lcasim.report.fit_cells import class_headings, estimate_cell, headings, rows_of, with_error
from lcasim.report.sheet import Cell, Sheet, number


def class_sheets(chosen: ModelFit, solution: Solution) -> Iterator[Sheet]:
    estimates, specification = chosen.estimates, chosen.model.first
    if estimates:
        shares = [estimate_cell(estimates, row) for row in rows_of(estimates, "share")]
    else:
        shares = [with_error(share, np.nan) for share in solution.shares[0]]
    if specification.attributes:
        yield _profile_sheet(solution, shares, specification.attributes)
    else:
        yield _class_sheet(solution, shares)
    if estimates:
        yield _transition_sheet(chosen, estimates)
        yield _mastery_sheet(solution, estimates)


def transition_steps(chosen: ModelFit, estimates: Estimates) -> dict[str, list[list[int]]]:
    """The rows of each distinct table, by class of origin and then of destination."""
    waves, rows = chosen.model.first.waves, rows_of(estimates, "transition")
    if waves is None:
        return {}
    tables = np.reshape(rows, (-1, chosen.classes, chosen.classes)).tolist()
    if waves.transitions == "equal" and len(tables) > 1:
        return {"every step": tables[0]}
    return {f"wave {wave} to {wave + 1}": table for wave, table in enumerate(tables, 1)}


def _assignments(solution: Solution, wave: int) -> tuple[Floats, Floats]:
    """The share of cases assigned to each class, and their average posteriors (assigned, classes)."""
    weights = solution.data.weights
    assigned = (solution.assigned[wave] == np.arange(solution.mixture.classes)[:, None]) * weights
    sizes = assigned.sum(axis=1)
    return sizes / weights.sum(), assigned @ solution.by_wave[wave].T / np.where(sizes > 0, sizes, np.nan)[:, None]


def _cells(values: Floats) -> list[Cell]:
    return [Cell(number(value, 3) or "-") for value in values]


def _class_sheet(solution: Solution, shares: list[Cell]) -> Sheet:
    sheet = Sheet("classes", "Classes", [""], headings=class_headings(solution.mixture.classes))
    if len(solution.order) == 1:
        modal, averages = _assignments(solution, 0)
        sheet.rows = [(["share (SE)"], shares), (["modal share"], _cells(modal))]
        sheet.rows += [([f"average posterior, assigned to {c}"], _cells(own)) for c, own in enumerate(averages, 1)]
        return sheet
    sheet.stub, sheet.note = ["wave", ""], "Each case is assigned to its most probable path over all the waves."
    for wave in range(len(solution.order)):
        modal, averages = _assignments(solution, wave)
        lines = {"share": _cells(solution.shares[wave])} if wave else {"share (SE)": shares}
        lines |= {"modal share": _cells(modal), "average posterior of those assigned": _cells(np.diagonal(averages))}
        sheet.rows += [([str(wave + 1), name], cells) for name, cells in lines.items()]
    return sheet


def _profile_sheet(solution: Solution, shares: list[Cell], attributes: Attributes) -> Sheet:
    modal, averages = _assignments(solution, 0)
    names = np.array([name for name, _ in attributes.items])
    columns = headings("share (SE)", "modal share", "average posterior")
    sheet = Sheet("classes", "Profiles of mastery", ["class", "mastered"], headings=columns)
    for c, mastered in enumerate(profiles(attributes)):
        cells = [shares[c], *_cells(np.array([modal[c], averages[c, c]]))]
        sheet.rows.append(([str(c + 1), ", ".join(names[mastered]) or "none"], cells))
    return sheet


def _transition_sheet(chosen: ModelFit, estimates: Estimates) -> Sheet:
    waves = chosen.model.first.waves
    note = "At the covariates' means." if waves and waves.transitions_on else ""
    columns = headings(*(f"to class {c}" for c in range(1, chosen.classes + 1)))
    sheet = Sheet("transitions", "Transition probabilities (SE)", ["step", "from"], note, columns)
    for step, table in transition_steps(chosen, estimates).items():
        for origin, line in enumerate(table, 1):
            sheet.rows.append(([step, f"class {origin}"], [estimate_cell(estimates, row) for row in line]))
    return sheet


def _mastery_sheet(solution: Solution, estimates: Estimates) -> Sheet:
    columns = headings("share (SE)", "classed as masters", "classed rightly")
    note = "A case is classed as a master if its chance is over a half. The last column is what the model expects."
    sheet = Sheet("mastery", "Mastery", ["attribute"], note, columns)
    for row, (name, chances) in zip(rows_of(estimates, "mastery"), solution.mastery.items(), strict=True):
        averages = np.average([chances > 0.5, np.maximum(chances, 1 - chances)], axis=1, weights=solution.data.weights)
        sheet.rows.append(([name], [estimate_cell(estimates, row), *_cells(averages)]))
    return sheet
