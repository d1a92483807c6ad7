"""A replication's data as a table, for hooks and files, and the way back from the table that a hook returns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcasim.arrays import Floats, Integers
from lcasim.errors import InputError, listing
from lcasim.families import FAMILIES
from lcasim.hooks import HookError
from lcasim.model.dataset import Dataset
from lcasim.model.variables import Variable, Variables
from lcasim.population.covariates import Covariate
from lcasim.population.population import Population
from lcasim.study.condition import Condition

NO_CLASS = -1


def data_table(condition: Condition, replication: int) -> pa.Table:
    """After the population's transform, if it has one. Raises HookError."""
    table = _generated(condition, replication)
    if condition.transform is None:
        return table
    returned = condition.call_hook(condition.transform, table, replication, "transform")
    return _as_table(returned, condition.transform)


def dataset_of(table: pa.Table, variables: Variables, population: Population) -> Dataset:
    """One model's variables, found by name. Raises HookError."""
    covariates = {covariate.name: covariate for covariate in population.covariates}
    columns: dict[str, Floats] = {}
    for name, _ in variables.predictors:
        columns.update(zip(covariates[name].columns, _covariate(table, covariates[name]).T, strict=True))

    def matrix(own: Sequence[Floats | Integers], kind: type) -> Any:
        return np.ascontiguousarray(np.array(own, kind).reshape(len(own), len(table)).T)

    data = Dataset(
        variables,
        matrix([_answers(table, item) for item in variables.items], np.int8),
        matrix([_measure(table, measure) for measure in variables.measures], float),
        matrix([columns[name] for name in variables.covariates], float),
        np.ones(len(table)),
    )
    if not data.usable.any():
        raise HookError("the transformed table has no row with an answer and all its covariates")
    return data


def true_classes_of(table: pa.Table, population: Population) -> Integers:
    """(waves, cases), from 0. A null, or a column that has been dropped, gives NO_CLASS."""
    waves = population.specification.waves
    wave_count = len(waves.indicators) if waves else 1
    found = np.full((wave_count, len(table)), NO_CLASS if population.classes > 1 else 0)
    for wave in range(wave_count):
        if (name := _true_class_column(wave)) in table.column_names:
            found[wave] = _positions(table, name, range(1, population.classes + 1), "Give null for no class")
    return found


def _true_class_column(wave: int) -> str:
    return f"true_class_{wave + 1}" if wave else "true_class"


def _generated(condition: Condition, replication: int) -> pa.Table:
    data, true_classes = condition.generate(replication)
    columns = {}
    for name, variable in data.variables.named.items():
        values = data.numbers(name)
        is_whole = FAMILIES[variable.family].reading != "numbers"
        columns[name] = pa.array(np.nan_to_num(values).astype(np.int64) if is_whole else values, mask=np.isnan(values))
    for covariate in condition.population.covariates:
        values = data.covariates[:, [data.variables.covariates.index(name) for name in covariate.columns]]
        if covariate.is_text:
            numbers = values @ np.arange(1, len(covariate.values))
            columns[covariate.name] = pa.array(covariate.values).take(numbers.astype(int))
        else:
            columns[covariate.name] = pa.array(values[:, 0])
    for wave, classes in enumerate(true_classes):
        columns[_true_class_column(wave)] = pa.array(classes + 1)
    return pa.table(columns)


def _as_table(returned: Any, hook: str) -> pa.Table:
    from lcasim.data.readers import open_source
    from lcasim.data.source import as_arrow

    try:
        source = open_source(returned, lambda cells: sum(map(bool, cells)), (), None)
        if len(set(source.names)) < len(source.names):
            raise InputError("two of its columns have the same name.")
        loaded = source.load(range(len(source.names)))
        return pa.table([as_arrow(column) for column in loaded.columns], source.names)
    except (InputError, TypeError, ValueError, pa.ArrowException) as error:
        raise HookError(f"{hook} did not return a table: {error}") from None


def _column(table: pa.Table, name: str, kind: pa.DataType) -> pa.ChunkedArray:
    if name not in table.column_names:
        raise HookError(f"the transformed table has no column {name}")
    try:
        return table[name].cast(kind)
    except pa.ArrowException:
        raise HookError(f"the transformed {name} holds {table[name].type} values, where numbers are needed") from None


def _numbers(table: pa.Table, name: str) -> Floats:
    values = _column(table, name, pa.float64()).to_numpy()
    if np.isinf(values).any():
        raise HookError(f"the transformed {name} has an infinite value")
    return values


def _positions(table: pa.Table, name: str, levels: Sequence[Any], remedy: str) -> Integers:
    """Of each value among the levels, and -1 where it is missing."""
    if isinstance(levels[0], str):
        values = _column(table, name, pa.string())
    else:
        values = pa.array(_numbers(table, name), from_pandas=True)
    found = pc.index_in(values, pa.array(levels, values.type))
    if found.null_count > values.null_count:
        raise HookError(f"the transformed {name} has values other than {listing(levels)}. {remedy}")
    return found.fill_null(-1).to_numpy()


def _answers(table: pa.Table, item: Variable) -> Integers:
    numbered = all(level.isdecimal() for level in item.levels)
    codes = list(map(int, item.levels)) if numbered else range(1, len(item.levels) + 1)
    return _positions(table, item.name, codes, "Declare it in the population as the hook leaves it")


def _measure(table: pa.Table, measure: Variable) -> Floats:
    values = _numbers(table, measure.name)
    if FAMILIES[measure.family].reading != "numbers" and ((values < 0) | (values % 1 > 0)).any():
        raise HookError(f"the transformed {measure.name} has a value that is negative or not whole")
    return values


def _covariate(table: pa.Table, covariate: Covariate) -> Floats:
    if not covariate.is_text:
        return _numbers(table, covariate.name)[:, None]
    positions = _positions(table, covariate.name, covariate.values, "List them all in the population")[:, None]
    return np.where(positions < 0, np.nan, positions == np.arange(1, len(covariate.values)))
