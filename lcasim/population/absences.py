"""The keys that make a population's answers go missing: `missing` and `dropout`."""

from collections.abc import Iterator, Sequence

from lcasim.model.specification import Specification
from lcasim.model.variables import Variables
from lcasim.population.realism import Dropout, Missing, Slopes
from lcasim.population.responses import Entry
from lcasim.study.document import Place, StudyError
from lcasim.study.naming import Catalogue, known_names
from lcasim.study.population_block import DropoutSection

_DROPOUT: Place = ("population", "dropout")


def read_missing(entries: list[Entry], variables: Variables) -> Iterator[tuple[str, Missing]]:
    for name, section, place in entries:
        if section.missing and section.missing.rate:
            slopes = _slopes(section.missing.slopes, variables, (*place, "missing", "slopes"), own=name)
            yield name, Missing(section.missing.rate, slopes)


def read_dropout(section: DropoutSection, specification: Specification, catalogue: Catalogue) -> Dropout:
    waves = _waves(section, specification, catalogue)
    if len(waves) < 2:
        message = "dropout needs two or more waves. Add growth or waves, or list them here under waves."
        raise StudyError(_DROPOUT, message)
    if len(section.rate) not in (1, len(waves) - 1):
        raise StudyError((*_DROPOUT, "rate"), f"give one rate, or {len(waves) - 1}: one for each wave after the first.")
    slopes = _slopes(section.slopes, specification.variables, (*_DROPOUT, "slopes"))
    return Dropout(tuple(map(tuple, waves)), tuple(section.rate), section.previous, section.current, slopes)


def _waves(section: DropoutSection, specification: Specification, catalogue: Catalogue) -> Sequence[Sequence[str]]:
    """Each wave's variables: as listed, or else the population's own waves. One list has a variable for each wave."""
    known, growth = specification.variables.named, specification.traits.growth
    waves: Sequence[Sequence[str]] = []
    if section.waves:
        waves = [catalogue.names(texts, known, "indicator", (*_DROPOUT, "waves")) for texts in section.waves]
    elif specification.waves:
        waves = specification.waves.indicators
    elif growth:
        waves = [growth.waves]
    return [[name] for name in waves[0]] if len(waves) == 1 else waves


def _slopes(given: dict[str, float], variables: Variables, place: Place, own: str | None = None) -> Slopes:
    """`self` stands for the variable's `own` value, unless a variable has that name."""
    stands_for = {name: name for name in variables.position}
    if own:
        stands_for.setdefault("self", own)
    pairs = []
    for key, slope in given.items():
        names = known_names([key], list(stands_for), "variable", (*place, key))
        pairs += [(stands_for[name], slope) for name in names if slope]
    return tuple(sorted(pairs))
