"""The order of text categories, where the words themselves give one. All text here is folded."""

import re
from collections.abc import Collection, Iterator

# Each scale rises from left to right. Words joined by / have the same place.
_SCALES = (
    "no/n, maybe/not sure/unsure/sometimes, yes/y",
    "false/f, true/t",
    "unchecked, checked",
    "unticked, ticked",
    "not selected/unselected, selected",
    "not mentioned, mentioned",
    "absent, present",
    "incorrect/wrong, correct/right",
    "fail/failed, pass/passed",
    "sd, d, n/u, a, sa",
    "never/none of the time, almost never, very rarely, rarely/seldom/hardly ever/not very often/a little of the time, "
    "occasionally, sometimes/some of the time, about half the time, fairly often, often/frequently, "
    "usually/very often/very frequently/most of the time, almost always, always/all of the time/all the time",
    "never, once or twice, yearly/once a year, less than monthly/less than once a month, monthly/once a month, "
    "several times a month/a few times a month, less than weekly/less than once a week, weekly/once a week, "
    "several times a week/a few times a week, "
    "almost daily/daily or almost daily, daily/every day/once a day, several times a day",
    "not at all, several days, more than half the days, nearly every day",
    "not at all/none/not, very little/not very/not too, a little/a little bit/slightly, somewhat/some, "
    "moderately/fairly/a moderate amount, quite/quite a bit/quite a lot, a lot/very/much, "
    "very much/a great deal, extremely/completely",
    "none, minimal, mild, moderate, severe, very severe/extreme",
    "none, very low, low, medium/mid/middle/moderate/average, high, very high",
    "very poor/very bad/terrible, poor/bad, fair/average/neutral, good, very good, excellent",
    "much worse, worse, same/the same/about the same/no change, better, much better",
    "not true, somewhat true/sometimes true, certainly true/very true/often true",
)
_POLES = (
    ("disagree", "agree"),
    ("dissatisfied|unsatisfied", "satisfied"),
    ("unlikely", "likely"),
    ("unimportant", "important"),
    ("oppose", "support|favou?r"),
    ("disapprove", "approve"),
    ("unhappy", "happy"),
    ("untrue|false", "true"),
    ("negative", "positive"),
)
_STRENGTHS = "slightly/a little/mildly, somewhat/tend to/partly, moderately/fairly/quite/rather, , mostly, "
_STRENGTHS += "strongly/very/definitely, very strongly/completely/totally/extremely"
_MIDDLE = re.compile(r"neutral|neither\b.*|undecided|uncertain|unsure|not sure|no opinion")
_LEADING_NUMBER = re.compile(
    r"(?P<below><|less than|under|below)?(?P<above>>|more than|over|above)?[=\u2264\u2265 (\[$\u20ac\u00a3]*"
    r"(?P<number>-?(\d{1,3}(,\d{3})+|\d+)(\.\d+)?(e[-+]\d+)?)"
)
_PERIOD = re.compile("minute|hour|day|week|month|year")
_MAGNITUDE = re.compile(r"\d ?(k|m|bn|thousand|million)\b")


def known_order(keys: Collection[str]) -> list[str] | None:
    """From low to high, if one scale gives each key a place of its own."""
    words = {key: key.replace("_", " ") for key in keys}
    # Steps that end in the same word, as in "very likely" and "not likely", are ordered by the rest.
    shortened = {key: text.rpartition(" ")[0] for key, text in words.items()}
    share_an_ending = len({text.rpartition(" ")[2] for text in words.values()}) == 1
    for forms in [words, shortened] if share_an_ending else [words]:
        for places in _candidates(forms.values()):
            if len({places[form] for form in forms.values() if form in places}) == len(keys):
                return sorted(keys, key=lambda key: places[forms[key]])
    return None


def natural_place(key: str) -> tuple[float, str]:
    """Text that starts with a number goes by that, and the rest by the alphabet."""
    found = _LEADING_NUMBER.match(key)
    if not found:
        return float("inf"), key
    return float(found["number"].replace(",", "")) + 1e-6 * (bool(found["above"]) - bool(found["below"])), key


def _candidates(keys: Collection[str]) -> Iterator[dict[str, float]]:
    numbered = {key: natural_place(key)[0] for key in keys if _LEADING_NUMBER.match(key)}
    periods = {period for key in keys for period in _PERIOD.findall(key)}
    magnitudes = {frozenset(_MAGNITUDE.findall(key)) for key in numbered}
    if len(periods) < 2 and len(magnitudes) < 2:  # 2 weeks are more than 3 days, and 1m more than 50k
        yield numbered | dict.fromkeys(["never", "none"], 0.0)
    yield from map(_places, _SCALES)
    strengths = _places(_STRENGTHS)
    for poles in _POLES:
        places = {key: 0.0 for key in keys if _MIDDLE.fullmatch(key)}
        for key in keys:
            for sign, pole in zip((-1, 1), poles, strict=True):
                strength, found = re.subn(rf"\b({pole})\b", "", key)
                if found and strength.strip() in strengths:
                    places[key] = sign * (1 + strengths[strength.strip()])
        yield places


def _places(scale: str) -> dict[str, float]:
    return {word: place for place, words in enumerate(scale.split(", ")) for word in words.split("/")}
