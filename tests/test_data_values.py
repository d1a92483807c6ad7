"""How a column's values are read: what is asked about, what never is, and the options that settle it."""

import shlex

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import lcasim
from lcasim.data.columns import Reading
from lcasim.data.file import open_data
from lcasim.data.options import ReadingOptions

AGREEMENT = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]


def read(values, reading=Reading.CATEGORIES, levels=None, **options):
    return open_data({"v": values}, ["v"], ReadingOptions(**options)).read({"v": reading}, levels).columns["v"]


def question(values, reading=Reading.CATEGORIES, **options):
    with pytest.raises(lcasim.InputError) as asked:
        read(values, reading, **options)
    return str(asked.value)


DRAWS = {
    "0/1": lambda rng, n: rng.integers(0, 2, n),
    "1/2": lambda rng, n: rng.integers(1, 3, n),
    "1-4": lambda rng, n: rng.integers(1, 5, n),
    "1-5": lambda rng, n: rng.integers(1, 6, n),
    "1-7": lambda rng, n: rng.integers(1, 8, n),
    "1-9": lambda rng, n: rng.integers(1, 10, n),
    "0-10": lambda rng, n: rng.integers(0, 11, n),
    "-3-3": lambda rng, n: rng.integers(-3, 4, n),
    "-1-10": lambda rng, n: rng.integers(-1, 11, n),
    "days": lambda rng, n: rng.choice([0, 0, 1, 2, 3, 4, 5, 7], n),
    "-1/1": lambda rng, n: rng.choice([-1, 1], n),
    "0,3,6,9": lambda rng, n: 3 * rng.integers(0, 4, n),
    "odd": lambda rng, n: rng.choice([1, 3, 5, 7, 9], n),
    "ages": lambda rng, n: rng.integers(18, 100, n),
    "working ages": lambda rng, n: rng.integers(18, 66, n),
    "old ages": lambda rng, n: np.append(rng.normal(55, 15, n).clip(18, 99).round(), 99),
    "one very old": lambda rng, n: np.append(rng.integers(18, 71, n), 97),
    "top-coded ages": lambda rng, n: np.append(rng.integers(18, 81, n), [90] * 20),
    "scores": lambda rng, n: rng.normal(0, 30, n).round(),
    "mostly positive": lambda rng, n: rng.normal(20, 8, n).round(),
    "z": lambda rng, n: rng.normal(size=n).round(2),
    "long tail": lambda rng, n: rng.lognormal(2, 0.8, n).round(),
    "counts": lambda rng, n: rng.poisson(1.5, n),
    "counts with gaps": lambda rng, n: np.append(rng.poisson(2, n), [8, 9]),
    "pay": lambda rng, n: rng.lognormal(10, 1, n).round(-2) * (rng.random(n) < 0.8),
}
SCALES = list(DRAWS)[:13]


@pytest.mark.parametrize("name", DRAWS)
def test_ordinary_columns_are_not_questioned(name):
    rng = np.random.default_rng(0)
    for n in (100, 500, 5000) * 4:
        values = DRAWS[name](rng, n)
        for reading in (Reading.COVARIATE, Reading.CATEGORIES)[: 1 + (name in SCALES)]:
            np.testing.assert_array_equal(read(values, reading).values, values)


@pytest.mark.parametrize("cases", [2, 25])
@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("0/1", [-4, -3]),
        ("0/1", [9]),
        ("1/2", [7, 9]),
        ("1-4", [6]),
        ("1-5", [7, 8, 9]),
        ("1-5", [7]),
        ("1-5", [-1]),
        ("0/1", [-1]),
        ("1-7", [9]),
        ("0-10", [77, 88, 99]),
        ("0-10", [-9, -8]),
        ("-3-3", [-9, 9]),
        ("working ages", [99]),
        ("ages", [-1, 999]),
        ("scores", [-999]),
        ("z", [-95]),
        ("z", [99.9]),
        ("z", [9999999]),
        ("counts", [98]),
        ("long tail", [-9]),
        ("pay", [999999999]),
    ],
)
def test_likely_codes_are_asked_about_and_settled_either_way(name, codes, cases):
    clean = DRAWS[name](np.random.default_rng(1), 500)
    values, listed = np.append(clean, np.repeat(codes, cases)), ",".join(map(str, codes))
    for reading in (Reading.COVARIATE, Reading.CATEGORIES)[: 1 + (name in SCALES)]:
        assert f"--missing v:{listed}. " in question(values, reading)
        settled = read(values, reading, missing=f"v:{listed}")
        np.testing.assert_array_equal(settled.values[:500], clean)
        assert settled.missing == settled.blanked == cases * len(codes)
        np.testing.assert_array_equal(read(values, reading, keep="v").values, values)


