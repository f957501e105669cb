"""Find ads in a store. Only its index is read, so the cost is one pass over two embeddings."""

import numpy as np
import torch

from ...data.store.ads import Ads
from ...data.store.reader import Store
from ...train.models.plus import Plus

_SHORTLIST = 250  # ads whose printed words are compared with the query
_LIKE_PRINTED = 0.15  # the printed text's weight beside the picture's, between two ads


def _similarities(store: Store, picture: np.ndarray, printed: np.ndarray) -> torch.Tensor:
    parts = zip(("embedding", "printed_embedding"), (picture, printed), strict=True)
    return (
        torch.stack([torch.from_numpy(store.whole(name)) @ torch.tensor(query).half() for name, query in parts])
        .float()
        .sum(0)
    )


def _best(scores: torch.Tensor, count: int) -> tuple[np.ndarray, np.ndarray]:
    found = scores.topk(min(count, len(scores)))
    return found.indices.numpy(), found.values.numpy()


@torch.no_grad()
def by_sentence(store: Store, model: Plus, query: str, top: int) -> tuple[np.ndarray, np.ndarray]:
    """The best rows and their scores."""
    scores = _similarities(store, *model.search_directions(query))
    shortlist, _ = _best(scores, max(_SHORTLIST, top))
    scores[shortlist] += model.printed_words([store.printed(row) for row in shortlist], [query])[:, 0].cpu()
    return _best(scores, top)


def by_example(store: Store, ads: Ads, row: int, top: int) -> tuple[np.ndarray, np.ndarray]:
    picture, printed = (ads.read(name, [row])[0] for name in ("embedding", "printed_embedding"))
    return _best(_similarities(store, picture, _LIKE_PRINTED * printed) / (1 + _LIKE_PRINTED * printed.any()), top)
