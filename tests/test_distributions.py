"""Non-normal shapes, their correlations and missing answers, against theory, published constants and large samples."""

import re

import numpy as np
import pytest
from scipy import integrate, special, stats
from sklearn.linear_model import LogisticRegression

from lcasim.distributions.correlations import normal_correlations
from lcasim.distributions.missingness import (
    draw_dropout,
    draw_missing,
    dropout_intercepts,
    dropout_predictors,
    missing_intercept,
)
from lcasim.distributions.shapes import Shape

USUAL = [(1, 1), (1.5, 6), (2, 7), (3, 21), (0, 3), (0, -1), (1.25, 3.75), (2, 6), (-2, 7), (0, 0)]
PAST_THE_CUBIC = [(0, -1.2), (0, -1.98), (1, 0), (2, 3), (-3, 8), (10, 101), (0, 150), (8, 500)]


def normals(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape)


def bernoulli(p):
    return lambda z: z > special.ndtri(1 - p)


def pair(correlation):
    return np.array([[1, correlation], [correlation, 1]])


def numbers_in(error):
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", str(error.value))]


@pytest.mark.parametrize(("skewness", "kurtosis"), USUAL + PAST_THE_CUBIC)
def test_a_shape_has_its_four_moments(skewness, kurtosis):
    shape = Shape.of(skewness, kurtosis)
    moments, _ = integrate.quad_vec(
        lambda z: shape.transform(z) ** np.arange(1, 5) * np.exp(-z * z / 2) / np.sqrt(2 * np.pi), -12, 12
    )
    assert moments == pytest.approx([0, 1, skewness, kurtosis + 3], rel=1e-4, abs=1e-6)


@pytest.mark.parametrize(("skewness", "kurtosis"), [*USUAL, (1, 0), (-3, 8)])
def test_a_large_sample_has_the_stated_shape(skewness, kurtosis):
    sample = Shape.of(skewness, kurtosis).transform(normals(1_000_000))
    assert stats.skew(sample) == pytest.approx(skewness, rel=0.03, abs=0.03)
    assert stats.kurtosis(sample) == pytest.approx(kurtosis, rel=0.08, abs=0.02)


@pytest.mark.parametrize(
    ("skewness", "kurtosis", "b", "c", "d"),
    [(1.75, 3.75, 0.92966, 0.39950, -0.03647), (1.25, 3.75, 0.81888, 0.16064, 0.04917), (0, -1, 1.22101, 0, -0.08016)],
)
def test_the_cubic_has_fleishmans_constants(skewness, kurtosis, b, c, d):
    z = np.linspace(-2, 2, 9)
    assert np.polyfit(z, Shape.of(skewness, kurtosis).transform(z), 3) == pytest.approx([d, c, b, -c], abs=1e-5)


def test_every_setting_within_the_limits_has_a_shape():
    rng = np.random.default_rng(2)
    for skewness in rng.uniform(-1, 1, 40) ** 3 * 10:
        kurtosis = np.exp(rng.uniform(np.log(1.03 * (skewness**2 + 1)), np.log(1000))) - 3
        assert Shape.of(skewness, kurtosis).kurtosis == kurtosis


def test_kurtosis_defaults_to_a_chi_squares():
    skewness, kurtosis = map(float, stats.chi2(2).stats("sk"))
    assert {Shape.of(skewness), Shape.of(skewness, kurtosis)} == {Shape.of(2, 6)}
    assert np.array_equal(Shape.of().transform(normals(5)), normals(5))


@pytest.mark.parametrize(("skewness", "kurtosis"), [(2, 0), (-3, 7), (1.234, -1.567)])
def test_an_impossible_shape_is_refused_with_two_near_ones(skewness, kurtosis):
    with pytest.raises(ValueError, match="too low") as error:
        Shape.of(skewness, kurtosis)
    _, _, least_kurtosis, _, most_skewness = numbers_in(error)
    assert 0 < least_kurtosis - (skewness**2 - 2) < 0.25
    assert 0 < np.sqrt(kurtosis + 2) - most_skewness * np.sign(skewness) < 0.05
    assert Shape.of(skewness, least_kurtosis) != Shape.of(most_skewness, kurtosis)


@pytest.mark.parametrize(
    ("skewness", "kurtosis", "remedy"), [(11, None, "-10 to 10"), (0, 1e4, "at most 1000"), (0, -3, r"least -1.98\.")]
)
def test_a_shape_past_the_limits_is_refused(skewness, kurtosis, remedy):
    with pytest.raises(ValueError, match=remedy):
        Shape.of(skewness, kurtosis)


@pytest.mark.parametrize("correlation", [-0.3, 0.1, 0.5, 0.9, 0.95])
@pytest.mark.parametrize(
    ("first", "second", "exact"),
    [
        (None, None, lambda r: r),
        (special.ndtr, special.ndtr, lambda r: 2 * np.sin(np.pi * r / 6)),
        (special.ndtr, None, lambda r: r * np.sqrt(np.pi / 3)),
        (bernoulli(0.5), bernoulli(0.5), lambda r: np.sin(np.pi * r / 2)),
        (np.exp, np.exp, lambda r: np.log1p(r * (np.e - 1))),
    ],
    ids=["normal", "uniform", "uniform and normal", "bernoulli", "lognormal"],
)
def test_normal_correlations_match_closed_forms(first, second, exact, correlation):
    found = normal_correlations(pair(correlation), [first, second])
    assert found == pytest.approx(pair(exact(correlation)), abs=2e-4)


