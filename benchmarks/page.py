"""Time the page on a synthetic store: its first view from the command, and each action warm.

python -m benchmarks.page --real feats.h5 [--count 200000] [--folder DIR]

An action's time is the server's, for the page without its pictures. DIR keeps the store for the next run.
The synthetic store has no room for regions, so an ad's own view is timed on a store of real ads.
"""

import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import unescape
from pathlib import Path

import click
import psutil
import requests

from coatt.pipeline import Store

from .large_store import add_tables, build, write_codebook
from .scale import STATEMENT, new
from .timing import command

_ROUNDS, _SECONDS_TO_LOOK = 7, 20


class Visitor:
    def __init__(self, address: str) -> None:
        self._address, self._session, self.shown = address, requests.Session(), ""
        self._session.trust_env = False

    def open(self, path: str, **query: object) -> None:
        self._show(self._session.get(self._address + path, params={name: str(one) for name, one in query.items()}))

    def confirm(self) -> None:
        form = re.findall(r'name="(id|sample|codebook)" value="([^"]*)"', self.shown)
        fields = {name: unescape(value) for name, value in form}
        self._show(self._session.post(f"{self._address}code", fields, headers={"Origin": self._address[:-1]}))

    def _show(self, response: requests.Response) -> None:
        response.raise_for_status()
        self.shown = response.text


def timed(action: Callable[[int], None], pause: float = 0) -> str:
    """The median and the slowest, after one to warm up."""
    times = []
    for number in range(1 + _ROUNDS):
        time.sleep(pause)
        began = time.perf_counter()
        action(number)
        times.append(1000 * (time.perf_counter() - began))
    return f"{statistics.median(times[1:]):.0f} | {max(times[1:]):.0f}"


def print_times(actions: dict[str, Callable[[int], None]], pause: float = 0) -> None:
    for title, action in actions.items():
        click.echo(f"| {title} | {timed(action, pause)} |")


@contextmanager
def visiting(title: str, feats: Path, *options: object) -> Iterator[Visitor]:
    with tempfile.TemporaryDirectory() as scratch:
        words = ["coatt", "serve", f"--feats={feats}", f"--answers={scratch}/answers.csv", *map(str, options)]
        began = time.perf_counter()
        with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as server:
            try:
                visitor = Visitor(next(at[0] for line in server.stderr or () if (at := re.search(r"http\S+", line))))
                visitor.open("")
                click.echo(f"| The first view, {title} | {1000 * (time.perf_counter() - began):.0f} | |")
                yield visitor
                click.echo(f"Memory: {psutil.Process(server.pid).memory_info().rss / 1e9:.1f} GB", err=True)
            finally:
                server.terminate()


def browse(visitor: Visitor, store: Store) -> None:
    ids, names = store.ids[:: len(store) // 10], store.coder.names
    time.sleep(_SECONDS_TO_LOOK)
    print_times(
        {
            "Another page of the collection": lambda at: visitor.open("", page=at + 2),
            "A symbol of the 53, and a site": lambda at: visitor.open("", symbol=names[at], **{"where.site": at}),
            "Printed words": lambda at: visitor.open("", printed=store.printed(at).split()[0]),
            "A new sentence": lambda _: visitor.open("", sentence=new("a fast car"), nearest=1),
            "A new word as a symbol": lambda _: visitor.open("", symbol=new("cat"), nearest=1),
            "An ad's copies and neighbours": lambda at: visitor.open("ad/relatives.csv", id=ids[at]),
        }
    )
    visitor.open("code")
    print_times({"Saving an answer, and the next ad": lambda _: visitor.confirm()}, pause=1)


def look_at_ads(visitor: Visitor, ids: list[str]) -> None:
    time.sleep(_SECONDS_TO_LOOK)
    print_times(
        {
            "A real ad, with all that is said of it": lambda at: visitor.open("ad", id=ids[at], among="page=1"),
            "Ranking a new statement for it": lambda _: visitor.open("ad", id=ids[0], statements=new(STATEMENT)),
        }
    )


@click.command()
@click.option("--real", type=click.Path(exists=True, path_type=Path), required=True, help="A store of real ads.")
@click.option("--count", default=200_000, help="A multiple of 80.")
@click.option("--folder", type=click.Path(file_okay=False, path_type=Path))
def main(real: Path, count: int, folder: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if not (feats := (folder := folder or Path(scratch)) / "feats.h5").exists():
            build(folder, count)
            add_tables(folder)
        write_codebook(codebook := folder / "codebook.csv", str)
        command("coatt", "code", "--feats", feats, "--codebook", codebook, "--next", 2)  # embeds the codes, once
        click.echo("| Action | Median, ms | Slowest |\n|---|---|---|")
        with visiting("from the command", feats):
            pass
        with visiting(
            "with 30 codes and metadata", feats, "--codebook", codebook, "--metadata", folder / "sites.csv"
        ) as visitor:
            browse(visitor, Store(feats))
    with visiting("of the real ads", real) as visitor:
        look_at_ads(visitor, Store(real).ids[:: len(Store(real)) // 10])


if __name__ == "__main__":
    main()
