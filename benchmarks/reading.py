"""Measure how much print is read in files that are hard to read, and how long that takes on one core.

python -m benchmarks.reading
"""

import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import click
import numpy as np

from coatt.data.labels.statements import words
from coatt.data.pictures.decoding import decode
from coatt.extract.encoders.ocr import TextReader
from coatt.extract.presets import OCR
from coatt.extract.runtimes.choice import pick_runtime

from .print_samples import draw_all


@click.command()
@click.option("--seed", "seeds", type=int, multiple=True, default=[100, 101, 102])
def main(seeds: list[int]) -> None:
    reader, figures = TextReader(OCR, pick_runtime(cores=1)), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for kind, path, lines in (drawn for seed in seeds for drawn in draw_all(Path(folder), seed)):
            began = time.perf_counter()
            read = Counter(word for line in reader(decode(path)).lines for word in words(line.text))
            printed = Counter(word for line in lines for word in words(line))
            right, extra = ((some.total() / printed.total()) for some in (printed & read, read - printed))
            figures[kind].append((right, extra, time.perf_counter() - began))
    click.echo("| File | Words read, at worst | Wrong or doubled, at worst | Seconds |\n|---|---|---|---|")
    for kind, rows in figures.items():
        right, extra, seconds = np.transpose(rows)
        click.echo(f"| {kind} | {right.min():.0%} | {extra.max():.0%} | {np.median(seconds):.1f} |")


if __name__ == "__main__":
    main()
