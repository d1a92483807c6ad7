"""The parameters that format 1's population settings stood for."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property
from itertools import combinations
from math import exp
from statistics import NormalDist
from typing import Any

import numpy as np

from lcasim.arrays import Floats

_RANGE = re.compile(r"(?P<stem>.*?)(?P<first>\d{1,9})\s*[-\u2013]\s*(?P=stem)(?P<last>\d{1,9})", re.IGNORECASE)
_GRID_POINTS = 20_000


def expanded(texts: Iterable[str], literal: Collection[str] = ()) -> Iterator[str]:
    for text in texts:
        for part in [text] if text in literal else filter(None, map(str.strip, text.split(","))):
            if span := None if part in literal or len(part) > 200 else _RANGE.fullmatch(part):
                numbers = range(int(span["first"]), int(span["last"]) + 1)
                yield from (f"{span['stem']}{number:0{len(span['first'])}}" for number in numbers)
            else:
                yield part


class Population:
    def __init__(self, settings: dict[str, Any]) -> None:
        def named(group: str) -> dict[str, dict[str, Any]]:
            return {name: keys for key, keys in settings[group].items() for name in expanded([key])}

        self._covariates, self.outcomes = named("covariates"), named("outcomes")
        self.responses = named("indicators") | self.outcomes
        self.dummies = {name: _columns(name, keys) for name, keys in self._covariates.items()}
        self.columns = [column for columns in self.dummies.values() for column in columns]

        classes = settings["classes"]
        self.logits = np.log(classes["shares"]) if classes.get("shares") else np.array(classes["intercepts"])
        self.classes = len(self.logits)
        self.slopes = np.zeros((self.classes, len(self.columns)))
        for key, values in classes["slopes"].items():
            for column in expanded([key], self.columns):
                self.slopes[:, self.columns.index(column)] = values

        self._correlations: dict[frozenset[str], list[float]] = {}
        indicators = [name for name, keys in named("indicators").items() if "means" in keys]
        for key, values in settings["correlations"].items():
            self._correlations |= dict.fromkeys(map(frozenset, combinations(expanded([key], indicators), 2)), values)

    @cached_property
    def overall_logits(self) -> Floats:
        """Of the shares averaged over the covariates."""
        priors = self._priors(self.logits, self.slopes)
        return np.log(np.maximum(priors @ np.ones(priors.shape[1]) / priors.shape[1], 1e-300))

    def shares(self, with_covariates: bool) -> Floats:
        """The two ways agree to rounding. Each is kept, so that the last digits do too."""
        terms = (self.logits, self.slopes) if with_covariates else (self.overall_logits, 0 * self.slopes)
        priors = self._priors(*terms)
        return (priors * (1 / priors.shape[1])).sum(axis=1)

    def _priors(self, intercepts: Floats, slopes: Floats) -> Floats:
        logits = intercepts[:, None] + slopes @ self._grid.T
        odds = np.exp(logits - logits.max(axis=0))
        return odds / odds.sum(axis=0)

    @cached_property
    def _grid(self) -> Floats:
        """(points, columns): the quantiles of each covariate, in a Kronecker sequence."""
        rows = [_values(keys, axis, len(self._covariates)) for axis, keys in enumerate(self._covariates.values())]
        return np.vstack(rows).T.copy() if rows else np.zeros((1, 0))

    def probabilities(self, item: str, c: int) -> dict[str, float]:
        """By level, in the class c counted from 0."""
        keys = self.responses[item]
        given = keys["probabilities"][c] if "probabilities" in keys else 1 / (1 + exp(min(keys["thresholds"][c], 700)))
        if isinstance(given, list):
            return {str(level): p / sum(given) for level, p in enumerate(given, 1)}
        return {"0": 1 - given, "1": given}

    def direct(self, response: str, column: str, steps: int = 1) -> float:
        """The effect on a mean, or on the log odds of the category so many steps above the first."""
        values = self.responses[response]["direct"].get(column, [0.0])
        return values[steps - 1] if len(values) > 1 else values[0] * steps

    def covariance(self, first: str, second: str, c: int) -> float:
        correlations = [1.0] if first == second else self._correlations.get(frozenset((first, second)), [0.0])
        return correlations[c % len(correlations)] * self._sd(first, c) * self._sd(second, c)

    def _sd(self, name: str, c: int) -> float:
        keys = self.responses[name]
        values = keys.get("sds") or np.sqrt(keys["variances"]).tolist()
        return values[c % len(values)]


def _is_text(keys: dict[str, Any]) -> bool:
    return any(isinstance(value, str) for value in keys.get("values", ()))


def _columns(name: str, keys: dict[str, Any]) -> list[str]:
    return [f"{name}={value}" for value in keys["values"][1:]] if _is_text(keys) else [name]


def _values(keys: dict[str, Any], axis: int, dimensions: int) -> Floats:
    """(columns, points): a covariate on the grid."""
    kind, quantiles = keys["distribution"], _quantiles(axis, dimensions)
    if kind == "normal":
        return keys.get("mean", 0.0) + keys.get("sd", 1.0) * _normal_scores(axis, dimensions)[None]
    if kind == "uniform":
        return keys.get("low", 0.0) + (keys.get("high", 1.0) - keys.get("low", 0.0)) * quantiles[None]
    if kind == "bernoulli":
        return 1.0 * (quantiles[None] >= 1 - keys.get("p", 0.5))
    count = len(keys["values"])
    chances = keys.get("probabilities") or [1 / count] * count
    chosen = np.cumsum(np.array(chances) / sum(chances))[:-1].searchsorted(quantiles, side="right")
    return (np.eye(count)[1:] if _is_text(keys) else np.array([keys["values"]], float))[:, chosen]


def _quantiles(axis: int, dimensions: int) -> Floats:
    ratio = 2.0
    for _ in range(40):
        ratio = (1 + ratio) ** (1 / max(dimensions, 2))
    steps = np.append(1 / _GRID_POINTS, ratio ** -np.arange(1.0, dimensions))
    return steps[axis] * (np.arange(_GRID_POINTS) + 0.5) % 1


@cache
def _normal_scores(axis: int, dimensions: int) -> Floats:
    return np.array(list(map(NormalDist().inv_cdf, _quantiles(axis, dimensions).clip(1e-300, None).tolist())))
