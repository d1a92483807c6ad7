"""A population's indicators and outcomes, and the effects of covariates on those and on traits."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from lcasim.errors import listing
from lcasim.families import FAMILIES
from lcasim.families.given import Given
from lcasim.formulas.functions import logistic, logit
from lcasim.labels import Label
from lcasim.latent.attributes import mastered_by_class, needed_by
from lcasim.model.specification import Attributes
from lcasim.model.variables import Variable
from lcasim.study.document import Place, StudyError, located
from lcasim.study.naming import known_names
from lcasim.study.population_block import FAMILY_KEYS, Predicted, ResponseSection

Values = dict[Label, float]


class Entry(NamedTuple):
    name: str
    section: Any
    place: Place


def read_response(entry: Entry, keys: dict[str, Any], classes: int, is_outcome: bool) -> tuple[Variable, Values]:
    """`keys` are the ones that belong to families."""
    given = Given(keys, classes, is_outcome)
    claiming = [family for family in FAMILIES.values() if family.claims(given)]
    if len(claiming) != 1:
        firsts = dict.fromkeys(family.population_keys[0] for family in FAMILIES.values())
        raise StudyError(entry.place, f"give exactly one of {listing(firsts)}.")
    (family,) = claiming
    for key in (key for key in keys if key not in family.population_keys):
        raise StudyError(
            (*entry.place, key),
            f"{key} cannot go with {next(own for own in keys if own in family.population_keys)}. Remove it.",
        )
    for key in (key for key in ("skewness", "kurtosis", "cuts") if getattr(entry.section, key) and not family.linear):
        raise StudyError((*entry.place, key), f"only a continuous variable takes {key}. Remove it.")
    with located(entry.place):
        described = family.read(given)
    values = {
        Label(kind, c, entry.name, level): value
        for (kind, level), by_class in described.values.items()
        for c, value in enumerate(by_class.tolist(), 1)
    }
    return Variable(entry.name, family.name, described.levels), values


def family_keys(section: ResponseSection) -> dict[str, Any]:
    return {key: value for key in FAMILY_KEYS if (value := getattr(section, key)) is not None}


def diagnostic_keys(entry: Entry, attributes: Attributes | None) -> dict[str, Any]:
    """An item's probability in each profile: from guess and slip under the rule, or from guess and logit effects."""
    name, section, place = entry
    if section.guess is None and section.slip is None and not section.effects:
        return {}
    if attributes is None:
        raise StudyError(place, "guess, slip and effects go with attributes. Add the Q-matrix, or remove them.")
    if section.guess is None or (section.slip is None) == (not section.effects) or family_keys(section):
        raise StudyError(place, "give guess, with either slip or effects, and no other probabilities.")
    needed = needed_by(attributes, name)
    mastered = mastered_by_class(attributes, name)
    if section.effects:
        terms = {
            key: known_names(key.split("*"), needed, f"attribute of {name} called", (*place, "effects", key))
            for key in section.effects
        }
        gains = [
            sum(effect for key, effect in section.effects.items() if set(terms[key]) <= set(own)) for own in mastered
        ]
        return {"probabilities": logistic(logit(section.guess) + np.array(gains)).tolist()}
    if section.guess + section.slip > 1:
        raise StudyError(place, "with guess and slip that sum to more than 1, mastery would harm. Lower one.")
    shares = np.array([len(own) / max(len(needed), 1) for own in mastered])
    shares = {"dina": np.floor(shares), "dino": np.ceil(shares)}.get(attributes.rule, shares)
    between = logistic((1 - shares) * logit(section.guess) + shares * logit(1 - section.slip))
    return {"probabilities": np.select([shares == 0, shares == 1], [section.guess, 1 - section.slip], between).tolist()}


def effect_values(
    name: str,
    section: Predicted,
    place: Place,
    contrasts: Sequence[str | None],
    classes: int,
    covariates: Sequence[str],
) -> Iterator[tuple[Label, float]]:
    """For an item with several contrasts, one number is the effect of each step up."""
    steps, predictors = np.arange(1, len(contrasts) + 1), set[str]()
    for key, given in section.direct.items():
        if len(given) not in (1, len(contrasts)):
            others = f", or {len(contrasts)} for the categories after the first" if len(contrasts) > 1 else ""
            raise StudyError(
                (*place, "direct", key),
                f"a direct effect is the same in every class. Give one number{others}; or use slopes.",
            )
        effects = (np.array(given) * (steps if len(given) == 1 else 1)).tolist()
        for covariate in known_names([key], covariates, "covariate", (*place, "direct", key)):
            predictors.add(covariate)
            yield from (
                (Label("direct", None, name, level, covariate), effect)
                for level, effect in zip(contrasts, effects, strict=True)
            )
    for key, by_class in section.slopes.items():
        with located((*place, "slopes")):
            own = Given({key: by_class}, classes)
            slopes = own.rows(key) if own.is_nested(key) else np.outer(own.by_class(key), steps)
        names = known_names([key], covariates, "covariate", (*place, "slopes", key))
        if slopes.shape[1] != len(contrasts) or predictors & set(names):
            raise StudyError(
                (*place, "slopes", key), "give one slope for each class, and leave the covariate out of direct."
            )
        for covariate in names:
            for c, row in enumerate(slopes.tolist(), 1):
                yield from (
                    (Label("slope", c, name, level, covariate), slope)
                    for level, slope in zip(contrasts, row, strict=True)
                )
