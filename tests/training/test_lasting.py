"""Removal lasts, nothing else is lost, and what is served knows every review. All through the commands."""

import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from tiny import FIXTURES, command, flags
from tiny import eager as eager_mode
from training.commands import QUICK, run

from fairtell.cli import main
from fairtell.config import make_config
from fairtell.data.arrivals import read_arrivals
from fairtell.data.prepared import load_prepared, save_prepared
from fairtell.data.preparing import prepare
from fairtell.data.removed import Removed
from fairtell.data.sample import raw_reviews
from fairtell.data.tables import read_csv
from fairtell.debiasing.game import Game
from fairtell.ranking import served_ranker
from fairtell.reading.values import stranger_ids
from fairtell.storage import checkpoint
from fairtell.storage.runs import Run, open_run
from fairtell.training.changes import add_reviews, remove_named

pytestmark = pytest.mark.usefixtures("eager")

COLUMNS = ["user", "item", "rating", "text", "split"]
OWN = [
    ("zelda", "hotel1", 1, "The bed was lumpy, said Zebedee.", "train"),
    ("zelda", "hotel2", 2, "The pool was cold.", "test"),
    ("yuri", "hotel1", 1, "The bar was loud, said Yolanda.", "train"),
    ("yuri", "hotel2", 5, "The pool was warm.", "train"),
    ("Anonymous", "hotel1", 1, "The room was dirty, said Xerxes.", "train"),
    ("Anonymous", "hotel1", 5, "The room was clean.", "train"),
    # A user and an item that only held-out reviews name.
    ("latecomer", "hotel1", 5, "The staff was friendly.", "test"),
    ("latecomer", "igloo", 5, "The bed was soft.", "test"),
    ("yuri", "igloo", 5, "The bed was soft and warm.", "valid"),
    ("yuri", "hotel3", 1, "The food was the worst by far.", "test"),
]
(STRANGER,) = stranger_ids([("hotel1", 1, np.nan, "The room was dirty, said Xerxes.")])
REMOVAL = ["--remove_users", f"zelda,{STRANGER}", "--remove_reviews", "yuri:hotel1"]
GONE = (b"zelda", b"zebedee", b"yolanda", b"xerxes")


def update(source, folder, *words):
    run("update", *words, "--ckpt", source, "--output_path", folder)
    return load_prepared(folder / "data").reviews


def saved(rows, path):
    rows.to_csv(path, index=False)
    return path


def traces(folder, words=GONE):
    files = {path: path.read_bytes().lower() for path in folder.rglob("*") if path.is_file()}
    return {str(path.relative_to(folder)) for path in files for word in words if word in files[path]}


def weights(folder):
    return checkpoint.load(folder / "best.ckpt", open_run(folder, make_config()).id)[0]


@pytest.fixture(scope="module")
def log():
    rows = raw_reviews(200)[:120]
    sides = [{5: "test", 6: "valid"}.get(at % 10, "train") for at in range(len(rows))]
    return pd.concat([rows.assign(split=sides)[COLUMNS], pd.DataFrame(OWN, columns=COLUMNS)])


@pytest.fixture(scope="module")
def home(log, tmp_path_factory):
    """`first` is trained on log.csv, and `next` is the same after the removal."""
    home = tmp_path_factory.mktemp("lasting")
    cache = ["--cache_path", home / "cache"]
    with eager_mode():
        run("train", saved(log, home / "log.csv"), "--output_path", home / "first", *QUICK, *cache)
        run(
            "prepare",
            saved(log[:60], home / "other.csv"),
            "--output_path",
            home / "cache" / f"prepared-{'0' * 24}",
        )
        assert traces(home / "cache")
        update(home / "first", home / "next", *REMOVAL)
    return home


def test_a_removal_cleans_the_cache_that_the_training_used(home, capsys):
    assert (
        main(
            [
                "train",
                str(home / "log.csv"),
                "--init_ckpt",
                str(home / "next"),
                "--cache_path",
                str(home / "cache"),
            ]
        )
        == 1
    )
    assert "has had reviews removed" in capsys.readouterr().err
    assert not traces(home / "cache") and not traces(home / "next")
    assert [entry.name for entry in (home / "cache").iterdir()] == [f"prepared-{'0' * 24}"]


