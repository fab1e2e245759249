import re
import shutil
from dataclasses import replace

import pytest
from tiny import ROOT, fairtell

from fairtell.cli import main
from fairtell.cli.commands import COMMANDS
from fairtell.cli.dispatch import parse
from fairtell.config import loading, make_config
from fairtell.config.presets import may_expect_the_release, recipe
from fairtell.config.schema import (
    CALL_KEYS,
    DECODING_KEYS,
    OVERRIDABLE_KEYS,
    SETTINGS,
    SUBJECTS,
    USE_ONLY_KEYS,
)
from fairtell.config.values import convert
from fairtell.errors import FairtellError
from fairtell.files import read_json, write_json
from fairtell.reading.values import listed_ids
from fairtell.storage.runs import read_run

RELEASED = (
    "--nlayers 4 --hidden_size 256 --emsize 200 --emsize_mf 32 --rnn_dim 256 --rating_reg 1 --text_reg 1 "
    "--treat_reg 1 --pui_reg 1 --dropout_prob 0.2 --seq_max_len 15 --mean_rating 3 --alternate_num 1 "
    "--lr 0.001 --max_lr 0.1 --t 1 --protect_num 1e-7 --clip 1.0 --epochs 100 --batch_size 128 --seed 1111 "
    "--endure_times 3 --vocab_size 20000 --generated_file_path generated.txt"
)


def test_every_declared_default_is_valid():
    declared = {key: setting.default for key, setting in SETTINGS.items()}
    assert {key: convert(key, value) for key, value in declared.items()} == declared == make_config().values()


def test_no_key_is_declared_under_two_subjects():
    assert [key for keys in SUBJECTS.values() for key in keys] == list(SETTINGS)


def test_default_config_yaml_is_in_step_with_the_declarations():
    written = (ROOT / "default_config.yaml").read_text(encoding="utf-8")
    assert written == loading.declared_yaml(), "run `python -m fairtell.config > default_config.yaml`"


@pytest.fixture
def default_config(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "HOME", tmp_path)
    loading.defaults.cache_clear()
    yield tmp_path / "default_config.yaml"
    loading.defaults.cache_clear()


def test_an_edited_default_counts_and_a_missing_one_is_the_declared_one(default_config):
    default_config.write_text("lr: 1e-2\n")
    config = make_config()
    assert (config.lr, config.epochs, config.given) == (0.01, SETTINGS["epochs"].default, frozenset())


@pytest.mark.parametrize("line", ["lr: fast", "rl: 1"])
def test_a_wrong_default_names_its_file(default_config, line):
    default_config.write_text(line)
    with pytest.raises(FairtellError, match=r"default_config\.yaml: "):
        make_config()


def test_a_role_brings_the_roles_that_it_implies():
    assert {*DECODING_KEYS, "grounding"} < set(OVERRIDABLE_KEYS) and "grounding" not in DECODING_KEYS
    assert set(USE_ONLY_KEYS) < set(CALL_KEYS)


@pytest.mark.parametrize("preset", ["released", "released_stable", "plain", "paper"])
def test_the_papers_presets_are_not_grounded(preset):
    assert make_config(config_path=preset).grounding == "none"


@pytest.mark.parametrize("model", ["nete", "peter"])
def test_the_stable_preset_is_the_release_with_one_flag_changed(model):
    stable = parse("train", ["--config_path", "released_stable", "--model", model])
    flagged = parse("train", ["--config_path", "released", "--max_lr", "0.001", "--model", model])
    assert replace(stable, config_path=flagged.config_path) == flagged


