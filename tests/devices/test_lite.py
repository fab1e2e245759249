"""What is exported, less NETE's and PETER's defaults, whose bundles test_train_eval_export.py looks at."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from lite import input_names, unknown_to_lite
from mindspore import nn, ops
from tiny import build_catalog, make_config, start, tiny_config, tiny_data

from fairtell.debiasing.confounders import make_model
from fairtell.models.backbones import BACKBONES, RATING_MODELS
from fairtell.models.decoding import Generator
from fairtell.serving.export import signature, write_graph
from fairtell.serving.loading import dynamic_inputs

# A search and a backbone share no operator, so one backbone stands for all under beam search.
# The released preset rates with the backbone's own head, and a rater's graph is a part of this one.
MODELS = {
    "nete": {"config_path": "released"},
    "peter": {"config_path": "released", "decoding": "beam"},
    "nrt": {"config_path": "released"},
    "att2seq": {"config_path": "released"},
    "mf": {},
    "svdpp": {},
}


@pytest.fixture
def exported(tmp_path):
    start(make_config())

    def export(cell, run):
        write_graph(run, cell, dynamic_inputs(run), tmp_path / "model.mindir")
        return (tmp_path / "model.mindir").read_bytes()

    return export


@pytest.mark.parametrize("name", [*BACKBONES, *RATING_MODELS])
def test_lite_knows_every_operator_and_the_inputs_have_the_signatures_names(exported, name):
    rules = {"seq_max_len": 2, "min_words": 1, "force_feature": True, "ban_repeats": True}
    config = tiny_config(model=name, **rules, **MODELS[name])
    catalog = replace(
        build_catalog(tiny_data(), config), attributes={"group": ["a"]} if name == "nrt" else {}
    )
    run = SimpleNamespace(config=config, catalog=catalog)
    content = exported(Generator(make_model(config, catalog), config, catalog), run)
    assert not unknown_to_lite(content)
    assert input_names(content) == [given["name"] for given in signature(run)["inputs"]]


class Foreign(nn.Cell):
    def construct(self, user, item, feature):
        return ops.gather(user, item, 0) == 1


def test_an_operator_that_lite_lacks_is_noticed(exported):
    run = SimpleNamespace(catalog=SimpleNamespace(attributes={}))
    assert unknown_to_lite(exported(Foreign(), run)) == {"EqScalar"}
