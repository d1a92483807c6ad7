"""The optimiser. Each lane ascends from its own start, and takes the next start as soon as it ends."""

from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.kernels.ascent import AGE, LENGTH, PACE, SOUND, Ascent, Likelihood, adapt, judge, propose, run
from lcasim.kernels.bus import BEGIN, Bus
from lcasim.kernels.compiler import Piece, Pointer, inlined
from lcasim.kernels.lanes import flush_tiny_numbers, lane, only_lane, where, width

UNFINISHED, CONVERGED, OUTRUN, EXHAUSTED, STALLED, SPURIOUS, COLLAPSED = range(7)

# The entries of Job.rules. A start ends as:
TOLERANCE = 0  # CONVERGED, when its recent and predicted gains in log-likelihood are below this;
MARGIN = 1  # OUTRUN, when it cannot come within this of the leader;
LEAST_SIZE = 2  # SPURIOUS, when it converges with a state of fewer cases than this.
PRICE = 3  # A spurious start counts for this much less than its log-likelihood.
LEADER = 4  # The highest log-likelihood so far, or the least that matters.
GOAL = 5  # The whole job ends once the leader passes this.
BOUNDED = 6  # 1 if the likelihood has a bound. If not, a start may be on its way to a collapse until it converges.
# The entries of Job.tally.
STARTS, BEGUN, RUNNING, ROUNDS = range(4)

_MOST_ROUNDS = 2000
_HORIZON = 25  # a start is outrun if this many rounds at its present pace would leave it behind
_SHORTEST_STEP = 1e-10
_ROUNDING = 1e-12  # so that a start is never outrun by its own earlier value


class Job(NamedTuple):
    points: Floats  # (room for starts, parameters), moved in place
    logliks: Floats  # (room,)
    endings: Integers  # (room,)
    rules: Floats
    tally: Integers
    held: Integers  # (lanes,) the start that each holds, or -1
    likelihood: Likelihood


@Piece
def maximise(own: Pointer, data: Pointer, shared: Pointer, rounds: int, _: int) -> int:
    """Go on for so many evaluations of the likelihood. Returns 1 once the job is done."""
    ascent, job, bus = own[0], data[0], shared[0]
    before = flush_tiny_numbers(True)
    while rounds and _take_starts(ascent, job, bus):
        rounds, job.tally[ROUNDS] = rounds - 1, job.tally[ROUNDS] + 1
        slot = job.tally[ROUNDS] % len(ascent.history.loads)
        run(job.likelihood, BEGIN)
        uphill, gain, curvature = judge(ascent, bus, slot)
        adapt(ascent, job.likelihood, slot, uphill, curvature)
        propose(ascent, job.likelihood, bus, slot, gain)
        _retire_starts(ascent, job)
    flush_tiny_numbers(before)
    return int(rounds > 0)


@inlined
def _take_starts(ascent: Ascent, job: Job, bus: Bus) -> bool:
    """Give each idle lane a start. Returns whether there is work left."""
    for i in range(width(bus.values)):
        start = job.tally[BEGUN]
        if job.held[i] < 0 and start < job.tally[STARTS]:
            here = only_lane(bus.values, i)
            for p in range(job.points.shape[1]):
                bus.values[1 + p] = where(here, job.points[start, p], bus.values[1 + p])
            ascent.gauges[AGE] = where(here, 0.0, ascent.gauges[AGE])
            ascent.loglik[0] = where(here, -np.inf, ascent.loglik[0])
            job.held[i], job.tally[BEGUN], job.tally[RUNNING] = start, start + 1, job.tally[RUNNING] + 1
    return job.tally[RUNNING] > 0 and job.rules[LEADER] <= job.rules[GOAL]


@inlined
def _retire_starts(ascent: Ascent, job: Job) -> None:
    rules = job.rules
    for i in range(len(job.held)):
        start, loglik = job.held[i], lane(ascent.loglik[0], i)
        if start < 0:
            continue
        ending = _ending(ascent, rules, i, loglik)
        if ending in (CONVERGED, SPURIOUS) or (rules[BOUNDED] > 0 and ending != COLLAPSED):
            rules[LEADER] = max(rules[LEADER], loglik - rules[PRICE] * (ending == SPURIOUS))
        if ending != UNFINISHED or (rules[BOUNDED] > 0 and loglik > rules[GOAL]):
            for p in range(job.points.shape[1]):
                job.points[start, p] = lane(ascent.at.point[p], i)
            job.logliks[start], job.endings[start] = -np.inf if ending == COLLAPSED else loglik, ending
            job.held[i], job.tally[RUNNING] = -1, job.tally[RUNNING] - 1


@inlined
def _ending(ascent: Ascent, rules: Floats, i: int, loglik: float) -> int:
    gauges = ascent.gauges
    pace = lane(gauges[PACE], i)
    if loglik == -np.inf or lane(gauges[SOUND], i) < 0.5:
        return COLLAPSED
    if pace < rules[TOLERANCE]:
        for s in range(len(ascent.at.sizes)):
            if lane(ascent.at.sizes[s], i) < rules[LEAST_SIZE]:
                return SPURIOUS
        return CONVERGED
    if loglik + _HORIZON * pace + max(rules[MARGIN], _ROUNDING * abs(loglik)) < rules[LEADER]:
        return OUTRUN
    if lane(gauges[LENGTH], i) < _SHORTEST_STEP:
        return STALLED
    return EXHAUSTED if lane(gauges[AGE], i) >= _MOST_ROUNDS else UNFINISHED
