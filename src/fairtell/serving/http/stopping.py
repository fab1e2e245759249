"""Stopping in bounded time, whatever the clients do."""

import asyncio
import socket
from collections.abc import Callable
from types import FrameType

import uvicorn
from fastapi import FastAPI

STOP_SECONDS = 5.0  # for the requests under way; Docker kills after 10


class Server(uvicorn.Server):
    """uvicorn's own time limit cancels the requests, and logs a traceback for each. This one hangs up."""

    def __init__(self, app: FastAPI, stop_model: Callable[[], None]) -> None:
        super().__init__(uvicorn.Config(app, log_level="warning", access_log=False, lifespan="off"))
        self.stop_model = stop_model

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Being told to stop is no failure, so the signal is not kept to be raised again."""
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(STOP_SECONDS, self._hang_up)
        await super().shutdown(sockets)

    def _hang_up(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        self.stop_model()
