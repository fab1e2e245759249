"""`fairtell serve` against the bare graph call, and then under load.

    python benchmarks/serve_load.py model.mindir [--clients 32] [--seconds 60]

It starts its own server on loopback, and fails if any reply is an error or belongs to another request.
"""

import argparse
import http.client
import json
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
import psutil  # comes with MindSpore

SOURCE = str(Path(__file__).resolve().parents[1] / "src")
sys.path.insert(0, SOURCE)

from fairtell.config import make_config  # noqa: E402
from fairtell.devices.runtime import start  # noqa: E402

POOL, LONE_CALLS, SAMPLES = 512, 200, 6


def post(connection, route, body):
    connection.request("POST", route, json.dumps(body).encode(), {"content-type": "application/json"})
    reply = connection.getresponse()
    return reply.status, json.loads(reply.read())


def lone_request(port, answerer, row):
    """Median milliseconds. The two take turns, so that both meet the same noise."""
    run_graph, calls = answerer.run_graph, []
    answerer.run_graph = lambda *inputs: calls.append(inputs) or run_graph(*inputs)
    answerer.explain([answerer.reader.row(row)])
    connection, bare, served = http.client.HTTPConnection("127.0.0.1", port), [], []
    for _ in range(LONE_CALLS):
        for times, work in (
            (bare, lambda: run_graph(*calls[0])),
            (served, lambda: post(connection, "/explain", row)),
        ):
            began = time.perf_counter()
            work()
            times.append(1000 * (time.perf_counter() - began))
    return median(bare), median(served)


def verdict(got, expected):
    if any(got[key] != expected[key] for key in ("user", "item", "feature")):
        return "swapped"
    if abs(got["rating"] - expected["rating"]) > 1e-3:
        return "swapped"
    # Rounding changes with the batch size, and may tip a near tie between two words.
    return "right" if got["explanation"] == expected["explanation"] else "reworded"


def client(port, seed, rows, expected, until):
    """Mostly single pairs; a list of up to 20 every fifth time, to vary the batch size."""
    rng, counts, times = random.Random(seed), Counter(), []
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    while (began := time.perf_counter()) < until:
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


def measure(server, options):
    config = start(make_config(mindir=options.mindir))
    from fairtell.serving.loading import load_answerer

    answerer, rng = load_answerer(config), random.Random(0)
    names = {
        "user": answerer.catalog.users,
        "item": answerer.catalog.items,
        "feature": answerer.catalog.features,
    }
    rows = [{key: rng.choice(values) for key, values in names.items()} for _ in range(POOL)]
    expected = answerer.explain([answerer.reader.row(row) for row in rows])
    address = re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())
    if not address:
        sys.exit("the server did not start")
    port = int(address[1])

    bare, served = lone_request(port, answerer, rows[0])
    print(f"one request: {served:.1f} ms served, {bare:.1f} ms bare, {served / bare:.2f} times")

    process, until = psutil.Process(server.pid), time.perf_counter() + options.seconds
    memory = [process.memory_info().rss >> 20]
    with ThreadPoolExecutor(options.clients) as pool:
        running = [pool.submit(client, port, seed, rows, expected, until) for seed in range(options.clients)]
        for _ in range(SAMPLES):
            time.sleep(options.seconds / SAMPLES)
            memory.append(process.memory_info().rss >> 20)
    counts = sum((future.result()[0] for future in running), Counter())
    times = [value for future in running for value in future.result()[1]]
    print(
        f"{options.clients} clients for {options.seconds:g} s: "
        f"{len(times) / options.seconds:.0f} requests/s, "
        f"{(counts.total() - counts['errors']) / options.seconds:.0f} sentences/s, "
        f"median {median(times):.0f} ms, 99th percentile {np.percentile(times, 99):.0f} ms"
    )
    print(", ".join(f"{counts[name]} {name}" for name in ("right", "reworded", "swapped", "errors")))
    print(f"server memory in MB, every {options.seconds / SAMPLES:g} s:", *memory)
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return int(counts["swapped"] + counts["errors"] > 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("mindir")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    line = [sys.executable, "-m", "fairtell", "serve", "--mindir", options.mindir, "--port", "0"]
    with subprocess.Popen(
        line, env=os.environ | {"PYTHONPATH": SOURCE}, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            return measure(server, options)
        finally:
            server.terminate()


if __name__ == "__main__":
    sys.exit(main())
