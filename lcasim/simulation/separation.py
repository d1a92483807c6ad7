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
    if not _has_true_posteriors(population):
        return {}
    specification = population.specification
    table = _response_table(population)
    varies_by_case = _depends_on_covariates(specification) or population.missing or population.dropout
    if table is None or varies_by_case:
        figures, errors = _sampled_certainty(population)
    else:
        figures, errors = table.weights @ _certainty(population, table, None), np.zeros(2)
    row = {
        "entropy": figures[0],
        "entropy_mcse": errors[0],
        "best_accuracy": figures[1],
        "best_accuracy_mcse": errors[1],
    }
    has_classes_alone = not (specification.traits.indicators or specification.attributes)
    if table is not None and population.classes > 1 and has_classes_alone:
        row |= _effect_sizes(table, population)
    return {name: value for name, value in row.items() if not np.isnan(value)}


def _has_true_posteriors(population: Population) -> bool:
    specification = population.specification
    layout = layout_of(specification)
    if specification.traits.random and specification.covariances != "zero" and layout.casewise:
        return False
    return population.is_its_mixture and layout.dimensions <= MAX_DIMENSIONS


def _sampled_certainty(population: Population) -> tuple[Floats, Floats]:
    """The means over a large sample, and their standard errors."""
    specification = population.specification
    cases = int(np.clip(_SAMPLE_CELLS // len(specification.variables.responses), 5000, 200_000))
    if layout_of(specification).dimensions or population.classes > 20:
        cases //= 10
    data, true_classes = population.sample(stream("preview"), cases)
    moments = Moments(2)
    moments.add(_certainty(population, _without_outcomes(data, specification), true_classes))
    means, errors = moments.average("mean").values()
    return means, errors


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
        uncertainty = solution.paths.uncertainty
        right = (solution.assigned == true_classes).all(axis=0)
    else:
        uncertainty = -(solution.posteriors * log(solution.posteriors)).sum(axis=0)
        right = solution.posteriors.max(axis=0)
    most_uncertainty = len(solution.order) * np.log(population.classes) or np.nan  # one class has no entropy
    return np.column_stack([1 - uncertainty / most_uncertainty, 100 * right])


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
    return replace(table, weights=_pattern_probabilities(population, table))


def _pattern_probabilities(population: Population, table: Dataset) -> Floats:
    """Averaged over the covariates."""
    specification, grid = population.specification, population.grid(_GRID_POINTS)[0]

    def solution_at(covariates: Floats) -> Solution:
        return _solution(population, replace(table, covariates=table.covariates + covariates))

    if any(target not in specification.outcomes for _, target in specification.direct + specification.slopes):
        return np.mean([np.exp(solution_at(point).evaluation.logliks) for point in grid], axis=0)
    # The covariates act through the shares alone, so the table at one value of them can be weighted anew.
    centre = grid.mean(axis=0)
    at_centre = solution_at(centre)
    mean_shares = population.mixture.priors(grid).mean(axis=1)
    shares_at_centre = np.maximum(population.mixture.priors(centre[None])[:, 0], 1e-300)
    return np.exp(at_centre.evaluation.logliks) * ((mean_shares / shares_at_centre) @ at_centre.posteriors)


def _effect_sizes(table: Dataset, population: Population) -> dict[str, float]:
    """The distance from the response table to its best fit with one class fewer."""
    variables = table.variables.only(population.specification.indicators)
    counts = replace(table.columns(variables), weights=1e4 * table.weights)
    estimator = Estimator(Specification(variables), counts)
    smaller = estimator.fit(population.classes - 1, Starts(48, 200), stream("preview"))
    assert smaller.mixture is not None  # categorical fits cannot collapse
    p1, p0 = table.weights, np.exp(Solution.of(smaller.mixture, estimator.exact).evaluation.logliks)
    return {"cohens_w": np.sqrt(((p1 - p0) ** 2 / p0).sum()), "kl": max(0.0, p1 @ (log(p1) - np.log(p0)))}
