"""The factor for items whose probabilities are the same for all cases: a table entry for each pattern of a block."""

from typing import NamedTuple

import numpy as np

from lcasim.arrays import Integers
from lcasim.kernels.bus import BEGIN, Bus
from lcasim.kernels.compiler import Piece, Pointer, inlined
from lcasim.kernels.elementary import tiny
from lcasim.kernels.lanes import zero


class PatternCells(NamedTuple):
    probabilities: Integers  # (categories, states) slots


class Items(NamedTuple):
    """All are unsigned, so that no index needs a test for a negative one."""

    first_category: Integers  # (items + 1,)
    radix: Integers  # (items,) levels, and one more if the item is ever missing
    stride: Integers  # (items,) the product of the radices before it in its block
    block_entry: Integers  # (items,) the first table entry of its block


@Piece
def pattern_factor(own: Pointer, data: Pointer, shared: Pointer, phase: int, page: int) -> int:
    if phase == BEGIN:
        _write_blocks(own[0].probabilities, data[0], shared[0])
    else:
        _score_categories(own[0].probabilities, data[0], shared[0])
    return 0


@inlined
def _write_blocks(cells: Integers, items: Items, bus: Bus) -> None:
    """Grow each block's table an item at a time. A missing answer multiplies by 1, which is in slot 0."""
    table = bus.table
    for j in range(len(items.radix)):
        first, stride, block = items.first_category[j], items.stride[j], items.block_entry[j]
        for s in range(table.shape[1]):
            if stride == 1:
                table[block, s] = 1.0
            for back in range(items.radix[j]):
                level = np.uint32(items.radix[j] - 1 - back)
                answered = first + level < items.first_category[j + 1]
                factor = bus.values[cells[first + level, s] if answered else np.uint32(0)]
                for entry in range(np.uint64(block), np.uint64(block + stride)):
                    table[entry + level * stride, s] = table[entry, s] * factor


@inlined
def _score_categories(cells: Integers, items: Items, bus: Bus) -> None:
    """Undo _write_blocks on the counts. A probability p has the gradient count / p, and the information n / p."""
    counts = bus.counts
    for back in range(len(items.radix)):
        j = np.uint64(len(items.radix) - 1 - back)
        first, stride, block = items.first_category[j], items.stride[j], items.block_entry[j]
        for s in range(counts.shape[1]):
            for level in range(np.uint64(items.radix[j])):
                total = zero(counts)
                for entry in range(np.uint64(block), np.uint64(block + stride)):
                    count = counts[entry + level * stride, s]
                    total += count
                    if level:
                        counts[entry + level * stride, s] = 0.0
                        counts[entry, s] += count
                if first + level < items.first_category[j + np.uint64(1)]:
                    cell = cells[first + level, s]
                    inverse = 1.0 / (bus.values[cell] + tiny(total))
                    bus.gradients[cell] += total * inverse
                    bus.information[cell] += bus.sizes[s] * inverse
            if stride == 1:
                counts[block, s] = 0.0
