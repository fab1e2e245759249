"""A request's way through the server: who is let in, how it waits for the model, and what is recorded."""

import asyncio
import base64
import hmac
import ipaddress
import logging
import re
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any
from urllib.parse import quote

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fairtell.errors import BadField, FairtellError
from fairtell.reading.tables import cell_text
from fairtell.serving.http.worker import LiveModel

logger = logging.getLogger("fairtell.access")

KEY_VARIABLE = "FAIRTELL_API_KEY"
LOGGED_CHARS = 100
NOT_JSON, NO_KEY, FORBIDDEN, TOO_LARGE, INVALID, GONE = 400, 401, 403, 413, 422, 499
FAILED, UNAVAILABLE = 500, 503


class Refused(BadField):
    """A fault with a status of its own. Any other `FairtellError` is `INVALID`."""

    def __init__(self, status: int, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.status = status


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


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.rstrip(".").rpartition(".")[2] == "localhost"


class Gate:
    """ASGI middleware. With a key, only its holders are let in; without one, only this machine's clients."""

    def __init__(self, app: ASGIApp, key: bytes, loopback: bool, own_name: str) -> None:
        self.app, self.key, self.loopback, self.own_name = app, key, loopback, own_name.lower()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        error = scope.setdefault("state", {})["refused"] = self._refused(Headers(scope=scope))
        if error is None or (error.status == NO_KEY and scope["path"] == "/healthz"):
            return await self.app(scope, receive, send)
        await refusal(error)(scope, receive, send)

    def _refused(self, headers: Headers) -> Refused | None:
        if self.key:
            if hmac.compare_digest(_offered_key(headers), self.key):
                return None
            problem = f"must be `Bearer KEY`, with the server's {KEY_VARIABLE}."
            return Refused(NO_KEY, "authorization", f"{problem} In a browser, it is the password")
        if not self.loopback:
            return Refused(NO_KEY, "server", f"listens beyond loopback, so start it with {KEY_VARIABLE} set")
        if any(name in headers for name in ("forwarded", "x-forwarded-for", "x-real-ip")):
            return Refused(FORBIDDEN, "server", f"is behind a proxy, so start it with {KEY_VARIABLE} set")
        # Any web page can point a name of its own at 127.0.0.1, and then read the replies.
        host = re.sub(r":\d*$", "", headers.get("host", "localhost")).strip("[]").lower()
        if is_loopback(host) or host == self.own_name:
            return None
        return Refused(FORBIDDEN, "host", f"must be localhost, unless the server has a {KEY_VARIABLE}")


def _offered_key(headers: Headers) -> bytes:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(token).partition(b":")[2]
    return token.encode("latin-1").strip() if scheme.lower() == "bearer" else b""


@dataclass(eq=False)
class _Turn:
    job: str
    rows: list[Any]
    reply: asyncio.Future[list[Any]]


class Queue:
    """One call of the model at a time. Rows to explain that arrive meanwhile share the next one."""

    def __init__(self, call: Callable[[str, list[Any]], list[Any]], batch_size: int, most: int) -> None:
        self.call, self.batch_size, self.most = call, batch_size, most
        self.requests = 0  # waiting, or being answered
        self.waiting: deque[_Turn] = deque()
        self.draining: asyncio.Task[None] | None = None
        self.thread = ThreadPoolExecutor(1, "model")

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
        finally:
            self.requests -= 1
            answering.cancel()
            leaving.cancel()

    async def _answer(self, job: str, rows: list[Any]) -> list[Any]:
        """A long request queues a batch at a time, so that short ones get their turns."""
        results = []
        for start in range(0, len(rows), self.batch_size):
            self.waiting.append(turn := _Turn(job, rows[start : start + self.batch_size], asyncio.Future()))
            if self.draining is None or self.draining.done():
                self.draining = asyncio.create_task(self._drain())
            try:
                results += await turn.reply
            finally:
                with suppress(ValueError):
                    self.waiting.remove(turn)
        return results

    def _next(self) -> list[_Turn]:
        turns = [first := self.waiting.popleft()]
        room = self.batch_size - len(first.rows)
        for turn in list(self.waiting):
            if first.job == turn.job == "explain" and len(turn.rows) <= room:
                room -= len(turn.rows)
                self.waiting.remove(turn)
                turns.append(turn)
        return turns

    async def _drain(self) -> None:
        while self.waiting:
            turns = self._next()
            rows = [row for turn in turns for row in turn.rows]
            work = asyncio.get_running_loop().run_in_executor(self.thread, self.call, turns[0].job, rows)
            await asyncio.wait([work])
            error, start = work.exception(), 0  # it reaches each caller, and the next call still runs
            for turn in turns:
                share = slice(start, start := start + len(turn.rows))
                if turn.reply.cancelled():
                    continue
                if error:
                    turn.reply.set_exception(error)
                else:
                    turn.reply.set_result(work.result()[share])


async def _hang_up_of(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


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
        for route in ("/explain", "/recommend", "/similar", "/describe"):
            self.count(route, [])
        ProcessCollector(registry=self.registry)
        ProcessCollector("fairtell_model", lambda: str(model.current.pid), registry=self.registry)
        self.registry.register(self)

    def count(self, route: str, answers: Sequence[Mapping[str, Any]]) -> None:
        """An item that is described with no reviewers is a cold start. A rating model never abstains."""
        cold = [answer.get("cold_start") or answer.get("reviewers") == 0 for answer in answers]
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
