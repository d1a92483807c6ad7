"""How well the parameters were recovered: one sheet for the effects, and one for each other kind."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from lcasim.families import FAMILIES
from lcasim.report.layout import Row, factor_names, own_column
from lcasim.report.sheet import Sheet
from lcasim.report.study_sheets import MCSE_NOTE, Column, with_errors
from lcasim.summary.measures import HEADLINE_KINDS, parameter_name

_SUBJECTS = {
    "share": "class shares",
    "transition": "transition probabilities",
    "guess": "guessing",
    "slip": "slipping",
    "mastery": "mastery",
    **{kind: title.lower() for family in FAMILIES.values() for kind, title in family.titles.items()},
}
# What every model has, or what repeats another kind in other units. These give way where room is short.
ROUTINE_KINDS = (
    *(kind for family in FAMILIES.values() for kind in family.titles),
    *("threshold", "class_intercept", "transition_intercept", "outcome_variance"),
)
_COLUMNS = [
    Column("replications", "reps", 0),
    Column("true_value", "true", 3),
    Column("mean", "mean", 3),
    Column("bias", "bias", 3),
    Column("empirical_se", "empirical SE", 3),
    Column("rmse", "RMSE", 3),
    Column("with_se", "with SE", 0),
    Column("model_se", "model SE", 3),
    Column("coverage", "coverage", 1),
    Column("power", "power", 1),
]


class Group(NamedTuple):
    subject: str
    table: pa.Table
    is_routine: bool = False


def recovery_groups(table: pa.Table) -> Iterator[Group]:
    """A parameter that is always fixed at its true value is left out."""
    always_fixed = pc.equal(table[own_column(table, "fixed")], pc.max_element_wise(table["replications"], 1))
    is_right = pc.less(pc.abs(table["bias"]), 1e-9).fill_null(True)
    table = table.filter(pc.invert(pc.and_(always_fixed, is_right)))
    kinds = table["kind"].unique().to_pylist()
    if any(kind in HEADLINE_KINDS for kind in kinds):
        yield Group("effects", table.filter(pc.is_in(table["kind"], pa.array(HEADLINE_KINDS))))
    for kind in sorted(kinds, key=lambda kind: kind in ROUTINE_KINDS):
        if kind not in HEADLINE_KINDS:
            subject = _SUBJECTS.get(kind, f"{kind.replace('_', ' ')}s")
            yield Group(subject, table.filter(pc.equal(table["kind"], kind)), kind in ROUTINE_KINDS)


def recovery_sheet(group: Group, brief: bool = False) -> Sheet:
    """A `brief` one leaves out the standard errors, so that it fits a terminal."""
    table = group.table
    parameter, with_se = own_column(table, "parameter"), own_column(table, "with_se")
    rows = list(_rows(table, parameter, with_se))
    hidden = ["empirical_se", "model_se"] if brief else []
    if not table["true_value"].null_count:
        hidden.append("mean")  # it is the true value plus the bias
    note = f"Coverage is of 95% intervals. {MCSE_NOTE}"
    if all(row[with_se] == row["replications"] for row in rows):
        hidden.append("with_se")
    else:
        note += " The figures after 'with SE' rest on that many replications."
    columns = [column._replace(name=own_column(table, column.name)) for column in _COLUMNS if column.name not in hidden]
    name = f"recovery-{group.subject.replace(' ', '-')}"
    stub = [*factor_names(table), parameter, "model"]
    return with_errors(Sheet(name, f"Recovery of {group.subject}", stub, note), rows, columns)


def _rows(table: pa.Table, parameter: str, with_se: str) -> Iterator[Row]:
    """Within a condition, the models' rows for a parameter are together."""
    factors, wave, fixed = factor_names(table), own_column(table, "wave"), own_column(table, "fixed")
    for _, condition in groupby(table.to_pylist(), lambda row: [row[name] for name in factors]):
        by_parameter = defaultdict(list)
        for row in condition:
            by_parameter[parameter_name(row, wave)].append(row)
        for name, rows in by_parameter.items():
            for row in rows:
                yield row | {parameter: name, with_se: row["replications"] - row["without_se"] - row[fixed]}
