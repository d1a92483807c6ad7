"""Nothing in a folder is lost, mixed or overwritten."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from stored import contents
from support import CONFIGS

import lcasim
from lcasim.ownership import LEDGER, Outputs

STUDY = """\
replications: 4
factors: {size: [60, 80]}
population:
  n: $size
  classes: {shares: [1, 1]}
  indicators:
    y1-y3: {means: [0, 3], sds: 1}
  correlations: {y1-y3: 0.2, "y1, y2": 0.5}
enumeration: {classes: [1, 2]}
"""
FIT = ["fit", CONFIGS / "macready.csv", "--items=u1-u4", "--weights=count", "--classes=2"]


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def run(cli, write, inline, out):
    def run_text(*options, text=STUDY, status=0):
        return cli("run", write("s.yaml", text), "--out", out, "--no-html", *options, status=status)

    return run_text


@pytest.fixture
def command(cli, write, inline, out):
    study = write("s.yaml", STUDY)
    words = {
        "run": ["run", study, "--out", out],
        "submit": ["submit", study, "--shards=2", "--out", out],
        "fit": [*FIT, "--out", out],
        "power": ["power", study, "--replications=100", "--out", out],
        "check": ["check", study, "--replications=1", "--out", out],
        "generate": ["generate", study, "--only=size=60", "--replication=1", "--out", out / "data.csv"],
    }
    return lambda name, *more, status=0: cli(*words[name], *more, status=status)


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("run", "report.html"),
        ("run", "estimates.parquet"),
        ("run", "run.json"),
        ("submit", "slurm/shard.sh"),
        ("submit", "fits.parquet"),
        ("fit", "fits.parquet"),
        ("fit", "profile.png"),
        ("power", "power.png"),
        ("check", "population.parquet"),
        ("generate", "data.csv"),
    ],
)
def test_a_file_that_lcasim_did_not_write_is_never_replaced(command, out, name, file):
    (out / file).parent.mkdir(exist_ok=True)
    (out / file).write_text("y1,true_class\n1,2\n")
    before = contents(out)
    assert (out / file).name in command(name, status=2).stderr
    assert contents(out) == before


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("run", "report.html"),
        ("fit", "estimates.parquet"),
        ("power", "power.png"),
        ("check", "population.parquet"),
        ("generate", "data.csv"),
    ],
)
def test_a_command_replaces_its_own_files_until_someone_changes_one(command, out, name, file):
    command(name)
    command(name, *(["--seed=2"] if name == "fit" else ["--set=description=again"]))
    (out / LEDGER).unlink()  # as the first release left a folder
    command(name)
    (out / file).write_bytes((out / file).read_bytes() + b"my note")
    before = contents(out)
    assert "changed since" in command(name, status=2).stderr
    assert contents(out) == before


def test_generate_replaces_its_own_data_set_with_another(command, out):
    command("generate")
    first = (out / "data.csv").read_text()
    command("generate", "--replication=2")
    assert (out / "data.csv").read_text() != first


def test_an_input_is_never_replaced_even_if_lcasim_wrote_it(tmp_path):
    Outputs(tmp_path).write("data.csv", "a\n1\n")
    with pytest.raises(lcasim.InputError, match="input"):
        Outputs(tmp_path, inputs=[tmp_path / "data.csv"]).write("data.csv", "a,class\n1,1\n")
    assert (tmp_path / "data.csv").read_text() == "a\n1\n"


def test_fit_never_replaces_its_input(cli, command, out):
    command("generate", "--out", out / "posteriors.parquet")
    before = contents(out)
    assert "input" in cli("fit", out / "posteriors.parquet", "--continuous=y1-y3", "--out", out, status=2).stderr
    assert contents(out) == before


def test_no_html_deletes_only_lcasims_own_report(command, out):
    command("run")
    command("run", "--no-html")
    assert not (out / "report.html").exists()
    (out / "report.html").write_text("mine")
    command("run", "--no-html")
    assert (out / "report.html").read_text() == "mine"


def test_an_edited_export_is_kept(cli, run, out):
    run()
    cli("report", out, "--export=md")
    (out / "tables" / "enumeration.md").write_text("polished for the paper")
    cli("report", out, "--export=md", status=2)
    assert (out / "tables" / "enumeration.md").read_text() == "polished for the paper"


def test_a_refit_without_plots_leaves_none_of_the_old_ones(command, out):
    command("fit")
    (out / "criteria.png").write_text("mine")
    command("fit", "--no-plots")
    assert [path.read_text() for path in out.glob("*.png")] == ["mine"]


def test_a_second_study_is_refused_before_the_first_has_a_checkpoint(run, out):
    run("--shard=9/9")  # of eight replications, the ninth shard has none
    assert list(contents(out)) == [out / "run.json"]
    before = contents(out)
    assert "seed: was 0, is now 1" in run("--set=seed=1", status=2).stderr
    assert contents(out) == before


def test_of_two_studies_that_start_at_once_one_is_refused(spawn, write, out):
    both = [spawn("run", write("s.yaml", STUDY), "--out", out, "--shard=9/9", f"--set=seed={seed}") for seed in (1, 2)]
    statuses = [process.wait() for process in both]
    assert sorted(statuses) == [0, 2]
    assert json.loads((out / "run.json").read_text())["seed"] == statuses.index(0) + 1


def test_correlations_in_another_order_are_another_population(run):
    run()
    swapped = STUDY.replace('y1-y3: 0.2, "y1, y2": 0.5', '"y1, y2": 0.5, y1-y3: 0.2')
    assert "population.correlations: the order" in run(text=swapped, status=2).stderr


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("shares: [1, 1]", "shares: [0.5, 0.5]"),
        ("shares: [1, 1]", "intercepts: [0, 0]"),
        ("sds: 1", "variances: [1, 1]"),
        ("y1-y3: {", "y1, y2, y3: {"),
        ("[1, 2]}", "1-2, alpha: 0.05}\nmodels: {model1: {variances: equal}}"),
    ],
)
def test_another_spelling_is_the_same_study(run, old, new):
    run()
    assert "8 of 8 replications are already done" in run(text=STUDY.replace(old, new)).stderr


@pytest.mark.parametrize("part", ["generator", "estimator"])
def test_another_engine_reads_a_run_but_does_not_add_to_it(cli, run, out, part):
    run("--shard=1/2")
    (out / "run.json").write_text(json.dumps(json.loads((out / "run.json").read_text()) | {part: 77}))
    assert f"version 77 of the {part}" in run(status=2).stderr
    assert all("Partial run: 4 of 8" in cli(name, out).stdout for name in ("report", "status"))


def test_tables_are_kept_when_some_checkpoints_are_lost(cli, run, out):
    run("--shard=1/2")
    (lost,) = (out / "checkpoints").iterdir()
    run()
    lost.unlink()
    tables = {path: path.read_bytes() for path in out.glob("*.parquet")}
    assert "4 replications that its checkpoints have lost" in cli("report", out, status=2).stderr
    assert "have lost" in cli("status", out).stdout
    run("--only=size=60", status=2)
    run("--set=factors.size=[60]", status=2)
    assert tables == {path: path.read_bytes() for path in tables}
    run()
    assert tables == {path: path.read_bytes() for path in tables}


def test_a_published_folder_says_what_it_holds_and_is_left_alone(cli, run, out):
    run()
    shutil.rmtree(out / "checkpoints")
    before = contents(out)
    assert "without their checkpoints" in run(status=2).stderr
    assert "no checkpoints" in cli("report", out, status=2).stderr
    status = cli("status", out).stdout
    assert all(phrase in status for phrase in ("Complete: 8 of 8", "enumeration.parquet", "no checkpoints"))
    assert contents(out) == before


@pytest.mark.parametrize(
    "damage",
    [lambda text: text[:200], lambda text: "[]", lambda text: '{"format": 2}', lambda text: '{"format": 1}'],
)
def test_a_damaged_run_json_costs_nothing(cli, run, out, damage):
    run()
    sound = (out / "run.json").read_text()
    (out / "run.json").write_text(damage(sound))
    before = contents(out)
    for name in ("report", "status"):
        assert "is damaged" in (message := cli(name, out, status=2).stderr)
        assert "delete" not in message.lower()
    assert "another study" in run("--set=seed=1", status=2).stderr
    assert contents(out) == before
    assert "8 of 8 replications are already done" in run().stderr
    assert (out / "run.json").read_text() == sound


def test_a_users_table_of_a_familiar_name_is_not_taken_for_lcasims(run, out):
    pq.write_table(pa.table({"model": ["mine"], "replications": [3]}), out / "recovery.parquet")
    assert "did not write" in run(status=2).stderr


def test_levels_with_one_value_are_each_reported(run, out):
    run("--set=factors.size={a: 60, b: 60}")
    assert pq.read_table(out / "classification.parquet")["replications"].to_pylist() == [4, 4]
