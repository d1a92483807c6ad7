"""How well a fit's modal classes match the true ones."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from lcasim.arrays import Floats, Integers
from lcasim.inference.solution import Solution
from lcasim.latent.attributes import profiles
from lcasim.model.variables import MAX_CLASSES

Figures = dict[str, Any]


def overlaps(solution: Solution, true_classes: Integers) -> Floats:
    """(waves, true classes, fitted classes): the posterior weight that they share."""
    is_member = true_classes[:, None] == np.arange(solution.mixture.classes)[:, None]
    return is_member @ solution.by_wave.transpose(0, 2, 1)


def classified(solution: Solution, true_classes: Integers) -> tuple[Figures, dict[str, Figures]]:
    """The figures of whole classes, paths or profiles, and those of each wave or attribute."""
    if solution.paths:
        return _classified_paths(solution, true_classes)
    confusion = confusion_table(true_classes[0], solution.assigned[0], solution.mixture.classes)
    attributes = solution.mixture.specification.attributes
    if attributes is None:
        return classification_figures(confusion), {}
    true_mastery = profiles(attributes)[true_classes[0]].T
    by_attribute = {}
    for (name, chance), true in zip(solution.mastery.items(), true_mastery, strict=True):
        by_attribute[name] = classification_figures(confusion_table(true, chance > 0.5, 2), named=True)
    return classification_figures(confusion, named=True), by_attribute


def _classified_paths(solution: Solution, true_classes: Integers) -> tuple[Figures, dict[str, Figures]]:
    by_wave = {}
    for wave, assigned in enumerate(solution.by_wave.argmax(axis=1)):
        confusion = confusion_table(true_classes[wave], assigned, solution.mixture.classes)
        by_wave[f"wave {wave + 1}"] = classification_figures(confusion)
    right = 100 * (solution.assigned == true_classes).all(axis=0).mean()
    well = all(figures["well_classified"] for figures in by_wave.values())
    return {"well_classified": well, "wc_subjects": right, "accuracy": right}, by_wave


def confusion_table(true_classes: Integers, assigned: Integers, classes: int) -> Integers:
    """True class by assigned class."""
    return np.bincount(true_classes * classes + assigned, minlength=classes * classes).reshape(classes, classes)


def classification_figures(confusion: Integers, named: bool = False) -> Figures:
    """A replication is well classified if each true class has its largest count in a different column.

    Accuracy takes the best one-to-one matching, unless the model has `named` its classes.
    """
    matched = np.diagonal(confusion) if named else confusion[linear_sum_assignment(confusion, maximize=True)]
    present = confusion[confusion.any(axis=1)] if named else confusion
    return {
        "well_classified": len(set(present.argmax(axis=1).tolist())) == len(present),
        "wc_subjects": 100 * confusion.max(axis=1).sum() / confusion.sum(),
        "accuracy": 100 * matched.sum() / confusion.sum(),
        "confusion": confusion.tolist() if len(confusion) <= MAX_CLASSES else None,
    }
