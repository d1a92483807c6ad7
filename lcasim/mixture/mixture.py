"""A mixture with values for its parameters: a population, or the result of a fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from lcasim.arrays import Floats
from lcasim.formulas.graph import ON_CASE, Formula, Operation, Value
from lcasim.formulas.tape import evaluate
from lcasim.labels import Label
from lcasim.mixture.structure import Parts, Regression, Structure
from lcasim.model.dataset import Dataset
from lcasim.model.scales import Scales, scale_position
from lcasim.model.specification import Specification
from lcasim.model.variables import Variables

if TYPE_CHECKING:
    from lcasim.kernels.calculator import Calculator


@dataclass(frozen=True)
class Mixture:
    structure: Structure
    point: Floats  # the optimiser's coordinates
    scales: Scales

    @classmethod
    def known(cls, specification: Specification, classes: int, values: Mapping[Label, float]) -> "Mixture":
        """A population. Any parameter without a value is 0."""
        return cls(Structure(specification, classes, values), np.zeros(0), Scales.natural(specification.variables))

    @property
    def specification(self) -> Specification:
        return self.structure.specification

    @property
    def classes(self) -> int:
        return self.structure.classes

    @cached_property
    def parts(self) -> Parts:
        """As numbers, but for loadings that depend on each case's own times."""
        if not len(self.point) and self.structure.table.known is not None:
            return self.structure.parts
        calculator, fill = _parts_calculator(self.structure)
        return fill(calculator.at(self.point, self.scales.inputs).tolist())

    @property
    def is_improper(self) -> bool:
        """Whether a variance is negative, or the traits have a covariance matrix that none could have."""
        if not self.specification.traits.random:
            return False
        matrices = [[list(row.values()) for row in one.covariance.matrix.values()] for one in self.parts.traits]
        variances = [getattr(one.own, "variance", 0.0) for own in self.parts.regressions for one in own.values()]
        return bool(min(np.linalg.eigvalsh(matrices).min(), *variances) < -1e-8)

    def standard_covariates(self, covariates: Floats) -> dict[str, Floats]:
        return dict(zip(self.scales.variables.covariates, self.scales.standard_covariates(covariates).T, strict=True))

    def priors(self, covariates: Floats) -> Floats:
        """(classes, cases): P(class | covariates), at the first wave. Without class covariates, one case."""
        return np.array(self.parts.membership.probabilities(self.standard_covariates(covariates))).reshape(
            self.classes, -1
        )

    def regressions(self, covariates: Floats) -> list[dict[str, Regression]]:
        """By class, with loadings on each case's own times as arrays."""
        growth, found = self.specification.traits.growth, self.parts.regressions
        if not growth or not growth.has_own_times:
            return found
        nothing = np.zeros((len(covariates), 0))
        data = Dataset(Variables((), self.scales.variables.predictors), nothing, nothing, covariates, np.ones(0))

        def timed(own: Regression) -> Regression:
            return own._replace(
                loadings=dict(zip(own.loadings, self.evaluate(list(own.loadings.values()), data), strict=True))
            )

        return [{name: timed(own) for name, own in regressions.items()} for regressions in found]

    def residual_covariance(self, c: int, names: Sequence[str]) -> Floats:
        """Of some linear measures in a class, given the traits, in standard units."""
        matrix = np.diag([self.parts.regressions[c][name].own.variance for name in names])
        place = {name: index for index, name in enumerate(names)}
        for (first, second), value in self.parts.covariances[c].items():
            matrix[place[first], place[second]] = matrix[place[second], place[first]] = value
        return matrix

    def in_own_units(self, name: str, standard: Floats) -> Floats:
        place = scale_position(self.scales.variables, name)
        return self.scales.centres[place] + self.scales.spreads[place] * standard

    def evaluate(self, values: Sequence[Value], data: Dataset) -> list[Value]:
        """Formulas as numbers, or as arrays over the cases."""
        graph = self.structure.table.graph
        return evaluate_nodes(self.structure, [graph.node_of(value) for value in values], self.point, self.scales, data)


def evaluate_nodes(
    structure: Structure, nodes: Sequence[int], point: Floats, scales: Scales, data: Dataset
) -> list[Value]:
    inputs = scales.inputs

    def leaf(operation: Operation, key: Any) -> Value:
        if operation == Operation.COLUMN:
            return key.read(data, scales)
        return point[key] if operation == Operation.PARAMETER else inputs[key]

    return evaluate(structure.table.graph, nodes, leaf)


@lru_cache(maxsize=128)
def _parts_calculator(structure: Structure) -> tuple["Calculator", Callable[[list[float]], Parts]]:
    """The formulas among the parts, and a function that puts their values in their places."""
    from lcasim.kernels.calculator import Calculator  # populations need no compiled code

    graph, nodes = structure.table.graph, list[int]()

    def filler(part: Any) -> Callable[[list[float]], Any]:
        if isinstance(part, Formula) and not graph.depends[node := graph.node_of(part)] & ON_CASE:
            nodes.append(node)
            return itemgetter(len(nodes) - 1)
        if not part or not isinstance(part, dict | list | tuple):
            return lambda _: part
        inner = [filler(entry) for entry in (part.values() if isinstance(part, dict) else part)]
        if isinstance(part, dict):
            return lambda values: {key: fill(values) for key, fill in zip(part, inner, strict=True)}
        make = getattr(part, "_make", list)
        return lambda values: make([fill(values) for fill in inner])

    fill = filler(structure.parts)
    return Calculator(graph, len(structure.table.free), nodes), fill
