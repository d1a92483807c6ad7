"""How a fit's models and class counts compare."""

from collections.abc import Iterator

from lcasim.analysis.model_fit import ModelFit
from lcasim.analysis.results import FitResults
from lcasim.errors import listing
from lcasim.report.fit_cells import fit_name, headings, p_text
from lcasim.report.layout import Row, figures, listed
from lcasim.report.sheet import Cell, Sheet, number
from lcasim.selection.criteria import CRITERIA

_SURE_HITS = 3  # with fewer starts at the best maximum, a higher one is often still to be found


def comparison_parts(results: FitResults) -> Iterator[Sheet | str]:
    yield from _enumeration_sheets(results)
    yield from _cautions(results)
    yield _nested_sheet(results)


def _enumeration_sheets(results: FitResults) -> Iterator[Sheet]:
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
    are_unnamed = results.has_several_models and not results.request.model
    naming = "Models are named variances-covariances." if are_unnamed else ""
    yield listed(Sheet("fits", "Fits", stub, naming), rows, summary)
    yield listed(Sheet("criteria", "Information criteria", stub, "* marks each criterion's choice."), rows, criteria)


def _cautions(results: FitResults) -> Iterator[str]:
    if len(results.comparable) > 1:
        groups = " | ".join(listing(dict.fromkeys(one.model.name for one in group)) for group in results.comparable)
        yield f"Criteria compare only models of the same variables, so each group has its own choice: {groups}."
    for entry in results.entries:
        if entry.row["problem"]:
            yield f"! {fit_name(results, entry)}: {entry.row['problem']}."
    if unsure := [entry for entry in results.entries if _may_be_beaten(entry)]:
        names = "; ".join(fit_name(results, entry) for entry in unsure)
        tried = max(entry.row["starts"] for entry in unsure)
        yield (
            f"Fewer than {_SURE_HITS} starts reached the best maximum for {names}, so further starts could still "
            f"find a higher one. Try --starts {min(100_000, max(200, 10 * tried))}."
        )


def _may_be_beaten(entry: ModelFit) -> bool:
    return entry.classes > 1 and entry.solution is not None and entry.row["starts_at_best"] < _SURE_HITS


def _bootstrap_text(row: Row) -> str:
    if "blrt_p" not in row:
        return ""
    draws = f"{row['blrt_exceeded']} of {row['blrt_draws']} draws"
    return f"{row['blrt_p']:.3f}, {draws}" if row["blrt_p"] else draws


def _nested_sheet(results: FitResults) -> Sheet:
    note = "The likelihood ratio, scaled as by Satorra and Bentler. A small p favours the larger model."
    columns = headings("statistic", "df", "p", "how")
    sheet = Sheet("nested", "Tests of nested models", ["smaller", "larger", "classes"], note, columns)
    for smaller, larger, (statistic, df, p, how) in results.nested:
        cells = [Cell(number(statistic) or "-"), Cell(str(df)), Cell(p_text(p) or "-"), Cell(how)]
        sheet.rows.append(([smaller.model.name, larger.model.name, str(larger.classes)], cells))
    sheet.rows.sort(key=lambda row: row[0][:2])
    return sheet
