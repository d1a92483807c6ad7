"""The figures that users read, in the order of their labels, with their derivatives in the free parameters."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.inference.solution import Solution
from lcasim.inference.survey import score_covariance
from lcasim.kernels.calculator import Calculator
from lcasim.labels import Label
from lcasim.latent.attributes import profiles
from lcasim.mixture.structure import Structure

_LEVEL_IS_A_CLASS = ("transition", "transition_intercept", "outcome_difference")


class Figures(NamedTuple):
    values: Floats
    jacobian: Floats | None  # (labels, parameters)
    sampling_variances: Floats  # what the covariates' own sampling error adds


class Readout:
    """Of one structure. It works out every class's figures, so that the classes can be numbered in any order."""

    def __init__(self, structure: Structure) -> None:
        self._structure, table = structure, structure.table
        self.labels = structure.labels
        self._row_of = {label: row for row, label in enumerate(table.reported)}
        membership = structure.parts.membership
        # The class logits follow the reported figures, for shares that are averaged over covariates.
        logits = [] if membership.shares else [membership.intercepts, *membership.slopes.values()]
        values = [row.value for row in table.reported.values()] + [value for row in logits for value in row]
        self._calculator = Calculator(table.graph, len(table.free), [table.graph.node_of(value) for value in values])
        self._rows: dict[bytes, Integers] = {}

    def figures(self, solution: Solution, at_means: bool, point: Floats | None = None) -> Figures:
        """At the solution with their Jacobian, or at another point without it."""
        mixture, order = solution.mixture, solution.order
        settings = [
            not at_means if key == "at_zero" else order[key[1], -1] == key[2]  # type: ignore[index]
            for key in self._structure.table.settings
        ]
        inputs = np.concatenate([mixture.scales.inputs, settings])
        values = self._calculator.at(mixture.point if point is None else point, inputs)
        jacobian = self._calculator.jacobian() if point is None else None
        sampling = np.zeros(len(values))
        if self._sums is not None:
            self._add_shares(solution, values, jacobian, sampling)
        if (key := order.tobytes()) not in self._rows:
            self._rows[key] = np.array([self._row_of[self._own_label(label, order)] for label in self.labels], np.int64)
        rows = self._rows[key]
        return Figures(values[rows], None if jacobian is None else jacobian[rows], sampling[rows])

    @cached_property
    def _sums(self) -> tuple[list[int], Floats] | None:
        """The rows that are sums of shares and that no formula gives, with each one's weights on the classes."""
        specification, classes = self._structure.specification, self._structure.classes
        if not specification.class_on and not specification.attributes:
            return None
        labels, weights = [Label("share", c) for c in range(1, classes + 1)], np.eye(classes)
        if specification.attributes:
            labels += [Label("mastery", None, name) for name, _ in specification.attributes.items]
            weights = np.vstack([weights, profiles(specification.attributes).T])
        return [self._row_of[label] for label in labels], weights

    def _add_shares(self, solution: Solution, values: Floats, jacobian: Floats | None, sampling: Floats) -> None:
        assert self._sums is not None
        (rows, sums), mixture, data = self._sums, solution.mixture, solution.data
        shares, logits = rows[: mixture.classes], slice(len(self._row_of), None)
        if class_on := mixture.specification.class_on:
            x = mixture.standard_covariates(data.covariates)
            predictors = np.array([np.ones(len(data)), *(x[name] for name in class_on)])
            odds = values[logits].reshape(len(predictors), -1).T @ predictors
            odds = np.exp(odds - odds.max(axis=0))
            priors = odds / odds.sum(axis=0)
            weighted = priors * (data.weights / data.weights.sum())
            values[shares] = weighted.sum(axis=1)
            deviations = sums @ (priors - values[shares][:, None]) / data.weights.sum()
            if data.design:
                sampling[rows] = np.diagonal(score_covariance(data, [(slice(None), deviations)]))
            else:
                sampling[rows] = (deviations**2 @ data.weights).clip(0)
            if jacobian is not None:  # d share[c] / d logit[q, k] = the mean of prior[c] (1[c is k] - prior[k]) x[q]
                rates = np.hstack([np.diag(weighted @ own) - (weighted * own) @ priors.T for own in predictors])
                jacobian[shares] = rates @ jacobian[logits]
        values[rows] = sums @ values[shares]
        if jacobian is not None:
            jacobian[rows] = sums @ jacobian[shares]

    def _own_label(self, label: Label, order: Integers) -> Label:
        """The name under which the mixture has a reported figure."""
        if label.class_number is None:
            return label
        wave = (
            (label.wave or 1) - 1
            if label.variable is None
            else self._structure.specification.wave_of.get(label.variable, 0)
        )
        if label.kind in _LEVEL_IS_A_CLASS:
            label = label._replace(level=str(order[wave - bool(label.wave), int(str(label.level)) - 1] + 1))
        return label._replace(class_number=int(order[wave, (label.class_number or 1) - 1]) + 1)


@lru_cache(maxsize=128)
def readout_of(structure: Structure) -> Readout:
    return Readout(structure)
