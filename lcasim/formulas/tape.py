"""Formulas compiled to arrays that the kernels can run, or worked out directly in numpy."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.formulas.functions import NUMERIC
from lcasim.formulas.graph import ON_CASE, ON_PARAMETERS, ONE, Graph, Operation, Value


class Tape(NamedTuple):
    """Operations in order, on numbered slots. A function fills three: its value, slope and curvature."""

    steps: Integers  # (steps, 4) the operation and its slot; then a sum's span of terms, or the operand and `curved`
    operands: Integers  # (terms, 2)
    coefficients: Floats  # (terms,)


class Program(NamedTuple):
    tape: Tape
    slots: int
    slot_of: dict[int, int]  # by node


def compile_tape(graph: Graph, outputs: Sequence[int], leaves: Sequence[int]) -> Program:
    """Slot 0 holds 1, and the `leaves` follow it. The caller fills those."""
    slot_of = {node: slot for slot, node in enumerate([ONE, *leaves])}
    steps: list[tuple[int, ...]] = []
    operands: list[tuple[int, int]] = []
    coefficients, slots = [], len(slot_of)
    for node in graph.needed_for(outputs, frozenset(leaves)):
        if node in slot_of:
            continue
        operation, argument, curved = graph.nodes[node]
        slot_of[node] = slots
        if operation == Operation.SUM:
            steps.append((operation, slots, len(operands), len(operands) + len(argument)))
            for pair, coefficient in argument:
                # A factor that needs a gradient goes first. The second gets one only if it is not slot 0.
                first, second = sorted(pair, key=lambda node: node == ONE)
                operands.append((slot_of[first], slot_of[second]))
                coefficients.append(coefficient)
            slots += 1
        else:
            steps.append((operation, slots, slot_of[argument], curved))
            slots += 3
    tape = Tape(
        np.array(steps, np.uint32).reshape(-1, 4), np.array(operands, np.uint32).reshape(-1, 2), np.array(coefficients)
    )
    return Program(tape, slots, slot_of)


def leaves_of(graph: Graph, outputs: Sequence[int], operation: Operation) -> list[int]:
    return [node for node in graph.needed_for(outputs)[1:] if graph.nodes[node].operation == operation]


def case_leaves(graph: Graph, outputs: Sequence[int]) -> tuple[list[int], list[int]]:
    """What a tape for each case starts from: the nodes that cases share, and the ones that hold only data."""
    both = ON_CASE | ON_PARAMETERS
    inner = [node for node in graph.needed_for(outputs) if graph.depends[node] == both]
    edge = {*outputs, *(operand for node in inner for operand in graph.nodes[node].operands)} - {ONE, *inner}
    shared = sorted(node for node in edge if not graph.depends[node] & ON_CASE)
    return shared, sorted(edge.difference(shared))


def evaluate(graph: Graph, outputs: Sequence[int], leaf: Callable[[Operation, Any], Value]) -> list[Value]:
    """In numpy. `leaf` gives the value of a parameter, an input or a column from its key."""
    values: dict[int, Value] = {ONE: 1.0}
    for node in graph.needed_for(outputs)[1:]:
        operation, argument, _ = graph.nodes[node]
        if operation == Operation.SUM:
            values[node] = sum(coefficient * values[left] * values[right] for (left, right), coefficient in argument)
        elif operation in NUMERIC:
            values[node] = NUMERIC[operation](values[argument])
        else:
            values[node] = leaf(operation, argument)
    return [values[node] for node in outputs]
