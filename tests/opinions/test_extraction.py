from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairtell.config import make_config
from fairtell.data.preparing import prepare
from fairtell.errors import FairtellError
from fairtell.opinions import extraction
from fairtell.opinions.prose import words_in
from fairtell.opinions.reviews import read
from fairtell.opinions.words import fold


def extract(texts, features=None, **overrides):
    rows = pd.DataFrame({"text": texts} if features is None else {"text": texts, "feature": features})
    return extraction.extract(rows, make_config(**overrides))[:2]


def pairs(*texts, **overrides):
    examples, _ = extract(list(texts), **overrides)
    return list(zip(examples["feature"], examples["sentence"], strict=True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The pool is quiet, warm and very clean!", [("pool", "the pool is quiet , warm and very clean")]),
        ("The zipper wasn’t very sturdy.", [("zipper", "the zipper wasn't very sturdy")]),
        ("The view from the tower was lovely", [("view", "the view from the tower was lovely")]),
        ("The seat and the pedals are flimsy.", [("seat", "the seat and the pedals are flimsy")]),
        ("It has a very bright screen.", [("screen", "it has a very bright screen")]),
        ("I love the <b>handle</b>.", [("handle", "i love the handle")]),
        (
            "The soup was cold, but the waiters were quick and friendly.",
            [("soup", "the soup was cold"), ("waiter", "the waiters were quick and friendly")],
        ),
        (
            "[list][*]The plot is [i]too[/i] thin[*]The songs are great[/list]",
            [("plot", "the plot is too thin"), ("song", "the songs are great")],
        ),
        (
            "The lid is light &amp; strong<br/>The motor (a 2 kW one) is loud https://example.com/a",
            [("lid", "the lid is light and strong"), ("motor", "the motor is loud")],
        ),
        (
            "The street was loud in the evening, when we came back from the far side of town.",
            [("street", "the street was loud in the evening")],
        ),
    ],
)
def test_clauses_that_describe_a_feature(text, expected):
    assert pairs(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "The thing is really great.",
        "We took a long bus to the old town.",
        "The motor is good?",
        "If the motor is good I will keep it.",
    ],
)
def test_clauses_that_do_not(text):
    examples, dropped = extract(["The lid is great.", text])
    assert examples["row"].tolist() == [0]
    assert dropped == {"no clause that describes a feature": 1}


def test_plurals_fold_and_the_mention_keeps_its_form():
    examples, _ = extract(["The batteries are weak.", "The battery is weak."])
    assert examples["feature"].tolist() == ["battery", "battery"]
    assert examples["mention"].tolist() == ["batteries", "battery"]
    plurals = ["shelves", "glasses", "glass", "news", "graphics", "cookies", "lenses", "cutscenes"]
    assert " ".join(map(fold, plurals)) == "shelf glass glass news graphics cookie lens cutscene"


def test_a_noun_pair_is_a_feature_only_if_it_is_common():
    found = pairs("The battery life is great.", "Battery life is poor.", "The kitchen floor is dirty.")
    assert [feature for feature, _ in found] == ["battery life", "battery life", "floor"]


def test_names_are_not_features():
    found = pairs("We think so and Falcon is great.", "I saw Falcon. Falcon is dull.", "The plot is dull.")
    assert found == [("plot", "the plot is dull")]


def test_the_item_itself_is_a_last_resort():
    found = pairs("This kettle is great. The lid is loose.", "This kettle is awful.")
    assert found == [("lid", "the lid is loose"), ("kettle", "this kettle is awful")]


def test_own_feature_list(tmp_path):
    listed = tmp_path / "features.txt"
    listed.write_text("Rooms\nroom_service\n\ncheck in\n")
    texts = ["The room is big. The pool is big.", "We called room service twice.", "Check in was slow."]
    assert pairs(*texts, "The pool is warm.", features_path=str(listed)) == [
        ("room", "the room is big"),
        ("room service", "we called room service twice"),
        ("check in", "check in was slow"),
    ]
    listed.write_text("\n")
    with pytest.raises(FairtellError, match="lists no features"):
        pairs(*texts, features_path=str(listed))


def test_feature_column_replaces_mining():
    examples, dropped = extract(["The lid is great. The cups are tiny."] * 3, ["Cup", "spoon", ""])
    assert examples.to_numpy().tolist() == [[0, "cup", "cups", "the cups are tiny"]]
    assert sum(dropped.values()) == 2


def test_no_features_names_the_cure():
    with pytest.raises(FairtellError, match=r"no features found in 2 reviews.*--features_path"):
        extract(["We went there.", "Thanks."])


def test_other_languages(tmp_path):
    german = "Das Zimmer war sehr sauber und das Frühstück schmeckte uns jeden Morgen ausgezeichnet."
    assert extract([german] * 3)[1] == {"not English": 3}
    assert extract(["The lid is very sturdy and looks good."] * 9 + [german])[1] == {"not English": 1}
    (tmp_path / "own.txt").write_text("zimmer\n")
    assert pairs(german, language_check=False, features_path=str(tmp_path / "own.txt"))[0][0] == "zimmer"


@pytest.mark.parametrize(
    ("name", "has_text"),
    [("spanish_only", False), ("two_languages", True), ("translated_with_original", True)],
)
def test_every_rating_counts_and_only_english_gives_opinions(name, has_text):
    data = prepare(make_config(dataset_path=Path(__file__).parent / "cases" / f"{name}.csv"))
    assert (
        len(data.reviews) == data.stats["rows_read"] and data.has_text == bool(len(data.claims)) == has_text
    )
    assert ("not English" in data.stats["without_example"]) == (name != "translated_with_original")
    assert all(quote.isascii() for quote in data.claims["quote"])


def test_workers_and_chunks_change_nothing(monkeypatch):
    nouns, adjectives = ["screen", "lid", "battery life", "motor"], ["great", "noisy", "flimsy"]
    texts = [f"The {nouns[n % 4]} is very {adjectives[n % 3]}. We bought it in May." for n in range(30)]
    rows = pd.DataFrame({"text": texts})
    alone = extraction.extract(rows, make_config(workers=1))
    monkeypatch.setattr(extraction, "CHUNK_REVIEWS", 7)
    shared = extraction.extract(rows, make_config(workers=2))
    assert len(alone.examples) == 30
    pd.testing.assert_frame_equal(shared.examples, alone.examples)
    pd.testing.assert_frame_equal(shared.claims, alone.claims)


PIECES = """the a it this is was has very not good thin room rooms view battery life and but with of to , . ?
we love ( ) <br> [b] wasn't 5 é"""
SOUP = st.lists(st.sampled_from(PIECES.split()), max_size=40).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(SOUP | st.text(), min_size=7, max_size=7), st.integers(4, 15), st.booleans())
def test_a_sentence_is_a_short_part_of_the_review_and_holds_its_mention(starts, limit, is_listed):
    texts = [*(f"{start}. The room is good" for start in starts), "The room is good"]
    listed = [frozenset(("room", "battery life"))] * len(texts) if is_listed else None
    clauses = read(0, texts, listed, limit, False).clauses
    assert clauses
    for clause in clauses:
        words = clause.sentence.split(" ")
        assert len(words) <= limit
        assert words[-1] not in (",", ".", "?")
        left = iter(words_in(texts[clause.row]))
        assert all(word in left for word in words)  # in their order
        assert f" {clause.mention} " in f" {clause.sentence} "
