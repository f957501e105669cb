"""What the commands that ask about ads share."""

import logging
from pathlib import Path
from typing import TypedDict

import click

from ... import pipeline
from . import options


class Sources(TypedDict):
    feats: Path | None
    model: Path | None
    preset: str | None
    metadata: Path | None


source_options = options.together(
    options.feats(required=False),
    options.model,
    options.preset,
    click.option("--metadata", type=options.FILE, help="A table of the store's ads, whose columns join the results."),
)
result_options = options.together(
    click.option("--out", type=options.PATH, help="Save the results as .csv or .parquet instead of printing them."),
    options.as_json,
)


def coding_options(required: bool, remark: str = "") -> options.Decorator:
    return options.together(
        click.option(
            "--codebook",
            metavar="FILE|topics|sentiments|symbols",
            required=required,
            help=f"A table with the columns code and description, a list of codes, or one of ours. {remark}",
        ),
        click.option(
            "--coded", type=options.FILE, multiple=True, help="A table of ads that people coded; may be repeated."
        ),
        click.option("--one-choice", is_flag=True, help="Each ad has exactly one of the codes."),
    )


def open_coatt(sources: Sources, folder: Path | None = None) -> "pipeline.Coatt":
    networks = pipeline.NetworkChoice(sources["preset"])
    return pipeline.Coatt(sources["feats"], sources["model"], networks, images=folder, metadata=sources["metadata"])


def require_table(out: Path | None, sources: Sources, *inputs: Path | str | None) -> None:
    from ..output.destinations import RESULT_TABLE, require_destination

    if out:
        require_destination(out, RESULT_TABLE, [sources["metadata"], *inputs])


def warn_of_unused_metadata(sources: Sources, out: Path | None, as_json: bool) -> None:
    if sources["metadata"] and as_json and not out:
        logging.getLogger("coatt").warning("This JSON has no place for the columns of --metadata. --out saves them.")
