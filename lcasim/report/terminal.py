"""Sheets and sentences on standard output."""

import re
import textwrap
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from lcasim.report.sheet import Sheet

MOST_ROWS = 400
PROSE_WIDTH = 100


def show(parts: Iterable[Sheet | str]) -> None:
    # Wide enough that no figure is ever cut short; a narrow terminal wraps the lines instead.
    console = Console(width=10_000, highlight=False)
    for part in parts:
        if isinstance(part, str):
            console.print(_plain(part))
        elif part.rows:
            console.print(_plain(f"\n{part.title}", "bold"))
            console.print(_table(part))
            cut = f"The first {MOST_ROWS} of {len(part.rows):,} rows are shown. " if len(part.rows) > MOST_ROWS else ""
            if cut or part.note:
                console.print(_plain(textwrap.fill(cut + part.note, PROSE_WIDTH), "dim"))


def _plain(text: str, style: str = "") -> Text:
    """Users' names are never markup or escape codes."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text), style=style)


def _table(sheet: Sheet) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in sheet.stub:
        table.add_column(_plain(name))
    above = None
    for group, name in sheet.headings:
        # A group is named over its first column, which a wider gap sets apart from the group before.
        table.add_column(_plain(f"  {group}\n{name}" if group and group != above else name), justify="right")
        above = group
    for stub, cells in sheet.sparse_rows()[:MOST_ROWS]:
        table.add_row(*map(_plain, stub), *(_plain(cell.text, "bold" if cell.marked else "") for cell in cells))
    return table
