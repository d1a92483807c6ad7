"""Answers that go missing, and cases that drop out, by logistic regressions with stated overall rates.

A predictor is the sum of slopes times values. Solve intercepts once, from a large sample of the population, so that
they belong to the population and a data set's own share of missing answers varies as it should.
"""

import numpy as np
from scipy.special import expit, logit

from lcasim.arrays import Flags, Floats


def missing_intercept(predictor: Floats, rate: float, weights: Floats | None = None) -> float:
    """The intercept at which a share `rate` of the answers is missing.

    `predictor` is a large sample of the linear predictor, and `weights`, if given, says how much each case counts.
    """
    from scipy.optimize import brentq

    if not 0 <= rate < 1:
        raise ValueError(f"a rate of {rate:g} is impossible. Use a share from 0 to just under 1, such as 0.2 for 20%.")
    if not np.isfinite(predictor).all():
        raise ValueError("the chance of a missing answer rests on values that are missing or infinite.")
    if rate == 0:
        return -np.inf

    def excess(intercept: float) -> float:
        return float(np.average(expit(intercept + predictor), weights=weights)) - rate

    # At the first end every chance is under the rate, and at the second every one is over it.
    return brentq(excess, logit(rate) - predictor.max() - 1, logit(rate) - predictor.min() + 1, maxiter=500)


def draw_missing(predictor: Floats, intercept: float | Floats, rng: np.random.Generator) -> Flags:
    """Which answers are missing, each with the logit `intercept` + `predictor`, drawn from `rng`."""
    return rng.random(predictor.shape) < expit(intercept + predictor)


def dropout_predictors(
    waves: Floats, previous: float = 0.0, current: float = 0.0, covariate_effects: Floats | float = 0.0
) -> Floats:
    """(cases, waves - 1): the linear predictor of leaving at each wave from the second.

    `waves` is (cases, waves), complete. `previous` is the slope on the wave before, and `current` that on the wave
    which the case would have answered. `covariate_effects` is each case's sum of slopes times covariates.
    """
    return previous * waves[:, :-1] + current * waves[:, 1:] + np.reshape(covariate_effects, (-1, 1))


def dropout_intercepts(predictors: Floats, rates: float | Floats) -> Floats:
    """An intercept for each wave from the second, at which the stated share of the remaining cases leaves.

    `predictors` is a large sample from `dropout_predictors`. `rates` is one hazard, or one for each of those waves.
    """
    steps = predictors.shape[1]
    if np.size(rates) not in (1, steps):
        raise ValueError(f"there are {np.size(rates)} rates. Give one, or {steps}: one for each wave after the first.")
    intercepts, remaining = np.zeros(steps), np.ones(len(predictors))  # each case's chance of still being there
    for step, rate in enumerate(np.broadcast_to(rates, steps)):
        intercepts[step] = missing_intercept(predictors[:, step], rate, remaining)
        remaining *= expit(-intercepts[step] - predictors[:, step])
    return intercepts


def draw_dropout(predictors: Floats, intercepts: Floats, rng: np.random.Generator) -> Flags:
    """(cases, waves): which waves are missing. Everyone answers the first, and no one returns.

    `predictors` are from `dropout_predictors` and `intercepts` from `dropout_intercepts`. Draws come from `rng`.
    """
    gone = np.logical_or.accumulate(draw_missing(predictors, intercepts, rng), axis=1)
    return np.pad(gone, ((0, 0), (1, 0)))
