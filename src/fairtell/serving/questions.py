"""From what a caller wrote to what the model knows. Checked here, a question cannot fail in a batch."""

import re
from collections.abc import Container, Iterable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import pandas as pd

from fairtell.data.catalog import COPY_WORD, OPINION_WORDS, SPECIAL_WORDS, Catalog
from fairtell.errors import BadField, FairtellError
from fairtell.evidence.habits import Habits
from fairtell.evidence.naming import meant
from fairtell.evidence.points import Evidence
from fairtell.opinions.words import plain_feature
from fairtell.ranking.shop import Shop, Wanted
from fairtell.reading.columns import name_key
from fairtell.reading.tables import cell_text
from fairtell.reading.text import excerpt, listing
from fairtell.reading.values import bare_id
from fairtell.serving.schema import Narrowing, Query

MAX_FEATURE_CHARS, MAX_WISH_CHARS = 100, 300

Attribute = str | int | Mapping[str, str | int | None] | None


class Question(NamedTuple):
    user: str | None
    item: str
    feature: str  # as it is to be written; empty for the likeliest
    attributes: dict[str, str]  # each one that the model reads; empty for a missing value
    unknown: list[str]


class Person(NamedTuple):
    """For whom a list is."""

    user: str | None
    history: list[str]
    attributes: dict[str, str]


class Request(NamedTuple):
    """What a list is to hold, whoever it is for."""

    k: int
    query: str
    where: dict[str, Wanted]
    items: list[str] | None
    exclude: list[str]
    feature: str = ""
    long_tail: float = 0.0


def as_count(k: Any) -> int:
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
        raise BadField("k", f"must be a whole number above 0, not {k!r}")
    return int(k)


def as_text(field: str, value: Any, required: bool = False) -> str:
    """As the readers of review files would have it: 7 and " 7" are "7", and "007" stays."""
    if value is pd.NA:
        value = None
    if not isinstance(value, str | Real | None):
        raise BadField(field, f"must be text, not {type(value).__name__}")
    text = cell_text(value).strip()
    if required and not text:
        raise BadField(field, "is missing")
    return text


def is_listing(values: Any) -> bool:
    """A data frame would list the names of its columns."""
    return isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping | pd.DataFrame)


def _is_number(value: Any) -> bool:
    return not isinstance(value, bool) and isinstance(value, Real) and value < 1e300 and not value < -1e300


def cell(row: Mapping[Any, Any], name: str) -> Any:
    """`Age Group` stands for `age_group`, as it does in a review file."""
    if name in row:
        return row[name]
    return next((value for key, value in row.items() if name_key(str(key)) == name_key(name)), None)


