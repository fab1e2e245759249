"""Names, filters, visitors, wishes, similar items, hiding and lists, in a shop where nobody reviews twice."""

import json
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
from mindspore import Tensor
from shop import many, shop
from tiny import FIXTURES

from fairtell import Explainer, FairtellError
from fairtell.cli import main
from fairtell.config import make_config
from fairtell.data.catalog import build_catalog
from fairtell.evidence.building import build_evidence
from fairtell.evidence.choosing import compared
from fairtell.evidence.habits import learn_habits
from fairtell.evidence.sayings import build_sayings
from fairtell.evidence.suppression import Suppressed
from fairtell.ranking import served_ranker
from fairtell.ranking.shop import Shop
from fairtell.serving import loading
from fairtell.serving.answers import Answerer
from fairtell.serving.bundle import Bundle
from fairtell.serving.export import shop_to_export
from fairtell.serving.http.service import Service
from fairtell.storage.runs import open_run
from fairtell.training.stages import _shop_of

DATA = shop(
    *many(9, "tower", 5, "staff: friendly; view: great"),
    *many(4, "cove", 5, "beach: close; rooms: quiet; pool: lovely", first=10),
    *many(3, "bay", 5, "beach: close; rooms: quiet; breakfast: delicious", first=20),
    *many(3, "dune", 5, "beach: close; rooms: noisy", first=30),
    *many(3, "lodge", 5, "sauna: hot; rooms: quiet", first=40),
    *many(3, "cabin", 5, "sauna: hot; garden: pretty", first=50),
)
NAMES = {
    "tower": "=Tower",
    "cove": "Sea Cove",
    "bay": "Bay",
    "dune": "Dune",
    "lodge": "Lodge",
    "new": "Sea Loft at Old Mill Quay",
}
SHOP = Shop({"item": [*NAMES], "name": [*NAMES.values()], "brand": [*"AABBAC"], "price": [*"943215"]})


def explainer_of(suppress_path=""):
    catalog = build_catalog(DATA, make_config())
    parts = learn_habits(DATA.train, catalog), build_evidence(DATA.reviews, DATA.claims)
    model = Bundle(
        None, catalog, *parts, served_ranker(None, DATA.reviews, catalog, 0), writes=True, shop=SHOP
    )
    model.rater = lambda user, _: Tensor(np.full(user.shape, 5, np.float32))
    model.sayings = partial(build_sayings, DATA.reviews, DATA.claims)
    return Explainer(Answerer(model, 4, str(suppress_path)))


@pytest.fixture(scope="module")
def store():
    return explainer_of()


@pytest.fixture
def run(store, monkeypatch, capsys):
    monkeypatch.setattr(loading, "load_answerer", lambda _: store._answerer)

    def command(*words, code=0):
        assert main(list(map(str, words))) == code
        return capsys.readouterr()

    return command


def items(answers):
    return [answer["item"] for answer in answers]


def test_a_filter_comes_before_the_top_k_and_lists_an_item_with_no_reviews(store):
    (first,) = store.recommend(k=1)
    assert (first["user"], first["name"], first["details"]["brand"], first["cold_start"]) == (
        None,
        "=Tower",
        "A",
        False,
    )
    assert items(store.recommend(k=1, where={"Brand": "b", "price": {"max": 2}})) == ["dune"]
    found = store.recommend("u20", where={"brand": {"B", "C"}})
    assert items(found) == ["dune", "new"] and found.reason == "No other item passes the filter on brand."
    assert (found[1]["name"], found[1]["text"], found[1]["reason"]) == (
        "Sea Loft at Old Mill Quay",
        "",
        "This item has no reviews yet.",
    )


def test_visitors_get_lists_of_their_own(store):
    for history, best in (["cove"], "bay"), (["cabin"], "lodge"), (["new"], "cove"):
        found = store.recommend(history=history)
        assert found[0]["item"] == best and found[0]["because"]["items"] == history
        assert history[0] not in items(found)
    assert store.recommend(history=["cove"])[0]["because"]["names"] == ["Sea Cove"]
    assert store.recommend(history=["gone"])[0]["unknown"] == ["history"]
    assert not {"cove", "bay"} & set(items(store.recommend("u10", history=["bay"])))


