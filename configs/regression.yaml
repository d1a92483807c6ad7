# A regression mixture: the classes differ in the effect of x on y.
name: regression
description: How far apart must two regressions be for the classes, and their slopes, to be found?
seed: 1
replications: 200

factors:
  sample_size: [200, 500, 1000]
  gap: [1, 2]  # between the intercepts

population:
  n: $sample_size
  covariates:
    x: {distribution: normal}
  classes:
    shares: [1, 1]
  indicators:
    y: {means: [0, $gap], variances: [0.96, 0.51], slopes: {x: [0.2, 0.7]}}  # a slope for each class

models:
  own_variances: {slopes: {x: [y]}, variances: varying}
  one_variance: {slopes: {x: [y]}}

enumeration:
  classes: [1, 2, 3]
