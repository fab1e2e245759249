"""Which column is taken for what, and how its values are understood."""

import json

import pytest

from fairtell.config import make_config
from fairtell.errors import FairtellError
from fairtell.reading import read_columns, read_lines, read_table

MAY_FIRST = 1714521600  # 2024-05-01 00:00 UTC
EXPORTS = {
    "amazon 2014": '{"reviewerID": "u", "asin": "i", "reviewerName": "n", "helpful": [0, 1], "overall": 4.0, '
    '"reviewText": "t", "summary": "s", "unixReviewTime": 1714521600, "reviewTime": "05 1, 2024"}',
    "amazon 2018": '{"overall": 4.0, "vote": "2", "reviewerID": "u", "asin": "i", "style": {}, '
    '"reviewText": "t", "unixReviewTime": 1714521600, "image": ["x"]}',
    "amazon 2023": '{"rating": 4.0, "title": "s", "text": "t", "images": [{"url": "x"}], "asin": "variant", '
    '"parent_asin": "i", "user_id": "u", "timestamp": 1714521600000, "helpful_vote": 0}',
    "yelp": '{"review_id": "r", "user_id": "u", "business_id": "i", "stars": 4, "useful": 0, "funny": 0, '
    '"cool": 0, "text": "t", "date": "2024-05-01 00:00:00"}',
    "kaggle": "Id,ProductId,UserId,ProfileName,HelpfulnessNumerator,Score,Time,Summary,Text\n"
    "1,i,u,n,0,4,1714521600,s,t",
}


def with_column(name, values):
    return f"user;item;rating;text;{name}\n" + "".join(f"u;i;1;t;{value}\n" for value in values)


def with_ratings(*values):
    return "user;item;rating;text\n" + "".join(f"u;i;{value};t\n" for value in values)


@pytest.mark.parametrize("export", EXPORTS)
def test_known_exports_need_no_flags(read, export):
    text = "s\nt" if export in ("amazon 2014", "kaggle") else "t"
    expected = {"user": "u", "item": "i", "rating": 4, "text": text, "time": MAY_FIRST}
    assert read(EXPORTS[export]).rows.to_dict("records") == [expected]


def test_flags_name_other_columns(read, refusal):
    content = "Our survey\nGuest,Room,Mark,Opinion,text\ng,r,9,good bed,other"
    flags = {"user_column": "guest", "item_column": "Room", "rating_column": "MARK", "text_column": "opinion"}
    assert read(content, **flags).rows.to_numpy().tolist() == [["g", "r", 9, "good bed"]]
    assert "--item_column to one of: Guest, Room" in refusal(content, **flags | {"item_column": "hotel"})
    assert "both name" in refusal(content, **flags | {"item_column": "guest"})


def test_missing_and_doubled_columns(refusal):
    assert "no item column among: Id, UserId, Score, Text" in refusal("Id,UserId,Score,Text\n1,u,5,t")
    assert "no user, rating or text column among: item, price" in refusal("item,price\ni,5")
    assert "2 columns called 'rating'" in refusal("user,item,rating,text,rating\nu,i,1,t,5")


def test_a_choice_between_known_names_is_told(read):
    assert "'parent_asin', not 'asin'" in read(EXPORTS["amazon 2023"]).notes[0]


def test_nested_and_late_json_keys(read):
    record = {"by": {"id": 12345678901234567890}, "item": 1, "rating": 5, "text": "t"}
    lines = [json.dumps(record)] * 4500 + [json.dumps(record | {"feature": "bed"})]
    rows = read("\n".join(lines), user_column="by.id").rows
    assert set(rows.user) == {"12345678901234567890"}
    assert rows.feature.tolist() == [""] * 4500 + ["bed"]


def test_ratings_on_any_scale(read):
    log = read(with_ratings("-2", "3,25", "1,125", "4/5", "4.0 out of 5 stars", "TRUE"))
    assert log.rows.rating.fillna(0).tolist() == [-2, 3.25, 1.125, 4, 4, 0] and not log.dropped
    assert read(with_ratings("True", "false")).rows.rating.tolist() == [1, 0]


