"""Time whole commands from a cold start: on one ad, and on synthetic stores of 20,000 and 200,000.

python -m benchmarks.scale --ad AD.jpg

The stores' region arrays are 8 values wide, to spare the disk. Only training reads them here.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
import pandas as pd
from PIL import Image

from coatt.data.codes.topics import TOPICS
from coatt.data.labels.annotations import Annotations
from coatt.data.labels.history import LabelHistory
from coatt.data.pictures.thumbnails import thumbnail
from coatt.data.store.parts import BOXES, Record
from coatt.data.store.writing import Earlier
from coatt.data.text.spaces import unit
from coatt.pipeline import Coatt, NetworkChoice, Store, extract_features
from coatt.pipeline.stages.text_side import Labels, TextChoice, gather

from .synthetic import record, write_store

STATEMENT = "I should buy this car because it is safe"
_ROUNDS, _CODES = 80, 30

# A child's peak starts from its parent's, so a small process stands between the command and this one.
_MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(f"{time.perf_counter() - began:.2f} s, {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6:.1f} GB")
"""


def command(*words: object) -> str:
    return subprocess.check_output([sys.executable, "-c", _MEASURE, *map(str, words)], text=True).strip()


def warm(work: Callable[[int], object]) -> str:
    times = []
    for number in range(8):
        began = time.perf_counter()
        work(number)
        times.append(time.perf_counter() - began)
    return f"{1000 * statistics.median(times[1:]):.0f} ms"


