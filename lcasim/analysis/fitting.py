"""`lcasim.fit`: from a user's data to a comparison of models."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from lcasim.analysis.assemble import assemble
from lcasim.analysis.request import Request
from lcasim.analysis.results import POSTERIOR_COLUMNS, FitResults, ModelFit
from lcasim.arrays import Integers
from lcasim.data.columns import Reading
from lcasim.data.file import open_data
from lcasim.data.lists import Names
from lcasim.data.options import ReadingOptions
from lcasim.errors import InputError, listing
from lcasim.estimation.coordinates import Scale
from lcasim.estimation.solution import Solution
from lcasim.mixture.dataset import Dataset
from lcasim.mixture.model import Model
from lcasim.progress import progress_bar
from lcasim.selection.comparison import compare_class_counts
from lcasim.selection.goodness import table_fit
from lcasim.selection.plan import Plan

MAX_BOOTSTRAP_CASES = 10_000_000

_warn = logging.getLogger("lcasim").warning


def fit(
    data: Any,
    *,
    items: Names = (),
    continuous: Names = (),
    classes: int | str | Iterable[int] = "1-4",
    class_on: Names = (),
    direct: Names | Mapping[str, Names] = (),
    variances: Names = "equal",
    covariances: Names = "zero",
    tests: Names = (),
    draws: int | None = None,
    choose: str | int = "bic",
    categorical: Names = (),
    outcomes: Names = (),
    method: str = "one_step",
    assignment: str = "modal",
    weights: str | None = None,
    id: str | None = None,
    starts: int | None = None,
    seed: int = 0,
    progress: bool = False,
    **reading: Any,
) -> FitResults:
    """Fit latent class or profile models to a file, an Arrow table or a data frame.

    The arguments are the options of `lcasim fit`. `reading` takes those that say how to read the data, which
    `ReadingOptions` describes. Raises InputError if the arguments or the data are wrong or in doubt.
    """
    request = Request(
        items, continuous, classes, class_on, direct, variances, covariances, tests, draws, choose,
        categorical, outcomes, method, assignment, weights, starts,
    )  # fmt: skip
    request.plan(cells=0)  # so that a wrong option is refused before a large file is read
    file = open_data(data, [*request.mentioned(), id or ()], ReadingOptions(**reading))
    roles = request.roles(file)
    id = file.column(id) if id else None
    if id and (id in POSTERIOR_COLUMNS or re.fullmatch(r"p\d+", id)):
        raise InputError(f"--id {id}: the posteriors table has a column of that name. Rename the column.")
    if id in roles.readings():
        raise InputError(f"--id {id}: that column is in the model. Give it one role.")
    source = assemble(file.read(roles.readings() | ({id: Reading.IDENTIFIERS} if id else {})), roles)
    ids = {id: source.read.columns[id].row_identifiers()} if id else {}
    models = request.models(file, roles, source)
    del file  # which holds a text file's whole text

    plan = request.plan(len(source.data) * (len(roles.items) + len(roles.continuous)))
    _check_cases(source.read.where, source.data, models[0], plan)
    entries = []
    with (
        threadpool_limits(1),
        progress_bar(len(models) * len(plan.classes), "fitting" if progress else None, "fit", delay=1) as bar,
    ):
        for model in models:
            for entry in _fit_model(model, source.data, plan, seed):
                entries.append(entry)
                bar.update()
    return FitResults(source, plan, str(choose).lower(), entries, ids)


def _fit_model(model: Model, data: Dataset, plan: Plan, seed: int) -> Iterator[ModelFit]:
    own = data.columns(model.first.variables)
    for candidate in compare_class_counts(model.first, own.usable_cases(), plan, str(seed), _by_falling_share):
        solution = candidate.solution
        estimates, problems = candidate.estimates(model, data, at_means=True)
        if solution and solution.shares.min() * solution.data.n < 1.5:
            problems.append("a class holds a single case, which may be an outlier or an error in the data")
        goodness = table_fit(solution) if solution else None
        row = {"model": model.name} | candidate.row(problems) | (goodness._asdict() if goodness else {})
        yield ModelFit(model, row, solution, estimates, own.usable)


def _by_falling_share(solution: Solution) -> Integers:
    return np.argsort(-solution.shares, kind="stable")


def _check_cases(where: str, data: Dataset, model: Model, plan: Plan) -> None:
    """Say which rows each step leaves out, and refuse data on which a step cannot be fitted."""
    kept = data.weights > 0
    steps = {"the fit": model.first}
    if model.later:
        steps = {"step 1": model.first, "the later step": model.later.specification}
    for step, specification in steps.items():
        own = data.columns(specification.variables)
        no_covariate = kept & np.isnan(own.covariates).any(axis=1)
        lacking = {
            "a covariate is missing": no_covariate,
            "every answer is missing": kept & ~own.usable & ~no_covariate,
        }
        for reason, rows in lacking.items():
            if rows.any():
                _warn("Left out of %s: %s of %s rows, where %s.", step, f"{rows.sum():,}", f"{len(rows):,}", reason)
        kept = kept & own.usable
        if (count := data.weights[kept].sum()) <= plan.classes[-1]:
            raise InputError(
                f"{where}: {count:g} usable cases are too few for {plan.classes[-1]} classes. Check the data."
            )
        _check_covariates(where, own.cases(kept))
    if "blrt" in plan.tests and data.n > MAX_BOOTSTRAP_CASES:
        raise InputError(
            f"--tests blrt: the limit is {MAX_BOOTSTRAP_CASES:,} cases, and there are {data.n:,}. Use lmr."
        )


def _check_covariates(where: str, data: Dataset) -> None:
    if not data.variables.covariates:
        return
    standard = Scale.of(data.covariates, data.weights).standardised(data.covariates)
    values, vectors = np.linalg.eigh(standard.T @ standard / len(standard))
    if values[0] < 1e-10:
        names = listing(np.array(data.variables.covariates)[np.abs(vectors[:, 0]) > 1e-4])
        raise InputError(
            f"{where}: in the usable rows, these covariates are constant or collinear: {names}. Leave one out."
        )