@pytest.mark.parametrize(("name", "code"), [("ages", -1), ("pay", -2), ("old ages", 999)])
def test_a_common_code_is_noticed_with_no_gap_or_beside_a_tail(name, code):
    values = np.append(DRAWS[name](np.random.default_rng(2), 500), [code] * 20)
    assert f"--missing v:{code}." in question(values, Reading.NUMBERS)


@pytest.mark.parametrize(("name", "codes"), [("1-7", [8]), ("1-7", [8, 9]), ("0-10", [-1]), ("0-10", [-2, -1])])
def test_a_code_next_to_a_scale_is_noticed_where_the_counts_fall_off(name, codes):
    values = np.append(DRAWS[name](np.random.default_rng(2), 1000), np.repeat(codes, 10))
    assert f"--missing v:{','.join(map(str, codes))}." in question(values)


def test_many_cases_beyond_a_thin_tail_are_noticed():
    assert "--missing v:7." in question(np.repeat([1, 2, 3, 4, 5, 7], [50, 30, 9, 2, 1, 8]))
    assert "--missing v:99." in question(np.append(np.tile(np.arange(18, 86), 5), [99] * 9), Reading.NUMBERS)


def test_a_high_code_does_not_hide_a_low_one():
    assert "--missing v:-9,999." in question([-3, -2, -1, 0, 1, 2, 3] * 20 + [-9, 999])


def test_a_scale_whose_counts_taper_is_not_questioned():
    assert len(read(np.repeat(range(1, 9), [900, 900, 900, 900, 900, 900, 300, 30])).levels) == 8


def test_a_sparse_top_is_an_answer_if_another_item_has_the_whole_scale():
    sparse = [1, 2, 3, 4, 5] * 20 + [7, 7]
    assert "--missing v:7" in question(sparse)
    data = {"v": sparse, "w": np.arange(102) % 7 + 1}
    assert open_data(data, data).read(dict.fromkeys(data, Reading.CATEGORIES)).columns["v"].levels[-1] == "7"
    data["v"][:5] = [7] * 5
    with pytest.raises(lcasim.InputError, match="--missing v:7"):
        open_data(data, data).read(dict.fromkeys(data, Reading.CATEGORIES))


@pytest.mark.parametrize("word", ["Missing teeth", "Skipped breakfast", "Unknown cause", "Reference", "No opinion"])
def test_an_answer_may_start_like_a_non_answer(word):
    assert word in read(["a", "b", word] * 5).levels


NON_ANSWERS = ["Don\u2019t know", "Refused", "Prefer not to say", "Not applicable", "I don't want to answer", "DK/NA"]


@pytest.mark.parametrize("word", [*NON_ANSWERS, "Declined to state", "Not recorded", "#REF!", "#WERT!", "-"])
def test_non_answers_are_asked_about(word):
    values = [*AGREEMENT * 4, word]
    assert word in question(values)
    assert read(values, missing=word.upper()).levels == tuple(AGREEMENT)
    assert read(values, keep="v").levels == (*AGREEMENT, word)


def test_a_code_with_a_comma_or_colon_stands_in_quotation_marks():
    assert read(["a", "b", "No, never", "N/A: skipped"], missing='"N/A: skipped", "no, never"').levels == ("a", "b")


