"""From a table to a review log: columns chosen, values parsed, and every row accounted for."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.errors import FairtellError
from fairtell.metrics.sentiment import polarity
from fairtell.reading import columns, values
from fairtell.reading.cells import MAX_LABEL_CHARS, MAX_LABELS, Cells
from fairtell.reading.columns import ALIASES, CORE, MODERATION, PARTS, SPLITS, chosen_name, name_key
from fairtell.reading.tables import Table
from fairtell.reading.text import excerpt, listing

_ROUNDED_ID = re.compile(r"\d([.,]\d+)?[Ee]\+\d\d")  # distinct long ids that a spreadsheet made equal
NO_RATINGS, NO_TEXT = "no ratings were found", "no review text was found"  # how two notes start
TOTALS = ("total", "totals", "grand total", "sum", "average")
DAY_FIRST, _UNCLEAR_DATES = "days come first", "its dates are unclear"  # two verdicts
_EMAILS = ("email", "emailaddress", "revieweremail", "customeremail", "authoremail", "useremail")
_DONE = ("completed", "paid", "shipped", "delivered", "fulfilled")
_UNDONE = ("cancelled", "canceled", "refunded", "returned", "voided", "failed")
_VERDICTS_ON_REVIEWS = {"spam", "fake", "deleted", "removed", "trash", "rejected", "unpublished", "hidden"}
_THUMBS = ("votedup", "recommend", "recommended")
_FEWEST_COMPLAINTS = 5
_CURES = {
    "more cells than the header": "put quotes around text that holds the separator",
    "bad rating": "write ratings as numbers, and leave the cell blank for none",
    "id rounded by a spreadsheet": "export the file again, with its ids as text",
}
_GRID_SIDE = 5  # with fewer users or items, a log may hold every pair by chance


@dataclass
class ReviewLog:
    """Clean rows, in file order.

    Always: `user`, `item`, `text` (str, "" if blank) and `rating` (float, NaN if the row has none). Only
    where the source has them: `feature` and `opinion` (str, "" if blank), `time` (Unix seconds or NaN),
    `item_propensity` and `feature_propensity` (floats in (0, 1]; NaN is possible in a row that does not
    train), `split` (a side, or "" in a later file), and a str column for each of `attributes`.
    """

    rows: pd.DataFrame
    attributes: tuple[str, ...] = ()
    dropped: Counter[str] = field(default_factory=Counter)  # rows left out, by reason
    notes: list[str] = field(default_factory=list)  # one line each, for the user
    # `text` is already one tokenised sentence about `feature`, and must be kept word for word.
    extracted: bool = False
    synthetic: bool = False
    has_text: bool = True  # if not, every `text` is "" and only ratings and rankings can be trained
    has_titles: bool = False  # or other parts beside the body
    has_ratings: bool = True  # if not, every `rating` is NaN
    # The rows that were left out: `user`, `item`, `reason`, and those of rating, text and time that it has.
    aside: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["user", "item", "reason"]))
    chosen: dict[str, str] = field(default_factory=dict)  # each role's column
    verdicts: dict[str, bool] = field(default_factory=dict)  # what the cells have shown of their columns


@dataclass(frozen=True)
class Precedent:
    """How a run's log was read. A later file is read alike, as a few rows could not show it again."""

    chosen: dict[str, str]
    verdicts: dict[str, bool]
    ratings: np.ndarray  # empty if it had none
    has_text: bool
    users: Collection[str] = ()


def review_log(
    table: Table, config: Config, precedent: Precedent | None, extra: Collection[str] = ()
) -> ReviewLog:
    """`extra` names columns that are kept although they are neither a role nor an attribute."""
    return _Reading(table, config, precedent, extra).log()


