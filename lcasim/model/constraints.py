"""Constraints that users write, and the parameters that they pick."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lcasim.errors import listing
from lcasim.labels import Label


class ConstraintError(ValueError):
    def __init__(self, constraint: "Constraint", cause: str) -> None:
        super().__init__(f"the constraint {constraint.text} {cause}")
        self.constraint = constraint


class Constraint(NamedTuple):
    """A selector, each of whose parts matches anything if it is empty."""

    text: str  # as it was written
    kind: str
    classes: tuple[int, ...] = ()
    variables: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()
    covariates: tuple[str, ...] = ()
    waves: tuple[int, ...] = ()
    values: tuple[float, ...] = ()  # one, or one for each variable; with none, what it matches is equal

    @property
    def named_classes(self) -> set[int]:
        origins = self.levels if self.kind == "transition" else ()
        return {*self.classes, *(int(level) for level in origins if level.isdecimal())}

    def matches(self, label: Label) -> bool:
        parts: tuple[tuple[Any, ...], ...] = (self.classes, self.variables, self.levels, self.covariates, self.waves)
        return label.kind == self.kind and all(
            not part or own in part for part, own in zip(parts, label[1:], strict=True)
        )


@dataclass
class Restrictions:
    """What some constraints come to, for one class count."""

    fixed: dict[Label, float] = field(default_factory=dict)
    tied_to: dict[Label, Label] = field(default_factory=dict)  # one label stands for each group of equal ones
    sources: dict[Label, Constraint] = field(default_factory=dict)

    @classmethod
    def of(cls, constraints: Sequence[Constraint], labels: Sequence[Label]) -> "Restrictions":
        """Raises ConstraintError."""
        found = cls()
        for constraint in sorted(constraints, key=lambda one: bool(one.values)):
            groups = _by_level(constraint, _matched(constraint, labels))
            for group in groups:
                found.sources |= dict.fromkeys(group, constraint)
                if constraint.values:
                    found._fix(constraint, group)
                else:
                    found._tie(constraint, group)
        return found

    def _tie(self, constraint: Constraint, group: list[Label]) -> None:
        if len(group) < 2:
            raise ConstraintError(constraint, "matches one parameter, so nothing is equal. Name two or more.")
        merged = {self.tied_to.get(label, label) for label in group}
        members = [*group, *(label for label, first in self.tied_to.items() if first in merged)]
        self.tied_to |= dict.fromkeys(members, group[0])

    def _fix(self, constraint: Constraint, group: list[Label]) -> None:
        by_variable = dict(zip(constraint.variables, constraint.values, strict=False))
        for label in group:
            value = by_variable[str(label.variable)] if len(constraint.values) > 1 else constraint.values[0]
            first = self.tied_to.get(label)
            for member in [label, *(other for other, own in self.tied_to.items() if own == first)]:
                if self.fixed.setdefault(member, value) != value:
                    raise ConstraintError(constraint, f"contradicts another, which gives {self.fixed[member]:g}.")


def _matched(constraint: Constraint, labels: Sequence[Label]) -> list[Label]:
    matched = list(filter(constraint.matches, labels))
    lost = [name for name in constraint.variables if all(label.variable != name for label in matched)]
    if not matched or lost:
        alike = [label for label in labels if label.kind == constraint.kind]
        choices = f"Its kinds are {_distinct(label.kind for label in labels)}."
        if alike:
            parts = zip(("class", *Label._fields[2:]), list(zip(*alike, strict=True))[1:], strict=True)
            known = (f"{name} {_distinct(values)}" for name, values in parts if any(values))
            choices = f"For that kind it has: {'; '.join(known)}."
        subject = f" for {listing(lost)}" if matched else ""
        raise ConstraintError(constraint, f"matches no parameter of the model{subject}. {choices}")
    return matched


def _by_level(constraint: Constraint, matched: list[Label]) -> list[list[Label]]:
    """Unless it names levels, a selector takes an item's probabilities or thresholds one level at a time."""
    if constraint.levels or constraint.kind not in ("probability", "threshold", "outcome_mean"):
        return [matched]
    levels: dict[str | None, list[str | None]] = {}
    for label in matched:
        if label.level not in levels.setdefault(label.variable, []):
            levels[label.variable].append(label.level)
    if constraint.kind == "probability" and all(len(own) == 2 for own in levels.values()):
        return [[label for label in matched if label.level == levels[label.variable][1]]]
    ranks = range(max(map(len, levels.values())))
    if constraint.values and len(ranks) > 1:
        raise ConstraintError(constraint, "matches several levels of an item. Add the level.")
    return [[label for label in matched if levels[label.variable].index(label.level) == rank] for rank in ranks]


def _distinct(values: Iterable[object]) -> str:
    return listing(value for value in dict.fromkeys(values) if value is not None)
