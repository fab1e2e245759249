import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from tiny import FIXTURES, ROOT, command, eager, tiny_config, tiny_data

from fairtell import Explainer, FairtellError
from fairtell.data.catalog import EOS, UNK, build_catalog
from fairtell.evidence.habits import learn_habits
from fairtell.serving.answers import Answerer
from fairtell.serving.schema import Query

TRAIN = pd.read_csv(FIXTURES / "run_v1/data/train.csv")
PAIRS = TRAIN[["user", "item", "feature"]].iloc[::29].head(7)


def close_to(answers):
    return [one | {key: pytest.approx(one[key], abs=2e-4) for key in ("rating", "score")} for one in answers]


def untrained(**settings):
    """Use it under `eager`."""
    from fairtell.models.decoding import Generator
    from fairtell.models.recommender import Recommender
    from fairtell.serving.bundle import Bundle

    config, data = tiny_config(**settings), tiny_data()
    catalog = build_catalog(data, config)
    model = Recommender(config, catalog)
    parts = Generator(model, config, catalog), catalog, learn_habits(data.train, catalog)
    return Answerer(Bundle(*parts, writes=model.writes), config.batch_size)


def recording(answerer):
    calls, run_graph = [], answerer.run_graph
    answerer.run_graph = lambda inputs: calls.append(inputs) or run_graph(inputs)
    return calls


def test_a_checkpoint_and_its_bundle_answer_alike_singly_and_in_a_batch(explainer, tmp_path, stored_rater):
    run = Explainer.load(shutil.copytree(FIXTURES / "run_v1", tmp_path / "run") / "best.ckpt")
    singly = [explainer.explain(**row) for row in PAIRS.to_dict("records")]
    assert len({answer["rating"] for answer in singly}) > 3 and all(a["explanation"] for a in singly)
    assert explainer.explain_many(PAIRS) == close_to(singly)
    unranked = {"score": None, "because": None}  # only the run gains a ranker
    assert [answer | unranked for answer in run.explain_many(PAIRS)] == close_to(singly)
    listed = [answer | unranked for answer in run.recommend("u1", 2)]
    assert (
        listed == close_to([explainer.explain("u1", answer["item"]) for answer in listed])
        and len(listed) == 2
    )
    assert explainer.explain_many([]) == []


def test_two_explainers_may_start_on_two_threads_at_once(explainer):
    others = [Explainer.load(FIXTURES / "bundle_v1" / "model.mindir") for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(lambda other: other.explain_many(PAIRS), others))
    assert answers == [close_to(explainer.explain_many(PAIRS))] * 2


def test_recommend_gives_the_best_of_the_unreviewed_items(explainer):
    unreviewed = sorted(set(TRAIN["item"]) - set(TRAIN["item"][TRAIN["user"] == "u1"]))
    rated = explainer.explain_many({"user": "u1", "item": item} for item in unreviewed)
    best = sorted((answer["rating"] for answer in rated), reverse=True)[:3]
    assert [answer["rating"] for answer in explainer.recommend("u1", 3)] == pytest.approx(best, abs=2e-4)
    assert sorted(answer["item"] for answer in explainer.recommend("u1", 1000)) == unreviewed
    assert explainer.recommend("stranger", 1)[0]["unknown"] == ["user"]


@pytest.mark.parametrize(
    ("question", "feature", "unknown"),
    [
        (("u1", "hotel2", " ROOMS "), "room", []),
        (("u1", "hotel2", "Helipad"), "helipad", ["feature"]),
        (("u1", "hotel2", "<eos>"), "eos", ["feature"]),
        (("U1", "hotel2", "room"), "room", ["user"]),
        (("007", 7), TRAIN["feature"].mode()[0], ["user", "item"]),
    ],
)
def test_what_is_unknown_is_flagged(explainer, question, feature, unknown):
    answer = explainer.explain(*question)
    assert (answer["user"], answer["item"]) == (question[0], str(question[1]))
    assert (answer["feature"], answer["unknown"], answer["cold_start"]) == (feature, unknown, bool(unknown))
    assert 1 <= answer["rating"] <= 5 and "<" not in answer["explanation"]


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda e: e.explain("", "hotel2"), "user is missing"),
        (lambda e: e.explain("u1", ["hotel2"]), "item must be text"),
        (lambda e: e.explain("u1", "hotel2", attribute="a"), "this model reads none"),
        (lambda e: e.explain_many([{"user": "u1", "item": "x"}, {"user": "u1"}]), "row 1: item is missing"),
        (lambda e: e.recommend("u1", 0), "k must be"),
        (lambda e: e.load("nowhere"), "nowhere does not exist"),
        (lambda e: e.load("nowhere.mindir"), "A bundle is the pair"),
    ],
)
def test_bad_input_is_named(explainer, use, message):
    with pytest.raises(FairtellError, match=message):
        use(explainer)