def test_cubics_solve_the_equation_of_vale_and_maurelli():
    shapes, z = [Shape.of(2, 7), Shape.of(-1, 1)], np.linspace(-2, 2, 9)
    (d1, c1, b1, _), (d2, c2, b2, _) = (np.polyfit(z, shape.transform(z), 3) for shape in shapes)
    rho = normal_correlations(pair(0.6), [shape.transform for shape in shapes])[0, 1]
    reached = rho * (b1 * b2 + 3 * b1 * d2 + 3 * d1 * b2 + 9 * d1 * d2) + 2 * rho**2 * c1 * c2 + 6 * rho**3 * d1 * d2
    assert reached == pytest.approx(0.6, abs=1e-5)


def test_a_large_sample_has_the_stated_correlations():
    def choice(z):
        return np.array([5, 1, 0])[np.searchsorted([-1, 0.3], z)]

    transforms = [None, Shape.of(3, 21).transform, Shape.of(-2, 3).transform, special.ndtr, bernoulli(0.2), choice]
    target = np.full((6, 6), 0.25)
    target[5, :] = target[:, 5] = -0.2
    target[0, 3] = target[3, 0] = 0
    np.fill_diagonal(target, 1)
    z = normals(500_000, 6) @ np.linalg.cholesky(normal_correlations(target, transforms)).T
    sample = [transform(column) if transform else column for transform, column in zip(transforms, z.T, strict=True)]
    assert np.corrcoef(sample) == pytest.approx(target, abs=0.006)


@pytest.mark.parametrize(("p", "correlation", "bound"), [(0.5, 0.8, 1 / 3), (0.5, -0.5, -1 / 3), (0.1, -0.5, -1 / 9)])
def test_a_correlation_out_of_reach_is_refused_with_the_nearest(p, correlation, bound):
    transforms = [bernoulli(0.1), bernoulli(p)]
    with pytest.raises(ValueError, match="x and w can correlate") as error:
        normal_correlations(pair(correlation), transforms, ["x", "w"])
    nearest = numbers_in(error)[-1]
    assert nearest == pytest.approx(bound, abs=0.002)
    assert abs(normal_correlations(pair(nearest), transforms)[0, 1]) < 1


@pytest.mark.parametrize(("transform", "bound"), [(None, -0.5), (bernoulli(0.5), -1 / 3)])
def test_correlations_that_conflict_are_refused_with_the_nearest(transform, bound):
    def equal(correlation):
        return np.where(np.eye(3), 1, correlation)

    with pytest.raises(ValueError, match="cannot all hold") as error:
        normal_correlations(equal(-0.6), [transform] * 3)
    nearest = numbers_in(error)[-1]
    assert nearest == pytest.approx(bound, abs=0.001)
    assert np.linalg.eigvalsh(normal_correlations(equal(nearest), [transform] * 3)).min() > 0


def test_a_constant_has_no_correlation():
    with pytest.raises(ValueError, match="never varies"):
        normal_correlations(pair(0.2), [None, np.zeros_like])


def logit_slopes(predictors, events):
    return LogisticRegression(C=1e9).fit(predictors, events).coef_[0]


@pytest.mark.parametrize("rate", [0.05, 0.6])
def test_answers_go_missing_at_the_rate_and_with_the_slopes(rate):
    slopes, solving, fresh = np.array([1.5, -0.5]), 3 + normals(200_000, 2), 3 + normals(200_000, 2, seed=2)
    missing = draw_missing(fresh @ slopes, missing_intercept(solving @ slopes, rate), np.random.default_rng(3))
    assert missing.mean() == pytest.approx(rate, abs=0.004)
    assert logit_slopes(fresh, missing) == pytest.approx(slopes, abs=0.05)


def test_extreme_rates_and_predictors():
    assert missing_intercept(np.zeros(3), 0.2) == pytest.approx(np.log(0.25))
    assert not draw_missing(normals(100), missing_intercept(normals(100), 0), np.random.default_rng(1)).any()
    steep = 1e6 * normals(1000)
    assert special.expit(missing_intercept(steep, 0.3) + steep).mean() == pytest.approx(0.3)
    with pytest.raises(ValueError, match="just under 1"):
        missing_intercept(np.zeros(3), 20)
    with pytest.raises(ValueError, match="missing or infinite"):
        missing_intercept(np.array([0, np.nan]), 0.2)


@pytest.mark.parametrize("rates", [0.15, [0.3, 0, 0.1]])
def test_dropout_is_monotone_with_the_stated_hazards_and_slopes(rates):
    def population(seed):
        draws = normals(200_000, 5, seed=seed)
        x, waves = draws[:, 0], draws[:, 1:].cumsum(axis=1)
        return x, waves, dropout_predictors(waves, previous=0.8, current=-0.3, covariate_effects=0.5 * x)

    intercepts = dropout_intercepts(population(1)[2], rates)
    x, waves, predictors = population(2)
    gone = draw_dropout(predictors, intercepts, np.random.default_rng(3))
    assert not gone[:, 0].any()
    assert (gone[:, 1:] >= gone[:, :-1]).all()
    remaining = (~gone).sum(axis=0)
    assert 1 - remaining[1:] / remaining[:-1] == pytest.approx(np.broadcast_to(rates, 3), abs=0.004)
    at_risk = ~gone[:, 2]
    found = logit_slopes(np.column_stack([waves[:, 2:], x])[at_risk], gone[at_risk, 3])
    assert found == pytest.approx([0.8, -0.3, 0.5], abs=0.04)


def test_dropout_needs_a_rate_for_each_later_wave():
    with pytest.raises(ValueError, match="Give one, or 3"):
        dropout_intercepts(dropout_predictors(normals(10, 4)), [0.1] * 4)