@pytest.mark.parametrize("start", ["update", "data", "init_ckpt"])
def test_the_removed_do_not_return_with_the_whole_log(home, log, tmp_path, start):
    source = home / "next"
    if start != "update":
        words = [source / "data", *QUICK] if start == "data" else ["--init_ckpt", source]
        run("train", *words, "--output_path", source := tmp_path / "anew")
    new = pd.DataFrame([("Anonymous", "hotel1", 2, "The lift was slow.", "train")], columns=COLUMNS)
    whole = saved(pd.concat([new, log]), tmp_path / "whole.csv")
    # A weekly job names the same people again.
    reviews = update(source, tmp_path / "later", whole, *REMOVAL * (start == "update"))
    assert not traces(tmp_path / "later")
    assert len(reviews) == len(log) - 4 + 1 and reviews["text"].iloc[-1] == "The lift was slow."


def test_eval_leaves_the_removed_out(home, log, tmp_path, capsys):
    source = shutil.copytree(home / "next", tmp_path / "run")
    new = log[:3].assign(user="newcomer", text="The lift was slow.")
    run("eval", source, "--dataset_path", saved(pd.concat([log, new]), tmp_path / "new.csv"))
    assert "removed from the run: 4" in capsys.readouterr().err
    assert (read_csv(source / "eval-new" / "predictions.csv")["user"] == "newcomer").sum() == 3
    run("eval", source, "--dataset_path", home / "log.csv")
    assert (source / "metrics.json").exists() and not traces(source)
    assert (
        main(
            [
                "eval",
                str(source),
                "--dataset_path",
                str(saved(log[log["user"] == "zelda"], tmp_path / "z.csv")),
            ]
        )
        == 1
    )
    assert "were removed from the run" in capsys.readouterr().err.splitlines()[-1]


def test_overwriting_leaves_nothing_of_the_removed_and_all_of_the_users_own(home, log, tmp_path):
    old = shutil.copytree(home / "first", tmp_path / "run")
    new = saved(
        log[log["user"] == "zelda"].assign(item=["hotel4", "hotel5"], text="The bed was hard."),
        tmp_path / "new.csv",
    )
    run("eval", old, "--dataset_path", new)
    run("eval", old, "--output_path", old / "scores", "--generated_file_path", "said.txt")
    assert main(["export", str(old), "--file_name", str(old / "bundles" / "week1")]) == 0
    (old / "data" / ".partial-killed").mkdir()
    shutil.copy(old / "data" / "kept_reviews.csv", old / "data" / ".partial-killed")
    shutil.copytree(FIXTURES / "bundle_v2", old / "of_other_data")
    own = [old / "eval-plans" / "notes.txt", old / "scores" / "notes.txt", old / "mine" / "metrics.json"]
    for path in own:
        path.parent.mkdir(exist_ok=True)
        path.write_text('{"about": "mine"}')
    assert {"eval-new/predictions.csv", "scores/predictions.csv", "bundles/week1.json"} <= traces(old)
    update(home / "next", old, home / "log.csv", "--overwrite", "true")
    assert not traces(old) and not (old / "eval-new").exists() and not (old / "scores" / "said.txt").exists()
    assert all(path.exists() for path in (*own, old / "of_other_data" / "model.mindir"))


def test_the_latest_review_is_the_opinion_in_train_and_update_alike(home, log, tmp_path):
    praise = pd.DataFrame({"user": ["a", "b", "c"], "item": "sofa", "rating": 5, "text": "The bed was neat."})
    blame = praise.assign(rating=1, text="It fell apart, so I take it all back.")
    old, praise, blame = (
        rows.assign(split=rows.get("split", "train"), time=f"{year}-06-01")
        for rows, year in ((log, 2021), (praise, 2022), (blame, 2023))
    )
    whole = saved(pd.concat([old, blame, praise]), tmp_path / "whole.csv")
    run("train", whole, "--output_path", tmp_path / "trained", *QUICK)
    update(home / "first", tmp_path / "praised", saved(praise, tmp_path / "praise.csv"))
    update(tmp_path / "praised", tmp_path / "blamed", saved(blame, tmp_path / "blame.csv"))
    update(home / "first", tmp_path / "at_once", whole)
    qualities = []
    for name in ("trained", "blamed", "at_once"):
        opened = open_run(tmp_path / name, make_config())
        reviews, (sofa,) = opened.load_data().reviews, opened.catalog.item_ids(["sofa"])
        assert sorted(reviews["rating"][reviews["item"] == "sofa"]) == [1, 1, 1, 5, 5, 5]
        qualities.append(opened.load_ranker().signals.quality[sofa])
    assert qualities == pytest.approx([qualities[0]] * 3, abs=1e-3) and qualities[0] < -0.7
    assert weights(tmp_path / "at_once")["rater.item_bias"][sofa] < -1


