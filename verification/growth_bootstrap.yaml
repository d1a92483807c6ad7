name: growth_bootstrap
description: The bootstrap test of three growth classes against the true two.
seed: 16
replications: 1000

population:
  n: 300
  classes: {shares: [1, 1]}
  growth: {of: y1-y4}
  traits:
    intercept: {means: [0, 3], variances: 1}
    linear: {means: [0, 0.5], variances: 0.2}
  correlations: {"intercept, linear": 0.3}
  indicators:
    y1-y4: {means: 0, variances: 0.5}

models:
  gmm: {growth: {of: y1-y4}}

enumeration:
  classes: [2, 3]
  tests: [blrt]

estimation: {recovery: false}
