"""The catalogue: the actions and stock reasons that statements are composed of."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..codes.topics import TOPICS
from ..errors import CoattError
from ..labels.statements import action_and_reason, checked, words
from ..tables import SUFFIXES, Columns, Row, peek_header, read_list, read_table

BRAND = "{brand}"
MAX_ENTRIES = 5_000
_COLUMNS = Columns(("action", "reason"), ("topic", "branded", "printed"))
_OPENING = re.compile(r"^(i should|because)\s+", re.IGNORECASE)


class Action(NamedTuple):
    plain: str  # "buy this car"
    branded: str  # "buy a {brand}", or empty
    topics: tuple[str, ...]  # empty for any
    reasons: tuple[int, ...]  # places among the catalogue's reasons
    own_reasons: int  # how many of those, from the first, were written for this very action


class Catalogue(NamedTuple):
    actions: list[Action]
    reasons: list[str]
    proofs: dict[str, frozenset[str]]  # for a reason that states a fact: words of which the ad must print one


@functools.cache
def standard_catalogue() -> Catalogue:
    return read_catalogue(Path(__file__).with_name("catalogue.csv"))


def read_catalogue(path: Path) -> Catalogue:
    """A table of actions and reasons, or a list of whole statements. docs/describe.md has the form."""
    own: dict[tuple[str, str, tuple[str, ...]], list[str]] = {}
    shared: list[tuple[str, tuple[str, ...]]] = []
    proofs: dict[str, frozenset[str]] = {}
    first_row: dict[str, str] = {}
    for where, row in _rows(path):
        action, branded = (_phrase(row[column], where, column) for column in ("action", "branded"))
        reasons = [text for part in row["reason"].split("|") if (text := _phrase(part, where, "reason"))]
        topics = _topics(row["topic"], where)
        proofs |= dict.fromkeys(reasons, frozenset(words(row["printed"]))) if row["printed"] else {}
        if action:
            first_row.setdefault(action, where)
            own.setdefault((action, branded, topics), []).extend(reasons)
        elif branded or not reasons:
            raise CoattError(f"{where} has no action. Write one that names no brand, such as: buy this car.")
        else:
            shared += [(reason, topics) for reason in reasons]
    reasons = list(dict.fromkeys([*(text for texts in own.values() for text in texts), *(text for text, _ in shared)]))
    if not own or max(len(own), len(reasons)) > MAX_ENTRIES:
        raise CoattError(
            f"{path} has {len(own)} actions and {len(reasons)} reasons. Give from 1 to {MAX_ENTRIES:,} of each."
        )
    place, actions = {text: at for at, text in enumerate(reasons)}, []
    for (action, branded, topics), texts in own.items():
        fitting = [text for text, for_topics in shared if not for_topics or not topics or set(topics) & set(for_topics)]
        if not set(texts + fitting) - proofs.keys():
            lacking = "no reason that needs no print" if texts or fitting else "no reason"
            raise CoattError(f"{first_row[action]}: the action {action!r} has {lacking}. Write one beside it.")
        places = tuple(place[text] for text in dict.fromkeys(texts + fitting))
        actions.append(Action(action, branded, topics, places, len(set(texts))))
    return Catalogue(actions, reasons, proofs)


def _rows(path: Path) -> Sequence[Row]:
    is_table = path.suffix.lower() in SUFFIXES and not peek_header(path, Columns(("statement",)))
    if is_table or (path.suffix.lower() != ".json" and peek_header(path, _COLUMNS)):
        return read_table(path, _COLUMNS)
    rows = []
    for where, row in read_list(path, "statement", _COLUMNS.optional):
        if not (halves := action_and_reason(row["statement"])):
            raise CoattError(f'{where} is not of the form "I should ... because ...". Reword it, or use a table.')
        rows.append(Row(where, row | dict(zip(_COLUMNS.required, halves, strict=True))))
    return rows


def _phrase(cell: str, where: str, column: str) -> str:
    text = _OPENING.sub("", " ".join(checked(cell, where).split())).rstrip(".,")
    if text and not words(text):
        raise CoattError(f"{where}: the {column} {text!r} has no word in it. Write one, or leave the cell empty.")
    if column == "branded" and text and BRAND not in text:
        raise CoattError(f"{where}: a branded action needs {BRAND}, in lower case, as in: buy a {BRAND}.")
    if re.search("[{}]", text.replace(BRAND, "", 1) if column == "branded" else text):
        raise CoattError(f"{where}: {BRAND} is the only blank, and it goes in the column branded.")
    return text


def _topics(cell: str, where: str) -> tuple[str, ...]:
    topics = tuple(re.findall(r"[^\s,;|]+", cell.lower()))
    if unknown := [topic for topic in topics if topic not in TOPICS]:
        raise CoattError(
            f"{where}: there is no topic {unknown[0]!r}. Leave it empty, or choose from {', '.join(TOPICS)}."
        )
    return topics
