"""Tells a table of frequencies from respondents whose sampling weights happen to be whole numbers."""

import math
from collections.abc import Sequence

import numpy as np

from lcasim.data.columns import ReadColumn
from lcasim.data.doubts import Doubt

_FEWEST_ROWS = 30


def respondents_doubt(frequencies: ReadColumn, modelled: Sequence[ReadColumn]) -> Doubt | None:
    """A sparse table has patterns that were seen once. A dense one lists most patterns, each about as often."""
    counts = frequencies.values[~frequencies.is_missing]
    if len(counts) < _FEWEST_ROWS or np.mean(counts <= 1) >= 0.1 or not modelled:
        return None
    pattern = np.zeros(len(frequencies.codes), np.int64)
    for column in modelled:
        _, pattern = np.unique(pattern * (len(column.numbers) + 1) + column.codes + 1, return_inverse=True)
    repeats = np.bincount(pattern)
    possible = math.prod(len(column.numbers) for column in modelled)
    if 8 * len(repeats) >= possible and repeats.max() <= math.ceil(1.25 * repeats.mean()):
        return None
    return Doubt(
        f"values that would turn {len(counts):,} rows into {counts.sum():,.0f} cases, though the rows look like "
        "single respondents",
        "For survey weights, use --sampling-weights {columns}. If they do count cases, add --keep {columns}.",
    )
