"""How well a solution reproduces the whole response table."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from lcasim.inference.solution import Solution
from lcasim.model.dataset import distinct_rows

_LEAST_COMPLETE_SHARE = 0.1


class TableFit(NamedTuple):
    g2: float
    x2: float
    df: int
    g2_p: float | None
    x2_p: float | None


def table_fit(solution: Solution) -> TableFit | None:
    """G2 and X2 over the complete cases, for a model of items alone. Empty cells are never listed.

    There is none under a survey's design, or from fewer complete cases than parameters or than a tenth of all.
    """
    structure, complete = solution.mixture.structure, solution.data.complete
    cells, data = structure.specification.free_cells(), solution.data.cases(complete)
    too_few = data.n <= structure.table.parameter_count or data.n < _LEAST_COMPLETE_SHARE * solution.data.n
    if cells is None or cells > 2**53 or too_few or data.design:
        return None
    examples, pattern_of = distinct_rows(data.answers)
    observed = np.bincount(pattern_of, data.weights)
    log_ratios = np.log(observed / data.n) - solution.evaluation.logliks[complete][examples]
    g2 = max(0.0, float(2 * observed @ log_ratios))
    x2 = max(0.0, float(observed @ np.exp(log_ratios) - data.n))
    df = cells - structure.table.parameter_count
    g2_p, x2_p = (float(chdtrc(df, statistic)) if df > 0 else None for statistic in (g2, x2))
    return TableFit(g2, x2, df, g2_p, x2_p)
