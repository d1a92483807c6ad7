"""One cell of a study's design, with everything that its replications need."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from lcasim.arrays import Integers
from lcasim.mixture.dataset import Dataset
from lcasim.mixture.model import Model
from lcasim.mixture.parameters import softmax
from lcasim.mixture.specification import Specification
from lcasim.selection.plan import Plan
from lcasim.streams import digest, stream
from lcasim.study.factors import Level, LevelName
from lcasim.study.models import resolve_model, resolve_plan
from lcasim.study.population import Population
from lcasim.study.resolve import resolve_population
from lcasim.study.schema import Settings
from lcasim.study.validation import validated
from lcasim.versions import ENGINE


@dataclass(frozen=True)
class Condition:
    levels: dict[str, LevelName]
    settings: dict[str, Any]  # resolved, with defaults filled in
    stream_key: str  # of the seed and the factors' values alone
    population: Population
    models: tuple[Model, ...]
    plan: Plan
    wants_estimates: bool

    @classmethod
    def of(cls, seed: int, levels: dict[str, Level], given: Any) -> "Condition":
        """Raises StudyError."""
        settings = validated(Settings, given)
        population = resolve_population(settings.population)
        plan = resolve_plan(settings, population.mixture.classes)
        resolved = settings.model_dump(exclude_none=True)
        resolved["enumeration"] |= {"classes": [*plan.classes], "tests": [*plan.tests]}
        stream_key = digest(seed, {name: _canonical(level.value) for name, level in levels.items()})
        return cls(
            {name: level.name for name, level in levels.items()},
            resolved,
            stream_key,
            population,
            tuple(resolve_model(name, section, population) for name, section in settings.models.items()),
            plan,
            settings.estimation.recovery,
        )

    @cached_property
    def fingerprint(self) -> str:
        """Of all that its results depend on."""
        return digest(ENGINE, self.stream_key, _rounded(self.meaning()))

    def meaning(self) -> dict[str, Any]:
        """What is generated and fitted, as plain JSON values that are the same however the file spelled them."""
        population, mixture, plan = self.population, self.population.mixture, self.plan
        arrays = ("probabilities", "item_slopes", "means", "measure_slopes", "covariances")
        return {
            "n": population.n,
            "variables": _form(mixture.specification)[0],  # their order decides which random numbers each gets
            "covariates": [asdict(covariate) for covariate in population.covariates],
            "shares": softmax(mixture.class_logits)[0].tolist(),
            "class_slopes": (mixture.class_slopes - mixture.class_slopes[-1]).tolist(),
            **{name: getattr(mixture, name).tolist() for name in arrays},
            "missing": population.missing.tolist(),
            "models": {
                model.name: [_form(model.first), model.later and [_form(model.later[0]), *model.later[1:]]]
                for model in self.models
            },
            "plan": [plan.classes, plan.choice, [plan.starts_for(count) for count in range(1, plan.classes[-1] + 1)]],
            "estimates": self.wants_estimates,
        }

    @property
    def true_classes(self) -> int:
        return self.population.mixture.classes

    @property
    def filters(self) -> list[str]:
        """The FACTOR=LEVEL pairs that pick it."""
        return [f"{factor}={level}" for factor, level in self.levels.items()]

    def __str__(self) -> str:
        return ", ".join(self.filters) or "the only condition"

    def miniature(self) -> "Condition":
        """A version that costs next to nothing and needs the same compiled code."""
        plan = Plan((self.true_classes,), starts={self.true_classes: 1})
        return replace(self, population=replace(self.population, n=100), plan=plan)

    def generate(self, replication: int) -> tuple[Dataset, Integers]:
        """A replication's data set and true classes."""
        return self.population.sample(stream(self.stream_key, replication, "data"))


def _form(specification: Specification) -> list[Any]:
    variables = specification.variables
    names = [[[item.name, item.levels] for item in variables.items], variables.continuous, variables.covariates]
    effects = [specification.class_on, specification.direct]
    return [[*names, sorted(specification.outcomes)], *effects, specification.variances, specification.covariances]


def _rounded(value: Any) -> Any:
    """To ten digits, since two spellings of a number, or two machines' logarithms, can differ in the last bit."""
    if isinstance(value, dict):
        return {key: _rounded(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(entry) for entry in value]
    return f"{value:z.10g}" if isinstance(value, float) else value


def _canonical(value: Any) -> Any:
    """So that 300 and 300.0 key the same stream."""
    if isinstance(value, dict):
        return {key: _canonical(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_canonical(entry) for entry in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
