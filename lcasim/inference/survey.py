"""The filling of the sandwich: the covariance of a sum of scores, under frequencies or a survey's design."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.model.dataset import Dataset


def score_covariance(data: Dataset, chunks: Iterable[tuple[slice, Floats]]) -> Floats:
    """`chunks` are runs of cases with their scores (parameters, cases).

    As in Mplus, weighted scores are summed by cluster, centred within stratum, and multiplied by m / (m - 1) for a
    stratum of m clusters. A stratum of one cluster adds its uncentred outer product.
    """
    clusters, strata = (data.design.clusters, data.design.strata) if data.design else (None, None)
    if clusters is None:
        weighted = ((span, scores * data.weights[span]) for span, scores in chunks)
        return _over_units(weighted, data.frequencies, strata)
    _, example, unit = np.unique(clusters, return_index=True, return_inverse=True)
    totals = reduce(np.add, (sums_by(unit[span], scores * data.weights[span], len(example)) for span, scores in chunks))
    strata = np.zeros(len(example), np.int64) if strata is None else strata[example]
    return _over_units([(slice(None), totals)], np.ones(len(example)), strata)


def sums_by(group: Integers, values: Floats, groups: int) -> Floats:
    """(parameters, cases) -> (parameters, groups)."""
    return np.array([np.bincount(group, row, groups) for row in values]).reshape(len(values), groups)


def _over_units(chunks: Iterable[tuple[slice, Floats]], copies: Floats, strata: Integers | None) -> Floats:
    """Each column is the total of so many `copies` of a sampling unit."""
    sizes = np.ones(1) if strata is None else np.bincount(strata, copies)
    strata = np.zeros(len(copies), np.int64) if strata is None else strata
    spare = np.where(sizes > 1, sizes - 1, np.inf)
    scale = np.sqrt((1 + 1 / spare)[strata] / copies)
    outer = totals = np.zeros(())
    for span, columns in chunks:
        scaled = columns * scale[span]
        outer = outer + scaled @ scaled.T
        totals = totals + sums_by(strata[span], columns, len(sizes))
    return outer - (totals / spare) @ np.transpose(totals)
