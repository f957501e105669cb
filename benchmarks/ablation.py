"""What each cue and each hop adds to the untrained coatt-plus, and what lopsided labels do to it.

python -m benchmarks.ablation --feats feats.h5 --candidates candidates_50.json

A cue is taken out of the score, and the others' gains are not fitted again.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import torch

from coatt.data.labels.annotations import Annotations
from coatt.data.labels.candidates import Candidates
from coatt.data.shipped.weights import shipped_for
from coatt.data.store.reader import Store
from coatt.extract.encoders.sentence_embedder import SentenceEmbedder
from coatt.pipeline.measure.lists import ListSource
from coatt.pipeline.measure.places import PlaceResults
from coatt.pipeline.measure.ranks import true_marks
from coatt.train.description import PlusFacts
from coatt.train.fitting import fit
from coatt.train.folds import Folds
from coatt.train.heads.grounding import Grounder
from coatt.train.metrics import mean_interval, true_ranks
from coatt.train.model import Model
from coatt.train.models.plus import Plus
from coatt.train.scoring import score_all
from coatt.train.settings import CUES, PlusSettings

GROUPS = {
    "all co-attention": ("regions", "reason's regions", "symbols"),
    "all print": ("printed words", "printed meaning"),
}
Cues = list[tuple[dict[str, np.ndarray], np.ndarray]]  # for each list: the cues' scores, and which statements are true
CARS, LOPSIDED_ADS = "9", 40
SUBJECTS = ["buy this car", "drink this soda", "wear these clothes", "use this makeup", "eat at this restaurant"]


@torch.no_grad()
def cues_of(ranker: Plus, store: Store, lists: Mapping[str, Candidates]) -> Cues:
    views = ((ad, entry, ranker.view(store, [store.row_of[ad]])) for ad, entry in lists.items())
    return [
        (
            {name: cue.flatten().cpu().numpy() for name, cue in view.cues(entry.statements).items()},
            true_marks(store, ad, entry),
        )
        for ad, entry, view in views
    ]


def firsts(cues: Cues, without: Sequence[str] = ()) -> np.ndarray:
    totals = ((np.sum([part for name, part in found.items() if name not in without], 0), true) for found, true in cues)
    return np.array([true_ranks(scores, true)[0] == 1 for scores, true in totals], float)


def beside(values: Sequence[float] | np.ndarray, whole: Sequence[float] | np.ndarray) -> str:
    difference = mean_interval(100 * (np.array(values, float) - np.array(whole, float)))
    return f"{np.mean(values):.1%}, " + "{value:+.1f} ({low:+.1f} to {high:+.1f})".format(**difference)


def ranking(store: Store, model: Model, embedder: SentenceEmbedder, candidates: Path) -> None:
    source = ListSource(Folds(store), candidates, "paper", seed=0, any_negatives=True)
    tasks, shipped = (source.given, source.swapped_reasons(list(source.given))), shipped_for(store.networks)
    rankers = (
        Plus(PlusSettings(hops=hops), PlusFacts(), model.ranker.coder, shipped, embedder).ready() for hops in (2, 0)
    )
    whole, no_hops = ([cues_of(ranker, store, lists) for lists in tasks] for ranker in rankers)
    rows = {"The whole model": list(map(firsts, whole)), "`--hops 0`": list(map(firsts, no_hops))}
    for title, names in ({cue: (cue,) for cue in CUES} | GROUPS).items():
        rows[f"Without {title}"] = [firsts(cues, names) for cues in whole]
    click.echo("| Model | Top-1 of 50; points above the whole | Swapped reasons; likewise |\n|---|---|---|")
    for title, found in rows.items():
        click.echo(f"| {title} | {' | '.join(map(beside, found, rows['The whole model']))} |")


def places(store: Store, model: Model) -> None:
    shipped = shipped_for(store.networks)
    blind = -np.array(
        [by_fit.mean() * name.startswith("own likeness") for name, by_fit in shipped.numbers("places").items()]
    )
    grounders = {
        "The whole model": Grounder(shipped),
        "`--hops 0`": Grounder(shipped, hops=0),
        "Without each symbol's own attention": Grounder(shipped, learned=blind.astype(np.float32)),
    }
    results = {title: PlaceResults(store) for title in grounders}
    click.echo("\n| Model | Places; points above the whole | Off centre | Told apart; likewise |\n|---|---|---|---|")
    for title, found in results.items():
        found.add(replace(model, grounder=grounders[title]), np.arange(len(store)))
        whole, off_centre = results["The whole model"], found.figures()["places"]["off_centre_hits"]["value"]
        hits, apart = beside(found.hits, whole.hits), beside(found.told_apart, whole.told_apart)
        click.echo(f"| {title} | {hits} | {off_centre:.1%} | {apart} |")


def lopsided(store: Store, model: Model, embedder: SentenceEmbedder) -> None:
    """It replaces the store's annotations."""
    notes = store.annotations
    cars = [ad for ad in store.ids if notes.topics.get(ad) == CARS]
    taught = [ad for ad in cars if ad in notes.statements][:LOPSIDED_ADS]
    store.use_annotations(Annotations({ad: notes.statements[ad] for ad in taught}))
    rows, statements = [store.row_of[ad] for ad in cars if ad not in taught], [f"I should {deed}" for deed in SUBJECTS]
    before, after = (
        sum(scores.argmax() == 0 for scores in score_all(one.ranker, store, rows, statements))
        for one in (model, fit(Folds(store), None, PlusSettings(), embedder))
    )
    click.echo(
        f"\nOf {len(rows)} other car ads, {before} choose the car untrained, and {after} after {len(taught)} car ads."
    )


@click.command()
@click.option("--feats", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--candidates", type=click.Path(exists=True, path_type=Path), required=True)
def main(feats: Path, candidates: Path) -> None:
    store = Store(feats)
    embedder = SentenceEmbedder(store.networks)
    model = Model.for_store(store, embedder)
    ranking(store, model, embedder, candidates)
    places(store, model)
    lopsided(store, model, embedder)


if __name__ == "__main__":
    main()
