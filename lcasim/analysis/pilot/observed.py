"""The keys of a population that come straight from the pilot's data: its size, covariates and missing answers."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from lcasim.analysis.assemble import Assembled
from lcasim.analysis.pilot.estimated import rounded
from lcasim.analysis.pilot.names import PlainNames
from lcasim.arrays import Flags, Floats
from lcasim.model.specification import Specification
from lcasim.study.population_block import MAX_CASES, MIN_CASES

_MOST_CHOICE_VALUES = 12
_TINY = 1e-6


class ObservedKeys:
    def __init__(self, whole: Specification, source: Assembled, used: Flags, names: PlainNames) -> None:
        self._whole, self._names, self._used, self._columns = whole, names, used, source.read.columns
        self._weights = source.data.weights[used]
        self._n = round(source.data.frequencies[used].sum())
        self._covariates = {name: self._values(name) for name, _ in whole.variables.predictors}

    def population(self) -> dict[str, Any]:
        keys: dict[str, Any] = {"n": min(max(self._n, MIN_CASES), MAX_CASES)}
        if self._covariates:
            keys["covariates"] = {self._names[name]: self._distribution(name) for name in self._covariates}
        return keys

    def missing(self) -> dict[str, Any]:
        keys: dict[str, Any] = {}
        for name in self._whole.variables.named:
            if rate := np.average(self._columns[name].is_missing[self._used], weights=self._weights):
                group = keys.setdefault("outcomes" if name in self._whole.outcomes else "indicators", {})
                group[self._names[name]] = {"missing": min(rounded(rate), 1 - _TINY)}
        return keys

    def correlations(self) -> Iterator[tuple[str, float]]:
        """Of each two covariates, over the cases that have both. A categorical one counts by its levels' ranks."""
        for pair in combinations(self._covariates, 2):
            values = np.array([self._covariates[name] for name in pair])
            known = ~np.isnan(values).any(axis=0) & (self._weights > 0)
            if known.sum() > 2 and np.ptp(values[:, known], axis=1).all():
                covariance = np.cov(values[:, known], aweights=self._weights[known])
                yield ", ".join(self._names.of(pair)), covariance[0, 1] / np.sqrt(np.diagonal(covariance).prod())

    def _values(self, name: str) -> Floats:
        column = self._columns[name]
        if name not in self._names.levels:
            return column.values[self._used]
        ranks = [list(self._names.levels[name]).index(level) for level in column.levels]
        return np.array([*ranks, np.nan])[column.codes[self._used]]

    def _distribution(self, name: str) -> dict[str, Any]:
        known = ~np.isnan(self._covariates[name])
        values, weights = self._covariates[name][known], self._weights[known] / self._weights[known].sum()
        if levels := self._names.levels.get(name):
            chances = np.bincount(values.astype(int), weights, len(levels))
            return {"distribution": "choice", "values": list(levels.values()), "probabilities": rounded(chances)}
        distinct, place = np.unique(values, return_inverse=True)
        if 2 <= len(distinct) <= _MOST_CHOICE_VALUES:
            chances = np.bincount(place, weights)
            return {"distribution": "choice", "values": distinct.tolist(), "probabilities": rounded(chances)}
        mean = weights @ values
        spread = np.sqrt(weights @ (values - mean) ** 2) if len(distinct) > 1 else _TINY  # a time that all cases share
        return {"distribution": "normal", "mean": rounded(mean), "sd": rounded(spread)}
