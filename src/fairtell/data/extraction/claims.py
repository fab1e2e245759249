"""Claims: what a review says about a feature, with the words that say it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

import pandas as pd

from fairtell.data.extraction.adjectives import COLOURS, OVERALL, QUALITIES, VERDICTS
from fairtell.data.extraction.scanning import Said, Scanner, fold_phrase, plain_feature
from fairtell.data.extraction.tagging import fold, lexicon
from fairtell.data.extraction.wordlists import COMPOUNDS, RELATIONAL_NOUNS

COLUMNS = {
    "row": "int64",
    "feature": object,
    "mention": object,
    "opinion": object,
    "negated": bool,
    "kind": object,
    "plural": bool,
    "quote": object,
}
# An adjective that follows "is" less often than this only classifies: "the continental breakfast".
_MIN_STATED_SHARE = 0.15
_PREDICABLE = VERDICTS | QUALITIES | COLOURS


def choose_claims(
    said: list[Said], features: frozenset[str] | None, items: frozenset[str] = frozenset()
) -> pd.DataFrame:
    """One claim per row, feature and opinion. Without `features`, every mention is one.

    A noun for the item itself (`items`) is no aspect. It counts only as the subject of something
    particular: "this dress runs small", but not "a great dress" or "I love this dress".
    """
    uses = Counter((pair.opinion, pair.use == "before") for pair in said)

    def is_opinion(pair: Said) -> bool:
        word = pair.opinion
        if pair.use != "before" or not pair.adjective or word in _PREDICABLE or " " in word:
            return True
        return uses[word, False] >= max(2, _MIN_STATED_SHARE * uses[word, True]) or word.startswith("well-")

    def of_review(pairs: Iterable[Said]) -> Iterator[tuple]:
        aspects: dict[tuple[str, str], tuple] = {}
        for pair in filter(is_opinion, pairs):
            mention = pair.mention if features is None else _feature_in(pair, features)
            if not mention:
                continue
            feature = fold_phrase(mention)
            plural = pair.use != "verb" and _is_plural(mention.rpartition(" ")[2])
            kind = "adjective" if pair.adjective else "phrase"
            claim = (pair.row, feature, mention, pair.opinion, pair.negated, kind, plural, pair.quote)
            particular = pair.use == "stated" and pair.opinion.rpartition(" ")[2] not in OVERALL
            if particular or feature.rpartition(" ")[2] not in items:
                aspects.setdefault((feature, pair.opinion), claim)
        yield from aspects.values()

    claims = [claim for _, pairs in groupby(said, key=lambda pair: pair.row) for claim in of_review(pairs)]
    return pd.DataFrame(claims, columns=list(COLUMNS), dtype=object).astype(COLUMNS)


def claims_of_sentences(examples: pd.DataFrame) -> pd.DataFrame:
    """The claims of sentences that were extracted already, each about its own feature.

    Where the grammar finds none, a given `opinion` counts as a phrase if the sentence asserts it.
    """
    scanner = Scanner(0, False)
    given = examples["opinion"].fillna("") if "opinion" in examples else [""] * len(examples)
    columns = [examples[name] for name in ("row", "feature", "mention", "sentence")]
    said: list[Said] = []
    names: list[str] = []
    for row, feature, mention, sentence, opinion in zip(*columns, given, strict=True):
        found = scanner.said_of(row, sentence, plain_feature(mention or feature), opinion.lower())
        said += found
        names += [feature] * len(found)
    order = sorted(range(len(said)), key=lambda at: said[at].row)
    spelt = {(said[at].row, said[at].mention): names[at] for at in order}
    claims = choose_claims([said[at] for at in order], None)
    # A source's own name for a feature stays, so that claims and examples agree.
    claims["feature"] = pd.Series(
        [spelt[key] for key in zip(claims["row"], claims["mention"], strict=True)], dtype=object
    )
    return claims


def _feature_in(pair: Said, features: frozenset[str]) -> str:
    """A noun pair is a feature of its own if it is common; otherwise its last word may stand for it."""
    whole = fold_phrase(pair.mention)
    if whole in features:
        return pair.mention
    head = pair.mention.rpartition(" ")[2]
    # In "a dark fruit aroma" it is the fruit that is dark.
    ambiguous = pair.use == "before" and pair.opinion not in VERDICTS
    stands_alone = not ambiguous and whole not in COMPOUNDS and fold(head) not in RELATIONAL_NOUNS
    return head if stands_alone and fold(head) in features else ""


def _is_plural(noun: str) -> bool:
    plural_only = noun.endswith("s") and lexicon().get(noun) == "NNS" and noun not in ("series", "news")
    return fold(noun) != noun or noun.endswith("ics") or plural_only