def test_a_wish_has_a_count_and_a_quote_for_each_part(store):
    found = store.recommend(query="quiet, near the beach")
    assert items(found) == ["cove", "bay"] and found[0]["text"] == "The rooms were quiet."
    assert [(one["wish"], one["support"], one["evidence"][0]["quote"]) for one in found[1]["matches"]] == [
        ("quiet", 3, "The rooms were quiet"),
        ("near the beach", 3, "The beach was close"),
    ]
    assert items(store.recommend(history=["cove"], query="quiet", where={"brand": "A"})) == ["lodge"]
    assert items(store.recommend(query="quiet", feature="the breakfast")) == ["bay"]


@pytest.mark.parametrize(
    ("asked", "reason"),
    [
        ({"query": "quiet, a helipad"}, 'No item\'s reviews bear out "a helipad"'),
        ({"query": "a sauna near the beach"}, '2 for "a sauna", 3 for "near the beach"'),
        ({"query": "a sauna", "where": {"brand": "B"}}, "that the request leaves out"),
        ({"query": "quiet", "where": {"brand": "Z"}}, "No item passes the filter"),
        ({"query": "brekfast"}, 'Did you mean "breakfast"'),
        ({"query": "something, please"}, "names nothing"),
    ],
)
def test_an_empty_list_says_why(store, asked, reason):
    found = store.recommend(**asked)
    assert found == [] and reason in found.reason


def test_similar_items_say_what_they_share_and_what_sets_them_apart(store):
    found = store.similar("cove")
    assert found[0]["item"] == "bay" and not {"cove", "tower", "cabin"} & set(items(found))
    assert {one["feature"] for one in found[0]["shared"]} == {"beach", "rooms"}
    assert [(one["text"], one["support"]) for one in found[0]["apart"]] == [
        ("The breakfast was delicious.", 3)
    ]
    assert items(store.similar("cove", query="a sauna")) == ["lodge"] and items(store.similar("new")) == [
        "cove"
    ]
    assert "does not know" in store.similar("gone").reason


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"exclude": pd.DataFrame({"item": ["bay"]})}, "exclude must be a list of item ids, not DataFrame"),
        ({"history": "bay"}, "history must be a list"),
        ({"query": ["quiet"]}, "query must be text"),
        ({"where": "brand=A"}, "where must map"),
        ({"where": {"colour": 1}}, "where names 'colour', which is none of: item, name, brand, price"),
        ({"where": {"price": {"below": 3}}}, "where must give a range"),
        ({"where": {"brand": {"max": 3}}}, "holds no numbers"),
        ({"where": {"brand": "A", "Brand": "B"}}, "names 'brand' twice"),
        ({"history": [], "long_tail": 2}, "long_tail must be"),
        ({"k": True}, "k must be"),
        ({"wher": {}}, "wher is not an argument"),
    ],
)
def test_a_bad_argument_is_refused_by_name(store, arguments, message):
    with pytest.raises(FairtellError, match=message):
        store.similar("cove", **arguments) if "history" not in arguments else store.recommend(**arguments)


