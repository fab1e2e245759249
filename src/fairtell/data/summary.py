"""What `prepare` shows of a data set: the paper's Table 1, sample pairs and the long-tail plot."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairtell.data.prepared import Prepared
from fairtell.files import atomic

_SAMPLE_PAIRS = 8
_TOP_FEATURES = 12


def count_table(examples: pd.DataFrame) -> dict[str, Any]:
    """Sizes of the usable data, before it is split. A tuple is one (user, item, feature, sentence)."""
    users, items = examples["user"].nunique(), examples["item"].nunique()
    return {
        "reviews": examples["review"].nunique(),
        "tuples": len(examples),
        "users": users,
        "items": items,
        "features": examples["feature"].nunique(),
        "density": examples.groupby(["user", "item"], sort=False).ngroups / (users * items),
        "words_per_sentence": sum(sentence.count(" ") + 1 for sentence in examples["sentence"])
        / len(examples),
        "rating_range": [float(examples["rating"].min()), float(examples["rating"].max())],
    }


def describe(prepared: Prepared) -> str:
    stats = prepared.stats
    sizes = {name: f"{stats[name]:,}" for name in ("users", "items", "features", "reviews", "tuples")}
    sizes["density"] = f"{stats['density']:.3%}"
    sizes["reviews per user"] = f"{stats['reviews'] / stats['users']:.1f}"
    sizes["reviews per item"] = f"{stats['reviews'] / stats['items']:.1f}"
    sizes["words per sentence"] = f"{stats['words_per_sentence']:.1f}"
    sizes["ratings"] = "{:g} to {:g}".format(*stats["rating_range"])

    sides = {
        side: f"{count:,} reviews" + (f", {stats['split_tuples'][side]:,} tuples" if side == "train" else "")
        for side, count in stats["split_reviews"].items()
        if count
    }
    sample = prepared.train.sample(min(_SAMPLE_PAIRS, len(prepared.train)), random_state=0)
    commonest = prepared.train["feature"].value_counts().index[:_TOP_FEATURES]
    dropped = {reason: f"{count:,}" for reason, count in stats["dropped"].items()}
    blocks = [
        _block("Built-in sample (synthetic)" if prepared.synthetic else "Data set", list(sizes.items())),
        _block(
            f"Dropped {sum(stats['dropped'].values()):,} of {stats['rows_read']:,} rows",
            list(dropped.items()),
        ),
        _block(f"Split ({stats['split_method']})", list(sides.items())),
        "Commonest features\n  " + ", ".join(commonest),
        _block("Sample pairs", list(zip(sample["feature"], sample["sentence"], strict=True))),
        "\n".join(stats["notes"]),
    ]
    return "\n\n".join(filter(None, blocks))


def _block(title: str, rows: list[tuple[str, str]]) -> str:
    width = max((len(name) for name, _ in rows), default=0)
    return "\n".join([title, *(f"  {name:<{width}}  {value}" for name, value in rows)])


def draw_long_tail(prepared: Prepared, path: Path) -> None:
    """How often each item and feature occurs in training, by rank: the bias that USER corrects."""
    from matplotlib.figure import Figure

    frequencies = {
        "items": prepared.train.drop_duplicates("review")["item"].value_counts().to_numpy(),
        "features": prepared.train["feature"].value_counts().to_numpy(),
    }
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axes, (name, counts) in zip(figure.subplots(1, 2), frequencies.items(), strict=True):
        ranks = np.arange(1, len(counts) + 1)
        head = max(1, len(counts) // 10)
        axes.plot(ranks, counts)
        axes.fill_between(ranks, counts, alpha=0.25)
        axes.set(xlabel=f"{name}, commonest first", yscale="log")
        axes.set_ylabel("training reviews" if name == "items" else "training sentences")
        axes.set_title(
            f"The top {head:,} of {len(counts):,} {name} take {counts[:head].sum() / counts.sum():.0%}"
        )
    if prepared.synthetic:
        figure.suptitle("Built-in sample (synthetic)")
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=130)
