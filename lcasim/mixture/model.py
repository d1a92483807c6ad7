"""A model as users name it: a specification, and whether its structural part is fitted in a later step."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from lcasim.arrays import Integers
from lcasim.labels import Label
from lcasim.mixture.structure import structure_of
from lcasim.model.specification import Specification

Method: TypeAlias = Literal["one_step", "two_step", "naive", "ml", "bch", "pseudo_class", "inclusive"]
Assignment: TypeAlias = Literal["modal", "proportional"]
StandardErrors: TypeAlias = Literal["corrected", "conventional"]


class LaterStep(NamedTuple):
    specification: Specification  # of the outcomes and covariates alone
    method: Method
    assignment: Assignment = "modal"
    standard_errors: StandardErrors = "corrected"


@dataclass(frozen=True)
class Model:
    name: str
    whole: Specification
    first: Specification  # the whole, or step 1
    later: LaterStep | None = None
    starts: tuple[tuple[int, int], ...] | None = None  # in place of the plan's; other class counts are automatic

    def class_counts(self, wanted: tuple[int, ...]) -> tuple[int, ...]:
        """Those that the model has. Attributes decide the count, and a constraint needs the classes that it names."""
        if self.first.attributes:
            return (2 ** len(self.first.attributes.items),)
        constraints = self.whole.constraints
        compares = any(not one.values or one.kind.startswith(("share", "class_", "transition")) for one in constraints)
        least = max([1 + (compares and max(wanted) > 1), *(c for one in constraints for c in one.named_classes)])
        return tuple(count for count in wanted if count >= least)

    def nests_one_fewer(self, classes: int) -> bool:
        """Whether the model with one class fewer is a special case of this one."""
        pins_shares = any(one.kind.startswith(("share", "class_", "transition")) for one in self.first.constraints)
        return not pins_shares and classes - 1 in self.class_counts((classes - 1, classes))

    def labels(self, classes: int) -> tuple[Label, ...]:
        first = structure_of(self.first, classes).labels
        return joined_labels(first, structure_of(self.later.specification, classes).labels)[0] if self.later else first


@lru_cache(maxsize=128)
def joined_labels(first: tuple[Label, ...], later: tuple[Label, ...]) -> tuple[tuple[Label, ...], Integers]:
    """Of two steps: all but step 1's class logits and the later step's shares, and their rows among both sets."""
    rows = [row for row, label in enumerate(first) if not label.kind.startswith("class_")]
    rows += [len(first) + row for row, label in enumerate(later) if label.kind != "share"]
    both = first + later
    return tuple(both[row] for row in rows), np.array(rows)
