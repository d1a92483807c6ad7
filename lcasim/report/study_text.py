"""What each study command prints."""

from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

from lcasim.report import health
from lcasim.report import study_sheets as sheets
from lcasim.report.layout import factor_names, figures, listed
from lcasim.report.sheet import Sheet
from lcasim.store.checkpoints import Checkpoints, has_checkpoints
from lcasim.store.manifest import read_manifest
from lcasim.store.records import Record, records_table
from lcasim.store.tabled import tabled_replications
from lcasim.summary.batch import with_criteria
from lcasim.summary.reducer import MOST_FAILURES_LISTED, Summary, reduce_study
from lcasim.versions import ENGINE

if TYPE_CHECKING:  # these import the engine, which reading a run does without
    from lcasim.simulation.power import PowerResults
    from lcasim.simulation.preview import Preview

_MOST_RECOVERY_ROWS = 60


def results_text(summary: Summary, folder: Path) -> Iterator[Sheet | str]:
    tables = summary.tables
    if any(len(model.classes) > 1 for condition in summary.study.conditions for model in condition.models):
        yield sheets.enumeration_sheet(tables["enumeration"])
    yield sheets.classification_sheet(tables["classification"])
    if len((recovery := sheets.recovery_sheet(tables["recovery"])).rows) <= _MOST_RECOVERY_ROWS:
        yield recovery
    yield sheets.tests_sheet(tables["tests"])
    if "published" in tables:
        yield sheets.agreement_sheet(tables["published"])
    yield health.problems_sheet(summary)
    yield from health.failure_lines(summary, folder, most=3)
    yield f"\n{summary.progress}"


def status_text(folder: Path) -> Iterator[Sheet | str]:
    study, tabled = read_manifest(folder), tabled_replications(folder)
    in_tables = [tabled.get(frozenset(condition.levels.items()), 0) for condition in study.conditions]
    if tabled and not has_checkpoints(folder):
        summary = Summary(study, in_tables)
        yield f"{study.name}. {summary.progress}"
        yield health.status_sheet(summary)
        yield f"\nThe folder holds {', '.join(sorted(path.name for path in folder.glob('*.parquet')))}."
        yield "It has no checkpoints, so these tables can be read, but not made again or added to."
        return
    summary = reduce_study(study, Checkpoints(folder, study), tallies={})
    yield f"{study.name}. {summary.progress}"
    yield health.status_sheet(summary)
    yield health.problems_sheet(summary)
    yield from health.failure_lines(summary, folder, MOST_FAILURES_LISTED)
    pairs = zip(in_tables, summary.finished, strict=True)
    if lost := sum(max(0, min(count, study.replications) - finished) for count, finished in pairs):
        yield f"\nThe tables also hold {lost:,} replications that the checkpoints have lost."
    if summary.partial and study.engine != ENGINE:
        yield "\nAnother version of the generator or estimator made it, so only the lcasim that began it can finish it."
    elif summary.partial:
        yield "\nTo finish it, give the same `lcasim run` or `lcasim submit` command again, without --only."


def preview_text(name: str, design: Iterable[tuple[str, str]], preview: "Preview") -> Iterator[Sheet | str]:
    yield f"{name} is valid.\n"
    yield from (f"{term}: {text}" for term, text in design)
    table = preview.population
    digits = {"entropy": 3, "best_accuracy": 2, "cohens_w": 3, "kl": 4}
    note = "Entropy and accuracy are those of the true posteriors. Cohen's w and KL are against one class fewer."
    yield listed(
        Sheet("population", "Class separation", factor_names(table, "entropy"), note),
        table.to_pylist(),
        figures(digits),
    )
    yield ""
    yield from preview.identification or ["Every model is identified at every class count."]
    yield f"Estimated CPU time: {_duration(preview.cpu_seconds)}, from a trial of {preview.trials} replications."


def power_text(results: "PowerResults") -> Iterator[Sheet | str]:
    stub, first = [*factor_names(results.power), "model"], results.power.to_pylist()[0]
    curve = {"replications": 0, "percent": 1, "percent_mcse": 1}
    yield listed(Sheet("curve", "Power curve", [*stub, "n"]), results.curve.to_pylist(), figures(curve))
    title = f"Sample size at which {first['criterion'].upper()} picks the true count {first['target']:g}% of the time"
    note = "n_low to n_high is a 95% interval for the Monte Carlo error."
    yield listed(
        Sheet("power", title, stub, note), results.power.to_pylist(), figures({"n": 0, "n_low": 0, "n_high": 0})
    )


def replay_text(records: list[Record]) -> Iterator[Sheet | str]:
    digits = {
        "loglik": 4,
        "bic": 2,
        "entropy": 3,
        "starts": 0,
        "starts_at_best": 0,
        "lmr_p": 4,
        "blrt_exceeded": 0,
        "blrt_draws": 0,
    }
    rows = with_criteria(records_table("", {1: records})).to_pylist()
    yield listed(Sheet("replay", "Fits", ["model", "classes"]), filter(itemgetter("classes"), rows), figures(digits))
    returned = [
        {"model": record.model, "name": label.variable, "estimate": value, "se": error}
        for record in records
        if record.estimates and "classes" not in record.figures
        for label, value, error in zip(*record.estimates[:3], strict=True)
    ]
    yield listed(Sheet("hooks", "From hooks", ["model", "name"]), returned, figures({"estimate": 4, "se": 4}))
    yield from (
        f"! {health.fit_name(row['model'], row['classes'])}: {row['problem']}." for row in rows if row["problem"]
    )


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:,.1f} hours"