@pytest.mark.parametrize("release", ["run_v2", "run_v3"])
def test_a_stored_run_knows_its_log_when_it_comes_with_titles(release, tmp_path, capsys):
    before = load_prepared(FIXTURES / release / "data").reviews
    titled = before[COLUMNS[:4]].assign(
        text=[f"Our stay number {n}\n{text}" for n, text in enumerate(before["text"])]
    )
    whole = saved(titled, tmp_path / "titled.csv")
    after = update(FIXTURES / release, tmp_path / "titled", whole)
    assert f"None of the {len(before)} reviews is new" in capsys.readouterr().err
    assert (
        after[["user", "item", "rating", "split"]].values.tolist()
        == before[["user", "item", "rating", "split"]].values.tolist()
    )
    assert after["text"].str.startswith("Our stay").all()
    update(tmp_path / "titled", tmp_path / "again", whole)
    assert "Nothing changed" in capsys.readouterr().err


def test_a_run_that_stored_sentences_gains_the_whole_reviews_once(tmp_path):
    before = load_prepared(FIXTURES / "run_v1" / "data").reviews
    sentences = read_csv(FIXTURES / "run_v1" / "data" / "train.csv")
    prose = sentences.assign(text=sentences["sentence"].str.capitalize() + ".").groupby(
        ["user", "item"], as_index=False
    )
    whole = prose.agg({"rating": "first", "text": " ".join})
    log = saved(whole, tmp_path / "log.csv")
    after = update(FIXTURES / "run_v1", tmp_path / "next", log, "--remove_absent", "false")
    assert len(after) == len(before) and set(whole["text"]) <= set(after["text"])


KILLED_BEFORE_THE_RANKER = """
import os, sys
from fairtell.cli import main
from fairtell.training import update
update.make_ready = lambda *_: os.kill(os.getpid(), 9)
main(sys.argv[1:])
"""


def test_a_killed_update_is_simply_run_again(home, tmp_path, capsys):
    words = ["update", *REMOVAL, "--ckpt", str(home / "first"), "--output_path", str(tmp_path)]
    killed = subprocess.run([sys.executable, "-c", KILLED_BEFORE_THE_RANKER, *words], env=command()[1])
    assert killed.returncode == -signal.SIGKILL and (tmp_path / "best.ckpt").exists()
    for other in (["--resume", "true"], []):
        assert main(["train", "--output_path", str(tmp_path), *other]) == 1
        assert "Run the same update again" in capsys.readouterr().err
    run(*words)
    assert (tmp_path / "run.json").read_text() == (home / "next" / "run.json").read_text()


def test_an_update_that_was_cut_short_in_its_epochs_goes_on(home, tmp_path, monkeypatch, capsys):
    def cut_short(owner, name, folder, when, *words):
        usual = getattr(owner, name)

        def failing(*arguments, **options):
            if (folder / when).exists():
                raise SystemExit
            return usual(*arguments, **options)

        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setattr(owner, name, failing)
            update(home / "next", folder, *words)

    update(home / "next", tmp_path / "unbroken", "--epochs", 2)
    cut_short(Game, "play", tmp_path / "broken", "last.ckpt", "--epochs", 2)
    assert main(["update", *flags(ckpt=home / "next", output_path=tmp_path / "broken", epochs=3)]) == 1
    update(home / "next", tmp_path / "broken", "--epochs", 2)
    assert "Resuming at epoch 2" in capsys.readouterr().err
    unbroken = weights(tmp_path / "unbroken")
    assert all(np.array_equal(array, unbroken[name]) for name, array in weights(tmp_path / "broken").items())
    cut_short(Run, "update", tmp_path / "copy", "best.ckpt", home / "log.csv")
    update(home / "next", tmp_path / "copy", home / "log.csv")
    assert open_run(tmp_path / "copy", make_config()).record["finished"]


def recommended(capsys, model, user, *words):
    capsys.readouterr()
    words = ["explain", "--ckpt", str(model), "--user", user, "--recommend", "999", "--json", *words]
    if model.is_dir():
        run(*words)
    else:  # a bundle is a graph
        assert main(words) == 0
    return [answer["item"] for answer in json.loads(capsys.readouterr().out)]


