"""What a model is asked, and what it replies: alike on the command line, in Python and over HTTP."""

import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Annotated, Any, Generic, Literal, TypeVar

import numpy as np
import pandas as pd
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WithJsonSchema
from typing_extensions import Self, TypedDict  # pydantic takes no other TypedDict before Python 3.12

from fairtell.errors import BadField
from fairtell.reading.tables import cell_text
from fairtell.reading.text import excerpt
from fairtell.reading.values import bare_id

ID_LISTS = ("items", "exclude", "history")

Row = TypeVar("Row")
Attribute = str | int | Mapping[str, str | int | None] | None


def as_text(field: str, value: Any) -> str:
    """As the readers of review files would have it: 7 and " 7" are "7", and "007" stays."""
    if not (value is pd.NA or isinstance(value, str | Real | None)):
        raise BadField(field, f"must be text, not {type(value).__name__}")
    return cell_text(value).strip()


def as_id(field: str, value: Any) -> str:
    if not (text := as_text(field, value)):
        raise BadField(field, "is missing")
    return bare_id(text)


def as_ids(field: str, values: Any) -> list[str]:
    if not is_listing(values):
        raise BadField(field, f"must be a list of item ids, not {type(values).__name__}")
    return list(dict.fromkeys(as_id(field, value) for value in values))


def is_listing(values: Any) -> bool:
    """A data frame would list the names of its columns."""
    return isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping | pd.DataFrame)


def _is_number(value: Any) -> bool:
    return not isinstance(value, bool) and isinstance(value, Real) and value < 1e300 and not value < -1e300


def _filter(field: str, where: Any) -> dict[str, Any]:
    """For each column, a list of values or a range."""
    if not isinstance(where, Mapping):
        raise BadField(field, f"must map columns to values, and not be a {type(where).__name__}")
    found: dict[str, Any] = {}
    for name, wanted in zip(map(str, where), where.values(), strict=True):
        if not isinstance(wanted, Mapping):
            found[name] = [as_text(field, one) for one in (wanted if is_listing(wanted) else [wanted])]
        elif wanted and {"min", "max"} >= wanted.keys() and all(map(_is_number, wanted.values())):
            found[name] = dict(wanted)
        else:
            raise BadField(field, f"must give a range of '{excerpt(name)}' as numbers under min and max")
    return found


def _read_by(read: Callable[[str, Any], Any]) -> BeforeValidator:
    """Python's callers may give sets, arrays and the like. A `BadField` ends the check at once."""
    return BeforeValidator(lambda value, about: read(about.field_name, value))


def _means(text: str) -> Any:
    return Field(description=text)


_ID = {"type": ["string", "integer"], "description": "As in the training data. Text keeps leading zeros."}
Id = Annotated[str, _read_by(as_id), WithJsonSchema(_ID)]
Ids = Annotated[list[str], _read_by(as_ids), WithJsonSchema({"type": "array", "items": _ID})]
Text = Annotated[str, _read_by(as_text)]
_plain = BeforeValidator(lambda number: number.item() if isinstance(number, np.generic) else number)
Count = Annotated[int, Field(ge=1, strict=True), _plain]
Share = Annotated[float, Field(ge=0, le=1, strict=True), _plain]
Wish = Annotated[str, Field(max_length=300), _read_by(as_text)]
Filter = Annotated[dict[str, Any], _read_by(_filter)]
Protected = Annotated[
    Any,  # only the model can tell what it should be
    WithJsonSchema({"type": ["string", "integer", "object", "null"]}),
    _means("For a model that reads protected attributes: a value, or names with their values."),
]


class Body(BaseModel):
    """A checked request. Make one with `of`."""

    model_config = ConfigDict(extra="forbid")

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> Self:
        """None stands for a field's default, if that is empty."""
        known = cls.model_fields
        if unknown := [name for name in fields if name not in known]:
            raise BadField(excerpt(unknown[0]), f"is not an argument; they are: {', '.join(known)}")
        given = {name: value for name, value in fields.items() if value is not None or known[name].default}
        try:
            return cls(**given)
        except ValidationError as error:
            fault = error.errors()[0]
        problem = "is missing" if fault["type"] == "missing" else re.sub(r"^\w+ should", "must", fault["msg"])
        raise BadField(str(fault["loc"][0]), problem)


class Pair(Body):
    user: Id
    item: Id
    feature: Annotated[Text, _means("What to write about. Default: the best reason.")] = ""
    attribute: Protected = None


