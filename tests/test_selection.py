from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import integrate, stats
from support import EVERYTHING, condition

from lcasim.estimation.estimator import Estimator
from lcasim.estimation.search import Starts
from lcasim.inference.solution import Solution
from lcasim.mixture.sampling import Sampler
from lcasim.selection.bootstrap import bootstrap_test, is_settled
from lcasim.selection.chi_square_sum import upper_tail
from lcasim.selection.comparison import compare_class_counts
from lcasim.selection.lmr import lmr_test
from lcasim.selection.plan import AUTOMATIC_STARTS, Plan

ONE_CLASS = "population: {n: 150, classes: {shares: [1]}, indicators: {u1-u20: {probabilities: 0.4}}}"


@given(st.integers(3, 600), st.floats(1e-3, 1e4), st.floats(1e-9, 1 - 1e-9))
def test_equal_weights_give_the_chi_square_tail(freedom, scale, p):
    point = scale * stats.chi2.isf(p, freedom)
    assert upper_tail(np.full(freedom, scale), np.array([point]))[0] == pytest.approx(p, abs=1e-6)


@given(st.integers(2, 200), st.integers(2, 200), st.floats(1e-4, 1e4))
@example(64, 2, 1.0)
@example(200, 2, 1.0)
@example(200, 200, 0.1)
def test_weights_of_both_signs_give_the_f_tail(above, below, ratio):
    weights = np.append(np.full(above, 1 / above), np.full(below, -ratio / below))
    assert upper_tail(weights, np.zeros(1))[0] == pytest.approx(stats.f.sf(ratio, above, below), abs=1e-6)


@given(st.lists(st.floats(-3, 5).filter(lambda w: abs(w) > 0.2), min_size=8, max_size=40), st.floats(0, 30))
def test_any_weights_match_imhofs_integral(weights, point):
    weights = np.array(weights)

    def integrand(u):
        return np.sin((np.arctan(weights * u).sum() - point * u) / 2) / u / np.prod((1 + (weights * u) ** 2) ** 0.25)

    expected = 0.5 + integrate.quad(integrand, 0, 100, limit=2000)[0] / np.pi
    assert upper_tail(weights, np.array([point]))[0] == pytest.approx(expected, abs=1e-5)


@pytest.fixture(scope="module")
def fits():
    design = condition(EVERYTHING, models={"m": {"class_on": ["x"]}})
    specification = design.models[0].first
    estimator = Estimator(specification, design.generate(1)[0].columns(specification.variables).usable_cases())
    return estimator, {k: estimator.fit(k, Starts(24, 100), np.random.default_rng(0)) for k in (1, 2, 3)}


def test_lmr_has_the_eigenvalues_of_the_plain_matrix(fits):
    estimator, by_count = fits
    zero, one = (Solution.of(by_count[k].mixture, estimator.exact).information for k in (1, 2))
    cross = next(one.scores()).by_case @ next(zero.scores()).by_case.T
    v1, v0 = one.covariance.matrix, zero.covariance.matrix
    values = np.linalg.eigvals(np.block([[one.outer @ v1, cross @ v0], [-cross.T @ v1, -zero.outer @ v0]])).real
    result = lmr_test(zero, one, 25.0, 2)
    assert (result.lmr_mean, result.lmr_sd) == pytest.approx((values.sum(), np.sqrt(2 * values @ values)))
    draws = np.random.default_rng(0).chisquare(1, (100_000, len(values))) @ values
    assert result.vlmr_p == pytest.approx((draws > 25).mean(), abs=0.005)
    adjusted = 25 / (1 + 1 / (2 * np.log(150)))
    assert result.lmr_p == pytest.approx(upper_tail(values, np.array([adjusted]))[0], abs=1e-6)


