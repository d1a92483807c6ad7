"""Which class counts to fit, how hard to search, and how to choose among them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from lcasim.arrays import Flags, Floats, Integers
from lcasim.estimation.search import Starts
from lcasim.mixture.model import Model
from lcasim.selection.choice import TESTS, Choice, Rule, Test, column

__all__ = ["MAX_DRAWS", "MAX_STARTS", "TESTS", "Plan", "Rule", "Test", "column"]

AUTOMATIC_STARTS = Starts(16, 400)
EVERY_COUNT = 0  # a key of Plan.starts
MAX_STARTS = 100_000
MAX_DRAWS = 100_000


@dataclass(frozen=True)
class Plan:
    """Raises ValueError if the bootstrap test could not work at this alpha."""

    classes: tuple[int, ...]
    tests: tuple[Test, ...] = ()
    alpha: float = 0.05
    rule: Rule = "first_nonsignificant"
    draws: int | None = None  # None is the sequential rule
    starts: Mapping[int, int] = field(default_factory=dict)  # by class count; the rest are automatic
    automatic_starts: Starts = AUTOMATIC_STARTS

    def __post_init__(self) -> None:
        if "blrt" not in self.tests:
            return
        if self.draws is None and self.alpha != 0.05:
            raise ValueError("sequential draws hold for an alpha of 0.05 only. Give a number of draws, such as 999.")
        if self.draws is not None and 1 / (self.draws + 1) > self.alpha:
            least = int(np.ceil(1 / self.alpha)) - 1
            raise ValueError(f"{self.draws} draws can never be significant at {self.alpha}. Use at least {least}.")

    @property
    def choice(self) -> Choice:
        return Choice(self.tests, self.alpha, self.rule, self.draws)

    @property
    def selectors(self) -> tuple[str, ...]:
        return self.choice.selectors

    def for_model(self, model: Model) -> "Plan":
        """With the class counts that the model has, and its own starts if it gives any."""
        starts = self.starts if model.starts is None else dict(model.starts)
        return replace(self, classes=model.class_counts(self.classes), starts=starts)

    def starts_for(self, classes: int) -> Starts:
        fixed = self.fixed_starts(classes)
        return Starts(fixed, fixed) if fixed else self.automatic_starts

    def fixed_starts(self, classes: int) -> int | None:
        return self.starts.get(classes, self.starts.get(EVERY_COUNT))

    def choose(self, selector: str, values: Floats, converged: Flags) -> Integers:
        return self.choice.choose(selector, values, converged)
