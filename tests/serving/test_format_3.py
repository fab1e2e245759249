"""The run that the third format's release wrote. Never regenerate it."""

import json
import shutil
from dataclasses import replace

import pytest
from tiny import FIXTURES, eager

from fairtell.config import make_config
from fairtell.data.encoding import encode
from fairtell.models.inference import HeldOut, perplexity
from fairtell.storage.runs import open_run


def test_the_run_opens_whole_and_scores_as_it_did(tmp_path):
    run = open_run(shutil.copytree(FIXTURES / "run_v3", tmp_path / "run"), make_config())
    model, data = run.load_model(), run.load_data()
    assert run.config.output_words == 20 and not model.backbone.words.lists_all
    assert run.load_ranker().items == len(run.catalog.items)
    examples = encode(data.valid, run.catalog, run.config.seq_max_len)
    held_out = HeldOut(model, examples, run.catalog, replace(run.config, batch_size=len(data.valid)))
    with eager():
        losses = held_out()[1]
    last = json.loads((run.folder / "history.jsonl").read_text().splitlines()[-1])
    assert perplexity(losses, held_out.lengths) == pytest.approx(last["valid"]["perplexity"], rel=1e-3)
