"""What `lcasim fit` prints: the comparison of models, then the chosen one."""

from collections.abc import Iterator

import numpy as np

from lcasim.analysis.assemble import Assembled
from lcasim.analysis.results import FitResults, ModelFit
from lcasim.inference.estimates import Estimates
from lcasim.inference.solution import Solution
from lcasim.report.layout import Row, figures, listed
from lcasim.report.sheet import Cell, Heading, Sheet, counted, number
from lcasim.selection.criteria import CRITERIA

Z_95 = 1.959964
_MOST_RESIDUALS = 10
_PROFILE_KINDS = {
    "probability": "Item probabilities",
    "mean": "Means",
    "variance": "Variances",
    "covariance": "Covariances",
    "outcome_mean": "Outcome means and probabilities",
}


def fit_report(results: FitResults) -> Iterator[Sheet | str]:
    yield _reading_sheet(results.source)
    yield f"\nCases: {results.entries[0].row['n']:,}."
    yield from _comparison(results)
    yield from (f"! {_name(results, one)}: {one.row['problem']}." for one in results.entries if one.row["problem"])
    chosen = results.chosen
    if chosen is None or chosen.solution is None:
        yield "\nNo model could be chosen, because none of the candidates converged."
        return
    reason = "as asked" if results.choose.isdecimal() else f"by {results.choose.upper()}"
    yield f"\nChosen {reason}: {_name(results, chosen)}."
    yield f"Method: {chosen.model.later.method if chosen.model.later else 'one_step'}."
    yield from _table_fit(chosen.row, chosen.solution)
    yield _class_sheet(chosen.solution, chosen.estimates)
    if chosen.estimates:
        yield from _profile_sheets(chosen, chosen.estimates, results.source)
        yield _effects_sheet(chosen, chosen.estimates, results.source)
    note = "Chi-square over its degrees of freedom. A value over about 4 suggests dependence within classes."
    sheet = Sheet("residuals", "Largest bivariate residuals", ["variable", "other"], note)
    yield listed(sheet, results.residuals.slice(0, _MOST_RESIDUALS).to_pylist(), figures({"residual": 2}))


def _reading_sheet(source: Assembled) -> Sheet:
    rows = []
    for name, column in source.read.columns.items():
        kind = column.kind
        if name in source.references:
            kind += f"; dummy-coded, with {column.labelled(source.references[name])} as the reference"
        rows.append(([name, kind], [Cell(f"{column.missing:,}"), Cell(f"{column.blanked:,}")]))
    headings = [Heading("", "missing"), Heading("", "of those, by --missing")]
    return Sheet(
        "variables", f"How the {source.read.rows:,} rows were read", ["variable", "read as"], "", headings, rows
    )


def _name(results: FitResults, entry: ModelFit) -> str:
    classes = counted(entry.classes, "class")
    return f"{classes}, {entry.model.name}" if results.has_several_models else classes


def _p_value(p: float | None) -> str:
    return "<0.0001" if p is not None and p < 1e-4 else number(p, 4)


def _bootstrap_text(row: Row) -> str:
    if "blrt_p" not in row:
        return ""
    draws = f"{row['blrt_exceeded']} of {row['blrt_draws']} draws"
    return f"{row['blrt_p']:.3f}, {draws}" if row["blrt_p"] else draws


def _comparison(results: FitResults) -> Iterator[Sheet]:
    rows = [entry.row for entry in results.entries]

    def starred(row: Row, selector: str, text: str) -> Cell:
        chosen = any(row is choice.row for choice in results.choices(selector))
        return Cell(f"{text}{'*' if chosen else ' '}", marked=chosen)

    def summary(row: Row) -> dict[str, Cell]:
        cells = {
            "loglik": Cell(number(row.get("loglik"), 4) or "failed"),
            "parameters": Cell(str(row["parameters"])),
            "entropy": Cell(number(row.get("entropy"), 3)),
            "smallest class": Cell(number(row.get("smallest_class"), 3)),
            "starts at best": Cell(f"{row['starts_at_best']} of {row['starts']}"),
        }
        if "g2" in rows[0]:
            cells |= figures({"g2": 2, "x2": 2, "df": 0}, {"g2": "G2", "x2": "X2"})(row)
        if "lmr" in results.plan.tests:
            cells["LMR p"] = starred(row, "lmr", _p_value(row.get("lmr_p")))
        if "blrt" in results.plan.tests:
            cells["BLRT p"] = starred(row, "blrt", _bootstrap_text(row))
        return cells

    def criteria(row: Row) -> dict[str, Cell]:
        return {name.upper(): starred(row, name, number(row.get(name))) for name in CRITERIA}

    profiles = results.has_several_models
    stub = ["model", "classes"] if profiles else ["classes"]
    yield listed(
        Sheet("fits", "Fits", stub, "Models are named variances-covariances." if profiles else ""), rows, summary
    )
    yield listed(Sheet("criteria", "Information criteria", stub, "* marks each criterion's choice."), rows, criteria)


