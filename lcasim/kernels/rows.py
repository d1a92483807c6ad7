"""The loop over rows: each row's likelihood, and its posterior weight added to the entries it used."""

from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.kernels.bus import Bus
from lcasim.kernels.compiler import Piece, Pointer, inlined
from lcasim.kernels.elementary import LN2, exponent, log, mantissa, tiny
from lcasim.kernels.lanes import LaneArray, Lanes, double, registers, zero

_RESCALE_BLOCKS = 3  # before a product can underflow


class Rows(NamedTuple):
    entries: Integers  # (rows, 1 + blocks) unsigned table entries: the node's, then each block's
    weights: Floats  # (rows,); a page's rows are sorted by weight, then node
    first_of_page: Integers  # (pages + 1,)


class Recording(NamedTuple):
    logliks: LaneArray  # (rows,) to be filled, or empty
    posteriors: LaneArray  # (rows, classes) to be added to, or empty


class RowWork(NamedTuple):
    unrolled: tuple[int, ...]  # as long as there are states, if they fit in registers; its length is part of its type
    spare: LaneArray  # (2, states)
    recording: Recording


@Piece
def visit_rows(own: Pointer, data: Pointer, shared: Pointer, phase: int, page: int) -> int:
    work, bus = own[0], shared[0]
    if len(work.unrolled):
        joint, held, states = registers(work.spare), registers(work.spare), len(work.unrolled)
    else:
        joint, held, states = work.spare[0], work.spare[1], work.spare.shape[1]
    _visit(data[0], page, bus, work.recording, states, joint, held)
    return 0


@inlined
def _visit(rows: Rows, page: int, bus: Bus, kept: Recording, states: int, joint: LaneArray, held: LaneArray) -> None:
    entries, weights, table, counts = rows.entries, rows.weights, bus.table, bus.counts
    last = np.uint64(rows.first_of_page[page + 1])  # unsigned indices need no test for a negative one
    # Rows of equal weight share one logarithm: their product is kept as product * 2^twos.
    product, twos = zero(table) + 1.0, zero(table)
    for s in range(states):
        held[s] = 0.0  # the posterior weight of a run of rows with one node
    for row in range(np.uint64(rows.first_of_page[page]), last):
        node, weight, following = entries[row, 0], weights[row], row + np.uint64(1)
        for s in range(states):
            joint[s] = table[node, s]
        since_rescaled = 0
        for block in range(1, entries.shape[1]):
            if since_rescaled == _RESCALE_BLOCKS:
                product *= _normalise(joint, states, 1.0)
                product, twos, since_rescaled = mantissa(product), twos + exponent(product), 0
            entry, since_rescaled = entries[row, block], since_rescaled + 1
            for s in range(states):
                joint[s] *= table[entry, s]
        product *= _normalise(joint, states, weight)
        product, twos = mantissa(product), twos + exponent(product)

        for block in range(1, entries.shape[1]):
            entry = entries[row, block]
            for s in range(states):
                counts[entry, s] += joint[s]
        for s in range(states):
            held[s] += joint[s]
        if following == last or entries[following, 0] != node:
            for s in range(states):
                counts[node, s] += held[s]
                held[s] = 0.0
        if len(kept.logliks) or following == last or weights[following] != weight:
            loglik = double(log(product)) + double(twos) * LN2
            bus.loglik[0] += weight * loglik
            product, twos = zero(table) + 1.0, zero(table)
            if len(kept.logliks):
                kept.logliks[row] = loglik + double(bus.offsets[node])
            if len(kept.posteriors):
                for s in range(states):
                    kept.posteriors[row, s * kept.posteriors.shape[1] // states] += joint[s] * (1 / weight)


@inlined
def _normalise(joint: LaneArray, states: int, target: float) -> Lanes:
    """Scale joint to sum to target, and return what it summed to."""
    total = tiny(joint[0])
    for s in range(states):
        total += joint[s]
    scale = target / total
    for s in range(states):
        joint[s] *= scale
    return total
