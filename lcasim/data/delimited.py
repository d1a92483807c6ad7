"""Text files: CSV, TSV and columns set apart by spaces."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from lcasim.data.grid import HEADER_SEARCH_ROWS, Cases, Header, MentionCounter, Row, find_header, given_header
from lcasim.data.source import Body, Source
from lcasim.errors import InputError
from lcasim.files import read_text

MAX_FILE_BYTES = 2 * 2**30

_SEPARATORS = (",", ";", "\t", "|", " ")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_BATCH_CELLS = 1_000_000


def open_delimited(path: Path, mentions: MentionCounter, names: Sequence[str]) -> Source:
    """The separator is the one under which the wanted columns appear. `names` stands in for a header."""
    text = read_text(path, MAX_FILE_BYTES).rstrip("\x1a")  # old programs end a file with Ctrl-Z
    tops = {separator: _top(text, separator) for separator in _SEPARATORS}
    headers = {mark: given_header(top, names) if names else find_header(top, mentions) for mark, top in tops.items()}
    widths = {mark: len(header.names) for mark, header in headers.items()}
    widths[" "] = min(widths[" "], 2)  # names hold spaces more often than the other marks
    separator = max(headers, key=lambda mark: (headers[mark].matches, widths[mark]))
    wrapped = bool(names) and not headers[separator].matches
    if wrapped:
        separator = max(tops, key=lambda mark: sum(len(cells) for _, cells in tops[mark]))
    header = Header(0, 0, list(names)) if wrapped else headers[separator]
    if not header.names or not text.strip():
        raise InputError(f"{path}: the file is empty. Check the path.")
    if not names:
        header = _completed(header, tops[separator])
    load = partial(_load, str(path), text, separator, header, wrapped)
    return Source(str(path), header.names, load, path.suffix.lower(), separator, is_grid=True)


def _completed(header: Header, top: list[Row]) -> Header:
    """With the line on which it ends, since a name may hold line breaks, and a heading for any row names."""
    own = next(cells for line, cells in top if line == header.line)
    body = [cells for line, cells in top if line > header.line and cells]
    names = ["", *header.names] if _has_row_names(body, len(header.names)) else header.names
    return header._replace(line=header.line + len(re.findall(r"\r\n?|\n", " ".join(own))), names=names)


def _has_row_names(body: list[list[str]], width: int) -> bool:
    """R's write.table starts each row with a unique name that has no heading."""
    first = [cells[0] for cells in body]
    return (
        all(len(cells) == width + 1 and cells[-1] for cells in body)
        and len(set(first)) == len(first) > 2
        and first[0] == "1"
    )


def _top(text: str, separator: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(csv.Error):  # perhaps the wrong separator; with the right one, the full reading reports it
        rows.extend(islice(_rows(text, separator), HEADER_SEARCH_ROWS))
    return rows


def _load(where: str, text: str, separator: str, header: Header, wrapped: bool, positions: Sequence[int]) -> Body:
    cases, width = Cases(where, header), len(header.names)
    rows = _rows(text, separator, None if wrapped else header)
    records = cases.among(_unwrapped(where, rows, width) if wrapped else rows)
    parts = []
    try:
        while batch := list(islice(records, 1 + _BATCH_CELLS // width)):
            parts.append(_parsed(batch, separator, width, positions, cases))
    except csv.Error as error:
        raise InputError(f"{where}: {error}. Close each quotation mark, or remove it.") from None
    columns = [
        pa.chunked_array([chunk for part in parts for chunk in part[str(position)].chunks], pa.string())
        for position in positions
    ]
    return Body(columns, np.array(cases.lines), cases.empty_rows)


def _parsed(batch: list[Any], separator: str, width: int, positions: Sequence[int], cases: Cases) -> pa.Table:
    """The wanted cells of the last cases, which are whole lines or lists of cells."""
    content = "\n".join(
        row if isinstance(row, str) else separator.join('"' + cell.replace('"', '""') + '"' for cell in row)
        for row in batch
    ).encode()
    wanted, misfits = [str(position) for position in positions], []

    def note_misfit(row: Any) -> str:
        misfits.append(row)
        return "skip"

    table = pyarrow.csv.read_csv(
        pa.BufferReader(content + b"\n"),
        pyarrow.csv.ReadOptions(
            use_threads=False, block_size=len(content) + 1, column_names=list(map(str, range(width)))
        ),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=note_misfit),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted),
    )
    if misfits:
        raise cases.ragged(cases.lines[misfits[0].number - 1 - len(batch)], misfits[0].actual_columns)
    if len(table) != len(batch):
        raise csv.Error(f"a quotation mark is left open after line {cases.lines[-len(batch)] - 1}")
    return table


def _rows(text: str, separator: str, header: Header | None = None) -> Iterator[tuple[int, Any]]:
    """Each row's line and cells. Given a header, only the rows below it, and ordinary ones are left as whole lines."""
    lines: Iterator[str] = (match[0] for match in _LINE.finditer(text))
    if separator == " ":
        lines = (" ".join(line.split()) + "\n" for line in lines)
    number, width = (header.line, len(header.names)) if header else (0, 0)
    lines = islice(lines, number, None)
    padding, padded_quote = f'{separator} \t"\r\n', f'{separator} "'
    not_cases = ("#", next(filter(None, header.names))) if header else ()
    for line in lines:
        number += 1
        inner = line.strip(padding)
        is_ordinary = header and line.count(separator) == width - 1 and separator in inner
        if is_ordinary and not (inner.startswith(not_cases) or line.count('"') % 2 or padded_quote in line):
            yield number, line.rstrip("\r\n")
            continue
        reader = csv.reader(chain([line], lines), delimiter=separator, skipinitialspace=True)
        try:
            cells = next(reader)
            if reader.line_num > 1 and _swallows_a_row(cells, separator, width):
                raise csv.Error("a quotation mark is left open")
        except csv.Error as error:
            raise csv.Error(f"line {number}: {error}") from None
        yield number, cells
        if header is None:
            width = len(cells) or width
        number += reader.line_num - 1


def _swallows_a_row(cells: list[str], separator: str, width: int) -> bool:
    """Whether a cell of several lines holds a whole line that looks like a row."""
    inner_lines = (line for cell in cells for line in cell.splitlines(keepends=True)[1:] if line[-1] in "\r\n")
    return width > 1 and any(line.count(separator) == width - 1 for line in inner_lines)


def _unwrapped(where: str, rows: Iterable[Row], width: int) -> Iterator[Row]:
    """As in Mplus, a record may go on over several lines. Each must end where a line does."""
    first_line = 0
    record: list[str] = []
    for line, cells in rows:
        if not record:
            first_line = line
        record += cells[:-1] if cells[-1:] == [""] else cells
        if len(record) > width:
            break
        if len(record) == width:
            yield first_line, record
            record = []
    if record:
        raise InputError(
            f"{where}:{first_line}: --names gives {width} names, but the row that starts here has {len(record)} cells. "
            "Name them all."
        )
    logging.getLogger("lcasim").warning("%s: no line has %d values, so each case takes several lines.", where, width)
