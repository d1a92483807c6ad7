"""A population's correlations: among continuous indicators, among traits, and among covariates."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from lcasim.arrays import Floats
from lcasim.distributions.correlations import normal_correlations
from lcasim.distributions.shapes import Shape
from lcasim.families.given import Given
from lcasim.population.covariates import Covariate
from lcasim.population.realism import Deviations, Moments
from lcasim.population.responses import Entry
from lcasim.study.document import Place, StudyError, located
from lcasim.study.naming import known_names

PLACE: Place = ("population", "correlations")


def read_correlations(
    given: Mapping[str, list[float]], groups: Mapping[str, Sequence[str]], classes: int
) -> dict[str, Floats]:
    """(classes, variables, variables) for each group. Later entries override earlier ones."""
    matrices = {group: np.tile(np.eye(len(names)), (classes, 1, 1)) for group, names in groups.items()}
    group_of = {name: group for group, names in groups.items() for name in names}
    for key, values in given.items():
        names = known_names([key], group_of, "continuous indicator, random trait or covariate", (*PLACE, key))
        if len(names) < 2:
            raise StudyError(
                (*PLACE, key), "a correlation needs two or more variables. Write such as y1-y4 or 'y1, y2'."
            )
        group = group_of[names[0]]
        if any(group_of[name] != group for name in names):
            raise StudyError(
                (*PLACE, key),
                "correlations join indicators, or traits, or covariates. Relate kinds by direct or loadings.",
            )
        if group == "covariates" and len(values) > 1:
            raise StudyError((*PLACE, key), "covariates come before the classes. Give one number.")
        i, j = np.array(list(combinations(map(groups[group].index, names), 2))).T
        with located(PLACE):
            matrices[group][:, i, j] = matrices[group][:, j, i] = Given({key: values}, classes).by_class(key)[:, None]
    for group, own in matrices.items():
        if given and own.size and (lowest := np.linalg.eigvalsh(own).min()) < 1e-8:
            nearest = f"The nearest possible are {np.floor(99.9 / (1 - lowest)) / 100:g} times as large"
            raise StudyError(
                PLACE, f"no {group} can have these correlations, as the matrix is not positive definite. {nearest}."
            )
    return matrices


def copula_of(covariates: Sequence[Covariate], correlations: Floats) -> Floats | None:
    if not np.triu(correlations, 1).any():
        return None
    transforms = [None if one.distribution == "normal" and not one.shape else one.of_normal for one in covariates]
    with located(PLACE):
        return np.linalg.cholesky(normal_correlations(correlations, transforms, [one.name for one in covariates]))


def deviations_of(entries: Sequence[Entry], correlations: Floats, sds: Floats) -> Deviations | None:
    """None if all are normal."""
    classes, shapes = len(sds), list[list[Moments]]()
    for _, section, place in entries:
        with located(place):
            given = Given({"skewness": section.skewness or [0.0], "kurtosis": section.kurtosis}, classes)
            kurtosis = given.by_class("kurtosis").tolist() if section.kurtosis else [None] * classes
            shapes.append(list(zip(given.by_class("skewness").tolist(), kurtosis, strict=True)))
            for shape in filter(any, shapes[-1]):
                Shape.of(*shape)
    if not any(any(shape) for own in shapes for shape in own):
        return None
    with located(PLACE):
        return Deviations.of([entry.name for entry in entries], list(zip(*shapes, strict=True)), correlations, sds)
