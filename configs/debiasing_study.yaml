# When do the weights help? Choose with --split valid, and only then score on the test rows.
title: When propensity weights help
datasets:
  sample: ""

reference: no debiasing
pairs:
  - USER vs no debiasing
  - confounders alone vs no debiasing
  - weights alone vs no debiasing
  - USER vs confounders alone
  - power 0.5 vs no debiasing
  - power 1 vs no debiasing
  - rating weighted vs no debiasing
  - text weighted vs no debiasing
  - last epochs weighted vs no debiasing
  - divided by features vs no debiasing
  - doubly robust vs no debiasing
  - factorised vs no debiasing
  - factorised and shrunk vs no debiasing
  - true propensities vs no debiasing
  - true propensities at power 1 vs no debiasing

rows:
  no debiasing: {debias: none}
  USER: {debias: user}
  weights alone: {debias: snips}
  confounders alone: {like: USER, weight_power: 0}
  power 0.5: {like: USER, weight_power: 0.5}
  power 1: {like: USER, weight_power: 1}
  rating weighted: {like: USER, weight_target: rating}
  text weighted: {like: USER, weight_target: text}
  last epochs weighted: {like: USER, weight_from_epoch: 6}
  divided by features: {like: USER, divide_by_features: true}
  doubly robust: {like: USER, estimator: dr}
  # Frequencies are popularity already, so only the factorised propensities can be shrunk toward it.
  factorised: {like: USER, propensity: mf}
  factorised and shrunk: {like: USER, propensity: mf, propensity_shrink: 0.5}
  # Only the sample knows its true propensities.
  true propensities: {like: USER, propensity: logged, datasets: [sample]}
  true propensities at power 1: {like: USER, propensity: logged, weight_power: 1, weight_clip: 100, datasets: [sample]}
