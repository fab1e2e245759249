"""Each fault is caused for real."""

import json
import resource
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from mindspore import load_checkpoint
from tiny import FIXTURES, command, eager, flags, open_to_others, tiny_but, tiny_config
from training import commands

from fairtell.cli import main
from fairtell.config import make_config
from fairtell.debiasing.game import Game
from fairtell.errors import FairtellError
from fairtell.storage import checkpoint
from fairtell.storage.run_folder import claimed
from fairtell.storage.runs import open_run
from fairtell.training import run_train, trainer

QUICK = {"model": "mf", "config_path": "plain", "batch_size": 128, "endure_times": 10**6}
ON_SAMPLE = [*commands.QUICK, "--sample_reviews", 200]


def stored(folder, name):
    return checkpoint.load(folder / name, json.loads((folder / "run.json").read_text())["id"])


def refusal(capsys, *words):
    capsys.readouterr()
    assert main([*map(str, words)]) == 1
    *notes, line = capsys.readouterr().err.splitlines()
    assert line.startswith("fairtell: error: ")
    assert all(note.startswith("The split is small") or "prepared already" in note for note in notes)
    return line


KILLED_IN_EPOCH_2 = """
import os, sys
from fairtell.cli import main
from fairtell.debiasing.game import Game
play, folder = Game.play, sys.argv[3]
def killed(*arguments):
    if os.path.exists(folder + "/last.ckpt"):
        play(*arguments)
        os.kill(os.getpid(), 9)
    return play(*arguments)
Game.play = killed
main(sys.argv[1:])
"""


def test_a_killed_run_resumed_in_another_process_equals_an_unbroken_one(
    nete_run, nete_cells, training_flags, tmp_path, monkeypatch
):
    """Which also shows that one seed gives one result."""
    for name, cells in nete_cells.items():  # they hold epoch 2's state, so all of epoch 1's must be restored
        monkeypatch.setattr(trainer, name, lambda *_, cells=cells: cells)
    words = ["train", "--output_path", str(tmp_path), *training_flags, "--logged_rows", "0"]
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_EPOCH_2, *words], env=command()[1])
    assert killed.returncode == -signal.SIGKILL
    assert [stored(tmp_path, "last.ckpt")[1][key] for key in ("epoch", "step")] == [2, 0]
    assert main(words) == 1
    assert main(["train", "--output_path", str(tmp_path), "--resume", "true"]) == 0
    for name in ("best.ckpt", "last.ckpt"):
        resumed, unbroken = stored(tmp_path, name)[0], stored(nete_run, name)[0]
        assert list(resumed) == list(unbroken)
        assert all(np.array_equal(resumed[key], unbroken[key]) for key in unbroken)
    assert {key.split(".")[0] for key in resumed} >= {"min_step", "max_step", "adversary"}
    (first, second), whole = (
        [row | {"seconds": 0} for row in stored(f, "last.ckpt")[1]["history"]] for f in (tmp_path, nete_run)
    )
    assert [
        first | {"valid": whole[0]["valid"] | first["valid"]},
        second,
    ] == whole  # less the first's sentences


