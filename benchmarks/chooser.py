"""The chooser without weights, with IPS and with USER, against the item's most said point.

    python benchmarks/chooser.py reviews.csv [--seeds 5] [--split valid]

A hit is a reason whose feature the user's held-out review names, as `eval` judges it. The rows are all the
held-out reviews of the split whose item has ten training reviews.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from tabulate import tabulate

from fairtell.config import make_config
from fairtell.data.catalog import build_catalog
from fairtell.data.preparing import obtain
from fairtell.debiasing.chooser import lessons, train_chooser
from fairtell.devices.runtime import start
from fairtell.evaluation.judge import Judge
from fairtell.evidence import choosing
from fairtell.evidence.points import Evidence, Point

BANDS = {"top 10": (0, 10), "next 40": (10, 50), "rarer": (50, np.inf)}  # of features, by frequency


def measures(evidence: Evidence, judge: Judge, rows: pd.DataFrame, chosen: list[Point]) -> list[float]:
    hits, balanced = map(np.array, judge.relevant(rows.assign(mention=[point.feature for point in chosen])))
    names = pd.Series([point.names[0] for point in chosen])
    usual = names.groupby(rows["item"].to_numpy()).transform(lambda own: own.mode().iloc[0])
    ranks = names.map(pd.Series(evidence.times_described()).rank(method="first", ascending=False))
    bands = [ranks.between(*band, inclusive="right") for band in BANDS.values()]
    shares = [hits, names != usual, *bands, *(hits & band for band in bands)]
    return [balanced.mean(), *(100 * share.mean() for share in shares)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reviews")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    args = parser.parse_args()
    config = start(make_config(dataset_path=args.reviews))
    data = obtain(config)
    catalog, judge = build_catalog(data, config), Judge(data, args.split)
    evidence, train, valid = lessons(data)
    rows = judge.held_out[(judge.held_out["split"] == args.split)]
    among = {
        item: choosing.candidates(evidence.points(item), choosing.STRENGTH) for item in set(rows["item"])
    }
    rows = rows[[evidence.needs_two(item) and bool(among[item]) for item in rows["item"]]]
    most_said = [max(among[item], key=lambda point: point.support) for item in rows["item"]]
    table = [["most said", *(f"{value:.2f}" for value in measures(evidence, judge, rows, most_said))]]
    for debias in ("none", "ips", "user"):
        found = []
        for seed in range(args.seeds):
            settings = replace(config, debias=debias, seed=seed)
            learnt = replace(evidence, chooser=train_chooser(train, valid, catalog, settings))
            chosen = (
                choosing.choose(learnt, user, item, among[item], choosing.STRENGTH)
                for user, item in zip(rows["user"], rows["item"], strict=True)
            )
            found.append(measures(evidence, judge, rows, [choice.point for choice in chosen if choice]))
        spread = zip(np.mean(found, 0), np.std(found, 0), strict=True)
        table.append([debias, *(f"{mean:.2f} ± {deviation:.2f}" for mean, deviation in spread)])
    header = [f"{len(rows):,} rows", "balanced", "hits %", "personal %"]
    header += [f"{what} {band}" for what in ("reasons:", "hits:") for band in BANDS]
    print(tabulate(table, header, disable_numparse=True))


if __name__ == "__main__":
    main()
