"""The way in: open a source, resolve lists of its columns, and read the wanted ones."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from lcasim.data.annotations import further_header_rows, summary_rows
from lcasim.data.answers import Answers
from lcasim.data.cells import Cells
from lcasim.data.columns import ReadData, Reading
from lcasim.data.decimals import decimal_marks
from lcasim.data.doubts import Doubt, question
from lcasim.data.frequencies import respondents_doubt
from lcasim.data.lists import ColumnNames, Names, arguments, mention_counter
from lcasim.data.options import ReadingOptions, Rules, column_rules
from lcasim.data.readers import open_source
from lcasim.data.readings import read_column
from lcasim.data.source import Body, Source
from lcasim.errors import InputError, listing

_UNMERGE = "Unmerge and fill the cells or, to take all but the first as empty, add --keep {columns}."
_warn = logging.getLogger("lcasim").warning


def open_data(data: Any, mentioned: Iterable[Names], options: ReadingOptions | None = None) -> "DataFile":
    """Open a source as far as its column names.

    Args:
        data: A path, an Arrow table, a data frame or a mapping of columns.
        mentioned: The user's lists of columns, as typed. They pick the separator, the sheet and the header row,
            so a name that turns out to be no column does no harm.
        options: How to read it.
    """
    options = options or ReadingOptions()
    mentions = mention_counter(text for given in mentioned for text in arguments(given))
    sheet = None if options.sheet is None else str(options.sheet)
    return DataFile(open_source(data, mentions, options.header(), sheet), options)


class DataFile:
    """An open source, of which only the column names are known yet."""

    def __init__(self, source: Source, options: ReadingOptions) -> None:
        self.source, self.options = source, options
        self.header = ColumnNames(source.where, source.names)

    def resolve(self, given: Names) -> list[str]:
        """The file's own names for `given`: names, ranges, runs and wildcards, in any letter case."""
        return self.header.resolve(given)

    def column(self, name: str) -> str:
        """The file's own name for the one column that `name` means."""
        return self.source.names[self.header.position(name)]

    def read(self, wanted: Mapping[str, Reading], levels: Mapping[str, Sequence[str]] | None = None) -> ReadData:
        """Read some columns, or raise one InputError that lists everything doubtful in them.

        Args:
            wanted: How to read each column.
            levels: For new cases, `ReadData.levels` of the earlier fit. Any other category is then an error,
                and a column may be constant or empty.
        """
        modelled = {self.column(name) for name, reading in wanted.items() if reading.is_modelled}
        rules = column_rules(self.options, self.header, modelled)
        own = {name: rules[self.column(name)] for name in wanted}
        positions = {name: self.header.position(name) for name in wanted}
        data, body, cells = self._load(positions)
        doubts = [(name, doubt) for name, doubt in summary_rows(cells) if not own.get(name, rules[name]).keep]
        if not doubts:  # a row of totals would raise other doubts too
            self._fill_blanks(cells, own, body, data)
            doubts = list(self._read_columns(data, wanted, *self._answers(wanted, cells, own), levels))
            doubts += [
                (name, Doubt(f"a merged cell on line {body.merged[position]}", _UNMERGE))
                for name, position in positions.items()
                if position in body.merged and not own[name].keep
            ]

        def place(name: str, doubt: Doubt) -> str:
            return data.place(cells[name].first_row(doubt.cells)) if len(doubt.cells) else data.where

        if doubts:
            raise question(doubts, place)
        return data

    def _load(self, positions: Mapping[str, int]) -> tuple[ReadData, Body, dict[str, Cells]]:
        """The wanted columns and, where rows were typed by hand, the first, in which a row of totals is named."""
        where, is_grid = self.source.where, self.source.is_grid
        if is_grid and 0 not in positions.values() and self.source.names.count(self.source.names[0]) == 1:
            loaded = {self.source.names[0]: 0, **positions}
        else:
            loaded = dict(positions)
        body, cells = self.source.load(list(loaded.values())), {}
        for name in reversed(loaded):
            try:
                cells[name] = Cells.of(body.columns.pop())
            except pa.ArrowException:
                raise InputError(f"{where}: column {name} holds neither numbers nor text. Convert it.") from None
        skipped = further_header_rows([cells[name] for name in positions]) if is_grid else 0
        if skipped and body.lines is not None:
            _warn("%s: passed over line %s, as a further header.", where, listing(body.lines[:skipped]))
        cells = {name: replace(cells[name], of_row=cells[name].of_row[skipped:]) for name in loaded}
        rows = len(next(iter(cells.values())).of_row)
        if not rows:
            raise InputError(f"{where}: there are no rows of data below the header. Check the file.")
        return ReadData(where, {}, rows, None if body.lines is None else body.lines[skipped:], skipped), body, cells

    def _fill_blanks(self, columns: dict[str, Cells], rules: Mapping[str, Rules], body: Body, data: ReadData) -> None:
        blanks = {name: own.blank for name, own in rules.items() if own.blank is not None}
        is_case = np.ones(data.rows, bool)
        if len(blanks) < len(self.source.names):  # a case would have something in the other columns
            is_case[[row - data.header_rows for row in body.empty_rows]] = False
        # A file with no empty cell, such as R's, writes a mark for one.
        has_empty = any(columns[name].is_empty[columns[name].of_row[is_case]].any() for name in blanks)
        for name, text in blanks.items():
            is_blank = columns[name].is_empty if has_empty else columns[name].is_missing
            columns[name] = columns[name].filled(is_blank[columns[name].of_row] & is_case, text)

    def _answers(
        self, wanted: Mapping[str, Reading], cells: Mapping[str, Cells], rules: Mapping[str, Rules]
    ) -> tuple[dict[str, Answers], dict[str, Doubt]]:
        """Each column's answers, and the doubts about decimal marks."""
        measured = {name: cells[name] for name in wanted if wanted[name] not in (Reading.IDENTIFIERS, Reading.TEXT)}
        marks = {} if self.options.decimal else decimal_marks(measured, self.source.likely_decimal)
        book = self.source.codebook
        columns, doubts = {}, {}
        peers: dict[Reading, list[Answers]] = {reading: [] for reading in Reading}
        for name, reading in wanted.items():
            decimal, doubt = marks.get(name, (self.options.decimal or ".", None))
            own_name = self.column(name)
            labels, ranges = book.value_labels.get(own_name, {}), book.missing_ranges.get(own_name, ())
            is_nominal = book.measures.get(own_name) == "nominal"
            answers = Answers(name, cells[name], decimal, rules[name], labels, ranges, peers[reading], is_nominal)
            columns[name] = answers
            peers[reading].append(answers)
            if doubt and answers.is_given[doubt.cells].any() and not (rules[name].keep and "--keep" in doubt.remedy):
                doubts[name] = doubt
        return columns, doubts

    def _read_columns(
        self,
        data: ReadData,
        wanted: Mapping[str, Reading],
        answers: Mapping[str, Answers],
        unreadable: Mapping[str, Doubt],
        levels: Mapping[str, Sequence[str]] | None,
    ) -> Iterator[tuple[str, Doubt]]:
        """Fills `data.columns` with the sound columns, and yields the doubts about the others."""
        for name, reading in wanted.items():
            column, doubts = read_column(answers[name], reading, levels)
            if name in unreadable:
                yield name, unreadable[name]
            elif doubts:
                yield from ((name, doubt) for doubt in doubts)
            else:
                data.columns[name] = column
        matches = [(code, found.any()) for own in answers.values() for code, found in own.cells_of_code.items()]
        if unmatched := {code for code, _ in matches} - {code for code, found in matches if found}:
            _warn("--missing: nothing in those columns matches %s.", listing(sorted(unmatched)))
        if levels is None and Reading.SAMPLING_WEIGHTS not in wanted.values():  # who gives both knows them apart
            modelled = [column for column in data.columns.values() if column.reading.is_modelled]
            for name, column in data.columns.items():
                is_open = column.reading is Reading.FREQUENCIES and not answers[name].rules.keep
                if is_open and (doubt := respondents_doubt(column, modelled)):
                    yield name, doubt