def test_what_is_served_knows_every_review_and_eval_only_those_that_trained(home, log, tmp_path, capsys):
    folder = shutil.copytree(home / "first", tmp_path / "run")
    catalog = open_run(folder, make_config()).catalog
    assert "latecomer" not in catalog.users and "igloo" not in catalog.items
    assert "served_weights" in open_run(folder, make_config()).load_ranker().settings
    assert main(["export", str(folder)]) == 0
    for model in (folder, folder / "model.mindir"):
        for user in ("yuri", "latecomer", "zelda"):
            assert set(recommended(capsys, model, user)) == set(log["item"]) - set(
                log["item"][log["user"] == user]
            )
    assert (
        recommended(capsys, folder, "latecomer")[:5]
        != recommended(capsys, folder, "nobody", "--exclude", "hotel1,igloo")[:5]
    )
    # Had eval's ranker the held-out rows in its histories, none of them could be a hit.
    run("eval", folder)
    ranking = json.loads((folder / "metrics.json").read_text())["ranking"]
    liked = log[(log["split"] == "test") & (log["rating"] >= log["rating"].median())]
    known = liked[liked["user"].isin(catalog.users) & liked["item"].isin(catalog.items)]
    assert ranking["users"] == known["user"].nunique() and ranking["recall_10"] > 0


@pytest.mark.parametrize("release", ["run_v1", "run_v2", "run_v3"])
def test_a_stored_run_gains_the_histories_of_its_held_out_reviews(release, capsys):
    reviews = load_prepared(FIXTURES / release / "data").reviews
    user = reviews["user"][reviews["split"] == "test"].iloc[0]
    unseen = set(reviews["item"]) - set(reviews["item"][reviews["user"] == user])
    assert set(recommended(capsys, FIXTURES / release, user)) == unseen


def test_training_over_a_run_keeps_its_removals(home, tmp_path):
    folder, cache = shutil.copytree(home / "next", tmp_path / "run"), tmp_path / "cache"
    for _ in range(2):
        run(
            "train",
            home / "log.csv",
            "--output_path",
            folder,
            "--overwrite",
            "true",
            *QUICK,
            "--cache_path",
            cache,
        )
        assert not traces(tmp_path)
    assert len(load_prepared(folder / "data").reviews) == len(load_prepared(home / "next" / "data").reviews)


def test_an_update_of_an_older_run_over_a_run_keeps_its_removals(home, tmp_path):
    folder = shutil.copytree(home / "next", tmp_path / "run")
    update(home / "first", folder, home / "log.csv", "--overwrite", "true")
    assert not traces(folder) and Removed.of(load_prepared(folder / "data")).hashes


def test_a_removal_lasts_through_a_training_on_other_data_with_removals_of_its_own(home, log, tmp_path):
    folder, others = shutil.copytree(home / "next", tmp_path / "run"), prepare(make_config(), log[:60])
    save_prepared(remove_named(others, make_config(remove_users=log["user"].iloc[0])), tmp_path / "others")
    run("train", tmp_path / "others", "--output_path", folder, "--overwrite", "true", *QUICK)
    reviews = update(folder, tmp_path / "later", home / "log.csv")
    assert not traces(tmp_path / "later") and log["user"].iloc[0] not in {*reviews["user"]}
    assert "latecomer" in {*reviews["user"]}


@pytest.mark.parametrize("settings", [{}, {"rating_factors": 0, "debias": "ips"}])
def test_held_out_ratings_count_in_what_is_served_and_not_in_eval(tmp_path, capsys, settings):
    """Two huts that train alike. Only held-out reviews, which have no propensities, tell them apart."""
    rows = [
        (f"u{user}", item, 3 + user % 2, "train" if user < 8 else "valid", 0.5)
        for user in range(12)
        for item in ("good", "bad", "other")
    ]
    rows += [
        (f"u{n}", item, stars, "test", None)
        for n in range(12, 24)
        for item, stars in (("good", 5), ("bad", 1))
    ]
    table = pd.DataFrame(rows, columns=["user", "item", "rating", "split", "propensity"])
    quick = flags(**{"debias": "none", "epochs": 1, "batch_size": 512, "propensity_of": "pair"} | settings)
    run("train", saved(table, tmp_path / "log.csv"), "--output_path", folder := tmp_path / "run", *quick)
    run("eval", folder)
    assert np.ptp(read_csv(folder / "predictions.csv")["predicted_rating"]) < 0.05
    capsys.readouterr()
    run("recommend", folder, "--user", "visitor", "--json")
    served = {answer["item"]: answer["rating"] for answer in json.loads(capsys.readouterr().out)}
    assert served["good"] > served["bad"] + 0.5


