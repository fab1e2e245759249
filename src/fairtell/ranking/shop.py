"""What a shop adds to its reviews: the catalogue of its items, and the list of what it hides."""

import hashlib
import json
import logging
import math
import re
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairtell.config import Config, make_config
from fairtell.errors import BadField, FairtellError
from fairtell.evidence.suppression import Suppressed
from fairtell.files import stamps_of
from fairtell.ranking.disclosure import bare, hiding, is_public, is_shown
from fairtell.reading import read_table
from fairtell.reading.cells import NO_VALUE
from fairtell.reading.columns import first_column, name_key, role_names
from fairtell.reading.tables import no_rows
from fairtell.reading.text import excerpt, folded, listing
from fairtell.reading.values import bare_id, is_total, whole_numbers

logger = logging.getLogger("fairtell")

_IDS = ("id", "handle")
_NAMES = ("name", "title", "item_name", "product_name", "product_title", "display_name")
_AMOUNT = re.compile(r"((?:[A-Z]{1,3} ?)?[^\w.-]{0,2})(-?[\d.][\d.,\s']*(?:[eE][+-]?\d+)?)(\D{0,8})")
_SEVERAL = re.compile(
    r"(?:from |starting at )?([^-–]*?\d[^-–\d]*?)(?: ?(?:-|–|to) ?\D{0,4}[\d.,]+\D{0,8})?", re.I
)
_MONEY = re.compile(r"[$€£¥]|[A-Z]{3}|kr")
_GROUPED = re.compile(
    r"\D{0,4}(?:\d{1,3}(?:,\d{3})+(?:\.\d+)?|[\d.]+,\d\d?)[^\d,]{0,8}"
)  # its commas part nothing
_EVERY = re.compile(rf"[*%]|\W?(all|any|every(thing)?)\W?|{NO_VALUE.pattern}", re.I)  # for a rule's blank
_TO_OFFER = "To offer a column, start its title with 'public' and export again"
MOST_CHOICES = 40  # values of a column that the page offers as a filter

Wanted = list[str] | dict[str, float]  # any of these values, or a `min` and a `max`
Coded = tuple[np.ndarray, dict[str, list[int]], np.ndarray, np.ndarray, set[str], str]


