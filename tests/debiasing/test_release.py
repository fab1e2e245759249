"""The released preset against values from the authors' PyTorch model (see the fixture's "about")."""

import json
import re
from types import SimpleNamespace

import mindspore
import numpy as np
import pytest
from mindspore import Tensor
from tiny import FIXTURES, eager

from fairtell.config import make_config
from fairtell.data.batches import pack_sentences, packed_text, to_tensors
from fairtell.data.catalog import SPECIAL_WORDS, Catalog
from fairtell.debiasing.confounders import make_model
from fairtell.debiasing.game import Game
from fairtell.debiasing.objective import HELD_FIXED
from fairtell.debiasing.weights import Weights
from fairtell.devices.runtime import start
from fairtell.models.decoding import Generator
from fairtell.models.inference import call
from fairtell.storage import checkpoint

VECTORS = json.loads((FIXTURES / "release_vectors.json").read_text())
EXPECTED = VECTORS["expected"]
OUR_NAMES = [
    (r"^g(\d)", r"z\1.g"),
    (r"^head(\d)", r"z\1.head"),
    (r"^embedding\.word", "backbone.words.embedding"),
    (r"^embedding\.sentiment", "backbone.tones"),
    (r"^embedding\.(user|item)", r"backbone.\1s"),
    (r"^vocabulary\.weight", "backbone.words.output"),
    (r"^vocabulary\.bias", "backbone.words.bias"),
    (r"(weight|bias)_ih", r"input.\1"),
    (r"(weight|bias)_hh", r"state.\1"),
    (r"^rating\.in", "rating.first"),
    (r"^(word_gru|feature_gru|gate|first_state|rating)", r"backbone.\1"),
]


def our_name(name):
    for pattern, replacement in OUR_NAMES:
        name = re.sub(pattern, replacement, name)
    return name


def assert_close(actual, expected, name=""):
    """1e-3 relative; an entry near zero is held to 1e-4 of the largest, as the CPU tanh is approximate."""
    actual = actual.asnumpy() if isinstance(actual, Tensor) else actual
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4 * np.abs(expected).max(), err_msg=name)


@pytest.fixture(scope="module")
def release():
    settings, given = dict(VECTORS["settings"]), VECTORS["batch"]
    users, items, words, features = (
        [str(n) for n in range(settings.pop(key))] for key in ("users", "items", "words", "features")
    )
    # The authors' values have no dropout, and their min loss leaves out the treatment term.
    config = start(make_config(config_path="released", dropout_prob=0, treat_reg=0, **settings))
    catalog = Catalog([*SPECIAL_WORDS, *words[4:]], users, items, features, {}, {}, -9, 9, 3, 1, 3, True)
    ids = {"user": "user", "item": "item", "feature": "feature_index", "feature_word": "feature_word"}
    numbers = {"rating": "rating", "user_count": "user_count"}
    numbers |= {name: f"initial_{name}" for name in ("item_propensity", "feature_propensity")}
    batch = {ours: np.array(given[theirs], np.int32) for ours, theirs in ids.items()}
    batch |= {ours: np.array(given[theirs], np.float32) for ours, theirs in numbers.items()}
    batch |= {name: np.ones(6, np.float32) for name in ("present", "share")}
    batch |= {
        "shown_user": batch["user"],
        "shown_item": batch["item"],
        "shown_feature": batch["feature_word"],
    }
    widths = (6,) * 16
    batch |= pack_sentences(np.array(given["tokens"], np.int32), batch["feature_word"], catalog, widths)
    batch |= {"noise": np.zeros((6, 3), np.int32), "word_noise": np.zeros(96, np.int32)}

    game = Game(make_model(config, catalog), config, catalog, Weights(config, catalog, batch), widths)
    parameters = game.model.named_weights() | {p.name: p for p in game.adversary.get_parameters()}
    weights = {our_name(name): np.array(values) for name, values in VECTORS["weights"].items()}
    for name in ("backbone.users", "backbone.items"):  # our last row is for the unknown
        weights[name] = np.pad(weights[name], ((0, 1), (0, 0)))
    assert set(weights) == set(parameters)
    checkpoint.restore(parameters, weights, FIXTURES)

    tensors = to_tensors(batch)
    (loss, report), gradients = mindspore.jit(game.min_step.differentiate)(tensors)
    report = dict(zip(game.min_step.reports, report, strict=True))
    passed = mindspore.mutable({name: report[name] for name in HELD_FIXED})
    return SimpleNamespace(
        game=game,
        config=config,
        catalog=catalog,
        arrays=batch,
        batch=tensors,
        widths=widths,
        min_loss=loss,
        report=report,
        passed=passed,
        min_gradients={p.name: g.asnumpy() for p, g in zip(game.min_step.weights, gradients, strict=True)},
    )


