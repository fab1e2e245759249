"""A request's way through the server: how it is let in, how it waits for the model, and what is recorded."""

import asyncio
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime, timezone
from itertools import islice
from typing import Any
from urllib.parse import quote

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fairtell.errors import BadField, FairtellError
from fairtell.reading.tables import cell_text
from fairtell.serving.http.access import NO_KEY, Gate, Refused
from fairtell.serving.http.worker import LiveModel

logger = logging.getLogger("fairtell.access")

LOGGED_CHARS = 100
NOT_JSON, TOO_LARGE, INVALID, GONE, FAILED, UNAVAILABLE = 400, 413, 422, 499, 500, 503


def refusal(error: FairtellError) -> Response:
    fault = error if isinstance(error, BadField) else BadField("body", f"cannot be answered: {error}")
    body = {"detail": cell_text(f"{fault.field} {fault.problem}"), "field": fault.field}
    reply = JSONResponse(body, getattr(fault, "status", INVALID))
    if reply.status_code == UNAVAILABLE:
        reply.headers["retry-after"] = "1"
    if reply.status_code == NO_KEY and fault.field == "authorization":
        for scheme in ("Bearer", "Basic"):  # a browser asks its user for the second
            reply.headers.append("www-authenticate", f'{scheme} realm="fairtell"')
    return reply


class Metrics(Collector):
    def __init__(self, model: LiveModel) -> None:
        self.model, self.registry = model, CollectorRegistry()
        ours: dict[str, Any] = {"namespace": "fairtell", "registry": self.registry}
        self.latency = Histogram("request_seconds", "Time to reply.", ["route", "status"], **ours)
        sizes = [2**power for power in range(11)]
        self.batches = Histogram("batch_rows", "Rows in a call made for /explain.", buckets=sizes, **ours)
        self.queued = Gauge("queued_requests", "Requests that wait for the model, or are in it.", **ours)
        self.answers = Counter("answers", "Answers given.", ["route"], **ours)
        self.cold_starts = Counter("cold_starts", "Answers with an input never seen.", ["route"], **ours)
        self.abstentions = Counter("abstentions", "Answers silent for lack of evidence.", ["route"], **ours)
        ProcessCollector(registry=self.registry)
        ProcessCollector("fairtell_model", lambda: str(model.current.pid), registry=self.registry)
        self.registry.register(self)

    def count(self, route: str, answers: Sequence[Mapping[str, Any]]) -> None:
        """An item that is described with no reviewers is a cold start. A rating model never abstains."""
        cold = [answer.get("cold_start") or answer.get("reviewers") == 0 for answer in answers]
        may_abstain = route == "/describe" or self.model.current.about["writes"]
        self.answers.labels(route).inc(len(answers))
        self.cold_starts.labels(route).inc(sum(cold))
        self.abstentions.labels(route).inc(may_abstain * sum(bool(answer["reason"]) for answer in answers))

    def collect(self) -> Iterator[Metric]:
        about = {name: str(self.model.current.about[f"model_{name}"]) for name in ("id", "created")}
        yield InfoMetricFamily("fairtell_model", "The model that is answering.", about)
        reloads = CounterMetricFamily("fairtell_reloads", "Loads of a new model.", labels=["outcome"])
        for outcome, count in self.model.reloads.items():
            reloads.add_metric([outcome], count)
        yield reloads


@dataclass(eq=False)
class _Batch:
    pairs: list[Any]
    replies: list[Any] | None = None


class Queue:
    """One thread calls the model for each request in turn, and passes over those that were cancelled."""

    def __init__(self, model: LiveModel, metrics: Metrics, batch_size: int, most: int) -> None:
        self.model, self.metrics, self.batch_size, self.most = model, metrics, batch_size, most
        self.requests = 0  # waiting, or being answered
        self.batches: list[_Batch] = []
        self.thread = ThreadPoolExecutor(1, "model")
        metrics.queued.set_function(lambda: self.requests)

    async def ask(self, job: str, rows: list[Any], receive: Receive) -> list[Any]:
        """A reply for each row. If the client hangs up first, no more is computed for it."""
        if self.requests >= self.most:
            raise Refused(UNAVAILABLE, "server", "has too many requests; try again, or raise --max_queue")
        self.requests += 1
        answering = asyncio.create_task(self._answer(job, rows))
        leaving = asyncio.create_task(_hang_up_of(receive))
        try:
            await asyncio.wait((answering, leaving), return_when=asyncio.FIRST_COMPLETED)
            if answering.done():
                return answering.result()
            raise Refused(GONE, "client", "has hung up")
        except EOFError:
            raise Refused(UNAVAILABLE, "model", "has stopped, and is being loaded again") from None
        finally:
            self.requests -= 1
            answering.cancel()
            leaving.cancel()

    async def _answer(self, job: str, rows: list[Any]) -> list[Any]:
        if job != "explain":
            return [await asyncio.wrap_future(self.thread.submit(self.model.call, job, row)) for row in rows]
        replies: list[Any] = []
        for start in range(0, len(rows), self.batch_size):  # so that short requests get their turns
            self.batches.append(batch := _Batch(rows[start : start + self.batch_size]))
            try:
                replies += await asyncio.wrap_future(self.thread.submit(self._explain, batch))
            finally:
                self.batches.remove(batch)
        return replies

    def _explain(self, own: _Batch) -> list[Any]:
        """Batches that wait share this call where they fit, and find their replies ready at their turn."""
        if own.replies is None:
            sharing, pairs = [], list[Any]()
            for batch in dict.fromkeys([own, *self.batches]):
                if batch.replies is None and len(pairs) + len(batch.pairs) <= self.batch_size:
                    sharing.append(batch)
                    pairs += batch.pairs
            self.metrics.batches.observe(len(pairs))
            replies = iter(self.model.call("explain", pairs))
            for batch in sharing:
                batch.replies = list(islice(replies, len(batch.pairs)))
        return own.replies or []


async def _hang_up_of(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def entrance(app: ASGIApp, gate: Gate, metrics: Metrics, log: bool) -> ASGIApp:
    """ASGI middleware that lets each request in or refuses it, times it, and logs it."""

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        began, status = time.perf_counter(), FAILED

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            error = scope["refused"] = gate.refused(scope)
            is_bare_check = error and error.status == NO_KEY and scope["path"] == "/healthz"
            await (refusal(error) if error and not is_bare_check else app)(scope, receive, noting)
        finally:
            seconds = time.perf_counter() - began
            # Only our own paths are labels, or every mistyped one would take memory for good.
            metrics.latency.labels(getattr(scope.get("route"), "path", "other"), status).observe(seconds)
            if log:
                logger.info(_line(scope, status, seconds))

    return handle


def _line(scope: Scope, status: int, seconds: float) -> str:
    """Queries and bodies hold user ids, and are left out. What a client wrote is escaped and cut short."""
    written = (scope.get("client") or ["-"])[0], scope["method"], scope["path"]
    safe = (quote(part, "/:", errors="replace")[:LOGGED_CHARS] for part in written)
    now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
    return f"{now} {' '.join(safe)} {status} {1000 * seconds:.1f}ms"
