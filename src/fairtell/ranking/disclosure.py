"""Who may learn a column of the catalogue. Whoever may filter on one can work out its cells."""

import re

from fairtell.reading.columns import MODERATION, name_key

_SHOWN = re.compile(
    "(?:item|product)?(?:brand|maker|author|artist|(?:sub)?category|type|genre|style|collection|colou?r|size"
    "|material|flavou?r|area|city|region|country|stars|year|price|description|url|image(?:url)?)"
)
_PRIVATE = re.compile(
    r"cost(?!ume)|margin|mark ?up|profit|revenue|commission|rebate|supplier|vendor|wholesale|distributor"
    r"|purchas|(?:buy|buying|trade|dealer|net|floor|min|minimum) ?price|price ?(?:min|floor)"
    r"|reorder|warehouse|e ?mail|invoice"
    r"|internal|iban|confidential|secret|password|\b(?:cogs?|landed|contact)|(?<!head)(?<!ear)phone"
    r"|(?:note|remark|comment)s?\b"
)
# As a yes or a no, as in "in stock" or "private beach", these give nothing away.
_PRIVATE_UNLESS_YES_NO = re.compile(
    r"private|stock|inventory|quantity|qty|units|available|on ?hand|sales|sold|(?<!b)orders"
)
_YES_NO = re.compile(r"|yes|no|y|n|true|false|0|1|(?:in|outof|low)stock")
# A title that is made of these words alone says what any product page says.
_OF_A_PRODUCT = re.compile(
    r"(?:(?:item|product|name|title|main|sub|brand|maker|manufacturer|author|artist|publisher|developer"
    r"|director|brewery|chain|model|category|categorie|department|division|section|aisle|shelf|class|group"
    r"|kind|type|genre|style|collection|series|range|line|tier|level|tag|theme|format|edition|platform"
    r"|language|colou?r|size|fit|gender|season|pattern|material|finish|flavou?r|roast|variety|cuisine|diet"
    r"|allergen|ingredient|origin|area|city|town|district|neighbou?rhood|region|state|country|location"
    r"|latitude|longitude|distance|view|amenitie|room|bed|bath|guest|floor|player|serving|night|page|age"
    r"|star|rating|average|year|release|date|condition|availability|abv|ibu|alcohol|calorie|weight|length"
    r"|netweight|width|height|depth|volume|capacity|duration|runtime|price|list|retail|sale(?!s)|unit|per|of|in"
    r"|is|has|stock|available|new|featured|free|friendly|pet|pool|spa|gym|wifi|parking|breakfast|beach|private"
    r"|organic|vegan|vegetarian|gluten|dairy|nut|waterproof|wireless|multiplayer|shipping|on"
    r"|currency|eur|usd|gbp|kg|g|ml|l|cm|mm|km)s?)+"
)


def unprefixed(title: str) -> str:
    return re.sub("^(?:item|product|listing|post)", "", name_key(title))


def is_shown(title: str) -> bool:
    """Whether answers carry it."""
    return bool(_SHOWN.fullmatch(name_key(title)) or re.match(r"public[\W_]", title))


def is_private(title: str, cells: list[str]) -> bool:
    """Whether it stays in the run's folder."""
    if is_shown(title) or MODERATION.fullmatch(unprefixed(title)):
        return False
    words = re.sub(r"[\W_]+", " ", title)
    if "availability" in words and any(cell.isdecimal() and int(cell[:9]) > 1 for cell in cells):
        return True
    return bool(_PRIVATE.search(words) or (_PRIVATE_UNLESS_YES_NO.search(words) and not _is_yes_no(cells)))


def is_for_clients(title: str, cells: list[str]) -> bool:
    """Whether a server filters on it. No list of private titles is whole, so an unknown one is withheld."""
    key = name_key(title)[:60]
    is_known = is_shown(title) or MODERATION.fullmatch(unprefixed(title)) or _OF_A_PRODUCT.fullmatch(key)
    return bool(is_known) and not is_private(title, cells)


def _is_yes_no(cells: list[str]) -> bool:
    return all(_YES_NO.fullmatch(name_key(cell)) for cell in cells)
