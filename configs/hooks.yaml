# Your own code in a study. Run it with: lcasim run hooks.yaml --hooks hooks.py
name: hooks
description: BCH against a split of the sum score, when some people answer at random.
seed: 1
replications: 200

factors:
  careless: [0, 0.1, 0.2]  # only the hook reads it

population:
  n: 500
  classes:
    shares: [1, 1]
  indicators:
    u1-u6: {probabilities: [0.8, 0.2]}
  outcomes:
    z: {means: [0.5, 0], sds: 1}
  transform: add_careless_answers

models:
  bch: {outcomes: [z], method: bch}
  sum_score: {analyse: split_at_half, truth: {difference: 0.5}}

enumeration:
  classes: [2]
