"""A live study in the form that its folder keeps. Nothing else takes labels, true values or sentences there."""

from math import isfinite

from lcasim.labels import Label
from lcasim.mixture.model import Model
from lcasim.report.design import describe
from lcasim.store.design import StoredCondition, StoredModel, StoredStudy
from lcasim.streams import digest
from lcasim.study.condition import Condition
from lcasim.study.study import Study
from lcasim.truth.values import true_values
from lcasim.versions import ENGINE


def stored_study(study: Study, present: StoredStudy | None = None) -> StoredStudy:
    """True values take time, so they are taken from `present` if it has them, and found once for all sample sizes."""
    known = {one.fingerprint: one.models for one in present.conditions} if present else {}
    by_design: dict[str, tuple[StoredModel, ...]] = {}
    conditions = []
    for condition in study.conditions:
        design = digest(condition.meaning() | {"n": None})
        conditions.append(_stored_condition(condition, known.get(condition.fingerprint) or by_design.get(design, ())))
        by_design[design] = conditions[-1].models
    first_hooks_file = present and present.hooks_file  # a job is given a copy, under another name
    return StoredStudy(
        name=study.name,
        description=study.description,
        seed=study.seed,
        replications=study.replications,
        design=list(describe(study)),
        document=study.document,
        published=None if study.published is None else dict(study.published),
        conditions=tuple(conditions),
        engine=ENGINE,
        hooks_file=first_hooks_file or (study.hooks.path if study.hooks else None),
    )


def _stored_condition(condition: Condition, known: tuple[StoredModel, ...]) -> StoredCondition:
    models = {model.name: model for model in known}
    for model in condition.models:
        if model.name not in models:
            models[model.name] = _stored_model(condition, model)
    for name, _, truth in condition.analyses:
        labels = tuple(Label("custom", variable=key) for key in truth)
        models[name] = StoredModel(name, (), None, labels, tuple(truth.values()))
    in_order = tuple(models[name] for name in condition.settings["models"])
    return StoredCondition(condition.levels, condition.fingerprint, condition.settings, condition.plan.choice, in_order)


def _stored_model(condition: Condition, model: Model) -> StoredModel:
    counts, true_classes = model.class_counts(condition.plan.classes), condition.true_classes
    if not condition.wants_estimates or true_classes not in counts:
        return StoredModel(model.name, counts, true_classes)
    truth = tuple(value if isfinite(value) else None for value in true_values(condition.population, model).tolist())
    return StoredModel(model.name, counts, true_classes, model.labels(true_classes), truth)
