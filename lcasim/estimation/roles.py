"""What each of the optimiser's coordinates does, as far as starting values need to know."""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from lcasim.arrays import Floats
from lcasim.formulas.functions import LOGIT_BOUND, bounded, probability
from lcasim.labels import Label
from lcasim.mixture.structure import Structure
from lcasim.model.parameters import Link

_SHAKE = 0.425  # of the random starts' spread; far enough to leave a maximum
_MEAN_SHAKE = 0.5
_MEMBERSHIP = ("share", "class_intercept")


class Roles:
    def __init__(self, structure: Structure) -> None:
        free, variables, self._classes = structure.table.free, structure.table.variables, structure.classes
        self.is_angle = np.array([one.link is Link.ANGLE for one in free], bool)
        self.is_root = np.array([one.link in (Link.SQUARE, Link.ROOT) for one in free], bool)
        self.spreads = np.array([one.start.spread for one in free])
        self.shakes = np.array(
            [
                _MEAN_SHAKE if start.measure else _SHAKE * start.spread * (label.kind not in _MEMBERSHIP)
                for label, _, start in free
            ]
        )
        means, answers, alike = [], [], defaultdict[Label, list[int]](list)
        for p, (label, link, start) in enumerate(free):
            alike[label._replace(class_number=None)].append(p)
            variable = variables.named.get(label.variable or "")
            if start.measure:
                means.append((p, (label.class_number or 1) - 1, variables.position[start.measure]))
            elif variable and variable.levels and link is Link.ANGLE and label.class_number:
                answers.append(
                    (p, variables.position[variable.name], variable.levels.index(label.level) if label.level else 0)
                )
        self.means = np.array(means, np.int64).reshape(-1, 3).T  # the position, class and measure of each
        self.answers = np.array(answers, np.int64).reshape(-1, 3).T  # the position, item and level of each
        self.is_class_specific = np.array([len(alike[one.label._replace(class_number=None)]) > 1 for one in free], bool)
        in_every_class = [
            own for label, own in alike.items() if len(own) == self._classes and label.kind not in _MEMBERSHIP
        ]
        self.by_class = np.array(in_every_class, np.int64).reshape(-1, self._classes).T
        self._angles, self._logits = (alike[Label(kind)] for kind in _MEMBERSHIP)

    def shares(self, point: Floats) -> Floats:
        """Where the covariates are at their centre. Under constraints on them, they are taken as equal."""
        if len(self._angles) == self._classes - 1:
            parts = np.append(probability(point[self._angles]), 1)
            return parts * np.cumprod(np.append(1, 1 - parts[:-1]))
        odds = np.exp(bounded(point[self._logits])) if len(self._logits) == self._classes else np.ones(self._classes)
        return odds / odds.sum()

    def set_shares(self, points: Floats, shares: Floats) -> None:
        """Each has a row for each start. The shares are relative."""
        if len(self._angles) == self._classes - 1:
            sticks = shares[:, ::-1].cumsum(axis=1)[:, ::-1]
            points[:, self._angles] = np.arcsin(2 * (shares / sticks)[:, :-1] - 1)
        elif len(self._logits) == self._classes:
            logits = np.log(shares / shares.max(axis=1, keepdims=True)).clip(-LOGIT_BOUND)
            points[:, self._logits] = LOGIT_BOUND * np.arcsin(logits / LOGIT_BOUND)


@lru_cache(maxsize=128)
def roles_of(structure: Structure) -> Roles:
    return Roles(structure)
