"""All the parameters of a specification with a given number of classes."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from lcasim.families import FAMILIES
from lcasim.families.family import Own
from lcasim.formulas.functions import dot
from lcasim.formulas.graph import Value, total
from lcasim.labels import Label
from lcasim.latent import attributes
from lcasim.latent.classes import Choice, declare_membership, declare_transitions
from lcasim.latent.effects import declare_effect
from lcasim.latent.trait_scales import link_scale
from lcasim.latent.traits import TraitBuilder, TraitDistribution
from lcasim.model.constraints import Restrictions
from lcasim.model.parameters import Link, ParameterTable
from lcasim.model.site import Site
from lcasim.model.specification import Specification
from lcasim.model.variables import Variable

_FIRST_KINDS = ("share", "mastery", "class_intercept", "class_slope", "transition", "probability")


class Regression(NamedTuple):
    """One response in one class, in standard units."""

    own: Own
    slopes: list[dict[str, Value]]  # for each contrast, by covariate
    loadings: dict[str, Value]

    @property
    def is_shifted(self) -> bool:
        return bool(self.loadings or any(self.slopes))

    def shifts(self, covariates: Mapping[str, Value], traits: Mapping[str, Value]) -> list[Value]:
        """A trait adds the same to each step from one category to the next."""
        loaded = dot(self.loadings.values(), (traits[name] for name in self.loadings))
        return [
            steps * loaded + total(slope * covariates[name] for name, slope in slopes.items())
            for steps, slopes in enumerate(self.slopes, 1)
        ]


class Parts(NamedTuple):
    """As formulas or, once a mixture has worked them out, as numbers. The last three are by class."""

    membership: Choice
    transitions: list[list[Choice]]  # by step, then class of origin
    traits: list[TraitDistribution]
    regressions: list[dict[str, Regression]]
    covariances: list[dict[tuple[str, str], Value]]  # of residuals


class Structure:
    """A model's if `known` is None, and otherwise a population's. Raises ConstraintError."""

    def __init__(self, specification: Specification, classes: int, known: Mapping[Label, float] | None = None) -> None:
        self.specification, self.classes = specification, classes
        restrictions = None
        if specification.constraints:
            labels = Structure(replace(specification, constraints=()), classes).labels
            restrictions = Restrictions.of(specification.constraints, labels)
        self.table = table = ParameterTable(specification.variables, restrictions, known)
        self._zeros = {name: table.standard_zero(name) for name in specification.variables.covariates}
        # Probabilities are reported where the covariates are 0 or, by a setting, at their means.
        self._typical = {name: zero * table.setting("at_zero") for name, zero in self._zeros.items()}
        self._leans = np.linspace(1, -1, classes).tolist() if classes > 1 else [0.0]

        membership = declare_membership(table, specification, classes)
        waves = specification.waves
        transitions = declare_transitions(table, waves, classes, self._typical) if waves else []
        self._traits = TraitBuilder(table, specification, self._leans)
        self._right_answers = self._declare_attributes()
        regressions = [
            {name: self._regression(variable, c) for name, variable in specification.variables.named.items()}
            for c in range(classes)
        ]
        covariances = [self._covariances(c) for c in range(1, classes + 1)]
        self.parts = Parts(membership, transitions, self._traits.distributions, regressions, covariances)
        self._traits.rebase_reports()
        self._report_comparisons()
        table.check_restrictions()

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        """Of the figures that users see, grouped by kind."""
        shown = [label for label, row in self.table.reported.items() if row.shown]
        kinds = list(dict.fromkeys([*_FIRST_KINDS, *(label.kind for label in shown)]))
        return tuple(sorted(shown, key=lambda label: kinds.index(label.kind)))

    @cached_property
    def exchangeable(self) -> list[list[int]]:
        """The groups of classes, counted from 0, within which any numbering gives the same model."""
        specification = self.specification
        if specification.attributes:
            return [[c] for c in range(self.classes)]
        against_last = self.table.restricts("class_") or self.table.restricts("transition_")
        anchored = self._traits.is_anchored_by_last_class
        last_is_apart = against_last or (
            anchored and (specification.constraints or specification.traits.loadings == "varying")
        )
        groups: dict[object, list[int]] = {}
        for c in range(self.classes):
            named = [
                c if one.kind == "transition" and one.named_classes else c + 1 in one.named_classes
                for one in specification.constraints
            ]
            groups.setdefault((*named, bool(last_is_apart) and c == self.classes - 1), []).append(c)
        return list(groups.values())

    def _regression(self, variable: Variable, c: int) -> Regression:
        table, specification, name, family = self.table, self.specification, variable.name, FAMILIES[variable.family]
        unit = link_scale(table, name)[1]
        link = Link.IDENTITY if family.linear else Link.BOUNDED
        slopes = [
            {
                covariate: declare_effect(
                    table, specification, Label("slope", c + 1, name, level, covariate), unit, link, self._leans[c]
                ).standard
                for covariate in specification.covariates_of(name)
            }
            for level in family.contrasts(variable)
        ]
        typical = Regression(None, slopes, self._traits.loadings(name, c + 1, typical=True))
        at_zero = typical.shifts(self._zeros, self._traits.zeros(c + 1))
        rebasing = total(loading * self._traits.rebasing[trait] for trait, loading in typical.loadings.items())
        site = Site(table, specification, variable, c + 1, self._leans[c], at_zero, rebasing)
        if name in self._right_answers:
            own = family.with_probabilities([1 - self._right_answers[name][c], self._right_answers[name][c]])
            # Guess and slip hold where the covariates are 0.
            own = family.with_probabilities(family.probabilities(own, [-shift for shift in at_zero]))
        else:
            own = family.declare(site)
        family.report(site, own, typical.shifts(self._typical, self._traits.distributions[c].values(self._typical)))
        return Regression(own, slopes, self._traits.loadings(name, c + 1))

    def _declare_attributes(self) -> dict[str, list[Value]]:
        """By item and class."""
        matrix, found = self.specification.attributes, {}
        for name in self.specification.indicators if matrix else ():
            assert matrix is not None
            mastered = attributes.mastered_by_class(matrix, name)
            if self.table.known is None:
                right = attributes.declare_item(self.table, matrix, name)
            else:
                level = self.specification.variables.named[name].levels[-1]
                right = {
                    own: self.table.known[Label("probability", c, name, level)] for c, own in enumerate(mastered, 1)
                }
            attributes.report_item(self.table, matrix, name, right)
            found[name] = [right[own] for own in mastered]
        return found

    def _covariances(self, c: int) -> dict[tuple[str, str], Value]:
        table, specification, found = self.table, self.specification, {}
        for names in correlated_groups(specification):
            for pair in combinations(names, 2):
                shared = *map(specification.measured_as.get, pair), c * (specification.covariances == "varying")
                scale = table.spread(pair[0]) * table.spread(pair[1])
                found[pair] = table.parameter(Label("covariance", c, *pair), scale=scale, shared=shared).standard
        return found

    def _report_comparisons(self) -> None:
        """Each outcome's differences between classes, and each attribute's mastery."""
        table = self.table
        for name in self.specification.outcomes if not self.specification.attributes else ():
            means = [table.reported.get(Label("outcome_mean", c, name)) for c in range(1, self.classes + 1)]
            for (c, one), (d, other) in permutations(enumerate(means, 1), 2):
                if one and other:
                    table.report(Label("outcome_difference", c, name, str(d)), one.value - other.value, shown=c < d)
        for name, _ in self.specification.attributes.items if self.specification.attributes else ():
            table.report(Label("mastery", None, name), 0.0)  # a sum of shares


def correlated_groups(specification: Specification) -> list[list[str]]:
    """For each wave, the indicators whose residuals covary within a class."""
    if specification.covariances == "zero":
        return []
    groups: dict[int, list[str]] = {}
    for name in specification.indicators:
        if FAMILIES[specification.variables.named[name].family].linear:
            groups.setdefault(specification.wave_of[name], []).append(name)
    return [names for names in groups.values() if len(names) > 1]


def structure_of(specification: Specification, classes: int) -> Structure:
    """Each thread has its own, since a structure's graph grows as it is used."""
    return _cached_structure(specification, classes, threading.get_ident())


@lru_cache(maxsize=128)
def _cached_structure(specification: Specification, classes: int, thread: int) -> Structure:
    return Structure(specification, classes)
