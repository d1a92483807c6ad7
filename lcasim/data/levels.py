"""How a column's answers become the levels of a categorical variable."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

import numpy as np

from lcasim.data.answers import MOST_WORDS, Answers, category_key
from lcasim.data.columns import ReadColumn, Reading
from lcasim.data.doubts import Doubt, quoted
from lcasim.data.missing_codes import is_non_answer
from lcasim.data.scales import known_order, natural_place
from lcasim.model.variables import MAX_CATEGORIES

_SPELLINGS = ({"no": "no", "n": "no", "yes": "yes", "y": "yes"}, {"false": "f", "f": "f", "true": "t", "t": "t"})
_NO, _YES = {"0", "no", "false", "f", "unchecked"}, {"1", "yes", "y", "true", "t", "checked"}
_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ]?MONTH([- ]?\d{2,4})?"
    r"|MONTH[- ](\d\d?, )?\d{2,4})([ T]\d.*)?$|^\d\d?:\d\d(:\d\d\S*)?( ?[ap]m)?$"
).replace("MONTH", r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?")
_WITH_UNIT = r"^(-?[$€£¥] ?-?\d[\d.,]*|-?\d[\d.,]* ?[%$€£¥])$"


def read_levels(answers: Answers, reading: Reading, earlier: Sequence[str] | None) -> tuple[ReadColumn, list[Doubt]]:
    """`earlier` are the levels of an earlier fit, which new cases must keep to."""
    given = np.flatnonzero(answers.is_given).tolist()
    crowded = len(answers.distinct[0]) > MAX_CATEGORIES or len(answers.words) > MOST_WORDS
    texts = {} if crowded else {cell: answers.text(cell) for cell in given}
    key_of = _keys([*texts.values(), *(earlier or ())])
    keys = {cell: key_of[text] for cell, text in texts.items()}
    by_frequency = sorted(keys, key=lambda cell: (answers.cells.counts[cell], texts[cell]))
    commonest = {keys[cell]: cell for cell in by_frequency}
    if crowded or len(commonest) > MAX_CATEGORIES:
        doubt = Doubt(
            f"more than the limit of {MAX_CATEGORIES} categories",
            "Leave out an ID or a date, list a measurement under --continuous, or recode into fewer.",
        )
        return ReadColumn(answers.name, reading, np.zeros(0, np.int8), np.zeros(0)), [doubt]

    if earlier is None:
        order, doubts = _order(answers, commonest, reading)
        levels = tuple(texts[commonest[key]] for key in order)
        if not answers.rules.keep:
            doubts += _doubts(answers, keys)
    else:
        order, levels = [key_of[level] for level in earlier], tuple(earlier)
        unseen = [cell for cell, key in keys.items() if key not in order]
        finding = f"which the fit did not have among {quoted(levels)}"
        doubts = [answers.missing_doubt(unseen, finding, "Otherwise recode it.")] if unseen else []

    level_of_cell = np.full(len(answers.numbers), -1, np.int8)
    level_of_cell[list(keys)] = [order.index(key) if key in order else -1 for key in keys.values()]
    try:
        numbers = np.array(levels, float)
    except ValueError:
        numbers = np.arange(len(levels), dtype=float)
    labels = {texts[cell]: label for cell in commonest.values() if (label := answers.label(cell))}
    return ReadColumn(answers.name, reading, level_of_cell[answers.cells.of_row], numbers, levels, labels), doubts


def _keys(texts: Sequence[str]) -> dict[str, str]:
    """What makes two texts one category: they differ only in case and spacing, or one is the other's initial."""
    keys = {text: category_key(text) for text in texts}
    for spellings in _SPELLINGS:
        if {key for key in keys.values() if not is_non_answer(key)} <= set(spellings):
            return {text: spellings.get(key, key) for text, key in keys.items()}
    return keys


