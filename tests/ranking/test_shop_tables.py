"""The catalogue and the suppress list, as people save them."""

from datetime import date, timedelta

import pytest

from fairtell.config import make_config
from fairtell.errors import FairtellError
from fairtell.ranking.shop import Shop


@pytest.fixture
def read(tmp_path):
    def shop(flag, text, encoding="utf-8", **settings):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return Shop().given(make_config(**{flag: tmp_path / "table.csv"}, **settings), {"007", "b"})

    return shop


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("item,name,brand\n007,Café,A\nb,,B\nTotal,,\n", "utf-8"),
        ('Brand;Title;Product ID\r\nA; Café ;="007"\r\n;;\r\nB;;b\r\n', "utf-16"),
        ("handle,title,brand\n007,Café,A\n007,,\nb,,B\n007,Café,A\n", "utf-8-sig"),
        ('{"item": "007", "name": "Café", "brand": "A"}\n{"item": "b", "brand": "B"}\n', "utf-8"),
    ],
)
def test_a_catalogue_reads_alike_however_it_was_saved(read, text, encoding):
    shop = read("items_path", text, encoding, separator="|")
    assert shop.columns == {"item": ["007", "b"], "name": ["Café", ""], "brand": ["A", "B"]}
    assert (shop.name("b"), shop.details("b"), shop.details("c")) == (None, {"brand": "B"}, {})


@pytest.mark.parametrize(
    ("flag", "text", "message"),
    [
        ("items_path", "name,brand\nx,y\n", "has no item column"),
        ("items_path", "item,name\n", "has no rows"),
        (
            "items_path",
            "item,status\nb,active\n007,end of life\n",
            "'status' holds end of life, which may hide",
        ),
        ("items_path", "item,published_at\nb,2024-05-01\n007,\n", "'published_at' holds blanks"),
        ("items_path", "item,published\nb,true\nc,false\n007,\n", "'published' holds blanks"),
        ("items_path", "item,active\nb,1\nc,0\n007,\n", "'active' holds blanks"),
        ("items_path", "item,status\nb,active\nc,draft\n007,\n", "'status' holds blanks"),
        ("items_path", "item,status\nb,active\n007,voided\n", "'status' holds voided"),
        ("items_path", "item,active\nb,1\n007,2\n", "'active' holds 2"),
        ("items_path", "item,show_in_shop\nb,yes\n007,no\n", "'show_in_shop' holds"),
        ("items_path", "item,name\n7,x\n", "none of the reviewed items: it has '7'"),
        ("items_path", "item,name\nb,x\n,y\n", "row 3: the item is blank"),
        ("items_path", "item,name\nb,x\n007,y\nb,z\n", "row 4: item 'b' is listed with more than one name"),
        ("suppress_path", "item,reason\nb,pool\n", "needs the columns item and feature"),
        ("suppress_path", "b\n007\n", "needs the columns item and feature"),
        ("suppress_path", "", "has no rows"),
    ],
)
def test_a_faulty_table_is_refused(read, flag, text, message):
    with pytest.raises(FairtellError, match=f"table.csv.*{message}"):
        read(flag, text)


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("item,feature,note\nb,,recalled\n,pool,\n,,later\n", [("b", ""), ("", "pool")]),
        ("SKU\n007\n", [("007", "")]),
        ("item,feature\n7,\nB,pool\n", [("7", ""), ("B", "pool"), ("007", ""), ("b", "pool")]),
        ("item,feature\n", []),
    ],
)
def test_a_suppress_list(read, text, rules):
    assert read("suppress_path", text).suppressed == rules


def test_a_rule_for_everything_is_not_passed_over(read):
    with pytest.raises(FairtellError, match="would hide everything"):
        read("suppress_path", "item,feature\n*,*\n")


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ({"brand": ["ben & jerry's"]}, [0]),
        ({"brand": ["x", "Y"], "price": {"max": 5}}, [1]),
        ({"price": ["5"]}, [0, 1]),
        ({"price": {"min": 5.5}}, [2]),
        ({"item": ["7"]}, [1]),
        ({"brand": []}, []),
    ],
)
def test_a_filter(where, rows):
    cells = ["007", "7", "c", "d"], [""] * 4, ["Ben & Jerry’s", "X", "y", "y"], ["5.00", "5", "$50", ""]
    shop = Shop(dict(zip(("item", "name", "brand", "price"), cells, strict=True)))
    assert shop.matching(where).nonzero()[0].tolist() == rows


