"""A fitted model written as a study file, so that pilot data can lead to a sample size."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from lcasim.analysis.model_fit import ModelFit
from lcasim.analysis.pilot.block import model_block, shared_keys
from lcasim.analysis.pilot.estimated import EstimatedKeys
from lcasim.analysis.pilot.names import PlainNames
from lcasim.analysis.pilot.observed import ObservedKeys
from lcasim.analysis.results import FitResults
from lcasim.inference.estimates import Estimates
from lcasim.inference.readout import readout_of
from lcasim.inference.solution import Solution
from lcasim.labels import Label
from lcasim.population.population import Population
from lcasim.population.resolve import resolve_population
from lcasim.streams import digest, stream
from lcasim.study.document import StudyError, dump, parse
from lcasim.study.population_block import PopulationSection
from lcasim.study.validation import validated

POPULATIONS = 20
_MOST_TRIES, _MOST_NUMBERS = 200, 50_000
_SHRINKING = (1, 0.999, 0.99, 0.95, 0.9, 0.8, 0.6, 0.3, 0)  # of covariates' correlations that no copula reaches

_HEAD = "# The model that `lcasim fit` chose, as a population. Its cases are a simple random sample.\n"
_SHRUNK = "The covariates' correlations are {:g} times the pilot's, which a study's normal copula cannot reach."
_PILOT = "# Populations that the pilot could also have come from, for `lcasim power`. Each replaces keys above.\n"


def pilot_study(results: FitResults, chosen: ModelFit) -> str | None:
    """None, with the reason in the log, if no population has the fit's estimates."""
    try:
        return _Pilot(results, chosen).text()
    except StudyError as error:
        logging.getLogger("lcasim").warning("No study file was written, as %s.", error)
        return None


class _Pilot:
    def __init__(self, results: FitResults, chosen: ModelFit) -> None:
        source, model, used = results.source, chosen.model, results.left_out.used
        estimates = chosen.candidate.findings(model, source.data.cases(used)).estimates
        if chosen.solution is None or estimates is None or np.isnan(estimates.values).any():
            raise StudyError((), "the chosen fit lacks some estimates")
        if chosen.row["improper"]:
            raise StudyError((), "the chosen fit is improper")
        traits = model.whole.traits
        if traits.growth and traits.growth.shape == "free" and traits.loadings == "varying":
            raise StudyError((), "a population's classes share one free shape of growth")
        self._model, self._solution, self._estimates = model, chosen.solution, estimates
        self._names = PlainNames(model.whole, source)
        self._observed = ObservedKeys(model.whole, source, used, self._names)
        self._given = self._observed.population() | shared_keys(model.whole, self._names)

    def text(self) -> str:
        values = dict(zip(self._estimates.labels, self._estimates.values.tolist(), strict=True))
        estimated = self._estimated(values)
        keys = _merged(_merged(self._given, estimated), self._observed.missing())
        keys, population, shrinkage = self._with_correlations(keys)
        head = _HEAD
        if shrinkage < 1:
            logging.getLogger("lcasim").warning("In the study file: %s", _SHRUNK.format(shrinkage))
            head += f"# {_SHRUNK.format(shrinkage)}\n"
        block = model_block(self._model, self._names, population.variables)
        text = head + dump({"name": "pilot", "population": keys, "models": {"fitted": block}}) + "\n"
        if POPULATIONS * _size(estimated) > _MOST_NUMBERS:
            return text
        drawn = list(islice(self._populations(), POPULATIONS))
        if len(drawn) < POPULATIONS:
            return text
        written = {key: value for key, value in parse(text, "").root["population"].items() if key != "n"}
        lines = ["  - " + re.sub(r"\n *", " ", dump(one, inline=True)) for one in drawn]
        return "\n".join([text, f'{_PILOT}pilot:\n  digest: "{digest(written)}"\n  populations:', *lines, ""])

    def _estimated(self, values: Mapping[Label, float]) -> dict[str, Any]:
        return EstimatedKeys(self._model.whole, self._solution.mixture.structure, values, self._names).population()

    def _with_correlations(self, keys: dict[str, Any]) -> tuple[dict[str, Any], Population, float]:
        """Also returns the factor by which they had to shrink."""
        correlations, fault = dict(self._observed.correlations()), None
        for factor in _SHRINKING if correlations else _SHRINKING[:1]:
            shrunk = {pair: round(float(factor * value), 4) for pair, value in correlations.items()}
            try:
                whole = _merged(keys, {"correlations": shrunk} if shrunk else {})
                return whole, _resolved(whole), factor
            except StudyError as error:
                fault = error
        raise StudyError((), f"no population has the chosen fit's estimates ({str(fault).partition('. ')[0]})")

    def _populations(self) -> Iterator[dict[str, Any]]:
        """A draw that no population could have, such as a later step's probability below 0, is passed over."""
        for values in islice(_drawn_estimates(self._solution, self._estimates), _MOST_TRIES):
            keys = self._estimated(values)
            with suppress(StudyError):
                _resolved(_merged(self._given, keys))
                yield keys


def _drawn_estimates(solution: Solution, estimates: Estimates) -> Iterator[dict[Label, float]]:
    """From the sampling distribution: normal in the optimiser's coordinates, and for a later step in its figures."""
    information = solution.information
    if information is None or information.singular:
        return
    readout, rng = readout_of(solution.mixture.structure), stream("pilot")
    spreads = np.sqrt(np.diagonal(estimates.parameter_covariance).clip(1e-300))
    sizes, axes = np.linalg.eigh(estimates.parameter_covariance / spreads / spreads[:, None])
    has_later_step = len(spreads) > len(information.interior)
    while True:
        move = spreads * (axes @ (np.sqrt(sizes.clip(0)) * rng.standard_normal(len(sizes))))
        point = solution.mixture.point.copy()
        point[information.interior] += move[: len(information.interior)]
        drawn = dict(zip(estimates.labels, (estimates.values + estimates.jacobian @ move).tolist(), strict=True))
        for label, value in zip(readout.labels, readout.figures(solution, False, point).values.tolist(), strict=True):
            if not (has_later_step and label.kind.startswith("class_")):
                drawn[label] = value
        yield drawn


def _resolved(keys: dict[str, Any]) -> Population:
    return resolve_population(validated(PopulationSection, keys))


def _merged(keys: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    merged = dict(keys)
    for key, own in more.items():
        merged[key] = _merged(keys.get(key, {}), own) if isinstance(own, dict) else own
    return merged


def _size(value: Any) -> int:
    return sum(map(_size, value.values())) if isinstance(value, dict) else int(np.size(value))
