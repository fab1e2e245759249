import json
import pickle
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairtell import FairtellError
from fairtell.cli import main
from fairtell.config import make_config
from fairtell.evaluation.scoring import read_generated, read_output, run_score
from fairtell.storage.runs import read_run

VECTORS = json.loads((Path(__file__).parents[1] / "fixtures/metric_vectors.json").read_text())
CASE = next(case for case in VECTORS if case["name"] == "some_empty")


def layout(pairs):
    return "".join(f"{reference}\n{sentence}\n\n" for reference, sentence in pairs)


TEXT = layout(zip(CASE["references"], CASE["generated"], strict=True))


@pytest.fixture
def score(tmp_path, capsys):
    def run(text, features=None, encoding="utf-8"):
        paths = {}
        for key, content in {"input_path": text, "features_path": features}.items():
            if content is not None:
                (tmp_path / key).write_bytes(content.encode(encoding))
                paths[key] = str(tmp_path / key)
        run_score(make_config(**paths))
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TEXT, "utf-8"),
        (TEXT.replace("\n", " \r\n"), "utf-16"),
        (TEXT.rstrip(), "utf-8-sig"),
        (f"\n{TEXT}\n\n", "utf-8"),
    ],
    ids=["plain", "windows", "no-last-line-end", "spare-blank-lines"],
)
def test_a_file_gets_the_authors_values(score, text, encoding):
    scores = score(text, "\n".join(CASE["features"]), encoding)
    assert {key: scores[key] for key in CASE["expected"]} == pytest.approx(CASE["expected"], abs=1e-5)


def test_an_accent_matches_however_it_was_saved(score):
    scores = score(layout([("the café", "the cafe\u0301")]), "café")
    assert (scores["bleu_1"], scores["fmr"]) == (100, 1)


@pytest.mark.parametrize(("feature", "fmr"), [("cafe\u0301", 1), ("", None)])
def test_a_tables_features_match_too_and_blank_ones_score_nothing(tmp_path, capsys, feature, fmr):
    (tmp_path / "out.csv").write_text(f"feature,reference,generated\n{feature},the café,a café\n", "utf-8")
    assert main(["score", str(tmp_path / "out.csv")]) == 0
    assert json.loads(capsys.readouterr().out).get("fmr") == fmr


def test_features_are_optional(score):
    scores = score(TEXT)
    assert scores["usr"] == 0.75 and "fmr" not in scores


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.text('aé#",', min_size=1), st.text('aé#",')), min_size=1, max_size=5))
def test_what_is_written_is_read_back(tmp_path_factory, pairs):
    path = tmp_path_factory.getbasetemp() / "generated.txt"
    path.write_text(layout(pairs), encoding="utf-8")
    assert read_generated(path) == pairs


@pytest.mark.parametrize(
    ("text", "features", "message"),
    [
        (None, None, "name the file"),
        ("\n\n", None, "no examples"),
        ("a\nb\n\nc\nd\ne\n\n", None, "line 6: expected a blank line"),
        ("a\nb\n\nc\n", None, "ends after the reference on line 4"),
        ("a\nb\n\n\nno reference\n\n", None, "ends after the reference on line 5"),
        (TEXT, "bed\nlobby\n", "has 2 features but .* has 4 examples"),
    ],
)
def test_bad_files_are_named(score, text, features, message):
    with pytest.raises(FairtellError, match=message):
        score(text, features)


def test_a_line_break_in_a_cell_is_a_space_and_a_reference_is_needed(tmp_path, capsys):
    path = tmp_path / "out.csv"
    path.write_text('reference,generated\n"the pool\nwas\twarm",the pool was warm\n')
    assert main(["score", str(path)]) == 0
    assert json.loads(capsys.readouterr().out)["bleu_4"] == pytest.approx(100)
    path.write_text("reference,generated\nwarm pool,warm pool\n,cold pool\n")
    assert main(["score", str(path)]) != 0
    assert "row 3: the reference is empty" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["list.txt", "reviews.pickle"])
