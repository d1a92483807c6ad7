"""A study's design in words."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from lcasim.errors import listing
from lcasim.families import FAMILIES
from lcasim.model.specification import Specification
from lcasim.report.layout import level_text
from lcasim.report.model_words import describe_model, describe_structure
from lcasim.report.sheet import counted
from lcasim.selection.plan import Plan
from lcasim.study.condition import Condition
from lcasim.study.document import dump
from lcasim.study.study import Study

_MOST_FORMS = 4
_TESTS = {"lmr": "the Lo-Mendell-Rubin test", "blrt": "the bootstrap likelihood ratio test"}
_RULES = {
    "first_nonsignificant": "stop at the first class count that is not significantly better than one fewer",
    "last_significant": "choose the largest class count that is significantly better than one fewer",
}


def describe(study: Study) -> Iterator[tuple[str, str]]:
    """Terms and their sentences. A point on which conditions differ gets each of its forms."""
    conditions = study.conditions
    each = counted(study.replications, "replication")
    yield "Runs", f"{counted(len(conditions), 'condition')}, each with {each}, from seed {study.seed}."
    for factor in study.factors:
        yield f"Factor {factor.name}", f"{listing(_level(name, value) for name, value in factor.levels)}."
    yield "Population", _forms(map(_population, conditions))
    models = [model for condition in conditions for model in condition.models]
    for name in dict.fromkeys(model.name for model in models):
        yield name, _forms(describe_model(model) for model in models if model.name == name)
    for name, function in dict.fromkeys(analysis[:2] for one in conditions for analysis in one.analyses):
        yield name, f"What the hook {function} returns."
    if models:
        yield "Enumeration", _forms(_enumeration(condition) for condition in conditions if condition.models)


def _level(name: Any, value: Any) -> str:
    written = dump(value, inline=True)
    return level_text(name) if name in (value, written) else f"{name} ({written[:60]})"


def _forms(descriptions: Iterable[Iterator[str]]) -> str:
    distinct = list(dict.fromkeys(map(" ".join, descriptions)))
    text = " Or: ".join(distinct[:_MOST_FORMS])
    return f"{text} And {len(distinct) - _MOST_FORMS} more forms." if len(distinct) > _MOST_FORMS else text


def _population(condition: Condition) -> Iterator[str]:
    population, specification = condition.population, condition.population.specification
    indicators = [population.variables.named[name] for name in specification.indicators]
    kinds = Counter(FAMILIES[variable.family].noun(variable) for variable in indicators)
    measured = " and ".join(counted(count, f"{kind} indicator") for kind, count in kinds.items())
    yield f"{counted(population.classes, 'class')}, measured by {measured}."
    yield from describe_structure(specification)
    for name in specification.variables.covariates:
        targets = _targets(name, specification)
        if targets or not (specification.traits.growth and name in specification.traits.growth.times):
            yield f"The covariate {name} affects {listing(targets) or 'nothing'}."
    if specification.outcomes:
        yield f"Distal outcomes: {listing(specification.outcomes)}."
    remarks = {
        "The covariates are correlated.": population.copula is not None,
        "Some residuals or traits are not normal.": population.residuals or population.traits,
        "Some answers are missing completely at random.": any(not one.slopes for one in population.missing.values()),
        "Some answers are missing by a logistic regression.": any(one.slopes for one in population.missing.values()),
        f"The hook {condition.transform} then changes the data; true values are from before it.": condition.transform,
        "Cases drop out over the waves.": population.dropout,
    }
    yield from (remark for remark, applies in remarks.items() if applies)


def _targets(covariate: str, specification: Specification) -> list[str]:
    targets = []
    if covariate in specification.class_on:
        targets.append("class membership")
    if specification.waves and covariate in specification.waves.transitions_on:
        targets.append("transitions")
    others = [*specification.variables.named, *specification.traits.indicators]
    return targets + [name for name in others if covariate in specification.covariates_of(name)]


def _enumeration(condition: Condition) -> Iterator[str]:
    free = [model for model in condition.models if not model.first.attributes]
    for model in condition.models:
        counts = model.class_counts(condition.plan.classes)
        if model not in free:
            yield f"The attributes of {model.name} fix its class count at {counts[0]}."
        elif counts != condition.plan.classes:
            yield f"The constraints of {model.name} leave it only the class counts {listing(counts)}."
    if free:
        yield from _plan(condition.plan, condition.true_classes)
    for smaller, larger in condition.comparisons:
        yield f"{smaller} is tested against {larger} at the true class count."


def _plan(plan: Plan, true_classes: int) -> Iterator[str]:
    if len(plan.classes) > 1:
        yield f"Class counts {listing(plan.classes)}, compared by information criteria."
    else:
        yield f"Only the class count {plan.classes[0]} is fitted."
    if plan.tests:
        yield f"Tested at {plan.alpha:g} by {' and '.join(_TESTS[test] for test in plan.tests)}."
        yield f"Tests {_RULES[plan.rule]}."
    if true_classes not in plan.classes:
        yield "The true count is not among them, so classification and recovery are not measured."
    fixed = [count for count in plan.classes if plan.fixed_starts(count)]
    if fixed:
        numbers = (f"{counted(plan.starts_for(count).least, 'start')} for {counted(count, 'class')}" for count in fixed)
        yield f"The search uses {listing(numbers)}."
    else:
        yield "Starts are added until the best maximum is reached twice."
