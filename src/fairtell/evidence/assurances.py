"""Statements on diet, allergy, health, safety or a thing being free, which need more witnesses."""

import re
from collections.abc import Iterator

WITNESSES = 3  # that a sensitive statement needs

# With or without its apostrophe, and unlike the end of "mint".
SHORT_NOT = r"(?:n\W|\b(?:do|does|did|is|was|are|were|ca|wo|[cw]ould|should|has|have|had|ai)n)t\b"
_TREE_NUTS = ("almond", "cashew", "walnut", "pecan", "hazelnut", "pistachio", "macadamia")
ALLERGEN = "|".join(("dairy|(?:pea)?nut|soy|egg|milk|wheat|sesame|shellfish|caffeine|bpa|latex", *_TREE_NUTS))
AVOIDED = r"sugar|fat|alcohol|salt|sodium|msg|gelatin|meat|pork|preservative|additive|sweetener"
# Any other "X-free" is a promise too. Without its hyphen, it could be "the parking free".
ALSO_AVOIDED = (
    r"coconut|corn|fish|mustard|celery|grain|yeast|shrimp|fragrance|scent|perfume|paraben|sul[fp]h?[ai]te"
    r"|nickel|lead|dye|chemical|smoke"
)
_NUISANCE = (
    r"hassle|stress|bug|hands?|care|worry|trouble|ad|guilt|lag|fuss|mess|noise|wrinkle|glitch|toll|duty"
    r"|pain|crash|error|risk|maintenance|problem|clutter|tangle|streak|frizz|drama|spoiler|drm|tax|interest"
)
_CONTAIN = r"contain(?:s|ed|ing)?|traces(?: of)?"
_ITSELF = r"s?\b(?! butter| chocolate|[ -]free)"  # "no peanut butter" promises nothing of peanuts,
_PRESENT = r"s?\b(?![ -]free)"  # while "peanut butter" holds them
_SENSITIVE = re.compile(
    r"\b(?:(gluten|lactose|vegan|vegetarian|keto|paleo|kosher|halal|organic|gmo|calor|carb(?=s?\b)|allerg|diet"
    r"|diabet|toxi|poison|sick(?!l|en)|nause|stomach|digest|rash\b|bed ?bug|hazard|danger|choking|injur)"
    r"|(foreign) object|ca(?:ught|tch\w*) (?:on )?(fire)|electric(?:al)? (shock)"
    r"|(?:un|hypo)?(health(?! hazard)|safe(?!way)|allerg)|non[ -]?(dairy)"
    rf"|(?:no|zero|without)[ -](?:any |artificial )?(added[ -]sugar|sugars?[ -]added|{AVOIDED})s?\b"
    rf"|({ALLERGEN}|{AVOIDED}|gluten|flour)less\b|(plant[ -]based|(?<!my )[gd]f\b|decaf)|non[ -]?(alcohol)"
    r"|(low(?: in)?[ -](?:sugar|fat))\b"
    rf"|({ALLERGEN}|{AVOIDED}|{ALSO_AVOIDED})s?[ -]?free\b|(?!(?:{_NUISANCE})s?-)(\w+?)s?-free\b"
    rf"|(?:no|without|zero|free (?:of|from)|{_CONTAIN}) (?:any |added |tree )?({ALLERGEN}){_ITSELF}"
    r"|(?<!-)(?<!feel )(free|complimentary)\b(?! (?:of|from))"
    r"|(?:costs?|pay|paid) (nothing)|(?:no|without) (?:extra |additional |any )?(charge|cost|fee)s?\b)"
)
# "Safe" as a noun, which says nothing of safety.
STRONGBOX = "strongbox"
_AMENITY = r"(?:tv|fridge|refrigerator|mini.?bar|iron|wardrobe|closet|hair.?dryer)"
_AS_SUBJECT = r" (?:was|is|did|does|that|which|can|work|fail)(?:n['’]?t|s|ed)?\b"
_A_SAFE = re.compile(
    r"\bsafes\b|\b(?:(?:an )?in[ -]?room|mini|digital|electronic)[ -]safe\b(?! for| to| enough)"
    r"|(?<!microwave.)(?<!dishwasher.)(?<!freezer.)(?<!oven.)(?<!food.)"
    r"\bsafe(?:ty)?[ -](?:deposit(?: box)?|box)(?:es)?\b"
    rf"|^(?:room )?safe(?={_AS_SUBJECT}| inside$| in (?:\w+ )?rooms?$|(?:,| and| or) {_AMENITY}\b)"
    rf"|^room safe$|\b({_AMENITY}(?:,|,? and|,? or) )safe(?=$|[.!?;,)])"
    r"|\b((?:the|our|a|no|own|free|featured) (?:(?:large|big|small|good|broken|working|laptop) )?)"
    rf"(?:safe(?=$|[.!?;)]| in\b(?!-)| inside\b)|(?:room )?safe(?={_AS_SUBJECT}))",
    re.I,
)
_SAME_MATTER = {
    **dict.fromkeys(("complimentary", "nothing", "charge", "cost", "fee"), "free"),
    **dict.fromkeys(("hazard", "danger", "choking", "injur", "fire", "shock", "foreign"), "safe"),
    **{"bed bug": "bedbug", "plant based": "vegan", "gf": "gluten", "df": "dairy", "decaf": "caffeine"},
    # "No sugar added" and "low sugar" promise less than "no sugar", so they are no witnesses of it.
    **dict.fromkeys(("sugar added", "sugars added"), "added sugar"),
    "low in sugar": "low sugar",
    "low in fat": "low fat",
}
# A warning on any of the others disputes it too. Praise is never pooled: "peanut free" is not "nut free".
_DISPUTED_BY = {
    "safe": ("toxi", "poison", "sick", "rash"),
    "allerg": ("rash",),
    "nut": ("peanut", *_TREE_NUTS),
    **dict.fromkeys(("peanut", *_TREE_NUTS), ("nut",)),
    "flour": ("gluten", "wheat"),
    "meat": ("pork", "gelatin"),
    "dairy": ("milk", "lactose"),
    "milk": ("dairy",),
    "gluten": ("wheat",),
    "sugar": ("added sugar", "low sugar"),
    "fat": ("low fat",),
    "vegan": ("dairy", "milk", "egg", "shellfish", "vegetarian", "gelatin", "pork", "meat", "honey"),
    "vegetarian": ("shellfish", "gelatin", "pork", "meat"),
    "halal": ("pork", "alcohol", "gelatin"),
    "kosher": ("pork", "shellfish"),
}
_HARMS = re.compile(rf"{ALLERGEN}|gluten|lactose|safe|allerg|toxi|poison|sick|nause|rash|bedbug")
# Matters of degree, of taste or of price.
_HARMLESS = re.compile(
    r"keto|paleo|organic|gmo|calor|carb|diet|diabet|stomach|digest|health|free|salt|sodium|(\w+ )?(sugar|fat)"
)
_LACKING = re.compile(r"\b(?:no|without|zero|nothing)\b")
_REASSURING = re.compile(
    r"free\b|\wless\b|\b(?:plant[ -]based|[gd]f\b|decaf|vegan|vegetarian"
    r"|keto|paleo|kosher|halal|organic|safe(?!ty)|health[iy]"
    r"|hypo|non|low\b|complimentary)"
)
_HELD = rf"(?:{ALLERGEN}|gluten|lactose){_ITSELF}"
_CONTAINS = re.compile(rf"\b(?:{_CONTAIN}) (?:\w+ ){{0,2}}{_HELD}", re.I)
_DIET = rf"vegan|vegetarian|kosher|halal|(?:{ALLERGEN}|gluten|lactose|sugar)[ -]?free"
_OBJECTION = re.compile(
    rf"(?<!\bam )(?<!['’]m )(?<!\bwe are )\bno longer ({_DIET})\b"
    rf"|\b({_DIET}),? but (?:it|this|they)(?:['’]s| is| are| was) ?(?:not|n['’]t)(?:\W*$|[.!])"
    rf"|(?<!\bif )(?<!whether )\b(?:it|this) (?:contains|(?:does|may) contain) (?:traces of )?({_HELD})"
)
# Ingredients that go by another name than the matter that they dispute.
_KIND_OF = {
    **dict.fromkeys((*_TREE_NUTS, "praline", "marzipan", "nutella"), "nut"),
    **{"caseinate": "milk", "yolk": "egg", "tahini": "sesame", "pb": "peanut", "tofu": "soy"},
    **{"whey": "milk", "casein": "milk", "barley": "gluten", "rye": "gluten", "gelatine": "gelatin"},
    **{"lard": "pork", "bacon": "pork", "beef": "meat", "chicken": "meat", "fish": "meat"},
}
_TELLING = "|".join(one for one in _KIND_OF if _KIND_OF[one] != "meat")
# These are as often named in a comparison, so they are not `_TELLING`.
_KIND_OF |= dict.fromkeys(("rum", "wine", "bourbon", "whiskey", "liqueur", "brandy"), "alcohol")
_KIND_OF |= {**dict.fromkeys(("butter", "cream", "cheese", "yogurt", "ghee"), "milk"), "flour": "gluten"}
_NOT_OF_PLANTS = "".join(
    f"(?<!{one} (?=milk|butter|cream|cheese|yogurt|flour))"
    for one in ("nut", "oat", "rice", "soy", "almond", "cashew", "cocoa", "shea", "vegan", "free", "ice")
)
_DISPUTING = f"{ALLERGEN}|gluten|lactose|gelatin|pork|meat|honey|alcohol|{'|'.join(_KIND_OF)}"
_INGREDIENT = rf"\b{_NOT_OF_PLANTS}({_DISPUTING}){_PRESENT}"
_NOT_A_NEED = r"(?! (?:allerg|intoleran|sensitiv))"
_FOUND = re.compile(
    rf"\b(?:(?:{_CONTAIN}|there(?:['’]s| is| are| was| were)|found|ha[sd]|have|uses|includes|added|base is"
    r"|made (?:with|of|from)|(?:full|bits?|pieces?|chunks?) of|(?:loaded|packed|topped|sweetened) with)"
    r" (?:\w+ ){0,3}?"
    # People name a nut or a grain because it is there, and milk or meat as often to compare.
    rf"|(?<!allergic to )(?=peanut|wheat|honey|egg yolk|milk choc|{_TELLING})|too (?:many|much) "
    r"|\b(?:the|real|fresh|roasted|crunchy|whole) (?=nuts|eggs|milk|butter|bourbon|rum))"
    rf"{_INGREDIENT}{_NOT_A_NEED}"
)
_NAMED = re.compile(_INGREDIENT)
_FREE_OF_SEVERAL = re.compile(
    rf"(?:(?:{ALLERGEN}|gluten)-?(?:, and |, | and | or | & |/)){{1,8}}"
    rf"(?=(?:tree )?(?:{ALLERGEN}|gluten)[ -]free)"
)
_REACTION = r"allergic reactions?|anaphyla\w+|epi-?pen|hives"
_FOREIGN = (
    r"(?:found|there was|there were|contained|bit into|shards? of|bits? of|pieces? of) (?:\w+ ){0,3}?"
    r"(?:glass|metal|plastic|insect|maggot)s? (?:in|inside)\b"
)
_REPORTS = {
    "allergic reaction": re.compile(rf"\b(?:{_REACTION})\b"),
    "foreign objects": re.compile(_FOREIGN),
    "food poisoning": re.compile(r"\bfood poisoning\b|\bsalmonella\b"),
    "electric shock": re.compile(r"\belectric(?:al)? shocks?\b|\belectrocuted\b"),
    "caught fire": re.compile(r"\bcaught (?:on )?fire\b|\bburst into flames\b"),
    "choking hazard": re.compile(r"\bchok(?:ed on|ing hazard)\b"),
}
# No list has every ingredient or symptom, but there are few ways to speak of contents or of being harmed.
_CONTENTS = re.compile(
    r"\b(?:contain(?:s|ed|ing)?|ingredients? (?:is|are|lists?|say|include)\w*|traces? of|contaminat\w+"
    r"|(?:label|package|packaging) (?:\w+ )?(?:says|lists|warns)|facility|equipment|mislabel+ed"
    r"|be careful|beware"
    r"|heads up|warning|watch out|stay away|skip (?:it|this)|avoid (?:it|this)|take note|made with"
    r"|(?:read|check) the (?:label|ingredients|back)|(?:new|changed the) (?:recipe|formula))\b"
)
_HARMED = re.compile(
    rf"\b(?:{_REACTION}|reaction to|reacted|swell\w*|swollen|vomit\w*|thr[eo]w(?:ing)? up|poison\w*"
    r"|rash(?:es)?|broke out|itch\w*|wheez\w*|cramps?|diarrh\w+|bloat\w*|stomach\w*|doctor|ambulance"
    r"|throat|lips|skin|chest"
    r"|(?:got|was|me|us|him|her|so) (?:\w+ )?(?:sick|ill)(?! of)|(?:to|in) (?:the )?(?:hospital|er))\b"
)
# These are no figure of speech, however happy the reviewer is.
_ATTACK = re.compile(
    rf"\b(?:{_REACTION}|reaction to|reacted|glutened|broke out|swell(?:ed|ing)|swollen|ambulance"
    r"|emergency room|urgent care|(?:up in|to the) (?:the )?(?:hospital|er)|benadryl|antihistamines?|inhaler"
    r"|throat (?:\w+ )?clos\w+|choked"
    r"|vomit\w*|threw up|poison\w*|(?:made|got) (?:\w+ ){0,3}(?:sick|ill)(?! of)|rash)\b"
)
# Even a happy reviewer warns of whatever they put behind one of these.
_CAVEAT = re.compile(r"\b(?:but|(?:al)?though|however|note|fyi|unfortunately|sadly)\b[^.!?\n]{0,200}")
_HOLDING = re.compile(r"\b(?:contains?|traces? of|label (?:\w+ )?(?:lists|warns))\b")
_BREATHLESS = re.compile(r"(?:n['’]?t|not|hardly|barely|trouble|difficulty) (?:breath|swallow)")
_ASSURING = re.compile(rf"\b(?:no|without|non|free (?:of|from))[ -](?:any )?{_INGREDIENT}")
_QUALITIES = ("safe", "vegan", "vegetarian", "kosher", "halal")  # to name one is to assure it
_NEED = re.compile(r"allerg|intoleran|c(?:o)?eliac")
_UNSAFE = re.compile(
    r"(?:\bnot |n['’]t |\bun)(?:safe|suitable)|(?:\bnot|n['’]t) (?:buy|eat) (?:\w+ )?if\b"
    r"|(?:\bnot|n['’]t) (?:an? )?(?:food|child|kid|baby|microwave|oven|dishwasher)[ -]safe"
    r"|\bnot for (?:\w+ ){0,3}(?:avoiding|allerg|intoleran|c(?:o)?eliac|vegan|vegetarian)"
)
# In a sentence that names a promise, these doubt it, however happy the reviewer is.
_DISBELIEF = re.compile(
    r"\b(?:l(?:ie[ds]?|ying)|fals\w+|wrong\w*|incorrect\w*|misle\w+|mislabel\w+|fake|supposed\w*|claims?|so.called"
    r"|used to|no longer|anymore|wish|if only|doubt\w*)\b"
)
# All that a less than happy reviewer can say of a promise without doubting it.
_TAKEN_AS_GIVEN = (
    r"(?:^|(?:,|['’](?:s|re|m)|\b(?:is|are|am|was|were|fe(?:el|lt)|for|and|an?|the)) (?:very )?)"
)
_OF_A_THING = r"(?= (?!(?:but|and|or|on|in|at|when|which|yet|so|however|(?:al)?though|it|i)\b)\w)"
_OWN_DIET = re.compile(r"\b(?:i|we|s?he)(?:['’](?:s|re|m)| is| are| am) (?:not |no longer )\w+")
_CLAUSE_END = re.compile(r"[.!?;,\n]|\bbut\b")
_STATEMENT_END = re.compile(rf"{_CLAUSE_END.pattern}|\b(?:and|so|because|until|after|when)\b")
_NO_DENIAL = re.compile(
    rf"\bfree\b(?! of| from)|(?:\bnot|\bnever|{SHORT_NOT}) (?:kn[eo]w|reali[sz]e|notice|expect)"
)
_SUPPOSED = re.compile(
    r"\b(?:if|whether|other|others|unlike|than|most|cannot|can (?:\w+ )?(?:eat|have|drink))\b"
)
_DENIED = re.compile(rf"\b(?:no[rt]?|never|zero|without|free)\b|{SHORT_NOT}", re.I)


