"""The reader's (feature, opinion) pairs against the annotators', on domains that it was not trained on.

    python -m benchmarks.extraction_pairs DATA [--split test]

DATA holds dmaste/ and aste/. A pair is right if its feature and its opinion each share a word with those of
an annotated pair, which is used once. "No feature" matches only itself. The second set of columns leaves out
the pairs without a feature, on both sides.
"""

import argparse
from pathlib import Path

import numpy as np
from tabulate import tabulate

from fairtell.opinions.meaning import spelt_words
from fairtell.opinions.reviews import read
from reader.examples import triplets

FILES = {
    **{domain: f"dmaste/{domain}/{{}}.txt" for domain in ("book", "grocery", "pet", "toy")},
    **{domain: f"aste/{domain}/{{}}_triplets.txt" for domain in ("14res", "14lap")},
}
Pair = tuple[set[str], set[str]]


def pair(feature: str, opinion: str) -> Pair:
    return set(spelt_words(feature)) or {""}, set(spelt_words(opinion))


def scores(found: list[list[Pair]], gold: list[list[Pair]]) -> list[float]:
    right = 0
    for ours, theirs in zip(found, map(list, gold), strict=True):
        for feature, opinion in ours:
            if partner := next((one for one in theirs if feature & one[0] and opinion & one[1]), None):
                theirs.remove(partner)
                right += 1
    claimed, annotated = sum(map(len, found)), sum(map(len, gold))
    return [right / claimed, right / annotated, 2 * right / (claimed + annotated)]


def measure(path: Path) -> list[float]:
    texts, marked = zip(*triplets(path), strict=True)
    gold = [
        [
            pair(" ".join(text[slice(*at)] for at in one.features or ()), text[slice(*one.opinion)])
            for one in own
        ]
        for text, own in zip(texts, marked, strict=True)
    ]
    found: list[list[Pair]] = [[] for _ in texts]
    for claim in read(0, texts, None, 15, False).claims:
        found[claim.row].append(pair(claim.mention, claim.opinion))
    named = ([[one for one in own if "" not in one[0]] for own in side] for side in (found, gold))
    return scores(found, gold) + scores(*named)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    args = parser.parse_args()
    table = {name: measure(args.data / path.format(args.split)) for name, path in FILES.items()}
    rows = [[name, *values] for name, values in (table | {"mean": np.mean([*table.values()], 0)}).items()]
    print(tabulate(rows, ["domain", *["precision", "recall", "F1"] * 2], floatfmt=".2f"))


if __name__ == "__main__":
    main()
