"""The results of fitting a user's data."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lcasim.analysis.assemble import Assembled
from lcasim.analysis.cases import Exclusions
from lcasim.analysis.memberships import posterior_tables, save_classes
from lcasim.analysis.model_fit import ModelFit, label_row
from lcasim.analysis.request import Request
from lcasim.columns import DATA_FITS, DATA_TESTS, DIFFERENCES, ESTIMATES, PARAMETER
from lcasim.errors import LcasimError
from lcasim.inference.wald import pairwise_differences
from lcasim.selection.criteria import CRITERIA
from lcasim.selection.nested import NestedResult
from lcasim.selection.plan import Plan, column
from lcasim.selection.residuals import bivariate_residuals

MOST_COVARIANCES = 3000  # estimates, whose matrix grows with the square of this
_RESIDUALS = pa.schema({"variable": pa.string(), "other": pa.string(), "residual": pa.float64()})


class NestedPair(NamedTuple):
    smaller: ModelFit
    larger: ModelFit
    result: NestedResult


@dataclass(frozen=True)
class FitResults:
    """What `lcasim.fit` returns. Its tables are Arrow tables, the same that `write_fit` saves."""

    request: Request
    source: Assembled
    left_out: Exclusions
    plan: Plan
    choose: str
    entries: list[ModelFit]  # by model, then class count
    nested: list[NestedPair]

    @cached_property
    def fits(self) -> pa.Table:
        return pa.Table.from_pylist([entry.row for entry in self.entries], DATA_FITS)

    @cached_property
    def estimates(self) -> pa.Table:
        rows = [
            entry.table_row(label, estimate=value, se=error)
            for entry in self.entries
            for label, value, error in (entry.estimates.rows() if entry.estimates else ())
        ]
        return _with_value_labels(pa.Table.from_pylist(rows, ESTIMATES), self.source)

    @cached_property
    def tests(self) -> pa.Table:
        """Each fit's Wald tests, and the likelihood ratio tests `against` the models nested in it."""
        rows = [entry.row | test._asdict() for entry in self.entries for test in entry.tests]
        for smaller, larger, result in self.nested:
            rows.append(larger.row | {"test": "nested", "against": smaller.model.name} | result._asdict())
        return pa.Table.from_pylist(rows, DATA_TESTS)

    @cached_property
    def differences(self) -> pa.Table:
        """Between each two classes' outcome means, with Holm's adjustment."""
        rows = [
            entry.table_row(one.label, estimate=one.estimate, se=one.se, p=one.p, holm_p=one.holm_p)
            for entry in self.entries
            for one in (pairwise_differences(entry.estimates) if entry.estimates else ())
        ]
        return pa.Table.from_pylist(rows, DIFFERENCES)

    @cached_property
    def covariance(self) -> pa.Table:
        """Of the chosen model's estimates that have a standard error. Column e3 belongs to the third row."""
        estimates = self.chosen.estimates if self.chosen else None
        rows = np.flatnonzero(~np.isnan(estimates.errors)) if estimates else np.zeros(0, int)
        if estimates is None or not 0 < len(rows) <= MOST_COVARIANCES:
            return pa.schema(PARAMETER).empty_table()
        matrix = estimates.covariance(rows)
        np.fill_diagonal(matrix, estimates.errors[rows] ** 2)  # shares also carry the covariates' sampling error
        labels = pa.Table.from_pylist([label_row(estimates.labels[row]) for row in rows], pa.schema(PARAMETER))
        names = [*labels.column_names, *(f"e{number}" for number in range(1, len(rows) + 1))]
        return pa.table([*labels.columns, *matrix], names)

    @property
    def posteriors(self) -> pa.Table:
        return pa.concat_tables(self.posterior_parts())

    def posterior_parts(self) -> Iterator[pa.Table]:
        """The posteriors table, a fit and a wave at a time."""
        fits = [(entry.model, entry.classes, entry.solution) for entry in self.entries]
        return posterior_tables(self.source, self.left_out, fits)

    @cached_property
    def residuals(self) -> pa.Table:
        """The chosen model's bivariate residuals, largest first."""
        solution = self.chosen.solution if self.chosen else None
        matrix = bivariate_residuals(solution) if solution else None
        if solution is None or matrix is None:
            return _RESIDUALS.empty_table()
        names = np.array(list(solution.data.variables.named), str)
        first, second = np.triu_indices(len(matrix), 1)
        values = matrix[first, second]
        order = np.argsort(-values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
        return pa.table([names[first[order]], names[second[order]], values[order]], schema=_RESIDUALS)

    def save(self, path: str | Path) -> None:
        """Write the input with the chosen model's class and posteriors added.

        Args:
            path: A file ending in .csv, .xlsx, .sav, .dta or .parquet. Only one that lcasim wrote is replaced.
        """
        if self.chosen is None or self.chosen.solution is None:
            raise LcasimError(f"{path} was not written, because no model was chosen. Try fewer classes.")
        save_classes(self.source, self.chosen.solution, self.left_out, Path(path))

    @property
    def has_several_models(self) -> bool:
        return self.entries[0].model is not self.entries[-1].model

    @cached_property
    def comparable(self) -> list[list[ModelFit]]:
        """The groups of fits whose likelihoods are of the same variables, so that a criterion can compare them."""
        return _grouped(self.entries, lambda entry: entry.model.first.variables.responses)

    def rivals_of(self, entry: ModelFit) -> list[ModelFit]:
        return next(group for group in self.comparable if entry in group)

    def choices(self, selector: str) -> list[ModelFit]:
        """A criterion's choice in each comparable group, or a test's choice for each model."""
        chosen = []
        groups = self.comparable if selector in CRITERIA else _grouped(self.entries, lambda entry: entry.model.name)
        for group in groups:
            values = np.array([[entry.row.get(column(selector)) for entry in group]], float)
            (position,) = self.plan.choose(selector, values, np.array([[entry.row["converged"] for entry in group]]))
            if position >= 0 and not np.isnan(values).all():
                chosen.append(group[position])
        return chosen

    @cached_property
    def chosen(self) -> ModelFit | None:
        """By `choose`. Where that leaves several models, BIC decides among those comparable with the first."""
        if self.choose.isdecimal():
            left = [entry for entry in self.entries if entry.classes == int(self.choose) and entry.row["converged"]]
        else:
            left = self.choices(self.choose)
        if not left:
            return None
        rivals = self.rivals_of(left[0])
        return min((entry for entry in left if entry in rivals), key=lambda entry: entry.row["bic"])


def _with_value_labels(estimates: pa.Table, source: Assembled) -> pa.Table:
    """Only if the file has any."""
    if not any(column.value_labels for column in source.read.columns.values()):
        return estimates
    of_levels, of_covariates = [], []
    for row in estimates.to_pylist():
        is_class = row["kind"] == "outcome_difference"
        of_levels.append(None if is_class else source.value_label(row["variable"], row["level"]))
        of_covariates.append(source.covariate_labels.get(row["covariate"]))
    estimates = estimates.append_column("level_label", pa.array(of_levels, pa.string()))
    return estimates.append_column("covariate_label", pa.array(of_covariates, pa.string()))


def _grouped(entries: Sequence[ModelFit], key: Callable[[ModelFit], Hashable]) -> list[list[ModelFit]]:
    groups: dict[Hashable, list[ModelFit]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return list(groups.values())
