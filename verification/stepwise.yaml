name: stepwise
description: Bias and coverage of the five methods, for a covariate, for each outcome, and for all with outcomes missing.
seed: 12
replications: 1000

factors:
  structure:
    covariate: {slopes: [1, -1, 0], class_on: [x], outcomes: [], missing: 0}
    continuous outcome: {slopes: [0, 0, 0], class_on: [], outcomes: [z], missing: 0}
    binary outcome: {slopes: [0, 0, 0], class_on: [], outcomes: [d], missing: 0}
    a fifth missing: {slopes: [1, -1, 0], class_on: [x], outcomes: [z, d], missing: 0.2}

population:
  n: 2000
  covariates:
    x: {distribution: normal}
  classes:
    shares: [1, 1, 1]
    slopes: {x: $structure.slopes}
  indicators:
    u1-u3: {probabilities: [0.8, 0.8, 0.2]}
    u4-u6: {probabilities: [0.8, 0.2, 0.2]}
  outcomes:
    z: {means: [-1, 1, 0], sds: 1, missing: $structure.missing}
    d: {probabilities: [0.2, 0.8, 0.5], missing: $structure.missing}

models:
  one_step: &structure {class_on: $structure.class_on, outcomes: $structure.outcomes}
  two_step: {<<: *structure, method: two_step}
  naive: {<<: *structure, method: naive}
  ml: {<<: *structure, method: ml}
  bch: {<<: *structure, method: bch}

enumeration:
  classes: [3]
