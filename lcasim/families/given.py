"""The keys that a study file gives for one variable, checked as a family reads them."""

from collections.abc import Mapping
from math import inf
from typing import Any

import numpy as np

from lcasim.arrays import Floats
from lcasim.model.variables import MAX_CATEGORIES


class GivenError(ValueError):
    def __init__(self, place: tuple[str | int, ...], message: str) -> None:
        super().__init__(message)
        self.place = place


class Given(dict[str, Any]):
    """Each value is a number, a list with one for each class, or such a list of lists."""

    def __init__(self, keys: Mapping[str, Any], classes: int, is_outcome: bool = False) -> None:
        super().__init__(keys)
        self.classes, self.is_outcome = classes, is_outcome

    def is_nested(self, key: str) -> bool:
        return isinstance(self.get(key), list) and any(isinstance(entry, list) for entry in self[key])

    def by_class(self, key: str, least: float = -inf, most: float = inf, positive: bool = False) -> Floats:
        """(classes,). One number holds for all."""
        if self.is_nested(key):
            raise GivenError((key,), "expected a number for each class, but found lists. Remove the inner brackets.")
        return self._checked(key, np.array(self[key], float, ndmin=1), least, most, positive)

    def rows(self, key: str, least: float = -inf, most: float = inf) -> Floats:
        """(classes, entries)."""
        widths = {len(row) if isinstance(row, list) else 0 for row in self[key]}
        if len(widths) > 1 or not 1 <= widths.pop() <= MAX_CATEGORIES:
            raise GivenError(
                (key,), f"give each class a list of the same length, for 2 to {MAX_CATEGORIES} categories."
            )
        return self._checked(key, np.array(self[key], float), least, most, positive=False)

    def _checked(self, key: str, values: Floats, least: float, most: float, positive: bool) -> Floats:
        if len(values) not in (1, self.classes):
            message = f"there are {len(values)} values for {self.classes} classes. Give one for each class."
            raise GivenError((key,), message)
        for index in np.argwhere((values < least) | (values > most) | (positive & (values <= 0)))[:1].tolist():
            value = values[*index]
            limit = f"at most {most:g}" if value > most else "more than 0" if positive else f"at least {least:g}"
            raise GivenError((key, *index), f"expected {limit}, but found {value:g}. Correct the value.")
        return values.repeat(self.classes // len(values), axis=0)


def summing_to_one(probabilities: Any, place: tuple[str | int, ...]) -> Floats:
    """Rounded figures such as 0.33, 0.33, 0.33 are rescaled."""
    total = sum(probabilities)
    if abs(total - 1) > 0.0201:
        raise GivenError(place, f"these probabilities sum to {total:g}. Make them sum to 1.")
    return np.array(probabilities) / total
