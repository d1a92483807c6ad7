"""The keys of a model: under a study's `models`, for `lcasim fit --model`, and in Python alike."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, create_model

from lcasim.families import FAMILIES
from lcasim.mixture.model import Assignment, Method, StandardErrors
from lcasim.model.specification import Covariances, Loadings, Rule, Shape, Sharing
from lcasim.study.sections import (
    AnyCase,
    Names,
    Number,
    OneOrMore,
    Section,
    StartCounts,
    Text,
    Whole,
    as_counts,
    as_times,
    as_words,
)

Numbered = Annotated[list[Annotated[Whole, Field(ge=1)]], BeforeValidator(as_counts)]
QMatrix = dict[str, Names] | str  # by attribute, or the path of a file


class GrowthSection(Section):
    of: Names
    times: Annotated[list[Number | str], BeforeValidator(as_times)] = []
    shape: AnyCase[Shape] = "linear"
    random: (
        Annotated[list[AnyCase[Literal["intercept", "linear", "quadratic", "cubic"]]], BeforeValidator(as_words)] | None
    ) = None


class Selector(Section):
    """Its keys are the columns of an estimates table."""

    kind: AnyCase[str]
    classes: Annotated[Numbered, Field(alias="class")] = []
    variable: Names = []
    level: OneOrMore[Text] = []
    covariate: Names = []
    wave: Numbered = []


class FixSection(Selector):
    value: Annotated[OneOrMore[Number], Field(min_length=1)]


class CommonKeys(Section):
    indicators: Names = []
    as_continuous: Names = []
    class_on: Names = []
    direct: dict[str, Names] = {}
    slopes: dict[str, Names] = {}
    variances: AnyCase[Sharing] = "equal"
    covariances: AnyCase[Covariances] = "zero"
    fix: OneOrMore[FixSection] = []
    equal: OneOrMore[Selector] = []

    outcomes: Names = []
    outcome_variances: AnyCase[Sharing] | None = None
    method: AnyCase[Method] | None = None
    assignment: AnyCase[Assignment] = "modal"
    standard_errors: AnyCase[StandardErrors] = "corrected"

    growth: GrowthSection | None = None
    traits: dict[str, Names] = {}
    loadings: AnyCase[Loadings] = "equal"
    intercepts: AnyCase[Sharing] | None = None
    trait_variances: AnyCase[Sharing] = "equal"
    trait_covariances: AnyCase[Covariances] = "equal"
    residuals: AnyCase[Literal["by_wave", "constant"]] = "by_wave"
    improper: bool = False

    waves: list[Names] = []
    measurement: AnyCase[Sharing] = "equal"
    transitions: AnyCase[Sharing] = "varying"
    transitions_on: Names = []

    attributes: QMatrix = {}
    rule: AnyCase[Rule] = "lcdm"

    starts: StartCounts | None = None
    analyse: str | None = None
    truth: dict[str, Number] = {}

    def covariate_lists(self) -> list[str]:
        """Every list in which the block names covariates, as it was written."""
        return [*self.class_on, *self.direct, *self.slopes, *self.transitions_on]

    def time_lists(self) -> list[str]:
        """Likewise for the columns that give each case's own times."""
        return [time for time in self.growth.times if isinstance(time, str)] if self.growth else []


FAMILY_KEYS = {key: (family, choices) for family in FAMILIES.values() for key, choices in family.model_keys.items()}

if TYPE_CHECKING:
    ModelSection = CommonKeys
else:
    _fields: dict[str, Any] = {
        key: (AnyCase[Literal[choices]], choices[0]) for key, (_, choices) in FAMILY_KEYS.items()
    }
    ModelSection = create_model("ModelSection", __base__=CommonKeys, __module__=__name__, **_fields)
