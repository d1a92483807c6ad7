"""The true values of a model's indicators and outcomes."""

from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import ndtri

from lcasim.arrays import Floats
from lcasim.distributions.shapes import Shape
from lcasim.families import FAMILIES
from lcasim.formulas.functions import LOGIT_BOUND, logit
from lcasim.labels import Label, by_class
from lcasim.mixture.structure import Regression, correlated_groups
from lcasim.model.specification import Specification
from lcasim.truth.averages import Grid, Projection, Truth, effects_by_label
from lcasim.truth.traits import Counterpart, is_as_generated

_QUANTILES = (np.arange(20_000) + 0.5) / 20_000


class Responses:
    def __init__(self, grid: Grid, model: Specification, matched: dict[str, Counterpart], known: Truth) -> None:
        """`known` has the population's own figures."""
        self._grid, self._model, self._matched, self._known = grid, model, matched, known
        self._population, self._real = grid.population, grid.population.specification
        self._classes = range(grid.population.classes)
        self._random = {matched[trait].name for trait in model.traits.random if trait in matched}

    def values(self) -> Truth:
        found: Truth = {}
        projections: dict[str, Projection] = {}
        for name, variable in self._model.variables.named.items():
            traits = self._model.traits_of[name]
            is_exact = is_as_generated(self._grid, variable) and all(trait in self._matched for trait in traits)
            if FAMILIES[variable.family].linear and (is_exact or not traits):
                projections[name] = self._projection(name, is_exact)
                found |= self._linear_values(name, projections[name], is_exact)
            elif is_exact and not self._omits_anything(name):
                found |= self._own_values(name)
            elif not traits and not self._model.covariates_of(name):
                found |= self._marginal_values(name)
        for first, second in (pair for group in correlated_groups(self._model) for pair in combinations(group, 2)):
            if all(is_as_generated(self._grid, self._model.variables.named[name]) for name in (first, second)):
                shared = self._mean(first, projections[first].residuals * projections[second].residuals)
                found |= by_class(Label("covariance", 1, first, second), shared + self._covariances(first, second))
        return found

    @cached_property
    def _regressions(self) -> list[dict[str, Regression]]:
        return self._grid.mixture.regressions(self._grid.covariates)

    def _mean(self, name: str, values: Floats) -> Floats:
        return self._grid.mean(values, self._real.wave_of[name])

    def _omits_anything(self, name: str) -> bool:
        real, model = self._real, self._model
        own = {self._matched[trait].name: trait for trait in model.traits_of[name]}
        targets = {name: name} | own
        slopes = [(x, target) for x, target in real.slopes if target in targets and self._differs(x, target)]
        return (
            any(
                trait not in own or (trait in real.traits.random and trait not in self._random)
                for trait in real.traits_of[name]
                if self._matters(trait)
            )
            or any(
                x not in model.covariates_of(theirs)
                for target, theirs in targets.items()
                for x in real.covariates_of(target)
            )
            or any((x, targets[target]) not in model.slopes for x, target in slopes)
        )

    def _matters(self, trait: str) -> bool:
        return any(value for label, value in self._population.values.items() if label.variable == trait)

    def _differs(self, covariate: str, target: str) -> bool:
        rows = {
            label: value
            for label, value in self._population.values.items()
            if label[::2] == ("slope", target, covariate)
        }
        return any(value != rows[label._replace(class_number=1)] for label, value in rows.items())

    def _own_values(self, name: str) -> Truth:
        """As the population has them, with locations moved to the origin of the model's traits."""
        variable = self._model.variables.named[name]
        family = FAMILIES[variable.family]
        found = {
            label: value for label, value in self._known.items() if label.variable == name and label.kind != "loading"
        }
        for label, value in list(found.items()):
            if label.kind == "direct":
                found |= by_class(label._replace(kind="slope"), [value for _ in self._classes])
            elif label.kind == "slope":
                found[label._replace(kind="direct", class_number=None)] = value
            elif label.kind == family.location.kind and label.class_number:
                found[label] = family.location.shifted(value, self._origin_shift(name, label.class_number - 1))
        for covariate in set(self._model.covariates_of(name)) - set(self._real.covariates_of(name)):
            for level in family.contrasts(variable):
                found |= {
                    label._replace(level=level): value
                    for label, value in effects_by_label(name, {covariate: np.zeros(len(self._classes))}).items()
                }
        growth = self._real.traits.growth
        return found | self._at_mean_times(name) if growth and growth.has_own_times else found

    def _at_mean_times(self, name: str) -> Truth:
        """Where each case has its own times, an item's probabilities are reported at their means."""
        variable = self._real.variables.named[name]
        mixture = self._grid.mixture
        found = Truth()
        if variable.levels and self._real.traits_of[name]:
            zeros = dict.fromkeys(self._grid.x, 0.0)
            for c, regressions in enumerate(mixture.regressions(self._grid.covariates.mean(axis=0, keepdims=True))):
                shifts = regressions[name].shifts(zeros, mixture.parts.traits[c].values(zeros))
                probabilities = np.ravel(FAMILIES[variable.family].probabilities(regressions[name].own, shifts))
                for level, p in zip(variable.levels, probabilities.tolist(), strict=True):
                    found[Label("probability", c + 1, name, level)] = p
        return found

    def _origin_shift(self, name: str, c: int) -> float:
        loadings = self._grid.mixture.parts.regressions[c][name].loadings
        own = [self._matched[trait] for trait in self._model.traits_of[name]]
        return sum(loadings.get(one.name, 0.0) * one.origin[c] for one in own if one.origin[c])

    def _projection(self, name: str, is_exact: bool) -> Projection:
        """Of the variable's mean, less what the model's traits carry."""
        grid = self._grid
        carried = {self._matched[trait].name for trait in self._model.traits_of[name]}
        if not is_exact:
            return grid.projection(self._moments(name)[0], self._model, name, self._real.wave_of[name])
        means = []
        for c, regressions in enumerate(self._regressions):
            traits = {
                trait: value * (trait not in carried)
                for trait, value in grid.mixture.parts.traits[c].values(grid.x).items()
            }
            means.append(
                regressions[name].own.mean + regressions[name].shifts(grid.x, traits)[0] + self._origin_shift(name, c)
            )
        return grid.projection(grid.spread_out(means), self._model, name, self._real.wave_of[name])

    def _linear_values(self, name: str, projection: Projection, is_exact: bool) -> Truth:
        prefix = "outcome_" if name in self._model.outcomes else ""
        within = self._covariances(name, name) if is_exact else self._mean(name, self._moments(name)[1])
        return (
            by_class(Label(f"{prefix}mean", 1, name), projection.intercepts)
            | by_class(Label(f"{prefix}variance", 1, name), within + self._mean(name, projection.residuals**2))
            | effects_by_label(name, projection.slopes)
        )

    def _covariances(self, first: str, second: str) -> Floats:
        """Of two residuals, with the traits that the model does not give them as random."""
        rows = []
        carried = {self._matched[trait].name for trait in self._model.traits_of[first]} & self._random
        for c, regressions in enumerate(self._regressions):
            one, other, parts = regressions[first], regressions[second], self._grid.mixture.parts
            residual = one.own.variance if first == second else parts.covariances[c].get((first, second), 0.0)
            psi = parts.traits[c].covariance.matrix
            omitted = [(a, b) for a in one.loadings for b in other.loadings if not {a, b} & carried]
            rows.append(residual + sum(one.loadings[a] * psi[a][b] * other.loadings[b] for a, b in omitted))
        return self._mean(first, self._grid.spread_out(rows))

    def _marginal_values(self, name: str) -> Truth:
        """Over all covariates and traits."""
        variable, is_outcome = self._model.variables.named[name], name in self._model.outcomes
        if not variable.levels:
            options = any(
                value != FAMILIES[variable.family].model_keys[key][0]
                for key, value in self._model.options
                if key in FAMILIES[variable.family].model_keys
            )
            return (
                {}
                if options
                else by_class(
                    Label(FAMILIES[variable.family].profile_kind, 1, name), self._mean(name, self._moments(name)[0])
                )
            )
        p = np.array([self._mean(name, own) for own in self._probabilities(name)])
        found = Truth()
        for level, own, below in zip(variable.levels, p, p.cumsum(axis=0), strict=True):
            found |= by_class(Label("outcome_mean" if is_outcome else "probability", 1, name, level), own)
            found |= by_class(
                Label("threshold", 1, name, level), logit(below.clip(0, 1)).clip(-LOGIT_BOUND, LOGIT_BOUND)
            )
        if len(p) == 2:
            found |= by_class(Label("outcome_mean", 1, name), p[1]) | by_class(
                Label("threshold", 1, name), logit(p[0]).clip(-LOGIT_BOUND, LOGIT_BOUND)
            )
        return found

    def _shifts(self, name: str, c: int) -> list[Floats]:
        grid, shaped = self._grid, self._population.traits
        traits = grid.mixture.parts.traits[c].values(grid.x, () if shaped else list(grid.normals.T))
        for trait, deviations in zip(shaped.names, shaped.draw(c, grid.normals).T, strict=True) if shaped else ():
            traits[trait] = traits[trait] + deviations
        return self._regressions[c][name].shifts(grid.x, traits)

    def _probabilities(self, name: str) -> Floats:
        """(categories, classes, points)."""
        family, by_classes, shaped = FAMILIES[self._real.variables.named[name].family], [], self._population.residuals
        for c in self._classes:
            own, shifts = self._regressions[c][name].own, self._shifts(name, c)
            if name not in self._population.cuts:
                by_classes.append(self._grid.spread_out(family.probabilities(own, shifts)))
                continue
            shape = Shape.of(*shaped.shapes[c][shaped.names.index(name)]) if shaped else Shape.of()
            residuals = np.sort(shape.transform(ndtri(_QUANTILES))) * np.sqrt(own.variance)
            below = [
                np.interp(cut - own.mean - shifts[0], residuals, _QUANTILES, 0, 1)
                for cut in self._population.cuts[name]
            ]
            by_classes.append(np.diff(self._grid.spread_out([0.0, *below, 1.0]), axis=0))
        return np.array(by_classes).transpose(1, 0, 2)

    def _moments(self, name: str) -> tuple[Floats, Floats]:
        """Means and variances (classes, points), given the covariates and the traits."""
        if levels := self._population.variables.named[name].levels:
            numbers, p = np.array(levels, float), self._probabilities(name)
            means = np.tensordot(numbers, p, 1)
            return means, np.tensordot(numbers**2, p, 1) - means**2
        family = FAMILIES[self._real.variables.named[name].family]
        moments = [family.moments(self._regressions[c][name].own, self._shifts(name, c)) for c in self._classes]
        means, variances = map(self._grid.spread_out, zip(*moments, strict=True))
        return means, variances
