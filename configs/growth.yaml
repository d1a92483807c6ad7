# The population has one class. Skewness alone makes BIC find more.
name: growth
description: How often does a growth mixture find classes in one skewed population?
seed: 1
replications: 100

factors:
  sample_size: [200, 600]
  skew: [0, 0.75, 1.5]

population:
  n: $sample_size
  classes:
    shares: [1]
  growth: {of: y1-y5}  # linear, at times 0 to 4
  traits:
    intercept: {means: 1, variances: 1, skewness: $skew}
    linear: {means: 0.8, variances: 0.2, skewness: $skew}
  correlations: {"intercept, linear": 0.25}
  indicators:
    y1-y5: {means: 0, variances: 1}

models:
  gmm: {growth: {of: y1-y5}}

enumeration:
  classes: [1, 2]
