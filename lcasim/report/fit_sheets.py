"""A fit's report as sections of sheets and sentences, for the terminal, the page and the exports alike."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lcasim.analysis.assemble import Assembled
from lcasim.analysis.cases import lost_in_later_steps
from lcasim.analysis.expected import wave_times
from lcasim.analysis.model_fit import ModelFit
from lcasim.analysis.results import FitResults
from lcasim.errors import listing
from lcasim.families import FAMILIES
from lcasim.inference.solution import Solution
from lcasim.mixture.model import Model
from lcasim.report.fit_cells import fit_name, p_text
from lcasim.report.fit_classes import class_sheets
from lcasim.report.fit_comparison import comparison_parts
from lcasim.report.fit_data import data_parts
from lcasim.report.fit_effects import difference_sheet, effect_sheets, wald_sheet
from lcasim.report.fit_estimates import parameter_sheets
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
    if results.chosen and results.chosen.solution:
        sections += _chosen_sections(results, results.chosen, results.chosen.solution)
    else:
        sections[-1].parts.append(
            "No model could be chosen, because none converged or the test to choose by has no p-value."
        )
    for section in sections:
        section.parts[:] = [part for part in section.parts if isinstance(part, str) or part.rows]
    return [section for section in sections if section.parts]


def _chosen_sections(results: FitResults, chosen: ModelFit, solution: Solution) -> Iterator[Section]:
    source = results.source
    yield Section("model", "Chosen model", list(_model_sentences(results, chosen, solution)))
    yield Section("classes", "Classes", list(class_sheets(chosen, solution)))
    if estimates := chosen.estimates:
        yield Section("profiles", "Profiles", list(parameter_sheets(chosen, estimates, source, outcomes=False)))
        effects: list[Sheet | str] = [
            *effect_sheets(chosen, estimates, source),
            *parameter_sheets(chosen, estimates, source, outcomes=True),
            wald_sheet(chosen),
            difference_sheet(estimates),
        ]
        yield Section("effects", "Effects and tests", effects)
    yield Section("residuals", "Residuals", [_residual_sheet(results)])


def sheets_in(sections: list[Section]) -> list[Sheet]:
    return [part for section in sections for part in section.parts if isinstance(part, Sheet)]


def fit_report(results: FitResults) -> Iterator[Sheet | str]:
    """For the terminal."""
    for section in fit_sections(results):
        after_prose = False
        for part in section.parts:
            if isinstance(part, str):
                gap = "" if after_prose else "\n"
                yield gap + textwrap.fill(part, PROSE_WIDTH, break_on_hyphens=False)
            else:
                yield part
            after_prose = isinstance(part, str)


def _models(results: FitResults) -> Iterator[str]:
    if results.has_several_models and results.request.model:
        for name, model in {entry.model.name: entry.model for entry in results.entries}.items():
            yield f"{name}: {_described(model, results.source)}"


def _described(model: Model, source: Assembled) -> str:
    indicators = (model.whole.variables.named[name] for name in model.whole.indicators)
    nouns = Counter(FAMILIES[variable.family].noun(variable) for variable in indicators)
    counts = listing(f"{count} {noun}" for noun, count in nouns.items())
    return " ".join([f"Indicators: {counts}.", *describe_model(model, source.covariate_text)])


def _model_sentences(results: FitResults, chosen: ModelFit, solution: Solution) -> Iterator[str]:
    model, name = chosen.model, fit_name(results, chosen)
    if len(results.entries) == 1:
        yield f"Fitted: {name}."
    else:
        reason = "as asked" if results.choose.isdecimal() else f"by {results.choose.upper()}"
        yield f"Chosen {reason}: {name}."
        if chosen.row["problem"]:
            yield f"! It has a problem: {chosen.row['problem']}."
    yield _described(model, results.source)
    yield from _far_origin(solution)
    if model.later:
        sentences = ["The class counts are compared in step 1, and the later step does not change the classes."]
        for count in lost_in_later_steps(results.source.data.cases(results.left_out.used), [model]):
            sentences.append(f"It leaves out {counted(count, 'row')} where a covariate is missing.")
        yield " ".join(sentences)
    elif model.whole.outcomes or model.whole.class_on:
        others = "outcomes" if model.whole.outcomes else "covariates"
        yield f"Fitted in one step (one_step), so the {others} help to define the classes."
    if model.first.free_cells() is not None:
        yield from _table_fit(chosen, solution)


def _far_origin(solution: Solution) -> Iterator[str]:
    """With calendar years or ages as times, the intercept describes a moment that nobody was seen at."""
    if growth := solution.mixture.specification.traits.growth:
        times = wave_times(solution.data, growth)
        first, last = np.nanmin(times), np.nanmax(times)
        if first > last - first:
            yield (
                f"The intercept is the curve's height at time 0, far before the times from {first:g} to {last:g}. "
                f"To have it at the start, subtract {first:g} from the times."
            )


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
    if results.request.has_design:
        note += " A survey's design inflates them, so compare them only with each other."
    sheet = Sheet("residuals", "Largest bivariate residuals", ["variable", "other"], note)
    return listed(sheet, results.residuals.slice(0, _MOST_RESIDUALS).to_pylist(), figures({"residual": 2}))
