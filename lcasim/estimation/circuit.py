"""A structure's likelihood, wired up from compiled pieces in one precision. It serves one data set after another."""

from typing import Any, NamedTuple
from weakref import ref

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.estimation.cells import Cells
from lcasim.estimation.factors import Workshop
from lcasim.estimation.packing import Packed, Shape
from lcasim.kernels.bus import PAGE, PHASES, PRECONDITION, Bus, Step
from lcasim.kernels.calculator import Calculator
from lcasim.kernels.covariance import add_em_step
from lcasim.kernels.differences import Differences, evaluate_nearby
from lcasim.kernels.lanes import REGISTERS
from lcasim.kernels.likelihood import Wiring, evaluate
from lcasim.kernels.records import Precision, Record
from lcasim.kernels.rows import Recording, RowWork, visit_rows
from lcasim.mixture.structure import Structure

_MOST_UNROLLED_BLOCKS = 4
_OWN, _DATA = 1, 2  # the places of a piece's records in a link


class Nearby(NamedTuple):
    """The first axis of each runs over the points."""

    gradients: Floats  # (points, parameters)
    logliks: Floats  # (points, rows)
    posteriors: Floats  # (points, rows, classes), or empty
    information: Floats  # (parameters,) roughly the complete-data information, near those points


class Circuit:
    def __init__(self, structure: Structure, cells: Cells, precision: Precision, shape: Shape) -> None:
        self.structure, self.cells, self.precision = structure, cells, precision
        self.size, zeros = len(structure.table.free), precision.zeros
        self._calculator = Calculator(structure.table.graph, self.size, cells.everything_shared, precision)
        workshop = Workshop(structure, cells, self._calculator, precision)
        self._factors = list(workshop.factors(shape.features))
        self.free_block = workshop.free_block()
        self.bus = Record(self._new_bus(shape.table_size))
        self.step = Record(Step(zeros(self.size), zeros(cells.states), zeros(self.size), zeros(self.size)))
        self.link = np.zeros(4, np.int64)  # to `evaluate`, for the kernels that call it
        states = (0,) * cells.states if 1 < cells.states <= REGISTERS else ()
        blocks = (0,) * shape.blocks if shape.blocks <= _MOST_UNROLLED_BLOCKS else ()
        nothing = Recording(precision.sums(0), zeros(0, 1))
        self._row_work = Record(RowWork(states, blocks, zeros(2, cells.states), nothing))
        self._attached: ref[Packed] | None = None  # weakly, since circuits are kept and data can be large

    def attach(self, packed: Packed) -> None:
        if self._attached and self._attached() is packed:
            return
        data = [factor.data_in(packed) for factor in self._factors]
        if self._attached is None:
            self._wire(packed, data)
        wiring = self._wiring.fields
        wiring.factors[: len(self._linked), _DATA] = [data[index].address for index in self._linked]
        wiring.rows[_DATA], self.link[_DATA] = packed.rows.address, packed.nodes.address
        self._calculator.set_inputs(packed.scales.inputs)
        self._attached = ref(packed)

    def nearby(self, packed: Packed, point: Floats, moved: Integers, steps: Floats, classes: int = 0) -> Nearby:
        """At points that each have one parameter moved; -1 moves none. Given `classes`, with their posteriors."""
        self.attach(packed)
        precision = self.precision
        bus = self.bus.fields
        rows = packed.row_count
        points = len(moved)
        recording = Record(Recording(precision.sums(rows), precision.zeros(rows * bool(classes), classes)))
        row_work = Record(self._row_work.fields._replace(recording=recording.fields))
        gradients, logliks = np.empty((points, self.size)), np.empty((points, rows))
        posteriors = np.empty((points, rows, classes))
        job = Record(Differences(np.ascontiguousarray(point), moved, steps, gradients, logliks, posteriors, self.link))
        tilts = self._calculator.slots_of(self.cells.tilts)
        tilted = packed.tilts_of_rows() if len(tilts) else None
        self._wiring.fields.rows[_OWN] = row_work.address
        try:
            for first in range(0, points, precision.width):
                evaluate_nearby.run(precision, job, recording, self.bus, first)
                if tilted is not None:  # the kernel has direct effects' linear term only as a total
                    batch = logliks[first : first + precision.width]
                    batch += self._calculator.values[tilts, : len(batch)].T @ tilted
            return Nearby(gradients, logliks, posteriors, np.array(bus.information[1 : 1 + self.size, 0]))
        finally:
            self._wiring.fields.rows[_OWN] = self._row_work.address
            bus.gradients[:] = bus.information[:] = 0

    def _new_bus(self, table_size: int) -> Bus:
        zeros, states = self.precision.zeros, self.cells.states
        values, gradients, information = (
            own.reshape(-1, self.precision.width) for own in self._calculator.slots.fields
        )
        logs = zeros(PAGE, states)
        logs[:] = 1
        return Bus(
            values,
            gradients,
            information,
            table=zeros(table_size, states),
            counts=zeros(table_size, states),
            logs=logs,
            offsets=zeros(PAGE),
            sizes=zeros(states),
            loglik=self.precision.sums(1),
            sound=zeros(1),
            page=np.zeros(2, np.int64),
        )

    def _wire(self, packed: Packed, data: list[Record[Any]]) -> None:
        """Compile each piece, or find it in the cache, and note its address."""
        precision, bus, calculator = self.precision, self.bus, self._calculator
        links, phases, self._linked = [], [], []
        for phase in range(PHASES):
            for index, (piece, own_phases, own, _) in enumerate(self._factors):
                if phase in own_phases:
                    links.append((piece.address(precision, own, data[index], bus), own.address, 0))
                    phases.append(phase)
                    self._linked.append(index)
        if self.free_block:
            self._block: Record[Any] = Record(self.free_block)
            links.append(
                (add_em_step.address(precision, self._block, self.step, bus), self._block.address, self.step.address)
            )
            phases.append(PRECONDITION)
        work = self._row_work
        rows = visit_rows.address((precision, work.fields.unrolled, work.fields.blocks), work, packed.rows, bus)
        wiring = Wiring(
            factors=np.array(links, np.int64),
            first_of_phase=np.searchsorted(phases, np.arange(PHASES + 1)),
            tape=np.array([calculator.address, calculator.tape.address, calculator.slots.address]),
            rows=np.array([rows, work.address, 0]),
            bus=bus.address,
        )
        self._wiring = Record(wiring)
        self.link[:] = (
            evaluate.address(precision, self._wiring, packed.nodes, bus),
            self._wiring.address,
            0,
            bus.address,
        )
