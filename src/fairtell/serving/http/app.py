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
from fastapi.openapi.utils import get_openapi
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client.exposition import choose_encoder
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from fairtell import __version__
from fairtell.config import Config
from fairtell.reading.text import excerpt
from fairtell.serving.http.schema import (
    FAILED,
    FORBIDDEN,
    INVALID,
    NOT_JSON,
    TOO_LARGE,
    UNAVAILABLE,
    Refusal,
    Refused,
    field_at,
)
from fairtell.serving.http.traffic import Gate, Metrics, Observed, Queue, is_loopback, refusal
from fairtell.serving.http.worker import LiveModel
from fairtell.serving.schema import Answer, Body, Description, Found, Item, Like, Pair, Query, Search, Similar

PAGE = Path(__file__).with_name("page")
# Were a review ever put into the page as markup, it could neither run nor fetch anything.
PAGE_HEADERS = {"content-security-policy": "default-src 'self'; img-src data:; base-uri 'none'"}
JSON, REASON = "application/json", "fairtell-reason"
MAX_ID_CHARS = 256  # a reply repeats the user in each of its rows
MAX_ATTRIBUTES = 100
STOP_SECONDS = 5.0  # for the requests under way; Docker kills after 10


def make_app(model: LiveModel, config: Config, address: str, key: bytes) -> FastAPI:
    """`address` is the one that the server listens on. `key` may be empty."""
    app = FastAPIOffline(
        title="fairtell", version=__version__, redoc_url=None, swagger_ui_parameters={"validatorUrl": None}
    )
    metrics, most = Metrics(model), config.max_request_rows
    too_many = f"asks for over {most} rows; ask for fewer, or raise --max_request_rows"
    refusals = _refusals(NOT_JSON, TOO_LARGE, INVALID, UNAVAILABLE)

    def call(job: str, argument: Any) -> Any:
        if job == "explain":
            metrics.batches.observe(len(argument))
        return model.call(job, argument)

    queue = Queue(call, config.batch_size, config.max_queue)
    metrics.queued.set_function(lambda: queue.requests)

    def fields_of(kind: type[Body], content: Any, place: str = "") -> dict[str, Any]:
        _check_shape(kind, content, most, place)
        fields = _checked(kind, content, place)
        if fields.get("k", 0) > most:
            if "k" in content:
                raise Refused(INVALID, "k", too_many)
            fields["k"] = most
        _check_ids(fields, model.current.about.longest_id, place)
        return fields

    @app.post("/explain", response_model=Answer | list[Answer], responses=refusals)
    async def explain(request: Request) -> Response:
        """A rating and a sentence for one pair, or for each of a list, in order."""
        content = await _read_json(request, config.max_body_kb)
        is_list = isinstance(content, list)
        if is_list and len(content) > most:
            raise Refused(TOO_LARGE, "body", too_many)
        rows = {f"[{at}]": row for at, row in enumerate(content)} if is_list else {"": content}
        pairs = [(place, fields_of(Pair, row, place)) for place, row in rows.items()]
        answers = await queue.ask("explain", pairs, request.receive)
        for answer in answers:
            if isinstance(answer, Refused):
                raise answer
        metrics.count("/explain", answers)
        return JSONResponse(answers if is_list else answers[0])

    async def listed(job: str, kind: type[Body], request: Request) -> Response:
        fields = fields_of(kind, await _read_json(request, config.max_body_kb))
        found = await queue.ask(job, fields, request.receive)
        metrics.count(f"/{job}", found)
        reason = quote(found.reason, " " + string.punctuation.replace("%", ""), errors="replace")
        return JSONResponse(found, headers={REASON: reason} if reason else None)

    why = {"description": "Why the list is short or empty, percent-encoded.", "schema": {"type": "string"}}
    lists = refusals | {200: {"headers": {REASON: why}}}

    @app.post("/recommend", response_model=list[Answer], responses=lists)
    async def recommend(request: Request) -> Response:
        """The best items for a user, a visitor or a wish, each with its reason."""
        return await listed("recommend", Query, request)

    @app.post("/similar", response_model=list[Similar], responses=lists)
    async def similar(request: Request) -> Response:
        """The items most like one, each with the praise that the two share and what sets it apart."""
        return await listed("similar", Like, request)

    @app.post("/describe", response_model=Description, responses=refusals)
    async def describe(request: Request) -> Response:
        """An item's pros and cons, with the number of reviewers behind each. The model must hold evidence."""
        fields = fields_of(Item, await _read_json(request, config.max_body_kb))
        description = await queue.ask("describe", fields, request.receive)
        metrics.count("/describe", [description])
        return JSONResponse(description)

    @app.get("/search", response_model=Found, responses=_refusals(FORBIDDEN, INVALID))
    async def search(request: Request) -> Response:
        """Users, items or features by a part of their name, and the nearest to a name that is not known."""
        if not config.search:
            raise Refused(FORBIDDEN, "search", "is turned off on this server")
        fields = fields_of(Search, dict(request.query_params))
        return JSONResponse(await queue.ask("search", fields, request.receive))

    def health() -> dict[str, Any]:
        worker = model.current
        state = {"status": "ok" if worker.alive and not worker.frozen else "down", "version": __version__}
        return state | worker.about.health | {"search": config.search, "reload_failed": bool(model.problem)}

    @app.head("/healthz", include_in_schema=False)
    @app.get("/healthz")
    async def healthz(request: Request) -> Response:
        """Answers once the model is warm, with its id, date and size. Without the key, only the status."""
        state = health()
        shown = {"status": state["status"]} if request.state.refused else state
        return JSONResponse(shown, 200 if state["status"] == "ok" else UNAVAILABLE)

    @app.get("/metrics", response_class=PlainTextResponse, summary="Metrics")
    async def scrape(request: Request) -> Response:
        """Latency, batch sizes, cold starts, abstentions and reloads, for Prometheus."""
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(metrics.registry), headers={"content-type": content_type})

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(PAGE / "index.html", headers=PAGE_HEADERS)

    @app.exception_handler(Refused)
    async def refuse(_: Request, error: Refused) -> Response:
        return refusal(error)

    @app.exception_handler(Exception)
    async def fail(*_: Any) -> Response:
        return refusal(Refused(FAILED, "server", "failed; its log has the cause"))

    def openapi() -> dict[str, Any]:
        return _reference(app, model.current.about.examples | {"/healthz": (None, health())}, most)

    app.openapi = openapi  # type: ignore[method-assign]
    app.mount("/page", StaticFiles(directory=PAGE))
    app.add_middleware(Gate, key=key, loopback=is_loopback(address), own_name=config.host)
    app.add_middleware(Observed, metrics=metrics, log=config.access_log)
    return app


