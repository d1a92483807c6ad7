"""A table laid out for reading, and its text in each format."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import isnan
from typing import NamedTuple

from lcasim.files import spreadsheet_text
from lcasim.report.latex import latex_text


class Cell(NamedTuple):
    text: str
    marked: bool = False  # the most frequent choice, or a figure to notice
    detail: str = ""  # shown beside it where there is room


class Heading(NamedTuple):
    group: str
    name: str


@dataclass
class Sheet:
    name: str  # of its exported file
    title: str
    stub: list[str]  # the headings of the columns that name a row
    note: str = ""
    headings: list[Heading] = field(default_factory=list)
    rows: list[tuple[list[str], list[Cell]]] = field(default_factory=list)

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each run of headings that share a group, with its length. Empty if there are no groups."""
        runs = [(group, len(list(run))) for group, run in groupby(heading.group for heading in self.headings)]
        return runs if any(group for group, _ in runs) else []

    @property
    def flat_headings(self) -> list[str]:
        return self.stub + [" ".join(filter(None, heading)) for heading in self.headings]

    def sparse_rows(self) -> list[tuple[list[str], list[Cell]]]:
        """The rows with each stub entry left blank where it repeats the one above, as journals print them."""
        rows, above = [], [""] * len(self.stub)
        for stub, cells in self.rows:
            same = 0
            while same < len(stub) - 1 and stub[same] == above[same]:  # the last entry always shows
                same += 1
            rows.append(([""] * same + stub[same:], cells))
            above = stub
        return rows


def number(value: float | None, digits: int = 2) -> str:
    """Empty for a missing value."""
    if value is None or isnan(value):
        return ""
    return f"{value:z.{digits}f}" if abs(value) < 1e9 else f"{value:.2e}"


def counted(count: int, noun: str) -> str:
    ending = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{'' if count == 1 else ending}"


def as_csv(sheet: Sheet) -> str:
    text = io.StringIO()
    rows = [sheet.flat_headings, *(stub + [cell.text for cell in cells] for stub, cells in sheet.rows)]
    csv.writer(text, lineterminator="\n").writerows([spreadsheet_text(entry) for entry in row] for row in rows)
    return text.getvalue()


def as_markdown(sheet: Sheet) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))

    rows = [
        [escaped(name) for name in sheet.flat_headings],
        [":--"] * len(sheet.stub) + ["--:"] * len(sheet.headings),
    ]
    rows += _styled_rows(sheet, escaped, "**{}**")
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return f"**{escaped(sheet.title)}**\n\n{table}" + (f"\n{escaped(sheet.note)}\n" if sheet.note else "")


def as_latex(sheet: Sheet) -> str:
    """Needs the packages booktabs and longtable."""

    def lines(rows: Sequence[Sequence[str]]) -> str:
        return "".join(" & ".join(row) + " \\\\\n" for row in rows)

    spans = [rf"\multicolumn{{{span}}}{{c}}{{{latex_text(group)}}}" for group, span in sheet.groups]
    head = [[""] * len(sheet.stub) + spans] if spans else []
    head.append([latex_text(name) for name in (*sheet.stub, *(heading.name for heading in sheet.headings))])
    caption = latex_text(f"{sheet.title}. {sheet.note}")
    return (
        f"\\begin{{longtable}}{{{'l' * len(sheet.stub)}{'r' * len(sheet.headings)}}}\n"
        f"\\caption{{{caption}}} \\\\\n\\toprule\n{lines(head)}\\midrule\n\\endhead\n"
        + lines(_styled_rows(sheet, latex_text, "\\textbf{{{}}}"))
        + "\\bottomrule\n\\end{longtable}\n"
    )


EXPORTS: dict[str, Callable[[Sheet], str]] = {"csv": as_csv, "md": as_markdown, "tex": as_latex}


def _styled_rows(sheet: Sheet, escaped: Callable[[str], str], bold: str) -> list[list[str]]:
    def styled(cell: Cell) -> str:
        return bold.format(escaped(cell.text)) if cell.marked else escaped(cell.text)

    return [[*map(escaped, stub), *map(styled, cells)] for stub, cells in sheet.sparse_rows()]
