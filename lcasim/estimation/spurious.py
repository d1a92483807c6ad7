"""Which maxima of a mixture with class-specific variances are spurious.

Some handful of cases always lies close to a point or a plane, and a class made of them can have the highest
likelihood. Which handful is found then depends on the number of starts. So a class with variances of its own
needs two cases for each of its parameters, or else must gain more than BIC would charge for them.
"""

from functools import lru_cache

import numpy as np

from lcasim.estimation.engine import Rules
from lcasim.mixture.layout import layout_of
from lcasim.mixture.structure import Structure

_CASES_FOR_A_PARAMETER = 2
_SHARE_OF_AN_EVEN_CLASS = 0.5  # a class this large is never too small


def against_spurious(rules: Rules, structure: Structure, n: int) -> Rules:
    if not (own := _own_parameters(structure)):
        return rules
    least = min(_CASES_FOR_A_PARAMETER * own, _SHARE_OF_AN_EVEN_CLASS * n / structure.classes)
    return rules._replace(least_size=least, price=own * np.log(n) / 2)


@lru_cache(maxsize=128)
def _own_parameters(structure: Structure) -> int:
    """Those that describe one class's measures and traits, if any is a variance; and otherwise 0."""
    specification = structure.specification
    if specification.waves or layout_of(specification).dimensions:
        return 0
    names = {*(measure.name for measure in specification.variables.measures), *specification.traits.indicators}
    kinds = [label.kind for label, _, _ in structure.table.free if label.class_number == 2 and label.variable in names]
    return len(kinds) if any(kind.endswith("variance") for kind in kinds) else 0
