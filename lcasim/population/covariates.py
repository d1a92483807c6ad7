"""The distributions of a population's covariates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from lcasim.arrays import Floats
from lcasim.distributions.shapes import Shape
from lcasim.errors import listing
from lcasim.families.given import summing_to_one
from lcasim.names import dummy_name
from lcasim.study.document import Place, StudyError, located
from lcasim.study.population_block import CovariateSection

# Each distribution's keys, with their defaults; a key without one is required.
_KEYS: dict[str, dict[str, Any]] = {
    "normal": {"mean": 0.0, "sd": 1.0, "skewness": 0.0, "kurtosis": None},
    "uniform": {"low": 0.0, "high": 1.0},
    "bernoulli": {"p": 0.5},
    "choice": {"values": None, "probabilities": None},
}


@dataclass(frozen=True)
class Covariate:
    """A continuous distribution, from `location` and `scale`, or a discrete one over `values`."""

    name: str
    distribution: str
    location: float = 0.0
    scale: float = 1.0
    values: tuple[float | str, ...] = ()
    probabilities: tuple[float, ...] = ()
    shape: tuple[float, float | None] | None = None  # skewness and kurtosis

    @property
    def is_text(self) -> bool:
        return any(isinstance(value, str) for value in self.values)

    @property
    def columns(self) -> tuple[str, ...]:
        """Its columns in a data set: itself, or a dummy for each text value but the first."""
        return tuple(dummy_name(self.name, str(value)) for value in self.values[1:]) if self.is_text else (self.name,)

    def at(self, quantiles: Floats) -> Floats:
        """(cases, columns): the values at these quantiles."""
        if not self.values:
            standard = ndtri(quantiles.clip(1e-300, None)) if self.distribution == "normal" else quantiles
            standard = Shape.of(*self.shape).transform(standard) if self.shape else standard
            return (self.location + self.scale * standard)[:, None]
        chosen = np.cumsum(self.probabilities)[:-1].searchsorted(quantiles, side="right")
        coding = np.eye(len(self.values))[:, 1:] if self.is_text else np.array(self.values, float)[:, None]
        return coding[chosen]

    def of_normal(self, normals: Floats) -> Floats:
        """Through a normal copula. For text, the rank of the value."""
        values = self.at(ndtr(normals).clip(1e-16, 1 - 1e-16))
        return values @ np.arange(1, values.shape[1] + 1) if self.is_text else values[:, 0]


def read_covariate(name: str, section: CovariateSection, place: Place) -> Covariate:
    kind = section.distribution
    given = section.model_dump(exclude_none=True, exclude={"distribution"})
    for key in sorted(given.keys() - _KEYS[kind].keys()):
        raise StudyError((*place, key), f"a {kind} covariate takes only {listing(_KEYS[kind])}. Remove {key}.")
    keys = _KEYS[kind] | given
    if kind == "normal":
        shape = (keys["skewness"], keys["kurtosis"]) if keys["skewness"] or keys["kurtosis"] else None
        with located(place):
            Shape.of(*shape or ())
        return Covariate(name, kind, keys["mean"], keys["sd"], shape=shape)
    if kind == "uniform":
        if keys["high"] <= keys["low"]:
            raise StudyError(place, "high must be above low. Correct one of them.")
        return Covariate(name, kind, keys["low"], keys["high"] - keys["low"])
    if kind == "bernoulli":
        return Covariate(name, kind, values=(0.0, 1.0), probabilities=(1 - keys["p"], keys["p"]))
    values = keys["values"] or []
    if len(set(values)) < max(2, len(values)):
        raise StudyError((*place, "values"), "a choice needs two or more different values. List them.")
    if len({isinstance(value, str) for value in values}) > 1:
        raise StudyError((*place, "values"), "these mix numbers and text. Use one kind, or quote the numbers.")
    chances = keys["probabilities"] or [1 / len(values)] * len(values)
    if len(chances) != len(values):
        raise StudyError(
            (*place, "probabilities"), f"there are {len(chances)} for {len(values)} values. Give one each."
        )
    with located(place):
        chances = summing_to_one(chances, ("probabilities",))
    return Covariate(name, kind, values=tuple(values), probabilities=tuple(chances))
