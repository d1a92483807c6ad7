"""The one rule for values that may stand for a missing answer, and the question that lists all doubts."""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.errors import InputError, listing
from lcasim.names import folded

_CODE = re.compile(r"[6-9]|9+\d|6{2,}|7{2,}|8{2,}|9+\.9+")
_NON_ANSWER = re.compile(
    r"(-?\d+\W+)?\W*(i )?((do ?n.?t|do not) (know|remember|recall)|dk(\W*(na|r|ref\w*))?|refus(ed|al|e)|declined?"
    r"|(prefer|(would )?rather|choose) not|(can.?t|cannot) (say|choose)|no (answer|response|reply|data)"
    r"|not (applicable|answered|asked|ascertained|available|stated|reported|in universe)|does(n.?t| not) apply"
    r"|inapplicable|(legitimate |valid )?skip(ped)?|(system )?missing|unknown|non.?response|n/a)\b.*"
    r"|[-?\u2013\u2014]+|\.[a-z]|#(ref!|div/0!|value!|name\?|num!|spill!|calc!|#+)|err:\d+"
)
_PILE = 5  # this many cases at one value are no accident of a thin tail


class Doubt(NamedTuple):
    finding: str  # what the column has
    remedy: str  # in which {columns} stands for the columns' names, and {codes} for those and `codes`
    cells: Sequence[int] | Integers = ()  # where it shows
    codes: Sequence[str] = ()


def is_non_answer(text: str) -> bool:
    """Whether an answer or its label reads like Refused, or is a spreadsheet's error."""
    return _NON_ANSWER.fullmatch(folded(text)) is not None


def likely_codes(values: Floats, counts: Integers, is_scale: bool) -> Floats:
    """The values at either end that look like missing codes and stand apart from the rest.

    `values` are distinct and rising, and `counts` are their numbers of cases. A scale has no tail to allow for.
    """
    low = _codes_at_top(-values[::-1], counts[::-1], is_scale, sign=-1)
    high = _codes_at_top(values[low:], counts[low:], is_scale, sign=1)
    if high:  # with those gone, the low ones may stand out
        low = max(low, _codes_at_top(-values[:-high][::-1], counts[:-high][::-1], is_scale, sign=-1))
    return np.concatenate([values[:low], values[len(values) - high :]])


def _codes_at_top(values: Floats, counts: Integers, is_scale: bool, sign: int) -> int:
    """How many of the highest values are likely codes. A `sign` of -1 says that the values are mirrored."""
    found = 0
    for cut in range(len(values) - 1, max(len(values) - 12, 0), -1):
        value = values[cut]
        is_patterned = value > 0 and bool(_CODE.fullmatch(f"{value:.{7 if value % 1 else 15}g}"))
        is_patterned |= is_scale and value > 5 * np.abs(values[:cut]).max() > 0
        if not is_patterned and not (sign < 0 and value > 0 and value % 1 == 0):
            break
        only_negatives = sign < 0 and values[cut - 1] <= 0
        if (is_patterned or only_negatives) and _stands_apart(values, counts, cut, is_scale, only_negatives):
            found = len(values) - cut
    return found


def _stands_apart(values: Floats, counts: Integers, cut: int, is_scale: bool, only_negatives: bool) -> bool:
    """Whether the values from `cut` on lie further out than the steps and the tail of the rest would lead to."""
    rest, edge = values[:cut], values[cut - 1]
    if len(rest) == 1:
        return bool(values[cut] >= 9 and abs(edge) <= 1)
    gap, step, spread = values[cut] - edge, np.diff(rest[-4:]).max(), edge - rest[0]
    cases_from_edge = np.cumsum(counts[:cut][::-1])
    tail_cases = min(_PILE if is_scale else max(10, cases_from_edge[-1] / 20), cases_from_edge[-1])
    tail = edge - rest[::-1][np.searchsorted(cases_from_edge, tail_cases)]
    if only_negatives:
        last = cut + np.argmax(np.diff(values[cut:], append=np.inf) > 1)  # of those that run on from the nearest
        is_lopsided = counts[last:].min() >= _PILE and -rest[0] > 2 * values[last] ** 2 + 1  # such as -1 beside 0 to 4
        return bool(is_lopsided or (gap >= 2 * step and (gap > 2 * tail + 1 or counts[cut:].max() >= _PILE)))
    is_far = gap >= spread / 3 and gap > 3 * tail + min(step, 1)
    is_piled = counts[cut] >= _PILE and counts[cut] * (gap / step - 1) >= 20
    return bool(gap >= 2 * step and (is_far or is_piled))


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
