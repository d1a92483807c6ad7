"""The factor for direct effects on tabled items: P(r | s, x) = p[r, s] tilt[r] / Z[s], with tilt = exp(slopes . x).

The tilt of the answer given is the same in every state, so it adds a linear term to the log-likelihood,
and only Z, which depends on the node alone, enters the table.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.kernels.bus import MULTIPLY, SCORE, Bus
from lcasim.kernels.compiler import Piece, Pointer, inlined
from lcasim.kernels.elementary import exp, larger, log, magnitude
from lcasim.kernels.lanes import LaneArray, Lanes, double, where, zero

Unsigned: TypeAlias = Any  # an index that needs no test for a negative value

_RESCALE_ITEMS = 5  # a product of so many Z at the bound still fits in single precision


class DirectWork(NamedTuple):
    """Of the items that have direct effects."""

    first_category: Integers  # (items + 1,)
    first_effect: Integers  # (categories + 1,); first levels have none
    probabilities: Integers  # (categories, states) slots
    slopes: Integers  # (effects,) slots
    tilts: LaneArray  # (categories, PAGE), scaled so that an item's largest is 1
    expected: LaneArray  # (levels, PAGE) counts under the model
    divisors: LaneArray  # (states, PAGE) products of Z
    by_node: LaneArray  # (PAGE,) scratch


class Effects(NamedTuple):
    values: Floats  # (effects, nodes) the covariate, or 0 where the item is missing
    totals: Floats  # (effects,) the covariate's sum over the cases in the category


@Piece
def direct_factor(own: Pointer, data: Pointer, shared: Pointer, phase: int, page: int) -> int:
    work, effects, bus = own[0], data[0], shared[0]
    if phase == MULTIPLY:
        _divide_by_normalisers(work, effects.values, bus)
    elif phase == SCORE:
        _score_normalisers(work, effects.values, bus)
    else:
        for e in range(len(work.slopes)):
            bus.loglik[0] += double(bus.values[work.slopes[e]]) * effects.totals[e]
            bus.gradients[work.slopes[e]] += effects.totals[e]
    return 0


@inlined
def _divide_by_normalisers(work: DirectWork, x: Floats, bus: Bus) -> None:
    items, states, count = len(work.first_category) - 1, len(work.divisors), bus.page[1]
    for start in range(0, items, _RESCALE_ITEMS):
        for j in range(start, min(start + _RESCALE_ITEMS, items)):
            low, high = np.uint64(work.first_category[j]), np.uint64(work.first_category[j + 1])
            _write_tilts(work, x, bus, low, high)
            for s in range(states):
                first, second = (
                    bus.values[work.probabilities[low, s]],
                    bus.values[work.probabilities[low + np.uint64(1), s]],
                )
                for n in range(count):
                    normaliser = _normaliser(work, bus, first, second, low, high, s, n)
                    work.divisors[s, n] = normaliser if j == start else normaliser * work.divisors[s, n]
        for n in range(count):
            total = zero(bus.table)
            for s in range(states):
                bus.table[n, s] /= work.divisors[s, n]
                total += bus.table[n, s]
            scale = 1.0 / total
            for s in range(states):
                bus.table[n, s] *= scale
            bus.offsets[n] += log(total)


@inlined
def _write_tilts(work: DirectWork, x: Floats, bus: Bus, low: Unsigned, high: Unsigned) -> None:
    first, count, tilts, peaks = np.uint64(bus.page[0]), np.uint64(bus.page[1]), work.tilts, work.by_node
    for n in range(count):
        peaks[n] = 0.0
    for r in range(low, high):
        for n in range(count):
            tilts[r, n] = 0.0
        for e in range(np.uint64(work.first_effect[r]), np.uint64(work.first_effect[r + np.uint64(1)])):
            slope = bus.values[work.slopes[e]]
            for n in range(count):
                tilts[r, n] += slope * x[e, first + n]
        for n in range(count):
            peaks[n] = larger(peaks[n], tilts[r, n])
    if high - low == 2:  # one of the two tilts is 1, which saves an exponential
        for n in range(count):
            rises, smaller = peaks[n] > 0.0, exp(0.0 - magnitude(tilts[low + np.uint64(1), n]))
            tilts[low, n], tilts[low + np.uint64(1), n] = where(rises, smaller, 1.0), where(rises, 1.0, smaller)
    else:
        for r in range(low, high):
            for n in range(count):
                tilts[r, n] = exp(tilts[r, n] - peaks[n])
    for n in range(count):
        bus.offsets[n] -= peaks[n]


@inlined
def _normaliser(
    work: DirectWork, bus: Bus, first: Lanes, second: Lanes, low: Unsigned, high: Unsigned, s: int, n: int
) -> Lanes:
    """Z for one item, whose first two probabilities are at hand."""
    total = first * work.tilts[low, n] + second * work.tilts[low + np.uint64(1), n]
    for r in range(low + np.uint64(2), high):
        total += bus.values[work.probabilities[r, s]] * work.tilts[r, n]
    return total


@inlined
def _score_normalisers(work: DirectWork, x: Floats, bus: Bus) -> None:
    """d -ln Z is -tilt[r] / Z for a probability, and -x P(r | s, x) for a slope."""
    first_node, count, ratios = np.uint64(bus.page[0]), np.uint64(bus.page[1]), work.by_node
    for j in range(len(work.first_category) - 1):
        low, high = np.uint64(work.first_category[j]), np.uint64(work.first_category[j + 1])
        for r in range(low + np.uint64(1), high):
            for n in range(count):
                work.expected[r - low, n] = 0.0
        for s in range(len(work.divisors)):
            first, second = (
                bus.values[work.probabilities[low, s]],
                bus.values[work.probabilities[low + np.uint64(1), s]],
            )
            total = zero(ratios)
            for n in range(count):
                ratios[n] = bus.counts[n, s] / _normaliser(work, bus, first, second, low, high, s, n)
                total += ratios[n] * work.tilts[low, n]
            bus.gradients[work.probabilities[low, s]] -= total
            for r in range(low + np.uint64(1), high):
                total, p = zero(ratios), bus.values[work.probabilities[r, s]]
                for n in range(count):
                    part = ratios[n] * work.tilts[r, n]
                    total += part
                    work.expected[r - low, n] += part * p
                bus.gradients[work.probabilities[r, s]] -= total
                for e in range(work.first_effect[r], work.first_effect[r + np.uint64(1)]):
                    bus.information[work.slopes[e]] += total * p * (1.0 - p)
        for r in range(low + np.uint64(1), high):
            for e in range(np.uint64(work.first_effect[r]), np.uint64(work.first_effect[r + np.uint64(1)])):
                total = zero(ratios)
                for n in range(count):
                    total += x[e, first_node + n] * work.expected[r - low, n]
                bus.gradients[work.slopes[e]] -= total
