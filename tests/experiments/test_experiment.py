import json
import pickle
import re
import signal
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
import yaml
from experiments.made_up import REVIEWS, Commands, data_of, sample
from filelock import FileLock
from scipy import stats
from tiny import TINY, eager, open_to_others

from fairtell.cli import main
from fairtell.cli.commands import configure
from fairtell.config import DECODING_KEYS, make_config
from fairtell.data.prepared import save_prepared
from fairtell.devices import IS_CHILD
from fairtell.devices.runtime import start
from fairtell.errors import FairtellError
from fairtell.evaluation import tasks
from fairtell.evaluation.job import run_eval
from fairtell.experiments import processes, running
from fairtell.experiments.outputs import differences
from fairtell.experiments.plan import Experiment, Flags, grid_points
from fairtell.experiments.running import validation_loss
from fairtell.training import run_train


@pytest.fixture
def commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(processes, "call", Commands())
    monkeypatch.setattr(running, "obtain", data_of)
    return processes.call


def compare(rows, *words, **top):
    with open("study.yaml", "w") as file:
        yaml.safe_dump({"settings": {"sample_reviews": REVIEWS}, "rows": rows} | top, file, sort_keys=False)
    return main(["compare", "--config_path", "study.yaml", "--output_path", "out", *words])


def read_experiment(name, **flags):
    return Experiment(Flags(config_path=name, **flags))


def table(name):
    return pd.read_csv(f"out/tables/{name}.csv")


def test_search_goes_by_validation_and_passes_its_choice_on(commands):
    rows = {
        "A": {"search": {"lr": [0.001, 0.002, 0.008, 9]}, "seeds": 2},
        "B": {"like": "A", "debias": "none"},
    }
    assert compare(rows) == 0
    trained = [(flags["lr"], flags["seed"], flags.get("debias")) for flags in commands.take("train")]
    assert trained[4:] == [(0.002, 1111, "none"), (0.002, 1112, None)]
    assert len(commands.take("eval")) == 3  # the test rows never meet a point that lost
    assert table("search")["Outcome"].fillna("").tolist() == ["", "chosen", "", "failed"]
    assert compare(rows, "--tables_only", "true") == 0
    assert not commands.calls


def test_a_search_chooses_nothing_while_a_killed_point_is_untried(commands, capsys):
    assert compare({"A": {"search": {"lr": [0.002, 8]}}}) == 1
    assert "--lr 8.0: train was killed" in capsys.readouterr().err
    assert not commands.take("eval")


def test_a_failure_is_reported_and_the_rest_go_on(commands, capsys):
    assert compare({"bad": {"lr": 9}, "good": {}}) == 1
    assert "1 of 2 runs failed. bad on sample: train failed: the loss became NaN" in capsys.readouterr().err
    assert table("sample-table2")["Row"][0] == "good"
    assert "NaN" in table("missing")["Cause"][0]


def test_selection_adds_to_the_tables_and_nothing_runs_twice(commands, tmp_path):
    rows = {"A": {}, "B": {"model": "mf"}}
    assert compare(rows, "--rows", "b") == 0
    assert table("missing").values.tolist() == [["A on sample", "not finished"]]
    assert compare(rows, "--rows", "A") == compare(rows) == 0
    assert len(commands.calls) == 4
    assert table("sample-table2")["Row"].tolist()[:2] == ["A", "B"]
    assert not (tmp_path / "out/tables/missing.csv").exists()


def test_changed_settings_are_never_mixed_in(commands, capsys):
    assert compare({"A": {}, "B": {"lr": 0.003}}) == 0
    commands.calls.clear()
    changed = {"A": {}, "B": {"lr": 0.004}}
    assert compare(changed) == 1
    assert "--lr 0.003 (now 0.004)" in capsys.readouterr().err
    assert not commands.calls and "B" not in set(table("sample-table2")["Row"])
    assert compare(changed, "--overwrite", "true") == 0
    assert [flags["lr"] for flags in commands.take("train")] == [0.004]
    assert len(commands.take("eval")) == 1


