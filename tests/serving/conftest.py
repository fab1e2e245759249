import json
import re
import shutil
import subprocess
import threading
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache, partial
from types import SimpleNamespace

import numpy as np
import pytest
from tiny import FIXTURES, command, flags, tiny_config, tiny_data

import fairtell
from fairtell.config import make_config
from fairtell.data.catalog import EOS, build_catalog

LIMITS = {"batch_size": 4, "max_body_kb": 8, "max_request_rows": 20}
KEY = "sesame"
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    """The two files alone, as an engineer would copy them."""
    folder = tmp_path_factory.mktemp("elsewhere")
    for name in ("model.mindir", "model.json"):
        shutil.copy(FIXTURES / "bundle_v1" / name, folder)
    return folder / "model.mindir"


@pytest.fixture(scope="session")
def explainer(bundle):
    return fairtell.Explainer.load(bundle)


@pytest.fixture(scope="session")
def running(tmp_path_factory):
    """A real `fairtell serve` with a key. It must stop cleanly, with no traceback.

    Its copy of the bundle holds private columns, as an older export may.
    """
    pytest.importorskip("fastapi_offline", reason="needs the serve extra")
    folder = shutil.copytree(FIXTURES / "bundle_v1", tmp_path_factory.mktemp("served") / "bundle")
    stored, log = json.loads((folder / "model.json").read_text()), folder / "serve.log"
    columns = {
        "item": ["hotel2", "hotel3"],
        "name": ["", ""],
        "room type": ["flat", "tiled"],
        "floors": ["2", "9"],
    }
    private = {"unit cost": ["31", "47"], "margin": ["5%", "9%"], "supplier": ["Acme", "Zenith"]}
    private |= {"owner": ["Ann Lee", "Bo Tan"], "ek": ["3", "4"]}
    (folder / "model.json").write_text(json.dumps(stored | {"shop": {"columns": columns | private}}))
    settings = flags(**LIMITS | {"batch_size": 2}, port=0, reload_seconds=0.1, stall_seconds=2)
    line, environment = command("serve", folder / "model.mindir", *settings)
    environment["FAIRTELL_API_KEY"] = KEY
    with log.open("w") as errors:
        process = subprocess.Popen(
            line, env=environment, cwd=folder, stdout=subprocess.PIPE, stderr=errors, text=True
        )
    try:
        address = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())
        assert address, log.read_text()
        yield SimpleNamespace(address=address[0], process=process, folder=folder, log=log, key=KEY)
    finally:
        process.terminate()
        process.communicate(timeout=60)
    assert process.returncode == 0 and "Traceback" not in log.read_text()


@pytest.fixture(scope="session")
def client(running):
    """Of the real server, with its key."""
    import httpx

    key = {"authorization": f"Bearer {KEY}"}
    with httpx.Client(base_url=running.address, headers=key, trust_env=False, timeout=120) as opened:
        yield opened


@cache
def stand_in(kind):
    """The sample's real evidence and ranker, over a NumPy graph. Every quote ends in markup."""
    from fairtell.evidence.building import build_evidence
    from fairtell.evidence.habits import learn_habits
    from fairtell.evidence.sayings import build_sayings
    from fairtell.ranking import fit_ranker
    from fairtell.ranking.shop import Shop
    from fairtell.serving.answers import Answerer
    from fairtell.serving.bundle import Bundle

    data = tiny_data()
    catalog = build_catalog(data, tiny_config())
    if kind == "fairness":
        catalog = replace(catalog, attributes={"gender": ["female", "male"]})

    def rate(user, item):
        return 3 + (7 * user + 3 * item) % 10 / 10

    def run_graph(inputs):
        user, item, feature, *_ = inputs
        tokens = np.stack([feature, np.full_like(feature, EOS)], 1)
        return rate(user, item), tokens[:, 1:] if kind == "ratings" else tokens

    train, valid = (
        {
            "user": catalog.user_ids(rows.user),
            "item": catalog.item_ids(rows.item),
            "rating": rows.rating.values,
        }
        for rows in (data.train, data.train[:20])
    )
    ranker = fit_ranker(train, valid, len(catalog.users), len(catalog.items), rate, 0)
    evidence = build_evidence(data.reviews, data.claims).changed(
        lambda _, point: point._replace(
            quotes=[(f"{quote} {MARKUP}", *rest) for quote, *rest in point.quotes]
        )
    )
    evidence = None if kind == "ratings" else evidence
    habits = learn_habits(data.train, catalog)
    model = Bundle(None, catalog, habits, evidence, ranker, kind, "2026-01-02T03:04:05+00:00")
    if evidence:
        items = [*catalog.items, "opening"]
        names, areas = ([f"{word} {item}" for item in items] for word in ("Hôtel", MARKUP))
        columns = {
            "item": items,
            "name": names,
            "area": [("coast", "town")[at % 2] for at in range(len(items))],
        }
        model.shop = Shop(columns | {"description": areas})
        model.sayings = partial(build_sayings, data.reviews, data.claims)
    answerer = Answerer(model, 4)
    answerer.run_graph = run_graph
    return answerer


class InProcess:
    """A `Worker` with no process. A test may set `before_call` to hold a call up, or to fail it."""

    alive, frozen, pid, before_call = True, False, 0, None

    def __init__(self, answerer):
        from fairtell.serving.http.service import Service

        self.service, self.calls = Service(answerer), []
        self.about = self.service.about()

    def call(self, job, argument):
        self.calls.append((job, argument))
        if self.before_call:
            self.before_call()
        return getattr(self.service, job)(argument)

    def close(self):
        self.alive, self.service = False, None  # FastAPI's caches would keep a graph until Python exits


@pytest.fixture(scope="session")
def stopping():
    """A server takes 0.2 s to stop, which the next test need not wait for."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stopping):
    """Serves a stand-in on loopback, from a thread. Its kind is default, fairness or ratings."""
    pytest.importorskip("fastapi_offline", reason="needs the serve extra")
    import httpx

    from fairtell.serving.http import _listen
    from fairtell.serving.http.access import Gate
    from fairtell.serving.http.app import Server, make_app
    from fairtell.serving.http.worker import LiveModel

    def start(kind="default", key="", told="127.0.0.1", answerer=None, **settings):
        """It is `told` where it listens, which is on loopback all the same."""
        answerer = answerer or stand_in(kind)
        model = stack.enter_context(closing(LiveModel(lambda: InProcess(answerer))))
        model.current = model.load()
        listener = stopping.enter_context(_listen("127.0.0.1", 0))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = make_config(**LIMITS | settings)
        server = Server(make_app(model, config, Gate(key.encode(), told, config.host)), model.close)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()

        def stop():
            server.handle_exit(0, None)
            thread.join(60)
            assert not thread.is_alive()

        stopping.callback(stop)
        stack.callback(server.handle_exit, 0, None)
        # With `verify`, it would load certificates that plain HTTP never uses.
        client = stack.enter_context(
            httpx.Client(base_url=address, trust_env=False, timeout=60, verify=False)
        )
        return SimpleNamespace(
            address=address,
            client=client,
            model=model,
            answerer=answerer,
            explainer=fairtell.Explainer(answerer),
            stop=stop,
            markup=MARKUP,
        )

    with ExitStack() as stack:
        yield start


@pytest.fixture
def stored_rater(monkeypatch):
    """An older bundle holds the run's weights as they are, without the held-out ratings."""
    monkeypatch.setattr("fairtell.storage.carrying.rate_by_all", lambda *_: None)
