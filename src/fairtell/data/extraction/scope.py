"""The stretches of a review that its writer does not assert of the item.

A cue word opens a stretch, and its rule says how far the stretch reaches.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from fairtell.data.extraction.clauses import OWN_SUBJECT
from fairtell.data.extraction.tokens import IRONY

_WORDS_BEFORE, _WORDS_AFTER = 5, 8
# Keeps the work linear on text without punctuation.
_MAX_REACH = 80


class Unasserted(NamedTuple):
    start: int
    end: int
    cue: int | None  # a sentence that holds this token keeps its qualifier; with None, none does


class _Rule(NamedTuple):
    cues: str
    back: re.Pattern[str] | None  # over the reversed tags before the cue: where the stretch starts
    ahead: re.Pattern[str]  # over the tags after the cue: where it ends
    when: str = ""  # patterns over "the words before @ the words after"
    unless: str = ""
    elsewhere: bool = False  # not of this item even when the cue is quoted with it


_SENTENCE = re.compile(r"[.?]")
_WORD = re.compile(r"[^.]")
_CONTRAST = re.compile(r"[.?]|Y(?!R{0,3}(?:[JA](?!N)|N[C,]))")  # "soft but firm" is no turn
_CLAUSE = re.compile(rf"[.?YXS]|(?:,C?|C)(?={OWN_SUBJECT})")
_COMMA = re.compile(r"[.?YX,]")
_ASIDE = re.compile(rf"[.?Y]|,(?={OWN_SUBJECT}|R?[BH])")
_BACK_TO_STOP = re.compile(r"(?<=.)[.?]")
_BACK_TO_CLAUSE = re.compile(r"[.?YXS]|^C|(?<=.)[,C](?![JA])|(?<=[DIiq])[,C]")

_NOT = r"(?:not|never|\w*n't|cannot|cant|dont|didnt|doesnt|wouldnt|couldnt|isnt|hardly|nobody|no one|nor)"
_SAYING = "says said saying tell tells told telling claim claims claimed claiming mention mentioned state"
_OTHERS = (
    r"\b(?:they|he|she|some|others|many|people|everyone|everybody|someone|you|reviewers?|reviews?|friends?"
    r"|guests|critics|website|site|ads?|brochure|description|label|listing)"
)
_OCCASION = (
    r"(?:\w+ )?(?:time|night|day|morning|evening|week|weekend|month|year|minute|hour|visit|stay|trip|floor"
    r"|sip|taste|impression|glance|sight|thing|point|note|class|rate|person|place|few|couple|two|half|level"
    r"|side|hand|end|guest|people|review|reviewer|word|playthrough|reason|plus|bonus|wash"
    r"|problem|issue|room|mission)s?\b"
)
_IN_ANOTHER = r"\b(?:at|in|of|from|on) (?:(?:the|our|my|an?|their|its|some|most|many) )?@"

_RULES = [
    # Conditions and questions.
    _Rule("if unless", _BACK_TO_CLAUSE, _CONTRAST, unless=r"even @|@ (?:a (?:bit|little|tad)|not|somewhat)"),
    _Rule("provided providing assuming", _BACK_TO_CLAUSE, _CONTRAST, r"(?:^|[.,] )@ (?:that|the|you)"),
    _Rule("long", _BACK_TO_CLAUSE, _CONTRAST, r"(?:as|so) @ as (?:the|you|it)"),
    _Rule(
        "had were should",
        None,
        _CONTRAST,
        r"(?:^|[.!] )@ (?:the|it|you|they|there|i|we) (?:\w+ )?(?:been|not)",
    ),
    _Rule("if whether until whose where", None, _ASIDE),
    _Rule("when whenever once", None, _ASIDE, r"@ (?:the|your|their) (?:\w+ ){1,2}(?:is|are)\b"),
    _Rule("case", None, _CONTRAST, r"\bin @"),
    _Rule("?", _BACK_TO_STOP, re.compile("")),
    _Rule(
        "is are was were isn't aren't",
        None,
        _SENTENCE,
        r"(?:^|[.!?] |why )@ (?:the|their|there|it) \w+ \w",
        r"@ the (?:best|worst|most|only|perfect)",
    ),
    # Wishes and expectations.
    _Rule(
        "wish wishes wished wishing hope hopes hoped hoping hopefully expect expects expected expecting "
        "assume assumed imagine imagined suppose supposing pretend dreamed dreamt anticipated "
        "anticipating ideally figured",
        None,
        _CONTRAST,
        unless=r"\b(?:as|than|what|everything|all) (?:\w+ ){0,3}@|@ [.,!]",
    ),
    _Rule(
        "sure ensure", None, _CONTRAST, r"(?:make|makes|making|be) @|@ (?:that )?(?:the|your) \w+ (?:is|are)"
    ),
    _Rule(
        "should would could might wouldn't", None, _CONTRAST, r"@ (?:be|have been) (?:\w+ ){1,2}(?:if|to)\b"
    ),
    _Rule("first", None, _CONTRAST, r"\bat @"),
    _Rule("give forget", None, _CLAUSE, r"(?:^|[.!,] |just |can )@ (?:me|us|about|an?)\b"),
    _Rule("all", _BACK_TO_CLAUSE, _COMMA, r"\b(?:is|was) @ (?:i|we) (?:ask|want)"),
    _Rule("thought", None, _CONTRAST, r"@ .* (?:but|until) (?:it|they) (?:was|were|is|are|turned)"),
    # Hearsay.
    _Rule("believe", None, _CONTRAST, r"\b(?:hard|led|difficult|you|us) (?:to )?@"),
    _Rule("impression boasts boast", None, _CONTRAST, r"@ that\b"),
    _Rule(
        f"{_SAYING} states stated heard hear read promise promised promises advertise advertised "
        "advertises assured insisted swore warned reported "
        "reports rumor rumour informed suggested suggests raved wrote",
        None,
        _CONTRAST,
        unless=r"\b(?:that|having|being|to|must) @|\bas (?:\w+ ){0,4}@|@ [.!]",
    ),
    _Rule(
        "say", None, _CONTRAST, unless=r"\b(?:to|must|gotta|i|we|i'd|i'll|let's|let me) (?:\w+ ){0,2}@|@ [.!]"
    ),
    _Rule(
        "say says said claim claims told hear heard",
        _BACK_TO_STOP,
        _COMMA,
        r"(?:,|or so) (?:\w+'?\w* ){1,3}@ (?:us |me )?[.!,]",
        r"must @|to @|that @|i'd @|(?:would|should) @",
    ),
    _Rule(
        "think thinks thought believe believes feel find found call complain complained",
        None,
        _CONTRAST,
        rf"{_OTHERS} (?:\w+ ){{0,2}}@",
    ),
    _Rule("paper theory", _BACK_TO_CLAUSE, _CONTRAST, r"\b(?:on|in) @"),
    _Rule("according", _BACK_TO_CLAUSE, _CONTRAST),
    _Rule("supposedly allegedly reportedly apparently so-called", None, _CONTRAST),
    _Rule(
        "photo photos picture pictures pics website brochure online model trailer screenshots",
        _BACK_TO_CLAUSE,
        _COMMA,
        r"\blook\w* (?:\w+ ){1,2}(?:(?:in|on|from) (?:the |their )?)?@",
        r"\b(?:like|as|than)\b",
    ),
    _Rule(
        "photo photos picture pictures website brochure ad",
        None,
        _CONTRAST,
        r"@ (?:\w+ )?(?:show|make|made|suggest|boast)|(?:^|[.,] )(?:in|on|from) the @",
    ),
    # Doubt, and negation from outside the clause.
    _Rule(
        "doubt doubted doubtful unsure wonder wondered wondering suspect guess deny disagree",
        None,
        _CONTRAST,
        unless=r"(?:no|without|without a) @|@ [.,!]",
    ),
    _Rule("maybe perhaps possibly probably presumably", None, _COMMA),
    _Rule("maybe perhaps possibly probably presumably", None, _CONTRAST, r"(?:^|[.!] )@"),
    _Rule(
        "say saying said think mean means believe call find found feel claim consider agree "
        "sure certain convinced true pretend know remember recall tell describe case seem guarantee",
        None,
        _CONTRAST,
        rf"\b{_NOT} (?:\w+ ){{0,3}}@",
        r"@ (?:enough|[.,!])",
    ),
    _Rule("say", None, _CONTRAST, r"\b(?:hard|difficult|wrong|lie|lying|stretch|unfair|like|love|able) to @"),
    _Rule("untrue false myth lie", None, _CONTRAST, r"@ (?:that|to say)\b"),
    _Rule("way", None, _CONTRAST, r"\bno @ (?:the|that|is|was)\b"),
    _Rule(
        "that like because",
        None,
        _CONTRAST,
        r"\b(?:not|it isn't|it wasn't) @ (?:the|this|these|their|our|my|it|they)\b",
        r"(?:do|does|did|would|will) not @",
    ),
    _Rule("though", None, _CONTRAST, r"\bas @"),
    _Rule("not", None, _CLAUSE, r"@ (?:all|every|everything|many|one|a single)\b"),
    _Rule("any", None, _CLAUSE, r"\b(?:hardly|barely|scarcely) @", elsewhere=True),
    _Rule("none neither nor", None, _CLAUSE, r"@ (?:of|the|was|were|is|are)\b|(?:^|[.,] )@"),
    _Rule("never rarely seldom", None, _CLAUSE, r"@ (?:was|were|is|are) "),
    # Irony.
    _Rule(IRONY, _BACK_TO_STOP, _SENTENCE, elsewhere=True),
    _Rule("not", re.compile(r"(?<=[^.,])[.?]"), _COMMA, r"[.,!-] @ (?:really )?(?:[.!]|$)", elsewhere=True),
    _Rule(
        "kidding right",
        re.compile(r"(?<=[^.,]{2})[.?]"),
        _COMMA,
        r"[.,!-] (?:just|yeah|yeah ,) @ (?:[.!]|$)",
        elsewhere=True,
    ),
    _Rule("much", None, _CLAUSE, r"(?:^|[.!,] )so @ for\b"),
    _Rule("said", re.compile(r"(?<=[^.,])[.?]"), _COMMA, r"@ (?:no one|nobody)\b", elsewhere=True),
    # Other products, and this one as it no longer is.
    _Rule("sequel", None, _CLAUSE, r"\b(?:the|its) @ (?:has|had)\b|\bin the @", elsewhere=True),
    _Rule("sequel's year's", None, _CLAUSE, r"\b(?:the|last) @", elsewhere=True),
    _Rule(
        "last before previously earlier",
        _BACK_TO_CLAUSE,
        _CLAUSE,
        r"\w (?:we|i) (?:had|stayed|bought|played|owned|tried) (?:at |in )?@ (?:\w+ )?(?:has|had|was|is)",
        elsewhere=True,
    ),
    _Rule("before", _BACK_TO_CLAUSE, _COMMA, r"@ the (?:renovation|update|patch|redesign|change)"),
    _Rule(
        "instead", None, _CONTRAST, r"\b(?:go|try|get|buy|book|stay|play) (?:\w+ ){1,4}@ ,", elsewhere=True
    ),
    _Rule("road street", None, _CLAUSE, r"\b(?:down|across|up) the @ (?:has|had|offers)\b", elsewhere=True),
    _Rule(
        "stayed been",
        None,
        _CLAUSE,
        r"\b(?:have|i've|we've) @ (?:in|at|to) (?:many |some )?\w+s\b",
        elsewhere=True,
    ),
    _Rule("unlike compared versus vs", None, _ASIDE, elsewhere=True),
    *(
        rule
        for cues, when, unless in (
            (
                "previous prior former earlier other sister competing rival",
                "",
                rf"@ (?:than|to|{_OCCASION}|[.,!])|each @",
            ),
            ("first last original next second", r"\b(?:the|our|my|their) @", rf"@ (?:{_OCCASION}|[.,!])"),
            ("old older usual", r"\b(?:our|my) @", rf"@ {_OCCASION}"),
            (
                "predecessor predecessors predecessor's prequel competitor competitors original's",
                "",
                "",
            ),
        )
        for rule in (
            _Rule(cues, None, _CLAUSE, when, unless, True),
            _Rule(
                cues,
                _BACK_TO_CLAUSE,
                _CONTRAST,
                rf"(?:^|[.,!] )(?:(?:the|our|my) )?(?:\w+ ){{0,2}}?{_IN_ANOTHER}",
                unless + r"|\bone of" * bool(unless),
                True,
            ),
        )
    ),
    _Rule(
        "another", None, _CLAUSE, r"\b(?:at|in|to|from) @|@ \w+ (?:has|had|with)\b", rf"@ {_OCCASION}", True
    ),
    _Rule("original", None, _CONTRAST, r"\bin the @ ,", elsewhere=True),
    _Rule("elsewhere", _BACK_TO_CLAUSE, _CLAUSE, elsewhere=True),
    _Rule("door", _BACK_TO_CLAUSE, _CLAUSE, r"\bnext @ (?:has|had|is|was|were|are)\b", elsewhere=True),
]
_BY_CUE: dict[str, list[tuple[_Rule, re.Pattern[str], re.Pattern[str] | None]]] = defaultdict(list)
for _rule in _RULES:
    for _cue in _rule.cues.split():
        _BY_CUE[_cue].append(
            (_rule, re.compile(_rule.when), re.compile(_rule.unless) if _rule.unless else None)
        )

_PRONOUNS = frozenset(["it", "its", "it's", "their", "they"])
_OPENS_SENTENCE = re.compile(r"(?:^|[.?])P?D?$")


def unasserted(words: list[str], tags: str) -> Iterator[Unasserted]:
    for at in [at for at, word in enumerate(words) if word in _BY_CUE]:
        if at and tags[at] == "B" and tags[at - 1] in "NUiIde":
            continue  # the commonest cue by far, and after a subject it opens no question
        before, after = words[max(at - _WORDS_BEFORE, 0) : at], words[at + 1 : at + 1 + _WORDS_AFTER]
        context = " ".join([*before, "@", *after])
        for rule, when, unless in _BY_CUE[words[at]]:
            if not when.search(context) or (unless and unless.search(context)):
                continue
            start = at
            if rule.back:
                behind = tags[max(at - _MAX_REACH, 0) : at][::-1]
                opening = rule.back.search(behind)
                start -= opening.start() if opening else len(behind)
            end = _reach(rule.ahead, tags, at + 1)
            if words[at] == IRONY and tags[at - 1] == ".":
                end = at + 1  # the mark follows its sentence
            elif rule.elsewhere and _OPENS_SENTENCE.search(tags[max(at - 3, 0) : at].rjust(3, ".")):
                # "Our last hotel was better, and the pool was warm. It had a lovely bar."
                end = end if rule.ahead is _ASIDE else _reach(_CONTRAST, tags, end)
                following = _reach(_WORD, tags, end)
                if following > end and _PRONOUNS.intersection(words[following : following + 1]):
                    end = _reach(_CONTRAST, tags, following)
            yield Unasserted(start, end, None if rule.elsewhere else at)


def _reach(ending: re.Pattern[str], tags: str, start: int) -> int:
    limit = min(start + _MAX_REACH, len(tags))
    found = ending.search(tags, start, limit)
    return found.start() if found else limit
