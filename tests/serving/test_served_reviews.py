"""What is served rests on every review, and gives none of their secrets away. All through the commands."""

import json
import re
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from tiny import ROOT, eager, flags, tiny_but

from fairtell import Explainer
from fairtell.cli import main
from fairtell.data.tables import read_csv

CASES = ROOT / "tests" / "opinions" / "cases"
SECRETS = re.compile(
    r"07700|900123|2025550143|7946|cheap-pizza|my-place|zelda|quillfeather|chemo|mary|daughter"
)
QUICK = {"model": "nrt", "debias": "none", "batch_size": 256, "epochs": 1, "logged_rows": 0}
HELD_OUT = [(f"diner0{number}", "kiosk", 5, "The coffee was excellent.", "test") for number in (1, 2, 3)]


def run(*words):
    assert main([*map(str, words)]) == 0


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home, rows = tmp_path_factory.mktemp("pizzerias"), pd.read_csv(CASES / "private_details.csv")
    rows["split"] = ["valid" if at % 10 == 9 else "train" for at in range(len(rows))]
    pd.concat([rows, pd.DataFrame(HELD_OUT, columns=rows.columns)]).to_csv(home / "log.csv", index=False)
    with eager():
        settings = flags(**tiny_but("sample_reviews") | QUICK, output_path=home / "run")
        run("train", home / "log.csv", *settings)
    with patch("fairtell.serving.export.verify"):  # slow, and only of the graph
        run("export", home / "run")
    return home / "run"


def described(capsys, model, item, *words):
    capsys.readouterr()
    run("describe", "--ckpt", model, "--item", item, "--json", *words)
    return json.loads(capsys.readouterr().out)


def test_the_opinion_counts_and_no_number_name_or_illness_is_shown_or_exported(folder, capsys):
    assert SECRETS.search((folder / "data" / "kept_reviews.csv").read_text().lower())
    stored = json.loads((folder / "model.json").read_text())
    words = json.dumps({key: value for key, value in stored.items() if key not in ("rater", "ranker")})
    assert "terrace was lovely" in words and not SECRETS.search(words.lower())
    pros = described(capsys, folder / "model.mindir", "pizzeria-a")["pros"]
    assert next(one["support"] for one in pros if one["feature"] == "terrace") >= 5


def test_quotes_false_is_honoured_by_a_bundle_that_has_them(folder, capsys):
    pros = described(capsys, folder / "model.mindir", "pizzeria-a", "--quotes", "false")["pros"]
    assert "The terrace is lovely." in [one["text"] for one in pros]
    assert not any(one["evidence"] for one in pros)


def test_quotes_false_is_honoured_by_explain(folder, capsys):
    asked = ["--user", "diner01", "--item", "pizzeria-a", "--feature", "terrace"]
    for quotes in (True, False):
        capsys.readouterr()
        run("explain", "--mindir", folder / "model.mindir", *asked, "--json", "--quotes", quotes)
        answer = json.loads(capsys.readouterr().out)
        assert answer["support"] and bool(answer["evidence"]) == quotes


def test_an_item_with_only_held_out_reviews_is_rated_by_them(folder):
    explainer = Explainer.load(folder / "model.mindir")
    unknown, kiosk = (explainer.explain("diner01", item)["rating"] for item in ("nowhere", "kiosk"))
    assert kiosk > unknown + 0.05  # its three reviews have five stars
    (listed,) = explainer.recommend("diner01", items=["kiosk"])
    ranker = explainer._answerer.model.ranker
    people, item = ranker.people(ranker.names.user_ids(["diner01"])), ranker.names.item_ids(["kiosk"])
    score = ranker.scores(people, item, lambda *_: np.array([kiosk])).item()  # they count once in it
    assert (listed["rating"], listed["score"]) == (kiosk, pytest.approx(score, abs=2e-3))


def test_held_out_reviews_are_evidence_for_customers_and_not_for_eval(folder, capsys):
    for model in (folder, folder / "model.mindir"):
        (point,) = described(capsys, model, "kiosk")["pros"]
        assert (point["text"], point["support"]) == ("The coffee was excellent.", 3)
    with eager():
        run("eval", folder)
    served = read_csv(folder / "predictions.csv")
    assert served[["item", "served"]].to_numpy().tolist() == [["kiosk", ""]] * 3
