name: families
description: Coverage for ordinal items, counts and a regression mixture.
seed: 14
replications: 1000

factors:
  design:
    ordinal:
      indicators:
        u1-u4: {thresholds: [[-1.5, -0.5, 0.5], [0, 1, 2]]}
        u5: {thresholds: [[-1.5, -0.5, 0.5], [0, 1, 2]], direct: {x: 0.5}}
      model: {direct: {x: u5}}
    poisson:
      indicators:
        k1-k3: {rates: [1, 3]}
        k4: {rates: [1, 3], direct: {x: 0.3}}
      model: {direct: {x: k4}}
    zero-inflated:
      indicators:
        k1-k4: {rates: [2, 6], zero_inflation: [0.3, 0.15]}
      model: {counts: zero_inflated}
    regression:
      indicators:
        y: {means: [0, 2], variances: [1, 0.5], slopes: {x: [0.2, 1.2]}}
      model: {slopes: {x: y}, variances: varying}

population:
  n: 2000
  covariates:
    x: {distribution: normal}
  classes: {shares: [3, 2]}
  indicators: $design.indicators

models:
  model: $design.model

enumeration: {classes: [2]}