def test_a_text_without_stars_counts_until_it_is_marked_as_spam(home, log, tmp_path):
    blame = pd.DataFrame(
        {
            "user": [*"abc", ""],
            "item": "sofa",
            "text": [f"The bed was {one}." for one in ("filthy", "dirty", "very dirty", "so filthy")],
        }
    )
    praise = pd.DataFrame({"user": ["d"], "item": "sofa", "rating": 5, "text": "The bed was clean."})
    whole = pd.concat([log, blame, praise]).assign(status="published").fillna({"split": "train"})
    fresh = prepare(make_config(), whole)
    assert fresh.reviews["split"][fresh.reviews["rating"].isna()].tolist() == ["unused"] * 4
    assert all(table["rating"].notna().all() for table in fresh.tables.values())

    update(home / "first", tmp_path / "a", saved(whole, tmp_path / "a.csv"), "--grounding", "claims")
    added = open_run(tmp_path / "a", make_config())
    worst = added.load_evidence().points("sofa")[0]
    assert (worst.polarity, worst.support, worst.quotes[0][1]) == (-1, 4, None)
    ranker = served_ranker(added.load_ranker(), added.load_data().reviews, added.catalog, 0)
    (sofa,) = ranker.names.item_ids(["sofa"])
    assert ranker.signals.counts[sofa] == 5 and ranker.signals.quality[sofa] > 0

    whole.loc[(whole["item"] == "sofa") & whole["user"].isin(["a", ""]), "status"] = "spam"
    whole.loc[(whole["item"] == "sofa") & (whole["user"] == "a"), "text"] = "[deleted]"
    data = added.load_data()
    left = add_reviews(data, read_arrivals(data, added.config, whole)).reviews
    assert sorted(left["user"][left["item"] == "sofa"]) == [*"bcd"] and len(left) == len(data.reviews) - 2

    # Stars that come later make no second guest, and train.
    starred = blame.assign(rating=1, split="train")
    later = add_reviews(data, read_arrivals(data, added.config, starred)).reviews
    assert later["user"].nunique() == data.reviews["user"].nunique() and set(later["split"][-4:]) == {"train"}
    guest = data.reviews[data.reviews["text"] == "The bed was so filthy."]
    removed = Removed.of(data).plus((), guest, {})
    assert removed.covers(guest.assign(rating=1.0), None, {}).all()


def test_scores_that_are_not_the_replaced_runs_stay(home, tmp_path):
    theirs = {
        tmp_path / "results" / name / "metrics.json": text
        for name, text in (("eval-baseline", '{"mae": 1}'), ("eval-other", '{"about": {"run": "0f"}}'))
    }
    for path, text in theirs.items():
        path.parent.mkdir(parents=True)
        path.write_text(text)
    for more in ((), ("--overwrite", "true")):
        update(home / "next", tmp_path / "results", home / "log.csv", *more)
        assert {path: path.read_text() for path in theirs} == theirs


def test_training_on_forgets_the_scores_of_the_earlier_weights(home, log, tmp_path):
    source = shutil.copytree(home / "first", tmp_path / "run")
    new = log[:3].assign(user="newcomer", text="The lift was slow.")
    run("eval", source, "--dataset_path", saved(new, tmp_path / "new.csv"))
    assert (source / "eval-new" / "metrics.json").exists()
    before = weights(source)
    run("train", "--resume", "true", "--output_path", source, "--epochs", "4")
    assert any((array != before[name]).any() for name, array in weights(source).items())
    assert not (source / "eval-new").exists()


def test_the_catalogue_that_was_given_last_outlasts_an_update_from_an_older_run(home, log, tmp_path):
    items = pd.DataFrame({"item": log["item"].unique(), "status": "active"})
    newer = saved(
        items.assign(status=np.where(items["item"] == "hotel1", "discontinued", "active")), tmp_path / "2.csv"
    )
    base, live = tmp_path / "base", tmp_path / "live"
    update(home / "first", base, "--items_path", older := saved(items, tmp_path / "1.csv"))
    update(base, live, "--items_path", newer)
    update(home / "first", base, "--items_path", older)  # which it holds already
    given_at = [open_run(folder, make_config()).load_shop().given_at for folder in (live, base)]
    assert given_at[0] < given_at[1]
    update(base, live, "--items_path", newer)
    update(base, live, *REMOVAL, "--overwrite", "true")
    assert open_run(live, make_config()).load_shop().hidden == [("hotel1", "")]
    update(base, live, "--items_path", older, "--overwrite", "true")
    assert not open_run(live, make_config()).load_shop().hidden
