"""Finer word classes for claims than training sentences need.

New letters: Z a verb of performance ("runs"), F a verb of judging ("found"), _ not asserted.
"""

import re
from functools import lru_cache

from fairtell.data.extraction.adjectives import COLOURS, INTENSIFIERS, QUALITIES, VERDICTS
from fairtell.data.extraction.tagging import fold, word_tag
from fairtell.data.extraction.wordlists import COMPOUNDS, word_set


def _forms(verbs: str) -> dict[str, str]:
    """From "runs/run/ran", each form with the first as its standard one."""
    return {form: forms.split("/")[0] for forms in verbs.split() for form in forms.split("/")}


PERFORMING = _forms(
    """runs/run/ran works/work/worked fits/fit/fitted performs/perform/performed drapes/drape/draped
    hangs/hang/hung washes/washed plays/played flows/flow/flowed"""
)
SENSING = _forms(
    """looks/look/looked tastes/taste/tasted smells/smell/smelled/smelt sounds/sound/sounded feels/feel/felt
    pours/poured finishes/finished"""
)
# Verbs that are an opinion by themselves.
TELLING = _forms(
    """sucks/suck/sucked stinks/stink/stank rocks/rocked leaks/leaked crashes/crashed broke shrank/shrunk
    disappoints/disappointed shines/shone itches/itched"""
)
LIKING = _forms(
    """love/loved/loves like/liked enjoy/enjoyed hate/hated dislike/disliked adore/adored
    appreciate/appreciated recommend"""
)
_FEELING = word_set("pleased impressed happy satisfied disappointed unhappy unimpressed thrilled delighted")

# Runs of words that act as one: their tags, and the word that they amount to.
_PHRASES = {
    phrase: (tag, meaning)
    for tag, meaning, phrases in (
        ("R", "not", "far from|less than|anything but|no longer|by no means|nowhere near|no where near"),
        (
            "R",
            "very",
            "a bit|a little|a little bit|a tad|a lot|a touch|at all|more than|nothing but|nothing short of"
            "|not only|not just|of course|in general|as always"
            "|as well|for the most part|at least|in particular",
        ),
        ("B", "is", "turned out to be|turns out to be|struck me as|strikes me as|proved to be|tends to be"),
        (
            "B",
            "is",
            "tend to be|seems to be|seem to be|seemed to be|appears to be|appeared to be|continues to be",
        ),
        ("x", "and", "best of all|worst of all|first of all|all in all|on the whole|to be fair|to be honest"),
        ("x", "and", "once again|as promised|as expected|i am afraid|too bad|good thing|long story short"),
    )
    for phrase in phrases.split("|")
}
_ADJECTIVE_PHRASES = frozenset(
    ["top notch", "first rate", "first class", "second rate", "run down", "worn out", "old fashioned",
     "above average", "below average", "sub par", "user friendly", "laid back", "see through", "over priced",
     "good value", "good quality", "high quality", "poor quality", "low quality", "brand new", "spot on"]
)  # fmt: skip
_WHOLES = word_set("all most both each")
_SECOND_HALVES = word_set("paced bodied lasting sized looking priced tasting fitting mannered")
_ACTIVITIES = word_set(
    """parking lighting lining lacing writing acting pacing setting ending seating bedding building heating
    housekeeping stitching sizing styling detailing pricing packaging plumbing dining shopping platforming"""
)
_SIMPLE = {
    **dict.fromkeys(word_set("n't neither downright"), "R"),
    **dict.fromkeys(word_set("proved proves appears"), "B"),
    **dict.fromkeys(word_set("found find finds consider considered call thought think"), "F"),
    **dict.fromkeys(word_set("itself themselves alone"), "R"),
    **dict.fromkeys(word_set("btw imo imho lol tho aswell"), "x"),
    **dict.fromkeys(_ACTIVITIES, "N"),
}
_ADJECTIVES = VERDICTS | QUALITIES | COLOURS
# For each first word of a fixed phrase, the words that may follow it.
_FOLLOWERS: dict[str, set[str]] = {word: {"of"} for word in (*_WHOLES, "kind", "sort")}
for _phrase in (*_PHRASES, *_ADJECTIVE_PHRASES, *COMPOUNDS):
    _first, _second = _phrase.split()[:2]
    _FOLLOWERS.setdefault(_first, set()).update((_second, _second + "s"))
_WATCHED = frozenset().union(
    _SECOND_HALVES,
    _SIMPLE,
    _ADJECTIVES,
    _FEELING,
    PERFORMING,
    SENSING,
    TELLING,
    LIKING,
    ["all", "both", ":", "-", "as", "no"],
)
_NOTICED = _WATCHED.union(_FOLLOWERS)
# "The staff, however, were rude"
_INTERRUPTION = re.compile(r"(?<=N),(?:X|R|XR?[JA]),(?=B)")
_PARTICIPLE = re.compile(r"(?<=R)[EG]")


