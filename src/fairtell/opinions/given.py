"""Claims that come half made: extracted sentences, another reader's table, and claims of format 2."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from fairtell.config import Config
from fairtell.devices.blas import one_blas_thread
from fairtell.errors import FairtellError
from fairtell.opinions.meaning import spelt_words
from fairtell.opinions.prose import LONGEST_PASSAGE, Passage, prose, whole
from fairtell.opinions.reviews import JUDGEMENT, Claim, Clause, about, asserted, claim_of, places
from fairtell.opinions.tagger import Span, Tagged, tag
from fairtell.opinions.words import fold, plain_feature
from fairtell.reading import is_stranger, read_columns
from fairtell.reading.text import excerpt
from fairtell.reading.values import PLACEHOLDER

_SIDES = {
    **dict.fromkeys(("+", "pos", "positive", "pro", "praise"), 1),
    **dict.fromkeys(("-", "neg", "negative", "con", "complaint"), -1),
    **dict.fromkeys(("neu", "neutral", "mixed"), 0),
}
_ASSERTED = 0.1  # the tagger's belief in a word that the source calls an opinion


@one_blas_thread()
def of_sentences(examples: pd.DataFrame) -> list[Claim]:
    """What each sentence says of its own `mention`. An `opinion` counts where the reader finds no other."""
    given = examples["opinion"].fillna("") if "opinion" in examples else [""] * len(examples)
    keys = list(zip(examples["sentence"], examples["mention"], given, strict=True))
    parts = {key: _passage(key[0]) for key in dict.fromkeys(keys)}
    found: dict[tuple[str, str, str], list[Tagged]] = {}
    for (key, part), opinions in zip(parts.items(), tag([p.tokens for p in parts.values()]), strict=True):
        found[key] = list(about(frozenset([plain_feature(key[1])]), part.words, asserted(part, opinions)))
    unread = [key for key in parts if not found[key]]
    for key, one in zip(unread, _tagged([parts[key] for key in unread], [k[2] for k in unread]), strict=True):
        found[key] = asserted(parts[key], [one]) if one and one.confidence > _ASSERTED else []
    return [
        claim_of(row, parts[key], one, None)._replace(mention=key[1])
        for row, key in zip(examples["row"], keys, strict=True)
        for one in found[key]
    ]


@one_blas_thread()
def of_format_2(claims: pd.DataFrame) -> pd.DataFrame:
    """They had no side, and quoted whole sentences. Each stays, and the reader adds what it lacks."""
    parts = [_passage(quote) for quote in claims["quote"]]
    added = []
    for part, one, mention in zip(parts, _tagged(parts, claims["opinion"]), claims["mention"], strict=True):
        if one is None:
            added.append((0, JUDGEMENT, 0.0, ""))
            continue
        named = places(part.words, frozenset([plain_feature(mention)])) or [one.clause]
        _, first, last = min((abs(start - one.opinion[0]), start, end) for start, end in named)
        clause = min(first, one.clause[0]), max(last, one.clause[1])
        added.append(claim_of(0, part, one._replace(clause=clause), None)[4:])
    columns = pd.DataFrame(added, claims.index, Claim._fields[4:])
    return claims.assign(**columns)


@one_blas_thread()
def of_table(rows: pd.DataFrame, config: Config) -> tuple[list[Claim], list[Clause], int]:
    """From --opinions_path, with the number of its opinions that none of `rows` holds."""
    path = Path(config.opinions_path).expanduser()
    table = read_columns(path, config, ("item", "opinion", "polarity"), ("user", "feature", "quote"))
    of_pair = defaultdict(list)
    for row, (user, item) in enumerate(zip(rows["user"], rows["item"], strict=True)):
        of_pair["" if is_stranger(user) else user, item].append(row)
    texts, claims = rows["text"].tolist(), []
    composed = (table[name].str.normalize("NFC") for name in ("feature", "opinion", "polarity", "quote"))
    columns = table["user"], table["item"], *composed
    for number, user, item, feature, opinion, polarity, quote in zip(table.index, *columns, strict=True):
        side = _side(polarity, f"{path}, row {number}")
        if not (words := list(spelt_words(opinion))):
            raise FairtellError(f"{path}, row {number}: the opinion is blank")
        shared = not user or PLACEHOLDER.fullmatch(user) or user == "0"
        theirs = of_pair.get((user, item)) or (of_pair["", item] if shared else [])
        runs = ((row, _run_in(prose(texts[row]), quote)) for row in reversed(theirs))
        if found := next(((row, run) for row, run in runs if run or not quote), None):
            negated = len(words) > 1 and words[0] == "not" and words[1] != "enough"
            said = " ".join(spelt_words(feature.replace("_", " "))), " ".join(words[negated:]), negated
            claims.append(Claim(found[0], *said, side, JUDGEMENT, 0.0, found[1]))
    claims.sort(key=lambda claim: claim.row)
    parts, clauses = [_passage(claim.quote) for claim in claims], []
    for at, one in enumerate(_tagged(parts, [claim.opinion for claim in claims])):
        claim, words = claims[at], [word for word in parts[at].words if word[-1].isalnum()]
        if one and one.clause[1] - one.clause[0] >= len(words):  # the quote is that clause and no more
            claims[at] = claim._replace(alone=round(one.alone, 2))
        for first, last in places(words, frozenset([plain_feature(claim.mention)]))[:1]:
            kept = words[max(last - config.seq_max_len, 0) :][: config.seq_max_len]
            clauses.append(Clause(claim.row, " ".join(words[first:last]), " ".join(kept), False, False))
    return claims, clauses, len(table) - len(claims)


def _side(polarity: str, place: str) -> int:
    try:
        number = float(_SIDES.get(polarity.lower(), polarity.replace("−", "-")))
    except ValueError:
        number = float("nan")
    if not -1 <= number <= 1:
        raise FairtellError(
            f"{place}: the polarity '{excerpt(polarity)}' is not positive, negative, neutral, or -1 to 1"
        )
    return (number > 0) - (number < 0)


def _run_in(text: str, quote: str) -> str:
    """The review's own characters, whatever the case, the spacing and the marks round the quote."""
    pattern = r"\W+".join(map(re.escape, re.findall(r"\w+", quote)))
    found = pattern and re.search(rf"(?<!\w){pattern}(?!\w)", unicodedata.normalize("NFC", text), re.I)
    return " ".join(found[0].split()) if found else ""


def _passage(text: str) -> Passage:
    own, spans, tokens, words = whole(prose(text))
    kept = slice(2 * LONGEST_PASSAGE)
    return Passage(own, spans[kept], tokens[kept], words[kept])


def _tagged(parts: list[Passage], opinions: Iterable[str]) -> list[Tagged | None]:
    """The reader's view of each passage's given opinion, if the passage has its words."""
    spans = {at: span for at, said in enumerate(opinions) if (span := _place(parts[at].words, said))}
    found = dict(zip(spans, tag([parts[at].tokens for at in spans], list(spans.values())), strict=True))
    return [found[at][0] if at in found else None for at in range(len(parts))]


def _place(words: list[str], opinion: str) -> Span | None:
    """Of all its words, or else of its last, in any inflection: "love" stands for "loved"."""
    wanted = whole(opinion).words
    for at in range(len(words) if wanted else 0):
        if words[at : at + len(wanted)] == wanted:
            return at, at + len(wanted)
    alike = (at for at, word in enumerate(words) if wanted and word.startswith(fold(wanted[-1])))
    return next(((at, at + 1) for at in alike), None)
