"""Which rows their source keeps from the public.

Where a column may say so, each of its values must be understood. A word that is missing from these lists
thus refuses the file, and never lets spam in.
"""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from fairtell.reading.cells import DATE, NO_VALUE, Cells, is_item_average
from fairtell.reading.columns import (
    ALARM,
    ALARMING_TITLE,
    MODERATION,
    QUANTITY,
    REPLIES,
    UNDOING,
    WHEN,
    name_key,
    requested_attributes,
)
from fairtell.reading.text import excerpt, listing
from fairtell.reading.times import DAY_FIRST, to_come
from fairtell.reading.values import GUEST_CODE

SPAM, DELETED, HIDDEN, PENDING = "spam", "deleted", "not published", "pending"
UNDONE = "an order that was undone"
UNAPPROVED = "not approved"  # for good, or only so far
AWAITING = (PENDING, UNAPPROVED)
WITHHELD = (SPAM, DELETED, HIDDEN, *AWAITING, UNDONE)
_WORDS = {
    SPAM: "spam|junk|fake|fraud(ulent)?",
    DELETED: "deleted|removed|(post)?trash(ed)?|withdrawn",
    HIDDEN: "disapproved|rejected|declined|denied|blocked|hidden|hide|private|disabled|confidential",
    UNAPPROVED: "(un|not)(published|approved)|notvisible.*",
    PENDING: "(un|not)(yet|moderated)|(pending|awaiting).*|(in|under)(review|moderation)|(on)?hold|draft",
}
_APPROVED = re.compile("published|approved|accepted|live|active|enabled|visible|shown|public|online|posted")
_SHOWN = re.compile(f"{_APPROVED.pattern}|show|ok|notspam|ham|verified|featured|edited|updated")
_NO_PLACE = re.compile("(in)?active|live|enabled|visible|accepted|archived|expired")
_KIND_OF_ROW = re.compile("(comment|review|record|row|entry|post|message|content)?(type|kind)")
_REPLY = re.compile(
    r"\w*reply|(admin|shop|store|merchant|owner|seller|staff)(response|answer)|ordernote|pingback|trackback"
)
_KIND_OF_AUTHOR = re.compile("(author|user|reviewer)(type|role)")
_SELLER = re.compile("admin(istrator)?|merchant|seller|(shop|store)(owner|manager)?|staff")
_BESIDE_REVIEWS = ("comment", "note", "response", "answer", "question")
YES, NO = ("true", "yes", "1", "1.0", "y", "t"), ("false", "no", "-1", "0", "0.0", "n", "f")
_DONE_ORDERS = ("completed", "paid", "shipped", "delivered", "fulfilled")
UNDONE_ORDERS = ("cancelled", "canceled", "refunded", "returned", "voided", "failed")
_OF_EVENTS = re.compile("(user)?(event|(inter)?action|behaviou?r|activity)?(type|name|kind)?")
_OUTCOME = re.compile(
    "(is|has|did|was)?(purchas|bought|buy|ordered|book|click|conver|watch|play|interact|engag|target|y$)"
    "(e?d?|ted|sion|ion)(flag)?"
)
_BUYING = re.compile("purchased?|buy|bought|transaction")
_BROWSING = re.compile(
    r"(page|item|product)?(view|click|impression)(ed|item)?|pv|fav|(add(ed)?to|removed?from)?(cart|wishlist)"
)
_VOIDING = re.compile(f"(order)?(is|was)?(deleted|removed|trashed|spam|fraud(ulent)?)({WHEN})?")
_OF_A_SALE = re.compile("(order|payment|financial|purchase|sale|transaction)stat(us|e)")
_BARE_STATUSES = ("status", "state", "poststatus")
_UNDONE_SALE = re.compile(  # "wc-cancelled", "Cancelled by customer"
    f"(wc|order|payment)?({'|'.join(UNDONE_ORDERS)}|void|declined|denied|rejected|deleted|trash(ed)?|spam"
    "|fraud(ulent)?|abandoned|charged?back)(by.*)?"
)
# Besides `MODERATION`: columns whose codes differ from shop to shop.
_STATUS = re.compile(
    r"(review|comment)?((is)?(active|enabled)|(moderation|approval|publish|publication|display)?status(id|code)?"
    "|(moderation|moderator|mod|approval|screening)(decision|result|outcome|verdict|action|label))"
)
_OF_REVIEWS = re.compile("review|comment|mod|approv|publi|visib|screening")
_ALARMING_VALUE = re.compile(rf"{ALARM}|(un)?(published|approved?)|remove|delete")
_MODERATORS_VALUE = re.compile(
    "don(o)?t(publish|show|display)|(pending|awaiting|in|under|needs)(moderation|approval)"
)
# In a column of such a title, so are the words for a review that waits or is hidden.
_OF_A_QUEUE = re.compile(
    "(review|comment|moderation)?(workflow|queue|stage|step|phase|action|decision|display)"
)
_ZERO = re.compile(r"[0\W]+$|000[01]-\d\d-\d\d\b")  # as an id or a date
_STAMP = re.compile(f"(review|comment)?(date|time)?(publish(ed)?|approv(ed|al|er))({WHEN}|by.*|id)?")
# As a yes or a no, it probably says what is on show. But `live` may also describe a concert.
_AROUND = "(is|can|be|on|in|to|for|the|web|site|store|shop|front|page|online|review|product|item|flag)*"
_SWITCH = re.compile(
    rf"{_AROUND}(publish(ed)?|approved?|accepted|visible|display(ed)?|shown?|live|listed|moderated|online"
    rf"|valid(ated?)?|active|enabled?|sal+e?able|sellable){_AROUND}(01|yn|yesno|truefalse)?"
)
# Anywhere in the title of a yes or a no: "do_not_publish", "consent_to_publish".
_SHOWING = re.compile("publish|approv|visib|moderat")
_HIDING = re.compile(
    r"(?:not?|dont|never|un)(?:publish|approv|show|display|list)|archiv|^(?:is)?hide|suppress"
)
_SET_ASIDE = re.compile("(review)?(is)?(excluded?|ignored?|omit(ted)?|muted|bot)|(review|is)(filtered|test)")
# The reviewer's own wish. One about letters or pictures is another matter.
_OF_ANOTHER_MATTER = re.compile("mail|sms|newsletter|marketing|cookie|contact|photo|image|video|media|reply")
_NOT_OF_THE_REVIEW = re.compile(f"{_OF_ANOTHER_MATTER.pattern}|order|pay|refund|return|reward|respon|name")
_CONSENT = re.compile(
    ".*(consent|permission|optin$|shar(e)?able|public(ly)?$"
    "|(can|may|ok(ay)?|allow(ed|s)?|agreed?)(we|to|be)*(share|quote|use|display|show|post|feature)"
    "|testimonial(ok|use|allowed)|(as|for|ok)a?testimonial|toappear|(happy|ok(ay)?|mind|willing)(for|if|to)(us|we|this|it|you|be|have)).*"
)
_SECRECY = re.compile(
    ".*(confidential|opt(ed)?out$|offtherecord|(not|dont)(share|quote|use)|erasure|forgotten|deactivated).*"
    "|(is|keep)?(internal|private)(only|use|useonly|review|feedback)?"
)
_AUDIENCE = re.compile(
    ".*(privacy|audience|sharing|shared?with|visib).*|(review|feedback|comment)(type|kind)"
)
_OF_ACCESS = re.compile("who|^(type|kind|mode|scope|access|level|setting)|review|feedback|post")
_NOT_FOR_ALL = re.compile(".*(private|confidential|internal|restricted|friends|only(me)?$).*")
# However a title puts it, one of these words makes its column a matter of who may see the review.
_OF_SHOWING = re.compile(
    "publish(?!er)|publicly|confidential|consent|permission|opt(ed)?out"
    "|(review(?!er)|feedback|comment|answer|response|keep|make|mark|stay|remain).*(private|public|hidden"
    "|shown|shared|quoted|displayed|visible)|(private|public|show|share|quote|display|hide)(my|this|your|the)"
)
_ABOUT_PUBLISHING = re.compile(
    "platform|lang|source|channel|format|year|month|count$|times|house|company"
    "|(publish|shar)(ed)?(at|on|via|by|in|ago)$"
)
_PLEA = re.compile("keep.*(private|confidential)|(not|dont)(publish|share|quote)")
_AS_PUBLISHED = "if it does, call the column 'published' and write true or false"
_FEW_VALUES = 8
_DATE = r"(?<![\d.])\d{4}|\d[/.-]\d+[/.-]\d"
# What databases write for no date, or for an empty list. A bare "T" or a tick is a yes.
_NEVER = re.compile(
    r"(\d\d?\D\d\d?\D)?(0001|1753|1899|1900|1969|1970)(\D|0101|$)|-\d|(?=.*0)[\W0T]+$|[][{}/.: -]+$"
)


