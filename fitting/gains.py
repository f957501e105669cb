"""Fit the starting gains of coatt-plus on the first fold's training ads.

python -m fitting.gains --feats feats.h5 [--write]

An ad's negatives are the statements of the other ads in its batch, which keeps each topic together.
"""

from collections.abc import Mapping

import click
import msgspec
import numpy as np
import torch
from torch import Tensor

from coatt.data.store.reader import Store
from coatt.data.text.spaces import Embedder
from coatt.extract.encoders.sentence_embedder import SentenceEmbedder
from coatt.train.batches import Batch, batches
from coatt.train.folds import Folds
from coatt.train.metrics import true_ranks
from coatt.train.models import plus
from coatt.train.models.losses import listwise_loss
from coatt.train.models.plus import Plus
from coatt.train.settings import PlusSettings

from .command import fitting_command
from .comparison import Measures, print_measures, print_values
from .constant_files import write_constants

ABOUT = "The gains of coatt-plus before training. Refit with python -m fitting.gains."
SETTINGS = PlusSettings()
_MOST_STEPS = 150
# In ads. Just enough to keep a useless gain off zero, from where training, which learns a multiple, could not move it.
_PULL_TO_ONE = 0.1


def fixed_batches(store: Store, rows: np.ndarray) -> list[Batch]:
    return list(batches(store, rows, SETTINGS.batch_size, np.random.default_rng(0), Plus.batch_by_topic))


def starting_from(model: Plus, gains: Mapping[str, float]) -> Plus:
    """The same model, which has not been trained, with these gains in place of the shipped ones."""
    model.facts = msgspec.structs.replace(model.facts, start=list(gains.items()))
    return model.ready()


def before_training(store: Store, rows: np.ndarray, embedder: Embedder) -> Plus:
    """It knows the wording of these ads' statements, without which "typical" and "generic" do nothing."""
    return Plus.for_training(SETTINGS, store, rows, store.coder, embedder)


def fit_gains(store: Store, rows: np.ndarray, embedder: Embedder) -> dict[str, float]:
    """The gains of least listwise loss, to three digits. All start at 1, and the links stay at zero."""
    model = starting_from(before_training(store, rows, embedder), dict.fromkeys(plus.START, 1.0))
    model.links.requires_grad_(False)
    model.remember_symbol_scores(store, rows)
    every = fixed_batches(store, rows)
    optimiser = torch.optim.LBFGS([model.log_gains], max_iter=_MOST_STEPS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        total = _PULL_TO_ONE * model.log_gains.square().sum() / 2 / len(rows)
        for batch in every:
            scores = model(store, batch.rows, batch.statements).cpu()
            total = total + listwise_loss(scores, batch.own, batch.negative) / len(every)
        total.backward()
        return total

    optimiser.step(loss)
    return {name: float(f"{gain.item():.3g}") for name, gain in model.gains().items()}


@torch.no_grad()
def ranking_measures(
    models: Mapping[str, Plus], gains: Mapping[str, float], store: Store, rows: np.ndarray
) -> Measures:
    """Each ad's loss, and whether a true statement comes first, for each of the named models under these gains."""
    measures: dict[str, np.ndarray] = {}
    for title, model in models.items():
        model, losses, firsts = starting_from(model, gains), [], []
        for batch in fixed_batches(store, rows):
            every = model(store, batch.rows, batch.statements).cpu()
            for scores, own, negative in zip(every, batch.own, batch.negative, strict=True):
                losses.append(listwise_loss(scores[None], own[None], negative[None]).item())
                listed = own | negative
                firsts.append(true_ranks(scores[listed].numpy(), own[listed].numpy())[0] == 1)
        measures |= {f"Loss, {title}": np.array(losses), f"Top-1, {title}": np.array(firsts, float)}
    return measures


@fitting_command
def main(store: Store, write: bool) -> None:
    """Fit the starting gains of coatt-plus from scratch, and compare them with the shipped ones."""
    split, embedder = Folds(store).statement_split(0, SETTINGS), SentenceEmbedder(store.networks)
    click.echo(f"Fitting to the statements of {len(split.train)} ads.")
    gains = fit_gains(store, split.train, embedder)

    print_values("Gain", plus.START, gains)
    models = {
        "with no labels": Plus.untrained(store.coder, embedder),
        "as training starts": before_training(store, split.train, embedder),
    }
    print_measures(*(ranking_measures(models, values, store, split.validation) for values in (plus.START, gains)))
    if write:
        encoders = {"encoder": store.networks.encoder.name, "text encoder": store.networks.text_encoder.name}
        write_constants(plus.START_FILE, ABOUT, {**encoders, "gains": gains})
        click.echo(
            f"\nWrote {plus.START_FILE}. Answers with no model change, and saved models keep their own gains. "
            "Look at `coatt explain`: a low focus leaves the attention flat."
        )


if __name__ == "__main__":
    main()
