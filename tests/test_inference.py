"""Standard errors under surveys, Wald and nested tests, paths and mastery, each against a plain formula."""

from dataclasses import replace

import numpy as np
import pytest
from designs import study_text
from scipy.special import expit, logsumexp
from scipy.stats import chi2, norm
from support import by_name, condition, fitted, jacobian, plain_filling, with_design
from twin import Twin

from lcasim.inference import information
from lcasim.inference.estimates import Estimates, estimates_of
from lcasim.inference.wald import pairwise_differences
from lcasim.labels import Label
from lcasim.model.dataset import Design
from lcasim.selection.nested import nested_test

STUDY = """\
population:
  n: 600
  covariates: {x: {mean: 1}}
  classes: {shares: [1, 1], slopes: {x: [1.5, 0]}}
  indicators: {y1-y2: {means: [0, 3], sds: 1, skewness: 1.5, direct: {x: 0.1}}}
models: {smaller: {class_on: x}, larger: {class_on: x, direct: {x: y1-y2}}}
"""


class Plain:
    """A fit's scores and information in its reported estimates, from the twin alone."""

    def __init__(self, survey, model=0):
        self.design = design = condition(STUDY)
        data, classes = design.generate(1)
        self.candidate = fitted(design, design.models[model], with_design(data) if survey else data, classes)
        self.estimates, self.data = estimates_of(self.candidate.solution), self.candidate.solution.data
        labels = self.estimates.labels
        self.labels = [one for one in labels if one.kind != "share" and (one.kind, one.class_number) != ("variance", 2)]
        self.rows = [labels.index(label) for label in self.labels]
        self.point = self.estimates.values[self.rows]
        self.filling = plain_filling(self.data, self.scores(self.point))
        self.bread = np.linalg.inv(-jacobian(lambda own: self.data.weights @ self.scores(own), self.point, 1e-4))
        self.covariance = self.bread @ self.filling @ self.bread

    def logliks(self, point):
        values = dict(zip(self.labels, point, strict=True))
        values |= {one._replace(class_number=2): value for one, value in values.items() if one.kind == "variance"}
        return Twin(self.candidate.estimator.specification, 2, values, self.data).logliks()

    def scores(self, point):
        return jacobian(self.logliks, point)


@pytest.fixture(scope="module", params=[False, True], ids=["simple", "survey"])
def pair(request):
    return Plain(request.param), Plain(request.param, model=1)


def test_errors_are_the_plain_sandwichs(pair):
    plain = pair[1]
    assert plain.data.weights.sum() == pytest.approx(600)
    assert plain.candidate.fit.loglik == pytest.approx(plain.logliks(plain.point) @ plain.data.weights)
    np.testing.assert_allclose(plain.estimates.errors[plain.rows], np.sqrt(np.diagonal(plain.covariance)), rtol=1e-4)


def test_a_shares_error_includes_the_covariates_sampling_error(pair):
    plain = pair[0]
    x, weights = plain.data.values("x"), plain.data.weights
    priors = expit(plain.point[0] + plain.point[1] * x)
    share, slopes = priors @ weights / 600, np.array([x**0, x]) @ (weights * priors * (1 - priors)) / 600
    sampling = plain_filling(plain.data, (priors - share)[:, None] / 600).item()
    assert plain.estimates.values[0] == pytest.approx(share)
    assert plain.estimates.errors[0] ** 2 == pytest.approx(slopes @ plain.covariance[:2, :2] @ slopes + sampling, 1e-4)


def test_the_nested_ratio_is_scaled_as_satorra_and_bentlers(pair):
    smaller, larger = pair
    scaling = (np.trace(larger.bread @ larger.filling) - np.trace(smaller.bread @ smaller.filling)) / 2
    statistic = 2 * (larger.candidate.fit.loglik - smaller.candidate.fit.loglik) / scaling
    found = nested_test(smaller.candidate, larger.candidate, smaller.design.plan)
    assert found[:3] == pytest.approx((statistic, 2, chi2.sf(statistic, 2)), rel=2e-3)


@pytest.mark.parametrize("survey", [False, True])
def test_errors_do_not_depend_on_how_the_cases_are_chunked(survey, monkeypatch):
    design = condition(STUDY)
    data = design.generate(1).data
    solution = fitted(design, data=with_design(data) if survey else data).solution
    whole = estimates_of(solution).errors
    monkeypatch.setattr(information, "_CHUNK_CELLS", 1000)
    np.testing.assert_allclose(estimates_of(replace(solution)).errors, whole, rtol=1e-5)


def test_frequencies_beside_sampling_weights_and_strata_equal_repeated_cases():
    design = condition(STUDY)
    (data, classes), index = design.generate(1), np.arange(600)
    counts, weights, strata = 1 + index % 3, 0.5 + index % 5, index % 4
    rows = np.repeat(index, counts)
    merged = replace(data, weights=counts * weights, design=Design(1.0 * counts, None, strata))
    repeated = replace(data.cases(rows), weights=weights[rows], design=Design(np.ones(len(rows)), None, strata[rows]))
    one, other = fitted(design, None, merged, classes), fitted(design, None, repeated, classes[:, rows])
    assert one.figures["bic"] == pytest.approx(other.figures["bic"])
    np.testing.assert_allclose(estimates_of(one.solution).errors, estimates_of(other.solution).errors, rtol=1e-4)


