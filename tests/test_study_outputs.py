"""What a study writes and prints: data sets for other programs, recovery, effects and figures."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from stored import fit, store
from support import CONFIGS

import lcasim
from lcasim.labels import Label
from lcasim.report.page import all_plots
from lcasim.report.study_plots import measure_plots
from lcasim.store.design import StoredModel
from lcasim.summary.effects import effects_table
from lcasim.summary.measures import Value

MIXED = """\
population:
  n: 30
  covariates: {g: {distribution: choice, values: [a, b, c]}}
  classes: {shares: [1, 1]}
  indicators:
    u1-u2: {probabilities: [0.8, 0.2], missing: 0.3}
    y: {means: [0, 2], sds: 1, missing: 0.3}
"""


def test_a_range_of_data_sets_reads_back_exactly(cli, write, tmp_path):
    path, out = write("s.yaml", MIXED), tmp_path / "sets"
    cli("generate", path, "--replication=2-4", "--out", out)
    assert (out / "replist.dat").read_text().split() == ["rep2.dat", "rep3.dat", "rep4.dat"]
    names = (out / "names.txt").read_text().split()
    read = np.genfromtxt(out / "rep3.dat", missing_values=".")
    data = pd.get_dummies(lcasim.generate(path, 3).to_pandas(), prefix_sep="=")
    np.testing.assert_array_equal(read, data[names].astype(float))
    assert "u1 u2 y g_b g_c true_class;" in (out / "mplus.inp").read_text()
    cli("generate", path, "--replication=1-2", "--out", out, "--format=csv")
    assert (out / "replist.dat").read_text().split() == ["rep1.csv", "rep2.csv"]
    (out / "rep9.dat").write_text("mine")
    assert "did not write" in cli("generate", path, "--replication=8-9", "--out", out, status=2).stderr
    assert not (out / "rep8.dat").exists()


@pytest.mark.parametrize(
    ("numbers", "out", "said"),
    [("5-1", "d", "rising range"), ("0", "d", "from 1"), ("1-3", "d.csv", "Name a folder"), ("1-99999", "d", "limit")],
)
def test_a_wrong_range_is_refused(cli, write, tmp_path, numbers, out, said):
    arguments = ["generate", write("s.yaml", MIXED), "--replication", numbers, "--out", tmp_path / out]
    assert said in cli(*arguments, status=2).stderr


@pytest.mark.parametrize("reference", ["q.csv", "$matrix"])
def test_a_run_keeps_its_q_matrix(write, inline, tmp_path, reference):
    matrix = write("q.csv", "item,add,carry\n" + "".join(f"u{j + 1},{j % 2},{1 - j % 2}\n" for j in range(6)))
    path = write(
        "s.yaml",
        f"replications: 1\nfactors: {{matrix: [q.csv]}}\nmodels: {{m: {{attributes: {reference}}}}}\n"
        f"population: {{n: 200, attributes: {reference}, indicators: {{u1-u6: {{guess: 0.1, slip: 0.1}}}}}}",
    )
    first = lcasim.run(path, tmp_path / "out", html=False)
    matrix.write_text("item,add,carry\n" + "".join(f"u{j + 1},{int(j < 3)},{int(j > 2)}\n" for j in range(6)))
    with pytest.raises(lcasim.InputError, match=r"attributes\.add: was"):
        lcasim.run(path, tmp_path / "out", html=False)
    matrix.unlink()
    assert '"add": ["u2", "u4", "u6"]' in json.dumps(json.loads((tmp_path / "out" / "run.json").read_text())["study"])
    assert lcasim.run(tmp_path / "out" / "run.json", tmp_path / "again", html=False).fits == first.fits


def test_power_is_for_effects_and_a_fixed_parameter_lacks_no_error(cli, tmp_path):
    labels = (
        Label("outcome_mean", 1, "z"),
        Label("outcome_difference", 1, "z", "2"),
        Label("direct", None, "u", None, "x"),
    )
    replications = []
    for difference, error in ((3, 1), (1, 1), (3, 1), (1, np.nan)):
        record = fit(estimates=dict(zip(labels, [(3, 0.1), (difference, error), (1, np.nan)], strict=True)))
        record.estimates = record.estimates._replace(fixed=np.array([False, False, difference == 3]))
        replications.append([record])
    store(tmp_path, replications, [StoredModel("m", (2,), 2, labels, (3.0, 0.0, None))])
    mean, difference, direct = lcasim.reduce(tmp_path).recovery.to_pylist()
    assert (mean["power"], difference["power"]) == (None, pytest.approx(200 / 3))
    assert [(row["fixed"], row["without_se"]) for row in (difference, direct)] == [(0, 1), (2, 2)]
    cli("report", tmp_path, "--export=csv")
    row = list(csv.DictReader((tmp_path / "tables" / "recovery-effects.csv").read_text().splitlines()))[1]
    shown = [row[key] for key in ("parameter", "reps", "bias", "bias MCSE", "with SE", "power", "power MCSE")]
    assert shown == ["z in class 1 less class 2", "4", "2.000", "0.577", "3", "66.7", "27.2"]


def test_with_equal_means_the_outcome_test_holds_its_size_and_bch_is_unbiased(write, tmp_path):
    path = write(
        "s.yaml",
        "replications: 1000\nmodels: {bch: {outcomes: [z], method: bch}}\nenumeration: {classes: [2]}\n"
        "population: {n: 400, covariates: {age: {mean: 40, sd: 10}}, classes: {shares: [1, 1]},\n"
        "  indicators: {u1-u5: {probabilities: [0.8, 0.2]}}, outcomes: {z: {means: 0, sds: 1, direct: {age: 0.05}}}}",
    )
    results = lcasim.run(path, tmp_path / "out", jobs=1, html=False)
    assert 3 <= results.tests["percent"][0].as_py() <= 7
    means = results.recovery.to_pandas().query("kind == 'outcome_mean'")
    assert means["true_value"].tolist() == pytest.approx([2, 2])
    assert (means["bias"].abs() < 3 * means["bias_mcse"]).all()
    assert means["coverage"].between(92, 97.5).all()


def design(value, error=None):
    cells = [{"size": n, "kind": kind, "model": m} for n in (100, 400, 200) for kind in "ab" for m in ("one", "two")]
    return [Value(cell, value(**cell), error) for cell in cells]


def test_effects_split_a_known_variation():
    values = design(lambda size, kind, model: 3 * (kind == "a") + 4 * (model == "one"), error=0.5)
    rows = effects_table({"bias": {"b": values, "flat": design(lambda **_: 1.0)}}).to_pylist()
    assert {row["term"]: row["eta_squared"] for row in rows if row["eta_squared"]} == {"kind": 0.36, "model": 0.64}
    assert {(row["subject"], row["range"]) for row in rows} == {("b", 7)}
    assert rows[0]["noise"] == pytest.approx(0.25 / (6.25 * 12 / 11))


def test_a_plot_has_the_numeric_factor_below_and_is_left_out_if_flat():
    measures = {"true_count": {"BIC": design(lambda size, **_: size / 4)}, "rejections": {"t": design(lambda **_: 100)}}
    (plot,) = measure_plots(measures)
    points, _, x_label, *_ = plot.draw.args
    assert (plot.name, x_label) == ("true-count", "size")
    assert ("kind = b", "two", 400, 100, None) in points


@pytest.mark.parametrize(
    ("name", "printed", "plots"),
    [
        (
            "transitions",
            ["from class 1 to 2 at wave 3", "wave 2", "stationary fits as well"],
            {"transitions-1", "profiles-1"},
        ),
        ("diagnostic", ["guess of u1", "slip of u12", "mastery of algebra"], {"accuracy-by-part", "profiles-2"}),
        ("factor-mixture", ["loading of y2 on f", "trait mean of f in class 1"], {"mean-rmse"}),
    ],
)
def test_each_kind_of_model_is_printed_and_drawn(cli, inline, tmp_path, name, printed, plots):
    study = lcasim.load_study(CONFIGS / f"{name}.yaml", ["factors.sample_size=[300]"], replications=2)
    summary = lcasim.run(study, tmp_path, html=False).summary
    text = " ".join(cli("report", tmp_path, "--plot-format=svg").stdout.split())
    assert all(words in text for words in [*printed, "Not printed", "MCSE"])
    assert plots <= {path.stem for path in (tmp_path / "figures").glob("*.svg")}
    assert all_plots(summary)[0].draw("pdf").startswith(b"%PDF")
