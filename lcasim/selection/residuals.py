"""How well a solution reproduces the association of each pair of variables."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lcasim.arrays import Floats
from lcasim.families import FAMILIES
from lcasim.inference.solution import Solution
from lcasim.mixture.layout import layout_of
from lcasim.mixture.mixture import Mixture
from lcasim.mixture.sampling import Sampler
from lcasim.model.dataset import Dataset
from lcasim.streams import stream

MAX_PAIRED_COLUMNS = 1000
_CHUNK_CASES = 4096
_SIMULATED_CASES, _LEAST_DRAWS = 200_000, 20


def bivariate_residuals(solution: Solution) -> Floats | None:
    """(responses, responses): a chi-square for each pair's leftover association, over its degrees of freedom.

    For two items it is Pearson's X2 of their two-way table. With a measure it is n r^2, where r is the within-class
    correlation that the model leaves unexplained. Where classes alone do not give a pair's moments, the items'
    tables are simulated, and a pair with a measure is NaN.
    """
    specification, data = solution.mixture.specification, solution.data
    counts, measures = data.variables.category_counts, len(data.variables.measures)
    categories = int(counts.sum())
    if categories + measures > MAX_PAIRED_COLUMNS:
        return None
    growth = specification.traits.growth
    if specification.waves or layout_of(specification).dimensions or (growth and growth.has_own_times):
        gaps, scales = np.full((2, categories + measures, categories + measures), np.nan)
        expected = _simulated_tables(solution)
    else:
        gaps, scales, expected = _within_classes(solution)
    gaps[:categories, :categories] = _two_way_tables(data) - expected
    scales[:categories, :categories] = expected
    terms = np.divide(gaps**2, scales, out=np.zeros_like(gaps), where=~(scales <= 0))
    edges = np.append(np.cumsum(counts) - counts, categories + np.arange(measures))
    freedom = np.append(np.maximum(counts - 1, 1), np.ones(measures))
    return np.add.reduceat(np.add.reduceat(terms, edges, axis=0), edges, axis=1) / np.outer(freedom, freedom)


def _chunks(data: Dataset) -> Iterator[tuple[slice, Dataset, Floats, Floats]]:
    """Runs of cases, each with 1 for the categories chosen and for the categories of the items answered."""
    counts = data.variables.category_counts
    item = np.repeat(np.arange(len(counts)), counts)
    level = np.concatenate([np.zeros(0, int), *map(np.arange, counts)])
    for first in range(0, len(data), _CHUNK_CASES):
        part = data.cases(span := slice(first, first + _CHUNK_CASES))
        yield span, part, 1.0 * (part.answers.T[item] == level[:, None]), 1.0 * (part.answers.T[item] >= 0)


def _two_way_tables(data: Dataset) -> Floats:
    return np.sum([(chosen * part.weights) @ chosen.T for _, part, chosen, _ in _chunks(data)], axis=0)


def _simulated_tables(solution: Solution) -> Floats:
    data, rng = solution.data, stream("residuals")
    if not data.variables.items:
        return np.zeros((0, 0))
    sampler = Sampler(solution.mixture, data.covariates)
    draws = max(_SIMULATED_CASES // len(data), _LEAST_DRAWS)
    answers = (np.where(data.answers < 0, -1, sampler.draw(rng).data.answers) for _ in range(draws))
    return np.sum([_two_way_tables(replace(data, answers=one)) for one in answers], axis=0) / draws


def _within_classes(solution: Solution) -> tuple[Floats, Floats, Floats]:
    """Posterior sums of products of residuals less their model values, their variances, and the expected tables."""
    mixture, variables = solution.mixture, solution.data.variables
    first = int(variables.category_counts.sum())
    gaps, scales = np.zeros((2, first + len(variables.measures), first + len(variables.measures)))
    expected = np.zeros((first, first))
    is_linear = [FAMILIES[one.family].linear for one in variables.measures]
    for span, part, chosen, answered in _chunks(solution.data):
        measures = np.where(is_linear, mixture.scales.standard_measures(part.measures), part.measures).T
        seen = np.vstack([answered, ~np.isnan(measures)])
        values = np.vstack([chosen, np.nan_to_num(measures)])
        priors = mixture.priors(part.covariates) * part.weights
        masses = solution.evaluation.posteriors[:, span] * part.weights
        for c, (prior, mass) in enumerate(zip(priors, masses, strict=True)):
            means, variances, covariances = _moments(mixture, c, part)
            expected += (means[:first] * answered * prior) @ (means[:first] * answered).T
            residuals = (values - means) * seen
            gaps += (residuals * mass) @ residuals.T
            gaps[first:, first:] -= covariances * ((seen[first:] * mass) @ seen[first:].T)
            scales += (variances * seen * mass) @ (variances * seen).T
    return gaps, scales, expected


def _moments(mixture: Mixture, c: int, data: Dataset) -> tuple[Floats, Floats, Floats]:
    """Each category's and measure's mean and variance (columns, cases) in a class, and the measures' covariances."""
    x = mixture.standard_covariates(data.covariates)
    regressions = mixture.parts.regressions[c]
    measures = data.variables.measures
    distribution, rows = mixture.parts.traits[c], []
    traits = distribution.values(x)
    for name, variable in data.variables.named.items():
        family = FAMILIES[variable.family]
        own = regressions[name].own
        shifts = regressions[name].shifts(x, traits)
        rows += (
            [(p, p) for p in family.probabilities(own, shifts)] if variable.levels else [family.moments(own, shifts)]
        )
    means, variances = (
        np.array([np.broadcast_to(value, len(data)) for value in part]) for part in zip(*rows, strict=True)
    )
    psi = np.array([list(row.values()) for row in distribution.covariance.matrix.values()]).reshape(
        len(traits), len(traits)
    )
    loadings = np.array([[regressions[one.name].loadings.get(trait, 0.0) for trait in traits] for one in measures])
    loadings = loadings.reshape(len(measures), len(traits))
    covariances = loadings @ psi @ loadings.T
    variances[len(variances) - len(measures) :] += np.diagonal(covariances)[:, None]
    linear = [place for place, one in enumerate(measures) if FAMILIES[one.family].linear]
    covariances[np.ix_(linear, linear)] += mixture.residual_covariance(c, [measures[place].name for place in linear])
    return means, variances, covariances
