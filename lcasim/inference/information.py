"""Observed information and the sandwich covariance of a fit, as Mplus's MLR estimator gives them.

Both come from differences of the kernel's gradient and of its rows' log-likelihoods, so no family needs derivatives.
"""

from collections.abc import Iterator
from functools import cached_property, lru_cache, reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from lcasim.arrays import Flags, Floats, Integers
from lcasim.estimation.circuit import Nearby
from lcasim.estimation.likelihood import Likelihood
from lcasim.formulas.functions import LOGIT_BOUND
from lcasim.inference.survey import score_covariance
from lcasim.mixture.mixture import Mixture
from lcasim.mixture.structure import Structure
from lcasim.model.parameters import Link

MAX_PARAMETERS = 1500  # the matrices grow with the square of this
NEAR_ZERO = 1e-5  # a probability, or a variance in standard units, this small counts as at the bound
_STEP = 2e-7  # of the spread that one case's information gives a parameter
_CHUNK_CELLS = 4_000_000
_NO_INFORMATION = 1e-3
# Of the complete-data information. A direction that is only nearly flat must also lack scores.
_FLAT, _NEARLY_FLAT = 1e-7, 1e-4


class Scores(NamedTuple):
    """Of a run of cases, merged into rows, in the interior parameters."""

    span: slice
    row_of: Integers  # (cases,)
    weights: Floats  # (rows,)
    by_row: Floats  # (parameters, rows)
    curvature: Floats  # (parameters, parameters) minus the Hessian
    log_posteriors: Floats | None  # (parameters, rows, classes) their slopes, if asked for

    @property
    def by_case(self) -> Floats:
        return self.by_row.take(self.row_of, axis=1)


class Covariance(NamedTuple):
    """Of the interior parameters."""

    matrix: Floats
    inverse_information: Floats
    flat_directions: Floats  # (parameters, count): moves that the data cannot detect


