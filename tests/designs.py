"""A small study for each family in each latent structure, and for each other key. Every model is correct."""

import json
from string import Template

from twin import PLAIN_FAMILIES

from lcasim.families import FAMILIES

X = "covariates: {x: {mean: 1, sd: 1.5}, d: {distribution: bernoulli, p: 0.4}}"
TWO = "classes: {shares: [3, 2]}"
TWO_ON_X = "classes: {shares: [3, 2], slopes: {x: [0.4, 0]}}"
ITEMS = "u1-u4: {probabilities: [0.85, 0.2]}"
OWN_TIMES = ", ".join(f"t{t + 1}: {{distribution: uniform, low: {t - 0.4}, high: {t + 0.4}}}" for t in range(4))
CURVES = "intercept: {means: [10, 14], variances: 1}, linear: {means: [0.2, 1], variances: 0.2}"
Q_MATRIX = "attributes: {a: [u1-u3, u7, u8], b: [u4-u6, u7, u8]}"
MOVES = "transitions: [[0.8, 0.2], [0.3, 0.7]]"

# $apart, $reversed and $flat stand for a variable of the family, whose classes differ or do not.
FOR_EVERY_FAMILY = {
    "classes": (
        f"{X}, {TWO_ON_X}, outcomes: {{z: {{$reversed, direct: {{d: 0.4}}, missing: 0.2}}}},"
        "indicators: {v1-v3: {$apart, missing: 0.1}, v4: {$reversed, direct: {x: 0.3, d: -0.5}}}",
        "class_on: x, direct: {x: v4, d: [v4, z]}, outcomes: z",
    ),
    "regression": (
        f"{X}, {TWO}, indicators: {{v1-v3: {{$apart}}, v4: {{$apart, slopes: {{x: [0.4, -0.3]}},direct: {{d: 0.5}}}}}}",
        "slopes: {x: v4}, direct: {d: v4}",
    ),
    "growth classes": (
        f"{X}, {TWO}, growth: {{of: v1-v5, times: [1, 2, 3, 5, 6]}}, indicators: {{v1-v5: {{$flat, missing: 0.1}}}},"
        "traits: {intercept: {means: [1.8, -0.5], direct: {x: 0.2}}, linear: {means: [-0.1, -0.2], direct: {d: 0.1}}}",
        "growth: {of: v1-v5, times: [1, 2, 3, 5, 6], random: []}, direct: {x: intercept, d: linear}",
    ),
    "random intercept": (
        f"{TWO}, growth: {{of: v1-v5}}, indicators: {{{ITEMS}, v1-v5: {{$flat}}}},"
        "traits: {intercept: {means: [1, -0.5], variances: 0.5}, linear: {means: [-0.2, 0.2]}}",
        "growth: {of: v1-v5, random: intercept}",
    ),
    "own times": (
        f"covariates: {{{OWN_TIMES}}}, {TWO}, growth: {{of: v1-v4, times: t1-t4}},"
        f"indicators: {{{ITEMS}, v1-v4: {{$flat, missing: 0.1}}}},"
        "traits: {intercept: {means: [1, -0.5]}, linear: {means: [-0.2, 0.3]}}",
        "growth: {of: v1-v4, times: t1-t4, random: []}",
    ),
    "free shape": (
        f"{TWO}, growth: {{of: v1-v4, shape: free, times: [0, 1, 1.4, 1.6]}},"
        f"indicators: {{{ITEMS}, v1-v4: {{$flat}}}}, traits: {{intercept: {{means: [1, -0.5]}},"
        f"linear: {{means: [-1, 1]}}}}",
        "growth: {of: v1-v4, shape: free, random: []}",
    ),
    "trait": (
        f"{TWO}, indicators: {{{ITEMS}, v1-v4: {{$apart, missing: 0.1}}}},"
        "traits: {f: {variances: 0.8, loadings: {v1-v2: 0.7, v3-v4: 0.9}}}",
        "traits: {f: v1-v4}",
    ),
    "trait means": (
        f"{X}, {TWO}, indicators: {{{ITEMS}, v1-v4: {{$flat}}}},"
        "traits: {f: {means: [1, -0.5], variances: [0.5, 0.9], direct: {x: 0.3}, loadings: {v1-v2: 0.7, v3-v4: 0.9}}}",
        "traits: {f: v1-v4}, intercepts: equal, trait_variances: varying, direct: {x: f}",
    ),
    "trait on a covariate": (
        f"{X}, {TWO}, indicators: {{{ITEMS}, v1-v4: {{$apart}}}},"
        "traits: {f: {variances: 0.6, slopes: {x: [0.1, 0.4]}, loadings: {v1-v4: 0.8}}}",
        "traits: {f: v1-v4}, slopes: {x: f}",
    ),
    "transitions": (
        f"classes: {{shares: [3, 2], {MOVES}}}, waves: [a1-a3, b1-b3, c1-c3],"
        "indicators: {'a1-a3, b1-b3, c1-c3': {$apart, missing: 0.1}}",
        "waves: [a1-a3, b1-b3, c1-c3]",
    ),
    "transitions on covariates": (
        f"{X}, classes: {{shares: [3, 2], slopes: {{x: [0.4, 0]}}, {MOVES}, transition_slopes: {{x: [0.1, -0.3]}}}},"
        "waves: [a1-a3, b1-b3], indicators: {'a1, b1': {$apart, direct: {x: 0.2}}, 'a2-a3, b2-b3': {$apart}}",
        "waves: [a1-a3, b1-b3], class_on: x, transitions_on: x, direct: {x: [a1, b1]}",
    ),
}

