"""Find ads in a store. Only its index is read, so the cost is one pass over two embeddings."""

import logging

import numpy as np
import pandas as pd
import torch

from ...data.store.ads import embeddings
from ...data.store.reader import Store
from ...data.text.spaces import Pair, Vectors
from ...train.models.first_plus import FirstPlus
from ...train.models.plus import Plus
from .ad_source import Chosen
from .resources import Resources

log = logging.getLogger(__name__)
_SHORTLIST = 250  # ads whose printed words are compared with the query
_LIKE_TEXT_WEIGHT = 0.15  # the printed text's, beside the picture's, between two ads


@torch.no_grad()
def by_sentence(resources: Resources, query: str, top: int) -> pd.DataFrame:
    store, ranker = resources.require_store(), resources.model.ranker
    if not isinstance(ranker, Plus | FirstPlus):
        log.warning("Search does not use --model %s, since only coatt-plus can search.", ranker.settings.title)
        ranker = resources.untrained.ranker
    assert isinstance(ranker, Plus | FirstPlus)
    scores = _similarities(store, ranker.search_directions(query))
    shortlist = scores.topk(min(max(_SHORTLIST, top), len(scores))).indices
    scores[shortlist] += ranker.printed_words([store.printed(row) for row in shortlist.tolist()], [query])[:, 0].cpu()
    return _best(store, scores, top)


def by_example(resources: Resources, example: Chosen, top: int) -> pd.DataFrame:
    if resources.trained:
        log.warning("Search by an example does not use --model.")
    store, (picture, text) = resources.require_store(), embeddings(*example).map(lambda rows: rows[0])
    scores = _similarities(store, Pair(picture, _LIKE_TEXT_WEIGHT * text)) / (1 + _LIKE_TEXT_WEIGHT * text.any())
    return _best(store, scores, top)


def _similarities(store: Store, query: Vectors) -> torch.Tensor:
    """In torch, since numpy has no fast products in half precision."""
    stored = Pair(store.whole("embedding"), store.whole("printed_embedding")).map(torch.from_numpy)
    directions = query.map(lambda direction: torch.tensor(direction).half())
    return (stored.picture @ directions.picture).float() + (stored.text @ directions.text).float()


def _best(store: Store, scores: torch.Tensor, count: int) -> pd.DataFrame:
    best = scores.topk(min(count, len(scores)))
    found = Chosen(store, np.asarray(best.indices))
    return pd.DataFrame({"image": found.ids, "score": best.values.numpy(), "printed_text": found.printed_on_one_line()})
