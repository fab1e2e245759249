"""The run and the bundle that the second format's release wrote. Never regenerate them."""

import json
import shutil

import pytest
from tiny import FIXTURES

from fairtell import Explainer
from fairtell.config import make_config
from fairtell.storage.runs import new_run, open_run

STORED = json.loads((FIXTURES / "bundle_v2" / "answers.json").read_text())


def essentials(answer):
    return [answer[key] for key in ("item", "text", "support", "evidence")], pytest.approx(
        answer["rating"], abs=1e-3
    )


def test_the_bundle_answers_as_it_did():
    explainer = Explainer.load(FIXTURES / "bundle_v2" / "model.mindir")
    answers = explainer.recommend("u1", 3) + explainer.explain_many(STORED[3:])
    assert [(essentials(one)[0], one["rating"]) for one in answers] == list(map(essentials, STORED))
    assert any(one["text"] and not one["text"].endswith("”") for one in answers)


def test_the_run_opens_whole(tmp_path):
    run = open_run(shutil.copytree(FIXTURES / "run_v2", tmp_path / "run"), make_config())
    assert run.load_model().takes_claims and len(run.load_data().claims)
    assert run.config.output_words == 0
    assert new_run(tmp_path, run.config, run.catalog, run.load_data()).id == run.id
    assert run.load_ranker().items == len(run.catalog.items)
