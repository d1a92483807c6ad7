"""A solution's estimates, with standard errors by the delta method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from lcasim.arrays import Flags, Floats, Integers
from lcasim.formulas.functions import LOGIT_BOUND
from lcasim.inference.information import Covariance, Information, links_of
from lcasim.inference.readout import readout_of
from lcasim.inference.solution import Solution
from lcasim.labels import Label
from lcasim.model.parameters import Link

_INWARD = {Link.ANGLE: 0.02, Link.BOUNDED: LOGIT_BOUND / 2, Link.SQUARE: 0.003, Link.ROOT: 0.003}


@dataclass(frozen=True)
class Estimates:
    labels: tuple[Label, ...]
    values: Floats
    errors: Floats  # NaN where there is none
    at_bound: Flags
    fixed: Flags  # by a constraint, or to identify the model
    jacobian: Floats  # (labels, parameters)
    parameter_covariance: Floats

    def rows(self) -> Iterator[tuple[Label, float, float]]:
        return zip(self.labels, self.values.tolist(), self.errors.tolist(), strict=True)

    def covariance(self, rows: Sequence[int] | Integers) -> Floats:
        return self.jacobian[rows] @ self.parameter_covariance @ self.jacobian[rows].T

    def without(self, unknown: Sequence[bool] | Flags, keep_values: bool = False) -> "Estimates":
        values, errors = np.where(unknown, np.nan, [self.values, self.errors])
        return replace(self, values=self.values if keep_values else values, errors=errors)

    def followed_by(self, later: "Estimates", rows: Integers, labels: tuple[Label, ...]) -> "Estimates":
        """Some rows of two independent sets, set end to end."""
        return Estimates(
            labels,
            np.append(self.values, later.values)[rows],
            np.append(self.errors, later.errors)[rows],
            np.append(self.at_bound, later.at_bound)[rows],
            np.append(self.fixed, later.fixed)[rows],
            block_diag(self.jacobian, later.jacobian)[rows],
            block_diag(self.parameter_covariance, later.parameter_covariance),
        )


def estimates_of(solution: Solution, at_means: bool = False, covariance: Covariance | None = None) -> Estimates:
    """Probabilities are read where the covariates are 0, or at their means. The default covariance is the sandwich."""
    readout = readout_of(solution.mixture.structure)
    information = solution.information
    if information is None:
        values = readout.figures(solution, at_means, solution.mixture.point).values
        nowhere = np.zeros(len(readout.labels), bool)
        return Estimates(
            readout.labels, values, values * np.nan, nowhere, nowhere, np.zeros((len(values), 0)), np.zeros((0, 0))
        )
    covariance = covariance or information.covariance
    values, jacobian, sampling = readout.figures(solution, at_means)
    assert jacobian is not None
    jacobian = jacobian[:, information.interior]
    variances, model_based = _quadratic_forms(jacobian, covariance.matrix, covariance.inverse_information)
    # Rounding leaves a trace of variance in a figure that is fixed by way of other formulas.
    fixed = model_based <= (1e-12 * values) ** 2 + 1e-28
    at_bound = np.zeros(len(values), bool)
    if information.at_bound.any():  # a figure is at a bound if it moves more off that bound than by its sampling error
        moved = readout.figures(solution, at_means, _off_the_bounds(solution, information)).values
        at_bound = ~((moved - values) ** 2 <= model_based + (1e-12 * values) ** 2 + 1e-28)
    # Under separation the cases' scores vanish faster than the information, and the sandwich would be falsely small.
    at_bound |= ~fixed & (variances < 1e-4 * model_based)
    if covariance.flat_directions.size:
        undetermined = ((jacobian @ covariance.flat_directions) ** 2).sum(axis=1) > 1e-4 * model_based + 1e-28
        variances[undetermined], fixed = np.nan, fixed & ~undetermined
    errors = np.sqrt(np.where(at_bound | fixed, np.nan, variances + sampling))
    return Estimates(readout.labels, values, errors, at_bound, fixed & ~at_bound, jacobian, covariance.matrix)


def _quadratic_forms(jacobian: Floats, *matrices: Floats) -> list[Floats]:
    """The diagonal of J M J' for each. Most figures depend on one parameter, and need only M's diagonal."""
    several = np.count_nonzero(jacobian, axis=1) > 1
    squares, dense, forms = jacobian * jacobian, jacobian[several], []
    for matrix in matrices:
        forms.append(squares @ np.diagonal(matrix))
        forms[-1][several] = np.einsum("ij,ij->i", dense @ matrix, dense)
    return forms


def _off_the_bounds(solution: Solution, information: Information) -> Floats:
    links = links_of(solution.mixture.structure)
    return solution.mixture.point + information.at_bound * sum(step * links[link] for link, step in _INWARD.items())
