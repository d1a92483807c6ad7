"""Which of a study's factors matter: an analysis of variance of one measure over the rows of a summary."""

from collections.abc import Sequence
from itertools import combinations
from math import prod

import numpy as np
import pyarrow as pa

from lcasim.arrays import Floats, Integers
from lcasim.columns import EFFECTS
from lcasim.summary.measures import Measures

SCHEMA = pa.schema([("term", pa.string()), ("eta_squared", pa.float64())])
_ROUNDING = 1e-12  # values that differ by this share of their size are the same
_VALUE = ""  # the name of a column that no factor can have


def effects_table(measures: Measures) -> pa.Table:
    """The model counts as a factor. `noise` is the share of the variation that Monte Carlo error alone would cause."""
    rows = []
    for measure, subjects in measures.items():
        for subject, own in subjects.items():
            values, errors = np.array([(one.value, one.mcse) for one in own], float).T
            table = pa.Table.from_pylist([one.cell | {_VALUE: one.value} for one in own])
            for row in effect_sizes(table, list(own[0].cell), _VALUE).to_pylist():
                noise = None if np.isnan(errors).any() else min(1.0, np.mean(errors**2) / values.var(ddof=1))
                rows.append({"measure": measure, "subject": subject, **row, "range": np.ptp(values), "noise": noise})
    return pa.Table.from_pylist(rows, EFFECTS)


def effect_sizes(table: pa.Table, factors: Sequence[str], measure: str) -> pa.Table:
    """A row for each factor and then each two-way interaction, `a:b`, with the share of the variation it explains.

    `table` has a column for each of `factors`, whose levels are taken as categories, and the numeric column `measure`.
    Rows with no finite measure are left out, then factors with a single level. Without variation there are no rows.

    Sums of squares are of type II: what a term adds to all those that do not contain it. So the order of the factors
    never matters, and where cells are missing, variation that either of two terms could explain goes to neither.
    """
    values = np.array(table[measure].to_pylist(), float)
    known = np.isfinite(values)
    table, values = table.filter(known), values[known]
    if not len(values) or np.ptp(values) <= _ROUNDING * np.abs(values).max():
        return SCHEMA.empty_table()
    values = values - values.mean()
    values /= np.linalg.norm(values)  # so that sums of squares are shares

    levels = {name: _numbered(table[name].to_pylist()) for name in factors}
    cells: dict[tuple[str, ...], Integers] = {(name,): codes for name, codes in levels.items() if codes.any()}
    for (first,), (second,) in combinations(list(cells), 2):
        cells[first, second] = np.unique(levels[first] * len(values) + levels[second], return_inverse=True)[1]

    rows = []
    distinct = len(set(zip(*(codes.tolist() for codes in levels.values()), strict=True)))
    is_balanced = len(values) == distinct == prod(int(codes.max()) + 1 for codes in levels.values())
    for term, own in cells.items():
        if is_balanced:  # the terms are orthogonal, and need only their cells' means
            added = _between(values, own)
            if len(term) > 1:
                added -= sum(_between(values, cells[name,]) for name in term)
        else:
            others = [codes for other, codes in cells.items() if not set(term) <= set(other)]
            added = _unexplained(values, others) - _unexplained(values, [*others, own])
        rows.append({"term": ":".join(term), "eta_squared": round(max(0.0, added), 10)})
    return pa.Table.from_pylist(rows, SCHEMA)


def _numbered(levels: list[object]) -> Integers:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(level, len(numbers)) for level in levels])


def _between(values: Floats, cells: Integers) -> float:
    return float((np.bincount(cells, values) ** 2 / np.bincount(cells)).sum())


def _unexplained(values: Floats, terms: list[Integers]) -> float:
    """The residual sum of squares of centred values. Each term gives every row's cell, and each cell has an effect.

    The design is sparse, as an interaction can have thousands of cells. Its columns have length 1, which lets the
    iterations end after a handful on a balanced design.
    """
    from scipy.sparse import csr_array, hstack
    from scipy.sparse.linalg import lsmr

    if not terms:
        return float(values @ values)
    rows = np.arange(len(values))
    design = hstack([csr_array((np.bincount(cells)[cells] ** -0.5, (rows, cells))) for cells in terms])
    effects = lsmr(design, values, atol=1e-10, btol=1e-10, maxiter=10 * design.shape[1])[0]
    residuals = values - design @ effects
    return float(residuals @ residuals)
