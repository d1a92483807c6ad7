"""What is doubtful in a column, and the one question that lists it all."""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from lcasim.arrays import Integers
from lcasim.errors import InputError, listing


class Doubt(NamedTuple):
    finding: str  # what the column has
    remedy: str  # in which {columns} stands for the columns' names, and {codes} for those and `codes`
    cells: Sequence[int] | Integers = ()  # where it shows
    codes: Sequence[str] = ()


def question(doubts: Iterable[tuple[str, Doubt]], place: Callable[[str, Doubt], str]) -> InputError:
    """One error for all doubts, with a line for each set of columns that share one."""
    alike: dict[tuple[str, str], list[tuple[str, Doubt]]] = {}
    for name, doubt in doubts:
        alike.setdefault((doubt.finding, doubt.remedy), []).append((name, doubt))
    lines = []
    for (finding, remedy), members in alike.items():
        names, doubt = [name for name, _ in members], members[0][1]
        subject = f"column {names[0]} has" if len(names) == 1 else f"columns {', '.join(names)} have"
        codes = ",".join(f'"{code}"' if "," in code else code for code in doubt.codes)
        columns = ",".join(names)
        remedy = remedy.format(columns=_for_shell(columns), codes=_for_shell(f"{columns}:{codes}"))
        lines.append(f"{place(*members[0])}: {subject} {finding}. {remedy}")
    return InputError(lines[0] if len(lines) == 1 else "\n".join(["Settle these first.", *lines]))


def _for_shell(text: str) -> str:
    """In double quotation marks where those are enough, since every shell knows them."""
    safe = shlex.quote(text)
    return safe if safe == text or re.search(r'["$`!\\]', text) else f'"{text}"'


def quoted(texts: Iterable[str]) -> str:
    return listing(f"'{text[:40]}'" for text in texts)
