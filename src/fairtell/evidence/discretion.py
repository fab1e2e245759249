"""Which of a stranger's words may be shown to a customer, and which statements need more witnesses."""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial

import pandas as pd

from fairtell.data.catalog import COPY_WORD, OPINION_WORDS, SPECIAL_WORDS, UNK, Catalog
from fairtell.data.prepared import Prepared
from fairtell.data.removed import may_be_stranger
from fairtell.opinions.words import lexicon, shipped

WITHHELD = "(withheld)"
WITNESSES = 3  # that a sensitive statement needs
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
    r"|(?:my|our) (?:\w+ )?(?:kids?|child\w*|baby|partner|sister|brother|doctor|condition|treatment)"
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
    r"|hope|faith|penny|don|drew|grant|lance|miles|victor|carol|holly|amber|robin|sandy)"
    r"(?: \w+)? (?:was|is|were|seemed|made|gave|helped)\b"
)
_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)?")
# What follows is the writer's own, or their circumstances.
_OWN = frozenset(("my", "our", "his", "her", "after", "during", "following", "despite", "since", "post"))
_ANYONES = re.compile(r"an?|the|few|couple|first|(?:minute|hour|day|night|week|month|year|use|wash)s?")
_ALLERGEN = r"dairy|(?:pea)?nut|soy|egg|milk|wheat|sesame|shellfish|caffeine|bpa|latex"
_CONTAIN = r"contain(?:s|ed|ing)?|traces(?: of)?"
_ITSELF = r"s?\b(?! butter| chocolate|[ -]free)"
_SENSITIVE = re.compile(
    r"\b(?:(gluten|lactose|vegan|vegetarian|keto|paleo|kosher|halal|organic|gmo|calor|carb(?=s?\b)|allerg|diet"
    r"|diabet|toxi|poison|sick(?!l|en)|nause|stomach|digest|rash\b|bed ?bug|hazard|danger|choking|injur)"
    r"|ca(?:ught|tch\w*) (?:on )?(fire)|electric(?:al)? (shock)"
    r"|(?:un|hypo)?(health(?! hazard)|safe|allerg)|non-?(dairy)"
    r"|(?:no added|low(?: in)?|zero)[ -](sugar|fat)\b"
    rf"|({_ALLERGEN}|sugar|fat|alcohol)s?[ -]?free\b"
    rf"|(?:no|without|zero|free (?:of|from)|{_CONTAIN}) (?:any |added |tree )?({_ALLERGEN}){_ITSELF}"
    r"|(?<!-)(?<!feel )(free|complimentary)\b(?! (?:of|from))"
    r"|(?:costs?|pay|paid) (nothing)|(?:no|without) (?:extra |additional |any )?(charge|cost|fee)s?\b)"
)
_SAME_MATTER = {
    **dict.fromkeys(("complimentary", "nothing", "charge", "cost", "fee"), "free"),
    **dict.fromkeys(("hazard", "danger", "choking", "injur", "fire", "shock"), "safe"),
    "bed bug": "bedbug",
}
# A warning on any of the others disputes it too. Praise is never pooled: "peanut free" is not "nut free".
_DISPUTED_BY = {
    "safe": ("toxi", "poison", "sick", "rash", "allerg"),
    "allerg": ("rash",),
    "nut": ("peanut",),
    "peanut": ("nut",),
    "dairy": ("milk", "lactose"),
    "milk": ("dairy",),
    "gluten": ("wheat",),
    "vegan": ("dairy", "milk", "egg", "shellfish", "vegetarian"),
}
_HARMS = re.compile(rf"{_ALLERGEN}|gluten|lactose|safe|allerg|toxi|poison|sick|nause|rash|bedbug")
_LACKING = re.compile(r"\b(?:no|without|zero|nothing)\b")
_REASSURING = re.compile(
    r"free\b|\b(?:vegan|vegetarian|keto|paleo|kosher|halal|organic|safe(?!ty)|health[iy]"
    r"|hypo|non|low\b|complimentary)"
)
_HELD = rf"(?:{_ALLERGEN}|gluten|lactose){_ITSELF}"
_CONTAINS = re.compile(rf"\b(?:{_CONTAIN}) (?:\w+ ){{0,2}}{_HELD}", re.I)
_DIET = rf"vegan|vegetarian|kosher|halal|(?:{_ALLERGEN}|gluten|lactose|sugar)[ -]?free"
_OBJECTION = re.compile(
    rf"(?<!\bam )(?<!['’]m )(?<!\bwe are )\bno longer ({_DIET})\b"
    rf"|\b({_DIET}),? but (?:it|this|they)(?:['’]s| is| are| was) ?(?:not|n['’]t)(?:\W*$|[.!])"
    rf"|(?<!\bif )(?<!whether )\b(?:it|this) (?:contains|(?:does|may) contain) (?:traces of )?({_HELD})"
)
_DENIED = re.compile(r"\b(?:no[rt]?|never|zero|without|free)\b|n\W?t\b", re.I)