def test_wald_tests_are_the_plain_quadratic_forms():
    model = {"class_on": "x, d", "outcomes": "z, w", "slopes": {"x": "u1"}}
    design = condition(study_text("three classes", 1200), models={"m": model})
    estimates, tests, _ = fitted(design).findings(design.models[0], design.generate(1).data)
    equal = np.array([[1, -1, 0], [0, 1, -1]])
    hypotheses = {
        ("class_on", None, "x"): ([Label("class_slope", c, covariate="x") for c in (1, 2)], np.eye(2)),
        ("class_on", None, "d"): ([Label("class_slope", c, covariate="d") for c in (1, 2)], np.eye(2)),
        ("slope", "u1", "x"): ([Label("slope", c, "u1", None, "x") for c in (1, 2, 3)], equal),
        ("outcome", "z", None): ([Label("outcome_mean", c, "z") for c in (1, 2, 3)], equal),
        ("outcome", "w", None): (
            [Label("outcome_mean", c, "w", level) for level in "12" for c in (1, 2, 3)],
            np.kron(np.eye(2), equal),
        ),
    }
    assert {test[:3] for test in tests} == hypotheses.keys()
    for test in tests:
        labels, contrasts = hypotheses[test[:3]]
        rows = [estimates.labels.index(label) for label in labels]
        covariance, gaps = estimates.covariance(rows), contrasts @ estimates.values[rows]
        np.testing.assert_allclose(np.diagonal(covariance), estimates.errors[rows] ** 2)
        statistic = gaps @ np.linalg.solve(contrasts @ covariance @ contrasts.T, gaps)
        assert test[3:] == pytest.approx((statistic, len(gaps), chi2.sf(statistic, len(gaps))))
    values = by_name(estimates)
    difference = values[Label("outcome_mean", 1, "z")] - values[Label("outcome_mean", 3, "z")]
    assert values[Label("outcome_difference", 1, "z", "3")] == pytest.approx(difference)


def test_holms_adjustment_steps_down_within_each_outcome():
    p = np.array([0.04, 0.01, 0.03, 0.6, 0.7, 0.001])
    labels = tuple(Label("outcome_difference", c, name, d) for name in "zw" for c, d in ((1, "2"), (1, "3"), (2, "3")))
    nowhere = np.zeros(6, bool)
    estimates = Estimates(labels, -2 * norm.isf(p / 2), np.full(6, 2.0), nowhere, nowhere, np.eye(6), np.eye(6))
    found = list(pairwise_differences(estimates))
    assert [one.p for one in found] == pytest.approx(p)
    assert [one.holm_p for one in found] == pytest.approx([0.06, 0.03, 0.06, 1, 1, 0.003])


def enumerated(name, n=300):
    """A solution, and the twin's posterior (paths, cases) of every path."""
    design = condition(study_text(name, n))
    solution = fitted(design).solution
    twin = Twin(design.models[0].first, design.true_classes, by_name(estimates_of(solution)), solution.data)
    paths, logs = zip(*twin.log_joint().items(), strict=True)
    return solution, np.array(paths) - 1, np.exp(logs - logsumexp(logs, axis=0))


@pytest.mark.parametrize(
    "name", ["three classes", "count transitions", "equal transitions", "transitions with a random intercept"]
)
def test_entropy_and_assignments_are_over_whole_paths(name):
    solution, paths, posteriors = enumerated(name)
    uncertainty = -(posteriors * np.log(posteriors + 1e-300)).sum()
    assert solution.entropy == pytest.approx(1 - uncertainty / (300 * np.log(len(paths))), abs=1e-4)
    assert (paths[posteriors.argmax(axis=0)] == solution.assigned.T).all()


def test_mastery_sums_the_profiles_that_have_the_attribute():
    solution, _, posteriors = enumerated("dina")
    estimates = estimates_of(solution)
    for name, profiles in (("a", [2, 3]), ("b", [1, 3])):
        np.testing.assert_allclose(solution.mastery[name], posteriors[profiles].sum(axis=0), atol=1e-7)
        row = estimates.labels.index(Label("mastery", None, name))
        assert estimates.values[row] == pytest.approx(estimates.values[profiles].sum())
        assert estimates.errors[row] ** 2 == pytest.approx(estimates.covariance(profiles).sum())


def test_probabilities_can_be_read_at_the_covariates_means():
    design = condition(study_text("nominal classes", 400))
    solution = fitted(design).solution
    values, at_means = by_name(estimates_of(solution)), by_name(estimates_of(solution, at_means=True))
    shift = sum(values[Label("direct", None, "v4", None, x)] * solution.data.values(x).mean() for x in "xd")
    assert at_means[Label("probability", 1, "v4", "1")] == pytest.approx(
        expit(shift - values[Label("threshold", 1, "v4")])
    )


def test_a_covariate_of_transitions_is_tested_over_all_steps():
    design = condition(
        """
        population:
          n: 500
          covariates: {x: {}}
          classes: {shares: [1, 1], transitions: [[0.8, 0.2], [0.3, 0.7]], transition_slopes: {x: [0.3, 0]}}
          waves: [a1-a3, b1-b3, c1-c3]
          indicators: {"a1-a3, b1-b3, c1-c3": {probabilities: [0.9, 0.1]}}
        models: {lta: {waves: [a1-a3, b1-b3, c1-c3], transitions_on: x}}
        """
    )
    estimates, (test,), _ = fitted(design).findings(design.models[0], design.generate(1).data)
    rows = np.flatnonzero([label.kind == "transition_slope" for label in estimates.labels])
    statistic = estimates.values[rows] @ np.linalg.solve(estimates.covariance(rows), estimates.values[rows])
    assert test == pytest.approx(("transitions_on", None, "x", statistic, 2, chi2.sf(statistic, 2)))