@dataclass(frozen=True)
class Shop:
    # The catalogue's columns, with `item` and `name` first. Empty if there is none.
    columns: dict[str, list[str]] = field(default_factory=dict)
    suppressed: list[tuple[str, str]] = field(default_factory=list)  # items and features; blank means all
    quotes: bool = True  # whether an export has them, unless it is told
    given_at: float = field(default=0, compare=False)  # when a flag named the catalogue; 0 if that is unknown

    def __post_init__(self) -> None:
        if self.columns and (
            list(self.columns)[:2] != ["item", "name"] or len(set(map(len, self.columns.values()))) > 1
        ):
            raise ValueError("the columns of its catalogue do not agree")

    def __bool__(self) -> bool:
        return bool(self.columns or self.suppressed or not self.quotes)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {item: at for at, item in enumerate(self.columns.get("item", ()))}

    @cached_property
    def shown(self) -> dict[str, list[str]]:
        return {title: cells for title, cells in self.columns.items() if is_shown(title)}

    def public(self) -> "Shop":
        """All that a bundle or a server may hold."""
        kept = {title: cells for title, cells in self.columns.items() if is_public(title, cells)}
        if others := [title for title in self.columns if title not in kept]:
            logger.info(f"Left out as private: {listing(others)}. {_TO_OFFER}")
        if self._marked.any():  # not in the suppress list, which would outlast this catalogue
            rows = self._marked.tolist()
            for title in kept.keys() - {"item"}:  # a draft's name and price are not public yet
                kept[title] = ["" if hides else cell for cell, hides in zip(kept[title], rows, strict=True)]
            kept["hidden"] = np.where(self._marked, "yes", "no").tolist()
        return replace(self, columns=kept)

    @property
    def hidden(self) -> list[tuple[str, str]]:
        return self.suppressed + [(item, "") for item in compress(self.rows, self._marked)]

    @cached_property
    def _marked(self) -> np.ndarray:
        """Mask of the rows that the catalogue marks as drafts, unpublished or the like."""
        marked = np.zeros(len(self.columns.get("item", ())), bool)
        for title, cells in self.columns.items():
            if marks := {cell for cell, hides in hiding(title, cells).items() if hides}:
                marked |= [cell in marks for cell in cells]
        return marked

    def name(self, item: str) -> str | None:
        return (self.columns["name"][self.rows[item]] or None) if item in self.rows else None

    def details(self, item: str) -> dict[str, str]:
        row = self.rows.get(item)
        return {} if row is None else {title: cells[row] for title, cells in self.shown.items()}

    def choices(self, hidden: Collection[str] = ()) -> dict[str, list[str]]:
        """The values of each shown column that has few, among the items that are not `hidden`."""
        rows = [at for item, at in self.rows.items() if item not in hidden]
        values = {title: {cells[at] for at in rows} - {""} for title, cells in self.shown.items()}
        return {
            title: [value for _, value in sorted(zip(np.nan_to_num(_numbers(found)), found, strict=True))]
            for title, found in values.items()
            if 1 < len(found) <= min(MOST_CHOICES, len(rows) - 1)
        }

    def titled(self, where: Mapping[str, Wanted]) -> dict[str, Wanted]:
        """`where`, with its columns spelt as the catalogue has them."""
        titles = list(map(self._title, where))
        if twice := [title for title in titles if titles.count(title) > 1]:
            raise BadField("where", f"names '{excerpt(twice[0])}' twice")
        return dict(zip(titles, where.values(), strict=True))

    def _title(self, name: str) -> str:
        if not self.columns:
            raise BadField("where", "needs a catalogue, and this model has none. Export with --items_path")
        titles = [title for title in self.columns if name_key(title) == name_key(name)]
        if not (titles := titles or [title for title in self.columns if bare(title) == name_key(name)]):
            known = listing(list(self.columns))
            raise BadField("where", f"names '{excerpt(name)}', which is none of: {known}. {_TO_OFFER}")
        return name if name in titles else titles[0]

    def matching(self, where: Mapping[str, Wanted]) -> np.ndarray:
        """Mask of the rows that meet all of `where`. Case and accents do not count, and 5 is 5.0."""
        kept = np.ones(len(self.rows), bool)
        for title, wanted in where.items():
            codes, values, numbers, tops, units, unread = self.coded(title)
            if isinstance(wanted, list):
                kept &= np.isin(codes, [code for value in wanted for code in values.get(_key(value), ())])
            elif np.isnan(numbers).all():
                raise BadField("where", f"gives a range for '{excerpt(title)}', which holds no numbers")
            elif unread:
                raise BadField(
                    "where", f"gives a range for '{excerpt(title)}', where '{unread}' is no number"
                )
            elif len(units) > 1:
                mixed = listing(sorted(units), 4)
                raise BadField("where", f"gives a range for '{excerpt(title)}', which mixes units: {mixed}")
            else:
                kept &= (tops >= wanted.get("min", -math.inf)) & (numbers <= wanted.get("max", math.inf))
        return kept

    def coded(self, title: str) -> Coded:
        """Each row's code, the codes by value, each row's span, their units, and an unreadable amount."""
        if title not in self._coded:
            rows, cells = pd.factorize(np.array(self.columns[title], object))
            values: dict[str, list[int]] = {}
            is_price = bool(re.search("price|cost", title, re.I)) or any(map(_MONEY.search, cells))
            # "38,40" is two sizes beside "38,40,42", and else one amount.
            has_lists = any(re.fullmatch(r"\d+(,\d+)+", c) and not _GROUPED.fullmatch(c) for c in cells)
            has_lists = not is_price and (has_lists or "size" in title)
            for code, cell in enumerate(cells):
                is_pair = has_lists and re.fullmatch(r"[1-9]\d,[1-9]\d", cell)
                is_one = title in ("item", "name") or (_GROUPED.fullmatch(cell) and not is_pair)
                parts = () if is_one else (part.strip(" []'\"") for part in re.split("[,;|]", cell))
                for value in {*map(_key, (cell, *parts))}:
                    values.setdefault(value, []).append(code)
            numbers = _numbers(cells)
            unread = next((excerpt(cell) for cell in cells[np.isnan(numbers)] if re.search(r"\d", cell)), "")
            tops = numbers if is_price else _tops(title, cells, numbers)
            self._coded[title] = rows, values, numbers[rows], tops[rows], _units(cells), unread
        return self._coded[title]

    @cached_property
    def _coded(self) -> dict[str, Coded]:
        return {}

    @property
    def digest(self) -> str:
        """Of the catalogue."""
        return hashlib.sha256(json.dumps(self.columns).encode()).hexdigest()

    def given(self, config: Config, known: Collection[str]) -> "Shop":
        """With the tables that flags name in place of its own. `known` are the reviewed items."""
        columns = read_items(config, known) if config.items_path else self.columns
        lacking = set(known).difference(columns.get("item", ()), compress(self.rows, self._marked))
        is_whole = 2 * len(lacking) <= len(known)  # else it is of another shop, or only names a few items
        if config.items_path and not is_whole:
            raise FairtellError(
                f"{config.items_path} lacks {len(lacking):,} of the {len(known):,} reviewed items, such as "
                f"'{excerpt(min(lacking))}'. List them, with the status 'discontinued' if they are gone"
            )
        shop = self._offering(columns, known) if columns and is_whole else self
        if config.items_path:
            shop = replace(shop, given_at=time.time())
        if config.suppress_path:
            shop = replace(shop, suppressed=read_suppressed(config, known, shop))
            if back := [
                " ".join(filter(None, rule)) for rule in self.suppressed if rule not in shop.suppressed
            ]:
                logger.warning(f"--suppress_path replaces a list, and no longer hides: {listing(back, 5)}")
        return shop

    def _offering(self, columns: dict[str, list[str]], known: Collection[str]) -> "Shop":
        """A reviewed item that the catalogue lacks is not on offer."""
        listed = set(columns["item"])
        if gone := sorted(set(known) - listed):
            logger.warning(f"Items hidden until --items_path lists them: {len(gone):,} ({listing(gone, 5)})")
            fills = {"item": gone, "hidden": ["yes"] * len(gone)}
            columns = columns | {"hidden": columns.get("hidden", ["no"] * len(listed))}
            columns = {title: cells + fills.get(title, [""] * len(gone)) for title, cells in columns.items()}
        return replace(self, columns=columns)

    def keeping(self, earlier: "Shop", known: Collection[str]) -> "Shop":
        """What `earlier` hid stays hidden. Its catalogue, if of these items, fills a gap or is newer."""
        listed = [item for item in earlier.rows if item in known]
        # Another shop may number its items alike, and has other names for them.
        alike = sum(earlier.name(item) in (self.name(item), None) for item in listed)
        is_newer = earlier.given_at > self.given_at and 2 * alike > len(known)
        if is_newer and self.columns and earlier.columns != self.columns:
            logger.info("Unless --items_path names one, the catalogue that was given last is kept")
        last = earlier if is_newer or (listed and not self.columns) else self
        suppressed = list(dict.fromkeys(self.suppressed + earlier.suppressed))
        return Shop(last.columns, suppressed, self.quotes and earlier.quotes, last.given_at)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Shop":
        rules = [(item, feature) for item, feature in stored.get("suppressed", [])]
        return cls(stored.get("columns", {}), rules, stored.get("quotes", True), stored.get("given_at", 0))

    def to_json(self) -> dict[str, Any]:
        dated = {"given_at": self.given_at} if self.given_at else {}
        return {"columns": self.columns, "suppressed": self.suppressed, "quotes": self.quotes} | dated


