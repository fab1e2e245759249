"""A real `fairtell serve`. One is started for all of these tests."""

import json
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from tiny import ROOT, wait_for

from fairtell.cli import main
from fairtell.files import write_json

PAIR = {"user": "u1", "item": "hotel2"}
NO_KEY = {"authorization": ""}


def test_the_routes_answer_as_the_python_interface_does(client, explainer):
    rows = [PAIR, {"user": 7, "item": "hotel2", "feature": "Rooms"}]
    assert client.post("/explain", json=PAIR).json() == explainer.explain(**PAIR)
    assert client.post("/explain", json=rows).json() == explainer.explain_many(rows)
    assert client.post("/explain", json=[]).json() == []
    assert client.post("/recommend", json={"user": "u1", "k": 2}).json() == explainer.recommend("u1", 2)
    assert client.get("/healthz").json()["status"] == "ok"
    described = client.get("/openapi.json").json()["components"]["schemas"]["Answer"]
    assert set(described["properties"]) == set(explainer.explain(**PAIR))


def test_concurrent_clients_get_their_own_answers_whatever_the_others_send(client, explainer):
    requests = [
        [{"user": f"u{n % 20}", "item": f"hotel{n + i}"} for i in range(1 + n % 6)] for n in range(32)
    ]

    def ask(rows):
        assert client.post("/explain", json={**PAIR, "attribute": "x"}).status_code == 422
        return client.post("/explain", json=rows).json()

    with ThreadPoolExecutor(32) as pool:
        replies = list(pool.map(ask, requests))
    for rows, reply in zip(requests, replies, strict=True):
        expected = explainer.explain_many(rows)
        assert reply == [a | {"rating": pytest.approx(a["rating"], abs=2e-4)} for a in expected]


