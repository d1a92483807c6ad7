"""The time, memory and disk that a very large run takes outside its fits.

It runs the paper's Study 3 at 3 million fits, with one real replication of each condition standing in for the
rest. Its figures get fresh noise each time, so that they compress no better than real ones.
"""

import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np

import lcasim
from lcasim.api import run_shard
from lcasim.simulation import pools, tasks
from lcasim.simulation.replication import replicate
from lcasim.simulation.runner import Shard
from lcasim.store.records import Record

STUDY = Path(__file__).parent.parent / "configs" / "study3.yaml"
REPLICATIONS = 9260  # of 27 conditions, with 12 fits each
NOISE = np.random.default_rng(0)


class ThisProcess(pools.ProcessPool):
    def submit(self, function, *arguments):
        future = Future()
        future.set_result(function(*arguments))
        return future


def with_noise(record):
    shift = 1 + NOISE.random() / 1000
    figures = {name: value * shift if isinstance(value, float) else value for name, value in record.figures.items()}
    if named := record.estimates:
        values, errors = np.array([named.values, named.errors]) * (1 + NOISE.random((2, len(named.values))) / 10)
        named = named._replace(values=values, errors=errors)
    return Record(record.model, figures, named, record.tests, record.parts)


def fill(folder, replications):
    study, spent = lcasim.load_study(STUDY, replications=replications), [0.0]
    conditions = {condition.fingerprint: condition for condition in study.conditions}
    real = cache(lambda fingerprint: replicate(conditions[fingerprint], 1) if fingerprint in conditions else [])

    def made_up(condition, number):
        began = time.process_time()
        records = [with_noise(record) for record in real(condition.fingerprint) or replicate(condition, number)]
        spent[0] += time.process_time() - began
        return records

    with patch.object(tasks, "replicate", made_up), patch.object(pools, "ProcessPool", ThisProcess):
        run_shard(study, folder, Shard(1, 1), jobs=1, scheduler=None, only=())
    return spent[0]


def measure(step, folder, replications):
    began = time.process_time()
    if step == "run":
        began += fill(folder, replications)
    else:
        lcasim.reduce(folder)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    print(f"{step}: {time.process_time() - began:.1f} s of CPU, {peak:.0f} MiB at the peak", flush=True)


if __name__ == "__main__" and len(sys.argv) == 4:
    measure(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for step in ("run", "report"):
            subprocess.run(
                [sys.executable, __file__, step, scratch, *(sys.argv[1:] or [str(REPLICATIONS)])], check=True
            )
        for pattern in ("checkpoints/*", "estimates.parquet", "fits.parquet", "**/*.*"):
            sizes = [path.stat().st_size for path in Path(scratch).glob(pattern)]
            print(f"{pattern}: {len(sizes)} files, {sum(sizes) / 2**20:,.0f} MiB")
