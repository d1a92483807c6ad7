"""Starting values, as points in the optimiser's coordinates."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lcasim.arrays import Flags, Floats, Integers
from lcasim.kernels.calculator import Calculator
from lcasim.labels import Label
from lcasim.mixture.mixture import Mixture
from lcasim.mixture.structure import Structure
from lcasim.model.dataset import Dataset
from lcasim.model.parameters import Link
from lcasim.model.scales import Scales

_SHAKE = 0.425  # of the random starts' spread; far enough to leave a maximum
_MEAN_SHAKE = 0.5
_NUDGE = 0.1
_OFF_THE_BOUND = 0.14  # an angle, for a probability of 0.005


class _Recipe(NamedTuple):
    calculator: Calculator  # of the first start, then of the random starts' centre
    is_angle: Flags
    spreads: Floats
    shakes: Floats
    at_cases: Integers  # (3, parameters that start at a case): the position, class and measure of each


class StartingValues:
    def __init__(self, structure: Structure, scales: Scales) -> None:
        self.structure, self._scales, self._recipe = structure, scales, _recipe(structure)
        both = self._recipe.calculator.at(np.zeros(0), scales.inputs).reshape(2, -1)
        self.first, self.centre = np.where(self._recipe.is_angle, np.arcsin(np.tanh(both / 2)), both)

    def random(self, count: int, data: Dataset, rng: np.random.Generator) -> Floats:
        """Each class's means lie at a random case."""
        points = self.centre + self._recipe.spreads * rng.uniform(-1, 1, (count, len(self.centre)))
        positions, classes, measures = self._recipe.at_cases
        if len(positions):
            cases = self._scales.standard_measures(
                data.measures[rng.integers(len(data), size=(count, self.structure.classes))]
            )
            points[:, positions] += np.where(np.isnan(cases), 0, cases)[:, classes, measures]
        return points

    def shaken(self, point: Floats, count: int, rng: np.random.Generator) -> Floats:
        return point + self._recipe.shakes * rng.standard_normal((count, len(point)))

    def near(self, point: Floats) -> Floats:
        """Moved off the bounds, where the gradient vanishes."""
        edge = np.cos(_OFF_THE_BOUND)
        is_root = [free.link in (Link.SQUARE, Link.ROOT) for free in self.structure.table.free]
        point = np.where(is_root, np.copysign(np.maximum(np.abs(point), _NUDGE), point), point)
        return np.where(self._recipe.is_angle, np.arcsin(np.sin(point).clip(-edge, edge)), point)

    def splits(self, smaller: Mixture, rng: np.random.Generator) -> Floats:
        """A smaller mixture with a class cut into copies: exactly first, then nudged apart for each class."""
        points = np.array([self._split(smaller, cut) for cut in range(smaller.classes)])
        nudged = points.repeat(2, axis=0)
        return np.vstack([points[0], nudged + _NUDGE * (self._recipe.shakes > 0) * rng.standard_normal(nudged.shape)])

    def _split(self, smaller: Mixture, cut: int) -> Floats:
        """The copies go first, so that the last class stays last."""
        parents = np.append(np.full(self.structure.classes - smaller.classes, cut), np.arange(smaller.classes))
        copies = np.bincount(parents)[parents]
        known = {free.label: x for free, x in zip(smaller.structure.table.free, smaller.point, strict=True)}
        shares = np.array(smaller.parts.membership.shares or np.ones(smaller.classes))[parents] / copies
        point = self.centre.copy()
        for p, (label, _, _) in enumerate(self.structure.table.free):
            c = (label.class_number or 1) - 1
            # A parameter that classes share goes by the first class's name, and an anchored one is absent.
            shared = known.get(label._replace(class_number=1), point[p]) if self._is_shared(label) else point[p]
            point[p] = known.get(label._replace(class_number=label.class_number and int(parents[c]) + 1), shared)
            if label.kind == "share":
                point[p] = np.arcsin(2 * shares[c] / shares[c:].sum() - 1)
            elif label.kind == "class_intercept":
                point[p] -= np.log(copies[c])
        return point

    def _is_shared(self, label: Label) -> bool:
        return all(free.label != label._replace(class_number=2) for free in self.structure.table.free)


@lru_cache(maxsize=128)
def _recipe(structure: Structure) -> _Recipe:
    table = structure.table
    starts = [free.start for free in table.free]
    nodes = [
        table.graph.node_of(value) for value in [start.first for start in starts] + [start.centre for start in starts]
    ]
    at_cases = [
        (p, (label.class_number or 1) - 1, table.variables.position[start.measure])
        for p, (label, _, start) in enumerate(table.free)
        if start.measure
    ]
    shakes = [
        _MEAN_SHAKE if start.measure else 0.0 if label.kind in ("share", "class_intercept") else _SHAKE * start.spread
        for label, _, start in table.free
    ]
    return _Recipe(
        Calculator(table.graph, 0, nodes),
        np.array([free.link is Link.ANGLE for free in table.free], bool),
        np.array([start.spread for start in starts]),
        np.array(shakes),
        np.array(at_cases, np.int64).reshape(-1, 3).T,
    )
