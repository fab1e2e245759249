import json
import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from experiments.made_up import audit, evaluate, make_run, sample, train
from scipy.stats import ttest_rel
from tiny import command, open_to_others

from fairtell.cli import main
from fairtell.experiments import compare, processes
from fairtell.experiments.outputs import read_rows, read_scored, score_file
from fairtell.experiments.tables import popularity_groups, relative_gain
from fairtell.metrics.intervals import RowMetric
from fairtell.ranking.shop import Shop
from fairtell.storage.run_folder import note_export
from fairtell.storage.runs import read_run

MARKUP = " <i>top</i> | $x_1 & 5%"  # in words that a report may show
NAME = "<i>$x_"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    home = tmp_path_factory.mktemp("runs")
    make_run(home / "plain", 0.2, debias="none")
    make_run(home / "user-seed1", 0.9, seed=1)
    make_run(home / "user-seed2", 0.7, seed=2)
    make_run(home / "no-adversary", 0.8, MARKUP, ablate="T")
    make_run(home / "mf", model="mf", debias="none")
    audit(home / "plain", 2.0, counterfactual=False)
    (home / "notes").mkdir()
    (home / "notes/report.md").write_text("My own report")
    (home / "paper/tables").mkdir(parents=True)
    return home


@pytest.fixture(scope="module")
def report(runs):
    """Made by a process of its own, which also tells whether MindSpore was imported."""
    folders = ["plain", "user-seed1", "user-seed2", f"{NAME}=no-adversary", "mf"]
    for seed in (1, 2):  # the same model again, as another system would hand it in
        rows = pd.read_csv(runs / f"user-seed{seed}/predictions.csv").sort_values("item", kind="stable")
        rows[["user", "item", "generated", "predicted_rating"]].to_csv(runs / f"{seed}.csv", index=False)
        folders.append(f"theirs={seed}.csv")
    script = "import sys; from fairtell.cli import main; sys.exit(main() or 'mindspore' in sys.modules)"
    line = [sys.executable, "-c", script, "compare", *folders, "--output_path", "out"]
    done = subprocess.run(line, cwd=runs, env=command()[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return runs / "out"


def table(report, name):
    return pd.read_csv(report / "tables" / f"{name}.csv")


def metric(folder, key):
    return json.loads((folder / "metrics.json").read_text())[key]


@pytest.mark.parametrize(
    ("key", "label"), [("bleu_4", "BLEU-4"), ("rouge_2_f", "ROUGE-2 F"), ("rmse", "RMSE")]
)
def test_a_row_is_the_mean_of_its_seeds_within_its_interval(runs, report, key, label):
    row = table(report, "sample-table2").set_index("Row").loc["user"]
    assert row["Seeds"] == 2
    assert row[label] == pytest.approx(np.mean([metric(runs / f"user-seed{n}", key) for n in (1, 2)]))
    assert row[f"{label} low"] < row[label] < row[f"{label} high"]
    assert row[f"{label} p"] < 0.05


def test_the_paired_test_is_scipys_on_errors_averaged_over_seeds(runs, report):
    def errors(name):
        rows = pd.read_csv(runs / name / "predictions.csv")
        return (rows["predicted_rating"].clip(1, 5) - rows["rating"]).abs()

    expected = ttest_rel((errors("user-seed1") + errors("user-seed2")) / 2, errors("plain")).pvalue
    pairs = table(report, "sample-pairs")
    assert pairs.loc[0, ["Row", "Against", "On"]].tolist() == ["user", "plain", "all rows"]
    assert pairs.loc[0, "MAE p"] == pytest.approx(expected, rel=1e-6, abs=0)
    assert pairs["On"].str.startswith("rare").sum() == 2


def test_another_systems_files_get_the_scores_and_tests_of_a_run(report):
    for name in ("sample-table2", "sample-gains", "sample-figure3"):
        rows = table(report, name).set_index("Row")
        theirs, ours = (rows.loc[[row]].reset_index(drop=True) for row in ("theirs", "user"))
        pd.testing.assert_frame_equal(theirs, ours)
    assert set(table(report, "runs")["Commit"]) == {"0123abc"}


def test_bertscore_is_tested_like_any_mean_and_a_lost_history_costs_only_curves(
    runs, tmp_path, monkeypatch, capsys
):
    def lengths(references, generated):
        return np.array([len(line) for line in generated])

    monkeypatch.setattr(compare, "bert_scorer", {"some-model": lengths}.get)
    folders = [runs / "plain", shutil.copytree(runs / "user-seed1", tmp_path / "user")]
    (tmp_path / "user/history.jsonl").write_text('{"epoch": 1}')
    words = [*map(str, folders), "--bertscore_model", "some-model", "--output_path", str(tmp_path)]
    assert main(["compare", *words]) == 0
    assert "history.jsonl is damaged" in capsys.readouterr().err
    plain, user = (pd.read_csv(folder / "predictions.csv")["generated"].str.len() for folder in folders)
    found = table(tmp_path, "sample-table2").set_index("Row").loc["user", ["BERTScore F", "BERTScore F p"]]
    assert found.tolist() == pytest.approx([user.mean(), ttest_rel(user, plain).pvalue], rel=1e-6, abs=0)


def test_every_part_is_there(report):
    main_rows = table(report, "sample-table2").set_index("Row")
    assert {"no model: retrieval", "no model: template", "no model: global mean"} < set(main_rows.index)
    assert np.isnan(main_rows.loc["mf", "BLEU-1"])
    assert table(report, "sample-table3").set_index("Row").loc[NAME, "Variant of"] == "user"
    assert set(table(report, "sample-predicted-feature")["Feature accuracy"]) == {0.125}
    assert table(report, "sample-fairness-group-in-length").loc[0, ["DDP", "Mean Q: b"]].tolist() == [2, 6]
    assert table(report, "sample-fairness-item-style-in-length").loc[0, "DDP"] == 6
    assert "effective sample size" in (report / "figures/sample-curves.svg").read_text()
    assert table(report, "sample-table4")["Case"].count() == 5
    assert "synthetic" in (report / "report.md").read_text()
    assert not open_to_others(report)


@pytest.mark.parametrize(
    ("shop", "withheld"),
    [(Shop(), []), (Shop(quotes=False), ["reference"]), (Shop({}, [("", "fine")]), ["a"])],
)
def test_the_cases_leave_out_what_an_export_did(tmp_path, shop, withheld):
    run = make_run(tmp_path / "a", 0)
    note_export(Path(run), tmp_path / "model.json", shop)
    assert main(["compare", run, "--output_path", str(tmp_path)]) == 0
    hidden = (
        table(tmp_path, "sample-table4").set_index("Row")["Sentence"].eq("(withheld)").groupby("Row").all()
    )
    assert hidden.index[hidden].tolist() == withheld


def test_the_served_task_and_the_ranking_come_first_as_means_over_seeds(report):
    served = table(report, "sample-served").set_index("Row")
    assert served.loc[["plain", "user"], "Answered"].tolist() == pytest.approx([20, 80])
    assert served.index[-3:].tolist() == ["quote", "commonest claim", "reviewer"]
    assert table(report, "sample-ranking").set_index("Row").loc["user", "NDCG@10"] == pytest.approx(0.08)
    headings = re.findall("^## sample: (.*)", (report / "report.md").read_text(), re.MULTILINE)
    assert headings[:3] == ["served", "ranking", "feature given"]
    assert {"Specificity", "Coverage", "ROUGE-2 P", "DDP"} < set(table(report, "measures")["Measure"])


def test_groups_add_up_to_the_whole(report):
    groups = table(report, "sample-figure3").query("Row == 'plain'")
    whole = table(report, "sample-table2").set_index("Row").loc["plain", "FMR"]
    for letter in "IF":
        part = groups[groups["Group"].str.startswith(letter)]
        assert part["Rows"].sum() == len(sample().test)
        assert np.average(part["FMR"], weights=part["Rows"]) == pytest.approx(whole)


def test_popularity_counts_reviews_and_puts_the_unseen_last():
    items = [name for count, name in enumerate("jihgfedcba", 1) for _ in range(count)]
    train = pd.DataFrame({"item": items + ["j"] * 30, "review": [*range(len(items)), *[0] * 30]})
    test = pd.DataFrame({"item": ["a", "b", "c", "f", "h", "j", "new"]})
    assert popularity_groups(train, test, "item").tolist() == [1, 1, 2, 3, 4, 5, 5]


def test_gains():
    base = np.random.default_rng(0).uniform(1, 2, 50)
    gain = relative_gain(RowMetric.mean_of(1.3 * base), RowMetric.mean_of(base))
    assert (gain.low, gain.value, gain.high) == pytest.approx((30, 30, 30))
    assert relative_gain(RowMetric.mean_of(base), RowMetric.mean_of(0 * base)) is None


@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH")
def test_a_browser_shows_the_report_alone_and_runs_nothing(report, tmp_path):
    shutil.copy(report / "report.html", tmp_path)
    (tmp_path / "look.html").write_text(
        "<iframe src=report.html onload='const page = this.contentDocument; document.body.textContent = "
        "JSON.stringify([page.title, page.scripts.length, [...page.images].map(image => image.naturalWidth), "
        "page.body.innerText])'></iframe>"
    )
    quiet = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags = ["headless", *quiet.split(), "disable-sync", "allow-file-access-from-files", "dump-dom"]
    flags += [f"user-data-dir={tmp_path / 'profile'}"] + ["no-sandbox"] * (os.geteuid() == 0)
    line = ["chromium", *(f"--{flag}" for flag in flags), (tmp_path / "look.html").as_uri()]
    dom = subprocess.run(line, capture_output=True, text=True, timeout=300).stdout
    texts, parser = [], HTMLParser()
    parser.handle_data = texts.append
    parser.feed(dom)
    title, scripts, widths, text = json.loads("".join(texts))
    assert (title, scripts) == ("Comparison of runs", 0)
    assert len(widths) >= 4 and all(widths)
    assert MARKUP in text and NAME in text and "Table 2" in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("plain other", r"plain and other have different test rows"),
        ("plain --referense plain", "did you mean --reference"),
        ("plain --reference plian", "did you mean plain"),
        ("plain --pairs plain", "ROW vs ROW"),
        ("plain --epochs 3", "--epochs is for an experiment"),
        ("plain nowhere", "nowhere does not exist"),
        ("plain ./plain", "named twice"),
        ("a=plain a=mf", "must differ in their seed"),
        ("plain --output_path mf", "is a run's folder"),
        ("plain --output_path notes", r"report.md is of no earlier report"),
        ("plain --output_path paper", r"tables is of no earlier report"),
        ("plain/predictions.csv", "scored alone by `fairtell score`"),
        ("plain plain=mf/predictions.csv", "another row is called plain"),
        ("mf plain/predictions.csv", "needs a run beside it that writes"),
        ("plain x=mf/predictions.csv x=plain/predictions.csv", "need the same columns"),
        ("plain --fold all", "--fold is for an experiment"),
        ("study.yaml", "write --config_path"),
        ("", "either run folders or --config_path"),
    ],
)
def test_refusals(runs, monkeypatch, capsys, words, message):
    monkeypatch.chdir(runs)
    if "other" in words:
        make_run(Path("other"), sample_reviews=220)
    assert main(["compare", *words.split()]) == 1
    assert re.search(message, capsys.readouterr().err)
    assert not Path("outputs").exists()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("predictions.csv", r"\n.*\n$", "\n", "cut short"),
        ("predictions.csv", r'(\d),"the ', r'\1,"<unk> ', "different reference sentences"),
        ("metrics.json", '"run": "', '"run": "x', "does not belong"),
        ("metrics.json", '"test"', '"valid"', "same --split"),
        ("metrics.json", '"run"', '"checkpoint": "pretrained.ckpt", "run"', "scores pretrained.ckpt"),
        ("catalog.json", "words", "wards", "catalog.json was changed"),
    ],
)
def test_damaged_runs(runs, tmp_path, capsys, file, old, new, message):
    path = shutil.copytree(runs / "user-seed1", tmp_path / "copy") / file
    path.write_text(re.sub(old, new, path.read_text()))
    assert main(["compare", str(runs / "plain"), str(path.parent), "--output_path", str(tmp_path)]) == 1
    assert message in capsys.readouterr().err


