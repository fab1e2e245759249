"""The rater as it is solved before any gradient step, beside simpler ones. See docs/method.md.

python benchmarks/ratings.py data/ratebeer.csv.gz data/hotels.csv.gz data/steam.csv.gz
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd

from fairtell.config import make_config
from fairtell.data.catalog import build_catalog
from fairtell.data.encoding import interactions
from fairtell.data.prepared import Prepared
from fairtell.data.preparing import obtain
from fairtell.debiasing.setup import training_ratings, validation_ratings
from fairtell.debiasing.weights import Weights
from fairtell.metrics import rating_scores
from fairtell.models.biases import Biases, best_biases, validation_error
from fairtell.models.factors import Factors, best_factors, fit_factors

WIDTHS, RIDGES = (2, 8, 16), (2.0, 4.0, 8.0, 16.0, 32.0)
RATERS = ("biases, reviews with a sentence", "biases", "tuned MF", "the default rater")


def scores(data: Prepared, rater: str) -> dict[str, float]:
    config = make_config(all_ratings=rater != RATERS[0])
    catalog = build_catalog(data, config)
    train, valid = training_ratings(data, catalog, config), validation_ratings(data, catalog, config)
    train |= Weights(config, catalog, train).at_start(train)
    fit: Biases | Factors
    if rater == "the default rater":
        fit = best_factors(train, valid, catalog, config.rating_factors, config.seed)
    else:
        fit = biases = best_biases(train, valid, catalog)
    if rater == "tuned MF":  # with no traits, every prior is zero
        none = (np.zeros((len(catalog.users) + 1, 1)), np.zeros((len(catalog.items) + 1, 1)))
        fits = (fit_factors(train, catalog, biases, none, *shape, 0) for shape in product(WIDTHS, RIDGES))
        fit = min(fits, key=lambda one: validation_error(one.predict(valid["user"], valid["item"]), valid))
    test = interactions(data.test, catalog)
    predicted = fit.predict(test["user"], test["item"])
    errors = rating_scores(test["rating"], predicted, catalog.rating_low, catalog.rating_high)
    return {"ratings": len(train["rating"])} | errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", help="review files, or folders of prepared data")
    for path in parser.parse_args().paths:
        data = obtain(make_config(dataset_path=path))
        table = pd.DataFrame.from_dict({rater: scores(data, rater) for rater in RATERS}, orient="index")
        print(f"{path}, {len(data.test):,} test rows\n{table.round(4).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
