import json

import pandas as pd
import pytest
from tiny import FIXTURES

from fairtell.report.one_run import run_page

RUN = FIXTURES / "run_v1"


@pytest.mark.parametrize("writes", [True, False])
def test_the_page_shows_what_the_run_has(tmp_path, writes):
    record = json.loads((RUN / "run.json").read_text())
    record["config"] |= {"dataset_path": "/private/place/beer.csv", "model": "/private/mine.py:Mine"}
    history = [json.loads(line) for line in (RUN / "history.jsonl").read_text().splitlines()]
    metrics = {"mae": 0.6543, "model_free": {"global_mean": {"mae": 0.9012}}} | (
        {"bleu_1": 12.345} if writes else {}
    )
    metrics["about"] = {"split": "test", "rows": 1, "synthetic": writes}
    row = {"user": "ann@example.org", "item": "<u>", "feature": "bed", "rating": 4.0, "predicted_rating": 3.5}
    predictions = pd.DataFrame([row | {"reference": "a bed", "generated": "the bed <unk>" * writes}])

    run_page(tmp_path, record, metrics, predictions, history)

    page = (tmp_path / "report.html").read_text()
    for part in ("0.654", "no model: global mean", "0.901", "&lt;u&gt;", "image/svg", "effective sample"):
        assert part in page
    for part in ("synthetic", "BLEU-1", "the <b>bed</b> &lt;unk&gt;"):
        assert (part in page) == writes
    assert "/private" not in page.lower() and "ann@" not in page
