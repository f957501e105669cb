"""Codebooks and coded ads, as people save them."""

import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from coatt.data.codes.coded_rows import Draw
from coatt.data.codes.coded_tables import read_coded
from coatt.data.codes.own_codes import Code, read_codebook
from coatt.data.sheets import Frame
from coatt.pipeline import CoattError, Store

CODES = [Code("Cars"), Code("Food, drink")]
CHOICE = [Code("Cars", choice="Product"), Code("Food", choice="Product"), Code("Funny")]
NAN = np.nan


@pytest.fixture
def read(feats):
    def read(*texts, codes=CODES):
        """#1 stands for the ad in row 1."""
        paths = [Path(f"coded-{at}.csv") for at in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(re.sub(r"#(\d)", r"synthetic-00\1", text))
        return read_coded(paths, codes, Store(feats))

    return read


@pytest.mark.parametrize(
    "text",
    [
        'image,Cars,"Food, drink"\n#0,1,0\n#1,1,1\n#2,0,0\n#3,,',
        "Week 1\nFile name;food, drink;CARS\n#0.jpg;No;Yes\n#1.JPG;TRUE;y\n#2;n;false\n#3;?;?",
        'id,Cars,"Food, drink"\n#0,x,\n#1,X,✓\n#2,0,\n#3,,',
        'image,code\n#0,Cars\n#1,cars\n#1,"Food, drink"\n#2,none\n#3,',
        'image,codes\n#0,Cars\n#1,"Food, drink; Cars"\n#2,-',
        'image,code,value\n#0,Cars,1\n#0,"Food, drink",0\n#1,Cars,1\n#1,"Food, drink",1\n#2,Cars,0\n#2,"Food, drink",0',
        'image,Cars,"Food, drink"\n#0,1,0\nimage,"Food, drink",Cars\n#1,1,1\n#2,0,0\n#0,0,1',
    ],
)
def test_every_form_gives_the_same(read, text):
    found = read(text)
    assert found.rows.tolist() == [0, 1, 2] and found.yeses.tolist() == [[1, 0], [1, 1], [0, 0]]
    assert (found.answers == 1).all()


def test_a_blank_among_written_noes_is_not_coded(read, caplog):
    found = read('image,Cars,"Food, drink"\n#0,1,0\n#1,1,\n#2,0,0\n#3,,')
    np.testing.assert_array_equal(found.shares, [[1, 0], [1, NAN], [0, 0]])
    assert "1 blank cells count as not coded (Food, drink)" in caplog.text and "(synthetic-003.jpg)" in caplog.text
    np.testing.assert_array_equal(read('image,Cars,"Food, drink"\n#0,1,\n#1,0,').shares, [[1, NAN], [0, NAN]])
    assert "No ad is coded for Food, drink" in caplog.text


def test_a_code_with_no_column_is_not_coded(read):
    np.testing.assert_array_equal(
        read("image,Cars,Food\n#0,x,\n#1,,x", codes=[*CODES, Code("Food")]).shares, [[1, NAN, 0], [0, NAN, 1]]
    )


def test_blank_rows_among_ticks_are_in_doubt_until_some_row_has_a_zero(read):
    header = 'image,Cars,"Food, drink"\n#0,x,\n'
    assert "1 blank rows" in read(f"{header}#1,,\n#2,,x").doubt
    assert not read(f"{header}#1,,x\n#2,,").doubt and not read(f"{header}#1,,\n#2,,x\n#3,0,").doubt


def test_coders_are_named_or_are_files_or_sheets(read, feats):
    named = read("image,coder,Cars\n#0,A,1\n#0,B,0\n#1,a,1\n#1,B,1")
    by_file = read("image,Cars\n#0,1\n#1,1", "image,Cars\n#0,0\n#1,1")
    book = openpyxl.Workbook()
    for first in (1, 0):
        sheet = book.create_sheet()
        for row in (["image", "Cars"], ["synthetic-000", first], ["synthetic-001", True]):
            sheet.append(row)
    book.save("coded.xlsx")
    for found in (named, by_file, read_coded([Path("coded.xlsx")], CODES, Store(feats))):
        assert found.yeses[:, 0].tolist() == [1, 2] and found.answers[:, 0].tolist() == [2, 2]


def test_a_choice_may_be_one_column_and_its_blank_is_not_coded(read):
    for text in ("image,product,Funny\n#0,Food,x\n#1,,x\n#2,cars,", "image,Cars,Food,Funny\n#0,,x,x\n#1,,,x\n#2,x,,"):
        np.testing.assert_array_equal(read(text, codes=CHOICE).shares, [[0, 1, 1], [NAN, NAN, 1], [1, 0, 0]])


def test_unknown_codes_and_ads_are_named_and_marks_are_kept(read, caplog):
    found = read(
        "image,sample,Cars,Boats\n#0,random,1,1\n#1,Hard,0,0\n#2,,0,0\nlost.jpg,,1,1\n,,1,1", "image,code\n#3,Trains"
    )
    assert found.draws.tolist() == [Draw.RANDOM, Draw.HARD, Draw.UNMARKED]
    for named in ("the column Boats", "1 (lost.jpg)", "coded-0.csv, row 6", "the code Trains"):
        assert named in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,Cars\n#0,maybe", "row 2, column Cars: 'maybe'"),
        ("image,Cars\n#0,1\n#0,0", "row 3 contradicts"),
        ("image,code\n#0,Carss", "If it means Cars"),
        ("image,Cars\n#0,x\n#1,", "only yeses and blank rows for Cars"),
        ("image,Cars,Food,Funny\n#0,1,0,1\n#1,1,,0\n#2,,,1", "Cars has 2 yeses, 0 noes and 1 blanks"),
        ("image,Cars\n#0,", "No ad is coded"),
        ("image,Cars\nlost.jpg,1", "names no ad"),
        ("image,Boats\n#0,1", "needs a column for each code"),
        ("image,code,probability\n#0,Cars,0.1", "a model's probabilities"),
        ("image,sample,Cars\n#0,pilot,1", "'pilot'"),
        ("image,code,judgement\n#0,Cars,0", "call the column value"),
        ("image,Cars,cars\n#0,1,0", "two columns"),
    ],
)
def test_what_is_unclear_is_refused_by_its_cause(read, text, cause):
    with pytest.raises(CoattError, match=cause):
        read(text, codes=[Code(code.name) for code in CHOICE])


