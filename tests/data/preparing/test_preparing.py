import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import fairtell
from fairtell.config import make_config
from fairtell.data.assembling import assemble
from fairtell.data.preparing import obtain, prepare, run_prepare
from fairtell.errors import FairtellError
from fairtell.reading import ReviewLog

NATIVE = Path(__file__).parents[4] / "shared" / "data" / "native"


@pytest.mark.parametrize("method", ["paper", "random", "time"])
def test_no_review_is_on_two_sides(review_rows, config_for, method):
    repeats = [{**row, "text": "The lid is loose. The motor is loud."} for row in review_rows[::3]]
    rows = [{**row, "time": 1_600_000_000 + n} for n, row in enumerate(review_rows + repeats)]
    prepared = prepare(config_for(rows, split_method=method))
    everything = pd.concat(prepared.tables, names=["side"]).reset_index("side")
    assert everything.groupby(["user", "item"])["side"].nunique().max() == 1
    assert everything.groupby("review")["side"].nunique().max() == 1
    assert prepared.valid["review"].is_unique and prepared.test["review"].is_unique
    assert prepared.train["review"].is_monotonic_increasing
    assert set(prepared.train["review"].value_counts()) == {2}


def test_the_first_sentence_of_a_review_is_a_random_one(review_rows, config_for):
    first = prepare(config_for(review_rows)).train.drop_duplicates("review")
    opens = [review_rows[row.review]["text"].lower().startswith(row.sentence) for row in first.itertuples()]
    assert 0.25 < sum(opens) / len(opens) < 0.75


def test_only_the_split_seed_changes_the_split(review_rows, config_for):
    config = config_for(review_rows)
    assert prepare(replace(config, seed=5)).fingerprint == prepare(config).fingerprint
    assert prepare(replace(config, split_seed=5)).fingerprint != prepare(config).fingerprint


def test_every_row_is_accounted_for(review_rows, config_for):
    extra = [
        {"user": "u1", "item": "i99", "rating": 3, "text": "We went there."},
        {"user": "once", "item": "i1", "rating": 3, "text": "The lid is great."},
        {"user": "u2", "item": "i98", "rating": 3, "text": "The spout is great."},
        {"user": "u3", "item": "", "rating": 3, "text": "The lid is great."},
    ]
    stats = prepare(config_for(review_rows + extra)).stats
    assert (stats["rows_read"], stats["kept_reviews"], stats["dropped"]) == (100, 99, {"missing item": 1})
    assert stats["reviews"] + sum(stats["without_example"].values()) == 99
    assert stats["without_example"]["no clause that describes a feature"] >= 1

    within = {**review_rows[0], "item": review_rows[20]["item"], "text": "We went there."}
    stats = prepare(config_for([*review_rows, *extra, within], k_core=2)).stats
    assert stats["dropped"] == {"outside the 2-core": 3, "missing item": 1}
    assert stats["reviews"] == 96 == sum(stats["split_reviews"].values())
    assert stats["kept_reviews"] == 97 == 96 + sum(stats["without_example"].values())


def test_filters(review_rows, config_for):
    assert prepare(config_for(review_rows, max_features=4)).stats["features"] == 4
    with pytest.raises(FairtellError, match="Lower --k_core"):
        prepare(config_for(review_rows, k_core=50))


def test_extracted_sources_keep_their_words_and_split():
    sides = ["train"] * 3 + ["valid", "test"] * 2
    rows = pd.DataFrame({"user": "u", "item": list("abcdefg"), "rating": 4.0, "split": sides})
    log = ReviewLog(rows.assign(text="Was n't it ( ok ) rooms", feature="rooms"), extracted=True)
    prepared = assemble(log, make_config(seq_max_len=5))
    assert ["".join(table["item"]) for table in prepared.tables.values()] == ["abc", "df", "eg"]
    assert prepared.test.loc[0, ["feature", "sentence"]].tolist() == ["rooms", "Was n't it ( ok"]


def test_sparse_data(review_rows, config_for):
    rows = [{**row, "user": f"u{n}"} for n, row in enumerate(review_rows)]
    with pytest.raises(FairtellError, match=r"too small to score.*96 of 96 users.*--split_method random"):
        prepare(config_for(rows, split_method="paper"))
    stats = prepare(config_for(rows)).stats
    assert stats["split_method"] == "random"
    assert "100% of test reviews are by users unseen in training" in " ".join(stats["notes"])
    with pytest.raises(FairtellError, match=r"too small to score.*Add reviews"):
        prepare(config_for(rows[:5]))


