"""One round of the optimiser in every lane: judge the step just tried, and propose the next.

A lane whose step went downhill stays where it was and tries a shorter one, so no lane waits for another.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.kernels.algebra import dot
from lcasim.kernels.bus import PRECONDITION, Bus, Step
from lcasim.kernels.compiler import call, inlined
from lcasim.kernels.direction import LEAST_CURVATURE, History, discount, forget, restore
from lcasim.kernels.elementary import clip, larger, magnitude, rounding_error
from lcasim.kernels.lanes import LaneArray, Lanes, Mask, narrowed, where, zero

_LEAST_INFORMATION = 0.5
_SHORTENING = 0.3
_LEAST_STRETCH, _MOST_STRETCH = 0.01, 4.0
_SETBACKS_TO_RESTART = 2  # a misleading history can stall a lane, and EM's own step is safe

# The rows of Ascent.gauges.
AGE, LENGTH, STRETCH, SETBACKS, PROGRESS, PACE, SOUND, GAUGES = range(8)


class Ascent(NamedTuple):
    """Each lane's best point so far, and what it has learnt on the way."""

    at: Step
    gradient: LaneArray  # (parameters,)
    metric: LaneArray  # (parameters,) 1 / information
    loglik: LaneArray  # (1,) in double precision
    gauges: LaneArray  # (GAUGES,)
    history: History
    reach: Floats  # (parameters,) the most that each may move in one step
    diagonal: Floats  # (parameters,) 1, or 0 where a factor takes EM's step itself
    ceiling: Floats  # (parameters,) on the information of one case, where the tape would overstate it
    plain_rounds: int  # the first steps are too long to say anything of the curvature


Likelihood: TypeAlias = Integers  # the addresses of `evaluate` and its three records


@inlined
def run(likelihood: Likelihood, phase: int) -> None:
    call(likelihood[0], likelihood[1], likelihood[2], likelihood[3], phase, 0)


@inlined
def judge(ascent: Ascent, bus: Bus, slot: int) -> tuple[Mask, Lanes, Lanes]:
    """Remember the step, and move where it went uphill. Returns those lanes, the gain and the curvature."""
    point, gauges, size = ascent.at.point, ascent.gauges, len(ascent.gradient)
    step, bend = ascent.history.steps[slot], ascent.history.bends[slot]
    spoiled = predicted = cases = zero(point)
    for s in range(len(bus.sizes)):
        cases += bus.sizes[s]
    for p in range(size):
        spoiled += 0.0 * (bus.gradients[1 + p] * bus.values[1 + p])
        predicted += 0.5 * (ascent.gradient[p] + bus.gradients[1 + p]) * (bus.values[1 + p] - point[p])
    # A change within rounding error is better read from the gradients at the step's two ends.
    change, fresh = bus.loglik[0] - ascent.loglik[0], gauges[AGE] < 0.5
    gain = where(magnitude(change) < rounding_error(bus.loglik[0]), predicted, narrowed(change))
    uphill = (spoiled < 1.0) & (gain > 0.0)
    informative = (spoiled < 1.0) & (gauges[AGE] + 1.0 > ascent.plain_rounds)
    for p in range(size):
        step[p] = where(informative, bus.values[1 + p] - point[p], 0.0)
        bend[p] = where(informative, ascent.gradient[p] - bus.gradients[1 + p], 0.0)
        point[p] = where(uphill, bus.values[1 + p], point[p])
        ascent.gradient[p] = where(uphill, bus.gradients[1 + p], ascent.gradient[p])
        metric = ascent.diagonal[p] / larger(
            clip(bus.information[1 + p], ascent.ceiling[p] * cases), _LEAST_INFORMATION
        )
        ascent.metric[p] = where(uphill, metric, ascent.metric[p])
        bus.gradients[1 + p] = bus.information[1 + p] = 0.0
    for s in range(len(bus.sizes)):
        ascent.at.sizes[s] = where(uphill, bus.sizes[s], ascent.at.sizes[s])
    ascent.loglik[0] = where(uphill, bus.loglik[0], ascent.loglik[0])
    gauges[SOUND] = where(uphill, bus.sound[0], gauges[SOUND])
    curvature = dot(step, bend)
    forget(ascent.history, fresh)
    ascent.history.inverse_curvatures[slot] = where(curvature > LEAST_CURVATURE, 1.0 / curvature, 0.0)
    return uphill, where(uphill, gain, 0.0), curvature


@inlined
def adapt(ascent: Ascent, likelihood: Likelihood, slot: int, uphill: Mask, curvature: Lanes) -> None:
    """Set the next step's length, and the multiple of EM's step that would have suited the last one."""
    gauges, bend = ascent.gauges, ascent.history.bends[slot]
    _em_step(ascent, likelihood, bend, zero(bend) + 1.0, 0)
    suited = clip(larger(curvature / dot(ascent.at.step, bend), _LEAST_STRETCH), _MOST_STRETCH)
    # Shorten after a step downhill, then recover to 1; go further while the slope steepens.
    length = gauges[LENGTH]
    longer = where((curvature < 0.0) | (length < 0.5), larger(2.0 * length, 0.2), 1.0)
    gauges[SETBACKS] = where(uphill, 0.0, gauges[SETBACKS] + 1.0)
    restart = (gauges[AGE] < 0.5) | (magnitude(gauges[SETBACKS] - _SETBACKS_TO_RESTART) < 0.5)
    forget(ascent.history, restart)
    gauges[LENGTH] = where(restart, 1.0, where(uphill, longer, _SHORTENING * clip(length, 1.0)))
    gauges[STRETCH] = where(restart, 1.0, where(curvature > LEAST_CURVATURE, suited, gauges[STRETCH]))
    gauges[AGE] += 1.0


@inlined
def propose(ascent: Ascent, likelihood: Likelihood, bus: Bus, slot: int, gain: Lanes) -> None:
    """Put the next trial point on the bus, and note the pace: the larger of recent and predicted gains."""
    gauges, direction = ascent.gauges, ascent.at.step
    _em_step(ascent, likelihood, ascent.gradient, gauges[STRETCH], slot + 1)
    restore(ascent.history, slot, direction)
    for p in range(len(direction)):
        bus.values[1 + p] = ascent.at.point[p] + clip(gauges[LENGTH] * direction[p], ascent.reach[p])
    progress = larger(gain, magnitude(dot(direction, ascent.gradient)))
    gauges[PACE], gauges[PROGRESS] = larger(where(gauges[AGE] < 1.5, np.inf, gauges[PROGRESS]), progress), progress


@inlined
def _em_step(ascent: Ascent, likelihood: Likelihood, gradient: LaneArray, stretch: Lanes, discounted: int) -> None:
    """at.step = stretch times the inverse complete-data information times a gradient: to first order, a step of EM.

    If `discounted`, which is the newest slot counted from 1, the gradient first loses what the history explains.
    """
    rest = ascent.at.gradient
    for p in range(len(rest)):
        rest[p] = gradient[p]
    if discounted:
        discount(ascent.history, discounted - 1, rest)
    for p in range(len(rest)):
        rest[p] *= stretch
        ascent.at.step[p] = ascent.metric[p] * rest[p]
    run(likelihood, PRECONDITION)
