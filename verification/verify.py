"""Coverage of intervals and sizes of tests, by simulation. Exits 1 if a figure is outside its band.

Each part runs a study file in this folder. Figures are percentages, and a range is over parameters.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from joblib import Parallel, delayed
from surveys import survey_p_values

import lcasim
from lcasim.estimation.estimator import Estimator
from lcasim.simulation.replication import replicate

COVERAGE, SIZE, NO_BIAS = (92, 97.5), (3, 7), (-3, 3)  # the last is in Monte Carlo standard errors
LEAST_USABLE = 0.98  # of the replications, so that failures cannot hide a poor figure


class Row(NamedTuple):
    subject: str
    figure: str
    values: list[float]
    band: tuple[float, float] | None
    replications: int  # the fewest that any of the values rests on


def results_of(study, jobs):
    with tempfile.TemporaryDirectory() as folder:
        return lcasim.run(study, folder, jobs=jobs, html=False)


def estimates_by(keys, recovery, kinds=None):
    """The recovery table's rows, grouped. A fixed parameter has no interval to check."""
    groups = defaultdict(list)
    for row in recovery.to_pylist():
        if not row["fixed"] and (kinds is None or row["kind"] in kinds):
            groups[tuple(row[key] for key in keys)].append(row)
    return groups.items()


def summary(subject, figure, rows, band, value=lambda row: row["coverage"]):
    fewest = min(row["replications"] - row["without_se"] for row in rows)
    return Row(subject, figure, [value(row) for row in rows], band, fewest)


def rejections(subject, p_values, band):
    p_values = np.array([p for p in p_values if p is not None])
    return Row(subject, "rejected", [100 * np.mean(p_values < 0.05)], band, len(p_values))


def over_replications(function, study, jobs, *arguments):
    def run(numbers):
        return [function(*arguments, number) for number in numbers.tolist()]

    batches = np.array_split(np.arange(1, study.replications + 1), 20)
    return [found for batch in Parallel(jobs or -1)(map(delayed(run), batches)) for found in batch]


def stepwise(study, jobs):
    """Bias is a percentage of the effect, which is half the range of the true values."""
    kinds, keys = ("class_slope", "class_intercept", "outcome_mean"), ("structure", "model", "kind", "variable")
    for (structure, model, kind, variable), rows in estimates_by(keys, results_of(study, jobs).recovery, kinds):
        subject = f"{structure}, {model}: {kind} {variable or ''}"
        yield summary(subject, "coverage", rows, None if model == "naive" else COVERAGE)
        if effect := np.ptp([row["true_value"] for row in rows]) / 2:
            yield summary(subject, "bias", rows, None, lambda row, effect=effect: 100 * row["bias"] / effect)


def omitted(study, jobs):
    for (kind,), rows in estimates_by(
        ["kind"], results_of(study, jobs).recovery, ("outcome_mean", "outcome_difference")
    ):
        yield summary(kind, "coverage", rows, COVERAGE)
        yield summary(kind, "bias / its SE", rows, NO_BIAS, lambda row: row["bias"] / row["bias_mcse"])


def coverage(study, jobs):
    for (design, kind), rows in estimates_by(["design", "kind"], results_of(study, jobs).recovery):
        yield summary(f"{design}: {kind}", "coverage", rows, COVERAGE)


def tests(study, jobs):
    for row in results_of(study, jobs).tests.to_pylist():
        yield Row(f"{row['model']}: {row['test']}", "rejected", [row["percent"]], SIZE, row["replications"])


def survey_tests(study, jobs):
    found = over_replications(survey_p_values, study, jobs, study.conditions[0])
    for key in dict.fromkeys(key for one in found for key in one):
        yield rejections(": ".join(key), [one.get(key) for one in found], SIZE)


def bootstrap_p(condition, exact, replication):
    draws_on = property(lambda estimator: estimator.data) if exact else Estimator.data_for_draws
    with patch.object(Estimator, "data_for_draws", draws_on):
        return replicate(condition, replication)[-1].figures.get("blrt_p")


def single_models(study):
    """Each with a band if the smaller class count is true, and otherwise none, since the figure is then power."""
    for condition in study.conditions:
        band = SIZE if condition.true_classes == condition.plan.classes[0] else None
        for model in condition.models:
            own = replace(condition, models=(model,), wants_estimates=False)
            yield ", ".join([*condition.filters, model.name]), own, band


def bootstrap(study, jobs):
    for subject, condition, band in single_models(study):
        if band:
            yield rejections(subject, over_replications(bootstrap_p, study, jobs, condition, False), band)


def binning(study, jobs):
    """The bootstrap's size and power. Draws on binned covariates must do as those on exact ones."""
    for subject, condition, band in single_models(study):
        usual = over_replications(bootstrap_p, study, jobs, condition, False)
        yield rejections(subject, usual, band)
        if condition.models[0].first.class_on:
            exact = over_replications(bootstrap_p, study, jobs, condition, True)
            yield rejections(f"{subject}, not binned", exact, band)
            gaps = 1.0 * (np.array(exact, float) < 0.05) - (np.array(usual, float) < 0.05)
            ratio = gaps.mean() / gaps.std() * np.sqrt(len(gaps)) if gaps.any() else 0.0
            yield Row(f"{subject}, binning", "effect / its SE", [ratio], NO_BIAS, len(gaps))


PARTS = {
    "stepwise": (stepwise, "stepwise"),
    "omitted": (omitted, "omitted"),
    "families": (coverage, "families"),
    "structures": (coverage, "structures"),
    "tests": (tests, "tests"),
    "surveys": (survey_tests, "tests"),
    "bootstrap": (bootstrap, "bootstrap"),
    "growth_bootstrap": (bootstrap, "growth_bootstrap"),
    "binning": (binning, "bootstrap"),
}
USUAL_PARTS = [part for part in PARTS if part != "binning"]  # which takes as long as several others


def holds(row, replications):
    inside = all(value is not None and row.band[0] <= value <= row.band[1] for value in row.values)
    return inside and row.replications >= LEAST_USABLE * replications


def shown(values):
    values = np.array(values, float)
    return " to ".join(dict.fromkeys(f"{value:z.1f}" for value in (values.min(), values.max())))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all but binning")
    parser.add_argument("--replications", type=int, help="in place of each study's own; the bands need 1,000 or more")
    parser.add_argument("--jobs", type=int, help="worker processes; by default the CPUs available")
    options, failures = parser.parse_args(), 0
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}. Choose from {', '.join(PARTS)}.")
    print("| Part | Subject | Figure | Found | Band | Replications | |\n|---|---|---|--:|--:|--:|---|")
    for part in options.parts or USUAL_PARTS:
        rows_of, name = PARTS[part]
        study = lcasim.load_study(Path(__file__).with_name(f"{name}.yaml"), replications=options.replications)
        for row in rows_of(study, options.jobs):
            failed = bool(row.band) and not holds(row, study.replications)
            cells = part, row.subject, row.figure, shown(row.values), shown(row.band) if row.band else ""
            print("|", " | ".join([*cells, str(row.replications), "OUTSIDE" * failed]), "|", flush=True)
            failures += failed
    print(f"\n{failures} outside their bands.")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
