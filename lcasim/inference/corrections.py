"""How step 1's uncertainty reaches a later step's standard errors.

For `ml` and `bch`, three sets of estimating equations are stacked with the assignments held fixed: step 1's scores,
z[i, c] (assigned[i, w] - D[c, w]) for D, and the later step's scores. Solving for the first two adds a term to each
case's later score, and the usual sandwich then does the rest.
"""

from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.inference.information import Information
from lcasim.inference.solution import Solution
from lcasim.inference.survey import score_covariance
from lcasim.model.dataset import Dataset


class Assigned(NamedTuple):
    weights: Floats  # (cases, classes) of each assigned class
    errors: Floats  # D[c, w] = P(assigned to w | class c)

    @classmethod
    def of(cls, first: Solution, weights: Floats) -> "Assigned":
        mass = first.posteriors * first.data.weights
        return cls(weights, mass @ weights / mass.sum(axis=1, keepdims=True))

    @property
    def floored_errors(self) -> Floats:
        return np.maximum(self.errors, 1e-100)

    @property
    def bch_weights(self) -> Floats:
        return self.weights @ np.linalg.inv(self.errors)


def bch_sensitivity(assigned: Assigned, scores: Floats, case: Integers, column: Integers) -> Floats:
    """(parameters, c, w): the later gradient's slope in D[c, w], from each row's scores times its case's weight."""
    weights, inverse = assigned.bch_weights, np.linalg.inv(assigned.errors)
    by_class = [scores[:, column == k] @ weights[case[column == k]] for k in range(len(inverse))]
    return -np.einsum("kpc,wk->pcw", by_class, inverse)


def ml_sensitivity(assigned: Assigned, later: Solution, column: Integers) -> Floats:
    """The same for `ml`, where the slope of a row's log-likelihood in ln D[c, w] is its posterior for c."""
    slopes = _posterior_slopes(later, np.eye(len(assigned.errors))[column, None])
    return slopes / assigned.floored_errors


def step_one_influence(first: Solution, assigned: Assigned, sensitivity: Floats) -> Floats:
    """(parameters, cases): what each case adds to the later gradient by moving D, directly and through step 1."""
    assert first.information is not None
    per_case = sensitivity / (first.posteriors @ first.data.weights)[:, None]
    slopes = _posterior_slopes(first, assigned.weights[:, None] - assigned.errors)
    direct = sum(
        z * (per_case[:, c] @ (assigned.weights - assigned.errors[c]).T) for c, z in enumerate(first.posteriors)
    )
    return direct + _through_step_one(first.information, np.einsum("pcw,qcw->pq", per_case, slopes))


def two_step_filling(first: Solution, later: Solution, cases: Integers, data: Dataset) -> Floats:
    """I22 + I21 V1 I12 (Bakk and Kuha 2018) or, under a survey's design, the stacked sandwich's filling."""
    assert first.information is not None and later.information is not None
    moves = np.zeros((len(later.information.interior), len(data), later.mixture.classes))
    for run in later.information.scores(with_posteriors=True):
        assert run.log_posteriors is not None
        mass = (later.posteriors[:, run.span] * later.data.weights[run.span]).T
        moves[:, cases[run.span]] = run.log_posteriors[:, run.row_of] * mass
    cross = np.zeros((len(moves), len(first.information.interior)))
    for run in first.information.scores(with_posteriors=True):
        assert run.log_posteriors is not None
        cross += np.tensordot(
            moves[:, run.span], run.log_posteriors[:, run.row_of][:, :, first.order[0]], ((1, 2), (1, 2))
        )
    free = first.mixture.structure.table.free
    cross[:, [free[p].label.kind in ("share", "class_intercept") for p in first.information.interior]] = 0  # not used
    if not data.design:
        return later.information.observed + cross @ first.information.covariance.matrix @ cross.T
    scores = _through_step_one(first.information, cross)
    scores[:, cases] += np.hstack([run.by_case for run in later.information.scores()])
    return score_covariance(data, [(slice(None), scores)])


def _through_step_one(information: Information, cross: Floats) -> Floats:
    return np.hstack([(cross @ information.inverse.matrix @ run.by_row)[:, run.row_of] for run in information.scores()])


def _posterior_slopes(solution: Solution, factors: Floats) -> Floats:
    """(parameters, c, w): the slope of the weighted sum of z[i, c] factors[i, c, w]."""
    assert solution.information is not None
    classes = solution.mixture.classes
    slopes = np.zeros((len(solution.information.interior), classes, classes))
    for run in solution.information.scores(with_posteriors=True):
        assert run.log_posteriors is not None
        terms = (solution.posteriors[:, run.span] * solution.data.weights[run.span]).T[:, :, None] * factors[run.span]
        for c, own in enumerate(solution.order[0]):
            slopes[:, c] += run.log_posteriors[:, :, own].take(run.row_of, axis=1) @ terms[:, c]
    return slopes
