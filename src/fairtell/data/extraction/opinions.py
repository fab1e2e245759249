"""A grammar over tag strings that ties each opinion to the noun it is about."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from fairtell.data.extraction.adjectives import (
    COLOURS,
    DEGREES,
    NEGATIONS,
    NOT_OPINIONS,
    OVERALL,
    QUALITIES,
    SHADES,
    UNCERTAIN,
    VERDICTS,
)
from fairtell.data.extraction.clauses import OWN_SUBJECT, Span
from fairtell.data.extraction.retagging import LIKING, PERFORMING, SENSING, TELLING, is_manner
from fairtell.data.extraction.tagging import fold, lexicon
from fairtell.data.extraction.wordlists import BODY_PARTS, word_set

Opinion = tuple[int, str, bool, bool]  # the middle fields of a `Pair`


class Pair(NamedTuple):
    noun: Span
    at: int  # the opinion's last token
    opinion: str
    negated: bool
    adjective: bool  # "the NOUN is OPINION" restates it
    use: str  # "stated": the noun is a subject; "before": the opinion precedes it; "object"; "verb"


_PHRASE = r"[Dd]{0,2}(?:R{0,2}[JAj#UE],?){0,4}"
_ATTACHED = rf"(?:[OPwT](?:{_PHRASE}[NU]{{1,3}}|[idp])|[OP]DNCN){{0,2}}(?:t?I[HE]E?P?)?"
# Each adjective of a predicate. One that leads up to a noun belongs to that noun.
_ITEM = r"R{0,5}[JA](?:(?![JA]{0,3}[NU])|(?=N{1,2}B))"
_LIST = rf"{_ITEM}(?:R?[,CY]{{0,2}}{_ITEM}){{0,7}}"
_NOUNS = re.compile(r"N+")
_VERB = re.compile(r"(?<=[NUidpEHPC])R{0,4}(?:B|HR?b|(?:MR?)?Z|MR?(?:HR?)?b)$")
_MAIN_VERB = re.compile(r"[BZb](?=[RJAD.,CYPE])")
_SUBJECT = re.compile(
    rf"(?<![DdNJAj#OPwT_])(?P<others>(?:D?N{{1,2}},){{0,3}}D?N{{1,2}},?C)?(?P<opening>{_PHRASE})"
    rf"(?P<noun>N{{1,4}})(?P<attached>{_ATTACHED})$"
    rf"|(?<=[NJA])(?P<fresh>D(?:R?[JAj]){{0,2}})(?P<fresh_noun>N{{1,3}})(?:[OP]D?N{{1,2}})?$"
)
_PREDICATE = re.compile(rf"(?P<lead>R{{0,3}}D)?(?P<list>{_LIST})")
_A_SIZE = re.compile(r"R?DR?JN(?!N)")
_ON_THE_SIDE = re.compile(r"PD[JA]N")
_AFTER_PARTICIPLE = re.compile(rf"E[,CY]{{1,2}}(?P<list>{_LIST})")
_AND_NOUN = re.compile(r"C(N{1,2})(?=[.,Y])")
_RELATIVE = re.compile(rf"(?<![DdNJAj#OPT_]){_PHRASE}(?P<noun>N{{1,3}}),?[Wt]B(?P<list>{_LIST})")
_VERBLESS = re.compile(rf"[.,CY]D?(?P<noun>N{{1,2}})(?P<list>{_LIST})(?=[.,CY])")
_JUDGED = re.compile(rf"F{_PHRASE}(?P<noun>N{{1,3}})(?:Tb)?(?P<list>{_LIST})")
_NEXT_OBJECT = r"(?:,C?|C)DN{1,2}(?!N|R?[BHVLMZE]|[POC]D?N+B)"
_LIKED = re.compile(rf"K(?P<objects>{_PHRASE}N{{1,3}}(?:{_NEXT_OBJECT}){{0,3}})(?![NUBTJAZ])")
_SENSED = re.compile(rf"Z(?:[PT]?D)?(?P<list>{_LIST})")
_UP_TO_NOUN = re.compile(r"[RJA][RJA,CY]{0,30}(?<=[JA])N+")
_BEFORE = re.compile(r"(?P<list>(?:R{0,3}[JA](?:,?[CY]|,)?){0,5}R{0,3}[JA])(?P<noun>N{1,3})(?![NU])")
_ADJECTIVE = re.compile(r"(?P<joint>[,CY]*)(?P<adverbs>R*)[JA]")
_MANNER = re.compile(r"R{1,3}(?![RJAE])")
_CLAUSE_START = re.compile(rf"[.?YXS_,C](?:(?<![,C])|(?={OWN_SUBJECT}))")
_NARRATING = frozenset("IpMVvEG")
_LOOK_BACK = 24
_KNOWN = VERDICTS | QUALITIES

_REPORTING = word_set(
    """thought think felt feel found find say know admit agree noticed note mention add believe realized
    discovered remember"""
)
_TOUGH = word_set("easy hard difficult simple fun tough impossible tricky comfortable pleasant")
_UNPUNCTUATED = word_set("isnt arent wasnt werent dont doesnt didnt cant cannot couldnt wont wouldnt havent")
_NOUN_VERDICTS = word_set(
    """highlight letdown disappointment joke nightmare mess disaster delight pleasure treat bargain steal plus
    bonus blast masterpiece gem rip-off ripoff dream breeze chore pain must"""
)
# A noun phrase after one of these, in its clause, is denied, wanted, compared, or not the item's own.
_NOT_DESCRIBING = NEGATIONS | word_set(
    """no without lack lacks lacked lacking missing nothing none instead except want wants wanted wanting need
    needs needed needing prefer preferred ask asked asking request requested require requires required seeking
    looking search would could should might may will can must i'd we'd you'll you'd cannot cant dont didnt
    doesnt isnt wasnt deserve deserves supposed meant try than like near close distance walk surrounded blocks
    nearby minutes wear wore wearing worn pair paired pairs pairing goes bring brought am i'm im you your my
    his her those who people women anyone someone everyone reminds reminded reminiscent used usually normally
    miss ruin ruins ruined fan"""
)
_OWNERS = word_set("my your her his")
_NOT_ITS_OWN = _OWNERS | word_set("no any every")
_SOMEWHERE_ELSE = re.compile(
    r"(?:(?:and|,) \w+ )?(?:(?:are|is|just|right|all|very) )*(?:nearby|near|close|around|across"
    r"|within|next door|down the|in the (?:area|neighbo|vicinity|city)"
    r"|would|could|might|should|wouldn't|is needed|is missing|to be)"
)


class Grammar:
    """The pairs of one review. `words` and `tags` come from `retag`."""

    def __init__(self, words: list[str], tags: str) -> None:
        self.words, self.tags = words, tags

    def pairs(self) -> Iterator[Pair]:
        tags = self.tags
        yield from self._predicated()
        yield from self._verbless()
        if "WB" in tags or "tB" in tags:
            yield from self._relative()
        if "Z" in tags:
            yield from self._sensed()
        for match in _JUDGED.finditer(tags):  # "we found the staff helpful"
            yield from self._said(match, False)
        for match in _LIKED.finditer(tags):  # "I love the fabric"
            yield from self._liked(match)
        for run in _UP_TO_NOUN.finditer(tags):
            if described := _BEFORE.search(tags, run.start(), run.end() + 1):
                yield from self._before(described)

    def _predicated(self) -> Iterator[Pair]:
        """As in "the room was clean" and "the zipper works well"."""
        subjects: list[Span] = []
        said_until = -1
        for main in _MAIN_VERB.finditer(self.tags):
            verb = _VERB.search(self.tags, max(main.start() - 6, 0), main.end())
            if not verb or not (opinions := list(self._predicate(*verb.span()))):
                continue
            start = verb.start()
            if self.tags[start - 1] != "C":
                subjects = self._subjects(start)
            elif self.tags[said_until:start] not in ("C", ",C"):  # "was small and smelled bad"
                continue
            said_until = opinions[-1][0] + 1
            for noun in subjects:
                yield from (Pair(noun, *opinion, "stated") for opinion in opinions)

    def _verbless(self) -> Iterator[Pair]:
        """As in "and the rooms clean"."""
        for match in _VERBLESS.finditer("." + self.tags):
            start, noun = match.start(), (match.start("noun") - 1, match.end("noun") - 1)
            if self.words[start - 1] not in ("or", "nor") and self._is_described(start, start):
                for opinion in self._adjectives(noun[1], match.end() - 1, False):
                    if opinion[1].rpartition(" ")[2] in _KNOWN:
                        yield Pair(noun, *opinion, "stated")

    def _relative(self) -> Iterator[Pair]:
        """As in "a pool, which is tiny". In "they gave us water, which was nice", the giving was nice."""
        for match in _RELATIVE.finditer(self.tags):
            pronoun, verb = self.words[match.start("list") - 2 : match.start("list")]
            if pronoun in ("which", "that") and self._is_described(*match.span("noun")):
                yield from (pair for pair in self._said(match, _negates(verb)) if pair.opinion not in OVERALL)

    def _sensed(self) -> Iterator[Pair]:
        """As in "pours a hazy gold", where the verb names the feature."""
        for match in _SENSED.finditer(self.tags):
            at = match.start()
            verb, subject = self.words[at], self.tags[at - 1]
            is_item = subject in ".,CYid" or (subject in "Np" and verb == "pours")
            if is_item and SENSING.get(verb) == verb:
                for last, opinion, negated, _ in self._adjectives(*match.span("list"), False):
                    yield Pair((at, at + 1), last, opinion, negated, False, "verb")

    def _said(self, match: re.Match[str], negated: bool) -> Iterator[Pair]:
        for opinion in self._adjectives(*match.span("list"), negated):
            yield Pair(match.span("noun"), *opinion, "stated")

    def _subjects(self, verb: int) -> list[Span]:
        words, tags = self.words, self.tags
        match = _SUBJECT.search(tags, self._sentence_start(verb), verb)
        if not match:
            return []
        if match["fresh"]:  # "in the morning the pool was quiet"
            return [] if self._is_personal(*match.span("fresh_noun")) else [match.span("fresh_noun")]
        start, noun = match.start(), match.span("noun")
        before = tags[start - 1]
        # "We loved the bar and the pool was warm" has a subject; "finding the room was hard" has not.
        is_object = before in "GvVEHKFZbB" and words[start - 1] not in _REPORTING
        if is_object and (not match["others"] or before == "G"):
            return []
        if not {"no", "any", "some", "few"}.isdisjoint(words[match.start("opening") : noun[0]]):
            return []
        nouns = [noun]
        # In "we liked the bar, the pool and the staff were kind", the list is no subject.
        listed = before in ".YXStx" or (before in ",C" and tags[start - 2] != "N")
        if match["others"] and listed and (not match["opening"] or "D" in match["others"]):
            nouns[:0] = [other.span() for other in _NOUNS.finditer(tags, *match.span("others"))]
        return [noun for noun in nouns if not self._is_personal(*noun)]

    def _is_personal(self, first: int, last: int) -> bool:
        owners = self.words[max(first - 2, 0) : first]
        return fold(self.words[last - 1]) in BODY_PARTS and not _OWNERS.isdisjoint(owners)

    def _predicate(self, start: int, end: int) -> Iterator[Opinion]:
        words, tags = self.words, self.tags
        group, verb = words[start:end], words[end - 1]
        negated = any(map(_negates, group))
        if not UNCERTAIN.isdisjoint(group):
            return
        match = _PREDICATE.match(tags, end)
        if (modal := tags.find("M", start, end)) >= 0 and not words[modal].startswith(("do", "did")):
            if match and negated and words[modal].startswith(("could", "can")):
                last = end + tags[end : match.end()].replace("A", "J").index("J")
                if _is_graded(words[last]) or words[last - 1] == "more":  # "couldn't be nicer"
                    yield last, " ".join(filter(None, words[modal : last + 1])), False, False
            return
        if tags[end - 1] == "Z":
            yield from self._performance(end - 1, match, negated)
        elif (size := _A_SIZE.match(tags, end)) and words[size.end() - 1] == "size":
            if words[size.end() - 2] in ("good", "nice", "decent", "great", "generous", "reasonable"):
                negated |= any(map(_negates, words[end : size.end()]))
                yield size.end() - 1, f"a {words[size.end() - 2]} size", negated, True
        elif match:
            if match["lead"]:  # "is a deep amber", "is the best"
                negated |= any(map(_negates, words[end : match.end("lead")]))
                word = words[match.end() - 1]
                complete = (word in COLOURS or _is_graded(word)) and tags[match.end()] not in "pGEvVL#j"
                if words[match.end("lead") - 1] not in ("a", "an", "the") or not complete:
                    return
            yield from self._adjectives(*match.span("list"), negated)
        elif side := _ON_THE_SIDE.match(tags, end):
            if words[side.end() - 1] == "side" and words[side.end() - 2] in _KNOWN:
                yield side.end() - 1, words[side.end() - 2], negated, True
        elif (rest := _AFTER_PARTICIPLE.match(tags, end)) and not negated:  # "was included and tasty"
            yield from self._adjectives(*rest.span("list"), False)
        elif verb != ":":
            article = end + (tags[end] == "R")
            if (
                tags[article : article + 2] == "DN"
                and words[article + 1] in _NOUN_VERDICTS
                and tags[article + 2] != "N"
            ):
                negated |= _negates(words[end]) or words[article] == "no"
                yield article + 1, f"a {words[article + 1]}", negated, False

    def _performance(self, at: int, match: re.Match[str] | None, negated: bool) -> Iterator[Opinion]:
        word = self.words[at]
        verb = PERFORMING.get(word) or SENSING.get(word) or TELLING[word]
        if word in TELLING or (negated and verb in ("works", "fits") and self.tags[at + 1] not in "RJADd"):
            yield at, verb, negated, False
        elif match and not match["lead"]:
            for last, opinion, denied, adjective in self._adjectives(*match.span("list"), negated):
                if verb == "feels" and opinion not in ("cheap", "expensive", "good", "great", "nice"):
                    yield last, opinion, denied, adjective
                elif verb not in ("pours", "finishes"):
                    yield last, f"{verb} {opinion}", denied, False
        elif word in PERFORMING and (manner := _MANNER.match(self.tags, at + 1)):
            adverbs = self.words[at + 1 : manner.end()]
            if is_manner(adverbs[-1]):
                yield manner.end() - 1, f"{verb} {adverbs[-1]}", negated or "not" in adverbs, False

    def _adjectives(
        self, start: int, end: int, negated: bool, before_noun: bool = False
    ) -> Iterator[Opinion]:
        """Each member of a list of adjectives."""
        words = self.words
        shade = ""
        for item in _ADJECTIVE.finditer(self.tags, start, end):
            at = item.end() - 1
            word, adverbs = words[at], tuple(words[item.end("joint") : at])
            denied = bool(adverbs) and any(map(_negates, adverbs))
            if item.start() == start:
                negated = negated != denied
            elif denied or "Y" in item["joint"] or "just" in adverbs:
                negated = denied
            elif negated and not shade and {"or", "nor"}.isdisjoint(words[item.start() : end]):
                return  # "not big and clean" may deny either
            if word in SHADES and words[at + 1] in COLOURS and at + 1 < end:
                shade += word + " "
                continue
            (opinion, plain), shade = _worded(adverbs, shade + word, negated), ""
            if opinion and not before_noun:
                at, opinion = self._completed(at, opinion, negated)
            if opinion:
                yield at, opinion, negated, plain

    def _completed(self, at: int, opinion: str, negated: bool) -> tuple[int, str]:
        """A predicate with the words that complete it, or "" if it would mislead without them."""
        words, tags = self.words, self.tags
        word, following = words[at], words[at + 1]
        if following == "enough" and negated:
            return at + 1, f"{opinion} enough"
        if following == "out" and " " in opinion:  # "well laid out"
            return at + 1, f"{opinion} out"
        if following == "to" and opinion in _TOUGH:
            last = at + 2 + (words[at + 3] in ("up", "out", "on"))
            ends = tags[at + 2] not in "DdJAp.," and tags[last + 1] in (
                ".,CYXS" if last > at + 2 else ".,CYXSP"
            )
            return last, " ".join([opinion, *words[at + 1 : last + 1]]) if ends else ""
        misspelt_adverb = tags[at + 1] in "JA" and word not in _KNOWN
        # "is lacking a port", "is inspired by"
        is_verb = (word.endswith("ing") and tags[at + 1] in "Ddp") or (
            word.endswith("ed") and following == "by"
        )
        # "free of charge", "quick to anger"
        unfinished = following == "of" or (
            following == "to" and word not in VERDICTS and "too " not in opinion
        )
        return at, "" if misspelt_adverb or is_verb or unfinished else opinion

    def _sentence_start(self, at: int) -> int:
        earliest = max(at - _LOOK_BACK, 0)
        return max(earliest, self.tags.rfind(".", earliest, at) + 1)

    def _clause_before(self, at: int) -> tuple[list[str], str]:
        start = self._sentence_start(at)
        if start >= at:
            return [], ""
        for boundary in _CLAUSE_START.finditer(self.tags, start, at + 8):
            if boundary.end() <= at:
                start = boundary.end()
        return self.words[start:at], self.tags[start:at]

    def _is_described(self, start: int, end: int) -> bool:
        return self._describes(*self._clause_before(start), end)

    def _describes(self, words: list[str], tags: str, end: int) -> bool:
        """Whether the noun phrase between `words` and `end` is a thing that the item really has."""
        if "," in tags and _NARRATING.isdisjoint(tags):  # a terse list: "no pool, friendly staff"
            cut = tags.rindex(",") + 1
            words, tags = words[cut:], tags[cut:]
        if "K" in tags:  # "I like the", "would recommend the"
            words = [word for word in words[tags.rfind("I") + 1 :] if word != "like"]
        if not _NOT_DESCRIBING.isdisjoint(words) or any(map(_negates, words)):
            return False
        return self.tags[end] == "." or not _SOMEWHERE_ELSE.match(" ".join(self.words[end : end + 7]))

    def _liked(self, match: re.Match[str]) -> Iterator[Pair]:
        at = match.start()
        words, tags = self._clause_before(at)
        if (
            self.words[at + 1] in ("a", "an", "my", "any", "some", "your", "all")
            or "T" in tags[-2:]
            or "W" in tags
        ):
            return
        if self.words[at] == "loves":
            return  # somebody else does
        verb = LIKING.get(self.words[at], self.words[at])
        subject = tags.rfind("I") + 1
        words, tags = words[subject:], tags[subject:]
        modals = [
            word
            for word, tag in zip(words, tags, strict=True)
            if tag in "Mp" and not word.startswith(("do", "did", "i'm"))
        ]
        # "I love beaches" tells of the reviewer.
        generic = "usually" in words or (self.tags[at + 1] not in "Dd" and not self.words[at].endswith("d"))
        if generic or (modals and verb != "recommend") or not UNCERTAIN.isdisjoint(words):
            return
        negated = any(map(_negates, words[-4:]))
        for noun in _NOUNS.finditer(self.tags, *match.span("objects")):
            yield Pair(noun.span(), at, verb, negated, False, "object")

    def _before(self, match: re.Match[str]) -> Iterator[Pair]:
        """As in "a thin white head"."""
        words, tags = self.words, self.tags
        start, noun = match.start(), match.span("noun")
        # In "the bed was soft, great view" only "great" describes the view.
        if tags[start - 1] in "BZbNL" or (tags[start - 1] == "q" and tags[start] == "R"):
            joints = [at for at in range(start, noun[0]) if tags[at] in ",CY"]
            if joints:
                start = joints[-1] + 1
            elif tags[start - 1] in "BZb" and tags[noun[1]] == "B":
                return
        opening = start - (tags[start - 1] in "Dd")
        denied = opening < start and _negates(words[opening - 1]) and tags[opening - 2] in ".,YBq"
        clause, clause_tags = self._clause_before(opening - denied)
        if words[start - 1] in _NOT_ITS_OWN or not self._describes(clause, clause_tags, noun[1]):
            return
        link = words[opening - 1]
        if words[opening] in ("a", "an") and link in ("love", "loves", "like", "enjoy", "appreciate"):
            return  # "I enjoy a good story"
        if words[opening - 2 : opening] == ["one", "of"]:
            return  # "one of the great ales"
        if link in ("as", "for") and words[opening] not in ("the", "its", "their"):
            return  # "good for a cheap hotel"
        if ("have" in clause[-3:] and "I" in clause_tags) or (
            link == "with" and "Z" in clause_tags and "J" in clause_tags[-2:]
        ):
            return  # "I have a long torso", "looks great with tall boots"
        if words[noun[0]] == "size" and (noun[1] - noun[0] > 1 or "B" in clause_tags):
            return  # "a good size room", "the bath was a good size"
        also = _AND_NOUN.match(tags, noun[1]) if opening == start else None  # "good food and service"
        for at, opinion, negated, plain in self._adjectives(start, noun[0], denied, before_noun=True):
            word = words[at]
            if word in ("new", "basic") or (
                not plain and word not in ("best", "worst") and not opinion.startswith("most ")
            ):
                continue  # "a bigger room" is mostly one that the reviewer did not have
            incidental = tags[opening - 1] in "PT" or (
                "I" in clause_tags and (word in COLOURS or {"K", "H"}.isdisjoint(clause_tags))
            )
            if word in VERDICTS or not plain or not incidental:
                yield Pair(noun, at, opinion, negated, plain, "before")
                if also and word in OVERALL and not negated:
                    yield Pair(also.span(1), at, opinion, negated, plain, "before")


@lru_cache(1 << 15)
def _worded(adverbs: tuple[str, ...], adjective: str, negated: bool) -> tuple[str, bool]:
    """An adjective with the adverbs that change its meaning ("" if it is no opinion), and if it is plain."""
    manner = adverbs[-1] if adverbs and is_manner(adverbs[-1]) else ""
    partial = negated and not {"always", "all"}.isdisjoint(adverbs)
    if partial or sum(map(_negates, adverbs)) > 1 or not UNCERTAIN.isdisjoint(adverbs):
        return "", False
    if adjective in NOT_OPINIONS and not (manner and adjective.endswith("ed")):
        return "", False
    if adjective in _KNOWN and manner != "well":
        manner = ""  # "wonderfully soft"
    degree = next((adverb for adverb in reversed(adverbs) if adverb in DEGREES), "")
    plain = not _is_graded(re.split("[ /]", adjective)[0]) and degree not in ("more", "most", "less", "least")
    return " ".join(filter(None, (degree, manner, adjective))), plain


@lru_cache(1 << 14)
def _negates(word: str) -> bool:
    return word in NEGATIONS or word.endswith("n't") or word in _UNPUNCTUATED


def _is_graded(word: str) -> bool:
    penn = lexicon().get(word)
    unlisted = penn is None and word.endswith(("ier", "est"))
    return unlisted or penn in ("JJR", "JJS", "RBR", "RBS")
