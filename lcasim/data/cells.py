"""A column as its distinct cells, and their reading as numbers."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcasim.arrays import Flags, Floats, Integers
from lcasim.data.source import Decimal, Values, as_arrow, cell_text

MISSING = ("", "na", "nan", "n/a", "n.a.", "#n/a", "#null!", "<na>", "null", ".", "*")

_FULL_WIDTH = r"^[\x{ff01}-\x{ff5e}\x{3000} -~]+$"


def _number_pattern(decimal: Decimal) -> str:
    """Digits may be grouped in threes by a space, an apostrophe, or the mark that is not the decimal one."""
    separators = ("," if decimal == "." else ".") + " '\u2019\u00a0\u2009\u202f"
    whole = rf"(\d+|[1-9]\d{{0,2}}([{separators}]\d{{3}})+)"
    return rf"^[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?$"


@dataclass(frozen=True)
class Cells:
    """A column's distinct cells, and which of them each row holds."""

    distinct: pa.Array  # text or numbers
    stored: Floats  # for each cell its number, if the source holds it as one, or else NaN
    of_row: Integers
    declared_levels: tuple[str, ...] = ()  # of a data frame's categorical column
    is_ordered: bool = False  # whether the frame calls those an order

    @classmethod
    def of(cls, values: Values) -> "Cells":
        """Raises an ArrowException for a type that is neither text nor number."""
        if isinstance(values, list) and len(set(map(type, values)) - {type(None)}) > 1:
            return cls._of_mixed(values)
        array = as_arrow(values)
        declared, is_ordered = [], False
        if pa.types.is_dictionary(array.type):
            whole = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
            declared, is_ordered = whole.dictionary.cast(pa.string()).to_pylist(), array.type.ordered
            array = whole.dictionary.take(whole.indices)
        if pa.types.is_decimal(array.type) or pa.types.is_float16(array.type):
            array = array.cast(pa.float64())
        is_numeric = pa.types.is_integer(array.type) or pa.types.is_floating(array.type)
        encoded = pc.dictionary_encode(array if is_numeric else array.cast(pa.string()), null_encoding="encode")
        encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
        distinct = encoded.dictionary
        stored = _floats(distinct.cast(pa.float64(), safe=False)) if is_numeric else np.full(len(distinct), np.nan)
        of_row = encoded.indices.to_numpy().astype(np.min_scalar_type(len(distinct)))
        return cls(distinct, stored, of_row, tuple(declared), is_ordered)

    @classmethod
    def _of_mixed(cls, values: list[object]) -> "Cells":
        places: dict[object, int] = {}
        keys = (cell if isinstance(cell, float) and not math.isnan(cell) else cell_text(cell) for cell in values)
        of_row = np.array([places.setdefault(key, len(places)) for key in keys], np.int64)
        stored = np.array([key if isinstance(key, float) else np.nan for key in places])
        return cls(pa.array(map(cell_text, places), pa.string()), stored, of_row)

    @property
    def is_text(self) -> bool:
        return pa.types.is_string(self.distinct.type)

    @cached_property
    def texts(self) -> pa.Array:
        return pc.utf8_trim(self.distinct.cast(pa.string()), " \t\r\n\u00a0\u200b\u202f\u3000\ufeff").fill_null("")

    def text(self, cell: int) -> str:
        return " ".join(self.texts[int(cell)].as_py().split())

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.of_row, minlength=len(self.stored))

    def first_row(self, cells: Iterable[int]) -> int:
        return int(np.argmax(np.isin(self.of_row, list(cells))))

    @cached_property
    def is_empty(self) -> Flags:
        return np.asarray(pc.equal(self.texts, "")) if self.is_text else np.isnan(self.stored)

    @cached_property
    def is_missing(self) -> Flags:
        """Empty, or a mark that always means so."""
        return self.among(MISSING) if self.is_text else self.is_empty

    def among(self, lower_case: Iterable[str]) -> Flags:
        return np.asarray(pc.is_in(pc.utf8_lower(self.texts), pa.array(lower_case, pa.string())))

    def matching(self, pattern: str) -> Flags:
        return np.asarray(pc.match_substring_regex(self.texts, pattern, ignore_case=True))

    def within(self, ranges: Iterable[Mapping[str, Any]]) -> Flags:
        """Which cells are among an SPSS, Stata or SAS file's own missing codes."""
        found = np.zeros(len(self.stored), bool)
        for span in ranges:
            if isinstance(span["lo"], str):
                found |= np.asarray(pc.equal(self.texts, span["lo"].strip()))
            else:
                found |= (span["lo"] <= self.numbers(".")) & (self.numbers(".") <= span["hi"])
        return found

    def filled(self, rows: Flags, text: str) -> "Cells":
        """With this text in the given rows."""
        texts = pa.concat_arrays([self.texts, pa.array([text], pa.string())])
        of_row = np.where(rows, len(self.stored), self.of_row.astype(np.int64))
        return replace(self, distinct=texts, stored=np.append(self.stored, np.nan), of_row=of_row)

    def numbers(self, decimal: Decimal) -> Floats:
        """For each cell; NaN if it is not a number when written with this decimal mark."""
        if not self.is_text:
            return self.stored
        written = self._with_point if decimal == "." else self._with_comma
        return np.where(np.isnan(self.stored), written, self.stored)

    @cached_property
    def _with_point(self) -> Floats:
        try:
            return _floats(pc.if_else(self.is_missing, None, self.texts).cast(pa.float64()))
        except pa.ArrowInvalid:
            return self._parsed(".")

    @cached_property
    def _with_comma(self) -> Floats:
        return self._parsed(",")

    def _parsed(self, decimal: Decimal) -> Floats:
        texts = pc.replace_substring_regex(self.texts, "^[\u2212\u2013]", "-")
        if not pc.all(pc.string_is_ascii(texts)).as_py():
            texts = pc.if_else(pc.match_substring_regex(texts, _FULL_WIDTH), pc.utf8_normalize(texts, "NFKC"), texts)
        numbers = pc.if_else(pc.match_substring_regex(texts, _number_pattern(decimal)), texts, None)
        plain = pc.replace_substring(pc.replace_substring_regex(numbers, rf"^\+|[^-+eE\d{decimal}]", ""), ",", ".")
        return _floats(plain.cast(pa.float64()))

    @cached_property
    def has_commas(self) -> bool:
        return self.is_text and bool(pc.any(pc.match_substring(self.texts, ",")).as_py())

    @cached_property
    def evident_decimal(self) -> Decimal | None:
        """The mark under which more of the cells are numbers."""
        lead = np.isnan(self.numbers(",")).sum() - np.isnan(self.numbers(".")).sum()
        if lead == 0:
            return None
        return "." if lead > 0 else ","


def _floats(numbers: pa.Array) -> Floats:
    return numbers.to_numpy(zero_copy_only=False)