def verdicts(
    kind: re.Match[str] | None, cells: Collection[str], day_first: bool | None = None
) -> dict[str, str | None]:
    """Why each of a column's cells withholds its row, blank if it does not, or None if that is not known."""
    future = to_come(cells, day_first) if kind and (kind["shown"] or kind["withheld"]) else {}
    return {cell: _verdict(kind, cell, future.get(cell, False)) for cell in set(cells)}


def _verdict(kind: re.Match[str] | None, cell: str, is_future: bool | None) -> str | None:
    if is_future is None:
        return None
    word, is_yes, is_no = name_key(cell), cell.lower() in YES, cell.lower() in NO
    is_date = re.search(r"\d" if kind and kind["when"] else _DATE, cell)
    is_to_come = bool(is_date) and is_future
    if kind and kind["shown"] and is_to_come:
        return PENDING
    if kind and kind["withheld"]:
        if is_no or is_to_come or _NEVER.match(cell):
            return ""
        word = kind["withheld"] if is_yes or is_date else word
    elif is_yes or (kind and kind["shown"] and (is_no or is_date or kind["since"])):
        return UNAPPROVED if is_no else ""
    if NO_VALUE.fullmatch(cell) or _SHOWN.fullmatch(word) or word in (*_DONE_ORDERS, *UNDONE_ORDERS):
        return ""
    return next((reason for reason, words in _WORDS.items() if re.fullmatch(words, word)), None)


