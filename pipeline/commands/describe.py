"""coatt describe."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import click

from . import options
from .asking import Sources, open_coatt, require_table, result_options, source_options
from .params import params
from .results import InParts, Result, deliver
from .shell import Command, example

if TYPE_CHECKING:
    import pandas as pd


def _rows(frames: Iterable["pd.DataFrame"]) -> Iterator[dict[str, Any]]:
    return (row for frame in frames for row in frame.to_dict("records"))


def _as_text(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    for number, row in enumerate(rows):
        yield from [""] if number else []
        yield row["image"]
        yield f"  {row['statement'] or 'This does not look like an ad.'}"
        for name, value in row.items():
            if value and name not in ("image", "statement", "action", "reason"):
                yield f"  {name + ':':<11} {', '.join(value) if isinstance(value, list) else value}"


@click.command(
    cls=Command,
    epilog=example("coatt describe ad.jpg --preset small", "coatt describe --feats feats.h5 --out descriptions.csv"),
)
@click.argument("images", nargs=-1, metavar="[AD.jpg]...")
@click.option("--catalogue", type=options.FILE, help="Your own actions and reasons: a table, or one statement a line.")
@source_options
@result_options
@params
def describe(
    images: Sequence[str], catalogue: Path | None, out: Path | None, as_json: bool, **sources: Unpack[Sources]
) -> None:
    """Say what each ad wants and why, with its brand, headline, topic, sentiments and symbols.

    It needs no labels. A --model changes only the symbols.
    """
    if out and as_json:
        raise click.UsageError("Give --out or --json, not both.")
    require_table(out, sources, catalogue)
    frames = open_coatt(sources).describe_in_parts(images or None, catalogue=catalogue)
    if out:
        deliver(Result([], files={out: frames}))
    else:
        deliver(
            Result(_as_text(_rows(frames)), lambda: InParts((row.pop("image"), row) for row in _rows(frames))), as_json
        )