def _refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Refusal} for status in statuses}


def _reference(app: FastAPI, examples: dict[str, tuple[Any, Any]], most_rows: int) -> dict[str, Any]:
    """The routes read their own input, to stop at the limits, so it is added to the OpenAPI description here.

    `examples` holds a request and its real reply, for each route that the model can answer.
    """
    described = get_openapi(title=app.title, version=app.version, routes=app.routes)
    paths, pair = described["paths"], Pair.model_json_schema()
    bodies = {
        "/explain": {"anyOf": [pair, {"type": "array", "items": pair, "maxItems": most_rows}]},
        "/recommend": Query.model_json_schema(),
        "/similar": Like.model_json_schema(),
        "/describe": Item.model_json_schema(),
    }
    for route, schema in bodies.items():
        example = {"example": examples[route][0]} if route in examples else {}
        paths[route]["post"]["requestBody"] = {
            "required": True,
            "content": {JSON: {"schema": schema, **example}},
        }
    query, asked = Search.model_json_schema(), examples["/search"][0]
    paths["/search"]["get"]["parameters"] = [
        {
            "name": name,
            "in": "query",
            "required": name in query["required"],
            "description": schema.get("description", ""),
            "schema": schema,
            "example": asked[name],
        }
        for name, schema in query["properties"].items()
    ]
    for route, (_, reply) in examples.items():
        (operation,) = paths[route].values()
        operation["responses"]["200"]["content"][JSON]["example"] = reply
    return described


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


def _check_shape(kind: type[Body], content: Any, most: int, place: str) -> None:
    """Before pydantic, which would describe every fault of a long list while other clients wait."""
    names = ", ".join(kind.model_fields)
    if not isinstance(content, dict):
        raise Refused(INVALID, place or "body", f"must be a JSON object, with fields among: {names}")
    for name, value in content.items():
        field = field_at(place, excerpt(name))
        if name not in kind.model_fields:
            raise Refused(INVALID, field, f"is not a field; they are: {names}")
        lists = value.values() if isinstance(value, dict) else [value]
        if sum(len(one) for one in lists if isinstance(one, list)) > most:
            raise Refused(TOO_LARGE, field, f"lists over {most} ids; list fewer, or raise --max_request_rows")
        if isinstance(value, dict) and len(value) > MAX_ATTRIBUTES:
            raise Refused(TOO_LARGE, field, f"has over {MAX_ATTRIBUTES} entries")


def _checked(kind: type[Body], content: dict[str, Any], place: str) -> dict[str, Any]:
    try:
        return dict(kind.model_validate(content))
    except ValidationError as error:
        fault = error.errors()[0]
    problems = {
        "missing": "is missing",
        "string_type": "must be text",
        "int_type": "must be a whole number",
        "float_type": "must be a number",
        "list_type": "must be a list of item ids",
        "dict_type": "must be an object",
    }
    problem = problems.get(fault["type"], f"is invalid: {fault['msg'].lower()}")
    name, *inner = fault["loc"]
    position = f"[{inner[0]}]" if inner and isinstance(inner[0], int) else ""
    raise Refused(INVALID, field_at(place, f"{name}{position}"), problem)


def _check_ids(fields: dict[str, Any], longest_known: int, place: str = "") -> None:
    """No id that the model knows is too long."""
    most = max(MAX_ID_CHARS, longest_known)
    ids: dict[str, Any] = {name: fields[name] for name in ("user", "item", "q") if name in fields}
    for name in ("items", "exclude", "history"):
        ids |= {f"{name}[{at}]": value for at, value in enumerate(fields.get(name) or ())}
    for name, value in ids.items():
        if len(str(value)) > most:
            raise Refused(INVALID, field_at(place, name), f"is over {most} characters, so it is no id")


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