def may_hide(title: str, values: Collection[str]) -> bool:
    """Whether a column that is not known to hide rows looks like one that does."""
    answers = {value.lower() for value in values if not NO_VALUE.fullmatch(value)}
    if not answers <= {*YES, *NO, "2"}:  # some shops write 2 for no
        return False
    if _HIDING.search(key := name_key(title)[:60]):
        return not answers <= {*NO}
    return bool(_SWITCH.fullmatch(key) or _SHOWING.search(key)) and not answers <= {*YES}


def blank_may_hide(kind: re.Match[str] | None, values: Collection[str]) -> bool:
    """In a column that approves some rows, a blank may be one that nobody has looked at yet."""
    said = {value for value in {*values} if not NO_VALUE.fullmatch(value)}
    if not said or said == {*values} or (kind and kind["withheld"]):
        return False
    return bool(kind and kind["shown"]) or _approves_some(said)


def _approves_some(values: Collection[str]) -> bool:
    return any(_APPROVED.fullmatch(name_key(value)) for value in values)


def withheld(kind: re.Match[str] | None, cells: np.ndarray, day_first: bool | None) -> dict[str, np.ndarray]:
    """The rows that a column keeps from the public, by reason. `kind` is its name's `MODERATION` match."""
    reasons = np.array([*map(verdicts(kind, cells, day_first).get, cells)], dtype=object)
    return {reason: reasons == reason for reason in _WORDS}


def drop_replies(cells: Cells, items: np.ndarray, starless: np.ndarray) -> None:
    """A table of comments holds the shop's answers too, which are no customer's word."""
    for title in (title for title in cells.unclaimed if title in cells.filled):
        key = name_key(title)
        if key in REPLIES:
            marks = _parents(cells.column(title), key)
        elif _KIND_OF_ROW.fullmatch(key):
            words = {one: name_key(one) for one in {*cells.filled[title]}}
            aside = _BESIDE_REVIEWS if "review" in words.values() else ()
            marks = [one for one, word in words.items() if word in aside or _REPLY.fullmatch(word)]
        elif _KIND_OF_AUTHOR.fullmatch(key) and "rating" in cells.used:
            marks = [one for one in {*cells.filled[title]} if _SELLER.fullmatch(name_key(one))]
        else:
            continue
        rows = pd.Series(cells.column(title)).isin(marks).to_numpy()
        # A product's variant has a parent too. But it has stars, or shares that parent with many rows.
        shown = bool(starless[rows].all()) if rows.any() and "rating" in cells.used else None
        if rows.any() and "rating" not in cells.used:
            shown = ({*items[rows]} <= {*items[~rows]} and 2 * len(marks) > rows.sum()) or None
        if key not in ("parent", "parentid") or cells.settled(f"'{key}' marks replies", shown):
            cells.drop("a reply", title, rows & starless)


