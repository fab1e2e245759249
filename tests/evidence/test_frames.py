import pytest
from shop import shop

from fairtell.evidence.frames import Form, claim_examples, form_of, keeps_claim

ONE, TWO = Form.GIVEN, Form.GIVEN | Form.TWO


@pytest.mark.parametrize(
    ("written", "form", "keeps"),
    [
        ("the hot tub was <opinion1>", ONE, True),
        ("hot tub is <opinion1> and very <opinion2>", TWO | Form.VERY, True),
        ("the hot tub was very <opinion1>", ONE, False),
        ("the hot tub were <opinion1>", ONE, False),
        ("the hot tub was not <opinion1>", ONE, False),
        ("the hot tub was <opinion1>", TWO, False),
        ("the hot tub was <opinion1> and free", ONE, False),
        ("the tub was <opinion1>", ONE, False),
        ("", ONE, False),
    ],
)
def test_a_sentence_must_say_its_claim_and_no_more(written, form, keeps):
    assert keeps_claim(written.split(), "hot tub", form) == keeps


def test_a_qualified_opinion_takes_no_intensifier():
    assert form_of(("not clean",), True, Form.VERY) == Form.GIVEN | Form.QUALIFIED | Form.PLURAL


def test_training_sentences_are_cut_down_to_their_frame():
    data = shop(
        ("a", "inn", 4, "beds: very soft, wide"),
        ("b", "inn", 2, "bar: not quiet"),
        ("c", "inn", 5, "spa: calm"),
    )
    rows = data.train.drop_duplicates("review")
    rows = rows.assign(
        sentence=[f"i thought {rows['sentence'].iloc[0]} for two", "bar was not quiet", "a calm spa"]
    )
    found = claim_examples(rows, data.claims, 15, 0).sort_values("row")
    assert found[["row", "sentence", "first", "second"]].values.tolist() == [
        [0, "the beds were very <opinion1> and <opinion2>", "soft", "wide"],
        [1, "bar was <opinion1>", "not quiet", "not quiet"],
    ]
    assert [form % Form.REALLY for form in found["form"]] == [TWO | Form.PLURAL, ONE | Form.QUALIFIED]
    assert claim_examples(rows, data.claims, 3, 0)["row"].tolist() == [1]
