"""Starting values, as points in the optimiser's coordinates."""

from functools import lru_cache

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.estimation.roles import roles_of
from lcasim.kernels.calculator import Calculator
from lcasim.mixture.mixture import Mixture
from lcasim.mixture.structure import Structure
from lcasim.model.dataset import Dataset
from lcasim.model.scales import Scales

_NUDGE = 0.1
_OFF_THE_BOUND = 0.14  # an angle, for a probability of 0.005
_SEED_SHARE = 0.1  # of a class that starts again at a case
_SEED_ANGLE, _SEED_NOISE = 0.9, 0.2  # it gives that case's answers a probability near 0.9
_SPLIT_SHARE = 0.3  # of its parent
_WHOLE_SHAKE = 1.5


class StartingValues:
    def __init__(self, structure: Structure, scales: Scales) -> None:
        self.structure, self._scales, self._roles = structure, scales, roles_of(structure)
        both = _calculator(structure).at(np.zeros(0), scales.inputs).reshape(2, -1)
        self.first, self.centre = np.where(self._roles.is_angle, np.arcsin(np.tanh(both / 2)), both)

    def random(self, count: int, data: Dataset, rng: np.random.Generator) -> Floats:
        """Each class's means lie at a random case."""
        points = self.centre + self._roles.spreads * rng.uniform(-1, 1, (count, len(self.centre)))
        positions, classes, measures = self._roles.means
        if len(positions):
            cases = data.measures[rng.integers(len(data), size=(count, self.structure.classes))]
            cases = self._scales.standard_measures(cases)
            points[:, positions] += np.where(np.isnan(cases), 0, cases)[:, classes, measures]
        return points

    def neighbours(self, point: Floats, count: int, data: Dataset, rng: np.random.Generator) -> Floats:
        """Starts from which a higher maximum is likeliest, given this one. Mostly its smallest class is misplaced.

        So that class starts again at a random case, or as a part of another. Other starts shake every parameter.
        """
        roles, classes = self._roles, self.structure.classes
        noise = roles.shakes * rng.standard_normal((count, len(point)))
        point = self.near(point)
        points = point + _WHOLE_SHAKE * noise
        if classes == 1 or not roles.by_class.size:
            return points
        shares = roles.shares(point)
        smallest = int(shares.argmin())
        seeds = np.arange(3 * count // 8)
        splits = np.arange(3 * count // 8, 3 * count // 4)
        own = roles.by_class[smallest]
        parents = (smallest + rng.integers(1, classes, len(splits))) % classes
        moved = np.tile(point, (len(seeds) + len(splits), 1))
        new_shares = np.tile(shares, (len(seeds) + len(splits), 1))
        moved[seeds[:, None], own] = self._at_cases(len(seeds), data, rng)[:, own]
        moved[splits[:, None], own] = point[roles.by_class[parents]] + noise[splits][:, own]
        new_shares[seeds, smallest], new_shares[splits, smallest] = _SEED_SHARE, _SPLIT_SHARE * shares[parents]
        new_shares[splits, parents] *= 1 - _SPLIT_SHARE
        roles.set_shares(moved, new_shares)
        points[: len(moved)] = moved
        return points

    def near(self, point: Floats) -> Floats:
        """Moved off the bounds, where the gradient vanishes."""
        edge = np.cos(_OFF_THE_BOUND)
        point = np.where(self._roles.is_root, np.copysign(np.maximum(np.abs(point), _NUDGE), point), point)
        return np.where(self._roles.is_angle, np.arcsin(np.sin(point).clip(-edge, edge)), point)

    def splits(self, smaller: Mixture, rng: np.random.Generator) -> Floats:
        """A smaller mixture with a class cut into copies: exactly first, then nudged apart for each class."""
        points = np.array([self._split(smaller, cut) for cut in range(smaller.classes)])
        nudged = points.repeat(2, axis=0)
        return np.vstack([points[0], nudged + _NUDGE * (self._roles.shakes > 0) * rng.standard_normal(nudged.shape)])

    def _at_cases(self, count: int, data: Dataset, rng: np.random.Generator) -> Floats:
        """Random starts in which items, too, lean to a random case's answers."""
        points = self.random(count, data, rng)
        positions, items, levels = self._roles.answers
        answers = data.answers[rng.integers(len(data), size=count)][:, items]
        angles = np.where(
            answers < levels, self.centre[positions], np.where(answers == levels, _SEED_ANGLE, -_SEED_ANGLE)
        )
        points[:, positions] = angles + _SEED_NOISE * (points - self.centre)[:, positions]
        return points

    def _split(self, smaller: Mixture, cut: int) -> Floats:
        """The copies go first, so that the last class stays last."""
        parents: Integers = np.append(
            np.full(self.structure.classes - smaller.classes, cut), np.arange(smaller.classes)
        )
        known = {free.label: x for free, x in zip(smaller.structure.table.free, smaller.point, strict=True)}
        point, is_own = self.centre.copy(), self._roles.is_class_specific
        for p, (label, _, _) in enumerate(self.structure.table.free):
            parent = (
                label._replace(class_number=int(parents[(label.class_number or 1) - 1]) + 1) if is_own[p] else label
            )
            point[p] = known.get(parent, point[p])
        self._roles.set_shares(
            point[None], (roles_of(smaller.structure).shares(smaller.point) / np.bincount(parents))[None, parents]
        )
        return point


@lru_cache(maxsize=128)
def _calculator(structure: Structure) -> Calculator:
    """Of the first start, then of the random starts' centre."""
    graph = structure.table.graph
    starts = [free.start for free in structure.table.free]
    values = [start.first for start in starts] + [start.centre for start in starts]
    return Calculator(graph, 0, [graph.node_of(value) for value in values])
