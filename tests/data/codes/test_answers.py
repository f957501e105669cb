"""The page adds to its table, and never spoils one."""

from pathlib import Path

import pytest

from coatt.data.codes.answers import Answer, Answers
from coatt.data.codes.own_codes import Code
from coatt.pipeline import CoattError

PATH, CODES = Path("answers.csv"), [Code("car"), Code("=food, drink")]
YES_NO = Answer("random", {"car": True, "=food, drink": False})


def lines():
    return PATH.read_text("utf-8-sig").splitlines()


def test_a_later_answer_replaces_the_first_and_text_stays_text():
    answers = Answers(PATH, CODES)
    answers.save("=1+1.jpg", Answer("hard", {}))
    answers.save("=1+1.jpg", YES_NO)
    assert lines() == ['image,sample,car,"\'=food, drink"', "'=1+1.jpg,random,1,0"]
    assert Answers(PATH, CODES).by_ad() == {"=1+1.jpg": YES_NO}


def test_what_a_spreadsheet_saved_meanwhile_is_kept():
    answers = Answers(PATH, CODES)
    PATH.write_text("Image;Sample;Car;notes\r\ngone.jpg;random;yes;odd, this\r\nb.jpg;random;;\r\nc.jpg;hard;;\r\n")
    answers.save("b.jpg", YES_NO)
    assert lines()[1:] == ['gone.jpg,random,yes,"odd, this",?', "b.jpg,random,1,,0", "c.jpg,hard,,,"]
    assert list(answers.by_ad()) == ["gone.jpg", "b.jpg"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("image,statement\na.jpg,Buy it\n", "does not begin"),
        ("My codes\nimage,sample,car\n", "does not begin"),
        ("image,sample,dog\na.jpg,random,1\n", "none of this codebook"),
        ("image,sample,car\na.jpg,random,1\na.jpg,random,0\n", "two rows"),
        ('image,sample,car,"=food, drink"\na.jpg,random,x,\n', "blank cells"),
    ],
)
def test_a_table_of_another_form_is_left_alone(content, cause):
    answers = Answers(PATH, CODES)
    PATH.write_text(content)
    with pytest.raises(CoattError, match=cause):
        answers.save("b.jpg", YES_NO)
    assert PATH.read_text() == content
