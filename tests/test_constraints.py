"""`fix` and `equal`: each kind is met, costs its parameters, and leaves the likelihood the twin's."""

import re

import numpy as np
import pytest
from designs import study_text
from support import by_name, condition, fitted
from twin import Twin

from lcasim.inference.estimates import estimates_of
from lcasim.labels import Label
from lcasim.selection.comparison import compare_class_counts
from lcasim.selection.plan import Plan
from lcasim.study.document import StudyError

FACTORS = "factors with varying loadings, varying intercepts"


def constrained(name, constraint, n=400):
    return condition(study_text(name, n).removesuffix("}}") + f", {constraint}}}}}")


@pytest.mark.parametrize(
    ("name", "constraint", "removed"),
    [
        ("nominal regression", "fix: {kind: share, class: 1, value: 0.55}", 1),
        ("equal transitions", "equal: {kind: share, class: [1, 2]}", 1),
        ("nominal regression", "fix: {kind: class_intercept, value: 0.3}", 1),
        ("three classes", "fix: {kind: class_intercept, class: 1, value: 0.3}", 1),
        ("three classes", "fix: {kind: class_slope, class: 1, covariate: d, value: 0.1}", 1),
        ("three classes", "equal: {kind: class_slope, class: 1}", 1),
        ("three classes", "equal: {kind: probability, variable: u1, class: [1, 2]}", 1),
        ("three classes", "fix: {kind: probability, variable: u1, level: 0, class: 1, value: 0.2}", 1),
        ("three classes", "fix: {kind: threshold, class: 1, variable: u1-u3, value: [-2, -1.5, -1]}", 3),
        ("three classes", "equal: {kind: outcome_mean, variable: z, class: [1, 2]}", 1),
        ("three classes", "fix: {kind: outcome_mean, variable: w, class: 1, level: 2, value: 0.3}", 1),
        ("three classes", "equal: {kind: outcome_variance, class: [1, 3]}", 1),
        ("unordered categories", "equal: {kind: direct, variable: c1}", 1),
        ("ordinal regression", "fix: {kind: threshold, variable: v4, class: 1, level: 1, value: -2}", 1),
        ("ordinal regression", "fix: {kind: threshold, variable: v4, class: 1, level: 2, value: -0.5}", 1),
        ("ordinal regression", "equal: {kind: threshold, variable: v1-v2, class: 1, level: 2}", 1),
        ("ordinal regression", "fix: {kind: probability, variable: v1, class: 1, level: 2, value: 0.3}", 1),
        ("ordinal regression", "equal: {kind: threshold, variable: v3-v4, class: 2}", 2),
        ("ordinal regression", "equal: {kind: slope}", 1),
        ("ordinal growth classes", "fix: {kind: threshold, level: 2, value: 1.5}", 1),
        ("nominal transitions", "fix: {kind: threshold, class: 1, variable: a1-a2, value: [-1.5, -1.2]}", 2),
        ("count transitions", "equal: {kind: rate, class: 1, variable: b1-b2}", 1),
        ("zero inflation", "fix: {kind: zero_inflation, class: 2, variable: k1, value: 0.1}", 1),
        ("zero inflation", "equal: {kind: zero_inflation, variable: k4}", 1),
        ("zero inflation", "equal: {kind: rate, class: 1}", 3),
        ("normal regression", "fix: {kind: slope, class: 2, value: 0}", 1),
        ("normal regression", "fix: {kind: mean, class: 1, variable: v4, value: 1.5}", 1),
        ("normal regression", "equal: {kind: mean, class: 1}", 3),
        ("normal regression", "equal: {kind: variance}", 3),
        ("normal regression", "fix: {kind: variance, variable: v1, class: 1, value: 0.6}", 0),
        ("normal classes", "equal: {kind: direct, covariate: d}", 1),
        ("varying variances, varying covariances", "fix: {kind: covariance, class: 2, variable: y1, value: 0}", 2),
        ("varying variances, varying covariances", "equal: {kind: covariance, variable: y1, level: y3}", 1),
        ("varying variances, varying covariances", "fix: {kind: variance, variable: y3, class: 1, value: 90}", 1),
        ("growth mixture", "fix: {kind: trait_mean, class: 1, variable: intercept, value: 10}", 1),
        ("growth mixture", "equal: {kind: trait_mean, variable: linear}", 1),
        ("growth mixture", "fix: {kind: trait_variance, variable: intercept, value: 1.2}", 1),
        ("growth mixture", "fix: {kind: trait_variance, variable: linear, value: 0.25}", 1),
        ("growth mixture", "fix: {kind: trait_covariance, value: 0.1}", 1),
        ("growth mixture", "fix: {kind: slope, class: 1, variable: linear, value: 0}", 1),
        ("latent basis", "fix: {kind: trait_variance, variable: linear, value: 0}", 2),
        ("latent basis", "fix: {kind: trait_variance, variable: intercept, value: 0}", 2),
        ("latent basis", "fix: {kind: loading, variable: y4, value: 3}", 1),
        (FACTORS, "equal: {kind: loading, variable: y2-y3}", 3),
        (FACTORS, "equal: {kind: trait_covariance}", 1),
        (FACTORS, "equal: {kind: trait_variance, variable: g}", 1),
        ("nominal trait means", "fix: {kind: loading, variable: v1, value: 0.7}", 1),
        ("nominal trait means", "fix: {kind: trait_mean, class: 2, value: 1}", 0),
        ("nominal trait means", "fix: {kind: trait_variance, class: 2, value: 2}", 0),
        ("nominal transitions", "fix: {kind: transition, level: 1, class: 2, value: 0.2}", 2),
        ("nominal transitions", "equal: {kind: transition, level: 1, class: 2}", 1),
        ("equal transitions", "fix: {kind: transition, level: 1, class: 3, value: 0.1}", 1),
        ("equal transitions", "equal: {kind: transition, level: 3, class: [1, 2]}", 1),
        ("nominal transitions on covariates", "fix: {kind: transition_slope, value: 0.2}", 1),
        ("nominal transitions on covariates", "fix: {kind: transition_intercept, level: 1, value: 1}", 1),
        ("dina", "equal: {kind: guess}", 7),
        ("dina", "equal: {kind: slip, variable: u1-u3}", 2),
        ("dino", "fix: {kind: slip, variable: u7, value: 0.1}", 1),
        ("additive", "equal: {kind: attribute_effect, variable: u7}", 1),
        ("lcdm", "fix: {kind: attribute_effect, variable: u7, level: a*b, value: 0}", 1),
        ("lcdm", "fix: {kind: attribute_effect, variable: u7, level: a, value: 1}", 1),
    ],
)
def test_a_constraint_is_met(name, constraint, removed):
    design, free = constrained(name, constraint), fitted(condition(study_text(name, 400)))
    candidate, (selector,) = fitted(design), design.models[0].first.constraints
    estimates = estimates_of(candidate.solution)
    rows = [row for row, label in enumerate(estimates.labels) if selector.matches(label)]
    rows = [row for row in rows if selector.levels or estimates.labels[row].level != "0"]
    firsts = {estimates.labels[row].level: estimates.values[row] for row in reversed(rows)}
    if selector.kind != "threshold":  # which is taken a level at a time
        firsts = dict.fromkeys(firsts, estimates.values[rows[0]])
    by_variable = dict(zip(selector.variables, selector.values, strict=False))
    labels = [estimates.labels[row] for row in rows]
    expected = [by_variable.get(one.variable, [*selector.values, firsts[one.level]][0]) for one in labels]
    assert estimates.values[rows] == pytest.approx(expected, abs=1e-9)
    assert (estimates.fixed[rows] == bool(selector.values)).all()
    assert candidate.figures["parameters"] == free.figures["parameters"] - removed
    assert candidate.fit.converged
    assert not candidate.solution.information.singular
    assert not removed or candidate.fit.loglik <= free.fit.loglik + 1e-6
    twin = Twin(design.models[0].first, design.true_classes, by_name(estimates), candidate.solution.data)
    assert candidate.fit.loglik == pytest.approx(twin.logliks().sum(), abs=0.02)


