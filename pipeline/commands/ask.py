"""coatt rank, symbols, explain, search and serve."""

import os
from itertools import takewhile
from pathlib import Path
from typing import Any

import click

from ... import pipeline
from ...data.errors import CoattError
from . import options
from .shell import example, plain, print_json, print_table

_sources = options.together(options.feats(required=False), options.model, options.preset)
_results = options.together(
    click.option("--out", type=options.PATH, help="Save the results as .csv or .parquet instead of printing them."),
    options.as_json,
)
_bank = click.option("--bank", type=options.FILE, help="Statements to choose from: one a line, or a table.")
_images = click.option(
    "--images", "folder", type=options.EXISTING, help="Where the store's images are, if they have moved."
)
_SHOWN_CHARACTERS = 70


def _top(help: str, default: int | None = None) -> options.Decorator:
    return click.option("--top", type=click.IntRange(1), default=default, show_default=bool(default), help=help)


def _open(arguments: dict[str, Any]) -> "pipeline.Coatt":
    if (out := arguments.get("out")) and out.suffix.lower() not in (".csv", ".parquet"):
        raise CoattError(f"Cannot tell how to save {out}. End its name in .csv or .parquet.")
    networks = pipeline.NetworkChoice(arguments["preset"])
    return pipeline.Coatt(arguments["feats"], arguments["model"], networks, images=arguments.get("folder"))


def _deliver(table: Any, arguments: dict[str, Any], as_json: Any) -> None:
    if out := arguments["out"]:
        pipeline.save_table(table, out)
        click.echo(plain(f"Saved {len(table)} rows in {out}."), err=True)
    if arguments["as_json"]:
        print_json(as_json(table))
    elif not out:
        if "printed_text" in table:
            table = table.assign(printed_text=table.printed_text.str.slice(0, _SHOWN_CHARACTERS))
        print_table(table.columns, table.itertuples(index=False))


def _by_image(table: Any, *columns: str) -> dict[str, list[Any]]:
    grouped: dict[str, list[Any]] = {}
    for image, *values in zip(*(table[name].tolist() for name in ("image", *columns)), strict=True):
        grouped.setdefault(image, []).append(values)
    return grouped


@click.command(
    epilog=example(
        'coatt rank ad.jpg "I should buy this car" "I should not smoke" --preset small',
        "coatt rank --feats feats.h5 --candidates lists.json --json",
        "coatt rank --feats feats.h5 --model model --out messages.csv",
    )
)
@click.argument("words", nargs=-1, metavar="[AD.jpg] [STATEMENT]...")
@click.option("--candidates", type=options.FILE, help="A list of statements for each of the store's ads.")
@_bank
@_top("Only the best so many for each ad. From a bank, 3.")
@_sources
@_results
def rank(words: tuple[str, ...], candidates: Path | None, bank: Path | None, top: int | None, **arguments: Any) -> None:
    """Score statements for an image file, or for every ad in a store.

    Given no statements, it offers the best from --bank, or from the model's training statements.
    """
    from ...data.pictures.finding import is_image_name

    def is_file(word: str) -> bool:  # a PDF, say, must be refused and not ranked as a statement
        return is_image_name(word) or ("." in word and os.path.isfile(word))

    images = list(takewhile(is_file, words))
    words = words[len(images) :]
    table = _open(arguments).rank(words or None, images or None, candidates=candidates, bank=bank, top=top)

    def as_json(table: Any) -> dict[str, Any]:
        if top or not (words or candidates):
            return {
                ad: [{"statement": text, "score": score} for text, score in rows]
                for ad, rows in _by_image(table, "statement", "score").items()
            }
        return {ad: [score for (score,) in rows] for ad, rows in _by_image(table.sort_index(), "score").items()}

    _deliver(table, arguments, as_json)


@click.command(
    epilog=example("coatt symbols ad.jpg --preset small", "coatt symbols --feats feats.h5 --symbol danger --top 20")
)
@click.argument("images", nargs=-1, metavar="[AD.jpg]...")
@click.option("--symbol", "names", multiple=True, help="One of the 53, or any word of your own; may be repeated.")
@click.option("--symbols", "listed", type=options.FILE, help="A file of such words, one a line.")
@_top("Show so many symbols for each ad (5), or with --symbol so many ads for each symbol (20).")
@_bank
@_sources
@_results
def symbols(
    images: tuple[str, ...],
    names: tuple[str, ...],
    listed: Path | None,
    bank: Path | None,
    top: int | None,
    **arguments: Any,
) -> None:
    """List each ad's symbols; or, for the symbols that you name, the ads that use them most.

    --json and --out give every score, unless --top is set. --bank adds each ad's best statement.
    """
    from ...data.codes.symbols import read_symbols

    coatt, own = _open(arguments), [*names, *(read_symbols(listed) if listed else ())]
    printing = not arguments["out"] and not arguments["as_json"]
    if own:
        table = coatt.ads_with(own, images or None, top=top or (20 if printing else None), bank=bank)
    else:
        table = coatt.symbols(images or None, top=top or (5 if printing else None), bank=bank)
    _deliver(
        table, arguments, lambda table: {ad: dict(rows) for ad, rows in _by_image(table, "symbol", "score").items()}
    )


@click.command(
    epilog=example(
        'coatt search "drinking and driving kills" --feats feats.h5', "coatt search --like ad.jpg --feats feats.h5"
    )
)
@click.argument("query", nargs=-1)
@click.option("--like", help="Find ads like this image file, or this id in the store.")
@_top("How many ads.", 10)
@_sources
@_results
def search(query: tuple[str, ...], like: str | None, top: int, **arguments: Any) -> None:
    """Find ads in a store by a sentence, or by another ad."""
    table = _open(arguments).search(" ".join(query) or None, like=like, top=top)
    _deliver(
        table,
        arguments,
        lambda table: [{"id": ad, "score": score} for ad, score in zip(table.image, table.score.tolist(), strict=True)],
    )


@click.command(
    epilog=example(
        "coatt explain --feats feats.h5 --out report.html",
        'coatt explain ad.jpg --statement "I should buy it" --preset small',
    )
)
@click.argument("images", nargs=-1, metavar="[AD.jpg]...")
@click.option(
    "--out",
    "report",
    type=options.PATH,
    default="report.html",
    show_default=True,
    help="PNG figures go in a folder beside it.",
)
@click.option("--statement", "statements", multiple=True, help="A statement to rank; may be repeated.")
@_bank
@_top("How many of a store's ads to show in full.", 12)
@_sources
@_images
def explain(
    images: tuple[str, ...], report: Path, statements: tuple[str, ...], bank: Path | None, top: int, **arguments: Any
) -> None:
    """Write an HTML report of where the model looked, and why it ranked as it did."""
    _open(arguments).report(report, images or None, statements or None, bank=bank, top=top)
    click.echo(plain(f"Open {report}"))


@click.command(epilog=example("coatt serve --feats feats.h5 --model model"))
@_sources
@_images
@click.option("--port", type=click.IntRange(1, 65535), help="By default, the first free one from 7860.")
def serve(port: int | None, **arguments: Any) -> None:
    """Open a page, on this machine alone, to try ads and to search a store."""
    from ..output.web import serve

    serve(_open(arguments), port)
