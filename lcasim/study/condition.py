"""One cell of a study's design, with everything that its replications need."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from lcasim.errors import suggestion
from lcasim.hooks import Analysis, Hooks
from lcasim.mixture.model import Model
from lcasim.mixture.nesting import Nesting, nesting
from lcasim.mixture.sampling import Sample
from lcasim.population.population import Population
from lcasim.population.resolve import resolve_population
from lcasim.selection.plan import EVERY_COUNT, TESTS, Plan
from lcasim.streams import digest, stream
from lcasim.study.document import StudyError, located
from lcasim.study.factors import Level, LevelName
from lcasim.study.model_block import ModelSection
from lcasim.study.models import check_class_counts, fixed_starts, resolve_model
from lcasim.study.naming import Catalogue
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
    comparisons: tuple[tuple[str, str], ...] = ()  # of nested models, the smaller first
    transform: str | None = None  # the name of a hook
    analyses: tuple[Analysis, ...] = ()
    hooks: Hooks | None = None
    values: dict[str, Any] = field(default_factory=dict)  # of the factors, for the hooks

    @classmethod
    def of(cls, seed: int, levels: dict[str, Level], given: Any, folder: Path = Path()) -> "Condition":
        """`folder` is where a Q-matrix file is found. Raises StudyError."""
        settings = validated(Settings, given)
        population = resolve_population(settings.population, folder)
        plan = _plan(settings, population)
        catalogue = Catalogue(population.variables, population.specification.outcomes, folder=folder)
        models = {
            name: _with_true_profiles(resolve_model(name, block, catalogue, ("models", name)), population)
            for name, block in settings.models.items()
            if not block.analyse
        }
        for name, model in models.items():
            check_class_counts(model, plan.classes, ("models", name))
        resolved = settings.model_dump(exclude_none=True, by_alias=True)
        resolved["enumeration"] |= {"classes": [*plan.classes], "tests": [*plan.tests]}
        return cls(
            {name: level.name for name, level in levels.items()},
            resolved,
            digest(seed, {name: _canonical(level.value) for name, level in levels.items()}),
            population,
            tuple(models.values()),
            plan,
            settings.estimation.recovery,
            tuple(_comparisons(settings, models, plan, population.classes)),
            settings.population.transform or None,
            tuple(_analysis(name, block) for name, block in settings.models.items() if block.analyse),
            values={name: level.value for name, level in levels.items()},
        )

    @property
    def hook_names(self) -> list[str]:
        return [name for name in (self.transform, *(one.function for one in self.analyses)) if name]

    def with_hooks(self, hooks: Hooks) -> "Condition":
        if not self.hook_names:
            return self
        return replace(self, hooks=hooks, settings=self.settings | {"hooks": {"checksum": hooks.checksum[:12]}})

    def call_hook(self, name: str, data: Any, replication: int, *purpose: str) -> Any:
        """Each purpose has a random stream of its own. Raises HookError."""
        assert self.hooks is not None
        return self.hooks.call(name, data, self.values, stream(self.stream_key, replication, *purpose))

    @cached_property
    def fingerprint(self) -> str:
        """Of all that its results depend on."""
        return digest(ENGINE, self.stream_key, _rounded(self.meaning()))

    def meaning(self) -> dict[str, Any]:
        """What is generated and fitted, as plain JSON values that are the same however the file spelled them."""
        hooks = [self.hooks and self.hooks.checksum, self.transform, {one.name: one.function for one in self.analyses}]
        return ({"hooks": hooks} if self.hook_names else {}) | {
            "n": self.population.n,
            "population": self.population.meaning(),
            "models": {model.name: self._meaning_of(model) for model in self.models},
            "choice": self.plan.choice,
            "comparisons": sorted(self.comparisons),
            "estimates": self.wants_estimates,
        }

    def _meaning_of(self, model: Model) -> list[Any]:
        plan = self.plan.for_model(model)
        later = model.later and [model.later.specification.meaning(), *model.later[1:]]
        return [
            model.first.meaning(),
            later,
            [[count, plan.starts_for(count), plan.starts_for(count - 1)] for count in plan.classes],
        ]

    @property
    def true_classes(self) -> int:
        return self.population.classes

    @property
    def filters(self) -> list[str]:
        """The FACTOR=LEVEL pairs that pick it."""
        return [f"{factor}={level}" for factor, level in self.levels.items()]

    def __str__(self) -> str:
        return ", ".join(self.filters) or "the only condition"

    def miniature(self) -> "Condition":
        """A version that costs next to nothing and needs the same compiled code."""
        plan = Plan(self.plan.classes, starts={EVERY_COUNT: 16})
        models = tuple(replace(model, starts=None) for model in self.models)
        population = replace(self.population, n=100)
        return replace(
            self, population=population, models=models, plan=plan, comparisons=(), transform=None, analyses=()
        )

    def generate(self, replication: int) -> Sample:
        """A replication's data set and true classes."""
        return self.population.sample(stream(self.stream_key, replication, "data"))


def _with_true_profiles(model: Model, population: Population) -> Model:
    """With the attributes in the population's order, so that a class number means the same profile in both."""
    own, real = model.whole.attributes, population.specification.attributes
    if not (own and real and dict(own.items).keys() == dict(real.items).keys()):
        return model
    ordered = own._replace(items=tuple((name, dict(own.items)[name]) for name, _ in real.items))
    return replace(
        model, whole=replace(model.whole, attributes=ordered), first=replace(model.first, attributes=ordered)
    )


def _analysis(name: str, block: ModelSection) -> Analysis:
    for key, described in type(block).model_fields.items():
        if key not in ("analyse", "truth") and getattr(block, key) != described.default:
            raise StudyError(("models", name, key), "a hook takes the place of a fit, so this does nothing. Remove it.")
    return Analysis(name, str(block.analyse), block.truth)


def _plan(settings: Settings, population: Population) -> Plan:
    section, true = settings.enumeration, population.classes
    nearby = [true] if population.specification.attributes else range(max(1, true - 1), true + 2)
    starts = fixed_starts(settings.estimation.starts, ("estimation", "starts"))
    tests = tuple(test for test in TESTS if test in section.tests)
    draws = None if section.draws == "sequential" else section.draws
    with located(("enumeration", "draws" if draws else "alpha")):
        return Plan(tuple(sorted(set(section.classes or nearby))), tests, section.alpha, section.rule, draws, starts)


def _comparisons(
    settings: Settings, models: dict[str, Model], plan: Plan, true_classes: int
) -> Iterator[tuple[str, str]]:
    for at, names in enumerate(settings.compare):
        for name in names:
            if name not in models:
                raise StudyError(("compare", at), f"there is no fitted model {name}. {suggestion(name, models)}")
            if true_classes not in models[name].class_counts(plan.classes) or models[name].later:
                raise StudyError(
                    ("compare", at), f"{name} must be fitted in one step with the true {true_classes} classes."
                )
        pairs = [(names[0], names[1]), (names[1], names[0])]
        found = {pair: nesting(models[pair[0]].first, models[pair[1]].first) for pair in pairs}
        nested = [pair for pair in pairs if found[pair] in (Nesting.INSIDE, Nesting.AT_A_BOUND)]
        if not nested:
            raise StudyError(
                ("compare", at),
                f"neither of {' and '.join(names)} is a special case of the other. Compare their criteria.",
            )
        if found[nested[0]] == Nesting.AT_A_BOUND:
            with located(("enumeration", "draws")):
                replace(plan, tests=("blrt",))
        yield nested[0]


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
