"""How a population departs from its mixture: skewed residuals, cut scales, missing answers and dropout."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lcasim.arrays import Flags, Floats
from lcasim.distributions.correlations import normal_correlations
from lcasim.distributions.missingness import dropout_predictors
from lcasim.distributions.shapes import Shape
from lcasim.model.dataset import Dataset
from lcasim.model.variables import Variables

Moments = tuple[float, float | None]  # skewness and kurtosis
Slopes = tuple[tuple[str, float], ...]


class Deviations(NamedTuple):
    """Of some variables from their means, with stated shapes and correlations. Each part is by class."""

    names: tuple[str, ...]
    shapes: tuple[tuple[Moments, ...], ...]
    roots: Floats  # (classes, variables, variables) of the underlying normals' correlations
    sds: Floats  # (classes, variables)

    @classmethod
    def of(
        cls, names: Sequence[str], shapes: Sequence[Sequence[Moments]], correlations: Floats, sds: Floats
    ) -> "Deviations":
        """Raises ValueError if no variables can be like this."""
        own = tuple(map(tuple, shapes))
        roots = [_root(tuple(names), row, matrix.tobytes()) for row, matrix in zip(own, correlations, strict=True)]
        return cls(tuple(names), own, np.array(roots), sds)

    def draw(self, c: int, normals: Floats) -> Floats:
        columns = zip(self.shapes[c], (normals @ self.roots[c].T).T, strict=True)
        return np.column_stack([Shape.of(*shape).transform(column) for shape, column in columns]) * self.sds[c]


@lru_cache(maxsize=256)
def _root(names: tuple[str, ...], shapes: tuple[Moments, ...], correlations: bytes) -> Floats:
    transforms = [Shape.of(*shape).transform if any(shape) else None for shape in shapes]
    target = np.frombuffer(correlations).reshape(len(names), -1)
    return np.linalg.cholesky(normal_correlations(target, transforms, names))


class Missing(NamedTuple):
    rate: float = 0.0
    slopes: Slopes = ()


class Dropout(NamedTuple):
    waves: tuple[tuple[str, ...], ...]
    rates: tuple[float, ...]
    previous: float
    current: float
    slopes: Slopes

    def predictors(self, data: Dataset) -> Floats:
        """A wave with several indicators has their mean as its value."""
        values = np.column_stack([np.mean([data.numbers(name) for name in wave], axis=0) for wave in self.waves])
        return dropout_predictors(values, self.previous, self.current, predictor(data, self.slopes))


def predictor(data: Dataset, slopes: Slopes) -> Floats:
    return sum((slope * data.numbers(name) for name, slope in slopes), np.zeros(len(data)))


def cut(data: Dataset, variables: Variables, cuts: Mapping[str, Sequence[float]]) -> Dataset:
    """With some measures turned into the items that `variables` has for them."""
    answers = np.empty((len(data), len(variables.items)), np.int8)
    for place, (name, _, _) in enumerate(variables.items):
        answers[:, place] = np.searchsorted(cuts[name], data.values(name)) if name in cuts else data.values(name)
    measures = data.measures[:, [data.variables.position[measure.name] for measure in variables.measures]]
    return Dataset(variables, answers, measures, data.covariates, data.weights)


def erase(data: Dataset, name: str, lost: Flags) -> None:
    if data.variables.named[name].levels:
        data.answers[lost, data.variables.position[name]] = -1
    else:
        data.measures[lost, data.variables.position[name]] = np.nan
