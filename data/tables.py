"""Read tables and lists as people save them. Every sheet, column and row is used, or named in a warning."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .errors import CoattError
from .sheets import HEADER_WITHIN, OTHER_WORKBOOKS, Line, cell_text, read_sheets, top_lines
from .text_files import parse_json, read_json, read_text

log = logging.getLogger(__name__)
_JSON_LINES = {".jsonl", ".ndjson"}
SUFFIXES = {".csv", ".tsv", ".xlsx", *_JSON_LINES, *OTHER_WORKBOOKS}
_MOST_NAMED = 8


class Row(NamedTuple):
    where: str  # for messages
    cells: dict[str, str]  # by column; a column that the table lacks is empty


class Columns(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()

    @property
    def all(self) -> tuple[str, ...]:
        return self.required + self.optional

    def names(self, header: Sequence[str]) -> list[str]:
        """In lower case, and our own in the singular."""
        lower = (cell.strip().lower() for cell in header)
        return [name[:-1] if name.endswith("s") and name[:-1] in self.all else name for name in lower]

    def is_header(self, cells: Sequence[str]) -> bool:
        return set(self.required) <= set(self.names(cells))


def peek_header(path: Path, columns: Columns) -> list[str] | None:
    """The column names of the first header that has the required ones. It reads only the top of the file."""
    if path.suffix.lower() in _JSON_LINES:
        rows = [re.findall(r'"([^"]*)"\s*:', line) for line in top_lines(path)]
    else:
        rows = [cells for sheet in read_sheets(path, columns.is_header, top_only=True) for _, cells in sheet.lines]
    return next((columns.names(cells) for cells in rows if columns.is_header(cells)), None)


def read_table(path: Path, columns: Columns) -> list[Row]:
    """The rows of a CSV, TSV, JSON Lines or xlsx file that has the required columns."""
    unused: list[str] = []
    rows = (
        list(_json_rows(path, columns, unused))
        if path.suffix.lower() in _JSON_LINES
        else _sheet_rows(path, columns, unused)
    )
    if unused := list(dict.fromkeys(unused)):
        log.warning("Not used in %s: %s.", path, some_of(unused, "; "))
    return rows


def some_of(names: Sequence[str], separator: str = ", ") -> str:
    """The first few, for a message of one line."""
    rest = len(names) - _MOST_NAMED
    return separator.join(names[:_MOST_NAMED]) + (f"{separator}and {rest} more" if rest > 0 else "")


def _sheet_rows(path: Path, columns: Columns, unused: list[str]) -> list[Row]:
    rows: list[Row] = []
    found = False
    for sheet in read_sheets(path, columns.is_header):
        top = (at for at, (_, cells) in enumerate(sheet.lines[:HEADER_WITHIN]) if columns.is_header(cells))
        if sheet.hidden and sheet.lines:
            unused.append(f"the hidden sheet {sheet.name}")
        elif (header := next(top, None)) is not None:
            found = True
            unused += [f"row {number}, above the header" for number, _ in sheet.lines[:header]]
            rows += _rows_below(path, sheet.name, sheet.lines[header:], columns, unused)
        elif sheet.lines:
            unused.append(f"the sheet {sheet.name}, which has no header with {', '.join(columns.required)}")
    if not found:
        passed = f" It has {some_of(unused, '; ')}." if unused else ""
        raise CoattError(f"{path} has no header row with the columns {', '.join(columns.required)}. Add one.{passed}")
    return rows


def _rows_below(path: Path, sheet: str, lines: Sequence[Line], columns: Columns, unused: list[str]) -> Iterator[Row]:
    """`lines` starts with a header. Files that were joined have further ones, perhaps in another order."""
    names: list[str] = []
    for number, cells in lines:
        where = f"{path}, sheet {sheet}, row {number}" if sheet else f"{path}, row {number}"
        if columns.is_header(cells):
            names = columns.names(cells)
        elif any(cells[len(names) :]) and not sheet:
            raise CoattError(f"{where} has more cells than the header. Put quotation marks around its text.")
        else:
            yield from _row(where, names + [""] * (len(cells) - len(names)), cells, columns, unused)


def _row(where: str, names: Sequence[str], cells: Sequence[str], columns: Columns, unused: list[str]) -> Iterator[Row]:
    """One row, or none if our columns are empty in it."""
    if twice := [name for name in columns.all if names.count(name) > 1]:
        raise CoattError(f"{where} has two columns called {twice[0]}. Keep one, with a row for each value.")
    kept = dict.fromkeys(columns.all, "")
    for at, (name, cell) in enumerate(zip(names, cells, strict=False), 1):
        if name in kept:
            kept[name] = cell
        elif cell:
            unused.append(f"the column {name}" if name else f"column {at}, which has no name")
    if any(kept.values()):
        yield Row(where, kept)


def _json_rows(path: Path, columns: Columns, unused: list[str]) -> Iterator[Row]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        where = f"{path}, row {number}"
        record = parse_json(line, where)
        if not isinstance(record, dict) or not columns.is_header(list(record)):
            raise CoattError(f"{where} must be an object with the keys {', '.join(columns.required)}.")
        names, values = columns.names(list(record)), list(record.values())
        if any(
            isinstance(value, list | dict) for name, value in zip(names, values, strict=True) if name in columns.all
        ):
            raise CoattError(f"{where} holds a list or an object where text belongs. Give each value a row.")
        yield from _row(where, names, list(map(cell_text, values)), columns, unused)


def read_list(path: Path, column: str, optional: tuple[str, ...] = ()) -> list[Row]:
    """A table with `column`; or a JSON list, or a text file with one item a line, read as that column."""
    columns = Columns((column,), optional)
    if path.suffix.lower() == ".json":
        texts = read_json(path)
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise CoattError(f"{path} must hold a list of texts.")
        items = [(str(path), text.strip()) for text in texts]
    elif path.suffix.lower() in SUFFIXES or _starts_with_columns(path, columns):
        rows = read_table(path, columns)
        if empty := [row.where for row in rows if not row.cells[column]]:
            log.warning("Not used, since there is no %s: %s.", column, some_of(empty, "; "))
        return [row for row in rows if row.cells[column]]
    else:
        items = [(f"{path}, row {number}", line.strip()) for number, line in enumerate(read_text(path).split("\n"), 1)]
        items = items[columns.is_header([items[0][1]]) :]
        if tabbed := [where for where, line in items if "\t" in line]:
            raise CoattError(f"{tabbed[0]} has several columns. Add a header row that calls one of them {column}.")
    return [Row(where, dict.fromkeys(optional, "") | {column: text}) for where, text in items if text]


def _starts_with_columns(path: Path, columns: Columns) -> bool:
    """Only the first line counts, since a later one may be a sentence that happens to list the column's name."""
    first = [cells for sheet in read_sheets(path, columns.is_header, top_only=True) for _, cells in sheet.lines][:1]
    return any(len(cells) > 1 and columns.is_header(cells) for cells in first)
