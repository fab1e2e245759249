"""The searches and their rules, against the model's own probabilities."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from mindspore import Tensor
from scipy.special import log_softmax, softmax
from tiny import tiny_config

from fairtell.data.catalog import BOS, COPY_WORD, EOS, OPINION_WORDS, PAD, SPECIAL_WORDS, UNK, Catalog
from fairtell.debiasing.confounders import make_model
from fairtell.models.decoding import Generator
from fairtell.models.inference import call

pytestmark = pytest.mark.usefixtures("eager")
WORDS = [*SPECIAL_WORDS, "the", "and", "pool", "clean", "quiet", "very", "warm", "was", COPY_WORD]
CATALOG = Catalog(WORDS, list("abcdef"), list("ghijkl"), ["pool"], {}, {}, 1, 5, 3, 1, 3, True)
POOL = WORDS.index("pool")
FREE = {"ban_repeats": False, "min_words": 0}


def random_model(**settings):
    config = tiny_config(**settings)
    model = make_model(config, CATALOG)
    for weights in model.backbone.trainable_params():
        weights.set_data(weights * 6)
    return model, config


def write(model, config, *extras, count=36, **settings):
    user, item = np.divmod(np.arange(count, dtype=np.int32) % 36, 6)
    if extras:
        user, item = user * 0, item * 0
    inputs = [user, item, np.full(count, POOL, np.int32), *extras]
    return call(Generator(model, replace(config, **settings), CATALOG), inputs)[1]


def next_logits(model, prefixes):
    """For user 0 and item 0, after each of the equally long prefixes."""
    zeros, backbone = Tensor(np.zeros(len(prefixes), np.int32)), model.backbone
    tone = model.tone(model.rate(model.rating_pair(zeros, zeros), None))
    state = backbone.begin(model.prompt(zeros, zeros, zeros + POOL, tone, None, None))
    for position, words in enumerate(np.array([(BOS, *prefix) for prefix in prefixes], np.int32).T):
        hidden, state = backbone.advance(
            state, backbone.words.embed(Tensor(words.copy()), zeros + POOL), position
        )
    x, table = (part.asnumpy().astype(float) for part in backbone.words.scorer(hidden))
    logits = x @ table.T
    logits[:, [BOS, PAD, UNK]] = -np.inf
    return logits


def sentences(tokens):
    return [CATALOG.sentence(row).split() for row in tokens]


@pytest.mark.parametrize("decoding", ["greedy", "beam"])
def test_the_rules_hold(decoding):
    model, config = random_model(seq_max_len=7, decoding=decoding)
    assert any(a == b for words in sentences(write(model, config, **FREE)) for a, b in pairwise(words))
    tokens = write(model, config, min_words=3, force_feature=True)
    assert len(tokens) == 36
    for row, words in zip(tokens, sentences(tokens), strict=True):
        content = [word for word in words if word not in ("the", "and", "was")]
        assert len(words) >= 3
        assert "pool" in words
        assert not {*SPECIAL_WORDS, COPY_WORD} & set(words)
        assert len(set(content)) == len(content)
        assert len(set(pairwise(words))) == len(words) - 1
        assert set(row[len(words) + 1 :]) <= {PAD}


@pytest.mark.parametrize("count", [1, 2, 5, 100])  # "pool" is off the list, just off it, and on it
def test_a_shortlist_or_a_short_output_layer_is_a_ban_on_the_rarer_words(count):
    model, config = random_model(seq_max_len=3)
    bias = np.eye(len(WORDS), dtype="f")[-1]
    model.backbone.words.bias.set_data(Tensor(bias.copy()))
    listed = write(model, config, shortlist=count)
    bias[len(SPECIAL_WORDS) + count : -1] = -1e9
    model.backbone.words.bias.set_data(Tensor(bias))
    assert POOL in listed
    assert listed.tolist() == write(model, config).tolist()
    short, config = random_model(seq_max_len=3, output_words=count)
    short.backbone.words.bias.set_data(Tensor(np.eye(len(WORDS), dtype="f")[-1]))
    assert listed.tolist() == write(short, config).tolist()


@pytest.mark.parametrize("count", [0, 2])
def test_a_short_output_layer_never_writes_unk_which_stands_for_all_its_other_words(count):
    model, config = random_model(output_words=count, ban_unk=False)
    model.backbone.words.bias.set_data(Tensor(100 * np.eye(len(WORDS), dtype="f")[UNK]))
    assert (UNK in write(model, config, count=2)) == (count == 0)


def test_the_copy_token_becomes_the_feature_even_an_unknown_one():
    model, config = random_model()
    model.backbone.words.bias.set_data(Tensor(100 * np.eye(len(WORDS), dtype="f")[-1]))
    assert write(model, config, count=1)[0, 0] == POOL
    ids = [np.array([n], np.int32) for n in (0, 0, UNK)]
    tokens = call(Generator(model, config, CATALOG), ids)[1][0]
    assert CATALOG.sentence(tokens, "hot tub").count("hot tub") == 1


@pytest.mark.parametrize("name", ["nete", "peter"])
def test_a_wide_beam_finds_the_likeliest_sentence(name):
    model, config = random_model(model=name, seq_max_len=2, copy_token=True)
    first = log_softmax(next_logits(model, [()]), 1)[0]
    shown = [POOL if word == len(WORDS) - 1 else word for word in range(len(WORDS))]
    second = log_softmax(next_logits(model, [(word,) for word in shown]), 1)
    scores = {(shown[a], shown[b]): -np.inf for a, b in product(range(len(WORDS)), repeat=2)}
    for a, b in product(range(4, len(WORDS)), range(len(WORDS))):
        scores[shown[a], shown[b]] = max(scores[shown[a], shown[b]], first[a] + second[a, b])
    scores[EOS, PAD] = first[EOS]
    found = write(model, config, count=1, decoding="beam", beam_size=len(WORDS), length_penalty=0, **FREE)
    assert tuple(found[0]) == max(scores, key=scores.get)
    assert (write(model, config, decoding="beam", beam_size=1) == write(model, config)).all()


@pytest.mark.parametrize("top_p", [1.0, 0.7])
def test_sampling_follows_the_cut_distribution(top_p):
    model, config = random_model(seq_max_len=1)
    logits = next_logits(model, [()])[0]
    top = np.argsort(-logits)[:4]
    chances = softmax(logits[top] / 2)
    chances *= np.cumsum(chances) - chances < top_p
    expected = np.bincount(np.where(top == len(WORDS) - 1, POOL, top), chances / chances.sum(), len(WORDS))
    draws = ((np.arange(1000, dtype="f") + 0.5) / 1000)[:, None]
    drawn = write(
        model, config, draws, count=1000, decoding="sample", top_k=4, top_p=top_p, temperature=2, **FREE
    )
    np.testing.assert_allclose(np.bincount(drawn[:, 0], minlength=len(WORDS)) / 1000, expected, atol=0.003)


@pytest.mark.parametrize("settings", [{}, {"decoding": "beam"}, {"shortlist": 7}])
def test_the_opinion_words_of_an_older_catalog_are_never_written(settings):
    words = [*SPECIAL_WORDS, "the", "and", "was", "were", "very", "really", "clean", "warm", "pool"]
    catalog = replace(CATALOG, words=[*words, *OPINION_WORDS, COPY_WORD])
    config = tiny_config(seq_max_len=3, **settings)
    model = make_model(config, catalog)
    bias = model.backbone.words.bias
    bias.set_data(Tensor(50 * np.isin(catalog.words, OPINION_WORDS), bias.dtype))
    inputs = [*np.divmod(np.arange(36, dtype=np.int32), 6), catalog.word_ids(["pool"] * 36)]
    tokens = call(Generator(model, config, catalog), inputs)[1]
    assert not np.isin(tokens, catalog.word_ids(OPINION_WORDS)).any()
