"""Show that co-attention works where a symbol decides which region matters.

python -m benchmarks.planted --ads 13938
"""

import tempfile
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch

from coatt.data.labels.candidates import PROTOCOLS, NegativePool
from coatt.data.store.reader import Store
from coatt.extract.encoders.sentence_embedder import Sentences
from coatt.pipeline.measure.ranks import RankResults, paired_figures
from coatt.train.fitting import Folds, fit
from coatt.train.metrics import rank_figures
from coatt.train.settings import TrainSettings

from .synthetic import PAPER_ADS, planted_task

MODELS = [
    ("vse-p-att", 1),
    ("vse-p-symbols", 1),
    ("vse-coatt", 1),
    ("vse-coatt", 2),
    ("vse-coatt-wt", 1),
    ("vse-coatt-wt", 2),
]


def compare(feats: Path, planted: np.ndarray, **schedule: Any) -> dict[str, dict[str, Any]]:
    """By model, on the first fold's test ads: its ranks, and how often each hop's top region is the planted one."""
    store = Store(feats)
    folds, pool = Folds(store), NegativePool(store.annotations, set())
    rows = folds.split(0).test
    lists = {store.ids[row]: pool.draw(store.ids[row], PROTOCOLS["paper"], 0)[0] for row in rows}
    results = {}
    for variant, hops in MODELS:
        model = fit(folds, 0, TrainSettings(variant, hops, **schedule), Sentences(store.networks)).model
        (ranked := RankResults(store, ())).add(model, lists)
        with torch.no_grad():
            seen = [model.look(store, part).hops for part in np.array_split(rows, -(-len(rows) // 128))]
        tops = [torch.cat([hop.regions.argmax(1) for hop in parts]).cpu().numpy() for parts in zip(*seen, strict=True)]
        results[model.settings.title] = {
            "ranks": ranked.ranks(),
            "found": [np.mean(top == planted[rows]) for top in tops],
        }
    return results


@click.command()
@click.option("--ads", default=PAPER_ADS)
@click.option("--epochs", default=5)
def main(ads: int, epochs: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        feats = Path(folder) / "feats.h5"
        results = compare(feats, planted_task(feats, ads), epochs=epochs)
    click.echo(
        "| Model | Mean rank | Less VSE-P-Att | Less VSE-P-symbols | Planted region on top, by hop |"
        "\n|---|---|---|---|---|"
    )
    for title, result in results.items():
        gaps = [
            paired_figures(result["ranks"], results[rival]["ranks"])["mean_rank"]
            for rival in ("VSE-P-Att", "VSE-P-symbols")
        ]
        cells = [f"{rank_figures(list(result['ranks'].values()))['mean_rank']['value']:.2f}"]
        cells += ["{value:+.2f} ({low:+.2f} to {high:+.2f})".format(**gap) for gap in gaps]
        click.echo(f"| {title} | {' | '.join(cells)} | {', '.join(f'{share:.1%}' for share in result['found'])} |")


if __name__ == "__main__":
    main()
