"""Users' own functions in a study."""

import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest

import lcasim

STUDY = """\
replications: 6
factors:
  shift: {none: 0, some: 2}
population:
  n: 150
  covariates:
    g: {distribution: choice, values: [a, b, c]}
  classes: {shares: [1, 1]}
  indicators:
    u1-u5: {probabilities: [0.9, 0.1], missing: 0.05}
  outcomes:
    z: {means: [1, 0], sds: 1}
  transform: change
models:
  mine: {analyse: estimate, truth: {mean: 0.5}}
  full: {class_on: [g], outcomes: [z]}
  plain: {}
enumeration: {classes: [1, 2]}
"""
HOOKS = """\
import pandas as pd
import pyarrow as pa

def change(data, levels, rng):
    frame = pa.table(pd.DataFrame(data.to_pydict())).to_pandas().sample(120)  # by numpy's global generator
    return frame.assign(z=frame["z"] + levels["shift"] + rng.normal(0, 0.1, 120))

def estimate(data, levels, rng):
    z = data["z"].to_pandas()
    return {"mean": (z.mean(), z.sem()), "rows": len(z), "draw": rng.random()}
"""


def tables(folder):
    return {path.name: pq.read_table(path) for path in folder.glob("*.parquet")}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hooks")
    (folder / "s.yaml").write_text(STUDY)
    (folder / "h.py").write_text(HOOKS)
    return folder / "s.yaml", folder / "h.py"


@pytest.fixture(scope="module")
def one_worker(files):
    return lcasim.run(files[0], files[0].parent / "one", hooks=files[1], jobs=1, html=False)


@pytest.fixture
def run_with(files, write, inline, tmp_path):
    """Runs one condition with other bodies for the hooks. `frame` is the data as pandas has them."""

    def run(change="return data", estimate="return {'mean': 0}", overrides=()):
        head = "(data, levels, rng):\n    frame = data.to_pandas()\n    "
        hooks = write("h.py", f"def change{head}{change}\ndef estimate{head}{estimate}\n")
        study = lcasim.load_study(files[0], ["factors.shift=[0]", *overrides], hooks=hooks)
        return lcasim.run(study, tmp_path / "out", html=False)

    return run


def test_estimates_are_those_of_the_transformed_data(files, one_worker):
    z = lcasim.generate(files[0], 3, only=["shift=some"], hooks=files[1])["z"].to_numpy()
    estimates = one_worker.estimates.to_pandas().query("kind == 'custom'")
    own = estimates.query("shift == 'some' and replication == 3").set_index("variable")
    assert own.loc["mean", ["estimate", "se", "true_value"]].tolist() == pytest.approx(
        [z.mean(), z.std(ddof=1) / 120**0.5, 0.5]
    )
    assert estimates.query("variable == 'draw'")["estimate"].nunique() == 12
    assert set(one_worker.fits["n"].to_pylist()) == {120}
    recovery = one_worker.recovery.to_pandas()
    assert recovery.query("variable == 'mean'")["bias"].tolist() == pytest.approx([0, 2], abs=0.15)
    assert recovery.query("variable == 'rows'")[["bias", "coverage"]].isna().all().all()
    assert recovery.query("kind == 'outcome_mean' and shift == 'some'")["mean"].tolist() == pytest.approx(
        [3, 2], abs=0.25
    )
    assert min(one_worker.classification["accuracy"].to_pylist()) > 95  # so true_class stayed with its rows


def test_two_workers_and_shards_give_the_same_tables(cli, spawn, files, one_worker, tmp_path):
    study, hooks = files
    cli("run", study, "--hooks", hooks, "--out", tmp_path / "two", "--jobs=2", "--no-html")
    for shard in ("2/2", "1/2"):  # as a process of its own, which starts with pandas blocked
        process = spawn("run", study, "--hooks", hooks, "--out", tmp_path / "shards", "--jobs=1", "--shard", shard)
        assert process.wait() == 0, process.stderr.read()
    lcasim.reduce(tmp_path / "shards", html=False)
    assert tables(tmp_path / "two") == tables(tmp_path / "shards") == tables(one_worker.folder)


