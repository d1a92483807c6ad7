name: structures
description: Coverage for growth, factors, transitions, diagnostic classification and mixture IRT.
seed: 15
replications: 1000

factors:
  design:
    growth:
      population:
        n: 1000
        classes: {shares: [3, 2]}
        growth: {of: y1-y5}
        traits:
          intercept: {means: [0, 3], variances: 1}
          linear: {means: [0, 0.5], variances: 0.2}
        correlations: {"intercept, linear": 0.3}
        indicators:
          y1-y5: {means: 0, variances: 0.5}
        dropout: 0.05
      model: {growth: {of: y1-y5}}
      classes: 2
    factor:
      population:
        n: 1000
        classes: {shares: [3, 2]}
        traits:
          f: {means: [3, 0], variances: 1, loadings: {y1-y3: 0.8, y4-y6: 0.6}}
        indicators:
          y1-y6: {means: 0, variances: 0.5}
      model: {traits: {f: y1-y6}, intercepts: equal}
      classes: 2
    transitions:
      population:
        n: 1000
        classes: {shares: [3, 2], transitions: [[0.8, 0.2], [0.3, 0.7]]}
        waves: &waves [a1-a4, b1-b4, c1-c4]
        indicators:
          a1-a4, b1-b4, c1-c4: {probabilities: [0.8, 0.2]}
      model: {waves: *waves}
      classes: 2
    dina:
      population:
        n: 2000
        attributes: &matrix {a: [u1-u2, u7-u8, u10], b: [u3-u4, u7, u9-u10], c: [u5-u6, u8-u10]}
        indicators:
          u1-u10: {guess: 0.2, slip: 0.15}
      model: {attributes: *matrix, rule: dina}
      classes: 8
    irt:
      population:
        n: 2000
        classes: {shares: [3, 2]}
        traits:
          f: {loadings: {u1-u10: 1}}
        indicators:
          u1-u5: {thresholds: [-1, 1]}
          u6-u10: {thresholds: [1, -1]}
      model: {traits: {f: u1-u10}}
      classes: 2

population: $design.population

models:
  model: $design.model

enumeration: {classes: $design.classes}
