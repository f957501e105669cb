import numpy as np
import pytest

from coatt.data.text.print_index import PrintIndex

PRINTED = [
    "FREE\nSHIPPING!",
    "Shipping is free",
    "FREESHIPPING",
    "carefree shipping, free",
    "shipping",
    "",
    "Café: 50% off, Joe’s®",
    "新鲜咖啡，每天",
    "啡咖",
    "おいしいコーヒーです",
]
INDEX = PrintIndex(PRINTED)


@pytest.mark.parametrize(
    ("query", "word_for_word", "in_any_order"),
    [
        ("free shipping", [0, 2], [0, 1, 2, 3]),
        ('"free shipping"', [0, 2], [0, 2]),
        ("shipping cafe", [], []),  # the end of one ad and the start of another
        ("ship", [], []),
        ("CAFE 50 % off joe's", [6], [6]),
        ("咖啡", [7], [7]),
        ("每天 咖啡", [], [7]),
        ("コーヒー", [9], [9]),
    ],
)
def test_who_prints_the_words(query, word_for_word, in_any_order):
    assert np.flatnonzero(INDEX.printing(query)).tolist() == word_for_word
    assert np.flatnonzero(INDEX.printing_all(query)).tolist() == in_any_order


def test_likeness_forgives_a_misread_letter():
    exact, misread, other, blank = PrintIndex(["a Mitsubishi", "a Mitsubishl", "a Toyota", ""]).likeness(
        "mitsubishi", lambda _: 1
    )
    assert exact > misread > other == blank == 0


def test_a_collection_with_no_print():
    index = PrintIndex(["", ""])
    assert not index.printing_all("sale").any() and not index.likeness("sale 🚗", lambda _: 1).any()
