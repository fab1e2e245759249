import json
import shutil
import signal
from dataclasses import asdict

import numpy as np
import pytest
from mindspore import Tensor, nn
from tiny import eager, tiny_game

from fairtell.cli import main
from fairtell.config import make_config
from fairtell.data.batches import to_tensors
from fairtell.data.encoding import encode
from fairtell.data.prepared import load_prepared
from fairtell.data.removed import Removed
from fairtell.debiasing.step import MINIMISE, Adam, GroupStep
from fairtell.devices.runtime import start
from fairtell.errors import FairtellError, Interrupted
from fairtell.fairness.attributes import find_attributes
from fairtell.fairness.fine_tuning import Tuning
from fairtell.fairness.games import FineTuningGame
from fairtell.fairness.quality import Quality, QualityError
from fairtell.fairness.removal import RemovalGame, WithRemoval, centre_groups
from fairtell.models.inference import HeldOut
from fairtell.storage import checkpoint
from fairtell.storage.run_folder import output_folder
from fairtell.storage.runs import new_run, read_record
from fairtell.training import run_train, stages
from fairtell.training.stages import open_source, starting_weights
from fairtell.training.trainer import Trainer, Validator


def weights(folder, name="last.ckpt"):
    return checkpoint.load(folder / name, read_record(folder)["id"])[0]


def checks(folder):
    return [json.loads(line) for line in (folder / "fine_tuning.jsonl").read_text().splitlines()]


def assert_same(first, second):
    for name in ("best.ckpt", "last.ckpt"):
        np.testing.assert_equal(weights(first, name), weights(second, name))


def on_call(monkeypatch, owner, method, number, act):
    """Do something just before a method's nth call."""
    real, calls = getattr(owner, method), []

    def wrapped(*arguments):
        calls.append(1)
        if len(calls) == number:
            act()
        return real(*arguments)

    monkeypatch.setattr(owner, method, wrapped)


def test_fine_tuning_moves_the_text_and_leaves_the_ratings(coffee_run):
    before, after = weights(coffee_run, "pretrained.ckpt"), weights(coffee_run)
    moved = {name for name in before if not np.array_equal(before[name], after[name])}
    assert {"attributes.table", "backbone.users", "backbone.words.embedding"} <= moved
    assert not any(name.startswith(("rater.", "z1.")) for name in moved)
    assert [check["step"] for check in checks(coffee_run)] == [0, 20, 40, 60, 80]
    assert read_record(coffee_run)["finished"]


def test_one_pretraining_serves_another_run_with_its_adversary_and_discriminators(
    train, coffee_run, coffee_flags, tmp_path, monkeypatch
):
    seen, play = [], FineTuningGame.play

    def up_to_the_second_check(game, *arguments):
        seen.append(None if seen else checkpoint.snapshot(game.opponents()))
        if len(seen) > 20:
            raise KeyboardInterrupt
        return play(game, *arguments)

    monkeypatch.setattr(FineTuningGame, "play", up_to_the_second_check)
    settings = {key: value for key, value in coffee_flags.items() if key != "epochs"}
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, init_ckpt=coffee_run / "pretrained.ckpt", **settings)
    pretrained = weights(coffee_run, "pretrained.ckpt")
    assert {name.split(".")[0] for name in seen[0]} == {"adversary", "discriminator0", "discriminator1"}
    np.testing.assert_equal(seen[0], {name: pretrained[name] for name in seen[0]})
    again, first = ([check | {"seconds": 0} for check in checks(run)] for run in (tmp_path, coffee_run))
    assert again == first[:2]


def test_a_run_stopped_in_and_between_both_stages_ends_the_same(
    train, coffee_run, coffee_flags, tmp_path, monkeypatch
):
    def ctrl_c():
        signal.raise_signal(signal.SIGINT)

    def fail():
        raise QualityError("--quality mine:score returned nan")

    on_call(monkeypatch, RemovalGame, "play", 2, ctrl_c)
    on_call(monkeypatch, Validator, "sentences", 8, ctrl_c)
    on_call(monkeypatch, FineTuningGame, "play", 1, ctrl_c)
    with pytest.raises(Interrupted, match="epoch 1, step 2"):
        train(tmp_path, **coffee_flags)
    for where in ("epoch 9, step 0", "step 1 of fine-tuning"):
        with pytest.raises(Interrupted, match=where):
            train(tmp_path, resume=True)
    on_call(monkeypatch, Quality, "__call__", 5, fail)
    with pytest.raises(FairtellError, match=r"returned nan\. The run is saved"):
        train(tmp_path, resume=True)
    assert not read_record(tmp_path)["finished"]
    with pytest.raises(FairtellError, match="--epochs cannot change"):
        train(tmp_path, resume=True, epochs=12)
    assert_same(train(tmp_path, resume=True), coffee_run)


