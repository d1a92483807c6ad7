"""A fitted model as a study's model block."""

from typing import Any

from lcasim.analysis.pilot.estimated import filled
from lcasim.analysis.pilot.names import PlainNames
from lcasim.mixture.model import Model
from lcasim.model.constraints import Constraint
from lcasim.model.specification import Effects, Specification
from lcasim.model.variables import Variables
from lcasim.study.model_block import ModelSection


def shared_keys(whole: Specification, names: PlainNames) -> dict[str, Any]:
    """Those that a population has too."""
    keys: dict[str, Any] = {}
    if growth := whole.traits.growth:
        times = [names[time] if isinstance(time, str) else time for time in growth.times]
        keys["growth"] = {"of": names.of(growth.waves), "times": times, "shape": growth.shape}
    if whole.waves:
        keys["waves"] = list(map(names.of, whole.waves.indicators))
    if whole.attributes:
        keys["attributes"] = {names[name]: names.of(items) for name, items in whole.attributes.items}
        keys["rule"] = whole.attributes.rule
    return keys


def model_block(model: Model, names: PlainNames, generated: Variables) -> dict[str, Any]:
    """`generated` are the population's variables, whose levels have other names. Defaults are left out."""
    whole, traits = model.whole, model.whole.traits
    keys: dict[str, Any] = shared_keys(whole, names) | {
        "traits": {names[name]: names.of(indicators) for name, indicators in traits.factors},
        "loadings": traits.loadings,
        "trait_variances": traits.variances,
        "trait_covariances": traits.covariances,
        "improper": traits.improper,
        "class_on": names.of(whole.class_on),
        "direct": _effects(whole.direct, names),
        "slopes": _effects(whole.slopes, names),
        "variances": whole.variances,
        "covariances": whole.covariances,
        "outcomes": names.of(whole.outcomes),
        **dict(whole.options),
    }
    if traits.intercepts == "equal":
        keys["intercepts"] = "equal"
    if whole.outcomes and whole.outcome_variances != whole.variances:
        keys["outcome_variances"] = whole.outcome_variances
    if traits.growth:
        keys["growth"]["random"] = list(traits.growth.random)
        keys["residuals"] = "constant" if traits.growth.constant_residuals else "by_wave"
    if waves := whole.waves:
        keys |= {"measurement": waves.measurement, "transitions": waves.transitions}
        keys["transitions_on"] = names.of(waves.transitions_on)
    if later := model.later:
        keys |= {"method": later.method, "assignment": later.assignment, "standard_errors": later.standard_errors}
    for constraint in whole.constraints:
        key = "fix" if constraint.values else "equal"
        keys.setdefault(key, []).append(_selector(constraint, whole, names, generated))
    return {key: value for key, value in filled(keys).items() if value != ModelSection.model_fields[key].default}


def _effects(effects: Effects, names: PlainNames) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for covariate, target in effects:
        found.setdefault(names[covariate], []).append(names[target])
    return found


def _selector(constraint: Constraint, whole: Specification, names: PlainNames, generated: Variables) -> dict[str, Any]:
    renamed = {}
    if not constraint.kind.startswith("transition"):  # whose levels are classes
        renamed = dict(names)
        for item in whole.variables.items:
            if item.name in constraint.variables or not constraint.variables:
                renamed |= zip(item.levels, generated.named[names[item.name]].levels, strict=False)
    return filled(
        {
            "kind": constraint.kind,
            "class": list(constraint.classes),
            "variable": names.of(constraint.variables),
            "level": [renamed.get(level, level) for level in constraint.levels],
            "covariate": names.of(constraint.covariates),
            "wave": list(constraint.waves),
            "value": list(constraint.values),
        }
    )
