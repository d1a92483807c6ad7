"""One replication: generate a data set, fit every model to it, and record the results."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.inference.solution import Solution
from lcasim.mixture.model import Model
from lcasim.mixture.sampling import Sample
from lcasim.selection.comparison import Candidate, compare_class_counts
from lcasim.selection.nested import nested_test
from lcasim.simulation.classification import classified, overlaps
from lcasim.store.records import NamedEstimates, NamedTest, Record
from lcasim.streams import digest
from lcasim.study.condition import Condition

RAISED = "error: "  # begins the problem of a fit that raised
MACHINE_FAULTS = (MemoryError, OSError, ImportError)  # they say nothing about a data set, so they are never results


def replicate(condition: Condition, replication: int, forgiving: bool = True) -> list[Record]:
    """A record for each model and class count. If `forgiving`, an exception fails only that model's fits."""
    run, records = _Replication(condition, replication), []
    for model in condition.models:
        try:
            records += list(run.records(model))
        except Exception as error:
            if not forgiving or isinstance(error, MACHINE_FAULTS):
                raise
            records += failed_records(condition, f"{RAISED}{type(error).__name__}: {error}"[:200], model)
    return records


def failed_records(condition: Condition, problem: str, model: Model | None = None) -> list[Record]:
    return [
        Record(one.name, {"classes": classes, "converged": False, "problem": problem})
        for one in ([model] if model else condition.models)
        for classes in one.class_counts(condition.plan.classes)
    ]


class _Replication:
    def __init__(self, condition: Condition, number: int) -> None:
        self._condition, self._number = condition, number
        self._first_steps: dict[object, list[Candidate]] = {}

    def records(self, model: Model) -> Iterator[Record]:
        notes = [f"{cause}: {name}" for cause, name in self._oddities if name in model.first.variables.named]
        for candidate in self._candidates(model):
            record, problems = Record(model.name, {}), list(notes)
            if candidate.solution and candidate.fit.converged and candidate.fit.classes == self._condition.true_classes:
                self._classify(record, model, candidate.solution)
                problems += self._estimate(record, model, candidate) if self._condition.wants_estimates else []
                record.tests = [*record.tests, *self._nested_tests(model, candidate)]
            record.figures |= candidate.row(problems)
            yield record

    @cached_property
    def _sample(self) -> Sample:
        return self._condition.generate(self._number)

    @cached_property
    def _oddities(self) -> list[tuple[str, str]]:
        data = self._sample.data
        answers, names = data.answers.T.copy(), list(data.variables.named)
        highest, lowest = answers.max(axis=1), answers.view(np.uint8).min(axis=1)  # unsigned, missing is the largest
        empty = np.concatenate([highest < 0, np.isnan(data.measures).all(axis=0)])
        constant = [("constant item", names[j]) for j in np.flatnonzero(highest == lowest)]
        return constant + [("no answers", names[j]) for j in np.flatnonzero(empty)]

    def _true_classes(self, model: Model) -> Integers:
        """(waves, cases), at the model's own waves."""
        first, wave_of = model.first, self._condition.population.specification.wave_of
        waves = first.waves.indicators if first.waves else [first.indicators]
        return self._sample.classes[[wave_of.get(names[0], 0) for names in waves]]

    def _candidates(self, model: Model) -> list[Candidate]:
        """Models that share their first step share its fits."""
        shared = model.first, model.starts, model.class_counts(self._condition.plan.classes)
        if shared not in self._first_steps:
            data = self._sample.data.columns(model.first.variables)

            def merits(solution: Solution) -> Floats | None:
                comparable = solution.mixture.classes == self._condition.true_classes
                return overlaps(solution, self._true_classes(model)[:, data.usable]) if comparable else None

            key = digest(self._condition.stream_key, self._number)
            self._first_steps[shared] = list(
                compare_class_counts(model, data.usable_cases(), self._condition.plan, key, merits)
            )
        return self._first_steps[shared]

    def _classify(self, record: Record, model: Model, solution: Solution) -> None:
        true_classes = self._true_classes(model)
        if len(solution.data) < len(self._sample.data):  # a case with no answers is still classified, by its prior
            data = self._sample.data.columns(model.first.variables)
            solution, true_classes = solution.on(data.cases(data.has_covariates)), true_classes[:, data.has_covariates]
        figures, record.parts = classified(solution, true_classes)
        record.figures |= figures

    def _estimate(self, record: Record, model: Model, candidate: Candidate) -> list[str]:
        estimates, tests, problems = candidate.findings(model, self._sample.data)
        if estimates and (unanswered := [name for cause, name in self._oddities if cause == "no answers"]):
            estimates = estimates.without([label.variable in unanswered for label in estimates.labels])
        if estimates:
            record.estimates = NamedEstimates(estimates.labels, estimates.values, estimates.errors, estimates.at_bound)
        record.tests = [NamedTest(test.test, test.variable, test.covariate, test.p) for test in tests]
        return problems

    def _nested_tests(self, model: Model, candidate: Candidate) -> Iterator[NamedTest]:
        """Each goes with the larger model, and has the smaller's name as its variable."""
        for smaller in self._condition.models:
            if (smaller.name, model.name) in self._condition.comparisons:
                null = next(one for one in self._candidates(smaller) if one.fit.classes == candidate.fit.classes)
                yield NamedTest(
                    "nested", smaller.name, None, nested_test(null, candidate, self._condition.plan.for_model(model)).p
                )
