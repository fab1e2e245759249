"""No command accepts a setting that it would ignore, and every documented command line is accepted."""

import re
import shlex
from types import SimpleNamespace

import pytest
from tiny import FIXTURES, ROOT

from fairtell.cli import main
from fairtell.cli.commands import COMMANDS
from fairtell.cli.dispatch import parse
from fairtell.config.schema import SETTINGS
from fairtell.devices import IS_CHILD
from fairtell.training import _check_threshold

CONFIGURED = [name for name, command in COMMANDS.items() if not command.usage]
RUN, BUNDLE, PREPARED = (FIXTURES / name for name in ("run_v3", "bundle_v2/model.mindir", "prepared_v2"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train --quotes false", "train does not take --quotes. It is a setting of eval, export"),
        ("train --ckpt a", "Use --init_ckpt"),
        ("distribute 2 --port 1", "train does not take --port"),
        ("prepare --epochs 2", "prepare does not take --epochs. It is a setting of train, update"),
        ("prepare --cuda", "prepare does not take --cuda"),
        ("eval --file_name a", "eval does not take --file_name"),
        ("export --split valid", "export does not take --split"),
        ("update --resume", "update does not take --resume"),
        ("audit --nli_model a", "audit does not take --nli_model"),
        ("score a --decoding beam", "score does not take --decoding"),
        ("explain --output_path a", "explain does not take --output_path"),
        ("describe --user u1", "describe does not take --user"),
        ("serve --long_tail 1", "serve does not take --long_tail"),
        ("doctor --threads 1", "doctor does not take --threads"),
        ("update a --lr 0.1", "--lr has no effect without --epochs"),
        ("eval --nli_rows 5", "--nli_rows has no effect without --nli_model"),
        ("score a --k_core 5", "--k_core has no effect without --dataset_path"),
        ("explain --user a --item b --long_tail 1", "--long_tail has no effect without --recommend"),
        ("explain --user a --item b --encoding gbk", "--encoding has no effect without --input_path"),
        ("train --attribute age --fairness_reg 1", "--fairness_reg has no effect without --fairness coffee"),
        ("train --peter_layers 4", "--peter_layers has no effect without --model peter"),
        ("train --model peter --rnn_dim 9", "--rnn_dim has no effect without --model nete"),
        (["train", __file__, "--sample_reviews", 9], "has no effect without the synthetic sample"),
        (["train", RUN, "--sample_reviews", 9], "has no effect without the synthetic sample"),
        ("train --device_id 1", "--device_id has no effect without --device_target GPU"),
        (["prepare", __file__, "--fold", 2], "--fold has no effect without a published data set"),
        ("train --debias ips --estimator dr", "--estimator has no effect without --debias user"),
        ("train --config_path plain --weight_power 1", "--weight_power has no effect without --debias"),
        ("prepare --split_method time --holdout_share 1", "has no effect without --split_method paper"),
        (["train", "--init_ckpt", RUN, "--fairness_steps", 9], "has no effect without --fairness coffee"),
        (["eval", RUN / "best.ckpt", "--temperature", 2], "has no effect without --decoding sample"),
        (["export", RUN, "--beam_size", 2], "has no effect without --decoding beam"),
        (["recommend", RUN, "--min_words", 5], "has no effect without --grounding none"),
        (["train", "", "--overwrite"], "unexpected argument ''"),
        (["train", "--dataset_path", ""], "--dataset_path is empty"),
        ("train --dataset a --dataset_path b", "--dataset_path is given twice"),
        ("distribute 2 a.csv --dataset_path b.csv", "unexpected argument 'a.csv'"),
        ("update --remove_users a --remove-users=b", "--remove_users is given twice"),
        ("recommend --where a=1 --where b=2", "--where is given twice"),
        ("export --suppress_path a --suppress_path b", "--suppress_path is given twice"),
        ("train --output_path mistyped --resume true --epochs 9", "mistyped holds no run to resume"),
        (["train", PREPARED, "--split_method", "all"], "--split_method has no effect, as"),
        (["export", RUN, "--batch_size", 3], "--batch_size cannot change"),
        (["describe", "--mindir", BUNDLE, "--item", "a", "--model", "peter"], "--model is fixed"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else value[0],
)
def test_a_flag_that_would_be_ignored_is_refused_by_name(capsys, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    assert main(words.split() if isinstance(words, str) else [*map(str, words)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not list(tmp_path.iterdir())


def test_a_threshold_that_gives_every_sentence_one_tone_is_refused(capsys, tmp_path):
    assert main(["train", str(PREPARED), "--mean_rating", "50", "--output_path", str(tmp_path)]) == 1
    assert "--mean_rating 50 is outside the ratings" in capsys.readouterr().err.splitlines()[-1]
    assert not list(tmp_path.iterdir())
    _check_threshold(SimpleNamespace(rating_low=4, rating_high=5, positive_from=3))  # all are pleased indeed


def test_mindspores_cache_of_graphs_is_refused(capsys, monkeypatch):
    monkeypatch.setenv("MS_COMPILER_CACHE_ENABLE", "1")
    assert main(["describe", str(BUNDLE), "--item", "hotel1"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "MS_COMPILER_CACHE_ENABLE" in line


def test_every_setting_is_in_the_help_of_some_command():
    assert {key for command in COMMANDS.values() for key in command.listed} == set(SETTINGS)


def test_what_a_flag_needs_may_come_from_the_run_a_preset_or_an_experiment(monkeypatch):
    assert parse("recommend", [str(FIXTURES / "run_v1"), "--min_words", "5"]).min_words == 5  # not grounded
    assert parse("train", ["--config_path", "released", "--emsize_mf", "8"]).emsize_mf == 8
    assert parse("train", ["--model", "mine.py:Net", "--peter_ffn", "8"]).peter_ffn == 8
    monkeypatch.setenv(IS_CHILD, "1")
    assert parse("train", ["--fairness_reg", "1"]).fairness_reg == 1


def test_prepared_data_may_be_given_the_flags_that_made_it():
    assert parse("train", [str(PREPARED), "--split_method", "random", "--vocab_size", "9"]).vocab_size == 9
    assert parse("train", [str(RUN / "data"), "--sample_reviews", "200"]).sample_reviews == 200


@pytest.mark.parametrize("name", CONFIGURED)
@pytest.mark.parametrize("file", ["released", ROOT / "default_config.yaml"], ids=["preset", "defaults"])
def test_one_config_file_serves_every_command(name, file):
    assert parse(name, ["--config_path", str(file)]).config_path == str(file)


@pytest.mark.parametrize("name", ["explain", "describe", "serve"])
def test_those_that_answer_take_quotes(name):
    assert not parse(name, ["--quotes", "false"]).quotes and "quotes" in COMMANDS[name].listed


def test_every_command_line_in_the_manual_is_accepted():
    manual = "\n".join(path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
    lines = re.findall(
        rf"(?:^|`|&& )(?:fairtell|python) ({'|'.join(CONFIGURED)})(?:\.py)? ([^`&#\n]*)", manual, re.M
    )
    assert len(lines) > 30
    for name, words in lines:
        if "--help" not in words:
            parse(name, shlex.split(words.removesuffix("\\")))
