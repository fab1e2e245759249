"""Claims: what a review says about a feature, with the words that say it."""

import re
from collections.abc import Iterable, Iterator

import pandas as pd

from fairtell.data.extraction.scanning import fold_phrase
from fairtell.data.extraction.tagging import tag
from fairtell.data.extraction.tokens import tokenize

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
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")
_PAIR = re.compile(r"(?<=N)[BL]?(?P<adverbs>R*)[JA](?![NJA])|[JA](?=N(?!N))")


def claims_in(texts: Iterable[tuple[int, str]], features: frozenset[str]) -> pd.DataFrame:
    found = [(row, *claim) for row, text in texts for claim in _claims(text, features)]
    claims = pd.DataFrame(found, columns=list(COLUMNS), dtype=object).astype(COLUMNS)
    return claims.drop_duplicates(["row", "feature", "opinion"], ignore_index=True)


def claims_of_sentences(examples: pd.DataFrame) -> pd.DataFrame:
    """The claims of sentences that were extracted already."""
    features = frozenset(map(fold_phrase, examples["feature"]))
    return claims_in(zip(examples["row"], examples["sentence"], strict=True), features)


def _claims(text: str, features: frozenset[str]) -> Iterator[tuple]:
    for sentence in _SENTENCE.findall(text):
        words = tokenize(sentence)
        for pair in _PAIR.finditer(tag(words)):
            mention = words[pair.end() if pair["adverbs"] is None else pair.start() - 1]
            feature = fold_phrase(mention)
            negated = any(word == "not" or word.endswith("n't") for word in words[pair.start() : pair.end()])
            if feature in features:
                opinion = words[pair.end() - 1]
                yield feature, mention, opinion, negated, "adjective", feature != mention, sentence.strip()
