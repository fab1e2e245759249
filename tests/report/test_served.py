import json
import re
from html import unescape

import pandas as pd
import pytest
from report.served_scores import served_scores
from tiny import FIXTURES

from fairtell.report.measures import MEASURES, RANKING, SERVED
from fairtell.report.one_run import describe, run_page
from fairtell.report.sections import ranking_blocks

ABOUT = {"about": {"split": "test", "rows": 1, "synthetic": False}}
QUOTE = 'The pool <img src=x onerror="alert(1)"> {{ 7 * 7 }}'


def page_of(folder, metrics, **columns):
    record = json.loads((FIXTURES / "run_v1" / "run.json").read_text())
    row = {"user": "u", "item": "i", "rating": 4.0, "predicted_rating": 3.5}
    row |= dict.fromkeys(("feature", "reference", "generated"), "")
    run_page(folder, record, metrics | ABOUT, pd.DataFrame([row | columns]), [])
    return (folder / "report.html").read_text()


def test_the_served_task_comes_first_with_its_measures_defined_and_its_quotes_as_text(tmp_path):
    metrics = served_scores(0.5) | {"bleu_1": 12.0, "mae": 0.6}
    page = page_of(
        tmp_path, metrics, served="Pool is warm.", served_feature="pool", support="3 of 9", quote=QUOTE
    )
    headings = [unescape(text) for text in re.findall("<h2.*?>(.*?)</h2>", page)]
    assert headings[:4] == ["Served explanations", "Ranking", "Ratings", "The papers' task: feature given"]
    for key in (*SERVED, *RANKING, "bleu_1", "mae"):
        assert (MEASURES[key].meaning in unescape(page)) == (key not in ("entailed", "middle", "tail"))
    assert "<b>Pool</b> is warm." in page and "3 of 9" in page
    assert "<img src=x" not in page and QUOTE.removeprefix("The pool") in unescape(page)


def test_a_model_of_ratings_alone_has_no_text_sections(tmp_path):
    page = page_of(tmp_path, served_scores(0.5) | {"served": None, "mae": 0.6}, served="")
    assert re.findall("<h2.*?>(.*?)</h2>", page) == ["Ranking", "Ratings", "Settings", "Measures"]


def test_terminal_tables():
    lines = [line.split() for line in describe(served_scores(0.5) | ABOUT, "model").splitlines()]
    assert ["Specificity", "61.9", "63.9", "61.9", "61.9"] in lines
    assert ["Unnamed", "feature", *["0.0%"] * 4] in lines
    assert lines[-1] == ["popularity", "0.025", "0.040", "1.0%", "0.150"]


@pytest.mark.parametrize("nothing", [None, {}, {"answered": None, "baselines": None, "popularity": None}])
def test_missing_scores_show_nothing(nothing):
    metrics = {"served": nothing, "ranking": nothing}
    assert describe(metrics | ABOUT, "model") == describe(ABOUT, "model") == "1 test rows"


def test_the_curve_and_the_groups():
    table, chart = ranking_blocks({"ours": served_scores(0.5)})
    ours, popular = chart.panels[0].series
    assert (ours.x, ours.y, ours.marks, popular.y) == ([35, 60], [0.05, 0.03], ["0", "0.5"], [0.025])
    assert [cell.value for cell in table.columns["Head"]] == [0.2, 0.15]
