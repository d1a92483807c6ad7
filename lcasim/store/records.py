"""What a replication hands back, and the table in which it is kept: a row for each fit."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lcasim.arrays import Flags, Floats
from lcasim.labels import Label


class NamedEstimates(NamedTuple):
    labels: tuple[Label, ...]
    values: Floats  # NaN where there is none
    errors: Floats  # likewise
    at_bound: Flags
    fixed: Flags | None = None  # by a constraint, or to identify the model


class NamedTest(NamedTuple):
    test: str
    variable: str | None
    covariate: str | None
    p: float | None


@dataclass
class Record:
    """One fit, or one call of a hook, which has no `classes`. Every replication gives at least one record.

    Estimates, tests and classification count only where the figure `converged` is true.
    """

    model: str
    figures: dict[str, Any]  # by the names in FIGURES. One that is left out is null, and any other is ignored.
    estimates: NamedEstimates | None = None  # at the model's true class count
    tests: Sequence[NamedTest] = ()
    parts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # CLASSIFIED figures of a wave or attribute


CLASSIFIED = {
    "well_classified": pa.bool_(),
    "wc_subjects": pa.float64(),
    "accuracy": pa.float64(),
    "confusion": pa.list_(pa.list_(pa.int64())),
}
FIGURES = {
    **dict.fromkeys(("classes", "n", "parameters", "starts", "starts_at_best"), pa.int64()),
    **dict.fromkeys(("converged", "improper"), pa.bool_()),
    **dict.fromkeys(("loglik", "uncertainty", "entropy", "smallest_class"), pa.float64()),  # uncertainty is EN
    **dict.fromkeys(("lmr_p", "vlmr_p", "lmr_mean", "lmr_sd", "blrt_p"), pa.float64()),
    **dict.fromkeys(("blrt_draws", "blrt_exceeded"), pa.int64()),
    "problem": pa.string(),
    **CLASSIFIED,
}
_REPEATED_TEXT = pa.dictionary(pa.int32(), pa.string())
_TEST = pa.struct({"test": pa.string(), "variable": pa.string(), "covariate": pa.string(), "p": pa.float64()})

# A column may be added without a new format, since it reads as null in the parts that lack it.
RECORDS = pa.schema(
    {
        "condition": _REPEATED_TEXT,  # its fingerprint
        "replication": pa.int64(),
        "crashed": pa.bool_(),  # its worker died. A later attempt takes its place.
        "model": pa.string(),
        **FIGURES,
        "parts": pa.list_(pa.struct({"part": pa.string(), **CLASSIFIED})),
        "tests": pa.list_(_TEST),
        "labels": _REPEATED_TEXT,  # of the next four lists' entries, as JSON
        "estimates": pa.list_(pa.float64()),
        "errors": pa.list_(pa.float64()),
        "at_bound": pa.list_(pa.bool_()),
        "fixed": pa.list_(pa.bool_()),  # null where none is
    }
)


def records_table(condition: str, replications: Mapping[int, Sequence[Record]], crashed: bool = False) -> pa.Table:
    """`condition` is its fingerprint, and `replications` holds the records by replication number."""
    records = [record for own in replications.values() for record in own]
    estimates = [record.estimates for record in records]
    columns = {
        "condition": [condition] * len(records),
        "replication": [number for number, own in replications.items() for _ in own],
        "crashed": [crashed] * len(records),
        "model": [record.model for record in records],
        **{name: [record.figures.get(name) for record in records] for name in FIGURES},
        "parts": [[{"part": part, **figures} for part, figures in record.parts.items()] for record in records],
        "tests": [[test._asdict() for test in record.tests] for record in records],
        "labels": [named and labels_text(named.labels) for named in estimates],
        "estimates": [named and np.asarray(named.values, float) for named in estimates],
        "errors": [named and np.asarray(named.errors, float) for named in estimates],
        "at_bound": [named and np.asarray(named.at_bound, bool) for named in estimates],
        "fixed": [named and _unless_all_false(named.fixed) for named in estimates],
    }
    return pa.table(columns, RECORDS)


def _unless_all_false(flags: Flags | None) -> Flags | None:
    return flags if flags is not None and flags.any() else None


def with_every_column(records: pa.Table) -> pa.Table:
    for column in RECORDS:
        if column.name not in records.schema.names:
            records = records.append_column(column, pa.nulls(len(records), column.type))
    return records


@lru_cache(maxsize=256)
def labels_text(labels: tuple[Label, ...]) -> str:
    return json.dumps(labels, separators=(",", ":"), default=int)


@lru_cache(maxsize=256)
def read_labels(text: str) -> tuple[Label, ...]:
    return tuple(Label(*label) for label in json.loads(text))