@pytest.mark.parametrize(
    ("route", "body", "status", "field"),
    [
        ("explain", {"user": "u1"}, 422, "item"),
        ("explain", {"usr": "u1", "item": "x"}, 422, "usr"),
        ("explain", {**PAIR, "user": 1.5}, 422, "user"),
        ("explain", {**PAIR, "user": True}, 422, "user"),
        ("explain", {**PAIR, "feature": "x" * 101}, 422, "feature"),
        ("explain", [PAIR, {**PAIR, "item": " "}], 422, "[1].item"),
        ("explain", [PAIR, "u1"], 422, "[1]"),
        ("explain", None, 422, "body"),
        ("explain", [PAIR] * 21, 413, "body"),
        ("explain", b"", 400, "body"),
        ("explain", b'{"user": "\xff"}', 400, "body"),
        ("explain", b"[" * 5000, 400, "body"),
        ("explain", b" " * 8193, 413, "body"),
        ("recommend", {"user": "u1", "k": 0}, 422, "k"),
        ("recommend", {"user": "u1", "k": 21}, 422, "k"),
        ("recommend", {"user": ""}, 422, "user"),
        ("recommend", {"user": "u" * 257}, 422, "user"),
        ("recommend", {"user": 10**257}, 422, "user"),
        ("recommend", {"user": "u1", "items": "hotel2"}, 422, "items"),
        ("recommend", {"user": "u1", "items": ["hotel2", None]}, 422, "items[1]"),
        ("recommend", {"user": "u1", "items": ["h" * 257]}, 422, "items[0]"),
        ("recommend", {"user": "u1", "items": ["hotel2"] * 21}, 413, "items"),
        ("recommend", {"user": "u1", "exclude": ["hotel2"] * 21}, 413, "exclude"),
        ("recommend", {"user": "u1", "items": [1.5] * 21}, 413, "items"),  # counted before an entry is read
        ("explain", {**PAIR, "attribute": dict.fromkeys(range(101), 1.5)}, 413, "attribute"),
        ("recommend", {"user": "u1", "exclude": [" "]}, 422, "exclude"),
        ("recommend", {"user": "u1", "long_tail": 2}, 422, "long_tail"),
        ("recommend", b'{"user": "u1", "long_tail": NaN}', 422, "long_tail"),
        ("explain", [PAIR, {**PAIR, "item": "h" * 257}], 422, "[1].item"),
        ("describe", {"item": " "}, 422, "item"),
        ("describe", {"item": "h" * 257}, 422, "item"),
        ("describe", {"item": "hotel2"}, 422, "body"),  # format 1 holds no evidence
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_refused_by_its_field(client, route, body, status, field):
    reply = client.post(route, content=body if isinstance(body, bytes) else json.dumps(body))
    assert (reply.status_code, reply.json()["field"]) == (status, field)
    assert reply.json()["detail"].startswith(field)


def test_a_client_can_filter_on_a_products_columns_and_cannot_tell_a_private_one_from_none(client):
    found = client.post("/recommend", json={"where": {"room type": "Tiled", "floors": {"min": 3}}}).json()
    assert [one["item"] for one in found] == ["hotel3"]
    for route, body in ("/recommend", {}), ("/similar", {"item": "hotel2"}):
        for title, wanted in (
            ("unit cost", {"max": 40}),
            ("Margin", "5%"),
            ("owner", "Ann Lee"),
            ("ek", 3),
            ("zz", 1),
        ):
            reply = client.post(route, json=body | {"where": {title: wanted}})
            assert reply.status_code == 422
            offered = "item, name, room type, floors."
            assert reply.json()["detail"].startswith(f"where names '{title}', which is none of: {offered}")
    told = "".join(client.get(route).text for route in ("/healthz", "/openapi.json", "/search?kind=item"))
    assert "hotel2" in told and not re.search("unit cost|margin|supplier|Acme", told)


def test_half_an_emoji_is_no_server_error(client):
    assert client.post("/explain", content=json.dumps({**PAIR, "feature": "\ud83d"})).status_code < 500
    assert client.post("/explain", content=json.dumps({**PAIR, "\ud83d": 1})).status_code == 422


@pytest.mark.parametrize(("size", "status"), [(8192, 200), (8193, 413)])
def test_a_chunked_body_has_the_same_limit(client, size, status):
    body = json.dumps(PAIR).ljust(size).encode()
    reply = client.post("/explain", content=(body[at : at + 1000] for at in range(0, size, 1000)))
    assert reply.request.headers["transfer-encoding"] == "chunked" and reply.status_code == status


def test_a_port_in_use_gets_one_line(running, bundle, capsys):
    port = running.address.rpartition(":")[2]
    assert main(["serve", str(bundle), "--port", port]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert f"port {port} is in use" in line


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="needs SIGHUP")
def test_it_outlasts_a_damaged_bundle_and_swaps_with_no_failed_request(running, client):
    manifest, done = running.folder / "model.json", threading.Event()
    stored, server = json.loads(manifest.read_text()), psutil.Process(running.process.pid)

    def ask():
        replies = set()
        while not done.wait(0.1):
            reply = client.post("/explain", json=PAIR)
            replies.add((reply.status_code, reply.json().get("explanation")))
        return replies

    old, processes = client.get("/healthz").json()["model_id"], set(server.children())
    with ThreadPoolExecutor(2) as pool:
        asking = [pool.submit(ask) for _ in range(2)]
        try:
            write_json(manifest, stored | {"sha256": "0"})
            wait_for(lambda: f"Model {old} goes on answering" in running.log.read_text())
            assert client.get("/healthz").json()["reload_failed"]
            write_json(manifest, stored | {"id": "next"})
            running.process.send_signal(signal.SIGHUP)
            wait_for(lambda: f"Model next has replaced {old}." in running.log.read_text())
        finally:
            done.set()
    ((status, sentence),) = set.union(*(future.result() for future in asking))
    health = client.get("/healthz").json()
    assert status == 200 and sentence and (health["model_id"], health["reload_failed"]) == ("next", False)
    assert len(processes - set(server.children())) == 1  # the old model's process, and its memory, are gone


def dockers_check(server):
    """The exit code of the image's health check, with this server in the place of process 1."""
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    *_, program = json.loads(re.search(r"^HEALTHCHECK .* CMD (.*)", text, re.MULTILINE)[1])
    assert program.count("Process(1)") == 1
    return subprocess.run(
        [sys.executable, "-c", program.replace("Process(1)", f"Process({server.pid})")]
    ).returncode


@pytest.mark.skipif(sys.platform != "linux", reason="stops a process")
def test_it_reports_a_frozen_model_and_replaces_it(running, client):
    server = psutil.Process(running.process.pid)
    model = max(server.children(), key=lambda child: child.memory_info().rss)
    loads = running.log.read_text().count("has replaced")
    assert client.post("/explain", json=PAIR, headers=NO_KEY).status_code == 401
    assert (client.head("/healthz", headers=NO_KEY).status_code, dockers_check(server)) == (200, 0)
    model.suspend()
    wait_for(lambda: model.status() == psutil.STATUS_STOPPED)
    assert client.get("/healthz", headers=NO_KEY).json() == {"status": "down"} and model.is_running()
    assert (client.head("/healthz", headers=NO_KEY).status_code, dockers_check(server)) == (503, 1)
    assert client.post("/explain", json=PAIR).status_code == 503
    wait_for(lambda: running.log.read_text().count("has replaced") > loads)
    assert client.get("/healthz").status_code == 200
    assert client.post("/explain", json=PAIR).json()["explanation"]
    assert "--stall_seconds" in running.log.read_text() and running.key not in running.log.read_text()
