"""Each case's class and posteriors, as columns: for the posteriors table, and to add to the user's own file."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from lcasim.analysis.assemble import Assembled
from lcasim.analysis.cases import Exclusions
from lcasim.arrays import Flags, Floats
from lcasim.data.saving import save_with
from lcasim.errors import InputError
from lcasim.inference.solution import Solution
from lcasim.mixture.model import Model

_OWN_COLUMNS = re.compile(r"model|classes|row|wave|class|left_out|p\d+")


def check_id(name: str | None) -> None:
    if name and _OWN_COLUMNS.fullmatch(name):
        raise InputError(f"--id {name}: the posteriors table has a column of that name. Rename the column.")


def posterior_tables(
    source: Assembled, left_out: Exclusions, fits: Sequence[tuple[Model, int, Solution | None]]
) -> Iterator[pa.Table]:
    """One for each fit and wave, all with the same columns. A fit is a model, its class count and its solution."""
    cases = len(source.data)
    chances = [f"p{c + 1}" for c in range(max(classes for _, classes, _ in fits))]
    for model, _, _ in fits:
        if model.first.attributes:
            chances += [f"mastery_{name}" for name, _ in model.first.attributes.items]
    nulls = {"class": pa.nulls(cases, pa.int64())} | dict.fromkeys(chances, pa.nulls(cases, pa.float64()))
    has_waves = any(model.first.waves for model, _, _ in fits)
    naming, reasons = _case_columns(source), left_out.column()
    for model, classes, solution in fits:
        for wave in range(len(solution.order) if solution else 1):
            columns = {"model": pa.repeat(model.name, cases), "classes": pa.repeat(classes, cases), **naming}
            if has_waves:
                columns["wave"] = pa.repeat(wave + 1, cases)
            columns |= nulls
            if solution:
                columns |= {name: values for name, _, values in _membership_columns(solution, left_out.used, wave)}
            yield pa.table(columns | {"left_out": reasons})


def _case_columns(source: Assembled) -> dict[str, pa.Array]:
    """What names each case: its row, or in long form its first, and any ID."""
    rows = np.arange(len(source.data))
    if source.wide:
        cases, first = np.unique(source.wide.case_of_row, return_index=True)
        rows = first[cases >= 0]
    columns = {"row": pa.array(rows + 1)}
    if name := source.roles.single.get("id"):
        columns[name] = source.read.columns[name].row_identifiers()
    return columns


def _membership_columns(solution: Solution, used: Flags, wave: int) -> Iterator[tuple[str, str, pa.Array]]:
    """The name, description and values of each. Waves count from 0, and cases that were left out are null."""

    def spread(values: Floats) -> pa.Array:
        everyone = np.zeros(len(used), values.dtype)
        everyone[used] = values
        return pa.array(everyone, mask=~used)

    yield "class", "Most probable class", spread(solution.assigned[wave] + 1)
    for c, chances in enumerate(solution.by_wave[wave], 1):
        yield f"p{c}", f"Probability of class {c}", spread(chances)
    for attribute, chances in solution.mastery.items():
        yield f"mastery_{attribute}", f"Probability of having mastered {attribute}", spread(chances)


def added_columns(source: Assembled, solution: Solution, left_out: Exclusions) -> dict[str, tuple[str, pa.Array]]:
    """With their descriptions, and a value for each row of the file."""
    waves, columns = len(solution.order), {}
    for wave in range(waves):
        ending, when = (f"_wave{wave + 1}", f" at wave {wave + 1}") if waves > 1 else ("", "")
        for name, text, values in _membership_columns(solution, left_out.used, wave):
            columns[name + ending] = text + when, values
    columns["left_out"] = "Why the row has no class", left_out.column()
    if source.wide is None:
        return columns
    case_of_row = pa.array(source.wide.case_of_row, mask=source.wide.case_of_row < 0)
    return {name: (text, values.take(case_of_row)) for name, (text, values) in columns.items()}


def save_classes(source: Assembled, solution: Solution, left_out: Exclusions, path: Path) -> None:
    columns = added_columns(source, solution, left_out)
    added = {name: values for name, (_, values) in columns.items()}
    save_with(source.file, source.rows, added, path, {name: text for name, (text, _) in columns.items()})
