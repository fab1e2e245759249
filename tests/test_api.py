"""fairtell from Python, and a backbone from a user's file."""

import json
import logging
import runpy
import shutil
import sys

import pytest
from tiny import ROOT, tiny_but

import fairtell
from fairtell import FairtellError, api
from fairtell.cli import main
from fairtell.data.sample import raw_reviews

QUICK = tiny_but("sample_reviews", "rnn_dim") | {
    "debias": "none",
    "seq_max_len": 15,
    "batch_size": 256,
    "epochs": 1,
    "split_method": "random",
}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def uncompiled(eager, monkeypatch):
    monkeypatch.setattr(api, "start", lambda config: config)


def test_the_example_runs_and_the_commands_take_over(tmp_path, capsys, monkeypatch):
    # As in a program that has not set up logging.
    monkeypatch.setattr(logging.getLogger("fairtell"), "handlers", [])
    monkeypatch.setattr(logging.getLogger("fairtell"), "propagate", False)
    example = runpy.run_path(str(ROOT / "examples" / "life_of_a_model.py"))
    example["main"](raw_reviews(200), **QUICK, model="mf")
    out, err = capsys.readouterr()
    old, new = (tmp_path / "outputs" / name for name in ("frame-mf", "frame-mf-updated"))
    assert out.splitlines()[-1].endswith(str(new / "model.mindir")) and len(out.splitlines()) == 6
    assert "on a data frame" in err and "Compiling the model, to export" in err
    assert main(["export", "--ckpt", str(old), "--output_path", str(old), "--file_name", "m"]) == 0
    assert (old / "m.mindir").is_file() and not (tmp_path / "m.mindir").exists()
    assert (
        json.loads((old / "m.json").read_text())["id"] != json.loads((new / "model.json").read_text())["id"]
    )


def test_a_second_training_gets_its_own_folder_and_a_frame_equals_its_file(uncompiled, tmp_path, monkeypatch):
    reviews = raw_reviews(200)
    reviews.to_csv("frame.csv", index=False)
    first, second = (
        fairtell.train(source, **QUICK, model="mf") for source in (reviews, tmp_path / "frame.csv")
    )
    assert (first.folder.name, second.folder.name) == ("frame-mf", "frame-mf-2")
    scores = fairtell.load(first.folder).evaluate()
    assert scores == json.loads((first.folder / "metrics.json").read_text())
    ours, theirs = (json.loads((run.folder / "history.jsonl").read_text()) for run in (first, second))
    assert ours["valid"] == theirs["valid"] and ours["valid"]["mae"] > 0

    held = fairtell.load(first.folder, quotes=False, split="valid", nli_rows=5)
    assert held.evaluate()["about"]["split"] == "valid"
    for call, name in (held.evaluate, "file_name"), (held.export, "split"), (held.explainer, "user"):
        with pytest.raises(FairtellError, match=f"does not take --{name}"):
            call(**{name: "test"})
    with pytest.raises(FairtellError, match="load does not take --port"):
        fairtell.load(first.folder, port=80)

    quiet = fairtell.load(first.folder, quotes=False, remove_users="u1").update(output_path="apart/quiet")
    assert "u1" not in json.loads((quiet.folder / "catalog.json").read_text())["users"]
    with monkeypatch.context() as patch:
        patch.setattr("fairtell.serving.export.export_run", lambda config: (config.quotes, config.file_name))
        assert quiet.export() == (False, "")
        assert fairtell.load(first.folder, file_name="held").export() == (True, "held")

    odd = first.update(reviews[:2].assign(user=['Smith, "J"', 7], item=["a:b", "c"]))
    assert odd.explainer().explain(7, "c")["rating"] != held.explainer().explain(7, "c")["rating"]
    back = odd.update(remove_users=[7], remove_reviews=[('Smith, "J"', "a:b")])
    assert (back.folder / "catalog.json").read_text() == (first.folder / "catalog.json").read_text()
    with pytest.raises(FairtellError, match="holds a finished run"):
        fairtell.train(reviews, **QUICK, output_path=first.folder)
    with pytest.raises(FairtellError, match="no effect beside a data frame"):
        fairtell.train(reviews, sample_reviews=300)
    with pytest.raises(FairtellError, match="frame is not the data"):
        fairtell.train(reviews[1:], output_path=first.folder, resume=True)


@pytest.mark.parametrize(
    ("reviews", "settings", "cause"),
    [
        ([1, 2], {}, "DataFrame or a path"),
        (None, {"port": 80}, "train does not take --port"),
        (None, {"epocs": 1}, "did you mean --epochs"),
        (None, {"model": "nowhere.py:Net"}, "loading nowhere.py raised FileNotFoundError"),
        (None, {"model": "json:JSONDecoder"}, "no subclass of fairtell.Backbone"),
    ],
)
def test_bad_input_raises_and_writes_nothing(reviews, settings, cause, tmp_path):
    with pytest.raises(FairtellError, match=cause):
        fairtell.train(reviews, **settings)
    assert not list(tmp_path.iterdir())


def test_a_plugged_in_backbone_trains_but_is_never_run_on_a_folders_word(uncompiled, tmp_path):
    code = shutil.copy(ROOT / "examples" / "my_backbone.py", tmp_path)
    run = fairtell.train(
        raw_reviews(200), **QUICK | {"seq_max_len": 4}, model="my_backbone.py:Elman", logged_rows=0
    )
    assert run.folder.name == "frame-elman"
    assert b"backbone.from_state.weight" in (run.folder / "best.ckpt").read_bytes()
    moved = shutil.move(code, tmp_path / "moved.py")
    (tmp_path / "my_backbone.py").write_text("open('ran', 'w')")
    for use in (
        lambda: fairtell.load(run.folder),
        lambda: fairtell.Explainer.load(run.folder),
        lambda: fairtell.train(init_ckpt=run.folder),
        lambda: fairtell.train(output_path=run.folder, resume=True),
    ):
        with pytest.raises(FairtellError, match="not run on a folder's word"):
            use()
    assert not (tmp_path / "ran").exists()
    updated = fairtell.load(run.folder, model=f"{moved}:Elman").update(
        raw_reviews(200)[:1].assign(user="ann")
    )
    assert '"ann"' in (updated.folder / "catalog.json").read_text()


def test_a_second_training_keeps_hidden_what_the_first_hid(uncompiled, tmp_path):
    (tmp_path / "hide.csv").write_text("item,feature\nhotel0,\n")
    reviews, settings = raw_reviews(200), QUICK | {"model": "mf"}
    fairtell.train(reviews, **settings, suppress_path="hide.csv")
    again = fairtell.train(reviews, **settings)
    apart = fairtell.train(reviews, **settings, output_path="outputs/frame-mf-3")
    offered = [bool(run.explainer().recommend(items=["hotel0"])) for run in (again, apart)]
    assert again.folder.name == "frame-mf-2" and offered == [False, True]
    apart.update(suppress_path="hide.csv")
    assert not apart.update(remove_users=[reviews["user"].iloc[0]]).explainer().recommend(items=["hotel0"])
