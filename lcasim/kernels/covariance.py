"""The states' covariance matrices: their inverses, the test for collapse, and the step that EM would take."""

from typing import NamedTuple

import numpy as np

from lcasim.arrays import Flags, Integers
from lcasim.kernels.algebra import dot
from lcasim.kernels.bus import Step
from lcasim.kernels.compiler import Piece, Pointer, inlined, kernel
from lcasim.kernels.elementary import larger, log
from lcasim.kernels.lanes import LaneArray, Lanes, where, zero

COLLAPSE = 1e-4  # of the pooled within-class covariance
POOLED_COLLAPSE = 1e-8  # of the total variance, for when all classes collapse together


class Matrices(NamedTuple):
    first_of_group: Integers  # (groups + 1,)
    cells: Integers  # (states, variables, variables) slots
    all_present: Flags  # (variables,)
    outer: LaneArray  # these three are (variables, variables) of scratch
    middle: LaneArray
    half: LaneArray


@kernel
def invert(matrix: LaneArray, low: int, high: int, present: Flags) -> Lanes:
    """Invert a diagonal block in place by Gauss-Jordan elimination, skipping absent variables.

    Returns the log determinant, or NaN where the block is not positive definite.
    """
    log_determinant = zero(matrix)
    for k in range(low, high):
        if not present[k]:
            continue
        pivot = where(matrix[k, k] > 0.0, matrix[k, k], np.nan)
        log_determinant += log(pivot)
        matrix[k, k] = 1.0
        scale, pivot_row = 1.0 / pivot, matrix[k, low:high]
        for j in range(len(pivot_row)):
            pivot_row[j] *= scale
        for i in range(low, high):
            if i != k:
                factor, row = matrix[i, k], matrix[i, low:high]
                matrix[i, k] = 0.0
                for j in range(len(row)):
                    row[j] -= factor * pivot_row[j]
    return log_determinant


@kernel
def sandwich(outer: LaneArray, work: Matrices, low: int, high: int) -> None:
    """work.middle = outer work.middle outer, for symmetric diagonal blocks."""
    for i in range(low, high):
        for j in range(low, high):
            work.half[i, j] = dot(outer[i, low:high], work.middle[j, low:high])
    for i in range(low, high):
        for j in range(low, i + 1):
            work.middle[i, j] = work.middle[j, i] = dot(work.half[i, low:high], outer[j, low:high])


@kernel
def check_collapse(work: Matrices, sizes: LaneArray, values: LaneArray) -> Lanes:
    """1, or 0 where a state has collapsed: where S - COLLAPSE pooled is not positive definite."""
    per_case, spoiled = 1.0 / _total(sizes), zero(values)
    for group in range(len(work.first_of_group) - 1):
        low, high = work.first_of_group[group], work.first_of_group[group + 1]
        for i in range(low, high):
            for j in range(low, high):
                pooled = zero(values)
                for s in range(len(sizes)):
                    pooled += sizes[s] * values[work.cells[s, i, j]]
                work.outer[i, j] = COLLAPSE * per_case * pooled + POOLED_COLLAPSE * (i == j)
        for s in range(len(sizes)):
            for i in range(low, high):
                for j in range(low, high):
                    work.middle[i, j] = values[work.cells[s, i, j]] - work.outer[i, j]
            spoiled += 0.0 * invert(work.middle, low, high, work.all_present)
    return where(spoiled < 1.0, 1.0, 0.0)


@inlined
def _total(sizes: LaneArray) -> Lanes:
    total = zero(sizes)
    for s in range(len(sizes)):
        total += larger(sizes[s], 0.5)
    return total


class FreeBlock(NamedTuple):
    """Correlated variables whose means and covariances are all parameters themselves."""

    matrices: Matrices  # here the cells are positions among the parameters
    means: Integers  # (states, variables)


@Piece
def add_em_step(own: Pointer, data: Pointer, _: Pointer, phase: int, page: int) -> int:
    """The inverse complete-data information times the gradient: S g / n for means, and 2 S G S / n for S.

    A parameter that classes share gives each its share of the gradient, and takes the mean of their steps.
    """
    work, means = own[0]
    at: Step = data[0]
    (states, count), per_case = means.shape, 1.0 / _total(at.sizes)
    for s in range(states):
        size = larger(at.sizes[s], 0.5)
        share, per_member, other = size * per_case, 1.0 / size, work.cells[(s + 1) % states]
        for i in range(count):
            for j in range(count):
                p = work.cells[s, i, j]
                work.outer[i, j] = at.point[p]
                work.middle[i, j] = at.gradient[p] * (2.0 if i == j else 1.0) * (share if p == other[i, j] else 1.0)
                at.step[means[s, i]] += per_member * at.point[p] * at.gradient[means[s, j]]
        sandwich(work.outer, work, 0, count)
        for i in range(count):
            for j in range(i + 1):
                p = work.cells[s, i, j]
                at.step[p] += work.middle[i, j] * (per_case if p == other[i, j] else per_member)
    return 0
