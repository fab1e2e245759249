"""Made-up reviews whose claims are given, so that the evidence is tested apart from the reader."""

import pandas as pd

from fairtell.data.prepared import CLAIM_TYPES, Prepared

COMPLAINTS = (
    "awful",
    "filthy",
    "dirty",
    "rude",
    "hard",
    "small",
    "tiny",
    "worn",
    "noisy",
    "bad",
    "shitty",
    "too ",
)


def shop(*reviews):
    """Each review is (user, item, rating, "pool: warm, not clean; room: small"[, split[, original]])."""
    rows, claims = [], []
    for number, (user, item, rating, said, *rest) in enumerate(reviews):
        sentences = []
        for part in filter(None, said.split("; ")):
            mention, opinions = part.split(": ")
            plural = mention.endswith("s")
            sentences.append(
                quote := f"The {mention} {'were' if plural else 'was'} {opinions.replace(',', ' and')}."
            )
            for words in opinions.replace(" but ", ", ").split(", "):
                opinion = words.removeprefix("not ").removeprefix("very ")
                feature, negated = mention.removesuffix("s"), words.startswith("not ")
                polarity = -1 if any(word in opinion for word in COMPLAINTS) != negated else 1
                claims.append(
                    (number, feature, mention, opinion, negated, polarity, "judgement", 1, quote[:-1])
                )
        split, original = (*rest, *("train", number)[len(rest) :])
        rows.append((number, user, item, float(rating), split, " ".join(sentences), original))
    table = pd.DataFrame(rows, columns=["review", "user", "item", "rating", "split", "text", "original"])
    stated = pd.DataFrame(claims, columns=list(CLAIM_TYPES)).astype(CLAIM_TYPES)
    examples = stated.merge(table).assign(sentence=lambda rows: rows["quote"].str.lower().str.rstrip("."))
    columns = ["review", "user", "item", "rating", "feature", "mention", "sentence"]
    sides = (examples.loc[examples["split"] == side, columns] for side in ("train", "valid", "test"))
    return Prepared(*(side.reset_index(drop=True) for side in sides), {}, table, stated)


def many(count, item, rating, said, *rest, first=0):
    return [(f"u{first + number}", item, rating, said, *rest) for number in range(count)]
