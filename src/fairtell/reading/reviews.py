"""From a table to a review log. A review is kept, or withheld by its source, or else the file is refused."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.errors import FairtellError
from fairtell.reading import values
from fairtell.reading.cells import MAX_LABEL_CHARS, MAX_LABELS, NO_VALUE, Cells, Precedent, is_item_average
from fairtell.reading.columns import (
    ALIASES,
    CORE,
    SPLITS,
    WHEN,
    attribute_columns,
    chosen_name,
    is_email,
    name_key,
)
from fairtell.reading.moderation import (
    DELETED,
    HIDDEN,
    NO,
    SPAM,
    UNAPPROVED,
    WITHHELD,
    YES,
    drop_replies,
    moderate,
    refuse_unstamped,
)
from fairtell.reading.prose import joined_text, text_parts
from fairtell.reading.ratings import (
    have_shorter_scale,
    keep_starless,
    parse_propensities,
    read_ratings,
    refuse_reversed,
)
from fairtell.reading.tables import Table
from fairtell.reading.text import excerpt, listing
from fairtell.reading.times import other_dates, read_times, times_if_clear, unread_dates

NO_TEXT = "no review text was found"  # how a note starts
_SOURCE = re.compile("source|site|platform|channel|provider|origin|portal|scale")
_RELATIVE = re.compile(r"\b(ago|today|yesterday|now|last|this)\b", re.IGNORECASE)  # as pages write a date
_EDITED = re.compile(f"(review|date|time(stamp)?)?(last)?(updated?|modified|edited|changed)({WHEN})?")
_FEW_STEPS = 5  # from row to row, which may all go back in time by chance
_SEVERAL_DATES = 10
_FEWEST_SPLIT = 10  # fewer reviews may each have had their stars changed
_TOPS = (5, 10, 20)  # of the scales that may stand beside a longer one

# Review apps file what customers say of the shop itself under a made-up product.
_SHOP = re.compile(r"(?:[a-z.]+[ _-])?(?:site|shop|store)[ _-]reviews?", re.IGNORECASE)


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
    has_addresses: bool = False  # a column for the reviewers' emails, even if it is empty
    shared_names: bool = False  # the users are display names, which two people may have
    is_moderated: bool = False  # a column says that these rows are on show
    # The rows that were left out: `user`, `item`, `reason`, those of rating, text and time that it has,
    # and a hash of the review's `id`.
    aside: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["user", "item", "reason"]))
    chosen: dict[str, str] = field(default_factory=dict)  # each role's column
    verdicts: dict[str, bool] = field(default_factory=dict)  # what the cells have shown of their columns
    ids: Collection[str] = ()  # a hash of each row's review id, if any has one
    members: dict[str, str] = field(default_factory=dict)  # ids, by the hashes of their email addresses


def review_log(
    table: Table, config: Config, precedent: Precedent | None, extra: Collection[str] = ()
) -> ReviewLog:
    """`extra` names columns that are kept although they are neither a role nor an attribute."""
    cells = Cells(table, config, precedent, extra)
    items = values.read_items(cells)
    users = values.read_users(cells, items)
    parts = text_parts(cells, items, users)
    if not (parts or cells.titles["rating"] or "user" in cells.used):
        raise FairtellError(
            f"{table.path} has no user, rating or text column among: {listing(cells.header)}; "
            "set --user_column, --rating_column or --text_column"
        )
    text = joined_text([*parts.values()]) if parts else cells.column(None)
    found = {"user": users, "item": items, "rating": read_ratings(cells, items, users), "text": text}
    rated = "rating" in cells.used
    _sift(cells, found, bool(parts))
    if not parts:
        cells.notes.append(
            f"{NO_TEXT}, so only {'ratings and ' * rated}rankings are trained; "
            "if a column holds it, name it with --text_column"
        )
    found |= _optional_roles(cells, found) | {name: cells.column(name) for name in extra}
    found |= (attributes := _attributes(cells, {*cells.used.values(), *parts, *extra}))
    by_id = values.review_ids(cells, items, text)
    _refuse_contradictions(cells, found, by_id)
    values.refuse_unsigned(cells)
    keep = cells.reasons == ""
    rows = pd.DataFrame({name: pd.Series(c[keep], dtype=c.dtype) for name, c in found.items()})
    _check_one_scale(cells, rows, attributes)
    refuse_reversed(cells, rows)
    # Whether a title counts depends on the other rows, so a stranger's id rests on the body.
    body = next((texts for kind, texts in parts.values() if kind == "text"), text)
    shared = values.name_strangers(cells, rows, np.where(body == "", text, body)[keep], by_id[keep])
    _refuse_criteria(cells, rows)
    if "time" in rows:
        opinions = rows[rows["rating"].notna() | (rows["text"] != "")]
        _refuse_unordered(cells, opinions)
        _refuse_reversed_edits(cells, opinions)
    told = [*CORE[: 2 + rated], *["text"] * bool(parts), *["time"] * ("time" in found)]
    aside = pd.DataFrame({name: found[name][~keep] for name in told} | {"reason": cells.reasons[~keep]})
    aside["id"] = by_id[~keep]
    aside["user"] = aside["user"].mask(aside["user"].isin(["", *shared]), values.ANONYMOUS)
    log = ReviewLog(rows, (*attributes,), cells.dropped, table.notes + cells.notes + cells.drop_notes())
    log.has_text, log.has_titles, log.has_ratings = bool(parts), len(parts) > 1, rated
    log.aside, log.verdicts, log.is_moderated = aside, cells.verdicts, cells.is_moderated
    log.has_addresses, log.members = any(map(is_email, cells.header)), cells.members
    log.chosen = {role: title for role, title in cells.used.items() if title in cells.filled}
    log.ids = by_id[keep] if any(by_id) else ()
    log.shared_names = values.names_may_be_shared(cells)
    if log.shared_names:
        values.refuse_namesakes(rows, cells.used["user"])
    return log


def _sift(cells: Cells, found: dict[str, np.ndarray], has_text: bool) -> None:
    """Drop the rows that are no reviews or are not on show, and refuse those that cannot be read."""
    users, items, text = found["user"], found["item"], found["text"]
    # The label stands in place of the item, or of the last users: a spreadsheet sums numbered items too.
    totals = np.array([*map(values.is_total, np.where(users == "", items, users))])
    totals[totals] = [not re.search(r"[^\W\d]", words) for words in text[totals]]
    at_the_end = np.minimum.accumulate((totals | (items == ""))[::-1])[::-1]
    cells.drop("totals", None, totals & (at_the_end | (users == "")))
    if (items == "").sum() > max(2, len(items) / 2):  # as merged cells leave them
        cells.refuse("item", items == "", "is no item", "write the item in every row, or delete those rows")
    for other in (title for title in cells.titles["item"] if title != cells.used["item"]):
        cure = f"write it, or give --item_column {cells.used['item']} to leave such rows out"
        named = (items == "") & ~np.array([*map(NO_VALUE.fullmatch, cells.column(other))], dtype=bool)
        cells.refuse("item", named, f"is no item, though '{other}' names one", cure)
    cells.drop("missing item", None, items == "")
    cells.drop(
        "a review of the shop", cells.used["item"], np.isin(items, [*filter(_SHOP.fullmatch, {*items})])
    )
    for role in ("user", "item"):
        values.refuse_rounded(cells, role)
    bare = np.isnan(found["rating"]) & (text == "")
    is_approved = moderate(cells, bare, has_text)
    if has_text:
        drop_replies(cells, items, np.isnan(found["rating"]))
    if not is_approved:
        refuse_unstamped(cells, items, (cells.reasons == "") & ~bare)
    if "rating" in cells.used:
        keep_starless(cells, found, bare)
    if all(cells.reasons) and not (cells.is_later and np.isin(cells.reasons, WITHHELD).any()):
        used = ", ".join(f"--{role}_column {cells.used[role]}" for role in CORE if role in cells.used)
        raise FairtellError(
            f"{cells.table.path} has no usable review: {cells.drop_notes()[0]}; "
            f"correct the rows, or check the columns in use ({used})"
        )


def _refuse_contradictions(cells: Cells, found: dict[str, np.ndarray], by_id: np.ndarray) -> None:
    """Joined exports may show one review and withdraw it too. Its id tells it from one sent twice."""
    is_shown, is_withdrawn = cells.reasons == "", np.isin(cells.reasons, (SPAM, DELETED, HIDDEN, UNAPPROVED))
    if not is_withdrawn.any():
        return
    rows = pd.DataFrame({name: found[name] for name in (*CORE, "text", "time") if name in found})
    rows["number"] = by_id
    is_signed = (rows["user"] != "") & ~rows["user"].map(values.PLACEHOLDER.fullmatch).astype(bool)
    is_bare = rows["rating"].isna() & (rows["text"] == "") & is_signed
    is_telling = is_signed | (rows["text"].str.len() >= values.COPY_CHARS)
    for keys, can_tell in (
        (["item", "number"], rows["number"] != ""),
        ([name for name in rows if name != "rating"], is_telling),
        (["user", "item"], is_bare & (rows["number"] == "")),
    ):
        same = rows.groupby(keys, dropna=False).ngroup()
        # A review is unapproved before it is published, so that is a takedown only if it comes later.
        first = same.map(pd.Series(np.flatnonzero(is_shown)).groupby(same[is_shown].to_numpy()).min())
        is_against = first.notna() & ((cells.reasons != UNAPPROVED) | (first < rows.index))
        for row in np.flatnonzero(is_withdrawn & can_tell & is_against):
            other = cells.table.where(cells.numbers[int(first[row])])
            raise FairtellError(
                f"{cells.place(row)} marks a review as {cells.reasons[row]}, and {other} shows it; "
                "keep only the row that holds now"
            )


def _check_one_scale(cells: Cells, rows: pd.DataFrame, attributes: Collection[str]) -> None:
    """Reviews from several sites may each keep their own, and a site may change its own."""
    if not rows["rating"].max() > 1 or re.search(r"/|of|%", "".join({*cells.column(cells.used["rating"])})):
        return
    if rows["rating"].max() > 5:
        _refuse_changed_scale(cells, rows)
        _refuse_scales_by_item(cells, rows)
    for name in filter(_SOURCE.search, attributes):
        for value, ratings in rows.groupby(name)["rating"]:
            top, others = ratings.max(), rows["rating"].drop(ratings.index)
            is_scale = top in _TOPS or (top == 1 and not ratings.eq(1).all())  # thumbs, and not one star
            if len(ratings) >= 20 and is_scale and have_shorter_scale(ratings, others, top):
                raise cells.error(
                    f"ratings end at {top:g} where '{excerpt(name)}' is '{excerpt(value)}', and elsewhere do "
                    "not; put them on one scale, or remove that column if they are"
                )


def _refuse_changed_scale(cells: Cells, rows: pd.DataFrame) -> None:
    rated = rows[rows["rating"].notna()]
    dated = rated.reindex(columns=[*CORE, "time"]).dropna().sort_values("time", kind="stable")
    orders = {"first": rated, "last": rated[::-1], "oldest": dated, "newest": dated[::-1]}
    for end, ordered in orders.items():
        low = ordered[ordered["rating"].cummax() <= 5]
        is_mixed = low["user"].nunique() >= 10 and low["item"].nunique() >= 3
        is_sorted = low["rating"].is_monotonic_increasing
        if is_mixed and not is_sorted and have_shorter_scale(low["rating"], ordered["rating"][len(low) :]):
            raise cells.error(
                f"the {end} {len(low):,} ratings end at 5, and the others do not; put them on one scale, "
                "or write them as 4/10 if they are"
            )


def _refuse_scales_by_item(cells: Cells, rows: pd.DataFrame) -> None:
    """Poor items may stay under 5 of 10, but several hardly crowd just there."""
    of_item = rows.groupby("item")["rating"]
    is_low = (of_item.transform("max") == 5) & (of_item.transform("count") >= 20)
    low = rows[is_low]
    if low["item"].nunique() >= 3 and have_shorter_scale(low["rating"], rows["rating"][~is_low]):
        raise cells.error(
            f"all ratings of {low['item'].nunique():,} items, such as '{excerpt(low['item'].iloc[0])}', "
            "end at 5, and others do not; put them on one scale, or write them as 4/10 if they are"
        )


def _refuse_criteria(cells: Cells, rows: pd.DataFrame) -> None:
    """With a row for each of a review's ratings, the last would pass for an edit of the others."""
    keys = [name for name in ("user", "item", "text", "time") if name in rows]
    told = rows[(rows["text"] != "") | rows.reindex(columns=["time"])["time"].notna()]
    twins = told[told.duplicated(keys, keep=False)]
    differing = (twins.groupby(keys, dropna=False)["rating"].nunique() > 1).sum()
    if differing >= max(_FEWEST_SPLIT, (~told.duplicated(keys)).sum() / 4):
        raise cells.error(
            f"{differing:,} reviews have several rows that differ in '{cells.used['rating']}', as with one "
            "for each criterion; keep the row of each review's overall rating"
        )


