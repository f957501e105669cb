"""The baselines and controls for what `coatt evaluate` says of symbols and boxes, with the store's own encoder.

python -m benchmarks.symbols --feats feats.h5
"""

from pathlib import Path

import click
import numpy as np
import torch

from coatt.data.labels.splits import FOLDS
from coatt.data.pictures.geometry import box_hits
from coatt.data.store.ads import embeddings
from coatt.data.store.reader import Store
from coatt.extract.encoders.sentence_embedder import SentenceEmbedder
from coatt.extract.regions.boxes import WINDOWS
from coatt.train.folds import Folds
from coatt.train.heads.coder_fitting import ridge
from coatt.train.metrics import mean_average_precision

_RANDOM_ORDERS = 20


def cross_validated_ridge(folds: Folds, pictures: np.ndarray, marks: np.ndarray) -> np.ndarray:
    scores = np.zeros_like(marks)
    for fold in range(FOLDS):
        test = folds.split(fold).test
        rows = np.setdiff1d(np.flatnonzero(folds.has_known_symbol), test)
        scores[test] = (pictures[test] - pictures[rows].mean(0)) @ ridge(pictures[rows], marks[rows])[0].T
    return scores


@click.command()
@click.option("--feats", type=click.Path(exists=True, path_type=Path), required=True)
def main(feats: Path) -> None:
    store = Store(feats)
    names, rng = store.coder.names, np.random.default_rng(0)
    marks, pictures = store.annotations.marks(store.ids, names), embeddings(store, range(len(store))).picture
    pictures = pictures.astype(np.float32)
    cosines = pictures @ SentenceEmbedder(store.networks).in_picture_space([f"an ad about {name}" for name in names]).T

    def precision(scores: np.ndarray) -> float:
        return mean_average_precision(scores[marks.any(1)], marks[marks.any(1)])

    rows = {
        "A random order": np.mean([precision(rng.random(marks.shape)) for _ in range(_RANDOM_ORDERS)]),
        "The encoder, zero-shot": precision(cosines),
        "The same, less each ad's mean": precision(cosines - cosines.mean(1, keepdims=True)),
        "Ridge regression on its embeddings": precision(cross_validated_ridge(Folds(store), pictures, marks)),
    }
    click.echo(f"| Symbols, {marks.any(1).sum()} ads | Mean average precision |\n|---|---|")
    for title, value in rows.items():
        click.echo(f"| {title} | {value:.3f} |")
    drawn = torch.tensor([box for ad in store.ids for box, _ in store.annotations.symbol_boxes.get(ad, ())])
    covered = box_hits(drawn, torch.from_numpy(WINDOWS)).float().mean()
    click.echo(f"\nThe 70 fixed windows alone cover {covered:.1%} of {len(drawn)} boxes.")


if __name__ == "__main__":
    main()
