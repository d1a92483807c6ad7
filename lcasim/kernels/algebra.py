"""Small products of arrays of Lanes."""

from lcasim.arrays import Floats
from lcasim.kernels.compiler import inlined, kernel
from lcasim.kernels.elementary import exp, larger
from lcasim.kernels.lanes import REGISTERS, LaneArray, Lanes, registers, zero


@inlined
def dot(x: LaneArray, y: LaneArray) -> Lanes:
    even = odd = zero(y)  # two sums, so that one need not wait for the other
    for i in range(len(x) // 2):
        even += x[2 * i] * y[2 * i]
        odd += x[2 * i + 1] * y[2 * i + 1]
    if len(x) % 2:
        even += x[len(x) - 1] * y[len(x) - 1]
    return even + odd


@inlined
def add_product(total: LaneArray, left: Floats, right: LaneArray, rows: int, inner: int) -> None:
    """total[:rows] += left[:rows, :inner] @ right[:inner]. Rows go REGISTERS at a time, so pad them."""
    sums = registers(total)
    for group in range((rows + REGISTERS - 1) // REGISTERS):
        first = group * REGISTERS
        for column in range(total.shape[1]):
            for i in range(REGISTERS):
                sums[i] = total[first + i, column]
            for k in range(inner):
                factor = right[k, column]
                for i in range(REGISTERS):
                    sums[i] += left[first + i, k] * factor
            for i in range(REGISTERS):
                total[first + i, column] = sums[i]


@inlined
def clear(grid: LaneArray, rows: int) -> None:
    """grid[:rows] = 0."""
    for i in range(rows):
        for j in range(grid.shape[1]):
            grid[i, j] = 0.0


@kernel
def exponentiate(logs: LaneArray, count: int, peaks: LaneArray) -> None:
    """Replace each logs[n] by exp(logs[n] - peaks[n]), and note that largest value."""
    for n in range(count):
        peak = logs[n, 0]
        for s in range(logs.shape[1]):
            peak = larger(peak, logs[n, s])
        peaks[n] = peak
    for s in range(logs.shape[1]):
        for n in range(count):
            logs[n, s] = exp(logs[n, s] - peaks[n])
