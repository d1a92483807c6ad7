"""How a fit's data were read."""

from collections.abc import Iterator

import numpy as np

from lcasim.analysis.assemble import Assembled
from lcasim.analysis.results import FitResults
from lcasim.errors import listing
from lcasim.model.dataset import Design
from lcasim.report.fit_cells import headings
from lcasim.report.sheet import Cell, Sheet, counted


def data_parts(results: FitResults) -> Iterator[Sheet | str]:
    source = results.source
    yield _variable_sheet(source)
    if wide := source.wide:
        waves = counted(len(next(iter(wide.waves.values()))), "wave")
        times = "each case's own times" if wide.times is None else f"times {listing(f'{t:g}' for t in wide.times)}"
        yield f"The rows hold {counted(len(source.data), 'case')} in long form, with {waves} at {times}."
    lost = [f"{count:,} where {reason}" for reason, count in results.left_out.counts().items()]
    yield f"Cases: {results.entries[0].row['n']:,}." + (f" Left out: {'; '.join(lost)}." if lost else "")
    if design := source.data.design:
        yield f"Standard errors and tests follow the survey's design: {'; '.join(_design_parts(results, design))}."


def _variable_sheet(source: Assembled) -> Sheet:
    title = f"How the {source.rows.rows:,} rows were read"
    sheet = Sheet("variables", title, ["variable", "read as"], headings=headings("missing", "of those, by --missing"))
    for name, column in source.rows.columns.items():
        kind = column.kind
        if name in source.references:
            kind += f"; dummy-coded, with {column.labelled(source.references[name])} as the reference"
        sheet.rows.append(([name, kind], [Cell(f"{column.missing:,}"), Cell(f"{column.blanked:,}")]))
    return sheet


def _design_parts(results: FitResults, design: Design) -> Iterator[str]:
    if "sampling_weights" in results.source.roles.single:
        yield "sampling weights, rescaled to sum to n"
    for noun, units in (("clusters", design.clusters), ("strata", design.strata)):
        if units is not None:
            yield f"{len(np.unique(units[results.left_out.used])):,} {noun}"
