"""How long the quickstart waits for the compiler: python benchmarks/compiling.py [CHECKOUT ...]

Runs each checkout's own quickstart, this one's by default, and prints one JSON line for each.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Every Python that the script starts imports this first. MindSpore compiles through one method.
STOPWATCH = """
import os, sys, time

def timed(compile):
    def run(executor, cell, *inputs, **options):
        began = time.perf_counter()
        phase, is_new = compile(executor, cell, *inputs, **options)
        if is_new:
            seconds = time.perf_counter() - began
            with open(os.environ["COMPILE_LOG"], "a") as log:
                print(os.path.basename(sys.argv[0]), type(cell).__name__, seconds, file=log)
        return phase, is_new
    return run

def watch(event, details):
    module = event == "import" and sys.modules.get("mindspore.graph.api")
    executor = getattr(module, "_CellGraphExecutor", None)
    if executor and not hasattr(executor, "is_timed"):
        executor.compile, executor.is_timed = timed(executor.compile), True

sys.addaudithook(watch)
"""


def measure(checkout: Path) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as name:
        folder, began = Path(name), time.perf_counter()
        (folder / "sitecustomize.py").write_text(STOPWATCH)
        paths = os.pathsep.join([name, str(checkout / "src")])
        variables = os.environ | {"PYTHONPATH": paths, "COMPILE_LOG": str(folder / "log")}
        script = ["bash", str(checkout / "scripts/quickstart.sh")]
        subprocess.run(script, cwd=folder, env=variables, check=True, stdout=subprocess.DEVNULL)
        whole = time.perf_counter() - began
        graphs = [line.split() for line in (folder / "log").read_text().splitlines()]
    return {
        "checkout": checkout.name,
        "seconds": round(whole),
        "compiling": round(sum(float(seconds) for *_, seconds in graphs), 1),
        "graphs": [f"{command} {cell} {float(seconds):.1f}" for command, cell, seconds in graphs],
    }


if __name__ == "__main__":
    for checkout in sys.argv[1:] or [ROOT]:
        print(json.dumps(measure(Path(checkout).resolve())), flush=True)
