"""One tally for each summary table. Each gathers one model's records in one condition, a batch at a time."""

from collections import Counter, defaultdict
from typing import Any, ClassVar, Protocol, TypeAlias

import numpy as np
import pyarrow as pa

from lcasim import columns
from lcasim.selection.choice import column
from lcasim.store.design import StoredCondition, StoredModel
from lcasim.summary.batch import Batch
from lcasim.summary.estimates import ESTIMATE_COLUMNS, Parameters, estimate_matrices
from lcasim.summary.moments import Z_95, Moments, percentage

Columns: TypeAlias = dict[str, Any]

# Differences and effects: the kinds for which 0 means "none", so that a test against 0 has a power.
EFFECT_KINDS = (
    "class_slope",
    "direct",
    "slope",
    "transition_slope",
    "outcome_difference",
    "attribute_effect",
    "custom",
)


class Tally(Protocol):
    schema: ClassVar[pa.Schema]

    def __init__(self, condition: StoredCondition, model: StoredModel) -> None: ...

    def add(self, batch: Batch) -> None: ...

    def results(self, replications: int) -> list[Columns]:
        """Blocks of rows. There are none where the table does not apply to the model."""
        ...


class Enumeration:
    schema: ClassVar[pa.Schema] = columns.ENUMERATION

    def __init__(self, condition: StoredCondition, model: StoredModel) -> None:
        self._choice, self._classes = condition.choice, model.classes
        self._selectors = self._choice.selectors if model.classes else ()
        self._chosen, self._unavailable = np.zeros((2, len(self._selectors), len(self._classes)), int)

    def add(self, batch: Batch) -> None:
        for row, selector in enumerate(self._selectors):
            values = batch.grid(column(selector))
            chosen = self._choice.choose(selector, values, batch.converged)
            self._chosen[row] += np.bincount(chosen[chosen >= 0], minlength=len(self._classes))
            lacking = np.isnan(values)
            lacking[:, 0] = False  # the smallest class count has no test
            self._unavailable[row] += (lacking | ~batch.converged).sum(axis=0)

    def results(self, replications: int) -> list[Columns]:
        figures = {
            "criterion": np.repeat(self._selectors, len(self._classes)),
            "classes": np.tile(self._classes, len(self._selectors)),
            "count": self._chosen.ravel(),
            "unavailable": self._unavailable.ravel(),
            "replications": replications,
            **percentage("percent", self._chosen.ravel(), replications),
        }
        return [figures] if self._classes else []


class Convergence:
    """Of the replications in which each class count was tried."""

    schema: ClassVar[pa.Schema] = columns.CONVERGENCE

    def __init__(self, condition: StoredCondition, model: StoredModel) -> None:
        self._classes = model.classes
        counts = np.zeros((5, len(self._classes)), int)
        self._tried, self._converged, self._flagged, self._improper, self._replicated = counts
        self._starts = Moments(len(self._classes))

    def add(self, batch: Batch) -> None:
        self._tried += batch.tried.sum(axis=0)
        self._converged += batch.converged.sum(axis=0)
        self._flagged += (batch.converged & (batch.grid("problem") == 1)).sum(axis=0)
        self._improper += (batch.grid("improper") == 1).sum(axis=0)
        self._replicated += (batch.grid("starts_at_best") > 1).sum(axis=0)
        self._starts.add(batch.grid("starts"))

    def results(self, replications: int) -> list[Columns]:
        figures = {
            "classes": self._classes,
            "replications": self._tried,
            "failed": self._tried - self._converged,
            "flagged": self._flagged,
            "improper": self._improper,
            **percentage("converged", self._converged, self._tried),
            **percentage("replicated", self._replicated, self._tried),
            **self._starts.average("starts"),
        }
        return [figures] if self._classes else []


class Classification:
    """Of the whole, whose part is None, and of each part that the records name."""

    schema: ClassVar[pa.Schema] = columns.CLASSIFICATION
    _FIGURES = ("well_classified", "wc_subjects", "accuracy")

    def __init__(self, condition: StoredCondition, model: StoredModel) -> None:
        self._applies = model.true_classes in model.classes
        self._parts: dict[str | None, dict[str, Moments]] = {}

    def add(self, batch: Batch) -> None:
        whole = batch.at_true_count(*self._FIGURES)
        self._add(None, {name: whole[name].cast(pa.float64()).to_numpy() for name in self._FIGURES})
        by_part = defaultdict(list)
        for entry in batch.entries("parts", at_true_count=True):
            by_part[entry["part"]].append(entry)
        for part, entries in by_part.items():
            self._add(part, {name: np.array([entry[name] for entry in entries], float) for name in self._FIGURES})

    def _add(self, part: str | None, figures: Columns) -> None:
        for name, values in figures.items():
            self._parts.setdefault(part, {}).setdefault(name, Moments(1)).add(values[:, None])

    def results(self, replications: int) -> list[Columns]:
        blocks = []
        for part, moments in self._parts.items():
            used = moments["accuracy"].count.astype(int)
            figures = {
                "part": [part],
                "replications": used,
                "failed": replications - used,
                **moments["well_classified"].rate("wc_replications"),
                **moments["wc_subjects"].average("wc_subjects"),
                **moments["accuracy"].average("accuracy"),
            }
            blocks.append(figures)
        return blocks if self._applies else []