def test_sigterm_kill_9_and_a_full_disk_each_leave_checkpoints_that_load(tmp_path, capsys):
    words = [
        "train",
        "--output_path",
        tmp_path,
        "--resume",
        "true",
        *flags(**tiny_but("rnn_dim") | QUICK, epochs=10**6),
    ]

    def epochs():
        path = tmp_path / "history.jsonl"
        return len(path.read_text().splitlines()) if path.exists() else 0

    def stop_with(number, when):
        line, environment = command(*words)
        with subprocess.Popen(line, env=environment, stderr=subprocess.DEVNULL) as process:
            deadline = time.monotonic() + 200
            while not when() and process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.001)
            process.send_signal(number)
        return process.returncode

    assert stop_with(signal.SIGTERM, lambda: epochs() > 1) == 143
    reached = stored(tmp_path, "last.ckpt")[1]["epoch"]
    assert reached == epochs() + 1

    def is_saving():
        try:
            return epochs() > reached and any(tmp_path.glob(".partial-*/last*"))
        except FileNotFoundError:
            return False

    assert stop_with(signal.SIGKILL, is_saving) == -signal.SIGKILL
    assert stored(tmp_path, "last.ckpt")[1]["epoch"] > reached

    before = (tmp_path / "last.ckpt").read_bytes()
    room = len(before) // 2  # the kernel refuses writes past this size, as on a full disk
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        status = main([*map(str, words)])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    errors = capsys.readouterr().err
    assert status == 1 and "Traceback" not in errors
    assert f"cannot write {tmp_path}" in errors.splitlines()[-1]
    assert (tmp_path / "last.ckpt").read_bytes() == before
    assert not list(tmp_path.glob(".partial-*"))
    open_run(tmp_path, make_config()).load_model()


def test_a_nan_loss_stops_with_advice_and_keeps_the_best(tmp_path, monkeypatch):
    play = Game.play

    def diverging(game, batch, lr, max_lr):
        return play(game, batch, 1e30 if (tmp_path / "best.ckpt").exists() else lr, max_lr)

    monkeypatch.setattr(Game, "play", diverging)
    with eager(), pytest.raises(FairtellError, match=r"NaN .* epoch 2.*best.ckpt is intact.*lower --lr"):
        run_train(tiny_config(**QUICK, epochs=3, output_path=str(tmp_path)))
    assert all(np.abs(array).max() < 10 for array in stored(tmp_path, "best.ckpt")[0].values())


def test_a_finished_run_is_replaced_only_on_request(stored_run, capsys):
    before = (stored_run / "best.ckpt").read_bytes()
    (stored_run / "notes.txt").write_text("mine")
    assert "--overwrite true" in refusal(capsys, "train", "--output_path", stored_run)
    assert "nowhere.csv" in refusal(
        capsys, "train", "nowhere.csv", "--output_path", stored_run, "--overwrite", "1"
    )
    assert (stored_run / "best.ckpt").read_bytes() == before
    with eager():
        commands.run("train", "--output_path", stored_run, "--overwrite", "true", *ON_SAMPLE)
    assert "rater.user_bias" in stored(stored_run, "best.ckpt")[0]
    assert (stored_run / "best.ckpt").read_bytes() != before
    assert (stored_run / "notes.txt").read_text() == "mine"


def test_the_files_of_a_replaced_run_keep_their_modes_though_it_is_cut_short(stored_run, monkeypatch):
    shared = {"best.ckpt": 0o640, "run.json": 0o644, "catalog.json": 0o644, "metrics.json": 0o604}
    (stored_run / "metrics.json").write_text("{}")
    for path in (stored_run, *stored_run.rglob("*")):
        path.chmod(0o700 if path.is_dir() else shared.get(path.name, 0o600))
    words = ["train", "--output_path", stored_run]
    with eager():
        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setattr(Game, "play", lambda *_: sys.exit())
            commands.run(*words, "--overwrite", "true", *ON_SAMPLE)
        assert not (stored_run / "best.ckpt").exists()
        commands.run(*words, "--resume", "true")
        commands.run("eval", stored_run)
    assert {name: (stored_run / name).stat().st_mode & 0o777 for name in open_to_others(stored_run)} == shared


@pytest.mark.parametrize("key", ["epochs", "lr"])
def test_fine_tuning_refuses_the_settings_of_epochs(stored_run, tmp_path, capsys, key):
    own = json.loads((stored_run / "run.json").read_text())["config"]["epochs"]
    words = flags(init_ckpt=stored_run, output_path=tmp_path / "fair", fairness="coffee", attribute="group")
    assert f"--{key} has no effect" in refusal(capsys, "train", *words, f"--{key}", own)
    assert not (tmp_path / "fair").exists()


def test_two_trainings_cannot_share_a_folder(tmp_path):
    with claimed(tmp_path), pytest.raises(FairtellError, match="another training"), claimed(tmp_path):
        pass


