"""How many of an item's main pros and cons `describe` finds, against model-labelled points.

    python benchmarks/main_points.py DATA [--half tune] [--show]

DATA holds CORPUS/reviews.csv.gz for each corpus of main_points.json. The labelled items' reviews are read
along with 2,000 others. A served point finds a labelled one if it is on the same side, its text holds one of
that point's cue words, and at least half of its reviewers are among those who make that point.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate

from fairtell.config import make_config
from fairtell.evidence.building import Corpus
from fairtell.evidence.choosing import pros_and_cons, worded
from fairtell.opinions.extraction import extract

LABELLED = json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))
OTHERS, TOP = 2_000, {"pros": 5, "cons": 3}


def read(data: Path, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Reviews and claims. Each reviewer is named by the row of their review."""
    rows = pd.read_csv(data / name / "reviews.csv.gz", dtype=str, keep_default_na=False)
    is_labelled = rows["item"].isin([item["item"] for item in LABELLED if item["corpus"] == name])
    rows = pd.concat([rows[is_labelled], rows[~is_labelled].sample(OTHERS, random_state=0)])
    text = rows["title"] + "\n" + rows["text"] if "title" in rows else rows["text"]
    reviews = rows[["item"]].assign(
        text=text, rating=rows["rating"].astype(float), user=rows.index.astype(str)
    )
    reviews = reviews.assign(review=rows.index, original=rows.index)
    if "date" in rows:
        days = pd.to_datetime(rows["date"], errors="coerce") - pd.Timestamp(0)
        reviews["time"] = days.dt.total_seconds()
    claims = extract(reviews.reset_index(drop=True), make_config()).claims
    return reviews, claims.assign(review=rows.index[claims["row"]])


def measure(reviews: pd.DataFrame, claims: pd.DataFrame, items: list[dict], show: bool) -> list[float]:
    corpus = Corpus(reviews, claims)
    corpus.stated = corpus.stated[corpus.stated["item"].isin([item["item"] for item in items])]
    made, found, counted = dict(corpus.items()), {side: [] for side in TOP}, np.zeros(2)
    for item in items:
        own = made.get(item["item"], [])
        for side, points in zip(TOP, pros_and_cons([one.point for one in own], 5), strict=True):
            served = [one for one in own if one.point in points[: TOP[side]]]
            for labelled in item[side][: TOP[side]]:
                rows = set(map(str, labelled["rows"]))
                finds = [
                    one.point.support
                    for one in served
                    if 2 * len(one.makers & rows) >= len(one.makers)
                    and any(cue in worded(one.point).lower() for cue in labelled["cues"])
                ]
                found[side].append(bool(finds))
                counted += (finds[0], len(rows)) if finds else 0
                if show:
                    print(f"{item['item']} {side}: {labelled['point']} ({len(rows)}), found with {finds}")
            if show:
                print(
                    *(f"    {worded(one)} ({one.support}, {one.against} against)" for one in points), sep="\n"
                )
    return [
        len(items),
        *(value for hits in found.values() for value in (len(hits), np.mean(hits))),
        np.divide(*counted),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=["tune", "test"], default="test")
    parser.add_argument("--show", action="store_true", help="print the labelled and the served points")
    args, table = parser.parse_args(), []
    for name in dict.fromkeys(item["corpus"] for item in LABELLED):
        if items := [item for item in LABELLED if (item["corpus"], item["half"]) == (name, args.half)]:
            table.append([name, *measure(*read(args.data, name), items, args.show)])
    header = ["corpus", "items", "pros", "found", "cons", "found", "reviewers counted"]
    print(tabulate(table, header, floatfmt=".2f"))


if __name__ == "__main__":
    main()
