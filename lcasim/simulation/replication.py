"""One replication: generate a data set, fit every model to it, and record the results."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lcasim.arrays import Floats, Integers
from lcasim.hooks import Analysis, HookError
from lcasim.inference.solution import Solution
from lcasim.mixture.model import Model
from lcasim.mixture.sampling import Sample
from lcasim.model.dataset import Dataset
from lcasim.model.variables import Variables
from lcasim.selection.comparison import Candidate, compare_class_counts
from lcasim.selection.nested import nested_test
from lcasim.simulation.classification import classified, overlaps
from lcasim.simulation.custom import custom_record
from lcasim.simulation.data_tables import NO_CLASS, data_table, dataset_of, true_classes_of
from lcasim.store.records import NamedEstimates, NamedTest, Record
from lcasim.streams import digest
from lcasim.study.condition import Condition

RAISED = "error: "  # begins the problem of a fit that raised
MACHINE_FAULTS = (MemoryError, OSError, ImportError)  # they say nothing about a data set, so they are never results
_UNALIGNED = "no classification or estimates: the transformed table has no true_class to align the classes by"


def replicate(condition: Condition, replication: int, forgiving: bool = True) -> list[Record]:
    """A record for each model and class count. If `forgiving`, an exception fails only that model's fits."""
    run = _Replication(condition, replication)
    records: list[Record] = []
    for model in models_and_hooks(condition):
        try:
            records += list(run.records(model)) if isinstance(model, Model) else [run.analysed(model)]
        except Exception as error:
            if not forgiving or isinstance(error, MACHINE_FAULTS):
                raise
            cause = str(error) if isinstance(error, HookError) else f"{type(error).__name__}: {error}"
            records += failed_records(condition, f"{RAISED}{cause}"[:200], model)
    return records


def failed_records(condition: Condition, problem: str, model: Model | Analysis | None = None) -> list[Record]:
    """Of one model, or of them all."""
    records = []
    for one in [model] if model else models_and_hooks(condition):
        counts = one.class_counts(condition.plan.classes) if isinstance(one, Model) else [None]
        records += [Record(one.name, {"classes": count, "converged": False, "problem": problem}) for count in counts]
    return records


def models_and_hooks(condition: Condition) -> list[Model | Analysis]:
    return [*condition.models, *condition.analyses]


class _Inspected(NamedTuple):
    """A data set, with its true classes and the variables in it that tell a model nothing."""

    data: Dataset
    classes: Integers
    constant: list[str]
    unanswered: list[str]

    @classmethod
    def of(cls, sample: Sample) -> "_Inspected":
        data = sample.data
        names = list(data.variables.named)
        answers = data.answers.T.copy()
        highest = answers.max(axis=1)
        lowest = answers.view(np.uint8).min(axis=1)  # unsigned, missing is the largest
        is_empty = np.concatenate([highest < 0, np.isnan(data.measures).all(axis=0)])
        constant = [names[j] for j in np.flatnonzero(highest == lowest)]
        return cls(data, sample.classes, constant, [names[j] for j in np.flatnonzero(is_empty)])

    def problems(self, variables: Variables) -> list[str]:
        constant = [f"constant item: {name}" for name in self.constant if name in variables.named]
        return constant + [f"no answers: {name}" for name in self.unanswered if name in variables.named]


