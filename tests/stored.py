"""Runs put together from made-up records, so that every figure in their tables is known beforehand."""

import numpy as np

from lcasim.labels import Label
from lcasim.selection.choice import Choice
from lcasim.store.claim import write_claim
from lcasim.store.design import StoredCondition, StoredModel, StoredStudy
from lcasim.store.parts import PartWriter
from lcasim.store.records import NamedEstimates, Record, records_table
from lcasim.versions import ENGINE

SLOPE = Label("class_slope", 1, covariate="x")
MODEL = StoredModel("m", (1, 2, 3), 2, (SLOPE,), (0.5,))


def fit(classes=2, model="m", estimates=None, tests=(), parts=None, **figures):
    """`estimates` maps labels to an estimate and its standard error."""
    defaults = {"converged": True, "n": 100, "parameters": 5, "loglik": -50.0, "uncertainty": 3.0}
    record = Record(model, {"classes": classes} | defaults | figures, tests=tests, parts=parts or {})
    if estimates:
        values, errors = np.array(list(estimates.values()), float).T
        record.estimates = NamedEstimates(tuple(estimates), values, errors, np.isnan(errors))
    return record


def store(folder, replications, models=(MODEL,), levels=None, published=None):
    """`replications` has a list of records for each."""
    condition = StoredCondition(levels or {"size": 100}, "only", {}, Choice(), tuple(models))
    write_claim(folder, StoredStudy("made", "", 0, len(replications), [], {}, published, (condition,), ENGINE), None)
    writer = PartWriter(folder, ["only"])
    writer.add(records_table("only", dict(enumerate(replications, 1))))
    writer.finish()
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
