"""Wald tests of outcomes, of covariates and of equal slopes."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr

from lcasim.arrays import Floats
from lcasim.families import FAMILIES
from lcasim.inference.estimates import Estimates
from lcasim.labels import Label
from lcasim.model.variables import Variables

_OF_NO_EFFECT = {"class_slope": "class_on", "transition_slope": "transitions_on"}  # the test of each kind of estimate


class Hypothesis(NamedTuple):
    """That some estimates are all 0 or, if they are given by class, that they are equal over the classes."""

    test: str
    variable: str | None
    covariate: str | None
    rows: list[list[int]]


class TestResult(NamedTuple):
    test: str
    variable: str | None
    covariate: str | None
    statistic: float | None
    df: int | None
    p: float | None


class PairwiseDifference(NamedTuple):
    label: Label
    estimate: float
    se: float
    p: float
    holm_p: float


def wald_tests(estimates: Estimates, variables: Variables, outcomes: tuple[str, ...]) -> list[TestResult]:
    """A test has no result if an estimate that it needs is not identified or has run off to infinity."""
    results = []
    for test, variable, covariate, by_class in hypotheses(estimates.labels, variables, outcomes):
        rows, width = np.ravel(by_class), len(by_class[0])
        contrasts = np.eye(len(rows))
        if test not in _OF_NO_EFFECT.values():
            contrasts = contrasts[:-width] - np.tile(contrasts[-width:], (len(by_class) - 1, 1))
        known = (
            estimates.fixed[rows] | (estimates.at_bound[rows] & (test == "outcome")) | ~np.isnan(estimates.errors[rows])
        )
        found = (
            _wald(contrasts @ estimates.values[rows], contrasts @ estimates.covariance(rows) @ contrasts.T)
            if known.all()
            else None
        )
        results.append(TestResult(test, variable, covariate, *(found or (None, None, None))))
    return results


def pairwise_differences(estimates: Estimates) -> Iterator[PairwiseDifference]:
    """Between classes' outcome means, with Holm's adjustment over each outcome's pairs."""
    rows = [row for row in estimates.rows() if row[0].kind == "outcome_difference"]
    for name in dict.fromkeys(label.variable for label, _, _ in rows):
        labels, values, errors = zip(*(row for row in rows if row[0].variable == name), strict=True)
        p = two_sided_p(np.array(values), np.array(errors))
        order, adjusted = np.argsort(p), np.empty(len(p))
        adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
        yield from map(PairwiseDifference, labels, values, errors, p.tolist(), adjusted.tolist())


def two_sided_p(values: Floats, errors: Floats) -> Floats:
    return 2 * ndtr(-np.abs(values / errors))


def _wald(gaps: Floats, covariance: Floats) -> tuple[float, int, float] | None:
    """Over the directions in which the estimates vary, which constraints can make fewer."""
    unit = np.sqrt(np.maximum(np.diagonal(covariance), 1e-300))
    values, vectors = np.linalg.eigh(covariance / unit / unit[:, None])
    varies = values > 1e-9
    if not varies.any() or np.isnan(gaps).any():
        return None
    statistic = float(((np.where(unit > 1e-100, gaps / unit, 0) @ vectors[:, varies]) ** 2 / values[varies]).sum())
    df = int(varies.sum())
    return statistic, df, float(chdtrc(df, statistic))


@lru_cache(maxsize=128)
def hypotheses(labels: tuple[Label, ...], variables: Variables, outcomes: tuple[str, ...]) -> list[Hypothesis]:
    covariate_of = {column: covariate.name for covariate in variables.predictors for column in covariate.columns}
    found: dict[tuple[str, str | None, str | None], dict[int | None, list[int]]] = {}
    for row, label in enumerate(labels):
        key: tuple[str, str | None, str | None] | None = None
        if label.kind in _OF_NO_EFFECT:
            key = _OF_NO_EFFECT[label.kind], None, covariate_of[str(label.covariate)]
        elif label.kind == "slope":
            key = "slope", label.variable, covariate_of[str(label.covariate)]
        elif label.variable in outcomes:
            outcome = variables.named[label.variable]
            is_mean = label.kind in ("outcome_mean", FAMILIES[outcome.family].profile_kind)
            key = ("outcome", outcome.name, None) if is_mean and label.level not in outcome.levels[:1] else None
        if key:
            found.setdefault(key, {}).setdefault(label.class_number, []).append(row)
    return [
        Hypothesis(*key, list(rows.values()))
        for key, rows in found.items()
        if len(rows) > 1 or key[0] in _OF_NO_EFFECT.values()
    ]
