"""Requests that arrive while the model is busy share its next call. A lone one waits for nothing."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, TypeVar

Row = TypeVar("Row")
Result = TypeVar("Result")


class Batcher(Generic[Row, Result]):
    def __init__(self, work: Callable[[list[Row]], list[Result]], batch_size: int) -> None:
        self.work, self.batch_size = work, batch_size
        self.waiting: deque[tuple[Sequence[Row], asyncio.Future[list[Result]]]] = deque()
        self.draining: asyncio.Task[None] | None = None
        self.thread = ThreadPoolExecutor(1, "model")

    async def submit(self, rows: Sequence[Row]) -> list[Result]:
        """A long request queues a batch at a time, so that short ones get their turns."""
        results: list[Result] = []
        for start in range(0, len(rows), self.batch_size):
            future = asyncio.get_running_loop().create_future()
            self.waiting.append((rows[start : start + self.batch_size], future))
            if self.draining is None or self.draining.done():
                self.draining = asyncio.create_task(self._drain())
            results += await future
        return results

    async def alone(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Run something on the model's thread, between batches."""
        return await asyncio.get_running_loop().run_in_executor(self.thread, work, *arguments)

    async def _drain(self) -> None:
        while self.waiting:
            rows: list[Row] = []
            shares = []
            while self.waiting and len(rows) + len(self.waiting[0][0]) <= self.batch_size:
                part, future = self.waiting.popleft()
                shares.append((future, slice(len(rows), len(rows) + len(part))))
                rows += part
            outcome: list[Result] | Exception
            try:
                outcome = await self.alone(self.work, rows)
            except Exception as error:  # it reaches each caller, and the next batch still runs
                outcome = error
            for future, share in shares:
                if future.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome[share])
