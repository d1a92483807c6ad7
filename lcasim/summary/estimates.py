"""Named estimates out of the records: as a matrix for the summaries, and as the rows of estimates.parquet."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcasim.arrays import Flags, Floats, Integers
from lcasim.columns import PARAMETER
from lcasim.labels import Label
from lcasim.store.design import StoredCondition, StoredModel
from lcasim.store.records import read_labels

ESTIMATE_COLUMNS = ("labels", "estimates", "errors", "at_bound", "fixed")
_MOST_ROWS = 200_000  # made at a time


class Parameters:
    """Numbers a model's parameters: those known in advance, and then others as they first appear."""

    def __init__(self, model: StoredModel) -> None:
        self._positions = {label: position for position, label in enumerate(model.labels)}
        self._known_truth = np.array(model.true_values, float)

    def __len__(self) -> int:
        return len(self._positions)

    @property
    def true_values(self) -> Floats:
        """NaN where there is none."""
        return np.append(self._known_truth, np.full(len(self) - len(self._known_truth), np.nan))

    @property
    def labels(self) -> list[Label]:
        return list(self._positions)

    @property
    def columns(self) -> dict[str, Any]:
        return {
            field.name: pa.array([label[part] for label in self._positions], field.type)
            for part, field in enumerate(PARAMETER)
        }

    def positions(self, labels: pa.ChunkedArray) -> list[Integers]:
        """For each record, the numbers of the parameters that it lists."""
        texts = labels.combine_chunks()
        codes = texts.indices.to_pylist()
        by_code = {code: self._numbered(read_labels(texts.dictionary[code].as_py())) for code in dict.fromkeys(codes)}
        return [by_code[code] for code in codes]

    def _numbered(self, labels: tuple[Label, ...]) -> Integers:
        return np.array([self._positions.setdefault(label, len(self._positions)) for label in labels], int)


class Matrices(NamedTuple):
    """Each is (records, parameters). An estimate that a record does not list is NaN."""

    estimates: Floats
    errors: Floats
    at_bound: Flags
    fixed: Flags


def estimate_matrices(records: pa.Table, parameters: Parameters) -> Matrices:
    records = records.filter(records["labels"].is_valid())
    positions = parameters.positions(records["labels"])
    rows = np.repeat(np.arange(len(records)), list(map(len, positions)))
    columns = np.concatenate([np.zeros(0, int), *positions])
    estimates, errors = np.full((2, len(records), len(parameters)), np.nan)
    at_bound, fixed = np.zeros((2, *estimates.shape), bool)
    for matrix, name in ((estimates, "estimates"), (errors, "errors"), (at_bound, "at_bound")):
        matrix[rows, columns] = _flat(records, name)
    listed = records["fixed"].is_valid().to_numpy()[rows]
    fixed[rows[listed], columns[listed]] = _flat(records, "fixed")
    return Matrices(estimates, errors, at_bound, fixed)


def estimate_rows(records: pa.Table, condition: StoredCondition) -> Iterator[dict[str, Any]]:
    """The columns of estimates.parquet, in slices, keeping the records' order."""
    records = records.select(["replication", "model", "converged", *ESTIMATE_COLUMNS])
    records = records.filter(pc.and_(records["labels"].is_valid(), records["converged"]))
    longest = pc.max(pc.list_value_length(records["estimates"])).as_py()
    if not longest:
        return

    # One small table has every model's parameters, and each estimate is a row number in it.
    tables: list[pa.Table] = []
    rows_of: dict[int, Integers] = {}
    for model in condition.models:
        own = np.flatnonzero(pc.equal(records["model"], model.name).to_numpy())
        parameters, first = Parameters(model), sum(map(len, tables))
        for record, positions in zip(own.tolist(), parameters.positions(records["labels"].take(own)), strict=True):
            rows_of[record] = first + positions
        truth = pa.array(parameters.true_values, from_pandas=True)
        tables.append(pa.table({"model": pa.repeat(model.name, len(truth)), **parameters.columns, "true_value": truth}))
    named = pa.concat_tables(tables).combine_chunks()

    step = max(1, _MOST_ROWS // longest)
    for start in range(0, len(records), step):
        some = records.slice(start, step)
        rows = [rows_of[record] for record in range(start, start + len(some))]
        chosen = named.take(np.concatenate(rows))
        yield {
            "replication": np.repeat(some["replication"].to_numpy(), list(map(len, rows))),
            **dict(zip(chosen.column_names, chosen.columns, strict=True)),
            "estimate": _flat(some, "estimates"),
            "se": _flat(some, "errors"),
        }


def _flat(records: pa.Table, name: str) -> Floats:
    return records[name].combine_chunks().flatten().to_numpy(zero_copy_only=False)
