"""The functions that formulas are made of. Each takes a number, an array or a Formula."""

from collections.abc import Callable, Iterable, Sequence
from math import lgamma
from typing import Any

import numpy as np

from lcasim.formulas.graph import Formula, Operation, Value, total

LOGIT_BOUND = 15.0
LEAST_PROBABILITY = float(1 / (1 + np.exp(LOGIT_BOUND)))


def _log_gamma(x: Any) -> Any:
    distinct, place = np.unique(x, return_inverse=True)
    return np.array([lgamma(value) if value > 0 else np.inf for value in distinct])[place].reshape(np.shape(x))[()]


NUMERIC: dict[Operation, Callable[[Any], Any]] = {
    Operation.EXP: lambda x: np.exp(np.minimum(x, 700)),
    Operation.LOG: lambda x: np.log(np.maximum(x, 1e-300)),  # finite at 0, so that 0 ln 0 is 0
    Operation.RECIPROCAL: lambda x: 1 / np.where(x == 0, 1e-300, x)[()],
    Operation.SQUARE: np.square,
    Operation.SOFTPLUS: lambda x: np.logaddexp(0, x),
    Operation.LOGISTIC: lambda x: 1 / (1 + np.exp(np.minimum(-x, 700))),
    Operation.POSITIVE_PART: lambda x: np.maximum(x, 0),
    Operation.LOG_GAMMA: _log_gamma,
    Operation.PROBABILITY: lambda x: 0.5 + (0.5 - LEAST_PROBABILITY) * np.sin(x),
    Operation.BOUNDED: lambda x: LOGIT_BOUND * np.sin(x / LOGIT_BOUND),
}


def _function(operation: Operation, curved: bool = True) -> Callable[[Value], Value]:
    return lambda x: x.graph.applied(operation, x, curved) if isinstance(x, Formula) else NUMERIC[operation](x)


exp = _function(Operation.EXP)
log = _function(Operation.LOG)
reciprocal = _function(Operation.RECIPROCAL)
softplus = _function(Operation.SOFTPLUS)  # ln(1 + exp x)
logistic = _function(Operation.LOGISTIC)
log_gamma = _function(Operation.LOG_GAMMA)
_positive_part = _function(Operation.POSITIVE_PART)

# Links under which a bound is an ordinary smooth maximum, which the optimiser reaches quickly.
probability = _function(Operation.PROBABILITY)  # of an angle
bounded = _function(Operation.BOUNDED)  # within the logit bound

# For sums over latent states. They have the same values, and add no curvature to the optimiser's metric.
mixing_exp = _function(Operation.EXP, curved=False)
mixing_log = _function(Operation.LOG, curved=False)
mixing_reciprocal = _function(Operation.RECIPROCAL, curved=False)


def sqrt(x: Value) -> Value:
    return exp(0.5 * log(x)) if isinstance(x, Formula) else np.sqrt(np.maximum(x, 0))


def logit(p: Value) -> Value:
    return log(p) - log(1 - p)


def maximum(values: Sequence[Value]) -> Value:
    largest = values[0]
    for value in values[1:]:
        largest = largest + _positive_part(value - largest)
    return largest


def log_sum_exp(values: Sequence[Value]) -> Value:
    result = values[0]
    for value in values[1:]:
        result = result + softplus(value - result)
    return result


def softmax(logits: Sequence[Value]) -> list[Value]:
    if len(logits) == 2:
        return [logistic(logits[0] - logits[1]), logistic(logits[1] - logits[0])]
    normaliser = log_sum_exp(logits)
    return [exp(value - normaliser) for value in logits]


def dot(left: Iterable[Value], right: Iterable[Value]) -> Value:
    return total(a * b for a, b in zip(left, right, strict=True))
