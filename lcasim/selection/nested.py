"""The likelihood ratio test between nested models with the same number of classes."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from lcasim.inference.information import Information
from lcasim.mixture.nesting import Nesting, nesting
from lcasim.selection.bootstrap import bootstrap_test
from lcasim.selection.comparison import Candidate
from lcasim.selection.plan import Plan
from lcasim.streams import stream


class NestedResult(NamedTuple):
    statistic: float | None
    df: int
    p: float | None
    note: str  # how it was worked out, or why it was not


def nested_test(smaller: Candidate, larger: Candidate, plan: Plan) -> NestedResult:
    """By Satorra and Bentler's scaled ratio or, where the smaller lies on a bound of the larger, the bootstrap."""
    df = larger.figures["parameters"] - smaller.figures["parameters"]
    data = larger.estimator.data
    if not (smaller.solution and larger.solution and smaller.fit.converged and larger.fit.converged):
        return NestedResult(None, df, None, "one of the fits failed")
    if len(smaller.estimator.data) != len(data):
        return NestedResult(None, df, None, "the fits use different cases")
    ratio = max(0.0, 2 * (larger.fit.loglik - smaller.fit.loglik))
    if nesting(smaller.estimator.specification, larger.estimator.specification) == Nesting.AT_A_BOUND:
        if data.design:
            return NestedResult(
                ratio, df, None, "the null is at a bound, and a survey's design rules out the bootstrap"
            )
        rng = stream(larger.key, smaller.key, larger.fit.classes, "nested")
        starts = plan.starts_for(larger.fit.classes)
        found = bootstrap_test(smaller.fit, larger.fit, larger.estimator.data_for_draws, starts, plan.draws, rng)
        return NestedResult(ratio, df, found.blrt_p, f"bootstrap, {found.blrt_exceeded} of {found.blrt_draws} draws")
    null, alternative = smaller.solution.information, larger.solution.information
    if null is None or alternative is None or null.singular or alternative.singular or df < 1:
        return NestedResult(None, df, None, "an information matrix is singular or too large")
    scaling = (_effective_parameters(alternative, larger) - _effective_parameters(null, smaller)) / df
    if scaling <= 0:
        return NestedResult(None, df, None, "the scaling factor is negative, as can happen in small samples")
    return NestedResult(ratio / scaling, df, float(chdtrc(df, ratio / scaling)), f"scaled by {scaling:.3f}")


def _effective_parameters(information: Information, candidate: Candidate) -> float:
    """The trace of A^-1 B, with 1 for each parameter at a bound."""
    at_bounds = candidate.figures["parameters"] - len(information.interior)
    return float(np.sum(information.inverse.matrix * information.outer)) + at_bounds