@pytest.mark.parametrize(
    ("name", "constraint", "cause"),
    [
        ("three classes", "fix: {kind: loading, value: 1}", "matches no parameter.*Its kinds are share"),
        ("three classes", "fix: {kind: threshold, variable: u9, value: 1}", "matches nothing"),
        ("three classes", "fix: {kind: threshold, variable: 'u1, z', value: 1}", "no parameter of the model for z"),
        ("three classes", "fix: {kind: threshold, class: 9, value: 1}", "names a class beyond 4"),
        ("three classes", "fix: {kind: threshold, variable: u1-u3, value: [1, 2]}", "2 values for 3 variables"),
        ("three classes", "fix: {kind: probability, variable: u1, value: 1.5}", "from 0 to 1"),
        ("three classes", "fix: {kind: outcome_variance, value: -1}", "at least 0"),
        ("three classes", "equal: {kind: threshold, class: 1, variable: u1}", "matches one parameter"),
        ("three classes", "fix: {kind: share, class: 1, value: 0.5}", "others decide"),
        ("three classes", "fix: [{kind: threshold, value: 1}, {kind: threshold, class: 1, value: 2}]", "contradicts"),
        ("nominal regression", "fix: {kind: share, value: 0.7}", "must sum to 1"),
        ("ordinal regression", "fix: {kind: threshold, variable: v1, value: 0}", "Add the level"),
        ("ordinal regression", "fix: {kind: probability, variable: v4, level: 1, value: 0.2}", "threshold instead"),
        ("normal regression", "fix: {kind: variance, variable: v1, value: 0}", "cannot be met"),
        ("zero inflation", "fix: {kind: rate, class: 1, value: -1}", "at least 0"),
        ("dina", "fix: {kind: mastery, value: 0.5}", "others decide"),
        (
            "ordinal regression",
            "fix: [{kind: threshold, level: 1, value: 1}, {kind: threshold, level: 2, value: 0}]",
            "must rise",
        ),
    ],
)
def test_a_constraint_that_cannot_be_met_is_named(name, constraint, cause):
    kind = re.search(r"kind: \w+", constraint)[0]
    with pytest.raises(StudyError, match=f"the constraint {{{kind}.*{cause}"):
        constrained(name, constraint)


