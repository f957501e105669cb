"""Each producer's time on one core, and that core's peak.

python -m benchmarks.stages --ads DIR [--preset light]
"""

import time
from collections import defaultdict
from pathlib import Path

import click
import numpy as np
from threadpoolctl import threadpool_limits

from coatt.data.pictures.decoding import open_ad
from coatt.data.process import keep_freed_memory
from coatt.data.store.parts import Record, current_recipes
from coatt.extract.extractor import Extractor
from coatt.extract.presets import NetworkChoice
from coatt.extract.producers import producers_of
from coatt.extract.runtimes.choice import pick_runtime

from .timing import pictures, seconds_each

_WARM_UP, _TIMED, _SQUARE = 30, 60, 2048


def peak() -> float:
    """Operations a second, in products of float32 matrices."""
    square = np.random.default_rng(0).random((_SQUARE, _SQUARE), np.float32)
    return 2 * _SQUARE**3 / seconds_each(lambda _: square @ square, range(4), 1)


@click.command()
@click.option("--ads", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--preset", default="small")
@threadpool_limits.wrap(limits=1)
def main(ads: Path, preset: str) -> None:
    keep_freed_memory()
    extractor, parts = Extractor(NetworkChoice(preset).resolve(), pick_runtime(cores=1)), list(current_recipes())
    extractor.load(parts)
    seconds = defaultdict(list)
    for path in pictures(ads)[: _WARM_UP + _TIMED]:
        began = time.perf_counter()
        ad, known = open_ad(path), Record()
        seconds["decoding"].append(time.perf_counter() - began)
        for producer in producers_of(parts):
            began = time.perf_counter()
            known |= extractor.loaded[producer](ad, known)
            seconds[producer.parts[0]].append(time.perf_counter() - began)
    click.echo(f"{extractor.runtime.name}; peak {peak() / 1e9:.0f} GFLOP/s\n\n| Stage | Milliseconds |\n|---|---|")
    for stage, times in seconds.items():
        click.echo(f"| {stage} | {1000 * np.mean(times[_WARM_UP:]):.1f} |")


if __name__ == "__main__":
    main()
