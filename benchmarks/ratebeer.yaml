# The papers' task in docs/results.md: fairtell compare --config_path benchmarks/ratebeer.yaml
title: The papers' task on RateBeer
datasets:
  ratebeer: data/ratebeer.csv.gz
settings: {logged_rows: 0, grounding: none}
seeds: 3

reference: PETER
pairs:
  - NETE-USER all vs PETER all
  - PETER-USER all vs PETER all
  - NETE-USER all vs NETE no debiasing
  - PETER-USER all vs PETER no debiasing

rows:
  # One sentence and one rating for each review that has a sentence, as in PETER's paper.
  # PETER is as wide as our models, at the learning rate that paper_tables' search chooses on this data.
  PETER: {config_path: plain, model: peter, emsize: 128, peter_ffn: 256, lr: 2.0}
  NETE-USER: {model: nete, all_sentences: false, all_ratings: false}
  PETER-USER: {model: peter, all_sentences: false, all_ratings: false}

  # Every sentence, which is our default. Our rows then also take the ratings that have none.
  PETER all: {like: PETER, all_sentences: true}
  NETE-USER all: {model: nete}
  PETER-USER all: {model: peter}

  # What USER adds to our default.
  NETE no debiasing: {like: NETE-USER all, debias: none, seeds: 1}
  PETER no debiasing: {like: PETER-USER all, debias: none, seeds: 1}

  # The other baselines, on one sentence of each review.
  NETE: {config_path: plain, model: nete, emsize: 128, rnn_dim: 128, lr: 0.005, seeds: 1}
  NRT: {config_path: plain, model: nrt, emsize: 128, rnn_dim: 128, lr: 0.002, seeds: 1}
  Att2Seq: {config_path: plain, model: att2seq, emsize: 128, rnn_dim: 128, lr: 0.005, seeds: 1}

  # The exact port, with the release's decoding. The first is cut short, from up to 100 epochs.
  released: {config_path: released, own_decoding: true, epochs: 4, seeds: 1}
  released_stable: {config_path: released_stable, own_decoding: true, seeds: 1}
