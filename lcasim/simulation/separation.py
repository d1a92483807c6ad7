"""How distinct a population's classes are."""

from dataclasses import replace
from typing import Any

import numpy as np

from lcasim.arrays import Floats
from lcasim.estimation.estimator import Estimator
from lcasim.estimation.likelihood import Likelihood
from lcasim.estimation.search import Starts
from lcasim.formulas.functions import log
from lcasim.inference.solution import Solution
from lcasim.latent.quadrature import MAX_DIMENSIONS
from lcasim.mixture.layout import layout_of
from lcasim.model.dataset import Dataset
from lcasim.model.specification import Specification
from lcasim.population.population import Population
from lcasim.population.realism import erase
from lcasim.streams import stream
from lcasim.summary.moments import Moments

MAX_TABLE_CELLS = 2**16
_SAMPLE_CELLS = 2_000_000
_GRID_POINTS = 256


def separation(population: Population) -> dict[str, Any]:
    """A row of population.parquet. Outcomes do not help to classify; covariates do.

    It is empty where skewed or cut variables, or too many traits, put the true posteriors out of reach.
    """
    specification = population.specification
    plain_traits = not (
        specification.traits.random and specification.covariances != "zero" and not _has_normal_block(specification)
    )
    if not population.is_its_mixture or layout_of(specification).dimensions > MAX_DIMENSIONS or not plain_traits:
        return {}
    table = _response_table(population)
    if (
        table is not None
        and not _depends_on_covariates(specification)
        and not (population.missing or population.dropout)
    ):
        figures, errors = table.weights @ _certainty(population, table, None), np.zeros(2)
    else:
        cases = int(np.clip(_SAMPLE_CELLS // len(specification.variables.responses), 5000, 200_000))
        cases //= 10 if layout_of(specification).dimensions or population.classes > 20 else 1
        data, true_classes = population.sample(stream("preview"), cases)
        moments = Moments(2)
        moments.add(_certainty(population, _without_outcomes(data, specification), true_classes))
        figures, errors = moments.average("mean").values()
    row = {
        "entropy": figures[0],
        "entropy_mcse": errors[0],
        "best_accuracy": figures[1],
        "best_accuracy_mcse": errors[1],
    }
    if (
        table is not None
        and population.classes > 1
        and not (specification.traits.indicators or specification.attributes)
    ):
        row |= _effect_sizes(table, population)
    return {name: value for name, value in row.items() if not np.isnan(value)}


def _has_normal_block(specification: Specification) -> bool:
    return not layout_of(specification).casewise


def _depends_on_covariates(specification: Specification) -> bool:
    growth = specification.traits.growth
    return bool(
        specification.class_on or specification.direct or specification.slopes or (growth and growth.has_own_times)
    )


def _solution(population: Population, data: Dataset) -> Solution:
    mixture = population.mixture
    likelihood = Likelihood(mixture.specification, replace(data, weights=np.ones(len(data))), mixture.scales)
    return Solution.of(mixture, likelihood, min(1, layout_of(mixture.specification).dimensions))


def _certainty(population: Population, data: Dataset, true_classes: Floats | None) -> Floats:
    """(cases, 2): each case's relative entropy, and its chance in percent of being classified correctly."""
    solution = _solution(population, data)
    if solution.paths:
        uncertainty, right = solution.paths.uncertainty, (solution.assigned == true_classes).all(axis=0)
    else:
        uncertainty, right = (
            -(solution.posteriors * log(solution.posteriors)).sum(axis=0),
            solution.posteriors.max(axis=0),
        )
    return np.column_stack(
        [1 - uncertainty / (len(solution.order) * np.log(population.classes) or np.nan), 100 * right]
    )


def _without_outcomes(data: Dataset, specification: Specification) -> Dataset:
    for name in specification.outcomes:
        erase(data, name, np.ones(len(data), bool))
    return data


def _response_table(population: Population) -> Dataset | None:
    """Every pattern of the indicators, weighted by its probability, if they are items and few enough."""
    specification, variables = population.specification, population.specification.variables
    counts = [1 if item.name in specification.outcomes else len(item.levels) for item in variables.items]
    has_measures = any(measure.name not in specification.outcomes for measure in variables.measures)
    has_structure = specification.waves or (specification.traits.indicators and _depends_on_covariates(specification))
    if has_measures or has_structure or np.log2(counts).sum() > np.log2(MAX_TABLE_CELLS):
        return None
    cells = int(np.prod(counts))
    answers = (np.arange(cells)[:, None] // np.cumprod([1, *counts[:-1]]) % counts).astype(np.int8)
    blank = np.zeros((cells, len(variables.measures))), np.zeros((cells, len(variables.covariates)))
    table = _without_outcomes(Dataset(variables, answers, *blank, np.ones(cells)), specification)
    grid = population.grid(_GRID_POINTS)[0]
    if any(target not in specification.outcomes for _, target in specification.direct + specification.slopes):
        at_points = (_solution(population, replace(table, covariates=table.covariates + point)) for point in grid)
        return replace(table, weights=np.mean([np.exp(one.evaluation.logliks) for one in at_points], axis=0))
    # The covariates act through the shares alone, so the table at one value of them can be weighted anew.
    at_centre = _solution(population, replace(table, covariates=table.covariates + grid.mean(axis=0)))
    ratios = population.mixture.priors(grid).mean(axis=1) / np.maximum(
        population.mixture.priors(grid.mean(axis=0)[None])[:, 0], 1e-300
    )
    return replace(table, weights=np.exp(at_centre.evaluation.logliks) * (ratios @ at_centre.posteriors))


def _effect_sizes(table: Dataset, population: Population) -> dict[str, float]:
    """The distance from the response table to its best fit with one class fewer."""
    variables = table.variables.only(population.specification.indicators)
    counts = replace(table.columns(variables), weights=1e4 * table.weights)
    estimator = Estimator(Specification(variables), counts)
    smaller = estimator.fit(population.classes - 1, Starts(48, 200), stream("preview"))
    assert smaller.mixture is not None  # categorical fits cannot collapse
    p1, p0 = table.weights, np.exp(Solution.of(smaller.mixture, estimator.exact).evaluation.logliks)
    return {"cohens_w": np.sqrt(((p1 - p0) ** 2 / p0).sum()), "kl": max(0.0, p1 @ (log(p1) - np.log(p0)))}
