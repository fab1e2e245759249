"""The bodies of requests and replies, which make the OpenAPI description, and what both processes share."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from fairtell.reading.tables import cell_text

NOT_JSON, NO_KEY, FORBIDDEN, TOO_LARGE, INVALID, GONE = 400, 401, 403, 413, 422, 499
FAILED, UNAVAILABLE = 500, 503

Id = Annotated[str | int, Field(description="As in the training data. Send text to keep leading zeros.")]
Attribute = Annotated[
    str | int | dict[str, str | int | None] | None,
    Field(description="For a model that reads protected attributes: a value, or names with their values."),
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Pair(Body):
    user: Id
    item: Id
    feature: str | None = Field(None, description="What to write about. Default: the best reason.")
    attribute: Attribute = None


class Ranking(Body):
    user: Id
    k: int = Field(10, ge=1, description="How many of the user's best unreviewed items to explain.")
    attribute: Attribute = None
    feature: str | None = Field(None, description="Rank by how clearly reviewers praise this feature.")
    items: list[str | int] | None = Field(None, description="Rank only these, reviewed or not.")
    exclude: list[str | int] | None = Field(None, description="Never recommend these.")
    long_tail: float = Field(0.0, ge=0, le=1, description="0 is the most accurate; 1 favours rare items.")


class Item(Body):
    item: Id
    k: int = Field(10, ge=1, description="The most pros, and the most cons, to give.")


class Search(Body):
    model_config = ConfigDict(strict=False)  # a query string holds only text

    kind: Literal["user", "item", "feature"]
    q: str = Field("", description="Any part of a name. Empty lists the most reviewed.")
    k: int = Field(10, ge=1, le=100, description="The most names to give.")


class Quote(BaseModel):
    quote: str = Field(description="A reviewer's own words. Show them as text, never as HTML.")
    rating: float = Field(description="What that reviewer gave the item.")
    date: str | None = Field(description="The day of that review, if it is known.")


class Reason(BaseModel):
    feature: str
    explanation: str = Field(description="The sentence in lower-case words. Empty if there is none.")
    text: str = Field(description="The sentence, ready to display.")
    support: int | None = Field(description="Reviewers who said so. Null if the model holds no evidence.")
    against: int | None = Field(description="Reviewers who said the opposite.")
    evidence: list[Quote]


class Because(BaseModel):
    items: list[str] = Field(description="The user's own items, without which this one would score lower.")
    feature: str | None = Field(description="The reason's feature, if the user writes about it.")


class Answer(Reason):
    user: str
    item: str
    rating: float = Field(description="The prediction, on the `scale` that /healthz gives.")
    cold_start: bool = Field(description="Whether the model has never seen one of the inputs.")
    unknown: list[str] = Field(description="Those inputs, among user, item, feature and attribute.")
    reason: str = Field(description="Why there is no sentence. Empty if there is one.")
    score: float | None = Field(description="The ranking's score, in a recommendation.")
    because: Because | None = Field(description="Why this user gets this answer. Null if anyone would.")


class Description(BaseModel):
    item: str
    reviewers: int
    since: str | None = Field(description="If the item has changed, the day from which its reviews count.")
    pros: list[Reason]
    cons: list[Reason]
    reason: str = Field(description="Why there are neither pros nor cons. Empty if there are some.")


class Found(BaseModel):
    known: bool = Field(description="Whether the model knows `q` itself.")
    matches: list[str] = Field(description="Names that contain `q`, in any case. Those that begin so lead.")
    nearest: list[str] = Field(description="If `q` is not known, the names that are spelt most like it.")


class Refusal(BaseModel):
    detail: str = Field(description="What is wrong, in one line.")
    field: str = Field(description="The input at fault: `user`, `[3].item`, or `body` for the whole.")


class Refused(Exception):
    """Why a request gets no answer."""

    def __init__(self, status: int, field: str, problem: str) -> None:
        self.status, self.field, self.problem = status, field, problem

    def body(self) -> dict[str, str]:
        return {"detail": cell_text(f"{self.field} {self.problem}"), "field": self.field}


def field_at(place: str, name: str) -> str:
    """`place` is a row's position in a list, as "[3]"."""
    return f"{place}.{name}" if place else name


class About(NamedTuple):
    health: dict[str, Any]
    examples: dict[str, tuple[Any, Any]]  # for each route, a request and the model's reply
    longest_id: int
