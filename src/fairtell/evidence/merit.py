"""How well a claim serves as a reason: it is supported, likely to hold, and tells its item from others."""

import math

import numpy as np
import pandas as pd

from fairtell.evidence.claims import Claim
from fairtell.evidence.screening import verb_number
from fairtell.evidence.senses import sense_of
from fairtell.metrics.specificity import WordCounts, words_of

# The weights were chosen on the validation rows of hotels and RateBeer.
SUPPORT, DISTINCTION, AGREEMENT = 3.0, 2.5, 9.0
DESCRIPTIVE = 0.4  # for each opinion that says more than "good" or "bad"
TELLING = 2.0  # "hoppy" belongs to some items and "nice" to all, which helps where reviews are few
OUTRIGHT = 0.6  # "the head is thick" is less often misread than "thick head"
RARELY_A_SUBJECT, SUBJECT_FROM = 2.0, 0.05  # "caramel" is mostly a word for something else's taste or colour
PRIOR_REVIEWERS = 4.0  # worth of the feature's praise and blame over all items
QUOTE_ONLY = 5.0  # a written claim says one thing, where a quote may say more
UNUSUAL_WORDING, USUAL_FROM = (
    1.5,
    3,
)  # words that few reviews use of a feature are the likeliest to be misread


class Merit:
    """`stated` holds the claims of `reviews`, each with its `polarity`."""

    def __init__(self, reviews: pd.DataFrame, stated: pd.DataFrame) -> None:
        self.words = WordCounts(reviews["text"])
        self.clustering = self.words.clustering(reviews["item"].to_numpy())
        signed = stated[stated["polarity"] != 0].groupby("feature")["polarity"]
        self.praise_share = (
            (signed.agg(lambda signs: (signs > 0).sum()) + 1) / (signed.size() + 2)
        ).to_dict()
        outright = [verb_number(*pair) != 0 for pair in zip(stated["mention"], stated["quote"], strict=True)]
        self.subject_share = (
            pd.Series(outright, stated.index, float).groupby(stated["feature"]).mean().to_dict()
        )
        self.uses = (
            stated.drop_duplicates(["original", "feature", "opinion"])
            .value_counts(["feature", "opinion"])
            .to_dict()
        )

    def turn_to(self, reviews: np.ndarray) -> None:
        """To the item whose reviews are in these rows."""
        self.fit = self.words.fit_to(reviews)

    def __call__(self, claim: Claim, praise: int, blame: int) -> float:
        """`praise` and `blame` count the item's reviewers on each side of the claim's feature."""
        prior = PRIOR_REVIEWERS * self.praise_share.get(claim.feature, 0.5)
        praising = (praise + prior) / (praise + blame + PRIOR_REVIEWERS)
        agreement = {1: praising, 0: 1.0, -1: 1 - praising}[claim.polarity]
        # The claim's own review holds its words by definition, so it is left out.
        words = words_of(" ".join([claim.mention, *claim.opinions]))
        distinction = self.fit(words, without=1)
        uses = min(self.uses.get((claim.feature, said.removeprefix("not ")), 0) for said in claim.opinions)
        merit = SUPPORT * math.log(max(claim.support - claim.against, 0.5))
        merit += DISTINCTION * distinction + AGREEMENT * math.log(agreement)
        merit += DESCRIPTIVE * sum(
            not (sense.verdict or sense.faint) for sense in map(sense_of, claim.opinions)
        )
        merit += TELLING * sum(self.clustering.get(word, 0.0) for word in sorted(words))
        merit += OUTRIGHT * any(verb_number(claim.mention, quote) for quote, _ in claim.quotes)
        merit -= RARELY_A_SUBJECT * (self.subject_share[claim.feature] < SUBJECT_FROM)
        return round(merit - QUOTE_ONLY * (not claim.adjectival) - UNUSUAL_WORDING * (uses < USUAL_FROM), 3)
