"""Runs a tape of formulas forward for values, and backward for gradients and information."""

from math import log as scalar_log
from math import pi
from typing import Any, NamedTuple

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.formulas.functions import LEAST_PROBABILITY, LOGIT_BOUND
from lcasim.formulas.graph import Operation
from lcasim.formulas.tape import Tape
from lcasim.kernels.bus import BEGIN, FINISH
from lcasim.kernels.compiler import Piece, Pointer, call, inlined
from lcasim.kernels.elementary import exp, larger, log, magnitude, sin_cos
from lcasim.kernels.lanes import LaneArray, Lanes, lane, only_lane, registers, where, width
from lcasim.kernels.tracing import Traced, traced

_SUM, _EXP, _LOG, _RECIPROCAL, _SQUARE, _SOFTPLUS, _LOGISTIC, _POSITIVE_PART, _LOG_GAMMA, _PROBABILITY = range(10)
assert [_SUM, _LOGISTIC, _PROBABILITY] == [Operation.SUM, Operation.LOGISTIC, Operation.PROBABILITY]


def _with_derivatives(function: Any) -> Any:
    """Each function below gives its value, its slope and the size of its curvature."""
    return traced(function, results=3)


@_with_derivatives
def _logistic(x: Traced) -> tuple[Any, ...]:
    odds = exp.plain(0 - x)
    p = 1 / (1 + odds)
    return p, p * p * odds, p * p * odds * abs(1 - 2 * p)


@_with_derivatives
def _softplus(x: Traced) -> tuple[Any, ...]:
    odds = exp.plain(0 - abs(x))
    likelier = 1 / (1 + odds)
    return (
        larger.plain(x, 0) + log.plain(1 + odds),
        (x > 0).choose(likelier, odds * likelier),
        odds * likelier * likelier,
    )


@_with_derivatives
def _log_gamma(x: Traced) -> tuple[Any, ...]:
    """Stirling's series at x + 8, brought back by gamma(x + 1) = x gamma(x)."""
    z = x + 8
    r, s, log_z = 1 / z, 1 / (z * z), log.plain(z)
    value = (z - 0.5) * log_z - z + 0.5 * scalar_log(2 * pi) + r * (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s / 1680)))
    slope, product = log_z - 0.5 * r - s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s / 240))), x.like(1)
    for k in range(8):
        slope, product = slope - 1 / (x + k), product * ((x + k) * r)
    return value - log.plain(product) - 8 * log_z, slope, (1 + 1 / x) / x


@_with_derivatives
def _probability(angle: Traced) -> tuple[Any, ...]:
    """The information in an angle is the same everywhere, so curvature counts only where the slope vanishes."""
    sine, cosine = sin_cos(angle)
    reach = 0.5 - LEAST_PROBABILITY
    p = 0.5 + reach * sine
    return larger.plain(p, LEAST_PROBABILITY), reach * cosine, (abs(cosine) < 0.01).choose(0.5, 0)


@_with_derivatives
def _bounded(x: Traced) -> tuple[Any, ...]:
    sine, cosine = sin_cos(x * (1 / LOGIT_BOUND))
    return LOGIT_BOUND * sine, cosine, 0


