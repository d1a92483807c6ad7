"""YAML text as plain values that remember their lines. The only module that reads YAML."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, TypeAlias

import yaml

from lcasim.errors import InputError

MAX_VALUES = 500_000  # after aliases are expanded
MAX_DEPTH = 40

Place: TypeAlias = tuple[str | int, ...]

_DECIMAL = r"(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?"
_NUMBER = re.compile(rf"(?P<top>[-+]?{_DECIMAL})(\s*/\s*(?P<bottom>{_DECIMAL}))?", re.ASCII)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}


class StudyError(Exception):
    """A fault at a place in a study. `Document.error` adds the file and line."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


@contextmanager
def located(place: Place) -> Iterator[None]:
    """Turns a ValueError into a fault at this place, or at the place within it that the error names."""
    try:
        yield
    except ValueError as error:
        raise StudyError((*place, *getattr(error, "place", ())), str(error)) from None


@dataclass
class Document:
    source: str
    root: Any = None
    origins: dict[Place, str] = field(default_factory=dict)

    def error(self, place: Place, message: str) -> InputError:
        folded = _folded(place)
        nearest = (folded[:length] for length in range(len(folded), -1, -1))
        origin = next((self.origins[known] for known in nearest if known in self.origins), self.source)
        path = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in place)
        return InputError(f"{origin}: {path[1:]}: {message}" if place else f"{origin}: {message}")

    def override(self, assignment: str, origin: str) -> None:
        """Apply KEY.PATH=YAML, as `--set` gives it."""
        path, equals, text = assignment.partition("=")
        keys = [key.strip() for key in path.split(".")]
        if not equals or not all(keys):
            raise InputError(f"{origin}: write KEY.PATH=VALUE, such as enumeration.tests=[].")
        value, parent = parse(text, origin).root, self.root
        for depth, key in enumerate(keys):
            key = key if key in parent else next((known for known in parent if known.lower() == key.lower()), key)
            if depth == len(keys) - 1:
                parent[key] = value
            elif not isinstance(parent.get(key), dict):
                if isinstance(parent.get(key), list) or str(parent.get(key)).startswith("$"):
                    raise InputError(f"{origin}: {key} has no keys to set. Set it as a whole.")
                parent[key] = {}
                self.origins[_folded(tuple(keys[: depth + 1]))] = origin
            parent = parent[key]
        place = _folded(tuple(keys))
        self.origins = {known: line for known, line in self.origins.items() if known[: len(place)] != place}
        self.origins[place] = origin


def parse(text: str, source: str) -> Document:
    """Scalars follow YAML 1.2, with fractions such as 1/3 as numbers too. Keys are always text."""
    document = Document(source)
    try:
        node = yaml.compose(text.replace("\u00a0", " "), Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        opened = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
        remedy = "Use spaces, not tabs." if "\\t" in str(error.problem) else "Check the indentation and brackets."
        raise InputError(
            f"{source}:{mark.line + 1 if mark else 1}: not valid YAML: {error.problem}{opened}. {remedy}"
        ) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"{source}:{line}: there is a control character here. Delete it.") from None
    except RecursionError:
        raise InputError(f"{source}: values are nested past the limit of {MAX_DEPTH} levels.") from None
    if node is not None:
        _check_size(node, source)
        document.root = _value(node, (), document)
    return document


def dump(value: Any, inline: bool = False) -> str:
    flow = True if inline else None
    text = yaml.dump(value, Dumper=_Dumper, sort_keys=False, default_flow_style=flow, allow_unicode=True, width=200)
    return text.removesuffix("...\n").strip()


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _folded(place: Place) -> Place:
    return tuple(step.lower() if isinstance(step, str) else step for step in place)


def _check_size(root: yaml.Node, source: str) -> None:
    level, total = [root], 0
    for _ in range(MAX_DEPTH):
        containers = [node for node in level if not isinstance(node, yaml.ScalarNode)]
        total += sum(len(node.value) for node in containers)
        if total > MAX_VALUES:
            line = containers[0].start_mark.line + 1
            raise InputError(
                f"{source}:{line}: the file expands past the limit of {MAX_VALUES:,} values. Use fewer aliases."
            )
        level = [entry[1] if isinstance(entry, tuple) else entry for node in containers for entry in node.value]
    if level:
        line = level[0].start_mark.line + 1
        raise InputError(
            f"{source}:{line}: values are nested past the limit of {MAX_DEPTH} levels. Does an alias hold itself?"
        )


def _value(node: yaml.Node, place: Place, document: Document) -> Any:
    document.origins.setdefault(_folded(place), f"{document.source}:{node.start_mark.line + 1}")
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, place, document)
    if isinstance(node, yaml.SequenceNode):
        _check_commas(node, place, document)
        return [_value(entry, (*place, index), document) for index, entry in enumerate(node.value)]
    return node.value if getattr(node, "style", None) else scalar(node.value)


def scalar(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    signed = re.sub("^[\u2212\u2013]", "-", text)  # a minus sign pasted from a paper
    number = _NUMBER.fullmatch(signed) if len(text) < 100 else None
    if number is None or (number["bottom"] and not float(number["bottom"])):
        return signed if signed.startswith("-$") else text
    if signed.lstrip("+-").isdigit():
        return int(signed)
    return float(number["top"]) / float(number["bottom"] or 1)


def _mapping(node: yaml.MappingNode, place: Place, document: Document) -> dict[str, Any]:
    inherited: dict[str, Any] = {}
    own: dict[str, Any] = {}
    lines: dict[str, int] = {}
    for key_node, value_node in node.value:
        key, line = key_node.value, key_node.start_mark.line + 1
        if not isinstance(key, str):
            raise InputError(f"{document.source}:{line}: a key must be a name. Write several names as a, b, c.")
        if key in lines:
            raise InputError(f"{document.source}:{line}: the key {key} is repeated from line {lines[key]}. Keep one.")
        lines[key] = line
        if key == "<<":
            for base in value_node.value if isinstance(value_node, yaml.SequenceNode) else [value_node]:
                if not isinstance(base, yaml.MappingNode):
                    raise InputError(f"{document.source}:{line}: << merges mappings only. Point it at one.")
                inherited = _mapping(base, place, document) | inherited
        else:
            document.origins[_folded((*place, key))] = f"{document.source}:{line}"
            own[key] = _value(value_node, (*place, key), document)
    return inherited | own


def _check_commas(node: yaml.SequenceNode, place: Place, document: Document) -> None:
    """Refuse [300, 500, 1,000] and [0,41, 0,92], where YAML would read a number's comma as a separator."""
    pairs = [(left, right, right.start_mark.index - left.end_mark.index == 1) for left, right in pairwise(node.value)]
    spaced = not all(tight for _, _, tight in pairs)
    for left, right, tight in pairs:
        if not (tight and isinstance(left.value, str) and isinstance(right.value, str)):
            continue
        text = f"{left.value},{right.value}"
        decimal = re.fullmatch(r"-?0,\d\d+", text) and spaced
        if decimal or (re.fullmatch(r"-?\d{1,3},\d{3}", text) and (spaced or right.value.startswith("0"))):
            meant = text.replace(",", "." if decimal else "")
            raise document.error(place, f"{text} reads as two numbers. Write {meant}, or put a space after the comma.")
