"""What each command costs as users call it, and the parts of a replication."""

import cProfile
import os
import pstats
import sys
import tempfile
from pathlib import Path

import yaml
from designs import categorical
from measure import LCASIM, measure

import lcasim
from lcasim.simulation.tasks import Task, run_task

CONFIGS = Path(__file__).parent.parent / "configs"
PAPER = [CONFIGS / "study2.yaml", "--only=sample_size=500", "--only=effect=0.92"]
SMALL_FIT = ["fit", CONFIGS / "macready.csv", "--items=u1-u4", "--weights=count", "--classes=1-3"]
PARTS = {
    "generating": "generate",
    "fitting": "fit",
    "information, for standard errors and LMR": "information",
    "LMR": "lmr_test",
    "bootstrap": "bootstrap_test",
    "encoding for the checkpoint": "records_table",
}


def show(job, *command, repeats=1):
    cost = min((measure(*command) for _ in range(repeats)), key=lambda cost: cost.wall)
    print(f"| {job} | {cost.wall:.2f} | {cost.cpu:.2f} | {cost.peak_mib:.0f} |", flush=True)
    return cost


def time_commands(folder):
    print("| Job | Seconds | CPU seconds | Peak MiB |\n|---|--:|--:|--:|")
    os.environ["LCASIM_CACHE"] = str(folder / "cache")
    show("`lcasim --help`", *LCASIM, "--help", repeats=5)
    show("`lcasim fit`, first use, which compiles", *LCASIM, *SMALL_FIT)
    imports = "import numba, scipy.special, pyarrow.parquet"
    show(f"`{imports}`, for scale", sys.executable, "-c", imports, repeats=5)
    show("`lcasim fit`, Macready and Dayton, 1 to 3 classes", *LCASIM, *SMALL_FIT, repeats=5)
    show("the same with `--out` and its plots", *LCASIM, *SMALL_FIT, "--out", folder / "fit", repeats=2)
    for rows in (100_000, 1_000_000):
        study, data = folder / "large.yaml", folder / "large.csv"
        design = categorical(100_000, 40, 2, 4, [4], missing=0.02)
        study.write_text(yaml.safe_dump(design | {"population": design["population"] | {"n": rows}}))
        measure(*LCASIM, "generate", study, "--replication=1", "--out", data)
        options = ["--items=u1-u40", "--classes=1-6", "--no-plots", "--out", folder / "large"]
        show(f"`lcasim fit`, {rows:,} rows of 40 items, 1 to 6 classes", *LCASIM, "fit", data, *options)
    show("`lcasim check`, Study 2", *LCASIM, "check", PAPER[0])
    power = [CONFIGS / "study1.yaml", "--only=quality=low", "--set=models={model1: {}}"]
    show("`lcasim power`, Study 1, low quality, model 1", *LCASIM, "power", *power)
    for jobs in (1, 2):
        for replications in (1, 151):
            options = [f"--jobs={jobs}", f"--replications={replications}", "--no-html"]
            job = f"`lcasim run`, three conditions of Study 2, `{' '.join(options[:2])}`"
            show(job, *LCASIM, "run", *PAPER, *options, "--out", folder / f"run{jobs}-{replications}")
    show("`lcasim report` on that run", *LCASIM, "report", folder / "run2-151")


def time_parts():
    conditions = lcasim.load_study(PAPER[0]).select([option.removeprefix("--only=") for option in PAPER[1:]])
    run_task(Task(conditions[0], [1]))
    with cProfile.Profile() as profile:
        for condition in conditions:
            run_task(Task(condition, list(range(1, 21))))
    functions = pstats.Stats(profile).get_stats_profile().func_profiles
    print("\n| Part of those replications | Share of the time |\n|---|--:|")
    for part, function in PARTS.items():
        print(f"| {part} | {functions[function].cumtime / functions['run_task'].cumtime:.1%} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_commands(Path(scratch))
        time_parts()
