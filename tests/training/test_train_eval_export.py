"""The main job, in graph mode."""

import base64
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from lite import input_names, unknown_to_lite
from tiny import FIXTURES, ROOT, TINY_PETER, eager, flags, open_to_others, tiny_but
from training import commands

from fairtell.cli import main
from fairtell.data.prepared import load_prepared
from fairtell.data.sample import raw_reviews
from fairtell.data.tables import read_csv
from fairtell.models.inference import Ratings, call
from fairtell.serving.bundle import load_bundle
from fairtell.storage.runs import read_run

METRICS = """bleu_1 bleu_4 rouge_1_p rouge_1_r rouge_1_f rouge_2_p rouge_2_r rouge_2_f
usr fmr fcr div mae rmse perplexity"""
WITH_MINDSPORE_ALONE = """
import json, sys
import mindspore
request = json.load(sys.stdin)
answers = []
for path, columns in request.items():
    graph = mindspore.nn.GraphCell(mindspore.load(path))
    for size in (1, 7, 128):
        outputs = graph(*(mindspore.Tensor(column[:size], mindspore.int32) for column in columns))
        answers.append([output.asnumpy().tolist() for output in outputs])
assert "fairtell" not in sys.modules
print(json.dumps(answers))
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory, nete_run):
    """NETE on the sample and PETER on a raw file, each moved, then evaluated and exported."""
    home = tmp_path_factory.mktemp("main")
    raw_reviews(400).to_csv(home / "reviews.csv", index=False)
    small = tiny_but("sample_reviews", "rnn_dim") | TINY_PETER | {"batch_size": 32, "logged_rows": 0}
    settings = flags(**small, model="peter", epochs=2, lr=0.02, device_target="gpu")
    assert main(["train", str(home / "reviews.csv"), "--output_path", str(home / "first"), *settings]) == 0
    (home / "reviews.csv").unlink()
    folders = {
        "nete": shutil.copytree(nete_run, home / "my café (nete)"),
        "peter": (home / "first").rename(home / "peter"),
    }
    for name, folder in folders.items():
        words = ["eval", *flags(ckpt=folder / "best.ckpt", config_path=ROOT / "default_config.yaml")]
        if name == "nete":
            assert main(words) == 0
        else:  # its decoder is compiled for the export, which is then held to these sentences
            with eager():
                commands.run(*words)
        assert main(["export", "--ckpt", str(folder), "--file_name", str(folder / "X")]) == 0
    return folders


@pytest.mark.parametrize("name", ["nete", "peter"])
def test_training_learns_and_logs(runs, name):
    first, second = map(json.loads, (runs[name] / "history.jsonl").read_text().splitlines())
    words = len(json.loads((runs[name] / "catalog.json").read_text())["words"])
    assert second["valid"]["perplexity"] < first["valid"]["perplexity"] < words
    assert 0.5 < first["train"]["text_weight_ess"] < 1 < first["train"]["text_weight_max"]
    assert ("gate" in first["train"]) == (name == "nete")
    assert name == "peter" or first["valid"]["samples"][0] in (runs[name] / "train.log").read_text()


@pytest.mark.parametrize("name", ["nete", "peter"])
def test_eval_scores_the_test_rows_not_the_validation_rows(runs, name, capsys):
    folder = runs[name]
    metrics, predictions = (
        json.loads((folder / "metrics.json").read_text()),
        read_csv(folder / "predictions.csv"),
    )
    data = load_prepared(folder / "data")
    assert set(METRICS.split()) <= set(metrics)
    pairs = predictions[["user", "item"]].values.tolist()
    assert (
        pairs == data.test[["user", "item"]].values.tolist() != data.valid[["user", "item"]].values.tolist()
    )
    assert metrics["mae"] == pytest.approx(
        (predictions["rating"] - predictions["predicted_rating"]).abs().mean(), 1e-4
    )
    assert main(["score", str(folder / "generated.txt")]) == 0
    assert json.loads(capsys.readouterr().out)["rouge_1_f"] == pytest.approx(metrics["rouge_1_f"])
    assert ("synthetic" in (folder / "report.html").read_text()) == (name == "nete")


def test_the_mindir_needs_only_mindspore_and_takes_any_batch(runs):
    request, expected = {}, []
    for folder in runs.values():
        bundle, predictions = (
            json.loads((folder / "X.json").read_text()),
            read_csv(folder / "predictions.csv"),
        )
        rows = predictions.iloc[np.resize(np.arange(len(predictions)), 128)]
        request[str(folder / "X.mindir")] = [
            [bundle[names].index(value) if value in bundle[names] else unknown for value in rows[column]]
            for column, names, unknown in (
                ("user", "users", len(bundle["users"])),
                ("item", "items", len(bundle["items"])),
                ("feature", "words", 3),
            )
        ]
        run, pairs = read_run(folder).as_served(), np.array(request[str(folder / "X.mindir")][:2])
        with eager():  # unlike eval's, the served rater knows the test rows, and may choose another tone
            rows = rows.assign(served=Ratings(run.load_model(), run.catalog).of(*pairs))
        is_liked = rows[["served", "predicted_rating"]] >= run.catalog.positive_from
        rows["same_tone"] = is_liked["served"] == is_liked["predicted_rating"]
        assert rows["same_tone"].mean() > 0.5
        expected += [(rows[:size], bundle["words"]) for size in (1, 7, 128)]
    line = [sys.executable, "-I", "-c", WITH_MINDSPORE_ALONE]
    done = subprocess.run(line, input=json.dumps(request), capture_output=True, text=True, check=True)
    for (ratings, tokens), (rows, words) in zip(
        json.loads(done.stdout.splitlines()[-1]), expected, strict=True
    ):
        assert ratings == pytest.approx(rows["served"].tolist(), abs=1e-4)
        written = [
            " ".join(feature if token == 3 else words[token] for token in row if token > 2)
            for row, feature in zip(tokens, rows["feature"], strict=True)
        ]
        assert (rows["generated"] == written)[rows["same_tone"]].all()


@pytest.mark.parametrize("name", ["nete", "peter"])
def test_lite_knows_every_operator_of_a_bundles_two_graphs(runs, name):
    graph, stored = (runs[name] / "X.mindir").read_bytes(), json.loads((runs[name] / "X.json").read_text())
    rater = base64.b64decode(stored["rater"])
    assert not unknown_to_lite(graph) | unknown_to_lite(rater)
    assert (input_names(graph), input_names(rater)) == (["user", "item", "feature"], ["user", "item"])


def test_a_run_with_its_scores_and_its_bundle_is_private(runs):
    assert open_to_others(runs["peter"]) == []


def test_the_mindir_holds_no_propensity_network(runs):
    graph = (runs["nete"] / "X.mindir").read_bytes()
    assert b"z1.g.hidden.weight" in graph
    assert b"adversary" not in graph
    assert b".head." not in graph


def test_a_missing_device_falls_back_unless_strict(runs, capsys):
    if shutil.which("nvidia-smi") and json.loads((runs["peter"] / "run.json").read_text())["device"] == "GPU":
        pytest.skip("this machine has a working GPU")
    assert json.loads((runs["peter"] / "run.json").read_text())["device"] == "CPU"
    assert main(["eval", str(runs["peter"]), "--device_target", "GPU", "--strict_device", "true"]) == 1
    assert "GPU cannot be used" in capsys.readouterr().err


def test_format_1_runs_and_bundles_still_open_and_agree(stored_run):
    assert main(["eval", str(stored_run)]) == 0
    rows, bundle = (
        read_csv(stored_run / "predictions.csv"),
        load_bundle(FIXTURES / "bundle_v1" / "model.mindir"),
    )
    catalog = bundle.catalog
    ids = [catalog.user_ids(rows["user"]), catalog.item_ids(rows["item"]), catalog.word_ids(rows["feature"])]
    ratings, tokens = call(bundle.graph, ids)
    assert ratings == pytest.approx(rows["predicted_rating"].to_numpy(), abs=1e-4)
    assert [catalog.sentence(*pair) for pair in zip(tokens, rows["feature"], strict=True)] == list(
        rows["generated"]
    )
    assert main(["train", "--output_path", str(stored_run), "--resume", "true"]) == 0
