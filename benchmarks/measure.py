"""Runs a command and reports what it and its children cost."""

import os
import resource
import subprocess
import sys
import time
from typing import NamedTuple

LCASIM = [sys.executable, "-m", "lcasim"]
_BAD_INPUT = 2
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class RefusedError(Exception):
    """The command did not accept its input."""


class Cost(NamedTuple):
    cpu: float
    wall: float
    peak_mib: float  # of the largest process
    output: str


def measure(*command) -> Cost:
    """Goes through a small process of its own, since a child's peak memory starts from its parent's."""
    words = [sys.executable, __file__, *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | _ONE_THREAD)
    if done.returncode:
        raise (RefusedError if done.returncode == _BAD_INPUT else RuntimeError)(done.stderr)
    return Cost(*map(float, done.stderr.split()[-3:]), done.stdout)


if __name__ == "__main__":
    began = time.perf_counter()
    if status := subprocess.run(sys.argv[1:]).returncode:
        sys.exit(status)
    wall, usage = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    mebibyte = 2**20 if sys.platform == "darwin" else 2**10
    print("", usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / mebibyte, file=sys.stderr)