def test_a_suppress_list_holds_at_once_and_everywhere(tmp_path):
    (path := tmp_path / "hidden.csv").write_text("item,feature\n")
    store = explainer_of(path)
    search = Service(store._answerer).search

    def everything():
        lists = store.recommend(), store.recommend(history=["tower", "dune"]), store.similar("bay")
        asked = (
            store.recommend(query="quiet"),
            store.recommend(feature="swimming pool"),
            store.describe("cove"),
        )
        found = [search({"kind": kind, "q": "", "k": 99}) for kind in ("item", "feature")]
        return json.dumps([*lists, *asked, *found]) + store.describe_many().to_csv()

    assert all(word in everything() for word in ("dune", "pool", "beach"))
    path.write_text("item,feature\ndune,\n,Swimming pools\ncove,beach\n")
    assert "dune" not in everything() and "pool" not in everything()
    assert [one["feature"] for one in store.describe("cove")["pros"]] == ["rooms"]
    assert items(store.recommend(query="near the beach")) == ["bay"]
    assert (
        store.explain("u0", "dune")["reason"] == store.describe("dune")["reason"] == "This item is not shown."
    )
    assert (store.describe("dune")["name"], store.describe("dune")["reviewers"]) == (None, 0)
    for spoil in (lambda: path.write_text(""), path.unlink):
        spoil()
        assert "dune" not in everything()
    path.write_text("item,feature\n")
    assert "dune" in everything()


def test_a_hidden_item_is_found_by_its_name_and_no_filter_tells_of_it(tmp_path):
    (path := tmp_path / "hidden.csv").write_text("item\nSEA LOFT at Old Mill Quay\n")
    store = explainer_of(path)
    assert "bay" in (listed := items(store.recommend())) and "new" not in listed
    assert store.recommend(where={"brand": "C"}).reason == store.recommend(where={"brand": "Z"}).reason
    assert Service(store._answerer).about()["filters"] == {"brand": ["A", "B"]}


def test_praise_of_what_only_one_item_is_named_for_is_not_shared(store):
    evidence = store._answerer.model.evidence
    shared, _ = compared(evidence, evidence.points("bay"), evidence.points("cove"), {"beach"})
    assert [point.feature for point in shared] == ["rooms"]


