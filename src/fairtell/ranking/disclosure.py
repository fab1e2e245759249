"""Which columns of the catalogue may leave the run. Whoever may filter on one can work out its cells."""

import re

from fairtell.reading.columns import name_key

_SHOWN = re.compile(
    "(?:item|product)?(?:brand|maker|author|artist|(?:sub)?category|type|genre|style|collection|colou?r|size"
    "|material|flavou?r|area|city|region|country|stars|year|price|description|url|image(?:url)?)"
)
# A title that is made of these words alone says what any product page says.
_WORDS = (
    "item|product|name|title|main|sub|brand|maker|manufacturer|author|artist|publisher|developer|director"
    "|brewery|chain|model|category|categorie|department|division|section|aisle|shelf|class|group|kind|type"
    "|genre|style|collection|series|range|line|tier|level|theme|format|edition|platform|language|colou?r"
    "|size|fit|gender|season|pattern|material|finish|flavou?r|roast|variety|cuisine|diet|allergen|ingredient"
    "|origin|area|city|town|district|neighbou?rhood|region|state|country|location|latitude|longitude|distance"
    "|view|amenitie|room|bed|bath|guest|floor|player|serving|night|page|age|star|rating|average|year|release"
    "|date|condition|status|abv|ibu|alcohol|calorie|weight|length|netweight|width|height|depth|volume"
    "|capacity|duration|runtime|unit(?!s)|per|of|in|is|has|new|featured|free|friendly|pet|pool|spa|gym|wifi"
    "|parking|breakfast|beach|organic|vegan|vegetarian|gluten|dairy|nut|waterproof|wireless|multiplayer"
    "|shipping|on|currency|eur|usd|gbp|kg|g|ml|l|cm|mm|km"
)
# What a customer pays, and not a "floor price" or a "manufacturer price".
_PRICE = "(?:item|product|room|list|retail|sale|unit|shipping)*price(?:range|level|tier|per|in|eur|usd|gbp)"
_OF_A_PRODUCT = re.compile(f"(?:(?:{_WORDS})s?)+|{_PRICE}?|{_PRICE}(?:{_WORDS})+")
# As a yes or a no, as in "in stock" or "private beach", these too give nothing away.
_OF_A_YES_OR_NO = re.compile(f"(?:(?:{_WORDS}|stock|available|availability|sale|private|hidden)s?)+")
_YES_OR_NO = re.compile("|yes|no|y|n|true|false|0|1|(?:in|outof|low)stock|(?:pre|back)order|soldout")
_PUBLIC = re.compile(r"^public[\W_]+")


def bare(title: str) -> str:
    """What a filter calls it, which stays the same when it is made public."""
    return name_key(_PUBLIC.sub("", title))


def is_shown(title: str) -> bool:
    """Whether answers carry it."""
    return bool(_SHOWN.fullmatch(name_key(title)) or _PUBLIC.match(title))


def is_public(title: str, cells: list[str]) -> bool:
    """Whether bundles and servers hold it. No list of private titles is whole, so an unknown one stays."""
    key = name_key(title)[:60]
    if is_shown(title) or _OF_A_PRODUCT.fullmatch(key):
        return True
    return bool(_OF_A_YES_OR_NO.fullmatch(key)) and all(_YES_OR_NO.fullmatch(name_key(one)) for one in cells)
