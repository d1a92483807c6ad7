"""The one rule for values that may stand for a missing answer: they look like a code and stand apart, or say so."""

import re
from collections.abc import Iterable

import numpy as np

from lcasim.arrays import Floats, Integers
from lcasim.names import folded

_CODE = re.compile(r"[6-9]|9+[1-9]|99+0|6{2,}|7{2,}|8{2,}|9+\.9+")
_NON_ANSWER = re.compile(
    r"""(-?\d+\W+|na\W+)?\W*(i\ )?(
        (do\ ?n.?t|do\ not|can.?t|cannot|unable\ to)\ (know|remember|recall|say|choose|answer)
        | (do\ ?n.?t|do\ not)\ (wish|want)\ to\ (answer|say|disclose)
        | (prefer|(would\ )?rather|choose)\ not | refus(ed|al) | no\ (answer|response|reply|data) | non.?response
        | not\ (applicable|answered|asked|ascertained|available|stated|reported|recorded|specified|known|in\ universe)
        | does(n.?t|\ not)\ apply | inapplicable | undisclosed | weiss\ nicht | keine\ angabe | no\ sabe | ne\ sait\ pas
    ).*
    | (-?\d+\W+)?(
        dk(na|r)? | n[./]a | niu | i?nap | nr | ref(use)? | declined? | unknown
        | (legitimate\ |valid\ )?skip(ped)? | (system\ )?missing
    )(\ (to|by|data|value|answer|question|or)\b.* | \ ?[^\w\ ].*)?
    | [-?\u2013\u2014]+ | \.[a-z] | \(blank\) | \#[a-z/0]+[!?] | \#n/?[av]\b.* | \#\#+ | err:\d+""",
    re.VERBOSE,
)
_PILE = 5  # this many cases at one value are no accident of a thin tail
_MOST_CODES = 11  # at one end


def is_non_answer(text: str) -> bool:
    """Whether an answer or its label reads like Refused, or is a spreadsheet's error."""
    return _NON_ANSWER.fullmatch(folded(text)) is not None


def likely_codes(values: Floats, counts: Integers, is_scale: bool) -> Floats:
    """The values at either end that look like missing codes and stand apart from the rest.

    `values` are distinct and rising, and `counts` are their numbers of cases. A scale has little tail to allow for.
    """
    low = _codes_at_top(-values[::-1], counts[::-1], is_scale, is_mirrored=True)
    high = _codes_at_top(values[low:], counts[low:], is_scale, is_mirrored=False)
    if high:  # with those gone, the low ones may stand out
        low = max(low, _codes_at_top(-values[:-high][::-1], counts[:-high][::-1], is_scale, is_mirrored=True))
    return np.concatenate([values[:low], values[len(values) - high :]])


def is_sparse_top(values: Floats, counts: Integers, other_columns: Iterable[Floats]) -> bool:
    """Whether a few cases lie one empty step above the rest, on a scale that another column uses in full."""
    if len(values) < 4 or values[-1] - values[0] != len(values) or counts[-1] >= _PILE:
        return False
    scale = np.arange(values[0], values[-1] + 1)
    return any(np.array_equal(other[: len(scale)], scale) for other in other_columns)


def _codes_at_top(values: Floats, counts: Integers, is_scale: bool, is_mirrored: bool) -> int:
    """How many of the highest values are likely codes."""
    found = 0
    for cut in range(len(values) - 1, max(len(values) - _MOST_CODES - 1, 0), -1):
        value = values[cut]
        looks_like_code = bool(_CODE.fullmatch(f"{value:.{7 if value % 1 else 15}g}"))
        looks_like_code |= is_scale and value > 5 * np.abs(values[:cut]).max() > 0 and counts[cut] < counts.sum() / 10
        if not looks_like_code and not (is_mirrored and value > 0 and value % 1 == 0):
            break
        if is_mirrored and values[cut - 1] <= 0 and cut > 1:
            is_apart = _negatives_stand_apart(values, counts, cut)
        else:
            is_apart = looks_like_code and _stands_apart(values, counts, cut, is_scale)
        if is_apart:
            found = len(values) - cut
    return found


def _stands_apart(values: Floats, counts: Integers, cut: int, is_scale: bool) -> bool:
    """Whether the values from `cut` on lie further out than the steps and the tail of the rest would lead to."""
    value, edge, cases = values[cut], values[cut - 1], counts[cut:].sum()
    if cut == 1:
        return bool(value >= 9 and abs(edge) <= 1)
    is_week = values[-1] == 7 and values[0] == 0 and edge >= (4 if counts[cut - 1] < counts.sum() / 10 else 5)
    is_old_age = 0 < value < 100 and edge >= max(50, 0.6 * value) and counts[cut:].max() == 1
    if is_week or is_old_age or (value == 6 and cases == 1):
        return False
    gap, step = value - edge, _step(values[:cut])
    if gap < 2 * step:
        return bool(value == 8 and edge == 7 and values[0] == 1 and _falls_off(counts, cut, 2.5))
    tail = _tail(values[:cut], counts[:cut], _PILE if is_scale else max(2 * _PILE, counts[:cut].sum() / 20))
    is_far = 3 * gap >= edge - values[0] - step and gap > (2 if is_scale else 3) * tail + min(step, 1)
    # Each case beyond the gap could as well have landed on any step within it.
    surprise = np.log(gap / step)
    is_piled = cases * surprise >= 4 if is_scale else counts[cut] >= 3 and counts[cut] * surprise >= 9
    return bool(is_far or is_piled)


def _negatives_stand_apart(values: Floats, counts: Integers, cut: int) -> bool:
    """The same for a column's only negative values, mirrored. Less evidence will do, and a gap is not needed."""
    gap = values[cut] - values[cut - 1]
    if gap >= 2 * _step(values[:cut]):
        if gap > 2 * _tail(values[:cut], counts[:cut], 2 * _PILE) + 1 or counts[cut:].max() >= _PILE:
            return True
    elif gap == 1 and _falls_off(counts, cut, 4):
        return True
    last = cut + np.argmax(np.diff(values[cut:], append=np.inf) > 1)  # of those that run on from the nearest
    is_lopsided = -values[0] > max(10, 2 * values[last] ** 2 + 1)  # no scale runs from -1 to 30
    return bool(is_lopsided and counts[last:].min() >= min(_PILE, max(3, 2 * counts[cut - 1] + 1)))


def _falls_off(counts: Integers, cut: int, times: float) -> bool:
    """Whether the next step has so many `times` fewer cases than the trend of the steps before it would give."""
    inner, edge = counts[cut - 2 : cut]
    expected = min(inner, edge) * (min(1, edge / inner) ** 2 if cut > 2 else 1 / 2)
    return bool(counts[cut] < min(expected / times, expected - 4 * np.sqrt(expected)))


def _step(values: Floats) -> float:
    return float(np.diff(values[-4:]).max())


def _tail(values: Floats, counts: Integers, cases: float) -> float:
    """The distance over which the highest `cases` are spread."""
    from_edge = np.cumsum(counts[::-1])
    return float(values[-1] - values[::-1][np.searchsorted(from_edge, min(cases, from_edge[-1]))])
