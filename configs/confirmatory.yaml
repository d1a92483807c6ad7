# Confirmatory latent classes: a hypothesis written as constraints, and tested against the free model.
name: confirmatory
description: Size and power of the test that four items are parallel.
seed: 1
replications: 200

factors:
  sample_size: [200, 500, 1000]
  fourth_item: {parallel: 0.85, harder: 0.7}  # its probability in class 1

population:
  n: $sample_size
  classes:
    shares: [0.6, 0.4]
  indicators:
    u1-u3: {probabilities: [0.85, 0.15]}
    u4: {probabilities: [$fourth_item, 0.15]}

models:
  free: {}
  parallel:
    equal:  # all that one line matches share a value
      - {kind: probability, class: 1, variable: u1-u4}
      - {kind: probability, class: 2, variable: u1-u4}

compare: [[parallel, free]]

enumeration:
  classes: [2]
