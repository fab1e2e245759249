"""A run of format 5, and the bundle of format 4 that was exported from it. Never regenerate them."""

import json
import shutil

import pytest
from tiny import FIXTURES

from fairtell import Explainer
from fairtell.serving.bundle import manifest
from fairtell.serving.loading import bundle_of
from fairtell.storage.runs import read_run

STORED = json.loads((FIXTURES / "bundle_v4" / "answers.json").read_text())


@pytest.mark.parametrize("name", ["bundle_v4/model.mindir", "run_v5"])
def test_it_keeps_its_catalogue_its_sayings_and_what_it_hides(name, tmp_path, stored_rater):
    folder = name.split("/")[0]
    shutil.copytree(FIXTURES / folder, tmp_path / folder)
    explainer = Explainer.load(tmp_path / name)
    wished = explainer.recommend(k=2, query="friendly staff", where={"price": {"min": 0}})
    for answer, stored in zip(
        explainer.recommend("u1", 3) + wished, STORED["recommend"] + STORED["wish"], strict=True
    ):
        numbers = {key: pytest.approx(stored[key], abs=1e-3) for key in ("rating", "score")}
        assert {key: answer[key] for key in stored} == stored | numbers
    assert explainer.describe("hotel0", 2).items() >= STORED["describe"].items()
    listed = [answer["item"] for answer in explainer.recommend(k=999)]
    assert "opening" in listed and "hotel1" not in listed and not explainer.recommend(feature="breakfast")


def test_a_bundle_does_not_tell_the_order_of_the_log_which_may_follow_protected_groups(tmp_path, eager):
    stored = read_run(shutil.copytree(FIXTURES / "run_v5", tmp_path / "run"))
    run = stored.as_served()
    bundle = bundle_of(run, run.load_data(), run.load_model())
    assert stored.catalog.users != sorted(stored.catalog.users)
    parts = manifest(run.weights_path, {}, bundle)
    lists = [part["users"] for part in (parts, *parts.values()) if isinstance(part, dict) and "users" in part]
    assert lists and all([*users] == sorted(users) for users in lists)
