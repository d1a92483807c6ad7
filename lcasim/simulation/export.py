"""Replications' data sets as files: one alone, or many with the list that Mplus's external Monte Carlo takes."""

import csv
import logging
import re
import textwrap
from math import isnan
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from lcasim.errors import InputError, LcasimError
from lcasim.files import spreadsheet_text
from lcasim.hooks import HookError
from lcasim.ownership import Outputs
from lcasim.progress import progress_bar
from lcasim.simulation.data_tables import data_table
from lcasim.study.condition import Condition

LIST, NAMES, MPLUS_INPUT = "replist.dat", "names.txt", "mplus.inp"
MAX_DATA_SETS = 10_000

_MISSING = "."


def read_replications(text: str) -> range:
    parts = re.fullmatch(r"(\d{1,9})(?:\s*[-:]\s*(\d{1,9}))?", text.strip())
    numbers = range(int(parts[1]), int(parts[2] or parts[1]) + 1) if parts else range(0)
    if not numbers or numbers[0] < 1:
        raise InputError(f"--replication {text}: give a number from 1, or a rising range such as 1-500.")
    if len(numbers) > MAX_DATA_SETS:
        raise InputError(f"--replication {text}: the limit is {MAX_DATA_SETS:,} data sets in a folder. Split them.")
    return numbers


def write_data(table: pa.Table, path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--out {path}: the ending decides the format. Use .csv or .parquet, or none for a folder.")
    _write(table, Outputs(path.parent), path.name)


def write_data_sets(condition: Condition, numbers: range, folder: Path, ending: str, progress: bool = False) -> int:
    """Returns how many were written. A replication whose transform fails is left out, as a run leaves it out."""
    outputs = Outputs(folder)
    names = {number: f"rep{number}.{ending}" for number in numbers}
    outputs.check([*names.values(), LIST, NAMES, MPLUS_INPUT])
    written: list[str] = []
    columns: list[str] = []
    with progress_bar(len(numbers), "generate" if progress else None, "data set", delay=2) as bar:
        for number, name in names.items():
            bar.update()
            try:
                table = data_table(condition, number)
            except HookError as error:
                logging.getLogger("lcasim").warning("Replication %s is left out: %s.", number, error)
                outputs.remove(name)
                continue
            table = _numeric(table, condition) if ending == "dat" else table
            columns = columns or table.column_names
            if sorted(columns) != sorted(table.column_names):
                raise LcasimError(f"{condition.transform} gave replication {number} other columns. Keep them alike.")
            _write(table.select(columns), outputs, name)
            written.append(name)
    if not written:
        raise LcasimError(f"{condition.transform} failed in every replication, so nothing was written.")
    outputs.write(LIST, "".join(f"{name}\n" for name in written))
    outputs.write(NAMES, "".join(f"{name}\n" for name in columns))
    if ending == "dat":
        outputs.write(MPLUS_INPUT, _mplus_input(columns))
    else:
        outputs.remove(MPLUS_INPUT)
    return len(written)


def _write(table: pa.Table, outputs: Outputs, name: str) -> None:
    if name.lower().endswith(".parquet"):
        outputs.write(name, table)
        return
    rows = (row for batch in table.to_batches(10_000) for row in zip(*batch.to_pydict().values(), strict=True))
    with outputs.writing(name) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        if name.endswith(".dat"):
            file.writelines(" ".join(map(_free_format, row)) + "\n" for row in rows)
            return
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(spreadsheet_text, table.column_names))
        writer.writerows([spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def _free_format(value: float | None) -> str:
    return _MISSING if value is None or isnan(value) else repr(value).removesuffix(".0")


def _numeric(table: pa.Table, condition: Condition) -> pa.Table:
    """A text covariate becomes the dummies that the models use."""
    texts = {one.name: one for one in condition.population.covariates if one.is_text}
    columns: dict[str, pa.ChunkedArray] = {}
    for name, values in zip(table.column_names, table.columns, strict=True):
        try:
            if name in texts:
                dummies = zip(texts[name].columns, texts[name].values[1:], strict=True)
                columns |= {dummy: pc.equal(values, level).cast(pa.float64()) for dummy, level in dummies}
            else:
                columns[name] = values.cast(pa.float64())
        except pa.ArrowException:
            raise InputError(f"The column {name} is not numeric, as a .dat file must be. Add --format csv.") from None
    return pa.table(columns)


def _mplus_input(columns: list[str]) -> str:
    """The commands that read the data sets. Mplus takes few characters in a name, and 90 in a line."""
    names: dict[str, str] = {}
    for place, column in enumerate(columns, 1):
        name = re.sub(r"\W", "_", column, flags=re.ASCII)[:32]
        while not name[:1].isalpha() or name.lower() in names:
            name = f"v{place}_{name}"
        names[name.lower()] = name
    listed = textwrap.fill(" ".join(names.values()), 80, initial_indent="    ", subsequent_indent="    ")
    return (
        f"DATA:\n  FILE = {LIST};\n  TYPE = MONTECARLO;\nVARIABLE:\n  NAMES =\n{listed};\n  MISSING = {_MISSING};\n"
        "  ! Add USEVARIABLES, the variables' types and CLASSES, and then ANALYSIS and MODEL.\n"
    )
