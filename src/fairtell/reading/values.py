"""The ids of items and users: their spellings, the people behind them, and strangers."""

import csv
import hashlib
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable

import numpy as np
import pandas as pd

from fairtell.errors import FairtellError
from fairtell.reading.cells import NO_VALUE, Cells
from fairtell.reading.columns import (
    ALIASES,
    IDENTITY,
    REVIEW_IDS,
    chosen_name,
    is_declined,
    is_email,
    look_alikes,
    name_key,
    no_header,
    refuse_unread,
)
from fairtell.reading.text import excerpt, listing

_ROUNDED_ID = re.compile(r"\d([.,]\d+)?[Ee]\+\d\d")  # distinct long ids that a spreadsheet made equal
PLACEHOLDER = re.compile(
    r"\W*(an? )?(anonymous( \w+)?|anonym|anonyme|anon|unknown|guest( user)?|deleted( user)?|customer"
    r"|(google|amazon|kindle|tripadvisor|facebook|yelp|etsy|ebay|shop|store|verified|valued|registered)"
    r" (user|customer|member|buyer|reviewer|purchaser?|shopper|guest|owner|client))\W*",
    re.IGNORECASE,
)
# What a database writes for a guest. Each is also a fine id, so the rows must show that it is shared.
GUEST_CODE = re.compile(r"[0-]+(\.0)?|-1(\.0)?|null|none|nan|n/?a|\\n|undefined", re.IGNORECASE)
NO_USER = ("NULL", "None", "NaN", "nan", "N/A", "\\N", "undefined")  # of those; "null" may be a nickname
ANONYMOUS = "Anonymous"
MEMBER_AS_GUEST = "a member has written as a guest"  # a verdict
_STRANGER = re.compile(r"Anonymous \(review [0-9a-f]{16}\)")
_ADDRESS = re.compile(
    r"(?!(?:(?:do\W?)?not?\W?(?:reply|e?mail)|none|null|unknown|guest|anon\w*)@).+@.+", re.I
)
_DISPLAY_NAME = re.compile("(name|reviewer|author|customer)$")  # in a column's title
_OF_A_GUEST = re.compile("location|country|city|source|channel|platform|order|name|phone|ip(address)?$")
_NAME = r"[^\W\d_]{2,}"
_FULL_NAME_CROWD = 500  # reviewers of one item, among whom even two full names may be equal by chance
_MOST_ALIASES = 5  # an address with more names is a shop's own, such as noreply@
# What programs write where they have no value.
_NO_ITEM = re.compile(r"(?i:[(<]?(null|none|undefined|#?n/a)[)>]?)|\\N|NaN|nan|<NA>")
_GONE_USER = re.compile(r"\W*(deleted|removed|former|closed) (account|member|customer|user)\W*", re.I)
_SEVERAL_IDS, _MANY_ROWS = 3, 20  # fewer may all be new, or all differ, by chance
COPY_CHARS = 50  # strangers do not write the same text of this length


def read_ids(cells: Cells, role: str) -> np.ndarray:
    ids, title = np.array([*map(bare_id, cells.take(role))], dtype=object), cells.used.get(role)
    if not (title or is_declined(cells.config, role)):
        refuse_unread(cells.table.path, role, look_alikes(cells.unclaimed, role))
    elif title and title in ids and name_key(title) not in ALIASES[role] and not PLACEHOLDER.fullmatch(title):
        raise no_header(cells.table.path, cells.header)  # the flag names an id of the first row
    if role == "item":  # a run that holds such an item can still withdraw its reviews
        codes = {*filter(_NO_ITEM.fullmatch, {*ids})}.difference(cells.precedent.items)
        ids = np.where(np.isin(ids, [*codes]), "", ids)
    ids = whole_numbers(ids)
    if title and cells.is_later:
        _refuse_other_ids(cells, role, ids)
    elif title and not chosen_name(cells.config, role):
        _refuse_likelier_ids(cells, role, ids)
    return ids


