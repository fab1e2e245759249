"""Reading a request within limits, and saying what is wrong with it."""

import json
from typing import Any, TypeVar

from fastapi import Request
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from fairtell.data.reading.names import excerpt
from fairtell.data.reading.table import cell_text
from fairtell.serving.http.schema import Body

TOO_LARGE, NOT_JSON, INVALID = 413, 400, 422

Model = TypeVar("Model", bound=Body)


class Refused(Exception):
    def __init__(self, status: int, field: str, problem: str) -> None:
        self.status, self.field, self.detail = status, field, cell_text(f"{field} {problem}")


async def read_json(request: Request, limit_kb: int) -> Any:
    """Bytes are counted as they come, since a chunked body states no length."""
    too_large = Refused(TOO_LARGE, "body", f"is over {limit_kb} KB; send less, or raise --max_body_kb")
    if int(request.headers.get("content-length", 0)) > limit_kb * 1024:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit_kb * 1024:
                raise too_large
        return json.loads(body)
    except (ValueError, RecursionError, ClientDisconnect) as error:
        raise Refused(NOT_JSON, "body", f"is not valid JSON ({error})") from None


def checked(model: type[Model], content: Any, place: str = "") -> Model:
    """`place` is a row's position in a list, as "[3]"."""
    try:
        return model.model_validate(content)
    except ValidationError as error:
        # A misspelt field is also a missing one; the misspelling is the better hint.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    names = ", ".join(model.model_fields)
    if not fault["loc"]:
        raise Refused(INVALID, place or "body", f"must be a JSON object, with fields among: {names}")
    problems = {
        "missing": "is missing",
        "extra_forbidden": f"is not a field; they are: {names}",
        "string_type": "must be text",
        "int_type": "must be a whole number",
    }
    problem = problems.get(fault["type"], f"is invalid: {fault['msg'].lower()}")
    raise Refused(INVALID, field_at(place, excerpt(str(fault["loc"][0]))), problem)


def field_at(place: str, name: str) -> str:
    return f"{place}.{name}" if place else name