def test_own_data_counts_by_content(commands, capsys, tmp_path):
    for name, reviews in (("one", 200), ("two", 220)):
        save_prepared(sample(reviews), name)
    rows = {"A": {"lr": 0.003}, "B": {"lr": 0.008}, "sample only": {"datasets": ["sample"]}}
    assert compare(rows, "--dataset_path", "one,two") == 0
    one, two = (table(f"{name}-gains")["BLEU-1"][0] for name in ("one", "two"))
    assert 0 < one != two > 0
    assert len(commands.take("train")) == 4
    save_prepared(sample(220), "one")
    assert compare(rows, "--dataset_path", "one") == 1
    assert "trained on other data" in capsys.readouterr().err


def test_own_data_gets_a_folder_of_its_own(commands, tmp_path):
    save_prepared(sample(), "beer")
    (tmp_path / "study.yaml").write_text(f"rows: {{1: {{model: mf, sample_reviews: {REVIEWS}}}}}")
    assert main(["compare", "--config_path", "study.yaml", "--dataset_path", "beer"]) == 0
    assert (tmp_path / "outputs/study-beer/runs/beer/1/seed1111").is_dir()
    assert not {"study-beer", "runs"} & set(open_to_others(tmp_path / "outputs/study-beer"))


def test_other_decoding_or_split_needs_no_training(commands, tmp_path):
    rows = {"A": {}, "beam": {"like": "A", "decoding": "beam"}}
    assert compare(rows) == compare(rows, "--split", "valid") == 0
    assert len(commands.take("train")) == 1 and len(commands.take("eval")) == 4
    assert "valid rows" in (tmp_path / "out/valid/report.md").read_text()
    assert "--decoding beam: beam" in (tmp_path / "out/report.md").read_text()
    with (tmp_path / "out/runs/sample/a/seed1111/metrics.json").open("a") as file:
        file.write("\n")  # as if someone had run eval with flags of their own
    assert compare(rows) == 0
    assert [flags["decoding"] for flags in commands.take("eval")] == ["greedy"]


def test_an_older_run_is_kept_once_its_former_defaults_are_given(commands, tmp_path, capsys):
    path = tmp_path / "out/runs/sample/a/seed1111/run.json"
    assert compare({"A": {}}) == 0
    record = json.loads(path.read_text())
    del record["config"]["output_words"], record["config"]["use_feature"]
    path.write_text(json.dumps(record | {"format_version": 2}))
    commands.calls.clear()
    assert compare({"A": {}}) == 1
    assert "trained with --output_words 0 (now 1000)" in capsys.readouterr().err
    assert compare({"A": {}}, "--output_words", "0") == 0 and not commands.calls


def published(folder, folds=3):
    """The sample in the layout of NETE and PETER."""
    rows = sample().train.drop_duplicates("review")
    reviews = [
        {"user": r.user, "item": r.item, "rating": r.rating, "template": (r.mention, "", r.sentence, 1)}
        for r in rows.itertuples()
    ]
    folder.mkdir()
    (folder / "reviews.pickle").write_bytes(pickle.dumps(reviews))
    for fold in range(1, folds + 1):
        (folder / str(fold)).mkdir()
        parts = np.split(np.random.default_rng(fold).permutation(len(reviews)), [25, 50])
        for name, part in zip(("test", "validation", "train"), parts, strict=True):
            (folder / f"{fold}/{name}.index").write_text(" ".join(map(str, part)))
        lines = (f"{reviews[at]['template'][2]}\ncontext\nthe staff were kind\n\n" for at in parts[0])
        (folder / f"{fold}/generated.txt").write_text("".join(lines))


