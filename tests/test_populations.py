"""Large samples have the shapes, correlations and losses that their populations state."""

import numpy as np
import pytest
from designs import study_text
from scipy.special import expit
from scipy.stats import kurtosis, norm, skew
from sklearn.linear_model import LogisticRegression
from support import condition

GROWTH = """classes: {shares: [1]}, growth: {of: y1-y4}, indicators: {y1-y4: {means: 0, variances: 0.5}},
    traits: {intercept: {means: 1, variances: 1}, linear: {means: 0.5, variances: 0.2}}"""


def sample(keys, n=300_000):
    return condition(f"population: {{n: {n}, {keys}}}").generate(1)


def logit_slopes(events, *predictors):
    return LogisticRegression(C=1e9).fit(np.column_stack(predictors), events).coef_[0]


def test_residuals_have_their_shapes_and_correlations_in_each_class():
    data, (classes,) = sample(
        "classes: {shares: [1, 1]}, correlations: {y1-y3: [0.5, -0.2]}, indicators: {y3: {means: 0, sds: 1},"
        "y1-y2: {means: [0, 3], sds: [1, 2], skewness: [1, -0.5], kurtosis: [2, 1]}}"
    )
    for c, expected in enumerate([(0, 1, 1, 2, 0.5), (3, 2, -0.5, 1, -0.2)]):
        y = data.values("y1")[classes == c]
        assert (y.mean(), y.std(), skew(y)) == pytest.approx(expected[:3], abs=0.04)
        assert kurtosis(y) == pytest.approx(expected[3], abs=0.2)
        assert np.corrcoef(data.measures[classes == c].T)[np.triu_indices(3, 1)] == pytest.approx(expected[4], abs=0.01)


def test_traits_have_their_shapes_and_correlation():
    data, _ = sample(
        "classes: {shares: [1]}, growth: {of: y1-y2}, indicators: {y1-y2: {means: 0, sds: 0.0001}},"
        "traits: {intercept: {means: 1, sds: 2, skewness: 1.5, kurtosis: 4}, linear: {means: 3, sds: 0.5}},"
        "correlations: {'intercept, linear': 0.4}"
    )
    intercept, linear = data.values("y1"), data.values("y2") - data.values("y1")
    assert (intercept.mean(), intercept.std(), skew(intercept)) == pytest.approx((1, 2, 1.5), abs=0.04)
    assert kurtosis(intercept) == pytest.approx(4, abs=0.35)
    assert (linear.mean(), linear.std(), skew(linear)) == pytest.approx((3, 0.5, 0), abs=0.02)
    assert np.corrcoef(intercept, linear)[0, 1] == pytest.approx(0.4, abs=0.01)


def test_covariates_of_any_distribution_have_their_correlations():
    data, _ = sample(
        "covariates: {x: {mean: 2, sd: 3, skewness: 1}, d: {distribution: bernoulli, p: 0.3},"
        "w: {distribution: uniform}},"
        "correlations: {'x, d, w': 0.3, 'x, w': -0.4}, classes: {shares: [1]}, indicators: {u: {probabilities: 0.5}}"
    )
    x, d, w = data.covariates.T
    assert (x.mean(), x.std(), skew(x), d.mean(), w.mean()) == pytest.approx((2, 3, 1, 0.3, 0.5), abs=0.03)
    assert np.corrcoef([x, d, w])[np.triu_indices(3, 1)] == pytest.approx([0.3, -0.4, 0.3], abs=0.01)


def test_cuts_give_the_normal_shares():
    data, _ = sample("classes: {shares: [1]}, indicators: {y: {means: 1, sds: 2, cuts: [-1, 0.5, 3]}}")
    expected = np.diff(norm.cdf([-np.inf, -1, 0.5, 3, np.inf], 1, 2))
    assert np.bincount(data.answers[:, 0]) / len(data) == pytest.approx(expected, abs=0.004)


def test_missing_answers_keep_their_rate_and_follow_their_slopes():
    keys = (
        "covariates: {x: {mean: 2}}, classes: {shares: [1, 1]}, indicators: {u: {probabilities: [0.2, 0.7]},"
        "y: {means: [0, 2], sds: 1, missing: %s}}"
    )
    whole = sample(keys % "0", 100_000).data
    lost = np.isnan(sample(keys % "{rate: 0.3, slopes: {x: 1, u: -0.5, y: 0.4}}", 100_000).data.values("y"))
    assert lost.mean() == pytest.approx(0.3, abs=0.005)
    assert logit_slopes(lost, *map(whole.values, "xuy")) == pytest.approx([1, -0.5, 0.4], abs=0.05)


def test_dropout_keeps_its_hazards_and_is_for_good():
    whole = sample(GROWTH, 100_000).data.measures
    dropout = ", dropout: {rate: [0.1, 0.2, 0.3], previous: 0.5, current: -0.3}"
    gone = np.isnan(sample(GROWTH + dropout, 100_000).data.measures)
    assert 1 - gone.mean(axis=0) == pytest.approx([1, 0.9, 0.72, 0.504], abs=0.006)
    assert (gone[:, 1:] >= gone[:, :-1]).all()
    there = ~gone[:, 1]
    assert logit_slopes(gone[there, 2], whole[there, 1], whole[there, 2]) == pytest.approx([0.5, -0.3], abs=0.04)


def test_each_step_has_its_own_transitions():
    steps = [[[0.9, 0.1], [0.4, 0.6]], [[0.5, 0.5], [0, 1]]]
    _, classes = sample(
        f"classes: {{shares: [3, 1], transitions: {steps}}}, waves: [u1, u2, u3],"
        "indicators: {u1-u3: {probabilities: 0.5}}"
    )
    found = [[classes[step + 1][classes[step] == origin].mean() for origin in (0, 1)] for step in (0, 1)]
    np.testing.assert_allclose(found, np.array(steps)[:, :, 1], atol=0.006)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("dina", [0.2, 0.2, 0.2, 0.9]),
        ("dino", [0.2, 0.9, 0.9, 0.9]),
        ("additive", [0.2, 0.6, 0.6, 0.9]),
        ("lcdm", expit(np.log(0.15 / 0.85) + np.array([0, 1.5, 1, 3.5]))),
    ],
)
def test_an_item_that_needs_two_attributes_follows_its_rule(name, expected):
    data, (classes,) = condition(study_text(name, 100_000)).generate(1)
    assert [np.nanmean(data.values("u7")[classes == c]) for c in range(4)] == pytest.approx(expected, abs=0.015)
