"""Fit the gains of coatt-plus: how much each of its terms counts before training.

An ad's statements stand against those of the other ads in its batch, which keeps each topic together,
and against copies of themselves with other ads' reasons. Ads with no image give no negatives, since
evaluation draws its own from them.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from coatt.data.codes.codebooks import SYMBOLS
from coatt.data.labels.annotations import Annotations
from coatt.data.labels.candidates import NegativePool
from coatt.data.labels.splits import FOLDS
from coatt.train.batches import batches
from coatt.train.models.losses import listwise_loss
from coatt.train.models.plus import Plus

from .sections import Workshop

_BATCH_ADS = 48
_SWAP_WEIGHT = 1.0
_PULL = 0.5  # in ads, on gains that are counted in their terms' standard deviations


class Lists(NamedTuple):
    terms: Tensor  # ads x statements x terms
    own: Tensor
    negative: Tensor


def _stacked(ranker: Plus, shop: Workshop, rows: np.ndarray, statements: list[str]) -> tuple[list[str], Tensor]:
    terms = ranker.terms(ranker.see(shop.store, rows), statements)
    return list(terms), torch.stack(torch.broadcast_tensors(*terms.values()), dim=2).cpu()


def _swapped_reasons(shop: Workshop) -> dict[int, list[str]]:
    """By row, the true one first. Reasons come from the ad's own fifth, so every fit can use the same lists."""
    lists: dict[int, list[str]] = {}
    for fifth in range(FOLDS):
        ads = [ad for ad in shop.ids(np.flatnonzero(shop.left_out_by == fifth)) if ad in shop.notes.statements]
        pool = NegativePool(Annotations({ad: shop.notes.statements[ad] for ad in ads}, shop.notes.topics), set())
        lists |= {shop.store.row_of[ad]: found.statements for ad in ads if (found := pool.swap_reasons(ad, seed=0))}
    return lists


def fit_gains(ranked: list[Lists], swapped: Tensor) -> Tensor:
    spread = torch.cat([lists.terms.flatten(0, 1) for lists in ranked]).std(0).clamp(min=1e-6)
    scaled, ads = torch.zeros(len(spread), requires_grad=True), sum(len(lists.own) for lists in ranked)
    optimiser = torch.optim.LBFGS([scaled], max_iter=150, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        gains = scaled / spread
        total = _PULL * scaled.square().sum() - _SWAP_WEIGHT * (swapped @ gains).log_softmax(1)[:, 0].sum()
        total = total + sum(len(own) * listwise_loss(terms @ gains, own, negative) for terms, own, negative in ranked)
        (total / ads).backward()
        return total / ads

    optimiser.step(loss)
    return scaled.detach() / spread


def gains(shop: Workshop) -> None:
    swaps, fitted = _swapped_reasons(shop), []
    shop.embedder.in_picture_space([text for listed in swaps.values() for text in listed])  # in full batches
    for fifths in shop.fits():
        ranker = Plus.untrained(SYMBOLS.coder(fifths.shipped, shop.embedder).zero_shot, fifths.shipped, shop.embedder)
        rows, ranked = fifths.rows[[ad in shop.notes.statements for ad in shop.ids(fifths.rows)]], []
        for batch in batches(shop.store, rows, _BATCH_ADS, np.random.default_rng(0), by_topic=True):
            names, terms = _stacked(ranker, shop, batch.rows, batch.statements)
            ranked.append(Lists(terms, batch.own, batch.negative))
        swapped = torch.cat([_stacked(ranker, shop, row[None], swaps[row])[1] for row in rows if row in swaps])
        fitted.append(dict(zip(names, fit_gains(ranked, swapped).tolist(), strict=True)))
    shop.write("gains", "How much each term of coatt-plus counts before training.", fitted)
