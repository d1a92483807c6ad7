"""What a folder's tables rest on, so that whole tables are never replaced from checkpoints that have lost some."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lcasim.errors import InputError
from lcasim.store.checkpoints import Checkpoints
from lcasim.store.design import StoredStudy


def tabled_replications(folder: Path) -> dict[frozenset[tuple[str, Any]], int]:
    """How many replications the tables hold, for each set of factor levels."""
    # A study of hooks alone has rows in the second table only.
    for name, counts in (("enumeration", ["replications"]), ("recovery", ["replications", "failed"])):
        try:
            with (folder / f"{name}.parquet").open("rb") as file:
                table = pq.ParquetFile(file).read()
            factors = table.column_names[: table.column_names.index("model")]
            rows = table.group_by([*factors, *counts], use_threads=False).aggregate([]).to_pylist()
        except (OSError, ValueError, KeyError, pa.ArrowException):  # no table, or none of lcasim's
            continue
        if rows:
            return {frozenset((key, row[key]) for key in factors): sum(map(row.get, counts)) for row in rows}
    return {}


def refuse_smaller_tables(folder: Path, study: StoredStudy, checkpoints: Checkpoints) -> None:
    tabled = tabled_replications(folder)
    lost = 0
    for condition in study.conditions:
        held = len(checkpoints.finished(condition.fingerprint))
        lost += max(0, tabled.pop(frozenset(condition.levels.items()), 0) - held)
    # What is left in the tables belongs to levels that the study has dropped.
    lost += max(0, sum(tabled.values()) - checkpoints.total(but={one.fingerprint for one in study.conditions}))
    if lost:
        raise InputError(
            f"The tables in {folder} hold {lost:,} replications that its checkpoints have lost, so they are kept as "
            "they are. Restore the checkpoints, or run the whole study again to redo those."
        )
