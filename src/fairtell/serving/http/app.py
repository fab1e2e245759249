"""The routes, how they read a request, and the server that runs them."""

import asyncio
import json
import socket
import string
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client.exposition import choose_encoder
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect

from fairtell import __version__
from fairtell.config import Config
from fairtell.errors import BadField, FairtellError
from fairtell.serving import schema
from fairtell.serving.http import traffic
from fairtell.serving.http.access import FORBIDDEN, Gate, Refused
from fairtell.serving.http.traffic import FAILED, INVALID, NOT_JSON, TOO_LARGE, UNAVAILABLE
from fairtell.serving.http.worker import LiveModel

PAGE = Path(__file__).with_name("page")
# Were a review ever put into the page as markup, it could neither run nor fetch anything.
PAGE_HEADERS = {"content-security-policy": "default-src 'self'; img-src data:; base-uri 'none'"}
# For each job of `Service`: its request, its reply, and what the reference says of it.
POSTS: dict[str, tuple[type[schema.Body], Any, str]] = {
    "explain": (schema.Pair, schema.Answer | list[schema.Answer], "A rating and a sentence for each pair."),
    "recommend": (schema.Query, list[schema.Answer], "The best items for a user, a visitor or a wish."),
    "similar": (schema.Like, list[schema.Similar], "The items most like one, and what sets each apart."),
    "describe": (schema.Item, schema.Description, "An item's pros and cons. The model must hold evidence."),
}
REASON, UNQUOTED = "fairtell-reason", " " + string.punctuation.replace("%", "")
MAX_ATTRIBUTES = 100
STOP_SECONDS = 5.0  # for the requests under way; Docker kills after 10


class Refusal(BaseModel):
    detail: str = Field(description="What is wrong, in one line.")
    field: str = Field(description="The input at fault: `user`, `[3].item`, or `body` for the whole.")


def make_app(model: LiveModel, config: Config, gate: Gate) -> FastAPI:
    app = FastAPIOffline(
        title="fairtell", version=__version__, redoc_url=None, swagger_ui_parameters={"validatorUrl": None}
    )
    metrics, most = traffic.Metrics(model), config.max_request_rows
    queue = traffic.Queue(model, metrics, config.batch_size, config.max_queue)
    too_many = f"asks for over {most} rows; ask for fewer, or raise --max_request_rows"

    def checked(kind: type[schema.Body], content: Any, place: str = "") -> Any:
        if not isinstance(content, dict):
            names = ", ".join(kind.model_fields)
            raise BadField(place or "body", f"must be a JSON object, with fields among: {names}")
        try:
            for name in kind.model_fields:
                _check_limits(name, content.get(name), most, model.current.about["longest_id"])
            asked = kind.of(content)
        except BadField as fault:
            raise _placed(fault, place) from None
        if getattr(asked, "k", 0) <= most:
            return asked
        if "k" in content:
            raise BadField("k", too_many)
        return asked.model_copy(update={"k": most})

    async def answer(request: Request) -> Response:
        job, content = request.scope["route"].name, await _read_json(request, config.max_body_kb)
        if (is_list := job == "explain" and isinstance(content, list)) and len(content) > most:
            raise Refused(TOO_LARGE, "body", too_many)
        rows = {f"[{at}]": row for at, row in enumerate(content)} if is_list else {"": content}
        asked = [checked(POSTS[job][0], row, place) for place, row in rows.items()]
        replies = await queue.ask(job, asked, request.receive)
        for place, reply in zip(rows, replies, strict=True):
            if isinstance(reply, BadField):
                raise _placed(reply, place)
        found = replies if is_list else replies[0]
        metrics.count(f"/{job}", found if isinstance(found, list) else [found])
        reason = quote(getattr(found, "reason", ""), UNQUOTED, errors="replace")
        return JSONResponse(found, headers={REASON: reason} if reason else None)

    for job in POSTS:
        app.post(f"/{job}", name=job, **_reference(job, model.current.about["example"], most))(answer)
        metrics.count(f"/{job}", [])

    parameters = [
        {"name": name, "in": "query", "required": name == "kind", "schema": one}
        for name, one in schema.Search.model_json_schema()["properties"].items()
    ]
    replies = {200: {"model": schema.Found}} | _refusals(FORBIDDEN, INVALID)

    @app.get("/search", responses=replies, openapi_extra={"parameters": parameters})
    async def search(request: Request) -> Response:
        """Users, items or features by a part of their name, and the nearest to a name that is not known."""
        if not config.search:
            raise Refused(FORBIDDEN, "search", "is turned off on this server")
        fields = dict(checked(schema.Search, dict(request.query_params)))
        return JSONResponse((await queue.ask("search", [fields], request.receive))[0])

    @app.head("/healthz", include_in_schema=False)
    @app.get("/healthz")
    async def healthz(request: Request) -> Response:
        """Answers once the model is warm, with its id, date and size. Without the key, only the status."""
        worker = model.current
        state: dict[str, Any] = {"status": "ok" if worker.alive and not worker.frozen else "down"}
        if not request.scope["refused"]:
            state |= {"version": __version__, "search": config.search, "reload_failed": bool(model.problem)}
            state |= worker.about
        return JSONResponse(state, 200 if state["status"] == "ok" else UNAVAILABLE)

    @app.get("/metrics", response_class=PlainTextResponse, summary="Metrics")
    async def scrape(request: Request) -> Response:
        """Latency, batch sizes, cold starts, abstentions and reloads, for Prometheus."""
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(metrics.registry), headers={"content-type": content_type})

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(PAGE / "index.html", headers=PAGE_HEADERS)

    @app.exception_handler(FairtellError)
    async def refuse(_: Request, error: FairtellError) -> Response:
        return traffic.refusal(error)

    @app.exception_handler(Exception)
    async def fail(*_: Any) -> Response:
        return traffic.refusal(Refused(FAILED, "server", "failed; its log has the cause"))

    app.mount("/page", StaticFiles(directory=PAGE))
    app.add_middleware(traffic.entrance, gate=gate, metrics=metrics, log=config.access_log)
    return app


