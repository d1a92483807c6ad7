"""Effects on class, against a class of the user's choice."""

import numpy as np

from lcasim.inference.estimates import Estimates
from lcasim.labels import Label

_AGAINST_THE_LAST = ("class_intercept", "class_slope", "transition_intercept", "transition_slope")


def against(estimates: Estimates, reference: int) -> Estimates:
    """The classes keep their numbers. Each logit is less the reference's, and the last class gets a row."""
    row_of = {label: row for row, label in enumerate(estimates.labels)}
    nought = len(row_of)  # a row of zeros, for the last class's logits and for figures that stay as they are
    labels: list[Label] = []
    pairs = []  # the row of each new figure, and the row to subtract from it
    for row, label in enumerate(estimates.labels):
        if label.kind in _AGAINST_THE_LAST and label.class_number:
            moved = label._replace(class_number=label.class_number + (label.class_number >= reference))
            labels.append(moved)
            pairs.append((row_of.get(moved, nought), row_of[label._replace(class_number=reference)]))
        else:
            labels.append(label)
            pairs.append((row, nought))
    plus, minus = np.array(pairs).T
    values, errors = np.append(estimates.values, 0), np.append(estimates.errors, np.nan)
    at_bound, fixed = np.append(estimates.at_bound, False), np.append(estimates.fixed, True)
    jacobian = np.pad(estimates.jacobian, ((0, 1), (0, 0)))
    jacobian = jacobian[plus] - jacobian[minus]
    is_known = fixed | ~np.isnan(errors)

    changed = minus != nought
    variances = ((jacobian[changed] @ estimates.parameter_covariance) * jacobian[changed]).sum(axis=1)
    errors, fixed = errors[plus], fixed[plus]
    sound = (is_known[plus] & is_known[minus])[changed]
    fixed[changed] = sound & (variances < 1e-20)
    errors[changed] = np.sqrt(np.where(sound & ~fixed[changed], variances, np.nan))
    return Estimates(
        tuple(labels),
        values[plus] - values[minus],
        errors,
        at_bound[plus] | at_bound[minus],
        fixed,
        jacobian,
        estimates.parameter_covariance,
    )
