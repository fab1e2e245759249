"""Layouts and faults seen in public review files, rebuilt with made-up text."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairtell.config import make_config
from fairtell.data.tables import write_csv
from fairtell.errors import FairtellError
from fairtell.reading import read_frame, read_table, source_files

CASES = Path(__file__).parent / "cases"
HEAD = "user,item,rating,text\n"
STARS = [1, 2, 3, 4, 5] * 20


def rated(ratings):
    return HEAD + "".join(f"u{n},i,{rating},t\n" for n, rating in enumerate(ratings))


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("valid_multiline_text_last.csv", ["The pool was clean.\nWe had rooms 11, 12, 13, and 14."]),
        ("valid_multiline_text_before_rating.csv", ["Clean, quiet pool.\nThe bed was soft, big, and warm."]),
        ("valid_multiline_phantom_row.tsv", ["The pool was clean.\nroom\tscore\t5\tThe bed was good"]),
        (
            "header_inside_quotes.csv",
            ["The pool was clean.\nuser,item,rating,text,date\nend", "The pool was clean."],
        ),
    ],
)
def test_quoted_lines_are_text(read, name, texts):
    log = read(CASES / name)
    assert log.rows.text.tolist() == texts and not log.dropped


def test_amazons_tsv_never_quotes(read):
    texts = ['"Loud', "plain", 'a 12"']
    head = "marketplace\tcustomer_id\tproduct_id\tstar_rating\treview_body\treview_date\n"
    log = read(head + "".join(f"US\t1\ti\t5\t{text}\t2015-08-31\n" for text in texts))
    assert log.rows.text.tolist() == texts


def test_joined_files_keep_their_own_headers(read, refusal):
    log = read(CASES / "joined_second_header_wider.csv")
    assert len(log.rows) == 150 and log.dropped == {"repeated header": 1}
    log = read(HEAD + "u,i,5,a\nText,Rating,Item,User\nb,4,j,v\n")
    assert log.rows.to_numpy().tolist() == [["u", "i", 5, "a"], ["v", "j", 4, "b"]]
    assert "line 1: a row stands above the header" in refusal("u,i,5,a\n" + HEAD + "v,j,4,b")
    assert len(read("Export,Acme,2024-01-01,all shops\n" + HEAD + "v,j,4,b").rows) == 1


def test_copies_stay_as_rows(read):
    path = CASES / "repeated_under_sizes.jsonl"
    assert len(read(path).rows) == len(path.read_text().splitlines())


def test_zero_stars_is_not_rated(read):
    log = read(CASES / "unrated_zero.jsonl")
    assert log.rows.rating.isna().sum() == 4 and log.rows.rating.min() >= 1 and not log.dropped
    assert "not rated" in log.notes[1] and log.rows.time[1] == pd.Timestamp("2015-03-02 17:00Z").timestamp()


@pytest.mark.parametrize(
    "ratings",
    [
        list(range(11)) * 10,
        [f"{n}/5" for n in range(6)],
        [n / 2 for n in range(11)],
        [0, 1] * 20,
        [-1, 0, 1] * 20,
        [-1, 1] * 20,
        list(range(101)),
        [1, 2, 3, 5] * 3 + [60, 70, 80, 90, 99] * 30,
        [int(1.2**n) for n in range(40)],
    ],
    ids=range(9),
)
def test_real_scales_lose_nothing(read, ratings):
    assert read(rated(ratings)).rows.rating.count() == len(ratings)


@pytest.mark.parametrize("strays", [[99, -1], [-1] * 20, [999] * 10, [55], [10], [-99, 45]], ids=str)
def test_a_stray_rating_is_none_and_its_review_stays(read, strays):
    log = read(rated(STARS + strays))
    assert log.rows.rating.fillna(0).tolist() == STARS + [0] * len(strays) and not log.dropped
    assert f"{len(strays)} (first '{strays[0]}' at line 102)" in log.notes[0]


def test_sentinels_and_two_scales(read, refusal):
    assert set(read(CASES / "rating_sentinel.csv").rows.rating.dropna()) == {1, 2, 3, 4, 5}
    assert "line 2: the rating '80' is on another scale than '4/5'" in refusal(CASES / "mixed_scale.csv")
    assert "line 102: the rating '60' is on another scale" in refusal(rated(STARS + [60, 80, 100] * 10))


@pytest.mark.parametrize(
    ("name", "rating", "timed"),
    [
        ("judgeme.csv", 2, True),
        ("beer_dicts.json", 2, True),
        ("recbole.inter", 2, False),
        ("steam_nested.json", 0, False),
        ("snap_blocks.txt", 2, True),
    ],
)
def test_published_layouts_need_no_flags(read, name, rating, timed):
    log = read(CASES / name)
    assert log.rows.iloc[0, :4].tolist() == ["u0", "i6", rating, "The base is poor."]
    assert not log.dropped and ("time" in log.rows) == timed
    assert len(log.rows) == (24 if name == "snap_blocks.txt" else 48)


@pytest.mark.parametrize("name", ["one_app.csv", "review_123.json"])
def test_the_cure_for_a_file_of_one_item_works(read, refusal, tmp_path, name):
    assert "give the folder with --item_column file_name" in refusal(CASES / name)
    for item in ("a.b", "c"):
        shutil.copy(CASES / name, tmp_path / f"{item}{Path(name).suffix}")
    rows = read(tmp_path, item_column="file_name").rows
    assert set(rows.item) == {"a.b", "c"} and rows.text[0] == "The base is poor."


def test_reviews_listed_under_their_item(read):
    review = {"user": "u", "stars": 2, "text": "t"}
    product = {"asin": "i", "rating": 4.4, "reviews": [review, review | {"user": "v"}]}
    assert read(json.dumps(product)).rows.to_numpy().tolist() == [["u", "i", 2, "t"], ["v", "i", 2, "t"]]
    replied = review | {"item": "i", "replies": [{"user": "owner", "text": "Sorry."}]}
    assert read(json.dumps(replied)).rows.to_numpy().tolist() == [["u", "i", 2, "t"]]


def test_sentires_annotations_are_used(read, save):
    review = {"user": "u", "item": "i", "rating": 2, "text": "Bought in May. The base feels poor."}
    annotated = review | {"sentence": [("base", "poor", "The base feels poor", -1)]}
    folder = save(pickle.dumps([annotated, review]), "reviews.pickle").parent
    log = read(folder)
    assert log.extracted and "1 of 2" in log.notes[0]
    assert log.rows[["text", "feature", "opinion"]].to_numpy().tolist() == [
        ["The base feels poor", "base", "poor"],
        ["", "", ""],
    ]
    assert read(folder, text_column="text").rows.text[0] == review["text"]


def test_records_with_keys_of_their_own(read):
    review = {"user": "u", "item": "i", "rating": 4, "text": "t"}
    log = read("\n".join(json.dumps(review | {"votes": {f"voter{n}": 1}}) for n in range(21_000)))
    assert len(log.rows) == 21_000 and not log.attributes


def test_a_wide_row_is_refused_but_a_long_quoted_cell_is_not(read, refusal):
    assert "line 2: over 20,000 columns" in refusal(HEAD + "u,h,5," + "ab," * 30_000)
    text = "ab," * 30_000 + "\n" + "ab," * 30_000
    assert read(HEAD + f'u,h,5,"{text}"').rows.text[0] == text


@pytest.mark.parametrize("content", ["user,item,rating\nu,i,5", HEAD + "u,i,5,"])
def test_ratings_without_text(read, content):
    log = read(content)
    assert log.rows.to_numpy().tolist() == [["u", "i", 5, ""]]
    assert not log.has_text and "only ratings and rankings" in log.notes[-1]


def test_a_folder_of_train_and_test(read, save, tmp_path):
    train = save("user,item,rating,propensity\nu,i,5,0.5\n", "train.csv")
    test = save("item;user;rating\ni;u;3\n;u;2\n", "test.csv")
    log = read(tmp_path)
    assert log.rows[["user", "rating", "split"]].to_numpy().tolist() == [["u", 5, "train"], ["u", 3, "test"]]
    np.testing.assert_array_equal(log.rows.item_propensity, [0.5, np.nan])
    assert "rows dropped for missing item: 1 (first at line 3 of test.csv)" in log.notes
    assert [*source_files(tmp_path, make_config())] == [train, test]


def test_a_frame_reads_as_its_file_would():
    columns = {
        "User ID": pd.array([7, 9, 8]),
        "asin": ["i", None, "i"],
        "stars": np.float32(4.1),
        "review": ["t", "t", None],
    }
    frame = pd.DataFrame(
        columns | {"date": pd.to_datetime(["2001-09-09 01:46:40", None, None])}, index=[5, 5, 1]
    )
    log = read_frame(frame, make_config())
    assert log.rows.fillna(0).to_numpy().tolist() == [["7", "i", 4.1, "t", 1e9], ["8", "i", 4.1, "", 0]]
    assert log.dropped == {"missing item": 1} and log.has_text
    with pytest.raises(FairtellError, match="the data frame has no item column"):
        read_frame(frame.drop(columns="asin"), make_config())


def test_our_own_predictions_read_back_without_their_guard(read, save, tmp_path):
    pairs = read(CASES / "odd_ids.csv").rows[["user", "item"]]
    write_csv(pairs.assign(predicted_rating=-0.5), tmp_path / "predictions.csv")
    table = read_table(tmp_path / "predictions.csv", make_config())
    assert (
        "=1+1" in set(table.user) and table[["user", "item"]].to_numpy().tolist() == pairs.to_numpy().tolist()
    )
    assert read_table(save("user,item\n'-5,i"), make_config()).user.tolist() == ["'-5"]
