"""Running means with their Monte Carlo standard errors, so that no summary holds all its replications."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcasim.arrays import Floats

Z_95 = 1.959963984540054  # standard errors either side of an estimate in a 95% interval


class Moments:
    """Of each column of the batches added. NaN values are left out, and a batch may bring further columns."""

    def __init__(self, columns: int) -> None:
        self.count: Floats = np.zeros(columns)
        self._mean, self._squares = np.zeros(columns), np.zeros(columns)

    def add(self, batch: NDArray[Any]) -> None:
        """Merges by the formula of Chan, Golub and LeVeque (1983), which loses no precision."""
        if (more := batch.shape[1] - len(self.count)) > 0:
            self.count, self._mean, self._squares = np.pad([self.count, self._mean, self._squares], ((0, 0), (0, more)))
        seen = ~np.isnan(batch)
        count = seen.sum(axis=0)
        mean = np.where(seen, batch, 0).sum(axis=0) / np.maximum(count, 1)
        shift, weight = mean - self._mean, count / np.maximum(self.count + count, 1)
        self._squares += (np.where(seen, batch - mean, 0) ** 2).sum(axis=0) + shift**2 * self.count * weight
        self._mean += shift * weight
        self.count += count

    @property
    def mean(self) -> Floats:
        return np.where(self.count > 0, self._mean, np.nan)

    @property
    def sd(self) -> Floats:
        return np.sqrt(self._squares / np.where(self.count > 1, self.count - 1, np.nan))

    def average(self, name: str) -> dict[str, Floats]:
        return {name: self.mean, f"{name}_mcse": self.sd / np.sqrt(np.maximum(self.count, 1))}

    def rate(self, name: str) -> dict[str, Floats]:
        """For values of 0 and 1: the percentage, with its binomial standard error."""
        return percentage(name, np.round(self._mean * self.count), self.count)

    def root_mean(self, name: str) -> dict[str, Floats]:
        """For squared values: the root of their mean, with its standard error by the delta method."""
        root = np.sqrt(self.mean)
        error = self.sd / np.sqrt(np.maximum(self.count, 1)) / np.maximum(2 * root, 1e-300)
        return {name: root, f"{name}_mcse": error}


def percentage(name: str, count: NDArray[Any], total: NDArray[Any] | int) -> dict[str, Floats]:
    total = np.where(np.greater(total, 0), total, np.nan)
    share = count / total
    return {name: 100 * count / total, f"{name}_mcse": 100 * np.sqrt(share * (1 - share) / total)}
