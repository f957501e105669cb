"""coatt evaluate, reproduce and download."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from ... import pipeline
from ...data.files import publish
from . import options
from .shell import example, plain, print_json, print_table

_COLUMNS = {"mean_rank": "mean rank", "top1": "top-1", "recall_at_3": "recall at 3", "recall_at_10": "recall at 10"}


def _figure(figure: Mapping[str, float] | None, form: str = ".1%") -> str:
    if not figure:
        return ""
    return f"{figure['value']:{form}}" + (
        f" ({figure['low']:{form}} to {figure['high']:{form}})" if "low" in figure else ""
    )


def print_figures(figures: Mapping[str, Any]) -> None:
    click.echo(plain(f"{figures['variant']}, on the lists {figures['lists']}. Intervals are 95%."))
    if count := figures["seen_ads_left_out"]:
        click.echo(f"The {count} ads that the model learned from are left out, with their lookalikes.")
    if count := figures["lists_filled_from_other_topics"]:
        click.echo(f"{count} lists had too few negatives of their own topic, and were filled from all topics.")
    for task in ("ranking", "swapped_reasons"):
        if task in figures:
            click.echo()
            print_table(
                [task.replace("_", " "), "ads", *_COLUMNS.values()],
                [
                    [
                        name,
                        row["ads"],
                        *(_figure(row.get(key), ".2f" if key == "mean_rank" else ".1%") for key in _COLUMNS),
                    ]
                    for name, row in figures[task].items()
                ],
            )
    if "symbols" in figures:
        symbols, boxes, grounding = figures["symbols"], figures["boxes"], figures["grounding"]
        click.echo(
            "\nSymbols, {ads} ads: mean average precision {mean_average_precision:.3f}; "
            "zero-shot {zero_shot:.3f}".format(**symbols)
        )
        click.echo(f"Annotated boxes that the 70 cover, of {boxes['annotated']}: {_figure(boxes['covered'])}")
        rivals = "; ".join(f"{name} {_figure(grounding[name])}" for name in ("model", "best fixed box", "gain"))
        click.echo(f"Grounding, {grounding['symbols']} symbols: {rivals}")


@click.command(epilog=example("coatt evaluate --feats feats.h5 --folds 5 --variant vse-coatt --hops 2"))
@options.feats(required=True)
@options.model
@click.option("--folds", type=int, help="Train and test on so many of the five folds, with the options below.")
@click.option("--candidates", type=options.FILE, help="Lists to rank. Without it, seeded lists are drawn.")
@click.option(
    "--protocol",
    type=click.Choice(["paper", "challenge"]),
    default="paper",
    help="paper: 47 negatives of the ad's topic. challenge: 12 of any.",
)
@options.only_with_symbols
@options.annotations
@click.option("--scores-out", type=options.PATH, help="Write each candidate's held-out score, as JSON.")
@click.option("--symbols-out", type=options.PATH, help="Write the held-out symbol scores, as JSON.")
@click.option("--candidates-out", type=options.PATH, help="Write the lists that were ranked, as JSON.")
@click.option("--metrics-out", type=options.PATH, help="Write the figures, as JSON.")
@options.training
@options.as_json
def evaluate(feats: Path, as_json: bool, **arguments: Any) -> None:
    """Measure a model on ads that it never saw, beside chance and its controls."""
    paths = [arguments.pop(f"{name}_out") for name in ("scores", "symbols", "candidates", "metrics")]
    settings = options.take_settings(arguments)
    result = pipeline.evaluate(feats, settings=settings, **arguments)
    lists = {ad: [true, statements] if true else statements for ad, (statements, true) in result.candidates.items()}
    for path, content in zip(paths, (result.scores, result.symbol_scores, lists, result.figures), strict=True):
        if path:
            publish(path, json.dumps(content))
    (print_json if as_json else print_figures)(result.figures)


@click.command(epilog=example("coatt reproduce --feats feats.h5 --only-with-symbols"))
@options.feats(required=True)
@click.option(
    "--out", type=options.PATH, default="reproduction", show_default=True, help="For the runs, table and plot."
)
@click.option(
    "--candidates", type=options.FILE, multiple=True, help="Lists to rank instead of the two drawn protocols."
)
@options.only_with_symbols
@click.option("--row", "rows", multiple=True, help="Only this row, such as vse-coatt-2; may be repeated.")
@click.option("--fold", type=click.IntRange(0, 4), help="Only this fold's runs, and no table.")
@options.schedule
@options.as_json
def reproduce(feats: Path, out: Path, as_json: bool, **arguments: Any) -> None:
    """Make the paper's Table 1: eight models and controls on five folds. It can be stopped and resumed."""
    settings = options.take_settings(arguments, variant="vse")
    table = pipeline.reproduce(feats, out, settings, **arguments)
    if table is not None:
        click.echo(table.to_json(orient="records") if as_json else (out / "table.md").read_text(encoding="utf-8"))


@click.command(epilog=example("coatt download --out pitt"))
@click.option("--out", type=options.PATH, required=True, help="Gets ads/, archives/ and glove.6B.zip.")
@click.option("--mirror", metavar="URL", help="Take every file, by its own name, from below this address.")
def download(out: Path, mirror: str | None) -> None:
    """Fetch the Pitt Image Ads data set (about 12 GB) and GloVe. It can be stopped and resumed."""
    from ...data.labels.pitt_release import download_release

    download_release(out, mirror)
