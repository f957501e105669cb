"""The one way in which a command prints or saves its result."""

import itertools
import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from ...data.files import publish
from .shell import plain

if TYPE_CHECKING:
    import pandas as pd

_SHOWN_CHARACTERS = 70
_ENTRIES_AT_ONCE = 256
Content = Iterable["pd.DataFrame"] | Mapping[str, object]  # the parts of a table, or what is saved as JSON


class Table(NamedTuple):
    header: Sequence[str]
    rows: Iterable[Sequence[object]]


class InParts(NamedTuple):
    """A JSON object that is too large to be held whole."""

    entries: Iterable[tuple[str, object]]


@dataclass(frozen=True)
class Result:
    text: Iterable[str | Table]  # for people, line by line
    json: Callable[[], object] = dict  # for programs; made only if it is asked for, and perhaps `InParts`
    files: Mapping[Path, Content] = field(default_factory=dict)


def deliver(result: Result, as_json: bool = False) -> None:
    """The files' names have been through `require_destinations`, before the work began."""
    for path, content in result.files.items():
        _save(content, path)
    if as_json:
        _print_json(result.json())
        return
    for item in result.text:
        click.echo(_aligned(item) if isinstance(item, Table) else plain(item))


def frame_result(frame: "pd.DataFrame", as_json: Callable[[], object], out: Path | None) -> Result:
    """Saved in `out`, or else printed."""
    if out:
        return Result([], as_json, {out: [frame]})
    if "printed_text" in frame:
        frame = frame.assign(printed_text=frame.printed_text.str.slice(0, _SHOWN_CHARACTERS))
    return Result([Table(frame.columns, frame.itertuples(index=False))], as_json)


def records(frame: "pd.DataFrame") -> list[dict[str, object]]:
    """For JSON, with None for NaN."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _print_json(content: object) -> None:
    if not isinstance(content, InParts):
        click.echo(json.dumps(content, allow_nan=False))
        return
    opening, entries = "{", iter(content.entries)
    while some := dict(itertools.islice(entries, _ENTRIES_AT_ONCE)):
        click.echo(opening + json.dumps(some, allow_nan=False)[1:-1], nl=False)
        opening = ", "
    click.echo("{}" if opening == "{" else "}")


def _save(content: Content, path: Path) -> None:
    if isinstance(content, Mapping):
        publish(path, json.dumps(content))
        click.echo(plain(f"Saved {path}."), err=True)
    else:
        from ..output.tables import save_parts

        click.echo(plain(f"Saved {path}. Rows: {save_parts(content, path):,}."), err=True)


def _aligned(table: Table) -> str:
    cells = [list(map(plain, table.header)), *(list(map(_cell, row)) for row in table.rows)]
    widths = [max(len(row[at]) for row in cells) for at in range(len(table.header))]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return plain(value)
    return "-" if math.isnan(value) else f"{value:.3f}"
