"""One column, read in the way that was asked for, with whatever is doubtful in it."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcasim.arrays import Flags
from lcasim.data.answers import Answers, number_text
from lcasim.data.columns import ReadColumn, Reading
from lcasim.data.doubts import Doubt, quoted
from lcasim.data.levels import read_levels, with_units
from lcasim.data.missing_codes import is_non_answer

_LARGEST_NUMBER = 1e100  # so that squares stay finite
_LARGEST_COUNT = 1e12
_ANY_VALUES = (Reading.TEXT, Reading.FIGURES, Reading.OCCASIONS, Reading.TIMES)  # even negative, constant or none
_warn = logging.getLogger("lcasim").warning


def read_column(
    answers: Answers, asked: Reading, earlier: Mapping[str, Sequence[str]] | None
) -> tuple[ReadColumn, list[Doubt]]:
    """`earlier` has the levels of an earlier fit, if these are new cases."""
    reading = asked
    if asked in (Reading.COVARIATE, Reading.OUTCOME):
        has_levels = _is_categorical(answers, asked) if earlier is None else answers.name in earlier
        reading = Reading.CATEGORIES if has_levels else Reading.NUMBERS
    if reading.has_levels:
        column, doubts = read_levels(answers, reading, None if earlier is None else earlier[answers.name])
        if asked is not reading and earlier is None:
            doubts = with_units(answers) or doubts
    elif reading in (Reading.IDENTIFIERS, Reading.TEXT):
        column, doubts = _read_identifiers(answers, reading), []
    else:
        column, doubts = _read_numbers(answers, reading), list(_number_doubts(answers, reading))
        if asked is not reading and earlier is None and not answers.rules.keep:
            doubts += _labelled_numbers(answers, column)
    if earlier is None and not doubts and asked not in _ANY_VALUES:
        doubts = list(_lack_of_variety(column, asked))
    return replace(column, blanked=int(answers.cells.counts[answers.is_blanked].sum())), doubts


def _is_categorical(answers: Answers, asked: Reading) -> bool:
    """Words make a column categorical only if it is not mostly numbers, where they would be slips."""
    values, _ = answers.distinct
    if answers.cells.declared_levels or answers.rules.order or (asked is Reading.OUTCOME and len(values) <= 2):
        return True
    if len(answers.words) and answers.rules.keep:
        return True
    return len(values) <= 2 and not all(is_non_answer(answers.text(cell)) for cell in answers.words)


def _labelled_numbers(answers: Answers, column: ReadColumn) -> Iterator[Doubt]:
    """A covariate or outcome with a label for each value may be a scale, or may have codes that are no amounts."""
    if len(column.numbers) <= 2 or len(column.value_labels) < len(column.numbers):
        return
    if answers.is_nominal:
        remedy = "For categories, add --categorical {columns}. For a number, add --keep {columns}."
        yield Doubt("labelled codes, which the file calls nominal", remedy)
    else:
        advice = "%s has value labels, but is taken as a number. To use its categories, add --categorical %s."
        _warn(advice, answers.name, answers.name)


def _read_numbers(answers: Answers, reading: Reading) -> ReadColumn:
    values, place = answers.distinct
    code_of_cell = np.full(len(answers.numbers), -1, np.int32)
    code_of_cell[answers.figures] = place
    labelled = values[np.isin(values, [value for value in answers.labels if not isinstance(value, str)])]
    labels = {number_text(value): answers.labels[value] for value in labelled.tolist()}
    return ReadColumn(answers.name, reading, code_of_cell[answers.cells.of_row], values, value_labels=labels)


def _number_doubts(answers: Answers, reading: Reading) -> Iterator[Doubt]:
    def cells_where(condition: Flags) -> list[int]:
        return [cell for cell in answers.figures[condition][:20].tolist() if cell not in suspects]

    suspects = []
    if len(answers.words):
        yield _words_doubt(answers, reading)
    if reading.is_modelled and not answers.rules.keep:
        suspects = [cell for cell in answers.suspects(is_scale=False) if np.isfinite(answers.numbers[cell])]
    if suspects:
        keep = "If it is a real value, add --keep {columns}."
        yield answers.missing_doubt(suspects, "which may stand for a missing answer", keep)
    numbers, is_whole = answers.numbers[answers.figures], reading in (Reading.COUNTS, Reading.FREQUENCIES)
    if huge := cells_where(np.abs(numbers) > (_LARGEST_COUNT if is_whole else _LARGEST_NUMBER)):
        yield answers.missing_doubt(huge, "which is too large", "Otherwise rescale it.")
    if reading not in (Reading.NUMBERS, *_ANY_VALUES) and (negative := cells_where(numbers < 0)):
        yield answers.missing_doubt(negative, f"but {reading} are never negative", "Otherwise correct it.")
    if is_whole and (broken := cells_where(numbers % 1 > 0)):
        option = "--continuous" if reading is Reading.COUNTS else "--sampling-weights"
        finding = f"{quoted([answers.text(broken[0])])}, but {reading} are whole numbers"
        yield Doubt(finding, f"Correct it, or use {option} {{columns}}.", broken[:1])


def _words_doubt(answers: Answers, reading: Reading) -> Doubt:
    """A few words among numbers may be missing values. A column of words or dates needs another remedy."""
    first = answers.words[:1]
    finding = f"{quoted([answers.text(first[0])])}, which is not a number"
    if reading is Reading.OCCASIONS and not is_non_answer(answers.text(first[0])):
        remedy = "Give numbers, such as years since the start, or list the waves as in --order {codes}."
        return Doubt(finding, remedy, first, ["first", "second", "third"])
    if not len(answers.figures):
        return Doubt(finding, f"It holds only words, so recode them as {reading} or give it another role.", first)
    return answers.missing_doubt(answers.words, "which is not a number", "Otherwise correct it.")


def _read_identifiers(answers: Answers, reading: Reading) -> ReadColumn:
    """Text stays text unless it is all plain whole numbers, so that 007 keeps its zeros."""
    cells, is_text = answers.cells, reading is Reading.TEXT
    given = (cells.counts > 0) & ~cells.is_empty if is_text else answers.is_given
    names = (cells.texts if cells.is_text or is_text else cells.distinct).filter(given)
    if cells.is_text and not is_text and cells.matching(r"^(0|-?[1-9][0-9]{0,17})$")[given].all():
        names = names.cast(pa.int64())
    elif pa.types.is_floating(names.type) and (np.abs(cells.stored[given]) < 2**53).all():
        names = names if (cells.stored[given] % 1).any() else names.cast(pa.int64())
    encoded = pc.dictionary_encode(names)
    code_of_cell = np.full(len(given), -1, np.int32)
    code_of_cell[given] = encoded.indices
    numbers = np.arange(len(encoded.dictionary), dtype=float)
    codes = code_of_cell[cells.of_row]
    return ReadColumn(answers.name, reading, codes, numbers, identifiers=encoded.dictionary)


def _lack_of_variety(column: ReadColumn, asked: Reading) -> Iterator[Doubt]:
    if not len(column.numbers):
        yield Doubt("a missing value in every row", "Leave it out.")
    elif len(column.numbers) > 1 or not asked.is_modelled:
        return
    elif column.reading.has_levels and asked is not Reading.COVARIATE:
        advice = "%s is constant: every answer is %s. It adds no parameters and says nothing of the classes."
        _warn(advice, column.name, column.levels[0])
    elif column.missing > column.blanked:
        remedy = "If an empty cell means 0, add --blank {codes}. Or leave it out."
        yield Doubt("one value or nothing", remedy, codes=["0"])
    else:
        yield Doubt("a constant value, so nothing can be estimated for it", "Leave it out.")
