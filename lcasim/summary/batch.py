"""Records as the tallies take them."""

from math import nan
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcasim.arrays import Flags, Floats
from lcasim.selection.criteria import CRITERIA, Terms
from lcasim.store.design import StoredModel


class Batch:
    """One model's records in some whole replications, sorted by replication and then class count."""

    def __init__(self, records: pa.Table, model: StoredModel) -> None:
        self._records = records = records.filter(pc.equal(records["model"], model.name))
        classes, replications = _numbers(records["classes"]), records["replication"].to_numpy()
        self._converged = _numbers(records["converged"]) == 1
        self._at_true_count = np.isnan(classes) if model.true_classes is None else classes == model.true_classes

        self._in_grid = np.isin(classes, model.classes)
        numbers, rows = np.unique(replications[self._in_grid], return_inverse=True)
        self._cells = rows, np.searchsorted(model.classes, classes[self._in_grid])
        self._shape = len(numbers), len(model.classes)
        self.tried: Flags = self.grid("model") == 1
        self.converged: Flags = self.grid("converged") == 1

    def grid(self, name: str) -> Floats:
        """(replications, class counts), with NaN for null and for a fit that was not tried. Text counts as 1 or 0."""
        values, grid = self._records[name], np.full(self._shape, np.nan)
        grid[self._cells] = _numbers(values.is_valid() if values.type == pa.string() else values)[self._in_grid]
        return grid

    def at_true_count(self, *columns: str) -> pa.Table:
        """Of the converged fits with the true number of classes, or of a hook's calls that returned."""
        return self._records.select(columns).filter(self._converged & self._at_true_count)

    def entries(self, column: str, at_true_count: bool = False) -> list[dict[str, Any]]:
        """All that the converged fits list in a column."""
        wanted = self._converged & self._at_true_count if at_true_count else self._converged
        return self._records[column].filter(wanted).combine_chunks().flatten().to_pylist()


def with_criteria(records: pa.Table) -> pa.Table:
    """Adds a column for each criterion that the records lack, so that a new one applies to every stored run."""
    figures = (_numbers(records[name]).tolist() for name in ("loglik", "parameters", "n", "uncertainty"))
    terms = [Terms(-2 * loglik, p, n or nan, en) for loglik, p, n, en in zip(*figures, strict=True)]
    for name, criterion in CRITERIA.items():
        if name not in records.schema.names:
            values = np.fromiter(map(criterion, terms), float, len(terms))
            records = records.append_column(name, pa.array(values, mask=np.isnan(values)))
    return records


def _numbers(values: pa.ChunkedArray) -> Floats:
    return values.cast(pa.float64()).to_numpy()
