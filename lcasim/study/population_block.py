"""The keys of a study's population."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, create_model

from lcasim.families import FAMILIES
from lcasim.model.specification import Rule
from lcasim.study.model_block import GrowthSection, QMatrix
from lcasim.study.sections import AnyCase, Names, Number, OneOrMore, Positive, Probability, Section, Whole, as_ratio

MIN_CASES, MAX_CASES = 10, 10_000_000

Rate = Annotated[float, Field(ge=0, lt=1)]
ByClass = OneOrMore[Number]
Table = OneOrMore[Number | list[Number]]
Matrix = list[list[Probability]]


class CovariateSection(Section):
    distribution: AnyCase[Literal["normal", "bernoulli", "uniform", "choice"]] = "normal"
    mean: Number | None = None
    sd: Positive | None = None
    p: Annotated[float, Field(gt=0, lt=1)] | None = None
    low: Number | None = None
    high: Number | None = None
    values: list[Number | str] | None = None
    probabilities: list[Probability] | None = None
    skewness: Number | None = None
    kurtosis: Number | None = None


class ClassesSection(Section):
    shares: Annotated[list[Annotated[float, Field(ge=0, le=1e24)]], BeforeValidator(as_ratio)] | None = None
    intercepts: list[Number] | None = None
    slopes: dict[str, list[Number]] = {}
    transitions: Matrix | list[Matrix] | None = None
    transition_slopes: dict[str, list[Number] | list[list[Number]]] = {}


class MissingSection(Section):
    rate: Rate
    slopes: dict[str, Number] = {}


class DropoutSection(Section):
    rate: OneOrMore[Rate]
    waves: list[Names] = []
    previous: Number = 0.0
    current: Number = 0.0
    slopes: dict[str, Number] = {}


def _rate(value: Any) -> Any:
    return value if isinstance(value, dict) else {"rate": value}


class Predicted(Section):
    """What responses and traits share."""

    direct: dict[str, OneOrMore[Number]] = {}
    slopes: dict[str, Table] = {}
    skewness: ByClass = []
    kurtosis: ByClass = []


class TraitSection(Predicted):
    means: ByClass = [0.0]
    sds: ByClass | None = None
    variances: ByClass | None = None
    loadings: dict[str, ByClass] = {}


class CommonResponseKeys(Predicted):
    cuts: OneOrMore[Number] = []
    missing: Annotated[MissingSection, BeforeValidator(_rate)] | None = None
    guess: Probability | None = None
    slip: Probability | None = None
    effects: dict[str, Number] = {}


FAMILY_KEYS = list(dict.fromkeys(key for family in FAMILIES.values() for key in family.population_keys))

if TYPE_CHECKING:
    ResponseSection = CommonResponseKeys
else:
    _fields: dict[str, Any] = dict.fromkeys(FAMILY_KEYS, (Table | None, None))
    ResponseSection = create_model("ResponseSection", __base__=CommonResponseKeys, __module__=__name__, **_fields)


class PopulationSection(Section):
    n: Annotated[Whole, Field(ge=MIN_CASES, le=MAX_CASES)]
    covariates: dict[str, CovariateSection] = {}
    classes: ClassesSection | None = None
    indicators: Annotated[dict[str, ResponseSection], Field(min_length=1)]
    correlations: dict[str, OneOrMore[Annotated[float, Field(gt=-1, lt=1)]]] = {}
    outcomes: dict[str, ResponseSection] = {}
    traits: dict[str, TraitSection] = {}
    growth: GrowthSection | None = None
    waves: list[Names] = []
    attributes: QMatrix = {}
    rule: AnyCase[Rule] = "dina"
    dropout: Annotated[DropoutSection, BeforeValidator(_rate)] | None = None
    transform: str | None = None
