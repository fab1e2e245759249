import json
import math
import shutil

import numpy as np
import pandas as pd
import pytest
from shop import many, shop
from tiny import FIXTURES

from fairtell.cli import main
from fairtell.data.prepared import save_prepared
from fairtell.evaluation.judge import Judge, WordCounts, passages

DATA = shop(
    *many(5, "inn", 5, "pool: lovely"),
    *many(1, "hut", 2, "bar: great"),
    *many(3, "inn", 5, "pool: lovely", "test", first=10),
    *many(2, "hut", 2, "bar: awful", "unused", first=20),
    ("own", "hut", 5, "spa: great", "test"),
    ("chose", "hut", 5, "pool: lovely", "valid"),
)
PAIRS = pd.DataFrame({"user": ["u10", "own"], "item": ["inn", "hut"]})


def judged(*sentences):
    return Judge(DATA, "test")(PAIRS, sentences)


def test_the_fit_is_the_documented_sum():
    fit = WordCounts([*"aabb"], ["red wine", "red beer", "old beer", "tea"]).fit
    expected = math.log((2 / 0.5 + 20) / 22) + math.log((0 + 20) / 22)
    assert fit({"red", "tea", "unseen"}, "a") == pytest.approx(expected)
    assert fit({"red", "beer"}, "a", {"red", "wine"}) == pytest.approx(2 * math.log((1 / 0.5 + 20) / 21))


def test_one_sentence_for_every_item_is_at_chance():
    rng = np.random.default_rng(0)
    items = rng.integers(300, size=600).astype(str)
    texts = rng.choice(["nice pool", "cheap bar", "old bed"], 600, p=[0.1, 0.45, 0.45])
    found = WordCounts(items, texts).specificity(["nice pool"] * 600, items, texts)
    assert found == pytest.approx(50, abs=1.5)


def test_true_sentences_and_the_same_ones_exchanged():
    own = judged("the pool is lovely", "the bar is great")
    assert (own["answered"], own["supported"], own["specificity"], own["unnamed_feature"]) == (1, 1, 100, 0)
    assert own["confirmed"] == 0.5  # the hut's held-out reviewers dislike its bar
    exchanged = judged("the bar is great", "the pool is lovely")
    assert (exchanged["supported"], exchanged["specificity"], exchanged["unnamed_feature"]) == (0, 0, 1)


def test_a_rows_own_review_neither_supports_nor_confirms_it():
    scores = judged("", "the spa is great")
    assert (scores["answered"], scores["answered_five_reviews"]) == (0.5, 0)
    assert (scores["supported"], scores["confirmed"]) == (0, None)


def test_the_nli_model_is_shown_the_likeliest_passage_with_what_led_to_it():
    review = "We came in May. Our last hotel was better. Its pool was warm! The pool here is cold."
    assert (
        passages("the pool is warm", [review, "No match."])[0]
        == "Our last hotel was better. Its pool was warm!"
    )


def test_entailment_is_judged_against_the_items_training_reviews_alone():
    def entails(rows):
        return [any(sentence in review.lower() for review in reviews) for sentence, reviews in rows]

    scores = Judge(DATA, "test")(PAIRS, ["the pool was lovely", "the spa was great"], entails=entails)
    assert (scores["entailed"], scores["rows"]["entailed"]) == (0.5, 2)


def test_score_gives_another_systems_table_the_same_measures(tmp_path, capsys):
    save_prepared(DATA, tmp_path / "data")
    table = PAIRS.assign(sentence=["The pool is lovely.", "One reviewer says the bar is great."])
    table.assign(rating=[5, 4], predicted_rating=[4, 4]).to_csv(tmp_path / "theirs.csv", index=False)
    assert main(["score", str(tmp_path / "theirs.csv"), "--dataset_path", str(tmp_path / "data")]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert (scores["served"], scores["mae"]) == (judged("the pool is lovely", "the bar is great"), 0.5)
    table.assign(item="elsewhere").to_csv(tmp_path / "theirs.csv", index=False)
    assert main(["score", str(tmp_path / "theirs.csv"), "--dataset_path", str(tmp_path / "data")]) == 1
    assert "no item of" in capsys.readouterr().err


def test_score_judges_by_a_runs_own_reviews_and_by_no_others(tmp_path, capsys):
    run = shutil.copytree(FIXTURES / "run_v5", tmp_path / "run")
    words = ["score", str(FIXTURES / "run_v5/data/test.csv"), "--ckpt", str(run / "best.ckpt")]
    assert main(words) == 0
    assert json.loads(capsys.readouterr().out)["served"]["answered"] == 1
    save_prepared(DATA, run / "data")
    assert main(words) == 1
    assert "is not the data that" in capsys.readouterr().err


def test_score_reads_peters_three_lines(tmp_path, capsys):
    (tmp_path / "out.txt").write_text(
        "a tight lid\nthe is <eos>\na tight lid\n\nshort cord\nit the\nshort cord\n\n"
    )
    assert main(["score", str(tmp_path / "out.txt")]) == 0
    assert json.loads(capsys.readouterr().out)["bleu_1"] == pytest.approx(100)
