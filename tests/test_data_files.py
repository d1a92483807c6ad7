"""A file as people save it reads as the clean one does, or names why it cannot."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lcasim
from lcasim.data.columns import Reading
from lcasim.data.file import open_data
from lcasim.data.options import ReadingOptions

WANTED = {"u1": Reading.CATEGORIES, "u2": Reading.CATEGORIES, "größe": Reading.NUMBERS}
ROWS = [("1", "0", "1.5"), ("0", "", "-2.25"), ("1", "1", "1250"), ("0", "1", ""), ("0", "0", "0.125")]
FRAME = pd.DataFrame([[float(cell or "nan") for cell in row] for row in ROWS], columns=["u1", "u2", "größe"])


def text(separator=",", cell=str, header=("u1", "u2", "größe"), end="\n"):
    return "".join(separator.join(row) + end for row in [*filter(None, [header]), *([*map(cell, row)] for row in ROWS)])


def recoded(no, yes):
    return text(cell=lambda cell: {"0": no, "1": yes}.get(cell, cell))


def read(data, wanted=WANTED, **options):
    return open_data(data, wanted, ReadingOptions(**options)).read(wanted).columns


def assert_clean(data, **options):
    columns = read(data, **options)
    cases = ~columns["u1"].is_missing
    for name in ("u1", "u2"):
        np.testing.assert_array_equal(columns[name].codes[cases], FRAME[name].fillna(-1))
    np.testing.assert_array_equal(columns["größe"].values[cases], FRAME["größe"])


def workbook(path, rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(path)
    return path


VARIANTS = {
    "clean": text(),
    "tabs": text("\t"),
    "bars": text("|"),
    "windows": text(end="\r\n"),
    "old mac": text(end="\r"),
    "decimal commas": text(";", lambda cell: cell.replace(".", ",")),
    "grouped decimal commas": text(";", lambda cell: cell.replace(".", ",").replace("1250", "1.250")),
    "thousands": text(cell=lambda cell: cell.replace("1250", '"1,250"')),
    "spaces": text("   ", lambda cell: cell or "*", end="  \n"),
    "padded": text(" , "),
    "quoted": text(cell=lambda cell: f'"{cell}"'),
    "title": 'Wave 1; "final", by school\n\n' + text(),
    "excel's hint": "sep=;\n" + text(";"),
    "empty rows": text(end="\n\n,,\n"),
    "footnote": text() + "\nSource: a survey\n",
    "trailing separators": text(end=",\n"),
    "upper case": text(header=("U1", " U2 ", "GRÖSSE")),
    "missing words": text(cell=lambda cell: cell or "NA"),
    **{f"missing as {mark}": text(cell=lambda cell, mark=mark: cell or mark) for mark in ("n/a", "#N/A", "#NULL!")},
    "full-width digits": text(cell=lambda cell: "".join(chr(ord(character) + 0xFEE0) for character in cell)),
    "padded and quoted": text(", ", lambda cell: f'"{cell}"'),
    "comments": "# made by hand\n" + text().replace("\n0,1", "\n# checked\n0,1"),
    "padded footnote": text() + ",,\nSource: a survey,,\n",
    "notes of several lines": text(end=',"one, two\nthree"\n').replace('"one, two\nthree"', '"my\nnotes"', 1),
    "inches": text(end=",5'11\"\n"),
    "starts like a program": "".join(f"MZ,{line}" for line in text().splitlines(True)),
    "checkboxes": recoded("Unchecked", "Checked"),
    "one and two": recoded("1", "2"),
    "yes and no": recoded(" no", "Yes "),
    "true and false": recoded("FALSE", "TRUE"),
    "mixed spellings": recoded("no", "yes").replace("yes", "Y", 1).replace("no", "NO", 1),
    "decomposed accents": text(header=("u1", "u2", "gro\u0308ße")),
    "full stops": recoded("No", "Yes").replace("Yes", "Yes.", 1),
    "floats": recoded("0.0", "1.00"),
    "row names": "".join(
        f"{n} {line}" if n else line for n, line in enumerate(text(" ", lambda c: c or "NA").splitlines(True))
    ),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_text_variants(write, name):
    assert_clean(write("d.txt", VARIANTS[name]))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(write, encoding):
    assert_clean(write("d.csv", text(), encoding))


def test_an_mplus_file_takes_names_and_a_missing_code(write):
    path = write("d.dat", text("\t ", lambda cell: cell or "-999.000", header=None) + "\x1a")
    assert_clean(path, names="u1-u2,größe", missing="-999")


def test_excel_with_a_title_and_a_sheet_of_notes(tmp_path):
    with pd.ExcelWriter(tmp_path / "d.xlsx") as book:
        pd.DataFrame({"Notes": ["u1"]}).to_excel(book, sheet_name="Notes")
        FRAME.to_excel(book, sheet_name="Wave 1", startrow=3, startcol=1, index=False)
        book.sheets["Wave 1"]["A1"] = "A title"
    assert_clean(tmp_path / "d.xlsx")
    with pd.ExcelWriter(tmp_path / "d.xlsx", mode="a") as book:
        FRAME[:3].to_excel(book, sheet_name="Wave 2")
    with pytest.raises(lcasim.InputError, match="--sheet"):
        assert_clean(tmp_path / "d.xlsx")
    assert_clean(tmp_path / "d.xlsx", sheet="wave 1")


def test_spss_missing_codes_stata_and_parquet(tmp_path):
    pyreadstat.write_sav(FRAME.fillna({"u2": 9}), tmp_path / "d.sav", missing_ranges={"u2": [{"lo": 7, "hi": 99}]})
    pyreadstat.write_dta(FRAME, tmp_path / "d.dta")
    FRAME.astype({"u1": bool}).to_parquet(tmp_path / "d.parquet")
    for ending in ("sav", "dta", "parquet"):
        assert_clean(tmp_path / f"d.{ending}")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.csv", "", "empty"),
        ("d.csv", "u1,u2,größe\n", "no rows"),
        ("d.csv", text(header=None), "--names"),
        ("d.csv", text().replace("1.5", "1,5"), "d.csv:2: this row has 4 cells"),
        ("d.csv", text().replace("0,,", "0,"), "d.csv:3: this row has 2 cells"),
        ("d.csv", text().replace("1250", "high"), "d.csv:4: column größe has 'high'"),
        ("d.csv", text().replace("1250", "1e999"), "d.csv:4: column größe"),
        ("d.csv", text().replace("0,,", "0,refused,"), "d.csv:3: column u2 has 'refused'.*--missing"),
        ("d.csv", text().replace("0,,", '0,",'), "line 3: a quotation mark is left open"),
        ("d.csv", text().replace("0,,-2.25", '"0,",2'), "d.csv:3: this row has 2 cells"),
        ("d.csv", 'u1,u2,größe,note\n1,0,1,"a\nb"\n\n0,1,x,c\n', "d.csv:5: column größe has 'x'"),
        ("d.csv", "u1,u2,u2,größe\n1,1,1,1\n", "columns 2 and 3"),
        ("d.csv", 'u1,u2,größe\n1,0,"1,250"\n0,1,3\n', "1250 or 1.25.*--decimal"),
        ("d.csv", "PK\x03\x04\0\0\0\x08", "not a text file"),
        *[(f"d.{ending}", text(), "not a readable") for ending in ("xlsx", "sav", "dta", "parquet")],
    ],
)
def test_faults_name_their_place_and_cause(write, name, content, message):
    with pytest.raises(lcasim.InputError, match=message):
        read(write(name, content))


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=20), st.sampled_from([(",", "."), (";", ","), ("\t", ".")]))
def test_any_numbers_survive_the_trip(tmp_path_factory, values, style):
    separator, decimal = style
    path = tmp_path_factory.getbasetemp() / "numbers.txt"
    path.write_text(
        f"a{separator}b\n" + "".join(f"{repr(value).replace('.', decimal)}{separator}1\n" for value in values)
    )
    assert read(path, {"a": Reading.FIGURES, "b": Reading.FIGURES})["a"].values.tolist() == values


SURVEY = "id,q1,q2,y\n" + "".join(f"{n},{'no' if n % 2 else 'yes'},{n % 3},{n % 7}\n" for n in range(30))


@pytest.mark.parametrize(
    "content",
    [
        SURVEY.replace("y\n", 'y\nID,Do you smoke?,Question 2,Age\n{"a":1},{"b":1},{"c":1},{"d":1}\n', 1),
        SURVEY.replace("\n15,", "\nid,q1,q2,y\n15,"),
    ],
    ids=["survey export", "joined files"],
)
def test_rows_that_are_not_cases_are_passed_over(write, content):
    clean, messy = (
        lcasim.fit(write("d.csv", one), items="q1,q2", continuous="y", classes=1) for one in (SURVEY, content)
    )
    assert messy.fits == clean.fits


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (SURVEY + "Total,15,30,85\n", 32),
        (SURVEY + "Averages,,1,2.8\n", 32),
        (SURVEY + ",,,\nMean:,0.5,1,2.8\n", 33),
        (SURVEY.replace("\n9,", "\nSubtotal,,1,3\n9,"), 11),
    ],
)
def test_a_summary_row_is_an_error_with_its_line(write, content, line):
    with pytest.raises(lcasim.InputError, match=f"d.csv:{line}: column id .* looks like a summary"):
        lcasim.fit(write("d.csv", content), items="q1,q2", continuous="y", classes=1)


@pytest.mark.parametrize(
    "rows",
    [
        "good,1\naverage,0\n" * 15,
        "A,D\nN,SA\n" * 10 + "SD,A\nSD,D\n" * 5,
        "A,D\nN,SD\n" * 14 + "A,A\nSD,N\n",
        "A,D\nN,SA\n" * 14 + "Heart disease,\n,\nHeart disease,\n",
        "Strongly disagree,Strongly disagree\n" + "Agree,Disagree\nDisagree,Agree\n" * 14 + "Agree,Agree\n",
        "SA,SA\n" + "A,D\nN,N\n" * 14 + "D,A\n",
    ],
)
def test_no_respondent_is_dropped_for_an_answer(write, rows):
    assert lcasim.fit(write("d.csv", "q1,q2\n" + rows), items="q1,q2", classes=1).fits["n"][0].as_py() == 30


@pytest.mark.parametrize(
    "content", [",a,b\nAda,x,y\nBo,y,x\n", "a;b\n1,25;-9,25\n2,25;3,55\n", "Title\na b\n1 0\n0 1\n"]
)
def test_a_bare_wildcard_finds_the_header(write, content):
    assert open_data(write("d.csv", content), ["*"]).resolve("*") == ["a", "b"]


def test_a_row_of_sums_needs_no_label(write):
    with pytest.raises(lcasim.InputError, match=r"d\.csv:32: .* the sum of the rows above"):
        read(write("d.csv", SURVEY + ",,,85\n"), {"y": Reading.NUMBERS})


def test_a_lone_sd_in_the_last_row_is_an_answer(write):
    path = write("d.csv", "q,y\n" + "".join(f"{step},{n}\n" for n, step in enumerate(["A", "D"] * 15 + ["SD"])))
    assert read(path, {"q": Reading.CATEGORIES, "y": Reading.NUMBERS})["q"].levels == ("SD", "D", "A")


def test_a_respondent_called_max_is_a_case(write):
    assert len(read(write("d.csv", SURVEY + "Max,no,1,3\n"), {"q2": Reading.CATEGORIES})["q2"].codes) == 31


def test_other_columns_settle_what_a_point_means(write):
    path = write("d.tsv", "pay\tscore\n1.250\t0,5\n2.000\t1,75\n")
    assert read(path, dict.fromkeys(["pay", "score"], Reading.NUMBERS))["pay"].values.tolist() == [1250, 2000]


@pytest.mark.parametrize("name", ["χ²", "β≥0.9", "é"])
def test_valid_utf_8_is_utf_8(write, name):
    assert read(write("d.csv", f"a,{name}\n1,1\n2,3\n"), {name: Reading.NUMBERS})[name].values.tolist() == [1, 3]


def test_mplus_records_may_wrap_but_must_end_with_a_line(write):
    wrapped = "".join(f" {a} {b or '*'}\n   {c or '*'}\n" for a, b, c in ROWS)
    assert_clean(write("d.dat", wrapped), names="u1 u2 größe")
    with pytest.raises(lcasim.InputError, match=r"d\.dat:3: --names gives 3 names"):
        read(write("d.dat", wrapped.replace("   -2.25\n", "")), names="u1 u2 größe")


def test_a_workbooks_numbers_stay_numbers_under_a_decimal_comma(tmp_path):
    path = workbook(tmp_path / "d.xlsx", [["y"], [1.125], ["2,5"], [3]])
    assert read(path, {"y": Reading.NUMBERS}, decimal=",")["y"].values.tolist() == [1.125, 2.5, 3]


def test_a_workbooks_errors_merged_cells_and_dates_are_asked_about_together(tmp_path):
    rows = [["a", "b", "c", "d"], *([n % 2, n, datetime.date(2020, 1, 1 + n % 3), n % 2] for n in range(12))]
    rows[3][0], rows[4][3] = "#DIV/0!", "#N/A"
    path = workbook(tmp_path / "d.xlsx", rows, lambda sheet: sheet.merge_cells("B6:B7"))
    wanted = dict.fromkeys("abcd", Reading.COVARIATE)
    with pytest.raises(lcasim.InputError) as asked:
        read(path, wanted)
    for phrase in (":4: column a has '#DIV/0!'", "column b has a merged cell on line 6", "column c has dates"):
        assert phrase in str(asked.value)
    settled = read(path, wanted, missing="a:#DIV/0!", keep="b,c")
    assert [column.missing for column in settled.values()] == [1, 1, 0, 1]


def test_merged_cells_are_placed_in_a_table_that_starts_further_right(tmp_path):
    rows = [[None, "a", "b"], *([None, n % 2, n % 3] for n in range(9))]
    path = workbook(tmp_path / "d.xlsx", rows, lambda sheet: sheet.merge_cells("B3:B4"))
    with pytest.raises(lcasim.InputError, match="column a has a merged cell on line 3"):
        read(path, dict.fromkeys("ab", Reading.CATEGORIES))


def test_a_text_file_is_read_whole_in_batches(write, monkeypatch):
    monkeypatch.setattr("lcasim.data.delimited._BATCH_CELLS", 3)
    assert_clean(write("d.csv", text()))
    with pytest.raises(lcasim.InputError, match=r"d\.csv:6: this row has 2 cells"):
        read(write("d.csv", text().replace("0,0,0.125", '"0,0",2')))


def test_a_stray_cell_far_away_is_not_held_in_memory(tmp_path, monkeypatch):
    monkeypatch.delattr("lcasim.data.spreadsheets._loaded")
    rows = [list(FRAME), *([float(cell) if cell else None for cell in row] for row in ROWS)]
    assert_clean(workbook(tmp_path / "d.xlsx", rows, lambda sheet: sheet.cell(100_000, 26, "x")))


def test_a_bad_byte_or_date_in_an_unused_column_does_no_harm(tmp_path):
    path = tmp_path / "d.sav"
    pyreadstat.write_sav(FRAME.assign(note="zzzz", day=1e18), path, variable_format={"day": "DATE11"})
    path.write_bytes(path.read_bytes().replace(b"zzzz", b"z\xff\xffz"))
    assert_clean(path)
    with pytest.raises(lcasim.InputError, match="not a readable"):
        read(path, {"day": Reading.COVARIATE})


def test_statas_own_missing_codes_are_missing(tmp_path):
    frame = FRAME.assign(u2=FRAME["u2"].astype(object).fillna("a"))
    pyreadstat.write_dta(frame, tmp_path / "d.dta", missing_user_values={"u2": ["a"]})
    assert_clean(tmp_path / "d.dta")


def test_frames_keep_their_declared_order():
    assert_clean(pl.from_pandas(FRAME).lazy())
    sizes = ["wee", "big", "fair"]
    lazy = pl.LazyFrame({"a": pl.Series(sizes, dtype=pl.Enum(["wee", "fair", "big"]))})
    lazy = lazy.with_columns(b=pl.Series(sizes, dtype=pl.Categorical))
    columns = read(lazy, {"a": Reading.ORDERED, "b": Reading.CATEGORIES})
    assert (columns["a"].levels, columns["b"].levels) == (("wee", "fair", "big"), ("big", "fair", "wee"))
    frame = pd.DataFrame(
        {"age": pd.cut([30, 7, 15, 200], [0, 9, 20, 99]), "g": pd.Categorical([1, 2, 3, 3], [3, 1, 2])}
    )
    columns = read(frame, dict.fromkeys(frame, Reading.COVARIATE))
    assert (columns["age"].codes.tolist(), columns["g"].levels) == ([2, 0, 1, -1], ("3", "1", "2"))


NAMES = ["id", "Age", "u1", "u1_text", "u2", "Pain, past week", "Pain, ever", "a-b", "why? [1]", "pay"]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("U1-u2", ["u1", "u2"]),
        ("age-u2, id", ["Age", "u1", "u1_text", "u2", "id"]),
        ("[id, pay]", ["id", "pay"]),
        ("u*,u1", ["u1", "u1_text", "u2"]),
        ("*past*", ["Pain, past week"]),
        ("Pain, *", ["Pain, past week", "Pain, ever"]),
        (["pain, ever", "a-b", "why? [1]"], ["Pain, ever", "a-b", "why? [1]"]),
        ("id,Pain, ever,pay", ["id", "Pain, ever", "pay"]),
        ("Pain, ever-a-b", ["Pain, ever", "a-b"]),
    ],
)
def test_lists_resolve_to_the_files_names(write, given, expected):
    path = write("d.csv", "A title\n" + ";".join(NAMES) + "\n" + ";".join("1" * len(NAMES)))
    assert open_data(path, [given]).resolve(given) == expected


@pytest.mark.parametrize(
    ("given", "message"), [("u1-u3", "no column u3"), ("pay-id", "backwards"), ("z*", "no column")]
)
def test_a_list_that_names_no_column_is_refused(given, message):
    with pytest.raises(lcasim.InputError, match=message):
        open_data(dict.fromkeys(NAMES, ()), [given]).resolve(given)
