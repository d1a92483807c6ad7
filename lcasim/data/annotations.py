"""Rows that describe the data and are not cases: further header rows above, and totals below."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from lcasim.data.answers import category_key
from lcasim.data.cells import Cells
from lcasim.data.doubts import Doubt
from lcasim.data.missing_codes import is_non_answer
from lcasim.data.scales import known_order

_MOST_HEADER_ROWS = 3
_LEAST_ROWS = 20  # in fewer, an answer that only one person gave is nothing unusual
_CLOSING_ROWS = 10
_MOST_STEPS = 30
_TOTAL = r"^((grand |sub-?)?totals?|sums?|summe|gesamt)( ?\(.*\))?:?$"
_SUMMARY = (
    r"^((mean|average|avg|median|s\.?d\.?|std?\.? ?dev\w*\.?|min(imum)?|max(imum)?|count)s?|n|overall|total .*):?$"
)


def further_header_rows(columns: Sequence[Cells]) -> int:
    """How many leading rows hold, as survey tools export them, only words that no other row has."""
    if not columns or len(columns[0].of_row) < _LEAST_ROWS:
        return 0
    for row in range(_MOST_HEADER_ROWS):
        filled = [(cells, cells.of_row[row]) for cells in columns if not cells.is_missing[cells.of_row[row]]]
        if len(filled) < 2 or any(cells.counts[cell] > 1 or not _may_be_note(cells) for cells, cell in filled):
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
    remedy = "Delete the row or, if it is a case, add --keep {columns}."
    for name, cells in columns.items():
        if _ends_with_its_sum(cells):
            yield name, Doubt("the sum of the rows above, so this row looks like a summary", remedy, cells.of_row[-1:])
        if not _may_be_note(cells):
            continue
        closing = [cell for cell in cells.of_row[-_CLOSING_ROWS:] if cells.counts[cell] == 1]
        found = [
            cell
            for cell in closing
            if re.match(_SUMMARY, cells.text(cell), re.IGNORECASE)
            and any(_is_lone_number(other, cells.first_row([cell])) for other in columns.values())
        ]
        if np.isnan(cells.numbers(".")[~cells.is_missing]).any():
            found += list(np.flatnonzero(cells.matching(_TOTAL) & ((cells.counts == 1) | cells.matching("^sub"))))
        for cell in found:
            yield name, Doubt(f"{cells.text(cell)!r}, so this row looks like a summary", remedy, [cell])


def _ends_with_its_sum(cells: Cells) -> bool:
    numbers = cells.numbers(".")[cells.of_row]
    above = numbers[:-1][np.isfinite(numbers[:-1])]
    if len(above) < _LEAST_ROWS or not numbers[-1] > 5 * np.abs(above).max():
        return False
    return math.isclose(numbers[-1], above.sum(), rel_tol=1e-6)


def _is_lone_number(cells: Cells, row: int) -> bool:
    return cells.counts[cells.of_row[row]] == 1 and re.search(r"\d", cells.text(int(cells.of_row[row]))) is not None


def _may_be_note(cells: Cells) -> bool:
    """Whether the column holds text other than the steps of one scale, among which a rare SD is an answer."""
    if not cells.is_text or len(cells.counts) > _MOST_STEPS:
        return cells.is_text
    words = {category_key(cells.text(cell)) for cell in np.flatnonzero(~cells.is_missing).tolist()}
    steps = [word for word in words if not is_non_answer(word)]
    return any(re.search(r"\d", step) for step in steps) or known_order(steps) is None
