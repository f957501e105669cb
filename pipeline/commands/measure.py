"""coatt evaluate, reproduce and download."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from ... import pipeline
from . import options
from .params import params
from .results import Result, Table, deliver
from .shell import Command, example

if TYPE_CHECKING:
    from ...train.metrics import Figure, RankFigures
    from ..measure.evaluation import Figures


def _figure(figure: "Figure | None", form: str = ".1%") -> str:
    if not figure:
        return ""
    interval = f" ({figure['low']:{form}} to {figure['high']:{form}})" if "low" in figure else ""
    return f"{figure['value']:{form}}{interval}"


def _rank_table(task: str, rows: Mapping[str, "RankFigures"]) -> Table:
    def cells(row: "RankFigures") -> list[str]:
        shares = (row["top1"], row.get("recall_at_3"), row.get("recall_at_10"))
        return [str(row["ads"]), _figure(row["mean_rank"], ".2f"), *map(_figure, shares)]

    header = [task, "ads", "mean rank", "top-1", "recall at 3", "recall at 10"]
    return Table(header, [[name, *cells(row)] for name, row in rows.items()])


def figures_as_text(figures: "Figures") -> Iterator[str | Table]:
    yield f"{figures['variant']}, on the lists {figures['lists']}. Intervals are 95%."
    for reason, count in figures["left_out"].items():
        yield f"Ads left out, because {reason}: {count}."
    if count := figures["lists_filled_from_other_topics"]:
        yield f"{count} lists had too few negatives of their own topic, and were filled from all topics."
    if count := figures["short_lists"]:
        yield f"{count} lists are shorter than the protocol's, and so easier: there are too few distinct statements."
    if count := figures["negatives_trained_on"]:
        yield f"{count} negatives are statements that the model learned from. With --folds, none is."
    for task, rows in {"ranking": figures.get("ranking"), "swapped reasons": figures.get("swapped_reasons")}.items():
        if rows:
            yield ""
            yield _rank_table(task, rows)
    ranked, swapped = figures.get("ranking"), figures.get("swapped_reasons")
    if ranked and swapped and (count := ranked["model"]["ads"] - swapped["model"]["ads"]) > 0:
        yield f"Ads with no swapped reasons, for want of a 'because', a topic or nine other reasons: {count}."
    if "symbols" in figures:
        symbols, boxes, grounding = figures["symbols"], figures["boxes"], figures["grounding"]
        yield ""
        precision, zero_shot = symbols["mean_average_precision"], symbols["zero_shot"]
        yield f"Symbols, {symbols['ads']} ads: mean average precision {precision:.3f}; zero-shot {zero_shot:.3f}"
        yield f"Annotated boxes that the 70 cover, of {boxes['annotated']}: {_figure(boxes['covered'])}"
        yield (
            f"Grounding, {grounding['symbols']} symbols: model {_figure(grounding['model'])}; "
            f"best fixed box {_figure(grounding['best fixed box'])}; gain {_figure(grounding['gain'])}"
        )


@click.command(cls=Command, epilog=example("coatt evaluate --feats feats.h5 --folds 5 --variant vse-coatt --hops 2"))
@options.feats(required=True)
@options.model
@click.option("--folds", type=int, help="Train and test on so many of the five folds, with the options below.")
@click.option("--candidates", type=options.FILE, help="Lists to rank. Without it, seeded lists are drawn.")
@click.option(
    "--protocol",
    type=click.Choice(["paper", "challenge"]),
    help="How lists are drawn. paper, the default: 47 negatives of the ad's topic. challenge: 12 of any.",
)
@options.only_with_symbols
@options.annotations
@click.option("--scores-out", type=options.PATH, help="Write each candidate's held-out score, as JSON.")
@click.option("--symbols-out", type=options.PATH, help="Write the held-out symbol scores, as JSON.")
@click.option("--candidates-out", type=options.PATH, help="Write the lists that were ranked, as JSON.")
@click.option("--metrics-out", type=options.PATH, help="Write the figures, as JSON.")
@options.training
@params
@options.as_json
def evaluate(
    feats: Path,
    model: Path | None,
    folds: int | None,
    candidates: Path | None,
    protocol: str | None,
    only_with_symbols: bool,
    annotations: Path | None,
    scores_out: Path | None,
    symbols_out: Path | None,
    candidates_out: Path | None,
    metrics_out: Path | None,
    as_json: bool,
    **settings: Unpack[options.Training],
) -> None:
    """Measure a model on ads that it never saw, beside chance and its controls."""
    from ..output import destinations as kinds

    paths = (scores_out, symbols_out, candidates_out, metrics_out)
    wanted = zip(
        paths, (kinds.STATEMENT_SCORES, kinds.SYMBOL_SCORES, kinds.CANDIDATE_LISTS, kinds.FIGURES), strict=True
    )
    kinds.require_destinations([(path, kind) for path, kind in wanted if path], [feats, candidates, annotations])
    done = pipeline.evaluate(
        feats,
        model=model,
        folds=folds,
        settings=pipeline.TrainSettings(**settings),
        candidates=candidates,
        protocol=protocol,
        annotations=annotations,
        only_with_symbols=only_with_symbols,
    )
    lists = {ad: [true, statements] if true else statements for ad, (statements, true) in done.candidates.items()}
    contents = zip(paths, (done.scores, done.symbol_scores, lists, done.figures), strict=True)
    files = {path: content for path, content in contents if path}
    deliver(Result(figures_as_text(done.figures), lambda: done.figures, files), as_json)


@click.command(cls=Command, epilog=example("coatt reproduce --feats feats.h5 --only-with-symbols"))
@options.feats(required=True)
@click.option(
    "--out", type=options.PATH, default="reproduction", show_default=True, help="For the runs, table and plot."
)
@click.option(
    "--candidates", type=options.FILE, multiple=True, help="Lists to rank instead of the two drawn protocols."
)
@options.only_with_symbols
@click.option("--row", "rows", multiple=True, help="Train only this row, such as vse-coatt-2; may be repeated.")
@click.option("--fold", type=click.IntRange(0, 4), help="Only this fold's runs, and no table.")
@options.schedule
@params
@options.as_json
def reproduce(
    feats: Path,
    out: Path,
    candidates: tuple[Path, ...],
    only_with_symbols: bool,
    rows: tuple[str, ...],
    fold: int | None,
    as_json: bool,
    **schedule: Unpack[options.Schedule],
) -> None:
    """Make the paper's Table 1: eight models and controls on five folds. It can be stopped and resumed."""
    settings = pipeline.TrainSettings("vse-coatt", **schedule)  # a variant that takes them all; each row has its own
    table = pipeline.reproduce(
        feats, out, settings, candidates=candidates, only_with_symbols=only_with_symbols, rows=rows, fold=fold
    )
    if table is None:
        deliver(Result([], list), as_json)
    else:
        lines = (out / "table.md").read_text(encoding="utf-8").splitlines()
        deliver(Result(lines, lambda: json.loads(table.to_json(orient="records"))), as_json)


@click.command(cls=Command, epilog=example("coatt download --out pitt"))
@click.option("--out", type=options.PATH, required=True, help="Gets ads/, archives/ and glove.6B.zip.")
@click.option("--mirror", metavar="URL", help="Take every file, by its own name, from below this address.")
@params
def download(out: Path, mirror: str | None) -> None:
    """Fetch the Pitt Image Ads data set (about 12 GB) and GloVe. It can be stopped and resumed."""
    from ...data.labels.pitt_release import download_release

    download_release(out, mirror)