def test_all_folds_are_run_and_averaged_beside_another_systems_files(commands, tmp_path, capsys):
    published(tmp_path / "trip")
    rows, words = {"A": {"lr": 0.003}}, ["--dataset_path", "trip", "--fold", "all"]
    assert compare(rows, *words, "B={data}/{fold}/missing.txt") == 1
    assert "trip/1/missing.txt is no file" in capsys.readouterr().err and not commands.calls
    assert compare(rows, *words, "B={data}/{fold}/generated.txt", "--reference", "B") == 0
    assert [flags["fold"] for flags in commands.take("train")] == [1, 2, 3]
    folds = [table(f"trip-fold-{n}-table2").set_index("Row")["ROUGE-1 F"] for n in (1, 2, 3)]
    ours, theirs = ([fold[row] for fold in folds] for row in "AB")
    means = table("trip-folds").set_index("Row")
    assert means.loc[["A", "B"], "ROUGE-1 F"].tolist() == pytest.approx([np.mean(ours), np.mean(theirs)])
    assert means.loc["A", "ROUGE-1 F p"] == pytest.approx(stats.ttest_rel(ours, theirs).pvalue)
    assert means.loc["A", "ROUGE-1 F high"] - np.mean(ours) == pytest.approx(4.30265 * stats.sem(ours), 1e-5)
    assert "Means over 3 folds" in capsys.readouterr().out


def test_a_data_set_may_ask_for_its_folds_and_a_flag_for_one(tmp_path):
    published(tmp_path / "trip", 2)
    path = tmp_path / "mine.yaml"
    datasets = {"x": {"dataset_path": str(tmp_path / "trip/reviews.pickle"), "fold": "all"}, "y": ""}
    path.write_text(yaml.safe_dump({"datasets": datasets, "rows": {"A": {"datasets": ["x"]}}}))
    for flags, expected in (({}, {"x fold 1": 1, "x fold 2": 2}), ({"fold": "2"}, {"x": 2})):
        plan = read_experiment(str(path), **flags)
        assert {name: plan.config(name, row, {}).fold for name, row, _ in plan.runs()} == expected


def test_a_run_that_another_process_holds_is_left_alone(commands, tmp_path):
    with FileLock(tmp_path / "out/runs/sample/a/seed1111/.lock"):
        assert compare({"A": {}, "B": {"model": "mf"}}) == 0
    assert [flags["model"] for flags in commands.take("train")] == ["mf"]


def test_audits_run_after_eval_and_again_when_their_flags_change(commands):
    rows = {"A": {}, "mf": {"model": "mf"}}
    for quality in ("length", "length", "coverage"):
        assert compare(rows, audit={"quality": quality}) == 0
    assert [flags["quality"] for flags in commands.take("audit")] == ["length", "coverage"]
    assert table("sample-fairness-group-in-coverage")["Row"].tolist() == ["A"]


def test_fine_tuned_rows_make_one_curve_over_lambda(commands, undrawn):
    rows = {"base": {"fairness": "attribute", "attribute": "group"}}
    rows |= {f"λ {n}": {"start_from": "base", "fairness": "coffee", "fairness_reg": n} for n in (3, 1)}
    rows["other Q"] = {"like": "base", "audit": {"quality": "coverage"}}
    assert compare(rows, audit=True) == 0
    base, *tuned = commands.take("train")
    assert [flags["init_ckpt"] for flags in tuned] == [base["output_path"]] * 2
    assert table("sample-fairness-group-in-length")["Row"].tolist() == list(rows)[:-1]
    assert table("sample-fairness-group-in-coverage")["Row"].tolist() == ["other Q"]
    curve = next(panel for panel in undrawn if panel.title == "BLEU-4 against Ind-CF").series[1]
    assert (curve.x, curve.marks) == ([0.5, 0.25], ["λ=1", "λ=3"])


def test_sentiment_has_one_meaning_of_low_for_all_rows(commands):
    assert compare({"A": {"mean_rating": 2}, "B": {"mean_rating": 4.5}}) == 0
    first, second = table("sample-sentiment").drop(columns="Row").values.tolist()
    assert first == second and min(first[:2]) > 0


