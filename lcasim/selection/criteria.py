"""Information criteria. Lower is better for all."""

from collections.abc import Callable
from math import log
from typing import NamedTuple


class Terms(NamedTuple):
    deviance: float  # -2 loglik
    p: float  # parameters
    n: float
    uncertainty: float  # EN = -sum z ln z over the posteriors z


CRITERIA: dict[str, Callable[[Terms], float]] = {
    "aic": lambda t: t.deviance + 2 * t.p,
    "aic3": lambda t: t.deviance + 3 * t.p,
    "kic": lambda t: t.deviance + 3 * (t.p + 1),
    "bic": lambda t: t.deviance + t.p * log(t.n),
    "sabic": lambda t: t.deviance + t.p * log((t.n + 2) / 24),
    "caic": lambda t: t.deviance + t.p * (log(t.n) + 1),
    "clc": lambda t: t.deviance + 2 * t.uncertainty,
    "icl": lambda t: t.deviance + t.p * log(t.n) + 2 * t.uncertainty,
    "awe": lambda t: t.deviance + 2 * t.uncertainty + 2 * t.p * (1.5 + log(t.n)),
}
