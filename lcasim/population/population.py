"""A population: a mixture with known parameters, its covariates, and what happens to its data on the way out."""

import threading
from dataclasses import astuple, dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from lcasim.arrays import Floats
from lcasim.distributions.missingness import draw_dropout, dropout_intercepts, missing_intercept
from lcasim.labels import Label
from lcasim.mixture.mixture import Mixture
from lcasim.mixture.sampling import Sample, Sampler
from lcasim.model.specification import Specification
from lcasim.model.variables import Variables
from lcasim.population.covariates import Covariate
from lcasim.population.realism import Deviations, Dropout, Missing, cut, erase, predictor
from lcasim.streams import digest, stream

_CALIBRATION_CELLS = 2_000_000
_MOST_KEPT = 256


class _Prepared(NamedTuple):
    mixture: Mixture
    intercepts: dict[str, Any]  # of the missing answers and of dropout, once they have been solved for


_prepared: dict[tuple[str, int], _Prepared] = {}  # so that a worker builds each design once, and not for each task


@dataclass(frozen=True)
class Population:
    n: int
    specification: Specification
    classes: int
    values: dict[Label, float]
    variables: Variables  # as its data sets have them, with cut measures as items
    covariates: tuple[Covariate, ...] = ()
    copula: Floats | None = None  # the root of the correlations of the covariates' underlying normals
    residuals: Deviations | None = None  # where any is not normal
    traits: Deviations | None = None
    cuts: dict[str, tuple[float, ...]] = field(default_factory=dict)
    missing: dict[str, Missing] = field(default_factory=dict)
    dropout: Dropout | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(self)} | {"_design": self._design}

    @property
    def mixture(self) -> Mixture:
        return self._prepared.mixture

    @property
    def is_its_mixture(self) -> bool:
        """Whether its complete data have exactly the mixture's distribution."""
        return not (self.residuals or self.traits or self.cuts)

    def meaning(self) -> dict[str, Any]:
        """All but n, as plain JSON values. The variables' order decides which random numbers each gets."""
        return {
            "form": self.specification.meaning(),
            "values": sorted([str(tuple(label)), value] for label, value in self.values.items() if value),
            "covariates": [astuple(covariate) for covariate in self.covariates],
            "copula": None if self.copula is None else self.copula.tolist(),
            "shapes": [part and part.shapes for part in (self.residuals, self.traits)],
            "losses": [self.cuts, self.missing, self.dropout],
        }

    def sample(self, rng: np.random.Generator, n: int | None = None) -> Sample:
        sample = self._complete(rng, n or self.n)
        data, names = sample.data, list(self.specification.variables.named)
        losses = []
        if self.missing:
            uniform = rng.random((len(data), len(names)))
            for name, (rate, slopes) in self.missing.items():
                chance = expit(self._intercepts[name] + predictor(data, slopes)) if slopes else rate
                losses.append((name, uniform[:, names.index(name)] < chance))
        if self.dropout:
            gone = draw_dropout(self.dropout.predictors(data), self._intercepts[""], rng.spawn(4)[-1])
            losses += [(name, lost) for wave, lost in zip(self.dropout.waves, gone.T, strict=True) for name in wave]
        for name, lost in losses:
            erase(data, name, lost)
        return sample

    def grid(self, points: int, normals: int = 0) -> tuple[Floats, Floats]:
        """Evenly spread covariates, and so many standard normals, over which to average: a Kronecker sequence."""
        dimensions = len(self.covariates) + normals
        if not dimensions:
            return np.zeros((1, 0)), np.zeros((1, 0))
        ratio = 2.0
        for _ in range(40):  # the root of ratio^d = ratio + 1, whose powers are as far from rational as any
            ratio = (1 + ratio) ** (1 / max(dimensions, 2))
        steps = np.append(1 / points, ratio ** -np.arange(1.0, dimensions))
        quantiles = np.outer(steps, np.arange(points) + 0.5) % 1
        # Each dimension is moved to the midpoints of equal strata, which makes its own mean exact.
        quantiles = (quantiles.argsort(axis=1).argsort(axis=1) + 0.5) / points
        return self._covariates_at(quantiles[: len(self.covariates)]), ndtri(quantiles[len(self.covariates) :].T)

    @cached_property
    def _design(self) -> str:
        return digest(self.meaning())

    @cached_property
    def _prepared(self) -> _Prepared:
        key = self._design, threading.get_ident()
        if (found := _prepared.get(key)) is None:
            if len(_prepared) >= _MOST_KEPT:
                _prepared.clear()
            found = _prepared[key] = _Prepared(Mixture.known(self.specification, self.classes, self.values), {})
        return found

    @property
    def _intercepts(self) -> dict[str, Any]:
        """By variable, and dropout's under the empty name. They come from one large sample, whatever the seed."""
        found = self._prepared.intercepts
        if not found:
            cases = int(np.clip(_CALIBRATION_CELLS // len(self.variables.responses), 20_000, 200_000))
            data = self._complete(stream("calibration"), cases).data
            for name, (rate, slopes) in self.missing.items():
                found[name] = missing_intercept(predictor(data, slopes), rate) if slopes else logit(rate)
            found[""] = self.dropout and dropout_intercepts(self.dropout.predictors(data), np.array(self.dropout.rates))
        return found

    @cached_property
    def _sampler_without_covariates(self) -> Sampler:
        return self._sampler(np.zeros((self.n, 0)))

    def _sampler(self, covariates: Floats) -> Sampler:
        return Sampler(
            self.mixture, covariates, self.residuals and self.residuals.draw, self.traits and self.traits.draw
        )

    def _complete(self, rng: np.random.Generator, n: int) -> Sample:
        if self.covariates or n != self.n:
            sample = self._sampler(self._covariates_at(rng.random((len(self.covariates), n)))).draw(rng)
        else:
            sample = self._sampler_without_covariates.draw(rng)
        return sample._replace(data=cut(sample.data, self.variables, self.cuts)) if self.cuts else sample

    def _covariates_at(self, quantiles: Floats) -> Floats:
        if self.copula is not None:
            quantiles = ndtr(self.copula @ ndtri(quantiles.clip(1e-300, None))).clip(max=1 - 1e-16)
        columns = [covariate.at(row) for covariate, row in zip(self.covariates, quantiles, strict=True)]
        return np.hstack([np.zeros((quantiles.shape[1], 0)), *columns])
