"""Turns cases into rows: codes each block's answers, and merges equal cases by hashing."""

from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.kernels.compiler import Piece, Pointer, inlined
from lcasim.kernels.rows import Rows

WEIGHT_GROUPS = 16  # rows of each whole weight below this are kept together, so that they share a logarithm
_MIXER = 0x5851F42D4C957F2D


class Cases(NamedTuple):
    answers: Integers  # (cases, items); -1 is missing
    weights: Floats
    order: Integers  # sorted by node
    node_of: Integers
    first_node_of_page: Integers  # (pages + 1,)
    coding: Integers  # (tabled items, 4): each one's column, block, stride and code for a missing answer
    first_entry: Integers  # (blocks,)
    row_of: Integers  # (cases,) to be filled


class Scratch(NamedTuple):
    unsorted: Rows
    slots: Integers  # the hash table, a power of two long, of row numbers counted from 1
    places: Integers  # (cases,)
    edges: Integers  # (WEIGHT_GROUPS + 1,)


@Piece
def collapse_cases(own: Pointer, data: Pointer, shared: Pointer, phase: int, page: int) -> int:
    """Fill the rows, which have room for every case. Returns their number."""
    scratch, cases, rows = own[0], data[0], shared[0]
    found = _merge(cases, scratch.unsorted, scratch.slots)
    for page in range(len(rows.first_of_page) - 1):
        _sort_by_weight(scratch, rows, rows.first_of_page[page], rows.first_of_page[page + 1])
    for case in range(len(cases.row_of)):
        cases.row_of[case] = scratch.places[cases.row_of[case]]
    return found


@inlined
def _merge(cases: Cases, rows: Rows, slots: Integers) -> int:
    entries, coding = rows.entries, cases.coding
    for slot in range(len(slots)):
        slots[slot] = 0
    found = page = 0
    for case in cases.order:
        node = cases.node_of[case]
        if node >= cases.first_node_of_page[page + 1]:
            page += 1
            rows.first_of_page[page] = found
        entries[found, 0], digest, j = node - cases.first_node_of_page[page], node, 0
        for block in range(len(cases.first_entry)):
            entry = np.int64(cases.first_entry[block])
            while j < len(coding) and coding[j, 1] == block:
                answer = cases.answers[case, coding[j, 0]]
                entry, j = entry + coding[j, 2] * (coding[j, 3] if answer < 0 else answer), j + 1
            entries[found, 1 + block] = entry
            digest = digest * _MIXER + entry

        slot = (digest * _MIXER >> 32) & (len(slots) - 1)
        while slots[slot] and not (slots[slot] > rows.first_of_page[page] and _same(entries, slots[slot] - 1, found)):
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            rows.weights[found], found = 0.0, found + 1
            slots[slot] = found
        cases.row_of[case] = slots[slot] - 1
        rows.weights[slots[slot] - 1] += cases.weights[case]
    rows.first_of_page[page + 1] = found
    return found


@inlined
def _same(entries: Integers, row: int, other: int) -> bool:
    same = True
    for column in range(entries.shape[1]):
        same &= entries[row, column] == entries[other, column]
    return same


@inlined
def _sort_by_weight(scratch: Scratch, rows: Rows, first: int, last: int) -> None:
    """A counting sort, which keeps the rows of a weight in order of node."""
    unsorted, edges = scratch.unsorted, scratch.edges
    for group in range(WEIGHT_GROUPS + 1):
        edges[group] = 0
    for row in range(first, last):
        scratch.places[row] = int(min(abs(unsorted.weights[row]), WEIGHT_GROUPS - 1))
        edges[scratch.places[row] + 1] += 1
    for group in range(WEIGHT_GROUPS):
        edges[group + 1] += edges[group]
    for row in range(first, last):
        group = scratch.places[row]
        place = scratch.places[row] = first + edges[group]
        edges[group] += 1
        # A weight of exactly 0, where negative ones cancel, would hide the row's posteriors.
        rows.weights[place] = unsorted.weights[row] if unsorted.weights[row] else 1e-30
        for column in range(rows.entries.shape[1]):
            rows.entries[place, column] = unsorted.entries[row, column]