def _parents(column: np.ndarray, key: str) -> list[str]:
    """The cells that mark a reply. One that most rows share is a program's word for no parent."""

    def marks(cell: str, count: int) -> bool:
        if cell.lower() in YES:
            return key != "parent" or cell == "1"  # a reviewer may be a parent
        is_none = cell.lower() in NO or NO_VALUE.fullmatch(cell) or GUEST_CODE.fullmatch(cell.strip("()<>"))
        return not (is_none or "@" in cell or count > max(_FEW_VALUES, len(column) / 2))

    return [cell for cell, count in Counter(column).items() if cell and marks(cell, count)]


def moderate(cells: Cells, bare: np.ndarray, has_text: bool) -> bool:
    """Drop what the source withholds, and say if a column approves the rest. A `bare` row is an order."""
    approves = False
    rated = cells.titles["rating"] or cells.precedent.ratings.size
    only_orders = not (has_text or rated or cells.precedent.has_text)
    for title in cells.unclaimed:
        key, is_order = name_key(title), None  # an order that is "pending" only awaits its parcel
        if title not in cells.filled and not _lists_an_alarm(key, cells.listed.get(title, ())):
            kind = MODERATION.fullmatch(key)
            if kind and kind["shown"] and cells.verdicts.get(f"'{key}' moderates"):
                raise cells.error(f"'{title}' is empty, and was not in the run's log; write true or false")
            continue
        if UNDOING.fullmatch(key) or (only_orders and _VOIDING.fullmatch(key)):
            cells.drop(UNDONE, title, np.isin(cells.column(title), _has_happened(cells, title)) & bare)
        if QUANTITY.fullmatch(key):  # a return is booked as a sale of fewer than none
            cells.drop(UNDONE, title, bare & (pd.to_numeric(cells.column(title), errors="coerce") < 0))
        if only_orders:
            _refuse_browsing(cells, title)
        if (status := re.sub("(name|label|text|desc(ription)?)$", "", key)).endswith(("status", "state")):
            states = np.array([*map(name_key, cells.column(title))])
            is_of_a_sale = bool(_OF_A_SALE.fullmatch(status)) or (only_orders and status in _BARE_STATUSES)
            undone = [*filter(_UNDONE_SALE.fullmatch, {*states})] if is_of_a_sale else [*UNDONE_ORDERS]
            cells.drop(UNDONE, title, np.isin(states, undone) & bare)
            shown = not rated and not {*states}.isdisjoint((*UNDONE_ORDERS, *_DONE_ORDERS))
            is_order = cells.settled(f"'{key}' is of an order", shown or None)
            is_order = is_order and not any(map(_ALARMING_VALUE.fullmatch, {*states}))
        if not (is_order or only_orders) and _moderates(cells, title, bare):
            cells.is_moderated = True
            kind, day_first = MODERATION.fullmatch(key), cells.verdicts.get(DAY_FIRST)
            for reason, rows in withheld(kind, cells.column(title), day_first).items():
                cells.drop(reason, title, rows, counted_as=HIDDEN if reason in AWAITING else reason)
            approves = approves or not (kind and kind["withheld"])
    return approves


