"""Log densities that are worked out for each case, as formulas."""

from collections.abc import Mapping, Sequence
from math import pi
from typing import NamedTuple

from lcasim.families import FAMILIES
from lcasim.formulas.functions import dot, log, maximum, mixing_exp, mixing_log, mixing_reciprocal
from lcasim.formulas.graph import Value, is_zero, total
from lcasim.mixture.layout import layout_of
from lcasim.mixture.structure import Structure, correlated_groups
from lcasim.model.columns import Answer


class Chain(NamedTuple):
    """The logs of a hidden Markov chain's probabilities."""

    first: list[Value]
    transitions: list[list[list[Value]]]  # by step, origin and destination
    emissions: list[list[Value]]  # by wave and class


def covariates_of(structure: Structure) -> dict[str, Value]:
    return {name: Answer(structure.table.graph, name).standard for name in structure.specification.variables.covariates}


def log_density(structure: Structure, names: Sequence[str], c: int, normals: Sequence[float]) -> Value:
    """Of some responses in a class, at a quadrature point or with the traits integrated out."""
    specification, covariates = structure.specification, covariates_of(structure)
    traits = structure.parts.traits[c].values(covariates, normals)
    regressions = structure.parts.regressions[c]
    shifts = {name: regressions[name].shifts(covariates, traits) for name in names}
    joint = [name for group in correlated_groups(specification) for name in group if name in names]
    if not layout_of(specification).dimensions:
        joint += [name for name in names if set(specification.traits_of[name]) & set(specification.traits.random)]
    terms = [_joint_normal(structure, {name: shifts[name][0] for name in joint}, c)] if joint else []
    for name in (name for name in names if name not in joint):
        variable = specification.variables.named[name]
        own = regressions[name].own
        answer = Answer(structure.table.graph, name)
        family = FAMILIES[variable.family]
        if variable.levels and all(map(is_zero, shifts[name])):
            terms += [answer.equals(r) * log(p) for r, p in enumerate(family.probabilities(own, shifts[name]))]
        else:
            terms.append(family.log_density(own, shifts[name], answer))
    return total(terms)


def chain(structure: Structure, normals: Sequence[float]) -> Chain:
    specification = structure.specification
    parts = structure.parts
    covariates = covariates_of(structure)
    waves = [
        [name for name, own in specification.wave_of.items() if own == wave]
        for wave in range(len(parts.transitions) + 1)
    ]
    return Chain(
        parts.membership.log_probabilities(covariates),
        [[row.log_probabilities(covariates) for row in step] for step in parts.transitions],
        [[log_density(structure, names, c, normals) for c in range(structure.classes)] for names in waves],
    )


def forward_loglik(logs: Chain) -> Value:
    """The sum over all paths, by the forward algorithm. Its cost is linear in the waves."""
    predicted, terms = [mixing_exp(value) for value in logs.first], []
    for wave, emissions in enumerate(logs.emissions):
        peak = maximum(emissions)
        joint = [p * mixing_exp(emission - peak) for p, emission in zip(predicted, emissions, strict=True)]
        terms += [peak, mixing_log(total(joint))]
        if wave < len(logs.transitions):
            scale = mixing_reciprocal(total(joint))
            filtered = [value * scale for value in joint]
            predicted = [dot(filtered, map(mixing_exp, column)) for column in zip(*logs.transitions[wave], strict=True)]
    return total(terms)


def _joint_normal(structure: Structure, shifts: Mapping[str, Value], c: int) -> Value:
    """By conditioning on one answer at a time, as a Kalman filter does, so that missing ones just drop out.

    What the answers share is the traits' deviations from their means or else, under free covariances, the residuals.
    """
    parts, regressions = structure.parts, structure.parts.regressions[c]
    covariance: dict[str, dict[str, Value]]
    by_residuals = bool(parts.covariances[c])
    if by_residuals:
        entries = parts.covariances[c] | {(name, name): regressions[name].own.variance for name in shifts}
        covariance = {a: {b: entries.get((a, b), entries.get((b, a), 0.0)) for b in shifts} for a in shifts}
    else:
        covariance = parts.traits[c].covariance.matrix
    expected, terms = dict.fromkeys(covariance, 0.0), []
    for name, shift in shifts.items():
        own, answer = regressions[name].own, Answer(structure.table.graph, name)
        loadings = {name: 1.0} if by_residuals else regressions[name].loadings
        gains = {a: total(row[b] * loading for b, loading in loadings.items()) for a, row in covariance.items()}
        variance = total(gains[a] * loading for a, loading in loadings.items()) + (
            0.0 if by_residuals else own.variance
        )
        residual = answer.standard - own.mean - shift - total(expected[a] * loading for a, loading in loadings.items())
        precision = answer.answered / variance
        terms.append(answer.answered * log(2 * pi * variance) + precision * (residual * residual))
        expected = {a: value + gains[a] * (precision * residual) for a, value in expected.items()}
        covariance = {
            a: {b: value if is_zero(gains[a]) else value - gains[a] * gains[b] * precision for b, value in row.items()}
            for a, row in covariance.items()
        }
    return -0.5 * total(terms)
