import pytest

from coatt.data.cells import amounts, months
from coatt.pipeline import CoattError


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "12"],
        ["1,234.50", "12"],
        ["1.234,5", "12,0"],
        ["$1,234.5", "$12"],
        ["1 234,50 €", "12 €"],
        ["CHF 1'234.5", "1.2E1"],
    ],
)
def test_amounts_as_people_write_them(cells):
    assert list(amounts(cells, "spend").values()) == [1234.5, 12]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1,234", "12"], "may be 1234 or 1.234"),
        (["100-199"], "100-199"),
        (["-5"], "-5"),
        (["$1", "€2"], "mixes"),
        (["nan"], "nan"),
    ],
)
def test_an_unclear_amount_is_named(cells, cause):
    with pytest.raises(CoattError, match=cause):
        amounts(cells, "spend")


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-04", "2024-12-31T23:30:00-08:00"],
        ["04/03/2024", "31/12/2024"],
        ["3/4/24", "12/31/24 9:00 PM"],
        ["4.3.2024", "31.12.2024"],
        ["March 4, 2024", "31-Dec-24"],
        ["2024-03", "20241231"],
    ],
)
def test_dates_as_people_write_them(cells):
    assert list(months(cells, "date").values()) == ["2024-03", "2024-12"]


def test_other_columns_are_not_dates_and_unclear_dates_are_named():
    for cells in (["May", "March"], ["2023", "2024"], ["Marks 2024 sale", "abc.com"], []):
        assert months(cells, "brand") is None
    with pytest.raises(CoattError, match="2024-01 or 2024-02"):
        months(["01/02/2024"], "date")
    with pytest.raises(CoattError, match="'soon' is none"):
        months(["2024-01-01", "2024-02-01", "soon"], "date")
