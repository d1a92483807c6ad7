"""The centre and spread of each variable. Kernels work in standard units, and formulas convert."""

from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats
from lcasim.model.dataset import Dataset
from lcasim.model.variables import Variables


class Scales(NamedTuple):
    """For the items, the measures and the covariates in turn. An item's centre is its mean level number."""

    variables: Variables
    centres: Floats
    spreads: Floats

    @classmethod
    def of(cls, data: Dataset) -> "Scales":
        weights = np.abs(data.weights)
        answered = np.einsum("i,ij->j", weights, data.answers >= 0)
        levels = np.einsum("i,ij->j", weights, np.maximum(data.answers, 0)) / np.maximum(answered, 1e-300)
        parts = [(levels, np.ones(len(levels)))]
        if data.measures.size:
            parts.append(moments(data.measures, weights))
        if data.covariates.size:
            parts.append(_robust_moments(data.covariates, weights))
        centres, spreads = zip(*parts, strict=True)
        return cls(data.variables, np.concatenate(centres), np.concatenate(spreads))

    @classmethod
    def natural(cls, variables: Variables) -> "Scales":
        """Those that leave every variable in its own units."""
        return cls(variables, np.zeros(len(variables.position)), np.ones(len(variables.position)))

    @property
    def inputs(self) -> Floats:
        """As a parameter table numbers them."""
        return np.concatenate([self.centres, self.spreads])

    def standard_measures(self, measures: Floats) -> Floats:
        span = slice(len(self.variables.items), len(self.variables.responses))
        return (measures - self.centres[span]) / self.spreads[span]

    def standard_covariates(self, covariates: Floats) -> Floats:
        first = len(self.variables.responses)
        return (covariates - self.centres[first:]) / self.spreads[first:]


def scale_position(variables: Variables, name: str) -> int:
    variable = variables.named.get(name)
    earlier = len(variables.responses) if variable is None else 0 if variable.levels else len(variables.items)
    return earlier + variables.position[name]


def moments(columns: Floats, weights: Floats) -> tuple[Floats, Floats]:
    seen = ~np.isnan(columns)
    totals = np.maximum(weights @ seen, 1e-300)
    centre = weights @ np.where(seen, columns, 0) / totals
    spread = np.sqrt(weights @ np.where(seen, columns - centre, 0) ** 2 / totals)
    return centre, np.where(spread > 1e-12 * np.abs(centre), spread, 1.0)


def _robust_moments(covariates: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Slopes are bounded for each unit of spread, so outliers must not inflate it."""
    centre, spread = moments(covariates, weights)
    for q in np.flatnonzero(np.abs(covariates - centre).max(axis=0) > 5 * spread):
        low, middle, high = np.quantile(covariates[:, q], [0.1, 0.5, 0.9])
        if 0 < high - low < spread[q]:
            centre[q], spread[q] = middle, (high - low) / 2.5
    return centre, spread
