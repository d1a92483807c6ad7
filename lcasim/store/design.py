"""A study as its folder keeps it: resolved, so that reading its results needs no study parser and no engine."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa

from lcasim.labels import Label
from lcasim.selection.choice import Choice
from lcasim.streams import digest
from lcasim.versions import Engine

FORMAT = 2  # of run.json and the checkpoints

_LEVEL_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.string()}


class StoredModel(NamedTuple):
    name: str
    classes: tuple[int, ...]  # the counts that it fits; none for a hook
    true_classes: int | None  # the count at which it is classified and estimated; None for a hook
    labels: tuple[Label, ...] = ()  # the estimates known in advance. A replication may bring others.
    true_values: tuple[float | None, ...] = ()  # one for each label


class StoredCondition(NamedTuple):
    levels: dict[str, int | float | str]
    fingerprint: str
    settings: dict[str, Any]  # with defaults filled in; for people, and for naming what has changed
    choice: Choice
    models: tuple[StoredModel, ...]
    format: int = FORMAT

    @property
    def filters(self) -> list[str]:
        """The FACTOR=LEVEL pairs that pick it."""
        return [f"{factor}={level}" for factor, level in self.levels.items()]


@dataclass(frozen=True)
class StoredStudy:
    name: str
    description: str
    seed: int
    replications: int
    design: list[tuple[str, str]]  # terms, and their sentences
    document: dict[str, Any]  # the study file, after overrides
    published: dict[str, Any] | None
    conditions: tuple[StoredCondition, ...]
    engine: Engine
    versions: list[dict[str, str]] = field(default_factory=list)  # of the software that added to it, latest first
    format: int = FORMAT
    hooks_file: str | None = None  # as it was first given; only ever shown

    @cached_property
    def fingerprint(self) -> str:
        return digest([condition.fingerprint for condition in self.conditions])

    @cached_property
    def factors(self) -> list[pa.Field]:
        """Their columns in a table."""
        return [pa.field(name, _LEVEL_TYPES[type(level)]) for name, level in self.conditions[0].levels.items()]

    @property
    def planned(self) -> int:
        return self.replications * len(self.conditions)