class Recovery:
    """The performance measures of Morris, White and Crowther (2019). Without a true value, some are null."""

    schema: ClassVar[pa.Schema] = columns.RECOVERY

    def __init__(self, condition: StoredCondition, model: StoredModel) -> None:
        self._parameters = Parameters(model)
        self._estimates, self._squared_errors, self._variances = Moments(0), Moments(0), Moments(0)
        self._covered, self._rejected, self._at_bound, self._fixed = Moments(0), Moments(0), Moments(0), Moments(0)
        self._power_of_all = condition.format == 1  # its tables stay as they were published

    def add(self, batch: Batch) -> None:
        estimates, errors, at_bound, fixed = estimate_matrices(batch.at_true_count(*ESTIMATE_COLUMNS), self._parameters)
        has_power = np.isin([label.kind for label in self._parameters.labels], EFFECT_KINDS) | self._power_of_all
        misses = estimates - self._parameters.true_values
        self._estimates.add(estimates)
        self._squared_errors.add(misses**2)
        self._variances.add(errors**2)
        self._covered.add(np.where(np.isnan(errors) | np.isnan(misses), np.nan, np.abs(misses) <= Z_95 * errors))
        self._rejected.add(np.where(np.isnan(errors) | ~has_power, np.nan, np.abs(estimates) > Z_95 * errors))
        self._at_bound.add(np.where(at_bound, 1, np.nan))
        self._fixed.add(np.where(fixed & np.isnan(errors) & ~np.isnan(estimates), 1, np.nan))

    def results(self, replications: int) -> list[Columns]:
        used, mean = self._estimates.count.astype(int), self._estimates.average("mean")
        truth = self._parameters.true_values
        figures = {
            **self._parameters.columns,
            "true_value": truth,
            **mean,
            "bias": mean["mean"] - truth,
            "bias_mcse": np.where(np.isnan(truth), np.nan, mean["mean_mcse"]),
            "empirical_se": self._estimates.sd,
            "empirical_se_mcse": self._estimates.sd / np.sqrt(2 * np.maximum(used - 1, 1)),
            **self._variances.root_mean("model_se"),
            **self._squared_errors.root_mean("rmse"),
            **self._covered.rate("coverage"),
            **self._rejected.rate("power"),
            "replications": used,
            "failed": replications - used,
            "boundary": self._at_bound.count.astype(int),
            "without_se": used - (self._variances.count + self._fixed.count).astype(int),
            "fixed": self._fixed.count.astype(int),
        }
        return [figures] if len(truth) else []


class Rejections:
    """How often each named test rejects at the study's alpha, of the replications in which it has a p-value."""

    schema: ClassVar[pa.Schema] = columns.STUDY_TESTS
    _KEYS = ("test", "variable", "covariate")

    def __init__(self, condition: StoredCondition, model: StoredModel) -> None:
        self._alpha = condition.choice.alpha
        self._tested: Counter[tuple[str | None, ...]] = Counter()
        self._rejected: Counter[tuple[str | None, ...]] = Counter()

    def add(self, batch: Batch) -> None:
        for entry in batch.entries("tests"):
            key = tuple(entry[name] for name in self._KEYS)
            p = np.nan if entry["p"] is None else entry["p"]
            self._tested[key] += not np.isnan(p)
            self._rejected[key] += p <= self._alpha

    def results(self, replications: int) -> list[Columns]:
        if not self._tested:
            return []
        tested, rejected = np.array([list(self._tested.values()), list(self._rejected.values())])
        keys = dict(zip(self._KEYS, zip(*self._tested, strict=True), strict=True))
        return [{**keys, "replications": tested, **percentage("percent", rejected, tested)}]


TALLIES: dict[str, type[Tally]] = {
    "enumeration": Enumeration,
    "classification": Classification,
    "recovery": Recovery,
    "convergence": Convergence,
    "tests": Rejections,
}
