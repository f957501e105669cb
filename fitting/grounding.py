"""Fit the usual box and grounding's starting weights on the first fold's training ads.

python -m fitting.grounding --feats feats.h5 [--write]
"""

from typing import NamedTuple

import click
import numpy as np
import torch

from coatt.data.errors import CoattError
from coatt.data.store.reader import Store
from coatt.train.folds import Folds
from coatt.train.heads import grounding
from coatt.train.heads.grounding import EVIDENCE, annotated_evidence, drawn_boxes, fit_weights

from .command import fitting_command
from .comparison import Measures, print_measures, print_values
from .constant_files import write_constants
from .covering import fit_windows

ABOUT = "What ties a symbol to a region before training. Refit with python -m fitting.grounding."


class Constants(NamedTuple):
    usual_box: list[float]
    weights: dict[str, float]  # by the kind of evidence, in its order

    def listed(self) -> dict[str, object]:
        return {"usual box": self.usual_box, **self.weights}


def shipped() -> Constants:
    return Constants(list(grounding.USUAL_BOX), dict(zip(EVIDENCE, grounding.START_WEIGHTS, strict=True)))


def ads_with_symbols(store: Store) -> tuple[np.ndarray, np.ndarray]:
    """The first fold's training and validation ads on which one of the store's symbols was drawn."""
    training, validation = (
        np.array([row for row in rows if any(drawn_boxes(store.coder, store, row))], int)
        for rows in Folds(store).split(0)[:2]
    )
    if not len(training) or not len(validation):
        raise CoattError(f"Too few ads in {store.name} have symbol boxes. Extract them with Pitt's Symbols.json.")
    return training, validation


def fit_constants(store: Store, rows: np.ndarray) -> Constants:
    """The usual box is the one window that covers most drawn boxes. The weights start at zero, and keep two places."""
    drawn = torch.cat([boxes for row in rows for _, boxes in drawn_boxes(store.coder, store, row)])
    usual_box = [percent / 100 for percent in fit_windows(drawn, count=1, always_used=1)[0].tolist()]
    evidence, hits = annotated_evidence(store.coder, store, rows, usual_box)
    weights = fit_weights(evidence, hits, torch.zeros(len(EVIDENCE))).tolist()
    return Constants(usual_box, {name: round(weight, 2) for name, weight in zip(EVIDENCE, weights, strict=True)})


def placement(constants: Constants, store: Store, rows: np.ndarray) -> Measures:
    weights, shares = torch.tensor(list(constants.weights.values())), []
    for ad in rows[:, None]:
        evidence, hits = annotated_evidence(store.coder, store, ad, constants.usual_box)
        tied = (evidence @ weights).argmax(1, keepdim=True)
        shares.append(hits.gather(1, tied).numpy().mean())
    return {"Share of an ad's symbols whose region hits a drawn box": np.array(shares)}


@fitting_command
def main(store: Store, write: bool) -> None:
    """Fit grounding's usual box and starting weights from scratch, and compare them with the shipped ones."""
    training, validation = ads_with_symbols(store)
    click.echo(f"Fitting to the symbol boxes of {len(training)} ads.")
    refitted = fit_constants(store, training)

    print_values("Constant", shipped().listed(), refitted.listed())
    print_measures(placement(shipped(), store, validation), placement(refitted, store, validation))
    if write:
        encoder, detector = store.networks.encoder, store.networks.detector
        networks = {"encoder": encoder.name, "detector": detector.name if detector else None}
        values = {"usual box": refitted.usual_box, "weights": refitted.weights}
        write_constants(grounding.START_FILE, ABOUT, {**networks, **values})
        click.echo(f"\nWrote {grounding.START_FILE}. Saved models keep their own box and weights.")


if __name__ == "__main__":
    main()
