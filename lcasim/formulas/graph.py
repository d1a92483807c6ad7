"""A graph of arithmetic, and the `Formula`s that grow it."""

from collections.abc import Hashable, Iterable
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

Value: TypeAlias = Any  # a number, an array with an entry for each case, or a Formula
Terms: TypeAlias = dict[tuple[int, int], float]  # the coefficient of each product of two nodes

ONE = 0  # the node that holds 1
ON_PARAMETERS, ON_CASE = 1, 2  # what a node can depend on


class Operation(IntEnum):
    SUM = 0
    EXP = 1
    LOG = 2
    RECIPROCAL = 3
    SQUARE = 4
    SOFTPLUS = 5
    LOGISTIC = 6
    POSITIVE_PART = 7
    LOG_GAMMA = 8
    PROBABILITY = 9
    BOUNDED = 10
    PARAMETER = 11  # these three are leaves
    INPUT = 12
    COLUMN = 13


class Node(NamedTuple):
    operation: Operation
    argument: Any  # a sum's terms, a function's operand, or a leaf's key
    curved: bool = True  # false in a sum over latent states, which adds no complete-data information

    @property
    def operands(self) -> Iterable[int]:
        if self.operation == Operation.SUM:
            return (node for pair, _ in self.argument for node in pair)
        return (self.argument,) if self.operation < Operation.PARAMETER else ()


class Graph:
    """Equal nodes are stored once, so whatever classes or cases share is worked out once."""

    def __init__(self) -> None:
        self.nodes = [Node(Operation.INPUT, None)]
        self.depends = [0]
        self._numbers: dict[Node, int] = {}

    def parameter(self, position: int) -> "Formula":
        """A coordinate of the optimiser's vector."""
        return self._leaf(Operation.PARAMETER, position, ON_PARAMETERS)

    def input(self, position: int) -> "Formula":
        """A number that is fixed for a data set, such as a variable's mean."""
        return self._leaf(Operation.INPUT, position, 0)

    def column(self, key: Hashable) -> "Formula":
        """A number for each case."""
        return self._leaf(Operation.COLUMN, key, ON_CASE)

    def applied(self, operation: Operation, operand: "Formula", curved: bool = True) -> "Formula":
        node = self.node_of(operand)
        return Formula(self, {(ONE, self._add(Node(operation, node, curved), self.depends[node])): 1.0})

    def node_of(self, value: Value) -> int:
        terms = value.terms if isinstance(value, Formula) else {(ONE, ONE): float(value)}
        if len(terms) == 1:
            (((left, right), coefficient),) = terms.items()
            if left == ONE and coefficient == 1:
                return right
        depends = 0
        for left, right in terms:
            depends |= self.depends[left] | self.depends[right]
        terms = self._hoisted(terms) if depends & ON_CASE else terms
        return self._add(Node(Operation.SUM, tuple(sorted(terms.items()))), depends)

    def needed_for(self, nodes: Iterable[int], leaves: frozenset[int] = frozenset()) -> list[int]:
        """These nodes and all that they are made of, in order, going no further than `leaves`."""
        needed, waiting = {ONE}, list(nodes)
        while waiting:
            if (node := waiting.pop()) not in needed:
                needed.add(node)
                waiting.extend(() if node in leaves else self.nodes[node].operands)
        return sorted(needed)

    def _hoisted(self, terms: Terms) -> Terms:
        """The same sum, with the terms that all cases share gathered into one."""
        shared = {pair: c for pair, c in terms.items() if not (self.depends[pair[0]] | self.depends[pair[1]]) & ON_CASE}
        if len(shared) < 2:
            return terms
        own = {pair: coefficient for pair, coefficient in terms.items() if pair not in shared}
        return own | {(ONE, self.node_of(Formula(self, shared))): 1.0}

    def _leaf(self, operation: Operation, key: Hashable, depends: int) -> "Formula":
        return Formula(self, {(ONE, self._add(Node(operation, key), depends)): 1.0})

    def _add(self, node: Node, depends: int) -> int:
        if node not in self._numbers:
            self._numbers[node] = len(self.nodes)
            self.nodes.append(node)
            self.depends.append(depends)
        return self._numbers[node]


class Formula:
    """A sum of products of nodes. Arithmetic gives a plain number wherever the result is constant."""

    __slots__ = ("graph", "terms")
    __array_ufunc__ = None  # so that a numpy number on the left defers to the methods below

    def __init__(self, graph: Graph, terms: Terms) -> None:
        self.graph, self.terms = graph, terms

    def __add__(self, other: Value) -> Value:
        return total((self, other))

    def __mul__(self, other: Value) -> Value:
        if not isinstance(other, Formula):
            return _simplified(self.graph, {pair: c * float(other) for pair, c in self.terms.items()})
        (left, a), (right, b) = self._factored(), other._factored()
        if left == right:
            return a * b * self.graph.applied(Operation.SQUARE, Formula(self.graph, {(ONE, left): 1.0}))
        return Formula(self.graph, {(min(left, right), max(left, right)): a * b})

    def __truediv__(self, other: Value) -> Value:
        if isinstance(other, Formula) and other.terms == self.terms:
            return 1.0
        return self * (1 / other)

    def __rtruediv__(self, other: Value) -> Value:
        return self.graph.applied(Operation.RECIPROCAL, self) * other

    def __neg__(self) -> Value:
        return self * -1.0

    def __sub__(self, other: Value) -> Value:
        return self + -other

    def __rsub__(self, other: Value) -> Value:
        return -self + other

    __radd__, __rmul__ = __add__, __mul__

    def _factored(self) -> tuple[int, float]:
        if len(self.terms) == 1:
            (((left, right), coefficient),) = self.terms.items()
            if left == ONE:
                return right, coefficient
        return self.graph.node_of(self), 1.0


def total(values: Iterable[Value]) -> Value:
    """The sum, in time that is linear in its length."""
    terms: Terms = {}
    graph, rest = None, 0.0
    for value in values:
        if isinstance(value, Formula):
            graph = value.graph
            for pair, coefficient in value.terms.items():
                terms[pair] = terms.get(pair, 0.0) + coefficient
        else:
            rest = rest + value
    if graph is None:
        return rest
    terms[ONE, ONE] = terms.get((ONE, ONE), 0.0) + float(rest)
    return _simplified(graph, terms)


def is_zero(value: Value) -> bool:
    """Whether it is 0 by construction."""
    return isinstance(value, float | int) and value == 0


def are_same(one: Value, other: Value) -> bool:
    return is_zero(one - other)


def _simplified(graph: Graph, terms: Terms) -> Value:
    terms = {pair: coefficient for pair, coefficient in terms.items() if coefficient}
    return terms.get((ONE, ONE), 0.0) if terms.keys() <= {(ONE, ONE)} else Formula(graph, terms)
