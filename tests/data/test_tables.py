import tracemalloc
from pathlib import Path

import openpyxl
import pytest

from coatt.data.tables import Columns, peek_header, read_list, read_table
from coatt.pipeline import CoattError

COLUMNS = Columns(("image", "statement"), ("topic",))


def statements(rows):
    return [row.cells["statement"] for row in rows]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "Old" else "visible"
        for row in rows:
            sheet.append(row)
    return book


def test_every_sheet_column_and_row_is_used_or_named(caplog):
    workbook(
        First=[["Spring ads"], ["image", "statement", "statement 2"], ["a.jpg", "One", "Lost", "stray"]],
        Second=[["Statements", "Images"], ["Two", "b.jpg"]],
        Old=[["image", "statement"], ["a.jpg", "Withdrawn"]],
        Notes=[["Ask about the budget"]],
    ).save("book.xlsx")
    assert statements(read_table(Path("book.xlsx"), COLUMNS)) == ["One", "Two"]
    for named in ("row 1, above", "column statement 2", "column 4, which has no name", "hidden sheet Old", "Notes"):
        assert named in caplog.text


def test_joined_files_may_order_their_columns_differently(caplog):
    Path("a.csv").write_text("image,statement\na.jpg,One\nstatement,image\nTwo,b.jpg\n")
    assert [(row.cells["image"], row.cells["statement"]) for row in read_table(Path("a.csv"), COLUMNS)] == [
        ("a.jpg", "One"),
        ("b.jpg", "Two"),
    ]
    assert not caplog.text


def test_a_cell_in_a_far_corner_costs_no_memory(caplog):
    book = workbook(First=[["image", "statement"], ["a.jpg", "One"]])
    book["First"]["Z1048576"] = "stray"
    book.save("book.xlsx")
    assert peek_header(Path("book.xlsx"), Columns(("price",))) is None
    tracemalloc.start()
    rows = read_table(Path("book.xlsx"), COLUMNS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert statements(rows) == ["One"] and peak < 2**23 and "column 26" in caplog.text


@pytest.mark.parametrize(
    "content",
    ["A car, red\nA drink\n", "statement\r\nA car, red\r\n\r\nA drink", "id\tStatement\n1\tA car, red\n2\tA drink\n"],
)
def test_a_text_file_is_a_list_or_a_table(content):
    Path("bank.txt").write_text(content)
    assert statements(read_list(Path("bank.txt"), "statement")) == ["A car, red", "A drink"]


@pytest.mark.parametrize(
    ("name", "cause"), [("bank.txt", "row 1 has several columns"), ("bank.xls", "Save it as .xlsx"), ("a.xlsx", "xlsx")]
)
def test_a_list_that_cannot_be_read_rightly_is_named(name, cause):
    Path(name).write_text("1\tA car\n2\tA drink\n")
    with pytest.raises(CoattError, match=cause):
        read_list(Path(name), "statement")


def test_a_line_that_lists_the_columns_name_is_still_a_statement():
    Path("bank.txt").write_text("A car\nBold, statement, chic\n")
    assert statements(read_list(Path("bank.txt"), "statement")) == ["A car", "Bold, statement, chic"]