@pytest.mark.parametrize(
    ("rows", "top", "message"),
    [
        ({"A": {"epoch": 1}}, {}, "row A: unknown key 'epoch'; did you mean epochs"),
        ({"A": {}, "B": {"ablate": "T", "debias": "none"}}, {}, "row B: --ablate T"),
        ({"A": {"own_decoding": "perhaps"}}, {}, "own_decoding must be a valid boolean, not 'perhaps'"),
        ({"A": {"split": "valid"}}, {}, "set split under `datasets`"),
        ({"A": {"like": "A"}}, {}, "unknown earlier row"),
        ({"A": {"seeds": 0}}, {}, "seeds must be"),
        ({"A": {"search": {"beam_size": [1, 2]}}}, {}, "cannot choose beam_size"),
        ({"A": {"output_path": "x"}}, {}, "no setting"),
        ({"A b": {}, "a B": {}}, {}, "share a folder"),
        ({"A": {}}, {"pair": []}, "did you mean pairs"),
        ({"A": {}}, {"datasets": {"x": "missing.csv"}}, "missing.csv"),
        ({"A": {}}, {"extends": "study.yaml"}, "extends itself"),
        ({}, {}, "no experiment"),
        ({"A": {}}, {"datasets": {"x": {"fold": "all"}}}, "which x lacks"),
        ({"A": {}}, {"datasets": {"x": {"fold": 0}}}, "--fold must be above 0"),
        ({"A": {"fold": "all"}}, {}, "a run has one fold"),
        (["A"], {}, "rows must hold"),
    ],
)
def test_mistakes_are_found_before_anything_trains(commands, capsys, rows, top, message):
    assert compare(rows, **top) == 1
    assert message in capsys.readouterr().err
    assert not commands.calls


def test_the_loss_is_that_of_the_epoch_that_was_kept():
    epochs = [(1.0, 3.0, 20.0), (2.5, 2.0, 7.0)]
    history = [{"valid": dict(zip(("mse", "text_loss", "perplexity"), e, strict=True))} for e in epochs]
    assert validation_loss(history, make_config(select_by="sum"), "perplexity") == 20
    assert validation_loss(history, make_config(select_by="apart"), "perplexity") == 7


def test_the_papers_baselines_get_our_width_decoding_and_budget():
    experiment, usual = read_experiment("paper_tables"), make_config()
    for name in ("Att2Seq", "NRT", "NETE", "PETER", "PETER-USER"):
        config = experiment.config("sample", name, {})
        assert all(getattr(config, key) == getattr(usual, key) for key in (*DECODING_KEYS, "emsize"))
        assert config.copy_token == name.endswith("USER")
        assert len(grid_points(experiment.rows[name].search, usual)) == 2
    assert not experiment.config("sample", "paper preset", {}).ban_unk
    wide = read_experiment("paper_tables", search="paper")
    assert len(grid_points(wide.rows["NETE"].search, usual)) == 3 * 4 * 8


@pytest.mark.parametrize("name", ["paper_tables", "recipe_ablation", "debiasing_study"])
def test_each_variant_differs_from_its_model(name):
    experiment = read_experiment(name)
    configs = {name: experiment.config("sample", name, {}) for name in experiment.rows}
    alike = [configs[name] == configs[row.like] for name, row in experiment.rows.items() if row.like]
    assert alike and not any(alike)


