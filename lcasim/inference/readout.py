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
        self._numbering = _Numbering(structure, self._row_of)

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
        rows = self._numbering.rows(order)
        return Figures(values[rows], None if jacobian is None else jacobian[rows], sampling[rows])

    @cached_property
    def _sums(self) -> tuple[list[int], Floats] | None:
        """The rows that are sums of shares and that no formula gives, with each one's weights on the classes."""
        specification, classes = self._structure.specification, self._structure.classes
        if not specification.class_on and not specification.attributes:
            return None
        labels = [Label("share", c) for c in range(1, classes + 1)]
        weights = np.eye(classes)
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


class _Numbering:
    """Finds each reported figure among the mixture's own, whose classes may be in another order."""

    def __init__(self, structure: Structure, row_of: dict[Label, int]) -> None:
        self._row_of, wave_of = row_of, structure.specification.wave_of
        groups = {label: group for group, label in enumerate({one._replace(class_number=None) for one in row_of})}
        self._by_class = np.zeros((len(groups), structure.classes), np.int64)
        for label, row in row_of.items():
            classes = slice(None) if label.class_number is None else label.class_number - 1
            self._by_class[groups[label._replace(class_number=None)], classes] = row
        places, self._of_two_classes = [], []
        for index, label in enumerate(structure.labels):
            wave = (label.wave or 1) - 1 if label.variable is None else wave_of.get(label.variable, 0)
            places.append((groups[label._replace(class_number=None)], wave, (label.class_number or 1) - 1))
            if label.class_number and label.kind in _LEVEL_IS_A_CLASS:
                self._of_two_classes.append((index, label, wave))
        self._group, self._wave, self._class = np.array(places, np.int64).T

    def rows(self, order: Integers) -> Integers:
        own_classes = order[self._wave, self._class]
        rows: Integers = self._by_class[self._group, own_classes]
        for index, label, wave in self._of_two_classes:
            other = order[wave - bool(label.wave), int(str(label.level)) - 1]
            rows[index] = self._row_of[label._replace(class_number=int(own_classes[index]) + 1, level=str(other + 1))]
        return rows


@lru_cache(maxsize=128)
def readout_of(structure: Structure) -> Readout:
    return Readout(structure)
