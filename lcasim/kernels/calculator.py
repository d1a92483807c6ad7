"""Formulas that all cases share, loaded into the kernels."""

from collections.abc import Sequence

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.formulas.graph import Graph, Operation
from lcasim.formulas.tape import compile_tape, leaves_of
from lcasim.kernels.bus import BEGIN
from lcasim.kernels.records import DOUBLE, Precision, Record
from lcasim.kernels.tape import Jacobian, Slots, differentiate, run_tape


class Calculator:
    """Works out some nodes of a graph from the parameters and the inputs."""

    def __init__(self, graph: Graph, parameters: int, outputs: Sequence[int], precision: Precision = DOUBLE) -> None:
        inputs = leaves_of(graph, outputs, Operation.INPUT)
        leaves = [graph.node_of(graph.parameter(p)) for p in range(parameters)] + inputs
        program = compile_tape(graph, outputs, leaves)
        self._precision, self._slot_of = precision, program.slot_of
        self._parameters, self._inputs = slice(1, 1 + parameters), slice(1 + parameters, 1 + len(leaves))
        self._input_positions = np.array([graph.nodes[node].argument for node in inputs], np.int64)
        self._outputs = self.slots_of(outputs)
        self.tape = Record(program.tape)
        self.slots = Record(Slots._make(precision.zeros(program.slots, 1) for _ in Slots._fields))
        self.values = np.asarray(self.slots.fields.values)[:, 0]  # (slots, lanes)
        self.values[0] = 1
        self.address = run_tape.address(precision, self.tape, self.slots, self.slots)

    def slots_of(self, nodes: Sequence[int] | Integers) -> Integers:
        flat = [self._slot_of[node] for node in np.ravel(nodes).tolist()]
        return np.array(flat, np.uint32).reshape(np.shape(nodes))

    def set_inputs(self, inputs: Floats) -> None:
        self.values[self._inputs] = inputs[self._input_positions, None]

    def at(self, point: Floats, inputs: Floats) -> Floats:
        self.set_inputs(inputs)
        self.values[self._parameters] = point[:, None]
        run_tape.run(self._precision, self.tape, self.slots, self.slots, BEGIN)
        return self.values[self._outputs, 0]

    def jacobian(self) -> Floats:
        """(outputs, parameters), at the last point."""
        matrix = np.empty((len(self._outputs), self._parameters.stop - 1))
        request = Record(Jacobian(self._outputs, matrix, self.address, self.tape.address, self.slots.address))
        differentiate.run(self._precision, request, self.slots, self.slots)
        return matrix
