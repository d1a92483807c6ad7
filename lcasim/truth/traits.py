"""The true values of a model's traits, in the origin and scale that the model gives them."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats
from lcasim.labels import Label
from lcasim.latent.trait_covariances import covariance_label
from lcasim.latent.trait_scales import anchors
from lcasim.model.specification import Specification
from lcasim.truth.averages import Grid, Truth, by_class, effects_by_label


class Counterpart(NamedTuple):
    """The model's trait is scale * (the population's - origin), each by class."""

    name: str
    origin: Floats
    scale: Floats


def counterparts(grid: Grid, model: Specification) -> dict[str, Counterpart]:
    """For those of the model's traits that the population has: by their name, or else by their indicators."""
    real, found = grid.population.specification.traits, {}
    for trait, indicators in model.traits.indicators.items():
        if trait in dict(model.traits.factors):
            alike = [name for name, own in real.factors if name == trait] or [
                name for name, own in real.factors if set(own) & set(model.indicators) == set(indicators)
            ]
        else:
            alike = [trait] if _is_same_curve(grid, model) else []
        for name in alike[:1]:
            own, projection = anchors(model, trait), grid.projection(_means(grid, name), model, trait)
            variances = _values(grid, Label("trait_variance", 1, name)) + grid.mean(projection.residuals**2)
            with np.errstate(divide="ignore"):
                scale = 1 / np.sqrt(variances) if own.unit_variance else np.ones(len(variances))
            scale = _values(grid, Label("loading", 1, own.marker, name)) if own.marker else scale
            scale = np.full(len(scale), scale[-1]) if model.traits.loadings == "equal" and own.unit_variance else scale
            origin = {"every": projection.intercepts, "last": projection.intercepts[-1]}.get(str(own.zero_mean), 0.0)
            if np.isfinite(scale).all() and scale.all():
                found[trait] = Counterpart(name, origin + 0 * scale, scale)
    return found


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
    """Whether the model's terms mean what the population's do."""
    real, own = grid.population.specification.traits.growth, model.traits.growth
    if real is None or own is None or not set(own.waves) <= set(real.waves):
        return False
    times = tuple(real.times[real.waves.index(name)] for name in own.waves)
    lacking = any(_means(grid, term).any() for term in real.terms if term not in own.terms)
    if own.shape == "free":
        return times[:2] == own.times[:2] and not lacking
    return times == own.times and not lacking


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
