"""The results of fitting a user's data."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from lcasim.analysis.assemble import Assembled
from lcasim.arrays import Flags
from lcasim.columns import DATA_FITS, ESTIMATES, LABEL
from lcasim.estimation.estimates import Estimates
from lcasim.estimation.solution import Solution
from lcasim.mixture.model import Model
from lcasim.selection.criteria import CRITERIA
from lcasim.selection.goodness import bivariate_residuals
from lcasim.selection.plan import Plan, column

POSTERIOR_COLUMNS = ("model", "classes", "row", "class")


@dataclass(frozen=True)
class ModelFit:
    model: Model
    row: dict[str, Any]  # of the fits table
    solution: Solution | None
    estimates: Estimates | None
    used: Flags  # for each row of the input

    @property
    def classes(self) -> int:
        return self.row["classes"]


@dataclass(frozen=True)
class FitResults:
    """What `lcasim.fit` returns. `fits`, `estimates`, `posteriors` and `residuals` are Arrow tables."""

    source: Assembled
    plan: Plan
    choose: str
    entries: list[ModelFit]  # by model, then class count
    ids: dict[str, pa.Array]  # the --id column, if any

    @cached_property
    def fits(self) -> pa.Table:
        return pa.Table.from_pylist([entry.row for entry in self.entries], DATA_FITS)

    @cached_property
    def estimates(self) -> pa.Table:
        rows = [
            {
                "model": entry.model.name,
                "classes": entry.classes,
                "estimate": None if np.isnan(value) else value,
                "se": None if np.isnan(error) else error,
            }
            | {field.name: part for field, part in zip(LABEL, label, strict=True)}
            for entry in self.entries
            if entry.estimates
            for label, value, error in entry.estimates.rows()
        ]
        return pa.Table.from_pylist(rows, ESTIMATES)

    @property
    def posteriors(self) -> pa.Table:
        return pa.concat_tables(self.posterior_parts())

    def posterior_parts(self) -> Iterator[pa.Table]:
        """The posteriors table, a fit at a time. Rows that a fit left out are null."""
        for entry in self.entries:
            rows, solution = len(entry.used), entry.solution
            chances = np.full((self.plan.classes[-1], rows), np.nan)
            if solution:
                chances[: entry.classes, entry.used] = solution.posteriors
            yield pa.table(
                {
                    "model": pa.repeat(entry.model.name, rows),
                    "classes": np.full(rows, entry.classes),
                    "row": np.arange(1, rows + 1),
                    **self.ids,
                    "class": pa.array(chances[: entry.classes].argmax(axis=0) + 1, mask=np.isnan(chances[0])),
                    **{f"p{c}": pa.array(p, mask=np.isnan(p)) for c, p in enumerate(chances, 1)},
                }
            )

    @cached_property
    def residuals(self) -> pa.Table:
        """The chosen model's bivariate residuals, largest first."""
        solution = self.chosen.solution if self.chosen else None
        matrix = bivariate_residuals(solution) if solution else None
        names = np.array(solution.data.variables.responses if solution else (), str)
        first, second = np.triu_indices(0 if matrix is None else len(matrix), 1)
        values = np.zeros(0) if matrix is None else matrix[first, second]
        order = np.argsort(-values, kind="stable")
        return pa.table({"variable": names[first[order]], "other": names[second[order]], "residual": values[order]})

    @property
    def has_several_models(self) -> bool:
        return len(self.entries) > len(self.plan.classes)

    def choices(self, selector: str) -> list[ModelFit]:
        """A criterion's choice among all the fits, or a test's choice for each model."""
        shape = (1, -1) if selector in CRITERIA else (-1, len(self.plan.classes))
        values = np.array([entry.row.get(column(selector)) for entry in self.entries], float).reshape(shape)
        converged = np.array([entry.row["converged"] for entry in self.entries]).reshape(shape)
        positions = self.plan.choose(selector, values, converged)
        return [self.entries[row * values.shape[1] + at] for row, at in enumerate(positions) if at >= 0]

    @cached_property
    def chosen(self) -> ModelFit | None:
        """By `choose`. Where that leaves one fit for each covariance structure, BIC decides among them."""
        if self.choose.isdecimal():
            left = [entry for entry in self.entries if entry.classes == int(self.choose) and entry.row["converged"]]
        else:
            left = self.choices(self.choose)
        return min(left, key=lambda entry: entry.row["bic"], default=None)