def with_strongboxes(text: str) -> str:
    return _A_SAFE.sub(rf"\1\2{STRONGBOX}", text) if "safe" in text.lower() else text


def sensitive(text: str) -> str:
    """What a statement on diet, allergy, health, safety or a thing being free is about. Else empty."""
    found = _SENSITIVE.search(with_strongboxes(text).lower())
    matter = found[found.lastindex or 0].replace("-", " ") if found else ""
    return _SAME_MATTER.get(matter, matter)


def sensitive_words(text: str) -> list[str]:
    """Those that make it sensitive."""
    start, end = found.span() if (found := _SENSITIVE.search(text)) else (0, 0)
    return [word[0] for word in re.finditer(r"\S+", text) if word.start() < end and start < word.end()]


def disputing(matter: str) -> tuple[str, ...]:
    """The matters on which a warning disputes an assurance on this one."""
    return matter, *_DISPUTED_BY.get(matter, ()), *["allerg"] * is_promise(matter)


def is_warning(text: str, negated: bool, polarity: int) -> bool:
    """Of a sensitive claim: "unsafe" and "not vegan" are, and "too obviously vegan" is not."""
    assures = _LACKING.search(text) or bool(_REASSURING.search(text)) != negated
    return not assures and (negated or polarity < 0)


def is_of_harm(text: str) -> bool:
    """Whether it is about an allergen or a hazard."""
    return bool(_HARMS.fullmatch(sensitive(text)))


