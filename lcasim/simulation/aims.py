"""What a sample size is sought for: that a criterion picks the true class count, or that a test rejects."""

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from scipy.special import ndtri

from lcasim.errors import InputError, listing, suggestion
from lcasim.hooks import Analysis
from lcasim.inference.wald import hypotheses
from lcasim.mixture.model import Model
from lcasim.selection.choice import TESTS, column
from lcasim.selection.criteria import CRITERIA
from lcasim.simulation.replication import replicate
from lcasim.store.design import StoredModel
from lcasim.study.condition import Condition
from lcasim.summary.batch import Batch, with_criteria
from lcasim.summary.estimates import ESTIMATE_COLUMNS, Parameters, estimate_matrices

_TESTS_BY_PRIORITY = ("outcome", "class_on", "transitions_on", "nested", "slope", "custom")
_MOST_HOOK_CALLS = 20  # in search of one that returns, and so shows what the hook estimates


class _Test(NamedTuple):
    kind: str
    variable: str | None
    covariate: str | None = None

    @property
    def name(self) -> str:
        return ":".join(filter(None, self))


class Trial(NamedTuple):
    """A condition cut down to the work that one model's aim needs."""

    condition: Condition
    model: str
    aim: "Aim"

    def successes(self, records: pa.Table) -> int:
        model = self._stored_model()
        return self.aim.successes(Batch(with_criteria(records), model), model, self.condition)

    def _stored_model(self) -> StoredModel:
        condition = self.condition
        for model in condition.models:
            if model.name == self.model:
                return StoredModel(model.name, model.class_counts(condition.plan.classes), condition.true_classes)
        return StoredModel(self.model, classes=(), true_classes=None)  # a hook


@dataclass(frozen=True)
class CriterionAim:
    name: str
    why_short: ClassVar[str] = "AIC and the tests level off below 100%."

    @classmethod
    def parse(cls, text: str) -> "CriterionAim":
        if text.lower() not in (*CRITERIA, *TESTS):
            raise InputError(f"--criterion {text}: there is none. {suggestion(text, (*CRITERIA, *TESTS))}")
        return cls(text.lower())

    def trial(self, condition: Condition, model: Model | Analysis) -> Trial | str:
        """Or the reason why the model has none."""
        if isinstance(model, Analysis):
            return f"{model.name} is a hook, which has no class count. Use --test for one of its estimates."
        counts, true = condition.plan.for_model(model).classes, condition.true_classes
        if model.first.attributes:
            return f"{model.name} has its class count fixed at {counts[0]} by its attributes. Use --test for it."
        if true not in counts or len(counts) < 2:
            return (
                f"{model.name} is fitted with {listing(counts)} classes, and needs the true {true} and another count. "
                "Add them to enumeration.classes, or use --test."
            )
        if self.name in TESTS and not all(map(model.nests_one_fewer, counts[1:])):
            return f"under the constraints of {model.name}, {self.name} does not apply. Use an information criterion."
        try:
            plan = replace(condition.plan, tests=tuple(test for test in TESTS if test == self.name))
        except ValueError as error:
            raise InputError(f"enumeration.draws: {error}") from None
        narrowed = replace(condition, models=(model,), analyses=(), comparisons=(), plan=plan, wants_estimates=False)
        return Trial(narrowed, model.name, self)

    def successes(self, batch: Batch, model: StoredModel, condition: Condition) -> int:
        chosen = condition.plan.choice.choose(self.name, batch.grid(column(self.name)), batch.converged)
        return int((chosen == model.classes.index(condition.true_classes)).sum())


@dataclass(frozen=True)
class TestAim:
    """Its name is any of a test's parts, with colons between: z, outcome:z, slope:y:x or custom:difference."""

    name: str
    why_short: ClassVar[str] = "Check that the population has the effect, or raise --max-n."

    def trial(self, condition: Condition, model: Model | Analysis) -> Trial | str:
        """Or the reason why the model has none."""
        if isinstance(model, Analysis):
            return self._hook_trial(condition, model)
        true = condition.true_classes
        if true not in model.class_counts((true,)):
            return f"{model.name} cannot have the true {true} classes."
        whole = model.whole
        tests = [_Test(*one[:3]) for one in hypotheses(model.labels(true), whole.variables, whole.outcomes)]
        tests += [_Test("nested", smaller) for smaller, larger in condition.comparisons if larger == model.name]
        if (test := self._meant(tests)) is None:
            return self._lacking(model.name, tests, "Give it outcomes, class_on or slopes.")
        pairs = ((str(test.variable), model.name),) if test.kind == "nested" else ()
        narrowed = replace(
            condition,
            models=tuple(one for one in condition.models if one is model or (one.name, model.name) in pairs),
            analyses=(),
            comparisons=pairs,
            plan=replace(condition.plan, classes=(true,), tests=()),
            wants_estimates=not pairs,
        )
        return Trial(narrowed, model.name, TestAim(test.name))

    def successes(self, batch: Batch, model: StoredModel, condition: Condition) -> int:
        """A replication with no p-value does not reject."""
        alpha = condition.plan.alpha
        if model.true_classes is None:
            return self._hook_successes(batch, model, alpha)
        return sum(
            entry["p"] is not None and entry["p"] <= alpha
            for entry in batch.entries("tests")
            if _Test(entry["test"], entry["variable"], entry["covariate"]).name == self.name
        )

    def _hook_trial(self, condition: Condition, analysis: Analysis) -> Trial | str:
        """Only a call shows which of a hook's estimates have standard errors."""
        narrowed = replace(condition, models=(), analyses=(analysis,), comparisons=())
        for replication in range(1, _MOST_HOOK_CALLS + 1):
            (record,) = replicate(narrowed, replication)
            if named := record.estimates:
                break
        else:
            return f"{analysis.name} failed in its first {_MOST_HOOK_CALLS} replications: {record.figures['problem']}"
        errors = zip(named.labels, named.errors, strict=True)
        tests = [_Test("custom", label.variable) for label, error in errors if not np.isnan(error)]
        if (test := self._meant(tests)) is None:
            return self._lacking(analysis.name, tests, f"Have {analysis.function} return an (estimate, se) pair.")
        return Trial(narrowed, analysis.name, TestAim(test.name))

    def _hook_successes(self, batch: Batch, model: StoredModel, alpha: float) -> int:
        """By the two-sided z test against 0."""
        parameters = Parameters(model)
        found = estimate_matrices(batch.at_true_count(*ESTIMATE_COLUMNS), parameters)
        rejects = np.abs(found.estimates) > ndtri(1 - alpha / 2) * found.errors
        is_aim = [_Test("custom", label.variable).name == self.name for label in parameters.labels]
        return int(rejects[:, is_aim].sum())

    def _meant(self, tests: list[_Test]) -> _Test | None:
        wanted = set(self.name.casefold().split(":"))
        matches = [test for test in tests if wanted <= set(test.name.casefold().split(":"))]
        for kind in _TESTS_BY_PRIORITY:
            alike = [test for test in matches if test.kind == kind]
            if len(alike) > 1:
                names = listing(test.name for test in alike)
                raise InputError(f"--test {self.name}: several tests match. Give one of {names}.")
            if alike:
                return alike[0]
        return None

    def _lacking(self, model: str, tests: list[_Test], how_to_get_one: str) -> str:
        remedy = f"Choose from {listing(test.name for test in tests)}." if tests else how_to_get_one
        return f"{model} has no test of {self.name}. {remedy}"


Aim: TypeAlias = CriterionAim | TestAim
