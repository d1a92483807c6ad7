"""A live study in the form that its folder keeps. Nothing else takes labels, true values or sentences there."""

from math import isfinite

from lcasim.labels import Label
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
    published = None if study.published is None else dict(study.published)
    head = study.name, study.description, study.seed, study.replications
    hooks_file = (present and present.hooks_file) or (study.hooks.path if study.hooks else None)  # a job has a copy
    design_words = list(describe(study))
    return StoredStudy(*head, design_words, study.document, published, tuple(conditions), ENGINE, hooks_file=hooks_file)


def _stored_condition(condition: Condition, known: tuple[StoredModel, ...]) -> StoredCondition:
    models = {model.name: model for model in known}
    for model in condition.models:
        if model.name in models:
            continue
        stored = StoredModel(model.name, model.class_counts(condition.plan.classes), condition.true_classes)
        if condition.wants_estimates and stored.true_classes in stored.classes:
            truth = true_values(condition.population, model).tolist()
            stored = stored._replace(
                labels=model.labels(condition.true_classes),
                true_values=tuple(value if isfinite(value) else None for value in truth),
            )
        models[model.name] = stored
    for name, _, stated in condition.analyses:
        labels = tuple(Label("custom", variable=key) for key in stated)
        models[name] = StoredModel(name, (), None, labels, tuple(stated.values()))
    in_order = tuple(models[name] for name in condition.settings["models"])
    return StoredCondition(condition.levels, condition.fingerprint, condition.settings, condition.plan.choice, in_order)