def test_the_released_preset_has_the_releases_defaults():
    preset = ["--config_path", str(ROOT / "configs" / "released.yaml")]
    assert parse("train", preset + RELEASED.split()) == parse("train", preset)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--cuda False", {"device_target": "CPU"}),
        ("--cuda --gpu_id 2", {"device_target": "GPU", "device_id": 2}),
        ("--gpu_id 2", {"device_target": "GPU", "device_id": 2}),
        ("--cuda false --gpu_id 2", {"device_target": "CPU"}),
        ("--gpu_id 2 --device_target Ascend", {"device_target": "Ascend", "device_id": 2}),
        ("--user -5 --item -a7 --feature=--x", {"user": "-5", "item": "-a7", "feature": "--x"}),
        ("--sample-reviews 1e5 --lr 1 --lr .5", {"sample_reviews": 100_000, "lr": 0.5}),
        ("--weight_power auto --resume YES", {"weight_power": None, "resume": True}),
        ("--weight_power 0", {"weight_power": 0}),
        ("--model my.nets:Net", {"model": "my.nets:Net"}),
        ("--model ../My-nets.py:Net", {"model": "../My-nets.py:Net"}),
        ("--device cuda:1", {"device_target": "GPU", "device_id": 1}),
        ("--device_target ASCEND", {"device_target": "Ascend"}),
        ("--dataset trip --checkpoint out", {"dataset_path": "dataset/trip", "output_path": "out"}),
        ("--ckpt_file a --model_path b", {"ckpt": "b"}),
        ("--lr=1e-3 --copy_token false --resume", {"lr": 0.001, "copy_token": False, "resume": True}),
        ("--user 007", {"user": "007"}),
        ("--mean_rating -1", {"mean_rating": -1}),
        ("reviews.csv --epochs 2", {"dataset_path": "reviews.csv", "epochs": 2}),
    ],
)
def test_flags(words, expected):
    config = parse("explain" if {"user", "ckpt"} & set(expected) else "train", words.split())
    assert {key: getattr(config, key) for key in expected} == expected


def test_the_releases_checkpoint_flag_is_written_by_train_and_read_by_eval():
    train, evaluate = (parse(name, ["--checkpoint", "run"]) for name in ("train", "eval"))
    assert (train.output_path, train.ckpt, evaluate.output_path, evaluate.ckpt) == ("run", "", "", "run")


@pytest.mark.parametrize("name", ["eval", "export", "audit", "update"])
@pytest.mark.parametrize("flag", ["--ckpt", "--checkpoint"])
def test_the_run_folder_may_also_be_the_output(name, flag):
    config = parse(name, ["--output_path", "run", flag, "run"])
    assert (config.ckpt, config.output_path) == ("run", "run")


def test_a_config_file_in_another_encoding_gets_advice(tmp_path):
    (tmp_path / "mine.yaml").write_text("# café\nlr: 1\n", encoding="cp1252")
    with pytest.raises(FairtellError, match=r"at byte 5\. Save it as UTF-8"):
        make_config(config_path=str(tmp_path / "mine.yaml"))


