"""The sentences that state a claim and nothing more: "the FEATURE was very OPINION and OPINION".

A backbone learns them from reviewers' sentences of that shape, with copy tokens for the feature and the
opinions. What it then writes is checked against the same frame.
"""

import re
from enum import IntFlag

import numpy as np
import pandas as pd

from fairtell.data.catalog import OPINION_WORDS


class Form(IntFlag):
    """What a backbone is told of a claim besides its words. 0 is no claim."""

    GIVEN = 1
    TWO = 2  # opinions
    QUALIFIED = 4  # "not clean", "too small": these take no intensifier
    PLURAL = 8
    # The last two only permit a word, where the reviewers were that emphatic.
    REALLY = 16
    VERY = 32


FORMS, LEARNT_FORMS = 2 * int(Form.VERY), int(Form.REALLY)
SINGULAR_VERBS, PLURAL_VERBS = ("is", "was"), ("are", "were")
FIRST, SECOND = OPINION_WORDS
FRAME_WORDS = ("the", "and", "very", "really", *SINGULAR_VERBS, *PLURAL_VERBS)
LIKE_VERY = ("very", "extremely", "incredibly", "exceptionally")
LIKE_REALLY = ("really", "truly", "genuinely", "so", "super", "absolutely", "downright")
# Claim sentences are few in kind, so this many are plenty and cost the free text little.
SHARE_OF_EXAMPLES, FEWEST_EXAMPLES, MOST_EXAMPLES = 0.2, 1_000, 20_000

_HEDGE = "(?:(?:quite|pretty|rather|fairly|mostly|also|always|just|a bit|a little) )?"
_STRESS = f"(?:({'|'.join(LIKE_VERY + LIKE_REALLY)}) )?"
_IN_A_REVIEW = re.compile(
    rf"(the )?<feature> (is|was|are|were) {_HEDGE}{_STRESS}<(\d+)>(?: (?:and|,) {_HEDGE}{_STRESS}<(\d+)>)?"
)


def phrase(opinion: str, negated: bool) -> str:
    return f"not {opinion}" if negated else opinion


def form_of(phrases: tuple[str, ...], plural: bool, stress: int = 0) -> int:
    qualified = any(" " in words for words in phrases)
    shape = Form.GIVEN | Form.TWO * (len(phrases) == 2) | Form.PLURAL * plural
    return int(shape | (Form.QUALIFIED if qualified else stress))


def keeps_claim(words: list[str], mention: str, form: int) -> bool:
    """Whether the written words, with their opinion tokens, are grammatical and say the claim alone."""
    verbs = "|".join(PLURAL_VERBS if form & Form.PLURAL else SINGULAR_VERBS)
    stress = f"(?:{'really ' * bool(form & Form.REALLY)}|{'very ' * bool(form & Form.VERY)}|)"
    second = f" and {stress}{SECOND}" * bool(form & Form.TWO)
    return bool(
        re.fullmatch(f"(?:the )?{re.escape(mention)} (?:{verbs}) {stress}{FIRST}{second}", " ".join(words))
    )


def filled(words: list[str], phrases: tuple[str, ...]) -> str:
    copies = dict(zip(OPINION_WORDS, phrases, strict=False))
    return " ".join(copies.get(word, word) for word in words)


def plain(mention: str, phrases: tuple[str, ...], plural: bool) -> str:
    return f"the {mention} {'are' if plural else 'is'} {' and '.join(phrases)}"


def in_present_tense(sentence: str) -> str:
    """Of a sentence that keeps its claim. Reviewers recall a visit; a reason describes the item."""
    present = re.sub(r" (was|were) ", lambda verb: " is " if verb[1] == "was" else " are ", sentence, count=1)
    return f"the {present.removeprefix('the ')}"


def claim_examples(rows: pd.DataFrame, claims: pd.DataFrame, max_tokens: int, seed: int) -> pd.DataFrame:
    """Training sentences that hold a frame, cut down to it.

    The columns are `row` (a position in `rows`), `sentence`, `form`, and the opinions `first` and `second`.
    """
    said: dict[tuple[int, str], list[str]] = {}
    stated = claims[claims["kind"] == "adjective"]
    for review, feature, *opinion in zip(
        *(stated[n] for n in ("review", "feature", "opinion", "negated")), strict=True
    ):
        said.setdefault((review, feature), []).append(phrase(*opinion))
    most = min(max(int(SHARE_OF_EXAMPLES * len(rows)), FEWEST_EXAMPLES), MOST_EXAMPLES)
    table, found = rows[["review", "feature", "mention", "sentence"]].to_numpy(), []
    for row in np.random.default_rng([seed, 10]).permutation(len(rows)):
        review, feature, mention, sentence = table[row]
        example = _framed(sentence, mention, said.get((review, feature), []))
        if example and example[0].count(" ") - mention.count(" ") < max_tokens:
            found.append((row, *example))
            if len(found) == most:
                break
    return pd.DataFrame(found, columns=["row", "sentence", "form", "first", "second"])


def _framed(sentence: str, mention: str, phrases: list[str]) -> tuple[str, int, str, str] | None:
    marked = f" {sentence} ".replace(f" {mention} ", " <feature> ", 1)
    phrases = sorted(phrases, key=len, reverse=True)
    for number, words in enumerate(phrases):
        marked = marked.replace(f" {words} ", f" <{number}> ")
    if not (match := _IN_A_REVIEW.search(marked)):
        return None
    article, verb, first_stress, first, second_stress, second = match.groups()
    used = tuple(phrases[int(number)] for number in (first, second) if number and int(number) < len(phrases))
    if not used:
        return None

    def stressed(stress: str | None, token: str) -> str:
        return token if not stress else f"{'very' if stress in LIKE_VERY else 'really'} {token}"

    framed = f"{article or ''}{mention} {verb} {stressed(first_stress, FIRST)}"
    framed += f" and {stressed(second_stress, SECOND)}" * (len(used) == 2)
    return framed, form_of(used, verb in PLURAL_VERBS, Form.REALLY | Form.VERY), used[0], used[-1]
