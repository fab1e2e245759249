"""The bodies of requests and replies. They make the OpenAPI description."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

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
    feature: str | None = Field(None, description="What to write about. Default: the likeliest feature.")
    attribute: Attribute = None


class Ranking(Body):
    user: Id
    k: int = Field(10, ge=1, description="How many of the user's best unreviewed items to explain.")
    attribute: Attribute = None


class Answer(BaseModel):
    user: str
    item: str
    rating: float
    feature: str
    explanation: str
    cold_start: bool = Field(description="Whether the model has never seen one of the inputs.")
    unknown: list[str] = Field(description="Those inputs, among user, item, feature and attribute.")


class Refusal(BaseModel):
    detail: str = Field(description="What is wrong, in one line.")
    field: str = Field(description="The input at fault: `user`, `[3].item`, or `body` for the whole.")
