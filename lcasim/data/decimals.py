"""Which decimal mark each column is written with, and where that is in doubt."""

from collections.abc import Mapping

import numpy as np

from lcasim.data.cells import Cells
from lcasim.data.doubts import Doubt
from lcasim.data.source import Decimal

_TICKS = r"^[1-9]\d?(, ?[1-9]\d?)+$"


def decimal_marks(columns: Mapping[str, Cells], likely: Decimal) -> dict[str, tuple[Decimal, Doubt | None]]:
    """A column's own cells decide, then the other columns', then `likely`, which the file's separator suggests."""
    if likely == "." and not any(cells.has_commas for cells in columns.values()):
        return dict.fromkeys(columns, (".", None))
    ticked = {name for name, cells in columns.items() if cells.has_commas and _may_be_ticks(cells, likely)}
    shown = {cells.evident_decimal for name, cells in columns.items() if name not in ticked} - {None}
    of_file = shown.pop() if len(shown) == 1 else None
    marks: dict[str, tuple[Decimal, Doubt | None]] = {}
    for name, cells in columns.items():
        if name in ticked and of_file != ",":
            marks[name] = ".", _ticks_doubt(cells)
        else:
            marks[name] = _mark(cells, of_file, likely)
    return marks


def _mark(cells: Cells, of_file: Decimal | None, likely: Decimal) -> tuple[Decimal, Doubt | None]:
    point, comma = cells.numbers("."), cells.numbers(",")
    unclear = np.flatnonzero((point < comma) | (point > comma))  # such as 1,250 and 1.250
    if (known := cells.evident_decimal or of_file) or not len(unclear):
        return known or ".", None
    text = cells.text(unclear[0])
    if ("," if "," in text else ".") == likely:
        return likely, None
    finding = f"{text!r}, which may be {point[unclear[0]]:g} or {comma[unclear[0]]:g}"
    return ".", Doubt(finding, "Say which with --decimal.", unclear[:1])


def _may_be_ticks(cells: Cells, likely: Decimal) -> bool:
    """Whether every cell with a comma could list several of the whole codes around it, as in 1,2."""
    with_comma = cells.matching(",")
    if not cells.matching(_TICKS)[with_comma].all():
        return False
    lists = [[int(code) for code in cells.text(cell).split(",")] for cell in np.flatnonzero(with_comma).tolist()]
    if any(len(set(codes)) < len(codes) for codes in lists):
        return False
    alone = set(cells.numbers(".").tolist())
    are_halves = all(codes[1:] == [5] for codes in lists)
    return likely == "." or (all(alone.issuperset(codes) for codes in lists) and not are_halves)


def _ticks_doubt(cells: Cells) -> Doubt:
    found = np.flatnonzero(cells.matching(_TICKS))
    return Doubt(
        f"{cells.text(found[0])!r}, which may be several answers or one number",
        "For a category for each combination, add --keep {columns}. For numbers, add --decimal ,",
        found,
    )