def _refuse_browsing(cells: Cells, title: str) -> None:
    """In a log of events, an item that was only looked at would count as bought, and never be offered."""
    events = {name_key(cell): cell for cell in sorted({*cells.filled.get(title, ())})}
    browsed = [cell for word, cell in events.items() if _BROWSING.fullmatch(word)]
    is_of_events = _OF_EVENTS.fullmatch(name_key(title)) or any(map(_BUYING.fullmatch, events))
    if _OUTCOME.fullmatch(name_key(title)):  # a log of what was shown, and whether it was taken
        browsed, is_of_events = [cell for cell in events.values() if cell.lower() in NO], True
    if browsed and 1 < len(events) <= 2 * _FEW_VALUES and is_of_events:
        raise cells.error(
            f"'{excerpt(title)}' holds {listing(browsed, 4)}, and every row would count as a purchase; keep "
            "only the rows that should, and remove that column"
        )


def refuse_unstamped(cells: Cells, items: np.ndarray, standing: np.ndarray) -> None:
    """A review may lack the day or the signer of its approval because it has none. A book's is the item's."""
    for title in cells.header:
        if not _STAMP.fullmatch(key := name_key(title)) or title in cells.titles["time"][:1]:
            continue
        is_blank = pd.Series(
            [bool(NO_VALUE.fullmatch(c)) or bool(_ZERO.match(c)) for c in cells.outline(title)]
        )
        varies = is_blank.groupby(items).nunique().max() > 1 or ("approv" in key and not is_blank.all())
        if cells.settled(f"'{key}' approves", bool(varies) or None) and is_blank[standing].any():
            raise cells.error(
                f"'{excerpt(title)}' holds blanks, which may keep a review from the public; if it does, add "
                "a column 'status' with published or pending in each row, or else remove it"
            )


def _has_happened(cells: Cells, title: str) -> list[str]:
    """A column's yeses and past dates."""
    values = {*cells.column(title)}
    dates = [cell for cell in values if DATE.match(cell) and not _NEVER.match(cell)]
    future = to_come(dates, cells.verdicts.get(DAY_FIRST))
    return [cell for cell in dates if not future.get(cell)] + [cell for cell in values if cell.lower() in YES]


def _entries(cells: Collection[str]) -> set[str]:
    return {name_key(entry) for cell in {*cells} for entry in cell.split(",")}


def _is_alarming(key: str, word: str) -> bool:
    if _OF_A_QUEUE.fullmatch(key) and any(re.fullmatch(words, word) for words in _WORDS.values()):
        return True
    is_a_moderators = _MODERATORS_VALUE.fullmatch(word) and not _NOT_OF_THE_REVIEW.search(key)
    return bool(is_a_moderators or _ALARMING_VALUE.fullmatch(word))


def _lists_an_alarm(key: str, cells: Collection[str]) -> bool:
    """A list, as of flags, matters only if one of its entries may withhold the review."""
    alarm = "|".join([ALARM, *_WORDS.values()] if MODERATION.fullmatch(key) else [ALARM])
    return not _OF_ANOTHER_MATTER.search(key) and any(re.fullmatch(alarm, entry) for entry in _entries(cells))


