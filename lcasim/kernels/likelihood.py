"""The log-likelihood and its gradient, put together from factors that it knows only by address."""

from typing import NamedTuple

from lcasim.arrays import Integers
from lcasim.kernels.algebra import clear, exponentiate
from lcasim.kernels.bus import ADD_LOGS, BEGIN, FINISH, MULTIPLY, SCORE
from lcasim.kernels.compiler import Piece, Pointer, call, inlined
from lcasim.kernels.lanes import double, zero


class Wiring(NamedTuple):
    """Each link is the addresses of a piece, its own record and its data."""

    factors: Integers  # (links, 3), ordered by phase
    first_of_phase: Integers  # (PHASES + 1,)
    tape: Integers  # (3,)
    rows: Integers  # (3,)
    bus: int


@Piece
def evaluate(own: Pointer, data: Pointer, shared: Pointer, phase: int, page: int) -> int:
    """From the parameters in bus.values to bus.loglik, with their gradients and information added to the bus."""
    wiring, nodes, bus = own[0], data[0], shared[0]
    if phase != BEGIN:
        _run(wiring, phase, page)
        return 0
    states = len(bus.sizes)
    bus.loglik[0], bus.sound[0] = 0.0, 1.0
    for s in range(states):
        bus.sizes[s] = 0.0
    call(wiring.tape[0], wiring.tape[1], wiring.tape[2], wiring.bus, BEGIN, 0)
    _run(wiring, BEGIN, 0)
    for page in range(len(nodes.first_of_page) - 1):
        first = nodes.first_of_page[page]
        count = nodes.first_of_page[page + 1] - first
        bus.page[0], bus.page[1] = first, count
        if wiring.first_of_phase[ADD_LOGS] < wiring.first_of_phase[ADD_LOGS + 1]:
            clear(bus.logs, len(bus.logs))
            _run(wiring, ADD_LOGS, page)
            exponentiate(bus.logs, count, bus.offsets)
        else:
            for n in range(count):
                bus.offsets[n] = 0.0
        for s in range(states):
            for n in range(count):
                bus.table[n, s], bus.counts[n, s] = bus.logs[n, s], 0.0  # where nothing adds logs, they stay at 1
        _run(wiring, MULTIPLY, page)
        call(wiring.rows[0], wiring.rows[1], wiring.rows[2], wiring.bus, 0, page)
        _run(wiring, SCORE, page)
        for s in range(states):
            size = zero(bus.sizes)
            for n in range(count):
                size += bus.counts[n, s]
            bus.sizes[s] += size
        scale = zero(bus.loglik)
        for n in range(count):
            scale += nodes.weights[first + n] * double(bus.offsets[n])
        bus.loglik[0] += scale
    _run(wiring, FINISH, 0)
    call(wiring.tape[0], wiring.tape[1], wiring.tape[2], wiring.bus, FINISH, 0)
    return 0


@inlined
def _run(wiring: Wiring, phase: int, page: int) -> None:
    for link in range(wiring.first_of_phase[phase], wiring.first_of_phase[phase + 1]):
        call(wiring.factors[link, 0], wiring.factors[link, 1], wiring.factors[link, 2], wiring.bus, phase, page)
