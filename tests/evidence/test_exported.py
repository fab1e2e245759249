"""One reviewer's word stays out of a bundle, however everyday it is. Through `train` and `export`."""

import json

import pandas as pd
from tiny import eager, flags, tiny_but

from fairtell.cli import main
from fairtell.evidence.sayings import Sayings


def test_a_rare_word_is_no_feature_no_word_and_no_point(tmp_path):
    common = "The pool was lovely.", "The staff were friendly.", "The bed was hard."
    rows = [(f"u{user}", f"i{item}", 5 - item, common[item]) for user in range(8) for item in range(3)]
    rows += [("ann", f"i{item}", 5, "The alcoholic is lovely.") for item in range(3)]
    log = pd.DataFrame(rows, columns=["user", "item", "rating", "text"])
    log.assign(split=["valid", "test"] * 3 + ["train"] * (len(log) - 6)).to_csv(
        tmp_path / "log.csv", index=False
    )
    run, quick = tmp_path / "run", {"model": "nrt", "debias": "none", "epochs": 1, "logged_rows": 0}
    with eager():
        settings = flags(**tiny_but("sample_reviews") | quick | {"batch_size": 64}, output_path=run)
        assert main(["train", str(tmp_path / "log.csv"), *settings]) == 0
    assert "alcoholic" in json.loads((run / "catalog.json").read_text())["features"]
    assert main(["export", str(run), "--quotes", "false"]) == 0
    stored = json.loads((run / "model.json").read_text())
    stored["sayings"] = Sayings.from_json(stored["sayings"]).said
    holding = {word: {key for key in stored if word in str(stored[key])} for word in ("alcoholic", "staff")}
    assert not holding["alcoholic"] and holding["staff"] >= {"words", "features", "evidence", "sayings"}