def test_one_question_covers_all_columns_and_its_options_can_be_pasted(cli, write):
    rows = "".join(f"{1 + n % 2},{1 + n // 2 % 2},{AGREEMENT[n % 5]},{n % 13}\n" for n in range(60))
    path = write("d.csv", 'u1,u2,"how, really",school\n' + rows + "9,9,Don't know,-95\n" * 3)
    command = ("fit", path, "--items=u1,u2", "--items=how, really", "--class-on=school", "--classes=1")
    asked = cli(*command, status=2).stderr
    assert "d.csv:62: columns u1, u2 have '9'" in asked
    remedies = [line.split("add ")[1].split(". If")[0] for line in asked.splitlines()[1:]]
    said = " ".join(cli(*command, *shlex.split(" ".join(remedies))).stdout.split())
    assert "u2 categories: 1, 2 3 3" in said
    assert "school numbers from 0 to 12 3 3" in said


def test_codes_by_column_leave_other_columns_and_weights_alone(caplog):
    data = {"u": [1, 2, 9, 1], "school": [9, 12, 8, 10], "count": [9, 1, 2, 3], "id": [7, 8, 9, 10]}
    wanted = {"u": Reading.CATEGORIES, "school": Reading.NUMBERS, "count": Reading.FREQUENCIES}
    wanted["id"] = Reading.IDENTIFIERS
    for missing, blanked in [
        ("u:9", [1, 0, 0, 0]),
        ({"U": [9, 77]}, [1, 0, 0, 0]),
        ("*:9", [1, 1, 0, 0]),
        (["u:9", "count:9"], [1, 0, 1, 0]),
        (9, [1, 1, 0, 0]),
    ]:
        columns = open_data(data, wanted, ReadingOptions(missing=missing)).read(wanted).columns
        assert [column.blanked for column in columns.values()] == blanked
    assert caplog.messages == ["--missing: nothing in those columns matches 77."]
    assert columns["school"].description == "numbers from 8 to 12; 1 missing, 1 of them by --missing"
    assert "no column w" in question([1, 2], missing="w:9")


def as_saved(values):
    return [f"{value:.9g}" for value in np.float32(values)]


@pytest.mark.parametrize("stored", [np.float32, lambda values: np.float32(values).astype(float), as_saved])
def test_a_code_in_single_precision_is_matched(stored):
    values = stored([0.1, 0.7, 1.3, 0.4] * 5 + [99.9])
    assert "--missing v:99.9" in question(values, Reading.NUMBERS)
    assert read(values, Reading.NUMBERS, missing=99.9).blanked == 1


def test_labels_are_asked_about_matched_and_printed(cli, tmp_path):
    frame = pd.DataFrame({"q": [1, 2, 3, 1, 2] * 8, "r": ["a", "b", "x", "a"] * 10, "g": [1, 2, 3, 3] * 10})
    labels = {"q": {1: "Yes", 2: "No", 3: "DK"}, "r": {"x": "Refused"}, "g": {1: "North", 2: "East", 3: "South"}}
    pyreadstat.write_sav(frame, tmp_path / "d.sav", variable_value_labels=labels)
    command = ("fit", tmp_path / "d.sav", "--items=q,r", "--class-on=g", "--classes=1")
    asked = cli(*command, status=2).stderr
    assert "'3 (DK)'" in asked
    assert "'x (Refused)'" in asked
    result = cli(*command, "--missing=dk,refused")
    assert "q categories: 1 (Yes), 2 (No) 8 8 r categories: a, b 10 10" in " ".join(result.stdout.split())
    assert "add --categorical g" in result.stderr


@pytest.mark.parametrize(
    "levels",
    [
        AGREEMENT,
        ["Very dissatisfied", "Somewhat dissatisfied", "Neutral", "Satisfied"],
        ["Disagree strongly", "Disagree a little", "Agree a little", "Agree strongly"],
        ["SD", "D", "N", "A", "SA"],
        ["Never", "Rarely", "Sometimes", "Often", "Always"],
        ["Poor", "Fair", "Good", "Very good", "Excellent"],
        ["Not at all likely", "Somewhat likely", "Very likely", "Extremely likely"],
        ["strongly_disagree", "disagree", "agree"],
        ["Never", "1-2 times", "3 or more times"],
        ["Unchecked", "Checked"],
        ["Under 18", "18-24", "25-99", "100+"],
        ["0", "1", "2", "3+"],
        ["1 - low", "2", "10 - high"],
    ],
)
def test_known_scales_have_their_own_order(levels):
    for reading in (Reading.CATEGORIES, Reading.ORDERED):
        column = read(sorted(levels) * 9, reading)
        assert [column.levels[code] for code in column.codes] == sorted(levels) * 9
        assert column.levels == tuple(levels)


