"""A later file is read as the run's first was, and each row that was given is kept or remembered."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tiny import eager as eager_mode
from training import commands

import fairtell
from fairtell.cli import main
from fairtell.config import make_config
from fairtell.data.arrivals import read_arrivals
from fairtell.data.copies import latest_reviews
from fairtell.data.prepared import load_prepared, save_prepared
from fairtell.data.preparing import prepare
from fairtell.data.removed import Awaited, Removed, Withheld
from fairtell.errors import FairtellError
from fairtell.reading import is_stranger
from fairtell.storage.runs import read_run
from fairtell.training.changes import _is_same_log, add_reviews, remove_named, without_absent

pytestmark = pytest.mark.usefixtures("eager")

QUICK = [*commands.QUICK, "--split_method", "random", "--propensity", "auto"]
COLUMNS = ["user", "item", "rating", "text", "date", "status"]
SPAM = ("sam", "inn1", 5, "The bed was perfect, so buy now.", "20/03/2024", "published")
GUEST = ("", "inn2", 1, "The room was dirty.", "21/03/2024", "published")
PENDING = ("pam", "inn3", 2, "The pool was cold.", "28/03/2024", "pending")
UNSTARRED = [("u0", "inn7", "", "", "22/03/2024", ""), ("u0", "inn0", "", "", "23/03/2024", "")]
USUAL = [
    (
        f"u{n // 4}",
        f"inn{n % 9}",
        n % 5 + 1,
        f"The bed was {word} {n}.",
        f"{n % 19 + 1:02}/03/2024",
        "published",
    )
    for n, word in enumerate(["soft", "hard", "clean"] * 20)
]


def frame(*rows, **cells):
    return pd.DataFrame(rows, columns=COLUMNS).assign(**cells)


LOG = frame(*USUAL, SPAM, GUEST, PENDING, *UNSTARRED)
BOOKS = LOG[:60].assign(author="Writer of " + LOG["item"], propensity=0.5).drop(columns=["user", "text"])


def command(name, rows, folder, *words):
    """The reviews of the run that it writes."""
    if rows is not None:
        rows.to_csv(path := folder.with_suffix(".csv"), index=False)
        words = (path, *words)
    commands.run(name, *words, "--output_path", folder)
    return load_prepared(folder / "data").reviews


def update(source, folder, rows, *words):
    return command("update", rows, folder, *words, "--ckpt", source)


def added(data, *files, **settings):
    for rows in files:
        data = add_reviews(data, read_arrivals(data, make_config(**settings), rows))
    return data


def day(date):
    return pd.Timestamp(date).timestamp()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with eager_mode():
        command("train", LOG, folder := tmp_path_factory.mktemp("later") / "run", *QUICK)
    return folder


@pytest.fixture(scope="module")
def books_run(tmp_path_factory):
    with eager_mode():
        command(
            "train", BOOKS.drop(columns="date"), folder := tmp_path_factory.mktemp("books") / "run", *QUICK
        )
    return folder


@pytest.fixture(scope="module")
def data(run):
    return load_prepared(run / "data")


@pytest.fixture(scope="module")
def undated():
    return prepare(make_config(), LOG.drop(columns="date"))


def test_a_row_with_neither_stars_nor_words_is_history_and_erases_no_opinion(run, capsys):
    commands.run("recommend", run, "--user", "u0", "--k", 99, "--json")
    assert {answer["item"] for answer in json.loads(capsys.readouterr().out)} == {
        f"inn{n}" for n in (4, 5, 6, 8)
    }
    latest = latest_reviews(load_prepared(run / "data").reviews)
    assert latest.query("user == 'u0' and item == 'inn0'")["rating"].tolist() == [1]


def test_one_starless_row_is_taken_with_its_date_in_the_runs_order(run, tmp_path, capsys):
    starless = frame(("ann", "hut", "", "The bed was soft.", "03/04/2024", ""))
    reviews = update(run, tmp_path / "next", starless, "--grounding", "claims")
    assert reviews.iloc[-1][["user", "split", "time"]].tolist() == ["ann", "unused", day("2024-04-03")]
    assert "hut" in json.loads((tmp_path / "next" / "evidence.json").read_text())["items"]
    assert main(["eval", str(run), "--dataset_path", str(tmp_path / "next.csv")]) == 1
    assert "have no rating" in capsys.readouterr().err.splitlines()[-1]


def test_a_file_of_spam_withdraws_it_and_an_older_log_does_not_bring_it_back(run, data, tmp_path, capsys):
    reviews = update(run, tmp_path / "clean", frame(SPAM, GUEST, status="spam"))
    assert set(data.reviews["text"]) - set(reviews["text"]) == {SPAM[3], GUEST[3]}
    older = LOG[LOG["status"] != "pending"].drop(columns="status")
    assert update(tmp_path / "clean", tmp_path / "older", older).equals(reviews)
    assert "were marked as spam or the like: 2" in capsys.readouterr().err
    stats = (tmp_path / "older" / "data" / "stats.json").read_text()
    assert not [word for word in ('"sam', '"pam', "inn1", "buy now") if word in stats]


@pytest.mark.parametrize("name", ["update", "train"])
def test_where_two_files_disagree_on_a_review_their_owner_says_which_is_newer(
    run, data, tmp_path, capsys, name
):
    hidden = update(run, folder := tmp_path / "hidden", frame(SPAM, GUEST, status="hidden"))
    words = ["--ckpt", folder] if name == "update" else [*QUICK, "--overwrite", "true"]
    older, newer = (
        tmp_path / side if name == "update" else shutil.copytree(folder, tmp_path / side) for side in "ab"
    )
    LOG.to_csv(tmp_path / "log.csv", index=False)
    assert main([name, *map(str, (tmp_path / "log.csv", *words, "--output_path", older))]) == 1
    assert "2 of the reviews are published here" in capsys.readouterr().err.splitlines()[-1]
    assert {*command(name, LOG, older, *words, "--reinstate", "false")["text"]} == {*hidden["text"]}
    assert {*command(name, LOG, newer, *words, "--reinstate", "true")["text"]} == {*data.reviews["text"]}
    back = load_prepared(newer / "data")
    assert len(added(back, LOG).reviews) == len(data.reviews) and not Withheld.of(back).traces
    assert len(added(back, frame(SPAM, GUEST, status="hidden")).reviews) == len(hidden)


def test_a_deleted_review_leaves_the_cache(tmp_path):
    cache = tmp_path / "cache"
    command("train", LOG, tmp_path / "a", *QUICK, "--cache_path", cache)
    assert [*cache.glob("*/kept_reviews.csv")]
    update(tmp_path / "a", tmp_path / "b", frame(SPAM, status="deleted"))
    assert not [*cache.glob("*/kept_reviews.csv")]


def test_a_removal_holds_for_later_runs_of_the_same_log_beside_it(run, tmp_path, capsys):
    update(run, tmp_path / "gone", None, "--remove_users", "sam")
    (tmp_path / "foreign" / "data").mkdir(parents=True)
    (tmp_path / "foreign" / "data" / "stats.json").write_text('{"removed": 5}')
    assert "sam" not in {*command("train", LOG, tmp_path / "anew", *QUICK)["user"]}
    assert f"removed from {tmp_path / 'gone'}: 1" in capsys.readouterr().err
    assert "sam" not in {*update(run, tmp_path / "branch", frame(PENDING, status="published"))["user"]}
    other_shop = LOG.assign(text=LOG["text"].str.replace("bed", "room"), date="2023-01-01")
    rolling = pd.concat([LOG[45:], other_shop[:60]])
    assert "sam" not in {*command("train", rolling, tmp_path / "rolling", *QUICK)["user"]}
    shutil.rmtree(tmp_path / "rolling")
    assert "sam" in {*command("train", other_shop, tmp_path / "other", *QUICK)["user"]}


def test_spam_stays_out_of_later_runs_beside_it_until_one_takes_it_back(run, tmp_path):
    update(run, tmp_path / "clean", frame(SPAM, status="spam"))
    log = LOG[LOG["status"] != "pending"].drop(columns="status")
    assert "sam" not in {*command("train", log, tmp_path / "anew", *QUICK)["user"]}
    branch = update(run, tmp_path / "branch", frame(PENDING, status="published"), "--reinstate", "false")
    assert "sam" not in {*branch["user"]}
    assert "sam" in {*command("train", log, tmp_path / "back", *QUICK, "--reinstate", "true")["user"]}
    assert "sam" in {*command("train", LOG, tmp_path / "last", *QUICK)["user"]}


def test_a_review_that_was_never_shown_does_not_slip_in_through_a_file_without_statuses(run, data, tmp_path):
    unmarked = frame(PENDING).drop(columns="status")
    with pytest.raises(FairtellError, match="1 of the reviews were not yet published"):
        added(data, unmarked)
    assert len(added(data, unmarked, reinstate="false").reviews) == len(data.reviews)
    assert len(added(data, unmarked, reinstate="true").reviews) == len(data.reviews) + 1
    private = prepare(make_config(), LOG.replace("pending", "private"))
    assert len(added(private, unmarked).reviews) == len(data.reviews)
    with pytest.raises(FairtellError, match="published here"):
        added(private, frame(PENDING, status="published"))
    shutil.copytree(run, tmp_path / "first")
    log = LOG.drop(columns="status")
    assert "pam" not in {*command("train", log, tmp_path / "anew", *QUICK, "--reinstate", "false")["user"]}


def test_a_takedown_that_could_mean_any_strangers_review_is_refused(data):
    with pytest.raises(FairtellError, match="'inn2' as spam, and may also mean"):
        added(data, frame(GUEST, SPAM, status="spam")[["user", "item", "status"]])
    blanked = frame(("", "inn2", "", "", "", "deleted"))
    assert added(data, pd.concat([LOG, blanked])).reviews.equals(data.reviews)


@pytest.mark.parametrize(
    ("cells", "is_sure"),
    [
        ({"text": "This review was removed by a moderator."}, True),
        ({"rating": 1}, True),
        ({"user": "[deleted]"}, True),
        ({"user": "", "text": "[removed by a moderator]"}, False),
        ({"text": "", "date": "30/03/2024"}, False),
    ],
)
def test_a_takedown_is_not_missed_for_a_changed_cell(data, cells, is_sure):
    row = frame(SPAM, status="deleted", **cells)
    after = added(data, row, remove_absent="true")
    assert {*data.reviews["text"]} - {*after.reviews["text"]} == {SPAM[3]}
    assert added(after, row, frame(SPAM).drop(columns="status")).reviews.equals(after.reviews)
    if is_sure:
        assert added(data, row).reviews.equals(after.reviews)
    else:
        with pytest.raises(FairtellError, match="may also mean"):
            added(data, row)
        assert added(added(data, row, remove_absent="false"), row).reviews.equals(data.reviews)


def test_a_deleted_edit_does_not_uncover_what_it_replaced(data):
    edit = frame(SPAM, text="I have changed my mind.", date="29/03/2024")
    edited, deleted = added(data, edit), edit.assign(status="deleted")
    with pytest.raises(FairtellError, match="may also mean"):
        added(edited, deleted)
    assert "sam" not in {*added(edited, deleted, remove_absent="true").reviews["user"]}
    assert added(edited, pd.concat([frame(SPAM), deleted])).reviews.equals(data.reviews)


def test_spam_goes_with_its_copies_under_other_sizes():
    data = prepare(make_config(), pd.concat([LOG, frame(SPAM, item="inn1 mini")]))
    clean = added(data, frame(SPAM, status="spam")[["user", "item", "status"]])
    assert "sam" not in {*added(clean, frame(SPAM, item="inn1 mini").drop(columns="status")).reviews["user"]}


def test_a_review_that_a_whole_log_lacks_is_asked_about(run, data, tmp_path, capsys):
    (lacking := LOG[LOG["user"] != "sam"]).to_csv(tmp_path / "log.csv", index=False)
    assert (
        main(["update", str(tmp_path / "log.csv"), "--ckpt", str(run), "--output_path", str(tmp_path / "a")])
        == 1
    )
    assert "and lacks 1 (the first is of 'inn1')" in capsys.readouterr().err
    assert update(run, tmp_path / "kept", lacking, "--remove_absent", "false").equals(data.reviews)
    gone = update(run, tmp_path / "gone", lacking, "--remove_absent", "true")
    assert {*data.reviews["text"]} - {*gone["text"]} == {SPAM[3]}
    assert added(
        load_prepared(tmp_path / "gone" / "data"), frame(SPAM).drop(columns="status")
    ).reviews.equals(gone)


def test_a_whole_log_may_lack_a_users_last_review_and_need_not_list_what_it_replaced(data):
    edit = frame(SPAM, text="I have changed my mind.", date="29/03/2024")
    edited = added(data, edit)

    def left(log):
        return without_absent(
            edited, edited, read_arrivals(edited, make_config(remove_absent="true"), log)
        ).reviews

    assert left(LOG).equals(data.reviews)
    assert left(pd.concat([LOG[LOG["user"] != "sam"], edit])).equals(edited.reviews)


def test_a_strangers_edit_is_known_by_the_reviews_id():
    data = prepare(make_config(), LOG.assign(review_id=range(100, 100 + len(LOG))))
    edit = frame(GUEST, review_id=161, rating=5, text="The new one is spotless.")
    latest = latest_reviews(added(data, edit).reviews)
    assert latest["text"][latest["user"].map(is_stranger)].tolist() == ["The new one is spotless."]
    assert added(data, LOG).reviews.equals(data.reviews)
    for before in (data, added(data, edit)):
        assert not any(map(is_stranger, added(before, edit.assign(status="deleted")).reviews["user"]))
    assert (
        added(data, edit.assign(item="inn5")).reviews["user"].nunique() == data.reviews["user"].nunique() + 1
    )
    assert (
        prepare(make_config(), LOG[:60].assign(user="", review_id=[*range(1, 31)] * 2))
        .reviews["user"]
        .is_unique
    )


def test_a_second_try_that_is_not_published_leaves_the_first(data):
    again = frame(SPAM, date="30/03/2024")
    for row in (again.assign(status="pending"), frame(SPAM, text="One more thing to say.", status="pending")):
        assert added(data, row).reviews.equals(data.reviews)
    with pytest.raises(FairtellError, match="may also mean"):
        added(data, again.assign(status="rejected"))


def test_a_reviews_id_tells_which_of_a_users_reviews_is_meant():
    data = prepare(make_config(), LOG.assign(review_id=range(100, 100 + len(LOG))))
    second = frame(SPAM, review_id=900, text="Buy pills at my shop.", date="30/03/2024")
    takedown = second.assign(status="spam")[["review_id", "user", "item", "status"]]
    for files in ([takedown], [second, takedown], [frame(SPAM, review_id=901, status="rejected")]):
        assert added(data, *files).reviews.equals(data.reviews)
    left = added(data, second, takedown.assign(review_id=160)).reviews
    assert left["text"][left["user"] == "sam"].tolist() == ["Buy pills at my shop."]


def test_a_takedown_by_id_bars_that_review_and_not_its_users_next():
    log = LOG.assign(review_id=range(100, 100 + len(LOG)))
    takedown = frame(SPAM, review_id=160, status="deleted")[["review_id", "user", "item", "status"]]
    later = frame(SPAM, review_id=900, rating=3, text="The spa was warm.", date="30/09/2024")
    data = added(prepare(make_config(), log), takedown)
    for files in ([later], [later.drop(columns="status")], [later, takedown], [log, later]):
        left = added(data, *files, reinstate="false").reviews
        assert left["text"][left["user"] == "sam"].tolist() == ["The spa was warm."]


def test_a_review_that_changes_its_author_or_item_under_its_id_counts_once():
    def places(data):
        return data.reviews.loc[data.reviews["text"] == SPAM[3], ["user", "item"]].to_numpy().tolist()

    data = prepare(make_config(), LOG.assign(review_id=range(100, 100 + len(LOG))))
    [(user, item)] = places(added(data, frame(SPAM, review_id=160, user="")))
    assert is_stranger(user) and item == "inn1"
    assert places(added(data, frame(SPAM, review_id=160, user="sue"))) == [["sue", "inn1"]]
    moved = frame(SPAM, review_id=160, item="inn2")
    with pytest.raises(FairtellError, match=r"'inn2' has the id and the text of one .* for 'inn1'"):
        added(data, moved)
    assert places(added(data, moved, remove_absent="true")) == [["sam", "inn2"]]
    both = [["sam", "inn1"], ["sam", "inn2"]]
    assert places(added(data, moved, remove_absent="false")) == both
    assert places(added(data, frame(SPAM, SPAM, review_id=160, item=["inn1", "inn2"]))) == both
    assert places(added(data, frame(SPAM, review_id=160, user="sue", text="Fine."))) == both[:1]


def signed(*rows):
    """Each row is a user, an email address and an item."""
    cells = ((user, item, 1, f"Noisy {item}.", "25/03/2024", "published") for user, _, item in rows)
    return frame(*cells, email=[email for _, email, _ in rows])


MEMBERS = frame(*USUAL, email=[f"{row[0]}@x.example" for row in USUAL])


@pytest.mark.parametrize("guest", ["", "Guest"])
def test_a_removed_member_takes_what_they_wrote_as_a_guest(tmp_path, guest):
    first, later = (signed((guest, "U3@x.example", item)) for item in ("hut", "barn"))
    command("train", pd.concat([MEMBERS, first]), tmp_path / "a", *QUICK)
    assert update(tmp_path / "a", tmp_path / "b", later)["user"].tolist()[-2:] == ["u3", "u3"]
    with pytest.raises(FairtellError, match="knows its guests by their email"):
        added(load_prepared(tmp_path / "b" / "data"), later.drop(columns="email"))
    assert len(update(tmp_path / "b", tmp_path / "c", None, "--remove_users", "u3")) == 56
    assert '"u3"' not in (tmp_path / "c" / "data" / "stats.json").read_text()
    assert len(added(load_prepared(tmp_path / "c" / "data"), first, later, MEMBERS).reviews) == 56


def test_a_guest_stays_one_person_in_later_files_and_as_a_member():
    first, second = (signed(("", "g@x.example", item)) for item in ("hut", "barn"))
    data = added(prepare(make_config(), pd.concat([MEMBERS, first])), second)
    (guest,) = {*data.reviews["user"][-2:]}
    whole = pd.concat([MEMBERS, first, second, signed(("new", "g@x.example", "tent"))])
    assert added(data, whole).reviews["user"].tolist()[60:] == [guest, guest, "new"]
    assert len(remove_named(added(data, whole), make_config(remove_users="new")).reviews) == 60
    assert len(added(remove_named(data, make_config(remove_users=guest)), whole).reviews) == 60
    without_one = remove_named(data, make_config(remove_reviews=f"{guest}:hut"))
    assert added(without_one, whole).reviews["item"].tolist()[60:] == ["barn", "tent"]


def test_a_removed_users_text_does_not_return_without_its_name(data):
    gone = remove_named(data, make_config(remove_users="sam"))
    assert added(gone, frame(SPAM, user="")).reviews.equals(gone.reviews)


def test_the_removed_stay_out_when_approved_or_given_without_text(run, data, tmp_path):
    guest = next(filter(is_stranger, data.reviews["user"]))
    reviews = update(run, tmp_path / "gone", None, "--remove_users", f"pam,{guest}")
    assert len(reviews) == len(data.reviews) - 1
    bare = LOG.drop(columns=["text", "status"])
    assert update(tmp_path / "gone", tmp_path / "next", bare).equals(reviews)
    again = shutil.copytree(tmp_path / "gone", tmp_path / "again")
    anew = command("train", bare, again, *QUICK, "--overwrite", "true")
    assert anew["user"].tolist() == reviews["user"].tolist()


def test_an_undated_run_gains_dates_and_never_takes_a_books_author_for_the_user(books_run, tmp_path):
    reviews = update(books_run, tmp_path / "next", BOOKS[13:15].assign(item=["inn4", "hut"]))
    assert len(reviews) == 61 and all(map(is_stranger, reviews["user"]))
    assert reviews["time"].dropna().tolist() == [day("2024-03-14"), day("2024-03-15")]


@pytest.mark.parametrize("rating", ["", 0, -1, 99, "N/A", None])
def test_every_way_to_give_no_stars(data, rating):
    rows = frame(("ann", "inn1", rating, "The bed was soft.", "", ""))
    after = added(data, rows.drop(columns="rating") if rating is None else rows)
    assert len(after.reviews) == len(data.reviews) + 1 and np.isnan(after.reviews["rating"].iloc[-1])


def test_a_thumb_down_is_not_taken_for_a_row_without_stars():
    data = prepare(make_config(), LOG.drop(columns="text").assign(rating=[0, 1] * 31 + [0, "", ""]))
    assert added(data, frame(UNSTARRED[0], rating=0)).reviews["rating"].iloc[-1] == 0


@pytest.mark.parametrize("lacking", ["rating", "text", "date"])
def test_the_log_without_a_column_is_nothing_new(data, lacking):
    assert added(data, LOG.drop(columns=lacking)).reviews.equals(data.reviews)


@pytest.mark.parametrize(
    "marked",
    [
        frame(SPAM, status="hidden"),
        frame(SPAM, status="deleted", text="[deleted]", rating=""),
        frame(SPAM, status="spam")[["user", "item", "status"]],
    ],
    ids=["hidden", "blanked", "named"],
)
def test_a_withdrawal_lasts_in_any_form_and_spares_the_users_next_review(data, marked):
    clean = added(data, marked)
    assert len(clean.reviews) == len(data.reviews) - 1 and added(clean, marked) is clean
    titled = frame(SPAM, text=f"Wow\n{SPAM[3]}")
    for older in (frame(SPAM, SPAM), titled, frame(SPAM).drop(columns=["text", "date"])):
        assert "sam" not in set(added(clean, older, reinstate="false").reviews["user"])
    later = added(clean, frame(SPAM, text="The bed was only fair.", date=""), marked)
    assert later.reviews["text"].iloc[-1] == "The bed was only fair."


def test_spam_that_never_came_in_stays_out_but_a_pending_review_may_be_approved(data):
    junk = ("joe", *SPAM[1:])
    after = added(data, frame(junk, status="spam"), frame(junk, PENDING, status="published"), reinstate=False)
    assert after.reviews["user"][len(data.reviews) :].tolist() == ["pam"]
    flagged = added(after, frame(PENDING))
    assert len(flagged.reviews) == len(data.reviews)
    assert added(flagged, frame(PENDING, status="published")).reviews["user"].iloc[-1] == "pam"


def test_a_pending_edit_or_a_cancelled_order_withdraws_no_review(undated):
    rows = frame((*SPAM[:3], "Great!", "", "pending"), (*SPAM[:2], "", "", "", "cancelled"))
    assert added(undated, rows).reviews.equals(undated.reviews)


def test_one_strangers_spam_or_removal_costs_no_other_stranger_their_rating(undated):
    twins = frame(*[("", "inn5", 4, "", "", "")] * 3).drop(columns=["text", "date"])
    three, spam = added(undated, twins), twins[:1].assign(status="spam")
    two = added(three, spam, spam, twins)
    assert len(two.reviews) == len(undated.reviews) + 2
    assert len(added(two, pd.concat([spam, twins])).reviews) == len(three.reviews)
    gone = remove_named(three, make_config(remove_users=three.reviews["user"].iloc[-1]))
    assert added(gone, twins) is gone and len(added(gone, pd.concat([twins, twins[:1]])).reviews) == len(
        three.reviews
    )


def test_any_row_that_was_set_aside_can_be_removed():
    faulty, lone = ("bea", "inn1", "?", "", "", ""), ("lou", "inn1", 3, "The bed was soft.", "", "published")
    data = prepare(make_config(k_core=2), frame(*USUAL, PENDING, faulty, lone))
    gone = remove_named(data, make_config(remove_users="bea,lou", remove_reviews="pam:inn3"))
    assert Removed.of(gone).lists("bea") and added(gone, frame(PENDING, lone, status="published")) is gone
    assert remove_named(gone, make_config(remove_users="bea", remove_reviews="pam:inn3")) is gone


def test_an_unsigned_copy_goes_with_a_removed_review(data):
    text = (
        "The bed was soft and the pool was warm, and we stayed there until late at night on each of our days."
    )
    copied = added(data, frame(*((user, "inn1", 5, text, "", "") for user in ("ann", "", "bob"))))
    left = remove_named(copied, make_config(remove_users="ann")).reviews
    assert left["user"][left["text"] == text].tolist() == ["bob"]


def test_one_row_is_read_as_the_whole_log_was():
    log = LOG[:60].assign(title="Stay " + LOG["date"], summary="About " + LOG["item"])
    log = log.rename(columns={"rating": "review_rating"}).assign(overall=log["item"].str[-1] + ".5")
    log.loc[:11, "user"] = "0"
    data, row = prepare(make_config(), log), log[:1].assign(item="hut", review_rating="")
    for rows in (row, row.drop(columns="review_rating")):
        user, rating, text = added(data, rows).reviews.iloc[-1][["user", "rating", "text"]]
        assert is_stranger(user) and np.isnan(rating) and text == "Stay 01/03/2024\nThe bed was soft 0."


def test_a_column_that_the_runs_flag_names_may_be_empty(data):
    inherited = make_config(text_column="text", rating_column="rating", time_column="date")
    rows = frame(("ann", "hut", "", "", "", ""))
    assert len(read_arrivals(data, type(inherited)(**inherited.values()), rows).reviews) == 1


def test_dates_follow_their_own_order_or_the_runs_and_are_never_guessed(data, undated):
    unclear = frame(("ann", "hut", 4, "", "03/04/2024", ""))
    american = pd.concat([unclear.assign(user="bob", date="03/25/2024"), unclear])
    assert added(data, american).reviews["time"].iloc[-1] == day("2024-03-04")
    with pytest.raises(FairtellError, match="'03/04/2024' at row 1 could be day first or month first"):
        added(undated, unclear)
    assert added(undated, american[:1], unclear).reviews["time"].iloc[-1] == day("2024-03-04")
    assert "time" not in added(undated, unclear, time_column="none").reviews


def test_a_weighted_run_does_not_lose_its_propensities(books_run, tmp_path, capsys):
    frame(SPAM).drop(columns="text").to_csv(tmp_path / "new.csv", index=False)
    assert main(["update", str(tmp_path / "new.csv"), "--ckpt", str(books_run)]) == 1
    assert "have no item_propensity, by which the run is weighted" in capsys.readouterr().err


NUMBERED = frame(*USUAL).assign(user=lambda rows: rows["user"].str[1:].astype(int) + 100)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (frame(SPAM).rename(columns={"text": "feedback"}), "if 'feedback' holds the reviews"),
        (frame(SPAM, rating=1).rename(columns={"rating": "recommended"}), "thumbs up and down"),
        (frame(SPAM, status=0), "'status' holds 0,"),
        (frame(SPAM, status="flagged"), "'status' holds flagged,"),
        (NUMBERED, "60 of the new reviews are in the run under other user ids, such as 'u0' for '100'"),
        (LOG.assign(item=LOG["item"].str.upper()), "under other item ids, such as 'inn0' for 'INN0'"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(run, tmp_path, capsys, rows, message):
    rows.to_csv(tmp_path / "new.csv", index=False)
    assert main(
        ["update", str(tmp_path / "new.csv"), "--ckpt", str(run), "--output_path", str(tmp_path / "b")]
    )
    assert message in capsys.readouterr().err.splitlines()[-1] and not (tmp_path / "b").exists()


@pytest.mark.parametrize(("dropped", "part"), [("rating", "ratings"), ("text", "text")])
def test_a_run_refuses_what_it_would_lose(dropped, part):
    with pytest.raises(FairtellError, match=f"would lose the {part}"):
        added(prepare(make_config(), frame(*USUAL).drop(columns=dropped)), frame(SPAM))


def test_ids_that_pandas_wrote_as_floats_are_the_same_people(tmp_path):
    before = command("train", NUMBERED, tmp_path / "a", *QUICK)
    whole = pd.concat([NUMBERED, frame(GUEST, user=np.nan)])
    after = update(tmp_path / "a", tmp_path / "b", whole, "--remove_users", "100")
    assert "100.0," in (tmp_path / "b.csv").read_text()
    assert [*after["user"][:-1]] == [*before["user"][before["user"] != "100"]]


def test_a_person_is_known_and_stays_removed_under_any_name_at_their_address():
    def signed(rows, names):
        return rows.assign(email=rows["user"] + "@x.example", reviewer_name=names).drop(columns="user")

    data = prepare(make_config(), signed(frame(*USUAL), [row[0].upper() for row in USUAL]))
    first, renamed = data.reviews["user"][0], signed(frame(SPAM, user="u0"), "Una K.")
    assert added(data, renamed).reviews["user"].iloc[-1] == first
    unsigned = added(data, renamed.assign(reviewer_name="Anonymous"))
    assert len(unsigned.reviews) == len(USUAL) + 1
    data = remove_named(unsigned, make_config(remove_users=first))
    assert len(added(data, renamed).reviews) == len(USUAL) - 4
    bare = added(data, renamed.assign(email=""))
    assert added(bare, signed(frame(GUEST, user="x"), "Una K.")).reviews["user"].iloc[-1] != "Una K."


def test_a_file_without_the_runs_addresses_is_refused_and_restores_nobody():
    log = frame(*USUAL).rename(columns={"user": "reviewer_name"})
    data = prepare(make_config(), log.assign(email=log["reviewer_name"] + "@x.example"))
    for rows in (log[:3], log[:1].assign(status="spam")[["reviewer_name", "item", "status"]]):
        with pytest.raises(FairtellError, match="knows 'u0' by an email address"):
            added(data, rows)
    gone = remove_named(data, make_config(remove_users=data.reviews["user"][0]))
    assert len(added(gone, log[:3]).reviews) == len(gone.reviews)


def test_a_reviewer_may_return_to_their_first_opinion(data):
    angry = frame(SPAM, rating=1, text="The bed was awful after all.", date="20/06/2024")
    after = added(data, angry, frame(SPAM, date="20/09/2024"))
    assert latest_reviews(after.reviews).query("user == 'sam'")["rating"].tolist() == [5]
    assert added(after, LOG, angry, frame(SPAM, date="20/09/2024")).reviews.equals(after.reviews)


@pytest.mark.parametrize("dropped", [[], ["date"]])
def test_a_strangers_row_that_is_given_three_times_is_one_witness(dropped):
    rows = frame(*USUAL, *[GUEST] * 3, ("", "inn3", *GUEST[2:])).drop(columns=dropped)
    assert prepare(make_config(), rows).reviews["original"][len(USUAL) :].nunique() == 2


def test_five_stars_do_not_join_a_run_of_ten():
    tens = prepare(make_config(), frame(*USUAL).assign(rating=[10, 8, 7, 3] * 15))
    with pytest.raises(FairtellError, match="look like five stars"):
        added(tens, frame(*USUAL[:12], user="new", rating=[5, 4, 5] * 4))
    assert len(added(tens, frame(SPAM)).reviews) == len(USUAL) + 1


def test_items_that_pandas_wrote_as_floats_are_the_same_items():
    log = frame(*USUAL).assign(item=lambda rows: rows["item"].str[3:])
    data = added(prepare(make_config(), log), frame(SPAM, item="3.0"))
    assert len(data.reviews) == len(log) + 1 and {*data.reviews["item"]} == {*log["item"]}


def test_withdrawn_spam_stays_out_of_a_training_over_the_run_and_of_its_updates(run, tmp_path):
    update(run, tmp_path / "clean", frame(SPAM, status="spam"))
    bare = LOG[LOG["status"] != "pending"].drop(columns="status")
    anew = command("train", bare, tmp_path / "clean", *QUICK, "--overwrite", "true")
    assert GUEST[3] in {*anew["text"]} and SPAM[3] not in {*anew["text"]}
    assert len(update(tmp_path / "clean", tmp_path / "next", bare)) == len(anew)


def test_a_bundle_goes_with_a_removed_user_whom_only_its_evidence_knew(run, data, tmp_path):
    folder = shutil.copytree(run, tmp_path / "run")
    users = json.loads((folder / "catalog.json").read_text())["users"]
    (folder / "live.json").write_text(json.dumps({"fairtell": "", "users": sorted(users)}))
    (folder / "live.mindir").touch()
    stored = added(data, frame(("zed", "inn1", "", "The bed was soft.", "", "")))
    save_prepared(stored, folder / "data")
    save_prepared(remove_named(stored, make_config(remove_users="zed")), tmp_path / "without")
    command("train", None, folder, tmp_path / "without", *QUICK, "--overwrite", "true")
    assert users != sorted(users) and not list(folder.glob("live.*"))


def test_words_that_were_taken_back_are_no_longer_the_review():
    guest = (*GUEST[:3], "The room was small. The manager was drunk.", *GUEST[4:])
    log = frame(*USUAL, guest).assign(review_title=[f"Stay number {n}" for n in range(len(USUAL))] + [""])
    data, edited = prepare(make_config(), log), log.copy()
    assert len(added(data, log.drop(columns="review_title")).reviews.query("text.str.contains('Stay')")) == 60
    edited.loc[0, "review_title"], edited.loc[len(USUAL), "text"] = "", "The room was small."
    texts = latest_reviews(added(data, edited).reviews)["text"]
    assert len(texts) == len(log) and not texts.str.contains("drunk|number 0").any()


def test_chance_matches_of_ids_and_days_do_not_make_two_shops_one():
    def ratings(seed):
        user, item, days = np.random.default_rng(seed).integers(12, size=(3, 300))
        stars = np.random.default_rng(seed).integers(1, 6, 300)
        return pd.DataFrame(
            {"user": user, "item": item, "rating": stars, "text": "", "time": days * 86_400.0}
        )

    assert _is_same_log(ratings(0), ratings(0)[:200]) and not _is_same_log(ratings(0), ratings(1))


def test_a_namesake_in_a_later_file_replaces_nobody():
    def named(*rows):
        return frame(*rows).rename(columns={"user": "reviewer_name"})

    first = ("Sarah", "inn1", 1, "The bed was hard and damp.", "20/03/2024", "published")
    later = named(("Sarah", "inn1", 5, "The pool was warm.", "20/09/2024", "published"))
    data = prepare(make_config(split_method="random"), named(*USUAL, first))
    with pytest.raises(FairtellError, match="'Sarah' has several reviews of 'inn1'"):
        added(data, later)
    assert len(added(data, later.assign(item="inn2")).reviews) == 62
    assert len(added(data, later.assign(date="20/03/2024")).reviews) == 62  # an edit
    vouched = added(data, later, user_column="reviewer_name")
    assert len(added(vouched, later.assign(rating=4, date="20/10/2024")).reviews) == 63


def test_a_prepared_folder_cannot_hide_a_takedown(run, tmp_path, capsys):
    week = frame(*USUAL).assign(
        user=lambda rows: "new" + rows["user"], text=lambda rows: "Now: " + rows["text"]
    )

    def prepared(name, row):
        rows = pd.concat([week, frame(row, status="deleted")])
        save_prepared(prepare(make_config(split_method="random"), rows), tmp_path / name)
        return tmp_path / name

    line = ["--ckpt", str(run), "--output_path", str(tmp_path / "refused")]
    assert main(["update", str(prepared("takedown", SPAM)), *line]) and not (tmp_path / "refused").exists()
    assert "Give that file itself" in capsys.readouterr().err
    unseen = ("vic", "inn1", 5, "The bath was perfect, so call us now.", "22/03/2024", "published")
    assert "newu0" in {*update(run, tmp_path / "next", None, prepared("other", unseen))["user"]}
    older = frame(unseen).drop(columns="status")
    assert "vic" not in {*added(load_prepared(tmp_path / "next" / "data"), older).reviews["user"]}


@pytest.mark.parametrize(("role", "other"), [("item", "sku"), ("user", "customer_name")])
def test_a_later_file_does_not_fall_back_on_other_ids(data, role, other):
    both = LOG.assign(**{other: "x" + LOG[role]})[:60]
    week = both.assign(text="The lift was slow.", date="25/03/2024").drop(columns=role)
    for earlier, rows in ((prepare(make_config(), both), week[:1]), (data, week)):
        with pytest.raises(FairtellError, match=f"'{other}' seems to hold other ids"):
            added(earlier, rows)
    renamed = week[:12].assign(**{other: both[role]})
    assert len(added(data, renamed).reviews) == len(data.reviews) + 12


def test_a_removal_finds_an_address_in_any_case():
    rows = frame(*USUAL).assign(user=lambda rows: rows["user"].str.upper() + "@x.example")
    rows.loc[1, "user"] = "u0@x.example"
    data = prepare(make_config(split_method="random"), rows)
    gone = remove_named(data, make_config(remove_users="u0@x.example"))
    again = frame(("u0@X.example", "inn8", 1, "The lift was slow.", "25/03/2024", "published"))
    assert len(added(gone, again).reviews) == len(gone.reviews) == 56
    one = remove_named(data, make_config(remove_reviews=f"u0@x.example:{rows['item'][0]}"))
    for spelling in ("U0@x.example", "u0@x.example", "u0@X.example"):
        assert len(added(one, rows[:1].assign(user=spelling)).reviews) == 59


def test_a_withdrawal_lasts_under_each_spelling_of_an_address():
    rows = frame(*USUAL).assign(user=lambda rows: rows["user"] + "@x.example")
    rows.loc[1, "user"] = "U0@x.example"
    data = added(prepare(make_config(split_method="random"), rows), rows[1:2].assign(status="deleted"))
    anew = prepare(make_config(split_method="random"), rows[1:])
    assert anew.reviews["text"][Withheld.of(data).within(anew)].tolist() == [rows["text"][1]]


def test_the_runs_log_says_what_a_parent_is_and_which_way_dates_run():
    data = prepare(make_config(split_method="random"), frame(*USUAL).assign(parent_id=range(1, 61)))
    days = ("14/03/22", "14/05/23", "20/01/24")
    week = frame(*((f"new{day}", "inn1", 4, f"The lift was slow {day}.", day, "published") for day in days))
    week = week.assign(rating=[None, 4, 5], parent_id=["inn", "", ""])
    times = added(data, week).reviews["time"][60:]
    assert pd.to_datetime(times, unit="s").dt.strftime("%d/%m/%y").tolist() == [*days]
    with pytest.raises(FairtellError, match="year first"):
        added(data, week.assign(date=["24/03/01", "24/03/02", "24/03/05"]))


def test_a_handle_is_removed_only_as_it_is_spelt():
    rows = frame(*USUAL).assign(user=lambda rows: rows["user"].replace({"u0": "@ann", "u1": "@Ann"}))
    data = prepare(make_config(split_method="random"), rows)
    assert {"@ann", "@Ann"} & {*remove_named(data, make_config(remove_users="@ann")).reviews["user"]} == {
        "@Ann"
    }


def test_a_withdrawn_review_does_not_return_to_the_cache(run, tmp_path):
    update(run, tmp_path / "gone", frame(SPAM, status="deleted"))
    flags = ("--cache_path", tmp_path / "cache", "--reinstate", "false")
    assert "sam" not in {*command("train", LOG, tmp_path / "anew", *QUICK, *flags)["user"]}
    assert (tmp_path / "cache").exists() and not [*tmp_path.glob("cache/*/kept_reviews.csv")]


def test_a_folder_with_a_strangers_spam_is_refused_only_if_the_run_may_have_it(data, tmp_path):
    def from_folder(name, *row):
        week = frame(*USUAL).assign(
            user=lambda rows: "new" + rows["user"], text=lambda rows: "Now " + rows["text"]
        )
        rows = pd.concat([week, frame(("", *row, "spam"))])
        save_prepared(prepare(make_config(split_method="random"), rows), tmp_path / name)
        return added(data, None, dataset_path=tmp_path / name).reviews

    assert (
        len(from_folder("other", "inn1", 1, "Buy pills now at our shop.", "22/03/2024"))
        == len(data.reviews) + 60
    )
    with pytest.raises(FairtellError, match="Give that file itself"):
        from_folder("unsigned", *SPAM[1:5])


def test_an_older_run_may_have_two_spellings_of_an_address_and_an_item_without_a_name():
    rows = frame(*USUAL).assign(user=lambda rows: rows["user"] + "@x.example")
    now = prepare(make_config(split_method="random"), rows)
    stored = now.reviews.replace("inn8", "N/A")
    stored.loc[0, "user"] = "U0@x.example"
    older = replace(now, stored_reviews=stored, stored_claims=now.claims)
    assert len(remove_named(older, make_config(remove_users="u0@x.example")).reviews) == 56
    assert len(added(older, rows[8:9].assign(item="N/A", status="deleted")).reviews) == 59


def test_a_takedown_finds_an_address_in_any_case_and_lasts():
    rows = frame(*USUAL).assign(user=lambda rows: rows["user"].str.upper() + "@x.example")
    data = prepare(make_config(split_method="random"), rows)
    lower = rows[:1].assign(user="u0@x.example")
    for takedown, later in ((rows[:1], lower), (lower, rows[:1])):
        gone = added(data, takedown.assign(status="spam"))
        assert len(gone.reviews) == len(added(gone, later.drop(columns="status")).reviews) == 59


def test_a_stored_takedown_of_an_address_with_capitals_still_holds(monkeypatch):
    rows = frame(*USUAL).assign(user=lambda rows: rows["user"].str.upper() + "@x.example")
    with monkeypatch.context() as older:
        older.setattr("fairtell.data.removed.uncased", str)
        gone = added(prepare(make_config(split_method="random"), rows), rows[:1].assign(status="spam"))
    assert len(added(gone, rows[:1].drop(columns="status")).reviews) == 59


@pytest.mark.parametrize("status", ["spam", "pending"])
@pytest.mark.parametrize("user", ["U0@x.example", "U1@X.EXAMPLE", "NULL"])
def test_what_an_older_run_withheld_under_another_id_stays_out(monkeypatch, user, status):
    rows = frame(*USUAL).assign(user=lambda rows: rows["user"].replace("u1", "U1") + "@x.example")
    rows = pd.concat([rows, frame((user, "inn8", *SPAM[2:5], status))], ignore_index=True)
    with monkeypatch.context() as older:
        older.setattr("fairtell.reading.values.NO_USER", ())
        for module in ("data.removed", "reading.values"):
            older.setattr(f"fairtell.{module}.uncased", str)
        data = prepare(make_config(split_method="random"), rows)
    unmarked = rows.drop(columns="status")
    assert len(added(data, rows, unmarked, reinstate="false").reviews) == 60
    anew, kind = (
        prepare(make_config(split_method="random"), unmarked).reviews,
        {"spam": Withheld, "pending": Awaited},
    )
    assert anew["text"][kind[status].of(data).bars(anew, data.reviews, pd.DataFrame())].tolist() == [SPAM[3]]


def test_a_folder_may_hide_a_takedown_by_id(tmp_path):
    rows = frame(*USUAL, SPAM).assign(review_id=range(61))
    week = rows.assign(user="new" + rows["user"], text="Now " + rows["text"], review_id=range(100, 161))
    week.loc[60] = ("", "inn1", 5, "[deleted]", "29/03/2024", "deleted", 60)
    save_prepared(prepare(make_config(split_method="random"), week), tmp_path / "week")
    data = prepare(make_config(split_method="random"), rows)
    assert "sam" not in {*added(data, week).reviews["user"]}
    with pytest.raises(FairtellError, match="Give that file itself"):
        added(data, None, dataset_path=tmp_path / "week")


def test_an_address_is_one_user_in_any_case(tmp_path):
    rows = frame(*USUAL).assign(user=lambda rows: rows["user"] + "@x.example")
    rows.loc[1, "user"] = "U0@x.example"
    stored = command("train", rows, tmp_path / "run", *QUICK)
    assert (stored["user"] == "U0@x.example").sum() == 4
    week = frame(("u0@X.example", "inn8", 1, "The bed was awful.", "25/03/2024", "published"))
    assert (update(tmp_path / "run", tmp_path / "next", week)["user"] == "U0@x.example").sum() == 5
    explainer = fairtell.load(tmp_path / "next").explainer()
    for spelling in ("U0@x.example", "u0@x.example", "U0@X.EXAMPLE"):
        answers = explainer.recommend(spelling, k=9)
        assert {one["item"] for one in answers} == {"inn4", "inn5", "inn6", "inn7"}
        assert not any("user" in one["unknown"] for one in answers)


def test_a_removal_of_one_spelling_by_an_older_release_lasts(monkeypatch):
    rows = frame(*USUAL).assign(user=lambda rows: rows["user"] + "@x.example")
    rows.loc[1, "user"] = "U0@x.example"
    with monkeypatch.context() as older:
        for module in ("data.removed", "reading.values", "training.changes"):
            older.setattr(f"fairtell.{module}.uncased", str)
        data = remove_named(
            prepare(make_config(split_method="random"), rows), make_config(remove_users="U0@x.example")
        )
    assert len(data.reviews) == len(added(data, rows).reviews) == 59


def test_an_older_runs_takedown_of_the_user_null_holds_for_the_strangers_that_it_now_is(monkeypatch):
    rows = frame(*USUAL, ("NULL", *SPAM[1:]), ("NULL", *GUEST[1:]))
    with monkeypatch.context() as older:
        older.setattr("fairtell.reading.values.NO_USER", ())
        gone = added(prepare(make_config(split_method="random"), rows), rows[60:61].assign(status="spam"))
    anew = prepare(make_config(split_method="random"), rows).reviews
    assert "NULL" in {*gone.reviews["user"]} - {*anew["user"]}
    assert anew["text"][Withheld.of(gone).bars(anew, gone.reviews, pd.DataFrame())].tolist() == [SPAM[3]]


def test_a_pending_address_is_one_user_and_can_be_removed_in_any_case(data):
    waiting = added(data, frame(("Pam@x.example", "inn4", *PENDING[2:])))
    assert remove_named(waiting, make_config(remove_users="pam@x.example")) is not waiting
    later = (
        frame((user, item, *SPAM[2:])) for user, item in (("pam@x.example", "a"), ("Pam@x.example", "b"))
    )
    assert {*added(waiting, *later).reviews["user"]} - {*data.reviews["user"]} == {"pam@x.example"}


def test_a_folder_doubles_no_review_of_an_older_run_with_two_spellings(monkeypatch, tmp_path):
    rows = frame(*USUAL).assign(user=lambda rows: rows["user"] + "@x.example")
    rows.loc[1, "user"] = "U0@x.example"
    save_prepared(prepare(make_config(split_method="random"), rows), tmp_path / "whole")
    with monkeypatch.context() as older:
        older.setattr("fairtell.reading.values.uncased", str)
        data = prepare(make_config(split_method="random"), rows)
    assert data.reviews["user"].nunique() == 16
    assert len(added(data, None, dataset_path=tmp_path / "whole").reviews) == 60


def test_reviews_without_the_runs_user_column_are_no_strangers_unless_a_flag_says_so(tmp_path):
    command("train", frame(*USUAL), tmp_path / "run", *QUICK)
    data, new = load_prepared(tmp_path / "run/data"), frame(SPAM).drop(columns="user")
    with pytest.raises(FairtellError, match="the run's users are from 'user'"):
        added(data, new)
    assert is_stranger(added(data, new, user_column="none").reviews["user"].iloc[-1])


def test_a_run_in_another_language_does_not_lose_new_english_text(tmp_path):
    spanish = "La habitación era muy limpia y el desayuno estaba muy rico."
    command("train", frame(*USUAL, text=spanish), tmp_path / "run", *QUICK)
    data = load_prepared(tmp_path / "run/data")
    assert len(added(data, frame(SPAM, text=spanish)).reviews) == len(USUAL) + 1
    assert (
        len(added(data, pd.concat([frame(SPAM, PENDING[:5] + SPAM[5:], text=spanish), frame(GUEST)])).reviews)
        == len(USUAL) + 3
    )
    with pytest.raises(FairtellError, match="would lose the text"):
        added(data, frame(GUEST))


def test_a_run_that_was_split_by_time_is_not_scored_with_hindsight(tmp_path, capsys):
    days = pd.date_range("2024-01-01", periods=len(USUAL)).astype(str)
    command("train", frame(*USUAL, date=days), tmp_path / "run", *QUICK, "--split_method", "time")
    update(tmp_path / "run", tmp_path / "past", frame(SPAM, date="2024-01-05"))
    commands.run("eval", tmp_path / "past")
    update(tmp_path / "run", tmp_path / "next", frame(SPAM, date="2024-06-01"))
    assert main(["eval", str(tmp_path / "next")]) == 1
    assert "1 reviews that are later than its test reviews" in capsys.readouterr().err


def test_an_unpublished_edit_does_not_silently_uncover_what_it_replaced(data):
    edit = ("u0", "inn0", 4, "The bed was fine after all.", "25/03/2024", "published")
    edited, taken_down = added(data, frame(edit)), frame(edit, status="unpublished")
    with pytest.raises(FairtellError, match="--remove_absent true"):
        added(edited, taken_down)
    assert (
        added(edited, taken_down, remove_absent="true").reviews.query("user == 'u0' and item == 'inn0'").empty
    )


def test_an_older_run_is_not_exported_over_a_bundle_that_is_rid_of_a_user(run, tmp_path, capsys):
    old = shutil.copytree(run, tmp_path / "old")
    update(old, tmp_path / "new", None, "--remove_users", "sam")
    assert main(["export", str(tmp_path / "new"), "--file_name", str(tmp_path / "served")]) == 0
    served = (tmp_path / "served.json").read_text()
    assert main(["export", str(old), "--file_name", str(tmp_path / "served")]) == 1
    assert "holds reviews that were removed" in capsys.readouterr().err
    assert (tmp_path / "served.json").read_text() == served


def test_nor_over_one_that_is_rid_of_a_review(tmp_path, capsys):
    old = shutil.copytree(Path(__file__).parents[1] / "fixtures/run_v5", tmp_path / "old")
    user, item = load_prepared(old / "data").reviews.query("split == 'train'").iloc[0][["user", "item"]]
    assert user in {*update(old, tmp_path / "new", None, "--remove_reviews", f"{user}:{item}")["user"]}
    new = read_run(tmp_path / "new")
    manifest = {"users": new.catalog.users, "evidence": {"reviewers": new.load_evidence().reviewers}}
    (tmp_path / "served.json").write_text(json.dumps(manifest))
    (tmp_path / "served.mindir").touch()
    assert main(["export", str(old), "--file_name", str(tmp_path / "served")]) == 1
    assert "holds reviews that were removed" in capsys.readouterr().err
