"""The effects of covariates on a response or a trait."""

from lcasim.formulas.graph import Value
from lcasim.labels import Label
from lcasim.model.parameters import Link, Parameter, ParameterTable, Start
from lcasim.model.specification import Specification

_SLOPE_SPREAD = 0.7


def declare_effect(
    table: ParameterTable,
    specification: Specification,
    label: Label,
    unit: Value,
    link: Link,
    lean: float,
    shift: Value = 0.0,
) -> Parameter:
    """`label` names it as a class's own slope. It is that, a direct effect that all classes share, or else 0."""
    covariate, target = str(label.covariate), str(label.variable)
    scale = unit / table.spread(covariate)
    if covariate not in specification.covariates_of(target):
        return Parameter(-shift / scale, 0.0)
    start = Start(0.2 * lean, 0.0, _SLOPE_SPREAD)
    if (covariate, target) not in specification.slopes:
        label, start = label._replace(kind="direct", class_number=None), Start()
    shared = label._replace(variable=specification.measured_as.get(target, target))
    return table.parameter(label, start, link, shift=shift, scale=scale, shared=shared)
