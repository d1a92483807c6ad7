# Latent transitions: three classes, measured by the same five items at each of three waves.
name: transitions
description: How well are the transition probabilities recovered, with and without dropout?
seed: 1
replications: 100

factors:
  sample_size: [300, 600, 1200]
  dropout: [0, 0.2]

population:
  n: $sample_size
  waves: [a1-a5, b1-b5, c1-c5]
  classes:
    shares: [0.5, 0.3, 0.2]  # at the first wave
    transitions:  # from row to column, at every step
      - [0.7, 0.2, 0.1]
      - [0.1, 0.7, 0.2]
      - [0.1, 0.1, 0.8]
  indicators:
    a1-a3, b1-b3, c1-c3: {probabilities: [0.1, 0.9, 0.9]}
    a4-a5, b4-b5, c4-c5: {probabilities: [0.1, 0.1, 0.9]}
  dropout: $dropout

models:
  stationary: {waves: [a1-a5, b1-b5, c1-c5], transitions: equal}
  free: {waves: [a1-a5, b1-b5, c1-c5]}

compare: [[stationary, free]]

enumeration:
  classes: [3]
