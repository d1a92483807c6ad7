"""Classes that hold at most one case, and so say nothing of an outcome."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lcasim.inference.estimates import Estimates
from lcasim.inference.solution import Solution
from lcasim.labels import Label

ONE_CASE = 1.5  # a class with fewer expected cases holds one at most


def empty_classes(solution: Solution) -> list[int]:
    """Their numbers, at the last wave, on which outcomes depend."""
    cases = solution.by_wave[-1] @ solution.data.frequencies
    return [c for c, count in enumerate(cases, 1) if count < ONE_CASE]


def without_outcomes(estimates: Estimates, classes: list[int], outcomes: Sequence[str]) -> Estimates:
    """In these classes a mean is its starting value or one case's value, with a standard error near 0."""

    def is_unknown(label: Label) -> bool:
        if label.kind == "outcome_difference" and int(str(label.level)) in classes:
            return True
        return label.variable in outcomes and label.class_number in classes

    unknown = np.array([is_unknown(label) for label in estimates.labels])
    return replace(estimates.without(unknown), fixed=estimates.fixed & ~unknown, at_bound=estimates.at_bound & ~unknown)
