"""Lays a data set out for the kernels, as `kernels.bus` describes."""

from functools import cached_property, lru_cache
from itertools import combinations_with_replacement, pairwise
from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.kernels.bus import PAGE, Nodes
from lcasim.kernels.casewise import Features
from lcasim.kernels.collapse import WEIGHT_GROUPS, Cases, Scratch, collapse_cases
from lcasim.kernels.direct import Effects
from lcasim.kernels.membership import Predictors
from lcasim.kernels.normal import Measures
from lcasim.kernels.patterns import Items
from lcasim.kernels.records import Record
from lcasim.kernels.rows import Rows
from lcasim.mixture.layout import Layout, layout_of
from lcasim.model.dataset import Dataset, distinct_rows
from lcasim.model.scales import Scales
from lcasim.model.specification import Specification

_MOST_BLOCK_ITEMS = 8


class Blocks(NamedTuple):
    items: Record[Items]
    coding: Integers  # (items, 3): each one's block, stride and code for a missing answer
    first_entry: Integers  # (blocks,)
    table_size: int


class Shape(NamedTuple):
    """All that a circuit's work arrays need to know of a data set."""

    blocks: int
    table_size: int
    features: int


class Packed:
    """The records that factors read. Each is made when a factor first asks for it."""

    def __init__(self, specification: Specification, data: Dataset, scales: Scales) -> None:
        self.specification, self.data, self.scales = specification, data, scales
        self.features: dict[object, Record[Features]] = {}  # by the cells that they are for
        self._layout = layout = layout_of(specification)
        self._covariates = scales.standard_covariates(data.covariates)
        self.examples, node_of, self._first_of_pattern = _find_nodes(layout, data)
        self._pages = [np.arange(first, last, PAGE) for first, last in pairwise(self._first_of_pattern)]
        first_of_page = np.concatenate([*self._pages, self._first_of_pattern[-1:]])
        self.nodes = Record(Nodes(first_of_page, np.bincount(node_of, data.weights)))

        columns = [data.variables.position[name] for name in layout.tabled]
        levels = data.variables.category_counts[columns]
        radices = levels + (data.answers.min(axis=0, initial=0) < 0)[columns]
        self.blocks = _plan_blocks(tuple(levels.tolist()), tuple(radices.tolist()), len(data).bit_length())
        self.row_of = np.empty(len(data), np.int32)
        order = np.argsort(node_of.astype(np.min_scalar_type(len(self.examples))), kind="stable")
        coding = np.column_stack([np.array(columns, np.int64), self.blocks.coding])
        self._answers = np.array(data.answers, order="C")
        weights = np.array(data.weights, float)
        self._cases = Record(
            Cases(self._answers, weights, order, node_of, first_of_page, coding, self.blocks.first_entry, self.row_of)
        )
        first_row = np.zeros(len(first_of_page), np.int64)
        shape = len(data), 1 + len(self.blocks.first_entry)
        rows, unsorted = (Rows(np.empty(shape, np.uint32), np.empty(len(data)), first_row) for _ in range(2))
        slots = np.empty(2 << len(data).bit_length(), np.int32)
        edges = np.empty(WEIGHT_GROUPS + 1, np.int64)
        self.rows = Record(rows)
        self._scratch = Record(Scratch(unsorted, slots, np.empty(len(data), np.int32), edges))
        self.row_count = collapse_cases.run(None, self._scratch, self._cases, self.rows)

    @cached_property
    def shape(self) -> Shape:
        features = len(self.measures.fields.feature_columns) if self._layout.normal else 0
        return Shape(len(self.blocks.first_entry), self.blocks.table_size, features)

    @property
    def can_take_other_answers(self) -> bool:
        return not (self._layout.normal or self._layout.casewise)

    def take_answers(self, data: Dataset) -> None:
        """In place, for other answers with the same cells missing."""
        self.data, self._answers[:] = data, data.answers
        self.row_count = collapse_cases.run(None, self._scratch, self._cases, self.rows)
        if self._layout.tilted:
            self.effects.fields.totals[:] = self._tilts_of(slice(None)) @ data.weights

    @cached_property
    def predictors(self) -> Record[Predictors]:
        chosen = [self.data.variables.position[name] for name in self.specification.class_on]
        values = np.ones((len(self.examples), 1 + len(chosen)))
        values[:, 1:] = self._covariates[self.examples][:, chosen]
        return Record(Predictors(values, self.nodes.fields.weights))

    @cached_property
    def effects(self) -> Record[Effects]:
        item, _, covariate = self._effects
        values = self._covariates[self.examples].T[covariate] * (self._answers[self.examples].T[item] >= 0)
        return Record(Effects(np.ascontiguousarray(values), self._tilts_of(slice(None)) @ self.data.weights))

    def tilts_of_rows(self) -> Floats:
        example = np.empty(self.row_count, np.int64)
        example[self.row_of] = np.arange(len(self.row_of))
        return self._tilts_of(example)

    def _tilts_of(self, cases: Integers | slice) -> Floats:
        """(effects, cases): what multiplies each direct effect in the log-likelihood's linear term."""
        item, level, covariate = self._effects
        return self._covariates[cases].T[covariate] * (self._answers[cases].T[item] == level[:, None].astype(np.int8))

    @cached_property
    def _effects(self) -> Integers:
        """(3, effects): the item, level and covariate of each."""
        variables = self.data.variables
        effects = [
            (variables.position[name], level, variables.position[covariate])
            for name in self._layout.tilted
            for level in range(1, len(variables.named[name].levels))
            for covariate in self.specification.covariates_of(name)
        ]
        return np.array(effects).T

    @cached_property
    def measures(self) -> Record[Measures]:
        layout = self._layout
        position = self.data.variables.position
        nodes = len(self.examples)
        values = self.scales.standard_measures(self.data.measures)[self.examples].T[
            [position[y] for y in layout.normal]
        ]
        observed, correlated = ~np.isnan(values), _correlated(layout)
        present = np.ones((len(self._pages), len(values)), bool)
        present[:, :correlated] = observed[:correlated, self._first_of_pattern[:-1]].T

        covariates = self._covariates[self.examples].T[[position[name] for name in layout.normal_predictors]]
        predictors = np.vstack([np.ones(nodes), covariates])
        columns: list[Floats] = [np.where(observed, values, 0), predictors]
        first_of_group, first_predictors = group_edges(layout), []
        for low in first_of_group[:-1]:
            if low < correlated or observed[low].all():
                first_predictors.append(len(values))
            else:  # a lone variable drops out of a case through predictors of its own that are zero there
                first_predictors.append(sum(map(len, columns)))
                columns.append(predictors * observed[low])
        padded = np.zeros((sum(map(len, columns)), nodes + PAGE))
        np.concatenate(columns, out=padded[:, :nodes])
        pattern_of_page = np.repeat([*range(len(self._pages)), -1], [*map(len, self._pages), 1])
        features = _plan_features(first_of_group, tuple(first_predictors), len(predictors))
        return Record(Measures(padded, *features, present, pattern_of_page))


