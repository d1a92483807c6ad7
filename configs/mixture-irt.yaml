# A mixture Rasch model: the items that are easy in one class are hard in the other.
name: mixture-irt
description: How large must the difference in difficulty be for two classes of test takers to be found?
seed: 1
replications: 100

factors:
  sample_size: [300, 600]
  shift: [0.5, 1]

population:
  n: $sample_size
  classes:
    shares: [1, 1]
  traits:
    ability: {means: 0, variances: 1, loadings: {u1-u10: 1}}
  indicators:  # a threshold is an item's difficulty
    u1-u5: {thresholds: [-$shift, $shift]}
    u6-u10: {thresholds: [$shift, -$shift]}

models:
  rasch: {traits: {ability: u1-u10}, loadings: unit}

enumeration:
  classes: [1, 2]
