"""The factor that runs a tape for each node: any log density that no faster factor covers."""

from typing import NamedTuple

from lcasim.arrays import Floats, Integers
from lcasim.formulas.tape import Tape
from lcasim.kernels.bus import ADD_LOGS, BEGIN, SCORE
from lcasim.kernels.compiler import Piece, Pointer
from lcasim.kernels.lanes import LaneArray
from lcasim.kernels.tape import backward, forward

BATCH = 4  # nodes that go through the tape together


class CasewiseWork(NamedTuple):
    tape: Tape
    cells: Integers  # where the bus has the tape's first leaves; its other leaves are the features
    outputs: Integers  # (states,) the slots of the log densities
    values: LaneArray  # (PAGE / BATCH, slots, BATCH)
    gradients: LaneArray  # (slots, BATCH)
    information: LaneArray  # (slots, BATCH)


class Features(NamedTuple):
    values: Floats  # (nodes + BATCH, features), padded with copies of a node


@Piece
def casewise_factor(own: Pointer, data: Pointer, shared: Pointer, phase: int, page: int) -> int:
    tape, cells, outputs, values, gradients, information = own[0]
    bus, features = shared[0], data[0].values
    first, count = bus.page[0], bus.page[1]
    if phase == BEGIN:
        for batch in range(min(len(values), len(features) // BATCH)):
            for i in range(len(cells)):
                for k in range(BATCH):
                    values[batch, 1 + i, k] = bus.values[cells[i]]
    elif phase == ADD_LOGS:
        for batch in range((count + BATCH - 1) // BATCH):
            for k in range(BATCH):
                for f in range(features.shape[1]):
                    values[batch, 1 + len(cells) + f, k] = features[first + batch * BATCH + k, f]
            forward(tape, values[batch], BATCH)
            for k in range(BATCH):
                for s in range(len(outputs)):
                    bus.logs[batch * BATCH + k, s] += values[batch, outputs[s], k]
    elif phase == SCORE:
        for batch in range((count + BATCH - 1) // BATCH):
            for k in range(min(BATCH, count - batch * BATCH)):
                for s in range(len(outputs)):
                    gradients[outputs[s], k] += bus.counts[batch * BATCH + k, s]
            backward(tape, values[batch], gradients, information, BATCH)
    else:
        for i in range(len(cells)):
            for k in range(BATCH):
                bus.gradients[cells[i]] += gradients[1 + i, k]
                bus.information[cells[i]] += information[1 + i, k]
                gradients[1 + i, k] = information[1 + i, k] = 0.0
    return 0
