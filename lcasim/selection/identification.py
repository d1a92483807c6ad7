"""Whether a model could be identified by any data."""

from functools import lru_cache

import numpy as np

from lcasim.estimation.likelihood import Likelihood
from lcasim.families import FAMILIES
from lcasim.latent.attributes import unidentified_by
from lcasim.mixture.structure import Structure, structure_of
from lcasim.model.dataset import Dataset
from lcasim.model.specification import Specification
from lcasim.streams import stream

_MOST_PARAMETERS = 200  # beyond this, the fit's own information matrix has to tell
_STEP = 1e-4
_NO_RANK = 1e-7


@lru_cache(maxsize=256)
def unidentified(specification: Specification, classes: int) -> str | None:
    """Why not, if it is not: by its Q-matrix, its count of parameters, or the rank of its scores."""
    if specification.attributes and (reason := unidentified_by(specification.attributes)):
        return f"not identified by its Q-matrix: {reason.removesuffix('.')}"
    structure = structure_of(specification, classes)
    cells, parameters = specification.free_cells(), structure.table.parameter_count
    if cells is not None and parameters > cells:
        return f"not identified: {parameters} parameters, but the response table has only {cells} free cells"
    if not 0 < parameters <= _MOST_PARAMETERS or _is_known_to_be_identified(specification, classes):
        return None
    if (lost := parameters - _rank(structure)) <= 0:
        return None
    cause = "by its Q-matrix: the items" if specification.attributes else "by any data: they"
    return f"not identified {cause} determine {lost} fewer than its {parameters} parameters"


def _is_known_to_be_identified(specification: Specification, classes: int) -> bool:
    """Normal mixtures are, and so are latent classes with this many items (Allman, Matias and Rhodes 2009)."""
    if specification.traits.indicators or specification.waves or specification.attributes:
        return False
    variables = specification.variables
    informative = sum(len(item.levels) > 1 for item in variables.items)
    return classes == 1 or informative > 2 * classes or any(FAMILIES[one.family].linear for one in variables.measures)


def _rank(structure: Structure) -> int:
    """Of the scores of arbitrary cases, at an arbitrary point."""
    variables = structure.specification.variables
    rng = stream("identification")
    size = len(structure.table.free)
    cases = 200 + 8 * size
    answers = (rng.random((cases, len(variables.items))) * variables.category_counts).astype(np.int8)
    measures = rng.geometric(0.3, (cases, len(variables.measures))) - 1.0  # which suits every family
    covariates = rng.normal(np.arange(len(variables.covariates)), 1, (cases, len(variables.covariates)))
    data = Dataset(variables, answers, measures, covariates, np.ones(cases))
    likelihood = Likelihood(structure.specification, data)
    starts = likelihood.starting_values(structure.classes)
    point = starts.centre + 0.6 * (starts.random(1, data, rng)[0] - starts.centre) + rng.uniform(-0.05, 0.05, size)
    up, down = (
        likelihood.nearby(structure, point, 0, np.arange(size), np.full(size, step)) for step in (_STEP, -_STEP)
    )
    scores = (up.logliks - down.logliks) / _STEP
    if not np.isfinite(scores).all():
        return size
    scores /= np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-3)
    return int((np.linalg.svd(scores, compute_uv=False) > _NO_RANK).sum())
