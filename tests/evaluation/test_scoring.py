import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairtell import FairtellError
from fairtell.cli import main
from fairtell.config import make_config
from fairtell.evaluation.scoring import read_generated, run_score

VECTORS = json.loads((Path(__file__).parents[1] / "fixtures/metric_vectors.json").read_text())
CASE = next(case for case in VECTORS if case["name"] == "some_empty")


def layout(pairs):
    return "".join(f"{reference}\n{sentence}\n\n" for reference, sentence in pairs)


TEXT = layout(zip(CASE["references"], CASE["generated"], strict=True))


@pytest.fixture
def score(tmp_path, capsys):
    def run(text, features=None, encoding="utf-8"):
        paths = {}
        for key, content in {"input_path": text, "features_path": features}.items():
            if content is not None:
                (tmp_path / key).write_bytes(content.encode(encoding))
                paths[key] = str(tmp_path / key)
        run_score(make_config(**paths))
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TEXT, "utf-8"),
        (TEXT.replace("\n", " \r\n"), "utf-16"),
        (TEXT.rstrip(), "utf-8-sig"),
        (f"\n{TEXT}\n\n", "utf-8"),
    ],
    ids=["plain", "windows", "no-last-line-end", "spare-blank-lines"],
)
def test_a_file_gets_the_authors_values(score, text, encoding):
    scores = score(text, "\n".join(CASE["features"]), encoding)
    assert {key: scores[key] for key in CASE["expected"]} == pytest.approx(CASE["expected"], abs=1e-5)


def test_features_are_optional(score):
    scores = score(TEXT)
    assert scores["usr"] == 0.75 and "fmr" not in scores


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.text('aé#",', min_size=1), st.text('aé#",')), min_size=1, max_size=5))
def test_what_is_written_is_read_back(tmp_path_factory, pairs):
    path = tmp_path_factory.getbasetemp() / "generated.txt"
    path.write_text(layout(pairs), encoding="utf-8")
    assert list(zip(*read_generated(path), strict=True)) == pairs


@pytest.mark.parametrize(
    ("text", "features", "message"),
    [
        (None, None, "name the file"),
        ("\n\n", None, "no examples"),
        ("a\nb\n\nc\nd\ne\n\n", None, "line 6: expected a blank line"),
        ("a\nb\n\nc\n", None, "ends after the reference on line 4"),
        ("a\nb\n\n\nno reference\n\n", None, "ends after the reference on line 5"),
        (TEXT, "bed\nlobby\n", "has 2 features but .* has 4 examples"),
    ],
)
def test_bad_files_are_named(score, text, features, message):
    with pytest.raises(FairtellError, match=message):
        score(text, features)


def test_a_line_break_in_a_cell_is_a_space_and_a_reference_is_needed(tmp_path, capsys):
    path = tmp_path / "out.csv"
    path.write_text('reference,generated\n"the pool\nwas\twarm",the pool was warm\n')
    assert main(["score", str(path)]) == 0
    assert json.loads(capsys.readouterr().out)["bleu_4"] == pytest.approx(100)
    path.write_text("reference,generated\nwarm pool,warm pool\n,cold pool\n")
    assert main(["score", str(path)]) != 0
    assert "row 3: the reference is empty" in capsys.readouterr().err