def test_other_text_declared_ordinal_needs_an_order():
    values = ["silver", "gold", "bronze"] * 4
    assert read(values).levels == ("bronze", "gold", "silver")
    assert "--order v:bronze,gold,silver" in question(values, Reading.ORDERED)
    assert "--order" in question(["3 days", "2 weeks"], Reading.ORDERED)
    assert "--order" in question(["$500-$999", "$1k-$5k"], Reading.ORDERED)
    assert read(values, Reading.ORDERED, order="v:tin,Bronze,silver,gold").codes[:3].tolist() == [1, 2, 0]
    assert "'gold', which --order does not list" in question(values, order="v:bronze,silver")
    assert read([1, 2, 3], order={"v": [3, 2, 1]}).levels == ("3", "2", "1")


@pytest.mark.parametrize(
    ("values", "count"), [("T F N", 3), ("1 0 N", 3), ("Y N U", 3), ("Y yes N No NO.", 2), ("T true F FALSE", 2)]
)
def test_only_spellings_of_one_word_are_merged(values, count):
    assert len(read(values.split() * 9).levels) == count


@pytest.mark.parametrize(
    ("values", "reading", "phrase"),
    [
        (["1", "0", "yes", "no"] * 9, Reading.CATEGORIES, "may be one answer"),
        (["Male", "Female", "F"] * 9, Reading.COVARIATE, "may be one answer"),
        (["Jan-21", "Feb-21"] * 9, Reading.COVARIATE, "dates"),
        (["1", "0"] * 30 + ["l"], Reading.CATEGORIES, "'l', unlike its other values"),
        ([1, 0] * 30 + [0.5], Reading.CATEGORIES, "'0.5', unlike"),
        ([1, 0] * 30 + [11], Reading.CATEGORIES, "--missing v:11"),
        (["Agree", "Disagree"] * 30 + ["Agre"], Reading.CATEGORIES, "'Agre', unlike"),
        (["1", "2", "3", "1,2"] * 9, Reading.COVARIATE, "several answers"),
        (["1", None] * 9, Reading.CATEGORIES, "--blank v:0"),
        (["x", ""] * 9, Reading.ORDERED, "--blank v:0"),
        (list(range(40)), Reading.CATEGORIES, "as an ID has"),
        (["3/1/2020", "4/1/2020"] * 9, Reading.COVARIATE, "dates"),
        (["$15,000", "$9,000"] * 9, Reading.COVARIATE, "a number with a unit"),
    ],
)
def test_other_doubts_are_settled_by_keep(values, reading, phrase):
    assert phrase in question(values, reading)
    assert len(read(values, reading, keep="v").levels) == len(set(values) - {None, ""})


def test_blank_fills_the_empty_cells_of_cases_only(write):
    def filled(content, wanted):
        options = ReadingOptions(blank="q*:0")
        data = open_data(write("d.csv", content), wanted, options).read(dict.fromkeys(wanted, Reading.CATEGORIES))
        return data.columns["q1"].codes.tolist()

    assert filled("q1,q2,id\n1,,1\n,1,2\nNA,,3\n,,\n", ["q1", "q2"]) == [1, 0, -1, -1]
    assert filled("q1,q2\n1,\n,\n,1\n,\n", ["q1", "q2"]) == [1, 0, 0, 0]
    export = "q1,q2,id\nFirst question here,Second question here,ID\n" + "1,,1\n,1,2\n" * 10 + ",,\n,1,3\n"
    assert filled(export, ["q1", "q2"])[-3:] == [0, -1, 0]
    assert filled("q1,q2\n1,NA\nNA,1\n", ["q1", "q2"]) == [1, 0]