def test_a_data_set_fixes_a_rows_setting_in_place_of_its_search(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("extends: paper_tables\ndatasets: {x: {rows: {PETER-USER: {lr: 0.3}, PETER: }}, y: ''}")
    experiment = read_experiment(str(path))
    rows = list(experiment.datasets["x"].rows)
    assert rows == ["PETER-USER", "PETER"]
    assert [bool(experiment.grid(one, row)) for one in "xy" for row in rows] == [False, True, True, True]
    assert [experiment.config(one, "PETER-USER-T", {}).lr for one in "xy"] == [0.3, make_config().lr]


@pytest.mark.parametrize(
    ("fairness", "steps", "expected"),
    [
        ("none", None, ["lr"]),
        ("adversarial", None, ["lr", "removal_reg"]),
        ("coffee", 0, ["lr", "removal_reg"]),
        ("coffee", None, ["lr", "removal_reg", "raise_share"]),
    ],
)
def test_settings_of_fairness_change_only_the_runs_that_use_them(fairness, steps, expected):
    kind = {"fairness": fairness, "fairness_steps": steps}
    first, second = (kind | {"lr": x, "removal_reg": x, "raise_share": x} for x in (0.5, 0.6))
    assert differences(first, second) == expected


def test_an_experiment_extends_another(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(
        "extends: paper_tables\ndatasets: {x: {rows: [PETER], seeds: 2}}\nrows: {PETER: {epochs: 4}}"
    )
    experiment = read_experiment(str(path))
    data, peter = "x", "PETER"
    assert experiment.runs() == [(data, peter, 0), (data, peter, 1)]
    config = experiment.config(data, peter, {}, repeat=1)
    assert (config.model, config.epochs, config.seed, config.split_seed) == ("peter", 4, 1112, 1111)
    assert differences(config.values(), experiment.config(data, peter, {}).values()) == ["seed"]


def test_a_child_passes_on_its_output_and_its_error(tmp_path, caplog):
    (tmp_path / "out.csv").write_text("rating,predicted_rating\n4,3\n")
    caplog.set_level("INFO", "fairtell")
    processes.call("score", {"input_path": tmp_path / "out.csv"})
    assert '"mae": 1.0' in caplog.text
    with pytest.raises(FairtellError, match=r"^score failed: unknown setting --nonsense"):
        processes.call("score", {"nonsense": [1, 2]})


def test_a_real_experiment_goes_on_after_a_signal(tmp_path, monkeypatch, capsys):
    rows = {"MF": {"config_path": "plain", "model": "mf", "epochs": 30, "endure_times": 30}}
    rows["Att2Seq"] = {"config_path": "plain", "model": "att2seq", "batch_size": 256, "logged_rows": 0}
    settings = TINY | {"seq_max_len": 3, "min_words": 1, "epochs": 1, "debias": "none"}
    (tmp_path / "real.yaml").write_text(yaml.safe_dump({"settings": settings, "rows": rows}, sort_keys=False))
    monkeypatch.chdir(tmp_path)

    def stop_after_an_epoch(line):
        if "Epoch 1/30" in line:
            signal.raise_signal(signal.SIGTERM)

    with monkeypatch.context() as patch:
        patch.setattr(processes.logger, "info", stop_after_an_epoch)
        assert main(["compare", "--config_path", "real.yaml"]) == 128 + signal.SIGTERM
    assert "The same command goes on" in capsys.readouterr().err

    def call(name, flags):
        """The rest stays in this process, as each child takes seconds to start."""
        config = configure(name, {key: str(value) for key, value in flags.items()})
        with nullcontext() if config.resume else eager():  # a step or two cost less than a compile
            (run_train if name == "train" else run_eval)(start(config) if config.resume else config)

    monkeypatch.setattr(processes, "call", call)
    monkeypatch.setenv(IS_CHILD, "1")
    monkeypatch.setattr(tasks, "LISTED_USERS", 1)
    code, log = main(["compare", "--config_path", "real.yaml"]), capsys.readouterr().err
    assert code == 0, log
    assert re.search(r"Resuming at epoch (?!1,)", log) and "Epoch 1/30" not in log
    out = tmp_path / "outputs" / "real"
    scores = pd.read_csv(out / "tables/sample-table2.csv").set_index("Row")
    saved = json.loads((out / "runs/sample/att2seq/seed1111/metrics.json").read_text())
    assert scores.loc["Att2Seq", ["BLEU-1", "FMR"]].tolist() == pytest.approx(
        [saved["bleu_1"], saved["fmr"]], abs=1e-4
    )
    assert scores.loc["no model: retrieval", "BLEU-1"] == pytest.approx(
        saved["model_free"]["retrieval"]["bleu_1"]
    )
    assert pd.read_csv(out / "tables/runs.csv")["Epochs"].tolist() == [30, 1]
