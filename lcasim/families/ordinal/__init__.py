"""Ordered categories, by cumulative logits with one slope: P(u <= j) = logistic(threshold[j] - shift)."""

from itertools import accumulate, pairwise
from math import log as scalar_log
from typing import Any, NamedTuple

import numpy as np

from lcasim.families import items
from lcasim.families.family import ByClass, Described, Family, Shifts
from lcasim.families.given import Given, GivenError
from lcasim.formulas.functions import dot, exp, log, logistic, softplus
from lcasim.formulas.graph import Value, is_zero, total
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
    titles = {"probability": "Item probabilities"}  # noqa: RUF012
    profile_kind, ratio = "probability", "odds ratio"

    def declare(self, site: Site) -> Thresholds:
        table, labels = site.table, [site.label("threshold", level) for level in site.variable.levels[:-1]]
        if table.known is not None or not (
            site.has_traits or site.has_covariates or any(map(table.is_restricted, labels))
        ):
            p = items.free_probabilities(site)
            thresholds = [items.within_bounds(log(total(p[:j])) - log(total(p[j:]))) for j in range(1, len(p))]
            for label, threshold in zip(labels, thresholds, strict=True):
                table.report(label, threshold)
            return Thresholds(thresholds, p)
        even = [scalar_log(j / (len(labels) + 1 - j)) for j in range(1, len(labels) + 1)]
        centre = items.observed_logit(site) - sum(even[:1])
        found = [
            site.location(one, Start(centre + site.lean, centre, items.LOGIT_SPREAD), unit=-1.0) for one in labels[:1]
        ]
        for label, (low, high) in zip(labels[1:], pairwise(even), strict=True):
            root = (high - low) ** 0.5
            found.append(site.location(label, Start(root, root, 0.3 * root), unit=-1.0, above=found[-1]))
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


def _gap_factors(own: Thresholds) -> list[Value]:
    """F(b) - F(a) = F(b) (1 - F(a)) (1 - exp(a - b)), which loses no digits in the tails. This is the last factor."""
    inner = [1 - exp(low - high) for low, high in pairwise(own.thresholds)]
    return [1.0, *inner, 1.0][: len(own.thresholds) + 1]
