"""Sheets as a page and as files, for a study and a fit alike."""

import io
import re
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

from lcasim.ownership import Outputs
from lcasim.report.sheet import EXPORTS, Sheet

MOST_ROWS = 2000  # of a table on a page
_LONGEST_TAB_NAME = 31


def render(template: str, **values: Any) -> str:
    """A self-contained page. The macros in parts.html.jinja need `sheets`, by name, among the values."""
    from jinja2 import Environment, PackageLoader

    environment = Environment(
        loader=PackageLoader("lcasim.report", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = _base64
    return environment.get_template(template).render(exports=EXPORTS, most_rows=MOST_ROWS, **values)


def _base64(content: str | bytes) -> str:
    return b64encode(content.encode() if isinstance(content, str) else content).decode()


def write_exports(sheets: Sequence[Sheet], outputs: Outputs, formats: Sequence[str]) -> list[str]:
    """Into tables/: a file for each sheet as csv, md or tex, and for xlsx one workbook. Returns the files' names."""
    texts = {
        f"tables/{sheet.name}.{ending}": EXPORTS[ending](sheet)
        for sheet in sheets
        for ending in formats
        if ending != "xlsx"
    }
    files: dict[str, str | bytes] = dict(texts)
    if "xlsx" in formats:
        files["tables/tables.xlsx"] = as_workbook(sheets)
    # A file that already has the very same text loses nothing, whoever wrote it.
    outputs.check(name for name in files if not (name in texts and outputs.holds(name, texts[name])))
    for name, content in files.items():
        outputs.write(name, content)
    return list(files)


def as_workbook(sheets: Sequence[Sheet]) -> bytes:
    """A tab for each. Plain figures become numbers, and no text becomes a formula."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    def cell(text: str, is_figure: bool = False, bold: bool = False) -> Any:
        made = WriteOnlyCell(tab, ILLEGAL_CHARACTERS_RE.sub(" ", text))
        made.data_type = "s"
        if is_figure and (plain := re.fullmatch(r"-?\d+(\.\d+)?", text.strip())):
            made.value = float(text)
            made.number_format = "0" + re.sub(r"\d", "0", plain[1] or "")  # as many decimals as the text has
        made.font = Font(bold=bold)
        made.alignment = Alignment(horizontal="right" if is_figure else "left")
        return made

    book, buffer = Workbook(write_only=True), io.BytesIO()
    for sheet in sheets:
        tab = book.create_sheet(sheet.name[:_LONGEST_TAB_NAME])
        texts = [sheet.flat_headings, *(stub + [one.text for one in cells] for stub, cells in sheet.rows)]
        for place, column in enumerate(zip(*texts, strict=True), 1):
            tab.column_dimensions[get_column_letter(place)].width = min(60, 2 + max(map(len, column)))
        tab.append([cell(sheet.title, bold=True)])
        tab.append([cell(name, bold=True) for name in sheet.flat_headings])
        for stub, cells in sheet.rows:
            tab.append([*map(cell, stub), *(cell(one.text, is_figure=True, bold=one.marked) for one in cells)])
        tab.append([cell(sheet.note)])
    book.save(buffer)
    return buffer.getvalue()
