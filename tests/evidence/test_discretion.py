import pytest
from shop import many, shop

from fairtell.evidence.assurances import sensitive
from fairtell.evidence.building import Corpus
from fairtell.evidence.discretion import WITHHELD, censor, may_show, shared_words
from fairtell.evidence.wording import Said, plain_phrase


@pytest.mark.parametrize(
    "text",
    [
        *("Little brother loved the pool", "It helped with the back pain", "Summer was very rude"),
        *("Mark at reception was very rude", "Bill at the front desk was rude"),
        *("A F***ing mess", "sh*t bed", "♥♥♥♥ing good", "Kick-ass bar"),
        *(
            "see www.x.example",
            "ask me@x.example",
            "call 07700 900123",
            "ring +44 20 7946 0958",
            "room 14 was dirty",
        ),
        *(
            "Maria was helpful",
            "ask for Mark at the bar",
            "rude to zelda quillfeather",
            "we live on Elm Road",
        ),
        *("my daughter loved it", "good after chemotherapy", "helps my psoriasis", "safe as I am allergic"),
        *("Bill was rude", "the waiter mark brown was rude", "perfect for high blood pressure"),
        *("helped my back pain", "kind to our boy max", "our little max loves it", "easy after her stroke"),
        *("I had a heart attack and the bed was soft", "as a war veteran I felt safe", "I am blind"),
        *("it got me through prison", "we lost a child and the staff were kind", "I'm gay and felt safe"),
        *("The cashier was fat and ugly", "The black cashier was rude", "a sexy waitress"),
        *(
            "Great bed for a bad back",
            "Good for hair loss",
            "The bed helped with the pain",
            "it cured the itch",
        ),
        *("Summer loved the pool", "Hunter enjoys the beach", "Our 9 year old got sick"),
        *("close to where I was treated", "quiet when we were recently separated", "nice until I got fired"),
    ],
)
def test_what_may_not_be_shown(text):
    assert not may_show(text)


@pytest.mark.parametrize(
    "text",
    [
        "A classic 4* hotel bar",
        "I don’t like the taste",
        "Great Location",
        "The front desk staff were unhelpful",
        "We loved the outdoor pool",
        "I love the creamy texture",
        "The staff were friendly and the room was clean",
        "The bill was high",
        "Good value for the room",
        *("Perfect for summer evenings", "Great for chocolate lovers", "Everyone loved the pool"),
        *("It is not safe for children", "dangerous for a baby"),
        "WAY TOO SWEET",
        "Creamy and rich",
    ],
)
def test_everyday_words_may_be_shown_even_in_a_small_log(text):
    assert may_show(text)


def test_a_writer_may_have_what_the_reader_took_for_a_feature():
    assert may_show("We had a great view", features={"view"}) and not may_show("We had a great view")


def test_a_rare_word_or_a_name_may_be_shown_once_three_reviewers_use_it():
    text = "near Quillfeather, with great stracciatella"
    for reviewers, shown in (("aab", False), ("abc", True)):
        shared = shared_words(reviewers, [text] * 3)
        assert may_show(text, shared, shared) == shown
    assert not may_show(text, shared)  # a name must be shared by reviewers of the item


@pytest.mark.parametrize(
    ("text", "matter"),
    [
        *(
            ("gluten-free", "gluten"),
            ("dairy free", "dairy"),
            ("complimentary", "free"),
            ("made me sick", "sick"),
        ),
        *(("made without any nuts", "nut"), ("no eggs", "egg"), ("contains soy", "soy")),
        *(("costs nothing", "free"), ("at no extra charge", "free"), ("no peanut butter", "")),
        *(("frozen dairy dessert", ""), ("sickly sweet", ""), ("bug-free", ""), ("carbonation", "")),
        *(("a choking hazard", "safe"), ("caught fire", "safe"), ("a container of milk", "")),
        *(
            ("no sugar", "sugar"),
            ("sugar-free", "sugar"),
            ("low in sugar", "low sugar"),
            ("non dairy", "dairy"),
        ),
        *(
            ("no-sugar-added", "added sugar"),
            ("without added sugars", "added sugar"),
            ("no sugary taste", ""),
        ),
    ],
)
def test_what_is_sensitive(text, matter):
    assert sensitive(text) == matter


@pytest.mark.parametrize(
    ("quote", "mention", "opinion", "negated", "phrase"),
    [
        ("our rooms weren't very clean", "rooms", "clean", True, "the rooms are not clean"),
        ("it is way too sweet", "", "too sweet", False, "too sweet"),
        ("we were close to the beach", "beach", "close to", False, "close to the beach"),
        ("I didn't like the fabric", "fabric", "like", True, "didn't like the fabric"),
        ("there was no elevator", "elevator", "no", False, "no elevator"),
        ("the zipper broke at once", "zipper", "broke", False, "the zipper broke"),
    ],
)
def test_a_plain_phrase_has_only_the_feature_and_the_opinion(quote, mention, opinion, negated, phrase):
    assert (
        plain_phrase(Said("u", mention, mention, opinion, negated, 1, False, 1, quote, 5, 0, 1, False))
        == phrase
    )


def test_a_report_withholds_what_a_reason_would():
    shown = censor(shop(*many(3, "shop", 5, "stracciatella: great")))
    assert shown("the <unk> stracciatella") == "the <unk> stracciatella" and shown("") == ""
    assert shown("the staff on 0171 2345612") == shown("kind quillfeather") == WITHHELD


@pytest.mark.parametrize("text", ["Great bed after knee replacement", "Quiet room during a difficult week"])
def test_a_writers_circumstances_are_shown_only_if_others_share_them(text):
    assert not may_show(text) and may_show(text, of_item=text.lower().split())
    assert may_show("The zip broke after a few days", shared={"zip"})


@pytest.mark.parametrize(
    ("users", "originals", "is_common"),
    [
        ("abc", (0, 1, 2), True),
        ("abc", (0, 0, 0), False),
        (("Guest #1", "Guest #2", "Guest #3"), (0, 1, 2), False),
    ],
)
def test_one_review_under_three_sizes_makes_no_word_common(users, originals, is_common):
    listed = zip(users, "SML", originals, strict=True)
    data = shop(*((user, size, 5, "colostomy: great", "train", first) for user, size, first in listed))
    assert ("colostomy" in Corpus(data.reviews, data.claims).shared) == is_common
    assert (censor(data)("great colostomy") == "great colostomy") == is_common


@pytest.mark.parametrize(
    "text",
    [
        *("Maria at the front desk was rude", "John was rude", "at check-in george was pleasant"),
        *("concierge michael is great", "we thank sarah", "the waitress oluchi was kind"),
    ],
)
def test_a_name_that_is_common_in_the_log_needs_the_items_own_reviewers(text):
    shared = shared_words("abc", [text] * 3)
    assert not may_show(text, shared) and may_show(text, shared, shared)


def test_a_noun_that_is_also_a_name_needs_only_the_logs():
    assert may_show("The bakery was great", {"bakery"})
