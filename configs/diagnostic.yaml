# Diagnostic classification. Three attributes fix the number of classes at 8, one for each profile.
name: diagnostic
description: How well is each attribute's mastery classified, under the right rule and a wrong one?
seed: 1
replications: 100

factors:
  sample_size: [250, 500, 1000]
  noise: [0.1, 0.2]

population:
  n: $sample_size
  attributes: &q_matrix  # the items that need each; or the name of a file
    algebra: [u1-u3, u10, u11]
    geometry: [u4-u6, u10, u12]
    fractions: [u7-u9, u11, u12]
  rule: dina
  indicators:
    u1-u12: {guess: $noise, slip: $noise}

models:
  dina: {attributes: *q_matrix, rule: dina}
  dino: {attributes: *q_matrix, rule: dino}
