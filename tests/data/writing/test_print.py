"""Sentences, claims and names in an ad's print."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from textblob.en import lexicon, polarity

from coatt.data.writing import brands, english
from coatt.data.writing.claims import claim_in, is_quotable
from coatt.data.writing.english import with_article
from coatt.data.writing.passages import Line, headline, passages, printed_lines


def lines(*texts, height=0.05):
    return [Line(text, [0.1, 0.1 + at * height, 0.9, 0.1 + (at + 0.9) * height]) for at, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("printed", "reason"),
    [
        ("SMOKING KILLS.", "smoking kills"),
        ("Gives you wings", "it gives me wings"),
        ("Fights the toughest stains", "it fights the toughest stains"),
        ("Rich and creamy", "it is rich and creamy"),
        ("We deliver to your door", "they deliver to my door"),
        ("You are in good hands", "I am in good hands"),
        ("Save 40% on shoes", "I can save 40% on shoes"),
        ("The ultimate comfort", "it is the ultimate comfort"),
        ("Free delivery", "it offers free delivery"),
        ("VOLVO PROTECTS YOURFAMILY", "Volvo protects my family"),
    ],
)
def test_a_claim_is_reworded_to_follow_because(printed, reason):
    assert claim_in(printed, "Volvo").reason == reason


@pytest.mark.parametrize(
    "printed",
    [
        "It tastes grcat",  # misread
        "The best way to",  # cut off
        "Are you ready?",
        "I love my new car",  # a witness
        "Terms and conditions apply",
        "Shop now",
        "Blue door",
        "Special edition",  # it would need an article
        "The idea was to simply skinny jeans could have",  # a line is missing
        "Treats for cats",
        "GOT TO STOP.",
        "LIGHTUP YOUR EYES",
        "NIAGARA FALLS GOLF CLUB",
        "Earn 150",
        "Jetzt im neuen Wagen",
        "",
    ],
)
def test_what_would_not_make_a_sound_reason_is_no_claim(printed):
    assert claim_in(printed) is None


def test_only_whole_sayings_are_quoted():
    assert is_quotable("Hold out for the best.")
    assert not any(
        map(is_quotable, ["If you like things clean", "Hold out for the", "Hold ovt for more.", "Dry ginger ale"])
    )


def test_lines_of_one_size_make_sentences_and_the_brand_stands_apart():
    small_print = Line("Offer ends in June of this year", [0.1, 0.9, 0.5, 0.91])
    found = passages([*lines("Life is short.  Drive", "something fun", "VOLVO", "volvo.com"), small_print], "Volvo")
    assert [passage.text for passage in found] == ["Life is short.", "Drive something fun", small_print.text]
    assert headline(found).text == "Life is short." and headline([]) is None
    assert printed_lines("", np.full((48, 4), np.nan)) == []


def test_a_known_brand_lends_its_spelling_and_any_name_may_be_a_brand():
    names = {
        name.text: name
        for name in brands.names_in(
            lines("Coea-Cola", "for the thirsty", "www.zorblat.com", "CHRISTMAS", "Time's", "vote.org")
        )
    }
    assert brands.is_doubtful(names["Coca-Cola"]) and not brands.is_doubtful(names["Zorblat"])
    assert not names.keys() & {"Ford", "Thirsty", "Christmas", "Time's", "Vote"}
    (kia,) = (name for name in brands.names_in(lines("KIA Sportage")) if name.text == "Kia")
    assert (kia.text, brands.product_after(kia), brands.is_doubtful(kia)) == ("Kia", "Sportage", False)


def test_articles_follow_the_sound():
    assert [with_article(name).split()[0] for name in ("Audi", "HP", "UPS", "Ford", "Uniqlo", "iPhone", "BMW")] == (
        "an an a a a an a".split()
    )


PIECES = st.sampled_from(
    [*"you are it is the not Ford TOTHE s & - ' . , ! ® 5% é 北 www.zorb.com don't free made".split(), " ", " "]
)


@settings(max_examples=400)
@given(st.lists(st.lists(PIECES, min_size=1, max_size=8).map(" ".join), max_size=4))
def test_any_print_is_read_without_an_error_and_no_name_is_invented(texts):
    boxes = np.array([line.box for line in lines(*texts)])
    found = printed_lines("\n".join(texts), boxes)
    names = brands.names_in(found)
    assert not names or len(brands.evidence(names, found)) == len(names)
    assert all(
        brands.is_doubtful(name)
        or brands.letters(name.text) in brands.letters("".join(texts).replace("www.", "").replace(".com", ""))
        for name in names
    )
    for brand in (None, *(name.text for name in names)):
        sentences = passages(found, brand)
        assert headline(sentences) in (None, *sentences)
        assert all(claim.reason.strip() for one in sentences if (claim := claim_in(one.text, brand)))
        assert all(one.text for one in sentences if is_quotable(one.text, brand))


def test_the_lexicon_is_read_as_textblob_reads_it():
    assert english._lexicon() == {word: lexicon[word] for word in lexicon} | english._OWN_TAGS


@pytest.mark.parametrize(
    ("text", "blames"),
    [
        ("it is bitter", True),
        ("it is no good", True),
        ("it has no bad taste", False),
        ("it is a great car", False),
        ("it is a car", False),
    ],
)
def test_words_of_blame_are_told_from_praise(text, blames):
    assert english.is_disparaging(text) == blames == (polarity(text) < 0)
