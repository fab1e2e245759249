"""From a wish in words to its parts: "quiet, near the beach" is a quality, and a quality of a thing."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from fairtell.evidence.assurances import ALLERGEN, ALSO_AVOIDED, AVOIDED, sensitive, with_strongboxes
from fairtell.evidence.naming import terms_of
from fairtell.opinions.words import lexicon, sentiment

NEAR, PLENTY, FREE = "near", "plenty", "free"
_LESS = "less|(?<!at )(?<!very )(?<!not )least"
_REWRITES = {
    NEAR: r"(?:within |in )?(?:a |an )?(?:easy |short )?(?:walking distance|walk (?:to|from))"
    r"|close(?: to| by|$)|next (?:door )?to|nearby|adjacent"
    r"|(?:steps|blocks?) (?:away|from)|across (?:the street )?from",
    PLENTY: r"(?:a )?lots? of|(?:loads|tons|full) of|(?:loaded|packed) with",
    "far": r"(?<!by )(?<!so )(?:far|a long way)(?= away| from| to|$)(?: away)?",
    FREE: "complimentary",
    "difficult": r"hard(?:e[rs]t?)? to",
    "not": r"\w+n't|(?:do|does|is|are|was|ca|wo)nt|cannot|no|non|never|without|nothing|nowhere|neither|hardly"
    rf"|barely|{_LESS}",
}
_REWRITTEN = re.compile("|".join(rf"\b(?P<{word}>{spelt})\b" for word, spelt in _REWRITES.items()))
_DENYING = re.compile(
    r"\b(?:(?:any|every)(?:thing|where|(?: \w+){1,2}) but|(?:rather|other) than|instead of|except"
    r"|avoid(?:ing)?|hate|dislike|nor|(?<!n't )skip(?![ -]the[ -]line)|minus(?! \d)"
    r"|exclud(?:e|ing)|enough with|free (?:of|from)(?! charge| \d)"
    r"|(?<!get )(?:tired|sick) of|(?:stay|keep) away from|(?:can'?t|cannot) (?:stand|bear|tolerate))\b"
)
# The verdict may follow what is to be avoided: "too sweet is bad", "noise bothers me".
_DISLIKED = re.compile(
    r"(?:^|(?<=[,;.!?] )|(?<=\bbut ))((?:(?! but )[^,;.!?])+?) "
    r"(?:(?:is|are|would be)(?: just| really| very| so)? "
    r"(?:bad|awful|terrible|horrible|disgusting|gross|nasty|annoying|dangerous|unacceptable|out$"
    r"|an? (?:deal[ -]?breaker|problem|issue|turn[ -]?off))(?: (?:for|to) (?:me|us))?"
    r"|(?:is|are)(?: not|n'?t) (?:my thing|ok(?:ay)?|acceptable|an option|good for (?:me|us))"
    r"|(?:would |will )?(?:bother|annoy|kill|upset)s? (?:me|us)|makes? (?:me|us) (?:sick|ill))"
    r"(?=$|[,;.!?]| but )"
)
_INDIFFERENT = re.compile(
    r"\b(?:don'?t|do not) (?:mind|care about)\b.*?"
    r"(?: (?:as long as|if) |(?=$|[,;.!?]| (?:but|and|for|just) ))"
)
_ANOTHER_CLAUSE = re.compile(r"(.*)(?:\b(?:because|since|as|and|i think|for me)| -) (.+)")
_IDLE = re.compile(r"\bnot (?:only|just)\b|\bif possible\b|\bthank you\b")
_OCCASION = re.compile(r"\bfor (?:my|our) (.*?)(?=[,;.!?]| (?:and|but|with) |$)")
# These ask for nothing. Any other word of an occasion may be a need: "for my diabetic father".
_COMPANY = re.compile(
    r"\b(?:(?:grand)?(?:son|daughter|kid|child(?:ren)?|mother|father|m[ou]m|dad|parent)|wife|husband|partner"
    r"|(?:girl|boy)?friend|gf|sister|brother|family|guest|honeymoon|anniversary|birthday|wedding|party|holiday"
    r"|vacation|trip|stay|visit|weekend|next|first|little|who|is|has|an?|\d+(?:st|nd|rd|th)?|two|three|four"
    r"|(?:year|month)s?|old(?:e[rs]t?)?|young(?:e[rs]t?)?|baby|toddler|teen(?:ager)?|boy|girl|niece|nephew|aunt"
    r"|uncle|cousin|grand[mp]a|colleague|team|boss|business|work|summer|christmas|getaway|break|night)(?:'?s)?\b"
)
_ALLERGY = re.compile(r"\b(\w+?)s?[ -](?:allerg(?:ic|y|ies)|intoleran(?:t|ce))\b(?! to| friendly)")
_AVOIDABLE = rf"(?:{ALLERGEN}|{AVOIDED}|{ALSO_AVOIDED}|gluten|lactose)s?"
_FOOD = re.compile(rf"\b{_AVOIDABLE}\b")
# As in a search box. Before several words, it may be a dash.
_MINUS = re.compile(
    rf"(?<![^ ,])-(?={_AVOIDABLE}\b(?![ -]free)|(?<!\b\w -)(?<!\b\w\w -)(?<!well -)(?<!high -)(?<!extra -)"
    r"(?!(?:free|friendly|safe|less|inclusive|proof)\b)[a-z]+ *(?:$|,| -))"
)
_BULLETS = re.compile(rf"\n|(?:^|: *)-(?!{_AVOIDABLE}\b)\w[^,]*, *-(?!{_AVOIDABLE}\b)\w", re.I)
_ENTRY = r"(?:too )?(?!n?or\b)\w+"
_DENIED_LIST = re.compile(
    r"\b(?P<denial>(?:not?|\w+n't|never|without|nothing|neither|avoid|hate|dislike)(?: be| want)?) "
    rf"(?P<listed>(?:{_ENTRY}, )+{_ENTRY})(?:,? n?or (?P<last>{_ENTRY}))?"
)
_JOINED = r"-?(?:,? (?:and|or|&) |/)"
# What is avoided may be a list: "nut, egg and dairy free", "a kiwi and mango allergy".
_LISTED_BEFORE = re.compile(
    rf"\b({_AVOIDABLE}){_JOINED}(?=\w+[ -](?:free\b|allerg|intoleran))|\b({_AVOIDABLE}), (?=\w+-free; )"
    rf"|\b(\w+){_JOINED}(?=\w+[ -](?:allerg|intoleran))"
)
_FREE_OF = re.compile(r"\b(\w+?)([ -]?)free\b|\bnon[ -]?(\w+)")
_PARTS = re.compile(
    r"([,;.!?&+\n]|\b(?:and|but|yet|plus|(?<!loaded )(?<!packed )with)\b"
    r"|(?=\b(?:without|near|close to|next to|within|not|no)\b))"
)
_FILLERS = frozenset(
    """i i'm i'd we we'd me us my our you want wants need like would should must prefer looking look find show
    get give please something somewhere anything anywhere one ones thing that that's which where it it's its
    this these is are was were be being been has have having had do does a an the some any of in on at to from
    for by as with within and or but very really quite so extremely super pretty rather fairly bit little
    slightly well also just too overly much all hi hello hey thank ideally preferably maybe hopefully love
    hoping craving am can could will eat""".split()  # noqa: SIM905
)
EXCESS = re.compile(rf"\b(?:too|overly|not much|{_LESS})\b")
_SENSES = {*terms_of("taste tasting feel run flavored")}  # "tastes creamy" asks for no more than "creamy"
PRAISE = {*terms_of("good great nice excellent best wonderful fantastic amazing superb awesome perfect")}

# After "not expensive," these begin what is asked for, though they are no praise in themselves.
_WANTED = {NEAR, "close", "only", "quiet", "central", "spacious", "creamy", "cozy", *_FILLERS}


class Want(NamedTuple):
    quality: str  # empty where the things alone are asked for
    things: tuple[str, ...]
    denied: bool
    excess: bool  # "too sweet", or with a denial "less sugar"


class Part(NamedTuple):
    text: str
    wants: list[Want]  # any one of them meets it
    of_allergy: bool = False  # whatever it avoids may do harm

    @property
    def matter(self) -> str:
        """What is sensitive in it, however it was put."""
        lacks = (f"{want.things[0]} free" for want in self.wants if _is_lack(want))
        lacked = (one for one in map(sensitive, lacks) if one != "free")
        is_safe = any(want.quality == "safe" for want in self.wants)  # "a safe", from "a safe and quiet inn"
        is_avoided = self.of_allergy and any(want.denied and not want.quality for want in self.wants)
        return sensitive(self.text) or next(lacked, "") or "safe" * is_safe or "allerg" * is_avoided


def words_of(text: str, negated: bool = False) -> tuple[list[str], bool]:
    """The terms that carry its meaning, and whether it denies them. Wishes and claims are read alike."""
    found = {match.lastgroup for match in _REWRITTEN.finditer(text)}
    spelt = _REWRITTEN.sub(lambda match: NEAR if match.lastgroup == "far" else str(match.lastgroup), text)
    words = [word for word in terms_of(spelt) if word not in _FILLERS and word != "not"]
    return words, (negated or "not" in terms_of(spelt)) != ("far" in found)


def lacking(text: str, form: str) -> str:
    """Respells "dairy free" and "non-dairy" by a `form` such as "no {thing}". "Free parking" stays."""

    def respelt(found: re.Match[str]) -> str:
        lacks = found[2] == "-" or sensitive(found[0]) not in ("", "free")
        thing = (found[1] or found[3]).replace("alcoholic", "alcohol")
        return form.format(thing=thing, whole=found[0]) if lacks else found[0]

    return _FREE_OF.sub(respelt, text) if "free" in text or "non" in text else text


def parts_of(wish: str, item_nouns: Collection[str] = (), kinds: Collection[str] = ()) -> list[Part]:
    """`item_nouns` name the item itself, so "a quiet hotel" asks for no more than "quiet".

    Some of them are `kinds`, which only some items are: "a warm sweater" is warm, and is called a sweater.
    """
    wish = with_strongboxes(wish if _BULLETS.search(wish) else _MINUS.sub(", no ", wish.lower()))
    wish = " ".join(wish.lower().replace("’", "'").replace("\n", ",").split())
    of_allergy = bool(
        re.search(r"allerg|intoleran|anaphyla|\b(?:sick|ill)\b(?! of)|\bkills? (?:me|us)", wish)
    )
    wish = _DENIED_LIST.sub(_each_denied, _DISLIKED.sub(_each_disliked, _INDIFFERENT.sub(", ", wish)))
    wish = _OCCASION.sub(_needs, _ALLERGY.sub(_avoided, _lists_avoided(wish)))
    wish = wish.replace("allergic to", ", without")
    wish = lacking(_DENYING.sub(", not", _IDLE.sub("", wish)), ", {whole}")
    # "Chocolate ice cream" may name the item too, and "chocolate" does not.
    heads = [noun for noun in item_nouns if not any(noun.endswith(f" {other}") for other in item_nouns)]
    whole = {term for noun in heads for term in terms_of(noun)} | _SENSES
    parts: list[Part] = []
    opening = ""  # a denial with nothing to deny so far: "not" before "near the beach"
    for piece in _pieces(wish):
        if words_of(opening)[0] and not _REWRITTEN.match(piece):
            parts, opening = [*parts, *_lack_of_item(opening)], ""
        text = f"{opening} {piece}".strip()
        joined = lacking(text, "{thing}" + FREE)
        # Alone, "dairy free" is "no dairy". With a thing, as in "dairy free crust", it is said of that thing.
        is_alone = len(set(words_of(joined)[0]) - whole) == 1 and not words_of(joined)[1]
        plain = lacking(text, "no {thing}") if is_alone else joined
        denied = words_of(plain)[1]
        options = [list(_wants(option, denied, whole)) for option in re.split(r"\bor\b|/", plain)]
        named = [kind for kind in kinds if set(terms_of(kind)) <= set(words_of(plain)[0])]
        if named:
            lacks = denied and not any(options)
            parts.append(
                Part(
                    "not " * lacks + " or ".join(named),
                    [Want("", tuple(terms_of(kind)), lacks, False) for kind in named],
                )
            )
        opening = text if denied and not (named or any(options)) else ""
        if denied or len(options) == 1:  # "not sweet or icy" is neither
            wants = [want for option in options for want in option]
            parts += [
                Part(text if len(wants) == 1 else _spelt(text, want, wants), _either(want)) for want in wants
            ]
        elif any(options):
            parts.append(Part(text, [option[-1] for option in options if option]))
    distinct = {tuple(part.wants): part for part in parts + _lack_of_item(opening)}
    return [part._replace(of_allergy=of_allergy) for part in distinct.values()]


def _lack_of_item(denial: str) -> list[Part]:
    """What names the item may still be avoided, as "no coffee" in a shop that mostly sells it."""
    things = tuple(words_of(denial)[0])
    return [Part(denial, _either(Want("", things, True, False)))] if things else []


def _lists_avoided(wish: str) -> str:
    """Each thing of "nut, egg and dairy free" or "a kiwi and mango allergy" gets its own "free"."""

    def avoided(found: re.Match[str]) -> str:
        if found[3] and (_is_quality(found[3]) or sensitive(found[3])):
            return found[0]
        return f"{found[1] or found[2] or found[3]}-free; "

    while wish != (wish := _LISTED_BEFORE.sub(avoided, wish)):
        continue
    return wish


def _each_disliked(found: re.Match[str]) -> str:
    """A lack that is disliked, as in "no parking is a problem", asks for the thing."""
    is_list = all(len(entry.split()) == 1 for entry in found[1].split(" and ")) and " are " in found[0]
    clauses = None if is_list else _ANOTHER_CLAUSE.fullmatch(found[1])
    wanted, thing = clauses.groups() if clauses else ("", found[1])
    if condition := re.search(r"\b(?:in case|(?:for )?when|if|my|our)\b", thing):  # it only says why
        return f"{wanted} {thing[: condition.start()]}"
    lacked = re.sub(r"^(?:no|(?:a )?lack of|not having) ", "", thing)
    return f"{wanted}, " + (f"no {thing.replace(' and ', ' or ')}" if lacked == thing else lacked)


def _each_denied(found: re.Match[str]) -> str:
    """Of faults: "not small, dark or noisy", and "avoid noisy, expensive hotels"."""
    entries = [*filter(None, [*found["listed"].split(", "), found["last"]])]
    words = [entry.split()[-1] for entry in entries]
    is_list = found["last"] or (
        found["denial"] == "avoid" and re.match(r" \w+s\b", found.string[found.end() :])
    )
    is_wanted = any(word in _WANTED or sensitive(word) or sentiment(word) > 0 for word in words[1:])
    if is_wanted or not (is_list and all(map(_is_quality, words))):
        return found[0]
    return f"{found['denial']} {' or '.join(entries)}"


def _pieces(wish: str) -> Iterator[str]:
    """A denial of a thing goes on over the things listed after it: "without nuts, eggs and soy"."""
    cuts, denial = [cut.strip() for cut in _PARTS.split(wish)], ""
    # A denial with nothing after it belongs to the thing before: "peanuts are a no".
    for at in range(2, len(cuts), 2):
        is_left = words_of(cuts[at]) == ([], True) and cuts[at + 1 : at + 2] != [""]
        before = [other for other in range(0, at, 2) if words_of(cuts[other])[0]]
        if is_left and before and not EXCESS.search(cuts[at]) and _is_bare(cuts[before[-1]]):
            cuts[before[-1]], cuts[at] = f"no {cuts[before[-1]]}", ""
    for cut, piece in zip(["", *cuts[1::2]], cuts[::2], strict=True):
        denial *= cut in ("", ",", "and", "&")
        if not piece:
            continue
        words, denied = words_of(piece)
        is_listed = _is_bare(piece) and not denied and _FILLERS.isdisjoint({*piece.split()} - {"or", "any"})
        # "No noise and parking" asks for parking, and "no nuts, chocolate" for chocolate.
        of_food = _FOOD.search(piece) or ((cut != "," or " or " in piece) and _FOOD.search(denial))
        if denial and is_listed and (of_food or denial.startswith("without")):
            yield f"no {piece}"
        else:
            denial = piece * bool(words and denied and _is_bare(piece))
            yield piece


def _is_bare(piece: str) -> bool:
    """Whether it only names things."""
    return not (any(map(_is_quality, words_of(piece)[0])) or _FREE_OF.search(piece) or piece.endswith(" or"))


def _needs(occasion: re.Match[str]) -> str:
    rest = _COMPANY.sub("", occasion[1]).strip(" -")
    return f", {rest}" if rest else occasion[0]


def _avoided(allergy: re.Match[str]) -> str:
    lack = f"{allergy[1]} free"
    return lack if sensitive(lack) not in ("", FREE) else allergy[0]


def _wants(text: str, denied: bool, whole: set[str]) -> Iterator[Want]:
    """One for each quality: "clean quiet rooms" are clean rooms, and quiet ones."""
    words = words_of(text)[0]
    if set(words_of(_OCCASION.sub("", text))[0]) - PRAISE - whole:  # "a quiet room for our honeymoon"
        words = words_of(_OCCASION.sub("", text))[0]
    # A quality after another's thing opens a wish of its own: "clean room good breakfast".
    roles = "".join("q" if _is_quality(word) else "t" for word in words)
    for run in re.finditer(r"(?:^t+)?q*t+(?:q+$)?|q+$", roles):
        own = words[run.start() : run.end()]
        things = [word for word in own if not _is_quality(word)]
        qualities = [word for word in own if word not in things]
        qualities = [word for word in qualities if lexicon().get(word) != "RB"] or qualities  # "newly built"
        telling = [word for word in qualities if word not in PRAISE] or qualities[:1]
        if set(telling) - PRAISE or not whole.issuperset(things):
            things = [word for word in things if word not in whole]
        elif not qualities:
            continue
        for quality in telling or [""] * bool(things):
            yield Want(quality, tuple(things), denied, bool(EXCESS.search(text)) and quality != NEAR)


def _is_lack(want: Want) -> bool:
    return want.denied and not want.quality and len(want.things) == 1 and not want.things[0].endswith(FREE)


def _either(want: Want) -> list[Want]:
    """Reviewers say both "no nuts" and "nut free"."""
    return [want, Want("", (want.things[0] + FREE,), False, False)] if _is_lack(want) else [want]


def _is_quality(word: str) -> bool:
    tag = lexicon().get(word) or ("JJ" if word.endswith("y") else "NN")
    if word.endswith(FREE) and word != FREE:
        return False
    return (
        word in (NEAR, PLENTY, *PRAISE) or tag[:2] in ("JJ", "RB") or (tag[:2] == "VB" and word[-2:] == "ed")
    )


def _spelt(text: str, want: Want, wants: list[Want]) -> str:
    """`text`, less the words of the other wants."""
    others = {word for one in wants for word in (one.quality, *one.things)} - {want.quality, *want.things}
    return " ".join(word for word in text.split() if word != "or" and others.isdisjoint(terms_of(word)))
