"""What the pieces of a likelihood share.

    parameters --tape--> cells --factors--> table[entry, state] --rows--> loglik
    gradient <----------- cells' gradients <-- counts[entry, state] <-------'

A case's likelihood in a latent state is a product of table entries. Items go in blocks, and each block has an entry
for each of its response patterns. All else about a case (covariates, measures, evidence from an earlier step) is its
*node*, which has one entry. Cases with the same node and answers are one *row*. Nodes are visited a *page* at a
time, so the table stays in the CPU's cache.
"""

from typing import NamedTuple

from lcasim.arrays import Floats, Integers
from lcasim.kernels.lanes import LaneArray

PAGE = 32  # nodes; they take the first PAGE entries of the table

# The phases in which a factor is called.
BEGIN = 0  # read its cells
ADD_LOGS = 1  # add a page's log densities to `logs`
MULTIPLY = 2  # multiply a page's entries in `table`
SCORE = 3  # read a page's `counts`
FINISH = 4  # add to its cells' gradients and information
PRECONDITION = 5  # add its own part of EM's step
PHASES = 6


class Bus(NamedTuple):
    values: LaneArray  # (slots,) of the tape: 1, the parameters, the inputs, and all that is made of them
    gradients: LaneArray  # (slots,)
    information: LaneArray  # (slots,) roughly the diagonal of the complete-data information
    table: LaneArray  # (entries, states) likelihood factors
    counts: LaneArray  # (entries, states) the posterior weight of the rows that used each
    logs: LaneArray  # (PAGE, states)
    offsets: LaneArray  # (PAGE,) the log of the scale taken out of each node's entry
    sizes: LaneArray  # (states,) posterior totals
    loglik: LaneArray  # (1,) in double precision
    sound: LaneArray  # (1,) 0 where a class has collapsed
    page: Integers  # the current page's first node and its number of nodes


class Nodes(NamedTuple):
    first_of_page: Integers  # (pages + 1,)
    weights: Floats  # (nodes,)


class Step(NamedTuple):
    """What PRECONDITION works on. Each lane's values are those of its best point so far."""

    point: LaneArray  # (parameters,)
    sizes: LaneArray  # (states,)
    gradient: LaneArray  # (parameters,)
    step: LaneArray  # (parameters,)
