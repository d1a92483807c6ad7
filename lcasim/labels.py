"""The name of an estimated quantity, as the columns of an estimates table give it."""

from typing import NamedTuple


class Label(NamedTuple):
    kind: str
    class_number: int | None = None  # from 1
    variable: str | None = None
    level: str | None = None
    covariate: str | None = None
    wave: int | None = None
