"""Covariates rounded into bins, so that what depends on them is worked out for few distinct values."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.mixture.layout import layout_of
from lcasim.model.dataset import Dataset
from lcasim.model.specification import Specification

_BIN_COUNTS = (24, 12, 8, 6)  # for each covariate, finest first
_LEAST_SAVING = 4


class Bins(NamedTuple):
    data: Dataset
    width: float  # relative to the finest


def binned(
    specification: Specification, data: Dataset, nodes: int, counts: tuple[int, ...] = _BIN_COUNTS
) -> Bins | None:
    """The finest bins that leave far fewer distinct values than the exact data's `nodes`, if any do."""
    layout = layout_of(specification)
    if layout.normal or layout.casewise or not data.variables.covariates or nodes < _LEAST_SAVING * _BIN_COUNTS[0]:
        return None
    columns = data.covariates.T
    positions = [_positions(column) for column in columns]
    for count in counts:
        bins = [
            (position * count).astype(int) if distinct > count else ranks for position, ranks, distinct in positions
        ]
        cell = bins[0]
        for further in bins[1:]:
            cell = np.unique(cell * count + further, return_inverse=True)[1]
        if _LEAST_SAVING * (cell.max() + 1) <= nodes:
            means = [(np.bincount(b, x) / np.maximum(np.bincount(b), 1))[b] for b, x in zip(bins, columns, strict=True)]
            return Bins(replace(data, covariates=np.column_stack(means)), _BIN_COUNTS[0] / count)
    return None


def _positions(column: Floats) -> tuple[Floats, Integers, int]:
    """Each value's place from 0 to 1 and its rank, and the number of distinct values.

    Places are even in asinh(z / 2), so that long tails get wider bins.
    """
    values, ranks = np.unique(column, return_inverse=True)
    low, centre, high = values[[len(values) // 6, len(values) // 2, -len(values) // 6]]
    places = np.arcsinh((column - centre) / (high - low or 1))
    places -= places.min()
    return places * (0.999999 / (places.max() or 1)), ranks, len(values)
