"""Why do symbols alone beat the paper's models on few ads? Change one thing at a time, and look at validation ads.

python -m benchmarks.papers_claim --feats feats.h5 --work DIR

It prints the mean rank of the first three folds' validation ads, on drawn lists. No test ad's rank is shown.
"""

from dataclasses import replace
from pathlib import Path

import click

from coatt.extract.encoders.sentence_embedder import SentenceEmbedder
from coatt.pipeline import Store, TrainSettings, evaluate
from coatt.pipeline.measure.attention import AttentionResults
from coatt.pipeline.measure.runs import trial_folder
from coatt.pipeline.opening import open_model
from coatt.train.folds import Folds

FOLDS, QUICKER = 3, 2e-3
COATT, CONTROL, BOTH = (
    TrainSettings("vse-coatt"),
    TrainSettings("symbols-only"),
    ("siglip-regions", "pretrained-sentences"),
)
CHANGES = {
    "coatt": COATT,
    "control": CONTROL,
    **{name: replace(COATT, departures=name) for name in ("no-tanh", "symbol-mean", *BOTH)},
    "both": replace(COATT, departures=BOTH),
    "both-no-attention": TrainSettings("vse-p", departures=BOTH),
    "control-pretrained-sentences": replace(CONTROL, departures="pretrained-sentences"),
    "coatt-quicker": replace(COATT, learning_rate=QUICKER),
    "control-quicker": replace(CONTROL, learning_rate=QUICKER),
    "both-quicker": replace(COATT, departures=BOTH, learning_rate=QUICKER),
    **{f"coatt-{ads}": replace(COATT, max_ads=ads) for ads in (160, 320)},
    **{f"control-{ads}": replace(CONTROL, max_ads=ads) for ads in (160, 320)},
}


@click.command()
@click.option("--feats", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--work", type=click.Path(path_type=Path), required=True, help="For the runs.")
@click.option("--change", "names", type=click.Choice(list(CHANGES)), multiple=True, default=list(CHANGES))
def main(feats: Path, work: Path, names: list[str]) -> None:
    store = Store(feats)
    folds, embedder = Folds(store), SentenceEmbedder(store.networks)
    click.echo("| Change | Mean rank | Best epochs | Top region's weight |\n|---|---|---|---|")
    for name in names:
        done = evaluate(feats, folds=FOLDS, settings=CHANGES[name], ranking_only=True, out=work / name)
        attention, epochs = AttentionResults(store), []
        for fold in range(FOLDS):
            model = open_model(trial_folder(work / name, fold, 0), embedder, store)
            attention.add(model.ranker, folds.split(fold).validation)
            epochs += [model.experience.training.best_epoch] if model.experience else []
        top = f"{found['top_weight']:.1%}" if (found := attention.figures()) else ""
        click.echo(f"| {name} | {done.figures['validation']['mean_rank']:.2f} | {epochs} | {top} |")


if __name__ == "__main__":
    main()
