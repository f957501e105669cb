"""Read text, JSON and tables as people save them."""

import csv
import io
import json
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import python_calamine

from .errors import CoattError

MAX_BYTES = 2**30
SUFFIXES = {".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx"}
DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30  # rows, to allow for a title and notes

Row = tuple[str, dict[str, str]]  # where it stands, for messages, and its cells by lower-case column


class MissingColumns(CoattError):
    """The file is readable, but is not the table that was asked for."""


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise CoattError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MB. Split it.")


def read_text(path: Path) -> str:
    _check_size(path, path.stat().st_size)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise CoattError(f'{path} is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8").')
    return text


def read_json(path: Path) -> Any:
    return _parse_json(read_text(path), str(path))


def _parse_json(text: str, where: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise CoattError(f"{where}: the key {key!r} stands twice. Merge its entries.")
        return found

    try:
        return json.loads(text, object_pairs_hook=unique)
    except (ValueError, RecursionError) as error:
        raise CoattError(f"{where} is not valid JSON: {error}.") from None


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """The non-empty rows of a CSV, TSV, JSON Lines or xlsx file with the `required` columns."""
    if path.suffix.lower() in {".jsonl", ".ndjson"}:
        return list(_json_rows(path, required))
    rows: list[Row] = []
    found = False
    for name, grid in _grids(path, required):
        header = next((at for at, (_, cells) in enumerate(grid[:_HEADER_WITHIN]) if _is_header(cells, required)), None)
        if header is not None:
            found = True
            rows += _rows_below(name, grid[header:], required)
    if not found:
        raise MissingColumns(f"{path} has no header row with the columns {', '.join(required)}. Add one.")
    return rows


def _column(cell: str) -> str:
    return cell.strip().lower()


def _is_header(cells: Sequence[str], required: Sequence[str]) -> bool:
    return set(required) <= set(map(_column, cells))


def _cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():  # spreadsheets hold 7 as 7.0
        value = int(value)
    return "" if value is None else str(value).strip()


def _sheets(path: Path) -> Iterator[tuple[str, list[tuple[int, list[str]]]]]:
    """Each sheet of a workbook: its name for messages, and its numbered rows."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        book = python_calamine.load_workbook(path)
        for name in book.sheet_names:
            rows = enumerate(book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False), 1)
            yield f"{path}, sheet {name}", [(number, list(map(_cell, row))) for number, row in rows]
    except (zipfile.BadZipFile, python_calamine.CalamineError) as error:
        raise CoattError(f"{path} is not a readable xlsx workbook: {error}.") from None


def _grids(path: Path, required: Sequence[str]) -> Iterator[tuple[str, list[tuple[int, list[str]]]]]:
    if path.suffix.lower() == ".xlsx":
        yield from _sheets(path)
        return
    text = read_text(path)
    top = [line[:10_000] for line in text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]]
    for delimiter in DELIMITERS:  # the right one is that which makes a header appear
        if any(_is_header([cell.strip(' "') for cell in line.split(delimiter)], required) for line in top):
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
            try:
                yield str(path), [(reader.line_num, list(map(_cell, row))) for row in reader]
            except csv.Error as error:
                raise CoattError(f"{path}, row {reader.line_num}: {error}. Check its quotation marks.") from None
            return


def _rows_below(name: str, grid: list[tuple[int, list[str]]], required: Sequence[str]) -> Iterator[Row]:
    columns = list(map(_column, grid[0][1]))
    if twice := [column for column in required if columns.count(column) > 1]:
        raise CoattError(f"{name} has two columns called {twice[0]}. Keep one, with a row for each value.")
    for number, cells in grid[1:]:
        where = f"{name}, row {number}"
        if any(cells[len(columns) :]):
            raise CoattError(f"{where} has more cells than the header. Put quotation marks around its text.")
        if any(cells) and not _is_header(cells, required):  # joined files repeat the header
            yield where, dict(zip(columns, cells + [""] * len(columns), strict=False))


def _json_rows(path: Path, required: Sequence[str]) -> Iterator[Row]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        where = f"{path}, row {number}"
        record = _parse_json(line, where)
        if not isinstance(record, dict) or not _is_header(list(record), required):
            raise MissingColumns(f"{where} must be an object with the keys {', '.join(required)}.")
        if any(isinstance(value, list | dict) for key, value in record.items() if _column(key) in required):
            raise CoattError(f"{where} holds a list or an object where text belongs. Give each value a row.")
        yield where, {_column(key): _cell(value) for key, value in record.items()}


def read_list(path: Path, column: str) -> list[Row]:
    """A table with `column`; or a JSON list, or a text file with one item a line, read as that column."""
    if path.suffix.lower() == ".json":
        items = read_json(path)
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise CoattError(f"{path} must hold a list of texts.")
        return [(str(path), {column: item.strip()}) for item in items if item.strip()]
    if path.suffix.lower() not in SUFFIXES:
        lines = [(f"{path}, row {number}", line.strip()) for number, line in enumerate(read_text(path).split("\n"), 1)]
        return [(where, {column: line}) for where, line in lines if line and _column(line) != column]
    return [(where, row) for where, row in read_table(path, [column]) if row[column]]
