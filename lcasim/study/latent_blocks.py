"""From the keys for growth, traits, waves and attributes to those parts of a specification."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from lcasim.errors import listing
from lcasim.families import FAMILIES
from lcasim.latent.attributes import MAX_ATTRIBUTES
from lcasim.model.specification import GROWTH_TERMS, Attributes, Growth, Rule, Waves
from lcasim.model.variables import Variable
from lcasim.study.document import Place, StudyError
from lcasim.study.model_block import GrowthSection, QMatrix
from lcasim.study.naming import Catalogue, expanded

MAX_WAVES = 100

Indicators = Mapping[str, Variable]


def read_growth(section: GrowthSection, indicators: Indicators, catalogue: Catalogue, place: Place) -> Growth:
    waves = tuple(catalogue.names(section.of, indicators, "indicator", (*place, "of")))
    _check_alike([indicators[name] for name in waves], (*place, "of"))
    columns = [time for time in section.times if isinstance(time, str)]
    numbers = tuple(time for time in section.times if not isinstance(time, str)) or tuple(map(float, range(len(waves))))
    if columns and len(columns) < len(section.times):
        raise StudyError((*place, "times"), "these mix numbers and columns. Give one kind.")
    times = catalogue.covariates(columns, (*place, "times")) if columns else numbers
    if len(times) != len(waves):
        raise StudyError((*place, "times"), f"there are {len(times)} times for {len(waves)} waves. Give one for each.")
    if not columns and any(later <= earlier for earlier, later in pairwise(numbers)):
        raise StudyError((*place, "times"), "these must rise from wave to wave. Put the waves in order.")
    if columns and section.shape == "free":
        raise StudyError(
            (*place, "shape"), "a free shape estimates one time for each wave, so cases cannot have their own."
        )
    growth = Growth(waves, times, section.shape, ())
    if len(waves) < len(growth.terms):
        raise StudyError((*place, "of"), f"a {section.shape} curve needs {len(growth.terms)} or more waves. Add some.")
    default = GROWTH_TERMS[:2] if FAMILIES[indicators[waves[0]].family].linear else ()
    random = default if section.random is None else section.random
    for term in (term for term in random if term not in growth.terms):
        raise StudyError(
            (*place, "random"), f"a {section.shape} curve has no {term} term. Remove it, or change the shape."
        )
    return growth._replace(random=tuple(term for term in growth.terms if term in random))


def read_waves(given: Sequence[Sequence[str]], indicators: Indicators, catalogue: Catalogue, place: Place) -> Waves:
    waves = tuple(
        tuple(catalogue.names(texts, indicators, "indicator", (*place, at))) for at, texts in enumerate(given)
    )
    if not 2 <= len(waves) <= MAX_WAVES:
        raise StudyError(
            place, f"transitions take from 2 to {MAX_WAVES} waves. List each one's indicators, as [a1-a5, b1-b5]."
        )
    listed = [name for wave in waves for name in wave]
    if repeated := [name for name in indicators if listed.count(name) > 1]:
        raise StudyError(place, f"{listing(repeated)} is in more than one wave. Give each wave its own columns.")
    if outside := [name for name in indicators if name not in listed]:
        raise StudyError(place, f"{listing(outside)} is in no wave. Add it to one, or leave it out with `indicators`.")
    return Waves(waves)


def check_equal_measurement(waves: Waves, indicators: Indicators, place: Place) -> None:
    if len(set(map(len, waves.indicators))) > 1:
        sizes = listing(map(len, waves.indicators))
        raise StudyError(place, f"the waves have {sizes} indicators. Give them the same, or add measurement: varying.")
    for names in zip(*waves.indicators, strict=True):
        _check_alike([indicators[name] for name in names], place)


def read_attributes(
    given: QMatrix, rule: Rule, indicators: Indicators, catalogue: Catalogue, place: Place
) -> Attributes:
    if isinstance(given, str):
        from lcasim.data.q_matrix import read_q_matrix

        given = {name: list(items) for name, items in read_q_matrix(catalogue.folder / given, list(indicators)).items()}
    if len(given) > MAX_ATTRIBUTES:
        limit = f"{MAX_ATTRIBUTES} attributes, or {2**MAX_ATTRIBUTES:,} profiles"
        raise StudyError(place, f"{len(given)} attributes are past the limit of {limit}. Use fewer.")
    items = {name: tuple(catalogue.names(texts, indicators, "item", (*place, name))) for name, texts in given.items()}
    for name, variable in indicators.items():
        if len(variable.levels) != 2 or not FAMILIES[variable.family].tilts:
            raise StudyError(place, f"diagnostic models take items that are right or wrong, and {name} is not one.")
        if not any(name in own for own in items.values()):
            raise StudyError(place, f"{name} needs no attribute. Add it to one, or leave it out with `indicators`.")
    return Attributes(tuple(items.items()), rule)


def check_trait_names(names: Sequence[str], catalogue: Catalogue, place: Place) -> None:
    for name in names:
        if name in catalogue.variables.position or names.count(name) > 1 or expanded([name], place) != [name]:
            raise StudyError(place, f"a trait cannot be called {name}, which is taken or is a list. Rename one.")


def _check_alike(variables: list[Variable], place: Place) -> None:
    for variable in variables[1:]:
        if variable[1:] != variables[0][1:]:
            own, first = (
                f"{one.name} is {one.family}" + (f" with {listing(one.levels)}" if one.levels else "")
                for one in (variable, variables[0])
            )
            raise StudyError(place, f"waves of one measure must be alike, but {first} and {own}. Recode one.")
