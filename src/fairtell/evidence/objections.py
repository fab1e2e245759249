"""What reviews say against an assurance, or of harm, where the reader found no such claim."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

from fairtell.data.catalog import rating_scale
from fairtell.data.copies import PAIR
from fairtell.data.prepared import CLAIM_TYPES
from fairtell.evidence import assurances
from fairtell.opinions.prose import words_in
from fairtell.opinions.reviews import JUDGEMENT, VERDICT, is_foreign

UNEXPLAINED = 0.2  # angry reviews with no known complaint, for each witness, at which a promise falls


def with_objections(reviews: pd.DataFrame, claims: pd.DataFrame, whole: pd.DataFrame) -> pd.DataFrame:
    """With a claim for each "no longer vegan" or the like that the reader did not find.

    Of the `whole` log, a replaced review can still veto, as a namesake may have written the later one.
    """
    replaced = whole[~whole["original"].isin(reviews["original"])].groupby(PAIR)["text"].agg("\n".join)
    low, high = rating_scale(reviews["rating"].dropna()) if reviews["rating"].notna().any() else (0, 1)
    explained = claims["review"][(claims["polarity"] < 0) & (claims["kind"] != VERDICT)]
    reviews = reviews.assign(
        earlier=reviews[PAIR].join(replaced, on=PAIR)["text"].fillna(""),
        is_angry=reviews["rating"] < (low + high) / 2,
        is_glad=reviews["rating"] >= high - (high - low) / 4,
        is_explained=reviews["review"].isin(explained) | (reviews["text"] == ""),
    )
    rows = zip(reviews["review"], reviews["text"], reviews["is_angry"], strict=True)
    found = {(review, *one) for review, text, angry in rows for one in assurances.objections(text, angry)}
    heard = {
        (one.review, assurances.sensitive(text))
        for one in claims[claims["review"].isin([review for review, *_ in found])].itertuples()
        if assurances.is_warning(text := f"{one.opinion} {one.mention}", one.negated, -1)
    }
    added = [
        (review, "", "", opinion, negated, -1, JUDGEMENT, 0.0, "")
        for review, opinion, negated in sorted(found)
        if (review, assurances.sensitive(opinion)) not in heard
    ]
    missed = pd.DataFrame([*added, *_vetoes(reviews, claims)], columns=list(CLAIM_TYPES)).astype(CLAIM_TYPES)
    return pd.concat([claims, missed], ignore_index=True)


def _vetoes(reviews: pd.DataFrame, claims: pd.DataFrame) -> Iterator[tuple[object, ...]]:
    """Claims that take no side. There is one of each, so they veto an assurance and never make a point."""
    of_item = reviews.groupby("item")
    for item, assured in _assured(reviews, claims).items():
        own = of_item.get_group(item)
        disputing = {other for matter in assured for other in assurances.disputing(matter)}
        finders = {
            allergen: one.review
            for one in own.itertuples()
            for allergen in disputing.intersection(assurances.findings(one.text, one.is_angry))
        }
        for matter in filter(assurances.is_promise, assured):
            if doubters := _doubters(own, matter, assured[matter]):
                finders[matter] = doubters[0]
        for matter, review in sorted(finders.items()):
            yield review, "", "", f"{matter}-free", True, 0, JUDGEMENT, 0.0, ""


def _doubters(own: pd.DataFrame, matter: str, witnesses: set[int]) -> list[int]:
    """The reviews that may dispute a promise. What is not understood counts against it."""
    assures = own["review"].isin(witnesses)
    doubting = [
        one.review
        for one, is_content in zip(own.itertuples(), assures | own["is_glad"], strict=True)
        if (not is_content and is_foreign(words_in(one.text)))
        or assurances.casts_doubt(one.text, matter, is_content)
        or assurances.disbelieves(one.text, matter, one.is_glad)
        or assurances.casts_doubt(one.earlier, matter, is_content=True)
    ]
    unexplained = own["review"][own["is_angry"] & ~own["is_explained"] & ~assures]
    return [*doubting, *(unexplained if len(unexplained) >= UNEXPLAINED * len(witnesses) else ())]


def _assured(reviews: pd.DataFrame, claims: pd.DataFrame) -> dict[str, dict[str, set[int]]]:
    """For each item and matter, the reviews that give an assurance, if they are enough to be shown."""
    words = claims["mention"] + " " + claims["opinion"] + " " + claims["mention"]
    said = claims.assign(words=words, matter=words.map(cache(assurances.sensitive)))
    said = said[said["matter"] != ""].merge(reviews[["review", "item"]], on="review")
    warns = map(assurances.is_warning, said["words"], said["negated"], said["polarity"])
    assured: dict[str, dict[str, set[int]]] = defaultdict(dict)
    for (item, matter), rows in said[~np.fromiter(warns, bool, len(said))].groupby(["item", "matter"]):
        if len(rows) >= assurances.WITNESSES:
            assured[item][matter] = set(rows["review"])
    return assured
