"""The table in which the page saves a coder's answers. It has the form that `coatt code --next` writes."""

import csv
import io
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import filelock

from ..errors import CoattError
from ..files import publish
from ..sheets import as_text_cell, from_text_cell, read_sheets
from .coded_rows import BLANK, NO, YES, meaning
from .own_codes import Code, code_key

_FIRST_COLUMNS = ["image", "sample"]
_CELLS = {True: "1", False: "0", None: "?"}
Marks = Mapping[str, bool | None]  # by code; None where the coder did not say


class Answer(NamedTuple):
    sample: str
    marks: Marks

    @property
    def is_skipped(self) -> bool:
        return all(mark is None for mark in self.marks.values())


class Answers:
    """The file is read again whenever it has changed, so a correction in a spreadsheet is kept."""

    def __init__(self, path: Path, codes: Sequence[Code]) -> None:
        if path.suffix.lower() != ".csv":
            raise CoattError(f"Cannot save answers as {path}. End its name in .csv.")
        self.path, self._codes = path, codes
        self._known: tuple[object, dict[str, Answer]] = None, {}
        self.by_ad()

    def by_ad(self) -> dict[str, Answer]:
        """In the table's order. Blank rows are not answers."""
        stamp = (status.st_size, status.st_mtime_ns) if self.path.exists() and (status := self.path.stat()) else None
        known_stamp, answers = self._known
        if stamp != known_stamp:
            header, rows = self._table()
            columns = self._columns(header)
            found = {from_text_cell(row[0]): self._answer(row, columns) for row in rows}
            answers = {ad: answer for ad, answer in found.items() if answer}
            self._known = stamp, answers
        return answers

    def save(self, ad: str, answer: Answer) -> None:
        """It is on the disk when this returns. It replaces an earlier answer about the ad."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(self.path.with_name(f".{self.path.name}.lock")):
            self.by_ad()  # refuses what a save would spoil
            header, rows = self._table()
            if not (row := next((row for row in rows if from_text_cell(row[0]) == ad), None)):
                rows.append(row := [as_text_cell(ad), *[""] * (len(header) - 1)])
            row[1] = answer.sample
            for name, column in self._columns(header).items():
                row[column] = _CELLS[answer.marks.get(name)]
            csv.writer(text := io.StringIO()).writerows([header, *rows])
            publish(self.path, text.getvalue().encode("utf-8-sig"))

    def _columns(self, header: Sequence[str]) -> dict[str, int]:
        keys = [code_key(from_text_cell(cell)) for cell in header]
        return {code.name: keys.index(code.key) for code in self._codes}

    def _table(self) -> tuple[list[str], list[list[str]]]:
        """With a column for each code. An ad that was coded before a code was added gets "?" there."""
        lines = [_FIRST_COLUMNS.copy()]
        if self.path.exists() and self.path.stat().st_size:
            lines = [cells for sheet in read_sheets(self.path, _is_header) for _, cells in sheet.lines]
        if not lines or not _is_header(lines[0]):
            raise self._refusal(
                "does not begin with the columns image and sample", "If people coded it, give it as --coded"
            )
        header, *rows = lines
        if twice := [ad for ad, count in Counter(row[0] for row in rows).items() if count > 1]:
            raise self._refusal(f"has two rows about {twice[0]}", "Keep one")
        width, keys = max(map(len, [header, *rows])), [code_key(from_text_cell(cell)) for cell in header]
        known = [at for at, key in enumerate(keys) if any(code.key == key for code in self._codes)]
        new = [as_text_cell(code.name) for code in self._codes if code.key not in keys]
        for row in (header, *rows):
            row += [""] * (width - len(row))
        if rows and not known:
            raise self._refusal("has none of this codebook's codes", "Give its own --codebook")
        return header + new, [row + ["?" * any(row[at] for at in known)] * len(new) for row in rows]

    def _answer(self, row: Sequence[str], columns: Mapping[str, int]) -> Answer | None:
        said = {name: meaning(row[at], f"{self.path}, ad {row[0]}") for name, at in columns.items()}
        if set(said.values()) == {BLANK}:
            return None
        if BLANK in said.values():  # beside rows that write out each no, its blanks would stop meaning no
            raise self._refusal(f"has blank cells for {row[0]}", "Fill them with 0, or with ? for not coded")
        return Answer(row[1], {name: {YES: True, NO: False}.get(value) for name, value in said.items()})

    def _refusal(self, fault: str, way_out: str) -> CoattError:
        return CoattError(
            f"The page cannot add to {self.path}, which {fault}. {way_out}; or name another file with --answers."
        )


def _is_header(cells: Sequence[str]) -> bool:
    return [cell.lower() for cell in cells[:2]] == _FIRST_COLUMNS
