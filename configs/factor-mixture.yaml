# Two classes that differ in the mean of one factor, fitted with the factor and without it.
name: factor-mixture
description: Does a latent profile model find extra classes where the indicators share a factor?
seed: 1
replications: 100

factors:
  sample_size: [300, 600]
  distance: [2, 3]  # between the classes' factor means, in standard deviations

population:
  n: $sample_size
  classes:
    shares: [0.4, 0.6]
  traits:
    f: {means: [$distance, 0], variances: 1, loadings: {y1: 1, y2-y6: 0.8}}
  indicators:
    y1-y6: {means: 0, variances: 0.5}

models:
  factor_mixture: {traits: {f: y1-y6}, intercepts: equal}  # so the classes differ in f
  profiles: {}

enumeration:
  classes: [1, 2, 3]