def test_a_run_without_scores_is_evaluated_first(tmp_path, monkeypatch):
    data, calls = train(tmp_path / "run", model="mf"), []
    monkeypatch.setattr(
        processes, "call", lambda name, flags: calls.append(name) or evaluate(flags["ckpt"], data)
    )
    for _ in range(2):
        assert main(["compare", str(tmp_path / "run"), "--output_path", str(tmp_path)]) == 0
    assert calls == ["eval"]


@pytest.mark.parametrize(("split", "kept"), [("test", True), ("valid", False)])
def test_an_audit_of_other_rows_is_left_out(runs, tmp_path, caplog, split, kept):
    folder = shutil.copytree(runs / "plain", tmp_path / "plain")
    found = json.loads((folder / "fairness.json").read_text())
    (folder / "fairness.json").write_text(json.dumps(found | {"about": {"split": split}}))
    ((run,),) = read_rows([str(folder)], {}).values()
    assert (run.fairness is not None) == kept == ("is left out" not in caplog.text)


def test_audits_of_other_attributes_or_another_q_get_tables_of_their_own(runs, tmp_path):
    names = ("plain", "no-adversary", "user-seed1")
    folders = [shutil.copytree(runs / name, tmp_path / name) for name in names]
    audit(folders[1], 5.0, quality="coverage")
    audit(folders[2], 7.0, attributes=("age",))
    assert main(["compare", *map(str, folders), "--output_path", str(tmp_path / "out")]) == 0
    subjects = ("group-in-length", "group-in-coverage", "age-in-length")
    found = [table(tmp_path / "out", f"sample-fairness-{subject}") for subject in subjects]
    assert [dict(one[["Row", "DDP"]].values) for one in found] == [
        {"plain": 2},
        {"no-adversary": 5},
        {"user-seed1": 7},
    ]


def test_a_system_that_writes_a_word_which_the_run_lacks_is_right(runs, tmp_path):
    ours = read_scored(read_run(runs / "plain"), runs / "plain")
    truth = ours.run.load_data().test["sentence"]
    ours.predictions["reference"] = truth.str.replace(r"\bthe\b", "<unk>", regex=True).to_numpy()
    assert ours.predictions["reference"].str.contains("<unk>").any()
    ours.predictions[["user", "item"]].assign(generated=truth).to_csv(tmp_path / "best.csv", index=False)
    assert score_file(tmp_path / "best.csv", ours).metrics["bleu_4"] == pytest.approx(100)
