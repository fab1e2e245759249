"""What a model is asked, and what it replies: alike on the command line, in Python and over HTTP."""

from collections.abc import Iterable
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict  # pydantic takes no other before Python 3.12

Row = TypeVar("Row")


def _means(text: str) -> Any:
    return Field(description=text)


Id = Annotated[str | int, _means("As in the training data. Send text to keep leading zeros.")]
Attribute = Annotated[
    str | int | dict[str, str | int | None] | None,
    _means("For a model that reads protected attributes: a value, or names with their values."),
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Pair(Body):
    user: Id
    item: Id
    feature: str | None = Field(default=None, description="What to write about. Default: the best reason.")
    attribute: Attribute = None


class Narrowing(Body):
    """Which items a list may hold. All that is given must be met."""

    k: int = Field(default=10, ge=1, description="The most items to give.")
    query: str | None = Field(default=None, description="A wish in words, such as `quiet, near the beach`.")
    where: dict[str, Any] | None = Field(
        default=None,
        description="For columns of the catalogue: a value, a list of values, or a `min` and a `max`.",
    )
    items: list[str | int] | None = Field(default=None, description="Rank only these, reviewed or not.")
    exclude: list[str | int] | None = Field(default=None, description="Never give these.")


class Query(Narrowing):
    user: Id | None = None
    history: list[str | int] | None = Field(default=None, description="Items that were viewed or bought.")
    attribute: Attribute = None
    feature: str | None = Field(
        default=None, description="Rank by how clearly reviewers praise this feature."
    )
    long_tail: float = Field(
        default=0.0, ge=0, le=1, description="0 is the most accurate; 1 favours rare items."
    )


class Like(Narrowing):
    item: Id


class Item(Body):
    item: Id
    k: int = Field(default=10, ge=1, description="The most pros, and the most cons, to give.")


class Search(Body):
    model_config = ConfigDict(strict=False)  # a query string holds only text

    kind: Literal["user", "item", "feature"]
    q: str = Field(default="", description="Any part of a name or an id. Empty lists the most reviewed.")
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
    details: Annotated[dict[str, str], _means("The item's public columns in the catalogue.")]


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