def _order(answers: Answers, cell_of: dict[str, int], reading: Reading) -> tuple[list[str], list[Doubt]]:
    """The user's order, the frame's, the scale's, or else numbers by size and then the alphabet."""
    natural = sorted(cell_of, key=natural_place)

    def in_order_of(levels: Sequence[str]) -> list[str]:
        """The keys that are among these levels, by their text or else by their label."""
        key_of = _keys([*levels, *map(answers.text, cell_of.values())])
        wanted = {key_of[level]: place for place, level in enumerate(levels)}
        places: dict[str, int] = {}
        for key in natural:
            for form in (key_of[answers.text(cell_of[key])], category_key(answers.label(cell_of[key]) or "")):
                if form in wanted:
                    places.setdefault(key, wanted[form])
        return sorted(places, key=lambda key: places[key])

    if answers.rules.order:
        listed = in_order_of(answers.rules.order)
        unlisted = [key for key in natural if key not in listed]
        if not unlisted:
            return listed, []
        cells = [cell_of[key] for key in unlisted]
        doubt = answers.missing_doubt(cells, "which --order does not list", "Otherwise add it to --order.")
        return listed + unlisted, [doubt]
    declared = in_order_of(answers.cells.declared_levels)
    aside = [key for key in natural if is_non_answer(key)]
    steps = [key for key in natural if key not in aside]
    known = known_order(steps)
    if len(declared) == len(natural) and (answers.cells.is_ordered or not len(answers.words)):
        return declared, []
    if known is not None or len(steps) < 2:
        return (known or steps) + aside, []
    order = declared if len(declared) == len(natural) else natural
    if reading is Reading.ORDERED and not answers.rules.keep:
        texts = [answers.text(cell_of[key]) for key in order if key not in aside]
        remedy = "List them from low to high, as in --order {codes}, or add --keep {columns} if that is their order."
        return order, [Doubt(f"{quoted(texts)}, whose order is not known", remedy, codes=texts)]
    return order, []


def _doubts(answers: Answers, keys: dict[int, str]) -> Iterator[Doubt]:
    cells, levels = answers.cells, set(keys.values())
    suspects = answers.suspects(is_scale=True)
    if suspects:
        keep = "If it is an answer, add --keep {columns}."
        yield answers.missing_doubt(suspects, "which may stand for a missing answer", keep)
    are_declared = answers.rules.order or cells.declared_levels
    if not are_declared and (doubt := _unlikely_categories(answers, keys, suspects)):
        yield doubt
    if len(levels) == 1 and not levels & (_NO | {"n"}) and cells.counts[cells.is_missing].any():
        remedy = "If an empty cell means not ticked, add --blank {codes}. If it is missing, add --keep {columns}."
        yield Doubt("one answer or nothing", remedy, codes=["0"])


def _unlikely_categories(answers: Answers, keys: dict[int, str], suspects: list[int]) -> Doubt | None:
    cells, levels = answers.cells, set(keys.values())
    is_date = cells.matching(_DATE)
    if dates := [cell for cell in answers.words.tolist() if is_date[cell] and cell not in suspects]:
        return Doubt("dates or times", "Turn them into numbers or, for a category each, add --keep {columns}.", dates)
    if len(levels) >= 10 and len(levels) > 0.8 * cells.counts[answers.is_given].sum():
        return Doubt("another value in nearly every row, as an ID has", "Leave it out, or add --keep {columns}.")
    if twins := _twins(levels):
        finding = f"{quoted(sorted(twins))}, which may be one answer"
        return Doubt(finding, "Write it one way or, if they differ, add --keep {columns}.")
    if slips := _slips(answers, {cell: key for cell, key in keys.items() if cell not in suspects}):
        return answers.missing_doubt(slips, "unlike its other values", "Otherwise correct it, or add --keep {columns}.")
    return None


def _twins(levels: set[str]) -> set[str]:
    """Two ways to write what may be one answer: 1 and yes, or F and Female."""
    if levels <= _NO | _YES | {"n"} and len(alike := max(levels & _NO, levels & _YES, key=len)) > 1:
        return alike
    words = [level for level in sorted(levels) if len(level) > 2 and level.isalpha()]
    return next(({word[0], word} for word in words if word[0] in levels and word.isascii()), set())


def _slips(answers: Answers, keys: dict[int, str]) -> list[int]:
    """Rare cells that break the pattern of the rest: whole numbers, or the words of a known scale."""
    counts = answers.cells.counts
    few = max(2, counts[list(keys)].sum() / 50)
    usual = {key for cell, key in keys.items() if counts[cell] >= few}
    rare = {cell: key for cell, key in keys.items() if key not in usual}
    if len(usual) < 2:
        return []
    if all(re.fullmatch(r"-?\d+", key) for key in usual):  # 3+ and 1,2 are levels, but not 0.52 or l
        return [cell for cell, key in rare.items() if answers.numbers[cell] % 1 > 0 or natural_place(key)[0] == np.inf]
    if known_order(usual):
        misspelt = {cell: key for cell, key in rare.items() if get_close_matches(key, usual, cutoff=0.7)}
        return [cell for cell, key in misspelt.items() if not known_order({*usual, key})]
    return []


def with_units(answers: Answers) -> list[Doubt]:
    """For a covariate or outcome, which would otherwise get a category for each amount."""
    found = np.flatnonzero(answers.cells.matching(_WITH_UNIT) & answers.is_given)
    if not len(found) or answers.rules.keep or answers.rules.order:
        return []
    finding = f"{answers.text(found[0])!r}, a number with a unit"
    return [Doubt(finding, "Save plain numbers or, for categories, add --keep {columns}.", found)]
