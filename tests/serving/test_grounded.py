"""Answers that rest on evidence. A NumPy graph stands in for the model, so that its ratings are known."""

import json

import numpy as np
import pandas as pd
import pytest
from mindspore import Tensor
from shop import many, shop

from fairtell import Explainer, FairtellError
from fairtell.cli import main
from fairtell.config import make_config
from fairtell.data.catalog import build_catalog
from fairtell.data.encoding import interactions
from fairtell.evaluation.audit.findings import of_served
from fairtell.evidence.building import build_evidence
from fairtell.evidence.habits import learn_habits
from fairtell.evidence.points import Point
from fairtell.fairness.attributes import Attribute
from fairtell.ranking import fit_ranker
from fairtell.serving import loading, reasons
from fairtell.serving.answers import Answerer
from fairtell.serving.bundle import Bundle, load_bundle, manifest

DATA = shop(
    *many(4, "inn", 5, "pool: very lovely; staff: friendly"),
    *many(3, "spa", 5, "pool: very lovely; rooms: quiet", first=4),
    *many(1, "hut", 4, "pool: lovely; wifi: awful", first=7),
    *many(2, "dump", 2, "bar: good; beds: filthy", first=8),
    *many(1, "split", 3, "bed: soft", first=10),
    *many(1, "split", 3, "bed: hard", first=11),
    *many(1, "grim", 1, "pool: dirty", first=12),
    ("=1+1", "a\x1b[2Jb", 5, "view: great"),
)


def explainer_of(quotes=True):
    catalog = build_catalog(DATA, make_config())

    def rate(users, items):
        return np.where(items == catalog.item_ids(["dump"]), 1.5, 4.0).astype(np.float32)

    def rater(user, item):
        return Tensor(rate(user.asnumpy(), item.asnumpy()))

    rows = interactions(DATA.reviews, catalog)
    ranker = fit_ranker(rows, rows, len(catalog.users), len(catalog.items), rate, 0)
    evidence = build_evidence(DATA.reviews, DATA.claims)
    parts = learn_habits(DATA.train, catalog), evidence if quotes else evidence.without_quotes(), ranker
    # With no graph to decode with, as an answer from evidence must not wait for one.
    return Explainer(Answerer(Bundle(None, catalog, *parts, rater=rater, writes=True), 4))


@pytest.fixture(scope="module")
def grounded():
    return explainer_of()


def test_an_answer_says_how_it_knows(grounded):
    answer = grounded.explain("u9", "inn", "Pools")
    assert (answer["explanation"], answer["text"]) == (
        "the pool was very lovely",
        "The pool was very lovely.",
    )
    assert (answer["support"], answer["against"], answer["reason"]) == (4, 0, "")
    assert answer["evidence"] == [{"quote": "The pool was very lovely", "rating": 5.0, "date": None}] * 3
    assert grounded.explain("u9", "hut", "pool")["text"] == "One reviewer says: “The pool was lovely.”"


@pytest.mark.parametrize(
    ("item", "feature", "reason"),
    [
        ("new", "", "no reviews"),
        ("inn", "beach", "evidence on its beach"),
        ("dump", "pool", "evidence on its pool"),
        ("split", "bed", "disagree"),
    ],
)
def test_without_evidence_there_is_silence_and_a_reason(grounded, item, feature, reason):
    answer = grounded.explain("u0", item, feature)
    assert (answer["explanation"], answer["text"], answer["support"], answer["evidence"]) == ("", "", 0, [])
    assert reason in answer["reason"] and answer["rating"] > 1


def test_without_quotes_a_plain_phrase_says_it():
    answer = explainer_of(quotes=False).explain("u0", "inn", "pool")
    assert (answer["text"], answer["support"], answer["evidence"]) == ("The pool is lovely.", 4, [])


@pytest.mark.parametrize(
    ("clause", "shown"),
    [
        ("huge TV", "Huge TV."),
        ("HUGE TV", "Huge tv."),
        ("WAY too BLAND", "Way too bland."),
        ("i love it", "I love it."),
    ],
)
def test_shouting_is_lowered_and_an_acronym_is_not(clause, shown):
    assert reasons.grounded(Point("tv", ["tv"], 1, 2, 0, 2, 2, "", [(clause, [0])], []))["text"] == shown


def test_a_low_rating_leads_with_a_weakness_and_a_recommendation_never_does(grounded):
    assert [
        one["feature"] for one in grounded.explain_many({"user": "u0", "item": i} for i in ("hut", "dump"))
    ] == ["pool", "beds"]
    listed = {one["item"]: one for one in grounded.recommend("u0", 9)}
    assert listed["dump"]["feature"] == "bar"
    assert (listed["grim"]["text"], listed["grim"]["reason"]) == (
        "",
        "No review of this item praises any of its features.",
    )