def test_a_fair_model_takes_its_attribute_and_an_unknown_feature_is_copied():
    with eager():
        answerer = untrained(fairness="attribute", attribute="group", force_feature=True)
        calls = recording(answerer)
        forms = ["b", "B", "group=b", {"Group": "b"}, "a", None, "martian"]
        rows = [{"user": "u1", "item": "hotel2", "feature": "helipad", "attribute": form} for form in forms]
        answers = Explainer(answerer).explain_many([*rows, {**rows[5], "Group": "b"}])
        assert calls[0][3][:, 0].tolist() == [1, 1, 1, 1, 0, 2, 2, 1]
        assert ["attribute" in answer["unknown"] for answer in answers] == [False] * 6 + [True, False]
        assert all("helipad" in answer["explanation"] for answer in answers) and (calls[0][2] == UNK).all()
        assert (
            len(answerer.recommend(Query(user="u1", k=2, attribute="b"))) == 2 and (calls[-1][3] == 1).all()
        )
        with pytest.raises(FairtellError, match=r"no part 'age'.*group"):
            Explainer(answerer).explain("u1", "hotel2", attribute={"age": 3})


@pytest.mark.parametrize(("model", "sizes"), [("mf", {512}), ("nrt", {1, 2, 4, 8, 12})])
def test_batches_take_few_sizes_and_a_rating_model_gives_ratings_alone(model, sizes):
    with eager():
        answerer = untrained(model=model, batch_size=12)
        question = answerer.reader.question("u1", "hotel2", "helipad")
        (answer,) = answerer.explain([question])
    said = answer["explanation"], answer["feature"], answer["cold_start"]
    assert (said == ("", "", False)) == (model == "mf") and np.isfinite(answer["rating"])
    answerer.run_graph = lambda inputs: (np.ones(len(inputs[0])), np.full((len(inputs[2]), 1), EOS))
    calls = recording(answerer)
    assert [len(answerer.explain([question] * count)) for count in range(1, 15)] == [*range(1, 15)]
    assert {len(inputs[0]) for inputs in calls} == sizes


def test_the_client_in_the_manual_needs_mindspore_alone(explainer, bundle):
    manual = (ROOT / "docs/serving.md").read_text(encoding="utf-8")
    (client,) = [code for code in re.findall(r"```python\n(.*?)```", manual, re.S) if "GraphCell" in code]
    assert len([line for line in client.splitlines() if line]) <= 10 and "fairtell" not in client
    done = subprocess.run(
        [sys.executable, "-I", "-c", client], cwd=bundle.parent, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    expected = explainer.explain("u12", "hotel2", "breakfast")
    assert done.stdout == f"{expected['rating']:.1f} {expected['explanation']}\n"
    signature = json.loads(bundle.with_suffix(".json").read_text())["signature"]
    assert all(f"| `{entry['name']}` |" in manual for entry in signature["inputs"] + signature["outputs"])


FORKING = """
import multiprocessing, sys, fairtell
explainer = fairtell.Explainer.load(sys.argv[1])
def ask(user):
    return explainer.explain(user, "hotel2")["explanation"]
def in_a_fork(user):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            print(pool.apply_async(ask, [user]).get(120))
        except fairtell.FairtellError as error:
            print(error)
in_a_fork("u1")
in_a_fork("")
print(ask("u1"))
in_a_fork("u1")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_fork_answers_until_the_model_has_run_and_then_says_to_spawn(bundle):
    line = [sys.executable, "-c", FORKING, bundle]
    done = subprocess.run(line, env=command()[1], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    cold, refused, own, warm = done.stdout.splitlines()
    assert cold == own != "" and refused == "user is missing" and '"spawn"' in warm
