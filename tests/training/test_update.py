"""`update`, and `eval` on new reviews, on whole runs."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from tiny import eager as eager_mode
from tiny import tiny_config, tiny_data

from fairtell.config import make_config
from fairtell.data.catalog import UNK, build_catalog
from fairtell.data.sample import raw_reviews
from fairtell.errors import FairtellError
from fairtell.evaluation.job import score_run
from fairtell.models.backbones.word_list import listed_words
from fairtell.models.inference import Ratings
from fairtell.storage import checkpoint
from fairtell.storage.runs import open_run
from fairtell.training import run_train
from fairtell.training.update import next_catalog, run_update

pytestmark = pytest.mark.usefixtures("eager")

QUICK = {"config_path": "plain", "batch_size": 512, "epochs": 1}
NEW = pd.DataFrame(
    {"user": [f"newcomer{n}" for n in range(6)], "item": "treehouse", "rating": 5}
    | {"text": [f"The hammock was {word}." for word in ["heavenly", "comfortable"] * 3]}
)


def updated(source, folder, rows=None, **flags):
    return opened(run_update(make_config(ckpt=source, output_path=folder, **flags), rows))


def opened(folder):
    return open_run(folder, make_config())


def weights(run):
    return checkpoint.load(run.weights_path, run.id)[0]


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def next_run(nete_run, tmp_path_factory):
    before = files(nete_run)
    with eager_mode():
        run = updated(nete_run, tmp_path_factory.mktemp("next") / "run", NEW)
    assert files(nete_run) == before
    return run


@pytest.fixture(scope="module")
def mf_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mf") / "run"  # a removal in a run beside it would hold for it
    with eager_mode():
        return run_train(
            tiny_config(**QUICK, model="mf", split_method="random", output_path=folder), raw_reviews(200)
        )


def test_evidence_ranker_and_rater_take_new_reviews_in_at_once(next_run):
    catalog = next_run.catalog
    assert "hammock" in next_run.load_evidence().items["treehouse"]
    (user,), (item,) = catalog.user_ids(["newcomer0"]), catalog.item_ids(["treehouse"])
    assert next_run.load_ranker().signals.seen[user].indices.tolist() == [item]
    rate = Ratings(next_run.load_model(), catalog).of
    liked, unknown = rate(np.full(2, len(catalog.users)), np.array([item, len(catalog.items)]))
    assert liked > unknown + 0.1


def test_old_names_keep_their_weights_and_new_ones_start_from_the_unknowns(nete_run, next_run):
    old, new = opened(nete_run), next_run
    assert "hammock" in new.catalog.features
    before, after = weights(old), weights(new)
    for table, names, unknown in (
        ("words.embedding", "words", UNK),
        ("users", "users", -1),
        ("items", "items", -1),
    ):
        rows = dict(zip(getattr(old.catalog, names), before[f"backbone.{table}"], strict=False))
        listed = getattr(new.catalog, names)
        assert set(rows) < set(listed)
        expected = [rows.get(name, before[f"backbone.{table}"][unknown]) for name in listed]
        assert np.array_equal(after[f"backbone.{table}"][: len(listed)], expected)
    assert len(after["adversary.item"]) == len(new.catalog.items)


def test_the_same_reviews_twice_change_nothing(nete_run, next_run, tmp_path, said):
    again = updated(next_run.folder, tmp_path, NEW)
    assert "None of the 6 reviews is new" in said.text and "Nothing changed" in said.text
    assert (again.record, again.catalog) == (next_run.record, next_run.catalog)
    assert all(np.array_equal(array, weights(next_run)[name]) for name, array in weights(again).items())
    before = files(next_run.folder)
    updated(nete_run, next_run.folder, NEW)
    assert "holds this update already" in said.text and files(next_run.folder) == before


def test_an_update_that_trains_lists_the_words_that_are_commonest_now():
    config, data = tiny_config(output_words=5), tiny_data()
    old = build_catalog(data, config)
    now = replace(data, train=data.train.assign(sentence="heavenly dreamy " + data.train["sentence"]))
    for trains in (False, True):
        catalog = next_catalog(old, now, config, trains)
        assert (catalog.words.index("heavenly") in listed_words(catalog, 5)) == trains


def test_a_removed_user_is_in_no_file_of_the_new_run(next_run, tmp_path):
    run = updated(
        next_run.folder, tmp_path, remove_users="newcomer0,newcomer2", remove_reviews="newcomer4:treehouse"
    )
    content = b"".join(files(tmp_path).values())
    assert b"newcomer1" in content
    assert not any(word in content for word in (b"newcomer0", b"newcomer2", b"newcomer4", b"heavenly"))
    assert run.load_ranker().users == len(run.catalog.users) == len(next_run.catalog.users) - 3
    (at,), (was,) = (one.catalog.user_ids(["newcomer5"]) for one in (run, next_run))
    assert (
        at != was
        and run.load_ranker().signals.seen[at].indices.tolist()
        == run.catalog.item_ids(["treehouse"]).tolist()
    )


def test_a_format_1_run_takes_one_review(stored_run, tmp_path):
    run = updated(stored_run, tmp_path / "next", NEW[:1])
    assert (run.config.grounding, run.catalog.words[-1], run.catalog.users[-1]) == (
        "none",
        "<feature>",
        "newcomer0",
    )
    assert run.load_ranker().items == len(run.catalog.items)
    assert (
        run.load_data().test["sentence"].tolist() == opened(stored_run).load_data().test["sentence"].tolist()
    )
    assert run.load_model().writes


def test_only_epochs_trains_further(mf_run, tmp_path):
    plain, trained = updated(mf_run, tmp_path / "a", NEW), updated(mf_run, tmp_path / "b", NEW, epochs=2)
    assert [len(run.history()) for run in (plain, trained)] == [1, 2]
    assert trained.record["finished"] and trained.id != plain.id
    (item,) = plain.catalog.item_ids(["treehouse"])
    assert weights(plain)["rater.item_bias"][item] > 0.1
    assert not (plain.folder / "last.ckpt").exists()
    before = plain.weights_path.read_bytes()
    run_train(make_config(output_path=plain.folder, resume=True))
    assert plain.weights_path.read_bytes() == before


def test_a_fairness_run_keeps_its_groups(tmp_path):
    fair = {"fairness": "coffee", "attribute": "group", "fairness_steps": 0, "logged_rows": 0}
    source = opened(run_train(tiny_config(**QUICK, **fair, output_path=tmp_path / "run")))
    new = NEW.assign(group=["a", "b", "c", "", "a", "b"])
    run = updated(source.folder, tmp_path / "next", new, epochs=1, logged_rows=0)
    assert run.catalog.attributes == source.catalog.attributes == {"group": ["a", "b"]}
    assert run.catalog.users == [*source.catalog.users, *NEW["user"]]
    assert run.load_data().train["group"][-6:].tolist() == new["group"].tolist()
    with pytest.raises(FairtellError, match="changes within user 'newcomer0'"):
        updated(run.folder, tmp_path / "again", NEW[:1].assign(item="hut", group="b"))


def test_a_run_on_all_ratings_without_text_is_updated(tmp_path):
    config = tiny_config(**QUICK, model="svdpp", split_method="all", output_path=tmp_path / "run")
    source = opened(run_train(config, raw_reviews(200)[["user", "item", "rating"]]))
    run = updated(
        source.folder, tmp_path / "next", NEW.drop(columns="text"), remove_users=source.catalog.users[0]
    )
    (user,) = run.catalog.user_ids(["newcomer0"])
    assert run.catalog.items[weights(run)["rater.history"][user, 0]] == "treehouse"
    assert not run.load_data().has_text


def test_bad_input_writes_nothing(mf_run, tmp_path):
    everyone = list(opened(mf_run).load_data().reviews["user"].unique())
    for flags, cause in (
        ({}, "needs a file"),
        ({"dataset_path": tmp_path / "nowhere.csv"}, "nowhere.csv"),
        ({"remove_users": "nobody"}, "no user 'nobody'"),
        ({"remove_users": everyone}, "no training or no validation"),
        ({"epochs": 1, "emsize": 3}, "--emsize cannot change"),
    ):
        with pytest.raises(FairtellError, match=cause):
            updated(mf_run, tmp_path / "next", **flags)
    assert not (tmp_path / "next").exists()
    for folder, cause in ((mf_run, "leaves .* as it is"), (mf_run / "data", "would write over")):
        with pytest.raises(FairtellError, match=cause):
            updated(mf_run, folder, NEW, overwrite=True)


def test_eval_keeps_new_reviews_scores_apart_from_the_runs_own(mf_run, tmp_path, said):
    run = shutil.copytree(mf_run, tmp_path / "run")
    raw_reviews(200).to_csv(tmp_path / "own.csv", index=False)
    own, folder, _ = score_run(make_config(ckpt=run, dataset_path=tmp_path / "own.csv"))
    assert (folder, own) == (run, score_run(make_config(ckpt=run))[0])
    assert "Compiling" in said.text
    reviews = opened(run).load_data().reviews
    pd.concat([reviews[reviews["split"] == "train"][list(NEW)][:4], NEW]).to_csv(
        tmp_path / "new.csv", index=False
    )
    config = make_config(ckpt=run, dataset_path=tmp_path / "new.csv")
    scores, folder, _ = score_run(config)
    assert (folder, scores["about"]["rows"], scores["about"]["left_out"]) == (run / "eval-new", 6, 4)
    assert scores["mae"] == pytest.approx(
        5 - pd.read_csv(folder / "predictions.csv")["predicted_rating"].mean(), 1e-4
    )
    with pytest.raises(FairtellError, match="those of its test reviews"):
        score_run(replace(config, output_path=str(run)))
    assert json.loads((run / "metrics.json").read_text()) == own
    (tmp_path / "june").mkdir()
    for namesake, number in (("june/new.csv", 2), ("new.2.csv", 3), ("june/new.csv", 2)):
        NEW[:3].to_csv(tmp_path / namesake, index=False)
        assert (
            score_run(replace(config, dataset_path=str(tmp_path / namesake)))[1].name == f"eval-new-{number}"
        )
    assert json.loads((folder / "metrics.json").read_text()) == scores


def test_a_models_id_follows_its_weights(stored_run):
    run = opened(stored_run)
    before = run.model_id()
    checkpoint.save(run.weights_path, {name: 2 * array for name, array in weights(run).items()}, run.id)
    assert before != run.model_id() != run.model_id("beam")