def _refuse_likelier_ids(cells: Cells, role: str, ids: np.ndarray) -> None:
    """The first known title may be that of a name, of a maker or of an order's line."""
    title = cells.used[role]
    key, is_own = name_key(title), ~np.isin(ids, [one for one in {*ids} if not one or may_be_stranger(one)])
    for other in (other for other in cells.titles[role] if other != title and other in cells.filled):
        pairs = pd.DataFrame({"own": ids, "other": cells.column(other)}, dtype=object)
        blank = [one for one in {*pairs["other"]} if NO_VALUE.fullmatch(one) or may_be_stranger(one)]
        pairs = pairs[is_own & ~pairs["other"].isin(blank)].map(lambda one: one.removesuffix(".0"))
        cells.settled(
            f"'{name_key(other)}' has other ids", bool((pairs["own"] != pairs["other"]).any()) or None
        )
        own, theirs = pairs.nunique()
        is_id = name_key(other).endswith("id") and (
            role == "item" or not key.endswith("id") or (theirs > 2 * own and name_key(other) != "uid")
        )
        is_finer = is_id or (key == "businessid" and not name_key(other).startswith("business"))
        merges = is_finer and len(pairs.drop_duplicates()) > own and theirs >= own
        if (merges and key != "parentasin") or (
            role == "item" and own == len(pairs) >= max(2 * theirs, _MANY_ROWS)
        ):
            raise cells.error(
                f"'{title}' has {own:,} {role}s, and '{other}' {theirs:,}; name the one to use with "
                f"--{role}_column"
            )


def _refuse_other_ids(cells: Cells, role: str, ids: np.ndarray) -> None:
    """Under them, the run's users or items would come in twice, and the removed would return."""
    title, earlier = cells.used[role], cells.precedent.chosen.get(role)
    if not earlier or name_key(title) == name_key(earlier) or f"{role}_column" in cells.config.given:
        return
    stored = cells.precedent.users if role == "user" else cells.precedent.items
    given = {one for one in {*ids} if one and not placeholder(one)}
    is_new = len(given) >= _SEVERAL_IDS and given.isdisjoint(
        name_and_address(one)[0].removesuffix(".0") for one in stored
    )
    if given and (is_new or cells.verdicts.get(f"'{name_key(title)}' has other ids")):
        raise cells.error(
            f"the run's {role}s are from '{earlier}', and '{title}' seems to hold other ids; add that "
            f"column, or give --{role}_column {title} if they are the same"
        )


def read_items(cells: Cells) -> np.ndarray:
    """A blank one is the item that other rows give for its cell in another column of ids."""
    items = read_ids(cells, "item")
    for title in cells.titles["item"] if (items == "").any() else ():
        rows = pd.DataFrame({"item": items, "other": cells.column(title)}, dtype=object)
        links = rows[(rows != "").all(axis=1)].drop_duplicates().drop_duplicates("other", keep=False)
        known = dict(zip(links["other"], links["item"], strict=True))
        items = np.where(items == "", np.array([known.get(one, "") for one in rows["other"]], object), items)
    cells.refuse_fillers("item", items, cells.stand_ins(items))
    return items


def refuse_rounded(cells: Cells, role: str) -> None:
    """Nobody can tell whose history such a row is, or which item it is about."""
    ids = cells.column(cells.used.get(role))
    rounded = np.array(["+" in one and bool(_ROUNDED_ID.fullmatch(one)) for one in ids])
    cure = "export the file again with its ids as text" + ", or blank them for strangers" * (role == "user")
    cells.refuse(role, rounded, "is an id that a spreadsheet has rounded", cure)


