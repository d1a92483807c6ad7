name: tests
description: The outcome, covariate and nested tests where each null is true. verify.py also samples it as a survey.
seed: 17
replications: 2000

population:
  n: 1000
  covariates:
    x: {distribution: normal}
  classes: {shares: [1, 1, 1]}
  indicators:
    u1-u3: {probabilities: [0.85, 0.85, 0.15]}
    u4-u6: {probabilities: [0.85, 0.15, 0.15]}
  outcomes:
    z: {means: 0, sds: 1}

models:
  one_step: &structure {class_on: [x], outcomes: [z]}
  two_step: {<<: *structure, method: two_step}
  ml: {<<: *structure, method: ml}
  bch: {<<: *structure, method: bch}
  direct: {<<: *structure, direct: {x: [u1, u4]}}

compare: [[one_step, direct]]

enumeration: {classes: [3]}
