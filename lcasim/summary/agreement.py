"""Published figures beside a run's own, with the gap in Monte Carlo standard errors."""

from collections.abc import Iterator
from math import copysign, inf, sqrt
from typing import Any

import pyarrow as pa

from lcasim.columns import own_name, with_factors
from lcasim.summary.reducer import Summary

AGREEMENT_LIMIT = 3.0  # Monte Carlo standard errors

_RATES = ("percent", "wc_replications", "coverage", "power")
_COLUMNS = pa.schema(
    {
        **dict.fromkeys(("model", "table", "row", "measure"), pa.string()),
        "classes": pa.int64(),
        **dict.fromkeys(("published", "value", "gap_mcse", "gap_in_mcse"), pa.float64()),
        "agrees": pa.bool_(),
    }
)


def compare_with_published(summary: Summary) -> pa.Table | None:
    """A row for each published figure that the run has a value for."""
    study = summary.study
    if study.published is None:
        return None
    rows = list(_comparisons(summary, study.published["figures"], study.published["replications"]))
    return pa.Table.from_pylist(rows, with_factors(study.factors, _COLUMNS))


def agreement_counts(comparison: pa.Table) -> dict[str, tuple[int, int]]:
    """For each criterion or measure: the rows in which every figure agrees, and all rows."""
    keys = comparison.column_names[: comparison.column_names.index("classes")]
    agrees: dict[str, dict[tuple[Any, ...], bool]] = {}
    for row in comparison.to_pylist():
        group = agrees.setdefault(row["row"] if row["table"] == "enumeration" else row["measure"], {})
        key = tuple(row[name] for name in keys)
        group[key] = group.get(key, True) and row["agrees"]
    return {name: (sum(group.values()), len(group)) for name, group in agrees.items()}


def _comparisons(
    summary: Summary, figures: list[dict[str, Any]], published_replications: int
) -> Iterator[dict[str, Any]]:
    factors = [factor.name for factor in summary.study.factors]
    indexes: dict[tuple[str, ...], dict[tuple[str, ...], dict[str, Any]]] = {}
    for figure in figures:
        table, measure, names = figure["table"], figure["measure"], list(figure["keys"])
        if (table, *names) not in indexes:
            # The first row with a key is kept: the whole's classification, before its parts'.
            indexes[table, *names] = {_key(row, names): row for row in reversed(summary.tables[table].to_pylist())}
        row = indexes[table, *names].get(_key(figure["keys"], names))
        if row is None or row[f"{measure}_mcse"] is None:
            continue
        gap, error = row[measure] - figure["value"], _gap_error(row, figure, published_replications)
        ratio = _in_errors(gap, error)
        own_keys = [name for name in names if name not in (*factors, "model", "classes")]
        compared = {
            "model": row["model"],
            "table": table,
            "row": " ".join(str(row[key]) for key in own_keys if row[key] is not None),
            "measure": measure,
            "classes": row.get("classes"),
            "published": figure["value"],
            "value": row[measure],
            "gap_mcse": error,
            "gap_in_mcse": ratio,
            "agrees": abs(ratio) <= AGREEMENT_LIMIT,
        }
        yield {name: row[name] for name in factors} | {own_name(name, factors): compared[name] for name in compared}


def _in_errors(gap: float, error: float) -> float:
    if error:
        return gap / error
    return copysign(inf, gap) if abs(gap) > 1e-9 else 0.0


def _key(row: dict[str, Any], names: list[str]) -> tuple[str, ...]:
    return tuple(str(row[name]).casefold() for name in names)


def _gap_error(row: dict[str, Any], figure: dict[str, Any], theirs: int) -> float:
    """Counts the Monte Carlo error of both runs: by the pooled rate, or by taking their spread to be ours."""
    measure, ours = figure["measure"], row["replications"]
    if measure not in _RATES:
        return row[f"{measure}_mcse"] * sqrt(1 + ours / theirs)
    pooled = (row[measure] * ours + figure["value"] * theirs) / (ours + theirs)
    return sqrt(max(pooled * (100 - pooled), 0) * (1 / ours + 1 / theirs))
