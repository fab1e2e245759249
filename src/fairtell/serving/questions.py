"""From what a caller wrote to what the model knows. Checked here, a question cannot fail in a batch."""

import re
from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any, NamedTuple

from fairtell.data.catalog import COPY_WORD, OPINION_WORDS, SPECIAL_WORDS, Catalog
from fairtell.errors import BadField, FairtellError
from fairtell.evidence.habits import Habits
from fairtell.evidence.naming import meant
from fairtell.evidence.points import Evidence
from fairtell.opinions.words import plain_feature
from fairtell.reading.columns import name_key
from fairtell.reading.text import excerpt, listing
from fairtell.serving.schema import Attribute, Row, as_id, as_text

MAX_FEATURE_CHARS = 100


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


def each_row(read: Callable[[Any], Row], rows: Iterable[tuple[Any, Any]], source: str = "") -> list[Row]:
    """Rows come with their numbers, which a refusal then names."""
    found = []
    for number, row in rows:
        try:
            found.append(read(row))
        except FairtellError as error:
            raise FairtellError(f"{source}row {number}: {error}") from None
    return found


def cell(row: Mapping[Any, Any], name: str) -> Any:
    """`Age Group` stands for `age_group`, as it does in a review file."""
    if name in row:
        return row[name]
    return next((value for key, value in row.items() if name_key(str(key)) == name_key(name)), None)


class QuestionReader:
    def __init__(self, catalog: Catalog, habits: Habits, evidence: Evidence | None) -> None:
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
        person = Person(as_id("user", user), [], self.attributes(attribute))
        return self.questions(person, [as_id("item", item)], as_text("feature", feature))[0]

    def questions(
        self, person: Person, items: Iterable[str], feature: str, stock: Container[str] = ()
    ) -> list[Question]:
        """`stock` holds the items that a history may name."""
        catalog, (user, history, attributes) = self.catalog, person
        written, is_known = self.feature(feature)
        is_new = {
            "user": user is not None and user not in catalog.user_ids,
            "history": any(item not in stock for item in history),
            "item": False,
            "feature": not is_known,
            "attribute": any(one and one not in catalog.attributes[name] for name, one in attributes.items()),
        }

        def unknown(item: str) -> list[str]:
            return [name for name, new in (is_new | {"item": item not in catalog.item_ids}).items() if new]

        return [Question(user, item, written, attributes, unknown(item)) for item in items]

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
