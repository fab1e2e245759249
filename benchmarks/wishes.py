"""The top five for each wish of wishes.yaml, by fairtell and by BM25 over the raw reviews, to be judged.

    python benchmarks/wishes.py hotels model.mindir hotels.csv > sheet.txt

A result is right if its quotes bear out every part of the wish. A missing result counts as wrong. BM25 takes
an item's reviews as one document, and quotes its best sentence for each part.
"""

import argparse
import re
from pathlib import Path

import numpy as np
import yaml
from sklearn.feature_extraction.text import CountVectorizer

from fairtell import Explainer
from fairtell.config import make_config
from fairtell.evidence.naming import terms_of
from fairtell.evidence.wishes import parts_of
from fairtell.reading import read_reviews

TOP, K1, B = 5, 1.2, 0.75


class Bm25:
    def __init__(self, texts):
        self.words = CountVectorizer(analyzer=terms_of)
        counts = self.words.fit_transform(texts).tocoo().astype(float)
        lengths, having = np.asarray(counts.sum(1)).ravel(), counts.getnnz(0)
        rarity = np.log(1 + (len(lengths) - having + 0.5) / (having + 0.5))
        damping = K1 * (1 - B + B * lengths / lengths.mean())
        counts.data = rarity[counts.col] * counts.data * (K1 + 1) / (counts.data + damping[counts.row])
        self.weights = counts.tocsr()

    def best(self, query, k):
        return np.argsort(-(self.weights @ self.words.transform([query]).T).toarray().ravel(), kind="stable")[
            :k
        ]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", choices=("hotels", "icecream"))
    parser.add_argument("model")
    parser.add_argument("reviews", type=Path)
    parser.add_argument("--part", choices=("test", "valid", "tuning"), default="test")
    arguments = parser.parse_args()
    wishes = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())[arguments.part][arguments.corpus]
    texts = read_reviews(arguments.reviews, make_config()).rows.groupby("item")["text"].agg("\n".join)
    explainer, search = Explainer.load(arguments.model), Bm25(texts)
    for wish in wishes:
        print(f"# {wish}")
        for answer in (found := explainer.recommend(k=TOP, query=wish)):
            quotes = ([one["quote"] for one in match["evidence"][:1]] for match in answer["matches"])
            print("fairtell", answer["item"], *(quote for own in quotes for quote in own or [""]), sep="\t")
        if found.reason:
            print("fairtell", found.reason, sep="\t")
        for at in search.best(wish, TOP):
            within = Bm25(sentences := re.split(r"(?<=[.!?])\s+|\n+", texts.iloc[at]))
            quotes = (sentences[within.best(part.text, 1)[0]] for part in parts_of(wish))
            print("bm25", texts.index[at], *dict.fromkeys(quotes), sep="\t")


if __name__ == "__main__":
    main()
