"""The constraints that lcasim set to identify a model, in words."""

from collections.abc import Iterator

from lcasim.latent.trait_scales import anchors
from lcasim.model.specification import Specification


def identifying_constraints(specification: Specification, classes: int) -> Iterator[str]:
    traits, where = specification.traits, {"every": "in every class", "last": f"in class {classes}"}
    if growth := traits.growth:
        if anchors(specification, "intercept").zero_mean:
            yield f"the waves share their thresholds, and the mean of intercept is 0 {where['last']}"
        else:
            yield "the waves' own intercepts are 0"
        if growth.shape == "free":
            (first, second), (early, late) = growth.waves[:2], growth.times[:2]
            yield f"the times of {first} and {second} are {early:g} and {late:g}"
    for name, _ in traits.factors:
        zero_mean, unit_variance, marker = anchors(specification, name)
        yield f"the mean of {name} is 0 {where[str(zero_mean)]}"
        if traits.loadings == "unit":
            yield "all its loadings are 1"
        elif marker:
            yield f"the loading of {marker} on it is 1"
        else:
            yield f"its variance is 1 {where[str(unit_variance)]}"
    if specification.attributes:
        yield "mastering an attribute never lowers the chance of a right answer"
