# When do the weights help? Choose with --split valid, and only then score on the test rows.
title: When propensity weights help
datasets:
  sample: ""
settings: {epochs: 4, logged_rows: 0}

reference: no debiasing
pairs:
  - USER vs no debiasing
  - confounders alone vs no debiasing
  - USER vs confounders alone
  - power 1 vs no debiasing
  - divided by features vs no debiasing
  - doubly robust vs no debiasing
  - factorised vs no debiasing
  - true propensities vs no debiasing

rows:
  no debiasing: {debias: none}
  USER: {debias: user}
  confounders alone: {like: USER, weight_power: 0}
  power 1: {like: USER, weight_power: 1}
  divided by features: {like: USER, divide_by_features: true}
  doubly robust: {like: USER, estimator: dr}
  factorised: {like: USER, propensity: mf}
  # Only the sample knows its true propensities.
  true propensities: {like: USER, propensity: logged, weight_power: 0.5, datasets: [sample]}
