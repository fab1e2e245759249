"""What a training tells its user on the way."""

import re
import shutil

import pytest
from tiny import tiny_config

from fairtell.config import make_config
from fairtell.debiasing.game import Game
from fairtell.errors import FairtellError
from fairtell.training import progress, run_train
from fairtell.training.progress import runaway_warning

QUICK = {"model": "mf", "config_path": "plain", "batch_size": 256, "endure_times": 9}


def test_a_log_file_says_that_it_compiles_and_then_how_fast_it_goes(nete_run):
    log = (nete_run / "train.log").read_text()
    assert re.search(
        r"Compiling the training step.*step \d+ of \d+: [\d,]+ rows/s.*Compiling the decoder", log, re.S
    )


def test_the_rate_leaves_out_compiling_and_comes_every_half_minute(monkeypatch, said):
    clock = iter([0, *range(100, 300)])
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    meter = progress.Pace()
    with meter.begin("Epoch 1/1", 100, 0):
        for step in range(1, 101):
            meter.step(step, 128, 0.5)
    assert said.messages[1:] == [f"Epoch 1/1, step {n} of 100: 128 rows/s, loss 0.5" for n in (6, 36, 66, 96)]


def test_a_runaway_is_judged_from_the_first_weighted_epoch():
    losses = [(3, 1), (2.7e5, 602), (2.1e6, 1.9e4), (1.5e7, 7.2e5)]
    history = [
        {"epoch": n, "train": {"text_loss": t, "rating_loss": r}} for n, (t, r) in enumerate(losses, 1)
    ]
    *calm, warning, later = (
        runaway_warning(history[:n], make_config(weight_from_epoch=2)) for n in (1, 2, 3, 4)
    )
    assert not any([*calm, later])
    assert "32 times" in warning


@pytest.mark.parametrize(
    ("settings", "cure"),
    [
        ({"config_path": "released"}, f"--max_lr {make_config(config_path='released_stable').max_lr},"),
        ({"config_path": "released_stable"}, "--adversary_bound 0.5"),
        ({"max_lr": 0.001}, "a lower --adversary_bound"),
        ({"debias": "ips"}, "a lower --weight_power or --lr"),
        ({"debias": "none"}, "a lower --lr"),
    ],
)
def test_the_cure_for_a_runaway_is_a_change_of_the_runs_settings(settings, cure):
    history = [{"epoch": n, "train": {"text_loss": 20.0**n, "rating_loss": 1}} for n in (1, 2)]
    assert f"Train again with {cure}" in runaway_warning(history, make_config(**settings))


def test_train_says_once_that_the_loss_runs_away(eager, tmp_path, monkeypatch, said):
    play = Game.play

    def growing(*arguments):
        report = play(*arguments)
        return report | {
            "rating_loss": report["rating_loss"] * (100 if (tmp_path / "last.ckpt").exists() else 1)
        }

    monkeypatch.setattr(Game, "play", growing)
    run_train(tiny_config(**QUICK, epochs=3, output_path=tmp_path))
    assert said.text.count("running away") == 1


def test_deleting_the_folder_ends_the_training_in_an_error(eager, tmp_path, monkeypatch, said):
    play, folder = Game.play, tmp_path / "run"

    def deleting(*arguments):
        if (folder / "last.ckpt").exists():
            shutil.rmtree(folder)
        return play(*arguments)

    monkeypatch.setattr(Game, "play", deleting)
    with pytest.raises(FairtellError, match="run was deleted or moved"):
        run_train(tiny_config(**QUICK, epochs=3, output_path=folder))
    assert "Saved" not in said.text and not folder.exists()
