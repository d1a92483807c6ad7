"""The parameter table: every number of a model by name, as a formula in the free parameters.

Sharing, `fix` and `equal` are settled here, so that families and latent structures only ask for what they need.
"""

from collections.abc import Hashable, Mapping, Sequence
from enum import Enum
from math import log as scalar_log
from typing import NamedTuple

from lcasim.formulas.functions import LOGIT_BOUND, bounded, exp, log, probability
from lcasim.formulas.graph import Formula, Graph, Value, are_same, total
from lcasim.labels import Label
from lcasim.model.constraints import ConstraintError, Restrictions
from lcasim.model.scales import scale_position
from lcasim.model.variables import Variables


class Link(Enum):
    """From the optimiser's coordinate to a parameter in standard units. Each has the most that a step may move it."""

    IDENTITY = float("inf")
    BOUNDED = 2.0  # a logit or a log rate, within the logit bound
    SQUARE = 1.0  # at least 0
    ROOT = 0.9  # of a variance, whose bound is where this is 0
    ANGLE = 0.7  # a probability


class Start(NamedTuple):
    """In the optimiser's coordinates, except that an angle's `first` and `centre` are logits."""

    first: Value = 0.0  # the deterministic start
    centre: Value = 0.0  # random starts lie evenly around this,
    spread: float = 0.0  # and this far to either side
    measure: str | None = None  # they also add this measure's standard value in a case drawn for the class


class Free(NamedTuple):
    label: Label  # the first that asked for it
    link: Link
    start: Start


class Parameter(NamedTuple):
    standard: Value  # for the likelihood
    user: Value  # in the data's own units


class Reported(NamedTuple):
    value: Value
    shown: bool  # a hidden row is there for when the classes are renumbered


_NO_START = Start()
_LEAST_VALUES = {Link.SQUARE: "at least 0", Link.ANGLE: "from 0 to 1"}


