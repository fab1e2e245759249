# The default models against plain PETER at two sizes: fairtell compare --config_path benchmarks/peter_sizes.yaml
title: The default models against PETER at two sizes
datasets:
  ratebeer: data/ratebeer.csv.gz
settings: {logged_rows: 0}

reference: PETER 128
pairs: [NETE-USER vs PETER 512, PETER-USER vs PETER 512]

rows:
  NETE-USER: {model: nete}
  PETER-USER: {model: peter}
  # As wide as our models, at the learning rate that real_corpora.yaml's search chose.
  PETER 128: {config_path: plain, model: peter, emsize: 128, peter_ffn: 256, lr: 2.0}
  # The size and the schedule of PETER's own paper.
  PETER 512: {config_path: plain, model: peter}