class _Reading(Cells):
    """Finds what a table's cells mean."""

    def __init__(
        self, table: Table, config: Config, precedent: Precedent | None, extra: Collection[str]
    ) -> None:
        self.is_later, self.extra = precedent is not None, extra
        self.precedent = precedent or Precedent({}, {}, np.empty(0), has_text=False)
        self.verdicts, self.notes = dict(self.precedent.verdicts), list[str]()
        self.used: dict[str, str] = {}  # each role's column
        self.passed_over: list[str] = []  # columns that proved to describe the item
        if table.header and not precedent:
            columns.review_columns(table.path, table.header, config)  # a fault is told before a long read
        asked = map(name_key, [*columns.requested_attributes(config), *extra])
        super().__init__(table, columns.Known(config).keys.union(asked, _EMAILS, *PARTS.values()))
        self.config = columns.as_far_as_present(config, self.header) if precedent else config
        self.titles = columns.review_columns(table.path, self.header, self.config)
        self.unclaimed = [t for t in self.header if not any(t in titles for titles in self.titles.values())]

    def log(self) -> ReviewLog:
        items = self._ids("item")
        users = self._users(items)
        self._drop("missing item", "item", items == "")
        self._drop("totals", "item", (users == "") & np.array([item.lower() in TOTALS for item in items]))
        if not (parts := self._text_parts(items, users)):
            self._refuse_unread_prose()
        if not (parts or self.titles["rating"] or "user" in self.used):
            raise FairtellError(
                f"{self.table.path} has no user, rating or text column among: {listing(self.header)}; "
                "set --user_column, --rating_column or --text_column"
            )
        text = values.joined_text([*parts.values()]) if parts else self.cells(None)
        if users[-1].lower() in TOTALS and not text[-1]:  # a spreadsheet sums numbered items too
            self._drop("totals", "user", np.arange(len(users)) == len(users) - 1)
        found = {"user": users, "item": items, "rating": self._ratings(items, users), "text": text}
        rated, bare = "rating" in self.used, np.isnan(found["rating"]) & (text == "")
        self._moderate(bare, bool(parts))
        is_withheld = np.isin(self.reasons, values.WITHHELD).any()
        if rated:
            self._keep_starless(found, bare)
        if not parts:
            self.notes.append(
                f"{NO_TEXT}, so only {'ratings and ' * rated}rankings are trained; "
                "if a column holds it, name it with --text_column"
            )
        found |= self._optional_roles(found) | {name: self.cells(name) for name in self.extra}
        keep = self.reasons == ""
        if not (keep.any() or (self.is_later and is_withheld)):
            used = ", ".join(f"--{role}_column {self.used[role]}" for role in CORE if role in self.used)
            raise self.nothing_usable(f"correct the rows, or check the columns in use ({used})")
        self._refuse_widespread_faults(int(keep.sum()))
        found |= (attributes := self._attributes({*self.used.values(), *parts, *self.extra}))
        rows = pd.DataFrame({name: pd.Series(c[keep], dtype=c.dtype) for name, c in found.items()})
        # Whether a title counts depends on the other rows, so a stranger's id rests on the body.
        body = next((cells for kind, cells in parts.values() if kind == "text"), text)
        shared = self._name_strangers(rows, np.where(body == "", text, body)[keep])
        told = [*CORE[: 2 + rated], *["text"] * bool(parts), *["time"] * ("time" in found)]
        aside = pd.DataFrame({name: found[name][~keep] for name in told} | {"reason": self.reasons[~keep]})
        aside["user"] = aside["user"].mask(aside["user"].isin(["", *shared]), values.ANONYMOUS)
        notes = self.table.notes + self.notes + self.drop_notes()
        log = ReviewLog(rows, (*attributes,), self.dropped, notes, has_text=bool(parts), has_ratings=rated)
        log.has_titles = len(parts) > 1
        log.aside, log.verdicts = aside, self.verdicts
        log.chosen = {role: title for role, title in self.used.items() if title in self.filled}
        return log

    def _refuse_widespread_faults(self, kept: int) -> None:
        """What is left would be another log: commas, say, are commonest in long complaints."""
        for reason, cure in _CURES.items():
            if self.dropped[reason] >= max(10, kept / 10):
                note = next(note for note in self.drop_notes() if reason in note)
                raise FairtellError(f"{self.table.path} would lose too much, with {note}; {cure}")

    def _settled(self, question: str, shown: bool | None) -> bool | None:
        """The first answer that one of the run's files has shown. None is no answer."""
        if shown is not None:
            self.verdicts.setdefault(question, shown)
        return self.verdicts.get(question)

    def _drop(self, reason: str, role: str, faulty: np.ndarray) -> None:
        self.drop(reason, self.used.get(role), faulty)

    def _take(self, role: str) -> np.ndarray:
        """The cells of the role's column in the run's log, or else of its best that is not empty."""
        earlier = self.precedent.chosen.get(role)
        if not (titles := sorted(self.titles[role], key=lambda t: (t != earlier, t not in self.filled))):
            return self.cells(None)
        title = self.used[role] = titles[0]
        if len(titles) > 1 and role in (*CORE, "text"):
            self.notes.append(f"the {role} is read from '{title}', not '{titles[1]}'; see --{role}_column")
        cells = self.cells(title, f"{role}_column")
        if role not in ("user", "item") and not any(cells):
            self._do_without(role, f"the column '{title}' is empty", "fill it in")
        return cells

    def _do_without(self, role: str, cause: str, cure: str) -> None:
        """An optional column that cannot be used is an error only if a flag asked for it in this file."""
        if chosen_name(self.config, role) and (not self.is_later or f"{role}_column" in self.config.given):
            raise FairtellError(f"{self.table.path}: {cause}; {cure}, or leave out --{role}_column")
        self.notes.append(f"{cause}, so the column is ignored; to use it, {cure}")
        self.used.pop(role, None)

    def _pass_over(self, role: str, suspects: list[str], items: np.ndarray, users: np.ndarray) -> None:
        """A column that is the same in all reviews of an item is the item's, like its author or average."""
        titles = self.titles[role]
        for title in [] if chosen_name(self.config, role) else suspects:
            if title == self.precedent.chosen.get(role):
                continue
            # Less proof is needed where another column can take its place.
            proof = (1e-6, 0) if title == titles[-1] else (1e-3, 0.03)
            shown = values.is_item_average(self.cells(title), items, users, *proof)
            if self._settled(f"'{name_key(title)}' describes the item", True if shown else None):
                self.notes.append(
                    f"'{title}' is the same in all reviews of an item, so it is not the review's {role}; "
                    f"--{role}_column names their column"
                )
                titles.remove(title)
                self.passed_over.append(title)

    def _ids(self, role: str) -> np.ndarray:
        ids, title = np.array([*map(values.bare_id, self._take(role))], dtype=object), self.used.get(role)
        if not title:
            columns.refuse_look_alike(self.table.path, self.unclaimed, role)
        elif (
            name_key(title) not in ALIASES[role] and not values.PLACEHOLDER.fullmatch(title) and title in ids
        ):
            raise columns.no_header(self.table.path, self.header)  # the flag names an id of the first row
        rounded = np.array(["+" in cell and bool(_ROUNDED_ID.fullmatch(cell)) for cell in ids])
        self._drop("id rounded by a spreadsheet", role, rounded)
        return values.whole_numbers(ids)

    def _users(self, items: np.ndarray) -> np.ndarray:
        authors = [title for title in self.titles["user"] if name_key(title).startswith("author")]
        self._pass_over("user", authors, items, self.cells(None))
        users, title = self._ids("user"), self.used.get("user", "")
        if not name_key(title).endswith(("name", "reviewer", "author", "customer")):
            return users
        emails = (other for other in self.filled if name_key(other) in _EMAILS and other != title)
        if email := next(emails, ""):
            self.notes.append(f"each name gains a hash of its '{email}', as in 'Ann #1f3a9c0b'")
            return self._by_address(users, values.own_addresses(self.cells(email)))
        others = (other for other in self.unclaimed if not self.is_empty(other))
        better = next((other for other in others if columns.IDENTITY.fullmatch(name_key(other))), "")
        if better and not (chosen_name(self.config, "user") or self.is_later):
            raise FairtellError(
                f"{self.table.path}: namesakes in '{title}' would be one user, and '{better}' may tell them "
                "apart; name the one to use with --user_column"
            )
        return users

    def _by_address(self, names: np.ndarray, emails: np.ndarray) -> np.ndarray:
        """One address is one person, also where they gave no name."""
        users = values.told_apart(names, emails)
        theirs = values.aliases(users, map(str.lower, emails))
        stored = values.aliases_by_hash(self.precedent.users)
        takes_unsigned = self._settled("an address signs a review", not self.is_later or None)
        for row, (user, email) in enumerate(zip(users, emails, strict=True)):
            is_signed = bool(values.name_and_address(user)[1])
            if is_signed and self.is_later:  # the run may hold several ids for one address, and they stay
                continue
            if is_signed or takes_unsigned:
                users[row] = (stored.get(values.address_of(email)) or theirs.get(email.lower(), [user]))[0]
        return users

    def _moderate(self, bare: np.ndarray, has_text: bool) -> None:
        """A `bare` row, without stars or words, is an order."""
        rated = self.titles["rating"] or self.precedent.ratings.size
        has_reviews = has_text or rated or self.precedent.has_text
        for title in (title for title in self.filled if title in self.unclaimed):
            key, is_order = name_key(title), None  # an order that is "pending" only awaits its parcel
            if key.endswith(("status", "state")):
                states = np.array([*map(name_key, self.cells(title))])
                self.drop(values.UNDONE, title, np.isin(states, _UNDONE) & bare)
                shown = not rated and not {*states}.isdisjoint((*_UNDONE, *_DONE))
                is_order = self._settled(f"'{key}' is of an order", shown or None)
            if is_order or not has_reviews:
                continue
            self._refuse_unclear_status(title)
            if kind := MODERATION.fullmatch(key):
                for reason, mask in values.withheld(kind, self.cells(title)).items():
                    self.drop(reason, title, mask)

    def _refuse_unclear_status(self, title: str) -> None:
        """Beside words such as "published", no unknown one is taken to mean the same."""
        key, words = name_key(title), {name_key(cell): cell for cell in {*self.filled[title].cells}}
        known = {word for word in words if values.why_withheld(word) or values.SHOWN.fullmatch(word)}
        if not columns.STATUS.fullmatch(key):
            if not MODERATION.fullmatch(key) and 2 * len(known) > len(words) and known & _VERDICTS_ON_REVIEWS:
                raise FairtellError(
                    f"{self.table.path}: '{excerpt(title)}' holds {listing(sorted(known), 4)}; if that says "
                    "whether a review may be shown, call the column 'status', and otherwise remove it"
                )
            return
        unknown = words.keys() - known - {*values.YES, *_DONE, *_UNDONE}
        is_coded = all(word.isdecimal() or word in values.NO for word in unknown)
        is_attribute = title.lower() in columns.requested_attributes(self.config)
        was_moderated = self._settled(f"'{key}' moderates", bool(known or not unknown) or None)
        if unknown and (was_moderated or ((is_coded or key != "status") and not is_attribute)):
            raise FairtellError(
                f"{self.table.path}: '{title}' holds {listing(sorted(map(words.__getitem__, unknown)), 4)}, "
                "which does not say whether a review may be shown; write published, pending, hidden or spam, "
                "call the column 'published' if 0 or false hides a review, or else remove it"
            )

    def _refuse_unread_prose(self) -> None:
        for title in self.unclaimed:
            if (
                title in self.worded
                and title not in self.extra
                and not columns.OF_THE_SHOP.search(name_key(title))
            ):
                raise FairtellError(
                    f"{self.table.path} has no text column that fairtell knows; if '{excerpt(title)}' holds "
                    "the reviews, name it with --text_column, and otherwise remove it"
                )

    def _ratings(self, items: np.ndarray, users: np.ndarray) -> np.ndarray:
        self._pass_over("rating", [t for t in self.titles["rating"] if t in self.filled], items, users)
        cells, earlier = self._take("rating"), self.precedent.ratings
        if "rating" in self.used:
            if (
                name_key(self.used["rating"]) in _THUMBS
                and not np.isin(earlier, (0, 1)).all()
                and {*cells} <= {*"01", ""}
            ):
                raise FairtellError(
                    f"{self.table.path}: '{self.used['rating']}' holds thumbs up and down, and the run has "
                    "stars; put the new ratings on the run's scale, or remove the column"
                )
            ratings = values.parse_ratings(cells, earlier, self.place)
            if self.is_later or not np.isnan(ratings).all():
                return ratings
            self._do_without("rating", f"the column '{self.used['rating']}' holds no rating", "fill it in")
        if not earlier.size or not self.titles["rating"]:  # else the run's column is there, and empty
            columns.refuse_look_alike(self.table.path, self.unclaimed, "rating")
            if earlier.size and (title := self._on_scale(earlier)):
                raise FairtellError(
                    f"{self.table.path} lacks the run's column of ratings; if they are in "
                    f"'{excerpt(title)}', name it with --rating_column, and otherwise remove it"
                )
        self.notes.append(
            f"{NO_RATINGS}, so none is predicted or shown, and each row counts as a purchase; "
            "if a column holds them, name it with --rating_column"
        )
        return np.full(len(cells), np.nan)

    def _on_scale(self, ratings: np.ndarray) -> str | None:
        """An unused column whose numbers all lie on the scale of the `ratings`."""
        for title in (*self.unclaimed, *self.passed_over):
            if title in self.filled and title.lower() not in columns.requested_attributes(self.config):
                numbers = pd.to_numeric(pd.Series(self.filled[title].cells), errors="coerce").dropna()
                if len(numbers) and numbers.between(ratings.min(), ratings.max()).all():
                    return title
        return None

    def _keep_starless(self, found: dict[str, np.ndarray], bare: np.ndarray) -> None:
        """They are their user's history, unless the file is a whole grid of users and items."""
        self._drop("bad rating", "rating", np.isinf(found["rating"]))
        users, items = len({*found["user"]}), len({*found["item"]})
        is_full = bare.any() and min(users, items) >= _GRID_SIDE and len(bare) == users * items
        is_grid = self._settled("every pair is listed", True if is_full else None)
        self._drop("not rated", "rating", bare & (bool(is_grid) | (found["user"] == "")))
        if (kept := np.isnan(found["rating"]) & (self.reasons == "")).any():
            self.notes.append(
                "rows without a rating, which count as evidence and history, and train nothing: "
                f"{kept.sum():,} (first {self.example(self.used['rating'], kept)})"
            )
            if (zeros := kept & np.isin(self.cells(self.used["rating"]), ("0", "0.0"))).any():
                self._refuse_angry_zeros(zeros, found["text"])
                self.notes.append("among whole stars, 0 means 'not rated'; write a rating of 0 as 0/5")

    def _refuse_angry_zeros(self, zeros: np.ndarray, texts: np.ndarray) -> None:
        """Those who give no stars write as others do. Complaints show that 0 is the worst rating."""
        if self.is_later:
            return
        tones = polarity(text[:1000] for text in texts[zeros][:500])
        if (tones < 0).sum() >= max(_FEWEST_COMPLAINTS, 2 * (tones > 0).sum()):
            raise FairtellError(
                f"{self.table.path}: reviews rated {self.example(self.used['rating'], zeros)} read as "
                "complaints, and a 0 often means 'not rated'; write the worst rating as 0/5, or none "
                "as a blank"
            )

    def _text_parts(self, items: np.ndarray, users: np.ndarray) -> dict[str, tuple[str, np.ndarray]]:
        """The kind and the cells of each column that a review's text is made of."""
        if chosen_name(self.config, "text"):
            kinds = {name: kind for kind, names in PARTS.items() for name in names}
            named = {title: kinds.get(name_key(title), "text") for title in self.titles["text"]}
            parts = {t: (kind, self.cells(t, "text_column" * (kind == "text"))) for t, kind in named.items()}
            if any(any(cells) for _, cells in parts.values()):
                return parts
            self._do_without("text", f"the column '{self.config.text_column}' is empty", "fill it in")
            return {}
        body = self._take("text")
        parts = {self.used["text"]: ("text", body)} if "text" in self.used else {}
        for kind in PARTS:
            for title in self.titles[kind]:
                if any(cells := values.prose(self.cells(title))):
                    shown = values.varies_within_items(cells, items, users, body)
                    is_own = self._settled(f"'{name_key(title)}' is part of the text", shown)
                    # A bare "title" is as often the product's, so it needs proof that it is not.
                    if is_own or (is_own is None and name_key(title) != "title"):
                        parts[title] = kind, cells
                        break
                    self.notes.append(f"'{title}' is taken for the product's; see --text_column")
        if parts and [*parts] != [self.used.get("text")]:
            self.notes.append(f"the text is read from {listing([*parts])}; see --text_column")
        return parts

    def _optional_roles(self, core: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        found = {role: self._take(role) for role in ALIASES if role not in core}
        if first := self.used.get("time"):  # `time` may hold only the hour, beside `date`
            for title in (first, *(t for t in self.titles["time"] if t in self.filled and t != first)):
                if (times := self._times(title, core)) is not None:
                    found["time"], self.used["time"] = times, title
                    self.notes += [f"the time is read from '{title}'"] * (title != first)
                    break
        blank = found["split"] == ""
        found["split"] = np.array([SPLITS.get(cell.lower(), "") for cell in found["split"]], dtype=object)
        if any(found["split"]):
            if (unknown := (found["split"] == "") & ~blank).any():
                first = self.example(self.used["split"], unknown)
                self.notes.append(
                    f"rows of an unknown split, which are unused: {unknown.sum():,} (first {first})"
                )
            found["split"][unknown] = "unused"
            found["split"][blank] = "" if self.is_later else "unused"
        elif "split" in self.used:
            self._do_without("split", f"'{self.used['split']}' names no split", "write train or test in it")
        starless = np.isnan(core["rating"]) & ("rating" in self.used)
        unweighted = starless | np.isin(found["split"], ("valid", "test", "unused"))
        for role in [role for role in self.used if role.endswith("propensity")]:
            found[role] = values.parse_propensities(found[role])
            if (bad := np.isnan(found[role]) & ~unweighted & (self.reasons == "")).any():
                raise FairtellError(
                    f"{self.table.path}: in '{self.used[role]}', {self.example(self.used[role], bad)} is no "
                    "propensity; give every training row one above 0 and at most 1, or remove the column"
                )
        return {role: cells for role, cells in found.items() if role in self.used}

    def _times(self, title: str, core: dict[str, np.ndarray]) -> np.ndarray | None:
        """None if the column cannot be used. A row without a readable time is kept, with NaN."""
        cells, cure = self.cells(title), "write dates as 2024-05-31 or 2024-05-31 09:30+02:00"
        try:
            times, day_first = values.parse_times(cells, self.verdicts.get(DAY_FIRST))
        except values.UnusableTimes as error:
            cause = f"in '{title}', {self.example(title, cells == error.args[0])} {error.args[1]}"
            if isinstance(error, values.UnclearTimes):
                # Dates tell a user's latest review. A run does without them only if its own log had to.
                versions = pd.DataFrame(core)[(self.reasons == "") & (core["user"] != "")].drop_duplicates()
                can_do_without = self._settled(_UNCLEAR_DATES, not self.is_later or None)
                if versions.duplicated(["user", "item"]).any() or not can_do_without:
                    raise FairtellError(f"{self.table.path}: {cause}; {cure}, or remove the column") from None
            self._do_without("time", cause, cure)
            return None
        self._settled(DAY_FIRST, day_first)
        if (unread := np.isnan(times)).any():
            self.notes.append(
                f"rows kept without a time: {unread.sum():,} (first {self.example(title, unread)})"
            )
        return times

    def _attributes(self, taken: set[str]) -> dict[str, np.ndarray]:
        """An attribute's cells put the rows into groups, as ids and stray remarks do not."""

        def forms_groups(title: str) -> bool:
            cells = self.filled[title].cells if title in self.filled and title not in taken else []
            if len(cells) <= len(self.numbers) / 20 or max(map(len, cells)) > MAX_LABEL_CHARS:
                return False
            return len({*values.one_spelling(cells)}) <= min(MAX_LABELS, max(2, len(cells) / 2))

        titles = columns.attribute_columns(self.table.path, self.header, forms_groups, self.config)
        return {name: values.one_spelling(self.cells(title, "attribute")) for name, title in titles.items()}

    def _name_strangers(self, rows: pd.DataFrame, texts: np.ndarray) -> list[str]:
        """Returns the names that stand for many people."""
        named = [t for t in self.titles["user"] if t != self.used["user"] and name_key(t).endswith("name")]
        shared = values.shared_ids(
            rows["user"], self.cells([*named, None][0])[self.reasons == ""], self.notes
        )
        for code in filter(values.GUEST_CODE.fullmatch, dict.fromkeys(self.cells(self.used.get("user")))):
            if self._settled(f"the user '{code}' is shared", code in shared or None) and code not in shared:
                shared.append(code)
        if (unknown := rows["user"].isin(shared).to_numpy()).any():
            theirs = rows.reindex(columns=["item", "rating", "time"])[unknown].assign(text=texts[unknown])
            rows.loc[unknown, "user"] = [*values.stranger_ids(theirs.itertuples(index=False))]
            cause = "the user is blank or a placeholder: " + listing([f"'{user}'" for user in shared], 5)
            if "user" not in self.used:
                cause = "if a column holds the users, name it with --user_column"
            self.notes.append(f"reviews that each count as a stranger's: {unknown.sum():,} ({cause})")
        return shared
