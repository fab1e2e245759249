"""Whose review a row is, whether it counts, and what its rating and its text are."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairtell.cli import main
from fairtell.config import make_config
from fairtell.data.arrivals import read_arrivals
from fairtell.data.preparing import prepare
from fairtell.reading import is_stranger, read_frame

CASES = Path(__file__).parent / "cases"
HEAD = "user,item,rating,text\n"
LONG = "The sleeves are far too long for anyone of my height."


def table(header, *rows):
    return "\n".join([header, *rows]) + "\n"


def regulars(extra=""):
    return [f"u{n // 4},i{n % 7},{1 + n % 5},t{extra}" for n in range(40)]


def strangers(log):
    return [user for user in log.rows.user if is_stranger(user)]


@pytest.mark.parametrize(
    ("case", "count"), [("anonymous.csv", 36), ("guests_share_id_0.csv", 12), ("without_reviewers.csv", 40)]
)
def test_each_unsigned_review_is_a_strangers(read, case, count):
    log = read(CASES / case)
    assert len(strangers(log)) == len({*strangers(log)}) == count and not log.dropped
    assert f"a stranger's: {count}" in log.notes[-1]


def test_strangers_reviews_are_evidence():
    data = prepare(make_config(dataset_path=CASES / "without_reviewers.csv", split_method="all"))
    assert data.reviews.user.nunique() == 40 and data.claims.review.nunique() > 20


@pytest.mark.parametrize("user", ["", "Anonymous", "[deleted]", "Amazon Customer"])
def test_a_stranger_is_the_same_in_every_file(read, user):
    rows = [f"{user},i,5,Fine", "ann,i,5,Fine", f"{user},i,5,Fine", f"{user},j,5,Fine", f"{user},i,4,Fine"]
    first = strangers(read(table(HEAD, *rows)))
    grown = strangers(read(table(HEAD, f"{user},i,5,New", *rows[::-1], rows[0])))
    assert len({*first}) == 4 and len({*grown}) == 6 and {*first} < {*grown}
    assert strangers(read(table(HEAD, rows[3]))) == [first[2]]
    assert strangers(read(json.dumps({"item": "j", "stars": "5.0", "body": " Fine"}))) == [first[2]]


def test_real_ids_are_no_strangers(read):
    users = ["0", "-1", "NA", "null", "Anonymous #1", "Customer #12", "anonymous_42", "Guest7"]
    log = read(table(HEAD, *regulars(), *(f"{user},i{n},3,t" for user in users for n in range(4))))
    assert not strangers(log) and {*users} < {*log.rows.user} and not log.notes


@pytest.mark.parametrize("code", ["0", "-1", "NULL", r"\N", "00000000-0000-0000-0000-000000000000"])
def test_a_guest_code_is_shared_if_it_is_far_too_busy_or_has_several_names(read, code):
    assert len(strangers(read(table(HEAD, *regulars(), *[f"{code},i1,5,t"] * 10)))) == 10
    named = table("user,item,rating,text,user_name", f"{code},i,5,t,Ann", f"{code},j,5,t,Bob", "7,j,5,t,Cy")
    assert len(strangers(read(named))) == 2
    assert len(strangers(read(table(HEAD, *regulars(), *(f"{code},i1,5,t{n}" for n in range(3)))))) == 3


def test_a_busy_code_is_told(read):
    assert "looks shared" in read(table(HEAD, *regulars(), *["0,i1,5,t"] * 6)).notes[0]


@pytest.mark.parametrize("code", ["NULL", r"\N", "None", "nan", "N/A", "undefined"])
def test_what_a_program_writes_for_nobody_is_a_stranger(read, code):
    log = read(table(HEAD, *regulars(), f"{code},i1,1,Gritty.", f"{code},i1,5,Smooth."))
    assert len({*strangers(log)}) == 2 and not any("looks shared" in note for note in log.notes)


def test_an_implausibly_busy_user_is_only_told(read):
    log = read(table(HEAD, *(f"u{n},i,{1 + n % 5},t" for n in range(100)), *["Besucher,i,5,t"] * 25))
    assert not strangers(log) and "'Besucher' has 20% of the rows" in log.notes[0]


def test_copies_of_a_strangers_review_keep_one_author(read):
    rows = [f",i{n},2,{text},2024-05-01" for n, text in enumerate([LONG, LONG, "Good.", "Good."])]
    users = read(table("user,item,rating,text,date", *rows)).rows.user
    assert users.factorize()[0].tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize(
    ("header", "role", "name"),
    [("Member No,item,rating", "user", "Member No"), ("user,item,Guest stars", "rating", "Guest stars")],
)
def test_a_column_with_a_telling_name_is_not_passed_over(read, refusal, header, role, name):
    assert f"if '{name}' is the {role}, name it with --{role}_column" in refusal(table(header, "u,i,5"))
    rows = read(table(header, "u,i,5"), **{f"{role}_column": name}).rows
    assert rows.to_numpy().tolist() == [["u", "i", 5, ""]]


@pytest.mark.parametrize(("case", "has_text"), [("orders_only.csv", False), ("text_without_stars.csv", True)])
def test_a_log_without_ratings(read, no_plot, capsys, tmp_path, case, has_text):
    log = read(CASES / case)
    assert (len(log.rows), log.has_ratings, log.has_text) == (40, False, has_text)
    assert log.rows.rating.isna().all()
    assert main(["prepare", str(CASES / case), "--output_path", str(tmp_path / "out")]) == 0
    shown = capsys.readouterr().out
    assert "no ratings were found" in shown and "--rating_column" in shown and "nan" not in shown.split()


def test_an_items_average_is_not_the_rating(read, refusal):
    content = (CASES / "item_average_as_rating.csv").read_text()
    stars = [float(line.split(",")[3]) for line in content.splitlines()[1:]]
    assert read(content).rows.rating.tolist() == stars
    log = read(content.replace("stars_given", "score"))
    assert log.rows.rating.tolist() == stars and "'overall' is the same in all reviews" in log.notes[0]
    assert "if 'my_stars' is the rating" in refusal(content.replace("stars_given", "my_stars"))
    assert "if 'verdict' is the rating" in refusal(content.replace("stars_given", "verdict"))
    assert not read(
        pd.read_csv(CASES / "item_average_as_rating.csv").drop(columns="stars_given").to_csv()
    ).has_ratings
    assert read(content, rating_column="overall").rows.rating[0] == 3.2


@pytest.mark.parametrize(
    "rows",
    [
        [f"u{n},i{n % 3},1,t" for n in range(90)],
        [f"u{n},i{n},{1 + n % 5},t" for n in range(90)] * 3,
        ["a,i,5,t", "b,i,5,t", "c,j,2,t", "d,j,2,t"],
    ],
    ids=["all alike", "copies", "too few to tell"],
)
def test_ratings_that_agree_by_nature_or_luck_are_kept(read, rows):
    assert read(table(HEAD, *rows)).has_ratings


def test_stars_in_words(read):
    assert read(CASES / "stars_in_words.jsonl").rows.rating[:4].tolist() == [1, 4, 4, 5]
    cells = ["TWO", "Three stars", "FOUR_STARS", "1-star", "★★★☆☆", "⭐️⭐️", "Rated four out of five", "NONE"]
    log = read(table(HEAD, *(f"u,i,{cell},t" for cell in cells)))
    assert log.rows.rating.fillna(0).tolist() == [2, 3, 4, 1, 3, 2, 4, 0]


def test_moderated_rows_never_become_evidence():
    data = prepare(make_config(dataset_path=CASES / "moderated_rows.csv"))
    assert data.stats["dropped"] == {"spam": 3, "not published": 2} and len(data.reviews) == 40
    assert not data.reviews.text.str.contains("luxurious|filthy").any()


@pytest.mark.parametrize(
    ("column", "kept", "dropped"),
    [
        ("Status", ["Approved"], {"Pending review": "not published", "REMOVED": "deleted"}),
        ("comment_approved", ["1"], {"0": "not published", "spam": "spam", "trash": "deleted"}),
        ("isPublished", ["TRUE"], {"FALSE": "not published"}),
        ("published", ["2024-05-01"], {"no": "not published"}),
        ("is_spam", ["0", "ham", ""], {"1": "spam", "yes": "spam"}),
        ("deleted_at", ["", "NULL", "0000-00-00 00:00:00", "0001-01-01"], {"2024-05-01": "deleted"}),
        ("hidden", ["false"], {"true": "not published"}),
        ("state", ["NY", "DE", "OK"], {}),
        ("state", ["ok"], {"rejected": "not published"}),
        ("is_active", ["1"], {"hidden": "not published"}),
        ("flagged", ["false", ""], {}),
        ("hidden_in_steam_china", ["true", "false"], {}),
    ],
)
def test_moderation_columns(read, column, kept, dropped):
    log = read(table(f"user,item,rating,{column}", *(f"u,{cell}.,5,{cell}" for cell in [*kept, *dropped])))
    assert log.rows.item.tolist() == [f"{cell}." for cell in kept]
    assert sorted(log.dropped.elements()) == sorted(dropped.values())


def test_rows_without_stars_or_words_are_history_unless_they_fill_a_grid(read):
    rows = [f"u{n // 6},i{n % 6},{n % 5 + 1 if n % 4 else ''},paid" for n in range(36)]
    assert read(table("user,item,rating,status", *rows)).dropped == {"not rated": 9}
    log = read(table("user,item,rating,status", *rows, "u1,i7,,refunded", "u2,i7,1,refunded", ",i7,,paid"))
    assert log.dropped == {"an order that was undone": 1, "not rated": 1} and len(log.rows) == 37


def test_a_row_without_a_split_is_kept_unused(read):
    assert read(table("user,item,rating,split", "a,i,1,train", "b,i,2,")).rows.split.tolist() == [
        "train",
        "unused",
    ]


def test_a_pending_order_is_a_purchase(read):
    assert not read(table("customer,sku,status", "u,i,pending")).dropped


@pytest.mark.parametrize(
    ("case", "separator", "first"),
    [("headerless_ratings.csv", ",", ["R01", "BIKE-A"]), ("headerless_ratings.dat", "::", ["11", "497"])],
)
def test_the_cure_for_a_missing_header_works(read, refusal, case, separator, first):
    assert "starts with data" in (message := refusal(CASES / case)) and "_column" not in message
    assert "add a header row" in refusal(CASES / case, user_column=first[0], item_column=first[1])
    rows = read(separator.join(["user", "item", "rating", "time\n"]) + (CASES / case).read_text()).rows
    assert len(rows) == 40 and rows.iloc[0].tolist() == [*first, 1, "", 1600000000]


def test_flags_cannot_take_a_first_row_for_the_header(read, refusal):
    assert "starts with data" in refusal("ann,sofa\nbob,sofa\n", user_column="ann", item_column="sofa")
    assert len(read("0,1,2\nu,i,5\n", user_column="0", item_column="1", rating_column="2").rows) == 1
    assert len(read("guest,item,rating\nguest,i,5\n", user_column="guest").rows) == 1


def test_the_cure_for_a_file_per_reviewer_works(read, refusal):
    assert "--user_column file_name if each holds one reviewer's" in refusal(CASES / "one_file_per_reviewer")
    rows = read(CASES / "one_file_per_reviewer", user_column="file_name").rows
    assert rows.user.nunique() == 8 and rows.iloc[0, :3].tolist() == ["passenger01", "ferry-a", 1]


def test_titles_pros_and_cons_are_read(read):
    texts = ["Lumpy cushion", "Smooth cover\nThe assembly was easy.", "Wide armrest"]
    assert read(CASES / "opinion_in_title.csv").rows.text[:3].tolist() == texts
    log = read(CASES / "liked_disliked.csv")
    assert log.rows.text[:2].tolist() == ["", "Pros: The cabin was clean.\nCons: The crew was rude."]
    assert log.has_text and not log.attributes


@pytest.mark.parametrize(
    ("cells", "text"),
    [
        (["Loud", "Snug.", "Cosy", "Bed"], "Cosy\nSnug.\nPros: Bed\nCons: Loud"),
        (["No Negative", "Snug.", "Five Stars", "N/A"], "Snug."),
        (["Nothing at all!", "Snug.", "-", "none"], "Snug."),
        (["Nothing works", "", "", "No noise"], "Pros: No noise\nCons: Nothing works"),
        (["1.2K", "Snug.", "", "true"], "Snug."),
        (["", "So  good, really.", "So good!", ""], "So  good, really."),
        (["", "The bed was wonderful.", "The bed was wond...", ""], "The bed was wonderful."),
        (["", "We came late. The bed was soft.", "... bed was ...", ""], "We came late. The bed was soft."),
        (["", "Badminton is free.", "Bad", ""], "Bad\nBadminton is free."),
        (["", "Snug.", "", ["Bed", "View"]], "Snug.\nPros: Bed, View"),
    ],
)
def test_how_the_parts_are_joined(read, cells, text):
    parts = dict(zip(["cons", "body", "review_title", "pros"], cells, strict=True))
    assert read(json.dumps({"user": "u", "item": "i", "rating": 3} | parts)).rows.text[0] == text


def test_a_products_title_is_never_a_reviews(read):
    rows = [f"u{n},i{n % 3},{1 + n % 5},Body,Great sofa {n % 3},Mine {n}" for n in range(9)]
    assert read(table("user,item,rating,text,title,x", *rows)).rows.text[0] == "Body"
    assert read(table("user,item,rating,text,title,x", *rows[:3])).rows.text[0] == "Body"
    assert read(table("user,item,rating,text,summary,title", *rows)).rows.text[0] == "Mine 0\nBody"
    reviews = [
        {"user": "u", "stars": 2, "text": "Body"} | own for own in ({}, {"title": "A"}, {"title": "B"})
    ]
    product = {"asin": "i", "title": "Great sofa", "reviews": reviews}
    assert read(json.dumps(product)).rows.text.tolist() == ["Body", "A\nBody", "B\nBody"]


def test_the_flag_takes_several_columns_and_no_others(read, refusal):
    content = table('user,item,rating,story,Title,cons,"Well, then"', "u,i,3,Snug.,Cosy,Loud,Bye")
    assert read(content, text_column="cons, story,title").rows.text[0] == "Cosy\nSnug.\nCons: Loud"
    assert read(content, text_column="story").rows.text[0] == "Snug."
    assert read(content, text_column="Well, then").rows.text[0] == "Bye"
    assert "no column 'tale'" in refusal(content, text_column="title,tale")


def test_an_order_that_was_undone_is_no_purchase(read):
    log = read("customer,product,Financial Status\na,x,paid\na,y,Refunded\nb,x,pending\nb,y,cancelled\n")
    assert log.rows["item"].tolist() == ["x", "x"] and log.dropped == {"an order that was undone": 2}


def test_orders_with_notes_are_still_orders(read):
    log = read("customer,sku,status,comments\na,x,pending,At the door\na,y,cancelled,\nb,x,completed,\n")
    assert log.rows["item"].tolist() == ["x", "x"]


def test_the_review_of_a_returned_order_is_kept(read):
    log = read("customer,sku,text,order_status\na,x,It was broken.,returned\nb,x,,returned\nc,x,,paid\n")
    assert log.rows["user"].tolist() == ["a", "c"]


@pytest.mark.parametrize(("title", "codes"), [("status", "10"), ("status_id", "13"), ("Is Active", "tf")])
def test_a_status_in_codes_is_refused(read, refusal, title, codes):
    rows = "user,item,rating,{}\na,x,5,{}\nb,x,1,{}\n"
    assert f"'{title}' holds {codes[1]}" in refusal(rows.format(title, *codes))
    assert len(read(rows.format(title, *codes), attribute=title).rows) == 2
    assert len(read(rows.format(title, codes[0], codes[0])).rows) == 2


def test_only_known_words_of_moderation_count_as_published(read, refusal):
    rows = "user,item,rating,{}\na,x,5,{}\nb,x,1,{}\n"
    assert "holds Rejected - spam," in refusal(rows.format("status", "APPROVED", "Rejected - spam"))
    assert "holds SUBMITTED," in refusal(rows.format("moderation_status", "SUBMITTED", "SUBMITTED"))
    assert "call the column 'status'" in refusal(rows.format("outcome", "approved", "spam"))
    assert len(read(rows.format("status", "gold", "silver"), attribute_columns="status").rows) == 2
    assert len(read(rows.format("is_private", "False", "True")).rows) == 1


@pytest.mark.parametrize("title", ["member_id", "billing_email"])
def test_names_are_not_taken_for_users_beside_a_column_that_tells_them_apart(read, refusal, title):
    rows = f"customer_name,item,rating,{title}\nAnn,x,5,1\nAnn,x,1,2\n"
    assert f"'{title}' may tell them apart" in refusal(rows)
    assert read(rows, user_column=title).rows["user"].tolist() == ["1", "2"]


@pytest.mark.parametrize(("zeros", "unrated"), [(20, 20), (1, 0)])
def test_on_ten_points_a_zero_is_no_rating_where_it_is_by_far_the_commonest(read, zeros, unrated):
    ratings = [*range(1, 11)] * 2 + [0] * zeros
    log = read("user,item,rating\n" + "".join(f"u{n},i{n % 3},{one}\n" for n, one in enumerate(ratings)))
    assert log.rows["rating"].isna().sum() == unrated


def test_zeros_that_complain_are_not_taken_for_missing_stars(read, refusal):
    rows = [f"u{n},i{n % 2},{n % 5 + 1},Fine" for n in range(10)] + [f"v{n},j,0,{{0}}" for n in range(5)]
    rows = "\n".join(["user,item,rating,text", *rows])
    assert "write the worst rating as 0/5" in refusal(rows.format("The room was dirty"))
    assert read(rows.format("The room was dirty").replace(",0,", ",0/5,")).rows["rating"].min() == 0
    assert read(rows.format("A lovely book")).rows["rating"].isna().sum() == 5


def test_a_last_row_of_totals_is_no_review_of_a_numbered_item(read):
    log = read("user,item,rating,text\nTotal,7,5,Fine\nb,8,2,Poor\nTotal,15,7,\n")
    assert log.rows["item"].tolist() == ["7", "8"] and log.dropped == {"totals": 1}


@pytest.mark.parametrize("email", ["NULL", "n/a", "no-reply@shop.example", "noemail@x.example"])
def test_a_placeholder_is_nobodys_address(read, email):
    log = read(f"item,rating,reviewer_name,email\nx,5,Ann,{email}\nx,1,Bob,{email}\n")
    assert log.rows["user"].tolist() == ["Ann", "Bob"]


def test_an_item_called_total_keeps_its_reviews(read):
    assert not read("item,rating,text\nTotal,5,Creamy\nSkyr,2,Sour\n").dropped


def test_quantities_are_no_ratings(read):
    rows = [f"u{n},i{n % 3},{count}" for n, count in enumerate([1, 1, 2, 1, 5, 3, 1])]
    assert not read(table("user,item,quantity", *rows)).has_ratings


def test_reviews_under_an_unknown_title_are_not_passed_over(read, refusal):
    rows = "user,item,rating,{}\na,x,5,Fine\nb,x,1,The room was filthy and the staff were all rude to us.\n"
    assert "if 'feedback' holds the reviews" in refusal(rows.format("feedback"))
    assert read(rows.format("feedback"), text_column="feedback").has_text
    assert not read(rows.format("product_description")).has_text


def test_one_address_is_one_person_unless_it_is_the_shops(read):
    rows = [("Tom", "t@x.example"), ("Tom B", "T@x.example"), *((n, "noreply@x.example") for n in "abcdef")]
    log = read("item,rating,reviewer_name,email\n" + "".join(f"x,5,{name},{at}\n" for name, at in rows))
    assert log.rows["user"][0] == log.rows["user"][1] and log.rows["user"].nunique() == 7


def test_namesakes_are_told_apart_by_their_addresses(read):
    rows = [
        ("Sarah", "a@x.example"),
        ("Sarah", "b@x.example"),
        ("Sarah", "A@x.example"),
        ("Ann", "c@x.example"),
    ]
    log = read(
        "item,rating,reviewer_name,reviewer_email\n"
        + "".join(f"i{at},5,{name},{email}\n" for at, (name, email) in enumerate(rows))
    )
    first, second, third, ann = log.rows["user"]
    assert first == third != second and first.startswith("Sarah #") and ann.startswith("Ann #")
    alone = read("item,rating,reviewer_name,reviewer_email\ni9,5,Sarah,b@x.example\n")
    assert alone.rows["user"][0] == second
    assert "example" not in log.rows.to_csv() + str(log.notes)


@pytest.mark.parametrize(("column", "users"), [("username", 10), ("page", 40)])
def test_the_author_of_a_book_is_not_its_reviewer(read, column, users):
    rows = "".join(f"b{at % 4},Writer {at % 4},u{at // 4},{at % 5 + 1},Text {at}\n" for at in range(40))
    assert read(f"book_id,author,{column},rating,review\n{rows}").rows["user"].nunique() == users


def test_a_date_beside_an_hour_is_the_time(read):
    log = read("user,item,rating,date,time\na,x,5,1990-01-02,07:46:00\nb,x,4,1990-01-03,08:00:00\n")
    assert log.rows["time"].diff().iloc[1] == 86_400


def test_one_stray_cell_does_not_make_an_average_the_rating_and_an_update_reads_alike(tmp_path):
    rows = pd.DataFrame(
        {"user": np.arange(200) // 5, "item": np.arange(200) % 8, "stars": np.arange(200) % 5 + 1}
    )
    rows["rating"] = (3.05 + rows["item"] / 10).mask(rows.index == 7, 3.11)
    data = prepare(make_config(), rows)
    assert set(data.reviews["rating"]) == {1, 2, 3, 4, 5}
    assert read_arrivals(data, make_config(), rows[:2]).reviews["rating"].tolist() == [1, 2]


@pytest.mark.parametrize("title", ["show_on_site", "publish", "isDisplayed", "is_live", "hide"])
def test_a_switch_under_another_name_is_not_ignored(save, capsys, tmp_path, title):
    path = save(f"user,item,rating,{title}\na,x,5,true\nb,x,1,false\n")
    assert main(["prepare", str(path), "--output_path", str(tmp_path / "out")]) == 1
    assert f"'{title}' holds" in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize("days", ["2026-01-10,2023-01-10", "1768000000,1673000000", "Jan 5 2026,5 May 2023"])
def test_dates_under_another_name_are_not_ignored(read, refusal, days):
    later, earlier = days.split(",")
    log = f"user,item,rating,written\na,x,1,{later}\na,x,5,{earlier}\nb,x,4,{earlier}\n"
    assert "if 'written' is the time, name it with --time_column" in refusal(log)
    assert read(log.replace("written", "date_created")).rows["time"].argmax() == 0
    assert "'written'" in refusal(log.replace("a,x,5", "c,x,5"))
    birthdays = f"user,item,rating,born\na,x,1,{later}\na,y,5,{later}\nb,x,4,{earlier}\n"
    assert len(read(birthdays).rows) == len(read(birthdays.replace("user,item", "item,user")).rows) == 3


@pytest.mark.parametrize(
    ("title", "yes", "blank"),
    [("approved", "yes", ""), ("published_at", "2024-05-01", ""), ("approved_at", "2024-05-01", "NULL")],
)
def test_a_blank_among_approvals_is_not_taken_for_one(read, refusal, title, yes, blank):
    log = f"user,item,rating,{title}\na,x,5,{yes}\nb,x,1,{blank}\n"
    assert f"'{title}' holds blanks" in refusal(log)
    assert read(f"user,item,rating,{title}\na,x,5,{yes}\nb,x,1,false\n").rows["user"].tolist() == ["a"]


def test_a_guest_is_one_person_by_their_address_and_a_shops_label_is_nobody(read):
    rows = [
        ",a@x.example",
        ",A@x.example",
        "0,b@x.example",
        "0,d@x.example",
        ",",
        "7,c@x.example",
        *["Verified Purchaser,"] * 2,
    ]
    log = "customer_id,email,item,rating\n" + "".join(
        f"{row},x,{at % 5 + 1}\n" for at, row in enumerate(rows)
    )
    users = read(log).rows["user"].tolist()
    assert users[0] == users[1] and users[5] == "7" and len(set(users)) == 7 and "@" not in "".join(users)


def test_even_one_complaint_with_zero_stars_is_not_taken_for_unrated(refusal):
    rated = "".join(f"u{stars},x,{stars},It is a hotel.\n" for stars in (1, 3, 4, 5))
    assert "read as complaints" in refusal(f"user,item,rating,text\n{rated}z,x,0,Terrible and dirty.\n")


def test_a_flag_says_that_a_look_alike_is_no_rating_and_no_time(read, refusal):
    rows = (
        f"u{at},x,{size},2024-05-0{at + 1},5.10.1{at},123456789{at}" for at, size in enumerate((6, 8, 10, 8))
    )
    log = "\n".join(["user,item,size,stay,app_version,order_id", *rows])
    assert "give --rating_column none" in refusal(log)
    assert "give --time_column none" in refusal(log, rating_column="none")
    declined = read(log, rating_column="none", time_column="none")
    assert not declined.has_ratings and "time" not in declined.rows
    assert len(read(log.replace("stay", "reply_date"), rating_column="none").rows) == 4


@pytest.mark.parametrize("name", ["Sarah", "Sarah K.", "Zoë"])
def test_one_namesakes_review_does_not_replace_anothers(read, refusal, name):
    rows = (
        f"{name},x,1,The zip broke.,2024-01-05\nBob,x,4,It fits.,2024-02-05\n{name},x,5,Lovely.,2024-03-05\n"
    )
    log = "reviewer_name,item,rating,text,date\n" + rows
    assert f"'{name}' has several reviews of 'x'" in refusal(log)
    assert read(log, user_column="reviewer_name").rows["user"].tolist() == [name, "Bob", name]
    assert read(log, user_column="none").rows["user"].nunique() == 3
    for one_person in (log.replace("03-05", "01-05"), log.replace(name, "Sarah Kowalski")):
        assert read(one_person).rows["user"].nunique() == 2
    assert read(log.replace("reviewer_name", "user")).rows["user"].nunique() == 2


def test_full_names_may_be_shared_among_very_many_reviewers(refusal):
    rows = [f"p{at},app,4,Fine {at}." for at in range(500)] + [f"John Smith,app,{n},So so." for n in (1, 5)]
    assert "'John Smith' has several" in refusal("\n".join(["userName,item,score,content", *rows]))


def test_a_log_that_changes_its_scale_is_refused_with_no_column_to_say_so(read, refusal):
    def log(ratings, order=lambda rows: rows, suffix=""):
        rows = [
            f"u{at},i{at % 7},{one}{suffix},{1_600_000_000 + at * 9000}" for at, one in enumerate(ratings)
        ]
        return "\n".join(["user,item,rating,time", *order(rows)])

    five, ten = [5, 4, 5, 3, 1] * 8, [9, 8, 10, 4, 7] * 8
    assert "the first 40 ratings end at 5" in refusal(log(five + ten))
    assert "the last 40 ratings end at 5" in refusal(log(ten + five))
    assert "the oldest 40" in refusal(log(five + ten, lambda rows: sorted(rows, key=lambda row: row[::-1])))
    for sound in (log(five + ten, suffix="/10"), log(sorted(five + ten)), log(sorted(five + ten)[::-1])):
        assert len(read(sound).rows) == 80


def test_zeros_that_no_text_explains_are_no_rating_only_where_they_abound(read, refusal):
    def log(zeros):
        ratings = [0] * zeros + [1, 2, 3, 4, 5] * 10
        return "\n".join(["user,item,rating", *(f"u{at},i{at % 7},{one}" for at, one in enumerate(ratings))])

    assert "could be the worst" in refusal(log(6))
    assert read(log(40)).rows["rating"].isna().sum() == 40


@pytest.mark.parametrize(
    ("vague", "cell", "real", "role"),
    [
        ("comments", "The customer is rude.", "feedback", "text"),
        ("score", "7", "Rating (1-5)", "rating"),
        ("recommended", "true", "rating_value", "rating"),
    ],
)
def test_a_vague_name_does_not_beat_a_likelier_column(read, refusal, vague, cell, real, role):
    said = [f"It is very good {at}." if role == "text" else (5, 4, 5, 2)[at % 4] for at in range(12)]
    rows = (f"u{at},i{at % 3},{one},{cell if at % 2 else ''}" for at, one in enumerate(said))
    log = "\n".join([f"user,item,{real},{vague}", *rows])
    assert f"'{vague}' or '{real}' may be the {role}" in refusal(log)
    assert read(log, **{f"{role}_column": real}).rows[role].tolist() == said


@pytest.mark.parametrize(
    ("role", "first", "second"),
    [
        ("text", "text", "body"),
        ("rating", "rating", "stars"),
        ("user", "user", "customer_id"),
        ("time", "date", "created_at"),
    ],
)
def test_joined_exports_lose_neither_ones_column(read, refusal, role, first, second):
    rows = pd.DataFrame({"user": [*"abcd"], "item": "x", "rating": [*"5412"], "text": "It is good."})
    rows["date"] = [f"2024-05-0{day}" for day in range(1, 5)]
    joined = pd.concat([rows[:2], rows[2:].rename(columns={first: second})]).to_csv(index=False)
    assert f"'{second}' is filled in 2 rows where '{first}' is blank" in refusal(joined)
    assert len(read(joined, **{f"{role}_column": first}).rows) == 4


@pytest.mark.parametrize(
    ("title", "shown", "kept_back"),
    [
        ("privacy", "public", "private"),
        ("Who can see this", "Public", "Only me"),
        ("review_type", "product", "private feedback"),
        ("confidential", "False", "True"),
        ("internal_only", "", "1"),
        ("consent", "yes", "no"),
        ("consent", "yes", ""),
        ("Consent status", "granted", "revoked"),
        ("permission_to_share", "yes", "no"),
        ("May we quote you?", "Yes", "No"),
        ("withdrawn", "False", "True"),
        ("is_draft", "False", "True"),
        ("is_pending", "False", "True"),
        ("moderation_result", "ok", "fail"),
        ("action", "keep", "remove"),
        ("archived_at", "", "2020-04-01"),
        ("del_flg", "0", "1"),
        ("gdpr_erased_at", "", "2024-05-01"),
        ("decision", "accepted", "reject"),
    ],
)
def test_a_reviewers_wish_to_stay_private_is_not_passed_over(read, refusal, title, shown, kept_back):
    log = f"user,item,rating,{title}\na,x,5,{shown}\nb,x,1,{kept_back}\n"
    assert f"'{title}' holds" in refusal(log)
    assert len(read(f"user,item,rating,{title}\na,x,5,{shown}\nb,x,1,{shown}\n").rows) == 2


@pytest.mark.parametrize(
    "column",
    [
        ("room_type", "shared", "private"),
        ("privacy", "4", "2"),
        ("spending", "9", "30"),
        ("marketing_opt_out", "no", "yes"),
        ("parking", "public", "private"),
        ("heel", "flat", "block"),
        ("handheld", "no", "yes"),
        ("email_consent", "yes", "no"),
    ],
)
def test_what_only_sounds_like_such_a_wish_is_read(read, column):
    assert len(read("user,item,rating,{}\na,x,5,{}\nb,x,1,{}\n".format(*column)).rows) == 2


@pytest.mark.parametrize(
    ("role", "other"),
    [("text", "feedback"), ("user", "member_id"), ("user", "who"), ("item", "article"), ("time", "written")],
)
def test_a_joined_file_whose_second_part_has_an_unknown_name_is_refused(read, refusal, role, other):
    log = pd.DataFrame(
        {
            "user": f"u{at}",
            "item": f"i{at % 300}",
            "rating": at % 5 + 1,
            "text": f"The room was very clean, and that is all that I have to say about night {at}.",
            "time": f"2024-05-{at % 28 + 1:02}",
        }
        for at in range(900)
    )
    joined = pd.concat([log[:600], log[600:].rename(columns={role: other})]).to_csv(index=False)
    assert f"'{other}' is filled in 300 rows where '{role}' is blank" in refusal(joined)
    assert len(read(joined, **{f"{role}_column": role}).rows) == (600 if role == "item" else 900)


def test_each_part_of_a_joined_file_keeps_its_titles(read):
    log = "user,item,rating,text,headline,summary\na,x,5,Nice.,Soft bed,\nb,x,1,Bad.,,Cold pool\n"
    assert read(log).rows["text"].tolist() == ["Soft bed\nNice.", "Cold pool\nBad."]


@pytest.mark.parametrize("later", ["7,a,x,5,Edited.,deleted", ",a,x,5,Fine.,spam", ",a,x,,,hidden"])
def test_a_file_cannot_both_show_and_withdraw_a_review(read, refusal, later):
    number = later.partition(",")[0]
    log = f"review_id,user,item,rating,text,status\n{number},a,x,5,Fine.,published\n8,b,x,4,Good.,published\n"
    assert "line 2 shows it" in refusal(log + later)
    assert len(read(log + "9,b,x,4,Good.,spam\n8,b,x,4,Good.,pending").rows) == 2


@pytest.mark.parametrize("form", ["%m/%d/%Y", "%d.%m.%Y %H:%M IST", "%d %b %Y", "%s"])
def test_a_day_of_publication_is_still_to_come_however_it_is_written(read, form):
    past, future = (f"{date.today() + timedelta(days):{form}}" for days in (-3, 3))
    log = f"user,item,rating,published_at\na,x,5,{past}\nb,x,1,{future}\nc,x,2,{date(2020, 5, 25):{form}}\n"
    assert read(log, time_column="none").rows["user"].tolist() == ["a", "c"]


def test_a_shops_filler_for_an_address_makes_no_person(read):
    rows = [f"Anonymous,shop@x.example,i{at % 10},{at % 5 + 1},Try {at}." for at in range(30)]
    assert read(table("user_id,email,item,rating,text", *rows)).rows["user"].is_unique


def test_a_file_of_guests_alone_has_no_column_that_stands_in_for_their_ids(read):
    rows = [f",g{at % 3}@x.example,i{at},{at % 5 + 1},T-{at}" for at in range(6)]
    log = read(table("customer_id,email,item,rating,ticket", *rows))
    assert log.rows["user"].value_counts().tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("title", "marks", "unclear"),
    [
        ("approved", ["true", "false", ""], "blanks"),
        ("is_public", ["1", "0", "\\N"], "blanks"),
        ("status", ["approved", "rejected", ""], "blanks"),
        ("moderation_result", ["approved", "spam", ""], "blanks"),
        ("moderation_status", ["pending", "failed"], "failed"),
        ("status", ["published", "cancelled"], "cancelled"),
    ],
)
def test_a_review_that_no_moderator_has_passed_is_not_taken_as_published(refusal, title, marks, unclear):
    rows = [f"u{at},x,4,Fine.,{mark}" for at, mark in enumerate(marks)]
    assert f"'{title}' holds {unclear}" in refusal(table(f"user,item,rating,text,{title}", *rows))


@pytest.mark.parametrize(
    ("marks", "kept"),
    [(["", "spam", ""], "ac"), (["completed", "spam", "published"], "ac"), (["paid", "refunded", ""], "abc")],
)
@pytest.mark.parametrize("stars", ["rating", "size"])
def test_a_status_drops_spam_and_keeps_the_review_of_a_refunded_order(read, marks, kept, stars):
    rows = [f"{user},x,4,The bed was soft.,{mark}" for user, mark in zip("abc", marks, strict=True)]
    assert "".join(read(table(f"user,item,{stars},text,status", *rows)).rows["user"]) == kept


def test_the_shop_itself_is_no_item(read):
    items = ["app_site_reviews", "app-shop-reviews", "Store review", "site", "shop-review-stand"]
    log = read(table(HEAD.strip(), *(f"u{at},{item},5,Fast shipping." for at, item in enumerate(items))))
    assert log.rows["item"].tolist() == items[3:] and log.dropped == {"a review of the shop": 3}


SHOP = pd.DataFrame({"user": [f"u{n % 13}" for n in range(48)], "rating": [1 + n % 5 for n in range(48)]})
SHOP = SHOP.assign(product_id=[f"p{n % 7}" for n in range(48)], text=[f"It is good {n}." for n in range(48)])


@pytest.mark.parametrize(
    ("columns", "flag"),
    [
        ({"user": SHOP["user"].str[:2], "user_id": SHOP["user"]}, "--user_column"),
        ({"item": ["Mint", "Plum"] * 24}, "--item_column"),
        ({"item_id": range(48)}, "--item_column"),
        ({"business_id": SHOP["product_id"] < "p3"}, "--item_column"),
    ],
)
def test_a_name_a_maker_or_an_orders_line_is_not_taken_for_the_id(read, refusal, columns, flag):
    text = SHOP.assign(**columns).to_csv(index=False)
    assert flag in refusal(text)
    rows = read(text, item_column="product_id", user_column="user_id" * ("user_id" in columns)).rows
    assert (rows["user"].nunique(), rows["item"].nunique()) == (13, 7)


def test_variants_and_a_second_spelling_need_no_flag(read):
    more = SHOP.assign(sku=range(48), item="The " + SHOP["product_id"], user_id="#" + SHOP["user"])
    assert read(more.to_csv(index=False)).rows["item"].nunique() == 7


@pytest.mark.parametrize("code", ["NULL", "\\N", "#N/A", "None", "<NA>", "(null)"])
def test_a_programs_word_for_no_value_is_no_item(read, code):
    log = read(SHOP.replace("p0", code, regex=False).to_csv(index=False))
    assert log.dropped == {"missing item": 7} and log.rows["item"].nunique() == 6


@pytest.mark.parametrize(
    ("title", "review", "reply"),
    [
        ("comment_parent", 0, 12),
        ("parent_id", "", 12),
        ("comment_type", "review", "comment"),
        ("type", "", "reply"),
    ],
)
def test_the_shops_reply_is_no_review(read, title, review, reply):
    replies = SHOP[:5].assign(user="admin", rating="", **{title: reply})
    log = read(pd.concat([SHOP.assign(**{title: review}), replies]).to_csv(index=False))
    assert log.dropped == {"a reply": 5} and len(log.rows) == 48


def test_a_variants_parent_and_a_kind_of_product_mark_no_reply(read):
    rows = SHOP.assign(parent_id=["", 7] * 24, type=["note", "pen"] * 24)
    rows["rating"] = rows["rating"].mask(rows.index < 4)
    assert not read(rows.to_csv(index=False)).dropped


@pytest.mark.parametrize("states", [("active", "inactive"), ("live", "archived")])
def test_a_state_that_is_no_place_must_be_understood(read, refusal, states):
    assert f"holds {states[1]}" in refusal(SHOP.assign(state=states * 24).to_csv(index=False))
    assert not read(SHOP.assign(state=["TX", "Ohio"] * 24).to_csv(index=False)).dropped


def test_a_short_year_that_comes_first_is_not_taken_for_the_day(read, refusal):
    days = pd.date_range("2016-01-01", periods=48, freq="23D")
    assert "year first" in refusal(SHOP.assign(date=days.strftime("%y/%m/%d")).to_csv(index=False))
    times = read(SHOP.assign(date=days.strftime("%d/%m/%y")).to_csv(index=False)).rows["time"]
    assert times.tolist() == [day.timestamp() for day in days]


@pytest.mark.parametrize("index", [["user"], ["date"], ["user", "product_id"]])
def test_a_frames_named_index_is_read_as_its_columns(index):
    frame = SHOP.assign(date=pd.date_range("2020-01-01", periods=48))
    rows = read_frame(frame, make_config()).rows
    for drop in (True, False):
        assert read_frame(frame.set_index(index, drop=drop), make_config()).rows.equals(rows)


@pytest.mark.parametrize(
    "columns",
    [
        {"reply_to": "ann@x.example", "rating": ""},
        {"type": ["review", "survey_response"] * 24, "rating": ""},
        {"parent_review_id": ["", 7] * 24},
        {"state": ["TX", "Online"] * 24},
        {"parent": ["yes", "no"] * 24, "rating": [None, 4] * 24},
        *({"comment_parent": none, "rating": ""} for none in ("(null)", "0000-0000-0000", "FALSCH")),
        {"item_id": SHOP["product_id"], "product_id": [f"{n % 7}{'.0' * (n % 2)}" for n in range(48)]},
        {"customer_id": [0, *SHOP["user"][1:]]},
        {"parent_asin": SHOP["product_id"].str[0] + (SHOP["product_id"] < "p3").astype(str)},
        {"date": pd.date_range("2015-01-01", periods=48, freq="2MS").shift(-1, "D").strftime("%d/%m/%y")},
    ],
)
def test_a_column_that_only_looks_alarming_costs_no_review(read, columns):
    rows = SHOP.assign(**columns)
    assert len(read(rows.loc[:, (rows != "").any()].to_csv(index=False)).rows) == 48


def test_a_business_may_be_renamed(read):
    rows = SHOP.rename(columns={"product_id": "business_id"})
    rows = rows.assign(business=["The Old Inn", *rows["business_id"][1:].str.upper()])
    assert read(rows.to_csv(index=False)).rows["item"].nunique() == 7


@pytest.mark.parametrize("names", [["review"], ["uid"], [1], ["row", "row"], ["self"], ["Product_ID"]])
def test_a_frames_row_numbers_take_no_columns_place(names):
    frame = SHOP.rename(columns={"text": "body", "user": "reviewer_name"})
    index = pd.MultiIndex.from_arrays([range(48)] * len(names), names=names)
    rows = read_frame(frame.set_axis(index if len(names) > 1 else index.levels[0]), make_config()).rows
    assert rows.equals(read_frame(frame, make_config()).rows)


def marked(title, bad, good=None):
    """`SHOP` as JSON lines, with every fourth review marked."""
    rows = SHOP.to_dict("records")
    return "\n".join(json.dumps(row | {title: good if at % 4 else bad}) for at, row in enumerate(rows))


@pytest.mark.parametrize(
    "column",
    [
        ("deletedAt", {"$date": "2024-05-01T10:00:00Z"}),
        ("deletedAt", {"$date": {"$numberLong": "1714557600000"}}),
        ("deletedAt", {"_seconds": 1714557600, "_nanoseconds": 0}),
        *(
            (title, "2024-05-01 10:00")
            for title in ("deleted_at_utc", "removed_timestamp", "deleted_date_time")
        ),
        ("status", ["rejected"], ["published"]),
        *(("deleted", "T", "F"), ("is_spam", "T", "F"), ("deleted_at", "2024-05-01", "0000-00-00T00:00:00")),
        ("deleted_at", 1753000000, -62135596800),
        *(("deleted_at", "2024-05-01", never) for never in ("1753-01-01 00:00", "1/1/1900", "-0001-11-30")),
    ],
)
def test_a_deletion_is_read_as_databases_write_it(read, column):
    assert read(marked(*column)).rows["text"].tolist() == SHOP["text"][SHOP.index % 4 > 0].tolist()


@pytest.mark.parametrize(
    "column",
    [
        *(("deletion_date", "2024-05-01"), ("Deleted__c", True, False), ("is_spam_ind", "Y", "N")),
        *(("flags", ["spam"], []), ("flags", ["long", "abusive"], ["long"]), ("deleted_by_id", 7)),
        *(("flagged", "T", "F"), ("flagged", "✓"), ("flagged", "*"), ("deleted", "✓")),
        ("rejected_reason", "It holds the home address and the phone number of another customer"),
    ],
)
def test_other_signs_of_a_moderator_are_refused(refusal, column):
    assert f"'{column[0]}' holds" in refusal(marked(*column))


@pytest.mark.parametrize(
    "words", [{"text": "The lift was slow."}, {"rating": 2, "cons": "The lift was slow."}]
)
def test_a_nested_reply_does_not_replace_its_review(read, words):
    replies = {"replies": [{"author": "The manager", "text": "Our pool is wonderful."}]}
    rows = read("\n".join(json.dumps({"product_id": f"p{n}"} | words | replies) for n in range(9))).rows
    assert len(rows) == 9 and rows["text"].str.contains("lift was slow").all()


@pytest.mark.parametrize(
    "column",
    [
        *(("consents", ["terms"]), ("status", ["published", "verified"]), ("photo_statuses", ["rejected"])),
        *(("flagged_by", "[]"), ("Removal", "Easy"), ("deletion_date", "0000-00-00")),
        ("Which feature would you like removed?", "I would like the long tour at the start of the app to go"),
    ],
)
def test_a_harmless_list_or_mark_costs_no_review(read, column):
    assert len(read(marked(*column)).rows) == 48


def test_a_products_responses_are_its_reviews(read):
    answers = [{"user_id": f"u{n}", "rating": 1 + n, "text": "The lid is loose."} for n in range(4)]
    products = ({"product_id": f"p{n}", "rating": 4.5, "responses": answers} for n in range(3))
    assert read("\n".join(map(json.dumps, products))).rows["rating"].tolist() == [1, 2, 3, 4] * 3


@pytest.mark.parametrize(
    ("title", "kept", "undone"),
    [
        ("Cancelled at", "", "2024-05-31 10:00:00 +0200"),
        ("refunded_at", "0000-00-00 00:00:00", "2024-05-31 10:00:00"),
        ("is_canceled", "0", "1"),
        ("refund_date", "", "2024-05-31"),
        ("order_status_name", "Complete", "Canceled"),
        ("Quantity", "6", "-6"),
        ("cancelled_at_utc", "9999-12-31", "2024-05-31"),
    ],
)
def test_an_order_is_undone_by_a_date_or_a_yes(read, title, kept, undone):
    rows = (f"a,x,,{kept}", f"a,y,,{undone}", f"b,z,2,{undone}")
    log = read(table(f"date,customer,sku,rating,{title}", *(f"2024-05-01,{row}" for row in rows)))
    assert log.rows["item"].tolist() == ["x", "z"] and log.dropped == {"an order that was undone": 1}


def test_without_stars_a_parent_marks_a_reply_unless_it_is_the_items(read):
    rows = SHOP.drop(columns="rating")
    replies = rows[:5].assign(user="admin", parent_id=range(11, 16))
    assert read(pd.concat([rows, replies]).to_csv(index=False)).dropped == {"a reply": 5}
    variants = rows.assign(parent_id=rows["product_id"].map({"p0": "7"}))
    assert not read(variants.to_csv(index=False)).dropped


STARS = pd.DataFrame({"user": range(120), "item": np.arange(120) // 12, "text": "It is good."})
STARS["stars"] = np.random.default_rng(0).integers(1 + STARS["item"] % 3, 6)
OF_ITEM = STARS.groupby("item")["stars"]
DRIFTING = (OF_ITEM.transform("mean") - 0.1 * (STARS.index % 12 > 7)).round(1)


@pytest.mark.parametrize("title", ["stars", "guest_stars"])
@pytest.mark.parametrize("average", [DRIFTING, (OF_ITEM.cumsum() / (OF_ITEM.cumcount() + 1)).round(2)])
def test_an_average_that_moves_is_no_rating(read, refusal, title, average):
    content = STARS.rename(columns={"stars": title}).assign(rating=average).to_csv(index=False)
    assert f"--rating_column {title}" in refusal(content)
    assert read(content, rating_column=title).rows["rating"].tolist() == STARS["stars"].tolist()


def test_fine_ratings_are_refused_only_if_reviewers_hardly_differ(read, refusal):
    assert "may be its average" in refusal(STARS.assign(stars=DRIFTING).to_csv(index=False))
    own = (STARS["stars"] - STARS.index % 4 / 10).round(1)
    assert read(STARS.assign(rating=own).to_csv(index=False)).rows["rating"].tolist() == own.tolist()


@pytest.mark.parametrize(
    ("short", "long"), [([10, 9, 10, 6], [95, 70, 15, 88]), ([1, 1, 0, 1], [5, 4, 2, 5])]
)
def test_any_two_scales_of_two_sources_are_refused(read, refusal, short, long):
    rows = STARS.assign(stars=short * 15 + long * 15, source=["app"] * 60 + ["press"] * 60)
    assert "scale" in refusal(rows.sample(frac=1, random_state=0).to_csv(index=False))
    assert len(read(rows.assign(stars=long * 30).to_csv(index=False)).rows) == 120


@pytest.mark.parametrize(
    ("title", "shown", "other"),
    [
        ("workflow", "live", "awaiting approval"),
        ("queue", "done", "pending"),
        ("is_filtered", "false", "true"),
        ("exclude", "0", "1"),
        ("state", "1", "-2"),
        ("moderator_note", "", "Do not publish"),
    ],
)
def test_more_ways_to_withhold_a_review_are_refused(refusal, title, shown, other):
    content = SHOP.assign(**{title: [shown] * 45 + [other] * 3}).to_csv(index=False)
    assert "may keep a review from the public" in refusal(content)


def test_hide_withholds_a_review_and_a_pending_parcel_does_not(read):
    rows = SHOP.assign(display_status=["show"] * 45 + ["hide"] * 3, shipping=["sent", "pending"] * 24)
    assert read(rows.to_csv(index=False)).dropped == {"not published": 3}


@pytest.mark.parametrize(
    ("title", "kept", "undone"),
    [
        ("is_deleted", "false", "true"),
        ("deleted_at", "", "2024-05-31"),
        ("status", "wc-completed", "wc-cancelled"),
        ("status", "processing", "trash"),
        ("order_status", "Cancellation requested", "Cancelled by customer"),
        ("payment_status", "partially_refunded", "declined"),
    ],
)
def test_a_log_of_orders_loses_those_that_came_to_nothing(read, title, kept, undone):
    log = read(table(f"date,customer,sku,{title}", f"2024-05-01,a,x,{kept}", f"2024-05-01,a,y,{undone}"))
    assert log.rows["item"].tolist() == ["x"] and log.dropped == {"an order that was undone": 1}


def test_a_sellers_words_are_no_review(read):
    answers = SHOP[:5].assign(user="shop", rating="", author_type="merchant")
    assert read(pd.concat([SHOP.assign(author_type="buyer"), answers]).to_csv(index=False)).dropped == {
        "a reply": 5
    }


@pytest.mark.parametrize(
    ("cell", "step", "refused"), [("2 days ago", 1, True), ("", -1, True), ("", 1, False)]
)
def test_a_missing_date_must_not_decide_against_a_newer_review(read, refusal, cell, step, refused):
    dated = SHOP.assign(date=pd.date_range("2019-01-01", periods=48).astype(str))[::step]
    newer = dated[-1:].assign(date=cell, text="It is icy now.")
    content = pd.concat([newer, dated]).to_csv(index=False)
    assert "decides which" in refusal(content) if refused else len(read(content).rows) == 49
    assert len(read(pd.concat([newer.assign(user="other"), dated]).to_csv(index=False)).rows) == 49


@pytest.mark.parametrize(("title", "name"), [("do_not_publish", "hidden"), ("show_on_site", "published")])
def test_the_advised_name_keeps_the_meaning_of_a_yes(refusal, title, name):
    assert f"call the column '{name}'" in refusal(SHOP.assign(**{title: [0, 1] * 24}).to_csv(index=False))


@pytest.mark.parametrize("label", ["#N/A", "(null)", "Deleted account"])
def test_a_label_for_nobody_is_refused_where_it_would_lose_a_review(read, refusal, label):
    assert "many people" in refusal(
        table(HEAD, *regulars(), f"{label},i1,1,Gritty.", f"{label},i1,5,Smooth.")
    )
    assert label in {*read(table(HEAD, *regulars(), f"{label},i1,1,Gritty.")).rows["user"]}


@pytest.mark.parametrize(
    ("title", "cell"),
    [
        ("return_status", "rejected"),
        ("email_status", "spam"),
        ("fraud_status", "fraud_check_passed"),
        ("status", "Canceled_Reversal"),
        ("returned_at", "2024-05-31"),
        ("cancellation_date", "2024-05-31"),
    ],
)
def test_an_order_stands_whatever_else_befell_it(read, title, cell):
    assert not read(table(f"date,customer,sku,{title}", "2024-05-01,a,x,", f"2024-05-01,a,y,{cell}")).dropped


@pytest.mark.parametrize(
    "column",
    [
        {"booking_status": ["confirmed", "pending"] * 24},
        {"material": ["hide", "wool"] * 24},
        {"reviewer_role": ["Administrator", "Engineer"] * 24},
        {"parent_id": [""] * 24 + ["g" + SHOP["product_id"][n] for n in range(24, 48)]},
        {"test": [1, 2] * 24},
        {"filtered": ["yes", "no"] * 24},
        {"state": 0},
        {"status": "published", "status_text": ["Contains a link", "On the storefront"] * 24},
        {"approved_by": ["00012", "00145"] * 24},
        {"publication": ["The Herald", ""] * 24},
        {"refund_status": ["pending approval", ""] * 24},
        {"state": [1, 2] * 24},
    ],
)
def test_ordinary_columns_withhold_no_review(read, column):
    assert len(read(SHOP.drop(columns="rating").assign(**column).to_csv(index=False)).rows) == 48


def test_a_source_of_complaints_is_no_second_scale(read):
    rows = STARS.assign(stars=[1] * 30 + [5, 4, 3] * 30, source=["complaints"] * 30 + ["web"] * 90)
    assert len(read(rows.to_csv(index=False)).rows) == 120


@pytest.mark.parametrize(
    ("title", "cell"),
    [(title, "2024-06-01") for title in ("published_on", "publish_date", "date_published", "approval_date")]
    + [("approved_by", "kim")],
)
def test_a_review_without_its_approvals_stamp_is_refused(read, refusal, title, cell):
    rows = SHOP.assign(created_at="2024-05-31", **{title: [cell] * 45 + [""] * 3})
    assert "holds blanks" in refusal(rows.to_csv(index=False))
    assert len(read(rows.assign(status="published").to_csv(index=False)).rows) == 48
    assert len(read(rows[:45].to_csv(index=False)).rows) == 45
    assert "holds blanks" in refusal(rows.assign(is_spam=False).to_csv(index=False))
    assert (
        len(
            read(
                rows.assign(is_reply=[0] * 45 + [1] * 3, rating=[5, 4, 2] * 15 + [""] * 3).to_csv(index=False)
            ).rows
        )
        == 45
    )


def test_a_book_may_lack_the_day_on_which_it_came_out(read):
    rows = SHOP.assign(created_at="2024-05-31", publish_date=SHOP["product_id"].map({"p0": "1999-01-01"}))
    assert len(read(rows.to_csv(index=False)).rows) == 48


@pytest.mark.parametrize(
    ("title", "up", "down"),
    [
        ("liked", True, False),
        ("would_recommend", "Yes", "No"),
        ("action", "like", "dislike"),
        ("label", 1, 0),
    ],
)
def test_a_thumb_down_is_no_purchase(read, refusal, title, up, down):
    content = SHOP[["user", "product_id"]].assign(**{title: [up, up, down] * 16}).to_csv(index=False)
    assert f"if '{title}' is the rating" in refusal(content)
    log = read(content, rating_column=title)
    assert log.rows["rating"].tolist() == [1, 1, 0] * 16 and not log.has_text
    assert not read(content, rating_column="none").has_ratings


def test_an_edit_must_not_stand_above_what_it_replaced(read, refusal):
    rows = SHOP.assign(created_at="2024-05-31", updated_at="2024-05-31")
    edit = rows[:1].assign(text="It broke.", updated_at="2024-07-31")
    assert "--time_column updated_at" in refusal(pd.concat([edit, rows]).to_csv(index=False))
    assert len(read(pd.concat([edit, rows]).to_csv(index=False), time_column="updated_at").rows) == 49
    assert len(read(pd.concat([rows, edit]).to_csv(index=False)).rows) == 49
    assert len(read(pd.concat([edit.assign(rating="", text=""), rows]).to_csv(index=False)).rows) == 49
    for earlier, later in (("28/03/2025", "02/04/2025"), ("2025-03-28 10:00 CST", "2025-04-02 10:00 CST")):
        both = pd.concat([rows.assign(updated_at=earlier), edit.assign(updated_at=later)])
        assert len(read(both.to_csv(index=False)).rows) == 49


@pytest.mark.parametrize("other", [{"user_rating": STARS["stars"]}, {"voted_up": [True, False] * 60}])
def test_a_count_called_score_does_not_win_over_a_known_rating(read, refusal, other):
    content = STARS.drop(columns="stars").assign(score=np.arange(120) % 23, **other).to_csv(index=False)
    assert f"'score' or '{next(iter(other))}' may be the rating" in refusal(content)
    assert read(
        STARS.rename(columns={"stars": "score"}).assign(recommended=True).to_csv(index=False)
    ).has_ratings


@pytest.mark.parametrize("title", ["comment", "review_comment"])
def test_a_products_description_is_no_review(read, refusal, title):
    rows = SHOP.rename(columns={"text": title}).assign(body="It is a fine " + SHOP["product_id"])
    assert f"if '{title}' holds the reviews" in refusal(rows.to_csv(index=False))
    assert read(rows.to_csv(index=False), text_column=title).rows["text"].tolist() == SHOP["text"].tolist()


@pytest.mark.parametrize("title", ["status_name", "status.name", "review_status_label"])
def test_a_status_may_go_by_its_name(read, title):
    rows = SHOP.assign(**{title: ["Live", "Pending"] * 24})
    assert read(rows.to_csv(index=False)).dropped == {"not published": 24}


def test_a_products_feature_is_not_what_its_reviews_are_about(read):
    rows = SHOP.assign(feature="coat " + SHOP["product_id"])
    assert "feature" not in read(rows.to_csv(index=False)).rows
    assert (
        "feature" in read(rows.assign(text="The " + rows["feature"] + " is warm.").to_csv(index=False)).rows
    )


@pytest.mark.parametrize(
    "events", [("view", "cart", "remove_from_cart"), ("purchase", "pv"), ("view", "transaction")]
)
def test_an_item_that_was_only_looked_at_is_no_purchase(read, refusal, events):
    rows = [f"u{n},p{n % 4},{events[n % len(events)]}" for n in range(12)]
    assert "every row would count as a purchase" in refusal(table("user,item,event_type", *rows))
    assert len(read(table("user,item,event_type", *(f"u{n},p1,view" for n in range(12)))).rows) == 12


def test_a_description_is_no_review_even_without_other_prose(read, refusal):
    rows = (f"u{n},p{n % 12},{n % 5 + 1},Our mug {n % 12} is sturdy and very light." for n in range(60))
    log = table("user,item,rating,text", *rows)
    assert "'text' is the same in all reviews of an item" in refusal(log)
    assert len(read(log, text_column="text").rows) == 60


@pytest.mark.parametrize("title", ["purchased", "is_click", "converted"])
def test_an_item_that_was_shown_and_not_taken_is_no_purchase(refusal, title):
    rows = (f"u{n},p{n % 4},{n % 3 // 2}" for n in range(12))
    assert f"'{title}' holds 0, and every row" in refusal(table(f"user,item,{title}", *rows))


@pytest.mark.parametrize(
    ("title", "usual", "against"),
    [
        ("Are you happy for this to appear on our site?", "Yes", "No"),
        ("Would you be willing to be quoted?", "Yes", "No"),
        ("Testimonial OK", "Yes", "No"),
        ("gdpr_erasure_requested", "False", "True"),
        ("gdpr_delete", "N", "Y"),
        ("takedown_requested", "no", "yes"),
        ("is_void", "0", "1"),
        ("Can we publish your review?", "Yes", "No, please keep it private"),
        ("Can we publish your review?", "Yes", ""),
        ("Keep my feedback private", "No", "Yes"),
        ("confidential", "", "Checked"),
        ("Do not publish", "", "x"),
        ("I agree to have my review published", "I agree", ""),
        ("unpublished_reason", "", "profanity"),
        ("Anything else?", "", "Please keep this private"),
    ],
)
def test_a_form_may_ask_for_consent_in_its_own_words(read, refusal, title, usual, against):
    rows = SHOP.assign(**{title: usual})
    assert len(read(rows.to_csv(index=False)).rows) == len(rows)
    rows.loc[rows.index[3], title] = against
    assert "may keep a review from the public" in refusal(rows.to_csv(index=False))


def test_a_row_for_each_criterion_is_no_edit(refusal):
    rows = pd.concat([SHOP.assign(code="Overall", rating=5), SHOP.assign(code="Price", rating=2)])
    assert "one for each criterion" in refusal(rows.to_csv(index=False))


def test_items_that_each_keep_their_sites_scale_are_refused(read, refusal):
    def log(top):
        rows = (f"u{n},p{n % 6},{(top if n % 2 else 10) - n // 6 % 5 // 2}" for n in range(180))
        return table("user,item,rating", *rows)

    assert "all ratings of 3 items" in refusal(log(5))
    assert len(read(log(4)).rows) == 180


def test_a_scale_with_1_as_the_best_is_refused(read, refusal):
    def log(best, worst):
        said = (f"{best},Lovely and great", f"{worst},Awful and dirty", "3,A room")
        return table("user,item,rating,text", *(f"u{n},p{n % 7},{said[n % 3]} {n}" for n in range(60)))

    assert "turn the scale round" in refusal(log(1, 5))
    assert len(read(log(5, 1)).rows) == 60


def test_a_yes_or_no_is_no_feature(read):
    assert (
        "feature"
        not in read(SHOP.assign(text=SHOP["text"] + " No noise.", feature="no").to_csv(index=False)).rows
    )


@pytest.mark.parametrize(
    ("title", "answers"),
    [
        ("publishedPlatform", ("Desktop", "Mobile")),
        ("Are you happy with your purchase?", ("yes", "no")),
        ("Is this a private or business trip?", ("Private", "Business")),
        ("transaction_source", ("search", "email")),
        ("type", ("search", "direct")),
        ("publishing_format", ("Kindle", "Paperback")),
        ("can_delete", ("true", "false")),
    ],
)
def test_a_like_word_in_a_title_is_no_matter_of_access_or_browsing(read, title, answers):
    rows = SHOP.assign(**{title: [answers[n % 5 % 2] for n in range(len(SHOP))]})
    for log in (rows, rows.drop(columns=["rating", "text"])):
        assert len(read(log.to_csv(index=False)).rows) == len(rows)


def test_a_listings_seller_is_not_its_reviewer(read, refusal):
    rows = pd.DataFrame({"n": range(120), "rating": 4}).eval("item = n % 4").eval("user_id = item + 50")
    rows = rows.assign(text=[f"It is good {n}." for n in rows["n"]]).rename(columns={"n": "customer_id"})
    assert "has 4 users, and 'customer_id' 119" in refusal(rows.to_csv(index=False))
    assert "has 30 reviews of 1 items" in refusal(rows.drop(columns="customer_id").to_csv(index=False))


@pytest.mark.parametrize("rival", ["date", "timestamp"])
def test_neither_a_launch_nor_a_scrape_dates_a_review(read, rival):
    days = pd.date_range("2020-01-01", periods=len(SHOP), freq="9D")
    launches, scrape = "201" + SHOP["product_id"].str[1] + "-03-01", 1_700_000_000 + SHOP.index
    rows = SHOP.assign(review_date=days, **{rival: launches if rival == "date" else scrape})
    assert read(rows.to_csv(index=False)).rows["time"].tolist() == [day.timestamp() for day in days]


def test_a_bare_text_beside_other_words_of_a_review_needs_a_flag(read, refusal):
    rows = SHOP.assign(review_body=SHOP["text"])
    assert len(read(rows.assign(text=rows["text"].str.lower()).to_csv(index=False)).rows) == len(rows)
    replies = [f"Thanks for writing, customer c{n}" for n in rows.index]
    assert "'text' or 'review_body' may be the text" in refusal(rows.assign(text=replies).to_csv(index=False))


@pytest.mark.parametrize("rival", ["created_at", "purchase_date"])
def test_a_date_that_spans_longer_does_not_displace_the_reviews_own(read, rival):
    days, years = (pd.date_range("2020-01-01", periods=len(SHOP), freq=step) for step in ("D", "40D"))
    assert (
        read(SHOP.assign(review_date=days, **{rival: years}).to_csv(index=False)).chosen["time"]
        == "review_date"
    )


def test_a_customers_score_is_no_propensity(read, refusal):
    log = SHOP.assign(propensity="0." + (SHOP["user"].factorize()[0] + 11).astype(str).astype(object)).to_csv(
        index=False
    )
    assert "like a score of the customer" in refusal(log)
    assert "item_propensity" in read(log, item_propensity_column="propensity").rows