def test_fcr_and_div_count_every_listed_feature(tmp_path, capsys, name):
    generated = ["the pool and the bar", "a bar by the pool", "the bar", "rooms"]
    (tmp_path / "generated.txt").write_text(layout(("the pool", line) for line in generated))
    listed = ["pool", "bar", "room", "gym", "view", "pool"]
    reviews = [{"user": f, "item": "i", "rating": 3, "template": (f, "", f"a {f}", 1)} for f in listed]
    (tmp_path / name).write_bytes(pickle.dumps(reviews) if "pickle" in name else "\n".join(listed).encode())
    assert main(["score", str(tmp_path / "generated.txt"), "--feature_list_path", str(tmp_path / name)]) == 0
    scores = json.loads(capsys.readouterr().out)
    # Two of five features are named, and the six pairs of rows share 2 + 1 + 1.
    assert (scores["fcr"], scores["div"]) == pytest.approx((2 / 5, 4 / 6)) and "fmr" not in scores


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("generated.txt --feature_list_path empty.txt", "holds no features"),
        ("generated.txt --bertscore_model roberta-large", "needs the bertscore extra"),
        ("ratings.csv --bertscore_model roberta-large", "needs the columns reference and generated"),
        ("ratings.csv --features_path empty.txt", "needs the columns reference and generated"),
        ("generated.txt --nli_model some-model", "Add --ckpt or --dataset_path"),
        ("generated.txt --ckpt run", "needs the columns user, item and sentence"),
        ("served.csv --ckpt run --dataset_path ratings.csv", "Give one of them"),
        ("served.csv --ckpt run --text_column sentense", "needs the columns user, item and sentense"),
    ],
)
def test_a_flag_that_cannot_be_honoured_is_refused(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "bert_score", None)
    files = {"generated.txt": TEXT, "empty.txt": "\n", "ratings.csv": "rating,predicted_rating\n1,2\n"}
    files["served.csv"] = "user,item,sentence\nu,i,warm pool\n"
    for name, text in files.items():
        Path(name).write_text(text)
    assert main(["score", *words.split()]) == 1
    assert message in capsys.readouterr().err


def test_flags_that_mean_one_thing_for_the_table_and_another_for_the_reviews_reach_one(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame({"user": [f"u{n // 4}" for n in range(60)], "item": [*"abcd"] * 15, "rating": 5})
    rows["body"] = [f"The pool was lovely on day {n}. The staff were friendly." for n in range(60)]
    rows.to_csv("reviews.csv", index=False)
    table = rows[:2].assign(reference="the sauna was hot", generated=["the sauna was hot", "the bar was hot"])
    table.to_csv("theirs.csv", index=False)
    Path("features.txt").write_text("sauna\nsauna\n")  # as a list of features, no review would be left
    words = "theirs.csv --dataset_path reviews.csv --features_path features.txt --text_column body"
    assert main(["score", *words.split()]) == 0, capsys.readouterr().err
    scores = json.loads(capsys.readouterr().out)
    assert scores["fmr"] == 0.5
    assert scores["served"]["supported"] == 0  # the reviewers' own text, in `body`, would be supported


OURS = pd.DataFrame({"user": [*"aab"], "item": [*"xxy"], "reference": ["a <unk> bar", "a bar", "no gym"]})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("generated.txt", layout([("a tiki bar", 1), ("a bar", 2), ("no <unk> at all", 3)])),
        ("spare.txt", layout([("a tiki bar", 1), ("a bar too", 0), ("a bar", 2), ("no gym", 3)])),
        ("ids.csv", "Item ID,User,Generated\ny,b,3\nx,a,1\nz,c,0\nx,a,2\n"),
    ],
)
def test_another_systems_rows_are_matched_to_ours(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_output(tmp_path / name, OURS).to_dict("list") == {"generated": ["1", "2", "3"]}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("order.txt", layout([("a tiki bar", 1), ("no gym", 3), ("a bar", 2)]), "reference 3, 'no gym'"),
        ("short.csv", "user,item,generated\na,x,1\nb,y,3\n", "lacks a row for user a and item x"),
        (
            "two.csv",
            "user,item,generated\na,x,1\na,x,2\nb,y,3\nb,y,4\n",
            "more rows than the runs for user b",
        ),
        ("no_ids.csv", "model,generated\na,1\n", "needs the columns user and item"),
        ("no_output.csv", "user,item,rating\na,x,1\n", "nothing to compare"),
        (
            "nan.csv",
            "user,item,predicted_rating\na,x,nan\na,x,1\n",
            "row 2: predicted_rating is not a number",
        ),
    ],
)
def test_rows_that_cannot_be_matched_are_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(FairtellError, match=message):
        read_output(tmp_path / name, OURS)


