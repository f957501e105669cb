"""Time `describe` on a store of real ads, and watch its memory over 20,000 and 200,000. Run it on an idle machine.

python -m benchmarks.describe --feats feats.h5

The larger runs go through the store's ads again and again, since no such store fits on a small disk.
"""

import resource
import statistics
import tempfile
import time
from pathlib import Path

import click
import numpy as np

from coatt.data.process import keep_freed_memory
from coatt.data.writing.catalogue import standard_catalogue
from coatt.extract.presets import NetworkChoice
from coatt.pipeline import Coatt
from coatt.pipeline.ask.ad_source import Chosen
from coatt.pipeline.ask.resources import Resources
from coatt.pipeline.output.tables import save_parts


def seconds(coatt: Coatt, images: str | None) -> float:
    began = time.perf_counter()
    coatt.describe(images)
    return time.perf_counter() - began


@click.command()
@click.option("--feats", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--ads", "counts", type=int, multiple=True, default=[20_000, 200_000], help="The larger runs' sizes.")
def main(feats: Path, counts: tuple[int, ...]) -> None:
    keep_freed_memory()
    coatt, resources = Coatt(feats), Resources(feats, None, NetworkChoice())
    store = resources.require_store()
    seconds(coatt, None)
    click.echo(f"All {len(store):,} ads: {1000 * seconds(coatt, None) / len(store):.1f} ms each")
    click.echo(
        f"One ad, the median of 100: {1000 * statistics.median(seconds(coatt, ad) for ad in store.ids[:100]):.1f} ms"
    )
    del coatt
    for count in counts:
        began, ads = time.perf_counter(), Chosen(store, np.arange(count) % len(store))
        with tempfile.TemporaryDirectory() as folder:
            save_parts(resources.describer(standard_catalogue()).frames(ads, resources.coder), Path(folder, "out.csv"))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        click.echo(f"{count:,} ads into a table: {time.perf_counter() - began:.0f} s, a peak of {peak:.2f} GB so far")


if __name__ == "__main__":
    main()
