"""True values: what a parameter means given the true classes, averaged over whatever the model leaves out."""

import numpy as np
import pytest
from designs import study_text
from scipy.special import expit, logit
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression
from support import condition

from lcasim.labels import Label
from lcasim.truth.values import true_values

TWO = "classes: {shares: [1, 1]}"
ITEMS = "indicators: {u1-u4: {probabilities: [0.8, 0.2]}}"
CURVE = "growth: {of: y1-y4}, traits: {intercept: {means: [1, 3], variances: 2}, linear: {means: 0.5, variances: 0.1}}"


def design_of(population, model):
    return condition(f"population: {{n: 200000, {population}}}\nmodels: {{m: {{{model}}}}}")


def truth(design):
    """From a kind and the rest of a label to its true value in each class."""
    model, classes = design.models[0], range(1, design.true_classes + 1)
    values = dict(zip(model.labels(design.true_classes), true_values(design.population, model), strict=True))
    return lambda kind, *rest: [values[label] for c in (None, *classes) if (label := Label(kind, c, *rest)) in values]


def test_an_omitted_covariate_moves_an_outcomes_means_and_variances():
    population = f"covariates: {{age: {{mean: 40, sd: 10}}}}, {TWO}, {ITEMS},"
    population += "outcomes: {z: {means: [0, 0.5], sds: 1, direct: {age: 0.05}}}"
    without = truth(design_of(population, "outcomes: z, method: bch"))
    assert without("outcome_mean", "z") == pytest.approx([2, 2.5])
    assert without("outcome_variance", "z") == pytest.approx([1.25, 1.25], abs=1e-3)
    assert without("outcome_difference", "z", "2") == pytest.approx([-0.5])
    assert truth(design_of(population, "outcomes: z, direct: {age: z}"))("outcome_mean", "z") == pytest.approx([0, 0.5])


def test_a_model_with_one_of_two_covariates_has_the_true_classes_regressions():
    design = design_of(
        "covariates: {x: {mean: 1}, w: {}}, correlations: {'x, w': 0.5},"
        "classes: {shares: [1, 1], slopes: {x: [0.5, 0], w: [1, 0]}},"
        "indicators: {y: {means: [0, 1], sds: 1, direct: {x: 0.2, w: 0.7}}, u: {thresholds: [-1, 1], direct: {w: 1}},"
        "k: {rates: [1, 2], direct: {w: 0.3}}}",
        "class_on: x, slopes: {x: y}",
    )
    true, (data, (classes,)) = truth(design), design.generate(1)
    x, y, u, k = map(data.values, "xyuk")
    regression = LogisticRegression(C=1e9).fit(x[:, None], classes == 0)
    found = true("class_intercept") + true("class_slope", None, None, "x")
    assert found == pytest.approx([regression.intercept_[0], regression.coef_[0, 0]], abs=0.02)
    for c, members in enumerate((classes == 0, classes == 1)):
        line = np.polyfit(x[members], y[members], 1)
        expected = [
            *line,
            (y - np.polyval(line, x))[members].var(),
            u[members].mean(),
            k[members].mean(),
            members.mean(),
        ]
        labels = ("slope", "y", None, "x"), ("mean", "y"), ("variance", "y"), ("probability", "u", "1"), ("rate", "k")
        assert [true(*label)[c] for label in (*labels, ("share",))] == pytest.approx(expected, abs=0.02)


def test_an_absent_effect_or_covariance_is_zero():
    population = (
        f"covariates: {{x: {{}}}}, {TWO}, indicators: {{y1-y2: {{means: [0, 2], sds: 1}}, u: {{thresholds: 1}}}}"
    )
    true = truth(design_of(population, "class_on: x, direct: {x: y1}, slopes: {x: u}, covariances: equal"))
    effects = true("class_slope", None, None, "x") + true("direct", "y1", None, "x") + true("slope", "u", None, "x")
    assert effects + true("covariance", "y1", "y2") == pytest.approx([0] * 6, abs=1e-9)


def test_an_omitted_trait_joins_the_residuals_and_flattens_probabilities():
    true = truth(
        design_of(
            f"{TWO}, traits: {{f: {{means: [0, 1], variances: 2, loadings: {{y1: 0.5, y2: 2, u: 1}}}}}},"
            "indicators: {y1-y2: {means: 0, sds: 1}, u: {thresholds: 1}}",
            "covariances: equal",
        )
    )
    assert true("mean", "y2") == pytest.approx([0, 2])
    assert true("variance", "y1") + true("covariance", "y1", "y2") == pytest.approx([1.5, 1.5, 2, 2])
    expected = [norm(mean, 2**0.5).expect(lambda f: expit(f - 1)) for mean in (0, 1)]
    assert true("probability", "u", "1") == pytest.approx(expected, abs=1e-4)


