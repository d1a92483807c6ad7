"""Ordered categories, by cumulative logits with one slope: P(u <= j) = logistic(threshold[j] - shift)."""

from itertools import accumulate, pairwise
from math import log as scalar_log
from typing import Any, NamedTuple

import numpy as np

from lcasim.families import items
from lcasim.families.family import ByClass, Described, Family, Location, Shifts
from lcasim.families.given import Given, GivenError
from lcasim.formulas.functions import dot, exp, log, logistic, maximum, softplus
from lcasim.formulas.graph import Value, is_zero, total
from lcasim.labels import Label
from lcasim.model.columns import Answer
from lcasim.model.parameters import Start
from lcasim.model.site import Site
from lcasim.model.variables import Variable


class Thresholds(NamedTuple):
    thresholds: list[Value]
    probabilities: list[Value] | None  # where they are the free parameters


class Ordinal(Family):
    name, option, reading = "ordinal", "ordinal", "ordered"
    summary = "Ordered categorical indicators."
    population_keys = ("thresholds",)
    titles = {"probability": "Item probabilities"}
    location = Location("threshold", sign=-1)
    profile_kind, ratio = "probability", "odds ratio"

    def declare(self, site: Site) -> Thresholds:
        table = site.table
        labels = [site.label("threshold", level) for level in site.variable.levels[:-1]]
        if table.known is not None or not (
            site.has_traits or site.has_covariates or any(map(table.is_restricted, labels))
        ):
            p = items.free_probabilities(site)
            thresholds = [items.within_bounds(log(total(p[:j])) - log(total(p[j:]))) for j in range(1, len(p))]
            for label, threshold in zip(labels, thresholds, strict=True):
                table.report(label, threshold)
            return Thresholds(thresholds, p)
        if any(map(table.is_restricted, labels)):
            return Thresholds(_constrained_thresholds(site, labels), None)
        first, *later = _starts(site)
        found = [site.location(label, first, unit=-1.0) for label in labels[:1]]
        for label, start in zip(labels[1:], later, strict=True):
            found.append(site.location(label, start, unit=-1.0, above=found[-1].user))
        steps = [one.standard if rank else -one.standard for rank, one in enumerate(found)]
        return Thresholds(list(accumulate(steps)), None)

    def report(self, site: Site, own: Thresholds, typical: Shifts) -> None:
        items.report_probabilities(site, self.probabilities(own, typical))

    def probabilities(self, own: Thresholds, shifts: Shifts) -> list[Value]:
        if own.probabilities and is_zero(shifts[0]):
            return own.probabilities
        above = [1.0, *(logistic(shifts[0] - threshold) for threshold in own.thresholds)]
        below = [*(logistic(threshold - shifts[0]) for threshold in own.thresholds), 1.0]
        return [a * b * gap for a, b, gap in zip(above, below, _gap_factors(own), strict=True)]

    def log_density(self, own: Thresholds, shifts: Shifts, answer: Answer) -> Value:
        chosen = [answer.equals(level) for level in range(len(own.thresholds) + 1)]
        lower, upper = dot(chosen[1:], own.thresholds), dot(chosen[:-1], own.thresholds)
        tails = total(chosen[1:]) * softplus(lower - shifts[0]) + total(chosen[:-1]) * softplus(shifts[0] - upper)
        return dot(chosen, map(log, _gap_factors(own))) - tails

    def claims(self, given: Given) -> bool:
        return given.is_nested("thresholds")

    def read(self, given: Given) -> Described:
        thresholds = given.rows("thresholds")
        for c in np.flatnonzero((np.diff(thresholds) < 0).any(axis=1))[:1].tolist():
            raise GivenError(("thresholds", c), "a class's thresholds must rise. Put them in order.")
        return items.described(np.diff(logistic(thresholds), prepend=0, append=1), 1, given.is_outcome)

    def write(self, variable: Variable, estimates: ByClass, is_outcome: bool) -> dict[str, Any]:
        return {"thresholds": np.transpose([estimates("threshold", level) for level in variable.levels[:-1]])}


def _starts(site: Site) -> list[Start]:
    """Of the first threshold and of the gaps after it, which begin as if the categories were equally likely."""
    categories = len(site.variable.levels)
    even = [scalar_log(j / (categories - j)) for j in range(1, categories)]
    centre = items.observed_logit(site) - sum(even[:1])
    roots = [(high - low) ** 0.5 for low, high in pairwise(even)]
    return [Start(centre + site.lean, centre, items.LOGIT_SPREAD), *(Start(root, root, 0.3 * root) for root in roots)]


def _constrained_thresholds(site: Site, labels: list[Label]) -> list[Value]:
    """A free threshold lies above the one before it, and below the next that a constraint has settled."""
    settled = [site.table.constrained_value(label) for label in labels]
    fixed = [(label, value) for label, value in zip(labels, settled, strict=True) if isinstance(value, float)]
    for (_, low), (label, high) in pairwise(fixed):
        if high <= low:
            raise site.table.refusal(label, "an item's thresholds must rise. Correct the values.")
    found: list[Value] = []
    for rank, (label, start) in enumerate(zip(labels, _starts(site), strict=True)):
        below = next((value for value in settled[rank + 1 :] if value is not None), None)
        found.append(site.location(label, start, unit=-1.0, above=found[-1] if found else None, below=below).user)
    # Thresholds that are tied to others' can still cross, which leaves the category between them no probability.
    return [maximum(found[: rank + 1]) + site.shifts_at_zero[0] for rank in range(len(found))]


def _gap_factors(own: Thresholds) -> list[Value]:
    """F(b) - F(a) = F(b) (1 - F(a)) (1 - exp(a - b)), which loses no digits in the tails. This is the last factor."""
    inner = [1 - exp(low - high) for low, high in pairwise(own.thresholds)]
    return [1.0, *inner, 1.0][: len(own.thresholds) + 1]
