"""The routes."""

from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi_offline import FastAPIOffline

from fairtell import __version__
from fairtell.config import Config
from fairtell.serving.answers import Answerer
from fairtell.serving.http.batching import Batcher
from fairtell.serving.http.bodies import INVALID, NOT_JSON, TOO_LARGE, Refused, checked, field_at, read_json
from fairtell.serving.http.schema import Answer, Pair, Ranking, Refusal
from fairtell.serving.questions import BadField, Question

REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Refusal} for status in (NOT_JSON, TOO_LARGE, INVALID)
}


def make_app(answerer: Answerer, config: Config) -> FastAPI:
    app = FastAPIOffline(
        title="fairtell", version=__version__, redoc_url=None, swagger_ui_parameters={"validatorUrl": None}
    )
    batcher = Batcher(answerer.explain, config.batch_size)
    catalog, most = answerer.catalog, config.max_request_rows
    too_many = f"asks for over {most} rows; ask for fewer, or raise --max_request_rows"
    example = {"user": catalog.users[0], "item": catalog.items[0]}
    page = files(__package__).joinpath("page.html").read_text(encoding="utf-8")

    def question(content: Any, place: str = "") -> Question:
        pair = checked(Pair, content, place)
        try:
            return answerer.reader.question(pair.user, pair.item, pair.feature, pair.attribute)
        except BadField as error:
            raise Refused(INVALID, field_at(place, error.field), error.problem) from None

    @app.exception_handler(Refused)
    async def refuse(_: Request, error: Refused) -> JSONResponse:
        return JSONResponse({"detail": error.detail, "field": error.field}, error.status)

    one = Pair.model_json_schema()
    one_or_many = {"anyOf": [one, {"type": "array", "items": one, "maxItems": most}]}

    @app.post("/explain", response_model=Answer | list[Answer], **_takes(one_or_many, example))
    async def explain(request: Request) -> JSONResponse:
        """A rating and a sentence for one pair, or for each of a list, in order."""
        content = await read_json(request, config.max_body_kb)
        if not isinstance(content, list):
            return JSONResponse((await batcher.submit([question(content)]))[0])
        if len(content) > most:
            raise Refused(TOO_LARGE, "body", too_many)
        return JSONResponse(await batcher.submit([question(row, f"[{n}]") for n, row in enumerate(content)]))

    ranking = _takes(Ranking.model_json_schema(), {"user": example["user"], "k": 3})

    @app.post("/recommend", response_model=list[Answer], **ranking)
    async def recommend(request: Request) -> JSONResponse:
        """The user's best-rated unreviewed items, best first, each with a sentence."""
        asked = checked(Ranking, await read_json(request, config.max_body_kb))
        if asked.k > most and "k" in asked.model_fields_set:
            raise Refused(INVALID, "k", too_many)
        try:
            k = min(asked.k, most)
            return JSONResponse(await batcher.alone(answerer.recommend, asked.user, k, asked.attribute))
        except BadField as error:
            raise Refused(INVALID, error.field, error.problem) from None

    @app.get("/healthz")
    async def healthz() -> dict[str, Any]:
        """Answers once the model is loaded and warm, with its size and a pair to try."""
        sizes = {name: len(getattr(catalog, name)) for name in ("users", "items", "features")}
        about = {"attributes": catalog.attributes, "synthetic": catalog.synthetic, "example": example}
        return {"status": "ok", "version": __version__, **sizes, **about}

    @app.get("/", include_in_schema=False)
    async def try_it() -> HTMLResponse:
        return HTMLResponse(page)

    return app


def _takes(schema: dict[str, Any], example: dict[str, Any]) -> dict[str, Any]:
    """The routes read their own bodies, to stop at the limit, so FastAPI has to be told about them."""
    body = {"required": True, "content": {"application/json": {"schema": schema, "example": example}}}
    return {"openapi_extra": {"requestBody": body}, "responses": REFUSALS}