class Information:
    """A, the observed information, and B, the covariance of the sum of the cases' scores."""

    def __init__(self, likelihood: Likelihood, mixture: Mixture, refinement: int, at_fit: Nearby) -> None:
        self._likelihood, self._mixture, self._refinement, self._at_fit = likelihood, mixture, refinement, at_fit
        self.data, complete = likelihood.data, at_fit.information
        self.at_bound: Flags = _at_bound(mixture) | (complete < _NO_INFORMATION)
        free = ~self.at_bound
        for group in mixture.structure.table.redundant:
            if free[group].any():
                free[max(group, key=lambda p: (free[p], complete[p]))] = False
        self.interior: Integers = np.flatnonzero(free)
        self._unit = np.sqrt(complete[self.interior])
        self._steps = _STEP * np.minimum(np.sqrt(np.abs(self.data.weights).sum()) / self._unit, 5)
        self._kept = [self._scores(slice(None), False)] if self._fits_at_once(1) else None
        self.observed: Floats = np.zeros((len(self.interior), len(self.interior)))
        runs = self._noting_curvature(self.scores())
        if self.data.design:
            self.outer = score_covariance(self.data, ((run.span, run.by_case) for run in runs))
        else:
            self.outer = reduce(np.add, map(_weighted_square, runs))

    def scores(self, with_posteriors: bool = False, cases: int | None = None) -> Iterator[Scores]:
        """In runs of so many `cases`, or in as few as memory allows."""
        depth = 1 + self._mixture.classes * with_posteriors
        if self._kept and not with_posteriors and (cases or len(self.data)) >= len(self.data):
            return iter(self._kept)
        size = cases or self.chunk_cases(depth)
        spans = (
            [slice(None)] if size >= len(self.data) else [slice(at, at + size) for at in range(0, len(self.data), size)]
        )
        return (self._scores(span, with_posteriors) for span in spans)

    def chunk_cases(self, depth: int = 1) -> int:
        return len(self.data) if self._fits_at_once(depth) else _CHUNK_CELLS // (depth * len(self.interior))

    @property
    def singular(self) -> bool:
        return bool(self.inverse.flat_directions.size)

    @cached_property
    def inverse(self) -> Covariance:
        """The inverse of A, over the directions in which the likelihood is curved."""
        units = self._unit[:, None] * self._unit
        scaled = self.observed / units
        inverse, flat = _inverse_if_definite(scaled), np.zeros((len(scaled), 0))
        if inverse is None:
            values, vectors = np.linalg.eigh(scaled)
            spread = np.abs(((self.outer / units) @ vectors * vectors).sum(axis=0))
            curved = (values > _NEARLY_FLAT) | ((values > _FLAT) & (spread > 0.01 * values))
            inverse = (vectors[:, curved] / values[curved]) @ vectors[:, curved].T
            flat = vectors[:, ~curved] / self._unit[:, None]
        inverse /= units
        return Covariance(inverse, inverse, flat)

    @cached_property
    def covariance(self) -> Covariance:
        return self.sandwich(self.outer)

    def sandwich(self, filling: Floats) -> Covariance:
        return self.inverse._replace(matrix=self.inverse.matrix @ filling @ self.inverse.matrix)

    def _noting_curvature(self, runs: Iterator[Scores]) -> Iterator[Scores]:
        for run in runs:
            self.observed += (run.curvature + run.curvature.T) / 2
            yield run

    def _fits_at_once(self, depth: int) -> bool:
        return self._likelihood.packed.row_count * len(self.interior) * depth <= _CHUNK_CELLS

    def _scores(self, span: slice, with_posteriors: bool) -> Scores:
        likelihood, mixture, base = self._likelihood, self._mixture, self._at_fit
        if span != slice(None):
            likelihood = Likelihood(likelihood.specification, self.data.cases(span), likelihood.scales)
            base = likelihood.at(mixture.structure, mixture.point, self._refinement).by_row
        classes, steps, packed = mixture.classes * with_posteriors, self._steps[:, None], likelihood.packed
        moved = likelihood.nearby(
            mixture.structure, mixture.point, self._refinement, self.interior, self._steps, classes
        )
        by_row, slopes = moved.logliks, None
        by_row -= base.logliks
        by_row *= 1 / steps
        if with_posteriors:
            slopes = moved.posteriors
            slopes -= base.posteriors
            slopes /= np.maximum(base.posteriors, 1e-280)
            slopes /= steps[:, None]
        curvature = (base.gradients - moved.gradients)[:, self.interior] / steps
        return Scores(span, packed.row_of, packed.rows.fields.weights[: packed.row_count], by_row, curvature, slopes)


@lru_cache(maxsize=128)
def links_of(structure: Structure) -> dict[Link, Flags]:
    return {link: np.array([free.link is link for free in structure.table.free], bool) for link in Link}


def _at_bound(mixture: Mixture) -> Flags:
    links, x = links_of(mixture.structure), mixture.point
    return (
        (links[Link.ANGLE] & (np.abs(np.sin(x)) > 1 - 2 * NEAR_ZERO))
        | (links[Link.BOUNDED] & (np.abs(np.sin(x / LOGIT_BOUND)) > 1 - 0.01 / LOGIT_BOUND))
        | ((links[Link.SQUARE] | links[Link.ROOT]) & (x * x < NEAR_ZERO / 10))
    )


def _weighted_square(run: Scores) -> Floats:
    if run.weights.min() < 0:
        return (run.by_row * run.weights) @ run.by_row.T
    rooted = run.by_row if run.weights.max() == run.weights.min() == 1 else run.by_row * np.sqrt(run.weights)
    return rooted @ rooted.T  # numpy does half the work for a matrix times its own transpose


def _inverse_if_definite(matrix: Floats) -> Floats | None:
    if not matrix.size:
        return matrix
    root, failed = lapack.dpotrf(matrix)
    if failed:
        return None
    upper = lapack.dpotri(root, overwrite_c=True)[0]
    inverse = upper + np.triu(upper, 1).T
    return inverse if np.trace(inverse) < 1 / _NEARLY_FLAT else None