def test_points_in_prices_mark_thousands_and_a_draft_is_hidden():
    cells = {"price": ["95 €", "1.200 €"], "kg": ["1.200", "2"], "status": ["active", "Draft"]}
    shop = Shop({"item": [*"ab"], "name": ["", ""], "publicity": ["1", "2"], **cells})
    assert [shop.coded(title)[2].tolist() for title in ("price", "kg")] == [[95, 1200], [1.2, 2]]
    assert shop.hidden == [("b", "")] and list(shop.shown) == ["price"]


@pytest.mark.parametrize(
    ("title", "cells"),
    [
        ("active", ["TRUE", "FALSE"]),
        ("is_enabled", ["1", "0"]),
        ("product_status", ["active", "draft"]),
        ("discontinued", ["", "yes"]),
        ("public active", ["yes", "no"]),
        ("visibility", ["visible", "hidden"]),
        ("status", ["In stock", "retired"]),
        ("status", ["1", "0"]),
        ("discontinued", ["no", "2024-05-01"]),
        ("is_open", ["1", "0"]),
        ("sales_status", ["active", "inactive"]),
        ("Status Name", ["Active", "Draft"]),
        ("published_at", ["2020-01-01", f"{date.today() + timedelta(2)} 10:00"]),
        ("discontinued_at", [f"{date.today() + timedelta(2)}", "2020-01-01"]),
        ("available_on", ["2020-01-01", f"{date.today() + timedelta(2)}"]),
        ("discontinue_on", ["", "2020-01-01"]),
        ("is_draft", ["false", "true"]),
        *((title, ["", "2024-05-01"]) for title in ("archived_at", "deletedat.$date", "archived_at_utc")),
        *(("deletion_date", ["", "2024-05-01"]), ("deletedat._seconds", ["", "1714557600"])),
        ("availability", ["seasonal", "Discontinued"]),
    ],
)
def test_a_switch_hides_an_item(title, cells):
    shop = Shop({"item": [*"ab"], "name": ["Out", "Unannounced"], title: cells})
    assert shop.public().columns["name"] == ["Out", ""]
    assert shop.hidden == [("b", "")]
    assert shop.public().public().hidden == [("b", "")] and not shop.public().suppressed


@pytest.mark.parametrize(
    "column",
    [
        "hide,yes",
        "do_not_publish,yes",
        "draft,true",
        "product_online,2",
        "Active (0/1),0",
        "online,false",
        "sales_status,draft",
        "range,discontinued",
    ],
)
def test_a_mark_under_another_title_is_refused(read, column):
    title, cell = column.split(",")
    with pytest.raises(FairtellError, match=f"holds (, )?{cell}, which may hide an item"):
        read("items_path", f"item,{title}\nb,{cell}\n007,\n")
    harmless = "item,served,stock_status,discontinued_date\nb,draft,pending,2999-01-01\n007,bottle,,\n"
    assert not read("items_path", harmless).hidden


@pytest.mark.parametrize(("title", "beside"), [("weight", "weight_unit"), ("price", "Currency")])
def test_a_range_sees_the_units_in_another_column(read, title, beside):
    with pytest.raises(FairtellError, match="mixes units"):
        read("items_path", f"item,{title},{beside}\nb,2,kr\n007,500,g\n").matching({title: {"max": 100}})
    alike = read("items_path", f"item,{title},{beside}\nb,2,g\n007,500,g\n")
    assert alike.matching({title: {"max": 100}}).tolist() == [True, False]


def test_places_years_and_amenities_hide_nothing(read):
    shop = read("items_path", "item,state,published,shower,live music\nb,OR,1999,no,no\n007,IN,,yes,yes\n")
    assert len(shop.columns) == 6 and not shop.hidden
    titles = "item,closed,state,published_date,Visibility in catalog,status"
    assert not read("items_path", f"{titles}\nb,Mondays,NO,19??,search,Released\n007,,OR,,catalog,\n").hidden


def test_a_range_over_several_units_is_refused():
    shop = Shop(
        {"item": [*"ab"], "name": ["", ""], "weight": ["1 kg", "500 g"], "price": ["16.99, 24.99", "5.99"]}
    )
    with pytest.raises(FairtellError, match="mixes units: g, kg"):
        shop.matching({"weight": {"max": 300}})
    with pytest.raises(FairtellError, match=r"'16\.99, 24\.99' is no number"):
        shop.matching({"price": {"max": 3000}})
    prices = ["Free", "From $3.00", "$2.00 - $40.00", "$4.00", "$6 to $9", "On request", ""]
    spans = Shop({"item": [*"abcdefg"], "name": [""] * 7, "price": prices})
    assert spans.matching({"price": {"max": 5}}).tolist() == [True] * 4 + [False] * 3
    with pytest.raises(FairtellError, match=r"mixes units: \$, €"):
        Shop({"item": [*"ab"], "name": ["", ""], "price": ["$5", "€5"]}).matching({"price": {"max": 9}})