class QuestionReader:
    def __init__(self, catalog: Catalog, habits: Habits, evidence: Evidence | None, shop: Shop) -> None:
        self.shop = shop
        self.catalog, self.described = catalog, evidence.feature_shares if evidence else {}
        usual = dict(zip(catalog.features, habits.mentions, strict=True))
        # Each way of writing a feature, to the nearest one that the model has a word for.
        self.spellings = {
            form.lower(): word
            for form, feature in catalog.forms.items()
            for word in (usual[feature], form)
            if word in catalog.word_ids
        }

    def question(self, user: Any, item: Any, feature: Any = None, attribute: Any = None) -> Question:
        person = Person(self.id("user", user), [], self.attributes(attribute))
        return self.questions(person, [self.id("item", item)], as_text("feature", feature))[0]

    def questions(
        self, person: Person, items: Iterable[str], feature: str, stock: Container[str] = ()
    ) -> list[Question]:
        """`stock` holds the items that a history may name."""
        catalog, (user, history, attributes), (written, feature_known) = (
            self.catalog,
            person,
            self.feature(feature),
        )
        known = {
            "user": user is None or user in catalog.user_ids,
            "history": all(item in stock for item in history),
            "item": False,
            "feature": feature_known,
            "attribute": all(
                not value or value in catalog.attributes[name] for name, value in attributes.items()
            ),
        }
        unknown = [name for name in known if not known[name]]
        return [
            Question(
                user,
                item,
                written,
                attributes,
                [n for n in unknown if n != "item" or item not in catalog.item_ids],
            )
            for item in items
        ]

    def person(self, query: Query) -> Person:
        user = None if query.user is None else self.id("user", query.user)
        return Person(user, self.ids("history", query.history) or [], self.attributes(query.attribute))

    def request(self, query: Narrowing) -> Request:
        """Python's callers give a `query` whose types are not checked yet."""
        if len(wish := as_text("query", query.query)) > MAX_WISH_CHARS:
            raise BadField("query", f"is over {MAX_WISH_CHARS} characters; wish for less")
        listed = self.ids("items", query.items), self.ids("exclude", query.exclude) or []
        request = Request(as_count(query.k), wish, self._where(query.where), *listed)
        if not isinstance(query, Query):
            return request
        if isinstance(tail := query.long_tail, bool) or not isinstance(tail, Real) or not 0 <= tail <= 1:
            raise BadField("long_tail", f"must be a number from 0 to 1, not {tail!r}")
        return request._replace(
            feature=self.feature(as_text("feature", query.feature))[0], long_tail=float(tail)
        )

    def id(self, field: str, value: Any) -> str:
        return bare_id(as_text(field, value, required=True))

    def ids(self, field: str, values: Any) -> list[str] | None:
        if values is None:
            return None
        if not is_listing(values):
            raise BadField(field, f"must be a list of item ids, not {type(values).__name__}")
        return list(dict.fromkeys(self.id(field, value) for value in values))

    def _where(self, where: Any) -> dict[str, Wanted]:
        if not isinstance(where, Mapping | None):
            raise BadField("where", f"must map columns to values, and not be a {type(where).__name__}")
        found: dict[str, Wanted] = {}
        for name, wanted in (where or {}).items():
            if (title := self.shop.title(str(name))) in found:
                raise BadField("where", f"names '{excerpt(title)}' twice")
            if not isinstance(wanted, Mapping):
                found[title] = [as_text("where", one) for one in (wanted if is_listing(wanted) else [wanted])]
            elif wanted and {"min", "max"} >= wanted.keys() and all(map(_is_number, wanted.values())):
                found[title] = dict(wanted)
            else:
                raise BadField(
                    "where", f"must give a range of '{excerpt(title)}' as numbers under min and max"
                )
        return found

    def row(self, row: Mapping[str, Any], feature: str = "", attribute: Attribute = None) -> Question:
        """Attributes may also stand in columns of their own. The arguments stand in where a row has none."""
        if not isinstance(row, Mapping):
            raise FairtellError(f"expected a mapping with user and item, not {type(row).__name__}")
        values = self.row_attributes(row, attribute)
        feature = as_text("feature", cell(row, "feature")) or feature
        return self.question(cell(row, "user"), cell(row, "item"), feature, values)

    def row_attributes(self, row: Mapping[str, Any], attribute: Attribute) -> dict[str, str]:
        named, fallback = self.attributes(cell(row, "attribute")), self.attributes(attribute)
        return self.attributes(
            {name: as_text(name, cell(row, name)) or named[name] or fallback[name] for name in named}
        )

    def feature(self, text: str) -> tuple[str, bool]:
        if len(text) > MAX_FEATURE_CHARS:
            raise BadField("feature", f"is over {MAX_FEATURE_CHARS} characters; name one aspect")
        text = re.sub("^(?:the|its|a|an) ", "", " ".join(text.lower().split()))
        if text in (*SPECIAL_WORDS, *OPINION_WORDS, COPY_WORD):
            text = text.strip("<>")
        if not text:
            return "", True
        found = self.spellings.get(text) or self.spellings.get(plain_feature(text))
        return found or text, found is not None or any(meant(text, self.described))

    def attributes(self, attribute: Any) -> dict[str, str]:
        read = self.catalog.attributes
        chosen = dict.fromkeys(read, "")
        for key, raw in self._named(attribute).items():
            name, value = str(key).strip().lower(), as_text("attribute", raw)
            if name in read:
                alike = (known for known in read[name] if known.lower() == value.lower())
                chosen[name] = value if value in read[name] else next(alike, value)
            elif value and not read:
                raise BadField("attribute", "was given, but this model reads none; leave it out")
            elif value:
                names = listing(list(read))
                cause = f"has no part '{excerpt(name)}'" if name else "needs a name"
                raise BadField("attribute", f"{cause}; write name=value, with a name among: {names}")
        return chosen

    def _named(self, attribute: Any) -> Mapping[Any, Any]:
        if isinstance(attribute, Mapping):
            return attribute
        text, read = as_text("attribute", attribute), self.catalog.attributes
        if len(read) == 1:
            ((only, values),) = read.items()
            if "=" not in text or text in values:
                return {only: text}
            parts = [text]  # its value may hold a comma
        else:
            parts = text.split(",")
        pieces = (part.partition("=") for part in parts)
        return dict((name, value) if equals else ("", name) for name, equals, value in pieces)