class _Replication:
    def __init__(self, condition: Condition, number: int) -> None:
        self._condition, self._number = condition, number
        self._first_steps: dict[object, list[Candidate]] = {}
        self._samples: dict[Variables | None, _Inspected] = {}

    def records(self, model: Model) -> Iterator[Record]:
        for candidate in self._candidates(model):
            record = Record(model.name, {})
            problems = self._sample(model).problems(model.first.variables)
            if candidate.solution and candidate.fit.converged and candidate.fit.classes == self._condition.true_classes:
                if self._condition.wants_estimates:
                    problems += self._estimate(record, model, candidate)
                record.tests = [*record.tests, *self._nested_tests(model, candidate)]
                if not self._classify(record, model, candidate.solution):
                    record.estimates = None
                    problems.append(_UNALIGNED)
            record.figures |= candidate.row(problems)
            yield record

    def analysed(self, analysis: Analysis) -> Record:
        returned = self._condition.call_hook(analysis.function, self._table(), self._number, "analyse", analysis.name)
        return custom_record(analysis, returned)

    def _table(self) -> pa.Table:
        if isinstance(self._table_or_error, HookError):
            raise self._table_or_error
        return self._table_or_error

    @cached_property
    def _table_or_error(self) -> pa.Table | HookError:
        """So that a transform is called once, whatever comes of it."""
        try:
            return data_table(self._condition, self._number)
        except HookError as error:
            return error

    def _sample(self, model: Model) -> _Inspected:
        """A transformed table is read for each model, so that a spoilt column fails only those that use it."""
        variables = model.whole.variables if self._condition.transform else None
        if variables not in self._samples:
            if variables is None:
                sample = self._condition.generate(self._number)
            else:
                table, population = self._table(), self._condition.population
                sample = Sample(dataset_of(table, variables, population), true_classes_of(table, population))
            self._samples[variables] = _Inspected.of(sample)
        return self._samples[variables]

    def _true_classes(self, model: Model) -> Integers:
        """(waves, cases), at the model's own waves."""
        first, wave_of = model.first, self._condition.population.specification.wave_of
        waves = first.waves.indicators if first.waves else [first.indicators]
        return self._sample(model).classes[[wave_of.get(names[0], 0) for names in waves]]

    def _candidates(self, model: Model) -> list[Candidate]:
        """Models that share their first step share its fits."""
        shared = model.first, model.starts, model.class_counts(self._condition.plan.classes)
        if shared not in self._first_steps:
            data = self._sample(model).data.columns(model.first.variables)

            def merits(solution: Solution) -> Floats | None:
                comparable = solution.mixture.classes == self._condition.true_classes
                return overlaps(solution, self._true_classes(model)[:, data.usable]) if comparable else None

            key = digest(self._condition.stream_key, self._number)
            candidates = compare_class_counts(model, data.usable_cases(), self._condition.plan, key, merits)
            self._first_steps[shared] = list(candidates)
        return self._first_steps[shared]

    def _classify(self, record: Record, model: Model, solution: Solution) -> bool:
        """Returns whether any case has a true class. One with no answers is still classified, by its prior."""
        true_classes, data = self._true_classes(model), self._sample(model).data
        known = (true_classes != NO_CLASS).all(axis=0)
        if len(solution.data) < len(data) or not known.all():
            data = data.columns(model.first.variables)
            known &= data.has_covariates
            if not known.any():
                return False
            solution, true_classes = solution.on(data.cases(known)), true_classes[:, known]
        figures, record.parts = classified(solution, true_classes)
        record.figures |= figures
        return True

    def _estimate(self, record: Record, model: Model, candidate: Candidate) -> list[str]:
        estimates, tests, problems = candidate.findings(model, self._sample(model).data)
        if estimates and (unanswered := self._sample(model).unanswered):
            estimates = estimates.without([label.variable in unanswered for label in estimates.labels])
        if estimates:
            record.estimates = NamedEstimates(
                estimates.labels, estimates.values, estimates.errors, estimates.at_bound, estimates.fixed
            )
        record.tests = [NamedTest(test.test, test.variable, test.covariate, test.p) for test in tests]
        return problems

    def _nested_tests(self, model: Model, candidate: Candidate) -> Iterator[NamedTest]:
        """Each goes with the larger model, and has the smaller's name as its variable."""
        for smaller in self._condition.models:
            if (smaller.name, model.name) in self._condition.comparisons:
                null = next(one for one in self._candidates(smaller) if one.fit.classes == candidate.fit.classes)
                test = nested_test(null, candidate, self._condition.plan.for_model(model))
                yield NamedTest("nested", smaller.name, None, test.p)
