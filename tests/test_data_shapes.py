"""Long form, Q-matrices, and the user's file saved with columns added."""

import csv
import datetime
import json

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pyreadstat
import pytest

import lcasim
from lcasim.data.columns import Reading
from lcasim.data.file import open_data
from lcasim.data.long_form import to_wide
from lcasim.data.q_matrix import read_q_matrix
from lcasim.data.saving import save_with

LONG = {"id": Reading.IDENTIFIERS, "t": Reading.NUMBERS, "y": Reading.NUMBERS, "g": Reading.COVARIATE}


def wide(data):
    return to_wide(open_data(data, LONG).read(LONG), "id", "t", ["y"])


def long_frame(times):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": np.repeat(np.arange(30), 4), "t": times(rng), "y": rng.normal(size=120)})
    return frame.assign(g=np.where(frame["id"] % 2, "a", "b")).sample(100, random_state=0)


def test_shared_times_give_the_columns_of_a_pivot():
    frame = long_frame(lambda rng: np.tile([0, 0.5, 2, 10], 30))
    found, ids = wide(frame), frame["id"].unique()
    assert (found.times, found.waves, found.time_columns) == (
        (0, 0.5, 2, 10),
        {"y": ["y_0", "y_0.5", "y_2", "y_10"]},
        [],
    )
    values = np.column_stack([found.data.columns[name].values for name in found.waves["y"]])
    np.testing.assert_array_equal(values, frame.pivot(index="id", columns="t", values="y").loc[ids])
    np.testing.assert_array_equal(ids[found.case_of_row], frame["id"])
    np.testing.assert_array_equal(found.data.columns["g"].codes, ids % 2 == 0)
    assert found.data.columns["id"].row_identifiers().to_pylist() == ids.tolist()


def test_each_cases_own_times_give_columns_by_occasion():
    frame = long_frame(lambda rng: rng.uniform(60, 90, 120))
    found = wide(frame)
    assert (found.times, found.time_columns) == (None, ["t_1", "t_2", "t_3", "t_4"])
    for case, id in enumerate(frame["id"].unique()):
        own = frame[frame["id"] == id].sort_values("t")
        for column, names in (("t", found.time_columns), ("y", found.waves["y"])):
            values = [found.data.columns[name].values[case] for name in names]
            np.testing.assert_array_equal(values, [*own[column], *[np.nan] * (4 - len(own))])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,1,5,0", r"d\.csv:5: id a has t 1 twice, first at .*d\.csv:2"),
        ("a,3,5,1", r"d\.csv:5: g changes within id a"),
        ("a,,5,0", r"d\.csv:5: this row has a value but no t"),
        (",3,5,0", r"d\.csv:5: this row has a value but no id"),
    ],
)
def test_long_rows_that_conflict_are_named(write, row, message):
    start = "id,t,y,g\na,1,2,0\na,2,3,\nb,1,4,1\n"
    assert wide(write("d.csv", start + ",,,\n")).case_of_row.tolist() == [0, 0, 1, -1]
    with pytest.raises(lcasim.InputError, match=message):
        wide(write("d.csv", start + row))


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("add,take away\n1,0\n1,1\n0,1\n", ["add", "take away"]),
        ("item;add;take away\nU3;0;1\nu1;1;0\nu2;1;1\n", ["add", "take away"]),
        ('"","add","take away"\n"1",1,0\n"2",1,1\n"3",0,1\n', ["add", "take away"]),
        ("My Q-matrix\n\n,add,take away\nu1,1,\nu2,1,1\nu3,,1\n", ["add", "take away"]),
        ("1 0\n1 1\n0 1\n", ["a1", "a2"]),
        ("u1\t1\t0\nu2\t1\t1\nu3\t0\t1\n", ["a1", "a2"]),
    ],
)
def test_a_q_matrix_gives_each_attributes_items(write, content, names):
    expected = dict(zip(names, [["u1", "u2"], ["u2", "u3"]], strict=True))
    assert read_q_matrix(write("q.txt", content), ["u1", "u2", "u3"]) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,0\n", "1 rows for 2 items"),
        ("a,b\n1,0\n0,2\n", "u2 has '2' for b"),
        ("a,b\n1,0\n1,0\n", "no item needs b"),
        ("item,a\nu1,1\nu7,1\n", "u7"),
        ("item,a\nu1,1\nu1,1\n", "u1, u2"),
    ],
)
def test_a_wrong_q_matrix_names_the_cause(write, content, message):
    with pytest.raises(lcasim.InputError, match=message):
        read_q_matrix(write("q.csv", content), ["u1", "u2"])


ADDED = {"class": np.array([2, np.nan, 1]), "p1": [0.25, None, 0.875], "left_out": [None, "no answers", None]}


def saved(source, target):
    file = open_data(source, ["u"])
    names = save_with(file, file.read({"u": Reading.CATEGORIES}), ADDED, target, {"class": "Most likely class"})
    if target.suffix == ".csv":
        rows = list(csv.reader(target.read_text("utf-8-sig").splitlines()))
    elif target.suffix == ".xlsx":
        sheet = openpyxl.load_workbook(target).active
        assert not any(cell.data_type == "f" for row in sheet for cell in row)
        rows = list(sheet.values)
    elif target.suffix == ".parquet":
        return names, pq.read_table(target).to_pydict()
    else:
        return names, getattr(pyreadstat, f"read_{target.suffix[1:]}")(target, output_format="dict")[0]
    return names, {name: list(values) for name, *values in zip(*rows, strict=True)}


