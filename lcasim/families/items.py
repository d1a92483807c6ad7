"""What the families with categories share: their free probabilities, and how those are named."""

from collections.abc import Sequence

import numpy as np

from lcasim.arrays import Floats
from lcasim.families.family import Described
from lcasim.families.given import GivenError
from lcasim.formulas.functions import LOGIT_BOUND, logit
from lcasim.formulas.graph import Formula, Value
from lcasim.labels import Label
from lcasim.model.site import Site

_ANGLE_SPREAD = 2.0  # past the bounds at +-pi / 2, since the best surplus classes often have items at a bound
LOGIT_SPREAD = 2.0


def probability_labels(site: Site) -> list[Label]:
    return [site.label(*name) for name in _kinds_and_levels(site.variable.levels, site.is_outcome)]


def free_probabilities(site: Site) -> list[Value]:
    tilt = observed_logit(site) + site.lean if len(site.variable.levels) == 2 else 0.7 * site.lean
    return site.table.distribution(probability_labels(site), _ANGLE_SPREAD, tilt, site.key("probability"))


def report_probabilities(site: Site, probabilities: Sequence[Value]) -> None:
    for label, value in zip(probability_labels(site), probabilities, strict=True):
        site.table.report(label, value, shown=label.kind != "complement")


def observed_logit(site: Site) -> Value:
    """Of the item's mean level, as a share of its highest."""
    return logit(0.005 + 0.99 * site.centre / max(len(site.variable.levels) - 1, 1))


def within_bounds(log_odds: Value) -> Value:
    """A known probability of 0 or 1 is reported at the bound, where an estimated one would lie."""
    return log_odds if isinstance(log_odds, Formula) else float(np.clip(log_odds, -LOGIT_BOUND, LOGIT_BOUND))


def described(table: Floats, first_level: int, is_outcome: bool) -> Described:
    """From a population's probabilities (classes, categories)."""
    levels = tuple(str(first_level + rank) for rank in range(table.shape[1]))
    if len(levels) < 2:
        raise GivenError((), "an item needs two or more categories. List them.")
    return Described(dict(zip(_kinds_and_levels(levels, is_outcome), table.T, strict=True)), levels)


def _kinds_and_levels(levels: tuple[str, ...], is_outcome: bool) -> list[tuple[str, str | None]]:
    """A binary outcome's mean is the probability of its higher level."""
    if is_outcome and len(levels) == 2:
        return [("complement", None), ("outcome_mean", None)]
    return [("outcome_mean" if is_outcome else "probability", level) for level in levels]
