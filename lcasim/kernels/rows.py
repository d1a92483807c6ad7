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
    blocks: tuple[int, ...]  # likewise as long as there are blocks, if they are few
    spare: LaneArray  # (2, states)
    recording: Recording


@Piece
def visit_rows(own: Pointer, data: Pointer, shared: Pointer, phase: int, page: int) -> int:
    _visit(data[0], page, shared[0], own[0])
    return 0


@inlined
def _states(work: RowWork) -> int:
    """A constant where it can be, so that the compiler unrolls the loops over states and keeps them in registers."""
    return len(work.unrolled) if len(work.unrolled) else work.spare.shape[1]


@inlined
def _visit(rows: Rows, page: int, bus: Bus, work: RowWork) -> None:
    entries, weights, table, counts, kept = rows.entries, rows.weights, bus.table, bus.counts, work.recording
    states, blocks = _states(work), len(work.blocks) if len(work.blocks) else entries.shape[1] - 1
    joint, held = (registers(table), registers(table)) if len(work.unrolled) else (work.spare[0], work.spare[1])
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
        for block in range(1, 1 + blocks):
            if since_rescaled == _RESCALE_BLOCKS:
                product *= _normalise(joint, work, 1.0)
                product, twos, since_rescaled = mantissa(product), twos + exponent(product), 0
            entry, since_rescaled = entries[row, block], since_rescaled + 1
            for s in range(states):
                joint[s] *= table[entry, s]
        product *= _normalise(joint, work, weight)
        product, twos = mantissa(product), twos + exponent(product)

        for block in range(1, 1 + blocks):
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
def _normalise(joint: LaneArray, work: RowWork, target: float) -> Lanes:
    """Scale joint to sum to target, and return what it summed to."""
    total, states = tiny(joint[0]), _states(work)
    for s in range(states):
        total += joint[s]
    scale = target / total
    for s in range(states):
        joint[s] *= scale
    return total
