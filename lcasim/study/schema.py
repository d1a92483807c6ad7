"""The keys of a study file, and the type of each."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from lcasim.model.variables import MAX_CLASSES
from lcasim.selection.plan import MAX_DRAWS, Rule, Test
from lcasim.study.model_block import ModelSection
from lcasim.study.population_block import PopulationSection
from lcasim.study.sections import AnyCase, OneOrMore, Section, StartCounts, Text, Whole, as_counts, as_pairs, as_words

MAX_REPLICATIONS = 10_000_000


class EnumerationSection(Section):
    classes: (
        Annotated[list[Annotated[Whole, Field(ge=1, le=MAX_CLASSES)]], Field(min_length=1), BeforeValidator(as_counts)]
        | None
    ) = None
    tests: Annotated[list[AnyCase[Test]], BeforeValidator(as_words)] = []
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    rule: AnyCase[Rule] = "first_nonsignificant"
    draws: Annotated[Whole, Field(ge=1, le=MAX_DRAWS)] | AnyCase[Literal["sequential"]] = "sequential"


class EstimationSection(Section):
    starts: StartCounts = "auto"
    recovery: bool = True


class Settings(Section):
    """What may differ between conditions, once the factors' values are filled in."""

    population: PopulationSection
    models: Annotated[dict[str, ModelSection], Field(min_length=1)] = {"model1": ModelSection.model_construct()}
    compare: Annotated[list[Annotated[list[str], Field(min_length=2, max_length=2)]], BeforeValidator(as_pairs)] = []
    enumeration: EnumerationSection = EnumerationSection.model_construct()
    estimation: EstimationSection = EstimationSection.model_construct()


class PublishedSection(Section):
    files: OneOrMore[str]
    citation: Text = ""
    replications: Annotated[Whole, Field(ge=1)] | None = None


class PilotSection(Section):
    """`lcasim fit` writes it: populations drawn from the sampling distribution of the estimates."""

    digest: Text  # of the population that they were drawn for
    populations: Annotated[list[dict[str, Any]], Field(max_length=1000)]


def _published(value: Any) -> Any:
    return value if isinstance(value, dict) else {"files": value}


class StudyFile(Section):
    name: Text | None = None
    description: Text = ""
    seed: Whole = 0
    replications: Annotated[Whole, Field(ge=1, le=MAX_REPLICATIONS)] = 500
    factors: dict[str, Any] = {}
    population: Any
    models: Any = None
    compare: Any = None
    enumeration: Any = None
    estimation: Any = None
    pilot: PilotSection | None = None
    published: Annotated[PublishedSection, BeforeValidator(_published)] | None = None
