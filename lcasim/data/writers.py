"""Columns written in each format that people take their data back to."""

import csv
import datetime
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from lcasim.data.cells import Cells
from lcasim.data.source import Source, Values, as_arrow, cell_text
from lcasim.errors import InputError
from lcasim.files import spreadsheet_text

_EXCEL_ROWS, _EXCEL_COLUMNS = 1_048_576, 16_384
_BATCH_ROWS = 10_000


class Saved(NamedTuple):
    name: str
    values: Values
    label: str | None = None
    value_labels: Mapping[Any, str] = {}
    # These three are set only if the format is the source's own.
    missing_ranges: Sequence[Mapping[str, Any]] = ()
    format: str | None = None
    measure: str | None = None


def _rows(columns: list[Saved]) -> Iterator[Sequence[Any]]:
    yield [column.name for column in columns]
    for first in range(0, len(columns[0].values), _BATCH_ROWS):
        parts = [column.values[first : first + _BATCH_ROWS] for column in columns]
        yield from zip(*(part if isinstance(part, list) else part.to_pylist() for part in parts), strict=True)


def write_csv(path: Path, columns: list[Saved], source: Source) -> None:
    """With a semicolon and decimal commas if the source has them. The byte-order mark makes Excel read UTF-8."""
    separator = ";" if source.separator == ";" else ","
    texts = [_csv_texts(column.values, source) for column in columns]
    named = [Saved(spreadsheet_text(column.name), values) for column, values in zip(columns, texts, strict=True)]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(_rows(named))


def _csv_texts(values: Values, source: Source) -> pa.Array:
    cells = Cells.of(values)
    texts = list(map(cell_text, cells.distinct.to_pylist()))
    if not cells.is_text:
        texts = [text.replace(".", source.likely_decimal) for text in texts]
    else:
        is_harmless = cells.matching(r"^([^-+=@\t\r]|[-+]?[\d.,]*$)")
        texts = [text if plain else spreadsheet_text(text) for text, plain in zip(texts, is_harmless, strict=True)]
    return pa.array(texts, pa.string()).take(cells.of_row)


def write_excel(path: Path, columns: list[Saved], source: Source) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if len(columns[0].values) >= _EXCEL_ROWS or len(columns) > _EXCEL_COLUMNS:
        raise InputError(f"{source.where}: a sheet holds {_EXCEL_ROWS:,} rows of {_EXCEL_COLUMNS:,} cells. Use .csv.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Data")

    def cell(value: Any) -> Any:
        if value is None or (isinstance(value, float | int | Decimal) and abs(float(value)) < 1e15):
            return value
        if isinstance(value, float) and not math.isinf(value):
            return None if math.isnan(value) else value
        if isinstance(value, datetime.date | datetime.time | datetime.timedelta) and not getattr(value, "tzinfo", None):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", str(value)))
        text.data_type = "s"  # never a formula
        return text

    for row in _rows(columns):
        sheet.append(list(map(cell, row)))
    book.save(path)


def write_parquet(path: Path, columns: list[Saved], source: Source) -> None:
    """Labels go into each field's metadata."""
    arrays, fields = [as_arrow(column.values) for column in columns], []
    for column, array in zip(columns, arrays, strict=True):
        value_labels = {cell_text(value): label for value, label in column.value_labels.items()}
        about = {"label": column.label, "value_labels": value_labels and json.dumps(value_labels)}
        fields.append(pa.field(column.name, array.type, metadata={key: text for key, text in about.items() if text}))
    pq.write_table(pa.Table.from_arrays(arrays, schema=pa.schema(fields)), path)


def write_spss(path: Path, columns: list[Saved], source: Source) -> None:
    ranges = {
        column.name: [span["lo"] if span["lo"] == span["hi"] else dict(span) for span in column.missing_ranges]
        for column in columns
        if column.missing_ranges
    }
    measures = {column.name: column.measure for column in columns if column.measure}
    _write_statistical("sav", path, columns, source, missing_ranges=ranges, variable_measure=measures)


def write_stata(path: Path, columns: list[Saved], source: Source) -> None:
    """Stata labels whole numbers only."""
    letters = {column.name: [span["lo"] for span in column.missing_ranges] for column in columns}
    labelled = []
    for column in columns:
        labels: dict[str | int, str] = {}
        for value, label in column.value_labels.items():
            if isinstance(value, str) and value in letters[column.name]:
                labels[value] = label
            elif not isinstance(value, str) and value % 1 == 0:
                labels[int(value)] = label
        labelled.append(column._replace(value_labels=labels))
    own_codes = {name: codes for name, codes in letters.items() if codes}
    _write_statistical("dta", path, labelled, source, missing_user_values=own_codes)


def _write_statistical(kind: str, path: Path, columns: list[Saved], source: Source, **more: Any) -> None:
    import polars  # pyreadstat writes only from a data frame
    import pyreadstat

    series = [
        polars.Series(column.name, column.values, polars.Object)
        if column.name in more.get("missing_user_values", ())
        else polars.Series(column.name, _storable(column.values))
        for column in columns
    ]
    try:
        getattr(pyreadstat, f"write_{kind}")(
            polars.DataFrame(series),
            str(path),
            column_labels={column.name: column.label for column in columns if column.label},
            variable_value_labels={column.name: dict(column.value_labels) for column in columns if column.value_labels},
            variable_format={column.name: column.format for column in columns if column.format},
            **more,
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"{source.where}: the data do not fit this format ({error}). Save them as .csv.") from None


def _storable(values: Values) -> pa.Array | pa.ChunkedArray:
    """As doubles, dates or text. Whole numbers that a double would round become text."""
    array = as_arrow(values)
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    if pa.types.is_date(array.type) or pa.types.is_time(array.type) or pa.types.is_timestamp(array.type):
        return array
    if not (pa.types.is_string(array.type) or pa.types.is_large_string(array.type)):
        try:
            return array.cast(pa.float64())
        except pa.ArrowException:
            pass
    return array.cast(pa.string()).fill_null("")
