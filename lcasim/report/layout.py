"""Two ways to lay a tidy table's rows out as a sheet: a line for each, or with the models across the top."""

from collections.abc import Callable, Iterable, Mapping
from math import inf
from typing import Any, TypeAlias

import pyarrow as pa

from lcasim.columns import own_name
from lcasim.report.sheet import Cell, Heading, Sheet, number

Row: TypeAlias = dict[str, Any]
CellsOf: TypeAlias = Callable[[Row], Mapping[str, Cell]]  # by heading


def factor_names(table: pa.Table, first_column: str = "model") -> list[str]:
    return table.column_names[: table.column_names.index(first_column)]


def own_column(table: pa.Table, name: str) -> str:
    """What the table calls a column that a factor's name may have displaced."""
    return own_name(name, factor_names(table))


def level_text(value: Any) -> str:
    if value is None:
        return ""
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def figures(digits: Mapping[str, int], headings: Mapping[str, str] = {}) -> CellsOf:
    """Cells for some columns, each rounded to its digits and carrying its Monte Carlo standard error."""

    def cell(row: Row, name: str) -> Cell:
        error = number(row.get(f"{name}_mcse"), digits[name])
        return Cell(number(row.get(name), digits[name]) or "-", detail=error and f"Monte Carlo SE {error}")

    return lambda row: {headings.get(name, name): cell(row, name) for name in digits}


def listed(sheet: Sheet, rows: Iterable[Row], cells_of: CellsOf) -> Sheet:
    """Fills the sheet with a line for each row. Its stub names the keys that label a line."""
    for row in rows:
        cells = cells_of(row)
        sheet.headings = [Heading("", name) for name in cells]
        sheet.rows.append(([level_text(row[name]) for name in sheet.stub], list(cells.values())))
    return sheet


def by_model(sheet: Sheet, rows: Iterable[Row], cells_of: CellsOf) -> Sheet:
    """Fills the sheet with a group of columns for each model. Rows with the same stub share a line."""
    lines: dict[tuple[str, ...], dict[Heading, Cell]] = {}
    for row in rows:
        line = lines.setdefault(tuple(level_text(row[name]) for name in sheet.stub), {})
        line |= {Heading(row["model"], name): cell for name, cell in cells_of(row).items()}
    headings = list(dict.fromkeys(heading for line in lines.values() for heading in line))
    models = [heading.group for heading in headings]

    def place(heading: Heading) -> tuple[int, float]:
        """Within a model, class counts rise, and words follow them in the order in which they came."""
        return models.index(heading.group), int(heading.name) if heading.name.isdecimal() else inf

    sheet.headings = sorted(headings, key=place)
    for stub, line in lines.items():
        sheet.rows.append((list(stub), [line.get(heading, Cell("")) for heading in sheet.headings]))
    return sheet