def test_a_private_column_filters_for_its_owner_and_is_not_shown(read):
    shop = read(
        "items_path", "item,Cost price,supplier,Public note,price\nb,1,S,n,2\n007,3,T,n,4\nc,3,T,n,4\n"
    )
    assert shop.details("b") == {"public note": "n", "price": "2"} and shop.choices() == {"price": ["2", "4"]}
    assert shop.matching({"supplier": ["S"]}).tolist() == [True, False, False]


def test_only_a_column_that_is_known_to_describe_a_product_is_public():
    public = "item,name,brand,roast,abv,net weight,price_per_night,roomtype,public cost,status,sale price"
    private = "owner,ek,partner price,floor price,price floor,manufacturer price,sale volume,units,private"
    private += (
        ",cost per item,unitcost,margin_%,supplier_id,vendor,buy price,notes,internal rank,private_name"
    )
    private += ",stock,totalsales,unitssold,contactphone,invoice_price,units_available,availability"
    public, private = ({title: ["2", "25"] for title in one.split(",")} for one in (public, private))
    public |= {"in_stock": ["TRUE", ""], "private beach": ["Yes", "no"], "on sale": ["1", "0"]}
    assert Shop(public | private | {"high margin": ["y", "n"]}).public().columns == public


def test_a_filter_needs_no_change_when_its_column_is_made_public():
    shop = Shop({"item": ["a"], "name": [""], "public roof": ["flat"]}).public()
    assert (
        shop.titled({"Roof": ["flat"]}) == shop.titled({"public_roof": ["flat"]}) == {"public roof": ["flat"]}
    )


@pytest.mark.parametrize(
    "prices",
    [
        ("$1,299.00", "120 EUR", "9.5"),
        ("1.299,00 €", "120", "9,5"),
        ("1 299", "USD 120", "9.50"),
        ("1.299e3", "120.0", "9,50"),
    ],
)
def test_amounts_as_shops_write_them(prices):
    shop = Shop({"item": [*"abcd"], "name": ["Häagen", "", "", ""], "price": [*prices, "ask us"]})
    assert shop.coded("price")[2].tolist() == pytest.approx([1299, 120, 9.5, float("nan")], nan_ok=True)
    assert shop.matching({"name": ["haagen"]})[0]


def test_an_item_that_leaves_the_catalogue_is_hidden_until_it_returns(tmp_path):
    def given(shop, rows):
        (path := tmp_path / "items.csv").write_text("item,name,status\n" + rows)
        return shop.given(make_config(items_path=path), {*"abcd"})

    first = given(Shop(), "a,A,active\nb,B,discontinued\nc,C,active\n")
    with pytest.raises(FairtellError, match="lacks 3 of the 4 reviewed items"):
        given(Shop(), "a,A,active\n")
    assert ("e", "") in first.given(make_config(), {*"abcde"}).hidden
    second = given(first, "a,A,active\n")
    assert (
        second.hidden
        == second.public().hidden
        == given(second, "a,A,active\n").hidden
        == [("b", ""), ("c", ""), ("d", "")]
    )
    assert first.hidden == [("b", ""), ("d", "")]
    assert given(second.public(), "a,A,active\nc,C,active\nd,D,active\n").hidden == [("b", "")]


def test_a_filter_finds_one_of_a_cells_values_in_any_column():
    diets, prices = ["vegan, gluten-free", "['vegan', 'halal']", "halal"], ["1,299", "299", "2,99 €"]
    shop = Shop({"item": [*"abc"], "name": ["Mint, Fudge", "Mint", ""], "diet": diets, "price": prices})
    for where, expected in (
        ("diet=vegan", "ab"),
        ("diet=halal", "bc"),
        ("price=299", "b"),
        ("name=mint", "b"),
    ):
        title, value = where.split("=")
        assert shop.matching({title: [value]}).tolist() == [item in expected for item in "abc"]


@pytest.mark.parametrize("every", ["*", "all", "NULL", "N/A", "-"])
def test_a_rules_wildcard_or_null_is_a_blank(tmp_path, every):
    (path := tmp_path / "hide.csv").write_text(f"item,feature\na,{every}\n{every},pool\n")
    assert Shop().given(make_config(suppress_path=path), {*"ab"}).suppressed == [("a", ""), ("", "pool")]