def _table_fit(row: Row, solution: Solution) -> Iterator[str]:
    if "g2" not in row:
        needs = "no covariates or continuous variables, a complete row, and at most 2^53 cells"
        yield f"G2 and X2 are unavailable: they need {needs}."
        return
    g2, x2 = (f"{number(row[name], 4)} (p {_p_value(row[f'{name}_p']) or 'undefined'})" for name in ("g2", "x2"))
    yield f"G2 = {g2} and X2 = {x2} on {row['df']:,} degrees of freedom."
    complete = solution.data.cases(solution.data.complete).n
    if complete < row["n"]:
        yield f"They come from the {complete:,} complete cases."
    if row["df"] + row["parameters"] + 1 > complete / 5:
        yield "The table is sparse, so their p-values are not reliable."


def _with_error(value: float, error: float) -> Cell:
    digits = 6 if abs(value) < 0.01 and error < 0.001 else 3
    return Cell(f"{number(value, digits)} ({number(error, digits) or '  -  '})")


def _class_headings(classes: int) -> list[Heading]:
    return [Heading("", f"class {c}") for c in range(1, classes + 1)]


def _class_sheet(solution: Solution, estimates: Estimates | None) -> Sheet:
    classes, weights = solution.mixture.classes, solution.data.weights
    assigned = (solution.posteriors.argmax(axis=0) == np.arange(classes)[:, None]) * weights
    sizes = assigned.sum(axis=1)
    errors = estimates.errors[:classes] if estimates else np.full(classes, np.nan)
    rows = [
        (["share (SE)"], list(map(_with_error, solution.shares[0], errors))),
        (["modal share"], [Cell(number(size / weights.sum(), 3)) for size in sizes]),
    ]
    averages = assigned @ solution.posteriors.T / np.where(sizes > 0, sizes, np.nan)[:, None]
    for c, average in enumerate(averages, 1):
        rows.append(([f"average posterior, assigned to {c}"], [Cell(number(p, 3)) for p in average]))
    return Sheet("classes", "Classes", [""], headings=_class_headings(classes), rows=rows)


def _profile_sheets(chosen: ModelFit, estimates: Estimates, source: Assembled) -> Iterator[Sheet]:
    lower_levels = {(item.name, item.levels[0]) for item in chosen.model.first.variables.items if len(item.levels) == 2}
    for kind, title in _PROFILE_KINDS.items():
        cells: dict[tuple[str, str], list[Cell]] = {}
        for label, value, error in estimates.rows():
            if label.kind == kind and (label.variable, label.level) not in lower_levels:
                name = str(label.variable)
                cells.setdefault((name, source.labelled(name, label.level or "")), []).append(_with_error(value, error))
        stub = ["variable"]
        if any(level for _, level in cells):
            stub.append("with" if kind == "covariance" else "level")
        note = "At the covariates' means." if kind == "probability" and chosen.model.first.direct else ""
        rows = [(list(key[: len(stub)]), line) for key, line in cells.items()]
        yield Sheet(kind, f"{title} (SE)", stub, note, _class_headings(chosen.classes), rows)


def _effects_sheet(chosen: ModelFit, estimates: Estimates, source: Assembled) -> Sheet:
    rows: list[Row] = []
    for label, value, error in estimates.rows():
        if label.covariate:
            target = f"{label.variable} = {label.level}" if label.level else label.variable
            target = target or f"class {label.class_number} against {chosen.reference}"
            rows.append({"covariate": label.covariate, "on": target, "value": value, "error": error})

    def cells(row: Row) -> dict[str, Cell]:
        value, error, ratio, interval = row["value"], row["error"], "", ""
        if row["on"] not in [one.name for one in source.data.variables.measures]:
            with np.errstate(over="ignore"):
                ratio, low, high = (
                    f"{odds:.4g}" for odds in np.exp([value, value - Z_95 * error, value + Z_95 * error])
                )
            interval = "" if np.isnan(error) else f"{low} to {high}"
        return {"estimate (SE)": _with_error(value, error), "odds ratio": Cell(ratio), "95% interval": Cell(interval)}

    title = f"Covariate effects, by {chosen.model.later.method}" if chosen.model.later else "Covariate effects"
    return listed(Sheet("effects", title, ["covariate", "on"]), sorted(rows, key=lambda row: row["covariate"]), cells)
