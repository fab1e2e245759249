"""Who is answered, and what the others may learn."""

import re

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


def test_a_proxy_does_not_open_a_server_without_a_key(serve):
    assert statuses(serve().client, headers={"x-forwarded-for": "192.0.2.1"}) == {403}


def test_no_user_is_named_unless_asked_for(serve):
    served = serve()
    users = set(served.answerer.catalog.users)

    def named(route):
        return users & set(re.findall(r"\w+", served.client.get(route).text))

    assert named("/search?kind=user")
    assert not named("/healthz") | named("/openapi.json") | named("/metrics")
    assert served.client.post("/explain", json=served.client.get("/healthz").json()["example"]).json()["text"]