def test_a_free_threshold_stays_between_fixed_ones():
    population = "population: {n: 500, classes: {shares: [1]}, indicators: {o: {thresholds: [[-2, -1, 0, 1, 2]]}}}"
    fix = [{"kind": "threshold", "level": level, "value": value} for level, value in ((2, 0.2), (4, 0.6))]
    design = condition(population, models={"m": {"fix": fix}})
    values = by_name(estimates_of(fitted(design).solution))
    assert (np.diff([values[Label("threshold", 1, "o", level)] for level in "12345"]) > 0).all()
    counts, p = (
        np.bincount(design.generate(1).data.answers[:, 0]),
        [values[Label("probability", 1, "o", j)] for j in "34"],
    )
    assert p[0] / p[1] == pytest.approx(counts[2] / counts[3], rel=1e-4)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_class_that_a_constraint_names_keeps_its_number(number):
    design = constrained("three classes", f"fix: {{kind: probability, class: {number}, variable: u1-u6, value: 0.15}}")
    solution = fitted(design).solution
    for merits in np.random.default_rng(0).random((4, 1, 3, 3)):
        values = by_name(estimates_of(solution.renumbered(merits)))
        assert values[Label("probability", number, "u1", "1")] == 0.15
        assert values[Label("outcome_mean", number, "z")] == pytest.approx(3, abs=0.4)


def test_class_counts_are_tested_only_where_they_nest():
    def candidates(constraint):
        design = constrained("nominal regression", constraint)
        plan, data = Plan((1, 2, 3), ("lmr",)), design.generate(1).data
        return list(compare_class_counts(design.models[0], data, plan, "test", lambda solution: None))

    two, three = candidates("equal: {kind: share}")
    assert (two.fit.classes, "lmr_p" in three.figures) == (2, False)
    assert any("not a special case" in problem for problem in three.problems)
    assert "lmr_p" in candidates("fix: {kind: threshold, class: 1, variable: v1, value: -1.4}")[1].figures
