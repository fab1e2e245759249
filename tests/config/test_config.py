import pytest
from tiny import ROOT, fairtell

from fairtell.cli import main
from fairtell.cli.arguments import parse
from fairtell.cli.commands import COMMANDS
from fairtell.config import make_config
from fairtell.config.defaults import defaults
from fairtell.config.schema import KEY_TYPES
from fairtell.config.values import convert

RELEASED = (
    "--nlayers 4 --hidden_size 256 --emsize 200 --emsize_mf 32 --rnn_dim 256 --rating_reg 1 --text_reg 1 "
    "--treat_reg 1 --pui_reg 1 --dropout_prob 0.2 --seq_max_len 15 --mean_rating 3 --alternate_num 1 "
    "--lr 0.001 --max_lr 0.1 --t 1 --protect_num 1e-7 --clip 1.0 --epochs 100 --batch_size 128 --seed 1111 "
    "--endure_times 3 --vocab_size 20000 --generated_file_path generated.txt"
)


def test_every_key_has_a_valid_default_and_help():
    values, help_texts, choices = defaults()
    assert set(values) == set(help_texts) == set(KEY_TYPES) >= set(choices)
    assert {key: convert(key, value) for key, value in values.items()} == values


def test_the_released_preset_has_the_releases_defaults():
    preset = ["--config_path", str(ROOT / "configs" / "released.yaml")]
    assert parse("train", preset + RELEASED.split()) == parse("train", preset)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--cuda False", {"device_target": "CPU"}),
        ("--cuda --gpu_id 2", {"device_target": "GPU", "device_id": 2}),
        ("--device cuda:1", {"device_target": "GPU", "device_id": 1}),
        ("--device_target ASCEND", {"device_target": "Ascend"}),
        ("--dataset trip --checkpoint out", {"dataset_path": "dataset/trip", "output_path": "out"}),
        ("--ckpt_file a --model_path b", {"ckpt": "b"}),
        ("--lr=1e-3 --copy_token false --resume", {"lr": 0.001, "copy_token": False, "resume": True}),
        ("--user 007 --mean_rating -1", {"user": "007", "mean_rating": -1}),
        ("reviews.csv --epochs 2", {"dataset_path": "reviews.csv", "epochs": 2}),
    ],
)
def test_flags(words, expected):
    config = parse("train", words.split())
    assert {key: getattr(config, key) for key in expected} == expected


def test_the_releases_checkpoint_flag_is_written_by_train_and_read_by_eval():
    train, evaluate = (parse(name, ["--checkpoint", "run"]) for name in ("train", "eval"))
    assert (train.output_path, train.ckpt, evaluate.output_path, evaluate.ckpt) == ("run", "", "", "run")


def test_the_seed_moves_the_split_only_for_prepare():
    assert [parse(name, ["--seed", "7"]).split_seed for name in ("prepare", "train")] == [7, 1111]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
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
        ("train --model gpt", "--model must be one of nete"),
        ("train --resume maybe", "--resume must be true or false"),
        ("train --lr", "--lr needs a value"),
        ("train a b", "unexpected argument 'b'"),
        ("train --debias none --ablate T", "needs --debias user"),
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
    assert f"fairtell {name}" in capsys.readouterr().out


def test_help_does_not_load_the_heavy_libraries(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = fairtell("train", "--help").stderr
    assert "fairtell.cli" in imported
    assert not [name for name in ("mindspore", "pandas", "numpy") if name in imported]
