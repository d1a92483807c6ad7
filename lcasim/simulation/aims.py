"""What a sample size is sought for: that a criterion picks the true class count, or that a test rejects."""

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, TypeAlias

import pyarrow as pa

from lcasim.errors import InputError, listing, suggestion
from lcasim.inference.wald import hypotheses
from lcasim.mixture.model import Model
from lcasim.selection.choice import TESTS, column
from lcasim.selection.criteria import CRITERIA
from lcasim.store.design import StoredModel
from lcasim.study.condition import Condition
from lcasim.summary.batch import Batch, with_criteria

_TESTS_BY_PRIORITY = ("outcome", "class_on", "nested", "slope")


class Trial(NamedTuple):
    """A condition cut down to the work that one model's aim needs."""

    condition: Condition
    model: str
    aim: "Aim"

    def successes(self, records: pa.Table) -> int:
        condition = self.condition
        model = next(one for one in condition.models if one.name == self.model)
        stored = StoredModel(model.name, model.class_counts(condition.plan.classes), condition.true_classes)
        return self.aim.successes(Batch(with_criteria(records), stored), stored, condition)


@dataclass(frozen=True)
class CriterionAim:
    name: str
    why_short: ClassVar[str] = "AIC and the tests level off below 100%."

    @classmethod
    def parse(cls, text: str) -> "CriterionAim":
        if text.lower() not in (*CRITERIA, *TESTS):
            raise InputError(f"--criterion {text}: there is none. {suggestion(text, (*CRITERIA, *TESTS))}")
        return cls(text.lower())

    def trial(self, condition: Condition, model: Model) -> Trial | str:
        """Or the reason why the model has none."""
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
    """Its name is any of a test's parts, with colons between: z, outcome:z, or slope:y:x."""

    name: str
    why_short: ClassVar[str] = "Check that the population has the effect."

    @classmethod
    def parse(cls, text: str) -> "TestAim":
        return cls(text.strip())

    def trial(self, condition: Condition, model: Model) -> Trial | str:
        """Or the reason why the model has none."""
        true = condition.true_classes
        if true not in model.class_counts((true,)):
            return f"{model.name} cannot have the true {true} classes."
        whole = model.whole
        tests = [one[:3] for one in hypotheses(model.labels(true), whole.variables, whole.outcomes)]
        tests += [("nested", smaller, None) for smaller, larger in condition.comparisons if larger == model.name]
        if (test := self._meant(tests)) is None:
            offered = f"Choose from {listing(map(_name, tests))}." if tests else "Give it outcomes, class_on or slopes."
            return f"{model.name} has no test of {self.name}. {offered}"
        pairs = ((str(test[1]), model.name),) if test[0] == "nested" else ()
        narrowed = replace(
            condition,
            models=tuple(one for one in condition.models if one is model or (one.name, model.name) in pairs),
            analyses=(),
            comparisons=pairs,
            plan=replace(condition.plan, classes=(true,), tests=()),
            wants_estimates=not pairs,
        )
        return Trial(narrowed, model.name, TestAim(_name(test)))

    def successes(self, batch: Batch, model: StoredModel, condition: Condition) -> int:
        """A replication with no p-value does not reject."""
        return sum(
            entry["p"] is not None and entry["p"] <= condition.plan.alpha
            for entry in batch.entries("tests")
            if _name((entry["test"], entry["variable"], entry["covariate"])) == self.name
        )

    def _meant(self, tests: list[tuple[str, str | None, str | None]]) -> tuple[str, str | None, str | None] | None:
        wanted = set(self.name.casefold().split(":"))
        matches = [test for test in tests if wanted <= set(_name(test).casefold().split(":"))]
        for kind in _TESTS_BY_PRIORITY:
            if len(alike := [test for test in matches if test[0] == kind]) > 1:
                raise InputError(f"--test {self.name}: several tests match. Give one of {listing(map(_name, alike))}.")
            if alike:
                return alike[0]
        return None


def _name(test: tuple[str, str | None, str | None]) -> str:
    return ":".join(filter(None, test))


Aim: TypeAlias = CriterionAim | TestAim