def _moderates(cells: Cells, title: str, bare: np.ndarray) -> bool:
    """Whether the column says which reviews are on show. One that may do so, but unclearly, is refused."""
    key, values = name_key(title), sorted({*(cells.filled.get(title) or cells.listed[title])})
    kind = MODERATION.fullmatch(key)
    said = verdicts(kind, values, cells.verdicts.get(DAY_FIRST))
    alarms = len(values) <= _FEW_VALUES and any(_is_alarming(key, one) for one in _entries(values))
    cure = "if it does, call the column 'status', or 'hidden' if it holds true and false"
    is_place = key == "state" and not (alarms or any(_NO_PLACE.fullmatch(name_key(one)) for one in values))
    is_coded = {*values} <= {*"012", "-1", "-2"} and "1" in values and not {*values} <= {*"12"}
    labelled = re.sub("(?<=status)(name|label|text)$", "", key)  # a label counts where it stands alone
    is_status = _STATUS.fullmatch(labelled) and (
        labelled == key or labelled not in map(name_key, cells.header)
    )
    if (kind and (is_coded or not is_place)) or is_status:
        unclear = [value for value in values if said[value] is None]
        worded = any(value.lower() not in YES for value in {*values}.difference(unclear))
        is_known = cells.settled(f"'{key}' moderates", worded or not unclear or None)
        if not is_known and title.lower() in requested_attributes(cells.config):
            return bool(kind)
        cure = "write published, pending, hidden or spam, or call the column 'published' if 0 hides a review"
        if kind and (kind["since"] or kind["when"]):
            cure = "write dates as 2024-05-31"
        standing = {*cells.column(title)[(cells.reasons == "") & ~bare]}
        # A review outlasts its order's refund, but a moderator's "failed" is about the review.
        if _OF_REVIEWS.search(key) or _approves_some(values):
            unclear += sorted(value for value in standing if name_key(value) in UNDONE_ORDERS)
        if blank_may_hide(kind, standing):
            unclear = ["blanks"]
            cure = f"write {'true or false' if kind and kind['shown'] else 'published or pending'} in each"
        if not unclear:
            return True
    elif unclear := _against_wish(cells, title):
        cure = _AS_PUBLISHED
    elif may_hide(title, values) or (_SET_ASIDE.fullmatch(key) and any(v.lower() in YES for v in values)):
        name = "hidden" if _HIDING.search(key[:60]) or _SET_ASIDE.fullmatch(key) else "published"
        unclear, cure = values, f"if it does, call the column '{name}'"
    elif ALARMING_TITLE.fullmatch(key):
        unclear = [v for v in values if not (v.lower() in NO or NO_VALUE.fullmatch(v) or _NEVER.match(v))]
    else:
        unclear = [value for value in values if alarms and said[value] != ""]
    if not (unclear or kind) and (unclear := _parts_by_access(cells, title, bare)):
        cure = _AS_PUBLISHED
    if unclear:
        raise cells.error(
            f"'{excerpt(title)}' holds {listing(unclear, 4)}, which may keep a review from the public; "
            f"{cure}, or else remove it"
        )
    return bool(kind)


def _parts_by_access(cells: Cells, title: str, bare: np.ndarray) -> list[str]:
    """The answers of a column on who may see a review, if they differ. A form may word them in any way."""
    key, given = name_key(title)[:200], {*cells.filled.get(title, ())}
    asks = _OF_SHOWING.search(key) or any(_PLEA.search(name_key(answer)) for answer in given)
    if not asks or title in cells.dated or title.lower() in requested_attributes(cells.config):
        return []
    if _NOT_OF_THE_REVIEW.search(key) or _ABOUT_PUBLISHING.search(key):
        return []
    standing = (cells.reasons == "") & ~bare
    column = cells.column(title)[standing]
    answers = sorted({"blanks" if NO_VALUE.fullmatch(cell) else cell for cell in column})
    if not 1 < len(answers) <= _FEW_VALUES:
        return []
    if {*map(str.lower, answers)} <= {*NO, "blanks"} and not (_CONSENT.fullmatch(key) or "publish" in key):
        return []  # a box for secrecy that nobody ticked
    items = cells.column(cells.used["item"])[standing]
    shown = is_item_average(column, items, np.full(len(items), ""), 1e-3)
    return [] if cells.settled(f"'{key}' describes the item", shown or None) else answers


def _against_wish(cells: Cells, title: str) -> list[str]:
    """The values by which a reviewer may have asked not to be shown. An unticked box is a blank."""
    key = name_key(title)[:60]
    if not (any(kind.fullmatch(key) for kind in (_SECRECY, _CONSENT, _AUDIENCE)) or _OF_ACCESS.search(key)):
        return []  # before the rows are touched, as JSON may bring thousands of columns
    values = {*cells.column(title)[cells.reasons == ""]}
    words = {value or "blanks": name_key(value) for value in sorted(values)}
    if len(words) > _FEW_VALUES or _OF_ANOTHER_MATTER.search(key):
        return []
    if _SECRECY.fullmatch(key):
        return [value for value in values if value.lower() in YES]
    if _CONSENT.fullmatch(key):
        given = (*YES, "given", "granted", "agreed", "allowed", "optedin")
        return [v for v, word in words.items() if not ({v, word} & {*given} or _SHOWN.fullmatch(word))]
    is_audience = _AUDIENCE.fullmatch(key) or ("public" in words.values() and _OF_ACCESS.search(key))
    return [value for value, word in words.items() if is_audience and _NOT_FOR_ALL.fullmatch(word)]
