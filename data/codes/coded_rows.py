"""What one row of a table of coded ads says, whether the table is wide or long. K codes."""

import logging
import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process

from ..errors import CoattError
from ..sheets import from_text_cell
from ..tables import Row, Source, some_of
from .own_codes import Code, by_choice, code_key

log = logging.getLogger(__name__)
NO_COLUMN, BLANK, SKIPPED, NO, YES = range(5)  # each says more than those before it
_MEANINGS = (
    {"": BLANK}
    | dict.fromkeys(("?", "na", "n/a", "nan", "unsure", "unclear", "skip"), SKIPPED)
    | dict.fromkeys(("0", "0.0", "0,0", "no", "n", "false", "-", "–", "☐"), NO)
    | dict.fromkeys(("1", "1.0", "1,0", "yes", "y", "true", "x", "✓", "✔", "☑", "☒"), YES)
)
_ROLES = {
    "coder": ("coder", "coder id", "coder name", "rater", "annotator"),
    "sample": ("sample",),
    "code": ("code", "codes", "label", "labels", "category", "categories"),
    "value": ("value", "answer", "present", "applies"),
}
_BETWEEN_CODES = re.compile(r"[;|\n]"), re.compile(",")
_MISSPELT_FROM = 80  # of 100


class Draw(IntEnum):
    """How an ad came to be coded. Of several rows about one ad, the highest holds."""

    UNMARKED = 0
    HARD = 1
    RANDOM = 2


_DRAWS = {"": Draw.UNMARKED, "random": Draw.RANDOM, "hard": Draw.HARD, "chosen": Draw.HARD}


class Said(NamedTuple):
    coder: str
    draw: Draw
    cells: np.ndarray  # K


class _Layout(NamedTuple):
    """The columns of one header."""

    roles: dict[str, str]
    wide: dict[str, int]  # with the place of each one's code
    lists: dict[str, list[int]]  # those whose cells name codes, with the places of the codes that they may name
    others: list[str]


class RowReader:
    """For one table. It keeps what it did not understand, for its report."""

    def __init__(self, codes: Sequence[Code]) -> None:
        self._codes, self._place = codes, {code.key: at for at, code in enumerate(codes)}
        self._choices = {code_key(name): places for name, places in by_choice(codes).items() if name}
        self._layouts: dict[tuple[str, ...], _Layout] = {}
        self._unused: dict[str, None] = {}

    def read(self, row: Row) -> Said:
        header = tuple(row.cells)
        layout = self._layouts[header] = self._layouts.get(header) or self._layout(header, row.sheet)
        own = {role: row.cells[column] for role, column in layout.roles.items()}
        cells = np.full(len(self._codes), NO_COLUMN, np.int8)
        if "code" in own and "value" not in own:
            self._require_no_values(row, layout)
        for column, at in layout.wide.items():
            cells[at] = meaning(row.cells[column], f"{row.where}, column {column}")
        for column, places in layout.lists.items():
            self._read_list(row.cells[column], own.get("value"), places, cells, row.where)
        self._unused |= {f"the column {column}": None for column in layout.others if row.cells[column]}
        if (draw := _DRAWS.get(own.get("sample", "").lower())) is None:
            raise CoattError(f"{row.where}: sample must be random, hard or blank, not {own['sample'][:40]!r}.")
        return Said(own.get("coder", "").casefold(), draw, cells)

    def report(self, source: Source) -> None:
        if self._unused:
            log.warning("Not in the codebook, and not used in %s: %s.", source, some_of(list(self._unused), "; "))

    def _layout(self, header: Sequence[str], sheet: str) -> _Layout:
        keys = {column: code_key(from_text_cell(column)) for column in header}
        wide = {column: self._place[key] for column, key in keys.items() if key in self._place}
        rest = {key: column for column, key in keys.items() if column not in wide}
        if len(set(wide.values())) < len(wide):
            twice = next(column for column, at in wide.items() if list(wide.values()).count(at) > 1)
            raise CoattError(f"{sheet} has two columns for {twice}. Give each coder a row, and a column called coder.")
        if "probability" in rest:
            raise CoattError(f"{sheet} holds a model's probabilities. --coded takes what people have coded.")
        lists = {rest.pop(name): places for name, places in self._choices.items() if name in rest}
        roles = {role: rest.pop(name) for role, names in _ROLES.items() if (name := _first(names, rest))}
        if "code" in roles and not wide:
            lists[roles["code"]] = list(range(len(self._codes)))
        else:  # in a wide table they are the user's own
            rest |= {role: roles.pop(role) for role in ("code", "value") if role in roles}
        if not wide and not lists:
            names = some_of([code.name for code in self._codes])
            raise CoattError(f"{sheet} needs a column for each code ({names}), or one called code that names them.")
        return _Layout(roles, wide, lists, list(rest.values()))

    def _require_no_values(self, row: Row, layout: _Layout) -> None:
        """Passing over a column of noes would turn each into a yes."""
        if saying_no := [column for column in layout.others if _MEANINGS.get(row.cells[column].lower()) == NO]:
            raise CoattError(
                f"{row.where} has {row.cells[saying_no[0]]} under {saying_no[0]}. If that says whether the code "
                "applies, call the column value; if not, remove it."
            )

    def _read_list(self, cell: str, value: str | None, places: list[int], cells: np.ndarray, where: str) -> None:
        cells[places] = np.maximum(cells[places], BLANK)
        for name in self._names_in(from_text_cell(cell)):
            if (at := self._place.get(code_key(name), -1)) in places:
                cells[at] = YES if value is None else meaning(value, where)
            elif name.lower() == "none" or _MEANINGS.get(name.lower()) == NO:
                cells[places] = np.maximum(cells[places], NO)
            elif _MEANINGS.get(name.lower()) == SKIPPED:
                cells[places] = np.maximum(cells[places], SKIPPED)
            else:
                self._require_unlike(name, places, where)
                self._unused[f"the code {name}"] = None

    def _names_in(self, cell: str, separators: Sequence[re.Pattern[str]] = _BETWEEN_CODES) -> list[str]:
        """A code's own name may have a comma in it."""
        if not separators or code_key(cell) in self._place:
            return [cell.strip()] if cell.strip() else []
        return [name for part in separators[0].split(cell) for name in self._names_in(part, separators[1:])]

    def _require_unlike(self, name: str, places: list[int], where: str) -> None:
        """Passing over a misspelt code would turn a yes into a no, and over an unknown choice would lose the ad."""
        known = [self._codes[at].name for at in places]
        if near := process.extractOne(name, known, scorer=fuzz.ratio, processor=code_key, score_cutoff=_MISSPELT_FROM):
            raise CoattError(f"{where}: the codebook has no code {name[:60]!r}. If it means {near[0]}, spell it so.")
        if all(self._codes[at].choice for at in places):
            raise CoattError(f"{where}: {name[:60]!r} is none of {some_of(known)}. Add it to the codebook.")


def _first(names: Sequence[str], present: dict[str, str]) -> str | None:
    return next((name for name in names if name in present), None)


def meaning(cell: str, where: str) -> int:
    if (found := _MEANINGS.get(from_text_cell(cell).lower().rstrip("\ufe0f"))) is None:
        raise CoattError(
            f"{where}: {cell[:40]!r} is neither yes nor no. Write 1 or 0, yes or no, x, or ? for not coded."
        )
    return found
