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
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect

from fairtell import __version__
from fairtell.config import Config
from fairtell.errors import BadField, FairtellError
from fairtell.serving.http import traffic
from fairtell.serving.http.traffic import (
    FAILED,
    FORBIDDEN,
    INVALID,
    NOT_JSON,
    TOO_LARGE,
    UNAVAILABLE,
    Refused,
)
from fairtell.serving.http.worker import LiveModel
from fairtell.serving.schema import (
    ID_LISTS,
    Answer,
    Body,
    Description,
    Found,
    Item,
    Like,
    Pair,
    Query,
    Search,
    Similar,
)

PAGE = Path(__file__).with_name("page")
# Were a review ever put into the page as markup, it could neither run nor fetch anything.
PAGE_HEADERS = {"content-security-policy": "default-src 'self'; img-src data:; base-uri 'none'"}
JSON, REASON = "application/json", "fairtell-reason"
BODIES: dict[str, type[Body]] = {"/explain": Pair, "/recommend": Query, "/similar": Like, "/describe": Item}
UNQUOTED = " " + string.punctuation.replace("%", "")
MAX_ID_CHARS = 256  # a reply repeats the user in each of its rows
MAX_ATTRIBUTES = 100
STOP_SECONDS = 5.0  # for the requests under way; Docker kills after 10


class Refusal(BaseModel):
    detail: str = Field(description="What is wrong, in one line.")
    field: str = Field(description="The input at fault: `user`, `[3].item`, or `body` for the whole.")


def make_app(model: LiveModel, config: Config, address: str, key: bytes) -> FastAPI:
    """`address` is the one that the server listens on. `key` may be empty."""
    app = FastAPIOffline(
        title="fairtell", version=__version__, redoc_url=None, swagger_ui_parameters={"validatorUrl": None}
    )
    metrics, most = traffic.Metrics(model), config.max_request_rows
    too_many = f"asks for over {most} rows; ask for fewer, or raise --max_request_rows"
    refusals = _refusals(NOT_JSON, TOO_LARGE, INVALID, UNAVAILABLE)

    def call(job: str, rows: list[Any]) -> list[Any]:
        try:
            if job != "explain":
                return [model.call(job, row) for row in rows]
            metrics.batches.observe(len(rows))
            return model.call(job, rows)
        except EOFError:
            raise Refused(UNAVAILABLE, "model", "has stopped, and is being loaded again") from None

    queue = traffic.Queue(call, config.batch_size, config.max_queue)
    metrics.queued.set_function(lambda: queue.requests)

    def checked(kind: type[Body], content: Any, place: str = "") -> Any:
        if not isinstance(content, dict):
            names = ", ".join(kind.model_fields)
            raise BadField(place or "body", f"must be a JSON object, with fields among: {names}")
        try:
            for name in kind.model_fields:
                _check_limits(
                    name, content.get(name), most, max(MAX_ID_CHARS, model.current.about.longest_id)
                )
            asked = kind.of(content)
        except BadField as fault:
            raise _placed(fault, place) from None
        if getattr(asked, "k", 0) <= most:
            return asked
        if "k" in content:
            raise BadField("k", too_many)
        return asked.model_copy(update={"k": most})

    async def answered(route: str, request: Request) -> Response:
        asked = checked(BODIES[route], await _read_json(request, config.max_body_kb))
        (found,) = await queue.ask(route[1:], [asked], request.receive)
        metrics.count(route, found if isinstance(found, list) else [found])
        reason = quote(getattr(found, "reason", ""), UNQUOTED, errors="replace")
        return JSONResponse(found, headers={REASON: reason} if reason else None)

    @app.post("/explain", response_model=Answer | list[Answer], responses=refusals)
    async def explain(request: Request) -> Response:
        """A rating and a sentence for one pair, or for each of a list, in order."""
        content = await _read_json(request, config.max_body_kb)
        is_list = isinstance(content, list)
        if is_list and len(content) > most:
            raise Refused(TOO_LARGE, "body", too_many)
        rows = {f"[{at}]": row for at, row in enumerate(content)} if is_list else {"": content}
        pairs = [checked(Pair, row, place) for place, row in rows.items()]
        answers = await queue.ask("explain", pairs, request.receive)
        for place, answer in zip(rows, answers, strict=True):
            if isinstance(answer, BadField):
                raise _placed(answer, place)
        metrics.count("/explain", answers)
        return JSONResponse(answers if is_list else answers[0])

    why = {"description": "Why the list is short or empty, percent-encoded.", "schema": {"type": "string"}}
    lists = refusals | {200: {"headers": {REASON: why}}}

    @app.post("/recommend", response_model=list[Answer], responses=lists)
    async def recommend(request: Request) -> Response:
        """The best items for a user, a visitor or a wish, each with its reason."""
        return await answered("/recommend", request)

    @app.post("/similar", response_model=list[Similar], responses=lists)
    async def similar(request: Request) -> Response:
        """The items most like one, each with the praise that the two share and what sets it apart."""
        return await answered("/similar", request)

    @app.post("/describe", response_model=Description, responses=refusals)
    async def describe(request: Request) -> Response:
        """An item's pros and cons, with the number of reviewers behind each. The model must hold evidence."""
        return await answered("/describe", request)

    @app.get("/search", response_model=Found, responses=_refusals(FORBIDDEN, INVALID))
    async def search(request: Request) -> Response:
        """Users, items or features by a part of their name, and the nearest to a name that is not known."""
        if not config.search:
            raise Refused(FORBIDDEN, "search", "is turned off on this server")
        fields = dict(checked(Search, dict(request.query_params)))
        return JSONResponse((await queue.ask("search", [fields], request.receive))[0])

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

    @app.exception_handler(FairtellError)
    async def refuse(_: Request, error: FairtellError) -> Response:
        return traffic.refusal(error)

    @app.exception_handler(Exception)
    async def fail(*_: Any) -> Response:
        return traffic.refusal(Refused(FAILED, "server", "failed; its log has the cause"))

    def openapi() -> dict[str, Any]:
        return _reference(app, model.current.about.examples | {"/healthz": (None, health())}, most)

    app.openapi = openapi  # type: ignore[method-assign]
    app.mount("/page", StaticFiles(directory=PAGE))
    app.add_middleware(traffic.Gate, key=key, loopback=traffic.is_loopback(address), own_name=config.host)
    app.add_middleware(traffic.Observed, metrics=metrics, log=config.access_log)
    return app


