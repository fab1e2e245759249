"""The contract that every backbone keeps, and PETER against a NumPy transformer."""

import numpy as np
import pytest
from mindspore import Tensor, grad
from scipy.special import log_softmax, softmax
from tiny import tiny_game

from fairtell.data.batches import pack_sentences, packed_text, to_tensors
from fairtell.data.catalog import UNK
from fairtell.data.encoding import select
from fairtell.models.backbones import BACKBONES, RATING_MODELS
from fairtell.storage import checkpoint

pytestmark = pytest.mark.usefixtures("eager")


def prompt_for(model, rows):
    user, item, feature = (Tensor(rows[name]) for name in ("user", "item", "feature_word"))
    return model.prompt(user, item, feature, Tensor(rows["tone"]), None, None)


def first_rows(tiny, count=5):
    """A few examples, longest first, with the widths that just hold them."""
    lengths = tiny.batches.lengths
    order = np.argsort(-lengths, kind="stable")[np.linspace(0, len(lengths) - 1, count).astype(int)]
    widths = tuple(int((lengths[order] > position).sum()) for position in range(lengths.max()))
    return select(tiny.batches.examples, order), widths


def taught_losses(tiny, rows, widths):
    text = to_tensors(pack_sentences(rows["tokens"], rows["feature_word"], tiny.catalog, widths))
    return tiny.model.backbone.token_losses(prompt_for(tiny.model, rows), packed_text(text, None), widths)[
        0
    ].asnumpy()


@pytest.mark.parametrize(
    ("name", "preset", "more"),
    [
        *((name, preset, {}) for name in BACKBONES for preset in ("", "released")),
        ("peter", "plain", {"use_feature": False}),
        ("peter", "", {"use_feature": False, "copy_token": False, "debias": "none"}),  # it keeps the tone
    ],
)
def test_stepping_gives_the_losses_of_packed_teaching(name, preset, more):
    tiny = tiny_game(
        model=name, config_path=preset, propensity="frequency", seq_max_len=7, peter_layers=2, **more
    )
    backbone, (rows, widths) = tiny.model.backbone, first_rows(tiny)
    assert widths[-1] < widths[0]
    full = pack_sentences(rows["tokens"], rows["feature_word"], tiny.catalog, (5,) * 8)
    targets, state, stepped = full["targets"].reshape(8, 5), backbone.begin(prompt_for(tiny.model, rows)), []
    weights = backbone.decoding_weights()
    for position in range(8):
        inputs = backbone.words.embed(
            Tensor(rows["tokens"][:, position].copy()), Tensor(rows["feature_word"])
        )
        hidden, state = backbone.advance_with(weights, state, inputs, position)
        assert all(part.shape[0] == 5 for part in state)
        x, table = (part.asnumpy() for part in backbone.words.scorer(hidden))
        stepped.append(-log_softmax(x @ table.T, 1)[range(5), targets[position]])
    np.testing.assert_allclose(
        taught_losses(tiny, rows, widths), np.transpose(stepped) * full["mask"], atol=2e-4
    )


@pytest.mark.parametrize("name", [*BACKBONES, *RATING_MODELS])
def test_every_model_learns_a_batch(name):
    tiny = tiny_game(model=name, config_path="plain", optimizer="adam", seq_max_len=2)
    losses = [float(tiny.game.play(tiny.batch, 0.015, 0)["loss"]) for _ in range(3)]
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < 0.99 * losses[0]


@pytest.mark.parametrize("tied", [True, False])
def test_word_losses_have_the_gradient_of_cross_entropy(tied):
    words = tiny_game(tie_embeddings=tied).model.backbone.words
    rng = np.random.default_rng(0)
    hidden, targets, weights = (
        rng.normal(size=(6, 8)).astype("f"),
        np.arange(6, dtype=np.int32),
        rng.random(6, "f"),
    )
    table = words.table().asnumpy()
    chances = softmax(hidden @ table.T + words.bias.asnumpy(), 1)
    slopes = weights[:, None] * (chances - np.eye(len(table))[targets])

    def loss(x):
        return (words.losses(x, Tensor(targets)) * Tensor(weights)).sum()

    of_hidden, (of_table, of_bias) = grad(loss, 0, [words.table(), words.bias])(Tensor(hidden))
    for actual, expected in (
        (of_hidden, slopes @ table),
        (of_table, slopes.T @ hidden),
        (of_bias, slopes.sum(0)),
    ):
        np.testing.assert_allclose(actual.asnumpy(), expected, atol=1e-5)