def is_decent(text: str) -> bool:
    """Free of common swearing and slurs, of contacts and long numbers, and of family and illness."""
    return not _UNFIT.search(text.lower())


def sensitive(text: str) -> str:
    """What a statement on diet, allergy, health, safety or a thing being free is about. Else empty."""
    found = _SENSITIVE.search(text.lower())
    matter = found[found.lastindex or 0] if found else ""
    return _SAME_MATTER.get(matter, matter)


def sensitive_words(text: str) -> list[str]:
    """Those that make it sensitive, unless they are private."""
    found = _SENSITIVE.search(text)
    return [
        word
        for word in text.split()
        if found and is_decent(word) and any(map(word.startswith, found[0].split()))
    ]


def disputing(matter: str) -> tuple[str, ...]:
    """The matters on which a warning disputes an assurance on this one."""
    return matter, *_DISPUTED_BY.get(matter, ())


def is_warning(text: str, negated: bool, polarity: int) -> bool:
    """Of a sensitive claim: "unsafe" and "not vegan" are, and "too obviously vegan" is not."""
    assures = _LACKING.search(text) or bool(_REASSURING.search(text)) != negated
    return not assures and (negated or polarity < 0)


def is_of_harm(text: str) -> bool:
    """Whether it is about an allergen or a hazard."""
    return bool(_HARMS.fullmatch(sensitive(text)))


def objections(review: str) -> Iterator[tuple[str, bool]]:
    """Opinions, and whether each is denied. They are too weighty to leave to the reader alone."""
    for ended, disputed, held in _OBJECTION.findall(review.lower()):
        yield (f"contains {held}", False) if held else (ended or disputed, True)


def names_allergen(quote: str) -> bool:
    """The reader may take "it contains nuts" for praise, and it is the opposite of "nut free"."""
    return bool(_CONTAINS.search(quote) and not _DENIED.search(quote))


def shared_words(reviewers: Iterable[str], texts: Iterable[str]) -> frozenset[str]:
    users: dict[str, set[str]] = {}
    for reviewer, text in zip(reviewers, texts, strict=True):
        for word in _WORD.findall(text.lower()):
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
    return all(word in shared for word in _WORD.findall(text.lower()))


@cache
def _everyday() -> frozenset[str]:
    words = shipped("tagger")["vocabulary"][:EVERYDAY_WORDS].tolist()
    return frozenset(
        word for word in words if "'" in word or not lexicon().get(word, "NNP").startswith("NNP")
    )


def may_show(text: str, shared: Container[str] = (), of_item: Container[str] = ()) -> bool:
    """Each word is one that many people use.

    Several of the item's reviewers must use a name, and what is the writer's own: "my back pain", "after
    a knee replacement".
    """
    words, is_own = _WORD.findall(text), False
    is_title = sum(word[0].isupper() for word in words) > max(2, 0.7 * len(words)) or text.istitle()
    for at, written in enumerate(words):
        word = written.lower().replace("’", "'")
        everyday = word in _everyday() or word.split("'")[0] == "i"
        is_name = written.istitle() and word.split("'")[0] != "i" and (not everyday or (at and not is_title))
        is_name = is_name and not (at == 0 and word in lexicon())
        is_own = is_own and lexicon().get(word, "NN")[:2] in ("NN", "JJ", "RB", "DT")
        if not (
            word in of_item
            if is_name or (is_own and not _ANYONES.fullmatch(word))
            else everyday or written.lower() in shared
        ):
            return False
        is_own = is_own or word in _OWN
    return is_decent(text) and not _NAMED.search(text.lower())


def judge_of_item(
    reviewers: Iterable[str], quotes: Iterable[str], shared: Container[str]
) -> Callable[[str], bool]:
    """`may_show`, for the item that has these claims."""
    return cache(partial(may_show, shared=shared, of_item=shared_words(reviewers, quotes)))


def censor(data: Prepared) -> Callable[[str], str]:
    """For the sentences in a report, which is made to be shared."""
    shared = _shared_in_training(data)
    return cache(lambda text: text if may_show(text.replace(SPECIAL_WORDS[UNK], ""), shared) else WITHHELD)


def discreet(catalog: Catalog, data: Prepared) -> Catalog:
    """Without rare words. A vocabulary lists those in the order in which a reviewer wrote them."""
    shared = _shared_in_training(data)
    allowed = {form: feature for form, feature in catalog.forms.items() if may_show(form, shared)}
    features = [feature for feature in catalog.features if feature in allowed]
    forms = {form: feature for form, feature in allowed.items() if feature in allowed}
    kept = {*SPECIAL_WORDS, *OPINION_WORDS, COPY_WORD, *forms}
    words = [
        word if word in kept or is_shared(word, shared) else SPECIAL_WORDS[UNK] for word in catalog.words
    ]
    return replace(catalog, words=words, features=features, forms=forms)
