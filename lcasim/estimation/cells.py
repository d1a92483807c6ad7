"""The numbers that each kernel factor reads, for every latent state: a class at a quadrature point."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

import numpy as np

from lcasim.arrays import Integers
from lcasim.families import FAMILIES
from lcasim.formulas.graph import ON_CASE, Value, total
from lcasim.formulas.tape import case_leaves
from lcasim.latent.quadrature import quadrature
from lcasim.mixture.densities import chain, forward_loglik, log_density
from lcasim.mixture.layout import layout_of
from lcasim.mixture.structure import Structure
from lcasim.model.columns import Column

_AT_CENTRE: dict[str, Value] = defaultdict(float)  # every covariate at its centre


class Cells:
    """Each attribute is an array of nodes of the structure's graph, and is empty where its factor is not needed.

    With transitions, the classes are summed over within each state's log density, and the states are just the points.
    """

    def __init__(self, structure: Structure, refinement: int, with_evidence: bool) -> None:
        self._structure, self._parts, self._graph = structure, structure.parts, structure.table.graph
        specification = structure.specification
        layout = layout_of(structure.specification)
        self._layout, membership = layout, structure.parts.membership
        points, self.point_weights = quadrature(layout.dimensions, refinement)
        classes = 1 if specification.waves else structure.classes
        self._states = [(c, point) for c in range(classes) for point in points.tolist()]
        self.states = len(self._states)

        shares = [1.0] if specification.waves else membership.shares or []
        self.shares = self._nodes([share * weight for share in shares for weight in self.point_weights])
        self.logits = self._nodes([] if shares else [membership.intercepts, *membership.slopes.values()])
        self.probabilities = self._probabilities(layout.tabled)
        self.tilted_probabilities = self._probabilities(layout.tilted)
        regressions = self._parts.regressions[0]
        self.tilts = self._nodes(
            [slope for name in layout.tilted for own in regressions[name].slopes for slope in own.values()]
        )
        self.coefficients = self._nodes([self._coefficients(*state) for state in self._states if layout.normal])
        self.covariances = self._nodes([self._covariance(c) for c, _ in self._states if layout.normal])

        densities = [
            self._log_density(*state, with_evidence) for state in self._states if layout.casewise or with_evidence
        ]
        self.densities = self._nodes(densities)
        self.shared, self.features = case_leaves(self._graph, self.densities.tolist())

    @property
    def everything_shared(self) -> list[int]:
        arrays = self.shares, self.logits, self.probabilities, self.tilts, self.coefficients, self.covariances
        return [*np.concatenate(arrays, axis=None).tolist(), *self.shared]

    def _nodes(self, values: Any) -> Integers:
        cells = np.array(values, object)
        nodes = [self._graph.node_of(value) for value in cells.ravel().tolist()]
        assert all(not self._graph.depends[node] & ON_CASE for node in nodes) or cells.ndim == 1
        return np.array(nodes, np.int64).reshape(cells.shape)

    def _probabilities(self, names: tuple[str, ...]) -> Integers:
        """(categories, states)."""
        variables, columns = self._structure.specification.variables, []
        for c, point in self._states:
            traits, column = self._parts.traits[c].values(_AT_CENTRE, point), []
            for name in names:
                regression = self._parts.regressions[c][name]
                column += FAMILIES[variables.named[name].family].probabilities(
                    regression.own, regression.shifts(_AT_CENTRE, traits)
                )
            columns.append(column)
        return self._nodes(columns).T.copy()

    def _coefficients(self, c: int, point: list[float]) -> list[list[Value]]:
        """(variables, 1 + predictors)."""
        traits, rows = self._parts.traits[c], []
        at_centre = traits.values(_AT_CENTRE, point)
        for regression in map(self._parts.regressions[c].__getitem__, self._layout.normal):
            row = [regression.own.mean + regression.shifts(_AT_CENTRE, at_centre)[0]]
            for name in self._layout.normal_predictors:
                through_traits = (
                    loading * traits.slopes[trait].get(name, 0.0) for trait, loading in regression.loadings.items()
                )
                row.append(regression.slopes[0].get(name, 0.0) + total(through_traits))
            rows.append(row)
        return rows

    def _covariance(self, c: int) -> list[list[Value]]:
        """Lambda Psi Lambda' + Theta, where the traits are integrated in closed form, and otherwise Theta."""
        names, regressions = self._layout.normal, self._parts.regressions[c]
        matrix: list[list[Value]] = [[0.0] * len(names) for _ in names]
        psi = self._parts.traits[c].covariance.matrix
        for i, name in enumerate(names):
            loadings = {} if self._layout.dimensions else regressions[name].loadings
            with_traits = {a: total(row[b] * loading for b, loading in loadings.items()) for a, row in psi.items()}
            for j in range(i + 1) if name in self._layout.normal_groups[0] else [i]:
                residual = (
                    regressions[name].own.variance if i == j else self._parts.covariances[c].get((names[j], name), 0.0)
                )
                common = total(with_traits[a] * loading for a, loading in regressions[names[j]].loadings.items())
                matrix[i][j] = matrix[j][i] = residual + common
        return matrix

    def _log_density(self, c: int, point: list[float], with_evidence: bool) -> Value:
        if self._structure.specification.waves:
            return forward_loglik(chain(self._structure, point))
        evidence = self._graph.column(Column("evidence", number=c)) if with_evidence else 0.0
        return evidence + log_density(self._structure, self._layout.casewise, c, point)


@lru_cache(maxsize=128)
def cells_of(structure: Structure, refinement: int, with_evidence: bool) -> Cells:
    return Cells(structure, refinement, with_evidence)
