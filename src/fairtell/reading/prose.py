"""A review's text, from its title, body, pros and cons."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairtell.reading.cells import Cells, is_item_average
from fairtell.reading.columns import PARTS, chosen_name, name_key, refuse_unread
from fairtell.reading.text import excerpt, listing

# Prose that is no review.
_OF_THE_SHOP = re.compile(
    r"name$|title$|description|details$|about|address|notes?$|instructions?$|reply|response|^features$"
)
# What stands in a box that had to be filled, and cells that show a column to hold no prose.
_SAYS_NOTHING = re.compile(
    r"[\W\d_]*(?:(?:n/?a|n\.a|nil|null|nan|nope|yes|true|false|mrs?|ms|[km]|(?:dis)?likes?|untitled"
    r"|(?:no|none|nothing)(?: (?:at all|really|so far|yet|much|to (?:add|say|report|dislike|mention)"
    r"|(?:title|comment|pro|con|positive|negative|complaint|dislike)s?))*|not applicable"
    r"|(?:see|as) (?:the )?(?:title|above|below)|(?:(?:one|two|three|four|five) )?stars?)\W*)?",
    re.IGNORECASE,
)
_SEVERAL_ITEMS = 10
_LABELS = {"title": "", "text": "", "pros": "Pros: ", "cons": "Cons: "}  # in the order of joining


def text_parts(cells: Cells, items: np.ndarray, users: np.ndarray) -> dict[str, tuple[str, np.ndarray]]:
    """The kind and the cells of each column that a review's text is made of."""
    if chosen_name(cells.config, "text"):
        kinds = {name: kind for kind, names in PARTS.items() for name in names}
        named = {title: kinds.get(name_key(title), "text") for title in cells.titles["text"]}
        parts = {t: (kind, cells.column(t, "text_column" * (kind == "text"))) for t, kind in named.items()}
        if any(any(texts) for _, texts in parts.values()):
            return parts
        cells.do_without("text", f"the column '{cells.config.text_column}' is empty", "fill it in")
        refuse_unread(cells.table.path, "text", _unread_prose(cells))
        return {}
    body, parts = cells.take("text"), {}
    if "text" in cells.used:
        _refuse_description(cells, body, items, users)
        _refuse_other_prose(cells, body)
        parts[cells.used["text"]] = "text", body
        cells.refuse_rivals("text", _unread_prose(cells))
    else:
        refuse_unread(cells.table.path, "text", _unread_prose(cells))
    for kind in PARTS:
        for title in cells.titles[kind]:
            texts = _prose(cells.column(title))
            # A second column of a kind counts where the first is blank, as in joined files.
            for earlier in (written for its_kind, written in parts.values() if its_kind == kind):
                texts[earlier != ""] = ""
            if any(texts):
                shown = _varies_within_items(texts, items, users, body)
                is_own = cells.settled(f"'{name_key(title)}' is part of the text", shown)
                # A bare "title" is as often the product's, so it needs proof that it is not.
                if is_own or (is_own is None and name_key(title) != "title"):
                    parts[title] = kind, texts
                else:
                    cells.notes.append(f"'{title}' is taken for the product's; see --text_column")
    if parts and [*parts] != [cells.used.get("text")]:
        cells.notes.append(f"the text is read from {listing([*parts])}; see --text_column")
    return parts


def _refuse_description(cells: Cells, body: np.ndarray, items: np.ndarray, users: np.ndarray) -> None:
    """A joined catalogue brings its own words, which would pass for what every reviewer says."""
    title = cells.used["text"]
    others = [other for other in (*cells.titles["text"], *_unread_prose(cells)) if other != title]
    texts = {*body} - {""}
    is_each_items_own = len(texts) >= max(_SEVERAL_ITEMS, 0.9 * len({*items[body != ""]}))
    if (others or is_each_items_own) and not cells.is_later and is_item_average(body, items, users, 1e-6):
        raise cells.error(
            f"'{title}' is the same in all reviews of an item; if '{excerpt([*others, title][0])}' holds the "
            "reviews, name it with --text_column" + ", and else remove it" * (not others)
        )


def _refuse_other_prose(cells: Cells, body: np.ndarray) -> None:
    """Beside `review_body`, a bare `text` may be the shop's reply. A cleaned copy has the same words."""
    title = cells.used["text"]
    for other in [] if cells.is_later or name_key(title).startswith("review") else cells.titles["text"]:
        if other in cells.worded and name_key(other).startswith("review"):
            pairs = (pair for pair in zip(body[:200], cells.column(other), strict=False) if all(pair))
            words = [[{*re.findall(r"\w+", text.lower())} for text in pair] for pair in pairs]
            if 2 * sum(3 * len(a & b) < min(len(a), len(b)) for a, b in words) > len(words):
                raise cells.error(f"'{title}' or '{other}' may be the text; name one with --text_column")


def _unread_prose(cells: Cells) -> list[str]:
    return [t for t in cells.unclaimed if t in cells.worded and not _OF_THE_SHOP.search(name_key(t))]


def _prose(cells: np.ndarray) -> np.ndarray:
    """The cells, with placeholders such as "N/A" made blank."""
    return np.array(["" if len(c) < 50 and _SAYS_NOTHING.fullmatch(c) else c for c in cells], dtype=object)


def _varies_within_items(
    cells: np.ndarray, items: np.ndarray, users: np.ndarray, bodies: np.ndarray
) -> bool | None:
    """What is the product's is the same in its reviews. None if no item has two."""
    reviews = pd.DataFrame({"item": items, "cell": cells, "user": users, "body": bodies}, dtype=object)
    per_item = reviews[cells != ""].drop_duplicates().groupby("item")["cell"].agg(["size", "nunique"])
    varies = per_item["nunique"][per_item["size"] > 1] > 1
    return bool(varies.mean() >= 0.5) if len(varies) else None


def joined_text(parts: Sequence[tuple[str, np.ndarray]]) -> np.ndarray:
    """One text from columns of these kinds, with a line for each that says something."""
    if len(parts) == 1 and not _LABELS[parts[0][0]]:
        return parts[0][1]
    kinds, columns = zip(*sorted(parts, key=lambda part: [*_LABELS].index(part[0])), strict=True)

    def join(cells: tuple[str, ...]) -> str:
        said = [(kind, cell) for kind, cell in zip(kinds, cells, strict=True) if cell]
        if len(said) > 1 and said[0][0] == "title" and _repeats(said[0][1], said[1][1]):
            del said[0]
        return "\n".join(_LABELS[kind] + cell for kind, cell in said)

    return np.array([*map(join, zip(*map(_prose, columns), strict=True))], dtype=object)


def _repeats(title: str, body: str) -> bool:
    """Shops make a missing title from the body's start, or from its middle, with dots where they cut."""
    cut_before, cut_after = title.startswith(("...", "…")), title.endswith(("...", "…"))
    start = body if cut_before else body[: 2 * len(title) + 20]
    short, long = (" ".join(re.findall(r"\w+", text.casefold())) for text in (title, start))
    return short in long if cut_before else f"{long} ".startswith(short if cut_after else f"{short} ")
