"""A population's traits and growth terms."""

from collections.abc import Mapping

from lcasim.errors import listing
from lcasim.families.given import Given
from lcasim.labels import Label, by_class
from lcasim.model.specification import GROWTH_TERMS, Growth, Traits
from lcasim.model.variables import Variable
from lcasim.population.responses import Entry, Values
from lcasim.study import latent_blocks
from lcasim.study.document import Place, StudyError, located
from lcasim.study.model_block import GrowthSection
from lcasim.study.naming import Catalogue, known_names

_GROWTH: Place = ("population", "growth")


def read_traits(
    entries: list[Entry], growth: Growth | None, responses: Mapping[str, Variable], classes: int
) -> tuple[Traits, Values]:
    """A growth term is random if it has a variance. Any other trait has a variance of 1 unless it is given one."""
    terms = growth.terms if growth else ()
    factors, values = [], Values()
    for entry in entries:
        _check_loadings(entry, terms)
        values |= _moments(entry, classes, default_variance=0.0 if entry.name in terms else 1.0)
        if loadings := _loadings(entry, responses, classes):
            factors.append((entry.name, tuple(dict.fromkeys(str(label.variable) for label in loadings))))
            values |= loadings
    if growth:
        varying = {label.variable for label, value in values.items() if label.kind == "trait_variance" and value}
        growth = growth._replace(random=tuple(term for term in terms if term in varying))
    return Traits(tuple(factors), growth, "varying", "varying", "varying", "varying"), values


def read_growth(section: GrowthSection, indicators: dict[str, Variable], catalogue: Catalogue) -> Growth:
    if section.random is not None:
        raise StudyError((*_GROWTH, "random"), "in a population, a term is random if it has a variance. Remove this.")
    if section.shape != "free":
        return latent_blocks.read_growth(section, indicators, catalogue, _GROWTH)
    # A free shape's times are its loadings, which need not rise.
    straight = section.model_copy(update={"shape": "linear", "times": []})
    growth = latent_blocks.read_growth(straight, indicators, catalogue, _GROWTH)
    times = tuple(time for time in section.times if not isinstance(time, str))
    if not len(times) == len(section.times) == len(growth.waves):
        message = "a free shape takes its loadings from times. Give a number for each wave."
        raise StudyError((*_GROWTH, "times"), message)
    return growth._replace(times=times)


def _check_loadings(entry: Entry, terms: tuple[str, ...]) -> None:
    name, section, place = entry
    if name in terms and section.loadings:
        raise StudyError(place, "growth gives this term its loadings. Remove them.")
    if name in terms or section.loadings:
        return
    if name in GROWTH_TERMS:
        lacking = "a trait needs loadings, or a growth curve of a shape that has it as a term."
    elif terms:
        lacking = f"the curve's terms are called {listing(terms)}, and any other trait needs loadings."
    else:
        lacking = "a trait needs loadings."
    raise StudyError(place, f"{lacking} Add them.")


def _moments(entry: Entry, classes: int, default_variance: float) -> Values:
    name, section, place = entry
    if section.sds is not None and section.variances is not None:
        raise StudyError(place, "give either sds or variances.")
    key, power = ("sds", 2) if section.sds else ("variances", 1)
    with located(place):
        given = Given({"means": section.means, key: getattr(section, key) or [default_variance]}, classes)
        means, variances = given.by_class("means"), given.by_class(key, least=0) ** power
    return by_class(Label("trait_mean", 1, name), means) | by_class(Label("trait_variance", 1, name), variances)


def _loadings(entry: Entry, responses: Mapping[str, Variable], classes: int) -> Values:
    name, section, place = entry
    values = Values()
    for text in section.loadings:
        for response in known_names([text], responses, "indicator", (*place, "loadings", text)):
            with located((*place, "loadings")):
                values |= by_class(Label("loading", 1, response, name), Given(section.loadings, classes).by_class(text))
    return values
