"""The covariance matrix of a class's random traits.

A proper one is L L', with L lower triangular and free, so that a variance of 0 is an ordinary maximum. Where an entry
of the matrix is already settled, by a constraint or by another class, L's entry follows from it instead.
"""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from lcasim.formulas.functions import dot, sqrt
from lcasim.formulas.graph import Value, is_zero, total
from lcasim.labels import Label
from lcasim.latent.trait_scales import TraitScale, anchors
from lcasim.model.parameters import Link, Parameter, ParameterTable, Start
from lcasim.model.specification import Specification

Matrix = dict[str, dict[str, Value]]

_ROOT_START = Start(0.6, 0.6, 0.25)


class TraitCovariance(NamedTuple):
    """In standard units, in which a trait that is not random still moves with those that it carries."""

    matrix: Matrix
    root: dict[str, list[Value]]  # each trait's weights on independent standard normals


class _Entry(NamedTuple):
    label: Label
    shared: Hashable
    fixed: float | None


class CovarianceBuilder:
    def __init__(self, table: ParameterTable, specification: Specification, scales: Mapping[str, TraitScale]) -> None:
        self._table, self._specification, self._scales = table, specification, scales
        self._names = specification.traits.random
        self._first_rows: dict[Hashable, list[Parameter]] = {}

    def declare(self, c: int, is_last: bool) -> TraitCovariance:
        names, traits = self._names, self._specification.traits
        rows: dict[str, list[Parameter]] = {}  # of L
        matrix: Matrix = {name: {} for name in names}
        for name, scale in self._scales.items():
            carried = [
                total(weight * rows[other][k].user for other, weight in scale.carry.items()) for k in range(len(names))
            ]
            rows[name] = [Parameter(-shift / scale.unit, 0.0) for shift in carried]
            if name in names:
                entries = {other: self._entry(name, other, c, is_last) for other in names[: names.index(name) + 1]}
                own = self._row(name, entries, rows, carried)
                rows[name][: len(own)] = own
                for other, entry in entries.items():
                    matrix[name][other] = matrix[other][name] = self._table.reported[entry.label].value
                    self._table.report(entry.label, matrix[name][other], other == name or traits.covariances != "zero")
        root = {name: [cell.standard for cell in row] for name, row in rows.items()}
        if traits.improper or traits.variances != traits.covariances != "zero" or self._table.restricts("trait_"):
            return TraitCovariance(self._standardised(matrix), root)
        return TraitCovariance({a: {b: dot(root[a], root[b]) for b in root} for a in root}, root)

    def _entry(self, name: str, other: str, c: int, is_last: bool) -> _Entry:
        traits = self._specification.traits
        if other == name:
            where = anchors(self._specification, name).unit_variance
            label, sharing = Label("trait_variance", c, name), str(traits.variances)
            fixed = 1.0 if where == "every" or (where == "last" and is_last) else None
        else:
            label = covariance_label(self._specification, name, other, c)
            sharing = traits.covariances
            fixed = 0.0 if sharing == "zero" else None
            if any(is_zero(self._table.constrained_value(Label("trait_variance", c, one))) for one in (name, other)):
                return _Entry(label, label, 0.0)  # what does not vary cannot covary
        return _Entry(label, label if sharing == "varying" else label._replace(class_number=None), fixed)

    def _row(
        self, name: str, entries: dict[str, _Entry], rows: dict[str, list[Parameter]], carried: list[Value]
    ) -> list[Parameter]:
        """One trait's row of L, up to the diagonal. Its variance and covariances are put in the table on the way."""
        table, unit, improper = self._table, self._scales[name].unit, self._specification.traits.improper
        settled: dict[str, Value] = {}
        for other, (label, shared, fixed) in entries.items():
            if improper or fixed is not None or table.is_settled(label, shared):
                start = Start(0.4, 0.4, 0.2) if other == name else Start()
                scale = unit * self._scales[other].unit
                settled[other] = table.parameter(label, start, scale=scale, shared=shared, fixed=fixed).user
        key = tuple(entry.shared for entry in entries.values())
        if key in self._first_rows and not table.restricts("trait_") and table.known is None:
            return self._first_rows[key]

        row: list[Parameter] = []
        for k, (other, entry) in enumerate(entries.items()):
            earlier = [cell.user for cell in (row if other == name else rows[other][:k])]
            explained = dot([cell.user for cell in row], earlier)
            left = settled[name] - total(cell.user * cell.user for cell in row) if name in settled else None
            if other in settled:
                rest = settled[other] - explained
                value = sqrt(rest) if other == name else 0.0 if is_zero(rest) else _divided(rest, rows[other][k].user)
            elif left is not None:  # a partial correlation
                value = sqrt(left) * (2 * table.coordinate(entry.label, Start(spread=0.3), Link.ANGLE) - 1)
            else:
                standard = table.coordinate(
                    entry.label,
                    _ROOT_START if other == name else Start(),
                    Link.ROOT if other == name else Link.IDENTITY,
                )
                row.append(Parameter(standard, carried[k] + unit * standard))
            if len(row) == k:
                row.append(Parameter((value - carried[k]) / unit, value))
            if other not in settled:
                table.define(
                    entry.label, explained + row[k].user * (row if other == name else rows[other])[k].user, entry.shared
                )
        self._first_rows[key] = row
        return row

    def _standardised(self, matrix: Matrix) -> Matrix:
        weights = {
            name: {other: (float(other == name) - scale.carry.get(other, 0.0)) / scale.unit for other in matrix}
            for name, scale in self._scales.items()
        }
        return {
            a: {b: total(weights[a][u] * weights[b][v] * matrix[u][v] for u in matrix for v in matrix) for b in weights}
            for a in weights
        }


def covariance_label(specification: Specification, one: str, other: str, c: int) -> Label:
    """The lower growth term, or the factor that was named first, is the variable."""
    traits = specification.traits
    order = [*(traits.growth.terms if traits.growth else ()), *dict(traits.factors)]
    first, second = sorted((one, other), key=order.index)
    return Label("trait_covariance", c, first, second)


def _divided(value: Value, divisor: Value) -> Value:
    return 0.0 if is_zero(divisor) else value / divisor
