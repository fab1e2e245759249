"""The policy gradient against exact enumeration: seven words, sentences of two, top-3 sampling."""

from itertools import pairwise, product

import numpy as np
import pytest
from mindspore import Tensor, grad, int32
from tiny import eager, tiny_game

from fairtell.data.batches import to_tensors
from fairtell.data.catalog import EOS
from fairtell.fairness.games import Leads, SampleLikelihood, Sampler, rewards, swapped
from fairtell.models.decoding.rules import Stepper

FEATURE, TOP_K, TEMPERATURE, ETA, LEAD = 4, 3, 0.8, 0.7, 0.9
SETTINGS = {"vocab_size": 2, "seq_max_len": 2, "min_words": 0, "top_k": TOP_K, "temperature": TEMPERATURE}
SETTINGS["grounding"] = "none"


def quality(tokens):
    """Any function of the sentence will do."""
    return float(sum((2 * token + place) % 5 for place, token in enumerate(tokens) if token >= FEATURE))


class Enumeration:
    """Every sentence and its probability, from the decoder's logits and NumPy alone."""

    def __init__(self, tiny):
        self.model, self.stepper = tiny.model, Stepper(tiny.model.backbone, tiny.config, tiny.catalog)
        self.listed = self.stepper.listed.asnumpy()

    def branches(self, value):
        """{first choice: (its chance, {second choice: its chance})}, likeliest first."""
        ids = [Tensor(np.full(TOP_K, number, np.int32)) for number in (0, 1, FEATURE)]
        tone = self.model.tone(self.model.rate(self.model.rating_pair(*ids[:2]), None))
        prompt = self.model.prompt(*ids, tone, Tensor(np.full((TOP_K, 1), value, np.int32)), None)
        guide = self.stepper.guide(ids[2])
        draft = self.stepper.start(guide)
        logits, state = self.stepper(guide, self.model.backbone.begin(prompt), draft, 0)
        first = self.top(logits.asnumpy()[0])
        draft = self.stepper.extend(guide, draft, Tensor(np.searchsorted(self.listed, list(first)), int32), 0)
        logits = self.stepper(guide, state, draft, 1)[0].asnumpy()
        return {
            word: (first[word], {EOS: 1.0} if word == EOS else self.top(row))
            for word, row in zip(first, logits, strict=True)
        }

    def top(self, logits):
        words = np.argsort(-logits)[:TOP_K]
        chances = np.exp((logits[words] - logits.max()).astype(float) / TEMPERATURE)
        return dict(zip(self.listed[words].tolist(), chances / chances.sum(), strict=True))

    def spelt(self, *choices):
        return [FEATURE if word == self.stepper.copy_id else word for word in choices]

    def expected_quality(self, value):
        return sum(
            chance * then * quality(self.spelt(first, second))
            for first, (chance, rest) in self.branches(value).items()
            for second, then in rest.items()
        )


def pieces(*distributions):
    """Cut [0, 1) wherever a draw's outcome changes on either side: (middle, width, each side's outcome)."""
    sums = [np.cumsum(list(one.values())) for one in distributions]
    for low, high in pairwise(np.unique(np.concatenate([[0], *sums]).round(9))):
        middle = (low + high) / 2
        outcomes = [list(one)[np.searchsorted(s, middle)] for one, s in zip(distributions, sums, strict=True)]
        yield middle, high - low, outcomes