def is_promise(matter: str) -> bool:
    """Whether a false assurance on it could harm someone, or break their diet."""
    return bool(matter) and not _HARMLESS.fullmatch(matter)


def casts_doubt(review: str, matter: str, is_content: bool) -> bool:
    """Whether it may dispute a promise. From a reviewer who is not content, a mention is enough."""
    text = _ASSURING.sub("", review.lower())
    is_grave = _asserts(text, _ATTACK) or _BREATHLESS.search(text)
    if is_grave or any(_asserts(caveat, _HOLDING) for caveat in _CAVEAT.findall(text)):
        return True
    warns = _asserts(text, _CONTENTS) or _asserts(text, _HARMED) or bool(_UNSAFE.search(text))
    named = {_KIND_OF.get(name, name) for name in _NAMED.findall(text)}
    is_named = matter not in _QUALITIES and re.search(
        rf"(?<!no )\b{_NOT_OF_PLANTS}{re.escape(matter)}{_PRESENT}", text
    )
    mentions = not named.isdisjoint(disputing(matter)) or bool(is_named or _NEED.search(text))
    return (warns and mentions) if is_content else (warns or mentions)


def disbelieves(review: str, matter: str, is_glad: bool) -> bool:
    """Whether it speaks of the promise itself, and not plainly as of a fact: "falsely labeled nut free"."""
    name = re.escape(matter)
    promise = rf"\b{name}s?\b" if matter in _QUALITIES else rf"\b(?:{name}s?[ -]?free|non[ -]?{name})\b"
    single = rf"(?!{name}s\b){promise}"
    if re.search(rf"{promise} ?\?+ *(?:no|not|nope|hardly|really|read|check)\b", review.lower()):
        return True
    for sentence in re.split(r"[.!?\n]", _OWN_DIET.sub("", review.lower())):
        if not re.search(promise, sentence):
            continue
        rest = re.sub(f"{_TAKEN_AS_GIVEN}{single}|{single}{_OF_A_THING}", "", sentence.strip())
        if _DISBELIEF.search(sentence) or (not is_glad and re.search(promise, rest)):
            return True
    return False


