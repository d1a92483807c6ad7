"""The user's own rows and columns, with further columns added."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcasim.data import writers
from lcasim.data.cells import Cells
from lcasim.data.columns import ReadData
from lcasim.data.file import DataFile
from lcasim.data.source import Decimal, Source, Values, as_arrow
from lcasim.data.writers import Saved
from lcasim.errors import InputError, listing
from lcasim.names import folded
from lcasim.ownership import Outputs

_WRITERS: dict[str, Callable[[Path, list[Saved], Source], None]] = {
    ".csv": writers.write_csv,
    ".xlsx": writers.write_excel,
    ".sav": writers.write_spss,
    ".dta": writers.write_stata,
    ".parquet": writers.write_parquet,
}
_LONGEST_NAME = {".sav": 64, ".dta": 32}
_RESERVED = {
    ".sav": "all and by eq ge gt le lt ne not or to with",
    ".dta": "byte double float if in int long str using with",
}


def check_target(path: Path, inputs: Iterable[Path]) -> Outputs:
    """Refuse a `path` whose format cannot be written, that is an input, or that is not lcasim's to replace."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: give the file one of these endings: {listing(_WRITERS)}.")
    outputs = Outputs(path.parent, inputs)
    outputs.check([path.name])
    return outputs


def save_with(
    file: DataFile, read: ReadData, added: Mapping[str, Any], path: Path, labels: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Write every case and column of a file, and more columns. Returns the name that each added one got.

    Args:
        file: The user's data.
        read: What was read from it, which says which rows are cases.
        added: The further columns, as arrays or lists with an entry for each row of `read`. NaN or None is missing.
            A name that the file already has gets a number, as in class_2.
        path: Where to write. Its ending gives the format. Only a file that lcasim wrote is replaced.
        labels: Descriptions of the added columns, for the formats that keep them.
    """
    outputs = check_target(path, [Path(file.source.where)])
    source, suffix = file.source, path.suffix.lower()
    body = source.load(range(len(source.names)))
    columns = [
        _own_column(file, name, values[read.header_rows :], suffix)
        for name, values in zip(source.names, body.columns, strict=True)
    ]
    for name, values in added.items():
        array = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, from_pandas=True)
        if len(array) != read.rows:
            raise ValueError(f"{name} has {len(array)} values for {read.rows} rows")
        columns.append(Saved(name, array, (labels or {}).get(name)))
    names = _distinct_names([column.name for column in columns], suffix, len(source.names))
    renamed = [f"{old.name} as {new}" for old, new in zip(columns, names, strict=True) if old.name not in (new, "")]
    if renamed:
        logging.getLogger("lcasim").warning("%s has %s.", path, listing(renamed))
    columns = [
        old._replace(name=new, label=old.label or (old.name if old.name != new else None))
        for old, new in zip(columns, names, strict=True)
    ]
    with outputs.writing(path.name) as temporary:
        try:
            _WRITERS[suffix](temporary, columns, replace(source, where=str(path)))
        except pa.ArrowException as error:
            raise InputError(f"{path}: a column does not fit this format ({error}). Save it as Parquet.") from None
    return dict(zip(added, names[len(source.names) :], strict=True))


def _own_column(file: DataFile, name: str, values: Values, suffix: str) -> Saved:
    source, book = file.source, file.source.codebook
    column = Saved(name, values, book.variable_labels.get(name), book.value_labels.get(name, {}))
    ranges = book.missing_ranges.get(name, [])
    if source.suffix == suffix:
        return column._replace(missing_ranges=ranges, format=book.formats.get(name), measure=book.measures.get(name))
    if ranges:  # another format would take the file's own missing codes for answers
        cells = Cells.of(values)
        is_code = cells.within(ranges)[cells.of_row]
        return column._replace(values=[None if code else cell for cell, code in zip(values, is_code, strict=True)])
    keeps_types = suffix == ".csv" or (suffix == ".xlsx" and not source.separator)
    if source.is_grid and not keeps_types and pa.types.is_string(as_arrow(values).type):
        return column._replace(values=_typed(values, file.options.decimal or source.likely_decimal))
    return column


def _typed(values: Values, decimal: Decimal) -> pa.Array:
    """Numbers if nothing is lost by that, as the zeros of 007 or the last digits of a long ID would be."""
    cells = Cells.of(values)
    decimal = cells.evident_decimal or decimal
    numbers = cells.numbers(decimal)
    would_change = cells.matching(r"^[-+]?0\d|^\+|^-?\d{16,}$|^\d+e\d+$") & np.isnan(cells.stored)
    if not cells.evident_decimal:  # 1,250 may be either of two numbers
        would_change |= cells.matching("," if decimal == "." else r"\.") & np.isnan(cells.stored)
    given = ~cells.is_missing
    if not np.isfinite(numbers[given]).all() or would_change[given].any():
        return pc.if_else(cells.is_empty, None, cells.distinct).take(cells.of_row)
    typed = pa.array(numbers, mask=~given)
    is_whole = (numbers[given] % 1 == 0).all() and (np.abs(numbers[given]) < 2**53).all()
    return (typed.cast(pa.int64()) if is_whole else typed).take(cells.of_row)


def _distinct_names(names: list[str], suffix: str, own: int) -> list[str]:
    """Names that the format allows. The first `own` are the user's, which a text file or workbook keeps as they are."""
    distinct = names[:own] if suffix in (".csv", ".xlsx") else []
    taken, longest = set(map(folded, distinct)), _LONGEST_NAME.get(suffix, 1000)
    for name in names[len(distinct) :]:
        if suffix in _LONGEST_NAME:
            name = re.sub(r"[^\w.@#$]+|\.$" if suffix == ".sav" else r"[^A-Za-z0-9_]+", "_", name)
            if not name[:1].isalpha() or name.lower() in _RESERVED[suffix].split():
                name = f"v{name}"
        endings = (f"_{number}" if number > 1 else "" for number in count(1))
        stem = (name or "column").encode()
        candidates = (stem[: longest - len(ending)].decode(errors="ignore") + ending for ending in endings)
        distinct.append(next(candidate for candidate in candidates if folded(candidate) not in taken))
        taken.add(folded(distinct[-1]))
    return distinct
