"""Where to step next: limited-memory BFGS, built on the step that EM would take (Nocedal 1980)."""

from typing import NamedTuple

from lcasim.kernels.algebra import dot
from lcasim.kernels.compiler import inlined
from lcasim.kernels.lanes import LaneArray, Lanes, Mask, where

LEAST_CURVATURE = 1e-30


class History(NamedTuple):
    """Each lane's last few steps, in a ring."""

    steps: LaneArray  # (memory, parameters)
    bends: LaneArray  # (memory, parameters) the fall in the gradient over each step
    inverse_curvatures: LaneArray  # (memory,) 1 / (step . bend), or 0 for a step to ignore
    loads: LaneArray  # (memory,)


@inlined
def forget(history: History, lanes: Mask) -> None:
    for m in range(len(history.loads)):
        history.inverse_curvatures[m] = where(lanes, 0.0, history.inverse_curvatures[m])


@inlined
def discount(history: History, newest: int, rest: LaneArray) -> None:
    """The first loop: take from a gradient what the remembered steps explain."""
    for back in range(len(history.loads)):
        m = (newest - back) % len(history.loads)
        history.loads[m] = _over_curvature(history, m, dot(history.steps[m], rest))
        _add_multiple(rest, 0.0 - history.loads[m], history.bends[m])


@inlined
def restore(history: History, newest: int, direction: LaneArray) -> None:
    """The second loop: add the remembered steps to EM's step for the rest."""
    for ahead in range(len(history.loads)):
        m = (newest + 1 + ahead) % len(history.loads)
        overlap = _over_curvature(history, m, dot(history.bends[m], direction))
        _add_multiple(direction, history.loads[m] - overlap, history.steps[m])


@inlined
def _add_multiple(total: LaneArray, factor: Lanes, vector: LaneArray) -> None:
    for p in range(len(total)):
        total[p] += factor * vector[p]


@inlined
def _over_curvature(history: History, m: int, product: Lanes) -> Lanes:
    """0 for a forgotten step, even if an earlier start left it infinite."""
    return where(history.inverse_curvatures[m] > 0.0, history.inverse_curvatures[m] * product, 0.0)