def _asserts(review: str, pattern: re.Pattern[str]) -> bool:
    clauses = _STATEMENT_END.split(text) if pattern.search(text := review.lower()) else ()
    return any(
        _is_stated(clause[: found.start()]) and not re.match(r"s?[ -]free\b", clause[found.end() :])
        for clause in clauses
        if (found := pattern.search(clause))
    )


def _is_stated(before: str) -> bool:
    """By the words before it, as "hives, never again" denies no hives."""
    before = _NO_DENIAL.sub("", before)
    return not (_DENIED.search(before) or _SUPPOSED.search(before))


def objections(review: str, is_angry: bool) -> Iterator[tuple[str, bool]]:
    """Opinions, and whether each is denied. They are too weighty to leave to the reader alone."""
    for report, pattern in _REPORTS.items() if is_angry else ():
        if _asserts(review, pattern):
            yield report, False
    for ended, disputed, held in _OBJECTION.findall(review.lower()):
        yield (f"contains {held}", False) if held else (ended or disputed, True)


def findings(review: str, is_angry: bool) -> Iterator[str]:
    """The ingredients that it says are there. An angry review need only name one, and not deny it."""
    for clause in _CLAUSE_END.split(_FREE_OF_SEVERAL.sub("", review.lower())):
        is_unsafe = bool(_UNSAFE.search(clause))
        for found in (_NAMED if is_angry else _FOUND).finditer(clause):
            before = clause[max(found.end() - 300, 0) : found.end()]
            if is_unsafe or _is_stated(before):
                yield _KIND_OF.get(found[1], found[1])


def names_allergen(quote: str) -> bool:
    """The reader may take "it contains nuts" for praise, and it is the opposite of "nut free"."""
    return bool(_CONTAINS.search(quote) and not _DENIED.search(quote))
