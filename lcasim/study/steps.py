"""Splits a specification into the steps of its method."""

from dataclasses import replace

from lcasim.mixture.model import LaterStep, Method, Model
from lcasim.model.constraints import Constraint
from lcasim.model.specification import Effects, Specification
from lcasim.model.variables import Covariate, Variables
from lcasim.names import dummy_name
from lcasim.study.document import Place, StudyError
from lcasim.study.model_block import ModelSection


def in_steps(name: str, whole: Specification, method: Method, section: ModelSection, place: Place) -> Model:
    if method == "one_step":
        return Model(name, whole, whole)
    if not whole.class_on and not whole.outcomes:
        raise StudyError(
            place, f"{method} has no later step to fit. Add class covariates or outcomes, or use one_step."
        )
    if whole.waves:
        raise StudyError(
            place, f"{method} needs one class for each case, and transitions give several. Use method: one_step."
        )
    on_indicators = {covariate for covariate, target in whole.direct + whole.slopes if target not in whole.outcomes}
    if shared := sorted(on_indicators & set(whole.class_on)):
        cause = f"fits the indicators before {shared[0]} predicts class, which would bias its direct effects on them"
        raise StudyError(place, f"{method} {cause}. Use method: one_step.")

    def effects(pairs: Effects, later: bool) -> Effects:
        return tuple(pair for pair in pairs if (pair[1] in whole.outcomes) == later)

    def constraints(later: bool) -> tuple[Constraint, ...]:
        return tuple(one for one in whole.constraints if _is_structural(one, whole) == later)

    times = whole.traits.growth.times if whole.traits.growth else ()
    first = replace(
        whole,
        variables=whole.variables.only([*whole.indicators, *on_indicators, *map(str, times)]),
        class_on=(),
        direct=effects(whole.direct, False),
        slopes=effects(whole.slopes, False),
        outcomes=(),
        outcome_variances="equal",
        constraints=constraints(False),
    )
    direct, slopes = effects(whole.direct, True), effects(whole.slopes, True)
    later = Specification(
        whole.variables.only([*whole.outcomes, *whole.class_on, *(covariate for covariate, _ in direct + slopes)]),
        whole.class_on,
        direct,
        slopes,
        outcomes=whole.outcomes,
        outcome_variances=whole.outcome_variances,
        options=whole.options,
        constraints=constraints(True),
    )
    first = _with_predictors(first, later) if method == "inclusive" else first
    return Model(name, whole, first, LaterStep(later, method, section.assignment, section.standard_errors))


def _is_structural(constraint: Constraint, whole: Specification) -> bool:
    on_outcomes = bool(constraint.variables) and set(constraint.variables) <= set(whole.outcomes)
    return constraint.kind.startswith(("class_", "outcome_")) or on_outcomes


def _with_predictors(first: Specification, later: Specification) -> Specification:
    """All the later step's variables predict class in step 1 (Bray, Lanza and Tan 2015)."""
    outcomes = (
        Covariate(name, tuple(dummy_name(name, level) for level in levels[1:]) or (name,))
        for name, _, levels in later.variables.responses
    )
    added = Variables((), (*later.variables.predictors, *outcomes))
    predictors = tuple(dict.fromkeys(first.variables.predictors + added.predictors))
    return replace(first, variables=Variables(first.variables.responses, predictors), class_on=added.covariates)
