"""Precision and recall of extracted (feature, opinion) pairs against the ASTE-Data-V2 annotations.

    python benchmarks/extraction_pairs.py ASTE_FOLDER [--split test] [--errors]

Each subfolder (14res, 14lap) is one corpus. Its sentences go through `extract` as reviews, with the default
settings. Features are mined from the unlabelled text of train, dev and the scored split.
"""

import argparse
import ast
import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from fairtell.config import make_config
from fairtell.data.extraction import extract

Pair = tuple[str, str]  # aspect, opinion
# A claim keeps negation apart from its opinion, and its verbs in one form.
_NEGATION = re.compile(r"^(?:(?:do|does|did|is|was) )?(?:not|n't|never) ")
_VERB_ENDING = re.compile(r"\b(lov|lik|hat|enjoy|work|look|tast|crash|recommend)(?:e|es|ed|s)?\b")


def read(path: Path) -> list[tuple[str, set[Pair]]]:
    sentences = []
    for line in path.read_text(encoding="utf-8").splitlines():
        text, triplets = line.split("####")
        words = text.lower().split()
        gold = {
            (" ".join(words[at] for at in aspect), " ".join(words[at] for at in opinion))
            for aspect, opinion, _ in ast.literal_eval(triplets)
        }
        sentences.append((re.sub(r" (?=n't|'(?:s|re|ve|m|d|ll)\b|[.,!?;:)])|(?<=\() ", "", text), gold))
    return sentences


def plain(opinion: str) -> str:
    return _VERB_ENDING.sub(r"\1", _NEGATION.sub("", opinion))


def exact(found: Pair, gold: Pair) -> bool:
    return found[0] == gold[0] and plain(found[1]) == plain(gold[1])


def overlap(found: Pair, gold: Pair) -> bool:
    return all(set(plain(a).split()) & set(plain(b).split()) for a, b in zip(found, gold, strict=True))


def matched(found: list[Pair], gold: set[Pair], same: Callable[[Pair, Pair], bool]) -> list[Pair]:
    """The found pairs that match a gold one. A gold pair is used once."""
    left, hits = sorted(gold), []
    for pair in found:
        if partner := next((other for other in left if same(pair, other)), None):
            left.remove(partner)
            hits.append(pair)
    return hits


def measure(folder: Path, split: str, show_errors: bool) -> list[list[object]]:
    scored = read(folder / f"{split}_triplets.txt")
    others = [
        row for name in ("train", "dev") if name != split for row in read(folder / f"{name}_triplets.txt")
    ]
    claims = extract(
        pd.DataFrame({"text": [text for text, _ in scored + others]}), make_config(workers=1)
    ).claims
    found: list[list[Pair]] = [[] for _ in scored]
    for claim in claims[claims["row"] < len(scored)].itertuples():
        found[claim.row].append((claim.mention, claim.opinion))
    claimed, annotated = sum(map(len, found)), sum(len(gold) for _, gold in scored)
    table = []
    for same in (exact, overlap):
        hits = [matched(pairs, gold, same) for pairs, (_, gold) in zip(found, scored, strict=True)]
        right = sum(map(len, hits))
        table.append([folder.name, same.__name__, claimed, annotated, right / claimed, right / annotated])
    for pairs, good, (text, gold) in zip(found, hits, scored, strict=True):
        if show_errors and len(pairs) > len(good):
            print([pair for pair in pairs if pair not in good], text, sorted(gold))
    return table


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=["train", "dev", "test"], default="dev")
    parser.add_argument("--errors", action="store_true", help="print the pairs that overlap no gold one")
    args = parser.parse_args()
    corpora = sorted(path.parent for path in args.folder.glob(f"*/{args.split}_triplets.txt"))
    if not corpora:
        parser.error(f"no */{args.split}_triplets.txt under {args.folder}")
    table = [row for corpus in corpora for row in measure(corpus, args.split, args.errors)]
    print(tabulate(table, ["corpus", "match", "claims", "gold", "precision", "recall"], floatfmt=".3f"))


if __name__ == "__main__":
    main()
