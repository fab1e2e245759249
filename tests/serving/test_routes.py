"""The routes of a model with evidence and a ranker, and what an operator sees of them."""

import logging
import re
import socket
from dataclasses import replace
from urllib.parse import unquote

import pytest

from fairtell.serving.http.service import Names

PAIR = {"user": "u1", "item": "hotel2"}


@pytest.fixture
def logged(caplog, monkeypatch):
    """The command line and uvicorn both keep their messages from the root logger."""

    def listen(name):
        monkeypatch.setattr(logging.getLogger(name), "handlers", [caplog.handler])
        monkeypatch.setattr(logging.getLogger(name), "propagate", False)
        caplog.set_level(logging.INFO, name)
        caplog.clear()  # of what the first test to make a stand-in has logged
        return caplog

    return listen


def metrics_of(client):
    lines = (line.rpartition(" ") for line in client.get("/metrics").text.splitlines() if line[0] != "#")
    return {name: float(value) for name, _, value in lines}


@pytest.mark.parametrize(
    "options",
    [
        {"feature": "rooms"},
        {"items": ["hotel3", "new", 7]},
        {"exclude": ["hotel0"], "long_tail": 1},
        {"history": ["hotel1"], "query": "friendly staff", "where": {"area": ["town"]}},
    ],
    ids=str,
)
def test_recommend_passes_its_options_on(serve, options):
    served = serve()
    reply = served.client.post("/recommend", json={"user": "u1", **options}).json()
    assert reply and reply == served.explainer.recommend("u1", 10, **options)
    assert reply != served.explainer.recommend("u1", 10)


def test_every_example_in_the_reference_is_answered(serve):
    served = serve()
    client, document = served.client, served.client.get("/openapi.json").json()
    for route in ("/explain", "/recommend", "/similar", "/describe"):
        body = document["paths"][route]["post"]["requestBody"]["content"]["application/json"]["example"]
        assert client.post(route, json=body).raise_for_status().json()
    assert [one["name"] for one in document["paths"]["/search"]["get"]["parameters"]] == ["kind", "q", "k"]
    described, schemas = (
        client.post("/describe", json={"item": "hotel0"}).json(),
        document["components"]["schemas"],
    )
    assert described == served.explainer.describe("hotel0")
    assert set(described) == set(schemas["Description"]["properties"])
    assert set(described["pros"][0]) == set(schemas["Reason"]["properties"])


def test_search_finds_parts_and_misspellings(serve):
    client = serve().client

    def search(kind, q):
        return client.get("/search", params={"kind": kind, "q": q, "k": 3}).json()

    assert search("item", "hotel2")["known"] and search("feature", "Rooms")["known"]
    assert search("item", "HOTEL2")["matches"][0] == search("item", "hotle2")["nearest"][0] == "hotel2"
    assert search("item", "hotel2 HOTEL")["names"]["hotel2"] == "Hôtel hotel2"
    assert search("item", "opening")["known"] and "opening" in search("item", "hotel open")["matches"]
    assert search("feature", "brekfast")["nearest"][0] == "breakfast"
    assert (
        search("user", "zzz")
        == search("feature", "z" * 200)
        == {"known": False, "matches": [], "nearest": [], "names": {}, "details": {}}
    )
    assert len(search("user", "")["matches"]) == 3
    for query, field in ({"kind": "word"}, "kind"), ({}, "kind"), ({"kind": "user", "q": "u" * 257}, "q"):
        reply = client.get("/search", params=query)
        assert (reply.status_code, reply.json()["field"]) == (422, field)


def test_an_empty_list_says_why_in_a_header(serve):
    served = serve()
    reply = served.client.post("/recommend", json={"query": "crêpes 100%"})
    assert reply.json() == [] and "crêpes 100%" in unquote(reply.headers["fairtell-reason"])
    reply = served.client.post("/similar", json={"item": "hotel2", "k": 2, "where": {"area": "town"}})
    assert reply.json() == served.explainer.similar("hotel2", 2, where={"area": "town"})
    assert len(reply.json()) == 2 and "fairtell-reason" not in reply.headers
    for field, value in (
        ("where", {"colour": 1}),
        ("where", {"area": [[]]}),
        ("history", "a"),
        ("query", "a" * 301),
    ):
        reply = served.client.post("/recommend", json={field: value})
        assert (reply.status_code, reply.json()["field"]) == (422, field)
    assert served.client.post("/recommend", json={"where": {"area": [1] * 21}}).status_code == 413


