"""Whether an opinion of a feature praises or criticises.

"Dirty" always criticises. "Small" criticises a room and not a beer's head, so there the ratings decide.
"""

import numpy as np
import pandas as pd

from fairtell.data.extraction.wordlists import word_set
from fairtell.evidence.senses import sense_of
from fairtell.metrics import polarity as lexicon_polarity

SHRINK = 25.0  # claims' worth of doubt in a mean of ratings
LEXICON_WEIGHT = 0.3  # of a general lexicon's score, from -1 to 1, in standard deviations of the ratings
CLEAR = 0.18
FEWEST = 3  # claims of a feature, before a word that could go either way takes a side
KIND, HARSH = 0.2, -0.3  # words that the lexicon scores beyond these never take the other side
COLOURS = word_set(
    "amber beige black blue brown copper gold golden gray green grey off-white orange pink purple red "
    "ruby tan white yellow bronze mahogany navy silver straw"
)
COSTS = frozenset(("price", "cost", "rate", "fee", "charge", "bill"))
OF_A_COST = {"high": -1, "steep": -1, "low": 1}


class Polarity:
    """Learnt from claims with the columns `feature`, `opinion`, `negated`, `item` and `rating`."""

    def __init__(self, claims: pd.DataFrame) -> None:
        # Against the item's own mean, or "black" would praise a beer because stouts are rated highly.
        surprise = claims["rating"] - claims.groupby("item")["rating"].transform("mean")
        surprise = (surprise / (surprise.std(ddof=0) or 1.0))[~claims["negated"]]
        senses = claims["opinion"].map({word: sense_of(word).name for word in claims["opinion"].unique()})
        self.of_sense, self.of_pair = (
            dict(zip(totals.index, totals.to_numpy().tolist(), strict=True))
            for keys in (senses, [claims["feature"], senses])
            for totals in [surprise.groupby(keys).agg(["sum", "size"])]
        )
        self.known: dict[tuple[str, str], int] = {}

    def __call__(self, feature: str, opinion: str, negated: bool = False) -> int:
        """1, -1, or 0 for a plain description."""
        if (feature, opinion) not in self.known:
            self.known[feature, opinion] = self._sign(feature, opinion)
        sign = self.known[feature, opinion]
        if negated and opinion.startswith("too "):  # "not too sweet" is content; "not too good" is not
            return -1 if sense_of(opinion.removeprefix("too ")).sign > 0 else 0
        # "Not clean" is a complaint, but "not bad" is no strength.
        return min(-sign, 0) if negated else sign

    def of(self, claims: pd.DataFrame) -> np.ndarray:
        columns = (claims[name].tolist() for name in ("feature", "opinion", "negated"))
        return np.array([self(*claim) for claim in zip(*columns, strict=True)], dtype=int)

    def _sign(self, feature: str, opinion: str) -> int:
        sense = sense_of(opinion)
        if sense.sign or sense.faint:
            return sense.sign
        if feature.rpartition(" ")[2] in COSTS and opinion in OF_A_COST:
            return OF_A_COST[opinion]
        if opinion.rpartition(" ")[2] in COLOURS:
            return 0
        total, count = self.of_sense.get(sense.name, (0, 0))
        own_total, own_count = self.of_pair.get((feature, sense.name), (0, 0))
        elsewhere = (total - own_total) / (count - own_count + SHRINK)
        score = (own_total + SHRINK * elsewhere / 2) / (own_count + SHRINK)
        usual = lexicon_polarity([opinion])[0]
        score += LEXICON_WEIGHT * usual
        # "The concept is cool" goes with low ratings because a "but" follows. It is still no complaint.
        leaning = int(usual >= KIND) - int(usual <= HARSH)
        if abs(score) <= CLEAR or leaning * score < 0 or (own_count < FEWEST and not leaning):
            return 0
        return int(np.sign(score))
