"""Which maxima of a mixture with class-specific variances are spurious."""

from functools import lru_cache

import numpy as np

from lcasim.mixture.layout import layout_of
from lcasim.mixture.structure import Structure


@lru_cache(maxsize=128)
def least_class_size(structure: Structure) -> float:
    """A class needs more cases than the variances and covariances that it estimates for itself.

    With fewer, some handful of cases always lies close to a point or a plane, and a class made of them can have the
    highest likelihood. Which handful is found then depends on the number of starts.
    """
    specification = structure.specification
    if specification.waves or layout_of(specification).dimensions:
        return -np.inf
    own = sum(free.label.kind.endswith("variance") and free.label.class_number == 2 for free in structure.table.free)
    return own + 1.5 if own else -np.inf
