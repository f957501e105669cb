"""Batches of ads with their statements, and which statement may be whose negative."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..data.labels.statements import identity
from ..data.store.reader import Store

_MOST_STATEMENTS = 10  # of one ad in one batch


class Batch(NamedTuple):
    rows: np.ndarray
    statements: list[str]
    own: Tensor  # ads x statements
    negative: Tensor


def batches(store: Store, rows: np.ndarray, size: int, rng: np.random.Generator, by_topic: bool) -> Iterator[Batch]:
    """Shuffled. `by_topic` keeps each topic's ads together, which makes their negatives hard."""
    rows = rng.permutation(rows)
    if by_topic:
        _, topic = np.unique([store.annotations.topics.get(store.ids[row], "") for row in rows], return_inverse=True)
        rows = rows[np.argsort(rng.permutation(topic.max() + 1)[topic], kind="stable")]
    parts = np.array_split(rows, -(-len(rows) // size))
    for at in rng.permutation(len(parts)):
        yield _batch(store, parts[at], rng)


def _batch(store: Store, rows: np.ndarray, rng: np.random.Generator) -> Batch:
    said = [store.annotations.statements[store.ids[row]] for row in rows]
    statements, owners, columns = [], [], []
    true_for: dict[str, list[int]] = {}
    for ad, texts in enumerate(said):
        keys = [identity(text) for text in texts]
        for key in keys:
            true_for.setdefault(key, []).append(ad)
        for at in (
            range(len(texts)) if len(texts) <= _MOST_STATEMENTS else rng.choice(len(texts), _MOST_STATEMENTS, False)
        ):
            statements.append(texts[at])
            owners.append(ad)
            columns.append(keys[at])
    true = np.zeros((len(rows), len(statements)), bool)
    for column, key in enumerate(columns):
        true[true_for[key], column] = True
    _, image = np.unique([store.image_checksums[row] for row in rows], return_inverse=True)
    true |= image[:, None] == image[owners]  # copies of one file share their statements
    return Batch(rows, statements, torch.arange(len(rows))[:, None] == torch.tensor(owners), torch.from_numpy(~true))