def test_ratings_and_greedy_tokens(release):
    generator = Generator(release.game.model, release.config, release.catalog)
    ratings, tokens = call(generator, [release.arrays[name] for name in ("user", "item", "feature_word")])
    assert_close(ratings, EXPECTED["rating"])
    assert tokens.tolist() == EXPECTED["greedy_tokens"]


def test_propensities_and_weights(release):
    propensities = release.game.adversary(
        release.batch, mindspore.mutable(tuple(release.passed[z] for z in ("z1", "z2", "z3")))
    )
    for actual, name in zip(propensities, ("p_item_1", "p_item_2", "p_feature"), strict=True):
        assert_close(actual, EXPECTED[name], name)
    for name in ("rating_weight", "text_weight"):
        assert_close(release.report[name], EXPECTED[name], name)


def test_min_losses_and_gradients(release):
    for name in ("rating_loss", "text_loss"):
        assert_close(release.report[name], EXPECTED[name], name)
    assert_close(release.min_loss, EXPECTED["min_loss"])
    for name, expected in EXPECTED["min_gradients"].items():
        assert_close(release.min_gradients[our_name(name)][: len(expected)], expected, name)


def test_max_loss_and_gradients(release):
    step = release.game.max_step
    (loss, (penalty,)), gradients = mindspore.jit(step.differentiate)(release.batch, release.passed)
    assert_close(loss, EXPECTED["max_loss"])
    assert_close(penalty, EXPECTED["penalty"])
    for parameter, gradient in zip(step.weights, gradients, strict=True):
        assert_close(gradient, EXPECTED["max_gradients"][parameter.name], parameter.name)


def test_token_losses_and_heads(release):
    model, batch = release.game.model, release.batch
    with eager():
        pair = model.rating_pair(batch["user"], batch["item"])
        tone = model.tone(model.rate(pair, None))
        prompt = model.prompt(batch["user"], batch["item"], batch["feature_word"], tone, None, None)
        token_losses, _ = model.backbone.token_losses(prompt, packed_text(batch, None), release.widths)
        ids = (prompt["user"], prompt["item"])
        given = ((model.z1, ids[:1]), (model.z2, ids[:1]), (model.z3, ids))
        heads = [z.head((*known, z(prompt)), None) for z, known in given]
        assert tone.asnumpy().tolist() == EXPECTED["sentiment"]
        assert_close(token_losses, EXPECTED["token_nll"])
        for number, logits in enumerate(heads, 1):
            assert_close(mindspore.ops.softmax(logits), EXPECTED[f"head{number}"], f"head{number}")


def test_treatment_loss_is_one_softmax_at_each_rows_own_target(release):
    """The release applies softmax twice, and marks every feature of the batch in each row's target."""
    rows, batch = np.arange(6), release.arrays
    targets = {"head1": batch["item"], "head2": batch["item"], "head3": batch["feature_word"]}
    expected = sum(-np.log(np.array(EXPECTED[head])[rows, target]).mean() for head, target in targets.items())
    assert_close(release.report["treatment_loss"], expected)
