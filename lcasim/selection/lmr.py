"""The Lo-Mendell-Rubin (2001) test of K classes against K - 1, in the form that Mplus's TECH11 prints."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from lcasim.arrays import Floats
from lcasim.inference.information import Information
from lcasim.selection.chi_square_sum import upper_tail


class LmrResult(NamedTuple):
    lmr_p: float  # adjusted
    vlmr_p: float
    lmr_mean: float
    lmr_sd: float


def lmr_test(smaller: Information, larger: Information, ratio: float, added_parameters: int) -> LmrResult:
    """`ratio` is twice the gain in log-likelihood. Neither information may be singular."""
    weights = _eigenvalues(smaller, larger)
    correction = 1 + 1 / (added_parameters * np.log(larger.data.n))
    adjusted, plain = upper_tail(weights, max(ratio, 0.0) / np.array([correction, 1.0]))
    return LmrResult(float(adjusted), float(plain), float(weights.sum()), float(np.sqrt(2 * weights @ weights)))


def _eigenvalues(smaller: Information, larger: Information) -> Floats:
    """Of W = [[B1 V1, C V0], [-C' V1, -B0 V0]], where V = L L' is the sandwich and C sums s1 s0' over cases.

    W is similar to J M, with J = diag(1, -1) and M = R R' the joint outer product of the scores L' s.
    So it has the eigenvalues of the symmetric R' J R, which are several times cheaper to find.
    """
    cases = min(larger.chunk_cases(), smaller.chunk_cases())
    runs = zip(larger.scores(cases=cases), smaller.scores(cases=cases), strict=True)
    cross = sum((one.by_row * one.weights) @ zero.by_row.T for one, zero in runs)
    root1, root0 = _root(larger.covariance.matrix), _root(smaller.covariance.matrix)
    between = root1.T @ cross @ root0
    joint = np.block([[root1.T @ larger.outer @ root1, between], [between.T, root0.T @ smaller.outer @ root0]])
    upper, lower = np.split(_root(joint), [root1.shape[1]])
    return np.linalg.eigvalsh(upper.T @ upper - lower.T @ lower)


def _root(matrix: Floats) -> Floats:
    """R with R R' equal to a positive semidefinite matrix, and as many columns as its rank."""
    if not matrix.size:
        return matrix
    unit = np.sqrt(np.maximum(np.diagonal(matrix), 1e-300))
    factor, pivots, rank, _ = lapack.dpstrf(matrix / unit / unit[:, None], lower=True)
    return np.tril(factor)[np.argsort(pivots), :rank] * unit[:, None]
