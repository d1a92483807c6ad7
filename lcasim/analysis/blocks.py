"""The models that were asked for: each block of `--model`, with the options that stand for its keys."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from lcasim.analysis.request import OPTIONS, EffectLists, ModelSource, Request, flag, words
from lcasim.data.lists import arguments
from lcasim.errors import InputError
from lcasim.families import FAMILIES
from lcasim.files import read_text
from lcasim.mixture.model import Model
from lcasim.names import folded
from lcasim.study.document import Document, Place, StudyError, dump, parse
from lcasim.study.model_block import ModelSection
from lcasim.study.models import check_class_counts, resolve_model
from lcasim.study.naming import Catalogue, expanded
from lcasim.study.validation import validated

_LARGEST_FILE = 2**20
_EXAMPLE = '"{growth: {of: y1-y4}}"'
_COMPARED_KEYS = ("variances", "covariances")  # whose options take lists


@dataclass(frozen=True)
class Block:
    name: str | None  # None where the options alone describe the model
    document: Document
    place: Place  # of the block in the document
    flagged: tuple[str, ...] = ()  # the keys that options gave
    folder: Path = Path()
    section: ModelSection = field(default_factory=ModelSection.model_construct)

    @contextmanager
    def located(self) -> Iterator[None]:
        """Names the option, or the line of the block, at which a fault lies."""
        try:
            yield
        except StudyError as error:
            if error.place and error.place[0] in self.flagged:
                raise InputError(f"{flag(str(error.place[0]))}: {error}") from None
            raise self.document.error((*self.place, *error.place), str(error)) from None

    def model(self, catalogue: Catalogue, classes: tuple[int, ...]) -> Model:
        catalogue = replace(catalogue, folder=self.folder)
        with self.located():
            try:
                model = resolve_model(self.name or "lca", self.section, catalogue, (), outcome_method="bch")
            except StudyError as error:
                if error.place != ("method",) or self.section.method:
                    raise
                model = resolve_model(self.name or "lca", self.section, catalogue, ())
            check_class_counts(model, classes, ())
        whole = model.whole
        if self.name is None and any(FAMILIES[one.family].linear for one in whole.variables.responses):
            variances = "varying" if "varying" in (whole.variances, whole.outcome_variances) else "equal"
            return replace(model, name=f"{variances}-{whole.covariances}")
        return model


def model_blocks(request: Request) -> list[Block]:
    sources = [request.model] if isinstance(request.model, str | Path | Mapping) else list(request.model)
    written = [found for number, source in enumerate(sources, 1) for found in _blocks_in(source, f"model{number}")]
    names = [block.name for block, _ in written]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"--model: two models are called {name}. Rename one.")
    if not written:
        written = [(Block(None, Document("the model"), ()), {})]
    variants, blocks = list(_keys_from_options(request)), []
    for (block, keys), options in product(written, variants):
        if block.name and len(variants) > 1:
            suffixes = [options[key] for key in _COMPARED_KEYS if key in options]
            block = replace(block, name="-".join([block.name, *suffixes]))
        blocks.append(_combined(block, _for_long_form(keys) if request.time else keys, options))
    return blocks


def _blocks_in(source: ModelSource, name: str) -> Iterator[tuple[Block, Any]]:
    folder = Path()
    if isinstance(source, Mapping):
        document = Document("model", _plain(source))
    elif isinstance(source, Path) or os.path.isfile(source) or not set(source) & set(":{"):  # noqa: PTH113 (any length)
        path = Path(source)
        if not path.suffix and not path.exists():
            raise InputError(f"--model {source}: there is no such file. Give one, or YAML such as {_EXAMPLE}.")
        document = parse(read_text(path, _LARGEST_FILE), str(path))
        name, folder = path.stem, path.parent
    else:
        document = parse(source, "--model")
    if _holds_named_blocks(document.root):
        yield from ((Block(own, document, (own,), folder=folder), keys) for own, keys in document.root.items())
    else:
        yield Block(name, document, (), folder=folder), document.root


def _plain(value: Any) -> Any:
    """Python's values as YAML would give them."""
    if isinstance(value, Mapping):
        return {str(key): _plain(own) for key, own in value.items()}
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, list | tuple | range):
        return [_plain(own) for own in value]
    return str(value) if isinstance(value, Path) else value


def _holds_named_blocks(root: Any) -> bool:
    """A mistyped key is not a name, since no key of a model stands below it."""
    known = ModelSection.model_fields
    if not root or not isinstance(root, dict) or any(key.lower() in known for key in root):
        return False
    if not all(keys is None or isinstance(keys, dict) for keys in root.values()):
        return False
    inner = [key for keys in root.values() for key in keys or ()]
    return any(key.lower() in known for key in inner) or (not inner and None not in root.values())


def _for_long_form(keys: Any) -> Any:
    """There, a growth curve need not name its waves."""
    if not isinstance(keys, dict):
        return keys
    completed = dict(keys)
    for key, own in keys.items():
        if key.lower() == "growth" and isinstance(own, dict):
            completed[key] = {"of": []} | own
    return completed


def _keys_from_options(request: Request) -> Iterator[dict[str, Any]]:
    choices: dict[str, list[Any]] = {}
    for key, option in OPTIONS.items():
        given = _plain(getattr(request, key)) if option.is_model_key else None
        if not given:
            continue
        if key in _COMPARED_KEYS:
            choices[key] = [word.lower() for word in words(flag(key), given)]
        else:
            choices[key] = [_effects(key, given) if key in ("direct", "slopes") else given]
    for values in product(*choices.values()):
        yield dict(zip(choices, values, strict=True))


def _effects(key: str, given: EffectLists) -> dict[str, list[str]]:
    if isinstance(given, Mapping):
        return {covariates: arguments(targets) for covariates, targets in given.items()}
    found: dict[str, list[str]] = {}
    for text in arguments(given):
        covariates, _, targets = text.partition(":")
        if not covariates.strip() or not targets.strip():
            raise InputError(f"{flag(key)} {text}: write COVARIATE:INDICATORS, such as x:u1,u2.")
        found.setdefault(covariates, []).append(targets)
    return found


def _combined(block: Block, keys: Any, options: dict[str, Any]) -> Block:
    with block.located():
        section = validated(ModelSection, keys)
        if hooks := sorted(section.model_fields_set & {"analyse", "truth"}):
            raise StudyError((hooks[0],), "hooks are for studies. Remove this key.")
    block = replace(block, flagged=tuple(options))
    with block.located():
        from_options = validated(ModelSection, options)
        for key in options:
            own = getattr(section, key)
            if key in section.model_fields_set and _meaning(own) != _meaning(getattr(from_options, key)):
                raise StudyError((key,), f"{block.name} says {dump({key: own}, inline=True)}. Remove one of the two.")
    return replace(block, section=section.model_copy(update={key: getattr(from_options, key) for key in options}))


def _meaning(value: Any) -> Any:
    """Alike for two ways to write one list of names."""
    if isinstance(value, dict):
        return {pair for key, own in value.items() for pair in product(_meaning([key]), _meaning(own))}
    return set(map(folded, expanded(value, ()))) if isinstance(value, list) else value
