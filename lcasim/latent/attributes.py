"""Diagnostic classification: each class is a profile of mastered attributes, and mastery never harms an answer."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import TypeAlias

import numpy as np

from lcasim.arrays import Flags
from lcasim.errors import listing
from lcasim.formulas.functions import logistic, logit, maximum
from lcasim.formulas.graph import Value, total
from lcasim.labels import Label
from lcasim.model.parameters import Link, ParameterTable, Start
from lcasim.model.specification import Attributes

MAX_ATTRIBUTES = 10

Mastered: TypeAlias = tuple[str, ...]

_LOW = Start(-1.4, -1.4, 0.5)  # a probability near 0.2
_LEAST_GAIN = Start(-0.7, -0.7, 0.5)


def profiles(attributes: Attributes) -> Flags:
    """(classes, attributes): the classes count in binary from none mastered, with the first attribute slowest."""
    count = len(attributes.items)
    return (np.arange(2**count)[:, None] >> np.arange(count)[::-1]) % 2 == 1


def needed_by(attributes: Attributes, item: str) -> Mastered:
    return tuple(name for name, items in attributes.items if item in items)


def mastered_by_class(attributes: Attributes, item: str) -> list[Mastered]:
    """Of the attributes that the item needs."""
    names = np.array([name for name, _ in attributes.items], object)
    needed = needed_by(attributes, item)
    return [tuple(name for name in names[profile] if name in needed) for profile in profiles(attributes)]


def subsets(names: Mastered) -> Iterator[Mastered]:
    """Smallest first."""
    for size in range(len(names) + 1):
        yield from combinations(names, size)


def declare_item(table: ParameterTable, attributes: Attributes, item: str) -> dict[Mastered, Value]:
    """The probability of a right answer, for each set of the attributes that it needs."""
    needed, rule = needed_by(attributes, item), attributes.rule
    guess = table.parameter(Label("guess", None, item), _LOW, Link.ANGLE).user
    terms = [own for own in subsets(needed) if len(own) == 1 or (own and rule == "lcdm")]
    if rule == "additive" or any(table.is_restricted(_effect_label(item, own)) for own in terms):
        return _by_effects(table, item, guess, needed, terms)
    right: dict[Mastered, Value] = {(): guess}
    for own in list(subsets(needed))[1:]:
        below = guess
        if rule == "lcdm":
            below = maximum([right[fewer] for fewer in combinations(own, len(own) - 1)])
        if own == needed or rule == "dino":
            slip = table.parameter(Label("slip", None, item), Start(-1.0, -1.0, 0.5), Link.ANGLE, scale=1 - below)
            right[own] = 1 - slip.user
        elif rule == "lcdm":
            gain = table.coordinate(_effect_label(item, own), _LEAST_GAIN, Link.ANGLE)
            right[own] = below + (1 - below) * gain
        else:
            right[own] = guess
    return right


def _by_effects(
    table: ParameterTable, item: str, guess: Value, needed: Mastered, terms: list[Mastered]
) -> dict[Mastered, Value]:
    """From effects on the logit. An interaction is at least what keeps mastery from harming."""
    root = (2.8 / len(terms)) ** 0.5
    effects = dict[Mastered, Value]()
    gains = dict[Mastered, Value]()
    for own in subsets(needed):
        gains[own] = total(effects.get(part, 0.0) for part in subsets(own))
        if own in terms:
            least = maximum([gains[fewer] for fewer in combinations(own, len(own) - 1)]) - gains[own]
            effects[own] = table.parameter(
                _effect_label(item, own), Start(root, root, 0.4), Link.SQUARE, shift=least
            ).user
            gains[own] = gains[own] + effects[own]
    return {own: logistic(logit(guess) + gain) if own else guess for own, gain in gains.items()}


def _effect_label(item: str, attributes: Mastered) -> Label:
    return Label("attribute_effect", None, item, "*".join(attributes))


def report_item(table: ParameterTable, attributes: Attributes, item: str, right: Mapping[Mastered, Value]) -> None:
    """Guessing, slipping and, where the rule has them, the main effects and interactions on the logit."""
    needed = needed_by(attributes, item)
    table.report(Label("guess", None, item), right[()])
    table.report(Label("slip", None, item), 1 - right[needed])
    for own in list(subsets(needed))[1:]:
        effect = total((-1) ** (len(own) - len(part)) * logit(right[part]) for part in subsets(own))
        shown = attributes.rule == "lcdm" or (attributes.rule == "additive" and len(own) == 1)
        table.report(_effect_label(item, own), effect, shown)


def unidentified_by(attributes: Attributes) -> str | None:
    """Why a Q-matrix cannot identify its model, by conditions that are necessary (Gu and Xu 2019, 2021)."""
    items = {name: set(own) for name, own in attributes.items}
    if len(items) > 1:
        for first, second in combinations(items, 2):
            if items[first] == items[second]:
                return f"{first} and {second} have the same items. Merge them, or add items that tell them apart."
    conjunctive = attributes.rule in ("dina", "dino")
    least = 3 if conjunctive or len(items) == 1 else 2
    if scarce := [name for name, own in items.items() if len(own) < least]:
        return f"each attribute needs at least {least} items, and {listing(scarce)} has fewer. Add items."
    alone = {own[0] for item in set().union(*items.values()) if len(own := needed_by(attributes, item)) == 1}
    if conjunctive and (lacking := [name for name in items if name not in alone]):
        return f"under {attributes.rule}, each attribute needs an item of its own. Add one for {listing(lacking)}."
    return None