def _refuse_unordered(cells: Cells, rows: pd.DataFrame) -> None:
    """An undated review is later than those above it, unless its words or the file's order say otherwise."""
    if not rows["time"].isna().any():
        return
    said = rows.drop_duplicates([*CORE, "text"])
    is_rival = said["time"].isna() & said.groupby(["user", "item"])["time"].transform("count").gt(0)
    places = np.flatnonzero(cells.reasons == "")[said.index[is_rival]]
    steps, written = rows["time"].dropna().diff(), cells.column(cells.used["time"])
    if (steps < 0).sum() <= 4 * (steps > 0).sum() + _FEW_STEPS:
        places = places[[bool(_RELATIVE.search(cell)) for cell in written[places]]]
    fault = "is no date, and decides which of a user's reviews of an item is the latest"
    cells.refuse("time", np.isin(np.arange(len(written)), places), fault, "write it as 2024-05-31")


def _refuse_reversed_edits(cells: Cells, rows: pd.DataFrame) -> None:
    """An edit may keep its review's date, and then only the order of the rows says which one counts."""
    versions = rows.drop_duplicates([*CORE, "text"], keep="last").dropna(subset="time")
    versions = versions[versions.duplicated(keys := ["user", "item", "time"], keep=False)]
    for title in cells.filled if len(versions) else ():
        if _EDITED.fullmatch(name_key(title)) and title != cells.used["time"]:
            edited = times_if_clear(cells, title)[cells.reasons == ""][versions.index]
            of_review = versions.assign(edited=edited).groupby(keys)["edited"]
            if (of_review.last() < of_review.max()).any():
                raise cells.error(
                    f"'{title}' shows that a review stands below its edit, with one '{cells.used['time']}'; "
                    f"delete the older row, or give --time_column {title}"
                )


