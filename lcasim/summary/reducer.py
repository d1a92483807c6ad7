"""Reduces records to the summary tables, a batch at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcasim.columns import with_factors
from lcasim.store.checkpoints import Checkpoints
from lcasim.store.design import StoredCondition, StoredStudy
from lcasim.summary.batch import Batch, with_criteria
from lcasim.summary.tables import table_of
from lcasim.summary.tallies import TALLIES, Tally

MOST_FAILURES_LISTED = 20
_MOST_CAUSES = 1000

Keep: TypeAlias = Callable[[StoredCondition, pa.Table], None]


class Failure(NamedTuple):
    condition: StoredCondition
    replication: int
    model: str
    classes: int | None
    problem: str


@dataclass
class Summary:
    study: StoredStudy
    finished: list[int]  # replications, for each condition
    tables: dict[str, pa.Table] = field(default_factory=dict)
    problems: Counter[str] = field(default_factory=Counter)  # fits, by cause
    failures: list[Failure] = field(default_factory=list)  # the first few fits that did not converge
    crashed: int = 0  # replications that are missing because their workers died

    @property
    def partial(self) -> bool:
        return sum(self.finished) < self.study.planned

    @property
    def progress(self) -> str:
        complete = self.finished.count(self.study.replications)
        return (
            f"{'Partial run' if self.partial else 'Complete'}: {sum(self.finished):,} of {self.study.planned:,} "
            f"replications, with {complete:,} of {len(self.finished):,} conditions finished."
        )


def reduce_study(
    study: StoredStudy, checkpoints: Checkpoints, tallies: Mapping[str, type[Tally]] = TALLIES, keep: Keep | None = None
) -> Summary:
    """Makes a table for each of `tallies`. `keep` is given every batch of records, with its criteria."""
    summary = Summary(study, [0] * len(study.conditions))
    parts = {name: [with_factors(study.factors, kind.schema).empty_table()] for name, kind in tallies.items()}
    batches = checkpoints.batches([(condition.fingerprint, study.replications) for condition in study.conditions])
    for place, own in groupby(batches, itemgetter(0)):
        for name, table in _reduce_condition(summary, place, (records for _, records in own), tallies, keep):
            parts[name].append(table)
    summary.tables = {name: pa.concat_tables(tables).combine_chunks() for name, tables in parts.items()}
    return summary


def _reduce_condition(
    summary: Summary, place: int, batches: Iterable[pa.Table], kinds: Mapping[str, type[Tally]], keep: Keep | None
) -> Iterable[tuple[str, pa.Table]]:
    condition = summary.study.conditions[place]
    tallies = [{name: kind(condition, model) for name, kind in kinds.items()} for model in condition.models]
    for records in batches:
        records = _in_design_order(records, condition)
        _note_problems(summary, condition, records)
        if condition.format > 1:  # format 1 counted them as failed fits, and its tables stay as they were published
            summary.crashed += _replication_count(records.filter(records["crashed"]))
            records = records.filter(pc.invert(records["crashed"]))
        summary.finished[place] += _replication_count(records)
        if not kinds or not len(records):
            continue
        records = with_criteria(records)
        if keep:
            keep(condition, records)
        for model, own in zip(condition.models, tallies, strict=True):
            batch = Batch(records, model)
            for tally in own.values():
                tally.add(batch)
    if not summary.finished[place]:
        return
    for model, own in zip(condition.models, tallies, strict=True):
        for name, tally in own.items():
            for figures in tally.results(summary.finished[place]):
                columns = figures | {"model": model.name}
                yield name, table_of(summary.study.factors, condition.levels, tally.schema, columns)


def _replication_count(records: pa.Table) -> int:
    return len(records["replication"].unique())


def _in_design_order(records: pa.Table, condition: StoredCondition) -> pa.Table:
    models = pc.index_in(records["model"], pa.array([model.name for model in condition.models]))
    return records.take(np.lexsort([key.to_numpy() for key in (records["classes"], models, records["replication"])]))


def _note_problems(summary: Summary, condition: StoredCondition, records: pa.Table) -> None:
    troubled = records.select(["replication", "model", "classes", "problem", "converged"])
    troubled = troubled.filter(troubled["problem"].is_valid())
    for entry in troubled["problem"].value_counts().to_pylist():
        for cause in entry["values"].split("; "):
            known = cause in summary.problems or len(summary.problems) < _MOST_CAUSES
            summary.problems[cause if known else "other causes"] += entry["counts"]
    failed = troubled.filter(pc.invert(troubled["converged"])).drop_columns("converged")
    room = MOST_FAILURES_LISTED - len(summary.failures)
    summary.failures += [Failure(condition, **row) for row in failed.slice(0, room).to_pylist()]
