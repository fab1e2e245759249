# Every row of the USER paper: fairtell compare --config_path configs/paper_tables.yaml --dataset_path FILE
# Without --dataset_path it runs on the synthetic sample. docs/evaluation.md explains the keys.
title: The tables of the USER paper
datasets:
  sample: ""
settings: {logged_rows: 0}

reference: PETER
pairs:
  - NETE-USER vs NETE
  - PETER-USER vs PETER
  - NETE-USER vs NETE-USER no debiasing
  - PETER-USER vs PETER-USER no debiasing
  - NETE-USER vs MF
  - NETE-USER vs SVD++

# Each model that writes gets two learning rates, chosen on validation losses; the rating models get three
# penalties. Baselines follow their own papers, at our width, and decode as our rows do.
search: {lr: [0.002, 0.005]}

rows:
  MF: {config_path: plain, model: mf, search: {factor_reg: [0.1, 0.5, 2.0]}}
  SVD++: {config_path: plain, model: svdpp, search: {factor_reg: [0.1, 0.5, 2.0]}}
  Att2Seq: {config_path: plain, model: att2seq, emsize: 128, rnn_dim: 128}
  NRT: {config_path: plain, model: nrt, emsize: 128, rnn_dim: 128}
  NETE: {config_path: plain, model: nete, emsize: 128, rnn_dim: 128, seeds: 3}
  # PETER's paper trains with SGD. Its feed-forward layer is as wide as PETER-USER's.
  PETER: {config_path: plain, model: peter, emsize: 128, peter_ffn: 256, seeds: 3, search: {lr: [1.0, 2.0]}}
  NETE-USER: {model: nete, seeds: 3, search: {lr: [0.005, 0.01]}}
  PETER-USER: {model: peter, seeds: 3, search: {lr: [0.005, 0.01]}}

  NETE-USER no debiasing: {like: NETE-USER, debias: none}
  PETER-USER no debiasing: {like: PETER-USER, debias: none}
  PETER-USER-T: {like: PETER-USER, ablate: T}
  PETER-USER-L: {like: PETER-USER, ablate: L}
  PETER-USER-I: {like: PETER-USER, ablate: I}
  PETER-USER-F: {like: PETER-USER, ablate: F}

  # As they come out: untuned, and with the release's decoding.
  released preset: {config_path: released, own_decoding: true, search: false}
  paper preset: {config_path: paper, own_decoding: true, search: false}