def test_reasons_in_a_list_do_not_repeat_while_another_is_true(grounded):
    answers = grounded.recommend("u9", 2, items=["inn", "spa"])
    assert len({answer["feature"] for answer in answers}) == 2


def test_items_exclude_and_a_stranger(grounded):
    assert "inn" not in [one["item"] for one in grounded.recommend("u0", 9)]
    answers = grounded.recommend("u0", 9, items=["new", "dump", "inn", "spa"], exclude=["spa", "nowhere"])
    assert [one["item"] for one in answers] == ["inn", "dump", "new"]
    assert [one["score"] for one in answers] == sorted((one["score"] for one in answers), reverse=True)
    assert grounded.recommend("u0", 3, items=[]) == []
    first = grounded.recommend("stranger", 1)[0]
    assert (first["item"], first["unknown"]) == ("inn", ["user"])
    with pytest.raises(FairtellError, match="items must be a list"):
        grounded.recommend("u0", 3, items="inn")


def test_a_feature_ranks_by_the_evidence(grounded):
    answers = grounded.recommend("u9", 9, feature="pool")
    assert [(one["item"], one["feature"]) for one in answers] == [
        ("inn", "pool"),
        ("spa", "pool"),
        ("hut", "pool"),
    ]
    assert grounded.recommend("u9", 9, feature="helipad") == []
    assert grounded.recommend("u9", 9, feature="Swimming Pools") == answers


def test_the_audit_measures_the_served_sentences_of_answered_rows(grounded):
    rows = pd.DataFrame({"user": ["u0", "u1", "u2", "u3"], "item": ["inn", "dump", "new", "dump"]})
    group = Attribute("group", "user", ["a", "b"], {"u0": "a", "u1": "b", "u2": "a", "u3": "b"})
    found = of_served(
        grounded._answerer, rows, group, lambda said: np.array(["filthy" in one for one in said], float)
    )
    assert (found["rows"], found["mean_quality"], found["ddp"]) == ({"a": 1, "b": 2}, {"a": 0, "b": 1}, 1)


def test_describe(grounded, explainer):
    found = grounded.describe("dump")
    assert [(one["text"], one["support"]) for one in found["pros"] + found["cons"]] == [
        ("The bar was good.", 2),
        ("The beds were filthy.", 2),
    ]
    assert grounded.describe("new")["reason"] == "This item has no reviews yet."
    with pytest.raises(FairtellError, match="holds no evidence"):
        explainer.describe("hotel2")


def test_the_commands_keep_ids_as_text_and_distinct(grounded, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(loading, "load_answerer", lambda _: grounded._answerer)
    (tmp_path / "pairs.csv").write_text('user,item\n=1+1,inn\n"a\tb",inn\n"a\nb",inn\na b,"a\x1b[2Jb"\n')
    assert main(["explain", "--input_path", str(tmp_path / "pairs.csv")]) == 0
    out = capsys.readouterr().out
    assert [line.split("\t")[0] for line in out.splitlines()] == ["'=1+1", r"a\tb", r"a\nb", "a b"]
    assert "\x1b" not in out
    assert main(["describe", "--item", "dump"]) == 0
    assert "Cons\n  The beds were filthy.  (2 reviewers)" in capsys.readouterr().out
    assert (
        main(
            [
                "explain",
                "--user",
                "u0",
                "--recommend",
                "2",
                "--items",
                "hut, spa",
                "--exclude",
                "spa",
                "--json",
            ]
        )
        == 0
    )
    assert [one["item"] for one in json.loads(capsys.readouterr().out)] == ["hut"]


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("evidence", "items", []),
        ("evidence", "praised", {"pool": {"inn": "x"}}),
        ("habits", "mentions", []),
        ("habits", "of_user", [[[999, 1]]]),
        ("", "users", None),
        ("", "words", []),
        ("", "evidence", []),
    ],
)
def test_a_damaged_bundle_is_refused_in_one_line(grounded, tmp_path, part, key, value):
    (tmp_path / "m.mindir").write_bytes(b"graph")
    stored = json.loads(json.dumps(manifest(tmp_path / "m.mindir", {}, grounded._answerer.model)))
    stored.get(part, stored)[key] = value
    (tmp_path / "m.json").write_text(json.dumps(stored))
    with pytest.raises(FairtellError, match=r"m.json is damaged[^\n]*Export again$"):
        load_bundle(tmp_path / "m")