class Narrowing(Body):
    """Which items a list may hold. All that is given must be met."""

    k: Annotated[Count, _means("The most items to give.")] = 10
    query: Annotated[Wish, _means("A wish in words, such as `quiet, near the beach`.")] = ""
    where: Filter = Field(default={}, description="By column: a value, a list, or a `min` and a `max`.")
    items: Annotated[Ids | None, _means("Rank only these, reviewed or not.")] = None
    exclude: Ids = Field(default=[], description="Never give these.")


class Query(Narrowing):
    user: Id | None = None
    history: Ids = Field(default=[], description="Items that were viewed or bought.")
    attribute: Protected = None
    feature: Annotated[Text, _means("Rank by how clearly reviewers praise this feature.")] = ""
    long_tail: Annotated[Share, _means("0 is the most accurate; 1 favours rare items.")] = 0.0


class Like(Narrowing):
    item: Id


class Item(Body):
    item: Id
    k: Annotated[Count, _means("The most pros, and the most cons, to give.")] = 10


class Search(Body):
    kind: Literal["user", "item", "feature"]
    q: Annotated[Text, _means("Any part of a name or an id. Empty lists the most reviewed.")] = ""
    k: int = Field(default=10, ge=1, le=100, description="The most to give.")


class Quote(TypedDict):
    quote: Annotated[str, _means("A reviewer's own words. Show them as text, never as HTML.")]
    rating: Annotated[float | None, _means("What that reviewer gave the item, if the log has ratings.")]
    date: Annotated[str | None, _means("The day of that review, if it is known.")]


class Reason(TypedDict):
    feature: str
    explanation: Annotated[str, _means("The sentence in lower-case words. Empty if there is none.")]
    text: Annotated[str, _means("The sentence, ready to display.")]
    support: Annotated[int | None, _means("Reviewers who said so. Null if the model holds no evidence.")]
    against: Annotated[int | None, _means("Reviewers who said the opposite.")]
    evidence: list[Quote]


class Match(Reason):
    wish: Annotated[str, _means("The part of the wish that this meets.")]


class Because(TypedDict):
    items: Annotated[list[str], _means("The user's own items, without which this one would score lower.")]
    names: Annotated[list[str | None], _means("Theirs, in the catalogue.")]
    feature: Annotated[str | None, _means("The reason's feature, if the user writes about it.")]


class Named(TypedDict):
    item: str
    name: Annotated[str | None, _means("The item's, in the catalogue. Null if it has none.")]
    details: Annotated[dict[str, str], _means("The item's shown columns in the catalogue.")]


class Answer(Named, Reason):
    user: Annotated[str | None, _means("Null for a visitor.")]
    rating: Annotated[float | None, _means("The prediction, on /healthz's `scale`. Null without ratings.")]
    cold_start: Annotated[bool, _means("Whether the model has never seen one of the inputs.")]
    unknown: Annotated[list[str], _means("Those inputs, among user, history, item, feature and attribute.")]
    reason: Annotated[str, _means("Why there is no sentence. Empty if there is one.")]
    score: Annotated[float | None, _means("The ranking's score, in a recommendation.")]
    because: Annotated[Because | None, _means("Why this user gets this answer. Null if anyone would.")]
    matches: Annotated[list[Match], _means("What reviewers say of each part of the wish.")]


class Similar(Named):
    score: float
    shared: Annotated[list[Reason], _means("What its reviewers praise that the other item's praise too.")]
    apart: Annotated[list[Reason], _means("What its reviewers praise, and the other item's do not.")]
    matches: list[Match]
    reason: Annotated[str, _means("Why both are empty, if they are.")]


class Description(Named):
    reviewers: int
    since: Annotated[str | None, _means("If the item has changed, the day from which its reviews count.")]
    pros: list[Reason]
    cons: list[Reason]
    reason: Annotated[str, _means("Why there are neither pros nor cons. Empty if there are some.")]


class Found(TypedDict):
    known: Annotated[bool, _means("Whether the model knows `q` itself.")]
    matches: Annotated[
        list[str], _means("Those that hold the words of `q`, in any case and with any accents.")
    ]
    nearest: Annotated[list[str], _means("If `q` is not known, those that are spelt most like it.")]
    names: Annotated[dict[str, str], _means("For items with a name in the catalogue, that name.")]
    details: dict[str, dict[str, str]]


class Results(list[Row], Generic[Row]):
    """A list, with the `reason` why it is shorter than was asked for. That is empty if it is not."""

    def __init__(self, rows: Iterable[Row] = (), reason: str = "") -> None:
        super().__init__(rows)
        self.reason = reason
