"""What the server and the model's process share: refusals, and the facts of the model."""

from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from fairtell.reading.tables import cell_text

NOT_JSON, NO_KEY, FORBIDDEN, TOO_LARGE, INVALID, GONE = 400, 401, 403, 413, 422, 499
FAILED, UNAVAILABLE = 500, 503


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
