"""lcasim beside its peers, on the same data sets from the same number of starts, on one core.

Rscript, with the packages named in peers/, is taken from RSCRIPT or else the PATH. WITHOUT=StepMix,mclust leaves peers
out. BASELINE=/some/clone times another checkout of lcasim too, on the designs that it can run.
"""

import argparse
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq
from designs import DESIGNS, picked
from measure import RefusedError, measure
from peer_fits import peer_fits, write_jobs

MISS = 0.01  # this far under the best that any program found
SECONDS = 4  # about how long a timed run of lcasim lasts, after its start-up

CHECKOUT = Path(__file__).resolve().parent.parent
BASELINE = os.environ.get("BASELINE")
LEFT_OUT = os.environ.get("WITHOUT", "").split(",")


class Run(NamedTuple):
    """One program's, on the fits that all share. These are keyed by their factors, replication, model and classes."""

    seconds: float
    peak_mib: float
    logliks: dict
    parameters: dict
    replications: int  # that were timed


class Result(NamedTuple):
    seconds: float
    peak_mib: float
    misses: int
    fits: int


def time_lcasim(checkout, design, study, recovery="true", replications=0):
    """Through `lcasim run`, from the gap between a run of one replication and a long run."""
    out = study.parent / "run"
    command = ["env", f"PYTHONPATH={checkout}", sys.executable, "-P", "-m", "lcasim", "run", study]
    options = [f"--set=estimation.recovery={recovery}", "--jobs=1", "--no-html", "--out", out]

    def run(count):
        shutil.rmtree(out, ignore_errors=True)
        return measure(*command, f"--replications={count}", *options)

    start_up = min(run(1).cpu for _ in range(2))  # the first may compile
    replications = max(replications, design.shared, 3)
    while (gap := (cost := run(replications)).cpu - start_up) < SECONDS / 2:
        replications = int(replications * min(30, SECONDS / max(gap, 0.01)))
    rows = pq.read_table(out / "fits.parquet", filters=[("replication", "<=", design.shared)]).to_pylist()
    columns = [*design.study.get("factors", []), "replication", "model", "classes"]
    fits = {tuple(row[column] for column in columns): row for row in rows}
    logliks, parameters = ({key: fit[column] for key, fit in fits.items()} for column in ("loglik", "parameters"))
    return Run(design.shared * gap / (replications - 1), cost.peak_mib, logliks, parameters, replications)


def time_peers(design, study):
    peers, runs = [peer for peer in design.peers if peer not in LEFT_OUT], {}
    jobs = write_jobs(design, study, study.parent) if peers else {}
    for peer in peers:
        logliks, parameters, seconds, peaks = zip(*peer_fits(peer, jobs, study.parent).values(), strict=True)
        keyed = [dict(zip(jobs, values, strict=True)) for values in (logliks, parameters)]
        runs[peer] = Run(sum(seconds), max(peaks), *keyed, design.shared)
    return runs


def compare(design, study):
    own = time_lcasim(CHECKOUT, design, study)
    runs = {"lcasim": own, "lean": time_lcasim(CHECKOUT, design, study, "false", own.replications)}
    if BASELINE:
        with suppress(RefusedError):
            runs["baseline"] = time_lcasim(Path(BASELINE).resolve(), design, study, replications=own.replications)
    runs |= time_peers(design, study)
    for program, run in runs.items():
        if any(abs(run.parameters[key] - count) > 0 for key, count in own.parameters.items()):  # NaN is a failed fit
            sys.exit(f"{design.name}: {program} fitted another model, as its parameter count is not lcasim's.")
    found = {program: np.array([run.logliks[key] for key in own.logliks], float) for program, run in runs.items()}
    best = np.nanmax(list(found.values()), axis=0)
    return {
        program: Result(run.seconds, run.peak_mib, (~(found[program] > best - MISS)).sum(), len(best))
        for program, run in runs.items()
    }


def total(results):
    seconds, peaks, misses, fits = zip(*results, strict=True)
    return Result(sum(seconds), max(peaks), sum(misses), sum(fits))


def show(name, results):
    own, lean = results["lcasim"], results["lean"]
    for program, (seconds, peak, misses, fits) in results.items():
        if program == "lean":
            continue
        ratios = [f"{seconds / one.seconds:,.0f}" for one in (own, lean)] if program != "lcasim" else ["", ""]
        if program == "baseline":  # it is timed with recovery alone
            ratios = [f"{seconds / own.seconds:.2f}", ""]
        cells = name * (program == "lcasim"), program, f"{1000 * seconds / fits:,.1f}", *ratios, f"{peak:.0f}"
        print("|", " | ".join(cells), f"| {misses} of {fits} |", flush=True)


def show_all(designs, folder):
    print("| Design | Program | CPU ms a fit | Times lcasim | Without recovery | Peak MiB | Misses |")
    print("|---|---|--:|--:|--:|--:|--:|")
    paper, refusals = [], []
    for design in designs:
        try:
            results = compare(design, design.write(folder))
        except RefusedError as error:  # the other designs still run
            refusals.append(f"{design.name}: {error}")
            continue
        show(design.name, results)
        paper += [results] * design.name.startswith("paper, N")
    if paper:
        show("paper, all", {program: total(results[program] for results in paper) for program in paper[0]})
    if refusals:
        sys.exit("".join(refusals))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", nargs="*", help="picks the designs whose names contain it")
    parser.add_argument("--peers-only", action="store_true", help="only run the peers, and keep their results")
    arguments = parser.parse_args()
    if BASELINE and not Path(BASELINE, "lcasim", "__init__.py").exists():
        parser.error(f"BASELINE={BASELINE} is not a checkout of lcasim.")
    with tempfile.TemporaryDirectory() as scratch:
        designs, folder = picked(DESIGNS, arguments.text), Path(scratch)
        if not arguments.peers_only:
            show_all(designs, folder)
            return
        for design in designs:
            for peer, run in time_peers(design, design.write(folder)).items():
                print(f"{design.name}: {peer}, {run.seconds:.1f} CPU seconds", flush=True)


if __name__ == "__main__":
    main()