def read_users(cells: Cells, items: np.ndarray) -> np.ndarray:
    authors = [title for title in cells.titles["user"] if name_key(title).startswith("author")]
    cells.pass_over("user", authors, items, cells.column(None))
    users, title = read_ids(cells, "user"), cells.used.get("user", "")
    users = users if cells.is_later else _with_capitals(users)
    email = next((other for other in cells.filled if is_email(other) and other != title), "")
    ids = [
        other
        for other in cells.unclaimed
        if IDENTITY.fullmatch(name_key(other)) and "mail" not in other.lower()
    ]
    ids += [other for other in cells.stand_ins(users) if not _OF_A_GUEST.search(name_key(other))]
    cells.refuse_rivals("user", ids)
    if not _DISPLAY_NAME.search(name_key(title)):
        signs = email and cells.settled("an address signs a guest's review", not cells.is_later or None)
        return _with_guests(cells, users, items, cells.column(email)) if signs else users
    if email:
        cells.notes.append(f"each name gains a hash of its '{email}', as in 'Ann #1f3a9c0b'")
        return _by_address(cells, users, cells.column(email))
    better = [t for t in cells.unclaimed if IDENTITY.fullmatch(name_key(t)) and not cells.is_empty(t)]
    if better and not (chosen_name(cells.config, "user") or cells.is_later):
        raise cells.error(
            f"namesakes in '{title}' would be one user, and '{better[0]}' may tell them apart; "
            "name the one to use with --user_column"
        )
    return users


def refuse_unsigned(cells: Cells) -> None:
    """As strangers, a run's users would count twice, and the removed would return."""
    earlier = cells.precedent.chosen.get("user")
    if earlier and not ("user" in cells.used or is_declined(cells.config, "user") or all(cells.reasons)):
        raise cells.error(
            f"the run's users are from '{earlier}', and there is no such column; add it, or give "
            "--user_column none if these reviews are all by strangers"
        )


def uncased(user: str) -> str:
    """An email address is the same in any case, and no other id is."""
    return user.lower() if "@" in user[1:] else user


def one_spelling(users: Iterable[str], stored: Collection[str] = ()) -> Callable[[str], str]:
    """An address's `stored` spelling, or else its first with a capital."""
    given = sorted((user for user in dict.fromkeys(users) if "@" in user), key=str.islower)
    first = {uncased(user): user for user in reversed([*stored, *given]) if "@" in user}
    return lambda user: user if user in stored else first.get(uncased(user), user)


def _with_capitals(users: np.ndarray) -> np.ndarray:
    """Only a spelling without capitals gives way, as a run beside this one may list any other as it is."""
    spelt = one_spelling(users)
    return np.array([spelt(user) if user == uncased(user) else user for user in users], dtype=object)


def _with_guests(cells: Cells, ids: np.ndarray, items: np.ndarray, written: np.ndarray) -> np.ndarray:
    """A guest has no id, and one address is one person all the same: the member who has it, if any."""
    users, guests = ids.copy(), {""}
    for code in filter(GUEST_CODE.fullmatch, {*ids}):
        if _is_shared(cells, code, len({*written[ids == code]}) > 1):
            guests.add(code)
    if cells.settled("an address signs an anonymous review", not cells.is_later or None):
        guests.update(filter(PLACEHOLDER.fullmatch, {*ids}))
    addresses = [_hashed(email.lower()) if _ADDRESS.fullmatch(email) else "" for email in written]
    owners: dict[str, list[str]] = {}
    for user, address in dict.fromkeys(zip(ids, addresses, strict=True)):
        if address and user not in guests:
            owners.setdefault(address, []).append(user)
    cells.members = {a: own[0] for a, own in owners.items() if len(own) <= _MOST_ALIASES} | cells.members
    stored = {*cells.precedent.users}  # a guest who has since become a member keeps their id
    # A filler for a missing address comes back to the same items again and again.
    visits = Counter((a, item) for user, a, item in zip(ids, addresses, items, strict=True) if user in guests)
    repeats = Counter(address for (address, _), count in visits.items() if count > 1)
    for row, (user, address) in enumerate(zip(ids, addresses, strict=True)):
        is_filler = user and repeats[address] > _MOST_ALIASES and guest_at(address) not in stored
        if user in guests and address and not is_filler:
            guest = guest_at(address)
            users[row] = guest if guest in stored else cells.members.get(address, guest)
            cells.settled(MEMBER_AS_GUEST, users[row] != guest or None)
    return users


