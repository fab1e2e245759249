# The default models against plain PETER, on the same rows: fairtell compare --config_path benchmarks/equal_data.yaml
title: The default models against PETER, on equal data
datasets:
  ratebeer: data/ratebeer.csv.gz
settings: {logged_rows: 0, grounding: none}
seeds: 3

reference: PETER
pairs:
  - NETE-USER all vs PETER all
  - PETER-USER all vs PETER all

rows:
  # One sentence and one rating for each review that has a sentence, as in PETER's paper.
  # PETER is as wide as our models, at the learning rate that real_corpora.yaml's search chose.
  PETER: {config_path: plain, model: peter, emsize: 128, peter_ffn: 256, lr: 2.0}
  NETE-USER: {model: nete, all_sentences: false, all_ratings: false}
  PETER-USER: {model: peter, all_sentences: false, all_ratings: false}

  # Every sentence, which is our default. Our rows then also take the ratings that have none.
  PETER all: {like: PETER, all_sentences: true}
  NETE-USER all: {model: nete}
  PETER-USER all: {model: peter}
