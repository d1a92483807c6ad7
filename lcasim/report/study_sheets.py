"""A study's results in the layout that journals use: conditions down the side, models across the top."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import pyarrow as pa

from lcasim.report.layout import Row, by_model, factor_names, figures, level_text, listed, own_column
from lcasim.report.sheet import Cell, Heading, Sheet, number
from lcasim.selection.choice import TESTS
from lcasim.summary.agreement import AGREEMENT_LIMIT, agreement_counts
from lcasim.summary.measures import CLASSIFICATION_NAMES, hypothesis_name

MAIN_CRITERIA = ("aic", "bic", *TESTS)
MCSE_NOTE = "MCSE is the Monte Carlo standard error of the figure before it."
_LARGE_EFFECT = 0.14  # of eta squared, by Cohen's convention
_CELLS = ""  # a key that no factor can have
_MEASURE_NAMES = {"true_count": "chose the true count", "rmse": "RMSE", "mean_rmse": "mean RMSE"}


class Column(NamedTuple):
    name: str
    heading: str
    digits: int


def with_errors(sheet: Sheet, rows: Sequence[Row], columns: Sequence[Column]) -> Sheet:
    """A line for each row, with each figure's Monte Carlo error beside it. A column with no figure is left out."""
    shown: list[tuple[str, int]] = []
    for name, heading, digits in columns:
        if all(row[name] is None for row in rows):
            continue
        if f"{name}_mcse" in rows[0]:
            sheet.headings += [Heading(heading, ""), Heading(heading, "MCSE")]
            shown += [(name, digits), (f"{name}_mcse", digits)]
        else:
            sheet.headings.append(Heading("", heading))
            shown.append((name, digits))
    for row in rows:
        cells = [Cell(number(row[name], digits)) for name, digits in shown]
        sheet.rows.append(([level_text(row[name]) for name in sheet.stub], cells))
    return sheet


def enumeration_sheet(table: pa.Table, main: bool = True) -> Sheet:
    """`main` picks AIC, BIC and the tests, or else the other criteria. Models with one class count are left out."""
    stub = [*factor_names(table), "criterion"]
    choices: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for row in table.to_pylist():
        if (row["criterion"] in MAIN_CRITERIA) == main:
            choices[itemgetter(*stub, "model")(row)].append(row)
    lines = [
        rows[0] | {"criterion": rows[0]["criterion"].upper(), _CELLS: _count_cells(rows)}
        for rows in choices.values()
        if len(rows) > 1
    ]
    name, title = "enumeration", "Replications that chose each number of classes"
    if not main:
        name, title = f"{name}-other-criteria", f"{title}, by the other criteria"
    note = "MCSE is the largest Monte Carlo standard error among the counts before it."
    return by_model(Sheet(name, title, stub, note), lines, itemgetter(_CELLS))


def _count_cells(rows: list[Row]) -> dict[str, Cell]:
    """Of one criterion and model, from a row for each class count."""
    replications = rows[0]["replications"]
    most = max(1, *(row["count"] for row in rows))
    error = max(row["percent_mcse"] for row in rows) * replications / 100
    cells = {str(row["classes"]): Cell(str(row["count"]), marked=row["count"] == most) for row in rows}
    return cells | {"of": Cell(str(replications)), "MCSE": Cell(number(error, 1))}


def classification_sheet(table: pa.Table) -> Sheet:
    note = (
        "Percentages, at the true number of classes. A replication is well classified (W-C) if each true class has "
        "its largest count in a different fitted class, and W-C subjects are those counts. "
        f"Accuracy matches the classes one to one. {MCSE_NOTE}"
    )
    part = own_column(table, "part")
    sheet = Sheet("classification", "Classification quality", [*factor_names(table), "model"], note)
    if table[part].null_count < len(table):
        sheet.stub.append(part)
        sheet.note += " The whole is a case's path over all waves, or its profile over all attributes."
    columns = [Column("replications", "reps", 0), *(Column(*entry, 2) for entry in CLASSIFICATION_NAMES.items())]
    return with_errors(sheet, [row | {part: row[part] or "whole"} for row in table.to_pylist()], columns)


def tests_sheet(table: pa.Table) -> Sheet:
    note = (
        "Of the replications in which the test had a p-value. "
        f"It is a size where the hypothesis holds, and else a power. {MCSE_NOTE}"
    )
    factors, test = factor_names(table), own_column(table, "test")
    rows = [row | {test: hypothesis_name(row[test], row["variable"], row["covariate"])} for row in table.to_pylist()]
    alike: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for row in rows:
        alike[tuple(row[key] for key in (*factors, test))].append(row)
    sheet = Sheet("tests", "Percentage of tests that rejected", [*factors, test, "model"], note)
    columns = [Column("replications", "reps", 0), Column("percent", "rejected", 1)]
    return with_errors(sheet, [row for own in alike.values() for row in own], columns)


def effects_sheet(table: pa.Table) -> Sheet:
    """It is empty for a design of one factor, which explains everything."""
    note = (
        "Eta squared: the share of a measure's variation over conditions and models that each factor, or pair of "
        "factors, explains. Range is its highest value less its lowest, and noise the share that Monte Carlo error "
        f"alone would cause. Shares above both {_LARGE_EFFECT} and the noise are marked."
    )
    terms = sorted(table["term"].unique().to_pylist(), key=lambda term: ":" in term)
    lines: dict[tuple[str, str], dict[str, Cell]] = {}
    for row in table.to_pylist():
        measure = _MEASURE_NAMES.get(row["measure"], row["measure"].replace("_", " "))
        line = lines.setdefault((measure, row["subject"]), {})
        line |= {" range": Cell(f"{row['range']:.3g}"), " noise": Cell(number(row["noise"]))}
        is_large = row["eta_squared"] > max(_LARGE_EFFECT, row["noise"] or 0)
        line[row["term"]] = Cell(number(row["eta_squared"]), marked=is_large)
    keys = [" range", " noise", *terms]  # no factor's name has a space
    headings = [Heading("", key.strip().replace(":", " \u00d7 ")) for key in keys]
    rows = [(list(labels), [line.get(key, Cell("")) for key in keys]) for labels, line in lines.items()]
    return Sheet("effects", "Which factors matter", ["measure", "of"], note, headings, rows if len(terms) > 1 else [])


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