def test_a_short_output_layer_still_gives_every_word_a_probability():
    tiny = tiny_game(output_words=5)
    words, names = tiny.model.backbone.words, np.array(tiny.catalog.words)
    assert set(names[words.listed]) == {*names[:9], names[-1]}
    hidden = np.random.default_rng(0).normal(size=(1, 8)).astype("f")
    everything = Tensor(np.arange(len(names), dtype=np.int32))
    chances = np.exp(-words.losses(Tensor(hidden.repeat(len(names), 0)), everything).asnumpy())
    logits = (hidden @ words.table().asnumpy().T + words.bias.asnumpy())[0]
    expected, rare = softmax(logits[words.listed]), np.delete(chances, words.listed)
    assert np.delete(chances[words.listed], UNK) == pytest.approx(np.delete(expected, UNK), rel=1e-3)
    assert chances[UNK] + rare.sum() == pytest.approx(expected[UNK], rel=1e-3)
    assert (np.diff(rare) < 0).all() and chances.sum() == pytest.approx(1, abs=1e-3)
    # The bias starts at the share of each place, so that of <unk> is the rare words' too.
    assert np.exp(words.bias.asnumpy()[words.listed]).sum() == pytest.approx(1, abs=1e-4)


def test_without_a_copy_token_every_word_can_be_written():
    tiny = tiny_game(output_words=5, copy_token=False, grounding="none")
    assert len(tiny.model.backbone.words.listed) == len(tiny.catalog.words)


@pytest.mark.parametrize("use_feature", [True, False])
def test_peter_equals_a_numpy_transformer(use_feature):
    tiny = tiny_game(model="peter", config_path="plain", id_emsize=0, peter_layers=2, use_feature=use_feature)
    length = 7 + use_feature
    w = {
        name.removeprefix("backbone."): x
        for name, x in checkpoint.snapshot(tiny.model.named_weights()).items()
    }
    rows, widths = first_rows(tiny)

    def dense(x, name):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    def norm(x):
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)

    words = np.column_stack([rows["feature_word"]] * use_feature + [rows["tokens"][:, :-1]])
    x = np.concatenate(
        [w["users"][rows["user"], None], w["items"][rows["item"], None], w["words.embedding"][words]], 1
    )
    angles = np.arange(length)[:, None] * np.exp(-np.arange(0, 8, 2) * np.log(1e4) / 8)
    x = x * np.sqrt(8) + np.stack([np.sin(angles), np.cos(angles)], -1).reshape(length, 8)
    sees = np.tril(np.ones((length, length), bool))
    sees[0, 1] = True
    for layer in ("layers.0", "layers.1"):
        q, k, v = np.moveaxis(dense(x, f"{layer}.qkv").reshape(5, -1, 3, 2, 4), 2, 0)
        attention = softmax(np.where(sees, np.einsum("bqhd,bkhd->bhqk", q, k) / 2, -np.inf), -1)
        x = norm(x + dense(np.einsum("bhqk,bkhd->bqhd", attention, v).reshape(5, -1, 8), f"{layer}.merge"))
        x = norm(x + dense(np.maximum(dense(x, f"{layer}.expand"), 0), f"{layer}.contract"))
    scores, targets = log_softmax(x @ w["words.output"].T + w["words.bias"], -1), rows["tokens"][:, 1:]
    text = -np.take_along_axis(scores[:, -5:], targets[..., None], -1)[..., 0] * (targets != 2)
    bag = -(np.take_along_axis(scores[:, 1], targets, -1) * (targets > 2)).sum(1) / (targets > 2).sum(1)
    rating = dense(1 / (1 + np.exp(-dense(x[:, 0], "rating_hidden"))), "rating_out")[:, 0]

    model, packed = tiny.model, pack_sentences(rows["tokens"], rows["feature_word"], tiny.catalog, widths)
    packed = packed_text(to_tensors(packed), None)
    ours, forced = model.backbone.token_losses(prompt_for(model, rows), packed, widths)
    np.testing.assert_allclose(ours.asnumpy(), text, atol=2e-4)
    np.testing.assert_allclose(
        model.backbone.words.bag_losses(forced["summary"], packed).asnumpy(), bag, atol=2e-4
    )
    pair = model.rating_pair(Tensor(rows["user"]), Tensor(rows["item"]))
    np.testing.assert_allclose(model.rate(pair, None).asnumpy(), rating, atol=1e-4)


def test_the_gate_stays_within_its_bounds():
    tiny = tiny_game()
    backbone, (rows, widths) = tiny.model.backbone, first_rows(tiny, 100)
    for layer in (backbone.gate.word, backbone.gate.feature, backbone.gate.out):
        layer.weight.set_data(layer.weight * 1000)
    text = packed_text(
        to_tensors(pack_sentences(rows["tokens"], rows["feature_word"], tiny.catalog, widths)), None
    )
    values = backbone.token_losses(prompt_for(tiny.model, rows), text, widths)[1]["gate"].asnumpy()
    assert (values.min(), values.max()) == pytest.approx((0.1, 0.5), abs=1e-4)
