"""A structure's likelihood and optimiser, wired up in one precision. It serves one data set after another."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.estimation.cells import Cells
from lcasim.estimation.factors import Workshop
from lcasim.estimation.packing import Packed
from lcasim.estimation.roles import roles_of
from lcasim.kernels import maximise as optimiser
from lcasim.kernels.ascent import GAUGES, Ascent
from lcasim.kernels.bus import PAGE, PHASES, PRECONDITION, Bus, Step
from lcasim.kernels.calculator import Calculator
from lcasim.kernels.covariance import add_em_step
from lcasim.kernels.differences import Differences, evaluate_nearby
from lcasim.kernels.direction import History
from lcasim.kernels.lanes import REGISTERS
from lcasim.kernels.likelihood import Wiring, evaluate
from lcasim.kernels.records import Precision, Record
from lcasim.kernels.rows import Recording, RowWork, visit_rows
from lcasim.mixture.layout import layout_of
from lcasim.mixture.structure import Structure

_MOST_UNROLLED_BLOCKS = 4
_TRAIT_INFORMATION, _NO_CEILING = 8.0, 1e20  # of one case, in standard units
_ROOM = 256  # starts in one job
_CELLS_BETWEEN_SIGNALS = 20_000_000  # a fraction of a second, after which Python can see a Ctrl-C
# With free items and moments, EM's step has the right scale, and a longer memory saves no evaluations.
_MEMORY, _STRUCTURED_MEMORY = 4, 16
_PLAIN_ROUNDS, _PLAIN_NORMAL_ROUNDS = 2, 6  # more while variances settle


class Rules(NamedTuple):
    """When a start ends. `kernels.maximise` explains each."""

    tolerance: float
    margin: float = 0.0
    least_size: float = -np.inf
    price: float = 0.0
    floor: float = -np.inf
    goal: float = np.inf


class Nearby(NamedTuple):
    """The first axis of each runs over the points."""

    gradients: Floats  # (points, parameters)
    logliks: Floats  # (points, rows)
    posteriors: Floats  # (points, rows, classes), or empty
    information: Floats  # (parameters,) roughly the complete-data information, near those points


class Engine:
    def __init__(
        self, structure: Structure, cells: Cells, precision: Precision, blocks: int, table_size: int, features: int
    ) -> None:
        self._structure, self._cells, self._precision = structure, cells, precision
        self._size, zeros, states = len(structure.table.free), precision.zeros, cells.states
        self._calculator = calculator = Calculator(
            structure.table.graph, self._size, cells.everything_shared, precision
        )
        workshop = Workshop(structure, cells, calculator, precision)
        self._factors, self._free_block = list(workshop.factors(features)), workshop.free_block()
        self.is_unbounded = bool(cells.covariances.size) or any(
            one.label.kind.endswith("variance") for one in structure.table.free
        )
        logs = zeros(PAGE, states)
        logs[:] = 1
        tables = zeros(table_size, states), zeros(table_size, states), logs, zeros(PAGE), zeros(states)
        slots = (array.reshape(-1, precision.width) for array in calculator.slots.fields)
        self._bus = Record(Bus(*slots, *tables, precision.sums(1), zeros(1), np.zeros(2, np.int64)))  # type: ignore[call-arg]
        unrolled = (0,) * states if 1 < states <= REGISTERS else ()
        self._row_work = Record(
            RowWork(
                unrolled,
                (0,) * blocks if blocks <= _MOST_UNROLLED_BLOCKS else (),
                zeros(2, states),
                Recording(precision.sums(0), zeros(0, 1)),
            )
        )
        self._ascent = Record(self._new_ascent())
        self._likelihood = np.zeros(4, np.int64)
        arrays = (
            np.zeros((_ROOM, self._size)),
            np.zeros(_ROOM),
            np.zeros(_ROOM, np.int64),
            np.zeros(len(Rules._fields) + 1),
            np.zeros(4, np.int64),
        )
        self._job = Record(optimiser.Job(*arrays, np.zeros(precision.width, np.int64), self._likelihood))
        self._packed: Packed | None = None

    def maximise(self, packed: Packed, starts: Floats, rules: Rules) -> tuple[Floats, Floats, Integers]:
        """Where each start ended, its log-likelihood in standard units, and why it ended."""
        self._attach(packed)
        job, results = self._job.fields, []
        job.rules[:] = *rules, not self.is_unbounded
        rounds = 1 + _CELLS_BETWEEN_SIGNALS // (packed.row_count * (self._size + self._cells.states))
        for first in range(0, len(starts), _ROOM):
            count = min(_ROOM, len(starts) - first)
            job.points[:count], job.logliks[:count] = starts[first : first + count], -np.inf
            job.endings[:count], job.tally[:], job.held[:] = optimiser.UNFINISHED, (count, 0, 0, 0), -1
            while not optimiser.maximise.run(self._precision, self._ascent, self._job, self._bus, rounds):
                pass
            results.append((job.points[:count].copy(), job.logliks[:count].copy(), job.endings[:count].copy()))
        points, logliks, endings = results[0] if len(results) == 1 else map(np.concatenate, zip(*results, strict=True))
        return points, logliks, endings

    @property
    def rounds(self) -> int:
        """The evaluations that the last job took."""
        return int(self._job.fields.tally[optimiser.ROUNDS])

    def nearby(self, packed: Packed, point: Floats, moved: Integers, steps: Floats, classes: int = 0) -> Nearby:
        """At points that each have one parameter moved; -1 moves none. Given `classes`, with their posteriors."""
        self._attach(packed)
        precision, bus, rows = self._precision, self._bus.fields, packed.row_count
        recording = Record(Recording(precision.sums(rows), precision.zeros(rows * bool(classes), classes)))
        row_work = Record(self._row_work.fields._replace(recording=recording.fields))
        results = (
            np.empty((len(moved), self._size)),
            np.empty((len(moved), rows)),
            np.empty((len(moved), rows, classes)),
        )
        job = Record(Differences(np.ascontiguousarray(point), moved, steps, *results, self._likelihood))
        tilts = self._calculator.slots_of(self._cells.tilts)
        if len(tilts):
            example = np.empty(rows, np.int64)
            example[packed.row_of] = np.arange(len(packed.row_of))
            tilted = packed.tilts_of_answers(example)
        self._wiring.fields.rows[1] = row_work.address
        try:
            for first in range(0, len(moved), precision.width):
                evaluate_nearby.run(precision, job, recording, self._bus, first)
                if len(tilts):
                    batch = results[1][first : first + precision.width]
                    batch += self._calculator.values[tilts, : len(batch)].T @ tilted
            return Nearby(*results, np.array(bus.information[1 : 1 + self._size, 0]))
        finally:
            self._wiring.fields.rows[1] = self._row_work.address
            bus.gradients[:] = bus.information[:] = 0

    def _attach(self, packed: Packed) -> None:
        if packed is self._packed:
            return
        self._data = [factor.data_in(packed) for factor in self._factors]
        if self._packed is None:
            self._wire(packed)
        wiring = self._wiring.fields
        wiring.factors[: len(self._linked), 2] = [self._data[index].address for index in self._linked]
        wiring.rows[2], self._likelihood[2] = packed.rows.address, packed.nodes.address
        self._calculator.set_inputs(packed.scales.inputs)
        self._packed = packed

    def _wire(self, packed: Packed) -> None:
        """Compile each piece, or find it in the cache, and note its address."""
        precision, bus, calculator = self._precision, self._bus, self._calculator
        links, phases, self._linked = [], [], []
        for phase in range(PHASES):
            for index, (piece, own_phases, own, _) in enumerate(self._factors):
                if phase in own_phases:
                    links.append((piece.address(precision, own, self._data[index], bus), own.address, 0))
                    phases.append(phase)
                    self._linked.append(index)
        if self._free_block:
            self._em_records: tuple[Record[Any], ...] = Record(self._free_block), Record(self._ascent.fields.at)
            links.append(
                (add_em_step.address(precision, *self._em_records, bus), *(one.address for one in self._em_records))
            )  # type: ignore[arg-type]
            phases.append(PRECONDITION)
        rows = visit_rows.address((precision, *self._row_work.fields[:2]), self._row_work, packed.rows, bus)
        self._wiring = Record(
            Wiring(
                np.array(links, np.int64),
                np.searchsorted(phases, np.arange(PHASES + 1)),
                np.array([calculator.address, calculator.tape.address, calculator.slots.address]),
                np.array([rows, self._row_work.address, 0]),
                bus.address,
            )
        )
        self._likelihood[:] = (
            evaluate.address(precision, self._wiring, packed.nodes, bus),
            self._wiring.address,
            0,
            bus.address,
        )

    def _new_ascent(self) -> Ascent:
        zeros, size, specification = self._precision.zeros, self._size, self._structure.specification
        structured = specification.traits.indicators or specification.slopes or specification.attributes
        memory = _STRUCTURED_MEMORY if structured else _MEMORY
        diagonal = np.ones(size)
        if self._free_block:
            diagonal[self._free_block.means] = diagonal[self._free_block.matrices.cells] = 0
        return Ascent(
            Step(zeros(size), zeros(self._cells.states), zeros(size), zeros(size)),
            zeros(size),
            zeros(size),
            self._precision.sums(1),
            zeros(GAUGES),
            History(zeros(memory, size), zeros(memory, size), zeros(memory), zeros(memory)),
            np.array([free.link.value for free in self._structure.table.free], float),
            diagonal,
            self._ceilings(),
            _PLAIN_NORMAL_ROUNDS if self.is_unbounded else _PLAIN_ROUNDS,
        )

    def _ceilings(self) -> Floats:
        """The tape adds up the information of a trait's normal indicators as if they were independent."""
        structure, specification = self._structure, self._structure.specification
        ceilings = np.full(self._size, _NO_CEILING)
        if specification.traits.random and not layout_of(specification).dimensions:
            shares = np.where(roles_of(structure).is_class_specific, 1 / structure.classes, 1)
            of_trait = [free.label.variable in specification.traits.indicators for free in structure.table.free]
            ceilings[of_trait] = _TRAIT_INFORMATION * shares[of_trait]
        return ceilings


@lru_cache(maxsize=64)
def engine_for(
    structure: Structure, cells: Cells, precision: Precision, blocks: int, table_size: int, features: int
) -> Engine:
    return Engine(structure, cells, precision, blocks, table_size, features)
