import re

import numpy as np
import pytest

from coatt.pipeline import Coatt, Store
from coatt.pipeline.ask import search

from ...conftest import answer, refusal


def printing(feats, pattern):
    store = Store(feats)
    return {ad for row, ad in enumerate(store.ids) if re.search(pattern, store.printed(row), re.IGNORECASE)}


def test_ads_that_print_the_query_come_first_and_the_order_does_not_depend_on_the_count(feats):
    coatt, expected = Coatt(feats), printing(feats, "made for two")
    every = coatt.search("Made for two!", top=600).image.tolist()
    assert len(every) == 60 and len(expected) > 1 and set(every[: len(expected)]) == expected
    for top in (1, 7, 30):
        assert coatt.search("Made for two!", top=top).image.tolist() == every[:top]


def test_printed_lists_every_ad_that_prints_the_words(feats):
    def found(*words):
        return [row["id"] for row in answer("coatt", "search", "--feats", feats, *words)]

    expected = printing(feats, r"\bfor\b")
    assert len(expected) > 10 and found("--printed", "FOR") == sorted(expected)
    assert (
        set(found("a car", "--printed", "for")) == expected
        and found("--printed", "for", "--top", 2) == sorted(expected)[:2]
    )
    assert found("--printed", "zebra") == [] and "needs a word" in refusal(
        "coatt", "search", "--feats", feats, "--printed", "!"
    )
    assert not set(found("love", "--not", "two", "--top", 60)) & printing(feats, r"\btwo\b")


@pytest.mark.parametrize(
    ("query", "without"),
    [("an ad", "a car"), ("an ad without a car", None), ("a road, but no car", None), (None, ["a car"])],
)
def test_a_subject_is_left_out(feats, monkeypatch, query, without):
    monkeypatch.setattr(search, "_chances_of", lambda _, subject: np.arange(60) % 2 * ("car" in subject))
    assert sorted(Coatt(feats).search(query, without=without, top=60).image) == Store(feats).ids[::2]


def test_a_statement_keeps_its_without_and_an_emoji_is_a_query(feats):
    coatt = Coatt(feats)
    assert len(coatt.search("I should not drive without a belt", top=60)) == 60
    assert coatt.search("🚗").image.tolist() == coatt.search("automobile").image.tolist()
