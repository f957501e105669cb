"""Time every command from a cold start, and every question warm in Python: on one ad, and on synthetic stores.

python -m benchmarks.scale --ad AD.jpg [--count 2000 --count 200000]
"""

import logging
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from coatt.pipeline import Coatt, NetworkChoice, Store, extract_features

from .large_store import add_tables, build, write_codebook
from .timing import command

STATEMENT = "I should buy this car because it is safe"
Rows = Iterator[tuple[str, object]]


def new(text: str) -> str:
    """No cache has seen it."""
    return f"{text} {time.time_ns() % 99_991}"


def warm(work: Callable[[], object], most_seconds: float = 5) -> str:
    """The median of up to seven calls, after one that loads what it needs."""
    work()
    times: list[float] = []
    while len(times) < 7 and sum(times) < most_seconds:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return f"{statistics.median(times):.2g} s" if times[0] > 1 else f"{1000 * statistics.median(times):.0f} ms"


def on_a_file(ad: Path, folder: Path) -> Rows:
    small, coatt = ("--preset", "small"), Coatt(networks=NetworkChoice("small"))
    yield "`coatt --help`", command("coatt", "--help")
    for name, words, call in (
        ("describe", [], lambda: coatt.describe(ad)),
        ("symbols", [], lambda: coatt.symbols(ad)),
        ("code", ["--codebook", "topics"], lambda: coatt.code("topics", ad)),
        ("rank", [new(STATEMENT)], lambda: coatt.rank([new(STATEMENT)], ad)),
        ("explain", ["--out", folder / "report.html"], lambda: coatt.explain(ad)),
    ):
        yield f"`coatt {name} AD.jpg`", f"{command('coatt', name, ad, *words, *small)}; {warm(call)}"
    yield "`extract-features`", command("extract-features", "--images", ad, "--out", folder / "feats.h5", *small)


def questions(folder: Path) -> Rows:
    feats, book, coded, sites = (folder / name for name in ("feats.h5", "codebook.csv", "coded.csv", "sites.csv"))
    coatt, table = Coatt(feats), ["--out", folder / "out.parquet"]
    ad, own, with_sites = Store(feats).ids[-1], ["--codebook", book, "--coded", coded], Coatt(feats, metadata=sites)
    asked: dict[str, tuple[list[object], Callable[[], object] | None]] = {
        "search": (["search", new("a car")], lambda: coatt.search(new("a car"))),
        "search --not": (["search", "a car", "--not", new("rain")], lambda: coatt.search("a car", without=new("rain"))),
        "search --like": (["search", "--like", ad], lambda: coatt.search(like=ad)),
        "search --printed": (["search", "--printed", "sale"], lambda: coatt.search(printed="sale")),
        "describe ID": (["describe", ad], lambda: coatt.describe(ad)),
        "rank ID": (["rank", ad, new(STATEMENT)], lambda: coatt.rank([new(STATEMENT)], ad)),
        "symbols --top 3": (["symbols", "--top", 3, *table], lambda: coatt.symbols(top=3)),
        "symbols --symbol": (
            ["symbols", "--symbol", new("cat"), "--top", 20],
            lambda: coatt.ads_with(new("cat"), top=20),
        ),
        "code --codebook topics": (["code", "--codebook", "topics", *table], lambda: coatt.code("topics")),
        "code --coded --out codes.csv": (["code", *own, "--out", folder / "out.csv"], None),
        "code --coded": (["code", *own, *table], lambda: coatt.code(book, coded=coded)),
        "code --check": (["code", *own, "--check"], lambda: coatt.check(book, coded)),
        "code --next 100": (["code", *own, "--next", 100], None),
        "shares --by site": (
            ["shares", *own, "--metadata", sites, "--by", "site"],
            lambda: with_sites.shares(book, coded=coded, by="site"),
        ),
        "groups": (["groups", *table], None),
        "groups --themes 20": (["groups", "--themes", 20], None),
    }
    write_codebook(book, new)
    for title, (words, call) in asked.items():
        cold = command("coatt", *words, "--feats", feats)
        yield f"`coatt {title}`", f"{cold}; {warm(call)}" if call else cold


def on_a_store(count: int, folder: Path) -> Rows:
    feats = folder / "feats.h5"
    build(folder, count)
    add_tables(folder)
    extract_features(folder / "ads", feats, NetworkChoice("small"))  # records the files' stamps
    yield "`coatt inspect`", f"{command('coatt', 'inspect', feats)}; {warm(lambda: Store(feats))}"
    yield from questions(folder)
    yield "`extract-features`, nothing to do", command("extract-features", "--out", feats)
    (folder / "ads/000/000000.jpg").unlink()
    yield "`extract-features`, one ad fewer", command("extract-features", "--out", feats)
    training = ("--variant", "vse-p", "--epochs", 1, "--out", folder / "model")
    yield "`train-coatt --variant vse-p --epochs 1`", command("train-coatt", "--feats", feats, *training)


@click.command()
@click.option("--ad", type=click.Path(exists=True, path_type=Path))
@click.option("--count", "counts", type=int, multiple=True, default=[2_000, 200_000], help="A multiple of 80.")
def main(ad: Path | None, counts: list[int]) -> None:
    logging.disable()
    for count in [1] * bool(ad) + list(counts):
        click.echo(f"\n| On {count:,} | Cold, with its peak memory; warm |\n|---|---|")
        with tempfile.TemporaryDirectory() as folder:
            for title, cost in on_a_file(ad, Path(folder)) if ad and count == 1 else on_a_store(count, Path(folder)):
                click.echo(f"| {title} | {cost} |")


if __name__ == "__main__":
    main()
