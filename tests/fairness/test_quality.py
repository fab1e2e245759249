import sys

import pytest

from fairtell.errors import FairtellError
from fairtell.fairness.quality import SENTENCES_PER_CALL, Quality

FORMS = {"room": "room", "rooms": "room", "front desk": "front desk"}
SENTENCES = ["the room and the rooms", "a room by the front desk", "front", ""]


@pytest.fixture
def plug_in(tmp_path):
    def load(body):
        (tmp_path / "mine.py").write_text(f"calls = []\ndef score(sentences):\n    {body}\n")
        return Quality(f"{tmp_path / 'mine.py'}:score", FORMS)

    return load


@pytest.mark.parametrize(
    ("name", "expected"), [("length", [5, 6, 1, 0]), ("coverage", [1, 2, 0, 0]), ("sum", [6, 8, 1, 0])]
)
def test_built_in_measures(name, expected):
    assert Quality(name, FORMS)(SENTENCES).tolist() == expected


def test_a_module_in_the_current_folder_is_asked_in_batches_and_once_a_sentence(tmp_path, monkeypatch):
    source = "calls = []\ndef score(s):\n    calls.append(len(s))\n    return map(int, s)\n"
    (tmp_path / "counted_quality.py").write_text(source)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    quality, numbers = Quality("counted_quality:score", FORMS), list(range(SENTENCES_PER_CALL + 3)) * 2
    assert quality([str(number) for number in numbers]).tolist() == numbers
    assert quality(["7", "-1"]).tolist() == [7, -1]
    assert sys.modules.pop("counted_quality").calls == [SENTENCES_PER_CALL, 3, 1]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("raise KeyError('no\\nluck')", "raised KeyError"),
        ("raise SystemExit(0)", "raised SystemExit"),
        ("return [float('nan')] * len(sentences)", "returned nan for 'the room and the rooms'"),
        ("return [1, 2, float('inf'), 4]", "returned inf for 'front'"),
        ("return len(sentences)", "one number for each sentence"),
        ("return [1]", "one number for each sentence"),
        ("return sentences", "one number for each sentence"),
    ],
)
def test_a_measure_that_fails_is_named_in_one_line(plug_in, body, message):
    with pytest.raises(FairtellError, match=message) as raised:
        plug_in(body)(SENTENCES)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lenght", "must be length"),
        ("no_such_module:f", "ModuleNotFoundError"),
        ("math:pi", "no function pi"),
    ],
)
def test_a_measure_that_cannot_be_found(name, message):
    with pytest.raises(FairtellError, match=message):
        Quality(name, FORMS)


def test_a_constant_measure_still_has_a_unit(plug_in):
    assert plug_in("return [2] * len(sentences)").spread(SENTENCES) == 1
