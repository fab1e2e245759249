"""MindSpore's real GPU plugin on CUDA libraries that do nothing. Every graph is compiled and launched.

No kernel computes anything, so no number is checked. It takes minutes, so it runs only when
FAIRTELL_CUDA_STAND_IN=1. It needs gcc and nm.
"""

import os
import subprocess
import sys

import numpy as np
import pytest
from tiny import ROOT, flags, tiny_but

BUILDER = ROOT / "tests/devices/stand_in_cuda.py"
ON_GPU = flags(gpu_id=0, strict_device=True)
TRAINING = [*flags(**tiny_but("rnn_dim") | {"seq_max_len": 3}, epochs=1, logged_rows=0), *ON_GPU]

pytestmark = [
    pytest.mark.skipif(not os.environ.get("FAIRTELL_CUDA_STAND_IN"), reason="needs FAIRTELL_CUDA_STAND_IN=1"),
    pytest.mark.parametrize("model", ["nete", "peter"]),
]


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    return subprocess.check_output([sys.executable, BUILDER, tmp_path_factory.mktemp("cuda")], text=True)


@pytest.fixture
def python(exports, tmp_path):
    def run(*words):
        done = subprocess.run(
            ["bash", "-c", f'{exports}exec "$@"', "-", sys.executable, *words],
            env=os.environ | {"PYTHONPATH": f"{ROOT / 'src'}:{ROOT / 'tests'}"},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert "on GPU" in done.stderr, done.stderr
        return done

    return run


def test_one_card_trains_evaluates_and_exports(python, model, tmp_path):
    done = python(__file__, model)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "run/generated.txt").exists() and (tmp_path / "run/model.mindir").exists()


def test_two_cards_train(python, model):
    done = python("-m", "fairtell", "distribute", "2", "--model", model, "--output_path", "run", *TRAINING)
    assert "Epoch 1/1, step 24 of 24" in done.stderr, done.stderr
    # The validation loss is whatever was in memory, and need not be finite.
    assert done.returncode == 0 or "the loss became NaN or infinite" in done.stderr, done.stderr


def on_one_card(model):
    from tiny import make_config, start

    start(make_config(device_target="GPU", strict_device=True))
    from fairtell.cli import main
    from fairtell.models import inference

    # The graph runs, but what it returns is whatever was in memory, which need not be a word's number.
    launch = inference.call
    inference.call = lambda *given: tuple(map(np.ones_like, launch(*given)))
    rate = inference.call_rater
    inference.call_rater = lambda *given: np.ones_like(rate(*given))
    assert main(["train", "--model", model, "--output_path", "run", *TRAINING]) == 0
    assert main(["eval", "run", *ON_GPU]) == 0
    assert main(["export", "run", *ON_GPU]) == 0


if __name__ == "__main__":
    on_one_card(sys.argv[1])
