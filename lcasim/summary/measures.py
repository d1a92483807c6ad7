"""The figures that a study is about, each over all its conditions and models. Plots and effects are made of them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from lcasim.columns import own_name
from lcasim.summary.reducer import Summary
from lcasim.summary.tallies import EFFECT_KINDS

# What a study of covariates, outcomes or a hook is about. Other kinds are many, and are averaged over.
HEADLINE_KINDS = (*(kind for kind in EFFECT_KINDS if kind != "attribute_effect"), "outcome_mean")
CLASSIFICATION_NAMES = {"wc_replications": "W-C replications", "wc_subjects": "W-C subjects", "accuracy": "accuracy"}

_PHRASES = {
    "class_slope": "slope of {covariate} for class {class}",
    "direct": "direct effect of {covariate} on {variable}[ = {level}]",
    "slope": "slope of {covariate} on {variable}[ = {level}] in class {class}",
    "outcome_difference": "{variable} in class {class} less class {level}",
    "transition": "from class {level} to {class} at wave {wave}",
    "transition_intercept": "logit from class {level} to {class} at wave {wave}",
    "transition_slope": "slope of {covariate} for class {class} at wave {wave}",
    "loading": "loading of {variable} on {level}[ in class {class}]",
    "covariance": "covariance of {variable} with {level}[ in class {class}]",
    "trait_covariance": "covariance of {variable} with {level}[ in class {class}]",
    "attribute_effect": "effect of {level} on {variable}",
    "custom": "{variable}",
}
_PLAIN_PHRASE = "{kind}[ of {variable}][ = {level}][ on {covariate}][ in class {class}]"
_OPTIONAL = re.compile(r"\[([^{]*\{(\w+)\})\]")  # in brackets, and dropped where the column is null


class Value(NamedTuple):
    cell: dict[str, Any]  # the factors' levels, and the model
    value: float
    mcse: float | None = None


Measures = dict[str, dict[str, list[Value]]]  # by measure, and then by subject: a criterion, parameter or test


def parameter_name(row: dict[str, Any], wave_column: str) -> str:
    parts = row | {"wave": row[wave_column], "kind": row["kind"].replace("_", " ")}
    phrase = _PHRASES.get(row["kind"], _PLAIN_PHRASE)
    return _OPTIONAL.sub(lambda part: "" if parts[part[2]] is None else part[1], phrase).format_map(parts)


def hypothesis_name(test: str, variable: str | None, covariate: str | None) -> str:
    return {
        "outcome": f"equal {variable} in all classes",
        "class_on": f"no effect of {covariate} on class",
        "transitions_on": f"no effect of {covariate} on transitions",
        "slope": f"equal slopes of {covariate} on {variable}",
        "nested": f"{variable} fits as well",
    }.get(test, test)


def measures_of(summary: Summary) -> Measures:
    keys = [*(factor.name for factor in summary.study.factors), "model"]
    found: Measures = defaultdict(lambda: defaultdict(list))
    for measure, subject, row, column in (*_choices(summary, keys), *_rates(summary, keys), *_recovery(summary, keys)):
        if row[column] is not None:
            value = Value({key: row[key] for key in keys}, row[column], row.get(f"{column}_mcse"))
            found[measure][subject].append(value)
    return dict(found)


_Entry = tuple[str, str, dict[str, Any], str]  # a measure, its subject, a table's row, and the column to take


def _choices(summary: Summary, keys: list[str]) -> Iterator[_Entry]:
    truth = {
        (*condition.levels.values(), model.name): model.true_classes
        for condition in summary.study.conditions
        for model in condition.models
        if len(model.classes) > 1
    }
    for row in summary.tables["enumeration"].to_pylist():
        if row["classes"] == truth.get(tuple(row[key] for key in keys)):
            yield "true_count", row["criterion"].upper(), row, "percent"


def _rates(summary: Summary, keys: list[str]) -> Iterator[_Entry]:
    part, test = own_name("part", keys), own_name("test", keys)
    for row in summary.tables["classification"].to_pylist():
        if row[part] is None:
            for column, name in CLASSIFICATION_NAMES.items():
                yield "classification", name, row, column
        else:
            yield "accuracy_by_part", row[part], row, "accuracy"
    for row in summary.tables["tests"].to_pylist():
        yield "rejections", hypothesis_name(row[test], row["variable"], row["covariate"]), row, "percent"


def _recovery(summary: Summary, keys: list[str]) -> Iterator[_Entry]:
    table, wave = summary.tables["recovery"], own_name("wave", keys)
    table = table.filter(pc.less(table[own_name("fixed", keys)], table["replications"]))
    is_headline = pc.is_in(table["kind"], pa.array(HEADLINE_KINDS))
    for row in table.filter(is_headline).to_pylist():
        name = parameter_name(row, wave)
        for measure in ("bias", "rmse", "coverage", "power"):
            yield measure, name, row, measure
    kinds = table.filter(pc.invert(is_headline)).group_by([*keys, "kind"], use_threads=False)
    for row in kinds.aggregate([("rmse", "mean"), ("coverage", "mean")]).to_pylist():
        for name in ("rmse", "coverage"):
            yield f"mean_{name}", row["kind"].replace("_", " "), row, f"{name}_mean"
