name: omitted
description: BCH without a covariate of the outcome, whose true means are then 2 and 2.5.
seed: 13
replications: 2000

population:
  n: 1000
  covariates:
    age: {mean: 40, sd: 10}
  classes: {shares: [1, 1]}
  indicators:
    u1-u6: {probabilities: [0.8, 0.2]}
  outcomes:
    z: {means: [0, 0.5], sds: 1, direct: {age: 0.05}}

models:
  bch: {outcomes: [z], method: bch}

enumeration: {classes: [2]}
