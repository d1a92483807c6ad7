"""Second derivatives and each row's scores, by forward differences with a parameter moved in each lane."""

from typing import NamedTuple

from lcasim.arrays import Floats, Integers
from lcasim.kernels.ascent import Likelihood, run
from lcasim.kernels.bus import BEGIN
from lcasim.kernels.compiler import Piece, Pointer, inlined
from lcasim.kernels.lanes import LaneArray, lane, only_lane, where, width


class Differences(NamedTuple):
    point: Floats  # (parameters,)
    moved: Integers  # (moved,) the parameters to move; -1 moves none
    steps: Floats  # (moved,)
    gradients: Floats  # (moved, parameters) the results at each moved point
    logliks: Floats  # (moved, rows)
    posteriors: Floats  # (moved, rows, classes), or empty
    likelihood: Likelihood


@Piece
def evaluate_nearby(own: Pointer, data: Pointer, shared: Pointer, first: int, _: int) -> int:
    """Fill the results for one batch of moved points, from `first` on."""
    job, rows, bus = own[0], data[0], shared[0]
    count = min(width(bus.values), len(job.moved) - first)
    for p in range(len(job.point)):
        bus.values[1 + p] = job.point[p]
        bus.gradients[1 + p] = bus.information[1 + p] = 0.0
    for i in range(count):
        if job.moved[first + i] >= 0:
            bus.values[1 + job.moved[first + i]] += where(only_lane(bus.values, i), job.steps[first + i], 0.0)
    run(job.likelihood, BEGIN)
    _unpack(bus.gradients[1:], job.gradients[first:], count)
    _unpack(rows.logliks, job.logliks[first:], count)
    for row in range(len(rows.posteriors)):
        for c in range(rows.posteriors.shape[1]):
            for i in range(count):
                job.posteriors[first + i, row, c] = lane(rows.posteriors[row, c], i)
            rows.posteriors[row, c] = 0.0
    return 0


@inlined
def _unpack(values: LaneArray, by_lane: Floats, count: int) -> None:
    for k in range(by_lane.shape[1]):
        for i in range(count):
            by_lane[i, k] = lane(values[k], i)