def test_ambiguous_ratings_are_refused(refusal):
    assert "line 3: the comma in the rating '1,250'" in refusal(with_ratings("900", "1,250"))
    assert "another scale" in refusal(with_ratings("4/5", "7/10"))


def test_propensities(read, refusal):
    log = read(with_column("propensity", ["0,25", "1e-3", "50%", "1"]))
    assert log.rows.item_propensity.tolist() == [0.25, 0.001, 0.5, 1]
    for bad in ("0", "1.5", ""):
        assert f"'{bad}' at line 3 is no propensity" in refusal(with_column("propensity", ["1", bad]))


def test_split_column(read):
    log = read(with_column("Split", ["Train", "validation", "test", "other"]))
    assert log.rows.split.tolist() == ["train", "valid", "test", "unused"]
    assert not log.dropped and "unknown split" in log.notes[0]
    assert "names no split" in read(with_column("split", ["A", "B"])).notes[0]


def test_attributes(read, refusal):
    content = "user,item,rating,text, Gender ,age,user_name,serial,story,mention\n" + "".join(
        f"u,i,1,t,{['f', 'm', ''][n % 3]},{20 + n % 4},n,s{n},{'word ' * 12},m\n" for n in range(30)
    )
    log = read(content)
    assert log.attributes == ("gender", "age")
    assert log.rows.gender.tolist() == ["f", "m", ""] * 10
    assert set(read(content, attribute="Serial").attributes) == {"serial", "gender", "age"}
    assert set(read(content, attribute="gender", attribute_columns="age").attributes) == {"gender", "age"}
    assert "no column 'height'" in refusal(content, attribute="height")
    assert "uses that name itself" in refusal(content, attribute="mention")


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_read_lines(save, codec):
    assert read_lines(save("café\r\n\r\na\x0cb\r\n\r\n".encode(codec))) == ["café", "", "a\x0cb", ""]
    assert read_lines(save("")) == []


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("Pairs\n\nUser;Item;Feature\n007;NA\n", {"user": ["007"], "item": ["NA"], "feature": [""]}),
        ("Sheet 1\nPair\tFluency\n1\t4,5\n2\t3\n", {"pair": ["1", "2"], "fluency": ["4,5", "3"]}),
        ("user\n007\n", {"user": ["007"]}),
        ('[{"user": 7}, {"user": "a", "item": 1.50}]', {"user": ["7", "a"], "item": ["", "1.50"]}),
    ],
)
def test_read_table(save, content, columns):
    assert read_table(save(content), make_config()).to_dict("list") == columns


def test_read_table_drops_nothing(save):
    with pytest.raises(FairtellError, match="line 3: more cells"):
        read_table(save("user,item\nu,i\nu,i,extra\n"), make_config())


def test_spellings_of_one_group_are_joined(read):
    log = read(with_column("tier", ["gold", "Gold", "gold.", "ｇｏｌｄ", "gold", "é", "e\u0301", "é"]))
    assert log.rows.tier.tolist() == ["gold"] * 5 + ["é"] * 3


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ('Hidden reasons, May\nWhy;Product ID;Polarity\nasked;="007";-1\n', {}),
        ("why,code,polarity\nasked,007,-1\n", {"item_column": "Code"}),
        ("why,item,polarity\nasked,007,-1\n", {"item_column": "a column of the reviews"}),
        ('{"why": "asked", "asin": "007", "Polarity": -1}', {}),
    ],
)
def test_a_side_tables_columns_are_found_by_role(save, content, flags):
    table = read_columns(save(content), make_config(**flags), ["item", "polarity"], ["feature"])
    assert table.to_dict("records") == [{"item": "007", "polarity": "-1", "feature": "", "why": "asked"}]


@pytest.mark.parametrize(
    ("role", "cure"), [("item", "set --item_column, or call one 'item'"), ("quote", "call one 'quote'")]
)
def test_a_side_table_is_refused_by_the_name_that_it_lacks(save, role, cure):
    with pytest.raises(FairtellError, match=f"has no {role} column among: user, place; {cure}$"):
        read_columns(save("user,place\nu,x\n"), make_config(), ["user", role])
