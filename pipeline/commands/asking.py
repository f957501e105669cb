"""What the commands that ask about ads share."""

from pathlib import Path
from typing import TypedDict

import click

from ... import pipeline
from . import options


class Sources(TypedDict):
    feats: Path | None
    model: Path | None
    preset: str | None


source_options = options.together(options.feats(required=False), options.model, options.preset)
result_options = options.together(
    click.option("--out", type=options.PATH, help="Save the results as .csv or .parquet instead of printing them."),
    options.as_json,
)


def open_coatt(sources: Sources, folder: Path | None = None) -> "pipeline.Coatt":
    return pipeline.Coatt(sources["feats"], sources["model"], pipeline.NetworkChoice(sources["preset"]), images=folder)


def require_table(out: Path | None, *inputs: Path | None) -> None:
    from ..output.destinations import RESULT_TABLE, require_destination

    if out:
        require_destination(out, RESULT_TABLE, inputs)
