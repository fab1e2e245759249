"""The server when clients leave, and when too many wait."""

import json
import threading
from http.client import HTTPConnection

import pytest
from tiny import wait_for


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
            [pair.user for pair in argument] if job == "explain" else job for job, argument in worker.calls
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
