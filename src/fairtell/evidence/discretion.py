"""Which of a stranger's words may be shown to a customer, or stored in a bundle."""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import takewhile

import pandas as pd

from fairtell.data.catalog import COPY_WORD, OPINION_WORDS, SPECIAL_WORDS, UNK, Catalog
from fairtell.data.prepared import Prepared
from fairtell.opinions.words import fold, lexicon, shipped
from fairtell.reading.values import may_be_stranger

WITHHELD = "(withheld)"
SHARED_BY = 3  # a word that fewer reviewers use may give one of them away
EVERYDAY_WORDS = 6_000  # the commonest of the reader's corpora; in a small log, nearly every word is rare

_ANYWHERE = "fuck|shit(?!ake)|bitch|nigg(?:a|er)|asshole|arsehole|douche|whore"
_SWEARING = (
    r"(?:bull)?crap\w*|(?:god)?damn\w*|piss\w*|retard(?:s|ed)?|(?:dumb|jack|bad|kick)?(?:ass|asses|assed|arse)"
    r"|bastards?|cunts?|dick(?:s|heads?)?|cocks?|twats?|wank\w*|slut\w*|fag(?:s|gots?)?|tits|pussy|bollocks|turds?"
    r"|f[uc]?c?k(?:ing?|ed)|wtf|stfu|af"
)
_MASKED = r"\b[a-z]{1,2}[*#]{2,}|\b[a-z]{1,2}[*#@$]+[a-z]|♥{3}"  # some sites print hearts for swearing
_CONTACTS = r"https?://|www\.|@\w|\w\.(?:com|org|net)\b|(?:\d[ .()-]{0,2}){5}|(?<![$£€\d.,])\d{3}"
# These are private however many reviewers write them.
_PERSONAL = (
    r"(?:grand)?(?:daughter|son|mother|father|mom|mum|dad)s?|wife|husband|hubby|(?:girl|boy)friend|fianc\w+"
    r"|(?:sister|brother|aunt|uncle|niece|nephew|cousin|grand[mp]a)s?|(?:back|neck|knee|joint) pain"
    r"|(?:my|our) (?:\w+ )?(?:kids?|child\w*|baby|partner|doctor|condition|treatment)"
    r"|(?:my|our) \w+[ -](?:year|yr|month)s?[ -]olds?"
    r"|pregnan\w+|cancer|chemo\w*|diabet\w+|c(?:o)?eliac|surgery|disease|disorder|diagnos\w+|medication|illness"
    r"|autis\w+|asthma\w*|arthritis|anxiety|depression|disab\w+|intoleran\w+|divorce\w*|funeral"
    r"|blood (?:pressure|sugar)|cholesterol|migraines?|insomnia|reflux|eczema|heart (?:condition|problem)s?"
    r"|allergic(?! reaction)|(?:room|table|seat|flat|apartment) (?:number |no\.? |#)?\d+"
)
_UNFIT = re.compile(
    rf"{_ANYWHERE}|\b(?:{_SWEARING}|{_PERSONAL})\b|{_MASKED}|{_CONTACTS}|[^\x00-\u024f\u2010-\u20bf]"
)
# Given names that are everyday words too, where no "the" or the like comes before them.
_NAMED = re.compile(
    r"(?:^|\b(?:waiter|waitress|server|manager|host|hostess|owner|driver|guide|nurse|doctor|named|called) )"
    r"(?:bill|mark|rose|grace|will|frank|jack|bob|rob|pat|sue|dawn|joy|may|april|june|ray|max|nick|chuck|art"
    r"|hope|faith|penny|don|drew|grant|lance|miles|victor|carol|holly|amber|robin|sandy|summer|autumn|crystal)"
    r"(?: \w+| (?:at|in|on|from|behind)(?: \w+){1,4})? (?:was|is|were|seemed|made|gave|helped)\b"
)
_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)?")
# What follows is the writer's own, or their circumstances.
_OWN = re.compile(r"my|our|his|her|after|during|following|despite|since|post|am|i'm")
# What an item is good for, or did away with, is most often the writer's own need.
_NEED = re.compile(
    r"\b(?:for|against|(?:help|work)(?:s|ed)?(?: \w+)? (?:with|on)|(?:cur|reliev|eas|sooth)e[sd]|heal(?:s|ed)"
    r"|clear(?:s|ed) up|rid of) ((?:\w+ ){0,3}\w+)"
)
_ORDINARY = re.compile(
    r"(?:spring|summer|fall|autumn|winter|season|weather|time|morning|afternoon|evening|weekend|holiday|vacation"
    r"|occasion|event|part(?:y|ie)|wedding|work|office|business|leisure|trip|travel+(?:er)?|tourist|visit|stay"
    r"|city|beach|gym|breakfast|lunch|dinner|dessert|snack|famil(?:y|ie)|kid|adult|guest|everyone|anyone"
    r"|everything|price|money|value|size|area|location|parking|convenience|part|bab(?:y|ie)|infant|toddler"
    r"|cost|rate|quality|room|hotel|child(?:ren)?|teen|pet|dog|cat)s?"
)
_FEELS = re.compile(r"(?:love|like|hate|adore)[sd]|enjoy(?:s|ed)|sa(?:ys|id)")
_PERSON = re.compile(r"\b(?:i|me|my|we|us|our|s?he|him|his|her|someone|people who|as an?)\b", re.I)
# What was done to a person ("where I was treated") is their story, unless it is how the item left them.
_UNDERGONE = re.compile(
    r"\b(?:i|we|s?he)(?:'m|'ve| am| was| were| got| ha(?:d|ve)| be(?:en|ing)| \w+ly)+ (\w+ed)\b"
)
_IMPRESSION = re.compile(
    "(?:un|dis|under|over)?(?:impress|pleas|satisfi|surpris|appoint|whelm|amaz|delight|thrill|excit|hook|addict"
    "|obsess|shock|annoy|frustrat|expect|lov|lik|enjoy|appreciat|tri|tast|us|stay|visit|greet|welcom"
    "|upgrad|charg|offer|want|need|hop|notic|order|purchas|play|bor|relax|recommend"
    "|experienc|encounter|sampl|own|book)ed"
)
_SUBJECTS, _IN_A_PHRASE = ("i", "we", "he", "she", "they", "you"), ("NN", "JJ", "RB", "DT")
_OF_THE_ITEM = ("the", "this", "these", "their", "its")  # in a clause on a person, only such nouns surely are
# Someone who served the writer. One reviewer may say how they behaved, and nothing else about them.
_SERVER = re.compile(
    r"\b(?:staff|employee|worker|wait(?:er|ress)|server|cashier|clerk|manager|owner|host(?:ess)?|maid|cleaner"
    r"|(?:reception|styl|therap|dent|pharmac)ist|bartender|barista|chef|driver|guide|guard|agent|assistant"
    r"|attendant|concierge|porter|nurse|doctor|seller|guy|girl|lad(?:y|ie)|person|people|s?he"
    r"|(?:door|bell|bar|gentle|sales|wo)?m[ae]n)s?\b",
    re.I,
)
_CONDUCT = re.compile(
    r"(?:un|in|im|dis)?(?:friendly|helpful|professional|polite|courteous|pleasant|attentive|efficient|kind"
    r"|competent|honest|respectful|responsive|welcoming|accommodating|knowledgeable|patient|considerate)"
    r"|rude|slow|quick|fast|prompt|nice|great|good|best|excellent|wonderful|fantastic|amazing|outstanding"
    r"|lovely|terrible|awful|horrible|bad|careless|arrogant|warm|cheerful|gracious|super|front|many|most"
    r"|more|less|much|other|entire|top|superb|fine|exceptional|better|perfect|terrific|awesome|brilliant|nicest"
    r"|charming|delightful|eager|willing|cordial|obliging|hospitable|informative|available|apologetic|happy"
    r"|indifferent|surly|curt|abrupt|aloof|hostile|pushy|poor|worst|cold|(?:un|dis)interested|inexperienced"
)
_ANYONES = re.compile(r"an?|the|few|couple|first|(?:minute|hour|day|night|week|month|year|use|wash)s?")


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def is_decent(text: str) -> bool:
    """Free of common swearing and slurs, of contacts and long numbers, and of family and illness."""
    return not _UNFIT.search(text.lower())


