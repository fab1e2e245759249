"""ROUGE-2 F of an experiment's rows where the feature is one word, and so no bigram comes free with it.

python benchmarks/one_word_features.py outputs/ratebeer
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from fairtell.metrics import quick_scores


def score(path):
    rows = pd.read_csv(path, dtype=str, keep_default_na=False)
    rows = rows[~rows["feature"].str.contains(" ")]
    return quick_scores(*(rows[name].tolist() for name in ("reference", "generated", "feature")))["rouge_2_f"]


if __name__ == "__main__":
    for row in sorted(Path(sys.argv[1]).glob("runs/*/*")):
        print(f"{row.parent.name} {row.name}: {np.mean([*map(score, row.rglob('predictions.csv'))]):.1f}")
