"""A model in words."""

from collections.abc import Callable, Iterator

from lcasim.errors import listing
from lcasim.families import FAMILIES
from lcasim.latent.trait_scales import anchors
from lcasim.mixture.model import Model
from lcasim.model.specification import Effects, Specification

_METHODS = {
    "two_step": "the two-step method",
    "naive": "three steps with no correction",
    "ml": "three steps with the ML correction",
    "bch": "three steps with the BCH correction",
    "pseudo_class": "20 pseudo-class draws",
    "inclusive": "three steps, with the later variables as predictors of class in the first",
}
_WHERE = {"every": "in every class", "last": "in the last class", None: ""}
_RULES = {"lcdm": "the LCDM", "dina": "DINA", "dino": "DINO", "additive": "additive effects"}


def describe_model(model: Model, covariate_text: Callable[[str], str] = str) -> Iterator[str]:
    whole = model.whole
    yield from describe_structure(whole)
    if not whole.variables.covariates:
        yield "No covariates."
    if whole.class_on:
        yield f"Class on {listing(map(covariate_text, whole.class_on))}."
    if whole.waves and whole.waves.transitions_on:
        yield f"Transitions on {listing(map(covariate_text, whole.waves.transitions_on))}."
    yield from _effects("Direct effects", whole.direct, whole, covariate_text)
    yield from _effects("Slopes by class", whole.slopes, whole, covariate_text)
    if whole.outcomes:
        yield f"Outcomes: {listing(whole.outcomes)}."
    if any(FAMILIES[whole.variables.named[name].family].linear for name in whole.indicators):
        residual = "residual " if whole.traits.indicators else ""
        yield f"{whole.variances.capitalize()} {residual}variances and {whole.covariances} {residual}covariances."
    yield from (f"{key.capitalize()}: {value.replace('_', '-')}." for key, value in whole.options)
    yield from _sharing(whole)
    yield from identifying_constraints(whole)
    for constraint in whole.constraints:
        yield f"{'Fixed' if constraint.values else 'Equal'}: {constraint.text}."
    if later := model.later:
        assignment = "" if later.method in ("two_step", "pseudo_class") else f" and {later.assignment} assignment"
        errors = f", with {later.standard_errors} standard errors" if later.method in ("ml", "bch") else ""
        yield f"Fitted by {_METHODS[later.method]} ({later.method}){assignment}{errors}."


def describe_structure(specification: Specification) -> Iterator[str]:
    """What a population can have too."""
    if growth := specification.traits.growth:
        times = listing(time if isinstance(time, str) else f"{time:g}" for time in growth.times)
        shape = "Latent basis" if growth.shape == "free" else growth.shape.capitalize()
        random = f"Random terms: {listing(growth.random)}." if growth.random else "No term varies within a class."
        at_times = "" if growth.shape == "free" else f", at times {times}"
        yield f"{shape} growth of {listing(growth.waves)}{at_times}. {random}"
    for trait, indicators in specification.traits.factors:
        yield f"The trait {trait} is measured by {listing(indicators)}."
    if specification.waves:
        yield f"Latent transitions over {len(specification.waves.indicators)} waves."
    if matrix := specification.attributes:
        yield f"Attributes {listing(dict(matrix.items))}, by {_RULES[matrix.rule]}."


def identifying_constraints(specification: Specification) -> Iterator[str]:
    """Those that lcasim sets."""
    traits = specification.traits
    if growth := traits.growth:
        if specification.variables.named[growth.waves[0]].levels:
            rule = "the waves share their thresholds, and the last class's intercept is 0"
        else:
            rule = "every wave has an intercept of 0"
        if growth.shape == "free":
            rule += f"; the first two loadings are {growth.times[0]:g} and {growth.times[1]:g}"
        yield f"To identify the curve, {rule}."
    for trait, _ in traits.factors:
        own = anchors(specification, trait)
        if traits.loadings == "unit":
            scale = "its loadings are 1"
        elif own.marker:
            scale = f"the loading of {own.marker} is 1"
        else:
            scale = f"its variance is 1 {_WHERE[own.unit_variance]}"
        yield f"To identify {trait}, {scale}, and its mean is 0 {_WHERE[own.zero_mean]}."


def _sharing(specification: Specification) -> Iterator[str]:
    traits = specification.traits
    if traits.factors and not specification.waves:
        yield f"{traits.loadings.capitalize()} loadings and {traits.intercepts} intercepts."
    if traits.random and not specification.waves:
        covariances = f" and {traits.covariances} trait covariances" if len(traits.random) > 1 else ""
        improper = ", which may be improper" if traits.improper else ""
        yield f"{traits.variances.capitalize()} trait variances{covariances}{improper}."
    if traits.growth and traits.growth.constant_residuals:
        yield "One residual variance for all waves."
    if waves := specification.waves:
        yield f"{waves.measurement.capitalize()} measurement and {waves.transitions} transitions."


def _effects(
    title: str, effects: Effects, specification: Specification, covariate_text: Callable[[str], str]
) -> Iterator[str]:
    for covariate in dict.fromkeys(covariate for covariate, _ in effects):
        targets = [*specification.variables.named, *specification.traits.indicators]
        affected = listing(name for name in targets if (covariate, name) in effects)
        yield f"{title} of {covariate_text(covariate)} on {affected}."
