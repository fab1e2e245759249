"""The OpenAPI description. The routes read their own input, to stop at the limits, so it is added here."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from fairtell.serving.http.schema import Item, Pair, Ranking, Search

JSON = "application/json"


def reference(app: FastAPI, examples: dict[str, tuple[Any, Any]], most_rows: int) -> dict[str, Any]:
    """`examples` holds a request and its real reply, for each route that the model can answer."""
    described = get_openapi(title=app.title, version=app.version, routes=app.routes)
    paths, pair = described["paths"], Pair.model_json_schema()
    bodies = {
        "/explain": {"anyOf": [pair, {"type": "array", "items": pair, "maxItems": most_rows}]},
        "/recommend": Ranking.model_json_schema(),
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
