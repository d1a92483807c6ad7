"""Published figures that a study names, read into one row for each figure."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypedDict

from lcasim.columns import CLASSIFICATION, ENUMERATION, RECOVERY
from lcasim.data.columns import Reading
from lcasim.data.file import open_data
from lcasim.errors import InputError, listing, suggestion
from lcasim.study.factors import Factor
from lcasim.study.schema import PublishedSection

# For each table, the columns that pick a row besides the factors and the model.
KEYS = {
    "enumeration": ("criterion", "classes"),
    "classification": (),
    "recovery": ("kind", "class", "variable", "level", "covariate"),
}
_TABLE_OF = {
    name.removesuffix("_mcse"): table
    for table, schema in zip(KEYS, (ENUMERATION, CLASSIFICATION, RECOVERY), strict=True)
    for name in schema.names
    if name.endswith("_mcse")
}
_CHOSE = re.compile(r"chose_(\d+)")


class Figure(TypedDict):
    table: str
    keys: dict[str, Any]  # the factors, the model and the table's KEYS
    measure: str
    value: float


class Published(TypedDict):
    citation: str
    replications: int
    figures: list[Figure]


def read_published(section: PublishedSection, folder: Path, factors: Sequence[Factor], replications: int) -> Published:
    """`replications` stands in where the section does not say how many the publication ran."""
    replications = section.replications or replications
    figures = [figure for name in section.files for figure in _read_file(folder / name, factors, replications)]
    return Published(citation=section.citation, replications=replications, figures=figures)


def _read_file(path: Path, factors: Sequence[Factor], replications: int) -> Iterator[Figure]:
    file = open_data(path, ["model"])
    columns = {name.lower(): name for name in [file.column("model"), *file.resolve("*")]}
    measures = [name for name in columns if name in _TABLE_OF or name == "count" or _CHOSE.fullmatch(name)]
    if not measures:
        known = listing(["chose_K", "count", *_TABLE_OF])
        raise InputError(f"{path}: no column holds figures. Name them as lcasim's tables do: {known}.")
    for factor in factors:
        if factor.name.lower() not in columns and len(factor.levels) > 1:
            raise InputError(
                f"{path}: there is no column for the factor {factor.name}. {suggestion(factor.name, columns)}"
            )
    table = file.read({name: Reading.FIGURES if name in measures else Reading.TEXT for name in columns})
    texts = {name: table.columns[name].row_identifiers().to_pylist() for name in columns if name not in measures}
    numbers = {name: table.columns[name].values for name in measures}
    for row in range(table.rows):
        levels = {
            factor.name: factor.find(texts[factor.name.lower()][row] or "")
            if factor.name.lower() in texts
            else factor.levels[0]
            for factor in factors
        }
        if not all(levels.values()):  # a condition that this study does not have
            continue
        shared = {name: level.name for name, level in levels.items() if level} | {"model": texts["model"][row]}
        for name in measures:
            value, chose = float(numbers[name][row]), _CHOSE.fullmatch(name)
            measure = name if name in _TABLE_OF else "percent"
            keys = {key: texts[key][row] if key in texts else None for key in KEYS[_TABLE_OF[measure]]}
            keys |= {"classes": chose[1]} if chose else {}
            if value == value:
                value = value if name in _TABLE_OF else 100 * value / replications
                yield Figure(table=_TABLE_OF[measure], keys=shared | keys, measure=measure, value=value)
