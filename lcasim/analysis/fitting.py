"""`lcasim.fit`: from a user's data to a comparison of models."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from lcasim.analysis.assemble import Assembled, reference_levels
from lcasim.analysis.blocks import Block, model_blocks
from lcasim.analysis.cases import Exclusions, check_cases, exclusions, lost_in_later_steps
from lcasim.analysis.long_form import wide_block, widened
from lcasim.analysis.memberships import check_id
from lcasim.analysis.model_fit import ModelFit, model_fit
from lcasim.analysis.request import OPTIONS, Request, one_of
from lcasim.analysis.results import FitResults, NestedPair
from lcasim.analysis.roles import Roles, mentioned, roles_in
from lcasim.analysis.waves import with_shared_levels, with_stand_ins
from lcasim.arrays import Floats
from lcasim.data.columns import ReadData
from lcasim.data.file import open_data
from lcasim.errors import InputError
from lcasim.estimation.budget import thorough_starts
from lcasim.inference.solution import Solution
from lcasim.mixture.model import Model
from lcasim.mixture.nesting import Nesting, nesting
from lcasim.model.dataset import Dataset
from lcasim.progress import progress_bar
from lcasim.selection.comparison import compare_class_counts
from lcasim.selection.nested import nested_test
from lcasim.selection.plan import Plan
from lcasim.study.naming import Catalogue

MAX_BOOTSTRAP_CASES = 10_000_000

_warn = logging.getLogger("lcasim").warning


def fit(data: Any, *, progress: bool = False, **options: Any) -> FitResults:
    """Fit mixture models to your own data. Raises InputError if the arguments or the data are wrong or in doubt.

    Args:
        data: A path, an Arrow table, a data frame or a mapping of columns.
        progress: Whether to show a progress bar.
        **options: Those that `ReadingOptions` describes, and these:
    """
    request = Request.of(options)
    blocks, reference = model_blocks(request), request.reference_class
    plan = request.plan()  # so that a wrong option is refused before a large file is read
    source, blocks = _read(data, request, blocks)
    catalogue = Catalogue(source.data.variables, tuple(source.roles.outcomes), source.columns_for)
    resolved = [block.model(catalogue, plan.classes) for block in blocks]
    models = list({model.name: model for model in resolved}.values())  # options that change nothing repeat a model
    counts = [count for model in models for count in model.class_counts(plan.classes)]
    choose = one_of("--choose", str(request.choose), [*plan.selectors, *map(str, counts)])
    if reference and reference > max(counts):
        raise InputError(f"--reference {reference}: no model has so many classes. Give one up to {max(counts)}.")

    source = replace(source, data=with_stand_ins(source.data, [model.whole for model in models]))
    left_out = exclusions(source, [model.first for model in models])
    cases = source.data if left_out.used.all() else source.data.cases(left_out.used)
    _check(source, left_out, cases, models, plan)
    entries = []
    with threadpool_limits(1), progress_bar(len(counts), "fitting" if progress else None, "fit", delay=1) as bar:
        for model in models:
            for entry in _fit_model(model, cases, plan, request):
                entries.append(entry)
                bar.update()
        nested = list(_nested_pairs(entries, plan))
    return FitResults(request, source, left_out, plan, choose, entries, nested)


fit.__doc__ = "\n            ".join(
    [(fit.__doc__ or "").rstrip(), *(f"{name}: {option.text}" for name, option in OPTIONS.items())]
)


def _read(data: Any, request: Request, blocks: list[Block]) -> tuple[Assembled, list[Block]]:
    """In long form, the blocks are rewritten for the wide data."""
    file = open_data(data, mentioned(request, blocks), request.reading)
    roles = roles_in(file, request, blocks)
    check_id(roles.single.get("id"))
    rows, wide = file.read(roles.readings()), None
    if time := roles.single.get("time"):
        wide = widened(file, rows, roles, blocks)
        blocks = [wide_block(file, block, wide, time) for block in blocks]
    else:
        rows = with_shared_levels(file, rows, blocks)
        _note_repeated_ids(rows, roles)
    references = reference_levels(rows, roles, request.reference_levels)
    return Assembled.of(file, rows, roles, references, wide), blocks


def _note_repeated_ids(rows: ReadData, roles: Roles) -> None:
    if "id" not in roles.single or "cluster" in roles.single:
        return
    ids = rows.columns[roles.single["id"]]
    if len(ids.numbers) < rows.rows - ids.missing:
        _warn(
            f"{rows.rows:,} rows share {len(ids.numbers):,} values of {ids.name}, and each row is fitted as a case of "
            f"its own. For repeated measures add --time, and for cases that belong together --cluster {ids.name}."
        )


def _check(source: Assembled, left_out: Exclusions, cases: Dataset, models: Sequence[Model], plan: Plan) -> None:
    total = f"{len(source.data):,} {'cases' if source.wide else 'rows'}"
    for reason, count in left_out.counts().items():
        _warn("Left out: %s of %s, where %s.", f"{count:,}", total, reason)
    for count in lost_in_later_steps(cases, models):
        _warn("Left out of the later step: %s of %s, where a covariate is missing.", f"{count:,}", total)
    for model in models:
        check_cases(source.read.where, cases, model, model.class_counts(plan.classes)[-1])
    if "blrt" in plan.tests and cases.n > MAX_BOOTSTRAP_CASES:
        raise InputError(
            f"--tests blrt: the limit is {MAX_BOOTSTRAP_CASES:,} cases, and there are {cases.n:,}. Use lmr."
        )


def _fit_model(model: Model, data: Dataset, plan: Plan, request: Request) -> Iterator[ModelFit]:
    own = data.columns(model.first.variables).usable_cases()
    plan = replace(plan, automatic_starts=thorough_starts(model.first, len(own), "blrt" in plan.tests))
    for candidate in compare_class_counts(model, own, plan, str(request.seed), _by_falling_share):
        yield model_fit(model, candidate, data, request.reference_class)


def _by_falling_share(solution: Solution) -> Floats:
    numbers = np.arange(1, solution.mixture.classes + 1)
    return -numbers[:, None] * solution.shares[:, None]


def _nested_pairs(entries: Sequence[ModelFit], plan: Plan) -> Iterator[NestedPair]:
    for smaller, larger in permutations(entries, 2):
        adds_parameters = smaller.classes == larger.classes and smaller.row["parameters"] < larger.row["parameters"]
        if adds_parameters and nesting(smaller.model.first, larger.model.first) in (Nesting.INSIDE, Nesting.AT_A_BOUND):
            result = nested_test(smaller.candidate, larger.candidate, plan.for_model(larger.model))
            yield NestedPair(smaller, larger, result)
