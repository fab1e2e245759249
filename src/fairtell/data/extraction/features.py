"""The whole corpus decides which nouns are features, and so what each clause is about."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from fairtell.data.extraction.scanning import Scan, fold_phrase
from fairtell.data.extraction.wordlists import EMPTY_NOUNS

Example = tuple[int, str, str, str]  # row, feature, mention, sentence

# A property turns up as a subject ("the view is ..."); an idiom's noun ("a long shot") hardly does.
_MIN_STATED_SHARE = 0.08
# A noun that often follows "this" names the item itself ("this phone"), not an aspect of it.
_MIN_POINTED_SHARE = 0.25


def default_min_count(clauses: int) -> int:
    """2 for a small file, about 4 for 40,000 clauses, about 30 for two million."""
    return max(1 if clauses < 200 else 2, round(clauses**0.5 / 50))


def mine_features(scan: Scan, min_count: int) -> frozenset[str]:
    described: Counter[str] = Counter()
    stated: Counter[str] = Counter()
    for candidate in scan.candidates:
        for mention in candidate.mentions:
            for form in _readings(mention):
                described[form] += 1
                stated[form] += candidate.stated
    features = set()
    for mention, count in list(described.items()):
        if (folded := fold_phrase(mention)) != mention:
            described[folded] += described.pop(mention)
            stated[folded] += stated.pop(mention)
    for feature, count in described.items():
        compound = " " in feature
        if count < min_count + compound or feature in EMPTY_NOUNS or len(feature) < 2:
            continue
        if min_count == 1 or stated[feature] >= max(_MIN_STATED_SHARE * count, min_count / 2):
            features.add(feature)
    return frozenset(features)


def item_nouns(scan: Scan) -> frozenset[str]:
    return frozenset(
        noun
        for noun, count in scan.pointed_at.items()
        if count >= max(5, _MIN_POINTED_SHARE * scan.named[noun])
    )


def choose_examples(scan: Scan, features: frozenset[str], last_resort: frozenset[str]) -> Iterator[Example]:
    """One example per distinct clause. `last_resort` features count only where a review has no other."""
    for row, candidates in groupby(scan.candidates, key=lambda candidate: candidate.row):
        aspects: dict[str, Example] = {}
        others: list[Example] = []
        for candidate in candidates:
            for mention in candidate.mentions:
                form = next((form for form in _readings(mention) if fold_phrase(form) in features), None)
                if form is None:
                    continue
                feature = fold_phrase(form)
                example = (row, feature, form, candidate.sentence)
                if feature.rpartition(" ")[2] in last_resort:
                    others.append(example)
                else:
                    aspects.setdefault(candidate.sentence, example)
                    break
        yield from aspects.values() or others[:1]


def _readings(mention: str) -> tuple[str, ...]:
    """ "battery life" is a feature of its own if common, and otherwise a kind of "life"."""
    return (mention, mention.rpartition(" ")[2]) if " " in mention else (mention,)
