"""coatt-plus beside stock SigLIP 2, its learning curve, its ablation, and search.

python -m benchmarks.accuracy --feats feats.h5 --candidates candidates_50.json
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch

from coatt.data.device import pick_device
from coatt.data.labels.candidates import Candidates, read_candidates
from coatt.data.labels.splits import FOLDS
from coatt.data.labels.statements import tidy
from coatt.data.store.reader import Store
from coatt.extract.encoders.sentence_embedder import Sentences
from coatt.pipeline import Coatt
from coatt.pipeline.measure.evaluation import test_rows
from coatt.pipeline.measure.ranks import ENCODER, RankResults, paired_figures, true_marks
from coatt.train.fitting import Folds, fit
from coatt.train.metrics import mean_interval, rank_figures, true_ranks
from coatt.train.settings import CUES, TrainSettings

PEER = "google/siglip2-base-patch16-224"
Ranks = Mapping[str, np.ndarray]


@torch.inference_mode()
def peer_embeddings(coatt: Coatt, texts: Sequence[str]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Through transformers' own processor and model."""
    from transformers import AutoProcessor, SiglipModel

    store, device = coatt.require_store(), pick_device()
    processor, model = AutoProcessor.from_pretrained(PEER), SiglipModel.from_pretrained(PEER).to(*device)
    ads, said = [], []
    for start in range(0, len(store), 8):
        pictures = [coatt.picture(store, row) for row in range(start, min(start + 8, len(store)))]
        ads.append(
            model.vision_model(processor(images=pictures, return_tensors="pt").pixel_values.to(*device)).pooler_output
        )
    for start in range(0, len(texts), 16):
        tokens = processor(
            text=list(map(tidy, texts[start : start + 16])),
            padding="max_length",
            max_length=64,
            truncation=True,
            return_tensors="pt",
        )
        said.append(model.text_model(tokens.input_ids.to(device.place)).pooler_output)
    pictures, captions = (torch.nn.functional.normalize(torch.cat(part).float()).cpu().numpy() for part in (ads, said))
    return pictures, dict(zip(texts, captions, strict=True))


def held_out(folds: Folds, lists: Mapping[str, Candidates], sentences: Sentences, **settings: Any) -> Ranks:
    store, results = folds.store, RankResults(folds.store, ())
    for fold in range(FOLDS):
        ids = [store.ids[row] for row in test_rows(folds, fold)]
        results.add(
            fit(folds, fold, TrainSettings(**settings), sentences).model, {ad: lists[ad] for ad in ids if ad in lists}
        )
    return results.ranks()


def print_row(title: str, ranks: Ranks, reference: Ranks) -> None:
    figures, paired = rank_figures(list(ranks.values())), paired_figures(ranks, reference)
    top = "{value:+.1%} ({low:+.1%} to {high:+.1%})".format(**paired["top1"]).replace("%", "")
    rank = "{value:+.3f} ({low:+.3f} to {high:+.3f})".format(**paired["mean_rank"])
    click.echo(f"| {title} | {figures['top1']['value']:.1%} | {figures['mean_rank']['value']:.3f} | {top} | {rank} |")


@click.command()
@click.option("--feats", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--candidates", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--part", "parts", type=click.Choice(["peer", "ablation"]), multiple=True, default=["peer", "ablation"])
def main(feats: Path, candidates: Path, parts: Sequence[str]) -> None:
    store, coatt = Store(feats), Coatt(feats)
    folds, sentences, lists = Folds(store), Sentences(store.networks), read_candidates(candidates, store.matcher())[0]
    full = held_out(folds, lists, sentences)
    header = "| Model | Top-1 | Mean rank | Top-1, points above {0} | Mean rank, less {0} |\n|---|---|---|---|---|"
    if "peer" in parts:
        pictures, captions = peer_embeddings(
            coatt, sorted({text for entry in lists.values() for text in entry.statements})
        )
        scores = {
            ad: np.stack([captions[text] for text in entry.statements]) @ pictures[store.row_of[ad]]
            for ad, entry in lists.items()
        }
        peer = {ad: true_ranks(scores[ad], true_marks(store, ad, entry)) for ad, entry in lists.items()}
        (untrained := RankResults(store, (ENCODER,))).add(coatt.trained.model, lists)
        click.echo(header.format("SigLIP 2"))
        print_row("SigLIP 2, 224 px", peer, peer)
        print_row("Our image encoder alone", untrained.ranks(ENCODER), peer)
        print_row("coatt-plus, no labels", untrained.ranks(), peer)
        for count in (20, 100):
            print_row(f"coatt-plus, {count} ads", held_out(folds, lists, sentences, max_ads=count), peer)
        print_row("coatt-plus, all of a fold's ads", full, peer)
        first = {store.ids[row] for row in test_rows(folds, 0)}
        print_row("The same, first fold's test ads only", {ad: full[ad] for ad in first & full.keys()}, peer)

        queries = [(ad, text) for ad, entry in lists.items() for text in entry.true or ()]
        ours = np.array([ad in set(coatt.search(text).image) for ad, text in queries])
        theirs = np.array([store.row_of[ad] in np.argsort(-pictures @ captions[text])[:10] for ad, text in queries])
        by_ad = np.unique([ad for ad, _ in queries], return_inverse=True)[1]
        gain = "{value:+.1%} ({low:+.1%} to {high:+.1%})".format(
            **mean_interval(np.bincount(by_ad, ours * 1.0 - theirs) / np.bincount(by_ad))
        )
        click.echo(
            f"\nSearch, {len(queries)} queries, ad in the top 10: "
            f"coatt {ours.mean():.1%}, SigLIP 2 {theirs.mean():.1%}, gain {gain}\n"
        )
    if "ablation" in parts:
        click.echo(header.format("the whole"))
        print_row("The whole model, 2 hops", full, full)
        for hops in (0, 1):
            print_row(f"`--hops {hops}`", held_out(folds, lists, sentences, hops=hops), full)
        for cue in CUES:
            print_row(f"Without {cue}", held_out(folds, lists, sentences, without=(cue,)), full)


if __name__ == "__main__":
    main()
