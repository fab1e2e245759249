"""The cells that are written for speed, against NumPy and finite differences."""

import numpy as np
import pytest
from fairtell.models.backbones.fusion import Fusion
from fairtell.models.backbones.transformer import Norm
from mindspore import Tensor, float32, grad, value_and_grad
from scipy.special import expit, log_softmax
from tiny import tiny_game

from fairtell.data.batches import to_tensors
from fairtell.debiasing.weights import tempered
from fairtell.models.backbones.nete import Nete
from fairtell.models.backbones.recurrent import Recurrent
from fairtell.models.layers import repeatable_log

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


def test_fusions_backward_pass_on_sentences_of_uneven_length():
    rng, widths = np.random.default_rng(0), (3, 3, 2, 1)
    shapes = ((9, 12), (3, 2), (12, 2), (12,), (4, 4), (4,), (1, 4), (1,))
    arrays, weights = [rng.normal(size=shape) for shape in shapes], rng.normal(size=(9, 2))

    def derived(inputs, state, matrix, bias, inner, inner_bias, out, out_bias):
        states = []
        for words in np.split(inputs, np.cumsum(widths)[:-1]):
            state = state[: len(words)]
            x, h = np.split(words, 3, 1), np.split(state @ matrix.T + bias, 3, 1)
            reset, update = expit(x[0] + h[0]), expit(x[1] + h[1])
            both = (1 - update) * np.tanh(x[2] + reset * h[2]) + update * np.tile(state, 2)
            gate = 0.1 + 0.7 * expit(np.tanh(both @ inner.T + inner_bias) @ out.T + out_bias)
            state = (1 - gate) * both[:, :2] + gate * both[:, 2:]
            states.append(state)
        return (np.concatenate(states) * weights).sum()

    fusion, tensors = Fusion(2, 0.1, 0.8), [Tensor(array, float32) for array in arrays]

    def ours(inputs, state, *rest):
        return (fusion(inputs, state, rest, widths)[0] * Tensor(weights, float32)).sum()

    assert float(ours(*tensors)) == pytest.approx(derived(*arrays), abs=1e-3)
    slopes = grad(ours, tuple(range(len(arrays))))(*tensors)
    for actual, expected in zip(slopes, finite_differences(derived, arrays), strict=True):
        np.testing.assert_allclose(actual.asnumpy(), expected, atol=2e-3)


def test_the_fused_kernel_gives_the_states_and_gradients_of_netes_equations():
    nete, widths = tiny_game().model.backbone, (3, 3, 2, 1)
    rng, text = np.random.default_rng(0), {"row": Tensor([0, 1, 2, 0, 1, 2, 0, 1, 0])}
    *inputs, mix = (Tensor(rng.normal(size=shape), float32) for shape in ((3, 8), (3, 24), (9, 24), (9, 8)))
    weights = [*nete.gate.trainable_params(), nete.word_gru.state.weight, nete.feature_gru.state.bias]

    def results(unroll):
        def loss(first, feature, words):
            return (unroll(nete, (first, feature), words, text, widths)["hidden"] * mix).sum()

        value, slopes = value_and_grad(loss, (0, 1, 2), weights)(*inputs)
        return [part.asnumpy() for part in (value, *slopes[0], *slopes[1])]

    for fused, plain in zip(results(Nete.unroll), results(Recurrent.unroll), strict=True):
        np.testing.assert_allclose(fused, plain, atol=1e-4)


def test_logarithms_and_powers_do_not_depend_on_how_a_kernel_is_split():
    x = np.exp(np.random.default_rng(0).uniform(-30, 30, (100, 3))).astype(np.float32)
    for function, exact in ((repeatable_log, np.log), (lambda w: tempered(w, 0.25), lambda w: w**0.25)):
        whole = function(Tensor(x.ravel())).asnumpy()
        assert np.array_equal(whole, np.concatenate([function(Tensor(piece)).asnumpy() for piece in x]))
        np.testing.assert_allclose(whole, exact(x.ravel().astype(float)), rtol=1e-5, atol=1e-6)


def test_the_norm_of_training_is_the_stock_one():
    rng, norm = np.random.default_rng(0), Norm(6)
    x, gamma, beta = rng.normal(2, 3, (5, 6)), rng.normal(size=6), rng.normal(size=6)
    norm.gamma.set_data(Tensor(gamma, float32))
    norm.beta.set_data(Tensor(beta, float32))
    expected = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * gamma + beta
    for noise in (None, Tensor([0])):
        np.testing.assert_allclose(norm(Tensor(x, float32), noise).asnumpy(), expected, atol=1e-4)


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
