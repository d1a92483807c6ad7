"""From lists of columns as users type them to the file's own names."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeAlias

from lcasim.errors import InputError, suggestion
from lcasim.names import expand_names, folded

Names: TypeAlias = str | Sequence[str]

_MOST_COMMAS_IN_A_NAME = 8


def arguments(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else [str(text) for text in given]


class ColumnNames:
    """A file's header. Letter case matters only where two columns differ in nothing else."""

    def __init__(self, where: str, names: Sequence[str]) -> None:
        self._where, self._names = where, names
        self._by_folded: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            if name:
                self._by_folded.setdefault(folded(name), []).append(position)

    def __contains__(self, name: str) -> bool:
        return folded(name) in self._by_folded

    def position(self, name: str) -> int:
        alike = self._by_folded.get(folded(name), [])
        alike = [position for position in alike if self._names[position] == name.strip()] or alike
        if not alike:
            hint = " Put commas between names." if " " in name else ""
            if any(len(same) > 1 or re.fullmatch(r"[-\d.,]+", known) for known, same in self._by_folded.items()):
                hint = " If the file has no header, name its columns with --names."
            known = suggestion(name, filter(None, self._names))
            raise InputError(f"{self._where}: there is no column {name}. {known}{hint}")
        if len(alike) > 1:
            raise InputError(
                f"{self._where}: columns {alike[0] + 1} and {alike[1] + 1} are both called {name}. Rename one."
            )
        return alike[0]

    def resolve(self, given: Names) -> list[str]:
        """The columns that names, ranges (u1-u9), runs (age-income) and wildcards (bys*) stand for, each once."""
        parts = [part for text in arguments(given) for part in self._parts(text)]
        return list(dict.fromkeys(self._names[self.position(name)] for part in parts for name in self._spell(part)))

    def _parts(self, text: str) -> Iterator[str]:
        """Split at the commas that are not inside a column's name."""
        if text not in self and text.startswith("[") and text.endswith("]") and "[" not in text[1:]:
            text = text[1:-1]
        pieces = [text] if text in self else text.split(",")
        while pieces:
            joins = range(min(len(pieces), _MOST_COMMAS_IN_A_NAME + 1), 1, -1)
            taken = next((count for count in joins if self._is_one_part(",".join(pieces[:count]))), 1)
            if part := ",".join(pieces[:taken]).strip():
                yield part
            del pieces[:taken]

    def _is_one_part(self, text: str) -> bool:
        return text in self or bool(self._run(text) or ("*" in text and self._matching(text)))

    def _spell(self, part: str) -> Sequence[str]:
        if part in self:
            return [part]
        if "*" in part:
            return self._matching(part) or [part]
        try:
            numbered = [part] if "," in part else expand_names(part)
        except ValueError as error:
            raise InputError(f"{self._where}: {error}") from None
        if numbered != [part]:
            return numbered
        if ends := self._run(part):
            first, last = map(self.position, ends)
            if last < first:
                raise InputError(f"{self._where}: {part} runs backwards, as {ends[1]} comes first. Swap the two.")
            return [name for name in self._names[first : last + 1] if name]
        return [part]

    def _matching(self, wildcard: str) -> list[str]:
        matches = _wildcard(wildcard)
        return [name for name in self._names if name and matches(folded(name))]

    def _run(self, part: str) -> tuple[str, str] | None:
        return next((ends for ends in _ends(part) if ends[0] in self and ends[1] in self), None)


def mention_counter(mentioned: Iterable[str]) -> Callable[[Iterable[str]], int]:
    """A function that counts the cells of a row that these lists could mean, by which a header is found."""
    names, wildcards, wants_all = set(), [], False
    for text in mentioned:
        for part in {text, *text.split(","), *text.strip("[]").split(",")}:
            names |= {part, *(end for ends in _ends(part) for end in ends)}
            with suppress(ValueError):  # reported when the list is resolved
                names.update(expand_names(part))
            wants_all |= part.strip() == "*"
            if "*" in part and part.strip() != "*":
                wildcards.append(_wildcard(part))
    sought = set(map(folded, names)) - {"*"}

    def count(cells: Iterable[str]) -> int:
        distinct = set(map(folded, set(cells))) - {""}
        named = sum(cell in sought or any(matches(cell) for matches in wildcards) for cell in distinct)
        if wants_all:  # a bare * fits any row, so it asks only for a row with several words
            named += min(2, sum(any(map(str.isalpha, cell)) for cell in distinct))
        return named

    return count


def _wildcard(pattern: str) -> Callable[[str], object]:
    """Only * is special, since names hold brackets and question marks."""
    first, *middle, last = map(re.escape, folded(pattern).split("*"))
    return re.compile(first + "".join(f"(?>.*?{piece})" for piece in middle) + f".*{last}").fullmatch


def _ends(part: str) -> list[tuple[str, str]]:
    return [(part[: dash.start()], part[dash.end() :]) for dash in re.finditer("[-\u2013]", part)]