def _optional_roles(cells: Cells, core: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    cells.titles["time"] = cells.titles["time"] or other_dates(cells, core)
    for title in [] if chosen_name(cells.config, "feature") else [*cells.titles["feature"]]:
        if {*map(str.lower, cells.filled.get(title, ["."]))} <= {*YES, *NO}:  # whether to feature the review
            cells.titles["feature"].remove(title)
    features = [t for t in cells.titles["feature"] if cells.is_later or not _is_named(cells, t, core["text"])]
    cells.pass_over("feature", features, core["item"], core["user"])
    _pass_over_times(cells, core)
    found = {role: cells.take(role) for role in ALIASES if role not in core}
    cells.refuse_rivals("time", unread_dates(cells))
    if first := cells.used.get("time"):  # `time` may hold only the hour, beside `date`
        titles = first, *(t for t in cells.titles["time"] if t in cells.filled and t != first)
        for title in titles:
            if (times := read_times(cells, title, title == titles[-1])) is not None:
                found["time"], cells.used["time"] = times, title
                cells.notes += [f"the time is read from '{title}'"] * (title != first)
                break
    blank = found["split"] == ""
    sides = found["split"] = np.array([SPLITS.get(cell.lower(), "") for cell in found["split"]], dtype=object)
    if any(sides):
        if (unknown := (sides == "") & ~blank).any():
            first = cells.example(cells.used["split"], unknown)
            cells.notes.append(
                f"rows of an unknown split, which are unused: {unknown.sum():,} (first {first})"
            )
        sides[unknown | (blank & (not cells.is_later))] = "unused"
    elif "split" in cells.used:
        cells.do_without("split", f"'{cells.used['split']}' names no split", "write train or test in it")
    starless = np.isnan(core["rating"]) & ("rating" in cells.used)
    weighted = ~starless & np.isin(sides, ("train", ""))
    _refuse_customer_score(cells, found["item_propensity"], core)
    for role in [role for role in cells.used if role.endswith("propensity")]:
        found[role] = parse_propensities(found[role])
        cure = "give every training row one above 0 and at most 1, or remove the column"
        cells.refuse(role, np.isnan(found[role]) & weighted, "is no propensity", cure)
    return {role: column for role, column in found.items() if role in cells.used}


def _refuse_customer_score(cells: Cells, written: np.ndarray, core: dict[str, np.ndarray]) -> None:
    is_bare = name_key(cells.used.get("item_propensity", "")) == "propensity"
    is_guessed = is_bare and not (cells.is_later or chosen_name(cells.config, "item_propensity"))
    if is_guessed and is_item_average(written, core["user"], core["item"], 1e-6):
        raise cells.error(
            "'propensity' is the same in all reviews of a user, like a score of the customer; name it "
            "with --item_propensity_column if it is the chance of a review, and else remove it"
        )


def _pass_over_times(cells: Cells, core: dict[str, np.ndarray]) -> None:
    """A product's launch is the same in all its reviews, and a scrape takes days where reviews take years."""
    titles = [title for title in cells.titles["time"] if title in cells.filled]
    if len(titles) == 1 and cells.config.split_method == "time":  # feedback on events has their days
        return
    suspects = [t for t in titles if len(titles) > 1 or len({*cells.filled[t]}) >= _SEVERAL_DATES]
    cells.pass_over("time", suspects, core["item"], core["user"])
    if len(titles) > 1 and not cells.is_later:
        times = pd.DataFrame(
            {t: times_if_clear(cells, t) for t in titles if t in cells.titles["time"]}, dtype=float
        )
        times = times.mask(times == 0)
        spans = times.max() - times.min()
        # An account's or an order's date may span longer still.
        own = [t for t in times if name_key(t) == "date" or "review" in name_key(t)]
        brief = [t for t in times if "review" not in name_key(t) and 20 * spans[t] < spans[own].max()]
        cells.titles["time"].sort(key=brief.__contains__)


def _is_named(cells: Cells, title: str, texts: np.ndarray) -> bool:
    """Whether most reviews name their feature, which they would not if it were the product's."""
    named = [
        cell.lower() in text.lower() for cell, text in zip(cells.column(title), texts, strict=True) if cell
    ]
    return 2 * sum(named) >= len(named)


def _attributes(cells: Cells, taken: set[str]) -> dict[str, np.ndarray]:
    """An attribute's cells put the rows into groups, as ids and stray remarks do not."""

    def forms_groups(title: str) -> bool:
        labels = [] if title in taken else cells.filled.get(title, [])
        if len(labels) <= len(cells.numbers) / 20 or max(map(len, labels)) > MAX_LABEL_CHARS:
            return False
        return len({*_one_spelling(labels)}) <= min(MAX_LABELS, max(2, len(labels) / 2))

    titles = attribute_columns(cells.table.path, cells.header, forms_groups, cells.config)
    return {name: _one_spelling(cells.column(title, "attribute")) for name, title in titles.items()}


def _one_spelling(cells: Collection[str]) -> np.ndarray:
    """`gold`, `Gold` and `gold.` are one group, under the commonest of its spellings."""
    usual: dict[str, str] = {}
    spelling = {
        cell: usual.setdefault(unicodedata.normalize("NFKC", cell).casefold().removesuffix(".") or cell, cell)
        for cell, _ in Counter(cells).most_common()
    }
    return np.array([spelling[cell] for cell in cells], dtype=object)
