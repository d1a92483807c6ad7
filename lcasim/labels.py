"""The name of an estimated quantity, as the columns of an estimates table give it."""

from collections.abc import Iterable
from typing import NamedTuple


class Label(NamedTuple):
    kind: str
    class_number: int | None = None  # from 1
    variable: str | None = None
    level: str | None = None
    covariate: str | None = None
    wave: int | None = None


def by_class(label: Label, values: Iterable[float]) -> dict[Label, float]:
    """The label in each class in turn, with that class's value."""
    return {label._replace(class_number=c): float(value) for c, value in enumerate(values, 1)}
