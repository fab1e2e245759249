# The main tables of docs/results.md, which says where the three files come from:
# fairtell compare --config_path benchmarks/real_corpora.yaml
extends: paper_tables
rows:
  MF: {search: {factor_reg: [0.5, 2.0]}}
  SVD++: {search: {factor_reg: [0.5, 2.0]}}
  # Our rows run at their defaults.
  NETE-USER: {search: false}
  PETER-USER: {search: false}
  # Cut short, from up to 100 epochs.
  released preset: {epochs: 4}
  paper preset: {epochs: 4}

datasets:
  ratebeer: data/ratebeer.csv.gz
  # The larger corpora take the learning rates that RateBeer's search chose, and our rows take fewer epochs.
  hotels: &larger
    dataset_path: data/hotels.csv.gz
    seeds: 1
    rows:
      MF:
      SVD++:
      NETE: {lr: 0.005}
      PETER: {lr: 2.0}
      NETE-USER: {epochs: 3}
      PETER-USER: {epochs: 3}
      NETE-USER no debiasing:
  steam: {<<: *larger, dataset_path: data/steam.csv.gz}
