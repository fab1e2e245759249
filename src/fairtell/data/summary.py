"""What `prepare` shows of a data set: the paper's Table 1, sample pairs and the long-tail plot."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairtell.data.prepared import Prepared
from fairtell.files import atomic

_SAMPLE_PAIRS = 8
_TOP_FEATURES = 12


def count_table(rows: pd.DataFrame) -> dict[str, Any]:
    """Sizes of the examples before they are split, or of the reviews of a log without text.

    A tuple is one (user, item, feature, sentence).
    """
    users, items = rows["user"].nunique(), rows["item"].nunique()
    sentences, features = rows.get("sentence", ()), rows.get("feature", pd.Series())
    words = sum(sentence.count(" ") + 1 for sentence in sentences)
    ratings = rows["rating"].dropna()
    return {
        "reviews": rows["review"].nunique(),
        "tuples": len(sentences),
        "users": users,
        "items": items,
        "features": features.nunique(),
        "density": rows.groupby(["user", "item"], sort=False).ngroups / (users * items),
        "words_per_sentence": words / max(len(sentences), 1),
        "rating_range": [float(ratings.min()), float(ratings.max())] if len(ratings) else None,
    }


def describe(prepared: Prepared) -> str:
    stats = prepared.stats
    counted = ("users", "items", "features", "reviews", "tuples", "claims")
    sizes = {name: f"{stats[name]:,}" for name in counted if stats.get(name)}
    sizes["density"] = f"{stats['density']:.3%}"
    sizes["reviews per user"] = f"{stats['reviews'] / stats['users']:.1f}"
    sizes["reviews per item"] = f"{stats['reviews'] / stats['items']:.1f}"
    if prepared.has_text:
        sizes["words per sentence"] = f"{stats['words_per_sentence']:.1f}"
    sizes["ratings"] = "{:g} to {:g}".format(*stats["rating_range"]) if prepared.has_ratings else "none"

    blocks = [
        _block("Built-in sample (synthetic)" if prepared.synthetic else "Data set", list(sizes.items())),
        _reasons(f"Dropped {{:,}} of {stats['rows_read']:,} rows", stats["dropped"]),
    ]
    if without := stats.get("without_example"):
        use = "their ratings count" if prepared.has_ratings else "they count in the ranking"
        blocks.append(_reasons("Kept {:,} more rows that give no example; " + use, without))
    blocks.append(_block(f"Split ({stats['split_method']})", _sides(stats)))
    if prepared.has_text:
        sample = prepared.train.sample(min(_SAMPLE_PAIRS, len(prepared.train)), random_state=0)
        commonest = prepared.train["feature"].value_counts().index[:_TOP_FEATURES]
        blocks.append("Commonest features\n  " + ", ".join(commonest))
        blocks.append(_block("Sample pairs", list(zip(sample["feature"], sample["sentence"], strict=True))))
    return "\n\n".join(filter(None, [*blocks, "\n".join(stats["notes"])]))


def _reasons(title: str, counts: dict[str, int]) -> str:
    return _block(title.format(sum(counts.values())), [(why, f"{rows:,}") for why, rows in counts.items()])


def _sides(stats: dict[str, Any]) -> list[tuple[str, str]]:
    lines = []
    for side, kept in stats.get("split_kept_reviews", stats["split_reviews"]).items():
        reviews, tuples = stats["split_reviews"][side], stats["split_tuples"]["train"]
        line = f"{reviews:,} reviews" + (f", {tuples:,} tuples" if side == "train" and tuples else "")
        if kept:
            lines.append((side, line + (f", and {kept - reviews:,} without an example" * (kept > reviews))))
    return lines


def _block(title: str, rows: list[tuple[str, str]]) -> str:
    width = max((len(name) for name, _ in rows), default=0)
    return "\n".join([title, *(f"  {name:<{width}}  {value}" for name, value in rows)])


def draw_long_tail(prepared: Prepared, path: Path) -> None:
    """How often each item and feature occurs in training, by rank: the bias that USER corrects."""
    from matplotlib.figure import Figure

    training = prepared.reviews["split"] == "train"
    frequencies = {"items": prepared.reviews["item"][training].value_counts().to_numpy()}
    if prepared.has_text:
        frequencies["features"] = prepared.train["feature"].value_counts().to_numpy()
    figure = Figure(figsize=(4.5 * len(frequencies), 3.6), layout="constrained")
    panels = figure.subplots(1, len(frequencies), squeeze=False)[0]
    for axes, (name, counts) in zip(panels, frequencies.items(), strict=True):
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
