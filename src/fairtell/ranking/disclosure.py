"""Which columns and rows of a catalogue may leave the run. Whoever may filter can work out the cells."""

import re
from collections.abc import Collection

from fairtell.reading.cells import DATE
from fairtell.reading.columns import MODERATION, WHEN, name_key
from fairtell.reading.moderation import NO, UNDONE_ORDERS, YES, blank_may_hide, may_hide, verdicts
from fairtell.reading.times import to_come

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

_GONE = re.compile(
    "archived|discontinued|inactive|retired|unlisted|delisted|closed|unavailable|expired|cancell?ed"
)
_LISTED = re.compile(
    "publish|listed|available|open|current|new|(on|for)sale|(in|outof|low)stock|soldout|(pre|back)order"
    "|released|catalog|(catalog)?search"
)
_SWITCH = re.compile(
    "(?:is)?(?:active|enabled|available(?:for(?:sale|order|purchase))?|forsale|purchasable|orderable|(?<=is)open"
    "|(?P<off>(?:permanently|(?<=is))closed|notforsale|nolongeravailable|donotsell|disabled|archived|discontinued?|inactive|retired|unlisted|delisted|unreleased|(?<=is)draft"
    "|recall(?:ed)?|withdrawn|unavailable|obsolete|endoflife|banned|internalonly|deletion|removal(?=.))"
    f"(?:(?=at|on|date){WHEN})?)"
)
# Under any title, these may say that an item is not on show. But a draft may be a beer.
_WITHDRAWN = re.compile(
    "discontinued|archived|delisted|unlisted|unpublished|unreleased|unannounced|embargoed|recalled"
)
_ENDED = re.compile(
    "retired|inactive|(un|not|nolonger)(available|sold|forsale)|endoflife|eol|obsolete|withdrawn|cancell?ed"
    "|permanentlyclosed|closed(permanently|temporarily|down)|outofbusiness"
)
# No list has every title of a switch, but few words speak of selling or of its end. "Closed toe" does not.
_OF_SELLING = re.compile(
    "(is|can|may|allow|we|do|not|no|longer|be|for|off|to|it|safety|temporarily|permanently|sales?)*"
    "(sale|sell(able)?|sold|available|purchas(es?|able)|closed|recall(ed)?|blocked|suspended|embargo(ed)?|banned"
    "|discontinued|withdrawn|removed|deleted|disabled|expired)(it|ok|online|flag)?"
)
_STAGE = re.compile(".*(?:status|stage|lifecycle|availability|visibility)(?:name|code|label)?")
_STARTS = re.compile("available(on|from|at|date)|dateavailable|publish(on|at)|embargo(ed)?until")
_ENDS = re.compile("available(until|to)|validto|datediscontinued")
_DATED = MODERATION.fullmatch("deletedat")

Hiding = dict[str, bool | None]  # whether each value hides its item, or None if that is not known


def bare(title: str) -> str:
    """What a filter calls it, which stays the same when it is made public."""
    return name_key(_PUBLIC.sub("", title))


def is_shown(title: str) -> bool:
    """Whether answers carry it."""
    return bool(_SHOWN.fullmatch(name_key(title)) or _PUBLIC.match(title))


def is_public(title: str, cells: list[str]) -> bool:
    """Whether bundles and servers hold it. No list of private titles is whole, so an unknown one stays."""
    key = name_key(title)[:60]
    if is_shown(title) or (_OF_A_PRODUCT.fullmatch(key) and not re.search("(guest|player)s?name", key)):
        return True
    return bool(_OF_A_YES_OR_NO.fullmatch(key)) and all(_YES_OR_NO.fullmatch(name_key(one)) for one in cells)


def hiding(title: str, cells: Collection[str]) -> Hiding:
    """Empty for a column that has nothing to do with what is on show."""
    key, values = re.sub("^(?:item|product|listing|post)", "", bare(title)), {*cells}
    if _STARTS.fullmatch(key):
        return to_come(values)
    if _ENDS.fullmatch(key):
        dates = to_come(cell for cell in values if DATE.match(cell) and not cell.startswith(("0000", "0001")))
        return {cell: None if is_ahead is None else not is_ahead for cell, is_ahead in dates.items()}
    kind, switch = MODERATION.fullmatch(key), _SWITCH.fullmatch(key)
    if key == "available" and not {*map(str.lower, values)} <= {*YES, *NO, ""}:  # a count, or a season
        switch = None
    # Whatever a column of stages is called, it is a status if it calls some items active.
    if not kind and _STAGE.fullmatch(key) and {"active", "published", "enabled"} & {*map(name_key, values)}:
        kind = MODERATION.fullmatch("status")
    if switch and switch["off"]:  # a yes, or the day on which it went
        return {cell: None if why is None else bool(why) for cell, why in verdicts(_DATED, values).items()}
    if not (kind or switch):
        answers = {value.lower() for value in values} - {""}
        is_switch = _OF_SELLING.fullmatch(key) and len(values) > 1 and answers <= {*YES, *NO, "x"}
        is_unclear = (is_switch and not is_public(title, [*values])) or may_hide(title, values)
        return dict.fromkeys(values) if is_unclear else _under_any_title(key, values)
    meanings = {cell: _as_status(key, kind, cell, why) for cell, why in verdicts(kind, values).items()}
    # The year of a book may just be unknown.
    is_year = kind and kind["shown"] and not (kind["since"] or {*map(str.lower, values)} & {*YES, *NO})
    if (kind and not is_year and blank_may_hide(kind, values)) or (switch and "" in values and any(values)):
        meanings["blanks"] = None
    return meanings


def _as_status(key: str, kind: re.Match[str] | None, cell: str, why: str | None) -> bool | None:
    """`why` is what the cell would say of a review."""
    word = name_key(cell)
    if key == "state":  # mostly a place
        return bool(_GONE.fullmatch(word) or why)
    if _GONE.fullmatch(word) or (cell.lower() in NO and not (kind and kind["withheld"])):
        return True
    if _LISTED.fullmatch(word) or (why is None and key == "published" and cell.isdecimal()):  # a book's year
        return False
    return None if why is None or word in UNDONE_ORDERS else bool(why)


def _under_any_title(key: str, values: set[str]) -> Hiding:
    words = {cell: name_key(cell) for cell in values if len(cell) < 24}
    withdrawn = [cell for cell, word in words.items() if _WITHDRAWN.fullmatch(word)]
    if not _STAGE.fullmatch(key):
        return dict.fromkeys(withdrawn + [cell for cell in words if key == "draft" and cell.lower() in YES])
    unclear = [cell for cell, word in words.items() if word in ("draft", "hidden", "deleted", "disabled")]
    ended = [cell for cell, word in words.items() if _ENDED.fullmatch(word)]
    return dict.fromkeys(unclear) | dict.fromkeys(withdrawn + ended, True)
