"""A specification's likelihood on one data set."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.estimation.cells import cells_of
from lcasim.estimation.circuit import Nearby
from lcasim.estimation.engine import Engine, Rules, engine_for
from lcasim.estimation.packing import Packed
from lcasim.estimation.starts import StartingValues
from lcasim.families import FAMILIES
from lcasim.kernels.maximise import CONVERGED, OUTRUN, SPURIOUS
from lcasim.kernels.records import DOUBLE, SINGLE, Precision
from lcasim.mixture.layout import layout_of
from lcasim.mixture.structure import Structure, structure_of
from lcasim.model.dataset import Dataset
from lcasim.model.scales import Scales, scale_position
from lcasim.model.specification import Specification

_SET_ASIDE = 1e9


class Maxima(NamedTuple):
    """Where each of some starts ended."""

    points: Floats
    logliks: Floats  # minus infinity for a start that collapsed
    endings: Integers
    merits: Floats  # the log-likelihoods, but far lower for any that should win only for want of another

    @property
    def best(self) -> int:
        return int(self.merits.argmax())

    @property
    def merit(self) -> float:
        return float(self.merits[self.merits.argmax()])

    @property
    def loglik(self) -> float:
        return float(self.logliks[self.merits.argmax()])

    @property
    def converged(self) -> bool:
        return self.endings[self.best] in (CONVERGED, SPURIOUS)

    def joined(self, later: "Maxima") -> "Maxima":
        return Maxima._make(np.concatenate(pair) for pair in zip(self, later, strict=True))


class Evaluation(NamedTuple):
    logliks: Floats  # (cases,)
    posteriors: Floats  # (classes, cases)
    by_row: Nearby


class Likelihood:
    def __init__(self, specification: Specification, data: Dataset, scales: Scales | None = None) -> None:
        self.specification = specification
        self.data = data
        self.scales = scales or Scales.of(data)
        self.packed = Packed(specification, data, self.scales)
        self._layout = layout_of(specification)
        self._starting_values: dict[int, StartingValues] = {}
        self._engines: dict[object, Engine] = {}

    @cached_property
    def log_jacobians(self) -> Floats:
        """For each case, from standard units back to the data's own."""
        variables = self.data.variables
        logs = [
            np.log(self.scales.spreads[scale_position(variables, one.name)]) * FAMILIES[one.family].linear
            for one in variables.measures
        ]
        return ~np.isnan(self.data.measures) @ -np.array(logs)

    @cached_property
    def _log_jacobian(self) -> float:
        return float(self.log_jacobians @ self.data.weights) if self.data.measures.size else 0.0

    @property
    def search_precision(self) -> Precision:
        """Single, unless the normal variables' moments are made of parts that may nearly cancel."""
        return (
            DOUBLE
            if self.specification.traits.indicators and not self._layout.dimensions and self.data.measures.size
            else SINGLE
        )

    def take_responses(self, data: Dataset) -> None:
        """Other responses at the same covariates, with the same cells missing. The starting values stay."""
        self.data = data
        if self.packed.can_take_other_answers:
            self.packed.take_answers(data)
        else:
            self.packed = Packed(self.specification, data, self.scales)

    def starting_values(self, classes: int) -> StartingValues:
        if classes not in self._starting_values:
            self._starting_values[classes] = StartingValues(structure_of(self.specification, classes), self.scales)
        return self._starting_values[classes]

    def maximise(
        self, classes: int, starts: Floats, rules: Rules, precision: Precision = DOUBLE, refinement: int = 0
    ) -> Maxima:
        engine = self.engine(self.starting_values(classes).structure, precision, refinement)
        shift = self._log_jacobian
        if shift:
            rules = rules._replace(floor=rules.floor - shift, goal=rules.goal - shift)
        points, logliks, endings = engine.maximise(self.packed, np.atleast_2d(starts), rules)
        logliks += shift
        merits = logliks
        if engine.is_unbounded:  # a start that has not converged may be on its way to a collapse
            settled = (endings == CONVERGED) | (endings == OUTRUN)
            merits = logliks - np.where(settled, 0, np.where(endings == SPURIOUS, rules.price, _SET_ASIDE))
        return Maxima(points, logliks, endings, merits)

    def nearby(
        self, structure: Structure, point: Floats, refinement: int, moved: Integers, steps: Floats, classes: int = 0
    ) -> Nearby:
        return self.engine(structure, DOUBLE, refinement).circuit.nearby(self.packed, point, moved, steps, classes)

    def at(self, structure: Structure, point: Floats, refinement: int) -> Evaluation:
        classes = 1 if self.specification.waves else structure.classes
        found = self.nearby(structure, point, refinement, np.array([-1]), np.zeros(1), classes)
        row_of = self.packed.row_of
        logliks = found.logliks[0, row_of] + (self.log_jacobians if self.data.measures.size else 0)
        return Evaluation(logliks, found.posteriors[0].T.take(row_of, axis=1), found)

    def engine(self, structure: Structure, precision: Precision, refinement: int) -> Engine:
        key = structure, precision, refinement
        if key not in self._engines:
            cells = cells_of(structure, refinement, self.data.evidence is not None)
            self._engines[key] = engine_for(structure, cells, precision, self.packed.shape)
        return self._engines[key]