@pytest.mark.parametrize("ending", ["csv", "xlsx", "sav", "dta", "parquet"])
def test_a_saved_file_has_every_row_and_column_and_keeps_text_as_text(write, tmp_path, ending):
    content = 'Title\nid,u,note,Class,y\n007,1,=1+1,a,-1.5\n010,,"é, so",b,NA\n011,0,,c,2\n'
    names, columns = saved(write("d.csv", content), tmp_path / f"out.{ending}")
    assert names == {"class": "class_2", "p1": "p1", "left_out": "left_out"}
    assert list(columns) == ["id", "u", "note", "Class", "y", "class_2", "p1", "left_out"]
    assert list(columns["id"]) == ["007", "010", "011"]
    assert list(columns["note"][:2]) == ["'=1+1" if ending == "csv" else "=1+1", "é, so"]
    assert [text or None for text in columns["left_out"]] == ADDED["left_out"]
    for name, expected in {"u": [1, 0], "y": [-1.5, 2], "class_2": [2, 1], "p1": [0.25, 0.875]}.items():
        assert list(columns[name][::2]) == (list(map(str, expected)) if ending == "csv" else expected)
        assert columns[name][1] in (None, "", "NA")


def test_labels_and_missing_codes_go_back_to_spss_and_stata(tmp_path):
    days = [datetime.date(2020, 1, day) for day in (1, 2, 3)]
    about = {"column_labels": {"u": "Smokes?"}, "variable_value_labels": {"u": {0: "No", 1: "Yes"}}}
    frame = pd.DataFrame({"u": [1, 9, 0], "day": days})
    pyreadstat.write_sav(frame, tmp_path / "d.sav", missing_ranges={"u": [9]}, **about)
    pyreadstat.write_dta(frame.assign(u=[1, "a", 0]), tmp_path / "d.dta", missing_user_values={"u": ["a"]}, **about)
    for source, target, code in [("sav", "sav", 9), ("sav", "dta", None), ("dta", "dta", "a"), ("dta", "sav", None)]:
        path = tmp_path / f"out.{target}"
        assert list(saved(tmp_path / f"d.{source}", path)[1]["u"]) == [1, None, 0]
        columns, found = getattr(pyreadstat, f"read_{target}")(path, user_missing=True, output_format="dict")
        assert (columns["u"][1], list(columns["day"])) == (code, days)
        assert found.column_labels[:3] == ["Smokes?", None, "Most likely class"]
        assert found.variable_value_labels == {"u": {0: "No", 1: "Yes"}}
    saved(tmp_path / "d.sav", tmp_path / "out.parquet")
    labels = pq.read_schema(tmp_path / "out.parquet").field("u").metadata[b"value_labels"]
    assert json.loads(labels) == {"0": "No", "1": "Yes"}


def test_names_that_stata_forbids_are_mended_and_kept_as_labels(tmp_path):
    data = {"u": [0, 1, 1], "2nd visit": [True, None, False], "if": [2**60, 1, 2], "x" * 40: [1, "a", 2.5]}
    columns = saved(data | {"x" * 41: pd.Categorical(["a", None, "b"])}, tmp_path / "out.dta")[1]
    assert list(columns)[:5] == ["u", "v2nd_visit", "vif", "x" * 32, "x" * 30 + "_2"]
    assert (columns["vif"][0], list(columns["x" * 32])) == (str(2**60), ["1", "a", "2.5"])
    assert pyreadstat.read_dta(tmp_path / "out.dta", metadataonly=True)[1].column_labels[1] == "2nd visit"


def test_a_file_with_semicolons_keeps_them_and_its_decimal_commas(write, tmp_path):
    path = write("d.csv", "u;y\n1;-1,5\n1;2\n0;0,25\n")
    saved_as = tmp_path / "out.csv"
    file = open_data(path, ["u"])
    save_with(file, file.read({"u": Reading.CATEGORIES}), ADDED, saved_as)
    assert saved_as.read_text("utf-8-sig").splitlines()[1] == "1;-1,5;2;0,25;"
    assert saved(path, tmp_path / "out.parquet")[1]["y"] == [-1.5, 2, 0.25]
    with pytest.raises(lcasim.InputError, match="endings"):
        saved(path, tmp_path / "out.doc")


def test_a_workbooks_cells_keep_their_types(tmp_path):
    book, day = openpyxl.Workbook(), datetime.datetime(2020, 1, 2, 3, 4)
    for row in [["u", "mixed", "day"], [1, "007", day], [0, 1.5, None], [1, None, day]]:
        book.active.append(row)
    book.save(tmp_path / "d.xlsx")
    for ending, mixed in [("xlsx", ["007", 1.5, None]), ("sav", ["007", "1.5", ""])]:
        columns = saved(tmp_path / "d.xlsx", tmp_path / f"out.{ending}")[1]
        assert (list(columns["mixed"]), list(columns["day"])) == (mixed, [day, None, day])


def test_saved_rows_start_below_further_header_rows(write, tmp_path):
    file = open_data(write("d.csv", "a,b\nYour age,Your pay\n" + "".join(f"{n},{n}\n" for n in range(30))), ["a,b"])
    read = file.read(dict.fromkeys("ab", Reading.NUMBERS))
    save_with(file, read, {"copy": read.columns["a"].values}, tmp_path / "out.parquet")
    table = pq.read_table(tmp_path / "out.parquet")
    assert table["a"].to_pylist() == table["copy"].to_pylist() == list(range(30))
