"""The cells that are written for speed, against NumPy and finite differences."""

import numpy as np
import pytest
from mindspore import Tensor, float32, grad, int32, value_and_grad
from scipy.special import expit, log_softmax
from tiny import tiny_game

from fairtell.data.batches import to_tensors
from fairtell.debiasing.weights import tempered
from fairtell.models.backbones.peter import Norm, ToGrid, TokenLinear
from fairtell.models.layers import lookup, negative_log

pytestmark = pytest.mark.usefixtures("eager")


def finite_differences(function, arrays):
    slopes = [np.zeros_like(array) for array in arrays]
    for array, slope in zip(arrays, slopes, strict=True):
        for at in np.ndindex(array.shape):
            for sign in (1, -1):
                array[at] += sign * 1e-5
                slope[at] += sign * function(*arrays) / 2e-5
                array[at] -= sign * 1e-5
    return slopes


def assert_same_function(ours, derived, arrays, weights=()):
    """In value and in gradient. `derived` takes the arrays, then the weights' values."""
    values = [weight.asnumpy().astype(float) for weight in weights]
    mix = np.random.default_rng(1).normal(size=np.shape(derived(*arrays, *values)))
    inputs, places = [Tensor(array, float32) for array in arrays], tuple(range(len(arrays)))
    value, (of_inputs, of_weights) = value_and_grad(
        lambda *given: (ours(*given) * Tensor(mix, float32)).sum(), places, list(weights)
    )(*inputs)
    assert float(value) == pytest.approx((derived(*arrays, *values) * mix).sum(), abs=1e-3)
    slopes = finite_differences(lambda *given: (derived(*given) * mix).sum(), [*arrays, *values])
    of_inputs = of_inputs if len(arrays) > 1 else (of_inputs,)
    for actual, expected in zip((*of_inputs, *of_weights), slopes, strict=True):
        np.testing.assert_allclose(actual.asnumpy(), expected, atol=2e-3)


def randomised(cells, rng):
    weights = [weight for cell in cells for weight in cell.trainable_params()]
    for weight in weights:
        weight.set_data(Tensor(rng.normal(size=weight.shape), float32))
    return weights


def test_nete_has_the_states_and_gradients_of_its_equations_on_sentences_of_uneven_length():
    nete, widths = tiny_game(rnn_dim=2, gate_max=0.8).model.backbone, (3, 3, 2, 1)
    rng, text = np.random.default_rng(0), {"row": Tensor([0, 1, 2, 0, 1, 2, 0, 1, 0])}
    weights = randomised((nete.word_gru.state, nete.feature_gru.state, nete.gate), rng)

    def derived(state, feature, words, *w):
        def dense(x, layer):
            return x @ w[2 * layer].T + w[2 * layer + 1]

        def gru(projected, state, layer):
            x, h = np.split(projected[: len(state)], 3, 1), np.split(dense(state, layer), 3, 1)
            reset, update = expit(x[0] + h[0]), expit(x[1] + h[1])
            return (1 - update) * np.tanh(x[2] + reset * h[2]) + update * state

        states = []
        for word in np.split(words, np.cumsum(widths)[:-1]):
            by_word, by_feature = gru(word, state[: len(word)], 0), gru(feature, state[: len(word)], 1)
            gate = 0.1 + 0.7 * expit(dense(np.tanh(np.c_[dense(by_word, 2), dense(by_feature, 3)]), 4))
            state = (1 - gate) * by_word + gate * by_feature
            states.append(state)
        return np.concatenate(states)

    def ours(state, feature, words):
        return nete.unroll((state, feature), words, text, widths)["hidden"]

    assert_same_function(
        ours, derived, [rng.normal(size=shape) for shape in ((3, 2), (3, 6), (9, 6))], weights
    )


def test_gradients_return_through_a_token_layer_and_the_grid_to_the_packed_rows():
    """Two heads, and sentences of two rows and of one. The padded cell repeats row 0, and is not read."""
    rng, rows = np.random.default_rng(0), np.array([[0, 2], [1, 0]])
    sources, cells = rows[:, None] * 6 + np.arange(2)[:, None], np.array([[0, 2], [4, 6], [1, 3]])
    scale = TokenLinear(3, 2, rng, 1.0)

    def ours(qkv):
        queries, keys, values = ToGrid()(qkv, Tensor(sources, int32), Tensor(cells, int32))
        return scale(lookup((queries * keys + values).reshape(-1, 3), Tensor(cells.ravel(), int32)))

    def derived(qkv, weight, bias):
        queries, keys, values = qkv.reshape(3, 3, 2, 3).swapaxes(0, 1)
        return (queries * keys + values).reshape(-1, 3) @ weight.T + bias

    assert_same_function(ours, derived, [rng.normal(size=(18, 3))], randomised([scale], rng))


def test_logarithms_and_powers_do_not_depend_on_how_a_kernel_is_split():
    x = np.exp(np.random.default_rng(0).uniform(-30, 30, (100, 3))).astype(np.float32)
    for function, exact in (
        (negative_log, lambda x: -np.log(x)),
        (lambda x: tempered(2, x, 0.25), lambda x: (2 / x) ** 0.25),
    ):
        whole = function(Tensor(x.ravel())).asnumpy()
        assert np.array_equal(whole, np.concatenate([function(Tensor(piece)).asnumpy() for piece in x]))
        np.testing.assert_allclose(whole, exact(x.ravel().astype(float)), rtol=1e-5, atol=1e-6)


def test_the_norm_of_training_is_the_stock_one():
    rng, norm = np.random.default_rng(0), Norm(6)
    x, weights = rng.normal(2, 3, (5, 6)), randomised([norm], rng)

    def derived(x, gamma, beta):
        return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * gamma + beta

    for noise in (None, Tensor([0])):
        assert_same_function(lambda x, noise=noise: norm(x, noise), derived, [x], weights)


def test_bag_losses_have_the_gradient_of_the_words_mean_cross_entropy():
    tiny = tiny_game(batch_size=4)
    words, batch = tiny.model.backbone.words, tiny.batch
    summary, table = np.random.default_rng(0).normal(size=(4, 8)), words.table().asnumpy()
    targets, is_word = batch["targets"][batch["slot"][:, :-1]], batch["mask"][:, 1:]

    def derived(summary):
        scores = np.take_along_axis(log_softmax(summary @ table.T + words.bias.asnumpy(), 1), targets, 1)
        return -((scores * is_word).sum(1) / np.maximum(is_word.sum(1), 1)).sum()

    slope = grad(lambda x: words.bag_losses(x, to_tensors(batch)).sum())(Tensor(summary, float32))
    np.testing.assert_allclose(slope.asnumpy(), finite_differences(derived, [summary])[0], atol=1e-5)
