"""Tells a table of frequencies from respondents whose sampling weights happen to be whole numbers."""

import math
from collections.abc import Sequence

import numpy as np

from lcasim.data.columns import ReadColumn
from lcasim.data.doubts import Doubt

_FEWEST_ROWS = 30


def respondents_doubt(frequencies: ReadColumn, modelled: Sequence[ReadColumn]) -> Doubt | None:
    """Frequencies either list each pattern about as often, or are higher for the patterns that are listed more."""
    counts = frequencies.values[~frequencies.is_missing]
    if len(counts) < _FEWEST_ROWS or not modelled or (singles := np.mean(counts <= 1)) >= 0.4:
        return None
    pattern = np.zeros(len(counts), np.int64)
    for column in modelled:
        codes = column.codes[~frequencies.is_missing]
        _, pattern = np.unique(pattern * (len(column.numbers) + 1) + codes + 1, return_inverse=True)
    repeats = np.bincount(pattern)
    if repeats.max() <= math.ceil(1.25 * repeats.mean()):
        # A table that lacks most patterns has many that were seen once.
        is_table = 8 * len(repeats) >= math.prod(len(column.numbers) for column in modelled) or singles >= 0.25
    else:  # it may be split by columns that the model leaves out
        is_table = singles >= 0.1 and np.corrcoef(repeats[pattern], np.log1p(counts))[0, 1] > 2 / np.sqrt(len(counts))
    if is_table:
        return None
    return Doubt(
        f"values that would turn {len(counts):,} rows into {counts.sum():,.0f} cases, though the rows look like "
        "single respondents",
        "For survey weights, use --sampling-weights {columns}. If they do count cases, add --keep {columns}.",
    )
