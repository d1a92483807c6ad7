"""What a fitted model expects of each class."""

import numpy as np

from lcasim.arrays import Floats
from lcasim.families import FAMILIES
from lcasim.formulas.graph import total
from lcasim.inference.solution import Solution
from lcasim.model.dataset import Dataset
from lcasim.model.specification import Growth


def mean_covariates(solution: Solution) -> Floats:
    """(1, covariates)."""
    return (solution.data.weights @ solution.data.covariates / solution.data.weights.sum())[None]


def wave_times(data: Dataset, growth: Growth) -> Floats:
    """(cases, waves), with NaN where a wave is missing."""
    times = np.empty((len(data), len(growth.waves)))
    for place, (wave, time) in enumerate(zip(growth.waves, growth.times, strict=True)):
        own = data.values(time) if isinstance(time, str) else np.full(len(data), time)
        times[:, place] = np.where(np.isnan(data.values(wave)), np.nan, own)
    return times


def expected_values(solution: Solution, name: str, covariates: Floats) -> Floats:
    """(classes, cases): a measure's mean or an item's mean level number, for a case at its class's trait means."""
    mixture = solution.mixture
    variable = mixture.specification.variables.named[name]
    family = FAMILIES[variable.family]
    standard, regressions = mixture.standard_covariates(covariates), mixture.regressions(covariates)
    rows = []
    for c in solution.order[mixture.specification.wave_of[name]]:
        regression = regressions[c][name]
        shifts = regression.shifts(standard, mixture.parts.traits[c].values(standard))
        if variable.levels:
            mean = total(rank * chance for rank, chance in enumerate(family.probabilities(regression.own, shifts)))
        else:
            mean = family.moments(regression.own, shifts)[0]
        rows.append(np.broadcast_to(mixture.in_own_units(name, mean) if family.linear else mean, len(covariates)))
    return np.array(rows)
