"""Maximum likelihood from many starts: search on a coarse likelihood, and finish on the exact one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lcasim.arrays import Floats
from lcasim.estimation.binning import binned
from lcasim.estimation.engine import Rules
from lcasim.estimation.likelihood import Likelihood, Maxima
from lcasim.estimation.search import Search, Starts
from lcasim.estimation.spurious import against_spurious
from lcasim.kernels.maximise import SPURIOUS
from lcasim.kernels.records import DOUBLE
from lcasim.latent.quadrature import MAX_STATES, quadrature, refinements
from lcasim.mixture.layout import layout_of
from lcasim.mixture.mixture import Mixture
from lcasim.model.dataset import Dataset
from lcasim.model.specification import Specification

SAME_MAXIMUM = 1e-4
_SEARCH_TOLERANCE = 2e-5
_FINAL_TOLERANCE = 1e-9
_FINE_MARGIN = 0.5  # the finest bins can reorder maxima that lie about this close
_QUADRATURE_MARGIN = 1.0  # and so can the search's few quadrature points
_BINS_FOR_DRAWS = (12,)
_QUADRATURE_ERROR = 0.01


@dataclass(frozen=True)
class Fit:
    classes: int
    mixture: Mixture | None  # None if every start collapsed
    loglik: float
    converged: bool
    starts: int
    starts_at_best: int
    refinement: int = 0  # of the quadrature
    integration_error: float = 0.0  # the change in log-likelihood at the last refinement
    spurious: bool = False


class Estimator:
    """Fits one specification to one data set, with any number of classes."""

    def __init__(self, specification: Specification, data: Dataset) -> None:
        self.specification, self.data = specification, data
        self.exact = Likelihood(specification, data)
        self._dimensions = layout_of(specification).dimensions

    @cached_property
    def data_for_draws(self) -> Dataset:
        """The bootstrap draws and fits at binned covariates, where few bins can stand for them."""
        bins = binned(self.specification, self.data, len(self.exact.packed.examples), _BINS_FOR_DRAWS)
        return bins.data if bins else self.data

    @cached_property
    def _coarse(self) -> tuple[Likelihood, float]:
        """A close and cheaper likelihood, and how far it may misjudge the gap between two maxima."""
        bins = binned(self.specification, self.data, len(self.exact.packed.examples))
        if bins is None:
            return self.exact, 0.0
        return Likelihood(self.specification, bins.data, self.exact.scales), _FINE_MARGIN * bins.width

    def fit(self, classes: int, starts: Starts, rng: np.random.Generator, smaller: Fit | None = None) -> Fit:
        """Unless the starts are a fixed number, the result is no worse than `smaller`, a fit with fewer classes."""
        coarse, margin = self._coarse
        margin += _QUADRATURE_MARGIN * bool(self._dimensions)
        structure = coarse.starting_values(classes).structure
        rules = against_spurious(Rules(_FINAL_TOLERANCE), structure, self.data.n)
        if classes == 1 and not self.specification.traits.random:
            starts = Starts(1, 1)
        search = Search(coarse, classes, starts, rng, rules._replace(tolerance=_SEARCH_TOLERANCE, margin=margin))
        ends = search.run()
        best, hits = self._finish(search, ends, rules)
        while hits < 2 and search.can_widen(ends):
            earlier, ends = ends, search.widen(ends)
            if ends.merits[len(earlier.merits) :].max() > earlier.merit - 4 * margin - search.gap(ends):
                best, hits = self._finish(search, ends, rules)

        if smaller and smaller.mixture and starts.most > starts.least and best.loglik < smaller.loglik:
            splits = self._maximise(classes, coarse.starting_values(classes).splits(smaller.mixture, rng), rules)
            ends, best = ends.joined(splits), best.joined(splits)
            hits = int((best.merits > best.merit - SAME_MAXIMUM).sum())
        best, refinement, error = self._refined(classes, best, rules)
        mixture = Mixture(structure, best.points[best.best], self.exact.scales) if best.loglik > -np.inf else None
        spurious = bool(best.endings[best.best] == SPURIOUS)
        return Fit(classes, mixture, best.loglik, best.converged, len(ends.logliks), hits, refinement, error, spurious)

    def _maximise(self, classes: int, starts: Floats, rules: Rules, refinement: int = 1) -> Maxima:
        return self.exact.maximise(classes, starts, rules, DOUBLE, refinement * bool(self._dimensions))

    def _finish(self, search: Search, ends: Maxima, rules: Rules) -> tuple[Maxima, int]:
        """Go on from the highest distinct ends. Also counts the starts that led to the best result."""
        if ends.loglik == -np.inf:
            return ends, 0
        order = np.argsort(-ends.merits, kind="stable")
        merits = ends.merits[order]
        merits = merits[merits > merits[0] - 4 * max(search.rules.margin, _FINE_MARGIN)]
        group = np.concatenate(([0], (merits[:-1] - merits[1:] > search.gap(ends)).cumsum()))
        members = np.bincount(group)[: DOUBLE.width]
        finished = self._maximise(search.classes, ends.points[order[members.cumsum() - members]], rules)
        return finished, int(members[finished.merits > finished.merit - SAME_MAXIMUM].sum())

    def _refined(self, classes: int, best: Maxima, rules: Rules) -> tuple[Maxima, int, float]:
        """Add quadrature points until that no longer moves the log-likelihood. Returns the refinement and that move."""
        if not self._dimensions or best.loglik == -np.inf:
            return best, 0, 0.0
        used, error, structure = 1, 0.0, self.exact.starting_values(classes).structure
        for refinement in range(2, refinements(self._dimensions)):
            if classes * len(quadrature(self._dimensions, refinement)[1]) > MAX_STATES:
                break
            rivals = best.merits > best.merit - 2 * _QUADRATURE_MARGIN
            finer = [
                self.exact.at(structure, point, refinement).logliks @ self.data.weights for point in best.points[rivals]
            ]
            errors = np.abs(finer - best.logliks[rivals])
            error = float(errors[best.merits[rivals].argmax()])
            if (
                error < _QUADRATURE_ERROR
                and (best.logliks[rivals] + 3 * errors).max() < best.loglik + 3 * _QUADRATURE_ERROR
            ):
                break
            used = refinement
            best = self._maximise(classes, best.points[rivals], rules, refinement)
        return best, used, error
