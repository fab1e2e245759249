"""Models and data small enough to build in a moment."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from fairtell.config import make_config
from fairtell.data.catalog import build_catalog
from fairtell.data.preparing import obtain
from fairtell.devices.runtime import start

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
# Compiling takes most of a test's time, and grows with seq_max_len.
TINY = {
    "sample_reviews": 200,
    "seq_max_len": 4,
    "emsize": 8,
    "id_emsize": 4,
    "rnn_dim": 8,
    "hidden_size": 6,
    "nlayers": 1,
    "batch_size": 16,
}
TINY_PETER = {"peter_layers": 1, "peter_ffn": 12}  # as flags, they are refused for another model


def tiny_config(**overrides):
    return make_config(**TINY | TINY_PETER | overrides)


def tiny_but(*idle):
    """A command refuses a flag that its model or its data has no use for."""
    return {key: value for key, value in TINY.items() if key not in idle}


def flags(**settings):
    return [word for key, value in settings.items() for word in (f"--{key}", str(value))]


def command(*words):
    """A `fairtell` command line for a process of its own, and its environment."""
    return [sys.executable, "-m", "fairtell", *map(str, words)], os.environ | {
        "PYTHONPATH": str(ROOT / "src")
    }


def fairtell(*words, **options):
    line, environment = command(*words)
    return subprocess.run(line, env=environment, capture_output=True, text=True, timeout=300, **options)


def open_to_others(folder):
    paths = [folder, *folder.rglob("*")]
    assert len(paths) > 1
    return [path.name for path in paths if path.stat().st_mode & 0o077]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@cache
def tiny_data(seq_max_len=TINY["seq_max_len"]):
    return obtain(tiny_config(seq_max_len=seq_max_len))


@contextmanager
def eager():
    """Run cells without compiling them. Graph mode is covered by the tests that train."""
    start(make_config())
    from fairtell.models.inference import uncompiled

    with uncompiled():
        yield


def tiny_game(**overrides):
    """A game on the tiny sample, with its first batch."""
    from fairtell.debiasing.setup import set_up

    config = tiny_config(**overrides)
    data = tiny_data(config.seq_max_len)
    catalog = build_catalog(data, config)
    game, batches, _ = set_up(data, catalog, config)
    batch = batches.collate(batches.plan(1)[0], 1, 0)
    return SimpleNamespace(
        game=game, model=game.model, config=config, catalog=catalog, data=data, batches=batches, batch=batch
    )
