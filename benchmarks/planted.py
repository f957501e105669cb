"""Show that co-attention works where a symbol decides which region matters.

python -m benchmarks.planted --ads 13938
"""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import torch

from coatt.data.labels.candidates import PROTOCOLS, NegativePool
from coatt.data.store.reader import Store
from coatt.extract.encoders.sentence_embedder import SentenceEmbedder
from coatt.pipeline.measure.ranks import ListRanks, scores_beside
from coatt.pipeline.measure.scorers import ranker_scorer
from coatt.train.fitting import fit
from coatt.train.folds import Folds
from coatt.train.metrics import Ranks, paired_figures, rank_figures
from coatt.train.settings import TrainSettings

from .synthetic import PAPER_ADS, planted_task

MODELS = [
    ("vse-p-att", None),
    ("vse-p-symbols", None),
    ("vse-coatt", 1),
    ("vse-coatt", 2),
    ("vse-coatt-wt", 1),
    ("vse-coatt-wt", 2),
]


class Outcome(NamedTuple):
    """On the first fold's test ads."""

    ranks: Ranks
    found: list[float]  # for each hop, how often its top region is the planted one


def compare(feats: Path, planted: np.ndarray, schedule: TrainSettings) -> dict[str, Outcome]:
    store = Store(feats)
    folds, pool, embedder = Folds(store), NegativePool(store.annotations, set()), SentenceEmbedder(store.networks)
    outcomes, rows = {}, folds.split(0).test
    for variant, hops in MODELS:
        model = fit(folds, 0, replace(schedule, variant=variant, hops=hops).complete(), embedder)
        lists = {store.ids[row]: pool.draw(store.ids[row], PROTOCOLS["paper"], 0)[0] for row in rows}
        ranks = ListRanks.of(
            store, lists, scores_beside((), ranker_scorer(model.ranker, store), store, lists, embedder)
        )
        with torch.no_grad():
            seen = [model.ranker.view(store, part).hops for part in np.array_split(rows, -(-len(rows) // 128))]
        tops = [torch.cat([hop.regions.argmax(1) for hop in parts]).cpu().numpy() for parts in zip(*seen, strict=True)]
        outcomes[model.title] = Outcome(ranks.by(), [np.mean(top == planted[rows]) for top in tops])
    return outcomes


@click.command()
@click.option("--ads", default=PAPER_ADS)
@click.option("--epochs", default=5)
def main(ads: int, epochs: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        feats = Path(folder) / "feats.h5"
        results = compare(feats, planted_task(feats, ads), TrainSettings(epochs=epochs))
    click.echo(
        "| Model | Mean rank | Less VSE-P-Att | Less VSE-P-symbols | Planted region on top, by hop |"
        "\n|---|---|---|---|---|"
    )
    for title, result in results.items():
        gaps = [
            paired_figures(result.ranks, results[rival].ranks)["mean_rank"] for rival in ("VSE-P-Att", "VSE-P-symbols")
        ]
        cells = [f"{rank_figures(result.ranks)['mean_rank']['value']:.2f}"]
        cells += ["{value:+.2f} ({low:+.2f} to {high:+.2f})".format(**gap) for gap in gaps]
        click.echo(f"| {title} | {' | '.join(cells)} | {', '.join(f'{share:.1%}' for share in result.found)} |")


if __name__ == "__main__":
    main()
