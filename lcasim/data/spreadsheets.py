"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, CellError

from lcasim.data.grid import HEADER_SEARCH_ROWS, Cases, Header, MentionCounter, find_header, given_header
from lcasim.data.source import Body, Source, cell_text
from lcasim.errors import InputError, listing, suggestion

READ_ERRORS = (CalamineError, zipfile.BadZipFile)

_LONGEST_GAP = 1000  # of empty rows that still count as cases without answers
_LAST_CELL = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


class _Sheet(NamedTuple):
    rows: Callable[[], Iterable[Sequence[Any]]]  # from the sheet's first row on, with None for an empty cell
    first_column: int = 0
    merged: Sequence[tuple[tuple[int, int], tuple[int, int]]] = ()  # first and last row and column, from 0


def open_spreadsheet(path: Path, mentions: MentionCounter, names: Sequence[str], sheet: str | None) -> Source:
    """The sheet is the one that has the wanted columns, unless `sheet` gives its title or number."""
    book = CalamineWorkbook.from_path(str(path))
    titles = [title for title in book.sheet_names if sheet is None or title.casefold() == sheet.casefold()]
    if not titles and sheet and sheet.isdecimal() and int(sheet):
        titles = book.sheet_names[int(sheet) - 1 : int(sheet)]
    if not titles:
        raise InputError(f"{path}: there is no sheet {sheet}. {suggestion(sheet or '', book.sheet_names)}")
    sheets = _streamed(path, titles) if _is_sparse(path) else {title: _loaded(path, book, title) for title in titles}
    headers = {}
    for title, found in sheets.items():
        lines = enumerate(islice(found.rows(), HEADER_SEARCH_ROWS), 1)
        top = [(line, list(map(cell_text, cells))) for line, cells in lines]
        headers[title] = given_header(top, names) if names else find_header(top, mentions)
    matches = {title: min(header.matches, 1) if names else header.matches for title, header in headers.items()}
    title, *rivals = (title for title in sheets if matches[title] == max(matches.values()))
    if rivals and matches[title]:
        raise InputError(
            f"{path}: the sheets {listing([title, *rivals])} all have these columns. Choose one with --sheet."
        )
    where = f"{path} [{title}]"
    load = partial(_load, where, sheets[title], headers[title])
    return Source(where, headers[title].names, load, path.suffix.lower(), is_grid=True)


def _loaded(path: Path, book: CalamineWorkbook, title: str) -> _Sheet:
    knows_merges = path.suffix.lower() != ".ods"
    sheet = book.get_sheet_by_name(title, load_merged_cells=knows_merges)
    if sheet.start is None:
        return _Sheet(list)

    def rows() -> Iterator[list[Any]]:
        for cells in sheet.iter_rows(preserve_errors=True, empty_as_none=True):
            if CellError in set(map(type, cells)):
                yield [cell.value if isinstance(cell, CellError) else cell for cell in cells]
            else:
                yield cells

    return _Sheet(rows, sheet.start[1], sheet.merged_cell_ranges if knows_merges else ())


def _is_sparse(path: Path) -> bool:
    """Whether a stray cell lies far from the rest. Calamine would hold the whole rectangle in memory."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return False
    with zipfile.ZipFile(path) as archive:
        for part in archive.infolist():
            with archive.open(part) as content:
                if last := _LAST_CELL.search(content.read(4096)):
                    columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last[1])))
                    if columns * int(last[2]) > max(part.file_size, 1_000_000):
                        return True
    return False


def _streamed(path: Path, titles: Sequence[str]) -> dict[str, _Sheet]:
    from openpyxl import load_workbook

    sheets = [sheet for sheet in load_workbook(path, read_only=True, data_only=True) if sheet.title in titles]
    for sheet in sheets:
        sheet.reset_dimensions()
    return {sheet.title: _Sheet(partial(sheet.iter_rows, values_only=True)) for sheet in sheets}


def _load(where: str, sheet: _Sheet, header: Header, positions: Sequence[int]) -> Body:
    cases = Cases(where, header)
    columns: list[list[Any]] = [[] for _ in positions]
    for cells in cases.among(_rows_below(sheet, header)):
        for column, position in zip(columns, positions, strict=True):
            column.append(cells[position])
    last_line = cases.lines[-1] if cases.lines else 0
    merged = {
        column - sheet.first_column: top + 1
        for (top, left), (_, right) in reversed(sheet.merged)
        if header.line <= top < last_line
        for column in range(left, right + 1)
    }
    return Body(list(columns), np.array(cases.lines), cases.empty_rows, merged)


def _rows_below(sheet: _Sheet, header: Header) -> Iterator[tuple[int, list[Any]]]:
    """At the header's width, as cells under no heading belong to no column."""
    width, previous = len(header.names), header.line
    for line, whole in islice(enumerate(sheet.rows(), 1), header.line, None):
        cells = list(whole[:width])
        if cells.count(None) < len(cells):
            yield from ((empty, [None] * width) for empty in range(previous + 1, line)[:_LONGEST_GAP])
            yield line, cells + [None] * (width - len(cells))
            previous = line
