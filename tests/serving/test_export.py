"""Where an export goes, and what it keeps of the bundle that it replaces."""

import json
import shutil
import tempfile
import time
from dataclasses import replace

import pytest
from mindspore.train import serialization
from tiny import FIXTURES, ROOT, eager, flags, open_to_others, tiny_but
from training import commands

from fairtell import Explainer
from fairtell.cli import main
from fairtell.cli.dispatch import parse
from fairtell.ranking.shop import Shop
from fairtell.serving import export
from fairtell.storage.run_folder import shop_in
from fairtell.storage.runs import read_run

QUOTED = json.loads((FIXTURES / "bundle_v2" / "model.json").read_text())


def others(cells):
    return "".join(f"hotel{at},{cells}\n" for at in range(240) if at != 2)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A rating model, which compiles in a moment. Its bundle holds the evidence all the same."""
    folder = tmp_path_factory.mktemp("mf") / "run"
    settings = flags(
        **tiny_but("rnn_dim") | {"batch_size": 256}, model="mf", debias="none", epochs=1, output_path=folder
    )
    items = folder.with_name("items.csv")
    items.write_text("item,name\nhotel2,Older\n" + others(""))
    with eager():
        assert main(["train", *settings, "--items_path", str(items)]) == 0
    return folder


def test_an_export_keeps_what_was_chosen_for_the_last_and_holds_nothing_private(
    run, tmp_path, monkeypatch, capsys
):
    (scratch := tmp_path / "Zoë's temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(serialization, "TOTAL_SAVE", 0)  # the size above which MindSpore splits the file
    out, items = tmp_path / "out", tmp_path / "items.csv"
    items.write_text(
        "item,name,Room type,Cost per item,Lieferant\nhotel2,Newer,flat,31.4159,Acme\n" + others(",,,")
    )

    def exported(*words):
        assert main(["export", str(run), "--file_name", str(out / "m"), *map(str, words)]) == 0
        stored = json.loads(text := (out / "m.json").read_text())
        first = {title: cells[0] for title, cells in stored["shop"]["columns"].items()}
        assert first == {"item": "hotel2", "name": "Newer", "room type": "flat"}
        assert "31.4159" not in text and '"Acme"' not in text
        return stored["quotes"], len(json.dumps([stored["evidence"], stored["sayings"]]))

    without = exported("--quotes", "false", "--items_path", items)
    told = capsys.readouterr().err
    assert "Left out as private: cost per item, lieferant." in told
    assert not without[0] and open_to_others(out) == []
    assert sorted(path.name for path in out.iterdir()) == ["m.json", "m.mindir"]
    assert not list(scratch.iterdir()) and serialization.TOTAL_SAVE == 0
    assert not shop_in(run, ()).quotes  # as an update of the run takes it
    (out / "m.mindir").chmod(0o640)
    assert exported("--config_path", ROOT / "default_config.yaml") == without
    assert open_to_others(out) == ["m.mindir"]
    updated = Shop({"item": ["hotel2"], "name": ["Newest"]}, given_at=time.time())
    assert chosen(out / "m.json", own=updated) == replace(updated, quotes=False)
    has_quotes, size = exported("--quotes", "true")
    assert has_quotes and size > without[1] and shop_in(run, ()).quotes


def test_what_an_export_was_given_passes_to_the_run_its_other_bundles_and_an_update(run, tmp_path):
    folder = shutil.copytree(run, tmp_path / "run", ignore=shutil.ignore_patterns("exports.json"))
    (items := tmp_path / "items.csv").write_text(
        "item,name,status,cost\nhotel2,Newer,retired,3\n" + others(",active,3")
    )
    (hidden := tmp_path / "hide.csv").write_text("item,feature\nhotel1,\n")
    (week := tmp_path / "week.csv").write_text("user,item,rating,text\nnew,hotel3,5,The pool is clean.\n")
    given = flags(items_path=items, suppress_path=hidden, quotes=False)
    for name, words in (("b", []), ("a", given), ("b", [])):
        assert main(["export", str(folder), "--file_name", str(tmp_path / name), *words]) == 0
    served = Explainer.load(folder)
    assert {bool(pro["evidence"]) for pro in served.describe("hotel0")["pros"]} == {False}
    assert {"hotel0", "hotel1", "hotel2"} & {one["item"] for one in served.recommend(k=999)} == {"hotel0"}
    with eager():
        commands.run("update", week, "--ckpt", folder, "--output_path", tmp_path / "next")
    updated = read_run(tmp_path / "next").load_shop()
    for shop in (Shop.from_json(json.loads((tmp_path / "b.json").read_text())["shop"]), updated):
        assert (shop.hidden, shop.quotes) == ([("hotel1", ""), ("hotel2", "")], False)
    assert {*updated.columns["cost"]} == {"3"}
    # The run's first catalogue, given anew, is newer than the replaced bundle's.
    with eager():
        commands.run(
            "update",
            "--ckpt",
            folder,
            "--items_path",
            run.with_name("items.csv"),
            "--output_path",
            tmp_path / "back",
        )
    commands.run("export", tmp_path / "back", "--file_name", tmp_path / "a")
    assert Explainer.load(tmp_path / "a.mindir").describe("hotel2")["name"] == "Older"


def chosen(manifest, *words, own=None):
    return export.shop_to_export(parse("export", [*words]), FIXTURES, own or Shop(), manifest, {"hotel2"})


def without_quotes(stored):
    items = {
        item: json.dumps([[*claim[:-1], []] for claim in json.loads(claims)])
        for item, claims in stored["evidence"]["items"].items()
    }
    return stored | {"evidence": stored["evidence"] | {"items": items}}


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (json.dumps(QUOTED), True),
        (json.dumps(without_quotes(QUOTED)), False),
        ((FIXTURES / "bundle_v1" / "model.json").read_text(), True),  # it had no choice
    ],
    ids=["quoted", "unquoted", "format 1"],
)
def test_a_bundle_that_stores_no_choice_is_judged_by_what_it_holds(tmp_path, text, kept):
    (tmp_path / "m.json").write_text(text)
    assert chosen(tmp_path / "m.json").quotes == kept


@pytest.mark.parametrize("text", [json.dumps(QUOTED)[:-9], "[]"], ids=["cut short", "foreign"])
def test_what_a_damaged_bundle_hid_does_not_come_back_unasked(run, tmp_path, capsys, text):
    (manifest := tmp_path / "model.json").write_text(text)
    (tmp_path / "model.mindir").touch()
    assert main(["export", str(run), "--output_path", str(tmp_path)]) == 1
    assert (
        "may have hidden items" in capsys.readouterr().err.splitlines()[-1] and manifest.read_text() == text
    )
    assert chosen(manifest, "--overwrite") == Shop(quotes=False)


def test_weights_that_no_file_can_hold_get_one_line_and_the_old_bundle_stays(
    run, tmp_path, monkeypatch, capsys
):
    folder = shutil.copytree(FIXTURES / "bundle_v2", tmp_path / "out")
    monkeypatch.setattr(export, "MOST_BYTES", 100)
    assert main(["export", str(run), "--output_path", str(folder)]) == 1
    assert "a MindIR file holds" in capsys.readouterr().err.splitlines()[-1]
    assert json.loads((folder / "model.json").read_text()) == QUOTED