def shared_words(reviewers: Iterable[str], texts: Iterable[str]) -> frozenset[str]:
    users: dict[str, set[str]] = {}
    for reviewer, text in zip(reviewers, texts, strict=True):
        for word in words_of(text):
            if len(few := users.setdefault(word, set())) < SHARED_BY:
                few.add(reviewer)
    return frozenset(word for word, few in users.items() if len(few) == SHARED_BY)


def voices(reviews: pd.DataFrame, rows: pd.DataFrame) -> pd.Series:
    """Who wrote each of the `rows`. A review that is listed many times must not make its words common."""
    signed = ~reviews["user"].map(may_be_stranger).astype(bool)
    voice = reviews["user"].where(signed, "\0" + reviews["text"].str.casefold())
    first = voice.groupby(reviews["original"].to_numpy()).transform("first")
    return rows["review"].map(first.set_axis(reviews["review"]))


def _shared_in_training(data: Prepared) -> frozenset[str]:
    return shared_words(voices(data.reviews, data.train), data.train["sentence"])


def is_shared(text: str, shared: Container[str]) -> bool:
    return all(word in shared for word in words_of(text))


def judge_of_rarity(shared: frozenset[str]) -> Callable[[str], set[str]]:
    """Finds a text's words that few reviewers use in either number, however everyday they are elsewhere."""
    folded = set(map(fold, shared))
    return cache(lambda text: {word for word in words_of(text) if fold(word) not in folded})


