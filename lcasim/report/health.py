"""How a run went: what is finished, what converged, and what failed."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa

from lcasim.report.layout import factor_names, figures, listed, own_column
from lcasim.report.sheet import Sheet, counted
from lcasim.report.study_sheets import MCSE_NOTE, Column, with_errors
from lcasim.summary.reducer import Failure, Summary

_MOST_CAUSES = 20


def status_sheet(summary: Summary) -> Sheet:
    study = summary.study
    rows = [
        condition.levels | {"replications": done, "count": study.replications - done}
        for condition, done in zip(study.conditions, summary.finished, strict=True)
    ]
    cells = figures({"replications": 0, "count": 0}, {"replications": "finished", "count": "missing"})
    return listed(Sheet("status", "Replications", [factor.name for factor in study.factors]), rows, cells)


def convergence_sheet(table: pa.Table) -> Sheet:
    note = (
        "Failed fits did not converge. Flagged ones did, with a problem. Improper ones have a negative variance, or "
        "a correlation beyond 1. Replicated is the percentage whose best maximum was reached more than once. "
    )
    sheet = Sheet("convergence", "Convergence", [*factor_names(table), "model", "classes"], note + MCSE_NOTE)
    counts = {
        "replications": "reps",
        "failed": "failed",
        "flagged": "flagged",
        own_column(table, "improper"): "improper",
    }
    columns = [Column(name, heading, 0) for name, heading in counts.items()]
    columns += [Column(name, name, 1) for name in ("converged", "replicated", "starts")]
    return with_errors(sheet, table.to_pylist(), columns)


def problems_sheet(summary: Summary) -> Sheet:
    note = "The choice of a class count passes over failed fits. A test with no p-value is not significant."
    rows = [{"cause": cause, "fits": count} for cause, count in summary.problems.most_common(_MOST_CAUSES)]
    return listed(Sheet("problems", "Fits with a problem", ["cause"], note), rows, figures({"fits": 0}))


def failure_lines(summary: Summary, folder: Path, most: int) -> Iterator[str]:
    """Each replication's first failure, with the command that replays it."""
    firsts: dict[str, Failure] = {}
    for failure in summary.failures:
        filters = [word for text in failure.condition.filters for word in ("--only", text)]
        hooks = ["--hooks", summary.study.hooks_file] if summary.study.hooks_file else []
        number = ["--replication", str(failure.replication)]
        command = _command_line(["lcasim", "replay", str(folder), *number, *filters, *hooks])
        firsts.setdefault(command, failure)
    for command, failure in islice(firsts.items(), most):
        yield f"{fit_name(failure.model, failure.classes)} failed: {failure.problem}\n  {command}"


def fit_name(model: str, classes: int | None) -> str:
    return f"{model} with {counted(classes, 'class')}" if classes else model


def _command_line(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