class ParameterTable:
    """For a model, with its `restrictions`; or for a population, whose values are all `known`."""

    def __init__(
        self, variables: Variables, restrictions: Restrictions | None = None, known: Mapping[Label, float] | None = None
    ) -> None:
        self.graph, self.variables, self.known = Graph(), variables, known
        self.free: list[Free] = []
        self.redundant: list[list[int]] = []  # adding a constant to all of a group changes nothing
        self.reported: dict[Label, Reported] = {}
        self.settings: dict[Hashable, int] = {}  # positions of the inputs that follow the centres and spreads
        self._restrictions = restrictions or Restrictions()
        self._made: dict[Hashable, tuple[Parameter, Value, Value]] = {}
        self._asked: set[Label] = set()

    @property
    def parameter_count(self) -> int:
        return len(self.free) - len(self.redundant)

    def centre(self, name: str) -> Value:
        return self.graph.input(scale_position(self.variables, name)) if self.known is None else 0.0

    def spread(self, name: str) -> Value:
        place = len(self.variables.position) + scale_position(self.variables, name)
        return self.graph.input(place) if self.known is None else 1.0

    def standard_zero(self, covariate: str) -> Value:
        """Where a covariate's 0 lies in standard units."""
        return -self.centre(covariate) / self.spread(covariate)

    def setting(self, key: Hashable) -> Formula:
        """An input that says how to report, such as whether a class is the reference."""
        return self.graph.input(self.settings.setdefault(key, 2 * len(self.variables.position) + len(self.settings)))

    def is_restricted(self, label: Label) -> bool:
        return label in self._restrictions.sources

    def restricts(self, prefix: str) -> bool:
        """Whether a constraint reaches any kind that starts like this."""
        return any(label.kind.startswith(prefix) for label in self._restrictions.sources)

    def is_settled(self, label: Label, shared: Hashable = None) -> bool:
        """Whether asking for this parameter would add no free one."""
        return self._fixed(label) is not None or self._key(label, shared) in self._made

    def constrained_value(self, label: Label) -> Value | None:
        """What a constraint has made it so far, in the data's own units."""
        tied = self._made.get(self._restrictions.tied_to.get(label))
        return self._restrictions.fixed.get(label, tied and tied[0].user)

    def refusal(self, label: Label, reason: str) -> ConstraintError:
        """Of the constraint that reaches this parameter."""
        return ConstraintError(self._restrictions.sources[label], f"cannot be met, as {reason}")

    def report(self, label: Label, value: Value, shown: bool = True) -> None:
        self.reported[label] = Reported(value, shown)

    def coordinate(self, label: Label, start: Start = _NO_START, link: Link = Link.IDENTITY) -> Value:
        """A new free parameter, in standard units. No constraint reaches it."""
        x = self.graph.parameter(len(self.free))
        self.free.append(Free(label, link, start))
        if link is Link.SQUARE:
            return x * x
        return bounded(x) if link is Link.BOUNDED else probability(x) if link is Link.ANGLE else x

    def parameter(
        self,
        label: Label,
        start: Start = _NO_START,
        link: Link = Link.IDENTITY,
        *,
        shift: Value = 0.0,
        scale: Value = 1.0,
        shared: Hashable = None,
        fixed: float | None = None,
        logged: bool = False,
    ) -> Parameter:
        """A parameter that users read as shift + scale * standard or, if `logged`, as the exponential of that.

        Unless a constraint says otherwise, it is `fixed` at a value, or is one with all others `shared` by that key.
        """
        self._asked.add(label)
        key, value = self._key(label, shared), self._fixed(label)
        if value is not None:
            self._check_range(label, value, Link.SQUARE if logged or label.kind.endswith("variance") else link)
        elif key not in self._made and fixed is not None:
            value = fixed
        if value is not None:
            found = Parameter(((_floored_log(value) if logged else value) - shift) / scale, value)
        elif key in self._made:
            found, own_shift, own_scale = self._made[key]
            if not (are_same(shift, own_shift) and are_same(scale, own_scale)):
                found = found._replace(standard=(own_shift - shift + own_scale * found.standard) / scale)
        else:
            standard = self.coordinate(label, start, link)
            found = Parameter(standard, exp(shift + scale * standard) if logged else shift + scale * standard)
        if self._fixed(label) is None:
            self._made.setdefault(key, (found, shift, scale))
        self.report(label, found.user)
        return found

    def define(self, label: Label, value: Value, shared: Hashable = None) -> None:
        """Settle a parameter as a formula in `coordinate`s. Others can then share it or be tied to it."""
        self._asked.add(label)
        self._made[self._key(label, shared)] = Parameter(value, value), 0.0, 1.0
        self.report(label, value)

    def distribution(
        self, labels: Sequence[Label], spread: float, tilt: Value = 0.0, shared: Hashable = None
    ) -> list[Value]:
        """Probabilities that sum to 1. They break a stick: each free one takes a part of what is left.

        The first start leans to the later ones by the logit `tilt`, and random ones move each angle by up to `spread`.
        """
        self._asked.update(labels)
        found: dict[Label, Value] = {}
        groups: dict[Hashable, list[Label]] = {}
        for rank, label in enumerate(labels):
            key = self._key(label, shared and (shared, rank))
            if (value := self._fixed(label)) is not None:
                self._check_range(label, value, Link.ANGLE)
                found[label] = value
            elif key in self._made:
                found[label] = self._made[key][0].user
            else:
                groups.setdefault(key, []).append(label)
        stick, left = 1 - total(found.values()), len(labels) - len(found)
        if self.known is None and not isinstance(stick, Formula) and (stick < -1e-9 or (stick > 1e-6 and not left)):
            culprit = self._restrictions.sources[next(filter(self.is_restricted, labels))]
            raise ConstraintError(culprit, f"makes probabilities sum to {1 - stick:g}, and they must sum to 1.")
        for key, members in sorted(groups.items(), key=lambda group: not self.is_restricted(group[1][0])):
            part, left = stick, left - len(members)
            if left:
                even = scalar_log(len(members) / left)
                angle = self.coordinate(members[0], Start(even - tilt, even, spread), Link.ANGLE)
                part, stick = stick * angle, stick * (1 - angle)
            found |= dict.fromkeys(members, part / len(members))
            self._made[key] = Parameter(found[members[0]], found[members[0]]), 0.0, 1.0
        return [found[label] for label in labels]

    def check_restrictions(self) -> None:
        for label, constraint in self._restrictions.sources.items():
            if label not in self._asked:
                own = dict.fromkeys(one.kind for one in self._asked if one.variable == label.variable)
                kinds = sorted(own.keys() & {one.kind for one, row in self.reported.items() if row.shown})
                remedy = f"Constrain {' or '.join(kinds)} instead." if kinds else "Remove it."
                raise ConstraintError(
                    constraint, f"cannot be met, as in this model others decide that figure. {remedy}"
                )

    def _fixed(self, label: Label) -> float | None:
        return self._restrictions.fixed.get(label) if self.known is None else self.known.get(label, 0.0)

    def _key(self, label: Label, shared: Hashable) -> Hashable:
        return self._restrictions.tied_to.get(label) or shared or label

    def _check_range(self, label: Label, value: float, link: Link) -> None:
        limited = link in _LEAST_VALUES and self.known is None and label.kind not in _UNLIMITED_KINDS
        if limited and (value < 0 or (link is Link.ANGLE and value > 1)):
            raise self.refusal(label, f"a {label.kind} is {_LEAST_VALUES[link]}. Correct the value.")


_UNLIMITED_KINDS = ("threshold", "covariance", "trait_covariance")


def _floored_log(value: float) -> float:
    return float(log(value)) if value > 0 else -2 * LOGIT_BOUND
