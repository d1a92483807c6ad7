"""Rows that describe the data and are not cases: further header rows above, and totals below."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from lcasim.data.cells import Cells
from lcasim.data.doubts import Doubt, is_non_answer

_MOST_HEADER_ROWS = 3
_LEAST_ROWS = 20  # in fewer, an answer that only one person gave is nothing unusual
_CLOSING_ROWS = 10
_TOTAL = r"^((grand |sub-?)?totals?|sum|summe|gesamt)( ?\(.*\))?:?$"
_SUMMARY = r"^(mean|average|avg|median|s\.?d\.?|std?\.? ?dev\w*\.?|min(imum)?|max(imum)?|count):?$"


def further_header_rows(columns: Sequence[Cells]) -> int:
    """How many leading rows hold, as survey tools export them, only words that no other row has."""
    if not columns or len(columns[0].of_row) < _LEAST_ROWS:
        return 0
    for row in range(_MOST_HEADER_ROWS):
        filled = [(cells, cells.of_row[row]) for cells in columns if not cells.is_missing[cells.of_row[row]]]
        if len(filled) < 2 or any(cells.counts[cell] > 1 or not cells.is_text for cells, cell in filled):
            return row
        texts = [cells.text(cell) for cells, cell in filled]
        if any(not re.search(r"[^\W\deE]", text) or is_non_answer(text) for text in texts):
            return row
        # Two rare answers could be a respondent's, unless they stand above numbers or are whole sentences.
        above_numbers = any(np.isfinite(cells.numbers(".")).any() for cells, _ in filled)
        if not above_numbers and len(set(texts)) < 3 and min(map(len, texts)) < 15:
            return row
    return _MOST_HEADER_ROWS


def summary_rows(columns: Mapping[str, Cells]) -> Iterator[tuple[str, Doubt]]:
    """Rows with a word such as Total that is no answer elsewhere. Mean and its like also need an unusual number."""
    for name, cells in columns.items():
        if not cells.is_text:
            continue
        closing = [cell for cell in cells.of_row[-_CLOSING_ROWS:] if cells.counts[cell] == 1]
        found = [cell for cell in closing if re.match(_SUMMARY, cells.text(cell), re.IGNORECASE)]
        found = [cell for cell in found if _is_unusual(cells.first_row([cell]), cells, list(columns.values()))]
        if np.isnan(cells.numbers(".")[~cells.is_missing]).any():
            found += list(np.flatnonzero(cells.matching(_TOTAL) & ((cells.counts == 1) | cells.matching("^sub"))))
        for cell in found:
            remedy = "Delete the row or, if it is a case, add --keep {columns}."
            yield name, Doubt(f"{cells.text(cell)!r}, so this row looks like a summary", remedy, [cell])


def _is_unusual(row: int, own: Cells, columns: Sequence[Cells]) -> bool:
    word = own.text(own.of_row[row]).lower()
    others = [cells for cells in columns if cells is not own]
    if any(cells.among([word]).any() for cells in others):
        return False
    return any(
        cells.counts[cell] == 1 and re.search(r"\d", cells.text(cell))
        for cells in others
        for cell in [cells.of_row[row]]
    )
