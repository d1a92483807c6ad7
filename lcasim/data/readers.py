"""Opens each kind of source, reading no more than its column names."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lcasim.data.delimited import open_delimited
from lcasim.data.grid import MentionCounter
from lcasim.data.source import Body, Codebook, Source, Values
from lcasim.errors import InputError, listing

_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_STATISTICAL = {".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta", ".sas7bdat": "sas7bdat"}


def open_source(data: Any, mentions: MentionCounter, names: Sequence[str], sheet: str | None) -> Source:
    if not isinstance(data, str | Path):
        return _open_memory(data)
    path = Path(data)
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    if suffix in _SPREADSHEETS:
        from lcasim.data.spreadsheets import READ_ERRORS, open_spreadsheet

        with _reading(path, *READ_ERRORS):
            return open_spreadsheet(path, mentions, names, sheet)
    if sheet is not None:
        raise InputError(f"{path}: --sheet is for spreadsheets only. Leave it out.")
    if suffix in _STATISTICAL:
        return _open_statistical(path)
    return _open_parquet(path) if suffix in (".parquet", ".pq") else open_delimited(path, mentions, names)


@contextmanager
def _reading(path: Path, *errors: type[Exception]) -> Iterator[None]:
    caught: tuple[type[Exception], ...] = (OSError, *errors)
    try:
        yield
    except caught as error:
        raise InputError(
            f"{path}: this is not a readable {path.suffix} file ({error}). Check its ending, or save it as CSV."
        ) from None


def _open_parquet(path: Path) -> Source:
    with _reading(path, pa.ArrowException):
        names = pq.read_schema(path).names

    def load(positions: Sequence[int]) -> Body:
        with _reading(path, pa.ArrowException), pq.ParquetFile(path) as file:
            return Body([file.read([names[position]])[0] for position in positions])

    return Source(str(path), [name.strip() for name in names], load, ".parquet")


def _open_statistical(path: Path) -> Source:
    import pyreadstat

    suffix = path.suffix.lower()

    def read(**how: Any) -> Any:
        own_codes = {} if suffix == ".por" else {"user_missing": True}
        reader = getattr(pyreadstat, f"read_{_STATISTICAL[suffix]}")
        with _reading(path, pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError):
            return reader(str(path), output_format="dict", **own_codes, **how)

    _, about = read(metadataonly=True)
    names, missing_ranges = list(about.column_names), dict(about.missing_ranges)

    def load(positions: Sequence[int]) -> Body:
        columns, found = read(usecols=[names[position] for position in positions])
        for name, letters in found.missing_user_values.items():  # Stata's .a to .z are known only once read
            missing_ranges[name] = [{"lo": letter, "hi": letter} for letter in letters]
        return Body([list(columns[names[position]]) for position in positions])

    codebook = Codebook(
        about.column_names_to_labels,
        about.variable_value_labels,
        missing_ranges,
        about.original_variable_types,
        about.variable_measure,
    )
    return Source(str(path), names, load, f".{_STATISTICAL[suffix]}", codebook=codebook)


def _open_memory(data: Any) -> Source:
    is_polars = not isinstance(data, Mapping) and hasattr(data, "collect_schema")
    if isinstance(data, Mapping):
        names = list(data)
    elif is_polars:
        names = list(data.collect_schema())
    elif hasattr(data, "column_names") or hasattr(data, "columns"):
        names = list(data.column_names if hasattr(data, "column_names") else data.columns)
    else:
        raise InputError(f"A {type(data).__name__} has no named columns. Give a path, an Arrow table or a data frame.")

    def load(positions: Sequence[int]) -> Body:
        wanted = [names[position] for position in positions]
        frame = data.lazy().select(wanted).collect() if is_polars else data  # a lazy frame computes only these
        columns = [_values(frame[name]) for name in wanted]
        if len(lengths := set(map(len, columns))) > 1:
            raise InputError(
                f"the data: the columns have different lengths, {listing(sorted(lengths))}. Make them equal."
            )
        return Body(columns)

    return Source("the data", [str(name).strip() for name in names], load)


def _values(column: Any) -> Values:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    if hasattr(column, "to_arrow"):  # polars, where only an Enum's order is meant
        array = column.to_arrow()
        if not pa.types.is_dictionary(array.type):
            return array
        if type(column.dtype).__name__ != "Enum":
            return array.cast(pa.string())
        return pa.DictionaryArray.from_arrays(array.indices, array.dictionary, ordered=True)
    if hasattr(column, "cat") and hasattr(column.cat.categories, "mid"):  # the intervals that pandas.cut makes
        column = column.cat.rename_categories(str)
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # numbers and text in one column
        return list(column.astype(object).where(column.notna(), None) if hasattr(column, "notna") else column)
