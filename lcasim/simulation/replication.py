"""One replication: generate a data set, fit every model to it, and record the results."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from lcasim.arrays import Integers
from lcasim.estimation.solution import Solution
from lcasim.labels import Label
from lcasim.mixture.dataset import Dataset
from lcasim.mixture.density import posteriors
from lcasim.mixture.model import Model
from lcasim.mixture.specification import Specification
from lcasim.selection.comparison import Candidate, compare_class_counts
from lcasim.store.records import NamedEstimates, Record
from lcasim.streams import digest
from lcasim.study.condition import Condition
from lcasim.summary.classification import alignment, classification_figures, confusion_table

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
        for classes in condition.plan.classes
    ]


@lru_cache(maxsize=256)
def _as_labels(labels: tuple[Any, ...]) -> tuple[Label, ...]:
    return tuple(Label(*label) for label in labels)


class _Replication:
    def __init__(self, condition: Condition, number: int) -> None:
        self._condition, self._number = condition, number
        self._first_steps: dict[Specification, list[Candidate]] = {}

    def records(self, model: Model) -> Iterator[Record]:
        data, true_classes = self._sample
        own = data.columns(model.first.variables)
        if model.first not in self._first_steps:
            self._first_steps[model.first] = self._fit(model.first, own, true_classes)
        for candidate in self._first_steps[model.first]:
            record = Record(model.name, {"uncertainty": candidate.solution.uncertainty} if candidate.solution else {})
            problems, solution = list(self._notes(model)), candidate.solution
            if solution and candidate.fit.converged and candidate.fit.classes == self._condition.true_classes:
                # A case with no answers is still classified, by its prior.
                chances = solution.posteriors if own.usable.all() else posteriors(solution.mixture, own)
                record.figures |= classification_figures(confusion_table(chances, true_classes))
                estimates, more = candidate.estimates(model, data) if self._condition.wants_estimates else (None, [])
                problems += more
                if estimates and self._unanswered:
                    estimates = estimates.without([label.variable in self._unanswered for label in estimates.labels])
                if estimates:
                    labels = _as_labels(estimates.labels)
                    record.estimates = NamedEstimates(labels, estimates.values, estimates.errors, estimates.at_bound)
            record.figures |= candidate.row(problems)
            yield record

    @cached_property
    def _sample(self) -> tuple[Dataset, Integers]:
        return self._condition.generate(self._number)

    @cached_property
    def _unanswered(self) -> list[str]:
        data = self._sample[0]
        empty = np.append((data.answers < 0).all(axis=0), np.isnan(data.measures).all(axis=0))
        return [data.variables.responses[j] for j in np.flatnonzero(empty)]

    @cached_property
    def _constant(self) -> list[str]:
        data = self._sample[0]
        answers = data.answers.T.copy()
        lowest = answers.view(np.uint8).min(axis=1)  # unsigned, a missing answer is the largest
        return [data.variables.item_names[j] for j in np.flatnonzero(answers.max(axis=1) == lowest)]

    def _notes(self, model: Model) -> Iterator[str]:
        for cause, names in (("constant item", self._constant), ("no answers", self._unanswered)):
            yield from (f"{cause}: {name}" for name in names if name in model.first.variables.responses)

    def _fit(self, specification: Specification, data: Dataset, true_classes: Integers) -> list[Candidate]:
        def align(solution: Solution) -> Integers | None:
            comparable = solution.mixture.classes == self._condition.true_classes
            return alignment(solution.posteriors, true_classes[data.usable]) if comparable else None

        key = digest(self._condition.stream_key, self._number)
        return list(compare_class_counts(specification, data.usable_cases(), self._condition.plan, key, align))