def build(folder: Path, count: int) -> None:
    rng, networks, notes = np.random.default_rng(0), NetworkChoice("small").resolve(), Annotations()
    vocabulary = np.array(["".join(rng.choice(list("abcdefghijklmnoprstu"), rng.integers(3, 9))) for _ in range(5000)])
    ids = [f"{at // 1000:03}/{at:06}.jpg" for at in range(count)]
    for ad in ids:
        (folder / "ads" / ad).parent.mkdir(parents=True, exist_ok=True)
        (folder / "ads" / ad).write_text(ad)  # never decoded, since the store has its checksum
        notes.statements[ad] = [" ".join(vocabulary[rng.integers(5000, size=12)])]

    def make(at: int) -> Record:
        """Ads come in campaigns of twenty, near enough to be compared. Every fifth is a crop of the one before it."""
        creative = at - (at % 5 == 4)
        campaign, own = np.random.default_rng([0, at // 20]), np.random.default_rng([1, creative])
        arrays = {
            name: unit(
                2 * campaign.standard_normal(size, np.float32)
                + own.standard_normal(size, np.float32)
                + 0.4 * rng.standard_normal(size, np.float32)
            ).astype(np.float16)
            for name, size in (("embedding", 768), ("printed_embedding", 384), ("features", (BOXES, 8)))
        }
        picture = Image.fromarray(own.integers(256, size=(8, 8), dtype=np.uint8)).resize((64, 64))
        arrays["thumbnails"] = thumbnail(picture if creative == at else picture.crop((3, 5, 60, 62)))
        printed = vocabulary[[*campaign.integers(5000, size=3), *own.integers(5000, size=22)]]
        return record(rng, **arrays, printed_text=np.array(" ".join(printed).encode()))

    rows = "".join(f"{ad},{said}\n" for ad, (said,) in notes.statements.items())
    (folder / "ads/statements.csv").write_text(f"image,statement\n{rows}")
    feats, labels = folder / "feats.h5", Labels(notes, LabelHistory(), [])
    text = gather(TextChoice(), labels, NetworkChoice("small"), feats, Earlier()).embedded(networks)
    # As if the ads had arrived in rounds, each with names all through the alphabet.
    write_store(feats, ids, make, text, networks, order=np.arange(count).reshape(-1, _ROUNDS).T.ravel().tolist())


def one_ad_fewer(folder: Path) -> str:
    """The index is written anew, and no network is loaded."""
    (folder / "ads/000/000000.jpg").unlink()
    return command("extract-features", "--out", folder / "feats.h5")


def counting(folder: Path) -> dict[str, str]:
    """With a codebook that no cache has seen, 500 coded ads, and 40 sites."""
    feats, rng = folder / "feats.h5", np.random.default_rng(0)
    ids, names = Store(feats).ids, list(TOPICS)[:_CODES]
    descriptions = [f"{TOPICS[name]} {time.time_ns() % 9973}" for name in names]
    pd.DataFrame({"code": names, "description": descriptions}).to_csv(folder / "codebook.csv", index=False)
    coded = pd.DataFrame(rng.random((500, _CODES)) < 0.1, pd.Index(rng.choice(ids, 500, False), name="image"), names)
    coded.to_csv(folder / "coded.csv")
    pd.DataFrame({"image": ids, "site": rng.integers(40, size=len(ids))}).to_csv(folder / "sites.csv", index=False)
    given = ("--feats", feats, "--codebook", folder / "codebook.csv", "--coded", folder / "coded.csv")
    return {
        "`coatt code --coded --out codes.csv`, 30 new codes": command(
            "coatt", "code", *given, "--out", folder / "codes.csv"
        ),
        "The same again, as Parquet": command("coatt", "code", *given, "--out", folder / "codes.parquet"),
        "The same, as JSON": command("coatt", "code", *given, "--json"),
        "`coatt code --next 100`": command("coatt", "code", *given, "--next", 100),
        "`coatt shares --by site`": command(
            "coatt", "shares", *given, "--metadata", folder / "sites.csv", "--by", "site"
        ),
        "`coatt groups`": command("coatt", "groups", "--feats", feats, "--out", folder / "groups.csv"),
        "`coatt groups --themes 20`": command("coatt", "groups", "--feats", feats, "--themes", 20),
    }


def at_size(count: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as name:
        folder, feats = Path(name), Path(name) / "feats.h5"
        build(folder, count)
        extract_features(folder / "ads", feats, NetworkChoice("small"))  # records the files' stamps
        coatt = Coatt(feats)
        return {
            "Opening, in Python": warm(lambda _: Store(feats)),
            "Warm search for a new sentence, in Python": warm(
                lambda number: coatt.search(f"{STATEMENT} {number} {time.time_ns() % 9973}")
            ),
            "`coatt inspect`": command("coatt", "inspect", feats),
            "`coatt search`": command("coatt", "search", f"{STATEMENT} {time.time()}", "--feats", feats),
            "`coatt symbols --top 3 --out`": command(
                "coatt", "symbols", "--feats", feats, "--top", 3, "--out", folder / "out.parquet"
            ),
            "`coatt code --codebook topics --out`": command(
                "coatt", "code", "--feats", feats, "--codebook", "topics", "--out", folder / "out.parquet"
            ),
            **counting(folder),
            "`extract-features`, nothing to do": command(
                "extract-features", "--images", folder / "ads", "--out", feats, "--preset", "small"
            ),
            "`extract-features`, one ad fewer": one_ad_fewer(folder),
            "`train-coatt --variant vse-p --epochs 1`": command(
                "train-coatt", "--feats", feats, "--variant", "vse-p", "--epochs", 1, "--out", folder / "model"
            ),
        }


@click.command()
@click.option("--ad", type=click.Path(exists=True, path_type=Path), required=True)
def main(ad: Path) -> None:
    click.echo("| On one ad | Time, peak memory |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        feats, small = f"{folder}/feats.h5", ("--preset", "small")
        for title, words in {
            "coatt --help": ("coatt", "--help"),
            "extract-features": ("extract-features", "--images", ad, "--out", feats, *small),
            "coatt inspect": ("coatt", "inspect", feats),
            "coatt describe --feats": ("coatt", "describe", "--feats", feats),
            "coatt describe AD.jpg": ("coatt", "describe", ad, *small),
            "coatt symbols --feats": ("coatt", "symbols", "--feats", feats),
            "coatt symbols AD.jpg": ("coatt", "symbols", ad, *small),
            "coatt rank AD.jpg": ("coatt", "rank", ad, f"{STATEMENT} {time.time()}", *small),
            "coatt search": ("coatt", "search", f"a car {time.time()}", "--feats", feats),
            "coatt explain AD.jpg": ("coatt", "explain", ad, "--out", f"{folder}/report.html", *small),
        }.items():
            click.echo(f"| `{title}` | {command(*words)} |")
    small_store, large_store = at_size(20_000), at_size(200_000)
    click.echo("\n| On a store | 20,000 ads | 200,000 ads |\n|---|---|---|")
    for title in small_store:
        click.echo(f"| {title} | {small_store[title]} | {large_store[title]} |")


if __name__ == "__main__":
    main()
