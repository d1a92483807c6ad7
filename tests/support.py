"""Small studies, and short ways to fit them."""

from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

import numpy as np

from lcasim.model.dataset import Design
from lcasim.selection.comparison import compare_class_counts
from lcasim.selection.plan import Plan
from lcasim.simulation.classification import overlaps
from lcasim.study.condition import Condition
from lcasim.study.document import parse

CONFIGS = Path(__file__).parent.parent / "configs"

SMALL_STUDY = """\
seed: 5
replications: 6
factors:
  size: [120, 200]
  quality: {high: 2, low: 1}
population:
  n: $size
  covariates:
    x: {distribution: normal}
  classes:
    shares: [1, 1]
    slopes: {x: [0.8, 0]}
  indicators:
    u1-u6: {thresholds: [-$quality, $quality]}
models:
  plain: {}
  covariate: {class_on: [x]}
enumeration:
  classes: [1, 2, 3]
  tests: [lmr, blrt]
"""

EVERYTHING = """\
population:
  n: 150
  covariates:
    x: {mean: 3, sd: 2}
    g: {distribution: choice, values: [a, b, c]}
  classes: {shares: [2, 1], slopes: {x: [0.3, 0], g=b: [-0.5, 0]}}
  indicators:
    u1-u2: {probabilities: [0.75, 0.25], missing: 0.1}
    u3: {thresholds: [-0.5, 1.5], direct: {x: 0.2}, missing: 0.1}
    c1: {probabilities: [[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]], direct: {x: [0.1, -0.1]}, missing: 0.1}
    y1-y2: {means: [0, 2], sds: [1, 1.3], missing: 0.15}
    y3: {means: [100, 80], sds: 10, direct: {x: 2}, missing: 0.1}
  correlations: {y1-y3: 0.3}
  outcomes:
    z: {means: [1, 0], sds: 1, missing: 0.1}
    d: {probabilities: [0.7, 0.3]}
"""


def condition(text, **sections):
    return Condition.of(0, {}, (parse(text, "test").root or {}) | sections)


def fitted(design, model=None, data=None, true_classes=None):
    """The candidate with the true class count, on the first replication or on `data`, numbered as the true classes."""
    model = model or design.models[0]
    if data is None:
        data, true_classes = design.generate(1)
    data = data.columns(model.first.variables)

    def merits(solution):
        return None if true_classes is None else overlaps(solution, true_classes[:, data.usable])

    return next(compare_class_counts(model, data.usable_cases(), Plan((design.true_classes,)), "test", merits))


def by_name(estimates):
    return dict(zip(estimates.labels, estimates.values, strict=True))


def with_design(data):
    """With unequal weights, and 60 clusters in strata of 30, 29 and 1."""
    rows = np.arange(len(data))
    design = Design(np.ones(len(data)), rows % 60, np.digitize(rows % 60, [30, 59]))
    return replace(data, weights=0.5 + rows % 7, design=design)


def plain_filling(data, scores):
    """The covariance of the weighted sum of scores (cases, parameters), a stratum and a cluster at a time."""
    if data.design is None:
        return scores.T * data.weights @ scores
    _, clusters, strata = data.design
    filling = 0
    for stratum in set(strata):
        own = set(clusters[strata == stratum])
        totals = np.array([data.weights[clusters == one] @ scores[clusters == one] for one in own])
        filling += len(own) * np.cov(totals.T) if len(own) > 1 else totals.T @ totals
    return filling


def jacobian(function, point, step=1e-5):
    """By central differences; the last axis runs over the point's coordinates."""
    return np.stack(
        [(function(point + move) - function(point - move)) / (2 * step) for move in step * np.eye(len(point))], -1
    )


class InlinePool:
    """Runs tasks in this process. A task that holds a `deadly` replication kills its worker."""

    workers = 1

    def __init__(self, deadly=()):
        self.deadly = set(deadly)

    def submit(self, function, task):
        future = Future()
        if self.deadly & set(task.replications):
            future.set_exception(ChildProcessError())
        else:
            try:
                future.set_result(function(task))
            except Exception as error:
                future.set_exception(error)
        return future

    def lost_worker(self, error):
        return isinstance(error, ChildProcessError)

    def check(self, thoroughly=False):
        pass

    def close(self):
        pass
