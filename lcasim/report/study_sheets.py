"""A study's results in the layout that journals use: conditions down the side, models across the top."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lcasim.report.layout import Row, by_model, factor_names, figures, listed, own_column
from lcasim.report.sheet import Cell, Sheet, number
from lcasim.selection.choice import TESTS
from lcasim.summary.agreement import AGREEMENT_LIMIT, agreement_counts

MAIN_CRITERIA = ("aic", "bic", *TESTS)
EFFECT_KINDS = ("class_slope", "direct", "outcome_mean", "custom")
CLASSIFICATION_NAMES = {"wc_replications": "W-C replications", "wc_subjects": "W-C subjects", "accuracy": "accuracy"}


def enumeration_sheet(table: pa.Table, main: bool = True) -> Sheet:
    """`main` picks AIC, BIC and the tests, or else the other criteria."""
    stub, title = [*factor_names(table), "criterion"], "Replications that chose each number of classes"
    rows = [row for row in table.to_pylist() if (row["criterion"] in MAIN_CRITERIA) == main]
    choice_of = itemgetter(*stub, "model")
    most: dict[tuple[Any, ...], int] = defaultdict(lambda: 1)
    for row in rows:
        row["criterion"] = row["criterion"].upper()
        most[choice_of(row)] = max(most[choice_of(row)], row["count"])

    def count(row: Row) -> dict[str, Cell]:
        return {str(row["classes"]): Cell(str(row["count"]), marked=row["count"] == most[choice_of(row)])}

    if main:
        return by_model(Sheet("enumeration", title, stub), rows, count)
    return by_model(Sheet("enumeration-other-criteria", f"{title}, by the other criteria", stub), rows, count)


def classification_sheet(table: pa.Table) -> Sheet:
    note = (
        "Percentages, at the true number of classes. A replication is well classified (W-C) if each true class has "
        "its largest count in a different fitted class, and W-C subjects are those counts. "
        "Accuracy matches the classes one to one."
    )
    cells = figures(dict.fromkeys(CLASSIFICATION_NAMES, 2), {"wc_replications": "W-C reps", "wc_subjects": "W-C subj"})
    part = own_column(table, "part")
    stub = factor_names(table) + [part] * (table[part].null_count < len(table))
    rows = [row | {part: row[part] or "whole"} for row in table.to_pylist()]
    return by_model(Sheet("classification", "Classification quality", stub, note), rows, cells)


def tests_sheet(table: pa.Table) -> Sheet:
    note = "Of the replications in which the test had a p-value. It is a size where the null holds, and else a power."
    stub = [*factor_names(table), own_column(table, "test"), "variable", "covariate", "model"]
    digits = {"replications": 0, "percent": 1, "percent_mcse": 1}
    cells = figures(digits, {"percent": "rejected", "percent_mcse": "Monte Carlo SE"})
    return listed(Sheet("tests", "Percentage of tests that rejected", stub, note), table.to_pylist(), cells)


def parameter_rows(recovery: pa.Table, kinds: Sequence[str]) -> Iterator[Row]:
    """Rows of some kinds, with the `parameter` in words. Within a condition, a parameter's rows are together."""
    rows, factors = recovery.filter(pc.is_in(recovery["kind"], pa.array(kinds))).to_pylist(), factor_names(recovery)
    for _, condition in groupby(rows, lambda row: [row[name] for name in factors]):
        by_parameter = defaultdict(list)
        for row in condition:
            by_parameter[_parameter_name(row, own_column(recovery, "wave"))].append(row)
        yield from (row | {"parameter": name} for name, alike in by_parameter.items() for row in alike)


def _parameter_name(row: Row, wave: str) -> str:
    phrases = {"kind": "{}", "variable": "{}", "level": "= {}", "covariate": "of {}", "class": "in class {}"}
    if row["kind"] == "direct":
        phrases = {"covariate": "direct effect of {}", "variable": "on {}", "level": "= {}"}
    phrases[wave] = "at wave {}"
    return " ".join(phrase.format(row[key]) for key, phrase in phrases.items() if row[key] is not None)


def recovery_sheet(table: pa.Table, kinds: Sequence[str] = EFFECT_KINDS, subject: str = "effects") -> Sheet:
    note = "Coverage and power are percentages, for 95% intervals. recovery.parquet has every parameter."
    digits = dict.fromkeys(("true_value", "bias", "empirical_se", "model_se", "rmse"), 3) | {"coverage": 1, "power": 1}
    headings = {"true_value": "true", "empirical_se": "empirical SE", "model_se": "model SE", "rmse": "RMSE"}
    stub = [*factor_names(table), "parameter", "model"]
    sheet = Sheet(f"recovery-{subject.replace(' ', '-')}", f"Recovery of {subject}", stub, note)
    return listed(sheet, parameter_rows(table, kinds), figures(digits, headings))


def agreement_sheet(comparison: pa.Table) -> Sheet:
    note = f"A row agrees if all its figures lie within {AGREEMENT_LIMIT:g} Monte Carlo SEs, counting both runs' error."
    rows = [
        {"figure": CLASSIFICATION_NAMES.get(name, name.upper()), "rows that agree": agree, "of": total}
        for name, (agree, total) in agreement_counts(comparison).items()
    ]
    sheet = Sheet("agreement", "Agreement with the published figures", ["figure"], note)
    return listed(sheet, rows, figures({"rows that agree": 0, "of": 0}))


def published_sheets(comparison: pa.Table) -> Iterator[Sheet]:
    note = f"Gaps are in Monte Carlo standard errors. Those over {AGREEMENT_LIMIT:g} are marked."

    def cells(row: Row) -> dict[str, Cell]:
        heading = str(row["classes"] or CLASSIFICATION_NAMES.get(row["measure"], row["measure"]))
        if row["figure"] == "gap":
            return {heading: Cell(f"{row['gap_in_mcse']:+z.1f}", marked=not row["agrees"])}
        digits = {"enumeration": 1, "classification": 2, "recovery": 3}[row["table"]]
        return {heading: Cell(number(row["value" if row["figure"] == "this run" else "published"], digits))}

    rows = [
        row | {"criterion": row["row"].upper(), "parameter": row["row"], "figure": figure}
        for row in comparison.to_pylist()
        for figure in ("this run", "published", "gap")
    ]
    for table, title, keys in (
        ("enumeration", "Percentage choosing each number of classes", ["criterion"]),
        ("classification", "Classification quality", []),
        ("recovery", "Recovery", ["parameter"]),
    ):
        stub = [*factor_names(comparison), *keys, "figure"]
        sheet = Sheet(f"published-{table}", f"{title}, cell by cell", stub, note)
        yield by_model(sheet, (row for row in rows if row["table"] == table), cells)
