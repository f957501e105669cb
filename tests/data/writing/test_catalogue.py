from pathlib import Path

import pytest

from coatt.data.codes.topics import TOPICS
from coatt.data.errors import CoattError
from coatt.data.writing.catalogue import Action, read_catalogue, standard_catalogue
from coatt.data.writing.phrasing import action_phrase, agreeing


def read(text, name="own.csv"):
    Path(name).write_text(text)
    return read_catalogue(Path(name))


def test_the_standard_catalogue_covers_every_topic_and_agrees_in_number():
    catalogue = standard_catalogue()
    assert {topic for action in catalogue.actions for topic in action.topics} == set(TOPICS)
    for action in (action for action in catalogue.actions if "these" in action.plain.split()):
        for subject, verb, *_ in (agreeing(catalogue.reasons[at], action).split() for at in action.reasons):
            assert subject != "it" and (subject != "they" or not verb.endswith("s"))


def test_a_reason_goes_with_its_action_or_with_its_topic():
    catalogue = read(
        "Topic,Action,Reason,Printed\ncars,I should buy this van.,Because it is big | it is slow,\n"
        "soda,drink this,,\ncars soda,,it is cheap,\nsoda,,it has no sugar,sugar zero\n"
    )
    reasons = [[catalogue.reasons[at] for at in action.reasons] for action in catalogue.actions]
    assert [action.plain for action in catalogue.actions] == ["buy this van", "drink this"]
    assert reasons == [["it is big", "it is slow", "it is cheap"], ["it is cheap", "it has no sugar"]]
    assert catalogue.proofs == {"it has no sugar": {"sugar", "zero"}}


@pytest.mark.parametrize(("name", "header"), [("own.txt", ""), ("own.csv", "statement\n")])
def test_a_list_of_whole_statements_is_a_catalogue(name, header):
    catalogue = read(f"{header}I should rest because I am tired\nI should rest because it is late\n", name)
    assert catalogue.actions == [Action("rest", "", (), (0, 1), 2)] and catalogue.reasons == [
        "I am tired",
        "it is late",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("action,reason\n", "0 actions"),
        ("action,reason\nrest,\n", "row 2: the action 'rest' has no reason\\."),
        ("action,reason,printed\nrest,it is free,free\n", "needs no print"),
        ("action,reason,topic\nrest,why not,beds\n", "row 2: there is no topic 'beds'"),
        ("action,reason\nbuy {brand},it is good\n", "goes in the column branded"),
        ("action,reason,branded\nbuy it,it is good,buy Acme\n", "needs {brand}"),
        ("action,reason\n---,it is good\n", "has no word"),
        ("what,why\nrest,it is late\n", "no header row with the columns action, reason"),
        ("statement\nJust rest\n", "not of the form"),
    ],
)
def test_a_faulty_catalogue_is_refused_by_its_fault(text, message):
    with pytest.raises(CoattError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("branded", "brand", "product", "expected"),
    [
        ("buy a {brand}", "Audi", "Q3", "buy an Audi Q3"),
        ("buy a {brand} phone", "iPhone", "", "buy an iPhone"),
        ("read the {brand}", "The Economist", "", "read The Economist"),
        ("drink {brand} beer", "Beck's", "Gold", "drink Beck's beer"),
        ("drink {brand}", None, "", "buy this"),
        ("", "Audi", "", "buy this"),
    ],
)
def test_the_brand_is_fitted_in(branded, brand, product, expected):
    assert action_phrase(Action("buy this", branded, (), (), 0), brand, product) == expected
