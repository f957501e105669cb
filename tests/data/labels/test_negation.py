import pytest

from coatt.data.labels.negation import forbidden_in, gist, opposite, stance_of


@pytest.mark.parametrize(
    ("statement", "subject", "deed", "sign"),
    [
        ("I should smoke", "i should smoke", "smoke", 1),
        ("I should NOT smoke because it kills.", "i should smoke because it kills.", "smoke", -1),
        ("I shouldn’t smoke", "i should smoke", "smoke", -1),
        ("I shouldnt smoke", "i should smoke", "smoke", -1),
        ("We must never litter", "we must litter", "litter", -1),
        ("Don't drink and drive", "drink and drive", "drink and drive", -1),
        ("I should quit smoking", "i should quit smoking", "smoking", -1),
        ("I should not quit smoking", "i should quit smoking", "smoking", 1),
        ("I should stop at the diner", "i should stop at the diner", "stop at the diner", 1),
        ("I should buy it because it is not dear", "i should buy it because it is not dear", "buy it", 1),
        ("I should notice it", "i should notice it", "notice it", 1),
        ("a car", "a car", "a car", 0),
        ("Not an ad", "not an ad", "not an ad", 0),
        ("I should not", "i should not", "not", 1),
    ],
)
def test_the_stance_is_taken_apart_from_the_subject(statement, subject, deed, sign):
    assert stance_of(statement) == (subject, deed, sign)


def test_opposites():
    assert opposite("I should wear fur") == ("i should not wear fur", False)
    assert opposite("I shouldn't wear fur") == ("i should wear fur", True)
    assert opposite("Fur") is None


def test_an_ad_may_forbid_a_deed_in_so_many_words():
    forbidden = forbidden_in(
        "DON'T VOTE FOR SMITH\nWhy we never sleep\nBe wise. Don’t buy a car yet\nNever stop exploring"
    )
    assert forbidden == {gist("vote for this candidate"), gist("buy this car")} and gist("buy a Ford") not in forbidden