def guest_at(address: str) -> str:
    return f"Guest {address}"


def is_guest(user: str) -> bool:
    """Whether the user is known by an email address alone."""
    return user == guest_at(name_and_address(user)[1])


def _is_shared(cells: Cells, code: str, is_shown: bool) -> bool:
    """Whether this file, or an earlier one of the run, has shown that a guest code stands for many."""
    if cells.settled("a program's blank is no user", not cells.is_later or None) and code in NO_USER:
        return True
    return bool(cells.settled(f"the user '{code}' is shared", is_shown or None))


def _hashed(email: str) -> str:
    return f"#{hashlib.sha256(email.encode()).hexdigest()[:8]}"


def _by_address(cells: Cells, names: np.ndarray, written: np.ndarray) -> np.ndarray:
    """People share display names. One address is one person, also where they gave no name."""
    # What a shop writes where it has no address would make many people one.
    emails = [email.lower() if _ADDRESS.fullmatch(email) else "" for email in written]
    hashes = {email: _hashed(email) for email in {*emails} - {""}}
    users = names.copy()
    for row, (name, email) in enumerate(zip(names, emails, strict=True)):
        if name and email and not PLACEHOLDER.fullmatch(name):
            users[row] = f"{name} {hashes[email]}"
    theirs, stored = _aliases(users, emails), aliases_by_hash(cells.precedent.users)
    takes_unsigned = cells.settled("an address signs a review", not cells.is_later or None)
    for row, (user, email) in enumerate(zip(users, emails, strict=True)):
        # A run may hold several signed ids for one address, and they stay.
        if email and (not cells.is_later if name_and_address(user)[1] else takes_unsigned):
            users[row] = (stored.get(hashes[email]) or theirs.get(email, [user]))[0]
    return users


def name_strangers(cells: Cells, rows: pd.DataFrame, texts: np.ndarray, by_id: np.ndarray) -> list[str]:
    """Give each of the kept `rows` whose author is unknown a user of its own. Returns the shared names."""
    title = cells.used.get("user")
    named = next((t for t in cells.titles["user"] if t != title and name_key(t).endswith("name")), None)
    shared = _shared_ids(rows, cells.column(named)[cells.reasons == ""], cells.notes)
    for code in filter(GUEST_CODE.fullmatch, dict.fromkeys(cells.column(title))):
        if _is_shared(cells, code, code in shared) and code not in shared:
            shared.append(code)
    _refuse_crowds(cells, rows[~rows["user"].isin(shared) & (rows["text"] != "")])
    if (unknown := rows["user"].isin(shared).to_numpy()).any():
        theirs = rows.reindex(columns=["item", "rating", "time"])[unknown].assign(text=texts[unknown])
        ids = stranger_ids(theirs.itertuples(index=False))
        rows.loc[unknown, "user"] = [
            _stranger(own) if own else one for own, one in zip(by_id[unknown], ids, strict=True)
        ]
        cause = "the user is blank or a placeholder: " + listing([f"'{user}'" for user in shared], 5)
        if not title:
            cause = "if a column holds the users, name it with --user_column"
        cells.notes.append(f"reviews that each count as a stranger's: {unknown.sum():,} ({cause})")
    return shared