def test_dask_gives_the_same_tables(cli, dask, files, one_worker, tmp_path):
    _, address, start_worker = dask
    start_worker()
    cli("run", files[0], "--hooks", files[1], "--out", tmp_path, "--scheduler", address, "--no-html")
    assert tables(tmp_path) == tables(one_worker.folder)


def test_a_slurm_job_has_its_own_copy(cli, files, write, one_worker, monkeypatch, tmp_path):
    from lcasim.simulation import slurm

    scripts, hooks = [], write("mine.py", HOOKS)
    monkeypatch.setattr(slurm, "require_slurm", lambda: None)
    monkeypatch.setattr(slurm, "most_shards", lambda: None)
    monkeypatch.setattr(slurm, "_sbatch", lambda job, *_: (scripts.append(job.script), ("1", ""))[1])
    cli("submit", files[0], "--hooks", hooks, "--shards=1", "--out", tmp_path / "out")
    hooks.unlink()
    subprocess.run(["sh", "-c", f"SLURM_ARRAY_TASK_ID=1; export SLURM_CPUS_ON_NODE=1\n{scripts[0]}"], check=True)
    assert lcasim.reduce(tmp_path / "out", html=False).estimates == one_worker.estimates


def test_an_edited_hook_is_refused_and_other_line_ends_are_no_edit(cli, files, write, inline, tmp_path):
    def run(source, *options, status=0):
        arguments = ["--hooks", write("h.py", source), "--out", tmp_path / "out", "--no-html", *options]
        return cli("run", files[0], *arguments, status=status).stderr

    run(HOOKS, "--replications=1")
    assert "--hooks has been edited" in run(HOOKS.replace("0.1", "0.2"), status=2)
    assert "--hooks has been edited" in run(HOOKS.replace("0.1", "0.2"), "--set=factors.shift=[5]", status=2)
    assert "2 of 2 replications" in run(
        HOOKS.replace("\n", "\r\n"), "--replications=1", "--set=models.mine.truth.mean=9"
    )
    assert 9 in pq.read_table(tmp_path / "out" / "recovery.parquet")["true_value"].to_pylist()


def test_only_the_option_runs_code(cli, files, write, inline, tmp_path):
    hooks = write("h.py", f"open({str(tmp_path / 'ran')!r}, 'w').close()\n{HOOKS}")
    one = ["--replication=1", "--only=shift=none"]
    cli("run", files[0], "--hooks", hooks, "--out", tmp_path / "out", "--no-html", "--replications=1")
    (tmp_path / "ran").unlink()
    for command in ("report", "status"):
        subprocess.run([sys.executable, "-m", "lcasim", command, tmp_path / "out"], check=True, capture_output=True)
    for arguments in (
        ["run", tmp_path / "out" / "run.json", "--out", tmp_path / "other"],
        ["check", files[0]],
        ["power", files[0]],
        ["submit", files[0], "--shards=2", "--dry-run"],
        ["generate", files[0], *one, "--out", tmp_path / "data.csv"],
        ["replay", tmp_path / "out", *one],
    ):
        assert "--hooks FILE" in cli(*arguments, status=2).stderr
    assert not (tmp_path / "ran").exists()
    assert not (tmp_path / "other").exists()
    assert "rows" in cli("replay", tmp_path / "out", *one, "--hooks", hooks).stdout


