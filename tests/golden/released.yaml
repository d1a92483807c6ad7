# The kinds of model that version 0.1.0 had. released.json holds what that version gave for them.
binary items:
  population:
    n: 600
    covariates: {x: {distribution: normal}}
    classes: {intercepts: [0, 0, 0], slopes: {x: [0.7, -0.7, 0]}}
    indicators:
      u1: {thresholds: [-1.4, -1.4, 1.4], direct: {x: 0.5}}
      u2-u4: {probabilities: [0.8, 0.8, 0.2]}
      u5-u8: {probabilities: [0.8, 0.2, 0.2]}
  models:
    plain: {}
    covariate: {class_on: [x]}
    direct: {class_on: [x], direct: {x: [u1]}}
  enumeration: {classes: [1, 2, 3], tests: [lmr]}
weak classes:
  population:
    n: 400
    classes: {shares: [2, 1]}
    indicators:
      u1-u3: {probabilities: [0.7, 0.4]}
      c1-c2: {probabilities: [[0.5, 0.3, 0.2], [0.25, 0.3, 0.45]], missing: 0.1}
  enumeration: {classes: [1, 2], tests: [lmr]}
profiles:
  population:
    n: 300
    classes: {shares: [2, 1]}
    indicators:
      y1-y2: {means: [0, 2], sds: [1, 1.3], missing: 0.15}
      y3: {means: [100, 80], sds: 10}
    correlations: {y1-y3: 0.2}
  models:
    equal: {}
    varying: {variances: varying}
    correlated: {covariances: equal}
    free: {variances: varying, covariances: varying}
  enumeration: {classes: [1, 2], tests: [lmr]}
outcomes:
  population:
    n: 500
    covariates:
      x: {mean: 3, sd: 2}
      g: {distribution: choice, values: [a, b, c]}
    classes: {shares: [1, 1], slopes: {x: [0.2, 0], g=b: [-0.5, 0]}}
    indicators:
      u1-u3: {probabilities: [0.8, 0.2], missing: 0.1}
      y: {means: [0, 1.5], sds: 1}
    outcomes:
      z: {means: [1, 0], sds: 1}
      d: {probabilities: [0.7, 0.3]}
  models:
    one_step: &structure {class_on: [x, g], outcomes: [z, d]}
    two_step: {<<: *structure, method: two_step}
    naive: {<<: *structure, method: naive}
    ml: {<<: *structure, method: ml, standard_errors: conventional}
    bch: {<<: *structure, method: bch, standard_errors: conventional}
  enumeration: {classes: [2]}