def _refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Refusal} for status in statuses}


def _reference(app: FastAPI, examples: dict[str, tuple[Any, Any]], most_rows: int) -> dict[str, Any]:
    """The routes read their own input, to stop at the limits, so it is added to the OpenAPI description here.

    `examples` holds a request and its real reply, for each route that the model can answer.
    """
    described = get_openapi(title=app.title, version=app.version, routes=app.routes)
    paths = described["paths"]
    for route, kind in BODIES.items():
        schema = kind.model_json_schema()
        if kind is Pair:
            schema = {"anyOf": [schema, {"type": "array", "items": schema, "maxItems": most_rows}]}
        body = {"schema": schema} | ({"example": examples[route][0]} if route in examples else {})
        paths[route]["post"]["requestBody"] = {"required": True, "content": {JSON: body}}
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


def _check_limits(name: str, value: Any, most: int, longest_id: int) -> None:
    """Sizes come first, as other clients wait while entries are read. JSON's 1.10 or true is no id."""
    lists = value.values() if isinstance(value, dict) else [value]
    if sum(len(one) for one in lists if isinstance(one, list)) > most:
        raise Refused(TOO_LARGE, name, f"lists over {most} ids; list fewer, or raise --max_request_rows")
    if isinstance(value, dict) and len(value) > MAX_ATTRIBUTES:
        raise Refused(TOO_LARGE, name, f"has over {MAX_ATTRIBUTES} entries")
    ids = {name: value} if name in ("user", "item", "q") and value is not None else {}
    if name in ID_LISTS and isinstance(value, list):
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