def retag(words: list[str], tags: str) -> tuple[list[str], str]:
    """Words with fixed phrases reduced to their meaning ("" for the rest of one), and their tags."""
    words, new = [*words, ".", "."], [*tags, ".", "."]  # so index -1 is a sentence end too
    for at in [at for at, word in enumerate(words) if word in _NOTICED]:
        word = words[at]
        joined = words[at + 1] in _FOLLOWERS.get(word, ()) and _join(words, new, at)
        if not joined and word in _WATCHED:
            new[at] = _class_of(words, new, at)
    for participle in _PARTICIPLE.finditer("".join(new)):
        at = participle.start()
        graded = words[at - 1] in ("very", "too", "quite", "extremely") or (
            new[at] == "E" and is_manner(words[at - 1])
        )
        if graded and new[at + 1] not in "Ddpi" and new[at - 2] not in "Ii":
            new[at] = "A"
    return words, _INTERRUPTION.sub(lambda match: "R" * len(match[0]), "".join(new))


@lru_cache(1 << 12)
def is_manner(adverb: str) -> bool:
    """Whether an adverb passes a verdict, as in "well appointed" or "poorly designed"."""
    stems = {adverb[:-2], adverb[:-1] + "e", adverb[:-3] + "y"} if adverb.endswith("ly") else set()
    judged = adverb in (
        "well",
        "badly",
        "tastefully",
        "centrally",
        "newly",
        "recently",
        "reasonably",
        "smoothly",
    )
    return judged or (adverb not in INTENSIFIERS and not stems.isdisjoint(VERDICTS))


def _join(words: list[str], tags: list[str], at: int) -> bool:
    word, following = words[at], words[at + 1]
    for size in (4, 3, 2):
        tag, meaning = _PHRASES.get(" ".join(words[at : at + size]), ("", ""))
        if (
            tag
            and not (word == "a" and tags[at + size] in "NO")
            and not (word == "too" and tags[at - 1] in "RB")
        ):
            words[at : at + size] = [""] * (size - 1) + [meaning]
            tags[at : at + size] = ("x" if tag == "x" else "R") * (size - 1) + tag
            return True
    pair = f"{word} {following}"
    if pair in ("kind of", "sort of") and tags[at - 1] in "BRL":
        words[at : at + 2], tags[at : at + 2] = ["", "very"], "RR"
    elif following == "of" and word in _WHOLES and tags[at - 1] in ".,CYXSt" and tags[at + 2] == "D":
        tags[at : at + 2] = "xx"  # "most of the rooms" are the rooms
    elif pair in _ADJECTIVE_PHRASES and (
        tags[at + 2] == "N" or _follows_verb(tags, at) or tags[at + 1] != "N"
    ):
        words[at : at + 2], tags[at : at + 2] = ["", pair], "RJ"
    elif f"{word} {fold(following)}" in COMPOUNDS:
        tags[at : at + 2] = "NN"
        return True
    else:
        return False
    return True


def _follows_verb(tags: list[str], at: int) -> bool:
    return tags[at - 1] == "B" or (tags[at - 1] == "R" and tags[at - 2] in "BR")


def _class_of(words: list[str], tags: list[str], at: int) -> str:
    word, tag, before, after = words[at], tags[at], tags[at - 1], tags[at + 1]
    if word in _FEELING and words[at + 1] in ("with", "by", "in", "at"):
        words[at : at + 2], tags[at + 1] = ["", f"{word} {words[at + 1]}"], "K"
        return "R"
    if word in _SECOND_HALVES and (before in "JA" or words[at - 1] == "full"):  # "fast paced"
        words[at - 1 : at + 1], tags[at - 1] = ["", f"{words[at - 1]} {word}"], "R"
        return "A"
    if word in LIKING:
        subject = before in "IM" or (before == "R" and tags[at - 2] in "IMR.")
        return "K" if word not in ("like", "recommend") or subject else tag
    if word in _SIMPLE:
        keeps = (word in _ACTIVITIES and after in "Ddpi") or (_SIMPLE[word] == "F" and before in "DJA")
        return tag if keeps else _SIMPLE[word]
    if word in PERFORMING or word in SENSING or word in TELLING:
        described = before in "DJAjOPw" or (before == "d" and word[-1] not in "sd") or after == "B"
        if described and word_tag(word) != "E" and tag != "B":
            return "N"
        if word in TELLING:
            return "Z" if before in "NRM" and after in ".,CYXSR" else tag
        if before in "MT" or after in "RJAS" or words[at + 1] in _ADJECTIVES or word in ("pours", "poured"):
            return "Z"
        return "Z" if tag == "B" else tag
    if word in _ADJECTIVES:
        if word in ("pretty", "kind") and (after in "JAREGO" or words[at + 1] in _ADJECTIVES):
            return tag
        if (before in "IMT" and after in "Ddpi") or (before == "D" and after not in "NJA,CY" and tag != "J"):
            return "N" if before == "D" else "v"
        if tag == "N" and after == "B":
            return tag
        return "J" if word in VERDICTS else "A"
    if word in ("all", "both", "as") and before in "BR" and after in "RJA":
        return "R"
    if word == "no" and before == "B" and words[at + 1] in ("good", "fun"):
        words[at] = "not"
        return "R"
    if word in (":", "-") and before in "NL" and tags[at - 2] == "." and (word == ":" or after in "RJA"):
        tags[at - 1] = "N"
        return "B"
    return tag
