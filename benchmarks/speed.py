"""Time each kind of work beside its baseline. Run it in the environment of environment.yml, on an idle machine.

python -m benchmarks.speed --ads DIR

DIR holds real ads and their statements. Each measurement has a process of its own, warms up, and
gives the median of three rounds, each on other ads or statements.
"""

import multiprocessing
import os
import random
import resource
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import click
import torch

from coatt.data.device import pick_device
from coatt.data.files import file_checksum
from coatt.data.labels.annotation_files import read_sources
from coatt.data.labels.statements import tidy
from coatt.data.pictures.decoding import open_image
from coatt.data.pictures.finding import walk
from coatt.data.process import keep_freed_memory
from coatt.data.shipped.weights import shipped_for
from coatt.data.store.parts import current_recipes
from coatt.data.store.reader import Store
from coatt.data.store.records import Origin
from coatt.extract import presets
from coatt.extract.encoders.sentence_embedder import SentenceEmbedder
from coatt.extract.jobs.shard_job import Job, Task, run_job
from coatt.extract.jobs.workers import Workers
from coatt.extract.regions import detectron_files
from coatt.train.fitting import new_ranker
from coatt.train.folds import Folds
from coatt.train.loop import State, Trainer
from coatt.train.settings import TrainSettings

from .plain_trainer import PlainTrainer
from .synthetic import PAPER_ADS, planted_task

ROUNDS = 3


def seconds_each(work: Callable[[Any], object], items: Sequence[Any], count: int) -> float:
    times = []
    for start in range(0, (ROUNDS + 1) * count, count):
        part, began = items[start : start + count], time.perf_counter()
        work(part)
        times.append((time.perf_counter() - began) / len(part))
    return statistics.median(times[1:])


def pictures(ads: Path) -> list[Path]:
    found = [ads / name for name in walk(ads).images]
    return random.Random(1).sample(found, len(found))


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

    detector = torch.inference_mode()(
        Detectron(detectron_files.describe("detectron2", scratch / "r101.pkl"), pick_device()).__call__
    )
    found: list[Any] = []
    seconds = seconds_each(
        lambda paths: found.extend(Workers().map(paths, lambda one: detector([open_image(one[0])]))),
        pictures(ads),
        6,
    )
    stock = Stock("detectron2", scratch / "r101.pkl")
    pairs = [
        (ours.features.float(), stock(open_image(path), ours.proposals.boxes)[1])
        for path, ours in zip(pictures(ads), found[:3], strict=False)
    ]
    click.echo(
        f"Least cosine with the stock features: {min(torch.cosine_similarity(*pair).min() for pair in pairs):.4f}",
        err=True,
    )
    return seconds


def extraction(ads: Path, scratch: Path, detector: str | None = None, plain: bool = False) -> float:
    """From files to published shards. `plain` is float32, one image at a time."""
    from coatt.extract.extractor import Extractor

    if plain:
        os.environ["COATT_FP32"] = "1"
    networks = presets.NetworkChoice("small", detector and str(scratch / detector)).resolve()
    extractor, count = Extractor(networks), 256 if torch.cuda.is_available() else 30
    if plain:
        extractor.workers.count = extractor.workers.batch = 1
    tasks = [Task(path, file_checksum(path), {}) for path in pictures(ads)[: (ROUNDS + 1) * count]]
    job = Job([], list(current_recipes()), scratch / "shards", Origin(networks, current_recipes(), "", ""))
    return seconds_each(lambda part: list(run_job(job._replace(tasks=part), lambda: extractor)), tasks, count)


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
    from transformers import DetrConfig, DetrForObjectDetection

    from coatt.extract import hub

    if {"detectron2", "small", "default"} & set(rows):
        from .stock_detectron import write_random_weights

        write_random_weights("detectron2", scratch / "r101.pkl")
    small = hub.locate("detector", hub.describe("detector", presets.DETECTORS["small"]))
    model = DetrForObjectDetection(DetrConfig(backbone="resnet101", num_labels=91))
    model.load_state_dict(
        DetrForObjectDetection.from_pretrained(small).state_dict(), strict=False
    )  # the extra blocks stay random
    model.save_pretrained(scratch / "r101")
    (scratch / "r101/preprocessor_config.json").write_bytes((small / "preprocessor_config.json").read_bytes())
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
    "gpu": ("Whole extraction of an ad, on a GPU", (extraction, "r101"), (extraction, "r101", True)),
}


@click.command()
@click.option("--ads", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--row", "rows", type=click.Choice(list(ROWS)), multiple=True, default=list(ROWS))
def main(ads: Path, rows: Sequence[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        measured: dict[Any, tuple[float, float]] = {}

        def measure(work: tuple[Any, ...], gpu: bool = False) -> tuple[float, float]:
            if (work, gpu) not in measured:
                os.environ["CUDA_VISIBLE_DEVICES"] = "0" if gpu else ""
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    measured[work, gpu] = pool.submit(_with_memory, work[0], ads, Path(scratch), *work[1:]).result()
            return measured[work, gpu]

        has_gpu = torch.cuda.is_available()
        measure((prepare, rows))
        click.echo("| Work | coatt | Baseline | Ratio | Peak memory: coatt, baseline |\n|---|---|---|---|---|")
        for row in rows:
            title, *pair = ROWS[row]
            if row == "gpu" and not has_gpu:
                click.echo(f"| {title} | unmeasured | | | |")
                continue
            (ours, memory), (theirs, their_memory) = (measure(work, row == "gpu") for work in pair)
            click.echo(
                f"| {title} | {ours:.3g} s | {theirs:.3g} s | {theirs / ours:.1f}x "
                f"| {memory:.1f} GB, {their_memory:.1f} GB |"
            )


if __name__ == "__main__":
    main()