@cache
def _everyday() -> frozenset[str]:
    words = shipped("tagger")["vocabulary"][:EVERYDAY_WORDS].tolist()
    return frozenset(
        word for word in words if "'" in word or not lexicon().get(word, "NNP").startswith("NNP")
    )


def may_show(
    text: str, shared: Container[str] = (), of_item: Container[str] = (), features: Container[str] = ()
) -> bool:
    """Each word is one that many people use.

    Several of the item's reviewers must use a name, and what is the writer's own: "my back pain", "after
    a knee replacement". `features` are the words for the things that they describe.
    """
    words, is_own = _WORD.findall(text), False
    is_title = sum(word[0].isupper() for word in words) > max(2, 0.7 * len(words)) or text.istitle()
    for at, written in enumerate(words):
        word = written.lower().replace("’", "'")
        everyday = word in _everyday() or word.split("'")[0] == "i"
        is_name = written.istitle() and word.split("'")[0] != "i" and (not everyday or (at and not is_title))
        is_name = is_name and not (at == 0 and word in lexicon())
        is_name = is_name or (not everyday and _is_proper(words, at))
        is_name = is_name or (at + 1 < len(words) and _is_someone(written, words[at + 1]))
        is_own = is_own and _tag(word) in _IN_A_PHRASE
        if not (
            word in of_item
            if is_name or (is_own and not _ANYONES.fullmatch(word))
            else everyday or written.lower() in shared
        ):
            return False
        is_own = is_own or bool(_OWN.fullmatch(word))
    about_people = (
        *(word for word in _circumstances(text) if word not in features),
        *_looks(text),
        *_needs(text),
        *(word for word in _UNDERGONE.findall(text.lower()) if not _IMPRESSION.fullmatch(word)),
    )
    return (
        all(word in of_item for word in about_people) and is_decent(text) and not _NAMED.search(text.lower())
    )


def _tag(word: str) -> str:
    return lexicon().get(word, "NN")[:2]


