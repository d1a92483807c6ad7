"""A study: its file read, its overrides applied and every condition checked."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import pyarrow as pa

from lcasim.columns import with_factors
from lcasim.errors import InputError
from lcasim.files import read_text
from lcasim.hooks import Hooks
from lcasim.store.manifest import MANIFEST, read_manifest
from lcasim.streams import digest
from lcasim.study.condition import Condition
from lcasim.study.document import Document, Place, StudyError, parse
from lcasim.study.factors import Factor, Substitution, crossed, read_factors, read_filter
from lcasim.study.published import Published, read_published
from lcasim.study.q_matrices import with_q_matrices
from lcasim.study.schema import PilotSection, Settings, StudyFile
from lcasim.study.validation import validated

MAX_FILE_BYTES = 2 * 2**20
MAX_TOTAL_REPLICATIONS = 100_000_000


@dataclass(frozen=True)
class Study:
    name: str
    description: str
    seed: int
    replications: int
    factors: tuple[Factor, ...]
    conditions: tuple[Condition, ...]
    uses: frozenset[tuple[str, Place]]  # where each factor is referred to
    document: dict[str, Any]  # as it was written, after overrides
    published: Published | None
    pilot: PilotSection | None = None

    @property
    def hooks(self) -> Hooks | None:
        """None if none were given, or the study names none."""
        return next((condition.hooks for condition in self.conditions if condition.hooks), None)

    def with_hooks(self, path: str | Path | None) -> "Study":
        """Runs the file, if there is one. Refuses a study that names a hook and has none."""
        names = list(dict.fromkeys(name for condition in self.conditions for name in condition.hook_names))
        if path is None:
            if names and self.hooks is None:
                raise InputError(
                    f"{self.name} names the hook {names[0]}, and a study file never loads code by itself. "
                    "Give the Python file that defines it with --hooks FILE, or with hooks= in Python."
                )
            return self
        hooks = Hooks.read(path)
        if not names:
            logging.getLogger("lcasim").warning("%s is not used: the study has no `transform` or `analyse`.", path)
        for name in names:
            hooks.function(name)
        return replace(self, conditions=tuple(condition.with_hooks(hooks) for condition in self.conditions))

    @property
    def fingerprint(self) -> str:
        return digest([condition.fingerprint for condition in self.conditions])

    @property
    def default_folder(self) -> Path:
        return Path("results") / (re.sub(r"[^\w .+=-]", "_", self.name).strip(". ")[:100] or "study")

    def select(self, only: Sequence[str] = ()) -> list[Condition]:
        """The conditions that FACTOR=LEVEL filters keep. Several levels of one factor add up."""
        kept = read_filter(self.factors, only)
        return [one for one in self.conditions if all(one.levels[name] in levels for name, levels in kept.items())]

    def select_one(self, only: Sequence[str] = ()) -> Condition:
        first, *others = self.select(only)
        if others:
            open_factors = [
                name for name, level in first.levels.items() if any(one.levels[name] != level for one in others)
            ]
            example = " ".join(f"--only {name}={first.levels[name]}" for name in open_factors)
            raise InputError(f"{len(others) + 1} conditions match. Pick one, such as with {example}.")
        return first

    def schema(self, columns: pa.Schema) -> pa.Schema:
        """A table's schema with the factors in front."""
        return with_factors([factor.field for factor in self.factors], columns)


def load_study(
    path: str | Path, overrides: Sequence[str] = (), replications: int | None = None, *, hooks: str | Path | None = None
) -> Study:
    """Read and check a study.

    Args:
        path: A YAML study file, or the run.json of an earlier run.
        overrides: Keys to set, as KEY.PATH=YAML.
        replications: In place of the study's own number.
        hooks: The Python file with the functions that the study names. It is run.
    """
    path, published = Path(path), None
    if path.name == MANIFEST:
        stored = read_manifest(path.parent)
        document = Document(str(path), stored.document)
        published = cast(Published | None, stored.published)
    else:
        document = parse(read_text(path, MAX_FILE_BYTES), str(path))
    if not isinstance(document.root, dict):
        raise document.error((), "a study is keys with values, such as `population:`. See `lcasim examples`.")
    written = {key.lower(): value for key, value in document.root.items()}.get("replications")
    for assignment in overrides:
        document.override(assignment, f"--set {assignment}")
    if replications is not None:
        document.override(f"replications={replications}", "--replications")
    try:
        head = validated(StudyFile, document.root)
        factors = read_factors(head.factors)
        conditions, uses = _conditions(head, factors, path.parent)
        if written_out := with_q_matrices(head.model_dump(exclude_none=True), conditions):
            head = validated(StudyFile, written_out)
            factors = read_factors(head.factors)
            conditions, uses = _conditions(head, factors, path.parent)
        if len(conditions) * head.replications > MAX_TOTAL_REPLICATIONS:
            raise StudyError(
                ("replications",), f"the limit is {MAX_TOTAL_REPLICATIONS:,} over all conditions. Use fewer."
            )
    except StudyError as error:
        raise document.error(error.place, str(error)) from None
    has_hooks = any(condition.hook_names for condition in conditions)  # they are given every factor
    for factor in factors:
        if len(factor.levels) > 1 and not has_hooks and all(name != factor.name for name, _ in uses):
            logging.getLogger("lcasim").warning(
                "Nothing refers to $%s, so its levels differ only in their random numbers.", factor.name
            )
    if head.published:
        published = read_published(head.published, path.parent, factors, written if isinstance(written, int) else 500)
    name = head.name or path.stem
    root = head.model_dump(exclude_none=True, exclude={"published", "pilot"}) | {"name": name}
    about = name, head.description, head.seed, head.replications
    study = Study(*about, factors, conditions, uses, root, published, head.pilot)
    return study if hooks is None else study.with_hooks(hooks)


def ready_study(study: Study | str | Path, hooks: str | Path | None) -> Study:
    """Loaded, and with the hooks that it needs."""
    return (study if isinstance(study, Study) else load_study(study)).with_hooks(hooks)


def _conditions(
    head: StudyFile, factors: tuple[Factor, ...], folder: Path
) -> tuple[tuple[Condition, ...], frozenset[tuple[str, Place]]]:
    body = {key: getattr(head, key) for key in Settings.model_fields}
    conditions, uses = [], set()
    for levels in crossed(factors):
        substitution = Substitution(levels)
        filled = substitution.filled(body)
        try:
            conditions.append(Condition.of(head.seed, levels, filled, folder))
        except StudyError as error:
            involved = {name for name, place in substitution.uses if error.place[: len(place)] == place}
            context = "".join(f" (${name} is at its level {levels[name].name} here.)" for name in sorted(involved))
            raise StudyError(error.place, f"{error}{context}") from None
        uses.update(substitution.uses)
    return tuple(conditions), frozenset(uses)
