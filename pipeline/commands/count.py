"""coatt code, shares and groups."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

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
from .results import InParts, Result, Table, deliver, frame_result, records
from .shell import Command, example, plain

if TYPE_CHECKING:
    import pandas as pd

_SHOWN_OF_A_THEME = 3


@click.command(
    cls=Command,
    epilog=example(
        "coatt code --feats feats.h5 --codebook codebook.csv --next 100 --out coded.csv",
        "coatt code --feats feats.h5 --codebook codebook.csv --coded coded.csv --check",
        "coatt code --feats feats.h5 --codebook codebook.csv --coded coded.csv --out codes.csv",
        "coatt code --feats feats.h5 --codebook topics",
    ),
)
@click.argument("images", nargs=-1, metavar="[AD.jpg]...")
@coding_options(required=True)
@click.option("--check", is_flag=True, help="Say how well the model agrees with the coders, and they with each other.")
@click.option("--next", "count", type=click.IntRange(1), help="List so many ads to code next, as a table to fill in.")
@source_options
@result_options
def code(
    images: Sequence[str],
    codebook: str,
    coded: Sequence[Path],
    one_choice: bool,
    check: bool,
    count: int | None,
    out: Path | None,
    as_json: bool,
    **sources: Unpack[Sources],
) -> None:
    """Give each ad's probability of each code, from the codes' descriptions and any coded ads.

    The table shows an ad's likely codes; --json and --out give them all. What a coder gave is never overruled.
    """
    if images and (check or count):
        raise click.UsageError("--check and --next are about the whole store. Leave out the images.")
    if check and count and (as_json or not out):
        raise click.UsageError("With both --check and --next, give --out for the ads to code, and no --json.")
    require_table(out, sources, codebook, *coded)
    warn_of_unused_metadata(sources, out, as_json)
    coatt = open_coatt(sources)
    if check:
        checked = coatt.check(codebook, coded, one_choice=one_choice)
        deliver(_check_result(checked, None if count else out), as_json)
    if count:
        table = coatt.next_to_code(codebook, count, coded=coded, one_choice=one_choice)
        listed = table[["image", "sample"]].rename(columns={"image": "id"})
        shown = table if out else table.loc[:, (table != "").any()]
        deliver(frame_result(shown, lambda: records(listed), out), as_json)
    if not check and not count:
        frames: Iterable[pd.DataFrame] = coatt.code_in_parts(
            codebook, images or None, coded=coded, one_choice=one_choice
        )
        frames = list(frames) if out and as_json else frames
        deliver(
            Result([] if out else _likely(frames), lambda: InParts(_by_ad(frames)), {out: frames} if out else {}),
            as_json,
        )


def _check_result(table: "pd.DataFrame", out: Path | None) -> Result:
    if out:
        return frame_result(table, lambda: records(table), out)
    shown = table.drop(columns=[] if table.double_coded.any() else ["double_coded", "alpha_between_coders"])
    shown = shown.assign(enough_examples=shown.enough_examples.map({True: "yes", False: "too few"}))
    return frame_result(shown, lambda: records(table), None)


def _by_ad(frames: Iterable["pd.DataFrame"]) -> Iterator[tuple[str, dict[str, float]]]:
    for table in frames:
        count = table.code.nunique()
        codes, values = (
            column.to_numpy().reshape(-1, count) for column in (table.code, table.probability.astype(float).round(7))
        )
        for image, names, found in zip(table.image[::count].tolist(), codes.tolist(), values.tolist(), strict=True):
            yield image, dict(zip(names, found, strict=True))


def _likely(frames: Iterable["pd.DataFrame"]) -> Iterator[Table]:
    import pandas as pd

    from ...data.codes.coder import LISTED_FROM

    shown = pd.concat(table[(table.probability >= LISTED_FROM) | ~table.image.duplicated()] for table in frames)
    yield Table(shown.columns, shown.itertuples(index=False))


@click.command(
    cls=Command,
    epilog=example(
        "coatt shares --feats feats.h5 --codebook codebook.csv --coded coded.csv --chart shares.png",
        "coatt shares --feats feats.h5 --codebook topics --metadata ads.csv --by site --weight spend",
    ),
)
@coding_options(required=True)
@click.option("--by", metavar="COLUMN", help="Also for each value of this column of --metadata; for dates, each month.")
@click.option("--weight", metavar="COLUMN", help="Count each ad by this column of --metadata, such as spend.")
@click.option("--distinct", is_flag=True, help="Count each creative once, however many copies it has.")
@click.option("--chart", type=options.PATH, help="Also draw the shares, as .png or .svg.")
@source_options
@result_options
def shares(
    codebook: str,
    coded: Sequence[Path],
    one_choice: bool,
    by: str | None,
    weight: str | None,
    distinct: bool,
    chart: Path | None,
    out: Path | None,
    as_json: bool,
    **sources: Unpack[Sources],
) -> None:
    """Estimate each code's share of the ads, with a 95% interval.

    A random sample of coded ads corrects the model's count. Without one, there is no interval.
    """
    require_table(out, sources, codebook, *coded)
    table = open_coatt(sources).shares(
        codebook, coded=coded, by=by, weight=weight, distinct=distinct, one_choice=one_choice, chart=chart
    )
    if chart:
        click.echo(plain(f"Saved {chart}."), err=True)
    figures = table.drop(columns="method")
    result = frame_result(table if out else figures, lambda: records(figures), out)
    methods = [] if out else [f"Method: {'; '.join(table.method.unique())}."]
    deliver(Result([*result.text, *methods], result.json, result.files), as_json)


@click.command(
    cls=Command,
    epilog=example("coatt groups --feats feats.h5 --out copies.csv", "coatt groups --feats feats.h5 --themes 12"),
)
@click.option("--themes", type=click.IntRange(1), help="Instead of finding copies, sort all ads into so many themes.")
@source_options
@result_options
def groups(themes: int | None, out: Path | None, as_json: bool, **sources: Unpack[Sources]) -> None:
    """Find the copies and variants of each creative, or name the collection's themes.

    A copy is resized, recompressed or cropped, or has another price. Ads that share only a template are not copies.
    """
    require_table(out, sources)
    warn_of_unused_metadata(sources, out, as_json)
    table = open_coatt(sources).groups(themes)

    def listed() -> list[dict[str, Any]]:
        found: dict[int, dict[str, Any]] = {}
        for image, group, name in zip(table.image.tolist(), table.group.tolist(), table["name"].tolist(), strict=True):
            found.setdefault(group, {"group": group, "name": name, "ids": []})["ids"].append(image)
        return list(found.values())

    if out:
        deliver(frame_result(table, listed, out), as_json)
    elif themes:
        rows = (
            (one["group"], one["name"], len(one["ids"]), " ".join(one["ids"][:_SHOWN_OF_A_THEME])) for one in listed()
        )
        deliver(Result([Table(("group", "name", "ads", "most typical"), rows)], listed), as_json)
    else:
        copies = frame_result(table.drop(columns="name"), listed, None)
        deliver(copies if len(table) else Result(["No ad has a copy."], listed), as_json)
