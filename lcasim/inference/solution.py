"""A mixture with the data it was fitted to, and what follows from the pair."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.estimation.likelihood import Evaluation, Likelihood
from lcasim.formulas.functions import log
from lcasim.inference.information import MAX_PARAMETERS, Information
from lcasim.inference.paths import Paths, paths_of
from lcasim.latent.attributes import profiles
from lcasim.mixture.mixture import Mixture
from lcasim.model.dataset import Dataset


@dataclass(frozen=True)
class Solution:
    """The mixture keeps the optimiser's numbering of the classes. All that is read here follows `order`."""

    mixture: Mixture
    likelihood: Likelihood
    refinement: int
    evaluation: Evaluation
    paths: Paths | None
    order: Integers  # (waves, classes): the mixture's class that takes each number

    @classmethod
    def of(cls, mixture: Mixture, likelihood: Likelihood, refinement: int = 0) -> "Solution":
        waves = 1 + len(mixture.structure.parts.transitions)
        paths = paths_of(mixture, likelihood.data, refinement) if waves > 1 else None
        evaluation = likelihood.at(mixture.structure, mixture.point, refinement)
        return cls(
            mixture, likelihood, refinement, evaluation, paths, np.arange(mixture.classes)[None].repeat(waves, axis=0)
        )

    def on(self, data: Dataset) -> "Solution":
        """The same mixture and numbering, for other cases."""
        likelihood = Likelihood(self.mixture.specification, data, self.mixture.scales)
        return replace(Solution.of(self.mixture, likelihood, self.refinement), order=self.order)

    def renumbered(self, merits: Floats) -> "Solution":
        """Give each number to the class with the most merit for it, as far as the model lets classes trade places.

        merits is (waves, numbers, classes). Waves that share their classes' meaning get one numbering.
        """
        from scipy.optimize import linear_sum_assignment

        waves, order = self.mixture.specification.waves, self.order.copy()
        if not waves or "equal" in (waves.measurement, waves.transitions) or self.mixture.specification.constraints:
            merits = merits.sum(axis=0, keepdims=True).repeat(len(order), axis=0)
        for group in (group for group in self.mixture.structure.exchangeable if len(group) > 1):
            for own, merit, old in zip(order, merits, self.order, strict=True):
                own[group] = old[group][linear_sum_assignment(merit[group][:, group], maximize=True)[1]]
        return replace(self, order=order)

    @property
    def data(self) -> Dataset:
        return self.likelihood.data

    @cached_property
    def by_wave(self) -> Floats:
        """(waves, classes, cases) posteriors."""
        posteriors = self.paths.posteriors if self.paths else self.evaluation.posteriors[None]
        return posteriors[np.arange(len(self.order))[:, None], self.order]

    @property
    def posteriors(self) -> Floats:
        """(classes, cases), at the first wave."""
        return self.by_wave[0]

    @cached_property
    def assigned(self) -> Integers:
        """(waves, cases): the most probable class, or path."""
        if self.paths:
            return np.take_along_axis(np.argsort(self.order, axis=1), self.paths.likeliest, axis=1)
        return self.by_wave.argmax(axis=1)

    @cached_property
    def mastery(self) -> dict[str, Floats]:
        """Each case's chance of having mastered each attribute."""
        attributes = self.mixture.specification.attributes
        if attributes is None:
            return {}
        return dict(zip(dict(attributes.items), profiles(attributes).T @ self.posteriors, strict=True))

    @cached_property
    def shares(self) -> Floats:
        """(waves, classes)."""
        return self.by_wave @ self.data.weights / self.data.weights.sum()

    @cached_property
    def uncertainty(self) -> float:
        """EN = -sum z ln z, over the classes or the whole paths."""
        by_case = self.paths.uncertainty if self.paths else -(self.posteriors * log(self.posteriors)).sum(axis=0)
        return float(by_case @ self.data.weights)

    @property
    def entropy(self) -> float | None:
        possibilities = len(self.order) * np.log(self.mixture.classes)
        return float(1 - self.uncertainty / (self.data.weights.sum() * possibilities)) if possibilities else None

    @cached_property
    def information(self) -> Information | None:
        if self.mixture.structure.table.parameter_count > MAX_PARAMETERS:
            return None
        return Information(self.likelihood, self.mixture, self.refinement, self.evaluation.by_row)
