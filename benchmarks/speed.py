"""Time regions, sentences and training on a CPU, each beside its baseline.

Run it in the environment of environment.yml, on an idle machine:

python -m benchmarks.speed --ads DIR

DIR holds real ads and their statements. Each measurement has a process of its own, warms up, and
gives the median of three rounds, each on other ads or statements.
"""

import functools
import multiprocessing
import os
import random
import resource
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import click
import torch

from coatt.data.labels.annotation_files import read_sources
from coatt.data.labels.statements import tidy
from coatt.data.pictures.decoding import open_image
from coatt.data.process import keep_freed_memory
from coatt.data.shipped.weights import shipped_for
from coatt.data.store.reader import Store
from coatt.extract import presets
from coatt.extract.encoders.sentence_embedder import SentenceEmbedder
from coatt.extract.extractor import Extractor
from coatt.extract.jobs.workers import Workers
from coatt.extract.regions import detectron_files
from coatt.extract.runtimes.choice import pick_runtime
from coatt.train.fitting import new_ranker
from coatt.train.folds import Folds
from coatt.train.loop import State, Trainer
from coatt.train.settings import TrainSettings

from . import seeded_networks
from .plain_trainer import PlainTrainer
from .shards import seconds_per_ad
from .synthetic import PAPER_ADS, planted_task
from .timing import ROUNDS, pictures, seconds_each


def statements(ads: Path) -> list[str]:
    said = (texts for source in read_sources(ads) for texts in source.annotations.statements.values())
    found = sorted({tidy(text) for texts in said for text in texts})
    return random.Random(1).sample(found, len(found))


def stock_regions(ads: Path, scratch: Path) -> float:
    from .stock_detectron import Stock

    stock = Stock("detectron2", scratch / "r101.pkl")
    return seconds_each(lambda paths: [stock(open_image(path)) for path in paths], pictures(ads), 6)


def our_regions(ads: Path, scratch: Path) -> float:
    from coatt.extract.regions.detectron import Detectron

    from .stock_detectron import Stock

    runtime, found = pick_runtime(), []
    detector, workers = (
        Detectron(detectron_files.describe("detectron2", scratch / "r101.pkl"), runtime),
        Workers(runtime.workers),
    )
    seconds = seconds_each(lambda paths: found.extend(workers.map(map(open_image, paths), detector)), pictures(ads), 6)
    stock = Stock("detectron2", scratch / "r101.pkl")
    pairs = [
        (torch.from_numpy(ours.features), stock(open_image(path), torch.from_numpy(ours.proposals.boxes))[1])
        for path, ours in zip(pictures(ads), found[:3], strict=False)
    ]
    click.echo(
        f"Least cosine with the stock features: {min(torch.cosine_similarity(*pair).min() for pair in pairs):.4f}",
        err=True,
    )
    return seconds


def extraction(ads: Path, scratch: Path, detector: str | None = None) -> float:
    networks = presets.NetworkChoice("small", detector and str(scratch / detector)).resolve()
    return seconds_per_ad(Extractor(networks), pictures(ads)[:120], scratch / "shards")


def stock_statements(ads: Path, scratch: Path) -> float:
    from transformers import AutoTokenizer, SiglipTextModel, logging

    logging.set_verbosity_error()
    tokenizer, model = AutoTokenizer.from_pretrained(presets.ENCODER), SiglipTextModel.from_pretrained(presets.ENCODER)
    padding = {"padding": "max_length", "max_length": 64, "truncation": True, "return_tensors": "pt"}
    with torch.inference_mode():
        return seconds_each(lambda texts: model(tokenizer(texts, **padding).input_ids), statements(ads), 64)


def our_statements(ads: Path, scratch: Path) -> float:
    os.environ["COATT_CACHE"] = tempfile.mkdtemp(dir=scratch)
    embedder = SentenceEmbedder(presets.NetworkChoice().resolve(with_detector=False))
    return seconds_each(embedder.in_picture_space, statements(ads), 256)


def epoch(ads: Path, scratch: Path, plain: bool = False) -> float:
    store = Store(scratch / "paper.h5")
    split = Folds(store).split(0)
    if plain:
        baseline = PlainTrainer(store.path, split.train)
        return seconds_each(lambda _: baseline.train_epoch(), range(ROUNDS + 1), 1)
    ranker = new_ranker(
        TrainSettings("vse-coatt").complete(),
        store,
        split,
        store.coder,
        shipped_for(store.networks),
        SentenceEmbedder(store.networks),
    )
    trainer = Trainer(ranker, store, split)

    def one(numbers: range) -> None:
        trainer.state = State(numbers[0])
        trainer.train_epoch()

    return seconds_each(one, range(ROUNDS + 1), 1)


def prepare(ads: Path, scratch: Path, rows: Sequence[str]) -> float:
    if {"detectron2", "small", "default"} & set(rows):
        from .stock_detectron import write_random_weights

        write_random_weights("detectron2", scratch / "r101.pkl")
    if "default" in rows:
        seeded_networks.detr(scratch / "r101", full_size=True)
    if "epoch" in rows:
        planted_task(scratch / "paper.h5", PAPER_ADS, wordings=statements(ads))
    return 0


def _with_memory(work: Callable[..., float], *arguments: Any) -> tuple[float, float]:
    keep_freed_memory()  # as our commands do; the baselines get it too
    return work(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


ROWS: dict[str, tuple[str, tuple[Any, ...], tuple[Any, ...]]] = {
    "detectron2": ("`--detector detectron2`, an ad's regions", (our_regions,), (stock_regions,)),
    "small": ("Whole extraction of an ad, small preset", (extraction,), (stock_regions,)),
    "default": ("Whole extraction of an ad, ResNet-101", (extraction, "r101"), (stock_regions,)),
    "statements": ("Embedding a statement", (our_statements,), (stock_statements,)),
    "epoch": ("An epoch of VSE-CoAtt-2, 13,938-ad store", (epoch,), (epoch, True)),
}


@click.command()
@click.option("--ads", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--row", "rows", type=click.Choice(list(ROWS)), multiple=True, default=list(ROWS))
def main(ads: Path, rows: Sequence[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""

        @functools.cache
        def measure(work: tuple[Any, ...]) -> tuple[float, float]:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                return pool.submit(_with_memory, work[0], ads, Path(scratch), *work[1:]).result()

        measure((prepare, rows))
        click.echo("| Work | coatt | Baseline | Ratio | Peak memory: coatt, baseline |\n|---|---|---|---|---|")
        for row in rows:
            title, *pair = ROWS[row]
            (ours, memory), (theirs, their_memory) = map(measure, pair)
            click.echo(
                f"| {title} | {ours:.3g} s | {theirs:.3g} s | {theirs / ours:.1f}x "
                f"| {memory:.1f} GB, {their_memory:.1f} GB |"
            )


if __name__ == "__main__":
    main()
