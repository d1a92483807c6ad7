"""The ways to read a column, and a column once read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
import pyarrow as pa

from lcasim.arrays import Flags, Floats, Integers
from lcasim.errors import listing


class Reading(StrEnum):
    CATEGORIES = "categories"
    ORDERED = "ordered categories"
    COUNTS = "counts"
    NUMBERS = "numbers"
    TIMES = "times"  # NUMBERS that may be constant, as the first wave's often are
    COVARIATE = "covariate"  # CATEGORIES if it holds text, and otherwise NUMBERS
    OUTCOME = "outcome"  # the same, but two values also make it CATEGORIES
    FREQUENCIES = "frequencies"
    SAMPLING_WEIGHTS = "sampling weights"
    IDENTIFIERS = "identifiers"
    TEXT = "text"  # as IDENTIFIERS, but only an empty cell is missing, and all others stay text
    FIGURES = "figures"  # any numbers, with no question about them
    OCCASIONS = "occasions"  # FIGURES that give each row's time, in long form

    @property
    def is_modelled(self) -> bool:
        return self not in _BESIDE_THE_MODEL

    @property
    def has_levels(self) -> bool:
        return self in (Reading.CATEGORIES, Reading.ORDERED)


_BESIDE_THE_MODEL = (
    Reading.FREQUENCIES,
    Reading.SAMPLING_WEIGHTS,
    Reading.IDENTIFIERS,
    Reading.TEXT,
    Reading.FIGURES,
    Reading.OCCASIONS,
)


@dataclass(frozen=True)
class ReadColumn:
    name: str
    reading: Reading  # never COVARIATE or OUTCOME, which the column has settled
    codes: Integers  # (rows,) the number of each row's level, identifier or distinct value; -1 is missing
    numbers: Floats  # what each code is worth: its own number or, unless all are numbers, its position
    levels: tuple[str, ...] = ()  # of categories, from low to high
    value_labels: Mapping[str, str] = field(default_factory=dict)  # by level, or by a number as text
    identifiers: pa.Array | None = None  # for each code, as the file has it
    blanked: int = 0  # how many of the missing cells held one of the user's codes

    @property
    def values(self) -> Floats:
        """(rows,) with NaN for missing."""
        return np.append(self.numbers, np.nan)[self.codes]

    @property
    def is_missing(self) -> Flags:
        return self.codes < 0

    @property
    def missing(self) -> int:
        return int(np.count_nonzero(self.is_missing))

    def row_identifiers(self) -> pa.Array:
        assert self.identifiers is not None
        return self.identifiers.take(pa.array(self.codes, mask=self.is_missing))

    def labelled(self, level: str) -> str:
        return f"{level} ({self.value_labels[level]})" if level in self.value_labels else level

    @property
    def kind(self) -> str:
        """Its reading, with its categories or range."""
        if self.reading.has_levels:
            return f"{self.reading}: {listing(map(self.labelled, self.levels))}"
        if self.identifiers is not None or not len(self.numbers):
            return f"{self.reading}: {len(self.numbers):,} distinct"
        lowest, highest = (self.labelled(f"{end:z.7g}") for end in (self.numbers.min(), self.numbers.max()))
        return f"{self.reading} from {lowest} to {highest}"

    @property
    def description(self) -> str:
        blanked = f", {self.blanked:,} of them by --missing" if self.blanked else ""
        return f"{self.kind}; {self.missing:,} missing{blanked}"


@dataclass(frozen=True)
class ReadData:
    where: str  # the source's name in messages
    columns: dict[str, ReadColumn]  # by the names under which they were asked for, and in that order
    rows: int
    lines: Integers | None = None  # of each row, in a text file or spreadsheet
    header_rows: int = 0  # further ones, such as a survey tool's, that stand above the first case

    def place(self, row: int) -> str:
        return f"{self.where}, row {row + 1}" if self.lines is None else f"{self.where}:{self.lines[row]}"

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        """What `DataFile.read` needs to read new cases alike."""
        return {name: column.levels for name, column in self.columns.items() if column.reading.has_levels}