def review_ids(cells: Cells, items: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """A hash of each row's review id, which outlasts an edit. Blank if it has none of its own."""
    title = next((title for title in cells.filled if name_key(title) in REVIEW_IDS), None)
    ids = whole_numbers(cells.column(title))
    codes = [one for one in {*ids} if any(no.fullmatch(one) for no in (NO_VALUE, GUEST_CODE, _ROUNDED_ID))]
    rows = pd.DataFrame({"id": ids, "item": items, "text": texts}, dtype=object)
    rows = rows[~rows["id"].isin(codes)]
    is_reused = (rows.groupby("id").nunique() > 1).all(axis=1).any()  # as where each source counts from 1
    own = set() if cells.settled("review ids repeat", bool(is_reused) or None) else {*rows["id"]}
    return np.array([_digest(one) if one in own else "" for one in ids], dtype=object)


def _refuse_crowds(cells: Cells, written: pd.DataFrame) -> None:
    """Only a user's latest review of an item counts, so a label for many people would lose the others."""
    items = written.drop_duplicates(["user", "item", "text"]).groupby("user")["item"]
    counts, replaced = items.size(), items.size() - items.nunique()
    crowds = (counts >= max(20, 10 * counts.median())) & (replaced >= np.maximum(20, counts / 2))
    labels = [user for user in replaced.index[replaced > 0] if _is_label(user) and not cells.is_later]
    # A listing's seller is the one user of all its reviews.
    is_owned = len(counts) >= _SEVERAL_IDS and written.groupby("item")["user"].nunique().max() == 1
    if is_owned and not (cells.is_later or chosen_name(cells.config, "user")):
        crowds |= replaced >= np.maximum(_MANY_ROWS, counts / 2)
    for user in [*counts.index[crowds], *labels]:
        raise cells.error(
            f"the user '{excerpt(user)}' has {counts[user]:,} reviews of {items.nunique()[user]:,} items; "
            "if it stands for many people, leave its cells blank, and else keep one review of each item"
        )


def _is_label(user: str) -> bool:
    return bool(_GONE_USER.fullmatch(user) or (_NO_ITEM.fullmatch(user) and not user.isalpha()))


def names_may_be_shared(cells: Cells) -> bool:
    """Whether the users are display names, which nobody has vouched for. RateBeer's profiles are unique."""
    key = name_key(cells.used.get("user", ""))
    if not _DISPLAY_NAME.search(key) or key.endswith("profilename"):
        return False
    return not cells.settled("each name is one person", bool(chosen_name(cells.config, "user")) or None)


def refuse_namesakes(reviews: pd.DataFrame, title: str) -> None:
    """A second Sarah's review would take the place of the first's. One of the same moment is an edit."""
    rows = reviews.reindex(columns=["user", "item", "rating", "text", "time"])
    rows = rows[rows["rating"].notna() | (rows["text"] != "")]
    rows = rows.assign(crowd=rows.groupby("item")["user"].transform("size") >= _FULL_NAME_CROWD)
    rows = rows.drop_duplicates(["user", "item", "rating", "text"])
    rows = rows[~rows.duplicated(["user", "item", "time"]) | rows["time"].isna()]
    for one in rows[rows.duplicated(["user", "item"])].itertuples():
        surname = _NAME if one.crowd else r"\w\.?"
        if one.user[0].isupper() and re.fullmatch(rf"{_NAME}( (\w\.?|{surname}))?", one.user):
            raise FairtellError(
                f"'{excerpt(one.user)}' has several reviews of '{excerpt(one.item)}', and only the latest "
                f"would count. Give --user_column {title} if each name is one person, or else train with "
                "their email addresses or with --user_column none"
            )


def is_total(label: str) -> bool:
    """Whether a spreadsheet may have written it in place of an id."""
    return label.lower() in ("total", "totals", "grand total", "sum", "average")


def is_stranger(user: str) -> bool:
    """Whether the id was made up for the unknown author of one review."""
    return bool(_STRANGER.fullmatch(user))


def placeholder(user: str) -> str:
    """One name for every stranger, and empty for anyone else. Older runs number them, as in "Guest #3"."""
    return ANONYMOUS if is_stranger(user) or PLACEHOLDER.fullmatch(user.rpartition(" #")[0] or user) else ""


def may_be_stranger(user: str) -> bool:
    """A guest's code, such as "0", is one user in some files and stands for many in others."""
    return bool(placeholder(user) or GUEST_CODE.fullmatch(user))


def _shared_ids(rows: pd.DataFrame, names: np.ndarray, notes: list[str]) -> list[str]:
    """The users that stand for many people. `names` are the display names beside their ids."""
    users = rows["user"]
    counts = users.value_counts()
    shared = [user for user in counts.index if not user or PLACEHOLDER.fullmatch(user)]
    counts = counts.drop(shared)
    codes = [user for user in counts.index if GUEST_CODE.fullmatch(user)]
    busiest = max(counts.drop(codes), default=0)
    for user in codes:
        people = len({*names[(users == user).to_numpy()]} - {""})
        is_busy = counts[user] >= max(10, 2 * busiest)
        if people > 1 or is_busy or _repeats_most(user, rows):
            shared.append(user)
    counts = counts.drop(shared, errors="ignore")
    usual = max(20, 0.05 * len(users), 10 * counts.median())
    for user, count in counts.head(3).items():
        if count >= usual or (user in codes and count > max(2, busiest)):
            notes.append(
                f"the user '{excerpt(str(user))}' has {count / len(users):.0%} of the rows and looks shared; "
                "if it stands for many people, leave its cells blank"
            )
    return shared


def _repeats_most(user: str, rows: pd.DataFrame) -> bool:
    """Whether the user has three texts on one item, and more than anyone else has."""
    written = rows[(rows["text"] != "") & (rows["user"] != "")].drop_duplicates(["user", "item", "text"])
    most = written.value_counts(["user", "item"]).groupby("user").max()
    others = most[[not may_be_stranger(one) for one in most.index]]
    return bool(most.get(user, 0) > max(2, others.max() if len(others) else 0))


def stranger_ids(reviews: Iterable[tuple[str, float, float, str]]) -> Iterable[str]:
    """An author for each (item, rating, time, text), who is the same in every file that holds the review."""
    seen: Counter[str] = Counter()
    for item, rating, moment, text in reviews:
        text = " ".join(text.split())
        # A review that is listed twice, or at one time under several items, keeps its one author.
        telling = len(text) >= COPY_CHARS
        key = f"{'' if telling and moment > 0 else item}\0{rating:g}\0{moment:.0f}\0{text}"
        if not telling:
            seen[key] += 1
        yield _stranger(_digest(f"{seen[key]} {key}"))


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:16]


