"""The silent faults of files, through the real command."""

import pandas as pd
import pytest
from tiny import ROOT

from fairtell.cli import main
from fairtell.data.prepared import load_prepared

CASES = ROOT / "tests" / "reading" / "cases"


@pytest.fixture
def prepared(tmp_path):
    def run(path):
        assert main(["prepare", str(path), "--output_path", str(tmp_path / "out")]) == 0
        return load_prepared(tmp_path / "out").reviews

    return run


def test_an_items_average_is_not_its_rating(prepared):
    path = CASES / "item_average_as_rating.csv"
    assert prepared(path)["rating"].tolist() == pd.read_csv(path)["stars_given"].tolist()


def test_spam_is_no_evidence(prepared):
    texts = prepared(CASES / "moderated_rows.csv")["text"]
    assert len(texts) == 40 and not texts.str.contains("luxurious|filthy").any()


def test_a_date_of_fourteen_digits_is_not_in_2611(prepared, tmp_path):
    rows = pd.read_csv(CASES / "item_average_as_rating.csv").assign(date="20240501093000")
    rows.to_csv(tmp_path / "log.csv", index=False)
    assert {*prepared(tmp_path / "log.csv")["time"]} == {pd.Timestamp("2024-05-01 09:30").timestamp()}


def test_binary_ids_stay_distinct(prepared, tmp_path):
    pytest.importorskip("pyarrow")
    rows = [(b"rider" + bytes([0x80 + n % 12]), f"i{n % 7}", n % 5 + 1) for n in range(60)]
    pd.DataFrame(rows, columns=["user", "item", "rating"]).to_parquet(tmp_path / "log.parquet")
    assert prepared(tmp_path / "log.parquet")["user"].nunique() == 12


def test_a_stray_byte_gets_one_line_and_nothing_is_written(tmp_path, capsys):
    assert main(["prepare", str(CASES / "bom_stray_byte.csv"), "--output_path", str(tmp_path / "out")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "line 11" in line and "--encoding" in line and not (tmp_path / "out").exists()
