"""The kernel factors of a likelihood, each with the work arrays that it needs."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from lcasim.arrays import Integers
from lcasim.estimation.cells import Cells
from lcasim.estimation.packing import Packed, group_edges
from lcasim.formulas.graph import Operation
from lcasim.formulas.tape import compile_tape
from lcasim.kernels.bus import ADD_LOGS, BEGIN, FINISH, MULTIPLY, PAGE, SCORE
from lcasim.kernels.calculator import Calculator
from lcasim.kernels.casewise import BATCH, CasewiseWork, Features, casewise_factor
from lcasim.kernels.compiler import Piece
from lcasim.kernels.covariance import FreeBlock, Matrices
from lcasim.kernels.direct import DirectWork, direct_factor
from lcasim.kernels.lanes import REGISTERS
from lcasim.kernels.membership import LogitWork, ShareCells, logit_factor, share_factor
from lcasim.kernels.normal import NormalWork, normal_factor
from lcasim.kernels.patterns import PatternCells, pattern_factor
from lcasim.kernels.records import Precision, Record
from lcasim.mixture.layout import layout_of
from lcasim.mixture.mixture import evaluate_nodes
from lcasim.mixture.structure import Structure


class Factor(NamedTuple):
    piece: Piece
    phases: tuple[int, ...]
    own: Record[Any]
    data_in: Callable[[Packed], Record[Any]]


class Workshop:
    """Makes the factors of one structure in one precision."""

    def __init__(self, structure: Structure, cells: Cells, calculator: Calculator, precision: Precision) -> None:
        self._structure, self._cells, self._precision = structure, cells, precision
        self._layout = layout_of(structure.specification)
        self._slots = calculator.slots_of
        self._zeros = precision.zeros

    def factors(self, features: int) -> Iterator[Factor]:
        cells = self._cells
        if cells.shares.size:
            own = Record(ShareCells(self._slots(cells.shares)))
            yield Factor(share_factor, (MULTIPLY, FINISH), own, lambda packed: packed.nodes)
        else:
            work = LogitWork(
                self._slots(cells.logits),
                cells.point_weights,
                self._zeros(PAGE, cells.logits.shape[1]),
                self._zeros(PAGE),
            )
            yield Factor(logit_factor, (MULTIPLY, SCORE, FINISH), Record(work), lambda packed: packed.predictors)
        if self._layout.tabled:
            patterns = Record(PatternCells(self._slots(cells.probabilities)))
            yield Factor(pattern_factor, (BEGIN, FINISH), patterns, lambda packed: packed.blocks.items)
        if self._layout.tilted:
            yield Factor(
                direct_factor, (MULTIPLY, SCORE, FINISH), Record(self._direct()), lambda packed: packed.effects
            )
        if self._layout.normal:
            normal = Record(self._normal(features))
            yield Factor(normal_factor, (ADD_LOGS, SCORE, FINISH), normal, lambda packed: packed.measures)
        if cells.densities.size:
            yield Factor(casewise_factor, (BEGIN, ADD_LOGS, SCORE, FINISH), Record(self._casewise()), self._features)

    def free_block(self) -> FreeBlock | None:
        """Correlated variables take EM's exact step, if nothing structures or constrains their moments."""
        count = len(self._layout.normal_groups[0]) if self._layout.normal else 0
        if count < 2:
            return None
        nodes = self._cells.covariances[:, :count, :count], self._cells.coefficients[:, :count, 0]
        graph = self._structure.table.graph
        specification = self._structure.specification
        if specification.constraints or any(
            graph.nodes[node].operation != Operation.PARAMETER for node in np.concatenate(nodes, axis=None).tolist()
        ):
            return None
        covariances, means = (self._slots(own) - 1 for own in nodes)
        return FreeBlock(self._matrices(covariances), means)

    def _direct(self) -> DirectWork:
        specification, names = self._structure.specification, self._layout.tilted
        levels = [len(specification.variables.named[name].levels) for name in names]
        effects = [
            len(specification.covariates_of(name)) * (r > 0)
            for name, count in zip(names, levels, strict=True)
            for r in range(count)
        ]
        return DirectWork(
            np.cumsum([0, *levels]),
            np.cumsum([0, *effects]),
            self._slots(self._cells.tilted_probabilities),
            self._slots(self._cells.tilts),
            self._zeros(sum(levels), PAGE),
            self._zeros(max(levels), PAGE),
            self._zeros(self._cells.states, PAGE),
            self._zeros(PAGE),
        )

    def _matrices(self, cells: Integers) -> Matrices:
        count = cells.shape[1]
        scratch = (self._zeros(count, count) for _ in range(3))
        return Matrices(np.array(group_edges(self._layout)), cells, np.ones(count, bool), *scratch)

    def _normal(self, features: int) -> NormalWork:
        states, variables, predictors = self._cells.coefficients.shape
        return NormalWork(
            self._matrices(self._slots(self._cells.covariances)),
            self._slots(self._cells.coefficients),
            self._zeros(states, variables, variables),
            self._zeros(variables, predictors),
            self._zeros(variables, predictors),
            self._zeros(features + REGISTERS, states),
            self._zeros(features + REGISTERS, states),
            np.zeros((features + REGISTERS, PAGE), self._precision.scalar),
        )

    def _casewise(self) -> CasewiseWork:
        cells, outputs = self._cells, self._cells.densities.tolist()
        tape, slots, slot_of = compile_tape(self._structure.table.graph, outputs, [*cells.shared, *cells.features])
        values = self._zeros(PAGE // BATCH, slots, BATCH)
        values[:, 0] = 1
        places = np.array([slot_of[node] for node in outputs], np.uint32)
        return CasewiseWork(
            tape, self._slots(cells.shared), places, values, self._zeros(slots, BATCH), self._zeros(slots, BATCH)
        )

    def _features(self, packed: Packed) -> Record[Features]:
        """The parts of the log densities that hold only data."""
        cells = self._cells
        if cells not in packed.features:
            cases = packed.data.cases(np.append(packed.examples, packed.examples[:1].repeat(BATCH)))
            columns = evaluate_nodes(self._structure, cells.features, np.zeros(0), packed.scales, cases)
            packed.features[cells] = Record(Features(np.array(columns).reshape(-1, len(cases)).T.copy()))
        return packed.features[cells]
