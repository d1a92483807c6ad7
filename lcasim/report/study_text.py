"""What each study command prints."""

from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

from lcasim.report import health
from lcasim.report import study_sheets as sheets
from lcasim.report.layout import factor_names, figures, listed, own_column
from lcasim.report.recovery_sheets import recovery_groups, recovery_sheet
from lcasim.report.sheet import Sheet, counted
from lcasim.report.terminal import PROSE_WIDTH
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

_MOST_ROWS, _MOST_ROUTINE_ROWS = 250, 30  # of a table of recovery that is printed


def results_text(summary: Summary, folder: Path) -> Iterator[Sheet | str]:
    tables = summary.tables
    left_out = []
    enumeration = sheets.enumeration_sheet(tables["enumeration"])
    yield enumeration
    yield sheets.classification_sheet(tables["classification"])
    for group in recovery_groups(tables["recovery"]):
        if len(group.table) <= (_MOST_ROUTINE_ROWS if group.is_routine else _MOST_ROWS):
            yield recovery_sheet(group, brief=True)
        else:
            left_out.append(f"recovery of {group.subject} ({len(group.table):,} rows)")
    if len(tables["recovery"]):
        left_out.append("empirical and model SEs")
    yield sheets.tests_sheet(tables["tests"])
    if "published" in tables:
        yield sheets.agreement_sheet(tables["published"])
        left_out.append("each published figure")
    convergence = tables["convergence"]
    if any(convergence["failed"].to_pylist()) or any(convergence[own_column(convergence, "improper")].to_pylist()):
        yield health.convergence_sheet(convergence)
    elif len(convergence):
        left_out.append("convergence (no fit failed or was improper)")
    if enumeration.rows:
        left_out.append("the other criteria")
    if len(tables["effects"]):
        left_out.append("which factors matter")
    yield health.problems_sheet(summary)
    yield from health.failure_lines(summary, folder, most=3)
    if left_out:
        yield "\n" + fill(f"Not printed, but in the report or the Parquet files: {'; '.join(left_out)}.", PROSE_WIDTH)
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
        if summary.crashed:
            yield f"Workers died on {counted(summary.crashed, 'replication')}: add --retry-crashed, with more memory."


def preview_text(name: str, design: Iterable[tuple[str, str]], preview: "Preview") -> Iterator[Sheet | str]:
    yield f"{name} is valid.\n"
    yield from (f"{term}: {text}" for term, text in design)
    table = preview.population
    digits = {"entropy": 3, "best_accuracy": 2, "cohens_w": 3, "kl": 4}
    note = "Entropy and accuracy are those of the true posteriors. Cohen's w and KL are against one class fewer."
    if table["best_accuracy"].null_count:
        note += " There are none where variables are skewed or cut, or the traits are too many."
    elif table["cohens_w"].null_count:
        note += " These two are only for a few categorical indicators, with no traits, waves or attributes."
    sheet = Sheet("population", "Class separation", factor_names(table, "entropy"), note)
    yield listed(sheet, table.to_pylist(), figures(digits))
    yield ""
    yield from preview.identification or ["Every model is identified at every class count."]
    yield from (f"In the trial, {error}" for error in preview.errors[:3])
    trial = counted(preview.trials, "replication")
    yield f"Estimated CPU time: {_duration(preview.cpu_seconds)}, from a trial of {trial}."


def power_text(results: "PowerResults") -> Iterator[Sheet | str]:
    table, rows = results.power, results.power.to_pylist()
    aim, target = rows[0]["criterion"], rows[0]["target"]
    stub = [*factor_names(table), "model"]
    if len(table["criterion"].unique()) > 1:
        stub.append("criterion")
    curve = [sheets.Column("replications", "reps", 0), sheets.Column("percent", "percent", 1)]
    yield sheets.with_errors(Sheet("curve", "Power curve", [*stub, "n"]), results.curve.to_pylist(), curve)
    goal = f"the test {aim} rejects" if ":" in aim else f"{aim.upper()} picks the true count"
    note = "n_low to n_high is a 95% interval for the Monte Carlo error."
    columns = ["n", "n_low", "n_high"]
    if draws := max(row[own_column(table, "pilot_draws")] or 0 for row in rows):
        columns += [own_column(table, "pilot_low"), own_column(table, "pilot_high")]
        note += (
            f" The pilot's estimates are uncertain too: of {draws} populations that its data could have come from, "
            "a tenth need less than pilot_low, and a tenth more than pilot_high. A dash there is an n out of reach."
        )
    sheet = Sheet("power", f"Sample size at which {goal} {target:g}% of the time", stub, note)
    yield listed(sheet, rows, figures(dict.fromkeys(columns, 0)))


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
    returned = []
    for record in records:
        if (named := record.estimates) and "classes" not in record.figures:
            for label, value, error in zip(named.labels, named.values, named.errors, strict=True):
                returned.append({"model": record.model, "name": label.variable, "estimate": value, "se": error})
    yield listed(Sheet("hooks", "From hooks", ["model", "name"]), returned, figures({"estimate": 4, "se": 4}))
    for row in rows:
        if row["problem"]:
            yield f"! {health.fit_name(row['model'], row['classes'])}: {row['problem']}."


def _duration(seconds: float) -> str:
    if seconds < 100:
        return counted(max(1, round(seconds)), "second")
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:,.1f} hours"
