"""Who is answered, and what the others may learn."""

import os
import re
import sys
from contextlib import closing
from http.client import HTTPConnection

import pytest

PAIR = {"user": "u1", "item": "hotel2"}
ROUTES = [
    *(("POST", route, body) for route, body in {"/explain": PAIR, "/describe": {"item": "hotel2"}}.items()),
    ("POST", "/recommend", {"user": "u1"}),
    *(
        ("GET", route, None)
        for route in ["/search?kind=user", "/metrics", "/openapi.json", "/docs", "/", "/page/page.js"]
    ),
]


def statuses(client, **options):
    return {client.request(method, route, json=body, **options).status_code for method, route, body in ROUTES}


@pytest.mark.parametrize("told", ["0.0.0.0", "::", "127.0.0.1"])
def test_with_a_key_only_its_holders_get_more_than_a_bare_health_check(serve, told):
    client = serve(key="sésame", told=told).client
    for wrong in ("", "Bearer", "Bearer sésam", "Bearer sésame2", "sésame", "Basic sésame", "Basic Og=="):
        headers = {"authorization": wrong.encode()} if wrong else {}
        assert statuses(client, headers=headers) == {401}
        assert client.get("/healthz", headers=headers).json() == {"status": "ok"}
    assert client.get("/").headers.get_list("www-authenticate")[0].startswith("Bearer")
    headers = {"authorization": "bearer sésame".encode(), "host": "shop.example"}
    assert statuses(client, headers=headers) == statuses(client, auth=("anyone", "sésame")) == {200}
    assert client.get("/healthz", headers=headers).json()["model_id"] == "default"


def test_beyond_loopback_with_no_key_set_only_the_bare_health_check_answers(serve):
    client = serve(told="0.0.0.0").client
    assert statuses(client) == statuses(client, headers={"authorization": "Bearer"}) == {401}
    assert "FAIRTELL_API_KEY" in client.get("/").json()["detail"]
    assert client.get("/healthz").json() == {"status": "ok"} and client.head("/healthz").status_code == 200


def test_on_loopback_a_foreign_host_is_refused(serve):
    client = serve(host="My-Laptop").client
    for host in (
        "localhost",
        "LOCALHOST.:80",
        "127.0.0.2:1",
        "[::1]:8000",
        "[::1]",
        "a.localhost",
        "my-laptop",
    ):
        assert statuses(client, headers={"host": host}) == {200}
    for host in ("shop.example", "localhost.shop.example:80", "127.0.0.1.example", "notlocalhost", "0.0.0.0"):
        assert statuses(client, headers={"host": host}) == {403}
        assert client.get("/healthz", headers={"host": host}).json()["field"] == "host"


def test_a_proxy_that_rewrites_the_host_does_not_open_a_server_without_a_key(serve, monkeypatch):
    served = serve()
    client, foreign = served.client, "https://shop.example"
    for name in ("x-forwarded-for", "x-forwarded-host", "via", "forwarded"):
        assert statuses(client, headers={name: "shop.example"}) == {403}
    for origin in (foreign, "null", "http://localhost.shop.example"):
        assert statuses(client, headers={"origin": origin}) == {403}
    assert statuses(client, headers={"origin": served.address, "referer": "http://[::1]:80/?q=a"}) == {200}
    linked = [
        client.get(route, headers={"referer": foreign}) for route in ("/", "/docs", "/search?kind=user")
    ]
    assert [reply.status_code for reply in linked] == [200, 200, 403]
    monkeypatch.setattr(HTTPConnection, "_http_vsn_str", "HTTP/1.0")
    assert status_of(HTTPConnection("127.0.0.1", client.base_url.port)) == 403


def status_of(connection, **headers):
    with closing(connection):
        connection.request("GET", "/search?kind=user", headers=headers)
        return connection.getresponse().status


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whose a connection is")
@pytest.mark.parametrize("key", ["", "sesame"])
def test_another_users_connection_needs_the_key(serve, monkeypatch, key):
    """A proxy's workers run as a user of their own."""
    connection = HTTPConnection("127.0.0.1", serve(key=key).client.base_url.port)
    connection.connect()
    if os.geteuid():
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    else:
        os.fchown(connection.sock.fileno(), 65534, -1)
    assert status_of(connection, authorization="Bearer sesame") == (200 if key else 403)


def test_no_user_is_named_unless_asked_for(serve):
    served = serve()
    users = set(served.answerer.catalog.users)

    def named(route):
        return users & set(re.findall(r"\w+", served.client.get(route).text))

    assert named("/search?kind=user")
    assert not named("/healthz") | named("/openapi.json") | named("/metrics")
    assert served.client.post("/explain", json=served.client.get("/healthz").json()["example"]).json()["text"]
