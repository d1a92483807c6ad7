"""The optimiser, set up for one circuit."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.estimation.cells import Cells
from lcasim.estimation.circuit import Circuit
from lcasim.estimation.packing import Packed, Shape
from lcasim.estimation.roles import roles_of
from lcasim.kernels.ascent import GAUGES, Ascent
from lcasim.kernels.direction import History
from lcasim.kernels.maximise import ROUNDS, UNFINISHED, Job, maximise
from lcasim.kernels.records import Precision, Record
from lcasim.mixture.layout import layout_of
from lcasim.mixture.structure import Structure

_ROOM = 256  # starts in one job
_CELLS_BETWEEN_SIGNALS = 20_000_000  # a fraction of a second, after which Python can see a Ctrl-C
# With free items and moments, EM's step has the right scale, and a longer memory saves no evaluations.
_MEMORY, _STRUCTURED_MEMORY = 4, 16
_PLAIN_ROUNDS, _PLAIN_NORMAL_ROUNDS = 2, 6  # more while variances settle
_TRAIT_INFORMATION, _NO_CEILING = 8.0, 1e20  # of one case, in standard units


class Rules(NamedTuple):
    """When a start ends. `kernels.maximise` explains each."""

    tolerance: float
    margin: float = 0.0
    least_size: float = -np.inf
    price: float = 0.0
    floor: float = -np.inf
    goal: float = np.inf


class Engine:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.is_unbounded = any(free.label.kind.endswith("variance") for free in circuit.structure.table.free)
        self._ascent = Record(_new_ascent(circuit, _PLAIN_NORMAL_ROUNDS if self.is_unbounded else _PLAIN_ROUNDS))
        job = Job(
            points=np.zeros((_ROOM, circuit.size)),
            logliks=np.zeros(_ROOM),
            endings=np.zeros(_ROOM, np.int64),
            rules=np.zeros(len(Rules._fields) + 1),
            tally=np.zeros(ROUNDS + 1, np.int64),
            held=np.zeros(circuit.precision.width, np.int64),
            likelihood=circuit.link,
        )
        self._job = Record(job)

    def maximise(self, packed: Packed, starts: Floats, rules: Rules) -> tuple[Floats, Floats, Integers]:
        """Where each start ended, its log-likelihood in standard units, and why it ended."""
        circuit, job, results = self.circuit, self._job.fields, []
        circuit.attach(packed)
        job.rules[:] = *rules, not self.is_unbounded
        rounds = 1 + _CELLS_BETWEEN_SIGNALS // (packed.row_count * (circuit.size + circuit.cells.states))
        for first in range(0, len(starts), _ROOM):
            count = min(_ROOM, len(starts) - first)
            job.points[:count], job.logliks[:count] = starts[first : first + count], -np.inf
            job.endings[:count], job.tally[:], job.held[:] = UNFINISHED, (count, 0, 0, 0), -1
            while not maximise.run(circuit.precision, self._ascent, self._job, circuit.bus, rounds):
                pass
            results.append((job.points[:count].copy(), job.logliks[:count].copy(), job.endings[:count].copy()))
        points, logliks, endings = results[0] if len(results) == 1 else map(np.concatenate, zip(*results, strict=True))
        return points, logliks, endings

    @property
    def rounds(self) -> int:
        """The evaluations that the last job took."""
        return int(self._job.fields.tally[ROUNDS])


@lru_cache(maxsize=64)
def engine_for(structure: Structure, cells: Cells, precision: Precision, shape: Shape) -> Engine:
    return Engine(Circuit(structure, cells, precision, shape))


def _new_ascent(circuit: Circuit, plain_rounds: int) -> Ascent:
    zeros, size, specification = circuit.precision.zeros, circuit.size, circuit.structure.specification
    structured = specification.traits.indicators or specification.slopes or specification.attributes
    memory, diagonal = _STRUCTURED_MEMORY if structured else _MEMORY, np.ones(size)
    if block := circuit.free_block:
        diagonal[block.means] = diagonal[block.matrices.cells] = 0
    return Ascent(
        at=circuit.step.fields,
        gradient=zeros(size),
        metric=zeros(size),
        loglik=circuit.precision.sums(1),
        gauges=zeros(GAUGES),
        history=History(zeros(memory, size), zeros(memory, size), zeros(memory), zeros(memory)),
        reach=np.array([free.link.value for free in circuit.structure.table.free], float),
        diagonal=diagonal,
        ceiling=_ceilings(circuit.structure),
        plain_rounds=plain_rounds,
    )


def _ceilings(structure: Structure) -> Floats:
    """The tape adds up the information of a trait's normal indicators as if they were independent."""
    traits = structure.specification.traits
    ceilings = np.full(len(structure.table.free), _NO_CEILING)
    if traits.random and not layout_of(structure.specification).dimensions:
        shares = np.where(roles_of(structure).is_class_specific, 1 / structure.classes, 1)
        of_trait = [free.label.variable in traits.indicators for free in structure.table.free]
        ceilings[of_trait] = _TRAIT_INFORMATION * shares[of_trait]
    return ceilings
