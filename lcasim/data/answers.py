"""A column's cells, sorted into numbers, words and missing values under the user's rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from lcasim.arrays import Flags, Floats, Integers
from lcasim.data.cells import Cells
from lcasim.data.doubts import Doubt, quoted
from lcasim.data.missing_codes import is_non_answer, is_sparse_top, likely_codes
from lcasim.data.options import Rules
from lcasim.data.source import Decimal
from lcasim.names import folded

MOST_WORDS = 1000  # distinct ones, past which a column is free text


def number_text(number: float) -> str:
    """A number that was stored in single precision is written as it was typed."""
    is_single = number % 1 != 0 and abs(number) < 1e30 and float(np.float32(number)) == number
    return str(np.float32(number)) if is_single else f"{number:z.15g}"


@dataclass(frozen=True)
class Answers:
    """Arrays have an entry for each distinct cell."""

    name: str
    cells: Cells
    decimal: Decimal
    rules: Rules
    labels: Mapping[Any, str] = field(default_factory=dict)  # the file's own, by value
    missing_ranges: Sequence[Mapping[str, Any]] = ()  # the file's own
    peers: Sequence["Answers"] = ()  # the columns that are read in the same way
    is_nominal: bool = False  # by the file's own account

    @cached_property
    def numbers(self) -> Floats:
        return self.cells.numbers(self.decimal)

    @cached_property
    def cells_of_code(self) -> dict[str, Flags]:
        """For each of the user's missing codes, the cells that it matches by value, text or label."""
        matches = {}
        for code in self.rules.missing:
            labelled = [value for value, label in self.labels.items() if category_key(label) == category_key(code)]
            found = np.any([self._equal_to(value) for value in (code, *labelled)], axis=0)
            matches[code] = found & (self.cells.counts > 0)
        return matches

    def _equal_to(self, value: str | float) -> Flags:
        number = value
        if isinstance(value, str):
            written = Cells.of(pa.array([value]))
            number = np.fmin(written.numbers("."), written.numbers(","))[0]
        with np.errstate(over="ignore", invalid="ignore"):
            single = np.float32(number)
            stored = self.numbers.astype(np.float32) if single % 1 else self.numbers
        found: Flags = (self.numbers == number) | (stored == single)
        if isinstance(value, str) and self.cells.is_text:
            found |= self.cells.among([value.lower()])
            for cell in np.flatnonzero(np.isnan(self.numbers))[:MOST_WORDS]:
                found[cell] |= category_key(self.cells.text(cell)) == category_key(value)
        return found

    @cached_property
    def is_blanked(self) -> Flags:
        return np.any([np.zeros(len(self.numbers), bool), *self.cells_of_code.values()], axis=0) & ~self._was_missing

    @cached_property
    def _was_missing(self) -> Flags:
        return self.cells.is_missing | self.cells.within(self.missing_ranges)

    @cached_property
    def is_given(self) -> Flags:
        return (self.cells.counts > 0) & ~self._was_missing & ~self.is_blanked

    @cached_property
    def words(self) -> Integers:
        return np.flatnonzero(self.is_given & ~np.isfinite(self.numbers))

    @cached_property
    def figures(self) -> Integers:
        return np.flatnonzero(self.is_given & np.isfinite(self.numbers))

    @cached_property
    def distinct(self) -> tuple[Floats, Integers]:
        """The distinct numbers, rising, and the position among them of each of `figures`."""
        return np.unique(self.numbers[self.figures], return_inverse=True)

    def text(self, cell: int) -> str:
        return number_text(self.numbers[cell]) if np.isfinite(self.numbers[cell]) else self.cells.text(cell)

    def label(self, cell: int) -> str | None:
        return self.labels.get(self.numbers[cell]) or self.labels.get(self.cells.text(cell))

    def suspects(self, is_scale: bool) -> list[int]:
        """The cells that may stand for a missing answer, by their number, their words or their label."""
        values, place = self.distinct
        counts = np.bincount(place, self.cells.counts[self.figures], len(values))
        codes = likely_codes(values, counts, is_scale)
        if is_sparse_top(values, counts, (peer.distinct[0] for peer in self.peers)):
            codes = codes[codes != values[-1]]
        found = np.isin(self.numbers, codes)
        found[[cell for cell in self.words[:MOST_WORDS] if is_non_answer(self.cells.text(cell))]] = True
        for value, label in self.labels.items():
            if is_non_answer(label):
                found |= self._equal_to(value)
        ordered = set(map(category_key, self.rules.order))
        return [
            cell
            for cell in np.flatnonzero(found & self.is_given).tolist()
            if not ordered & {category_key(self.text(cell)), category_key(self.label(cell) or "")}
        ]

    def missing_doubt(self, cells: Sequence[int] | Integers, finding: str, otherwise: str) -> Doubt:
        """A doubt that --missing would settle. `otherwise` is the remedy if the cells are not missing values."""
        shown = sorted(cells[:MOST_WORDS], key=lambda cell: (np.nan_to_num(self.numbers[cell]), self.text(cell)))
        named = {self.text(cell): self.label(cell) for cell in shown}
        texts = quoted(f"{text} ({label})" if label else text for text, label in named.items())
        remedy = "For a missing value, add --missing {codes}. " + otherwise
        return Doubt(f"{texts}, {finding}", remedy, shown, list(named)[:20])


def category_key(text: str) -> str:
    return folded(text).replace("\u2019", "'").rstrip(".")
