"""The parametric bootstrap likelihood ratio test (McLachlan 1987), of K classes against K - 1 or of any nested pair."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lcasim.estimation.engine import Rules
from lcasim.estimation.estimator import Fit
from lcasim.estimation.likelihood import Likelihood
from lcasim.estimation.search import NEAR_GOAL, Search, Starts
from lcasim.estimation.spurious import against_spurious
from lcasim.mixture.mixture import Mixture
from lcasim.mixture.sampling import Sampler
from lcasim.model.dataset import Dataset

_TOLERANCE = 5e-4
_TIE = 5e-3  # ratios this close count as equal, so that rounding error never decides a test

# The sequential rule, for an alpha of 0.05.
_MOST_DRAWS = 100
_GIVE_UP_EDGES = (3, 9, 17, 26)  # 2 exceedances end the test, and one more is needed past each of these
_CONVINCING = ((0, 49), (1, 78))  # (exceedances, draws)
_FAR_AHEAD = {5: 20, 10: 10, 20: 5}  # draws: standard deviations by which the observed ratio must lead


class BootstrapResult(NamedTuple):
    blrt_p: float
    blrt_draws: int
    blrt_exceeded: int


def bootstrap_test(
    null: Fit, alternative: Fit, data: Dataset, starts: Starts, draws: int | None, rng: np.random.Generator
) -> BootstrapResult:
    """Each draw gets the same search, by the same `starts`, as the observed data. `draws` None is sequential.

    `data` has the alternative's variables, and gives the draws their covariates and their missing cells.
    """
    assert null.mixture and alternative.mixture
    ratio = 2 * (alternative.loglik - null.loglik)
    refinement = max(null.refinement - 1, 0)
    resampler = Resampler(null.mixture, alternative.mixture, data, refinement, starts, rng)
    ratios: list[float] = []
    exceeded = 0
    while len(ratios) < draws if draws else not is_settled(ratio, ratios, exceeded):
        # Beyond the sequential rule's early stops, it only matters on which side of the observed ratio a draw falls.
        needs_value = draws is None and not exceeded and len(ratios) < max(_FAR_AHEAD)
        ratios.append(resampler.ratio(ratio - _TIE, needs_value))
        exceeded += ratios[-1] >= ratio - _TIE
    p = (1 + exceeded) / (draws + 1) if draws else exceeded / len(ratios)
    return BootstrapResult(p, len(ratios), exceeded)


def is_settled(observed: float, ratios: list[float], exceeded: int) -> bool:
    drawn = len(ratios)
    if exceeded >= 2 + sum(drawn > edge for edge in _GIVE_UP_EDGES):
        return True
    if not exceeded and drawn in _FAR_AHEAD and observed > _far_ahead(ratios):
        return True
    return (exceeded, drawn) in _CONVINCING or drawn == _MOST_DRAWS


def _far_ahead(ratios: list[float]) -> float:
    mean = sum(ratios) / len(ratios)
    return mean + _FAR_AHEAD[len(ratios)] * (sum((ratio - mean) ** 2 for ratio in ratios) / (len(ratios) - 1)) ** 0.5


class Resampler:
    """Draws from the null model at the observed covariates and missing cells, and fits both models."""

    def __init__(
        self,
        null: Mixture,
        alternative: Mixture,
        data: Dataset,
        refinement: int,
        starts: Starts,
        rng: np.random.Generator,
    ) -> None:
        if (data.weights != 1).any():
            cases = data.cases(np.repeat(np.arange(len(data)), data.weights.astype(int)))
            data = replace(cases, weights=np.ones(len(cases)))
        self._null, self._alternative = null, alternative
        self._refinement, self._starts, self._rng = refinement, starts, rng
        self.larger = self._smaller = Likelihood(alternative.specification, data, alternative.scales)
        if null.specification != alternative.specification:
            self._smaller = Likelihood(null.specification, data.columns(null.specification.variables), null.scales)
        self._rules = against_spurious(Rules(_TOLERANCE), alternative.structure, len(data))
        self._sampler = Sampler(null, self._smaller.data.covariates)
        self._null_start = self._smaller.starting_values(null.classes).near(null.point)
        self._unanswered = np.nonzero(data.answers < 0)
        self._unmeasured = np.nonzero(np.isnan(data.measures))

    def ratio(self, bar: float, needs_value: bool) -> float:
        """A draw's ratio. It is exact only below the bar, and only if needs_value."""
        data = self._sampler.draw(self._rng).data
        data.answers[self._unanswered] = -1
        data.measures[self._unmeasured] = np.nan
        self._smaller.take_responses(data)
        if self.larger is not self._smaller:
            self.larger.take_responses(replace(self.larger.data, answers=data.answers, measures=data.measures))
        smaller = self._null_loglik()
        if smaller == -np.inf:
            return np.inf
        goal = smaller + bar / 2
        floor = -np.inf if needs_value else goal - NEAR_GOAL
        rules = self._rules._replace(floor=floor, goal=goal)
        search = Search(self.larger, self._alternative.classes, self._starts, self._rng, rules, self._refinement)
        return max(0.0, 2 * (search.run().loglik - smaller))

    def _null_loglik(self) -> float:
        """From the generating values or, if that collapses, by a search."""
        likelihood, classes, rules = self._smaller, self._null.classes, Rules(_TOLERANCE)
        ends = likelihood.maximise(classes, self._null_start, rules, likelihood.search_precision, self._refinement)
        if not ends.converged:
            ends = ends.joined(Search(likelihood, classes, self._starts, self._rng, rules, self._refinement).run())
        return ends.loglik
