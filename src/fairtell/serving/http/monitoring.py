"""What an operator sees: Prometheus metrics, and the access log."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timezone
from typing import Any
from urllib.parse import quote

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fairtell.serving.http.reloading import LiveModel

logger = logging.getLogger("fairtell.access")

LOGGED_CHARS = 100


class Metrics(Collector):
    def __init__(self, model: LiveModel) -> None:
        self.model, self.registry = model, CollectorRegistry()
        ours: dict[str, Any] = {"namespace": "fairtell", "registry": self.registry}
        self.latency = Histogram("request_seconds", "Time to reply.", ["route", "status"], **ours)
        sizes = [2**power for power in range(11)]
        self.batches = Histogram("batch_rows", "Rows in a call made for /explain.", buckets=sizes, **ours)
        self.answers = Counter("answers", "Answers given.", ["route"], **ours)
        self.cold_starts = Counter("cold_starts", "Answers with an input never seen.", ["route"], **ours)
        self.abstentions = Counter("abstentions", "Answers silent for lack of evidence.", ["route"], **ours)
        for route in ("/explain", "/recommend", "/describe"):
            self.count(route, [])
        ProcessCollector(registry=self.registry)
        ProcessCollector("fairtell_model", lambda: str(model.current.pid), registry=self.registry)
        self.registry.register(self)

    def count(self, route: str, answers: Sequence[Mapping[str, Any]]) -> None:
        """An item that is described with no reviewers is a cold start. A rating model never abstains."""
        cold = [answer["cold_start"] if "user" in answer else not answer["reviewers"] for answer in answers]
        may_abstain = route == "/describe" or self.model.current.about.health["writes"]
        self.answers.labels(route).inc(len(answers))
        self.cold_starts.labels(route).inc(sum(cold))
        self.abstentions.labels(route).inc(may_abstain * sum(bool(answer["reason"]) for answer in answers))

    def collect(self) -> Iterator[Metric]:
        health = self.model.current.about.health
        about = {"id": str(health["model_id"]), "created": str(health["model_created"])}
        yield InfoMetricFamily("fairtell_model", "The model that is answering.", about)
        reloads = CounterMetricFamily("fairtell_reloads", "Loads of a new model.", labels=["outcome"])
        for outcome, count in self.model.reloads.items():
            reloads.add_metric([outcome], count)
        yield reloads


class Observed:
    """ASGI middleware that times each request, and logs it."""

    def __init__(self, app: ASGIApp, metrics: Metrics, log: bool) -> None:
        self.app, self.metrics, self.log = app, metrics, log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        began, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, noting)
        finally:
            seconds = time.perf_counter() - began
            # Only our own paths are labels, or every mistyped one would take memory for good.
            route = getattr(scope.get("route"), "path", "other")
            self.metrics.latency.labels(route, status).observe(seconds)
            if self.log:
                logger.info(_line(scope, status, seconds))


def _line(scope: Scope, status: int, seconds: float) -> str:
    """Queries and bodies hold user ids, and are left out. What a client wrote is escaped and cut short."""
    written = (scope.get("client") or ["-"])[0], scope["method"], scope["path"]
    safe = (quote(part, "/:", errors="replace")[:LOGGED_CHARS] for part in written)
    now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
    return f"{now} {' '.join(safe)} {status} {1000 * seconds:.1f}ms"