def group_edges(layout: Layout) -> tuple[int, ...]:
    return (0, *range(len(layout.normal_groups[0]), len(layout.normal) + 1))


def _correlated(layout: Layout) -> int:
    return count if (count := len(layout.normal_groups[0])) > 1 else 0


def _find_nodes(layout: Layout, data: Dataset) -> tuple[Integers, Integers, Integers]:
    """A case for each node, each case's node, and the first node of each missing pattern, then their end."""
    position = data.variables.position
    if layout.normal:
        correlated = [position[name] for name in layout.normal[: _correlated(layout)]]
        _, pattern_of = distinct_rows(np.packbits(np.isnan(data.measures[:, correlated]), axis=1))
        examples = np.argsort(pattern_of, kind="stable")
        return examples, np.argsort(examples), np.append(0, np.cumsum(np.bincount(pattern_of)))
    marks = [data.covariates, data.answers[:, [position[name] for name in layout.tilted]] < 0]
    marks += [np.nan_to_num(data.values(name)[:, None], nan=-np.inf) for name in layout.casewise]
    examples, node_of = distinct_rows(np.hstack(marks if data.evidence is None else [*marks, data.evidence]))
    return examples, node_of, np.array([0, len(examples)])


@lru_cache(maxsize=256)
def _plan_blocks(levels: tuple[int, ...], radices: tuple[int, ...], case_bits: int) -> Blocks:
    """Group neighbouring items so that the work on rows and on table entries is least in total."""

    def plan(most_entries: int) -> tuple[Integers, Integers]:
        coding, members = np.zeros((len(radices), 3), np.int64), 0
        sizes: list[int] = []
        for j, radix in enumerate(radices):
            if not sizes or sizes[-1] * radix > most_entries or members == _MOST_BLOCK_ITEMS:
                sizes.append(1)
                members = 0
            coding[j] = len(sizes) - 1, sizes[-1], radix - 1
            sizes[-1] *= radix
            members += 1
        return coding, np.cumsum([PAGE, *sizes])

    plans = [plan(most_entries) for most_entries in (4, 9, 16, 32, 64, 128, 256)]
    coding, edges = min(plans, key=lambda one: len(one[1]) * 2**case_bits + 6 * one[1][-1])
    arrays = np.cumsum([0, *levels]), radices, coding[:, 1], edges[coding[:, 0]]
    items = Items._make(np.array(array, np.uint64) for array in arrays)
    return Blocks(Record(items), coding, edges[:-1].copy(), int(edges[-1]))


@lru_cache(maxsize=64)
def _plan_features(
    first_of_group: tuple[int, ...], first_predictors: tuple[int, ...], predictors: int
) -> tuple[Integers, Integers, Integers]:
    """The predictor_columns, feature_columns and feature_of of `Measures`."""
    predictor_columns = np.add.outer(first_predictors, np.arange(predictors))
    pairs: set[tuple[int, int]] = set()
    for (low, high), columns in zip(pairwise(first_of_group), predictor_columns.tolist(), strict=True):
        pairs.update(combinations_with_replacement([*range(low, high), *columns], 2))
    feature_columns = np.array(sorted(pairs))
    feature_of = np.full((feature_columns.max() + 1,) * 2, -1)
    left, right = feature_columns.T
    feature_of[left, right] = feature_of[right, left] = np.arange(len(pairs))
    return predictor_columns, feature_columns, feature_of
