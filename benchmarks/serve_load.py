"""`fairtell serve` against a bare call in Python, and then under load.

    python benchmarks/serve_load.py model.mindir [--clients 32] [--seconds 60] [--swaps 3] [--batch_size 8]

It starts its own server on loopback, on a copy of the bundle. After the plain load, the clients go on while
that copy is replaced: once by a damaged bundle, and then --swaps times by a sound one with a new id. It fails
if any reply is an error or belongs to another request, or if a swap does not happen.
"""

import argparse
import http.client
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import psutil  # comes with MindSpore

SOURCE = str(Path(__file__).resolve().parents[1] / "src")
sys.path.insert(0, SOURCE)

from fairtell.config import make_config  # noqa: E402
from fairtell.devices.runtime import start  # noqa: E402
from fairtell.files import atomic, write_json  # noqa: E402

POOL, LONE_CALLS, SWAP_SECONDS = 512, 200, 300


def post(connection, route, body):
    connection.request("POST", route, json.dumps(body).encode(), {"content-type": "application/json"})
    reply = connection.getresponse()
    return reply.status, json.loads(reply.read())


def lone_request(port, answerer, row):
    """Median milliseconds. The two take turns, so that both meet the same noise."""
    connection, bare, served = http.client.HTTPConnection("127.0.0.1", port), [], []
    for _ in range(LONE_CALLS):
        for times, work in (
            (bare, lambda: answerer.explain([answerer.reader.row(row)])),
            (served, lambda: post(connection, "/explain", row)),
        ):
            began = time.perf_counter()
            work()
            times.append(1000 * (time.perf_counter() - began))
    return median(bare), median(served)


def verdict(got, expected):
    if any(got[key] != expected[key] for key in ("user", "item", "feature")):
        return "mixed up"
    if abs(got["rating"] - expected["rating"]) > 1e-3:
        return "mixed up"
    # Rounding changes with the batch size, and may tip a near tie between two words.
    return "right" if got["explanation"] == expected["explanation"] else "reworded"


def client(port, seed, rows, expected, done):
    """Mostly single pairs; a list of up to 20 every fifth time, to vary the batch size."""
    rng, counts, times = random.Random(seed), Counter(), []
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    while not done.is_set():
        began = time.perf_counter()
        picks = rng.sample(range(POOL), rng.randint(2, 20) if rng.random() < 0.2 else 1)
        body = [rows[pick] for pick in picks]
        try:
            status, reply = post(connection, "/explain", body if len(body) > 1 else body[0])
        except (OSError, ValueError, http.client.HTTPException):
            status = None
            connection.close()
        times.append(1000 * (time.perf_counter() - began))
        if status != 200:
            counts["errors"] += 1
            continue
        answers = reply if len(body) > 1 else [reply]
        counts.update(verdict(got, expected[pick]) for got, pick in zip(answers, picks, strict=True))
    return counts, times


def under_load(port, clients, rows, expected, meanwhile):
    """Prints what the clients saw while `meanwhile` ran, and returns how many replies were wrong."""
    done, began = threading.Event(), time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(client, port, seed, rows, expected, done) for seed in range(clients)]
        try:
            meanwhile()
        finally:
            done.set()
    seconds = time.perf_counter() - began
    counts = sum((future.result()[0] for future in running), Counter())
    times = [value for future in running for value in future.result()[1]]
    print(
        f"{clients} clients for {seconds:.0f} s: {len(times)} requests, {len(times) / seconds:.0f} a second, "
        f"{(counts.total() - counts['errors']) / seconds:.0f} sentences a second, "
        f"median {median(times):.0f} ms, "
        f"99th percentile {np.percentile(times, 99):.0f} ms, slowest {max(times):.0f} ms"
    )
    print(", ".join(f"{counts[name]} {name}" for name in ("right", "reworded", "mixed up", "errors")))
    return counts["mixed up"] + counts["errors"]


def memory_mb(server):
    process = psutil.Process(server.pid)
    return sum(one.memory_info().rss for one in (process, *process.children())) >> 20


def wait_for(port, key, value):
    began = time.perf_counter()
    while time.perf_counter() - began < SWAP_SECONDS:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        connection.request("GET", "/healthz")
        if json.loads(connection.getresponse().read())[key] == value:
            return time.perf_counter() - began
        time.sleep(0.5)
    sys.exit(f"/healthz never gave {key} {value}")


def swap(server, port, original, served, times):
    stored = json.loads(original.with_suffix(".json").read_text(encoding="utf-8"))
    with atomic(served) as scratch:
        scratch.write_bytes(original.read_bytes()[:-100])
    print(f"a damaged bundle was refused after {wait_for(port, 'reload_failed', True):.0f} s")
    for number in range(1, times + 1):
        write_json(served.with_suffix(".json"), stored | {"id": f"swap-{number}"}, indent=None)
        with atomic(served) as scratch:
            shutil.copyfile(original, scratch)
        seconds = wait_for(port, "model_id", f"swap-{number}")
        time.sleep(1)  # for the old model's process to go
        print(f"swap {number} took {seconds:.0f} s; server memory {memory_mb(server)} MB")


def measure(server, served_path, options):
    config = start(make_config(mindir=str(options.mindir), batch_size=options.batch_size))
    from fairtell.serving.loading import load_answerer

    answerer, rng = load_answerer(config), random.Random(0)
    names = {
        "user": answerer.catalog.users,
        "item": answerer.catalog.items,
        "feature": answerer.catalog.features or [""],
    }
    rows = [{key: rng.choice(values) for key, values in names.items()} for _ in range(POOL)]
    expected = answerer.explain([answerer.reader.row(row) for row in rows])
    address = re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())
    if not address:
        sys.exit("the server did not start")
    port = int(address[1])

    bare, served = lone_request(port, answerer, rows[0])
    print(f"one request: {served:.1f} ms served, {bare:.1f} ms bare, {served / bare:.2f} times")

    load = partial(under_load, port, options.clients, rows, expected)
    wrong = load(partial(time.sleep, options.seconds))
    print(f"server memory {memory_mb(server)} MB")
    if options.swaps:
        wrong += load(partial(swap, server, port, options.mindir, served_path, options.swaps))
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return int(wrong > 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("mindir", type=Path)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--swaps", type=int, default=3)
    parser.add_argument("--batch_size", type=int, default=8, help="more makes each swap slower")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as folder:
        served = Path(folder) / "model.mindir"
        for suffix in (".mindir", ".json"):
            shutil.copyfile(options.mindir.with_suffix(suffix), served.with_suffix(suffix))
        line = [sys.executable, "-m", "fairtell", "serve", served, "--port", "0", "--access_log", "false"]
        line += ["--batch_size", str(options.batch_size)]
        with subprocess.Popen(
            line, env=os.environ | {"PYTHONPATH": SOURCE}, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                return measure(server, served, options)
            finally:
                server.terminate()


if __name__ == "__main__":
    sys.exit(main())
