"""Reading a request within limits, and saying what is wrong with it."""

import json
from typing import Any, TypeVar

from fastapi import Request
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from fairtell.reading.text import excerpt
from fairtell.serving.http.refusals import INVALID, NOT_JSON, TOO_LARGE, Refused, field_at
from fairtell.serving.http.schema import Body

MAX_ID_CHARS = 256  # a reply repeats the user in each of its rows

Model = TypeVar("Model", bound=Body)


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
        "float_type": "must be a number",
        "list_type": "must be a list of item ids",
    }
    problem = problems.get(fault["type"], f"is invalid: {fault['msg'].lower()}")
    name, *inner = fault["loc"]
    position = f"[{inner[0]}]" if inner and isinstance(inner[0], int) else ""
    raise Refused(INVALID, field_at(place, excerpt(str(name)) + position), problem)


def check_ids(fields: dict[str, Any], longest_known: int, place: str = "") -> None:
    """No id that the model knows is too long."""
    most = max(MAX_ID_CHARS, longest_known)
    ids: dict[str, Any] = {name: fields[name] for name in ("user", "item", "q") if name in fields}
    for name in ("items", "exclude"):
        ids |= {f"{name}[{at}]": value for at, value in enumerate(fields.get(name) or ())}
    for name, value in ids.items():
        if len(str(value)) > most:
            raise Refused(INVALID, field_at(place, name), f"is over {most} characters, so it is no id")
