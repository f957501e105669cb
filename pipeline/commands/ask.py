"""coatt rank, symbols, explain, search and serve."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from . import options
from .asking import (
    Sources,
    coding_options,
    open_coatt,
    require_table,
    result_options,
    source_options,
    warn_of_unused_metadata,
)
from .results import Result, deliver, frame_result
from .shell import Command, example

if TYPE_CHECKING:
    import pandas as pd


_bank = click.option("--bank", type=options.FILE, help="Statements to choose from: one a line, or a table.")
_images = click.option(
    "--images", "folder", type=options.EXISTING, help="Where the store's images are, if they have moved."
)


def _top(help: str) -> options.Decorator:
    return click.option("--top", type=click.IntRange(1), help=help)


def _scores_by_image(table: "pd.DataFrame", column: str) -> dict[str, list[tuple[str, float]]]:
    grouped: dict[str, list[tuple[str, float]]] = {}
    for image, name, score in zip(table.image.tolist(), table[column].tolist(), table.score.tolist(), strict=True):
        grouped.setdefault(image, []).append((name, score))
    return grouped


@click.command(
    cls=Command,
    epilog=example(
        'coatt rank ad.jpg "I should buy this car" "I should not smoke" --preset small',
        "coatt rank --feats feats.h5 --candidates lists.json --json",
        "coatt rank --feats feats.h5 --model model --out messages.csv",
    ),
)
@click.argument("words", nargs=-1, metavar="[AD.jpg]... [STATEMENT]...")
@click.option("--candidates", type=options.FILE, help="A list of statements for each of the store's ads.")
@_bank
@_top("Only the best so many for each ad. From a bank, 3.")
@source_options
@result_options
def rank(
    words: Sequence[str],
    candidates: Path | None,
    bank: Path | None,
    top: int | None,
    out: Path | None,
    as_json: bool,
    **sources: Unpack[Sources],
) -> None:
    """Score statements for image files or ids, or for every ad in a store.

    Given no statements, it offers the best from --bank, or from the model's training statements.
    """
    from ..ask.slips import images_and_statements

    require_table(out, sources, candidates, bank)
    warn_of_unused_metadata(sources, out, as_json)
    images, statements = images_and_statements(words)
    table = open_coatt(sources).rank(statements or None, images or None, candidates=candidates, bank=bank, top=top)

    def for_json() -> object:
        if top or not (statements or candidates):
            best = _scores_by_image(table, "statement")
            return {ad: [{"statement": text, "score": score} for text, score in rows] for ad, rows in best.items()}
        return {
            ad: [score for _, score in rows] for ad, rows in _scores_by_image(table.sort_index(), "statement").items()
        }

    deliver(frame_result(table, for_json, out), as_json)


@click.command(
    cls=Command,
    epilog=example("coatt symbols ad.jpg --preset small", "coatt symbols --feats feats.h5 --symbol danger --top 20"),
)
@click.argument("images", nargs=-1, metavar="[AD.jpg]...")
@click.option("--symbol", "names", multiple=True, help="One of the 53, or any word of your own; may be repeated.")
@click.option("--symbols", "listed", type=options.FILE, help="A file of such words, one a line.")
@_top("Show so many symbols for each ad (5), or with --symbol so many ads for each symbol (20).")
@_bank
@source_options
@result_options
def symbols(
    images: Sequence[str],
    names: Sequence[str],
    listed: Path | None,
    bank: Path | None,
    top: int | None,
    out: Path | None,
    as_json: bool,
    **sources: Unpack[Sources],
) -> None:
    """List each ad's symbols; or, for the symbols that you name, the ads that use them most.

    --json and --out give every score, unless --top is set. --bank adds each ad's best statement to the table.
    """
    from ...data.codes.symbols import read_symbols

    if bank and as_json and not out:
        raise click.UsageError("--json has no place for the statements of --bank. Use --out, or coatt rank --top 1.")
    require_table(out, sources, listed, bank)
    warn_of_unused_metadata(sources, out, as_json)
    coatt, printing = open_coatt(sources), not out and not as_json
    if wanted := [*names, *(read_symbols(listed) if listed else ())]:
        table = coatt.ads_with(wanted, images or None, top=top or (20 if printing else None), bank=bank)
    else:
        table = coatt.symbols(images or None, top=top or (5 if printing else None), bank=bank)

    def for_json() -> object:
        return {ad: dict(rows) for ad, rows in _scores_by_image(table, "symbol").items()}

    deliver(frame_result(table, for_json, out), as_json)


@click.command(
    cls=Command,
    epilog=example(
        'coatt search "drinking and driving kills" --feats feats.h5',
        'coatt search "an open road" --not "a car" --feats feats.h5',
        'coatt search --printed "free shipping" --feats feats.h5',
        "coatt search --like ad.jpg --feats feats.h5",
    ),
)
@click.argument("query", nargs=-1)
@click.option("--like", help="Find ads like this image file, or this id in the store.")
@click.option("--printed", metavar="WORDS", help='Only ads that print all these words; in this order, if in "quotes".')
@click.option("--not", "without", metavar="SENTENCE", multiple=True, help="Leave out a subject; may be repeated.")
@_top("How many ads: 10, or with --printed all.")
@source_options
@result_options
def search(
    query: Sequence[str],
    like: str | None,
    printed: str | None,
    without: Sequence[str],
    top: int | None,
    out: Path | None,
    as_json: bool,
    **sources: Unpack[Sources],
) -> None:
    """Find ads in a store by a sentence, by their printed words, or by another ad.

    Ads that print the sentence word for word come first.
    """
    require_table(out, sources)
    warn_of_unused_metadata(sources, out, as_json)
    table = open_coatt(sources).search(" ".join(query), like=like, printed=printed, without=without, top=top)

    def for_json() -> object:
        return [{"id": ad, "score": score} for ad, score in zip(table.image, table.score.tolist(), strict=True)]

    deliver(frame_result(table, for_json, out), as_json)


@click.command(
    cls=Command,
    epilog=example(
        "coatt explain --feats feats.h5 --out report.html",
        "coatt explain --feats feats.h5 --codebook codebook.csv --coded coded.csv",
        'coatt explain ad.jpg --statement "I should buy it" --preset small',
    ),
)
@click.argument("images", nargs=-1, metavar="[AD.jpg]...")
@click.option(
    "--out", type=options.PATH, default="report.html", show_default=True, help="The figures go in a folder beside it."
)
@click.option(
    "--figures", type=click.Choice(["png", "svg", "pdf"]), default="png", show_default=True, help="Their format."
)
@click.option("--statement", "statements", multiple=True, help="A statement to rank; may be repeated.")
@_bank
@_top("How many ads to show in full: of a store, 12; of those that you name, all.")
@coding_options(required=False, remark="With coded ads, the report gives its shares.")
@source_options
@_images
def explain(
    images: Sequence[str],
    out: Path,
    figures: str,
    statements: Sequence[str],
    bank: Path | None,
    top: int | None,
    codebook: str | None,
    coded: Sequence[Path],
    one_choice: bool,
    folder: Path | None,
    **sources: Unpack[Sources],
) -> None:
    """Write a report of what the ads want, as one HTML file to send to others."""
    open_coatt(sources, folder).report(
        out,
        images or None,
        statements or None,
        bank=bank,
        top=top,
        codebook=codebook,
        coded=coded,
        one_choice=one_choice,
        figures=figures,
    )
    deliver(Result([f"Open {out}", f"The figures are in {out.with_name(out.stem)}-figures."]))


@click.command(
    cls=Command,
    epilog=example(
        "coatt serve --feats feats.h5", "coatt serve --feats feats.h5 --codebook codebook.csv --answers coded.csv"
    ),
)
@source_options
@_images
@coding_options(required=False, remark="It is what the page's coder fills in; by default, topics.")
@click.option(
    "--answers",
    type=options.PATH,
    help="The CSV file to which the coder's answers are added. By default it lies beside the store.",
)
@click.option("--port", type=click.IntRange(1, 65535), help="By default, the first free one from 7860.")
def serve(
    codebook: str | None,
    coded: Sequence[Path],
    one_choice: bool,
    answers: Path | None,
    port: int | None,
    folder: Path | None,
    **sources: Unpack[Sources],
) -> None:
    """Open a page, on this machine alone, to browse and code a store's ads and to try new ones."""
    from ..ask.coatt import as_book
    from ..output.page.server import serve

    if not sources["feats"] and (codebook or coded or one_choice or answers):
        raise click.UsageError("The page codes the ads of a store. Give --feats too.")
    if not codebook and (coded or one_choice):
        raise click.UsageError("--coded and --one-choice go with --codebook.")
    serve(open_coatt(sources, folder), as_book(codebook or "topics", coded, one_choice), answers, port)