def _key(value: str) -> str:
    whole, point, decimals = value.partition(".")
    if point and (whole.lstrip("-") + decimals).isdecimal():
        return f"{whole}.{decimals.rstrip('0')}".rstrip(".")
    return folded(value)


def _amount(cell: str) -> re.Match[str] | None:
    """A span of amounts counts by its lowest, as shops sort them."""
    lowest = found[1] if len(cell) < 60 and (found := _SEVERAL.fullmatch(cell)) else cell
    return _AMOUNT.fullmatch(cell) or _AMOUNT.fullmatch("0" if cell.lower() == "free" else lowest)


def _tops(title: str, cells: Collection[str], numbers: np.ndarray) -> np.ndarray:
    """Where each cell's span ends. Among spans, ages or players, "3+" has no end."""
    tops = _numbers([*map(_top, cells)])
    if (tops > numbers).any() or re.fullmatch("ages?|players|guests", bare(title)):
        tops[[cell.endswith("+") for cell in cells]] = np.inf
    return np.where(np.isnan(numbers), np.nan, np.fmax(numbers, tops))


def _top(cell: str) -> str:
    """A game for 2-6 players is one for 4."""
    found = len(cell) < 60 and _SEVERAL.fullmatch(cell)
    return re.sub(r"^\D+", "", cell[found.end(1) :]) or cell if found else cell