OTHERS = {
    "three classes": (
        f"{X}, classes: {{intercepts: [0.3, -0.2, 0], slopes: {{x: [0.3, -0.3, 0], d: [0, 0.5, 0]}}}},"
        "outcomes: {z: {means: [1, 0, 3], sds: [1, 2, 1]},"
        "w: {probabilities: [[0.6, 0.3, 0.1], [0.2, 0.3, 0.5], [0.3, 0.4, 0.3]]}},"
        "indicators: {u1-u3: {probabilities: [0.85, 0.85, 0.15]}, u4-u6: {probabilities: [0.85, 0.15, 0.15]}}",
        "class_on: [x, d], outcomes: [z, w], outcome_variances: varying",
    ),
    "unordered categories": (
        "covariates: {x: {mean: 2}, g: {distribution: choice, values: [a, b, c]}},"
        f"classes: {{shares: [1, 1], slopes: {{g=b: [0.5, 0]}}}}, indicators: {{{ITEMS},"
        "c1: {probabilities: [[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]], direct: {x: [0.2, -0.2]}, missing: 0.1},"
        "c2: {probabilities: [[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]], slopes: {x: [[0.2, -0.2], [0, 0.3]]}}}",
        "class_on: g, direct: {x: c1}, slopes: {x: c2}",
    ),
    "zero inflation": (
        f"{X}, {TWO}, indicators: {{k1-k3: {{rates: [2, 7], zero_inflation: [0.3, 0.15], missing: 0.1}},"
        "k4: {rates: [2, 5], zero_inflation: 0.2, slopes: {x: [0.2, -0.1]}}}",
        "counts: zero_inflated, slopes: {x: k4}",
    ),
    **{
        f"{variances} variances, {covariances} covariances": (
            f"{X}, {TWO}, indicators: {{y1-y2: {{means: [0, 3], sds: 1, missing: 0.15}},"
            "y3: {means: [100, 80], sds: 10, direct: {x: 2}}}, correlations: {y1-y3: " + correlation + "}",
            f"variances: {variances}, covariances: {covariances}, direct: {{x: y3}}",
        )
        for variances in ("equal", "varying")
        for covariances, correlation in (("zero", "0"), ("equal", "0.3"), ("varying", "[0.3, -0.2]"))
    },
    "growth mixture": (
        f"{X}, {TWO_ON_X}, growth: {{of: y1-y4}}, correlations: {{'intercept, linear': 0.3}}, dropout: 0.1,"
        "traits: {intercept: {means: [10, 14], variances: 1, direct: {x: 0.5}},"
        "linear: {means: [0.2, 1], variances: 0.2, slopes: {x: [0.1, -0.2]}}},"
        "indicators: {y1-y3: {means: 0, variances: 0.5}, y4: {means: 0, variances: 0.8, direct: {d: 1}}}",
        "growth: {of: y1-y4}, class_on: x, direct: {x: intercept, d: y4}, slopes: {x: linear}",
    ),
    "growth mixture at own times": (
        f"covariates: {{{OWN_TIMES}}}, {TWO}, growth: {{of: y1-y4, times: t1-t4}}, traits: {{{CURVES}}},"
        "correlations: {'intercept, linear': 0.3}, indicators: {y1-y4: {means: 0, variances: 0.5, missing: 0.1}}",
        "growth: {of: y1-y4, times: t1-t4}, residuals: constant",
    ),
    "latent basis": (
        f"{TWO}, growth: {{of: y1-y4, shape: free, times: [0, 1, 2.5, 3]}}, traits: {{{CURVES}}},"
        "indicators: {y1-y4: {means: 0, variances: 0.5}}",
        "growth: {of: y1-y4, shape: free}",
    ),
    "cubic growth": (
        f"{TWO}, growth: {{of: y1-y6, shape: cubic}}, indicators: {{y1-y6: {{means: 0, variances: 0.5}}}},"
        f"traits: {{{CURVES}, quadratic: {{means: [0.1, -0.2]}}, cubic: {{means: [0, 0.02]}}}}",
        "growth: {of: y1-y6, shape: cubic}",
    ),
    "a random slope alone": (
        f"{TWO}, growth: {{of: y1-y4}}, indicators: {{y1-y4: {{means: 0, variances: 0.5}}}},"
        "traits: {intercept: {means: [10, 14]}, linear: {means: [0.2, 1], variances: 0.2}}",
        "growth: {of: y1-y4, random: linear}",
    ),
    **{
        f"growth with {variances} variances, {covariances} covariances": (
            f"{TWO}, growth: {{of: y1-y5, shape: quadratic}}, indicators: {{y1-y5: {{means: 0, variances: 0.3}}}},"
            f"traits: {{{CURVES}, quadratic: {{means: [0.1, -0.2], variances: 0.05}}}}",
            "growth: {of: y1-y5, shape: quadratic, random: [intercept, linear, quadratic]},"
            f"trait_variances: {variances}, trait_covariances: {covariances}",
        )
        for variances in ("equal", "varying")
        for covariances in ("zero", "equal", "varying")
    },
    "improper growth": (
        f"{TWO}, growth: {{of: y1-y4}}, traits: {{{CURVES}}}, indicators: {{y1-y4: {{means: 0, variances: 0.5}}}}",
        "growth: {of: y1-y4}, improper: true, variances: varying",
    ),
    "binary growth with two random terms": (
        f"{TWO}, growth: {{of: v1-v5, times: [-2, -1, 0, 1, 2]}}, indicators: {{{ITEMS}, v1-v5: {{thresholds: 0.3}}}},"
        "traits: {intercept: {means: [1, -0.5], variances: 1}, linear: {means: [-0.3, 0.3], variances: 0.3}}",
        "growth: {of: v1-v5, times: [-2, -1, 0, 1, 2], random: [intercept, linear]}",
    ),
    **{
        f"factors with {loadings} loadings, {intercepts} intercepts": (
            f"{TWO}, indicators: {{{ITEMS}, y1-y3: {{means: 5, variances: [0.4, 0.6], missing: 0.1}},"
            f"y4-y6: {{means: 50, sds: 5}}}},"
            "traits: {f: {means: [1, 0.2], variances: [1, 0.6], loadings: {y1: 0.8, y2-y3: 1.1}},"
            "g: {means: [-1, 1], variances: 2, loadings: {y4: 5, y5-y6: 4}}}, correlations: {'f, g': [0.4, 0]}",
            f"traits: {{f: y1-y3, g: y4-y6}}, loadings: {loadings}, intercepts: {intercepts}, variances: varying,"
            "trait_variances: varying, trait_covariances: varying",
        )
        for loadings in ("equal", "varying")
        for intercepts in ("equal", "varying")
    },
    "rasch": (
        f"{TWO}, traits: {{f: {{variances: [1, 0.5], loadings: {{v1-v8: 1}}}}}},"
        "indicators: {v1-v4: {thresholds: [-1.5, 1.5]}, v5-v8: {thresholds: [1.5, -1.5]}}",
        "traits: {f: v1-v8}, loadings: unit, trait_variances: varying",
    ),
    "two-parameter items by class": (
        f"{TWO}, traits: {{f: {{loadings: {{v1-v4: [1.4, 0.9]}}}}}}, indicators: {{{ITEMS},"
        f"v1-v4: {{thresholds: [-1, 1]}}}}",
        "traits: {f: v1-v4}, loadings: varying",
    ),
    "two traits, one reversed": (
        f"{TWO}, indicators: {{{ITEMS}, v1-v8: {{thresholds: [-1, 1]}}}}, correlations: {{'f, g': 0.4}},"
        "traits: {f: {loadings: {v1-v3: -1.3, v4: 1.3}}, g: {loadings: {v5-v8: 1.3}}}",
        "traits: {f: v1-v4, g: v5-v8}",
    ),
    "a trait on items and measures": (
        f"{TWO}, traits: {{f: {{loadings: {{y1-y2: 0.8, v1-v2: 1.2}}}}}},"
        f"indicators: {{{ITEMS}, y1-y2: {{means: [10, 12], sds: 1}}, v1-v2: {{thresholds: [-1, 1]}}}}",
        "traits: {f: [y1-y2, v1-v2]}",
    ),
    "varying measurement": (
        f"classes: {{shares: [3, 2], {MOVES}}}, waves: [a1-a4, b1-b3], outcomes: {{z: {{means: [0, 1], sds: 1}}}},"
        "indicators: {a1-a4: {probabilities: [0.85, 0.2]}, b1-b3: {means: [0, 2], sds: 1}}",
        "waves: [a1-a4, b1-b3], measurement: varying, outcomes: z",
    ),
    "varying measurement on covariates": (
        f"{X}, classes: {{shares: [3, 2], {MOVES}, transition_slopes: {{x: [0.4, 0]}}}}, waves: [a1-a4, b1-b4],"
        "indicators: {a1-a4: {probabilities: [0.85, 0.2]}, b1-b4: {probabilities: [0.1, 0.8]}}",
        "waves: [a1-a4, b1-b4], measurement: varying, transitions_on: x",
    ),
    "equal transitions": (
        "classes: {shares: [1, 1, 1], transitions: [[0.7, 0.2, 0.1], [0.1, 0.7, 0.2], [0.2, 0.2, 0.6]]},"
        "waves: [y1, y2, y3], indicators: {y1-y3: {means: [0, 4, 8], sds: 1}}",
        "waves: [y1, y2, y3], transitions: equal",
    ),
    "transitions with a random intercept": (
        f"classes: {{shares: [3, 2], {MOVES}}},"
        f"waves: [a1-a4, b1-b4], traits: {{f: {{loadings: {{'a1-a4, b1-b4': 1}}}}}},"
        "indicators: {'a1-a2, b1-b2': {thresholds: [-2, 2]}, 'a3-a4, b3-b4': {thresholds: [2, -2]}}",
        "waves: [a1-a4, b1-b4], traits: {f: [a1-a4, b1-b4]}",
    ),
    **{
        rule: (
            f"classes: {{shares: [3, 2, 2, 4]}}, {Q_MATRIX}, rule: {rule},"
            "indicators: {u1-u8: {guess: 0.2, slip: 0.1, missing: 0.05}}",
            f"{Q_MATRIX}, rule: {rule}",
        )
        for rule in ("dina", "dino", "additive")
    },
    "lcdm": (
        f"{X}, classes: {{shares: [3, 2, 2, 4], slopes: {{x: [-0.3, 0, 0, 0.2]}}}}, {Q_MATRIX}, indicators: {{"
        "u1: {guess: 0.2, slip: 0.1, direct: {d: 0.5}}, u2-u6: {guess: 0.2, slip: 0.1},"
        "u7-u8: {guess: 0.15, effects: {a: 1, b: 1.5, a*b: 1}}}",
        f"{Q_MATRIX}, class_on: x, direct: {{d: u1}}",
    ),
    "constrained items": (
        f"{X}, {TWO}, indicators: {{{ITEMS}, v1-v2: {{thresholds: [-1, 2], direct: {{x: 0.3}}}},"
        "o1-o2: {thresholds: [[-1, 0.5], [0, 2]]}, k1-k2: {rates: [1, 3]}}",
        "direct: {x: v1-v2}, fix: [{kind: probability, class: 1, variable: u1, value: 0.85},"
        "{kind: threshold, class: 2, variable: v1, value: 2}, {kind: rate, class: 1, variable: k1, value: 1}],"
        "equal: [{kind: probability, class: 2, variable: u1-u4}, {kind: direct}, {kind: rate, class: 2},"
        "{kind: threshold, class: 1, variable: o1-o2}]",
    ),
    "constrained growth": (
        f"{X}, {TWO_ON_X}, growth: {{of: y1-y4}}, indicators: {{y1-y4: {{means: 0, variances: 0.5}}}},"
        "traits: {intercept: {means: [10, 14], variances: 1}, linear: {means: [0, 1], variances: [0, 0.2]}}",
        "growth: {of: y1-y4}, class_on: x, trait_variances: varying, trait_covariances: zero,"
        "fix: [{kind: trait_mean, class: 1, variable: linear, value: 0},"
        "{kind: trait_variance, class: 1, variable: linear, value: 0}],"
        "equal: [{kind: variance, variable: y1-y2}, {kind: trait_variance, variable: intercept}]",
    ),
}


def family_designs(family):
    places = {"apart": [1.4, -1.2], "reversed": [-0.6, 0.8], "flat": [0.0, 0.0]}
    keys = {name: json.dumps(PLAIN_FAMILIES[family].keys(at))[1:-1] for name, at in places.items()}
    for name, (population, model) in FOR_EVERY_FAMILY.items():
        yield f"{family} {name}", (Template(population).substitute(keys), model)


DESIGNS = {name: design for family in FAMILIES for name, design in family_designs(family)} | OTHERS


def study_text(name, n):
    population, model = DESIGNS[name]
    return f"population: {{n: {n}, {population}}}\nmodels: {{m: {{{model}}}}}"
