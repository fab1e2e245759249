"""The server when clients leave, when too many wait, and when the model's process freezes."""

import json
import re
import subprocess
import sys
import threading
from http.client import HTTPConnection

import psutil
import pytest
from tiny import ROOT, wait_for

httpx = pytest.importorskip("httpx")


def pairs(*users):
    return [{"user": user, "item": "hotel2"} for user in users]


@pytest.fixture
def busy(serve):
    """A server with room for 6 requests, whose model is held up in the first until `release` is called."""
    served, released, connections = serve(max_queue=6), threading.Event(), []
    worker = served.model.current
    worker.before_call = lambda: released.wait(120)

    def queued(count):
        wait_for(lambda: f"fairtell_queued_requests {count}.0" in served.client.get("/metrics").text)

    def send(route, body, place):
        connections.append(
            connection := HTTPConnection("127.0.0.1", served.client.base_url.port, timeout=120)
        )
        connection.request("POST", route, json.dumps(body))
        queued(place)
        return connection

    def computed():
        return [
            [row["user"] for _, row in argument] if job == "explain" else job
            for job, argument in worker.calls
        ]

    vars(served).update(send=send, queued=queued, release=released.set, computed=computed)
    served.first = send("/explain", pairs(*"aaaabbbb"), 1)
    wait_for(computed)
    yield served
    released.set()
    for connection in connections:
        connection.close()


def users_in(connection):
    return "".join(answer["user"] for answer in json.load(connection.getresponse()))


def test_those_that_wait_share_a_batch_and_a_long_list_lets_them_pass(busy):
    waiting = [busy.send("/explain", pairs(*users), at) for at, users in enumerate(["c", "dd", "ee", "f"], 2)]
    busy.release()
    assert list(map(users_in, [busy.first, *waiting])) == ["aaaabbbb", "c", "dd", "ee", "f"]
    assert list(map("".join, busy.computed())) == ["aaaa", "cddf", "ee", "bbbb"]


def test_nothing_more_is_computed_for_a_client_that_has_gone(busy):
    bodies = {"/recommend": {"user": "u1"}, "/describe": {"item": "hotel2"}, "/explain": pairs("c")}
    leaving = [busy.send(route, body, at) for at, (route, body) in enumerate(bodies.items(), 2)]
    staying = busy.send("/explain", pairs("d"), 5)
    for connection in (busy.first, *leaving):
        connection.close()
    busy.queued(1)
    busy.release()
    assert users_in(staying) == "d" and busy.computed() == [list("aaaa"), ["d"]]
    assert 'count{route="/explain",status="499"} 2.0' in busy.client.get("/metrics").text


def test_a_full_queue_gives_503_and_loses_no_request_that_it_took(busy):
    waiting = [busy.send("/recommend", {"user": "c", "k": 1}, place) for place in range(2, 7)]
    for reply in busy.client.post("/explain", json=pairs("d")), busy.client.get("/search?kind=item"):
        assert (reply.status_code, reply.headers["retry-after"]) == (503, "1") and "--max_queue" in reply.text
    assert busy.client.get("/healthz").status_code == 200
    busy.release()
    assert list(map(users_in, waiting)) == ["c"] * 5
    assert busy.client.post("/explain", json=pairs("d")).status_code == 200


def dockers_check(server):
    """The exit code of the image's health check, with this server in the place of process 1."""
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    *_, program = json.loads(re.search(r"^HEALTHCHECK .* CMD (.*)", text, re.MULTILINE)[1])
    assert program.count("Process(1)") == 1
    return subprocess.run(
        [sys.executable, "-c", program.replace("Process(1)", f"Process({server.pid})")]
    ).returncode


@pytest.mark.skipif(sys.platform != "linux", reason="stops a process")
def test_a_real_server_with_a_key_reports_a_frozen_model_and_replaces_it(locked):
    server = psutil.Process(locked.process.pid)
    model = max(server.children(), key=lambda child: child.memory_info().rss)
    key = {"authorization": f"Bearer {locked.key}"}
    with httpx.Client(base_url=locked.address, trust_env=False, timeout=120) as client:
        assert client.post("/explain", json=pairs("u1")).status_code == 401
        assert (client.head("/healthz").status_code, dockers_check(server)) == (200, 0)
        model.suspend()
        wait_for(lambda: model.status() == psutil.STATUS_STOPPED)
        assert client.get("/healthz").json() == {"status": "down"} and model.is_running()
        assert (client.head("/healthz").status_code, dockers_check(server)) == (503, 1)
        assert client.post("/explain", json=pairs("u1"), headers=key).status_code == 503
        wait_for(lambda: client.get("/healthz").status_code == 200)
        assert client.post("/explain", json=pairs("u1"), headers=key).json()[0]["explanation"]
    assert "--stall_seconds" in locked.log.read_text() and locked.key not in locked.log.read_text()
