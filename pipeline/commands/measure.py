"""coatt evaluate, compare, reproduce, export and download."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Unpack

import click

from ... import pipeline
from . import options
from .asking import result_options
from .figures import comparison_as_text, figures_as_text
from .params import params
from .results import Result, deliver, records
from .shell import Command, example


@click.command(
    cls=Command,
    epilog=example(
        "coatt evaluate --feats feats.h5 --folds 5 --variant vse-coatt --seeds 3 --out runs/coatt",
        "coatt evaluate --feats feats.h5 --scores mine.json --candidates lists.json --out runs/mine",
    ),
)
@options.feats(required=True)
@options.model
@click.option("--folds", type=int, help="Train and test on so many of the five folds, with the options below.")
@click.option(
    "--scores", type=options.FILE, multiple=True, help="Another program's scores for the lists; one file for each seed."
)
@options.seeds
@click.option(
    "--out", type=options.PATH, help="A folder that keeps the run: each fold's model, validation score and ranks."
)
@click.option(
    "--ranking-only", is_flag=True, help="Rank the lists, beside chance and the controls, and measure nothing else."
)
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
@click.option("--if-labelled", is_flag=True, help="With too few labels, judge the untrained model instead of failing.")
@options.training
@params
@options.as_json
def evaluate(
    feats: Path,
    model: Path | None,
    folds: int | None,
    scores: tuple[Path, ...],
    seeds: int | None,
    out: Path | None,
    ranking_only: bool,
    candidates: Path | None,
    protocol: str | None,
    only_with_symbols: bool,
    annotations: Path | None,
    scores_out: Path | None,
    symbols_out: Path | None,
    candidates_out: Path | None,
    metrics_out: Path | None,
    if_labelled: bool,
    as_json: bool,
    **settings: Unpack[options.Training],
) -> None:
    """Measure a model on ads that it never saw, beside chance and its controls."""
    from ...data.labels import candidates as candidate_files
    from ..output import destinations as kinds

    paths = (scores_out, symbols_out, candidates_out, metrics_out)
    wanted = zip(
        paths, (kinds.STATEMENT_SCORES, kinds.SYMBOL_SCORES, kinds.CANDIDATE_LISTS, kinds.FIGURES), strict=True
    )
    kinds.require_destinations(
        [(path, kind) for path, kind in wanted if path], [feats, candidates, annotations, *scores]
    )
    if symbols_out and (scores or ranking_only):
        raise click.UsageError("With --scores or --ranking-only, there are no symbol scores for --symbols-out.")
    done = pipeline.evaluate(
        feats,
        model=model,
        folds=folds,
        settings=pipeline.TrainSettings(**settings),
        candidates=candidates,
        protocol=protocol,
        annotations=annotations,
        only_with_symbols=only_with_symbols,
        if_labelled=if_labelled,
        scores=scores,
        seeds=seeds,
        ranking_only=ranking_only,
        out=out,
    )
    lists = candidate_files.as_json(done.candidates)
    contents: tuple[Mapping[str, object], ...] = (done.scores, done.symbol_scores, lists, done.figures)
    files = {path: content for path, content in zip(paths, contents, strict=True) if path}
    deliver(Result(figures_as_text(done.figures), lambda: done.figures, files), as_json)


@click.command(cls=Command, epilog=example("coatt compare runs/symbols-only runs/coatt runs/mine"))
@click.argument("runs", nargs=-1, metavar="RUN RUN...", type=options.PATH)
@result_options
def compare(runs: tuple[Path, ...], out: Path | None, as_json: bool) -> None:
    """Put runs side by side. Each is paired with the first, with intervals over ads and seeds."""
    from ..output.destinations import RESULT_TABLE, require_destination

    if out:
        require_destination(out, RESULT_TABLE)
    table = pipeline.compare(runs)
    deliver(
        Result([] if out else comparison_as_text(table), lambda: records(table), {out: [table]} if out else {}), as_json
    )


@click.command(cls=Command, epilog=example("coatt export --feats feats.h5 --out exported"))
@options.feats(required=True)
@click.option("--out", type=options.PATH, required=True, help="A new folder, or that of an earlier export.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Of the drawn lists.")
def export(feats: Path, out: Path, seed: int) -> None:
    """Write each ad's regions as bottom-up-attention's .npz files, with the folds, statements and lists."""
    deliver(Result([f"Exported {len(pipeline.export(feats, out, seed=seed)):,} ads to {out}."]))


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
@options.seeds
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
    seeds: int | None,
    as_json: bool,
    **schedule: Unpack[options.Schedule],
) -> None:
    """Make the paper's Table 1: eight models and controls on five folds. It can be stopped and resumed."""
    settings = pipeline.TrainSettings("vse-coatt", **schedule)  # a variant that takes them all; each row has its own
    table = pipeline.reproduce(
        feats,
        out,
        settings,
        candidates=candidates,
        only_with_symbols=only_with_symbols,
        rows=rows,
        fold=fold,
        seeds=seeds or 1,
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
