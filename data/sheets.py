"""The cells of a table file, as text: delimited text is one sheet, and a workbook has several."""

import csv
import io
import itertools
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .errors import CoattError
from .text_files import read_text, require_within_limit

if TYPE_CHECKING:
    import pandas as pd

HEADER_WITHIN = 30  # rows, to allow for a title and notes
OTHER_WORKBOOKS = {".xls", ".xlsb", ".xlsm", ".ods", ".numbers"}
_DELIMITERS = ",;\t|"
_TOP_BYTES = 2**18
_FORMULA_STARTS = ("=", "+", "-", "@")

Line = tuple[int, list[str]]  # a row's number, and its cells


class Sheet(NamedTuple):
    name: str  # empty for delimited text
    lines: list[Line]  # those that are not empty
    hidden: bool = False


@dataclass(frozen=True)
class Frame:
    """A table that is in memory already."""

    name: str  # for messages
    table: "pd.DataFrame"

    def __str__(self) -> str:
        return self.name

    def sheet(self) -> Sheet:
        table = self.table.reset_index(drop=not any(self.table.index.names) or self.table.index.name in self.table)
        cells = table.astype(object).where(table.notna(), None).to_numpy().tolist()
        return Sheet("", _filled(enumerate([list(table.columns), *cells])))


def cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():  # spreadsheets hold 7 as 7.0
        value = int(value)
    return "" if value is None else str(value).strip()


def read_sheets(path: Path, is_header: Callable[[Sequence[str]], bool], top_only: bool = False) -> list[Sheet]:
    """With `top_only`, just the rows in which a header may stand, which is quick for a file of any size."""
    if path.suffix.lower() in OTHER_WORKBOOKS:
        raise CoattError(f"{path} is in a format that coatt does not read. Save it as .xlsx or .csv.")
    if path.suffix.lower() == ".xlsx":
        return _workbook(path, HEADER_WITHIN if top_only else None)
    if path.suffix.lower() == ".parquet":
        return [_parquet(path)]
    top = top_lines(path)
    # The right delimiter is that which makes a header appear, and the widest one.
    split = {mark: [[cell.strip(' "\r') for cell in line.split(mark)] for line in top] for mark in _DELIMITERS}
    delimiter = max(split, key=lambda mark: max(map(len, filter(is_header, split[mark])), default=0))
    if top_only:
        return [Sheet("", _filled(enumerate(split[delimiter], 1)))]
    text = read_text(path)
    if not any(map(is_header, split[delimiter])):
        return []
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return [Sheet("", _filled((reader.line_num, row) for row in reader))]
    except csv.Error as error:
        raise CoattError(f"{path}, row {reader.line_num}: {error}. Check its quotation marks.") from None


def top_lines(path: Path) -> list[str]:
    """Only their ASCII letters count, since that is what the names of our columns are made of."""
    with path.open("rb") as stream:
        return stream.read(_TOP_BYTES).decode("ascii", "ignore").replace("\0", "").splitlines()[:HEADER_WITHIN]


def _filled(rows: Iterable[tuple[int, Sequence[object]]]) -> list[Line]:
    lines = ((number, list(map(cell_text, row))) for number, row in rows if row)
    return [(number, cells) for number, cells in lines if any(cells)]


def _parquet(path: Path) -> Sheet:
    import pandas as pd
    import pyarrow

    require_within_limit(path, path.stat().st_size)
    try:
        return Frame(str(path), pd.read_parquet(path)).sheet()
    except pyarrow.ArrowException as error:
        raise CoattError(f"{path} is not a readable Parquet file: {error}") from None


def _workbook(path: Path, most_rows: int | None) -> list[Sheet]:
    """Read as a stream, so that a stray cell in a far corner costs no memory."""
    import openpyxl

    def sheets() -> Iterator[Sheet]:
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # the recorded size may be wrong, and every row would be padded to it
                rows = itertools.islice(enumerate(sheet.iter_rows(values_only=True), 1), most_rows)
                yield Sheet(sheet.title, _filled(rows), sheet.sheet_state != "visible")

    try:
        with zipfile.ZipFile(path) as archive:
            require_within_limit(path, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which we do not read
            return list(sheets())
    except (CoattError, PermissionError, FileNotFoundError):
        raise
    except Exception as error:  # zipfile's, the XML parser's and openpyxl's own
        raise CoattError(f"{path} is not a readable xlsx workbook: {error}.") from None


def as_text_cell(text: str) -> str:
    """Spreadsheets run a cell that looks like a formula, unless an apostrophe comes first."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r")) else text


def from_text_cell(cell: str) -> str:
    """The inverse, for tables of ours that come back filled in."""
    return cell[1:] if as_text_cell(cell[1:]) == cell else cell
