"""Which cases are fitted, and why each of the others is left out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lcasim.analysis.assemble import DESIGN_OPTIONS, Assembled
from lcasim.arrays import Flags, Integers
from lcasim.errors import InputError, listing
from lcasim.mixture.model import Model
from lcasim.model.dataset import Dataset
from lcasim.model.scales import Scales
from lcasim.model.specification import Specification


class Exclusions(NamedTuple):
    reasons: list[str]
    reason_of: Integers  # for each case, the first that applies; -1 if it is used

    @property
    def used(self) -> Flags:
        return self.reason_of < 0

    def column(self) -> pa.Array:
        return pa.array(self.reasons, pa.string()).take(pa.array(self.reason_of, mask=self.used))

    def counts(self) -> dict[str, int]:
        counts = np.bincount(self.reason_of[~self.used], minlength=len(self.reasons)).tolist()
        return {reason: count for reason, count in zip(self.reasons, counts, strict=True) if count}


def exclusions(source: Assembled, specifications: Sequence[Specification]) -> Exclusions:
    """Models are compared on the cases that all of them can use."""
    reasons: list[str] = []
    reason_of = np.full(len(source.data), -1)
    for reason, cases in _reasons(source, specifications):
        if reason not in reasons:
            reasons.append(reason)
        reason_of[cases & (reason_of < 0)] = reasons.index(reason)
    return Exclusions(reasons, reason_of)


def _reasons(source: Assembled, specifications: Sequence[Specification]) -> Iterator[tuple[str, Flags]]:
    for option, name in source.roles.single.items():
        if option in DESIGN_OPTIONS:
            yield f"{name} is missing", source.read.columns[name].is_missing
    yield "its frequency is 0", source.data.frequencies == 0
    for variables in dict.fromkeys(specification.variables for specification in specifications):
        own = source.data.columns(variables)
        yield "every indicator is missing", ~own.answered
        for name, columns in variables.predictors:
            yield f"{name} is missing", np.isnan(own.values(columns[0]))


def lost_in_later_steps(data: Dataset, models: Sequence[Model]) -> list[int]:
    """How many rows lack a covariate, for each set of later variables of which some do."""
    sets = dict.fromkeys(model.later.specification.variables for model in models if model.later)
    return [count for own in sets if (count := int(np.count_nonzero(~data.columns(own).has_covariates)))]


def check_cases(where: str, data: Dataset, model: Model, classes: int) -> None:
    """Refuses data on which a step cannot be fitted."""
    steps = [model.first, model.later.specification] if model.later else [model.first]
    for specification in steps:
        own = data.columns(specification.variables)
        own = own.cases(own.has_covariates)
        if own.n <= classes or not own.weights.any():
            count = own.n if own.weights.any() else 0
            raise InputError(f"{where}: {count} usable cases are too few for {classes} classes. Check the data.")
        for name in specification.variables.named:
            if np.isnan(own.values(name)).all():
                raise InputError(f"{where}: {name} is missing in all the usable rows. Leave it out.")
        for names in _covariate_sets(specification):
            _check_covariates(where, own.columns(own.variables.only(names)))
    if data.design and data.design.clusters is not None and len(np.unique(data.design.clusters)) < 2:
        raise InputError(f"{where}: the usable rows are all in one cluster, which gives no standard errors.")


def _covariate_sets(specification: Specification) -> set[tuple[str, ...]]:
    """Those that stand together in one regression."""
    targets = [*specification.variables.named, *specification.traits.indicators]
    sets = {specification.class_on, *(tuple(specification.covariates_of(target)) for target in targets)}
    if specification.waves:
        sets.add(specification.waves.transitions_on)
    return sets - {()}


def _check_covariates(where: str, data: Dataset) -> None:
    standard = Scales.of(data).standard_covariates(data.covariates)
    standard -= standard.mean(axis=0)
    values, vectors = np.linalg.eigh(standard.T @ standard / len(standard))
    if values[0] < 1e-10:
        names = listing(np.array(data.variables.covariates)[np.abs(vectors[:, 0]) > 1e-4])
        raise InputError(
            f"{where}: in the usable rows, these covariates are constant or collinear: {names}. Leave one out."
        )