def test_any_cut_or_flipped_byte_is_refused(stored_run):
    path, (good, _) = stored_run / "best.ckpt", stored(stored_run, "best.ckpt")
    content = path.read_bytes()
    assert set(load_checkpoint(str(path))) > set(good)  # MindSpore alone reads it too
    boundaries = [content.index(name.encode()) - shift for name in list(good)[1::4] for shift in (4, 5)]
    for cut in [0, len(content) - 1, *boundaries]:
        path.write_bytes(content[:cut])
        with pytest.raises(FairtellError, match=r"best.ckpt is cut short or damaged"):
            stored(stored_run, "best.ckpt")
    for position in range(7, len(content), len(content) // 60):
        path.write_bytes(content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :])
        with pytest.raises(FairtellError, match=r"best.ckpt"):
            open_run(stored_run, make_config()).load_model()


def test_a_checkpoint_of_another_run_or_shape_is_refused(stored_run, nete_run, tmp_path, capsys):
    shutil.copy(nete_run / "best.ckpt", stored_run / "other.ckpt")
    assert "other.ckpt belongs to another run" in refusal(capsys, "eval", stored_run / "other.ckpt")
    assert "no run folder" in refusal(capsys, "eval", shutil.copy(nete_run / "best.ckpt", tmp_path))
    assert "--emsize cannot change" in refusal(capsys, "eval", stored_run, "--emsize", 16)
    record = stored_run / "run.json"
    record.write_text(record.read_text().replace('"copy_token": true', '"copy_token": false'))
    assert "--shortlist needs --copy_token" in refusal(capsys, "eval", stored_run, "--shortlist", 9)
    record.write_text(record.read_text().replace('"rnn_dim": 8', '"rnn_dim": 10'))
    assert "best.ckpt does not fit this model" in refusal(capsys, "eval", stored_run)
    record.write_text(record.read_text().replace('"format_version": 1', '"format_version": 99'))
    assert "run.json has format version 99" in refusal(capsys, "eval", stored_run)


def test_changed_data_under_a_run_is_refused(stored_run, tmp_path, capsys):
    resume = ["train", "--output_path", stored_run, "--resume", "true"]
    assert "prepared_v1 is not the data" in refusal(
        capsys, *resume, "--dataset_path", FIXTURES / "prepared_v1"
    )
    test = stored_run / "data" / "test.csv"
    test.write_text(test.read_text().replace("the", "teh", 1))
    assert "test.csv was changed" in refusal(capsys, "eval", stored_run)
    assert "test.csv was changed" in refusal(capsys, *resume)
    shutil.copytree(FIXTURES / "prepared_v1", stored_run / "data", dirs_exist_ok=True)
    assert "data is not the data" in refusal(capsys, "export", stored_run)


def test_no_flag_writes_over_what_is_not_its_own(stored_run, tmp_path, capsys):
    before = {path: path.read_bytes() for path in stored_run.rglob("*") if path.is_file()}
    again = ["train", "--overwrite", "true", "--sample_reviews", 200, "--output_path"]
    assert "--time_column" in refusal(capsys, *again, stored_run, "--propensity", "time")
    assert "would write over" in refusal(capsys, "eval", stored_run, "--generated_file_path", "best.ckpt")
    assert "would write over" in refusal(capsys, "export", stored_run, "--file_name", stored_run / "run")
    assert {path: path.read_bytes() for path in before} == before
    (tmp_path / "metrics.json").write_text("mine")
    assert "metrics.json is not a run's" in refusal(capsys, *again, tmp_path)
    assert (tmp_path / "metrics.json").read_text() == "mine"


def test_a_link_to_a_checkpoint_finds_its_run(stored_run, tmp_path):
    (tmp_path / "latest").symlink_to(stored_run / "last.ckpt")
    run = open_run(tmp_path / "latest", make_config())
    assert (run.folder, run.weights_path.name) == (stored_run, "last.ckpt")
