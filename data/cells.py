"""Read a whole column as amounts or as dates. What one cell leaves open, the others may settle."""

import re
from collections.abc import Collection
from datetime import datetime

from dateutil import parser

from .errors import CoattError

_AMOUNT = re.compile(r"(?P<before>[$€£¥₹]|[A-Z]{3}|[A-Z]{1,2}\$)? ?(?P<number>.*?) ?(?P<after>[$€£¥₹]|[A-Z]{3})?")
_GROUPING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
# By the mark of decimals. Indian grouping, as in 1,23,456, counts too.
_NUMBERS = {
    ".": re.compile(r"(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|\d+|(?=\.))(?:\.\d+)?(?:[eE][-+]?\d{1,2})?"),
    ",": re.compile(r"(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,\d+)?(?:[eE][-+]?\d{1,2})?"),
}
_TIME = r"(?:,?[T ] ?\d\d?:\d\d.*)?"
_YEAR_FIRST = re.compile(rf"((?:19|20)\d\d)[-/.](0?[1-9]|1[0-2])(?:[-/.](?:0?[1-9]|[12]\d|3[01]){_TIME})?")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(\d\d|\d{{4}}){_TIME}")
_COMPACT = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])")
_MONTH_BY_NAME = re.compile(r"(?i)(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
_WITH_A_YEAR = re.compile(r"\b(?:19|20)\d\d\b|\d[- ][A-Za-z]{3}[- ]\d\d$")


def amounts(cells: Collection[str], column: str) -> dict[str, float]:
    """By cell, for cells that are not blank. `column` is for messages."""
    numbers, currencies = {}, set()
    for cell in cells:
        parts = _AMOUNT.fullmatch(" ".join(cell.split()))
        assert parts, "all of its parts are optional"
        numbers[cell] = _GROUPING.sub("", parts["number"])
        currencies |= {parts["before"], parts["after"]} - {None}
    readings = {
        mark: {cell: _value(number, mark) for cell, number in numbers.items() if number and form.fullmatch(number)}
        for mark, form in _NUMBERS.items()
    }
    best, other = sorted(readings.values(), key=len, reverse=True)
    if wrong := [cell for cell in cells if cell not in best]:
        raise CoattError(f"{column} has {wrong[0][:40]!r}, which is not one amount from 0 up, written like the others.")
    if len(currencies) > 1:
        raise CoattError(f"{column} mixes {' and '.join(sorted(currencies))}. Give it in one currency.")
    if len(other) == len(best) and other != best and not currencies & {"$", "£"}:
        cell = next(cell for cell in cells if best[cell] != other[cell])
        raise CoattError(
            f"{column} has {cell}, which may be {best[cell]:g} or {other[cell]:g}. "
            "Save it with no thousands separator, and with more or fewer than three decimals."
        )
    return best


def _value(number: str, decimal_mark: str) -> float:
    return float(number.replace("," if decimal_mark == "." else ".", "").replace(",", "."))


def months(cells: Collection[str], column: str) -> dict[str, str] | None:
    """As 2024-03, by cell, for cells that are not blank; None unless most are dates. A time zone changes nothing."""
    year_last = {cell: parts for cell in cells if (parts := _YEAR_LAST.fullmatch(cell))}
    found = {cell: month for cell in cells if (month := _plain_month(cell))}
    if 2 * (len(found) + len(year_last)) <= len(cells):
        return None
    found |= _months_of_year_last(year_last, column)
    if wrong := [cell for cell in cells if cell not in found]:
        raise CoattError(
            f"{column} holds dates, but {wrong[0][:40]!r} is none. Write it as 2024-03-31, or leave it blank."
        )
    return found


def _plain_month(cell: str) -> str | None:
    if parts := _YEAR_FIRST.fullmatch(cell) or _COMPACT.fullmatch(cell):
        return f"{parts[1]}-{parts[2]:0>2}"
    if not _MONTH_BY_NAME.search(cell) or not _WITH_A_YEAR.search(cell):
        return None
    try:
        return f"{parser.parse(cell, default=datetime(2000, 1, 1), ignoretz=True):%Y-%m}"
    except (ValueError, OverflowError):
        return None


def _months_of_year_last(dates: dict[str, re.Match[str]], column: str) -> dict[str, str]:
    readings = []
    for month, day in ((1, 3), (3, 1)):  # the groups of `_YEAR_LAST`
        possible = {cell: on for cell, on in dates.items() if 1 <= int(on[month]) <= 12 and 1 <= int(on[day]) <= 31}
        readings.append({cell: f"{_year(parts[4])}-{parts[month]:0>2}" for cell, parts in possible.items()})
    best, other = sorted(readings, key=len, reverse=True)
    if len(best) == len(other) == len(dates) and best != other:
        cell = next(cell for cell in dates if best[cell] != other[cell])
        raise CoattError(
            f"{column} has {cell}, which may be in {best[cell]} or {other[cell]}. Write dates as 2024-03-31."
        )
    return best


def _year(digits: str) -> int:
    return datetime.strptime(digits, "%y").year if len(digits) == 2 else int(digits)
