import io
import json
import sys

import pytest

from fairtell.cli import main
from fairtell.serving import loading


@pytest.fixture
def explain(explainer, bundle, capsys, monkeypatch):
    """Runs the command on the bundle that is already loaded."""
    monkeypatch.setattr(loading, "load_answerer", lambda _: explainer._answerer)

    def run(*words, code=0):
        assert main(["explain", "--mindir", str(bundle), *map(str, words)]) == code
        out, err = capsys.readouterr()
        return err if code else out

    return run


def test_one_pair_as_text_and_as_json(explain, explainer):
    expected = explainer.explain("007", "hotel2", "room")
    words = ("--user", "007", "--item", "hotel2", "--feature", "room")
    assert json.loads(explain(*words, "--json", "true")) == expected
    sentence = f"{expected['rating']:.1f}  {expected['explanation']}"
    assert explain(*words) == f"{sentence}  (cold start: unknown user)\n"


def test_an_ascii_locale_still_gets_every_letter(explain, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    explain("--user", "Zoë", "--item", "hotel2", "--json")
    assert json.loads(sys.stdout.buffer.getvalue())["user"] == "Zoë"


def test_recommendations_are_a_line_each(explain, explainer):
    lines = explain("--user", "u1", "--recommend", 2).splitlines()
    assert [line.split("\t")[1] for line in lines] == [
        answer["item"] for answer in explainer.recommend("u1", 2)
    ]


def test_a_table_as_a_spreadsheet_saves_it(explain, tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text('User ID;Hotel;Feature\r\n007;hotel2;Rooms\r\n\r\n="u1";hotel2;\r\n', encoding="utf-16")
    answers = json.loads(explain("--input_path", path, "--feature", "staff", "--json"))
    assert [(a["user"], a["feature"], a["cold_start"]) for a in answers] == [
        ("007", "room", True),
        ("u1", "staff", False),
    ]


@pytest.mark.parametrize(
    ("table", "words", "message"),
    [
        ("", ["--user", "u1"], "give --user with --item"),
        ("", ["--user", "u1", "--item", "x", "--recommend", 2], "--item does not go with --recommend"),
        ("", ["--user", "u1", "--item", "x", "--attribute", "a"], "--attribute was given"),
        ("user,item\nu1,x\nu2,\n", [], "pairs.csv, row 3: item is missing"),
        ("user,place\nu1,x\n", [], "no item column among: user, place; set --item_column"),
    ],
)
def test_a_mistake_gets_one_line(explain, tmp_path, table, words, message):
    if table:
        (tmp_path / "pairs.csv").write_text(table)
        words = ["--input_path", tmp_path / "pairs.csv"]
    (line,) = explain(*words, code=1).splitlines()
    assert message in line


def test_a_bundles_decoding_cannot_change(bundle, capsys):
    assert main(["explain", "--mindir", str(bundle), "--user", "a", "--item", "b", "--decoding", "beam"]) == 1
    assert "--decoding is fixed in an exported model" in capsys.readouterr().err