def test_an_outcome_takes_in_a_trait_that_the_model_gives_only_the_indicators():
    population = f"{TWO}, traits: {{f: {{loadings: {{y1-y3: 1, z: 0.5}}}}}}, indicators: {{y1-y3: {{sds: 1}}}},"
    true = truth(design_of(population + "outcomes: {z: {sds: 1}}", "traits: {f: y1-y3}, outcomes: z"))
    assert true("variance", "y1") + true("outcome_variance", "z") == pytest.approx([1, 1, 1.25, 1.25])


def test_growth_classes_take_the_random_terms_into_their_residuals():
    population = f"{TWO}, {CURVE}, indicators: {{y1-y4: {{means: 0, variances: 0.5}}}}"
    true = truth(design_of(population, "growth: {of: y1-y4, random: []}"))
    assert true("trait_mean", "intercept") == pytest.approx([1, 3])
    assert true("variance", "y4") == pytest.approx([0.5 + 2 + 9 * 0.1] * 2)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("means: 10, sds: 1", [11, 13]),
        ("rates: [2, 1]", [1 + np.log(2), 3]),
        ("thresholds: [-1, 0.5]", [-0.5, 0]),
        ("thresholds: [[-1, 0], [0.5, 1.5]]", [-0.5, 0]),
    ],
)
def test_a_growth_intercept_takes_in_the_waves_own_level(keys, expected):
    design = design_of(f"{TWO}, {CURVE}, indicators: {{y1-y4: {{{keys}}}}}", "growth: {of: y1-y4}")
    assert truth(design)("trait_mean", "intercept") == pytest.approx(expected)


def test_a_factor_is_on_the_scale_that_the_model_gives_it():
    population = (
        f"{TWO}, traits: {{f: {{means: [3, 1], loadings: {{y1: 0.5, y2-y3: 2}}}}}}, indicators: {{y1-y3: {{sds: 1}}}}"
    )
    marked = truth(design_of(population, "traits: {g: y1-y3}, intercepts: equal"))
    assert marked("loading", "y2", "g") + marked("trait_variance", "g") == pytest.approx([4, 4, 0.25, 0.25])
    assert marked("trait_mean", "g") + marked("mean", "y2") == pytest.approx([1, 0, 2, 2])
    fixed = truth(design_of(population, "traits: {f: y1-y3}, fix: {kind: loading, variable: y1, value: 0.5}"))
    assert fixed("loading", "y2", "f") + fixed("mean", "y2") == pytest.approx([2, 2, 6, 2])


def test_a_cut_scale_has_the_figures_of_its_categories():
    population = f"{TWO}, indicators: {{y1-y3: {{means: [0, 1], sds: 1, cuts: [0, 1]}}}}"
    below = norm.cdf([[0, 1], [-1, 0]])
    assert truth(design_of(population, ""))("threshold", "y1", "2") == pytest.approx(logit(below[:, 1]), abs=1e-3)
    p, as_numbers = np.diff(below, prepend=0, append=1), truth(design_of(population, "as_continuous: y1-y3"))
    assert as_numbers("mean", "y1") == pytest.approx(p @ [1, 2, 3], abs=1e-3)
    assert as_numbers("variance", "y1") == pytest.approx(p @ [1, 4, 9] - (p @ [1, 2, 3]) ** 2, abs=1e-3)


def test_a_parameter_with_no_meaning_has_no_true_value():
    cut = f"{TWO}, traits: {{f: {{loadings: {{y1-y3: 1}}}}}}, indicators: {{y1-y3: {{sds: 1, cuts: [0, 1]}}}}"
    assert np.isnan(truth(design_of(cut, "traits: {f: y1-y3}"))("loading", "y2", "f")).all()
    curved = f"{TWO}, {CURVE}, indicators: {{y1-y4: {{sds: 1}}}}".replace("{of:", "{times: [0, 1, 4, 9], of:")
    assert np.isnan(truth(design_of(curved, "growth: {of: y1-y4}"))("trait_mean", "linear")).all()


def test_a_later_wave_has_its_own_shares():
    design = condition(study_text("nominal transitions", 100), models={"m": {"indicators": "b1-b3"}})
    assert truth(design)("share") == pytest.approx([0.6 * 0.8 + 0.4 * 0.3, 0.6 * 0.2 + 0.4 * 0.7])


def test_attributes_can_be_listed_in_any_order():
    model = {"attributes": {"b": "u4-u8", "a": "u1-u3, u7, u8"}, "rule": "dina"}
    true = truth(condition(study_text("dina", 100), models={"m": model}))
    assert true("mastery", "a") + true("guess", "u1") == pytest.approx([6 / 11, 0.2])
