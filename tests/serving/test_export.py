"""Where an export goes, and what it keeps of the bundle that it replaces."""

import json
import shutil
import tempfile

import pytest
from mindspore.train import serialization
from tiny import FIXTURES, ROOT, TINY, flags, open_to_others

from fairtell.cli import main
from fairtell.cli.dispatch import parse
from fairtell.ranking.shop import Shop
from fairtell.serving import export

QUOTED = json.loads((FIXTURES / "bundle_v2" / "model.json").read_text())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A rating model, which compiles in a moment. Its bundle holds the evidence all the same."""
    folder = tmp_path_factory.mktemp("mf") / "run"
    settings = flags(**TINY | {"batch_size": 256}, model="mf", debias="none", epochs=1, output_path=folder)
    assert main(["train", *settings]) == 0
    return folder


def test_a_bundle_stays_private_and_without_quotes_until_they_are_asked_for(run, tmp_path):
    def quotes(*words):
        assert main(["export", str(run), "--file_name", str(tmp_path / "out" / "m"), *map(str, words)]) == 0
        stored = json.loads((tmp_path / "out" / "m.json").read_text())
        return stored["quotes"], len(json.dumps([stored["evidence"], stored["sayings"]]))

    without = quotes("--quotes", "false")
    assert not without[0] and open_to_others(tmp_path / "out") == []
    (tmp_path / "out" / "m.mindir").chmod(0o640)
    assert quotes() == quotes("--config_path", ROOT / "default_config.yaml") == without
    assert open_to_others(tmp_path / "out") == ["m.mindir"]
    chosen, size = quotes("--quotes", "true")
    assert chosen and size > without[1]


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
        (json.dumps(QUOTED)[:-9], False),
        ("[]", False),
    ],
    ids=["quoted", "unquoted", "format 1", "cut short", "foreign"],
)
def test_a_bundle_that_stores_no_choice_is_judged_by_what_it_holds(tmp_path, text, kept):
    (tmp_path / "m.json").write_text(text)
    assert export.keeps_quotes(parse("export", []), tmp_path / "m.json", Shop()) == kept


def test_a_large_model_is_one_file_wherever_the_temporary_folder_is(run, tmp_path, monkeypatch):
    (scratch := tmp_path / "Zoë's temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(serialization, "TOTAL_SAVE", 0)  # the size above which MindSpore splits the file
    assert main(["export", str(run), "--output_path", str(tmp_path / "out")]) == 0
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["model.json", "model.mindir"]
    assert not list(scratch.iterdir()) and serialization.TOTAL_SAVE == 0


def test_weights_that_no_file_can_hold_get_one_line_and_the_old_bundle_stays(
    run, tmp_path, monkeypatch, capsys
):
    folder = shutil.copytree(FIXTURES / "bundle_v2", tmp_path / "out")
    monkeypatch.setattr(export, "MOST_BYTES", 100)
    assert main(["export", str(run), "--output_path", str(folder)]) == 1
    assert "a MindIR file holds" in capsys.readouterr().err.splitlines()[-1]
    assert json.loads((folder / "model.json").read_text()) == QUOTED
