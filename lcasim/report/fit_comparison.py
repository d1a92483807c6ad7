"""How a fit's data were read, and how its models and class counts compare."""

from collections.abc import Iterator

import numpy as np

from lcasim.analysis.results import FitResults, ModelFit
from lcasim.errors import listing
from lcasim.report.fit_cells import fit_name, p_text
from lcasim.report.layout import Row, figures, listed
from lcasim.report.sheet import Cell, Heading, Sheet, counted, number
from lcasim.selection.criteria import CRITERIA

_SURE_HITS = 3  # with fewer starts at the best maximum, a higher one is often still to be found


def data_parts(results: FitResults) -> Iterator[Sheet | str]:
    source, rows = results.source, []
    for name, column in source.rows.columns.items():
        kind = column.kind
        if name in source.references:
            kind += f"; dummy-coded, with {column.labelled(source.references[name])} as the reference"
        rows.append(([name, kind], [Cell(f"{column.missing:,}"), Cell(f"{column.blanked:,}")]))
    headings = [Heading("", "missing"), Heading("", "of those, by --missing")]
    yield Sheet(
        "variables", f"How the {source.rows.rows:,} rows were read", ["variable", "read as"], "", headings, rows
    )
    if wide := source.wide:
        waves = counted(len(next(iter(wide.waves.values()))), "wave")
        times = "each case's own times" if wide.times is None else f"times {listing(f'{t:g}' for t in wide.times)}"
        yield f"The rows hold {counted(len(source.data), 'case')} in long form, with {waves} at {times}."
    lost = [f"{count:,} where {reason}" for reason, count in results.left_out.counts().items()]
    yield f"Cases: {results.entries[0].row['n']:,}." + (f" Left out: {'; '.join(lost)}." if lost else "")
    if design := source.data.design:
        units = {"clusters": design.clusters, "strata": design.strata}
        parts = ["sampling weights, rescaled to sum to n"] * ("sampling_weights" in source.roles.single)
        parts += [
            f"{len(np.unique(own[results.left_out.used])):,} {noun}" for noun, own in units.items() if own is not None
        ]
        yield f"Standard errors and tests follow the survey's design: {'; '.join(parts)}."


def comparison_parts(results: FitResults) -> Iterator[Sheet | str]:
    rows = [entry.row for entry in results.entries]
    starred = {name: [entry.row for entry in results.choices(name)] for name in results.plan.selectors}

    def cell(row: Row, selector: str, text: str) -> Cell:
        chosen = any(row is choice for choice in starred[selector])
        return Cell(f"{text}{'*' if chosen else ' '}", marked=chosen)

    def summary(row: Row) -> dict[str, Cell]:
        cells = {
            "loglik": Cell(number(row.get("loglik"), 4) or "failed"),
            "parameters": Cell(str(row["parameters"])),
            "entropy": Cell(number(row.get("entropy"), 3)),
            "smallest class": Cell(number(row.get("smallest_class"), 3)),
            "starts at best": Cell(f"{row['starts_at_best']} of {row['starts']}"),
        }
        if any("g2" in other for other in rows):
            cells |= figures({"g2": 2, "x2": 2, "df": 0}, {"g2": "G2", "x2": "X2"})(row)
        if "lmr" in results.plan.tests:
            cells["LMR p"] = cell(row, "lmr", p_text(row.get("lmr_p")))
        if "blrt" in results.plan.tests:
            cells["BLRT p"] = cell(row, "blrt", _bootstrap_text(row))
        if any(other["problem"] for other in rows):
            cells["problem"] = Cell("!" if row["problem"] else "", detail=row["problem"] or "")
        return cells

    def criteria(row: Row) -> dict[str, Cell]:
        return {name.upper(): cell(row, name, number(row.get(name))) for name in CRITERIA}

    stub = ["model", "classes"] if results.has_several_models else ["classes"]
    naming = "Models are named variances-covariances." * (results.has_several_models and not results.request.model)
    yield listed(Sheet("fits", "Fits", stub, naming), rows, summary)
    yield listed(Sheet("criteria", "Information criteria", stub, "* marks each criterion's choice."), rows, criteria)
    if len(results.comparable) > 1:
        groups = " | ".join(listing(dict.fromkeys(one.model.name for one in group)) for group in results.comparable)
        yield f"Criteria compare only models of the same variables, so each group has its own choice: {groups}."
    yield from (f"! {fit_name(results, one)}: {one.row['problem']}." for one in results.entries if one.row["problem"])
    if unsure := [entry for entry in results.entries if _may_be_beaten(entry)]:
        names, more = "; ".join(fit_name(results, one) for one in unsure), max(one.row["starts"] for one in unsure)
        yield (
            f"Fewer than {_SURE_HITS} starts reached the best maximum for {names}, so further starts could still "
            f"find a higher one. Try --starts {min(100_000, max(200, 10 * more))}."
        )
    yield _nested_sheet(results)


def _may_be_beaten(entry: ModelFit) -> bool:
    return entry.classes > 1 and entry.solution is not None and entry.row["starts_at_best"] < _SURE_HITS


def _bootstrap_text(row: Row) -> str:
    if "blrt_p" not in row:
        return ""
    draws = f"{row['blrt_exceeded']} of {row['blrt_draws']} draws"
    return f"{row['blrt_p']:.3f}, {draws}" if row["blrt_p"] else draws


def _nested_sheet(results: FitResults) -> Sheet:
    note = "The likelihood ratio, scaled as by Satorra and Bentler. A small p favours the larger model."
    headings = [Heading("", name) for name in ("statistic", "df", "p", "how")]
    sheet = Sheet("nested", "Tests of nested models", ["smaller", "larger", "classes"], note, headings)
    for smaller, larger, (statistic, df, p, how) in results.nested:
        cells = [Cell(number(statistic) or "-"), Cell(str(df)), Cell(p_text(p) or "-"), Cell(how)]
        sheet.rows.append(([smaller.model.name, larger.model.name, str(larger.classes)], cells))
    sheet.rows.sort(key=lambda row: row[0][:2])
    return sheet
