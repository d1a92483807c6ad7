"""How hard to search a user's own data: for a few seconds, counted in work so that every machine gives one answer."""

import numpy as np

from lcasim.estimation.search import Starts
from lcasim.latent.quadrature import quadrature
from lcasim.mixture.layout import layout_of
from lcasim.model.specification import Specification

_WORK = 250_000_000  # starts times the cells that each visits, for one class count
_CASEWISE_COST = 6  # beside a tabled item
_LEAST, _MOST = (48, 200), (96, 5000)
_PATIENCE = 100
_BOOTSTRAP_THRIFT = 8


def thorough_starts(specification: Specification, cases: int, with_bootstrap: bool) -> Starts:
    """The bootstrap repeats the search for every draw, so it gets a smaller one."""
    layout = layout_of(specification)
    normal = sum(len(group) * (len(group) + 3) for group in layout.normal_groups) / 2
    cells = cases * (len(layout.tabled) + normal + _CASEWISE_COST * len(layout.casewise))
    states = 2 ** max(len(specification.attributes.items) - 2, 0) if specification.attributes else 1
    work = _WORK / _BOOTSTRAP_THRIFT if with_bootstrap else _WORK
    affordable = work / (cells * states * len(quadrature(layout.dimensions, 0)[1]))
    return Starts(int(np.clip(affordable / 4, *_LEAST)), int(np.clip(affordable, *_MOST)), _PATIENCE)
