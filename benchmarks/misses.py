"""How often `starts: auto` ends below the maximum that 600 starts find, at the true class count and at one more."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from compare import MISS
from designs import Design, categorical, paper, picked, profiles

import lcasim

MANY_STARTS = 600
REPLICATIONS = 60
STUDIES = {
    "The paper's, N 300, low quality": paper(300, 0.85),
    "The paper's, N 500, moderate quality": paper(500, 1.39),
    "The paper's, N 1,000, high quality": paper(1000, 2.2),
    "12 of 4 levels, 10% missing, N 1,000": categorical(1000, 12, 4, 4, [4], 0.1),
    "8 diagonal, equal variances, N 500": profiles(500, 8, 3, "zero") | {"models": {"model": {}}},
    "8 diagonal, varying variances, N 500": profiles(500, 8, 3, "zero"),
    "5 full, varying, N 400": profiles(400, 5, 3, "varying"),
}


def logliks(design, classes, jobs):
    """(class counts, fits), with minus infinity for a fit that failed."""
    with tempfile.TemporaryDirectory() as scratch:
        overrides = [f"enumeration.classes={classes}", "estimation.recovery=false"]
        study = lcasim.load_study(design.write(Path(scratch)), overrides, replications=design.shared)
        fits = lcasim.run(study, Path(scratch) / "run", jobs=jobs, html=False).fits
        fits = fits.sort_by([(column, "ascending") for column in ("classes", "model", "replication")])
        return np.nan_to_num(fits["loglik"].to_numpy(), nan=-np.inf).reshape(len(classes), -1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", nargs="*", help="picks the designs whose names contain it")
    parser.add_argument("--replications", type=int, default=REPLICATIONS)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    designs = [Design(name, study, (), arguments.replications) for name, study in STUDIES.items()]
    print("| Design | Fits at each count | At the true count | One class more |\n|---|--:|--:|--:|")
    for design in picked(designs, arguments.text):
        true_count = len(design.study["population"]["classes"]["shares"])
        automatic, thorough = (
            logliks(design._replace(starts=starts), [true_count, true_count + 1], arguments.jobs)
            for starts in ("auto", MANY_STARTS)
        )
        at_true, at_more = (automatic < thorough - MISS).mean(axis=1)
        print(f"| {design.name} | {automatic.shape[1]} | {at_true:.0%} | {at_more:.0%} |", flush=True)


if __name__ == "__main__":
    main()
