"""A replication's data set as a table or a file."""

import csv
from pathlib import Path

import numpy as np
import pyarrow as pa

from lcasim.errors import InputError
from lcasim.files import spreadsheet_text
from lcasim.ownership import Outputs
from lcasim.study.condition import Condition


def data_table(condition: Condition, replication: int) -> pa.Table:
    data, true_classes = condition.generate(replication)
    columns = {}
    for item, answers in zip(data.variables.items, data.answers.T, strict=True):
        columns[item.name] = pa.array(answers.astype(np.int64) + int(item.levels[0]), mask=answers < 0)
    for name, measures in zip(data.variables.continuous, data.measures.T, strict=True):
        columns[name] = pa.array(measures, mask=np.isnan(measures))
    for covariate in condition.population.covariates:
        values = data.covariates[:, [data.variables.covariates.index(name) for name in covariate.columns]]
        if covariate.is_text:
            columns[covariate.name] = pa.array(covariate.values).take(
                (values @ np.arange(1, len(covariate.values))).astype(int)
            )
        else:
            columns[covariate.name] = pa.array(values[:, 0])
    return pa.table(columns | {"true_class": true_classes + 1})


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
