"""A fit's report as sections of sheets and sentences, for the terminal, the page and the exports alike."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from lcasim.analysis.cases import lost_in_later_steps
from lcasim.analysis.results import FitResults, ModelFit
from lcasim.errors import listing
from lcasim.families import FAMILIES
from lcasim.inference.solution import Solution
from lcasim.mixture.model import Model
from lcasim.report import fit_estimates
from lcasim.report.fit_cells import fit_name, p_text
from lcasim.report.fit_classes import class_sheets
from lcasim.report.fit_comparison import comparison_parts, data_parts
from lcasim.report.layout import figures, listed
from lcasim.report.model_words import describe_model
from lcasim.report.sheet import Sheet, counted, number
from lcasim.report.terminal import PROSE_WIDTH

_MOST_RESIDUALS = 10


class Section(NamedTuple):
    name: str
    title: str
    parts: list[Sheet | str]


def fit_sections(results: FitResults) -> list[Section]:
    sections = [
        Section("data", "Data", list(data_parts(results))),
        Section("models", "Models", list(_models(results))),
        Section("enumeration", "Number of classes", list(comparison_parts(results))),
    ]
    chosen, source = results.chosen, results.source
    if chosen is None or chosen.solution is None:
        sections[-1].parts.append("No model could be chosen, because none of the candidates converged.")
    else:
        sections.append(Section("model", "Chosen model", list(_model_sentences(results, chosen, chosen.solution))))
        sections.append(Section("classes", "Classes", list(class_sheets(chosen, chosen.solution))))
        if estimates := chosen.estimates:
            effects = [
                *fit_estimates.effect_sheets(chosen, estimates, source),
                *fit_estimates.parameter_sheets(chosen, estimates, source, outcomes=True),
                fit_estimates.wald_sheet(chosen),
                fit_estimates.difference_sheet(estimates),
            ]
            profiles = fit_estimates.parameter_sheets(chosen, estimates, source, outcomes=False)
            sections += [
                Section("profiles", "Profiles", [*profiles]),
                Section("effects", "Effects and tests", [*effects]),
            ]
        sections.append(Section("residuals", "Residuals", [_residual_sheet(results)]))
    filled = (
        one._replace(parts=[part for part in one.parts if isinstance(part, str) or part.rows]) for one in sections
    )
    return [section for section in filled if section.parts]


def sheets_in(sections: list[Section]) -> list[Sheet]:
    return [part for section in sections for part in section.parts if isinstance(part, Sheet)]


def fit_report(results: FitResults) -> Iterator[Sheet | str]:
    """For the terminal."""
    for section in fit_sections(results):
        for before, part in zip([None, *section.parts], section.parts, strict=False):
            gap = "" if isinstance(before, str) else "\n"
            yield gap + textwrap.fill(part, PROSE_WIDTH, break_on_hyphens=False) if isinstance(part, str) else part


def _models(results: FitResults) -> Iterator[str]:
    if results.has_several_models and results.request.model:
        for name, model in {entry.model.name: entry.model for entry in results.entries}.items():
            yield f"{name}: {_described(model)}"


def _described(model: Model) -> str:
    indicators = (model.whole.variables.named[name] for name in model.whole.indicators)
    nouns = Counter(FAMILIES[variable.family].noun(variable) for variable in indicators)
    counts = listing(f"{count} {noun}" for noun, count in nouns.items())
    return " ".join([f"Indicators: {counts}.", *describe_model(model)])


def _model_sentences(results: FitResults, chosen: ModelFit, solution: Solution) -> Iterator[str]:
    model, reason = chosen.model, "as asked" if results.choose.isdecimal() else f"by {results.choose.upper()}"
    yield f"{'Fitted' if len(results.entries) == 1 else f'Chosen {reason}'}: {fit_name(results, chosen)}."
    if chosen.row["problem"] and len(results.entries) > 1:
        yield f"! It has a problem: {chosen.row['problem']}."
    yield _described(model)
    if model.later:
        lost = lost_in_later_steps(results.source.data.cases(results.left_out.used), [model])
        yield "The class counts are compared in step 1, and the later step does not change the classes." + "".join(
            f" It leaves out {counted(count, 'row')} where a covariate is missing." for count in lost
        )
    elif model.whole.outcomes or model.whole.class_on:
        others = "outcomes" if model.whole.outcomes else "covariates"
        yield f"Fitted in one step (one_step), so the {others} help to define the classes."
    if model.first.free_cells() is not None:
        yield from _table_fit(chosen, solution)


def _table_fit(chosen: ModelFit, solution: Solution) -> Iterator[str]:
    row = chosen.row
    if "g2" not in row:
        needs = "need enough complete rows, and a table of at most 2^53 cells"
        design = "do not apply under a survey's design"
        yield f"G2 and X2 are unavailable: they {design if solution.data.design else needs}."
        return
    g2, x2 = (f"{number(row[name], 4)} (p {p_text(row[f'{name}_p']) or 'undefined'})" for name in ("g2", "x2"))
    sentences = [f"G2 = {g2} and X2 = {x2} on {row['df']:,} degrees of freedom."]
    complete = solution.data.cases(solution.data.complete).n
    if complete < row["n"]:
        sentences.append(f"They come from the {complete:,} complete cases.")
    if row["df"] + row["parameters"] + 1 > complete / 5:
        sentences.append("The table is sparse, so their p-values are not reliable.")
    yield " ".join(sentences)


def _residual_sheet(results: FitResults) -> Sheet:
    note = "Chi-square over its degrees of freedom. A value over about 4 suggests dependence within classes."
    note += " A survey's design inflates them, so compare them only with each other." * results.request.has_design
    sheet = Sheet("residuals", "Largest bivariate residuals", ["variable", "other"], note)
    return listed(sheet, results.residuals.slice(0, _MOST_RESIDUALS).to_pylist(), figures({"residual": 2}))
