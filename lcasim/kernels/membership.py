"""The factors for the states' prior: shares, or a multinomial logit in the covariates."""

from typing import NamedTuple

from lcasim.arrays import Floats, Integers
from lcasim.kernels.algebra import exponentiate
from lcasim.kernels.bus import MULTIPLY, SCORE, Bus
from lcasim.kernels.compiler import Piece, Pointer, inlined
from lcasim.kernels.elementary import magnitude, tiny
from lcasim.kernels.lanes import LaneArray, zero


class ShareCells(NamedTuple):
    shares: Integers  # (states,) slots


@Piece
def share_factor(own: Pointer, _: Pointer, shared: Pointer, phase: int, page: int) -> int:
    cells, bus = own[0].shares, shared[0]
    cases = zero(bus.sizes)
    for s in range(len(cells)):
        cases += bus.sizes[s]
    for s in range(len(cells)):
        share = bus.values[cells[s]]
        if phase == MULTIPLY:
            for n in range(bus.page[1]):
                bus.table[n, s] *= share
        else:
            inverse = 1.0 / (share + tiny(share))
            bus.gradients[cells[s]] += bus.sizes[s] * inverse
            bus.information[cells[s]] += cases * inverse
    return 0


class LogitWork(NamedTuple):
    """A class has a state for each quadrature point, or else just one."""

    coefficients: Integers  # (predictors, classes) slots
    point_weights: Floats  # (points,)
    priors: LaneArray  # (PAGE, classes)
    by_node: LaneArray  # (PAGE,) scratch


class Predictors(NamedTuple):
    values: Floats  # (nodes, predictors), the first a constant
    weights: Floats  # (nodes,)


@Piece
def logit_factor(own: Pointer, data: Pointer, shared: Pointer, phase: int, page: int) -> int:
    work, bus = own[0], shared[0]
    if phase == MULTIPLY:
        _multiply_by_priors(work, data[0].values[bus.page[0] :], bus)
    elif phase == SCORE:
        _score_priors(work, data[0].values[bus.page[0] :], data[0].weights[bus.page[0] :], bus)
    else:
        points = len(work.point_weights)
        for s in range(len(bus.sizes)):
            for q in range(len(work.coefficients)):
                bus.information[work.coefficients[q, s // points]] += magnitude(bus.sizes[s])
    return 0


@inlined
def _multiply_by_priors(work: LogitWork, x: Floats, bus: Bus) -> None:
    (predictors, classes), points = work.coefficients.shape, len(work.point_weights)
    priors, count = work.priors, bus.page[1]
    for c in range(classes):
        for n in range(count):
            priors[n, c] = bus.values[work.coefficients[0, c]]
        for q in range(1, predictors):
            coefficient = bus.values[work.coefficients[q, c]]
            for n in range(count):
                priors[n, c] += x[n, q] * coefficient
    exponentiate(priors, count, work.by_node)
    for n in range(count):
        total = zero(priors)
        for c in range(classes):
            total += priors[n, c]
        work.by_node[n] = 1.0 / total
    for c in range(classes):
        for n in range(count):
            priors[n, c] *= work.by_node[n]
        for point in range(points):
            for n in range(count):
                bus.table[n, c * points + point] *= priors[n, c] * work.point_weights[point]


@inlined
def _score_priors(work: LogitWork, x: Floats, weights: Floats, bus: Bus) -> None:
    """d loglik / d coefficient = the sum over nodes of x (posterior count - prior count)."""
    (predictors, classes), points = work.coefficients.shape, len(work.point_weights)
    surplus, count = work.by_node, bus.page[1]
    for c in range(classes):
        for n in range(count):
            surplus[n] = bus.counts[n, c * points] - weights[n] * work.priors[n, c]
        for point in range(1, points):
            for n in range(count):
                surplus[n] += bus.counts[n, c * points + point]
        for q in range(predictors):
            score = zero(surplus)
            for n in range(count):
                score += x[n, q] * surplus[n]
            bus.gradients[work.coefficients[q, c]] += score
