"""The run and the bundle that the second format's release wrote. Never regenerate them."""

import json
import shutil

import pytest
from tiny import FIXTURES

from fairtell import Explainer
from fairtell.config import make_config
from fairtell.storage.runs import new_run, open_run

STORED = json.loads((FIXTURES / "bundle_v2" / "answers.json").read_text())


@pytest.fixture(scope="module")
def explainer():
    return Explainer.load(FIXTURES / "bundle_v2" / "model.mindir")


def test_the_bundle_ranks_as_it_did_and_its_claims_are_points(explainer):
    answers = explainer.recommend("u1", 3) + explainer.explain_many(STORED[3:])
    assert [one["item"] for one in answers] == [one["item"] for one in STORED]
    assert [one["rating"] for one in answers] == pytest.approx([one["rating"] for one in STORED], abs=1e-3)
    said = [one for one in STORED if one["text"]]
    assert said
    for old in said:
        points = explainer._answerer.model.evidence.points(old["item"])
        assert max(one.support for one in points if one.feature == old["feature"]) >= old["support"]
        assert explainer.explain("u1", old["item"], old["feature"])["evidence"]


def test_a_bundle_that_is_opened_without_quotes_gives_none(explainer):
    plain = Explainer.load(FIXTURES / "bundle_v2" / "model.mindir", quotes=False)
    plain._answerer.run_graph = explainer._answerer.run_graph  # the same graph, which is warm already
    answers = plain.recommend("u1", 3) + plain.describe(STORED[0]["item"])["pros"]
    assert any(one["text"] for one in answers) and not any(one["evidence"] for one in answers)


def test_the_run_opens_whole(tmp_path):
    run = open_run(shutil.copytree(FIXTURES / "run_v2", tmp_path / "run"), make_config())
    assert run.load_model().writes and set(run.load_data().claims["polarity"]) >= {1, -1}
    assert run.config.output_words == 0
    assert new_run(tmp_path, run.config, run.catalog, run.load_data()).id == run.id
    assert run.load_ranker().items == len(run.catalog.items)
