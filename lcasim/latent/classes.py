"""Class membership, and transitions between the classes of successive waves."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from lcasim.formulas.functions import dot, log, log_sum_exp, softmax
from lcasim.formulas.graph import Value, total
from lcasim.labels import Label
from lcasim.model.parameters import Link, ParameterTable, Start
from lcasim.model.specification import Specification, Waves

_LOGIT_SPREAD = 0.85
_ANGLE_SPREAD = 0.6  # for two classes
_STAYING = 1.5  # the logit by which starts favour staying in a class


class Choice(NamedTuple):
    """The probabilities of the classes: shares, or a multinomial logit in standardised covariates."""

    intercepts: list[Value]
    slopes: dict[str, list[Value]]
    shares: list[Value] | None = None

    def probabilities(self, covariates: Mapping[str, Value]) -> list[Value]:
        return self.shares or softmax(self.logits(covariates))

    def log_probabilities(self, covariates: Mapping[str, Value]) -> list[Value]:
        if self.shares:
            return [log(share) for share in self.shares]
        logits = self.logits(covariates)
        return [logit - log_sum_exp(logits) for logit in logits]

    def logits(self, covariates: Mapping[str, Value]) -> list[Value]:
        return [
            intercept + total(slopes[c] * covariates[name] for name, slopes in self.slopes.items())
            for c, intercept in enumerate(self.intercepts)
        ]


def of_reference(table: ParameterTable, values: Sequence[Value], wave: int = 0) -> Value:
    """The value in the class that is reported last."""
    if table.known is not None or len(values) == 1:
        return values[-1]
    return dot([table.setting(("reference", wave, c)) for c in range(len(values))], values)


def declare_membership(table: ParameterTable, specification: Specification, classes: int) -> Choice:
    """With covariates, the shares are left for `inference` to average over the cases."""
    shares = [Label("share", c) for c in range(1, classes + 1)]
    intercepts = [Label("class_intercept", c) for c in range(1, classes + 1)]
    if specification.class_on or any(map(table.is_restricted, intercepts)):
        slopes = {
            name: _coefficients(table, [one._replace(kind="class_slope", covariate=name) for one in intercepts])
            for name in specification.class_on
        }
        choice = Choice(_coefficients(table, intercepts, slopes, Start(spread=_LOGIT_SPREAD)), slopes)
        choice = choice if slopes else choice._replace(shares=choice.probabilities({}))
    else:
        choice = _from_shares(table.distribution(shares, _ANGLE_SPREAD * (2 / classes) ** 0.5))
    for c, label in enumerate(shares):
        table.report(label, choice.shares[c] if choice.shares else 0.0)
    _report_logits(table, choice, intercepts, "class_slope", shown=not specification.attributes or bool(choice.slopes))
    return choice


def declare_transitions(
    table: ParameterTable, waves: Waves, classes: int, typical: Mapping[str, Value]
) -> list[list[Choice]]:
    """For each step and each class of origin. Probabilities are reported at `typical` covariates."""
    steps, numbers = [], range(1, classes + 1)
    for wave in range(2, len(waves.indicators) + 1):
        step = None if waves.transitions == "equal" else wave
        slopes = {
            name: _coefficients(
                table, [Label("transition_slope", c, None, None, name, wave) for c in numbers], step=step
            )
            for name in waves.transitions_on
        }
        rows = []
        for origin in numbers:
            labels = [Label("transition", c, None, str(origin), None, wave) for c in numbers]
            if slopes:
                logits = [label._replace(kind="transition_intercept") for label in labels]
                row = Choice(_coefficients(table, logits, slopes, Start(spread=_LOGIT_SPREAD), step, origin), slopes)
                _report_logits(table, row, logits, "transition_slope")
            else:  # staying takes the first part of the stick
                order = sorted(labels, key=lambda label: label.class_number != origin)
                found = table.distribution(order, _ANGLE_SPREAD, -_STAYING / 2, ("transition", origin, step))
                row = _from_shares([found[order.index(label)] for label in labels])
            for label, value in zip(labels, row.probabilities(typical), strict=True):
                table.report(label, value)
            rows.append(row)
        steps.append(rows)
    return steps


def _from_shares(shares: list[Value]) -> Choice:
    return Choice([log(share) for share in shares], {}, shares)


def _coefficients(
    table: ParameterTable,
    labels: list[Label],
    slopes: Mapping[str, list[Value]] = {},
    start: Start = Start(),  # noqa: B008 (a tuple cannot change)
    step: Hashable = None,
    favoured: int | None = None,
) -> list[Value]:
    """One for each class. The search is quicker with all free, so the last is 0 only where constraints need it."""
    kind, covariate = labels[0].kind, labels[0].covariate
    anchored, first, values = table.restricts(kind.split("_")[0]), len(table.free), []
    for c, label in enumerate(labels):
        lift = _STAYING * (label.class_number == favoured)
        parameter = table.parameter(
            label,
            Start(lift, lift, start.spread),
            Link.BOUNDED,
            shift=total(own[c] * table.standard_zero(name) for name, own in slopes.items()),
            scale=1 / table.spread(covariate) if covariate else 1.0,
            shared=(label._replace(wave=None), step),
            fixed=0.0 if anchored and label is labels[-1] else None,
        )
        values.append(parameter.standard)
    if not anchored and len(table.free) > first:
        table.redundant.append(list(range(first, len(table.free))))
    return values


def _report_logits(
    table: ParameterTable, choice: Choice, labels: list[Label], slope_kind: str, shown: bool = True
) -> None:
    """Against the last class, and where the covariates are 0."""
    wave = (labels[0].wave or 1) - 1
    rows = [(labels, choice.logits({name: table.standard_zero(name) for name in choice.slopes}))]
    for name, slopes in choice.slopes.items():
        named = [label._replace(kind=slope_kind, level=None, covariate=name) for label in labels]
        rows.append((named, [slope / table.spread(name) for slope in slopes]))
    for named, values in rows:
        reference = of_reference(table, values, wave) if shown else values[-1]
        for label, value in zip(named, values, strict=True):
            table.report(label, value - reference, shown and label is not named[-1])
