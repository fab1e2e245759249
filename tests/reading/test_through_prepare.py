"""The silent faults of files, through the real command."""

import pandas as pd
import pytest
from tiny import ROOT

from fairtell.cli import main
from fairtell.data.prepared import load_prepared
from fairtell.reading import is_stranger

CASES = ROOT / "tests" / "reading" / "cases"
pytestmark = pytest.mark.usefixtures("no_plot")


@pytest.fixture
def prepared(tmp_path):
    def run(path, *words):
        assert main(["prepare", str(path), "--output_path", str(tmp_path / "out"), *words]) == 0
        return load_prepared(tmp_path / "out").reviews

    return run


def test_an_items_average_is_not_its_rating(prepared):
    path = CASES / "item_average_as_rating.csv"
    assert prepared(path)["rating"].tolist() == pd.read_csv(path)["stars_given"].tolist()


def test_spam_is_no_evidence(prepared):
    texts = prepared(CASES / "moderated_rows.csv")["text"]
    assert len(texts) == 40 and not texts.str.contains("luxurious|filthy").any()


def test_a_date_of_fourteen_digits_is_not_in_2611(prepared, tmp_path):
    rows = pd.read_csv(CASES / "item_average_as_rating.csv").assign(date="20240501093000")
    rows.to_csv(tmp_path / "log.csv", index=False)
    assert {*prepared(tmp_path / "log.csv")["time"]} == {pd.Timestamp("2024-05-01 09:30").timestamp()}


def test_a_review_without_its_item_is_placed_by_another_id_or_refused(prepared, tmp_path, capsys):
    rows = pd.read_csv(CASES / "item_average_as_rating.csv")
    items = prepared(CASES / "item_average_as_rating.csv")["item"]
    log = rows[["stars_given"]].assign(user=range(len(rows)), item=items, sku="sku " + items)
    log.loc[0, "item"] = ""
    log.to_csv(path := tmp_path / "log.csv", index=False)
    assert prepared(path, "--overwrite", "true")["item"].equals(items)
    log.loc[0, "sku"] = "another"
    log.to_csv(path, index=False)
    assert main(["prepare", str(path), "--output_path", str(tmp_path / "b")]) == 1
    assert "at line 2 is no item, though 'sku' names one" in capsys.readouterr().err
    assert len(prepared(path, "--overwrite", "true", "--item_column", "item")) == len(log) - 1


@pytest.mark.parametrize(("items", "is_refused"), [(5, True), (30, False)])
def test_a_label_for_many_people_is_refused_where_it_would_lose_their_reviews(tmp_path, items, is_refused):
    rows = [(f"u{n}", f"inn{n % 9}", n % 5 + 1, "The bed was soft.") for n in range(60)]
    rows += [("Kunde", f"inn{n % items}", n % 5 + 1, f"The bed was clean {n}.") for n in range(30)]
    pd.DataFrame(rows, columns=["user", "item", "rating", "text"]).to_csv(tmp_path / "log.csv", index=False)
    assert main(["prepare", str(tmp_path / "log.csv"), "--output_path", str(tmp_path / "out")]) == is_refused


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"validate": [0, 1] * 30}, "'validate' holds 0, 1, which may keep a review from the public"),
        ({"do_not_publish": ["", "yes"] * 30}, "'do_not_publish' holds yes"),
        ({"consent_to_publish": ["no", "yes"] * 30}, "'consent_to_publish' holds no,"),
        ({"is_archived": [0, 1] * 30}, "'is_archived' holds 0, 1"),
        ({"id_customer": range(60)}, "'id_customer' may tell them apart"),
        ({"site": ["a", "b"] * 30, "rating": [5, 9, 4, 10] * 15}, "ratings end at 5 where 'site' is 'a'"),
    ],
)
def test_a_column_that_changes_what_the_others_mean_is_not_passed_over(tmp_path, capsys, more, message):
    rows = [(f"u{n // 3}", f"inn{n % 9}", n % 5 + 1, "The bed was soft.") for n in range(60)]
    log = pd.DataFrame(rows, columns=["customer_name", "item", "rating", "text"]).assign(**more)
    log.to_csv(tmp_path / "log.csv", index=False)
    assert main(["prepare", str(tmp_path / "log.csv"), "--output_path", str(tmp_path / "out")]) == 1
    assert message in capsys.readouterr().err


def test_binary_ids_stay_distinct(prepared, tmp_path):
    pytest.importorskip("pyarrow")
    rows = [(b"rider" + bytes([0x80 + n % 12]), f"i{n % 7}", n % 5 + 1) for n in range(60)]
    pd.DataFrame(rows, columns=["user", "item", "rating"]).to_parquet(tmp_path / "log.parquet")
    assert prepared(tmp_path / "log.parquet")["user"].nunique() == 12


@pytest.mark.parametrize(
    ("name", "strangers"), [("without_reviewers.csv", 40), ("guests_share_id_0.csv", 12)]
)
def test_each_guest_is_a_stranger(prepared, name, strangers):
    assert sum(map(is_stranger, {*prepared(CASES / name)["user"]})) == strangers


@pytest.mark.parametrize("name", ["spanish_only.csv", "two_languages.csv", "translated_with_original.csv"])
def test_every_rating_counts_in_any_language(prepared, name):
    path = ROOT / "tests" / "opinions" / "cases" / name
    assert prepared(path)["rating"].count() == len(pd.read_csv(path)) > 0


def test_a_file_for_each_reviewer(prepared):
    assert prepared(CASES / "one_file_per_reviewer", "--user_column", "file_name")["user"].nunique() == 8