@pytest.mark.parametrize("error", ["OSError", "ImportError", "SystemExit"])
def test_an_exception_fails_only_its_replication(cli, run_with, error):
    results = run_with(
        f"if rng.random() < 0.3: raise {error}('mine')\n    return data",
        f"if rng.random() < 0.3: raise {error}('also')\n    return {{'mean': 1}}",
        ["replications=20"],
    )
    failed = {row["model"]: row["failed"] for row in results.recovery.to_pylist()}
    assert 0 < failed["plain"] == failed["full"] < failed["mine"] < 20
    status = cli("status", results.folder).stdout
    assert f"change raised {error} at line 3: mine" in status
    assert "--hooks" in status


def test_an_unchanged_table_gives_the_fits_of_no_transform(run_with, files, tmp_path):
    study = lcasim.load_study(files[0], ["factors.shift=[0]", "population.transform=", "models.mine={}"])
    plain, hooked = (
        lcasim.run(study, tmp_path / "plain", html=False),
        run_with("return frame", overrides=["models.mine={}"]),
    )
    assert (hooked.fits, hooked.estimates) == (plain.fits, plain.estimates)


@pytest.mark.parametrize(
    ("change", "said", "spoilt"),
    [
        ("return frame.drop(columns='z')", "has no column z", {"full"}),
        ("return frame.assign(u1=frame.u1 + 1)", "u1 has values other than 0, 1", {"full", "plain"}),
        ("return frame.assign(g='d')", "g has values other than a, b, c", {"full"}),
        ("return frame.assign(z='high')", "where numbers are needed", {"full"}),
        ("return frame.assign(true_class=frame.true_class - 1)", "other than 1, 2", {"full", "plain"}),
        ("return frame[:0]", "no row with an answer", {"full", "plain"}),
    ],
)
def test_a_spoilt_column_fails_the_models_that_use_it(run_with, change, said, spoilt):
    failed = run_with(change).fits.to_pandas().query("not converged")
    assert set(failed["model"]) == spoilt
    assert all(said in problem for problem in failed["problem"])


def test_without_true_classes_there_are_fits_and_tests_but_no_class_estimates(run_with):
    results = run_with("return frame.drop(columns='true_class')")
    assert all(results.fits["converged"].to_pylist())
    assert set(results.tests["replications"].to_pylist()) == {6}
    assert set(results.estimates["kind"].to_pylist()) == {"custom"}
    assert set(results.classification["replications"].to_pylist()) == {0}


def test_cases_of_no_class_are_fitted_but_not_classified(run_with):
    fits = run_with("return frame.assign(true_class=frame.true_class.where(frame.index >= 50))").fits.to_pylist()
    assert {(fit["n"], np.sum(fit["confusion"])) for fit in fits if fit["classes"] == 2} == {(150, 100)}


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("return 3", "not a dict"),
        ("return {'mean': (1, 2, 3)}", "neither a number"),
        ("return {'mean': (1, -1)}", "negative"),
    ],
)
def test_a_wrong_return_is_named(run_with, body, said):
    assert any(said in cause for cause in run_with(estimate=body).summary.problems)


def test_a_study_of_hooks_alone(cli, run_with):
    results = run_with(
        estimate="return {'mean': (frame.z.mean(), 9)}", overrides=["models={mine: {analyse: estimate}}"]
    )
    assert (len(results.fits), results.recovery["power"].to_pylist()) == (0, [0])
    assert "mean" in cli("report", results.folder).stdout


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("def change(:", "SyntaxError"),
        ("\nimport nothing_of_the_kind", "ModuleNotFoundError at line 2"),
        (HOOKS.replace("def change", "def changed"), "Did you mean changed?"),
    ],
)
def test_a_faulty_file_is_refused_before_any_work(cli, files, write, tmp_path, source, said):
    assert said in cli("run", files[0], "--hooks", write("h.py", source), "--out", tmp_path / "out", status=2).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("override", "said"), [("mine.class_on=[g]", "does nothing"), ("plain.truth={a: 1}", "analyse")]
)
def test_a_hook_and_a_fit_do_not_mix(files, override, said):
    with pytest.raises(lcasim.InputError, match=said):
        lcasim.load_study(files[0], [f"models.{override}"])