@inlined
def _apply(operation: int, x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    if operation == _PROBABILITY:
        return _probability(x)
    if operation == _EXP:
        value = exp(x)
        return value, value, value
    if operation in (_LOG, _RECIPROCAL):
        inverse = 1.0 / x
        square = inverse * inverse
        return (log(x), inverse, square) if operation == _LOG else (inverse, 0.0 - square, magnitude(2.0 * square / x))
    if operation == _SQUARE:
        return x * x, 2.0 * x, 2.0 + 0.0 * x
    if operation == _SOFTPLUS:
        return _softplus(x)
    if operation == _LOGISTIC:
        return _logistic(x)
    if operation == _POSITIVE_PART:
        return larger(x, 0.0), where(x > 0.0, 1.0, 0.0), 0.0 * x
    if operation == _LOG_GAMMA:
        return _log_gamma(x)
    return _bounded(x)


@inlined
def forward(tape: Tape, values: LaneArray, batch: int) -> None:
    """values is (slots, batch): the tape runs for so many cases at once."""
    steps, operands, sums = tape.steps, tape.operands, registers(values)
    for step in range(len(steps)):
        operation, slot = steps[step, 0], steps[step, 1]
        if operation == _SUM:
            for k in range(batch):
                sums[k] = 0.0
            for term in range(np.uint64(steps[step, 2]), np.uint64(steps[step, 3])):
                left, right, coefficient = operands[term, 0], operands[term, 1], tape.coefficients[term]
                for k in range(batch):
                    sums[k] += coefficient * values[left, k] * values[right, k]
            for k in range(batch):
                values[slot, k] = sums[k]
        else:
            for k in range(values.shape[1]):
                value, slope, curvature = _apply(operation, values[steps[step, 2], k])
                values[slot, k], values[slot + 1, k], values[slot + 2, k] = value, slope, curvature


@inlined
def backward(tape: Tape, values: LaneArray, gradients: LaneArray, information: LaneArray, batch: int) -> None:
    """Pass each step's gradient on to its operands, and leave its own at 0.

    Information goes by the same chain rule, squared, as Becker and LeCun (1989) have it.
    """
    steps, operands = tape.steps, tape.operands
    gradient, weight = registers(values), registers(values)
    for back in range(len(steps)):
        step = np.uint64(len(steps) - 1 - back)
        slot = steps[step, 1]
        for k in range(batch):
            gradient[k], weight[k] = gradients[slot, k], information[slot, k]
            gradients[slot, k] = information[slot, k] = 0.0
        if steps[step, 0] == _SUM:
            for term in range(np.uint64(steps[step, 2]), np.uint64(steps[step, 3])):
                for side in range(2):
                    own, other = operands[term, side], operands[term, 1 - side]
                    for k in range(batch if own else 0):
                        slope = tape.coefficients[term] * values[other, k]
                        gradients[own, k] += gradient[k] * slope
                        information[own, k] += weight[k] * slope * slope
        else:
            own, curved = steps[step, 2], steps[step, 3]
            for k in range(batch):
                slope = values[slot + 1, k]
                gradients[own, k] += gradient[k] * slope
                information[own, k] += weight[k] * slope * slope
                if curved:
                    information[own, k] += magnitude(gradient[k]) * values[slot + 2, k]


class Slots(NamedTuple):
    """All are (slots, 1)."""

    values: LaneArray
    gradients: LaneArray
    information: LaneArray


@Piece
def run_tape(tape: Pointer, slots: Pointer, _: Pointer, phase: int, page: int) -> int:
    """The tape that all cases share: forward in the phase BEGIN, and otherwise backward."""
    values, gradients, information = slots[0]
    if phase == BEGIN:
        forward(tape[0], values, 1)
    else:
        backward(tape[0], values, gradients, information, 1)
    return 0


class Jacobian(NamedTuple):
    outputs: Integers  # their slots
    matrix: Floats  # (outputs, parameters)
    run_tape: int  # addresses
    tape: int
    slots: int


@Piece
def differentiate(request: Pointer, slots: Pointer, _: Pointer, phase: int, page: int) -> int:
    """Fill a Jacobian after a run forward, with an output in each lane."""
    outputs, matrix, runner, tape, slots_address = request[0]
    gradients = slots[0].gradients
    for first in range(0, len(outputs), width(gradients)):
        count = min(width(gradients), len(outputs) - first)
        for i in range(count):
            gradients[outputs[first + i], 0] += where(only_lane(gradients, i), 1.0, 0.0)
        call(runner, tape, slots_address, 0, FINISH, 0)
        for p in range(matrix.shape[1]):
            for i in range(count):
                matrix[first + i, p] = lane(gradients[1 + p, 0], i)
            gradients[1 + p, 0] = 0.0
    return 0
