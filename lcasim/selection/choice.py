"""How a criterion or a series of tests chooses among class counts."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from lcasim.arrays import Flags, Floats, Integers
from lcasim.selection.criteria import CRITERIA

Test: TypeAlias = Literal["lmr", "blrt"]
Rule: TypeAlias = Literal["first_nonsignificant", "last_significant"]

TESTS: tuple[Test, ...] = ("lmr", "blrt")


class Choice(NamedTuple):
    tests: tuple[Test, ...] = ()
    alpha: float = 0.05
    rule: Rule = "first_nonsignificant"
    draws: int | None = None  # None is the sequential rule

    @property
    def selectors(self) -> tuple[str, ...]:
        return (*CRITERIA, *self.tests)

    def choose(self, selector: str, values: Floats, converged: Flags) -> Integers:
        """For each row of (replications, class counts), the position chosen, or -1 if there is none to choose.

        `values` holds the selector's `column`. Fits that did not converge, or lack the criterion, are passed over.
        """
        if selector in CRITERIA:
            converged = converged & ~np.isnan(values)
            chosen = np.where(converged, values, np.inf).argmin(axis=1)
        else:
            exact = selector == "blrt" and self.draws is not None
            significant = values <= self.alpha if exact else values < self.alpha
            chosen, stopped = converged.argmax(axis=1), np.zeros(len(values), bool)
            for position in range(1, values.shape[1]):
                tested = converged[:, position] & (chosen < position)
                if self.rule == "first_nonsignificant":
                    stopped |= tested & ~significant[:, position]
                chosen = np.where(tested & significant[:, position] & ~stopped, position, chosen)
        return np.where(converged.any(axis=1), chosen, -1)


def column(selector: str) -> str:
    """The column of a fits table that a criterion or test chooses by."""
    return selector if selector in CRITERIA else f"{selector}_p"