def test_a_quote_that_brings_up_a_hidden_feature_goes_and_its_point_stays(store):
    (point,) = (one for one in store._answerer.model.evidence.points("cove") if one.feature == "rooms")
    mixed = point._replace(quotes=[("quiet rooms by the Pool", 5, None), *point.quotes])
    assert Suppressed([("", "pools")]).points("cove", [mixed]) == [point]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_lists_in_a_file_are_those_of_recommend(store, run, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("fairtell.serving.lists._ROWS_AT_ONCE", 10)
    monkeypatch.setattr("fairtell.serving.answers.LISTED_AT_ONCE", 150_000)
    path, read = tmp_path / f"lists.{suffix}", getattr(pd, f"read_{suffix}")
    assert "50 rows" in run("recommend", "--output_path", path, "--k", 2).out
    table = read(path)
    assert set(table["user"]) == set(DATA.reviews["user"])
    for user, rows in table.groupby("user"):
        expected = [[one["item"], one["text"], one["support"]] for one in store.recommend(user, 2)]
        assert rows[["item", "text", "support"]].to_numpy().tolist() == expected
    assert ("'=Tower" if suffix == "csv" else "=Tower") in set(table["name"])
    assert "exists" in run("describe", "--output_path", path, code=1).err
    run("describe", "--output_path", path, "--overwrite")
    assert read(path).set_index(["item", "side"]).loc["dune"]["text"].to_dict() == {
        "pro": "The beach was close.",
        "con": "The rooms were noisy.",
    }


def test_an_id_in_a_csv_file_is_exact_or_else_parquet_is_named(run, tmp_path):
    path, users = tmp_path / "lists.csv", ["-7b", "+44", "-1.5", "'=1", "007"]
    run("recommend", "--output_path", path, "--k", 1, "--users", ",".join(users))
    assert pd.read_csv(path, dtype=str)["user"].tolist() == users
    assert run("recommend", "--user", "-7b", "--k", 1).out.startswith("-7b\t")
    before = path.read_bytes()
    for user in ("=1+1", "-A1", "-2+3", "@SUM(A1)", "+1|x"):
        words = "recommend", "--k", 1, "--users", f"u1,{user}", "--overwrite", "--output_path"
        (line,) = run(*words, path, code=1).err.splitlines()
        assert "Parquet" in line and user in line and path.read_bytes() == before
        run(*words, path.with_suffix(".parquet"))
        assert pd.read_parquet(path.with_suffix(".parquet"))["user"].tolist() == ["u1", user]


def test_the_commands_ask_what_python_does(store, run, tmp_path):
    words = "--history", "cove", "--query", "quiet", "--where", "brand=A,brand=B,price<=3", "--json"
    expected = store.recommend(
        history=["cove"], query="quiet", where={"brand": ["A", "B"], "price": {"max": 3}}
    )
    assert len(expected) == 2 and json.loads(run("recommend", *words).out) == expected
    assert json.loads(run("explain", "--recommend", 5, *words).out) == expected
    assert run("similar", "--item", "cove", "--k", 1).out.startswith("Bay (bay)\n  shared: ")
    assert tuple(run("recommend", "--query", "a helipad", "--json")) == (
        "[]\n",
        'No item\'s reviews bear out "a helipad".\n',
    )
    (tmp_path / "seen.csv").write_text("user,item\nv1,cove\nv2,cabin\n")
    lines = run("recommend", "--input_path", tmp_path / "seen.csv", "--k", 1).out.splitlines()
    assert [line.split("\t")[:2] for line in lines] == [["v1", "bay"], ["v2", "lodge"]]
    for flag, value in (
        ("--where", "brand!=A"),
        ("--where", "colour=red"),
        ("--output_path", "a.xls"),
        ("--user", " "),
    ):
        assert flag in run("recommend", flag, value, code=1).err


def test_the_tables_last_through_update_export_and_a_new_training(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fairtell.serving.export.verify", lambda *_: None)  # slow, and only of the graph
    shutil.copytree(FIXTURES / "run_v4", "run")
    others = "".join(f"hotel{at},\n" for at in range(2, 240))
    (tmp_path / "items.csv").write_text("item,name\nhotel0,Zero\nhotel1,One\n" + others)
    (tmp_path / "run.csv").write_text("item,feature\nhotel1,\n")
    assert main(["update", "--ckpt", "run", "--items_path", "items.csv", "--output_path", "a"]) == 0
    assert main(["update", "--ckpt", "a", "--suppress_path", "run.csv", "--output_path", "b"]) == 0
    (tmp_path / "run.csv").write_text("item,feature\nhotel3,\n")
    assert main(["update", "--ckpt", "a", "--suppress_path", "run.csv", "--output_path", "b"]) == 1
    # The bundle to be replaced hid more.
    (tmp_path / "m.mindir").touch()
    (tmp_path / "m.json").write_text(json.dumps({"shop": {"suppressed": [["hotel2", ""]]}}))
    assert main(["export", "b", "--file_name", "m"]) == 0
    served = Explainer.load("m.mindir")
    listed = {one["item"]: one["name"] for one in served.recommend(k=999)}
    assert listed["hotel0"] == "Zero" and "hotel3" in listed and not {"hotel1", "hotel2"} & set(listed)
    assert served.recommend(query="friendly staff")[0]["matches"][0]["evidence"]
    # A new training in that folder deletes its bundle, and keeps what was chosen for it.
    (tmp_path / "b" / "model.json").write_text(
        json.dumps({"quotes": False, "shop": {"suppressed": [["", "pool"]]}})
    )
    run = open_run("b", make_config())
    run.record = {}
    hidden = [("hotel1", ""), ("", "pool"), ("hotel2", "")]  # the last by its export to another folder
    assert _shop_of(run, DATA, resume=False) == Shop({}, hidden, quotes=False)
    assert main(["update", "--ckpt", "b", "--items_path", "items.csv", "--output_path", "c"]) == 0
    own = open_run("c", make_config()).load_shop()
    assert not shop_to_export(make_config(), tmp_path / "c", own, tmp_path / "c" / "model.json", set()).quotes
    run.folder, run.config = tmp_path / "new", make_config(dataset_path="b/data")
    assert _shop_of(run, DATA, resume=False).suppressed == hidden
    assert Shop().keeping(SHOP, {"bay"}) == SHOP
