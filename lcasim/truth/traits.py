"""The true values of a model's traits, in the origin and scale that the model gives them."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats
from lcasim.families import FAMILIES
from lcasim.labels import Label, by_class
from lcasim.latent.trait_covariances import covariance_label
from lcasim.latent.trait_scales import anchors, has_free_direction
from lcasim.mixture.structure import structure_of
from lcasim.model.specification import GROWTH_TERMS, Specification
from lcasim.model.variables import Variable
from lcasim.truth.averages import Grid, Truth, effects_by_label


class Counterpart(NamedTuple):
    """The model's trait is scale * (the population's - origin), each by class."""

    name: str
    origin: Floats
    scale: Floats


def is_as_generated(grid: Grid, variable: Variable) -> bool:
    """Whether a model's variable is the population's, neither cut into categories nor taken for another family."""
    population = grid.population
    return variable == population.specification.variables.named[variable.name] and variable.name not in population.cuts


def counterparts(grid: Grid, model: Specification, known: Truth) -> dict[str, Counterpart]:
    """For those of the model's traits that the population has. `known` has the population's own figures."""
    found = {}
    for trait, indicators in model.traits.indicators.items():
        name = _name_in_population(grid, model, trait)
        if name is None or not all(is_as_generated(grid, model.variables.named[one]) for one in indicators):
            continue
        is_level = trait == "intercept" and trait not in dict(model.traits.factors)
        level = _common_location(grid, known, indicators) if is_level else np.zeros(grid.population.classes)
        projection = grid.projection(_means(grid, name), model, trait)
        variances = _values(grid, Label("trait_variance", 1, name)) + grid.mean(projection.residuals**2)
        scale = _scale(grid, model, trait, name, variances)
        means = projection.intercepts + level
        zero = {"every": means, "last": means[-1]}.get(str(anchors(model, trait).zero_mean), 0.0)
        if np.isfinite([scale, level]).all() and scale.all():
            found[trait] = Counterpart(name, zero - level, scale)
    return found


def _name_in_population(grid: Grid, model: Specification, trait: str) -> str | None:
    """A factor is found by its name, or else by its indicators."""
    if trait not in dict(model.traits.factors):
        return trait if _is_same_curve(grid, model) else None
    factors = dict(grid.population.specification.traits.factors)
    indicators = set(model.traits.indicators[trait])
    alike = (name for name, own in factors.items() if set(own) & set(model.indicators) == indicators)
    return trait if trait in factors else next(alike, None)


def _common_location(grid: Grid, known: Truth, waves: tuple[str, ...]) -> Floats:
    """What the waves' own means, rates or thresholds add to a growth intercept. NaN if that differs over the waves."""
    locations = np.zeros((grid.population.classes, len(waves)))
    variables = grid.mixture.specification.variables.named
    for label, value in reversed(known.items()):  # so that an item's first threshold decides
        if label.variable in waves and label.class_number:
            location = FAMILIES[variables[label.variable].family].location
            if label.kind == location.kind:
                locations[label.class_number - 1, waves.index(label.variable)] = location.intercept(value)
    return np.where(np.ptp(locations, axis=1) < 1e-9, locations[:, 0], np.nan)


def _scale(grid: Grid, model: Specification, trait: str, name: str, variances: Floats) -> Floats:
    own, classes = anchors(model, trait), len(variances)
    if own.marker:
        marker = Label("loading", classes, own.marker, trait)
        return _values(grid, marker._replace(level=name)) / _anchor_value(model, marker)
    if not own.unit_variance:
        return np.full(classes, _time_unit(grid, model) ** GROWTH_TERMS.index(trait))
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = np.sqrt(_anchor_value(model, Label("trait_variance", classes, trait)) / variances)
    if has_free_direction(model, trait):
        scale *= np.where(_values(grid, Label("loading", 1, model.traits.indicators[trait][0], name)) < 0, -1, 1)
    return np.full(classes, scale[-1]) if model.traits.loadings == "equal" else scale


def _anchor_value(model: Specification, label: Label) -> float:
    """The figure that gives a trait its scale is 1, unless a constraint says otherwise."""
    value = structure_of(model, label.class_number or 1).table.reported[label].value
    return value if isinstance(value, float) and value else 1.0


def trait_values(grid: Grid, model: Specification, matched: dict[str, Counterpart]) -> Truth:
    found: Truth = {}
    projections = {trait: grid.projection(_means(grid, one.name), model, trait) for trait, one in matched.items()}
    for trait, (name, origin, scale) in matched.items():
        found |= by_class(Label("trait_mean", 1, trait), scale * (projections[trait].intercepts - origin))
        found |= effects_by_label(trait, projections[trait].slopes, scale)
        for indicator in model.traits.indicators[trait]:
            loadings = [grid.mixture.parts.regressions[c][indicator].loadings.get(name, 0.0) for c in range(len(scale))]
            if all(isinstance(loading, float) for loading in loadings):
                found |= by_class(Label("loading", 1, indicator, trait), np.array(loadings) / scale)
    for one, other in combinations_with_replacement(matched, 2):
        given = [
            own.covariance.matrix.get(matched[one].name, {}).get(matched[other].name, 0.0)
            for own in grid.mixture.parts.traits
        ]
        covariances = given + grid.mean(projections[one].residuals * projections[other].residuals)
        label = Label("trait_variance", 1, one) if one == other else covariance_label(model, one, other, 1)
        found |= by_class(label, covariances * matched[one].scale * matched[other].scale)
    return found


def _is_same_curve(grid: Grid, model: Specification) -> bool:
    """Whether the model's terms mean what the population's do, perhaps in another unit of time."""
    real, own = grid.population.specification.traits.growth, model.traits.growth
    if real is None or own is None or not set(own.waves) <= set(real.waves):
        return False
    lacking = any(_means(grid, term).any() for term in real.terms if term not in own.terms)
    return not lacking and not np.isnan(_time_unit(grid, model))


def _time_unit(grid: Grid, model: Specification) -> float:
    """The population's times over the model's, or NaN if they are not in one proportion."""
    real, own = grid.population.specification.traits.growth, model.traits.growth
    assert real and own
    theirs = tuple(real.times[real.waves.index(name)] for name in own.waves)
    if real.has_own_times or own.has_own_times:
        return 1.0 if theirs == own.times else np.nan
    times = own.times
    if own.shape == "free":  # only the loadings that are fixed set its scale
        classes = grid.population.classes
        reported = structure_of(model, classes).table.reported
        loadings = [reported[Label("loading", classes, name, "linear")].value for name in own.waves]
        times = tuple(value if isinstance(value, int | float) else np.nan for value in loadings)
    fixed = ~np.isnan(np.array(times))
    mine, given = np.array(times)[fixed], np.array(theirs)[fixed]
    unit = float(mine @ given / (mine @ mine)) if mine.any() else 0.0
    return unit if unit and np.allclose(unit * mine, given) else np.nan


def _means(grid: Grid, name: str) -> Floats:
    """(classes, points), in the trait's own units."""
    means = _values(grid, Label("trait_mean", 1, name))
    slopes = [own.slopes.get(name, {}) for own in grid.mixture.parts.traits]
    return grid.spread_out(
        [mean + sum(slope * grid.x[x] for x, slope in own.items()) for mean, own in zip(means, slopes, strict=True)]
    )


def _values(grid: Grid, label: Label) -> Floats:
    return np.array(
        [grid.population.values.get(label._replace(class_number=c + 1), 0.0) for c in range(grid.population.classes)]
    )
