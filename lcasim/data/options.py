"""What a user says about how to read a file, and what that means for each column."""

import csv
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeGuard

from lcasim.data.lists import ColumnNames, Names, arguments
from lcasim.data.source import Decimal, cell_text
from lcasim.errors import InputError
from lcasim.names import expand_names

ByColumn: TypeAlias = str | float | Iterable[str | float] | Mapping[str, Any]


@dataclass(frozen=True)
class ReadingOptions:
    """How to read a file. A `ByColumn` is text such as "u1-u6:7,9", several such, or {"u1-u6": [7, 9]}.

    Attributes:
        missing: Codes or labels that mean a missing value. With no columns, for all but weights and identifiers.
        keep: Columns to take as they are, with no question.
        blank: What an empty cell means in some columns.
        order: The order of some columns' categories, from low to high.
        names: The names of all columns, for a file with no header.
        sheet: A workbook's sheet, by title or number.
        decimal: The decimal mark, where the file leaves it in doubt.
    """

    missing: ByColumn = ()
    keep: Names = ()
    blank: ByColumn = ()
    order: ByColumn = ()
    names: Names = ()
    sheet: str | int | None = None
    decimal: Decimal | None = None

    def header(self) -> list[str]:
        """As in Mplus, spaces may stand for the commas."""
        text = ",".join(arguments(self.names))
        try:
            return expand_names(text if "," in text else text.split())
        except ValueError as error:
            raise InputError(f"--names: {error}") from None


@dataclass
class Rules:
    """The options that concern one column."""

    missing: list[str] = field(default_factory=list)
    keep: bool = False
    blank: str | None = None
    order: list[str] = field(default_factory=list)


def column_rules(options: ReadingOptions, header: ColumnNames, modelled: Collection[str]) -> dict[str, Rules]:
    """The rules for each column. Weights and identifiers get only the missing codes that are given for them alone."""
    rules = defaultdict(Rules, {name: Rules(keep=True) for name in header.resolve(options.keep)})
    for names, codes in _entries("missing", options.missing, header):
        for name in names or modelled:
            if name in modelled or len(names) == 1:
                rules[name].missing += codes
    for names, values in _entries("blank", options.blank, header):
        if not names or len(values) != 1:
            raise InputError("--blank: write the columns and one value, such as --blank u1-u6:0.")
        for name in names:
            rules[name].blank = values[0]
    for names, values in _entries("order", options.order, header):
        if not names or len(values) < 2:
            raise InputError("--order: write the columns and their categories, such as --order u1-u6:low,mid,high.")
        for name in names:
            rules[name].order = values
    return rules


def _entries(option: str, given: ByColumn, header: ColumnNames) -> Iterator[tuple[list[str], list[str]]]:
    if isinstance(given, Mapping):
        for columns, values in given.items():
            texts = list(map(cell_text, values)) if _is_list(values) else _values(cell_text(values))
            yield header.resolve(str(columns)), texts
    else:
        for entry in given if _is_list(given) else [given]:
            yield _split(option, cell_text(entry), header)


def _is_list(given: object) -> TypeGuard[Iterable[Any]]:
    return isinstance(given, Iterable) and not isinstance(given, str)


def _split(option: str, text: str, header: ColumnNames) -> tuple[list[str], list[str]]:
    """At the first colon that follows a list of columns, since a name can hold one too."""
    fault = None
    colons = [] if text.startswith('"') else [place for place, character in enumerate(text) if character == ":"]
    for place in colons:
        try:
            return header.resolve(text[:place]), _values(text[place + 1 :])
        except InputError as error:
            fault = fault or error
    if fault:
        raise InputError(f"--{option} {text}: {fault}")
    return [], _values(text)


def _values(text: str) -> list[str]:
    """A value that holds a comma or a colon stands in double quotation marks."""
    values = next(csv.reader([" ".join(text.split())], skipinitialspace=True))
    return [value.strip() for value in values if value.strip()]