@pytest.mark.parametrize(
    ("title", "offered", "gone"),
    [
        ("recalled", "no", "yes"),
        ("available", "true", "false"),
        ("for_sale", "yes", "no"),
        ("internal_only", "", "1"),
        ("availability", "in stock", "No longer available"),
    ],
)
def test_what_cannot_be_bought_is_hidden(tmp_path, title, offered, gone):
    (path := tmp_path / "items.csv").write_text(f"item,{title}\na,{offered}\nb,{gone}\n")
    assert Shop().given(make_config(items_path=path), {*"ab"}).public().hidden == [("b", "")]


@pytest.mark.parametrize("title", ["status", "tour_status"])
def test_a_cancelled_item_is_hidden(title):
    shop = Shop(columns={"item": ["a", "b", "c"], "name": [""] * 3, title: ["Cancelled", "canceled", "open"]})
    assert shop.hidden == [("a", ""), ("b", "")]


@pytest.mark.parametrize(
    ("title", "cell"),
    [("removal_time", "5 min"), ("private_time", "2 hours"), ("deleted_at_utc", "1753-01-01")],
)
def test_a_duration_or_a_date_for_never_hides_no_item(title, cell):
    assert not Shop({"item": ["a"], "name": ["Inn"], title: [cell]}).hidden


def test_a_newer_catalogue_wins_only_if_it_is_of_these_items():
    own = Shop({"item": [*"abc"], "name": [*"ABC"], "price": ["old"] * 3}, given_at=1)
    cases = (
        ("abc", "ABC", 2, "new"),
        ("abc", "ABC", 0, "old"),
        ("axy", "AXY", 2, "old"),
        ("abc", "XYZ", 2, "old"),
    )
    for items, names, given_at, price in cases:
        other = Shop({"item": [*items], "name": [*names], "price": ["new"] * 3}, given_at=given_at)
        assert own.keeping(Shop.from_json(other.public().to_json()), {*"abc"}).details("a") == {
            "price": price
        }


def test_a_filter_reads_a_pair_of_sizes_and_a_span_of_players():
    cells = {
        "fits": ["38,40", "38,40,42", "40,5"],
        "players": ["2-6", "2", "5 to 8"],
        "age": ["3+", "12+", "3"],
        "price": ["3-9", "38,40", "5"],
    }
    shop = Shop({"item": [*"abc"], "name": [""] * 3} | cells)
    assert shop.matching({"fits": ["40"]}).tolist() == [True, True, False]
    assert shop.matching({"players": {"min": 4, "max": 4}}).tolist() == [True, False, False]
    assert shop.matching({"players": {"min": 7}}).tolist() == [False, False, True]
    assert shop.matching({"price": {"min": 4}}).tolist() == [False, True, True]
    assert not shop.matching({"price": ["40"]}).any()
    assert shop.matching({"age": {"min": 10, "max": 10}}).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("title", "offered", "gone"),
    [
        ("business_status", "OPERATIONAL", "CLOSED_PERMANENTLY"),
        ("availableForSale", "True", "False"),
        ("available_for_order", "1", "0"),
        ("is_closed", "no", "yes"),
        ("do_not_sell", "0", "1"),
        ("date_available", "2020-01-01", "2199-01-01"),
        ("available_until", "2199-01-01", "2020-01-01"),
        ("date_discontinued", "0000-00-00", "2022-03-01"),
    ],
)
def test_a_platforms_own_mark_hides_an_item(read, title, offered, gone):
    assert read("items_path", f"item,{title}\n007,{offered}\nb,{gone}\n").hidden == [("b", "")]


@pytest.mark.parametrize("title", ["safety_recall", "Sales Blocked", "may we sell it"])
def test_an_unknown_switch_on_selling_is_refused(read, title):
    with pytest.raises(FairtellError, match="may hide an item"):
        read("items_path", f"item,{title}\n007,no\nb,yes\n")
    assert not read("items_path", "item,on_sale,bestseller,final_sale\n007,no,no,no\nb,yes,yes,yes\n").hidden


@pytest.mark.parametrize(
    "title", ["best_selling", "upsell", "in_app_purchases", "closed_toe", "facilities_for_disabled"]
)
def test_a_products_own_trait_is_no_switch(read, title):
    assert not read("items_path", f"item,{title},pool_status\n007,no,open\nb,yes,closed\n").hidden


def test_a_plus_or_a_comma_may_belong_to_one_amount():
    cells = {"downloads": ["100+", "1,000,000+"], "size": ["500 ml", "1,500 ml"]}
    shop = Shop({"item": [*"ab"], "name": [""] * 2} | cells)
    assert shop.matching({"downloads": {"min": 1000}}).tolist() == [False, True]
    assert shop.matching({"size": ["500 ml"]}).tolist() == [True, False]