def test_a_new_run_keeps_its_sources_fine_tuning_settings_but_not_its_steps(coffee_run):
    call = make_config(init_ckpt=coffee_run / "pretrained.ckpt", raise_share=0.9)
    config = open_source(call).config
    assert (config.fairness_reg, config.raise_share, config.fairness_steps) == (10, 0.9, None)
    assert output_folder(call).name == f"{coffee_run.name}-tuned"


def test_the_gap_closes_upwards_and_the_best_check_is_kept(coffee_run):
    found = checks(coffee_run)
    before, kept = found[0], Tuning(80, checks=found).best
    assert before["ddp"] > 0.3
    for check in (kept, found[-1]):
        assert check["ddp"] < 0.7 * before["ddp"]  # `style` has no gap, and adds its noise to both
        assert check["ind_cf_above_floor"] < before["ind_cf_above_floor"] / 2
    assert max(check["lowest_mean_quality"] for check in found) > before["lowest_mean_quality"] + 0.1
    best, last = (weights(coffee_run, name)["attributes.table"] for name in ("best.ckpt", "last.ckpt"))
    assert np.array_equal(best, last) == (kept is found[-1])


@pytest.mark.parametrize(("last", "kept"), [(1.05, 2), (1.15, 1), (0.5, 2)])
def test_an_earlier_step_is_kept_only_if_it_wins_by_more_than_noise(last, kept):
    found = [{"step": step, "criterion": x, "margin": 0.1} for step, x in enumerate((1.02, 1.0, last))]
    assert Tuning(2, checks=found).best["step"] == kept


@pytest.mark.parametrize("settings", [{}, {"model": "peter", "debias": "none", "sentiment_source": "none"}])
def test_an_attribute_input_is_added_to_a_trained_model_with_no_effect(settings, tmp_path):
    def text_losses(tiny):
        rows = encode(tiny.data.valid[:8], tiny.catalog, 2)
        return HeldOut(tiny.model, rows, tiny.catalog, tiny.config)()[1]

    with eager():
        old = tiny_game(seq_max_len=2, **settings)
        new = tiny_game(seq_max_len=2, seed=5, fairness="coffee", attribute="group", **settings)
        source, run = (new_run(tmp_path, one.config, one.catalog, one.data) for one in (old, new))
        checkpoint.save(source.weights_path, checkpoint.snapshot(old.model.named_weights()), source.id)
        checkpoint.start_from(new.game, starting_weights(source, run), tmp_path)
        assert text_losses(new) == pytest.approx(text_losses(old), rel=1e-5)


class NoLoss(nn.Cell):
    reports = ("owners",)

    def construct(self, batch):
        return 0.0, {"owners": batch["discriminator0"]}


def play_removal(tiny, group, steps):
    users, batches = tiny.model.backbone.users, tiny.batches
    game = RemovalGame(
        tiny.model, tiny.config, tiny.catalog, tiny.game.weighted.weights, batches.widths, attributes=[group]
    )
    removal = GroupStep(WithRemoval(NoLoss(), game.discriminators, 1.0), Adam([users]), MINIMISE)
    owners = to_tensors(game.discriminators.owners(np.random.default_rng(0)))
    for _ in range(steps):
        game.guess_step.take(0.01, owners)
        removal.take(0.005, owners)


def test_the_adversary_wears_away_a_planted_trace():
    start(make_config())
    tiny = tiny_game(attribute="group", debias="none", seq_max_len=2)
    (group,) = find_attributes(tiny.data, tiny.config)
    users, sides = tiny.model.backbone.users, group.catalog_groups(tiny.catalog)

    def distance():
        vectors = users.asnumpy()[:-1]
        return np.linalg.norm(vectors[sides == 0].mean(0) - vectors[sides == 1].mean(0))

    users.set_data(Tensor(users.asnumpy() + np.append(0.2 * sides, 0)[:, None].astype(np.float32)))
    planted = distance()
    play_removal(tiny, group, 100)
    assert distance() < planted / 3
    centre_groups(tiny.model, group, tiny.catalog)
    assert distance() < 1e-6