def _numbers(cells: Collection[str]) -> np.ndarray:
    """Of amounts such as "$1,299.00" or "120 EUR". Only the whole column shows what "1.200" means."""
    found = [_amount(cell) for cell in cells]
    digits = [re.sub(r"[\s']", "", one[2]) if one else "" for one in found]
    dotted = [cell for cell in cells if "." in cell]  # no price has three decimals
    is_european = any(re.search(r",\d\d?$|\.\d{3}[.,]", one) for one in digits) or (
        bool(dotted) and all(re.search(r"\.\d{3}\b", one) and _MONEY.search(one) for one in dotted)
    )

    def number(text: str) -> float:
        if re.fullmatch(r"-?\d(?:\.\d+)?[eE][+-]?\d+", text):
            return float(text)
        for group, point in ((".", ","), (",", "."))[:: 1 if is_european else -1]:
            if re.fullmatch(rf"-?(?:[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|\d+)(?:[{point}]\d+)?", text):
                return float(text.replace(group, "").replace(point, "."))
        return math.nan

    return np.array([*map(number, digits)], float)


def _units(cells: Collection[str]) -> set[str]:
    """What follows each number, with any currency that stands before it."""
    amounts = filter(None, map(_amount, cells))
    return {"".join([*_MONEY.findall(one[1]), one[3]]).strip(" .").lower() for one in amounts} - {""}


def _with_units(title: str, columns: dict[str, list[str]]) -> list[str]:
    """Where another column gives each amount's unit, and they differ, a range must see that."""
    key = bare(title)
    names = (f"{key}unit", f"{key}units", f"{key}currency", *["currency", "currencycode"] * ("price" in key))
    units = next((cells for other, cells in columns.items() if other != title and bare(other) in names), [])
    if len({*units} - {""}) < 2:
        return columns[title]
    pairs = zip(columns[title], units, strict=True)
    return [f"{cell} {unit}".strip() if cell[-1:].isdigit() else cell for cell, unit in pairs]


