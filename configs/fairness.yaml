# COFFEE beside its baselines, on the sample's planted gap: fairtell compare --config_path configs/fairness.yaml
# For your own data, add --dataset_path FILE --attribute COLUMN. docs/results.md has the results.
title: COFFEE and its baselines
settings: {attribute: group, logged_rows: 0}
reference: Attribute
audit: {audit_samples: 4}

rows:
  Raw: {fairness: none}
  Attribute: {fairness: attribute}
  Adversarial: {fairness: adversarial}
  Balanced: {fairness: balanced}
  # One pre-training serves every λ.
  Pre-trained: {fairness: coffee, fairness_steps: 0}
  COFFEE 0.05: {start_from: Pre-trained, fairness_steps: auto, fairness_reg: 0.05}
  COFFEE 0.1: {start_from: Pre-trained, fairness_steps: auto, fairness_reg: 0.1}
  COFFEE 0.2: {start_from: Pre-trained, fairness_steps: auto, fairness_reg: 0.2}
