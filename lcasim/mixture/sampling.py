"""Drawing cases from a mixture: for a study's data sets and for the bootstrap alike."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.families import FAMILIES
from lcasim.formulas.graph import Value
from lcasim.latent.classes import Choice
from lcasim.mixture.mixture import Mixture
from lcasim.mixture.structure import Regression
from lcasim.model.dataset import Dataset
from lcasim.model.variables import Variable

# From a class and independent standard normals (cases, variables) to the deviations of those variables.
Deviations: TypeAlias = Callable[[int, Floats], Floats]


class Sample(NamedTuple):
    data: Dataset
    classes: Integers  # (waves, cases), counted from 0


class Sampler:
    """Draws classes and responses at fixed covariates. What all draws share is worked out once.

    Classes, items and normal residuals take the stream's numbers in that order. Transitions, traits and other
    families each have a stream of their own, so that adding one to a design leaves the rest as they were.
    `residuals` and `traits` replace the normal deviations of the linear measures and of the random traits.
    """

    def __init__(
        self,
        mixture: Mixture,
        covariates: Floats,
        residuals: Deviations | None = None,
        traits: Deviations | None = None,
    ) -> None:
        self._mixture, self._parts, self._specification = mixture, mixture.parts, mixture.specification
        self._covariates, self._x = covariates, mixture.standard_covariates(covariates)
        self._residuals, self._trait_deviations = residuals, traits
        self._class_edges = self._edges(self._parts.membership)
        self._cases = np.arange(len(covariates))
        self._linear = [one for one in self._specification.variables.measures if FAMILIES[one.family].linear]

    def draw(self, rng: np.random.Generator) -> Sample:
        variables, cases = self._specification.variables, len(self._cases)
        classes = (rng.random(cases) >= self._class_edges).sum(axis=0)[None]
        needs_streams = (
            self._parts.transitions or self._specification.traits.random or len(self._linear) < len(variables.measures)
        )
        for_transitions, for_traits, for_others = rng.spawn(3) if needs_streams else [rng] * 3
        for step in self._parts.transitions:
            edges = np.stack(np.broadcast_arrays(self._cases, *map(self._edges, step))[1:])[classes[-1], :, self._cases]
            classes = np.vstack([classes, (for_transitions.random((cases, 1)) >= edges).sum(axis=1)])
        normals = for_traits.standard_normal((cases, len(self._specification.traits.random))) if needs_streams else None
        traits = [self._traits(c, normals) for c in range(self._mixture.classes)]
        answers = self._draw_answers(classes, traits, rng)
        measures = np.empty((cases, len(variables.measures)))
        if self._linear:
            self._draw_linear(measures, classes, traits, rng)
        for measure in (one for one in variables.measures if one not in self._linear):
            for c, regression in enumerate(self._regressions):
                own, members = regression[measure.name], self._classes_of(measure, classes) == c
                drawn = FAMILIES[measure.family].draw(own.own, own.shifts(self._x, traits[c]), cases, for_others)
                measures[members, variables.position[measure.name]] = drawn[members]
        return Sample(Dataset(variables, answers, measures, self._covariates, np.ones(cases)), classes)

    @cached_property
    def _regressions(self) -> list[dict[str, Regression]]:
        return self._mixture.regressions(self._covariates)

    def _classes_of(self, variable: Variable, classes: Integers) -> Integers:
        return classes[self._specification.wave_of[variable.name]]

    def _edges(self, choice: Choice) -> Floats:
        """(classes - 1, cases or 1)."""
        return np.cumsum(np.array(choice.probabilities(self._x)).reshape(self._mixture.classes, -1), axis=0)[:-1]

    def _traits(self, c: int, normals: Floats | None) -> dict[str, Value]:
        """What every case's traits would be in this class."""
        distribution = self._parts.traits[c]
        if normals is None or self._trait_deviations is None:
            return distribution.values(self._x, () if normals is None else list(normals.T))
        deviations = dict(zip(self._specification.traits.random, self._trait_deviations(c, normals).T, strict=True))
        return {name: mean + deviations.get(name, 0.0) for name, mean in distribution.values(self._x).items()}

    def _draw_answers(self, classes: Integers, traits: list[dict[str, Value]], rng: np.random.Generator) -> Integers:
        items = self._specification.variables.items
        answers = np.zeros((len(self._cases), len(items)), np.int8)
        if items:
            uniform = rng.random(answers.shape)
            varying = self._specification.traits.random
            for edges in self._level_edges(traits) if varying else self._fixed_level_edges:
                width = edges.shape[1]
                if len(classes) == 1:
                    answers += uniform >= edges.reshape(-1, len(items)).take(
                        classes[0] * width + self._cases[:width], axis=0
                    )
                else:
                    own = np.column_stack([self._classes_of(item, classes) for item in items])
                    answers += uniform >= edges[own, self._cases[:width, None], np.arange(len(items))]
        return answers

    @cached_property
    def _fixed_level_edges(self) -> Floats:
        return self._level_edges([self._traits(c, None) for c in range(self._mixture.classes)])

    def _level_edges(self, traits: list[Mapping[str, Value]] | list[dict[str, Value]]) -> Floats:
        """(levels - 1, classes, cases or 1, items): cumulative probabilities."""
        specification, items = self._specification, self._specification.variables.items
        by_case = specification.direct or specification.slopes or specification.traits.indicators
        shape = max(len(item.levels) for item in items) - 1, len(traits), len(self._cases) if by_case else 1, len(items)
        edges = np.full(shape, np.inf)
        for c, regressions in enumerate(self._regressions):
            for j, item in enumerate(items):
                regression, below = regressions[item.name], 0.0
                shifts = regression.shifts(self._x, traits[c]) if regression.is_shifted else [0.0]
                for level, p in enumerate(FAMILIES[item.family].probabilities(regression.own, shifts)[:-1]):
                    edges[level, c, :, j] = below = below + p
        return edges

    def _draw_linear(
        self, measures: Floats, classes: Integers, traits: list[dict[str, Value]], rng: np.random.Generator
    ) -> None:
        normals = rng.standard_normal((len(measures), len(self._linear)))
        for c, regressions in enumerate(self._regressions):
            deviations = self._residuals(c, normals) if self._residuals else normals @ self._roots[c].T
            members = classes == c
            for measure, deviation in zip(self._linear, deviations.T, strict=True):
                regression, name = regressions[measure.name], measure.name
                values = regression.own.mean + deviation + regression.shifts(self._x, traits[c])[0]
                column = measures[:, self._specification.variables.position[name]]
                np.copyto(column, self._mixture.in_own_units(name, values), where=self._classes_of(measure, members))

    @cached_property
    def _roots(self) -> list[Floats]:
        names = [measure.name for measure in self._linear]
        return [covariance_root(self._mixture.residual_covariance(c, names)) for c in range(self._mixture.classes)]


def covariance_root(matrix: Floats) -> Floats:
    """The Cholesky factor, with a column of zeros for a variable that does not vary."""
    varies, root = np.diagonal(matrix) > 0, np.zeros_like(matrix)
    root[np.ix_(varies, varies)] = np.linalg.cholesky(matrix[np.ix_(varies, varies)])
    return root
