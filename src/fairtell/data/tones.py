"""Which training sentences teach the critical tone.

Even poor reviews are mostly neutral or kind, so a model told only the rating learns to praise everything.
"""

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.catalog import UNK, Catalog
from fairtell.data.encoding import Examples

WORD_RIDGE = 16.0


def training_tones(rows: pd.DataFrame, train: Examples, catalog: Catalog, config: Config) -> np.ndarray:
    """0 for a critical example and 1 for any other. `train` is `rows`, encoded."""
    rating = train["rating"]
    critical = rating < catalog.positive_from
    if config.sentiment_source in ("sentence", "words") and critical.any():
        from fairtell.metrics import polarity

        ranks = config.sentiment_source == "words"
        poorer = np.flatnonzero(critical | (ranks & (rating < rating.mean())))
        worst = poorer[polarity(rows["sentence"].iloc[poorer].tolist()) < 0]
        if ranks:
            # The lexicon alone takes "dark" and "bitter" for complaints about a beer, so the data's own
            # words rank its choices. As many are kept as there are low ratings.
            worst = worst[np.argsort(rating_by_words(train)[worst], kind="stable")[: critical.sum()]]
        critical = np.isin(np.arange(len(rating)), worst)
    return (~critical).astype(np.int32)


def tones_of_claims(rows: pd.DataFrame, claims: pd.DataFrame) -> np.ndarray:
    """The same for a log without ratings: by the opinions in each sentence, and else by the lexicon."""
    from fairtell.metrics import polarity

    keys = ["review", "feature"]
    said = rows[[*keys, "sentence"]].assign(row=np.arange(len(rows))).merge(claims, on=keys)
    said = said.loc[[one in text for one, text in zip(said["opinion"], said["sentence"], strict=True)]]
    sides = np.bincount(said["row"], said["polarity"], len(rows)).astype(float)
    unread = np.setdiff1d(np.arange(len(rows)), said["row"])
    sides[unread] = polarity(rows["sentence"].iloc[unread])
    return (sides >= 0).astype(np.int32)


def rating_by_words(train: Examples) -> np.ndarray:
    """Each row's rating less the mean, as a ridge regression reads it off the words besides the feature."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.linalg import lsqr

    tokens, rating = train["tokens"], train["rating"].astype(float)
    row, place = np.nonzero((tokens > UNK) & (tokens != train["feature_word"][:, None]))
    holds = csr_matrix((np.ones(len(row)), (row, tokens[row, place])), (len(tokens), tokens.max() + 1)).sign()
    return holds @ lsqr(holds, rating - rating.mean(), damp=WORD_RIDGE**0.5)[0]
