"""Read tables and lists as people save them. Every sheet, column and row is used, or named in a warning."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .errors import CoattError
from .sheets import HEADER_WITHIN, OTHER_WORKBOOKS, Frame, Line, Sheet, cell_text, read_sheets, top_lines
from .text_files import parse_json, read_json, read_text

log = logging.getLogger(__name__)
_JSON_LINES = {".jsonl", ".ndjson"}
SUFFIXES = {".csv", ".tsv", ".xlsx", *_JSON_LINES, *OTHER_WORKBOOKS}
_MOST_NAMED = 8


Source = Path | Frame


class Row(NamedTuple):
    where: str  # for messages
    cells: dict[str, str]  # by column; a column that the table lacks is empty

    @property
    def sheet(self) -> str:
        """The file, and the sheet of a workbook."""
        return self.where.rpartition(", row ")[0]


class Columns(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    aliases: Mapping[str, Sequence[str]] = {}  # what may stand for one of ours that a table lacks, the likeliest first
    keeps_others: bool = False  # the user's own columns, under their own names

    @property
    def all(self) -> tuple[str, ...]:
        return self.required + self.optional

    def names(self, header: Sequence[str]) -> list[str]:
        """In lower case, and our own in the singular."""
        lower = (cell.strip().lower() for cell in header)
        names = [name[:-1] if name.endswith("s") and name[:-1] in self.all else name for name in lower]
        for own, aliases in self.aliases.items():
            spaced = [name.replace("_", " ") for name in names]
            if own not in names and (alias := next((alias for alias in aliases if alias in spaced), None)):
                names[spaced.index(alias)] = own
        if self.keeps_others:
            return [name if name in self.all else cell.strip() for name, cell in zip(names, header, strict=True)]
        return names

    def is_header(self, cells: Sequence[str]) -> bool:
        return set(self.required) <= set(self.names(cells))


def peek_header(path: Path, columns: Columns) -> list[str] | None:
    """The column names of the first header that has the required ones. It reads only the top of the file."""
    if path.suffix.lower() in _JSON_LINES:
        rows = [re.findall(r'"([^"]*)"\s*:', line) for line in top_lines(path)]
    else:
        rows = [cells for sheet in read_sheets(path, columns.is_header, top_only=True) for _, cells in sheet.lines]
    return next((columns.names(cells) for cells in rows if columns.is_header(cells)), None)


def read_table(path: Source, columns: Columns) -> list[Row]:
    """The rows of a frame, or of a CSV, TSV, JSON Lines, xlsx or Parquet file, that has the required columns."""
    unused: list[str] = []
    if isinstance(path, Frame):
        rows = _sheet_rows(path, [path.sheet()], columns, unused)
    elif path.suffix.lower() in _JSON_LINES:
        rows = list(_json_rows(path, columns, unused))
    else:
        rows = _sheet_rows(path, read_sheets(path, columns.is_header), columns, unused)
    if unused := list(dict.fromkeys(unused)):
        log.warning("Not used in %s: %s.", path, some_of(unused, "; "))
    return rows


def some_of(names: Sequence[str], separator: str = ", ") -> str:
    """The first few, for a message of one line."""
    rest = len(names) - _MOST_NAMED
    return separator.join(names[:_MOST_NAMED]) + (f"{separator}and {rest} more" if rest > 0 else "")


def _sheet_rows(path: Source, sheets: Sequence[Sheet], columns: Columns, unused: list[str]) -> list[Row]:
    rows: list[Row] = []
    found = False
    for sheet in sheets:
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


def _rows_below(path: Source, sheet: str, lines: Sequence[Line], columns: Columns, unused: list[str]) -> Iterator[Row]:
    """`lines` starts with a header. Files that were joined have further ones, perhaps in another order."""
    names: list[str] = []
    first = {cell.lower() for cell in lines[0][1] if cell}
    place = f"{path}, sheet {sheet}" if sheet else str(path)
    for number, cells in lines:
        where = f"{place}, row {number}"
        # Among the user's own columns, or with our aliases, a cell that says "image" makes no header.
        is_strict = not columns.keeps_others and not columns.aliases
        if (is_strict or 2 * len(first.intersection(map(str.lower, cells))) > len(first)) and columns.is_header(cells):
            names = columns.names(cells)
        elif any(cells[len(names) :]) and not sheet:
            raise CoattError(f"{where} has more cells than the header. Put quotation marks around its text.")
        else:
            yield from _row(where, names + [""] * (len(cells) - len(names)), cells, columns, unused)


def _row(where: str, names: Sequence[str], cells: Sequence[str], columns: Columns, unused: list[str]) -> Iterator[Row]:
    """One row, or none if our columns are empty in it."""
    wanted = [name for name in names if name] if columns.keeps_others else columns.all
    if len(set(names)) < len(names) and (twice := [name for name in wanted if names.count(name) > 1]):
        raise CoattError(f"{where} has two columns called {twice[0]}. Keep one, with a row for each value.")
    kept = dict.fromkeys([*columns.all, *wanted], "")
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
        used = (value for name, value in zip(names, values, strict=True) if name in columns.all or columns.keeps_others)
        if any(isinstance(value, list | dict) for value in used):
            raise CoattError(f"{where} holds a list or an object where text belongs. Give each value a row.")
        yield from _row(where, names, list(map(cell_text, values)), columns, unused)


def read_list(
    path: Path, column: str, optional: tuple[str, ...] = (), aliases: Mapping[str, Sequence[str]] | None = None
) -> list[Row]:
    """A table with `column`; or a JSON list, or a text file with one item a line, read as that column."""
    columns = Columns((column,), optional, aliases or {})
    if path.suffix.lower() == ".json":
        texts = read_json(path)
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise CoattError(f"{path} must hold a list of texts.")
        items = [(str(path), text.strip()) for text in texts]
    elif path.suffix.lower() in (*SUFFIXES, ".parquet") or _starts_with_columns(path, columns):
        rows = read_table(path, columns)
        if empty := [row.where for row in rows if not row.cells[column]]:
            log.warning("Not used, since there is no %s: %s.", column, some_of(empty, "; "))
        return [row for row in rows if row.cells[column]]
    else:
        items = [(f"{path}, row {number}", line.strip()) for number, line in enumerate(read_text(path).split("\n"), 1)]
        items = items[Columns((column,)).is_header([items[0][1]]) :]
        if tabbed := [where for where, line in items if "\t" in line]:
            raise CoattError(f"{tabbed[0]} has several columns. Add a header row that calls one of them {column}.")
    return [Row(where, dict.fromkeys(optional, "") | {column: text}) for where, text in items if text]


def _starts_with_columns(path: Path, columns: Columns) -> bool:
    """Only the first line counts, since a later one may be a sentence that happens to list the column's name."""
    first = [cells for sheet in read_sheets(path, columns.is_header, top_only=True) for _, cells in sheet.lines][:1]
    return any(len(cells) > 1 and columns.is_header(cells) for cells in first)
