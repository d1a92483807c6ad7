"""What the peers find on a design's data sets, and how long they take.

That does not depend on lcasim's code, so each result is kept, under the data's checksum, the job and the peer's
scripts. Delete the file after upgrading a peer or changing machine. PEER_CACHE names another file.
"""

import csv
import hashlib
import json
import os
import sys
from itertools import product
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from measure import measure
from pyarrow.csv import write_csv

import lcasim

TOLERANCE = 1e-8  # the gain at which peers for classes and profiles stop; lcasim finishes its fits at 1e-9

SCRIPTS = Path(__file__).parent / "peers"
CACHE = Path(os.environ.get("PEER_CACHE") or SCRIPTS.parent.parent / "runs" / "peers.jsonl")
IN_PYTHON = ("StepMix", "scikit-learn")


class PeerFit(NamedTuple):
    loglik: float
    parameters: float
    seconds: float
    peak_mib: float


def write_jobs(design, study, folder):
    """Write the shared data sets. Gives a job for each fit, by its replication, model and class count."""
    jobs = {}
    for replication in range(1, design.shared + 1):
        file = folder / f"{replication}.csv"
        write_csv(_settled(lcasim.generate(study, replication)), file)
        for model, classes in product(design.study["models"], design.study["enumeration"]["classes"]):
            settings = {"file": file, "classes": classes, "starts": design.starts, "tolerance": TOLERANCE}
            jobs[replication, model, classes] = settings | flattened(design.study["models"][model])
    return jobs


def flattened(block, prefix=""):
    """A model block as columns of text: `growth.of` holds `y1 y2 y3`, and `waves.1` the first wave's indicators."""
    columns = {}
    for key, value in block.items():
        if isinstance(value, list) and value and isinstance(value[0], list):
            value = dict(enumerate(value, 1))
        if isinstance(value, dict):
            columns |= flattened(value, f"{prefix}{key}.")
        else:
            columns[f"{prefix}{key}"] = " ".join(value) if isinstance(value, list) else value
    return columns


def peer_fits(peer, jobs, folder):
    """A PeerFit under each key of `jobs`. Only those not yet kept are run."""
    if peer in IN_PYTHON:
        scripts = [SCRIPTS / "run.py"]
        command = [sys.executable, *scripts, peer]
    else:
        scripts = [SCRIPTS / "run.R", SCRIPTS / f"{peer}.R"]
        command = [os.environ.get("RSCRIPT", "Rscript"), *scripts]
    digests = {key: _digest(peer, job, scripts) for key, job in jobs.items()}
    kept = dict(map(json.loads, CACHE.read_text().splitlines())) if CACHE.exists() else {}
    if new := {digests[key]: job for key, job in jobs.items() if digests[key] not in kept}:
        found = dict(zip(new, _run(command, list(new.values()), folder), strict=True))
        CACHE.parent.mkdir(parents=True, exist_ok=True)
        with CACHE.open("a") as file:
            file.writelines(json.dumps(entry) + "\n" for entry in found.items())
        kept |= found
    return {key: PeerFit(*kept[digest]) for key, digest in digests.items()}


def _settled(data):
    """Sorted and rounded, so that the checksum outlasts a change in the generator's column order or last bits."""
    names = sorted(name for name in data.column_names if not name.startswith("true_"))
    return pa.table({name: pc.round(data[name].cast(pa.float64()), 6) for name in names})


def _digest(peer, job, scripts):
    contents = [hashlib.sha256(path.read_bytes()).hexdigest() for path in (job["file"], *scripts)]
    return hashlib.sha256(json.dumps([peer, job | {"file": None}, contents], sort_keys=True).encode()).hexdigest()


def _run(command, jobs, folder):
    with (folder / "jobs.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(column for job in jobs for column in job)))
        writer.writeheader()
        writer.writerows(jobs)
    cost = measure(*command, folder / "jobs.csv")
    lines = [line.split()[1:] for line in cost.output.splitlines() if line.startswith("result ")]
    return [PeerFit(*map(float, line), cost.peak_mib) for line in lines]
