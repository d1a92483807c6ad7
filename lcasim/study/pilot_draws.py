"""The other populations that a pilot's data could have come from, as `lcasim fit` writes them into a study."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from lcasim.population.resolve import resolve_population
from lcasim.streams import digest
from lcasim.study.condition import Condition
from lcasim.study.document import StudyError
from lcasim.study.population_block import PopulationSection
from lcasim.study.study import Study
from lcasim.study.validation import validated


def pilot_draws(study: Study) -> list[dict[str, Any]]:
    """Partial population blocks. There are none once the population has been edited."""
    if study.pilot is None:
        return []
    if digest({key: value for key, value in study.document["population"].items() if key != "n"}) != study.pilot.digest:
        logging.getLogger("lcasim").warning(
            "The population has been edited since `lcasim fit` wrote it, so the draws under `pilot` are skipped, "
            "and the answer takes the population as known."
        )
        return []
    return study.pilot.populations


def drawn_conditions(condition: Condition, draws: Sequence[dict[str, Any]]) -> Iterator[Condition]:
    for number, draw in enumerate(draws, 1):
        try:
            block = _merged(condition.settings["population"], draw) | {"n": condition.population.n}
            population = resolve_population(validated(PopulationSection, block))
        except StudyError as error:
            logging.getLogger("lcasim").warning("pilot.populations[%s] is skipped: %s", number, error)
        else:
            yield replace(condition, population=population, stream_key=digest(condition.stream_key, "pilot", number))


def _merged(base: Any, partial: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(partial, dict)):
        return partial
    return base | {key: _merged(base.get(key), value) for key, value in partial.items()}
