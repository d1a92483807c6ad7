"""Each case's classes over the waves of a transition model."""

from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.formulas.functions import log
from lcasim.latent.quadrature import quadrature
from lcasim.mixture.densities import chain
from lcasim.mixture.layout import layout_of
from lcasim.mixture.mixture import Mixture
from lcasim.model.dataset import Dataset

_CHUNK_CELLS = 1_000_000


class Paths(NamedTuple):
    posteriors: Floats  # (waves, classes, cases)
    likeliest: Integers  # (waves, cases) the most probable whole path
    uncertainty: Floats  # (cases,) the entropy over whole paths


def paths_of(mixture: Mixture, data: Dataset, refinement: int) -> Paths:
    """The last two take the posterior over paths as a Markov chain, which it is unless there is a random intercept."""
    size = _CHUNK_CELLS // (mixture.classes**2 * len(mixture.parts.transitions)) + 1
    parts = [
        _paths(_pairs(mixture, data.cases(slice(first, first + size)), refinement))
        for first in range(0, len(data), size)
    ]
    return Paths._make(np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))


def _pairs(mixture: Mixture, data: Dataset, refinement: int) -> Floats:
    """(steps, origin, destination, cases): the posterior of each step's two classes, by forward and backward passes."""
    classes = mixture.classes
    pairs = np.zeros(1)
    log_total = np.full(len(data), -np.inf)

    def array(nested: list[object]) -> Floats:
        cells = np.array(nested, object)
        values = mixture.evaluate(cells.ravel().tolist(), data)
        return np.array([np.broadcast_to(value, len(data)) for value in values]).reshape(*cells.shape, -1)

    for point, weight in zip(*quadrature(layout_of(mixture.specification).dimensions, refinement), strict=True):
        first, transitions, emissions = map(array, chain(mixture.structure, point.tolist()))
        forward, backward = [first + emissions[0]], [np.zeros((classes, len(data)))]
        steps = transitions + emissions[1:, None]
        for step, from_the_end in zip(steps, steps[::-1], strict=True):
            forward.append(_log_sum(forward[-1][:, None] + step, axis=0))
            backward.insert(0, _log_sum(from_the_end + backward[0], axis=1))
        joint = np.array(forward[:-1])[:, :, None] + steps + np.array(backward[1:])[:, None] + np.log(weight)
        earlier = log_total
        log_total = np.logaddexp(log_total, _log_sum(forward[-1], axis=0) + np.log(weight))
        pairs = pairs * np.exp(earlier - log_total) + np.exp(joint - log_total)
    return pairs


def _log_sum(logs: Floats, axis: int) -> Floats:
    peak = logs.max(axis=axis, keepdims=True)
    return np.log(np.exp(logs - peak).sum(axis=axis)) + peak.squeeze(axis)


def _paths(pairs: Floats) -> Paths:
    posteriors = np.concatenate([pairs[:1].sum(axis=2), pairs.sum(axis=1)])
    moves = log(pairs) - log(posteriors[:-1, :, None])
    uncertainty = -(posteriors[0] * log(posteriors[0])).sum(axis=0) - (pairs * moves).sum(axis=(0, 1, 2))
    best, origins = log(posteriors[0]), []
    for move in moves:  # Viterbi's algorithm
        origins.append((best[:, None] + move).argmax(axis=0))
        best = (best[:, None] + move).max(axis=0)
    path = [best.argmax(axis=0)]
    for origin in origins[::-1]:
        path.insert(0, origin[path[0], np.arange(origin.shape[1])])
    return Paths(posteriors, np.array(path), uncertainty)