def _stranger(digest: str) -> str:
    return f"Anonymous (review {digest})"


def name_and_address(user: str) -> tuple[str, str]:
    """The two parts of an id such as "Sarah #1f3a9c0b". Any other id has no address."""
    return (found[1], found[2]) if (found := re.fullmatch(r"(.*) (#[0-9a-f]{8})", user)) else (user, "")


def _aliases(users: Iterable[str], addresses: Iterable[str]) -> dict[str, list[str]]:
    """For each address of one person, the ids that they wrote under, from the first on."""
    found: dict[str, list[str]] = {}
    for user, address in dict.fromkeys(zip(users, addresses, strict=True)):
        if address and name_and_address(user)[1]:
            found.setdefault(address, []).append(user)
    return {address: ids for address, ids in found.items() if len(ids) <= _MOST_ALIASES}


def aliases_by_hash(users: Iterable[str]) -> dict[str, list[str]]:
    """`_aliases`, where only the ids are left."""
    ids = [*dict.fromkeys(users)]
    return _aliases(ids, (name_and_address(user)[1] for user in ids))


def whole_numbers(ids: np.ndarray) -> np.ndarray:
    """One blank cell makes pandas write every id as "100.0"."""
    if all(re.fullmatch(r"(-?\d+\.0)?", one) for one in ids):
        return np.array([one.removesuffix(".0") for one in ids], dtype=object)
    return ids


def bare_id(value: str) -> str:
    """`="007"` is how exports keep a spreadsheet from eating the zeros."""
    return value[2:-1] if value.startswith('="') and value.endswith('"') else value


def listed_ids(text: str) -> list[str]:
    """Ids as they are typed after a flag, like a line of CSV: "Smith, J",bob."""
    rows = csv.reader(text.splitlines(keepends=True), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]
