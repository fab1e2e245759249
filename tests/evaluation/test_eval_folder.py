import shutil

import pandas as pd
import pytest
from tiny import FIXTURES, open_to_others

from fairtell.cli import main
from fairtell.evaluation import job
from fairtell.ranking.shop import Shop
from fairtell.report import charts
from fairtell.storage.run_folder import note_export

TEXTS = {"reference": "a warm pool", "generated": "a good bed", "served": "A big pool", "quote": "a nice bed"}


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(FIXTURES / "run_v5", tmp_path / "run")


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("eval", "generated.txt"),
        ("eval", "metrics.json"),
        ("eval", "run.json"),
        ("eval --generated_file_path mine.txt", "mine.txt"),
        ("audit --attribute group", "fairness.json"),
        ("audit --attribute group", "run.json"),
    ],
)
def test_no_file_is_replaced_that_is_not_of_the_runs_scores(run, tmp_path, capsys, words, name):
    (tmp_path / name).write_text('["of another system"]')
    assert main([*words.split(), str(run), "--output_path", str(tmp_path)]) == 1
    assert f"{name} is not of this run's scores" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == '["of another system"]'


@pytest.mark.parametrize(
    ("exported", "words", "shown"),
    [
        (Shop(), "", "reference generated served quote"),
        (Shop(quotes=False), "", "generated"),
        (Shop(), "--quotes false", "generated served"),
        (Shop({}, [("", "pool")]), "", "generated quote"),
        (Shop({}, [("inn", "")]), "", ""),
    ],
)
def test_the_report_withholds_what_customers_may_not_see(run, tmp_path, monkeypatch, exported, words, shown):
    row = {"user": "u", "item": "inn", "rating": 4.0, "predicted_rating": 3.5, "support": "3"}
    rows = pd.DataFrame([row | {"feature": "", "served_feature": ""} | TEXTS])
    about = {"split": "test", "rows": 1, "synthetic": False}
    monkeypatch.setattr(job, "evaluate", lambda *_: ({"about": about}, rows))
    monkeypatch.setattr(charts, "draw", lambda _: "")
    note_export(run, tmp_path / "model.json", exported)
    assert main(["eval", str(run), "--output_path", str(tmp_path / "out"), *words.split()]) == 0
    page = (tmp_path / "out/report.html").read_text()
    assert [key for key, text in TEXTS.items() if text in page] == shown.split()
    assert not open_to_others(tmp_path / "out")
