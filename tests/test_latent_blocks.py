"""The keys for traits, growth and transitions, as people type them."""

import pytest
from support import condition

from lcasim.labels import Label
from lcasim.study.document import StudyError
from lcasim.truth.values import true_values

GROWTH = """
population:
  n: 100
  classes: {shares: [1, 1]}
  growth: {of: y1-y4, shape: free, times: [0, 0.5, 0.75, 1]}
  traits: {intercept: {means: [0, 2], variances: 1}, linear: {means: [1, 3], variances: 0.4}}
  correlations: {"intercept, linear": 0.5}
  indicators: {y1-y4: {variances: 1}}
models:
  m: {growth: {of: y1-y4}}
  wider: {growth: {of: y1-y4}, variances: varying}
"""


def with_model(block):
    return condition(GROWTH.replace("m: {growth: {of: y1-y4}}", f"m: {{{block}}}"))


@pytest.mark.parametrize("times", ["1-4", "'1, 2,3, 4'", "[1, 2, 3, 4]"])
def test_times_can_be_listed_as_names_are(times):
    assert with_model(f"growth: {{of: y1-y4, times: {times}}}").models[0].whole.traits.growth.times == (1, 2, 3, 4)


def test_one_comparison_needs_one_pair_of_brackets():
    assert condition(GROWTH + "compare: [m, wider]").comparisons == (("m", "wider"),)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("shares: [1, 1]", "shares: [1, 1], transitions: [0.8, 0.2]", "expected a list in brackets, but found 0.8"),
        ("variances: varying", "improper: yes", "expected true or false"),
        ("variances: varying", "counts: zero_inflated", "no variable is declared as count"),
        ("variances: varying", "loadings: unit", "follow from its times"),
        ("m: {growth: {of: y1-y4", "m: {growth: {of: y1-y4, random: slope", "slope is called linear"),
        ("linear: {means", "slope: {means", "terms are called intercept, linear"),
    ],
)
def test_typical_mistakes_are_named(old, new, message):
    with pytest.raises(StudyError, match=message):
        condition(GROWTH.replace(old, new))


@pytest.mark.parametrize(
    ("block", "unit"),
    [
        ("growth: {of: y1-y4, shape: free}", 0.5),
        ("growth: {of: y1-y4, shape: free}, fix: {kind: loading, variable: y2, value: 0.25}", 2),
        ("growth: {of: y1-y4, times: [0, 6, 9, 12]}", 1 / 12),
        ("growth: {of: y1-y4, times: [0, 1, 2, 3]}", float("nan")),
    ],
)
def test_true_values_follow_the_models_unit_of_time(block, unit):
    design = with_model(block)
    truth = dict(zip(design.models[0].labels(2), true_values(design.population, design.models[0]), strict=True))
    expected = {
        Label("trait_mean", 2, "linear"): 3 * unit,
        Label("trait_variance", 1, "linear"): 0.4 * unit**2,
        Label("trait_covariance", 1, "intercept", "linear"): 0.5 * 0.4**0.5 * unit,
    }
    if "free" in block:
        expected[Label("loading", 1, "y4", "linear")] = 1 / unit
    assert {label: truth[label] for label in expected} == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("covariates", ["[]", "x"])
def test_a_model_of_the_later_waves_has_their_transitions(covariates):
    design = condition(f"""
population:
  n: 100
  covariates: {{x: {{}}}}
  waves: [a1-a3, b1-b3, c1-c3]
  classes: {{shares: [1, 1], transitions: [[[0.9, 0.1], [0.2, 0.8]], [[0.6, 0.4], [0.3, 0.7]]]}}
  indicators: {{"a1-a3, b1-b3, c1-c3": {{probabilities: [0.1, 0.9]}}}}
models:
  m: {{indicators: [b1-b3, c1-c3], waves: [b1-b3, c1-c3], transitions_on: {covariates}}}
""")
    truth = zip(design.models[0].labels(2), true_values(design.population, design.models[0]), strict=True)
    assert [value for label, value in truth if label.kind == "transition"] == pytest.approx([0.6, 0.4, 0.3, 0.7])
