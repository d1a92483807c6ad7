"""The factor for jointly normal variables: y | state has mean B x and covariance S, where x starts with 1.

With P the inverse of S, the log density -(y - B x)' P (y - B x) / 2 - ln |2 pi S| / 2 is linear in *features*, the
products of x and y. So densities and posterior moments are each one matrix product with those features.
"""

from math import log as scalar_log
from math import pi
from typing import NamedTuple

from lcasim.arrays import Flags, Floats, Integers
from lcasim.kernels.algebra import add_product, clear
from lcasim.kernels.bus import ADD_LOGS, SCORE, Bus
from lcasim.kernels.compiler import Piece, Pointer, inlined, kernel
from lcasim.kernels.covariance import Matrices, check_collapse, invert, sandwich
from lcasim.kernels.elementary import magnitude
from lcasim.kernels.lanes import LaneArray, Lanes, zero

_LOG_2PI = scalar_log(2 * pi)


class Measures(NamedTuple):
    """The variables, in groups that are independent of each other within a state."""

    values: Floats  # (columns, nodes + PAGE) the variables, then their predictors; 0 where missing
    predictor_columns: Integers  # (groups, predictors), the first a constant
    feature_columns: Integers  # (features, 2)
    feature_of: Integers  # (columns, columns)
    present: Flags  # (patterns, variables), false for the correlated variables that a pattern lacks
    pattern_of_page: Integers  # (pages + 1,), ending in -1


class NormalWork(NamedTuple):
    matrices: Matrices
    coefficients: Integers  # (states, variables, predictors) the slots of B
    precision: LaneArray  # (states, variables, variables) P, zero for missing variables
    regression: LaneArray  # (variables, predictors) B in one state
    residuals: LaneArray  # (variables, predictors) the posterior sum of (y - B x) x'
    weights: LaneArray  # (features + REGISTERS, states) the log density's coefficients
    moments: LaneArray  # (features + REGISTERS, states) posterior sums
    features: Floats  # (features + REGISTERS, PAGE)


@Piece
def normal_factor(own: Pointer, data: Pointer, shared: Pointer, phase: int, page: int) -> int:
    work, measures, bus = own[0], data[0], shared[0]
    pattern, features = measures.pattern_of_page[page], len(measures.feature_columns)
    if phase == ADD_LOGS:
        if pattern != measures.pattern_of_page[page - 1]:
            _begin_pattern(work, measures, bus.values, measures.present[pattern])
        for f in range(features):
            left = measures.values[measures.feature_columns[f, 0], bus.page[0] :]
            right = measures.values[measures.feature_columns[f, 1], bus.page[0] :]
            for n in range(work.features.shape[1]):
                work.features[f, n] = left[n] * right[n]
        add_product(bus.logs, work.features.T, work.weights, bus.page[1], features)
    elif phase == SCORE:
        add_product(work.moments, work.features, bus.counts, features, bus.page[1])
        if pattern != measures.pattern_of_page[page + 1]:
            _score_pattern(work, measures, bus)
    else:
        bus.sound[0] = check_collapse(work.matrices, bus.sizes, bus.values)
    return 0


@kernel
def _begin_pattern(work: NormalWork, measures: Measures, values: LaneArray, present: Flags) -> None:
    """Work out the features' weights for cases that have these variables."""
    clear(work.weights, len(work.weights))
    clear(work.moments, len(work.moments))
    feature_of, weights, edges = measures.feature_of, work.weights, work.matrices.first_of_group
    for group in range(len(edges) - 1):
        low, high, columns = edges[group], edges[group + 1], measures.predictor_columns[group]
        for s in range(len(work.precision)):
            precision = work.precision[s]
            _read_regression(work, values, s, low, high)
            for i in range(low, high):
                for j in range(low, high):
                    precision[i, j] = values[work.matrices.cells[s, i, j]] * (1.0 if present[i] and present[j] else 0.0)
            constant = invert(precision, low, high, present)
            for i in range(low, high):
                constant += _LOG_2PI * present[i]
                for j in range(low, high):
                    weights[feature_of[i, j], s] -= 0.5 * precision[i, j]
                for q in range(len(columns)):
                    weighted = _row_times_column(precision, i, work.regression, q, low, high)
                    weights[feature_of[i, columns[q]], s] += weighted
                    for r in range(len(columns)):
                        weights[feature_of[columns[q], columns[r]], s] -= 0.5 * weighted * work.regression[i, r]
            weights[feature_of[columns[0], columns[0]], s] -= 0.5 * constant


@kernel
def _score_pattern(work: NormalWork, measures: Measures, bus: Bus) -> None:
    """With r = y - B x, add d/dB = P sum(r x') and d/dS = (P sum(r r') P - n P) / 2, and their information."""
    feature_of, moments, residuals, regression = measures.feature_of, work.moments, work.residuals, work.regression
    squares, edges = work.matrices.middle, work.matrices.first_of_group
    for group in range(len(edges) - 1):
        low, high, columns = edges[group], edges[group + 1], measures.predictor_columns[group]
        for s in range(len(work.precision)):
            precision = work.precision[s]
            _read_regression(work, bus.values, s, low, high)
            for i in range(low, high):
                for q in range(len(columns)):
                    residuals[i, q] = moments[feature_of[i, columns[q]], s]
                    for r in range(len(columns)):
                        residuals[i, q] -= regression[i, r] * moments[feature_of[columns[r], columns[q]], s]
                for j in range(low, high):
                    squares[i, j] = moments[feature_of[i, j], s]
                    for q in range(len(columns)):
                        squares[i, j] -= residuals[i, q] * regression[j, q]
                        squares[i, j] -= regression[i, q] * moments[feature_of[j, columns[q]], s]
            sandwich(precision, work.matrices, low, high)
            size = moments[feature_of[columns[0], columns[0]], s]
            for i in range(low, high):
                for q in range(len(columns)):
                    cell = work.coefficients[s, i, q]
                    bus.gradients[cell] += _row_times_column(precision, i, residuals, q, low, high)
                    bus.information[cell] += precision[i, i] * magnitude(moments[feature_of[columns[q], columns[q]], s])
                for j in range(low, high):
                    cell = work.matrices.cells[s, i, j]
                    bus.gradients[cell] += 0.5 * (squares[i, j] - size * precision[i, j])
                    bus.information[cell] += 0.5 * magnitude(size) * precision[i, i] * precision[j, j]


@inlined
def _read_regression(work: NormalWork, values: LaneArray, s: int, low: int, high: int) -> None:
    for i in range(low, high):
        for q in range(work.regression.shape[1]):
            work.regression[i, q] = values[work.coefficients[s, i, q]]


@inlined
def _row_times_column(left: LaneArray, i: int, right: LaneArray, q: int, low: int, high: int) -> Lanes:
    total = zero(left)
    for j in range(low, high):
        total += left[i, j] * right[j, q]
    return total