def _refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Refusal} for status in statuses}


def _reference(job: str, pair: dict[str, str], most_rows: int) -> dict[str, Any]:
    """What OpenAPI says of a route. It reads its own body, to stop at the limits, so FastAPI cannot tell."""
    kind, reply, description = POSTS[job]
    body, replies = kind.model_json_schema(), _refusals(NOT_JSON, TOO_LARGE, INVALID, UNAVAILABLE)
    if kind is schema.Pair:
        body = {"anyOf": [body, {"type": "array", "items": body, "maxItems": most_rows}]}
    if issubclass(kind, schema.Narrowing):
        why = {
            "description": "Why the list is short or empty, percent-encoded.",
            "schema": {"type": "string"},
        }
        replies[200] = {"headers": {REASON: why}}
    example = {name: value for name, value in (pair | {"k": 2}).items() if name in kind.model_fields}
    content = {"application/json": {"schema": body, "example": example}}
    extra = {"requestBody": {"required": True, "content": content}}
    return {"description": description, "response_model": reply, "responses": replies, "openapi_extra": extra}


async def _read_json(request: Request, limit_kb: int) -> Any:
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


def _check_limits(name: str, value: Any, most: int, longest_id: int) -> None:
    """Sizes come first, as other clients wait while entries are read. JSON's 1.10 or true is no id."""
    lists = value.values() if isinstance(value, dict) else [value]
    if sum(len(one) for one in lists if isinstance(one, list)) > most:
        raise Refused(TOO_LARGE, name, f"lists over {most} ids; list fewer, or raise --max_request_rows")
    if isinstance(value, dict) and len(value) > MAX_ATTRIBUTES:
        raise Refused(TOO_LARGE, name, f"has over {MAX_ATTRIBUTES} entries")
    ids = {name: value} if name in ("user", "item", "q") and value is not None else {}
    if name in schema.ID_LISTS and isinstance(value, list):
        ids = {f"{name}[{at}]": one for at, one in enumerate(value)}
    for field, one in ids.items():
        if type(one) not in (str, int):
            raise BadField(field, "must be text")
        if len(str(one)) > longest_id:
            raise BadField(field, f"is over {longest_id} characters, so it is no id")
    if name in ("feature", "query") and not isinstance(value, str | None):
        raise BadField(name, "must be text")


def _placed(fault: BadField, place: str) -> BadField:
    """`place` is a row's position in a list, as "[3]"."""
    fault.field = f"{place}.{fault.field}" if place else fault.field
    return fault


class Server(uvicorn.Server):
    """uvicorn's own time limit cancels the requests, and logs a traceback for each. This one hangs up."""

    def __init__(self, app: FastAPI, stop_model: Callable[[], None]) -> None:
        super().__init__(
            uvicorn.Config(app, log_level="warning", access_log=False, lifespan="off", ws="none")
        )
        self.stop_model = stop_model

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Being told to stop is no failure, so the signal is not kept to be raised again."""
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(STOP_SECONDS, self._hang_up)
        await super().shutdown(sockets)

    def _hang_up(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        self.stop_model()