def test_days_come_first_where_any_date_shows_it_and_a_zero_is_not_1970(prepared, tmp_path):
    rows = pd.read_csv(CASES / "item_average_as_rating.csv").assign(date="03/04/2024")
    rows.loc[[1, 2], "date"] = ["25/04/2024", "0"]
    rows.to_csv(tmp_path / "log.csv", index=False)
    times = prepared(tmp_path / "log.csv")["time"]
    assert times[0] == pd.Timestamp("2024-04-03").timestamp() and pd.isna(times[2])


def test_stars_in_words(prepared):
    assert prepared(CASES / "stars_in_words.jsonl")["rating"][:2].tolist() == [1, 4]


def test_a_zone_east_of_greenwich_is_earlier(prepared):
    assert prepared(CASES / "dates_utc_offset.csv")["time"][0] == pd.Timestamp("2023-01-02 07:30").timestamp()


@pytest.mark.parametrize(
    ("encoding", "item"), [("gbk", "酒店"), ("shift_jis", "ホテル"), ("cp1251", "отель")]
)
def test_another_encoding_is_refused_with_a_cure_that_works(prepared, tmp_path, capsys, encoding, item):
    rows = [(f"u{n % 12}", f"{item}{n % 7}", n % 5 + 1) for n in range(60)]
    path = tmp_path / "log.csv"
    pd.DataFrame(rows, columns=["user", "item", "rating"]).to_csv(path, index=False, encoding=encoding)
    assert main(["prepare", str(path), "--output_path", str(tmp_path / "out")]) == 1
    assert "--encoding" in capsys.readouterr().err
    assert prepared(path, "--encoding", encoding)["item"][0] == f"{item}0"


@pytest.mark.parametrize(
    ("name", "separator"), [("headerless_ratings.csv", ","), ("headerless_ratings.dat", "::")]
)
def test_a_missing_header_is_refused_with_a_cure_that_works(prepared, tmp_path, capsys, name, separator):
    assert main(["prepare", str(CASES / name), "--output_path", str(tmp_path / "out")]) == 1
    assert "add a header row" in capsys.readouterr().err
    rows = (CASES / name).read_text()
    (tmp_path / name).write_text(separator.join(["user", "item", "rating", "time"]) + "\n" + rows)
    assert len(prepared(tmp_path / name)) == len(rows.splitlines())


def test_a_stray_byte_gets_one_line_and_nothing_is_written(tmp_path, capsys):
    assert main(["prepare", str(CASES / "bom_stray_byte.csv"), "--output_path", str(tmp_path / "out")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "line 11" in line and "--encoding" in line and not (tmp_path / "out").exists()


SOUND = "".join(f"u{n // 5},i{n % 7},{n % 5 + 1},\n" for n in range(60))
LOG = "user,item,rating,text\n" + SOUND


@pytest.mark.parametrize("rating", ["superb", "#VALUE!"])
def test_a_row_with_an_unreadable_rating_is_history_and_evidence(prepared, save, tmp_path, rating):
    reviews = prepared(
        save(LOG.replace(",\n", ",The bed was soft.\n") + f"u0,i6,{rating},The bed was hard.\n")
    )
    assert reviews.iloc[-1][["user", "item"]].tolist() == ["u0", "i6"]
    assert reviews["rating"].isna().tolist() == [False] * 60 + [True]
    assert load_prepared(tmp_path / "out").claims.iloc[-1][["review", "opinion"]].tolist() == [60, "hard"]


def with_column(title, usual, odd):
    return f"user,item,rating,{title}\n" + SOUND.replace("\n", f"{usual}\n") + f"v,i1,5,{odd}\n"


MISREAD = {
    "extra cells": (LOG + "v,i1,1,Cold, dark\n", "line 62: more cells than the header"),
    "padded header": (
        LOG.replace("\n", ",\n") + "v,i1,1,Cold, dark\n",
        "line 62: more cells than the header",
    ),
    "rounded user": (LOG + "1.23E+15,i1,4,\n", "'1.23E+15' at line 62 is an id that a spreadsheet has"),
    "rounded item": (LOG + "v,9.78E+12,4,\n", "'9.78E+12' at line 62 is an id that a spreadsheet has"),
    "slipped cells": (LOG + "Lee, Ann,i1,4\n", "'i1' at line 62 is a bad rating"),
    "unknown notation": (LOG + "v,i1,★★★½,\n" * 3, "at line 62, the first of 3, is a bad rating"),
    "line break": (LOG + "v,i1,1,It was not\nclean\n" + SOUND, "line 63: too few cells"),
    "line break and comma": (LOG + "v,i1,1,It was not\nclean, or quiet\n", "line 63: too few cells"),
    "merged cells": (LOG + "v,,3,\n" * 70, "at line 62, the first of 70, is no item"),
    "unknown statuses": (with_column("status", "genuine", "dubious"), "holds dubious, genuine"),
    "unknown visibility": (with_column("visibility", "public", "staff only"), "holds staff only"),
    "unknown answer": (with_column("is_spam", "no", "probably"), "holds probably"),
    "unknown title": (with_column("marked_fake", "0", "1"), "'marked_fake' holds 1"),
    "telling value": (with_column("label", "genuine", "fake"), "'label' holds fake"),
    "stars by another name": (LOG.replace("rating", "mark"), "if 'mark' is the rating"),
    "a body beside a title": (
        with_column("cons,story", ",", "Loud,The bed was hard."),
        "if 'story' holds the reviews",
    ),
}


@pytest.mark.parametrize(("content", "message"), MISREAD.values(), ids=MISREAD)
def test_what_would_be_lost_or_misread_refuses_the_file(save, tmp_path, capsys, content, message):
    assert main(["prepare", str(save(content)), "--output_path", str(tmp_path / "out")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not (tmp_path / "out").exists()