@pytest.mark.parametrize("method", ["adversarial", "balanced"])
def test_each_baseline_makes_its_one_change(raw_run, tmp_path, monkeypatch, method):
    made = []
    monkeypatch.setattr(Trainer, "fit", lambda self, more_follows: made.append(self))
    monkeypatch.setattr(stages, "make_ready", lambda run, data: None)
    monkeypatch.setattr(Trainer, "_validate", lambda self: {"mse": 1.0})
    (tmp_path / "mine.py").write_text("def score(text):\n    return ['the' in s.split() for s in text]\n")
    settings = {"fairness": method, "attribute": "group", "quality": f"{tmp_path / 'mine.py'}:score"}
    run_train(make_config(init_ckpt=raw_run, output_path=tmp_path / "run", **settings))
    (trainer,) = made
    assert not trainer.model.has_attributes
    assert isinstance(trainer.game, RemovalGame) == (method == "adversarial")
    start = weights(raw_run, "best.ckpt")
    np.testing.assert_equal({name: trainer.best[name] for name in start}, start)
    rows = trainer.run.load_data().train
    group = trainer.run.catalog.user_ids(rows["user"][rows["group"] == "a"])
    examples = trainer.batches.examples
    named = (examples["tokens"] == trainer.run.catalog.word_ids(["the"])).any(1)
    is_a = np.isin(examples["user"], group)
    assert (abs(named[is_a].mean() - named[~is_a].mean()) < 0.02) == (method == "balanced")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"attribute": ""}, "needs --attribute"),
        ({"model": "mf"}, "does not write"),
        ({"quality": "math:sqrt"}, "raised TypeError"),
        ({"fairness_samples": 1}, "at least 2"),
        ({"fairness_steps": 2.5}, "whole number"),
        ({"init_ckpt": "nowhere"}, "--init_ckpt nowhere does not exist"),
    ],
)
def test_bad_settings_leave_no_folder(train, coffee_flags, tmp_path, settings, message):
    with pytest.raises(FairtellError, match=message):
        train(tmp_path / "run", **coffee_flags | settings)
    assert not (tmp_path / "run").exists()


def test_a_start_that_does_not_fit_is_refused(train, coffee_run, tmp_path):
    for folder, settings, message in [
        (tmp_path, {"attribute": "style"}, "reads the attribute group, style"),
        (tmp_path, {"emsize": 16}, "--emsize cannot change"),
        (coffee_run, {"overwrite": True}, "would be replaced"),
    ]:
        with pytest.raises(FairtellError, match=message):
            train(folder, init_ckpt=coffee_run, **settings)


def test_a_resumed_run_does_not_run_the_code_that_its_folder_names(coffee_run, tmp_path, capsys):
    run = shutil.copytree(coffee_run, tmp_path / "run")
    (tmp_path / "theirs.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    record = read_record(run)
    record["config"]["quality"] = f"{tmp_path / 'theirs.py'}:score"
    (run / "run.json").write_text(json.dumps(record))
    words = ["train", "--output_path", str(run), "--resume", "true"]
    assert main(words) == 1
    assert "Give that flag again" in capsys.readouterr().err and not (tmp_path / "ran").exists()
    assert main([*words, "--quality", record["config"]["quality"]]) == 1
    assert "has no function score" in capsys.readouterr().err


def test_a_start_from_an_older_run_does_not_bring_a_removed_user_back(raw_run, tmp_path, capsys):
    data, cleaned = load_prepared(raw_run / "data"), shutil.copytree(raw_run, tmp_path / "cleaned")
    removed = Removed.of(data).plus({data.train["user"][0]}, data.reviews[:0], {})
    (cleaned / "data/stats.json").write_text(json.dumps(data.stats | {"removed": asdict(removed)}))
    assert main(["train", "--init_ckpt", str(raw_run), "--output_path", str(cleaned), "--overwrite"]) == 1
    assert "holds reviews that were removed" in capsys.readouterr().err and (cleaned / "best.ckpt").exists()
