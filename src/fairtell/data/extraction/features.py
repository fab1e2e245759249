"""The whole corpus decides which nouns are features, and so what each clause is about."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from fairtell.data.extraction.adjectives import COLOURS, NOT_OPINIONS
from fairtell.data.extraction.scanning import Scan, fold_phrase
from fairtell.data.extraction.wordlists import COMPOUNDS, EMPTY_NOUNS, NOT_ASPECTS

Example = tuple[int, str, str, str]  # row, feature, mention, sentence

# A property turns up as a subject ("the view is ..."); an idiom's noun ("a long shot") hardly does.
_MIN_STATED_SHARE = 0.08
# A noun that often follows "this" names the item itself ("this phone"), not an aspect of it.
_MIN_POINTED_SHARE = 0.2
# A word that is mostly written with a capital, or hardly ever with an article, is a name.
_MIN_ARTICLE_SHARE = 0.03
_MAX_CAPITALISED_SHARE = 0.4
_VAGUE = ("thing", "stuff", "way", "people", "guy", "lady", "day", "night")


def default_min_count(clauses: int) -> int:
    """1 or 2 for a small file, 3 for 40,000 clauses, 20 for two million."""
    return max(1 if clauses < 200 else 2, round(clauses**0.5 / 70))


def mine_features(scan: Scan, min_count: int) -> frozenset[str]:
    """Nouns and noun pairs that at least `min_count` clauses describe."""
    uses = Counter((mention, clause.stated) for clause in scan.candidates for mention in clause.mentions)
    return _common(scan, uses, min_count)


def mine_aspects(scan: Scan, features: frozenset[str], min_count: int) -> frozenset[str]:
    """The features of claims: `features` and what else opinions are about, if it can be part of an item."""
    distinct = {(pair.row, pair.mention, pair.use in ("stated", "verb")) for pair in scan.said}
    found = features | _common(scan, Counter(use[1:] for use in distinct), min_count + (min_count > 1))
    barred = NOT_ASPECTS | COLOURS | NOT_OPINIONS

    def is_aspect(feature: str) -> bool:
        modifier, _, head = feature.rpartition(" ")
        return head not in barred and not (modifier and head in _VAGUE)

    return frozenset(filter(is_aspect, found))


def _common(scan: Scan, uses: Counter[tuple[str, bool]], min_count: int) -> frozenset[str]:
    names = {
        word
        for word, count in scan.capitalised.items()
        if count > max(1, _MAX_CAPITALISED_SHARE * scan.words[word])
    }
    described: Counter[str] = Counter()
    stated: Counter[str] = Counter()
    for (mention, is_stated), count in uses.items():
        for form in _readings(mention):
            if names.isdisjoint(form.split()):
                described[fold_phrase(form)] += count
                stated[fold_phrase(form)] += count * is_stated

    def is_feature(form: str, count: int) -> bool:
        if (
            form in EMPTY_NOUNS
            or len(form) < 2
            or count < min_count + (" " in form and form not in COMPOUNDS)
        ):
            return False
        if min_count == 1:
            return True
        takes_article = " " in form or scan.named[form] > _MIN_ARTICLE_SHARE * scan.words[form]
        return takes_article and stated[form] >= min(
            max(_MIN_STATED_SHARE * count, min_count / 3), 2 * min_count
        )

    return frozenset(form for form, count in described.items() if is_feature(form, count))


def item_nouns(scan: Scan) -> frozenset[str]:
    return frozenset(
        noun
        for noun, count in scan.pointed_at.items()
        if count >= max(5, _MIN_POINTED_SHARE * scan.named[noun])
    )


def choose_examples(scan: Scan, features: frozenset[str], last_resort: frozenset[str]) -> Iterator[Example]:
    """One example per distinct clause.

    The item itself (`last_resort`, or any noun after "this") counts only as the subject of a
    statement, and only in a review with nothing else.
    """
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
                if not candidate.pointed and feature.rpartition(" ")[2] not in last_resort:
                    aspects.setdefault(candidate.sentence, example)
                    break
                if candidate.stated:
                    others.append(example)
        yield from aspects.values() or others[:1]


def _readings(mention: str) -> tuple[str, ...]:
    """A noun pair is a feature of its own if it is common; otherwise its last word is."""
    return (mention, mention.rpartition(" ")[2]) if " " in mention else (mention,)