def read_items(config: Config, known: Collection[str]) -> dict[str, list[str]]:
    table = read_table(path := Path(config.items_path), config, ["name"], flagged=False)
    if table.empty:
        raise no_rows(path)
    found = (first_column(path, list(table), [name]) for name in (*role_names(config, "item"), *_IDS))
    if not (titles := list(dict.fromkeys(filter(None, found)))):
        raise FairtellError(f"{path} has no item column among: {listing(list(table))}; call one 'item'")
    ids = table.pop(max(titles, key=lambda title: table[title].map(bare_id).isin(known).sum())).map(bare_id)
    ids = ids.where(ids.isin(known), whole_numbers(ids.to_numpy()))
    listed = ids.isin(known) | ~ids.map(is_total).astype(bool)
    table, ids = table[listed].copy(), ids[listed]
    if (ids == "").any():
        raise FairtellError(f"{path}, row {ids.eq('').idxmax()}: the item is blank")
    if not ids.isin(known).any():
        raise FairtellError(
            f"{path} lists none of the reviewed items: it has '{excerpt(next(iter(ids), ''))}', and they "
            f"have ids such as '{excerpt(min(known))}'"
        )
    named = first_column(path, list(table), _NAMES)
    table.insert(0, "name", table.pop(named) if named else "")
    # An export may give an item further rows, which repeat its cells or leave them blank.
    by_item = table.drop(columns="item", errors="ignore").mask(table == "").groupby(ids, sort=False)
    if (differs := by_item.nunique() > 1).to_numpy().any():
        item, title = differs.stack().idxmax()
        raise FairtellError(
            f"{path}, row {ids.index[ids == item][-1]}: item '{excerpt(item)}' is listed with more than one "
            f"{title}. Give each item one row"
        )
    merged = by_item.first()
    columns = {title: [c if isinstance(c, str) else "" for c in cells] for title, cells in merged.items()}
    for title, cells in columns.items():
        columns[title] = _with_units(title, columns)
        if unclear := sorted(cell for cell, hides in hiding(title, cells).items() if hides is None):
            raise FairtellError(
                f"{path}: '{excerpt(title)}' holds {listing(unclear, 4)}, which may hide an item. Write "
                "active or inactive in a column 'status', or else rename the column or that word"
            )
    return {"item": merged.index.tolist()} | columns


def read_suppressed(config: Config, known: Collection[str], shop: Shop) -> list[tuple[str, str]]:
    """A header alone is an empty list."""
    table = read_table(path := Path(config.suppress_path), config, flagged=False)
    titles = [first_column(path, list(table), role_names(config, role)) for role in ("item", "feature")]
    # Were a misnamed column of features passed over, its rows would hide whole items.
    if not all(titles) and not (any(titles) and table.shape[1] == 1):
        raise FairtellError(f"{path} needs the columns item and feature, and has: {listing(list(table))}")
    items, features = (table[title].map(bare_id) if title else [""] * len(table) for title in titles)
    items = [item if item in known or not _EVERY.fullmatch(item) else "" for item in items]
    features = ["" if _EVERY.fullmatch(feature) else feature for feature in features]
    for item, feature, cells in zip(items, features, table[[*filter(None, titles)]].values, strict=True):
        if not (item or feature or all(map(NO_VALUE.fullmatch, cells))):
            raise FairtellError(f"{path} has a row that would hide everything. Name an item or a feature")
    rules = [rule for rule in dict.fromkeys(zip(items, features, strict=True)) if any(rule)]
    unknown = [rule for rule in rules if rule[0] and rule[0] not in known and rule[0] not in shop.rows]
    if unknown:
        # An item must not stay on show because its id lost its zeros or its case, or it was given by name.
        meant = defaultdict(list)
        for item in sorted({*known, *shop.rows}):
            for spelling in {item, shop.name(item) or item}:
                meant[_key(spelling).lstrip("0")].append(item)
        rules += [(one, feature) for item, feature in unknown for one in meant[_key(item).lstrip("0")]]
        strangers = listing([item for item, _ in unknown], 5)
        logger.warning(f"{path} has ids that no item has. Any item so named or spelt is hidden: {strangers}")
    return rules


class SuppressList:
    """The rules in force: the shop's own, and those of a file which may change at any time."""

    def __init__(self, shop: Shop, path: str, known: Collection[str]) -> None:
        self.shop, self.known = shop, known
        self.paths = [Path(path).absolute()] if path else []
        self.stamps = stamps_of(self.paths)
        self.rules = self._read()

    def now(self) -> Suppressed:
        """A file that has gone, or cannot be read, brings nothing back into view."""
        if (stamps := stamps_of(self.paths)) != self.stamps:
            try:
                self.rules = self._read()
            except FairtellError as error:
                logger.warning(f"The suppress list stays as it was: {error}")
            self.stamps = stamps
        return self.rules

    def _read(self) -> Suppressed:
        configs = (make_config(suppress_path=str(path)) for path in self.paths)
        listed = (read_suppressed(config, self.known, self.shop) for config in configs)
        return Suppressed(self.shop.hidden + next(listed, []))
