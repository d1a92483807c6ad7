import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CONFIGS, SMALL_STUDY

import lcasim
from lcasim.mixture.structure import structure_of
from lcasim.study.document import dump, parse

MINIMAL = "population: {n: 100, classes: {shares: [1, 1]}, indicators: {u1-u5: {probabilities: [0.2, 0.8]}}}\n"


def test_the_papers_studies_have_its_conditions_and_parameters():
    studies = [lcasim.load_study(CONFIGS / f"study{number}.yaml") for number in (1, 2, 3)]
    assert [len(study.conditions) for study in studies] == [9, 27, 27]
    assert [structure_of(model.first, 3).table.parameter_count for model in studies[2].conditions[0].models] == [
        32,
        34,
        44,
        33,
    ]


def test_defaults(write):
    study = lcasim.load_study(write("mine.yaml", MINIMAL))
    (only,) = study.conditions
    assert (study.name, study.seed, study.replications, only.plan.classes, len(only.models)) == (
        "mine",
        0,
        500,
        (1, 2, 3),
        1,
    )


def test_scalars_follow_yaml_1_2():
    assert parse("[1e-6, -.5, 1/3, 010, no, 1:1, '3', \u22122.2]", "").root == [
        1e-6,
        -0.5,
        1 / 3,
        10,
        "no",
        "1:1",
        "3",
        -2.2,
    ]


@given(
    st.recursive(
        st.integers(-999, 999) | st.floats(-1e9, 1e9) | st.booleans(), lambda inner: st.lists(inner, max_size=4)
    )
)
def test_written_values_read_back(value):
    assert parse(dump({"key": value}), "").root == {"key": value}


@pytest.mark.parametrize(
    ("old", "new", "encoding"),
    [
        ("shares: [1, 1]", "shares: 1:1", "utf-8"),
        ("[120, 200]", "[120,200]", "utf-8"),
        ("seed", "# Gr\u00f6\u00dfe \u2013 size\nseed", "cp1252"),
        ("\n", "\r\n", "utf-16"),
        ("population:", "Population:", "utf-8-sig"),
        ("[lmr, blrt]", "BLRT, LMR", "utf-8"),
        ("[1, 2, 3]", "1-3", "utf-8"),
        ("class_on: [x]", "class_on: x", "utf-8"),
        ("plain: {}", "plain:", "utf-8"),
    ],
)
def test_other_spellings_give_the_same_study(write, old, new, encoding):
    clean = lcasim.load_study(write("a.yaml", SMALL_STUDY))
    assert lcasim.load_study(write("b.yaml", SMALL_STUDY.replace(old, new), encoding)).fingerprint == clean.fingerprint


def test_a_level_can_be_a_block_that_refers_to_another_factor(write):
    factors = "factors: {p: [0.1], design: {two: {shares: [3, 1], items: {u1-u4: {probabilities: [$p, 0.9]}}}}}\n"
    population = "population: {n: 50, classes: {shares: $design.shares}, indicators: $design.items}"
    (only,) = lcasim.load_study(write("s.yaml", factors + population)).conditions
    assert only.levels == {"p": 0.1, "design": "two"}
    assert [
        value for label, value in only.population.values.items() if (label.kind, label.level) == ("probability", "1")
    ][:2] == [0.1, 0.9]


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("[120, 200]", "[120, 200, 1,000]", 4, "Write 1000"),
        ("[120, 200]", "[120, 1,500]", 4, "Write 1500"),
        ("[120, 200]", "[120, 120]", 4, "listed twice"),
        ("n: $size", "n: 1,000", 7, "Write 1000"),
        ("seed: 5", "seed: 5\nseed: 6", 2, "repeated from line 1"),
        ("replications", "replicates", 2, "Did you mean replications"),
        ("slopes", "slope", 12, "Did you mean slopes"),
        ("$size", "$sise", 7, "Did you mean size"),
        ("$size", "2 * $size", 7, "nothing is calculated"),
        ("  size:", "  n:", 4, "Call the factor sample_size"),
        ("[-$quality, $quality]", "[-$quality, 0, $quality]", 14, "3 values for 2 classes"),
        ("thresholds: [-$quality, $quality]", "probabilities: [0.2, 1.2]", 14, "at most 1, but found 1.2"),
        ("thresholds: [-$quality, $quality]", "probabilities: [0.2, $quality]", 14, "level high"),
        ("thresholds: [-$quality, $quality]", "probabilities: [[.5, .2], [.5, .5]]", 14, "sum to 0.7"),
        ("thresholds", "means", 14, "sds or variances"),
        ("class_on: [x]", "class_on: [z]", 17, "no covariate z"),
        ("plain: {}", "plain: {method: bch}", 16, "no later step"),
        ("[lmr, blrt]", "[lmr, blrt]\n  alpha: 0.01", 21, "number of draws"),
        ("[lmr, blrt]", "[lmr, boot]", 20, "'lmr' or 'blrt'"),
        ("seed: 5", "seed: yes", 1, "whole number"),
        ("  n: $size\n", "", 6, "the key n is missing"),
        ("  n: $size", "\tn: $size", 7, "not tabs"),
        ("normal}", "normal, p: 0.5}", 9, "takes only mean, sd,"),
        ("u1-u6", "u1-u99999999", 14, "limit of 10,000"),
        ("[120, 200]", "[$size]", 7, "refer to itself"),
    ],
)
def test_faults_give_file_line_cause_and_remedy(cli, write, tmp_path, old, new, line, message):
    path = write("s.yaml", SMALL_STUDY.replace(old, new))
    error = cli("run", path, "--out", tmp_path / "out", status=2).stderr
    assert f"s.yaml:{line}: " in error
    assert message in error
    assert not (tmp_path / "out").exists()


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(30))
GRID = MINIMAL + "factors:\n" + "".join(f"  f{n}: {list(range(10))}\n" for n in range(9))


@pytest.mark.parametrize("text", [BOMB, "a: &a [*a]", "[" * 5000, GRID], ids=["aliases", "cycle", "nesting", "grid"])
def test_sizes_past_a_limit_are_refused(write, text):
    with pytest.raises(lcasim.InputError, match="limit of"):
        lcasim.load_study(write("s.yaml", text))


def test_overrides_and_filters(write):
    path = write("s.yaml", SMALL_STUDY)
    study = lcasim.load_study(path, ["estimation.starts={3: 1}", "factors.size=[50, 60, 70]"], replications=2)
    assert (study.replications, study.conditions[0].plan.starts) == (2, {3: 1})
    chosen = study.select(["size=50", "size=70.0", "quality=HIGH"])
    assert [str(one) for one in chosen] == ["size=50, quality=high", "size=70, quality=high"]
    with pytest.raises(lcasim.InputError, match=r"--set enumeration\.alpha=2: .*less than 1"):
        lcasim.load_study(path, ["enumeration.alpha=2"])
    with pytest.raises(lcasim.InputError, match="Choose from 50, 60, 70"):
        study.select(["size=55"])
