"""A Q-matrix file: a row for each item and a column for each attribute, with 1 where the item needs it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from lcasim.data.cells import Cells
from lcasim.data.lists import ColumnNames
from lcasim.data.readers import open_source
from lcasim.errors import InputError, listing

_NEEDS = {"": False, "0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True, "x": True}


def read_q_matrix(path: str | Path, items: Sequence[str]) -> dict[str, list[str]]:
    """Each attribute's items, in the order of `items`.

    Args:
        path: The file. Its header names the attributes, which without one are a1, a2 and so on. Its first column
            may name or number the items. Otherwise its rows are in the order of `items`.
        items: The model's items.
    """
    where, header, rows = _table(path)
    first = [row[0] for row in rows]
    is_numbered = len(rows) > 1 and first == [str(number + 1) for number in range(len(rows))]
    is_named = not is_numbered and any(text.lower() not in _NEEDS for text in first) and not first[0].isdecimal()
    if is_named:
        known = ColumnNames(f"{where}, among the model's items", items)
        row_items = [items[known.position(name)] for name in first]
        if wrong := [item for item in items if row_items.count(item) != 1]:
            raise InputError(f"{where}: give each item one row. That does not hold for {listing(wrong)}.")
    elif len(rows) != len(items):
        raise InputError(f"{where}: there are {len(rows)} rows for {len(items)} items. Give each item one row.")
    else:
        row_items = list(items)

    start = int(is_named or is_numbered)
    attributes = header[start:] if header else [f"a{place + 1}" for place in range(len(rows[0]) - start)]
    if not all(attributes) or len(set(attributes)) < max(len(attributes), 1):
        raise InputError(f"{where}: give each attribute a column, with a name of its own in the header.")
    needed: dict[str, list[str]] = {attribute: [] for attribute in attributes}
    for item in items:
        for attribute, text in zip(attributes, rows[row_items.index(item)][start:], strict=True):
            if text.lower() not in _NEEDS:
                raise InputError(f"{where}: {item} has {text!r} for {attribute}. Write 1 if it needs it, or else 0.")
            if _NEEDS[text.lower()]:
                needed[attribute].append(item)
    if unused := [attribute for attribute, own in needed.items() if not own]:
        raise InputError(f"{where}: no item needs {listing(unused)}. Put a 1 in its column, or delete it.")
    return needed


def _table(path: str | Path) -> tuple[str, list[str], list[list[str]]]:
    """The file's name in messages, its header if it has one, and its rows that are not empty."""
    source = open_source(path, _is_wide, (), None)
    header, width = source.names, len(source.names)
    if all(name.lower() in _NEEDS for name in header[1:] or header):
        header = []
        source = open_source(path, _is_wide, [f"column {place + 1}" for place in range(width)], None)
    columns = [Cells.of(values) for values in source.load(range(width)).columns]
    texts = [list(map(cells.text, cells.of_row)) for cells in columns]
    return source.where, header, [list(row) for row in zip(*texts, strict=True) if any(row)]


def _is_wide(cells: Iterable[str]) -> int:
    """With no names to look for, the header is the first of the widest rows that have several cells filled."""
    return int(sum(map(bool, cells)) > 1)
