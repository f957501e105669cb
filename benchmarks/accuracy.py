"""coatt-plus beside stock SigLIP 2 at the same size, its learning curve, and search.

python -m benchmarks.accuracy --feats feats.h5 --candidates candidates_50.json
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import torch

from coatt.data.device import pick_device
from coatt.data.labels.candidates import Candidates, read_candidates
from coatt.data.labels.splits import FOLDS
from coatt.data.labels.statements import tidy
from coatt.data.store.reader import Store
from coatt.extract.encoders.sentence_embedder import SentenceEmbedder
from coatt.pipeline import Coatt
from coatt.pipeline.measure.ranks import ListRanks, scores_beside, true_marks
from coatt.pipeline.measure.scorers import ranker_scorer
from coatt.train.fitting import fit
from coatt.train.folds import Folds
from coatt.train.metrics import Ranks, mean_interval, paired_figures, rank_figures, true_ranks
from coatt.train.model import Model
from coatt.train.settings import TrainSettings

HEADER = "| Model | Top-1 | Mean rank | Top-1, points above {0} | Mean rank, less {0} |\n|---|---|---|---|---|"


class Stock(NamedTuple):
    """The store's own encoder, run through transformers' processor and model."""

    ads: np.ndarray
    statements: dict[str, np.ndarray]


@torch.inference_mode()
def stock_embeddings(coatt: Coatt, store: Store, texts: Sequence[str]) -> Stock:
    from transformers import AutoProcessor, SiglipModel

    name, device = store.networks.encoder.name, pick_device()
    processor, model = AutoProcessor.from_pretrained(name), SiglipModel.from_pretrained(name).to(*device)
    padding = {"padding": "max_length", "max_length": 64, "truncation": True, "return_tensors": "pt"}
    ads, said = [], []
    for start in range(0, len(store), 8):
        pixels = processor(images=list(map(coatt.picture, store.ids[start : start + 8])), return_tensors="pt")
        ads.append(model.vision_model(pixels.pixel_values.to(*device)).pooler_output)
    for start in range(0, len(texts), 16):
        tokens = processor(text=list(map(tidy, texts[start : start + 16])), **padding)
        said.append(model.text_model(tokens.input_ids.to(device.place)).pooler_output)
    pictures, sentences = (torch.nn.functional.normalize(torch.cat(part).float()).cpu().numpy() for part in (ads, said))
    return Stock(pictures, dict(zip(texts, sentences, strict=True)))


class Benchmark:
    def __init__(self, feats: Path, candidates: Path) -> None:
        self.coatt, self.store = Coatt(feats), Store(feats)
        self.folds, self.embedder = Folds(self.store), SentenceEmbedder(self.store.networks)
        self.lists = read_candidates(candidates, self.store.matcher())[0]

    def _lists(self, rows: np.ndarray) -> Mapping[str, Candidates]:
        return {ad: self.lists[ad] for ad in (self.store.ids[row] for row in rows) if ad in self.lists}

    def _ranks(self, model: Model, lists: Mapping[str, Candidates]) -> Ranks:
        scores = scores_beside((), ranker_scorer(model.ranker, self.store), self.store, lists, self.embedder)
        return ListRanks.of(self.store, lists, scores).by()

    def trained(self, settings: TrainSettings) -> Ranks:
        ranks: dict[str, np.ndarray] = {}
        for fold in range(FOLDS):
            model = fit(self.folds, fold, settings.complete(), self.embedder)
            ranks |= self._ranks(model, self._lists(self.folds.split(fold).test))
        return ranks

    def untrained(self) -> Ranks:
        return self._ranks(Model.for_store(self.store, self.embedder), self.lists)

    def beside_stock(self, whole: Ranks) -> None:
        texts = sorted({text for entry in self.lists.values() for text in entry.statements})
        stock, baseline = stock_embeddings(self.coatt, self.store, texts), {}
        for ad, entry in self.lists.items():
            scores = np.stack([stock.statements[text] for text in entry.statements]) @ stock.ads[self.store.row_of[ad]]
            baseline[ad] = true_ranks(scores, true_marks(self.store, ad, entry))
        click.echo(HEADER.format("SigLIP 2"))
        print_row("SigLIP 2", baseline, baseline)
        print_row("coatt-plus, no labels", self.untrained(), baseline)
        for count in (20, 100):
            print_row(f"coatt-plus, {count} ads", self.trained(TrainSettings(max_ads=count)), baseline)
        print_row("coatt-plus, all of a fold's ads", whole, baseline)
        first = {ad: whole[ad] for ad in self._lists(self.folds.split(0).test)}
        print_row("The same, first fold's test ads only", first, baseline)
        self.search(stock)

    def search(self, stock: Stock) -> None:
        queries = [(ad, text) for ad, entry in self.lists.items() for text in entry.true or ()]
        ours = np.array([ad in set(self.coatt.search(text).image) for ad, text in queries])
        best_ten = (np.argsort(-stock.ads @ stock.statements[text])[:10] for _, text in queries)
        theirs = np.array([self.store.row_of[ad] in rows for (ad, _), rows in zip(queries, best_ten, strict=True)])
        by_ad = np.unique([ad for ad, _ in queries], return_inverse=True)[1]
        gain = mean_interval(np.bincount(by_ad, ours * 1.0 - theirs) / np.bincount(by_ad))
        click.echo(
            f"\nSearch, {len(queries)} queries, ad in the top 10: coatt {ours.mean():.1%}, "
            f"SigLIP 2 {theirs.mean():.1%}, chance {10 / len(self.store):.1%}, "
            f"gain {gain['value']:+.1%} ({gain['low']:+.1%} to {gain['high']:+.1%})\n"
        )


def print_row(title: str, ranks: Ranks, reference: Ranks) -> None:
    figures, paired = rank_figures(ranks), paired_figures(ranks, reference)
    top = "{value:+.1%} ({low:+.1%} to {high:+.1%})".format(**paired["top1"]).replace("%", "")
    rank = "{value:+.3f} ({low:+.3f} to {high:+.3f})".format(**paired["mean_rank"])
    click.echo(f"| {title} | {figures['top1']['value']:.1%} | {figures['mean_rank']['value']:.3f} | {top} | {rank} |")


@click.command()
@click.option("--feats", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--candidates", type=click.Path(exists=True, path_type=Path), required=True)
def main(feats: Path, candidates: Path) -> None:
    benchmark = Benchmark(feats, candidates)
    benchmark.beside_stock(benchmark.trained(TrainSettings()))


if __name__ == "__main__":
    main()