@pytest.mark.parametrize(
    ("row", "cause"), [("1,1", "Cars and Food, which are one choice"), ("0,0", "none of Cars, Food")]
)
def test_a_choice_takes_exactly_one(read, row, cause):
    with pytest.raises(CoattError, match="'other' is none of"):
        read("image,product\n#0,other", codes=CHOICE)
    with pytest.raises(CoattError, match=cause):
        read(f"image,Cars,Food\n#0,{row}", codes=CHOICE)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("book.csv", "Code;Description\nCars;a car\nNews;a story"),
        ("book.tsv", "name\tdefinition\nCars\ta car\nNews\ta story\nCars\ta car"),
        ("book.txt", "Cars: a car\n\nNews: a story\n"),
        ("book.json", '{"Cars": "a car", "News": "a story"}'),
    ],
)
def test_codebooks_in_every_form(name, text):
    Path(name).write_text(text)
    assert read_codebook(Path(name)) == [Code("Cars", "a car"), Code("News", "a story")]


def test_a_plain_list_and_bad_codebooks():
    Path("book.txt").write_text("Format: video\nFormat: banner\n")
    assert read_codebook(Path("book.txt")) == [Code("Format: video"), Code("Format: banner")]
    for names, cause in (
        (["a_b", "A b"], "twice"),
        (["Image"], "cannot be called"),
        ([], "0 codes"),
        (range(1001), "1001"),
    ):
        with pytest.raises(CoattError, match=cause):
            read_codebook(Frame("book", pd.DataFrame({"code": names})))