@pytest.mark.skipif(not NATIVE.is_dir(), reason="the real exports are not part of the repository")
@pytest.mark.parametrize("name", ["amazon_instruments_2000.json.gz", "fine_food_1k.csv"])
def test_real_exports_need_no_flags(name):
    notes = " ".join(prepare(make_config(dataset_path=str(NATIVE / name))).stats["notes"])
    assert "sparse" in notes and "--split_method random" in notes


def test_cache_follows_content_and_settings(review_rows, config_for, tmp_path, caplog):
    def from_cache(config):
        caplog.clear()
        with caplog.at_level("INFO", "fairtell"):
            assert obtain(config).fingerprint == prepare(config).fingerprint
        return "Using the prepared data" in caplog.text

    config = config_for(review_rows)
    assert not from_cache(config)
    assert from_cache(replace(config, seed=3))
    next((tmp_path / "cache").glob("*/train.csv")).write_text("cut")
    assert not from_cache(config)
    assert from_cache(config)
    assert not from_cache(replace(config, holdout_share=0.8))
    assert not from_cache(config_for(review_rows[1:]))
    assert not from_cache(replace(config, cache_path=f"{config.dataset_path}/below-a-file"))


def test_a_release_that_reads_a_file_otherwise_does_not_take_it_from_the_cache(review_rows, tmp_path):
    rows = pd.DataFrame(review_rows)[["user", "item", "rating"]].assign(status="published")
    rows.loc[:4, "status"] = "spam"
    rows.to_csv(tmp_path / "log.csv", index=False)
    older = shutil.copytree(Path(fairtell.__file__).parent, tmp_path / "fairtell")
    with (older / "reading" / "moderation.py").open("a") as source:
        source.write("def moderate(*arguments): pass")
    code = (
        "from fairtell.config import make_config; from fairtell.data.preparing import obtain;"
        "print(len(obtain(make_config(dataset_path='log.csv', cache_path='cache')).reviews))"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)) == len(rows)
    config = make_config(dataset_path=tmp_path / "log.csv", cache_path=tmp_path / "cache")
    assert len(obtain(config).reviews) == len(rows) - 5


def test_the_cache_follows_the_names_of_files_that_stand_for_items(review_rows, tmp_path):
    (folder := tmp_path / "items").mkdir()
    for item, rows in pd.DataFrame(review_rows).groupby("item"):
        rows[["user", "rating"]].to_csv(folder / f"{item}.csv", index=False)
    config = make_config(dataset_path=folder, item_column="file_name", cache_path=tmp_path / "cache")
    obtain(config)
    (folder / "i9.csv").rename(folder / "kettle.csv")
    assert "kettle" in {*obtain(config).reviews["item"]}


def test_prepare_command(review_rows, config_for, tmp_path, capsys):
    config, out = config_for(review_rows), tmp_path / "out"
    run_prepare(config)
    assert "battery life" in capsys.readouterr().out
    assert (out / "long_tail.png").read_bytes().startswith(b"\x89PNG")
    stats = json.loads((out / "stats.json").read_text())
    assert [stats[key] for key in ("reviews", "tuples", "users", "items", "features")] == [96, 192, 12, 15, 6]
    assert (
        obtain(replace(config, dataset_path=str(out), split_seed=9)).fingerprint
        == prepare(config).fingerprint
    )

    with pytest.raises(FairtellError, match="--overwrite true"):
        run_prepare(config)
    with pytest.raises(FairtellError, match="would replace the input"):
        run_prepare(replace(config, dataset_path=str(out / "train.csv"), overwrite=True))
    run_prepare(replace(config, dataset_path="", sample_reviews=1000, overwrite=True))
    assert "synthetic" in capsys.readouterr().out
    assert obtain(replace(config, dataset_path=str(out))).synthetic


def test_texts_and_stars_that_never_meet_are_refused_with_a_cure(review_rows, config_for):
    rows = [row | ({"rating": "NA"} if at % 2 else {"text": ""}) for at, row in enumerate(review_rows)]
    with pytest.raises(FairtellError, match=r"^0 reviews have both.*Remove the column"):
        prepare(config_for(rows))
