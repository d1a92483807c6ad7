"""A format 1 model's labels, in the order in which its estimates were stored, with their true values."""

from collections.abc import Iterator
from itertools import combinations, product
from math import log
from typing import Any, TypeAlias

from lcasim.labels import Label
from lcasim.store.format1.population import Population, expanded

Truths: TypeAlias = Iterator[tuple[Label, float]]

_LOGIT_BOUND = 15.0


def true_values(population: Population, model: dict[str, Any]) -> Truths:
    groups = population.dummies | {column: [column] for column in population.columns}

    def columns(texts: list[str]) -> set[str]:
        return {column for name in expanded(texts, groups) for column in groups[name]}

    chosen = set(expanded(model["outcomes"], population.outcomes))
    indicators = [name for name in population.responses if name not in population.outcomes]
    outcomes = [name for name in population.outcomes if name in chosen]
    direct = {
        pair
        for key, targets in model["direct"].items()
        for pair in product(columns([key]), expanded(targets, indicators + outcomes))
    }
    covary = model["covariances"] != "zero"

    shares = population.shares(with_covariates=bool(columns(model["class_on"])))
    yield from ((Label("share", c), share) for c, share in enumerate(shares.tolist(), 1))
    if model["method"] == "one_step":
        yield from _membership(population, columns(model["class_on"]))
        yield from _responses(population, indicators + outcomes, direct, covary)
    else:
        yield from _responses(population, indicators, direct, covary)
        yield from _membership(population, columns(model["class_on"]))
        yield from _responses(population, outcomes, direct, covary)


def _membership(population: Population, class_on: set[str]) -> Truths:
    """Without class covariates, the intercepts describe the overall shares."""
    logits = (population.logits if class_on else population.overall_logits).tolist()
    for c in range(population.classes - 1):
        yield Label("class_intercept", c + 1), logits[c] - logits[-1]
        for column, slopes in zip(population.columns, population.slopes.T.tolist(), strict=True):
            if column in class_on:
                yield Label("class_slope", c + 1, covariate=column), slopes[c] - slopes[-1]


def _responses(population: Population, names: list[str], direct: set[tuple[str, str]], covary: bool) -> Truths:
    continuous = [name for name in names if "means" in population.responses[name]]
    yield from _items(population, [name for name in names if name not in continuous], direct)
    yield from _continuous(population, continuous, direct, covary)


def _items(population: Population, items: list[str], direct: set[tuple[str, str]]) -> Truths:
    tables = {(c, item): population.probabilities(item, c) for c in range(population.classes) for item in items}
    for (c, item), table in tables.items():
        if item not in population.outcomes:
            yield from ((Label("probability", c + 1, item, level), p) for level, p in table.items())
        elif len(table) > 2:
            yield from ((Label("outcome_mean", c + 1, item, level), p) for level, p in table.items())
        else:
            yield Label("outcome_mean", c + 1, item), list(table.values())[1]
    for (c, item), table in tables.items():
        if len(table) == 2 and item not in population.outcomes:
            lower, higher = map(_floored_log, table.values())
            yield Label("threshold", c + 1, item), min(max(lower - higher, -_LOGIT_BOUND), _LOGIT_BOUND)
    for item in items:
        _, *higher_levels = tables[0, item]
        for (steps, level), column in product(enumerate(higher_levels, 1), population.columns):
            if (column, item) in direct:
                label = Label("direct", None, item, level if len(higher_levels) > 1 else None, column)
                yield label, population.direct(item, column, steps)


def _continuous(population: Population, names: list[str], direct: set[tuple[str, str]], covary: bool) -> Truths:
    prefix = {name: "outcome_" if name in population.outcomes else "" for name in names}
    for c, name in product(range(population.classes), names):
        yield Label(f"{prefix[name]}mean", c + 1, name), population.responses[name]["means"][c]
    for name, column in product(names, population.columns):
        if (column, name) in direct:
            yield Label("direct", None, name, None, column), population.direct(name, column)
    for c in range(population.classes):
        for name in names:
            yield Label(f"{prefix[name]}variance", c + 1, name), population.covariance(name, name, c)
        for first, second in combinations([name for name in names if covary and not prefix[name]], 2):
            yield Label("covariance", c + 1, first, second), population.covariance(first, second, c)


def _floored_log(value: float) -> float:
    return log(max(value, 1e-300))
