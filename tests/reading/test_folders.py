"""Pickles, published splits and folders."""

import os
import pickle
from collections import OrderedDict

import numpy as np
import pandas as pd
import pytest

from fairtell.config import make_config
from fairtell.reading import source_files

REVIEWS = [
    {"user": "007", "item": "x", "rating": 5, "template": ("bed", "soft", "a soft bed", 1), "predicted": "a"},
    {"user": "b", "item": "y", "rating": 2, "template": ("pool", "cold", "a cold pool", -1)},
    {"user": "007", "item": "y", "rating": 4, "template": ("pool", "soft", "pool , soft", 1)},
    {"user": "b", "item": "x", "rating": 3, "template": ("bed", "cold", "cold bed", -1)},
]
EXPECTED = [
    ["007", "y", 4, "pool , soft", "pool", "train", "soft"],
    ["007", "x", 5, "a soft bed", "bed", "train", "soft"],
    ["b", "x", 3, "cold bed", "bed", "valid", "cold"],
    ["b", "y", 2, "a cold pool", "pool", "test", "cold"],
]
# Worked out from REVIEWS. In order of appearance: a=4 soft=5 bed=6 cold=7 pool=8 ,=9.
WHOLE_VOCABULARY = (
    "0\t1\t4\t[8, 9, 5]\t8\t1\n0\t0\t5\t[4, 5, 6]\t6\t1\n",
    "1\t0\t3\t[7, 6]\t6\t-1\n",
    "1\t1\t2\t[4, 7, 8]\t8\t-1\n",
)
# The three commonest, ties in order of appearance: bed=4 pool=5 a=6. The others are <unk>=3.
THREE_WORDS = (
    "0\t1\t4\t[5, 3, 3]\t5\t1\n0\t0\t5\t[6, 3, 4]\t4\t1\n",
    "1\t0\t3\t[3, 4]\t4\t-1\n",
    "1\t1\t2\t[6, 3, 5]\t5\t-1\n",
)


@pytest.fixture
def nete(save):
    for fold, indexes in {1: ("2 0", "3", "1"), 2: ("0", "1", "0 2\n")}.items():
        for name, index in zip(("train", "validation", "test"), indexes, strict=True):
            save(index, f"{fold}/{name}.index")
    return save(pickle.dumps(REVIEWS), "reviews.pickle").parent


@pytest.fixture
def release(save):
    def write(splits):
        for name, rows in zip(("train", "valid", "test"), splits, strict=True):
            save("user\titem\trating\ttext\tfeature\tsco\n" + rows, f"{name}.csv")
        return save(pickle.dumps(REVIEWS), "reviews.pickle").parent

    return write


@pytest.mark.parametrize("name", ["", "reviews.pickle"])
def test_index_folders_keep_their_split(read, nete, name):
    log = read(nete / name)
    assert log.rows.to_numpy().tolist() == EXPECTED
    assert log.extracted and not log.dropped and not log.attributes


def test_another_fold_with_a_gap_and_an_overlap(read, nete):
    log = read(nete, fold=2)
    assert log.rows.rating.tolist() == [5, 2, 5, 4]
    assert log.dropped == {"in no split": 1}
    assert "two sides" in log.notes[-1]
    files = [path.relative_to(nete).as_posix() for path in source_files(nete, make_config(fold=2))]
    assert files == ["reviews.pickle", "2/train.index", "2/validation.index", "2/test.index"]


def test_faulty_index_folders(refusal, nete):
    assert "set --fold to one of: 1, 2" in refusal(nete, fold=3)
    for content, message in {"4": "'4' is not a row", "-1": "'-1' is not a row", "": "no reviews"}.items():
        (nete / "1/test.index").write_text(content)
        assert message in refusal(nete)
    (nete / "1/test.index").unlink()
    assert "lacks test.index" in refusal(nete)


@pytest.mark.parametrize(("splits", "size"), [(WHOLE_VOCABULARY, 6), (THREE_WORDS, 3)])
def test_the_release_ids_are_rebuilt(read, release, splits, size):
    folder = release(splits)
    log = read(folder, vocab_size=size)
    assert log.rows.to_numpy().tolist() == EXPECTED
    assert log.extracted and not log.dropped
    assert len(source_files(folder, make_config())) == 4


def test_faulty_release_folders(refusal, release):
    assert "line 2: its ids match no sentence" in refusal(release(THREE_WORDS))
    folder = release((*WHOLE_VOCABULARY[:2], "1\t1\t2\t[4, 7"))
    assert "test.csv, line 2: expected" in refusal(folder)
    (folder / "reviews.pickle").unlink()
    assert "no reviews.pickle" in refusal(folder)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_lone_pickle_with_numpy_numbers(read, save, protocol):
    review = OrderedDict(REVIEWS[0], item=np.int64(300), rating=np.float32(4.1), tags={"a"})
    log = read(save(pickle.dumps([review, {"user": "u", "item": "i", "rating": 1}], protocol), "mine.pkl"))
    assert log.rows.to_numpy().tolist() == [
        ["007", "300", 4.1, "a soft bed", "bed", "soft"],
        ["u", "i", 1, "", "", ""],
    ]


def test_a_pickle_cannot_run_code(refusal, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    assert "more than plain data" in refusal(pickle.dumps([MakesFolder()]))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps(pd.DataFrame({"user": [1]})), "more than plain data (pandas"),
        (pickle.dumps(REVIEWS)[:-30], "cut short"),
        (pickle.dumps(REVIEWS) * 2, "several pickles"),
        (pickle.dumps({"user": 1}), "not a list of dicts"),
        (pickle.dumps([REVIEWS[0] | {"template": "bed"}]), "record 1: 'template' is not"),
    ],
    ids=range(5),
)
def test_faulty_pickles(refusal, content, message):
    assert message in refusal(content)


def test_a_folder_stands_for_its_only_review_file(read, refusal, save, tmp_path):
    save("About the data", "README.md")
    assert "no review file" in refusal(tmp_path)
    path = save("user,item,rating,text\nu,i,5,t")
    assert len(read(tmp_path).rows) == 1
    assert [*source_files(tmp_path, make_config())] == [path]
    save("{}", "more.json")
    assert "name one of: more.json, reviews.csv" in refusal(tmp_path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
def test_a_pipe_is_refused(refusal, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "save it as a file" in refusal(tmp_path / "pipe")
