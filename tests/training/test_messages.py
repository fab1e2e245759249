"""What a training tells its user on the way."""

import re
import shutil
import subprocess
import sys

import pytest
from tiny import tiny_config

from fairtell.config import make_config
from fairtell.debiasing.game import Game
from fairtell.errors import FairtellError
from fairtell.storage import runs
from fairtell.training import progress, run_train
from fairtell.training.progress import runaway_warning

QUICK = {"model": "mf", "config_path": "plain", "batch_size": 256, "endure_times": 9, "grounding": "none"}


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


def test_a_runaway_is_judged_from_the_first_epoch():
    losses = [(2.7e5, 602), (2.1e6, 1.9e4), (1.5e7, 7.2e5)]
    history = [
        {"epoch": n, "train": {"text_loss": t, "rating_loss": r}} for n, (t, r) in enumerate(losses, 1)
    ]
    calm, warning, later = (runaway_warning(history[:n], make_config()) for n in (1, 2, 3))
    assert calm is later is None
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


def test_the_log_names_the_model_and_the_record_its_commit(nete_run):
    log = (nete_run / "train.log").read_text()
    assert "The model is fairtell's own recipe, but with --emsize 8" in log and "exact port" not in log
    assert runs.read_record(nete_run)["commit"] == runs.source_commit()


@pytest.mark.skipif(not shutil.which("git"), reason="there is no git on PATH")
def test_the_commit_is_that_of_our_own_checkout(tmp_path, monkeypatch):
    def git(*words):
        line = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
        return subprocess.check_output([*line, *words], cwd=tmp_path, text=True).strip()

    (tmp_path / "code.py").write_text("1")
    for words in (["init"], ["add", "."], ["commit", "-m", "first"], ["tag", "-m", "v1", "v1"]):
        git(*words)
    monkeypatch.setattr(runs, "HOME", tmp_path)
    assert runs.source_commit() == git("rev-parse", "HEAD")
    (tmp_path / "code.py").write_text("22")
    assert runs.source_commit() == git("rev-parse", "HEAD") + "-dirty"
    (tmp_path / "installed").mkdir()
    monkeypatch.setattr(runs, "HOME", tmp_path / "installed")
    assert runs.source_commit() is None


def test_tensorboard_reads_the_curves_of_a_resumed_run_and_not_of_a_replaced_one(eager, tmp_path):
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    settings = QUICK | {"output_path": tmp_path, "tensorboard": True, "batch_size": 40}
    run_train(tiny_config(**settings, epochs=1))
    run_train(tiny_config(**settings, epochs=2, resume=True))
    board, history = reader.EventAccumulator(str(tmp_path)).Reload(), runs.read_run(tmp_path).history()
    assert [point.step for point in board.Scalars("valid/mae")] == [1, 2]
    assert [point.value for point in board.Scalars("valid/mae")] == pytest.approx(
        [epoch["valid"]["mae"] for epoch in history]
    )
    assert board.Scalars("step/loss")[0].step == 10
    assert [path.stat().st_mode & 0o077 for path in tmp_path.glob("events.*")] == [0, 0]
    run_train(tiny_config(**QUICK, output_path=tmp_path, epochs=1, overwrite=True))
    assert not list(tmp_path.glob("events.*"))


def test_tensorboard_needs_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard.compat.proto.event_pb2", None)
    with pytest.raises(FairtellError, match="needs the tensorboard extra"):
        run_train(tiny_config(tensorboard=True, output_path=tmp_path / "run"))
    assert not (tmp_path / "run").exists()
