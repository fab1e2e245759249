import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from textblob.en import polarity as textblob_polarity

from fairtell.metrics import polarity, sentiment_scores

PRAISE, BLAME = "the room was great", "the room was awful"


@pytest.mark.parametrize(
    "sentence",
    [PRAISE, BLAME, "a very bad bed", "not good", "not very good", "good food but a dirty pool", "a bed", ""],
)
def test_plain_sentences_score_as_in_textblob(sentence):
    assert polarity([sentence])[0] == pytest.approx(textblob_polarity(sentence))


@pytest.mark.parametrize(
    "sentence", ["it wasn't good", "it was n't good", "It wasn’t GOOD.", "not the best", "not at all clean"]
)
def test_negated_praise_is_critical(sentence):
    assert polarity([sentence])[0] < 0


@pytest.mark.parametrize("sentence", ["not bad", "no lift but great", "no lift , great", "not only good"])
def test_negation_does_not_spoil_praise(sentence):
    assert polarity([sentence])[0] > 0


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(
        st.sampled_from(["very", "not", "perfect", "awful", "really", ",", "only"])
        | st.text("n't’é.1 ", max_size=3)
    )
)
def test_polarity_stays_in_range(words):
    assert -1 <= polarity([" ".join(words)])[0] <= 1


def test_praising_everything_earns_a_half():
    scores = sentiment_scores([PRAISE] * 10, [2] + [5] * 9, 3)
    assert scores == {"sentiment_agreement": 0.5, "critical_when_low": 0.0}


def test_known_answer():
    scores = sentiment_scores([BLAME, PRAISE, PRAISE, PRAISE, BLAME, PRAISE], [1, 2, 3, 4, 4.5, 5], 3)
    assert scores["critical_when_low"] == 1 / 2
    assert scores["sentiment_agreement"] == (1 / 2 + 3 / 4) / 2
    assert scores["sentiment_correlation"] == pytest.approx(3 / (12 * 17.5) ** 0.5)


def test_undefined_scores_are_left_out():
    assert sentiment_scores([PRAISE, BLAME], [4, 4], 3) == {}
    assert set(sentiment_scores([PRAISE, BLAME], [2, 1], 3)) == {"critical_when_low", "sentiment_correlation"}
