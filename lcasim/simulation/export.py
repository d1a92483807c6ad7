"""A replication's data set as a table or a file."""

import csv
from pathlib import Path

import numpy as np
import pyarrow as pa

from lcasim.errors import InputError
from lcasim.families import FAMILIES
from lcasim.files import spreadsheet_text
from lcasim.ownership import Outputs
from lcasim.study.condition import Condition


def data_table(condition: Condition, replication: int) -> pa.Table:
    data, true_classes = condition.generate(replication)
    columns = {}
    for name, variable in data.variables.named.items():
        values = data.numbers(name)
        is_whole = FAMILIES[variable.family].reading != "numbers"
        columns[name] = pa.array(np.nan_to_num(values).astype(np.int64) if is_whole else values, mask=np.isnan(values))
    for covariate in condition.population.covariates:
        values = data.covariates[:, [data.variables.covariates.index(name) for name in covariate.columns]]
        if covariate.is_text:
            columns[covariate.name] = pa.array(covariate.values).take(
                (values @ np.arange(1, len(covariate.values))).astype(int)
            )
        else:
            columns[covariate.name] = pa.array(values[:, 0])
    later_waves = {f"true_class_{wave}": classes + 1 for wave, classes in enumerate(true_classes[1:], 2)}
    return pa.table(columns | {"true_class": true_classes[0] + 1} | later_waves)


def write_data(table: pa.Table, path: Path) -> None:
    outputs = Outputs(path.parent)
    if path.suffix.lower() == ".parquet":
        outputs.write(path.name, table)
        return
    if path.suffix.lower() != ".csv":
        raise InputError(f"--out {path}: the ending decides the format. Use .csv or .parquet.")
    with outputs.writing(path.name) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(spreadsheet_text, table.column_names))
        for batch in table.to_batches(10_000):
            for row in zip(*batch.to_pydict().values(), strict=True):
                writer.writerow(spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row)
