"""From a study's `population` block to its population, checking what spans several keys."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from lcasim.arrays import Floats
from lcasim.families import FAMILIES, family_for
from lcasim.labels import Label, by_class
from lcasim.latent.trait_covariances import covariance_label
from lcasim.model.specification import Attributes, Effects, Specification
from lcasim.model.variables import MAX_CATEGORIES, MAX_MEASURES, Covariate, Variable, Variables
from lcasim.names import MAX_NAMES
from lcasim.population import absences, classes, correlations, responses
from lcasim.population.covariates import read_covariate
from lcasim.population.population import Population
from lcasim.population.responses import Entry
from lcasim.population.traits import read_growth, read_traits
from lcasim.study import latent_blocks
from lcasim.study.document import Place, StudyError
from lcasim.study.naming import Catalogue, expanded
from lcasim.study.population_block import ClassesSection, PopulationSection

MAX_CELLS = 200_000_000  # cases times variables

_PLACE: Place = ("population",)


def resolve_population(section: PopulationSection, folder: Path = Path()) -> Population:
    """`folder` is where a Q-matrix file is found."""
    return _Resolver(section, folder).population()


class _Resolver:
    def __init__(self, section: PopulationSection, folder: Path) -> None:
        self._section, self._taken = section, {"true_class"}
        self._covariates = tuple(read_covariate(*entry) for entry in self._named("covariates"))
        self._indicators, self._outcomes, self._traits = (
            list(self._named(key)) for key in ("indicators", "outcomes", "traits")
        )
        if section.n * len(self._taken) > MAX_CELLS:
            raise StudyError((*_PLACE, "n"), f"the limit is {MAX_CELLS:,} cells in a data set. Use fewer cases.")
        self._attributes = self._read_attributes(folder)
        self._classes = classes.class_count(section.classes, self._attributes and 2 ** len(self._attributes.items))
        self._values: dict[Label, float] = {}
        predictors = tuple(Covariate(one.name, one.columns) for one in self._covariates)
        self._variables = Variables(tuple(map(self._response, self._indicators + self._outcomes)), predictors)
        if len(self._variables.measures) > MAX_MEASURES:
            raise StudyError(
                (*_PLACE, "indicators"), f"the limit is {MAX_MEASURES} continuous variables and counts. Use fewer."
            )
        self._catalogue = Catalogue(self._variables, tuple(entry.name for entry in self._outcomes))
        self._indicator_variables = {entry.name: self._variables.named[entry.name] for entry in self._indicators}

    def population(self) -> Population:
        section, variables = self._section, self._variables
        specification = self._specification()
        linear = [
            entry for entry in self._indicators + self._outcomes if FAMILIES[variables.named[entry.name].family].linear
        ]
        by_name = {entry.name: entry for entry in self._traits}
        traits = [by_name[name] for name in specification.traits.random]
        groups = {
            "indicators": [entry.name for entry in linear if entry.name in self._indicator_variables],
            "traits": specification.traits.random,
            "covariates": [covariate.name for covariate in self._covariates],
        }
        matrices = correlations.read_correlations(section.correlations, groups, self._classes)
        residual = np.tile(np.eye(len(linear)), (self._classes, 1, 1))
        residual[:, : len(groups["indicators"]), : len(groups["indicators"])] = matrices["indicators"]
        residual_sds, trait_sds = self._sds(linear), self._sds(traits)
        for i, j in np.argwhere(np.triu(residual, 1).any(axis=0)).tolist():
            first, second = linear[i].name, linear[j].name
            if specification.wave_of[first] != specification.wave_of[second]:
                raise StudyError(
                    correlations.PLACE, f"{first} and {second} are in different waves. Relate them by a trait."
                )
            specification = replace(specification, covariances="varying")
            self._values |= by_class(
                Label("covariance", 1, first, second), residual[:, i, j] * residual_sds[:, i] * residual_sds[:, j]
            )
        for i, j in combinations(range(len(traits)), 2):
            label = covariance_label(specification, traits[i].name, traits[j].name, 1)
            self._values |= by_class(label, matrices["traits"][:, i, j] * trait_sds[:, i] * trait_sds[:, j])
        cuts = dict(self._cuts())
        ordered = family_for("ordered").name
        exposed = [
            Variable(one.name, ordered, tuple(map(str, range(1, len(cuts[one.name]) + 2)))) if one.name in cuts else one
            for one in variables.responses
        ]
        return Population(
            section.n,
            specification,
            self._classes,
            self._values,
            replace(variables, responses=tuple(exposed)),
            self._covariates,
            correlations.copula_of(self._covariates, matrices["covariates"][0]),
            correlations.deviations_of(linear, residual, residual_sds),
            correlations.deviations_of(traits, matrices["traits"], trait_sds),
            cuts,
            dict(absences.read_missing(self._indicators + self._outcomes, variables)),
            absences.read_dropout(section.dropout, specification, self._catalogue) if section.dropout else None,
        )

    def _named(self, group: str) -> Iterator[Entry]:
        for key, section in getattr(self._section, group).items():
            place = (*_PLACE, group, key)
            names = expanded([key], place)
            if not names or len(self._taken) + len(names) > MAX_NAMES:
                raise StudyError(
                    place, f"a population takes from 1 to {MAX_NAMES:,} named variables. Correct the names."
                )
            for name in names:
                if name in self._taken:
                    raise StudyError(place, f"the name {name} is already in use. Give each variable its own.")
                self._taken.add(name)
                yield Entry(name, section, place)

    def _read_attributes(self, folder: Path) -> Attributes | None:
        if not self._section.attributes:
            return None
        items = {
            entry.name: Variable(entry.name, family_for("categories").name, ("0", "1")) for entry in self._indicators
        }
        catalogue = Catalogue(Variables(tuple(items.values())), (), folder=folder)
        return latent_blocks.read_attributes(
            self._section.attributes, self._section.rule, items, catalogue, (*_PLACE, "attributes")
        )

    def _response(self, entry: Entry) -> Variable:
        keys = responses.diagnostic_keys(entry, self._attributes) or responses.family_keys(entry.section)
        variable, values = responses.read_response(entry, keys, self._classes, entry.place[1] == "outcomes")
        if self._attributes and entry.place[1] == "indicators" and variable.levels != ("0", "1"):
            raise StudyError(
                entry.place,
                "diagnostic items are right or wrong. Give guess and slip, or a probability for each profile.",
            )
        self._values |= values
        return variable

    def _specification(self) -> Specification:
        section, variables, count = self._section, self._variables, self._classes
        membership, waves = section.classes or ClassesSection(), None
        if section.waves:
            waves = latent_blocks.read_waves(
                section.waves, self._indicator_variables, self._catalogue, (*_PLACE, "waves")
            )
        self._values |= classes.membership_values(membership, count, variables.covariates)
        self._values |= classes.transition_values(membership, count, len(section.waves), variables.covariates)
        for name, own, place in self._indicators + self._outcomes + self._traits:
            variable = variables.named.get(name)
            contrasts = FAMILIES[variable.family].contrasts(variable) if variable else [None]
            self._values |= responses.effect_values(name, own, place, contrasts, count, variables.covariates)

        def effects(kind: str) -> Effects:
            pairs = (
                (str(label.covariate), str(label.variable))
                for label, value in self._values.items()
                if label.kind == kind and value
            )
            return tuple(sorted(set(pairs)))

        def predictors(kind: str) -> tuple[str, ...]:
            return tuple(name for name in variables.covariates if name in dict(effects(kind)))

        if waves and (section.growth or self._attributes):
            raise StudyError((*_PLACE, "waves"), "transitions cannot go with growth or attributes. Remove one.")
        growth = read_growth(section.growth, self._indicator_variables, self._catalogue) if section.growth else None
        traits, trait_values = read_traits(self._traits, growth, variables.named, count)
        self._values |= trait_values
        return Specification(
            variables,
            predictors("class_slope"),
            effects("direct"),
            effects("slope"),
            "varying",
            outcomes=self._catalogue.outcomes,
            outcome_variances="varying",
            traits=traits,
            waves=waves and waves._replace(measurement="varying", transitions_on=predictors("transition_slope")),
            attributes=self._attributes,
        )

    def _sds(self, entries: list[Entry]) -> Floats:
        kinds = {"indicators": "variance", "outcomes": "outcome_variance", "traits": "trait_variance"}
        variances = [
            [self._values[Label(kinds[str(place[1])], c + 1, name)] for name, _, place in entries]
            for c in range(self._classes)
        ]
        return np.sqrt(variances)

    def _cuts(self) -> Iterator[tuple[str, tuple[float, ...]]]:
        for name, section, place in self._indicators + self._outcomes:
            if (np.diff(section.cuts) <= 0).any() or len(section.cuts) >= MAX_CATEGORIES:
                raise StudyError(
                    (*place, "cuts"), f"give up to {MAX_CATEGORIES - 1} cuts that rise. Put them in order."
                )
            if section.cuts:
                yield name, tuple(section.cuts)
