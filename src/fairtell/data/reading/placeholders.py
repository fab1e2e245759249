"""User names that stand for many people."""

import re

import pandas as pd

from fairtell.data.reading.names import excerpt

PLACEHOLDER = re.compile(
    r"\W*(an? )?(anonymous( \w+)?|anonym|anonyme|anon|unknown|guest|deleted( user)?|customer"
    r"|(google|amazon|kindle|tripadvisor|facebook|yelp|etsy|verified)"
    r" (user|customer|member|buyer|reviewer))\W*",
    re.IGNORECASE,
)
_COPY_CHARS = 40  # strangers do not write the same text of this length


def separate_strangers(rows: pd.DataFrame) -> list[str]:
    """Give each review under a well-known placeholder its own user, in place. Returns notes."""
    counts = rows["user"].value_counts()
    notes = []
    for name in [name for name in counts.index[counts > 1] if PLACEHOLDER.fullmatch(name)]:
        own = rows[rows["user"] == name]
        # One review listed under several items keeps one author, so that its copies can be found.
        alone = own.index.where(own["text"].str.len() < _COPY_CHARS, -1)
        keys = [alone, *(own[column] for column in ("text", "rating", "time") if column in own)]
        strangers = own.groupby(keys, sort=False, dropna=False).ngroup() + 1
        rows.loc[own.index, "user"] = [f"{name} #{number}" for number in strangers]
        notes.append(f"'{excerpt(name)}' is a placeholder, so its {len(own):,} reviews count as strangers'")
        counts = counts.drop(name)
    for name, count in counts.head(3).items():
        if count >= max(20, 0.05 * len(rows), 10 * counts.median()):
            notes.append(
                f"the user '{excerpt(str(name))}' has {count / len(rows):.0%} of the rows; "
                "if that name stands for many people, give each of its rows its own user"
            )
    return notes