def test_the_reviewers_sentence_in_a_copy_of_the_test_rows_is_no_output(tmp_path):
    rows = pd.read_csv(Path(__file__).parents[1] / "fixtures/prepared_v3/test.csv", dtype=str)
    rows.assign(predicted_rating=4, age=[f"{n % 2} to 9" for n in rows.index]).to_csv(
        tmp_path / "mean.csv", index=False
    )
    assert [*read_output(tmp_path / "mean.csv", rows)] == ["predicted_rating"]


@pytest.mark.parametrize("added", [{"prediction": "the thing is bad"}, {}])
def test_the_references_never_pass_for_a_systems_output(tmp_path, added):
    rows = pd.read_csv(Path(__file__).parents[1] / "fixtures/prepared_v3/test.csv", dtype=str)
    rows.assign(**added).to_csv(tmp_path / "theirs.csv", index=False)
    with pytest.raises(FairtellError, match="'generated'"):
        read_output(tmp_path / "theirs.csv", rows.assign(reference=rows["sentence"]))


def test_prose_is_scored_as_the_references_tokens(tmp_path, capsys):
    rows = {
        "reference": ["the bar isn't open", "no gym , no pool"],
        "generated": ["The bar isn’t open.", "No gym, no pool!"],
    }
    pd.DataFrame(rows).to_csv(tmp_path / "prose.csv", index=False)
    assert main(["score", str(tmp_path / "prose.csv")]) == 0
    assert json.loads(capsys.readouterr().out)["bleu_4"] == pytest.approx(100)


@pytest.mark.parametrize("title", ["text", "sentence", "explanation"])
def test_the_reviewers_text_beside_generated_is_not_what_is_judged(tmp_path, capsys, title):
    rows = pd.DataFrame({"user": [f"u{n // 4}" for n in range(60)], "item": [*"abcd"] * 15, "rating": 5})
    rows.assign(text=[f"The pool was lovely. Day {n}." for n in range(60)]).to_csv(
        log := tmp_path / "log.csv", index=False
    )
    theirs = rows[:2].assign(**{title: "the pool was lovely"}, generated="the sauna was hot")
    theirs.to_csv(tmp_path / "theirs.csv", index=False)
    assert main(["score", str(tmp_path / "theirs.csv"), "--dataset_path", str(log)]) == 0
    assert json.loads(capsys.readouterr().out)["served"]["supported"] == 0


def test_a_run_gives_fcr_all_of_its_features(tmp_path, capsys):
    run = read_run(Path(__file__).parents[1] / "fixtures/run_v3")
    rows = run.load_data().test[:1]
    rows[["user", "item"]].assign(
        feature=rows["mention"], reference=rows["sentence"], generated=rows["mention"]
    ).to_csv(tmp_path / "one.csv", index=False)
    assert main(["score", str(tmp_path / "one.csv"), "--ckpt", str(run.folder)]) == 0
    assert json.loads(capsys.readouterr().out)["fcr"] == pytest.approx(1 / len(run.catalog.features))


def test_output_is_not_cut_into_tokens_that_the_references_lack(tmp_path, capsys):
    said = "it's a well-made hotel, really"
    (tmp_path / "generated.txt").write_text(layout([(said, said.capitalize())]))
    assert main(["score", str(tmp_path / "generated.txt")]) == 0
    assert json.loads(capsys.readouterr().out)["bleu_4"] == pytest.approx(100)


def test_a_table_may_say_what_each_sentence_is_about(tmp_path, capsys):
    folder = Path(__file__).parents[1] / "fixtures/run_v3"
    rows = (
        read_run(folder)
        .load_data()
        .test[["user", "item", "mention"]]
        .rename(columns={"mention": "served_feature"})
    )
    found = []
    for table in (rows, rows.drop(columns="served_feature")):
        table.assign(served="we loved it").to_csv(tmp_path / "theirs.csv", index=False)
        assert main(["score", str(tmp_path / "theirs.csv"), "--ckpt", str(folder)]) == 0
        found.append(json.loads(capsys.readouterr().out)["served"]["relevant"])
    assert found == [1, 0]