def _is_proper(words: list[str], at: int) -> bool:
    """Whether a word that is no everyday one may be a name, with or without its capital."""
    before, word, after = (one.lower() for one in ["", *words, ""][at : at + 3])
    word = re.sub("['’]s$", "", word)
    is_known = lexicon().get(word.title(), "").startswith("NNP")
    if word not in lexicon():
        is_known = is_known and before not in ("a", "an", "this", "these")
        return is_known or bool(_SERVER.fullmatch(before) or _SERVER.fullmatch(after)) or after == "at"
    # The lexicon has "john" and "bakery" both as nouns and as names, and only a name goes without "the".
    is_bare = not before or _tag(before) in ("IN", "CC", "TO") or bool(_SERVER.fullmatch(before))
    is_subject = after in ("at", "from") or (_tag(after) == "VB" and after not in ("are", "were", "have"))
    return is_known and _tag(word) == "NN" and is_bare and is_subject and not _SERVER.fullmatch(word)


def _is_someone(word: str, following: str) -> bool:
    """A name may be an everyday word, and stand where any word has its capital: "Summer loved the pool"."""
    is_noun = lexicon().get(word.lower()) == "NN" and not word.lower().startswith(("every", "no", "family"))
    return word.istitle() and word != "I" and is_noun and bool(_FEELS.fullmatch(following))


def _needs(text: str) -> Iterator[str]:
    """The nouns of "great for a bad back"."""
    for need in _NEED.findall(text.lower()):
        phrase = [*takewhile(lambda word: _tag(word) in (*_IN_A_PHRASE, "VB"), need.split())]
        if {"lover", "lovers", "fan", "fans"}.isdisjoint(phrase):  # a taste is no need
            nouns = (word for word in phrase if _tag(word) == "NN" or word == "back")
            yield from (word for word in nouns if not (_ANYONES.fullmatch(word) or _ORDINARY.fullmatch(word)))


def _circumstances(text: str) -> Iterator[str]:
    """In a clause on a person, the nouns that need not be the item's: "I had a heart attack"."""
    is_definite, before = False, ""
    for word in words_of(text) if _PERSON.search(text) else ():
        is_definite = word in _OF_THE_ITEM or (is_definite and _tag(word) in _IN_A_PHRASE)
        is_verb = before in _SUBJECTS or _tag(before) in ("RB", "MD", "TO") or not word.isalpha()  # "I love"
        if _tag(word) == "NN" and not (is_definite or is_verb or word == "i" or _ANYONES.fullmatch(word)):
            yield word
        before = word


def _looks(text: str) -> Iterator[str]:
    """What is said of someone who served the writer, apart from their conduct."""
    for part in filter(_SERVER.search, re.split(r"\b(?:and|but|with|at|in) the\b", text.lower())):
        yield from (word for word in words_of(part) if _tag(word) == "JJ" and not _CONDUCT.fullmatch(word))


def judge_of_item(
    reviewers: Iterable[str], quotes: Iterable[str], mentions: Iterable[str], shared: Container[str]
) -> Callable[[str], bool]:
    """`may_show`, for the item that has these claims."""
    of_item, features = shared_words(reviewers, quotes), frozenset(words_of(" ".join(mentions)))
    return cache(partial(may_show, shared=shared, of_item=of_item, features=features))


def censor(data: Prepared) -> Callable[[str], str]:
    """For the sentences in a report, which is made to be shared."""
    shared = _shared_in_training(data)
    return cache(lambda text: text if may_show(text.replace(SPECIAL_WORDS[UNK], ""), shared) else WITHHELD)


def discreet(catalog: Catalog, data: Prepared) -> Catalog:
    """Without rare words, as features too. A vocabulary lists those in the order in which one wrote them."""
    shared = _shared_in_training(data)
    rare = judge_of_rarity(shared)
    allowed = {
        form: name
        for form, name in catalog.forms.items()
        if may_show(form, shared, shared) and not rare(form)
    }
    features = [feature for feature in catalog.features if feature in allowed]
    forms = {form: feature for form, feature in allowed.items() if feature in allowed}
    kept = {*SPECIAL_WORDS, *OPINION_WORDS, COPY_WORD, *forms}
    words = [
        word if word in kept or is_shared(word, shared) else SPECIAL_WORDS[UNK] for word in catalog.words
    ]
    return replace(catalog, words=words, features=features, forms=forms)
