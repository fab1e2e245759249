"""From what a caller wrote to what the model knows. Checked here, a question cannot fail in a batch."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import pandas as pd

from fairtell.data.catalog import COPY_WORD, OPINION_WORDS, SPECIAL_WORDS, Catalog
from fairtell.errors import FairtellError
from fairtell.evidence.habits import Habits
from fairtell.evidence.naming import meant
from fairtell.evidence.points import Evidence
from fairtell.opinions.words import plain_feature
from fairtell.reading.columns import name_key
from fairtell.reading.tables import cell_text
from fairtell.reading.text import excerpt, listing
from fairtell.reading.values import bare_id

MAX_FEATURE_CHARS = 100

Attribute = str | int | Mapping[str, str | int | None] | None


class BadField(FairtellError):
    """One input of a question is at fault."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field} {problem}")
        self.field, self.problem = field, problem

    def __reduce__(self) -> tuple[Any, ...]:  # a process pool hangs on an error that it cannot unpickle
        return type(self), (self.field, self.problem)


class Question(NamedTuple):
    user: str
    item: str
    feature: str  # as it is to be written; empty for the likeliest
    attributes: dict[str, str]  # each one that the model reads; empty for a missing value
    unknown: list[str]


class Request(NamedTuple):
    """For a recommendation."""

    user: str
    k: int
    attributes: dict[str, str]
    feature: str
    items: list[str] | None
    exclude: list[str]
    long_tail: float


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


def cell(row: Mapping[Any, Any], name: str) -> Any:
    """`Age Group` stands for `age_group`, as it does in a review file."""
    if name in row:
        return row[name]
    return next((value for key, value in row.items() if name_key(str(key)) == name_key(name)), None)


class QuestionReader:
    def __init__(self, catalog: Catalog, habits: Habits, evidence: Evidence | None = None) -> None:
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
        user, item = self.id("user", user), self.id("item", item)
        written, feature_known = self._feature(as_text("feature", feature))
        attributes = self.attributes(attribute)
        known = {
            "user": user in self.catalog.user_ids,
            "item": item in self.catalog.item_ids,
            "feature": feature_known,
            "attribute": all(not v or v in self.catalog.attributes[name] for name, v in attributes.items()),
        }
        return Question(user, item, written, attributes, [name for name in known if not known[name]])

    def request(
        self, user: Any, k: Any, attribute: Any, feature: Any, items: Any, exclude: Any, long_tail: Any
    ) -> Request:
        if isinstance(long_tail, bool) or not isinstance(long_tail, int | float) or not 0 <= long_tail <= 1:
            raise BadField("long_tail", f"must be a number from 0 to 1, not {long_tail!r}")
        return Request(
            self.id("user", user),
            as_count(k),
            self.attributes(attribute),
            self._feature(as_text("feature", feature))[0],
            None if items is None else self._ids("items", items),
            [] if exclude is None else self._ids("exclude", exclude),
            float(long_tail),
        )

    def id(self, field: str, value: Any) -> str:
        return bare_id(as_text(field, value, required=True))

    def _ids(self, field: str, values: Any) -> list[str]:
        if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
            raise BadField(field, f"must be a list of item ids, not {type(values).__name__}")
        return list(dict.fromkeys(self.id(field, value) for value in values))

    def row(self, row: Mapping[str, Any], feature: str = "", attribute: Attribute = None) -> Question:
        """Attributes may also stand in columns of their own. The arguments stand in where a row has none."""
        if not isinstance(row, Mapping):
            raise FairtellError(f"expected a mapping with user and item, not {type(row).__name__}")
        named, fallback = self.attributes(cell(row, "attribute")), self.attributes(attribute)
        values = {name: as_text(name, cell(row, name)) or named[name] or fallback[name] for name in named}
        feature = as_text("feature", cell(row, "feature")) or feature
        return self.question(cell(row, "user"), cell(row, "item"), feature, values)

    def _feature(self, text: str) -> tuple[str, bool]:
        if len(text) > MAX_FEATURE_CHARS:
            raise BadField("feature", f"is over {MAX_FEATURE_CHARS} characters; name one aspect")
        text = " ".join(text.lower().split())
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
