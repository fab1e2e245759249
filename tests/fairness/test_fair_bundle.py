import json

import pytest

from fairtell import Explainer
from fairtell.cli import main
from fairtell.data.prepared import load_prepared


@pytest.fixture(scope="module")
def bundle(coffee_run, tmp_path_factory):
    """Of the pre-trained weights, whose sentences still show which value they were given."""
    path = tmp_path_factory.mktemp("bundle") / "model.mindir"
    assert main(["export", "--ckpt", str(coffee_run / "pretrained.ckpt"), "--file_name", str(path)]) == 0
    return path


def test_a_request_brings_its_attribute_or_goes_without(bundle):
    explainer = Explainer.load(bundle)
    answers = {value: explainer.recommend("u1", 2, {"group": value}) for value in ("a", "b", None)}
    assert [answers[value][0]["explanation"] for value in "ab"] == ["fine", "very good"]  # as planted
    assert answers[None] == explainer.recommend("u1", 2)
    first = answers["b"][0]
    alone = explainer.explain("u1", first["item"], attribute="group=b")
    assert alone == first | {"rating": pytest.approx(first["rating"], abs=2e-4), "score": None}


def test_the_bundle_names_the_values_and_not_who_has_them(bundle, coffee_run):
    stored = json.loads(bundle.with_suffix(".json").read_text())
    assert stored.pop("attributes") == {"group": ["a", "b"], "style": ["<b>", "inn", "spa"]}
    assert not any(value in json.dumps(stored) for value in ('"b"', '"<b>"', '"inn"', "group", "style"))
    in_the_file = load_prepared(coffee_run / "data").train["user"].unique().tolist()
    assert stored["users"] == sorted(in_the_file) != in_the_file