def test_search_can_be_turned_off(serve):
    client = serve(search=False).client
    assert client.get("/search?kind=user").status_code == 403 and not client.get("/healthz").json()["search"]


def test_names_rank_by_fit_and_then_by_weight():
    names = Names({"Grand Café": 9, "cafeteria": 1, "café royal": 2, "CAFÉ": 0, "Café Noir": 5, "a\nb": 1})
    assert names.matches("café", 9) == ["CAFÉ", "Café Noir", "café royal", "cafeteria", "Grand Café"]
    assert names.matches("", 1) == ["Grand Café"] and names.nearest("grnad cafe") == ["Grand Café"]
    assert Names({}).nearest("room") == Names({}).matches("room", 3) == []


@pytest.mark.parametrize("typed", ["usr_12345", "user_123x45", "uesr_12345", "USER_12345", "user-12345"])
def test_the_nearest_is_found_among_many_alike(typed):
    assert Names({f"user_{number}": 1 for number in range(20_000)}).nearest(typed)[0] == "user_12345"


def test_an_id_that_the_model_knows_is_never_too_long(serve, monkeypatch):
    served = serve()
    catalog = served.answerer.catalog
    monkeypatch.setattr(served.answerer, "catalog", replace(catalog, items=[*catalog.items[:-1], "h" * 300]))
    served.model.current = served.model.load()
    statuses = [
        served.client.post("/explain", json={**PAIR, "item": "h" * n}).status_code for n in (300, 301)
    ]
    assert statuses == [200, 422]


def test_metrics_count_what_was_served(serve):
    client = serve().client
    client.post("/explain", json=[PAIR, {**PAIR, "user": "new"}, {**PAIR, "item": "new"}])
    client.post("/explain", json={})
    client.post("/describe", json={"item": "new"})
    client.get("/mistyped")
    expected = {
        'fairtell_answers_total{route="/explain"}': 3,
        'fairtell_cold_starts_total{route="/explain"}': 2,
        'fairtell_abstentions_total{route="/explain"}': 1,
        'fairtell_abstentions_total{route="/describe"}': 1,
        'fairtell_request_seconds_count{route="/explain",status="200"}': 1,
        'fairtell_request_seconds_count{route="/explain",status="422"}': 1,
        'fairtell_request_seconds_count{route="other",status="404"}': 1,
        "fairtell_batch_rows_count": 1,
        "fairtell_batch_rows_sum": 3,
        'fairtell_reloads_total{outcome="failed"}': 0,
        'fairtell_model_info{created="2026-01-02T03:04:05+00:00",id="default"}': 1,
    }
    assert metrics_of(client).items() >= expected.items()


def test_a_rating_model_does_not_abstain(serve):
    client = serve("ratings").client
    assert client.post("/explain", json=PAIR).json()["text"] == ""
    assert metrics_of(client)['fairtell_abstentions_total{route="/explain"}'] == 0


@pytest.mark.parametrize("wanted", [True, False])
def test_the_access_log_has_one_plain_line_for_each_request(serve, logged, wanted):
    served, log = serve(access_log=wanted), logged("fairtell.access")
    served.client.get("/search?kind=user&q=private")
    served.client.get("/two%0Alines%20%1B" + "x" * 500)
    served.stop()
    lines = [
        re.fullmatch(r"\S+ 127\.0\.0\.1 GET (\S+) (\d+) [\d.]+ms", line).groups() for line in log.messages
    ]
    assert lines == [("/search", "200"), ("/two%0Alines%20%1B".ljust(100, "x"), "404")] * wanted


def test_a_fault_is_a_500_that_gives_nothing_away(serve):
    served = serve()
    served.model.current.before_call = lambda: 1 / 0
    reply = served.client.post("/explain", json=PAIR)
    assert (reply.status_code, reply.json()["field"]) == (500, "server") and "zero" not in reply.text


def test_it_stops_quietly_while_a_client_stalls(serve, logged, monkeypatch):
    monkeypatch.setattr("fairtell.serving.http.app.STOP_SECONDS", 0.05)
    served = serve()
    log = logged("uvicorn.error")
    with socket.create_connection(("127.0.0.1", served.client.base_url.port), 60) as stalled:
        stalled.sendall(
            b"POST /explain HTTP/1.1\r\nHost: [::1]\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n"
        )
        assert b"100 Continue" in stalled.recv(100)  # the route is waiting for the body
        served.stop()
    assert [record.message for record in log.records if record.levelno > logging.INFO] == []