@pytest.mark.parametrize(
    ("exceeded", "drawn", "settled"),
    [(2, 3, True), (2, 4, False), (3, 9, True), (3, 10, False), (4, 17, True), (5, 26, True), (5, 27, False),
     (6, 60, True), (0, 48, False), (0, 49, True), (1, 49, False), (1, 78, True), (4, 99, False), (4, 100, True)],
)  # fmt: skip
def test_the_sequential_rule(exceeded, drawn, settled):
    assert is_settled(3.0, [1.0, 2.0] * (drawn // 2) + [1.5] * (drawn % 2), exceeded) == settled


def test_the_sequential_rule_stops_early_only_far_ahead():
    ratios = [0.0, 1.0, 2.0, 3.0, 4.0]
    assert is_settled(2 + 20.1 * np.std(ratios, ddof=1), ratios, 0)
    assert not is_settled(2 + 19.9 * np.std(ratios, ddof=1), ratios, 0)


def test_the_bootstrap_finds_a_real_class_and_not_a_ratio_of_zero(fits):
    estimator, by_count = fits

    def test(null, alternative, draws):
        return bootstrap_test(null, alternative, estimator.data, Starts(24, 24), draws, np.random.default_rng(0))

    assert test(by_count[1], by_count[2], 19) == (0.05, 19, 0)
    assert test(by_count[2], replace(by_count[3], loglik=by_count[2].loglik), None) == (1.0, 2, 2)


def compared(design, data, plan):
    return list(compare_class_counts(design.models[0], data, plan, "test", lambda solution: None))


def test_the_bootstrap_matches_one_that_gives_each_draw_a_whole_fit():
    """Draws that were searched less than the data would have smaller ratios, and so give a smaller p."""
    design, rng, draws = condition(ONE_CLASS), np.random.default_rng(0), 299
    data = design.generate(1).data
    null, alternative = compared(design, data, Plan((2, 3), ("blrt",), draws=draws))
    sampler, observed, exceeded = (
        Sampler(null.fit.mixture, data.covariates),
        alternative.fit.loglik - null.fit.loglik,
        0,
    )
    for _ in range(draws):
        estimator = Estimator(design.models[0].first, sampler.draw(rng).data)
        smaller, larger = (estimator.fit(classes, AUTOMATIC_STARTS, rng).loglik for classes in (2, 3))
        exceeded += larger - smaller >= observed
    plain = exceeded / draws
    assert alternative.figures["blrt_p"] == pytest.approx(plain, abs=3 * np.sqrt(2 * plain * (1 - plain) / draws))


def test_the_bootstrap_draws_a_case_for_each_unit_of_frequency():
    design = condition(ONE_CLASS.replace("u20", "u6"))
    rows, counts = design.generate(1).data.cases(slice(12)), 5 + np.arange(12)
    weighted, repeated = replace(rows, weights=1.0 * counts), rows.cases(np.repeat(np.arange(12), counts))
    null, alternative = (one.fit for one in compared(design, repeated, Plan((1, 2))))
    for ratio in (6, 9, 12):
        near = replace(alternative, loglik=null.loglik + ratio / 2)
        one, other = (
            bootstrap_test(null, near, data, Starts(16, 16), 99, np.random.default_rng(0))
            for data in (weighted, repeated)
        )
        assert one == other
        assert 0 < one.blrt_exceeded < 99


def test_the_criteria_follow_their_formulas():
    design = condition(EVERYTHING)
    data = design.generate(1).data.columns(design.models[0].first.variables)
    (candidate,) = compared(design, data, Plan((2,)))
    deviance, parameters = -2 * candidate.fit.loglik, 1 + 2 * (3 + 2 + 3) + 3
    assert candidate.figures["parameters"] == parameters
    assert candidate.figures["aic"] == pytest.approx(deviance + 2 * parameters)
    assert candidate.figures["bic"] == pytest.approx(deviance + np.log(150) * parameters)


@pytest.mark.parametrize(
    ("p", "converged", "first", "last"),
    [
        ([0.01, 0.01, 0.2], [1, 1, 1, 1], 2, 2),
        ([0.2, 0.01, 0.2], [1, 1, 1, 1], 0, 2),
        ([0.05, 0.2, 0.2], [1, 1, 1, 1], 0, 0),
        ([0.01, np.nan, 0.01], [1, 1, 1, 1], 1, 3),
        ([0.01, 0.01, 0.01], [1, 1, 1, 0], 2, 2),
        ([np.nan, 0.01, 0.2], [0, 1, 1, 1], 2, 2),
        ([np.nan] * 3, [0, 0, 0, 0], -1, -1),
    ],
)
def test_choosing_by_a_test(p, converged, first, last):
    for rule, expected in (("first_nonsignificant", first), ("last_significant", last)):
        plan = Plan((1, 2, 3, 4), ("lmr",), rule=rule)
        assert plan.choose("lmr", np.array([[np.nan, *p]]), np.array([converged], bool)) == expected


def test_fixed_draws_are_significant_at_alpha_itself():
    assert Plan((1, 2), ("blrt",), draws=19).choose("blrt", np.array([[np.nan, 1 / 20]]), np.ones((1, 2), bool)) == 1


def test_a_criterion_passes_over_a_fit_that_did_not_converge():
    assert Plan((2, 3, 4)).choose("bic", np.array([[30.0, 20, 10]]), np.array([[True, True, False]])) == 1
