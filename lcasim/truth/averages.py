"""Averages over a population's covariates, within each of its classes."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats
from lcasim.formulas.graph import Value
from lcasim.labels import Label, by_class
from lcasim.model.specification import Specification
from lcasim.population.population import Population

_POINTS, _MOST_CELLS = 20_000, 1_000_000
_NEWTON_STEPS = 50

Truth = dict[Label, float]


class Projection(NamedTuple):
    intercepts: Floats  # (classes,)
    slopes: dict[str, Floats]  # by covariate, then class
    residuals: Floats  # (classes, points)


class Grid:
    """Evenly spread values of the covariates, and of the standard normals behind the traits."""

    def __init__(self, population: Population) -> None:
        self.population, self.mixture = population, population.mixture
        points = min(_POINTS, _MOST_CELLS // population.classes)
        self.covariates, self.normals = population.grid(points, len(population.specification.traits.random))
        self.x = self.mixture.standard_covariates(self.covariates)

    @cached_property
    def priors(self) -> Floats:
        """(waves, classes, points)."""
        waves = [self.spread_out(list(self.mixture.priors(self.covariates)))]
        for step in self.mixture.parts.transitions:
            moves = np.array([self.spread_out(row.probabilities(self.x)) for row in step])
            waves.append((waves[-1][:, None] * moves).sum(axis=0))
        return np.array(waves)

    def spread_out(self, values: Sequence[Value]) -> Floats:
        return np.array([np.broadcast_to(value, len(self.covariates)) for value in values])

    def mean(self, values: Floats, wave: int = 0) -> Floats:
        """Of (classes, points), within each class."""
        return (values * self.priors[wave]).sum(axis=1) / np.maximum(self.priors[wave].sum(axis=1), 1e-300)

    def projection(self, means: Floats, model: Specification, target: str, wave: int = 0) -> Projection:
        """Weighted least squares of (classes, points) on the covariates that a model has for a target."""
        names = model.covariates_of(target)
        centred = [self.x[name] - self.mean(self.x[name], wave)[:, None] for name in names]
        own = np.eye(len(means))
        groups = [own if (name, target) in model.slopes else own.sum(axis=0, keepdims=True) for name in names]
        columns = [members[:, None] * x for x, group in zip(centred, groups, strict=True) for members in group]
        residuals, slopes = means - self.mean(means, wave)[:, None], {}
        if names:
            design = np.array(columns).reshape(len(columns), -1).T
            root = np.sqrt(self.priors[wave]).ravel()
            found = np.linalg.lstsq(design * root[:, None], residuals.ravel() * root)[0].round(12)
            residuals = residuals - (design @ found).reshape(means.shape)
            parts = np.split(found, np.cumsum([len(group) for group in groups])[:-1])
            slopes = {name: part @ group for name, part, group in zip(names, parts, groups, strict=True)}
        intercepts = self.mean(means - sum(slope[:, None] * self.x[name] for name, slope in slopes.items()), wave)
        return Projection(intercepts, slopes, residuals)

    def class_logits(self, covariates: Sequence[str], wave: int) -> Floats:
        """(classes, 1 + covariates): the multinomial logit that comes closest, against the last class."""
        priors = self.priors[wave]
        if not covariates:
            logs = np.log(np.maximum(priors.mean(axis=1, keepdims=True), 1e-300))
            return logs - logs[-1]
        x = self.spread_out([1.0, *(self.x[name] for name in covariates)])
        logits = np.zeros((len(priors), len(x)))
        for _ in range(_NEWTON_STEPS):
            odds = np.exp(logits @ x - (logits @ x).max(axis=0))
            p = (odds / odds.sum(axis=0))[:-1]
            scores = (p[:, None] * x).reshape(-1, x.shape[1])
            information = (
                np.einsum("cd,cqr->cqdr", np.eye(len(p)), (p[:, None] * x) @ x.T).reshape(len(scores), -1)
                - scores @ scores.T
            )
            step = np.linalg.lstsq(information, ((priors[:-1] - p) @ x.T).ravel())[0]
            logits[:-1] += step.reshape(len(p), -1)
            if np.abs(step).max(initial=0) < 1e-10:
                break
        return logits


def effects_by_label(name: str, slopes: dict[str, Floats], scale: Floats | float = 1.0) -> Truth:
    """Under both names, for a model with direct effects or with slopes."""
    found: Truth = {}
    for covariate, values in slopes.items():
        found |= by_class(Label("slope", 1, name, None, covariate), values * scale)
        found[Label("direct", None, name, None, covariate)] = float((values * scale)[-1])
    return found