def test_a_file_names_the_same_ids_as_flags_do(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text('remove_users: [007, 1.10, no, "Smith, J"]\nremove_reviews: 12:34\nitems_path: null\n')
    config = parse("update", ["--config_path", str(path)])
    assert listed_ids(config.remove_users) == ["007", "1.10", "no", "Smith, J"]
    assert (config.remove_reviews, config.items_path) == ("12:34", "")


def test_a_list_that_a_file_gives_twice_is_refused(tmp_path, capsys):
    (tmp_path / "mine.yaml").write_text("remove_users: ann\nremove_users: bob\n")
    assert main(["update", "--config_path", str(tmp_path / "mine.yaml")]) == 1
    assert "remove_users is given twice" in capsys.readouterr().err


def test_a_saved_copy_of_an_earlier_default_config_still_loads(tmp_path):
    (tmp_path / "mine.yaml").write_text("propensity_shrink: 0.0\nweight_from_epoch: 1\nlr: 0.5\n")
    assert make_config(config_path=str(tmp_path / "mine.yaml")).lr == 0.5


def test_a_run_that_used_a_retired_setting_opens_and_keeps_its_record(tmp_path, caplog):
    folder = shutil.copytree(ROOT / "tests" / "fixtures" / "run_v5", tmp_path / "run")
    usual, record = read_run(folder), read_json(folder / "run.json")
    assert not caplog.text
    record["config"]["weight_from_epoch"] = 3
    write_json(folder / "run.json", record)
    run = read_run(folder)
    assert (run.config, run.model_id()) == (usual.config, usual.model_id())
    assert "--weight_from_epoch 3, which is retired" in caplog.text
    run.update()
    assert read_json(folder / "run.json") == record


def test_the_seed_moves_the_split_only_for_prepare():
    assert [parse(name, ["--seed", "7"]).split_seed for name in ("prepare", "train")] == [7, 1111]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_flags_win_over_a_file_which_wins_over_its_preset(tmp_path, encoding):
    path = tmp_path / "mine.yaml"
    path.write_text("# café\r\nextends: plain\r\nlr: 1e-2\r\nepochs: 3\r\n", encoding=encoding)
    config = make_config(config_path=str(path), epochs=4, model="peter")
    assert (config.lr, config.epochs, config.emsize, config.debias) == (0.01, 4, 512, "none")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train --epoch 3", "did you mean --epochs?"),
        ("trian", "did you mean train?"),
        ("train --epochs 1.5", "--epochs must be a whole number"),
        ("train --lr nan", "--lr must be a number"),
        ("train --batch_size 0", "--batch_size must be above 0"),
        ("explain --long_tail 2", "--long_tail must be at least 0 and at most 1"),
        ("train --dropout_prob 1", "--dropout_prob must be at least 0 and below 1"),
        ("train --seed -1", "--seed must be at least 0"),
        ("train --max_groups 1", "--max_groups must be 0, or 2 or more"),
        ("train --model gpt", "--model must be one of nete"),
        ("train --resume maybe", "--resume must be true or false"),
        ("train --weight_from_epoch 3", "--weight_from_epoch is retired"),
        ("train --lr", "--lr needs a value"),
        ("train a b", "unexpected argument 'b'"),
        ("train --debias none --ablate T", "needs --debias user"),
        ("train --use_feature false", "is for --model peter"),
        ("train --use_feature false --model peter", "as --config_path plain does"),
        ("train --use_feature false --model peter --config_path released", "cannot hide the feature"),
        ("train --config_path nowhere.yaml", "cannot read --config_path nowhere.yaml"),
        ("eval", "--ckpt is missing"),
        ("eval --ckpt nowhere", "--ckpt nowhere does not exist"),
    ],
)
def test_a_mistake_gets_one_line(capsys, words, message):
    assert main(words.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(capsys, name):
    assert main([name, "--help"]) == 0
    shown, command = capsys.readouterr().out, COMMANDS[name]
    assert f"fairtell {name}" in shown
    if not command.usage:
        listed, first = re.findall(r"^  --(\w+)(?: |$)", shown, re.MULTILINE), command.main.split()
        assert listed[: len(first)] == first
        assert sorted(listed) == sorted({*first, *command.more})


def test_help_does_not_load_the_heavy_libraries(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = fairtell("train", "--help").stderr
    assert "fairtell.cli" in imported
    assert not [name for name in ("mindspore", "pandas", "numpy", "pydantic") if name in imported]


@pytest.mark.parametrize(
    ("words", "said", "advised"),
    [
        ("--seed 3 --k_core 5", "fairtell's own recipe", False),
        ("--lr 0.001 --ban_unk false", "own recipe, but with --lr 0.001 --ban_unk false", False),
        ("--dataset trip --lr 0.01", "own recipe, but with --lr 0.01", True),
        (RELEASED, "own recipe, but with --emsize 200 .* --endure_times 3", True),
        ("theirs", "own recipe", True),
        ("theirs/reviews.pickle", "own recipe", True),
        (f"theirs --cuda {RELEASED} --config_path released", "the exact port of the USER release", False),
        ("--config_path released --ablate T", "exact port of the USER release, but with --ablate T", False),
        ("--config_path released --max_lr 0.001", "with a slower adversary", False),
        ("--config_path released --model peter", "a backbone that the USER release does not have", False),
        ("--config_path plain --model peter --cuda", "as its own paper has it", False),
    ],
)
def test_the_model_is_named_by_its_settings(tmp_path, monkeypatch, words, said, advised):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "theirs").mkdir()
    for name in ("reviews.pickle", "train.csv"):
        (tmp_path / "theirs" / name).touch()
    config = parse("train", words.split())
    assert re.search(f"{said}$", recipe(config))
    assert may_expect_the_release(config) == advised
