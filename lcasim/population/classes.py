"""A population's classes: their shares, the effects of covariates on them, and their transitions."""

from collections.abc import Iterator

import numpy as np

from lcasim.families.given import Given, summing_to_one
from lcasim.formulas.functions import log
from lcasim.labels import Label
from lcasim.model.variables import MAX_CLASSES
from lcasim.study.document import Place, StudyError, located
from lcasim.study.naming import known_names
from lcasim.study.population_block import ClassesSection

PLACE: Place = ("population", "classes")


def class_count(section: ClassesSection | None, profiles: int | None) -> int:
    """`profiles` is the count that attributes decide. They are equally likely unless the section says otherwise."""
    if section is None and profiles is None:
        raise StudyError(PLACE[:1], "the key classes is missing. Add it.")
    given = section and (section.shares or section.intercepts)
    if (section and section.shares and section.intercepts) or not (given or profiles):
        raise StudyError(PLACE, "give either shares or intercepts, with a value for each class.")
    if profiles:
        if given and len(given) != profiles:
            raise StudyError(
                PLACE, f"there are {len(given)} values for {profiles} attribute profiles. Give one for each."
            )
        return profiles
    assert section and given
    if len(given) >= MAX_CLASSES:
        raise StudyError(PLACE, f"the limit is {MAX_CLASSES - 1} classes. Use fewer.")
    if section.shares and min(section.shares) == 0:
        raise StudyError((*PLACE, "shares"), "expected more than 0, but found 0. Remove that class.")
    return len(given)


def membership_values(
    section: ClassesSection, classes: int, covariates: tuple[str, ...]
) -> Iterator[tuple[Label, float]]:
    """Logits are taken against the last class, so that two spellings of one population have the same values."""
    logits = np.array(section.intercepts) if section.intercepts else log(np.array(section.shares or [1.0] * classes))
    odds = np.exp(logits - logits.max())
    for c in range(classes):
        yield Label("share", c + 1), float(odds[c] / odds.sum())
        yield Label("class_intercept", c + 1), float(logits[c] - logits[-1])
    for key, given in section.slopes.items():
        with located((*PLACE, "slopes")):
            slopes = Given({key: given}, classes).by_class(key)
        for name in known_names([key], covariates, "covariate", (*PLACE, "slopes", key)):
            yield from (
                (Label("class_slope", c, covariate=name), slope)
                for c, slope in enumerate((slopes - slopes[-1]).tolist(), 1)
            )


def transition_values(
    section: ClassesSection, classes: int, waves: int, covariates: tuple[str, ...]
) -> Iterator[tuple[Label, float]]:
    """With slopes, the matrices hold where the covariates are 0."""
    if (section.transitions is None) != (waves == 0) or (section.transition_slopes and not waves):
        raise StudyError((*PLACE, "transitions"), "classes.transitions and waves go together. Give both, or neither.")
    if section.transitions is None:
        return
    for wave, matrix in _by_step(section.transitions, (classes, classes), waves, (*PLACE, "transitions")):
        for origin, row in enumerate(matrix, 1):
            with located(PLACE):
                probabilities = summing_to_one(row, ("transitions",))
            for c, p in enumerate(probabilities.tolist(), 1):
                yield Label("transition", c, None, str(origin), None, wave), p
                yield (
                    Label("transition_intercept", c, None, str(origin), None, wave),
                    float(log(p) - log(probabilities.max())),
                )
    for key, given in section.transition_slopes.items():
        place = (*PLACE, "transition_slopes", key)
        for name in known_names([key], covariates, "covariate", place):
            for wave, slopes in _by_step(given, (classes,), waves, place):
                yield from (
                    (Label("transition_slope", c, None, None, name, wave), slope) for c, slope in enumerate(slopes, 1)
                )


def _by_step(given: object, shape: tuple[int, ...], waves: int, place: Place) -> Iterator[tuple[int, list]]:  # type: ignore[type-arg]
    """Each later wave's number with its entry. One entry holds for all."""
    array = np.array(given, object)
    if array.shape not in (shape, (1, *shape), (waves - 1, *shape)):
        entry = f"a matrix of {shape[0]} by {shape[0]}" if len(shape) > 1 else f"a list of {shape[0]}"
        raise StudyError(place, f"give {entry} for the {shape[0]} classes, or one for each of the {waves - 1} steps.")
    return enumerate(np.broadcast_to(array, (waves - 1, *shape)).tolist(), 2)
