"""Rows of cells, from a text file or a spreadsheet: finding the header, and telling cases from notes."""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from lcasim.data.source import cell_text
from lcasim.errors import InputError
from lcasim.names import folded

HEADER_SEARCH_ROWS = 100

Row: TypeAlias = tuple[int, list[str]]  # a line number and its cells
MentionCounter: TypeAlias = Callable[[Iterable[str]], int]


class Header(NamedTuple):
    matches: int  # how many of the wanted names it has
    line: int
    names: list[str]


def find_header(top: Iterable[Row], mentions: MentionCounter) -> Header:
    """The row that names the most wanted columns. Titles and notes above it are passed over."""
    headers = [Header(mentions(names), line, names) for line, cells in top if (names := _trimmed(cells))]
    return max(headers, key=lambda header: (header.matches, len(header.names)), default=Header(0, 0, []))


def given_header(top: list[Row], names: Sequence[str]) -> Header:
    """The user's names, set above the first row that is as wide as they are and does not repeat them."""
    fitting = [
        line
        for line, cells in top
        if len(cells) >= len(names) >= len(_trimmed(cells))
        if list(map(folded, cells[: len(names)])) != list(map(folded, names))
    ]
    # A row of numbers is data even if it does not fit, and is then reported.
    numeric = [line for line, cells in top if any(cells) and not any(map(str.isalpha, "".join(cells)))]
    return Header(len(fitting), min(fitting + numeric, default=1) - 1, list(names))


def _trimmed(cells: list[str]) -> list[str]:
    names = [cell.strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


class Cases:
    """Passes over blank lines, comments, repeated headers and footnotes, and notes each case's line."""

    def __init__(self, where: str, header: Header) -> None:
        self._where, self._names = where, header.names
        self.lines = array("q")
        self.empty_rows: list[int] = []

    def among(self, rows: Iterable[tuple[int, Any]]) -> Iterator[Any]:
        """Each row is a list of cells, or else a whole line that is known to be a case."""
        width, after_gap = len(self._names), False
        notes: list[tuple[int, Any]] = []  # footnotes, unless a case follows them
        for line, cells in rows:
            if isinstance(cells, str):
                filled = width
            elif not (filled := _filled(cells)):
                after_gap = True
                if len(cells) < width or notes:
                    continue
                self.empty_rows.append(len(self.lines))
            elif self._is_header_or_comment(cells, filled):
                continue
            elif filled == 1 and self.lines and self._is_note(cells, after_gap):
                notes.append((line, cells))
                continue
            for note_line, note in notes:
                yield self._case(note_line, note)
            notes.clear()
            after_gap = not filled
            yield self._case(line, cells)

    def _is_header_or_comment(self, cells: list[Any], filled: int) -> bool:
        first = cell_text(cells[0]).strip()
        if first.startswith("#") and (len(cells) < len(self._names) or (filled == 1 and first.startswith("# "))):
            return True
        return first == self._names[0] and _trimmed(list(map(cell_text, cells))) == self._names  # joined files

    def _is_note(self, cells: list[Any], after_gap: bool) -> bool:
        text = cells[0].strip() if isinstance(cells[0], str) else ""
        if len(cells) < len(self._names):
            return any(map(str.isalpha, text)) or (len(text) > 2 and not any(map(str.isdigit, text)))
        # At full width it could be a case with one answer, so it must also stand apart and read like a note.
        return after_gap and len(self._names) > 1 and re.match(r"\W*(sources?|notes?)\b|\*.", text.lower()) is not None

    def _case(self, line: int, cells: Any) -> Any:
        self.lines.append(line)
        if isinstance(cells, str):
            return cells
        width = len(self._names)
        if len(cells) < width or _filled(cells[width:]):
            raise self.ragged(line, len(cells))
        return cells[:width]

    def ragged(self, line: int, cells: int) -> InputError:
        return InputError(
            f"{self._where}:{line}: this row has {cells} cells, but there are {len(self._names)} column names. "
            "Give every row a cell for each column, and quote any text that holds the separator."
        )


def _filled(cells: list[Any]) -> int:
    """How many cells hold something, counted no further than 2."""
    count = 0
    for cell in cells:
        count += cell is not None and (not isinstance(cell, str) or bool(cell.strip()))
        if count == 2:
            break
    return count
