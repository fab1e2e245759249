"""The `serve` command."""

import errno
import logging
import os
import signal
import socket
import sys
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from threading import Thread

from fairtell.config import Config
from fairtell.errors import FairtellError
from fairtell.serving import bundle_paths

logger = logging.getLogger("fairtell")


def run_serve(config: Config) -> None:
    if not all(map(find_spec, ("fastapi", "fastapi_offline", "uvicorn", "prometheus_client"))):
        raise FairtellError('serve needs the serve extra: run pip install ".[serve]" in the checkout')
    from fairtell.serving.http.access import KEY_VARIABLE, Gate, is_loopback
    from fairtell.serving.http.app import Server, make_app
    from fairtell.serving.http.worker import LiveModel, Worker

    key, name = os.fsencode(os.environ.get(KEY_VARIABLE, "").strip()), Path(config.mindir or config.ckpt)
    paths = () if name.is_dir() or name.suffix == ".ckpt" else bundle_paths(name)
    # The port is taken first, so that a clash shows before the model is loaded.
    with _listen(config.host, config.port) as listener:
        host, port = listener.getsockname()[:2]
        model = LiveModel(partial(Worker, config), paths)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        if hasattr(signal, "SIGHUP"):
            signal.signal(signal.SIGHUP, lambda *_: setattr(model, "asked", True))
        logger.info("Warming up ...")
        model.current = model.load()
        Thread(target=model.watch, args=[config.reload_seconds], name="reloading", daemon=True).start()
        server = Server(make_app(model, config, Gate(key, host, config.host)), model.close)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        if not (key or is_loopback(host)):
            logger.warning(f"Other machines can reach {host}, so only /healthz answers. Set {KEY_VARIABLE}.")
        address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        print(f"Serving on {address} (API: {address}/docs). Ctrl-C stops it.", flush=True)
        with closing(model):
            server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    if not host:
        raise FairtellError("--host is empty; name an address, such as 127.0.0.1")
    if port > 65535:
        raise FairtellError(f"--port must be at most 65535, not {port}")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        problem = f"cannot listen on {host}:{port} ({error}); check --host and --port"
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            problem = f"port {port} is in use; choose another --port, or 0 for a free one"
        raise FairtellError(problem) from None
    # Connections inherit this. Without it, a reply's body waits 40 ms for its header's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
