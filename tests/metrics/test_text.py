import json
import subprocess
import sys
from collections import Counter
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.translate.bleu_score import corpus_bleu
from rouge_score.rouge_scorer import RougeScorer

from fairtell import FairtellError
from fairtell.metrics import bertscore, quick_scores, rating_scores, text_scores
from fairtell.metrics.overlap import BLOCK_ROWS, count_overlap

ROOT = Path(__file__).parents[2]
VECTORS = json.loads((ROOT / "tests/fixtures/metric_vectors.json").read_text())
quick = settings(derandomize=True, deadline=None, max_examples=40)


def corpora(shortest=0):
    sentence = st.lists(st.sampled_from("abc"), min_size=shortest, max_size=9).map(" ".join)
    rows = st.lists(st.tuples(sentence, sentence, st.sampled_from(["a", "b", "c a"])), min_size=2, max_size=6)
    return rows.map(lambda drawn: tuple(zip(*drawn, strict=True)))


def grams(sentence, n):
    words = sentence.split()
    return Counter(tuple(words[at : at + n]) for at in range(len(words) - n + 1))


@pytest.mark.parametrize("case", VECTORS, ids=lambda case: case["name"])
def test_the_authors_values(case):
    scores = text_scores(case["references"], case["generated"], case["features"])
    assert {key: scores[key] for key in case["expected"]} == pytest.approx(case["expected"], abs=1e-5)
    assert all(type(value) is float for value in scores.values())


@quick
@given(corpora())
def test_counts_equal_counting_each_row_alone(corpus):
    references, generated, _ = corpus
    overlap = count_overlap(references, generated)
    for row, n in np.ndindex(len(references), 4):
        left, right = grams(references[row], n + 1), grams(generated[row], n + 1)
        expected = [side.total() for side in (left, right, left & right)]
        expected += [len(side) for side in (left, right, left & right)]
        assert [counts[row, n] for counts in vars(overlap).values()] == expected


@quick
@given(corpora(shortest=4))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_bleu_equals_nltk_where_no_row_is_short(corpus):
    references, generated, _ = corpus
    expected = corpus_bleu([[line.split()] for line in references], [line.split() for line in generated])
    assert quick_scores(references, generated)["bleu_4"] == pytest.approx(100 * expected, abs=1e-6)


@quick
@given(corpora())
def test_feature_scores_equal_a_search_of_every_pair(corpus):
    _, generated, features = corpus
    named = [{feature for feature in features if f" {feature} " in f" {line} "} for line in generated]
    scores = text_scores(*corpus)
    assert scores["div"] == pytest.approx(np.mean([len(a & b) for a, b in combinations(named, 2)]))
    assert scores["fcr"] == len(set().union(*named)) / len(set(features))
    assert scores["fmr"] == np.mean(
        [feature in found for feature, found in zip(features, named, strict=True)]
    )


def test_many_copies_of_a_corpus_score_as_one():
    columns = VECTORS[0]["references"], VECTORS[0]["generated"]
    one, many = text_scores(*columns), text_scores(*(column * BLOCK_ROWS for column in columns))
    assert many == pytest.approx(one | {"usr": one["usr"] / BLOCK_ROWS})


def test_forms_fold_and_set_the_universe():
    generated = ["the rooms are big", "battery life is long", "life of the battery", "a room with a sauna"]
    forms = {"rooms": "room", "battery life": "battery life", "pool": "pool", "pools": "pool", "gym": "gym"}
    scores = text_scores(generated, generated, ["room", "battery life", "battery life", "sauna"], forms)
    assert (scores["fmr"], scores["fcr"], scores["div"]) == pytest.approx((3 / 4, 2 / 4, 1 / 6))


@settings(quick, max_examples=100)
@given(
    st.lists(st.tuples(*[st.lists(st.text("abB1-'é", max_size=3)).map(" ".join)] * 2), min_size=1, max_size=4)
)
def test_library_rouge_equals_the_library(pairs):
    scores = text_scores(*zip(*pairs, strict=True))
    for kind in "12L":
        expected = [RougeScorer([f"rouge{kind}"]).score(*pair)[f"rouge{kind}"].fmeasure for pair in pairs]
        assert scores[f"rouge_score_{kind.lower()}_f"] == pytest.approx(100 * np.mean(expected))


def test_library_rouge_counts_repeats_and_order():
    scores = text_scores(["a b c d"] * 3, ["b a a", "b a a", "a b c d"])
    assert scores["rouge_score_1_f"] == pytest.approx(100 * (2 * 4 / 7 + 1) / 3)
    assert scores["rouge_score_2_f"] == pytest.approx(100 / 3)
    assert scores["rouge_score_l_f"] == pytest.approx(100 * (2 * 2 / 7 + 1) / 3)
    assert scores["mean_length"] == pytest.approx(10 / 3)
    assert not {"fmr", "fcr", "div"} & set(scores)


def test_quick_scores_are_a_part_of_the_full_ones():
    columns = [VECTORS[0][key] for key in ("references", "generated", "features")]
    assert list(quick_scores(*columns)) == ["bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f", "usr", "fmr"]
    assert quick_scores(*columns).items() <= text_scores(*columns).items()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("reference", ["", "a room"])
def test_an_empty_output_scores_zero(reference):
    scores = text_scores([reference], [""], [""])
    assert scores.pop("usr") == 1
    assert set(scores.values()) == {0}


def test_ratings_are_clipped_first():
    assert rating_scores([5, 1, 3, 2], [9, 4, 3, -3], 1, 5) == pytest.approx({"mae": 1, "rmse": 2.5**0.5})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: text_scores([], []), "no rows"),
        (lambda: text_scores(["a"], ["a"], ["a", "b"]), "1 in generated, 2 in features"),
        (lambda: rating_scores([1, 2], [1], 1, 5), "2 in true, 1 in predicted"),
        (lambda: rating_scores([1, 2], [1, np.nan], 1, 5), "predicted ratings: row 2 is nan"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(FairtellError, match=message):
        call()


def test_importing_loads_nothing_heavy():
    code = "import sys, fairtell.metrics.intervals; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "src", text=True).split()
    assert not {"mindspore", "nltk", "pandas", "scipy", "textblob"} & set(loaded)


def test_bertscore_keeps_its_rows_in_order_around_empty_sentences(monkeypatch):
    class Scorer:  # stands in for the package, which needs PyTorch and a download
        _model = SimpleNamespace(config=SimpleNamespace(model_type="bert"))

        def __init__(self, name, layer):
            assert (name, layer) == ("models/bert", 9)

        def score(self, generated, references):
            return None, None, [int(a) / int(b) for a, b in zip(generated, references, strict=True)]

    package = SimpleNamespace(BERTScorer=Scorer, model2layers={"org/bert": 9}, AutoTokenizer=None)
    for name in ("bert_score", "bert_score.utils", "transformers"):
        monkeypatch.setitem(sys.modules, name, package)
    monkeypatch.setattr(bertscore, "ROWS_AT_ONCE", 2)
    assert bertscore.bert_scorer("models/bert")([*"2345"], ["1", " ", "3", "1"]).tolist() == [50, 0, 75, 20]
    with pytest.raises(FairtellError, match="no tuned layer"):
        bertscore.bert_scorer("unheard-of")
