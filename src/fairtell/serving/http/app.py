"""The routes."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client.exposition import choose_encoder

from fairtell import __version__
from fairtell.config import Config
from fairtell.serving.http.batching import Batcher
from fairtell.serving.http.bodies import check_ids, checked, read_json
from fairtell.serving.http.monitoring import Metrics, Observed
from fairtell.serving.http.reference import reference
from fairtell.serving.http.refusals import (
    FAILED,
    FORBIDDEN,
    INVALID,
    NOT_JSON,
    TOO_LARGE,
    UNAVAILABLE,
    Refused,
)
from fairtell.serving.http.reloading import LiveModel
from fairtell.serving.http.schema import (
    Answer,
    Body,
    Description,
    Found,
    Item,
    Pair,
    Ranking,
    Refusal,
    Search,
)

PAGE = Path(__file__).with_name("page")
# Were a review ever put into the page as markup, it could neither run nor fetch anything.
PAGE_HEADERS = {"content-security-policy": "default-src 'self'; img-src data:; base-uri 'none'"}


def make_app(model: LiveModel, config: Config) -> FastAPI:
    app = FastAPIOffline(
        title="fairtell", version=__version__, redoc_url=None, swagger_ui_parameters={"validatorUrl": None}
    )
    metrics, most = Metrics(model), config.max_request_rows
    too_many = f"asks for over {most} rows; ask for fewer, or raise --max_request_rows"
    refusals = _refusals(NOT_JSON, TOO_LARGE, INVALID)

    def explain_batch(rows: list[tuple[str, dict[str, Any]]]) -> list[Any]:
        metrics.batches.observe(len(rows))
        return model.call("explain", rows)

    batcher = Batcher(explain_batch, config.batch_size)

    def fields_of(kind: type[Body], content: Any, place: str = "") -> dict[str, Any]:
        fields = dict(checked(kind, content, place))
        for name in ("items", "exclude"):
            if len(fields.get(name) or ()) > most:
                raise Refused(
                    TOO_LARGE, name, f"lists over {most} ids; list fewer, or raise --max_request_rows"
                )
        if fields.get("k", 0) > most:
            if "k" in content:
                raise Refused(INVALID, "k", too_many)
            fields["k"] = most
        check_ids(fields, model.current.about.longest_id, place)
        return fields

    @app.post("/explain", response_model=Answer | list[Answer], responses=refusals)
    async def explain(request: Request) -> Response:
        """A rating and a sentence for one pair, or for each of a list, in order."""
        content = await read_json(request, config.max_body_kb)
        listed = isinstance(content, list)
        if listed and len(content) > most:
            raise Refused(TOO_LARGE, "body", too_many)
        rows = {f"[{at}]": row for at, row in enumerate(content)} if listed else {"": content}
        answers = await batcher.submit([(place, fields_of(Pair, row, place)) for place, row in rows.items()])
        for answer in answers:
            if isinstance(answer, Refused):
                raise answer
        metrics.count("/explain", answers)
        return JSONResponse(answers if listed else answers[0])

    @app.post("/recommend", response_model=list[Answer], responses=refusals)
    async def recommend(request: Request) -> Response:
        """The items that the user is likeliest to want, best first, each with its reason."""
        fields = fields_of(Ranking, await read_json(request, config.max_body_kb))
        answers = await batcher.alone(model.call, "recommend", fields)
        metrics.count("/recommend", answers)
        return JSONResponse(answers)

    @app.post("/describe", response_model=Description, responses=refusals)
    async def describe(request: Request) -> Response:
        """An item's pros and cons, with the number of reviewers behind each. The model must hold evidence."""
        fields = fields_of(Item, await read_json(request, config.max_body_kb))
        description = await batcher.alone(model.call, "describe", fields)
        metrics.count("/describe", [description])
        return JSONResponse(description)

    @app.get("/search", response_model=Found, responses=_refusals(FORBIDDEN, INVALID))
    async def search(request: Request) -> Response:
        """Users, items or features by a part of their name, and the nearest to a name that is not known."""
        if not config.search:
            raise Refused(FORBIDDEN, "search", "is turned off on this server")
        fields = fields_of(Search, dict(request.query_params))
        return JSONResponse(await batcher.alone(model.call, "search", fields))

    def health() -> dict[str, Any]:
        state = {"status": "ok" if model.current.alive else "down", "version": __version__}
        return (
            state
            | model.current.about.health
            | {"search": config.search, "reload_failed": bool(model.problem)}
        )

    @app.get("/healthz")
    async def healthz() -> Response:
        """Answers once the model is warm, with its id, date and size, and a pair to try."""
        state = health()
        return JSONResponse(state, 200 if state["status"] == "ok" else UNAVAILABLE)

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
        return JSONResponse(error.body(), error.status)

    @app.exception_handler(Exception)
    async def fail(*_: Any) -> Response:
        return JSONResponse(Refused(FAILED, "server", "failed; its log has the cause").body(), FAILED)

    def openapi() -> dict[str, Any]:
        return reference(app, model.current.about.examples | {"/healthz": (None, health())}, most)

    app.openapi = openapi  # type: ignore[method-assign]
    app.mount("/page", StaticFiles(directory=PAGE))
    app.add_middleware(Observed, metrics=metrics, log=config.access_log)
    return app


def _refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Refusal} for status in statuses}
