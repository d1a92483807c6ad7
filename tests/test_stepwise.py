"""The stepwise methods against their estimating equations, written out plainly and differentiated numerically."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_expit, logsumexp, softmax
from scipy.stats import norm
from support import by_name, condition, fitted, jacobian, plain_filling, with_design
from twin import Twin

from lcasim.inference.estimates import estimates_of
from lcasim.inference.stepwise import PSEUDO_CLASS_DRAWS, stepwise_estimates
from lcasim.labels import Label

STUDY = """\
population:
  n: 500
  covariates: {x: {mean: 1}}
  classes: {shares: [1, 1], slopes: {x: [0.8, 0]}}
  indicators: {u1-u4: {probabilities: [0.78, 0.22], missing: 0.05}}
  outcomes: {z: {means: [1, 0], sds: 1, missing: 0.2}}
"""
FIRST = [Label("share", 1), *(Label("threshold", c, f"u{j}") for c in (1, 2) for j in range(1, 5))]
LATER = [
    Label("class_intercept", 1),
    Label("class_slope", 1, covariate="x"),
    Label("outcome_mean", 1, "z"),
    Label("outcome_mean", 2, "z"),
    Label("outcome_variance", 1, "z"),
]


class Steps:
    """One method's fit, and each step's logs (cases, classes) as functions of its parameters."""

    def __init__(self, survey=False, **keys):
        design = condition(STUDY, models={"m": {"class_on": "x", "outcomes": "z", **keys}})
        data, true_classes = design.generate(1)
        self.model, self.all_data = design.models[0], with_design(data) if survey else data
        self.candidate = fitted(design, data=self.all_data, true_classes=true_classes)
        self.estimates = self.candidate.findings(self.model, self.all_data).estimates
        self.data = self.candidate.solution.data
        self.x, self.z = (data.values(name) for name in ("x", "z"))
        self.first, self.later = (np.array([by_name(self.estimates)[one] for one in own]) for own in (FIRST, LATER))
        self.errors = self.estimates.errors[[self.estimates.labels.index(label) for label in LATER]]

    def first_logs(self, first):
        values = dict(zip(FIRST, first, strict=True)) | {Label("share", 2): 1 - first[0]}
        return np.transpose(list(Twin(self.model.first, 2, values, self.data).log_joint().values()))

    def later_logs(self, later):
        outcome = np.nan_to_num(norm.logpdf(self.z[:, None], later[2:4], np.sqrt(later[4])))
        return log_expit(np.outer(later[0] + later[1] * self.x, [1, -1])) + outcome

    def first_scores(self, first):
        return jacobian(lambda own: logsumexp(self.first_logs(own), axis=1), first)

    def sandwich(self, equations, point):
        weights = self.data.weights
        np.testing.assert_allclose(weights @ equations(point), 0, atol=0.01)
        bread = np.linalg.inv(jacobian(lambda own: weights @ equations(own), point, 1e-4))
        return bread @ plain_filling(self.data, equations(point)) @ bread.T


@pytest.mark.parametrize("method", ["ml", "bch"])
@pytest.mark.parametrize(("assignment", "survey"), [("modal", False), ("proportional", False), ("modal", True)])
def test_ml_and_bch_have_the_stacked_sandwich(method, assignment, survey):
    steps = Steps(survey, method=method, assignment=assignment)
    posteriors = softmax(steps.first_logs(steps.first), axis=1)
    assigned = np.eye(2)[posteriors.argmax(axis=1)] if assignment == "modal" else posteriors
    mass = posteriors.T * steps.data.weights
    to_first = mass @ assigned[:, 0] / mass.sum(axis=1)

    def later_scores(to_first, later):
        errors = np.column_stack([to_first, 1 - to_first])

        def objective(own):
            if method == "bch":
                return (assigned @ np.linalg.inv(errors) * steps.later_logs(own)).sum(axis=1)
            return (assigned * np.log(np.exp(steps.later_logs(own)) @ errors)).sum(axis=1)

        return jacobian(objective, later)

    def equations(point):
        first, to_first, later = np.split(point, [9, 11])
        for_errors = softmax(steps.first_logs(first), axis=1) * (assigned[:, :1] - to_first)
        return np.hstack([steps.first_scores(first), for_errors, later_scores(to_first, later)])

    stacked = steps.sandwich(equations, np.concatenate([steps.first, to_first, steps.later]))
    np.testing.assert_allclose(steps.errors, np.sqrt(np.diagonal(stacked))[-5:], rtol=1e-3)

    known = steps.sandwich(lambda later: later_scores(to_first, later), steps.later)
    conventional = Steps(survey, method=method, assignment=assignment, standard_errors="conventional")
    np.testing.assert_allclose(conventional.errors, np.sqrt(np.diagonal(known)), rtol=1e-3)


@pytest.mark.parametrize("survey", [False, True])
def test_two_step_carries_the_first_steps_uncertainty(survey):
    steps = Steps(survey, method="two_step")

    def later_scores(first, later):
        evidence = steps.first_logs(first) - np.log([first[0], 1 - first[0]])
        return jacobian(lambda own: logsumexp(evidence + steps.later_logs(own), axis=1), later)

    point = np.append(steps.first, steps.later)
    if survey:
        stacked = steps.sandwich(lambda p: np.hstack([steps.first_scores(p[:9]), later_scores(p[:9], p[9:])]), point)
        expected = stacked[9:, 9:]
    else:
        slopes = jacobian(lambda p: later_scores(p[:9], p[9:]).sum(axis=0), point, 1e-4)
        known = np.linalg.inv(-slopes[:, 9:])
        carried = known @ slopes[:, :9]
        expected = known + carried @ steps.sandwich(steps.first_scores, steps.first) @ carried.T
    np.testing.assert_allclose(steps.errors, np.sqrt(np.diagonal(expected)), rtol=1e-3)


def mean_and_variance(z):
    z = z[~np.isnan(z)]
    return z.mean(), z.var() / len(z)


def test_pseudo_classes_are_combined_by_rubins_rules():
    steps = Steps(method="pseudo_class")
    solution, step = steps.candidate.solution, steps.model.later
    structural = steps.all_data.columns(step.specification.variables)
    found, _ = stepwise_estimates(step, solution, estimates_of(solution), structural, False, np.random.default_rng(0))
    in_first = np.random.default_rng(0).random((PSEUDO_CLASS_DRAWS, len(steps.z))) < solution.posteriors[0]
    means, variances = np.transpose([mean_and_variance(steps.z[members]) for members in in_first])
    row, total = found.labels.index(LATER[2]), variances.mean() + (1 + 1 / len(means)) * means.var(ddof=1)
    assert (found.values[row], found.errors[row] ** 2) == pytest.approx((means.mean(), total), rel=1e-4)
    assert found.covariance([row])[0, 0] == pytest.approx(total, rel=1e-4)


def test_naive_means_are_those_of_the_assigned_cases():
    steps = Steps(method="naive")
    expected = mean_and_variance(steps.z[steps.candidate.solution.assigned[0] == 0])
    assert (steps.later[2], steps.errors[2] ** 2) == pytest.approx(expected, rel=1e-4)


def test_inclusive_assigns_classes_with_the_outcomes_help():
    design = condition(STUDY.replace(", missing: 0.2", ""), models={"m": {"outcomes": "z", "method": "inclusive"}})
    data, candidate = design.generate(1).data, fitted(design)
    assert design.models[0].first.class_on == ("z",)
    members = candidate.solution.assigned[0] == 0
    found = by_name(candidate.findings(design.models[0], data).estimates)
    assert found[LATER[2]] == pytest.approx(data.values("z")[members].mean(), rel=1e-4)


@pytest.mark.parametrize("method", ["two_step", "ml", "bch"])
def test_frequencies_equal_repeated_cases(method):
    design = condition(STUDY, models={"m": {"class_on": "x", "outcomes": "z", "method": method}})
    (data, classes), counts = design.generate(1), 1 + np.arange(500) % 4
    rows = np.repeat(np.arange(500), counts)
    one, other = (
        fitted(design, data=own, true_classes=true).findings(design.models[0], own).estimates
        for own, true in ((replace(data, weights=1.0 * counts), classes), (data.cases(rows), classes[:, rows]))
    )
    np.testing.assert_allclose([one.values, one.errors], [other.values, other.errors], rtol=1e-3, atol=1e-5)
