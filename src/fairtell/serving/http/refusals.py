"""Why a request gets no answer."""

from fairtell.reading.tables import cell_text

NOT_JSON, FORBIDDEN, TOO_LARGE, INVALID, FAILED, UNAVAILABLE = 400, 403, 413, 422, 500, 503


class Refused(Exception):
    def __init__(self, status: int, field: str, problem: str) -> None:
        self.status, self.field, self.problem = status, field, problem

    def body(self) -> dict[str, str]:
        return {"detail": cell_text(f"{self.field} {self.problem}"), "field": self.field}


def field_at(place: str, name: str) -> str:
    """`place` is a row's position in a list, as "[3]"."""
    return f"{place}.{name}" if place else name
