"""What the blocks of a study file share: their base class, and the types of their values."""

import re
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from lcasim.errors import suggestion
from lcasim.selection.plan import MAX_STARTS
from lcasim.study.document import scalar


def _lower(value: Any) -> Any:
    return value.lower().replace("-", "_") if isinstance(value, str) else value


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [] if value is None else [value]


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) else value


def as_ratio(value: Any) -> Any:
    return [scalar(part.strip()) for part in value.split(":")] if isinstance(value, str) and ":" in value else value


def as_counts(value: Any) -> Any:
    span = re.fullmatch(r"(\d{1,3})\s*-\s*(\d{1,3})", value) if isinstance(value, str) else None
    return list(range(int(span[1]), int(span[2]) + 1)) if span else _as_list(value)


def as_times(value: Any) -> Any:
    """Numbers can be written `0-4` or `0, 1, 3`, as columns can."""
    parts = [scalar(part.strip()) for part in value.split(",")] if isinstance(value, str) else []
    return parts if parts and all(isinstance(part, int | float) for part in parts) else as_counts(value)


def as_pairs(value: Any) -> Any:
    return [value] if isinstance(value, list) and value and all(isinstance(name, str) for name in value) else value


def as_words(value: Any) -> Any:
    return [word.strip() for word in value.split(",")] if isinstance(value, str) else _as_list(value)


T = TypeVar("T")
AnyCase = Annotated[T, BeforeValidator(_lower)]
OneOrMore = Annotated[list[T], BeforeValidator(_as_list)]
Whole = Annotated[int, BeforeValidator(_whole)]
Text = Annotated[str, BeforeValidator(_as_text)]
Number = Annotated[float, Field(ge=-1e12, le=1e12)]
Positive = Annotated[float, Field(gt=0, le=1e24)]
Probability = Annotated[float, Field(ge=0, le=1)]
StartCount = Annotated[Whole, Field(ge=1, le=MAX_STARTS)]

Auto = AnyCase[Literal["auto"]]
StartCounts = StartCount | Auto | dict[str, StartCount | Auto]
Names = OneOrMore[str]  # each is a name, a range such as u1-u5, or several of those with commas


class Section(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        """Keys may be in any letter case, and a key with no value is left at its default."""
        if not isinstance(given, dict):
            return {} if given is None else given
        keys: dict[str, Any] = {}
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key, value in given.items():
            if key.lower() not in known:
                raise ValueError(key, f"unknown key. {suggestion(key, known)}")
            if key.lower() in keys:
                raise ValueError(key, "this key is repeated in another letter case. Keep one.")
            keys[key.lower()] = value
        return {key: value for key, value in keys.items() if value is not None}