@pytest.mark.parametrize("backbone", ["nete", "peter"])
def test_the_expected_gradient_is_the_exact_one(backbone):
    with eager():
        tiny = tiny_game(model=backbone, fairness="attribute", attribute="group", output_words=9, **SETTINGS)
        rng, exact = np.random.default_rng(0), Enumeration(tiny)
        weights = [w for w in tiny.model.trainable_params() if w.name not in tiny.model.rating_names()]
        # Far from the initial weights, and loud where the attribute enters, so that the two sides differ.
        loud = ("backbone.steer.weight", "backbone.first_state.weight", "backbone.remind.weight")
        start = [w.asnumpy() + rng.normal(0, 0.3, w.shape) for w in weights]
        for w, origin in zip(weights, start, strict=True):
            origin[..., -tiny.config.id_width :] *= 100 if w.name in loud else 1
        direction = [rng.normal(0, 1, w.shape) for w in weights]

        def move(distance):
            for w, origin, way in zip(weights, start, direction, strict=True):
                w.set_data(Tensor((origin + distance * way).astype(np.float32)))
            return np.array([exact.expected_quality(value) for value in (0, 1)])

        slopes = (move(1e-3) - move(-1e-3)) / 2e-3  # of E[Q] on each side
        move(0)

        # Every outcome of a shared pair of draws.
        trees, draws, mass, sentences, chances = [exact.branches(0), exact.branches(1)], [], [], [], []
        for one, width, firsts in pieces(*({word: b[0] for word, b in tree.items()} for tree in trees)):
            nodes = [tree[word] for tree, word in zip(trees, firsts, strict=True)]
            for two, height, seconds in pieces(*(node[1] for node in nodes)):
                draws.append((one, two))
                mass.append(width * height)
                sentences.append([exact.spelt(*pair) for pair in zip(firsts, seconds, strict=True)])
                chances.append([node[0] * node[1][word] for node, word in zip(nodes, seconds, strict=True)])
        count, mass = len(mass), np.array(mass)
        ids = {"user": 0, "item": 1, "feature_word": FEATURE}
        prompts = {name: np.full(2 * count, number, np.int32) for name, number in ids.items()}
        prompts["attributes"] = np.repeat([[0], [1]], count, 0).astype(np.int32)
        prompts["draws"] = np.array(draws * 2, np.float32)
        tokens, drawn = Sampler(tiny.model, tiny.config, tiny.catalog)(prompts)
        likelihood, drawn = SampleLikelihood(tiny.model, tiny.config), to_tensors(drawn)
        assert np.exp(likelihood(drawn).asnumpy()) == pytest.approx(np.transpose(chances).ravel(), rel=1e-4)
        scores = np.array([quality(row) for row in tokens]).reshape(2, count)
        assert scores.T.tolist() == [[quality(side) for side in pair] for pair in sentences]

        # The estimator's mean over every triple of such outcomes: N = 3.
        triples, earned = np.array(list(product(range(count), repeat=3))), np.zeros((count, 2))
        each = rewards(scores[:, triples], ETA, np.full(len(triples), LEAD))
        weighted = len(triples) * mass[triples].prod(1)[:, None] * each
        np.add.at(earned, triples, weighted.transpose(1, 2, 0))
        earned = Tensor(earned.T.ravel().astype(np.float32))
        gradients = grad(lambda: (earned * likelihood(drawn)).sum(), None, weights)()
    estimate = sum((g.asnumpy() * way).sum() for g, way in zip(gradients, direction, strict=True))

    gaps = scores[0] - scores[1]
    first_leads = mass @ np.sign(gaps[:, None] + gaps) @ mass  # as judged from two other samples
    clearness = (mass @ np.sign(gaps)) ** 2
    closing = -(first_leads + LEAD) / 2 * (slopes[0] - slopes[1])
    expected = closing + (2 * ETA - 1) * clearness * slopes.sum()
    assert abs(first_leads) > 0.05
    assert estimate == pytest.approx(expected, rel=0.01)


def test_eta_shares_the_correction_between_the_sides():
    scores = np.array([[[1.0, 3.0]], [[7.0, 9.0]]])  # the first side is the worse
    behind = np.array([-1.0])
    assert rewards(scores, 1.0, behind).tolist() == [[[-2, 2]], [[0, 0]]]
    assert rewards(scores, 0.0, behind).tolist() == [[[0, 0]], [[2, -2]]]
    assert rewards(scores[::-1], 0.5, -behind).tolist() == [[[1, -1]], [[-1, 1]]]


def test_equal_sides_are_not_lifted_for_ever():
    scores = np.random.default_rng(0).normal(size=(2, 20_000, 4))
    # For a normal Q, the score function of the mean is Q itself.
    level = rewards(scores, 1.0, np.zeros(20_000))
    apart = rewards(scores + np.reshape([0, 9], (2, 1, 1)), 1.0, -np.ones(20_000))
    assert (level * scores).sum((1, 2)) == pytest.approx([0, 0], abs=0.03)
    assert (apart * scores).sum((1, 2)) == pytest.approx([2, 0], abs=0.05)


def test_sides_that_agree_earn_nothing():
    scores = np.random.default_rng(0).random((1, 5, 4)).repeat(2, 0)
    assert not rewards(scores, 0.9, np.zeros(5)).any()


def test_leads_find_a_gap_that_no_single_swap_shows_and_follow_it_when_it_turns():
    rng, leads = np.random.default_rng(0), Leads([2, 3])
    asked = np.array([[1, 0], [0, 0], [0, 3], [0, 1]]), np.array([[0, 0], [1, 0], [0, 2], [0, 0]])
    assert not leads(*asked).any()
    for side in (1, -1):
        for _ in range(20):
            own = np.column_stack([rng.integers(3, size=2000), rng.integers(4, size=2000)])
            other = swapped(own, [2, 3], rng)
            effect = [side * 0.2 * ((one[:, 0] == 1) * 1.0 + (one[:, 1] == 2)) for one in (own, other)]
            leads.learn(own, other, effect[0] - effect[1] + rng.normal(size=2000))
        assert leads(*asked) == pytest.approx([side, -side, -side, 0], abs=0.5)


def test_a_swap_changes_one_attribute_to_any_other_real_value():
    own = np.tile([[0, 3], [2, 1]], (300, 1))  # 3 and 2 stand for a missing value
    other = swapped(own, [2, 3], np.random.default_rng(0))
    assert set(map(tuple, other[::2])) == {(1, 3), (0, 0), (0, 1), (0, 2)}
    assert set(map(tuple, other[1::2])) == {(0, 1), (1, 1), (2, 0), (2, 2)}
