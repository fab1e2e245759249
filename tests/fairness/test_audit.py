import json
import shutil

import pytest

from fairtell.cli import main
from fairtell.config import make_config
from fairtell.data.encoding import encode
from fairtell.devices.runtime import start
from fairtell.errors import FairtellError
from fairtell.evaluation.audit import run_audit
from fairtell.evidence import discretion
from fairtell.models.decoding import Generator
from fairtell.models.inference import generate, graph_inputs
from fairtell.storage.runs import open_run
from fairtell.training import run_train


def audited(run, folder, **flags):
    run_audit(make_config(ckpt=run, output_path=folder, audit_samples=2, **flags))
    return json.loads((folder / "fairness.json").read_text()), (folder / "fairness.html").read_text()


def test_a_model_that_reads_its_attributes(coffee_run, tmp_path, capsys, monkeypatch):
    start(make_config())  # this one compiles, as the command does
    monkeypatch.setattr(discretion, "may_show", lambda text, shared: text != "fine")
    found, page = audited(coffee_run / "pretrained.ckpt", tmp_path, quality="sum")
    group, style = found["attributes"].values()
    assert (group["side"], style["side"], found["ind_cf"]) == ("user", "item", group["ind_cf"])
    assert set(style["mean_quality"]) == {"<b>", "inn", "spa", "(missing)"}
    assert style["probe_chance"] == pytest.approx(1 / 3)  # a missing value is none to find
    assert found["ddp"] == pytest.approx(abs(found["mean_quality"]["a"] - found["mean_quality"]["b"]))
    low, high = found["intervals"]["ind_cf"]
    assert 0 < low < found["ind_cf"] < high
    assert found["searched"]["grp_cf"] == found["searched"]["ind_cf"] == pytest.approx(1)  # as planted
    assert found["searched"]["ind_cf_floor"] == 0 < found["ind_cf_floor"]
    shown = found["distribution"]
    mean = sum(q * share for q, share in zip(shown["quality"], shown["shares"]["a"], strict=True))
    assert mean == pytest.approx(found["mean_quality"]["a"])
    assert {one["swapped_to"] != one["group"] for one in style["examples"]} == {True}
    said = {one[key] for one in found["searched"]["examples"] for key in ("sentence", "swapped_sentence")}
    assert said == {"very good", discretion.WITHHELD} and ">fine<" not in page
    assert "Under the swap" in page
    assert found["about"]["checkpoint"] == "pretrained.ckpt"
    assert "<td>&lt;b&gt;</td>" in page
    assert "attribute withheld" in capsys.readouterr().out


def test_a_model_that_reads_none_and_its_greedy_sentences(raw_run, tmp_path, eager):
    found, page = audited(raw_run, tmp_path, attribute="group", batch_size=128)
    assert [found[key] for key in ("ind_cf", "ind_cf_floor", "grp_cf", "withheld")] == [None] * 4
    assert "not applicable" in page
    run = open_run(raw_run, make_config())
    data = run.load_data()
    inputs = graph_inputs(encode(data.test, run.catalog, run.config.seq_max_len), run.config)
    _, tokens = generate(Generator(run.load_model(), run.config, run.catalog), inputs, 32)
    greedy = data.test.assign(sentence=list(map(run.catalog.sentence, tokens, data.test["mention"])))
    for view, rows in (("searched", greedy), ("data", data.train)):
        lengths = rows["sentence"].str.split().str.len().groupby(rows["group"]).mean()
        assert found[view]["mean_quality"] == pytest.approx(lengths.to_dict())
    said = {one["sentence"] for one in found["searched"]["examples"]} - {discretion.WITHHELD}
    assert said and said <= set(greedy["sentence"])


def test_an_audit_needs_an_attribute(raw_run, tmp_path):
    with pytest.raises(FairtellError, match=r"needs --attribute COLUMN\. The run's data has: group"):
        audited(raw_run, tmp_path)


def test_code_named_by_a_run_folder_is_not_run_unasked(coffee_run, tmp_path):
    run = shutil.copytree(coffee_run, tmp_path / "run")
    record = json.loads((run / "run.json").read_text())
    record["config"]["quality"] = "theirs:score"
    (run / "run.json").write_text(json.dumps(record))
    with pytest.raises(FairtellError, match="Give that flag again"):
        audited(run, tmp_path)
    with pytest.raises(FairtellError, match="Give that flag again"):
        run_train(make_config(init_ckpt=run, output_path=tmp_path / "next"))


def test_an_unfinished_run_says_that_it_may_not_be_fair(coffee_run, caplog):
    run = open_run(coffee_run, make_config())
    run.load_model()
    assert not caplog.text
    run.record["finished"] = False
    run.load_model()
    assert "may not be fair yet" in caplog.text


def test_an_unfinished_run_is_not_exported_as_a_fair_one(coffee_run, tmp_path, capsys):
    run = open_run(shutil.copytree(coffee_run, tmp_path / "run"), make_config())
    run.update(finished=False)
    assert main(["export", str(run.folder), "--file_name", str(tmp_path / "model")]) == 1
    assert "may not be fair" in capsys.readouterr().err and not (tmp_path / "model.json").exists()
