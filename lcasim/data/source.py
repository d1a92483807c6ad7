"""What every kind of file or table offers: its column names at once, and chosen columns on request."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import pyarrow as pa

from lcasim.arrays import Integers

Decimal: TypeAlias = Literal[".", ","]
Values: TypeAlias = pa.Array | pa.ChunkedArray | list[Any]  # a list may mix numbers and text


@dataclass(frozen=True)
class Body:
    """The cells of some columns, as the source has them."""

    columns: list[Values]
    lines: Integers | None = None  # of each row, in a text file or spreadsheet
    empty_rows: Sequence[int] = ()  # those with nothing in any column of the file
    merged: Mapping[int, int] = field(default_factory=dict)  # by a column's position, the line of a merged cell


@dataclass(frozen=True)
class Codebook:
    """What an SPSS, Stata or SAS file says of its columns, by name."""

    variable_labels: Mapping[str, str | None] = field(default_factory=dict)
    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)
    missing_ranges: Mapping[str, list[dict[str, Any]]] = field(default_factory=dict)  # from "lo" to "hi"
    formats: Mapping[str, str] = field(default_factory=dict)
    measures: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Source:
    where: str  # its name in messages
    names: list[str]
    load: Callable[[Sequence[int]], Body]  # the columns at these positions
    suffix: str = ""
    separator: str = ""  # of a text file
    is_grid: bool = False  # a text file or spreadsheet, whose rows need not all be cases
    codebook: Codebook = field(default_factory=Codebook)

    @property
    def likely_decimal(self) -> Decimal:
        return "," if self.separator == ";" else "."


def as_arrow(values: Values) -> pa.Array | pa.ChunkedArray:
    """A column that mixes numbers and text becomes text."""
    if not isinstance(values, list):
        return values
    if len(set(map(type, values)) - {type(None), int, float}) <= 1:
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            pass
    return pa.array([cell_text(cell) or None for cell in values], pa.string())


def cell_text(cell: Any) -> str:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
