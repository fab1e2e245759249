"""Commands in this process, on models too small to be worth compiling."""

from unittest import mock

import mindspore
from tiny import flags, tiny_but

from fairtell.cli import main

SIZES = tiny_but("sample_reviews", "rnn_dim") | {"batch_size": 512}
QUICK = flags(**SIZES, model="mf", config_path="plain", all_ratings=True, epochs=1)


def run(*words):
    """Every command asks for graph mode, which would undo `eager`."""
    with mock.patch.object(mindspore, "GRAPH_MODE", mindspore.PYNATIVE_MODE):
        assert main([*map(str, words)]) == 0