@pytest.mark.parametrize(
    ("values", "reading", "phrase"),
    [
        ([0, 1, 2.5], Reading.COUNTS, "counts are whole numbers"),
        ([0, 1, -1], Reading.COUNTS, "never negative"),
        ([1, 2.5], Reading.FREQUENCIES, "--sampling-weights v"),
        ([1.5, -0.5], Reading.SAMPLING_WEIGHTS, "never negative"),
        ([3, 3], Reading.NUMBERS, "constant"),
        ([None, None], Reading.CATEGORIES, "missing value in every row"),
        (list(range(101)) * 2, Reading.CATEGORIES, "limit of 100"),
    ],
)
def test_values_that_the_reading_rules_out_are_refused_even_if_kept(values, reading, phrase):
    assert phrase in question(values, reading, keep="v")


def test_the_column_decides_what_a_covariate_or_outcome_is():
    kinds = [
        read(values, reading).reading
        for reading in (Reading.COVARIATE, Reading.OUTCOME)
        for values in ([0, 1, 1], [0, 1, 2], ["a", "b", "b"])
    ]
    assert [kind is Reading.CATEGORIES for kind in kinds] == [False, False, True, True, False, True]


def test_identifiers_keep_their_zeros_and_group_their_rows():
    column = read(["007", "7", " 007", ""], Reading.IDENTIFIERS)
    assert (column.codes.tolist(), column.row_identifiers().to_pylist()) == ([0, 1, 0, -1], ["007", "7", "007", None])


@pytest.mark.parametrize(("items", "cases"), [(4, 300), (6, 100_000), (12, 2000)])
def test_frequency_tables_pass_and_weighted_respondents_are_asked_about(items, cases):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((cases, items)) < rng.choice([0.2, 0.8], (cases, 1))).add_prefix("u")
    wanted = dict.fromkeys(frame, Reading.CATEGORIES) | {"count": Reading.FREQUENCIES}
    table = frame.assign(unused=rng.integers(3, size=cases)).value_counts().reset_index()
    assert open_data(table, wanted).read(wanted).columns["count"].values.sum() == cases
    for least, most in [(50, 900), (1, 6)]:
        respondents = frame[:300].assign(count=rng.integers(least, most, 300))
        with pytest.raises(lcasim.InputError, match=r"300 rows into .* --sampling-weights count"):
            open_data(respondents, wanted).read(wanted)
    assert open_data(respondents, wanted, ReadingOptions(keep="count")).read(wanted).rows == 300


def test_a_table_may_be_split_unevenly_by_columns_that_are_left_out():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((3000, 9)) < rng.choice([0.2, 0.8], (3000, 1))).add_prefix("u").value_counts()
    wanted = {f"u{item}": Reading.CATEGORIES for item in range(5)} | {"count": Reading.FREQUENCIES}
    assert open_data(table.reset_index(), wanted).read(wanted).columns["count"].values.sum() == 3000


def test_a_table_that_lacks_most_patterns_needs_some_that_were_seen_once():
    table = {f"u{item}": np.arange(60) >> item % 6 & 1 for item in range(12)}
    wanted = dict.fromkeys(table, Reading.CATEGORIES) | {"count": Reading.FREQUENCIES}
    assert open_data(table | {"count": [1, 2, 9] * 20}, wanted).read(wanted).rows == 60
    with pytest.raises(lcasim.InputError, match="--sampling-weights"):
        open_data(table | {"count": [1, 2, 3, 4, 5, 6] * 10}, wanted).read(wanted)


def test_new_cases_keep_to_the_levels_of_the_fit():
    assert read(["y", None], levels={"v": ("No", "Yes")}).codes.tolist() == [1, -1]
    assert read([3.0], Reading.COVARIATE, levels={"v": ("1", "2", "3")}).codes.tolist() == [2]
    assert read([3.0], Reading.COVARIATE, levels={}).values.tolist() == [3]
    assert "row 2: column v has 'c', which the fit did not have" in question(["a", "c"], levels={"v": ("a", "b")})
