"""A run of format 4, and the bundle of format 3 that was exported from it. Never regenerate them."""

import json
import shutil

import pytest
from tiny import FIXTURES

from fairtell import Explainer

STORED = json.loads((FIXTURES / "bundle_v3" / "answers.json").read_text())


@pytest.mark.parametrize("name", ["bundle_v3/model.mindir", "run_v4"])
def test_it_answers_as_it_did(name, tmp_path, stored_rater):
    folder = name.split("/")[0]
    shutil.copytree(FIXTURES / folder, tmp_path / folder)
    explainer = Explainer.load(tmp_path / name)
    assert explainer._answerer.model.evidence.chooser
    for answer, stored in zip(explainer.recommend("u1", 3), STORED["recommend"], strict=True):
        numbers = {key: pytest.approx(stored[key], abs=1e-3) for key in ("rating", "score")}
        assert not answer["because"] or not any(answer["because"].pop("names"))
        assert {key: answer[key] for key in stored} == stored | numbers
    assert explainer.describe("hotel0", 2).items() >= STORED["describe"].items()
