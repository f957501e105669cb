import csv
import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coatt.data import text_files
from coatt.data.codes.symbols import read_symbols
from coatt.data.labels.annotation_files import read_sources
from coatt.data.labels.candidates import read_candidates
from coatt.data.labels.combining import combine
from coatt.data.labels.ids import Matcher
from coatt.pipeline import CoattError, Store

from ...conftest import answer, refusal, run


def read_annotations(path, ids=()):
    return combine(read_sources(path), Matcher(dict.fromkeys(ids, "")))


CLEAN = {"a.jpg": ["Buy it, café"], "b.jpg": ["Rest"]}
SAVED = {
    "bom.csv": '\ufeffimage,statement\r\na.jpg,"Buy it, café"\r\nb.jpg,Rest\r\n',
    "semicolons.csv": "sep=;\nImage; STATEMENT ;\na.jpg;Buy it, café;\n;;\n\nb.jpg;Rest;\n",
    "title.tsv": "Our ads, 2026\n\nnote\tstatement\timage\n\tBuy it, café\tA.JPG\n\tRest\tC:\\ads\\b.jpg\n\t\tc.jpg\n",
    "lines.jsonl": '{"Image": "a", "statement": "Buy it, café"}\r\n\r\n{"image": "./b.jpg", "statement": "Rest"}',
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, sample, extract):
    folder = tmp_path_factory.mktemp("three")
    for at, name in enumerate("abc"):
        (folder / f"{name}.jpg").write_bytes((sample / f"synthetic-{at:03}.jpg").read_bytes())
    return folder, folder.parent / "three.h5"


@pytest.mark.parametrize("name", [*SAVED, "book.xlsx"])
def test_tables_as_people_save_them_give_the_clean_result(folder, extract, name):
    if name in SAVED:
        Path(name).write_bytes(SAVED[name].encode())
    else:
        book = openpyxl.Workbook()
        sheet = book.create_sheet()
        for row in (
            ["Our ads"],
            [],
            [None, "Image", "Statement"],
            [None, "a.jpg", "Buy it, café"],
            [],
            [None, "b.jpg", "Rest"],
        ):
            sheet.append(row)
        book.save(name)
    run(*extract(*folder, "--annotations", name))
    assert Store(folder[1]).annotations.statements == CLEAN


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("image,statement\na.jpg,café".encode("cp1252"), "not UTF-8"),
        ("image,statement\na.jpg,tea".encode("utf-16"), "not UTF-8"),
        (b"file,text\na.jpg,tea", "no header row with the columns image, statement"),
        (b"image,statement\na.jpg,tea, hot", "row 2 has more cells"),
        (b'image,statement\na.jpg,"tea\nb.jpg,milk', "quotation marks"),
        (b"image,statement\na.jpg,tea\n,milk", "row 3 names no image"),
        (b"image,statement,statement\na.jpg,tea,milk", "two columns"),
        (b"image,statement\na.jpg," + b"x" * 2001, "limit of 2000"),
    ],
)
def test_an_unclear_table_names_its_cause(folder, extract, content, cause):
    Path("said.csv").write_bytes(content)
    assert cause in refusal(*extract(*folder, "--annotations", "said.csv"))


def test_a_table_past_the_limit_is_refused_unread(folder, extract):
    with open("said.csv", "wb") as stream:
        stream.truncate(text_files.MAX_BYTES + 1)
    assert "limit of 1024 MB" in refusal(*extract(*folder, "--annotations", "said.csv"))


@given(
    st.lists(st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1).filter(str.strip), min_size=1),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_a_table(statements, delimiter):
    with open("said.csv", "w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows(
            [("image", "statement"), *(("a.jpg", text) for text in statements)]
        )
    assert read_annotations(Path("said.csv")).statements == {
        "a.jpg": list(dict.fromkeys(" ".join(text.split()) for text in statements))
    }


def write_json(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(json.dumps(content))


def test_the_pitt_release():
    write_json(
        {
            "image/QA_Combined_Action_Reason.json": {"0/1.jpg": ["One", "Two"]},
            "image/QA_Action.json": {"0/1.jpg": ["I should run.", "I should sit"]},
            "image/QA_Reason.json": {"0/1.jpg": ["Because it is fun", "it is late"]},
            "image/Symbols.json": {"0/1.jpg": [[500, 250, 0, 50, "Peril / odd"], [0, 0, 5, 5, "odd"]]},
            "image/Topics.json": {"0/1.jpg": ["39", "39", "10", "9", "my own words"]},
            "image/clustered_symbol_list.json": {"data": [{"cluster_name": "danger", "symbols": ["peril"]}]},
        }
    )
    notes = read_annotations(Path("."))
    assert notes.statements["0/1.jpg"] == [
        "One",
        "Two",
        "I should run Because it is fun",
        "I should sit because it is late",
    ]
    assert notes.symbol_boxes["0/1.jpg"] == [([0, 0.1, 1, 0.5], ["danger"]), ([0, 0, 0.01, 0.01], [])]
    assert notes.topics == {"0/1.jpg": "9"}


def test_the_challenges_layout_never_takes_candidates_for_answers():
    write_json(
        {
            "train/QA_Combined_Action_Reason_train.json": {"1.jpg": [["True"], ["False", "True"]]},
            "test/QA_Combined_Action_Reason_test.json": {"2.jpg": ["Maybe", "Perhaps"]},
        }
    )
    assert read_annotations(Path("."), ["test_images/2.jpg", "train_images/1.jpg"]).statements == {
        "train_images/1.jpg": ["True"]
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\ufeffLuxury\r\n\r\n urgency \r\n"),
        ("a.csv", "Mine;\nSymbol;\nluxury;\nurgency;"),
        ("a.json", '["luxury", "urgency"]'),
    ],
)
def test_symbol_lists(name, content):
    Path(name).write_bytes(content.encode())
    assert [symbol.name for symbol in read_symbols(Path(name))] == ["luxury", "urgency"]


def test_symbols_on_one_line_are_refused():
    Path("a.txt").write_text("luxury, urgency")
    with pytest.raises(CoattError, match="one symbol on each row"):
        read_symbols(Path("a.txt"))


def test_an_answer_may_differ_from_its_list_in_case_and_spacing():
    write_json({"lists.json": {"a.jpg": [[" REST. "], ["Run", "Rest"]]}})
    assert read_candidates(Path("lists.json"), Matcher({"a.jpg": ""}))[0]["a.jpg"].true == ["Rest"]


def test_candidate_files_in_every_form(feats):
    ad, texts = "synthetic-000.jpg", ["Buy it", "Rest"]
    expected = answer("coatt", "rank", ad, *texts, "--feats", feats)
    files = {
        "a.json": "\ufeff" + json.dumps({ad: texts}),
        "b.json": json.dumps({ad: [texts[:1], texts]}),
        "c.csv": f"image;statement\n{ad};Buy it\n{ad};Rest",
    }
    for name, content in files.items():
        Path(name).write_text(content, encoding="utf-8")
        assert answer("coatt", "rank", "--feats", feats, "--candidates", name) == expected
    for content, cause in {
        "[]": "must hold",
        '{"x": ["a"]}': "None of the ads",
        '{"x": [1]}': "must be text",
        "{": "not valid JSON",
        '{"x": [["a"], ["b"]]}': "none of its true",
        '{"x": ["a"], "x": ["b"]}': "twice",
    }.items():
        Path("bad.json").write_text(content)
        assert cause in refusal("coatt", "rank", "--feats", feats, "--candidates", "bad.json")
