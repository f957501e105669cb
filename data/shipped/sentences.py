"""The shipped embeddings of the catalogue, the known brands and the symbols.

They spare `describe` and a first extraction loading SigLIP's text tower.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ..files import checksum
from ..labels.statements import tidy
from ..text.spaces import Embedder, Item, group_means
from .weights import Shipped

SECTION = "sentences"
_KEY_DIGITS = 15


def key_of(text: str) -> int:
    return int(checksum(tidy(text).encode())[:_KEY_DIGITS], 16)


def _as_one_text(group: Sequence[str]) -> str:
    return " | ".join(["the mean of", *group])


def packed(texts: Sequence[str], groups: Sequence[Sequence[str]], embedder: Embedder) -> dict[str, np.ndarray]:
    """In eight bits: each vector less the mean of all, over a step of its own. Of a group, only its mean is kept."""
    vectors = np.vstack([embedder.in_picture_space(texts), group_means(groups, embedder.in_picture_space)])
    texts = [*texts, *map(_as_one_text, groups)]
    mean = vectors.mean(0).astype(np.float16)
    steps = (np.abs(vectors - mean).max(1, keepdims=True) / 126).astype(np.float16)
    levels = ((vectors - mean) / steps).round().astype(np.int8)
    return {"keys": np.array(list(map(key_of, texts)), np.int64), "mean": mean, "steps": steps, "levels": levels}


class ShippedFirst:
    """An embedder that asks another only for what does not ship."""

    def __init__(self, shipped: Shipped, embedder: Embedder) -> None:
        self._arrays, self._embedder = shipped.arrays(SECTION), embedder
        self._row_of = {key: row for row, key in enumerate(self._arrays["keys"].tolist())} if self._arrays else {}

    def in_picture_space(self, texts: Sequence[str]) -> np.ndarray:
        return self._look_up(texts, texts, self._embedder.in_picture_space)

    def means_in_picture_space(self, groups: Sequence[Sequence[str]]) -> np.ndarray:
        def compute(missing: Sequence[Sequence[str]]) -> np.ndarray:
            return group_means(missing, self._embedder.in_picture_space)

        return self._look_up(list(map(_as_one_text, groups)), groups, compute)

    def _look_up(
        self, names: Sequence[str], items: Sequence[Item], compute: Callable[[Sequence[Item]], np.ndarray]
    ) -> np.ndarray:
        if not self._arrays:
            return compute(items)
        rows = np.array([self._row_of.get(key_of(name), -1) for name in names])
        vectors = self._arrays["levels"][rows] * self._arrays["steps"][rows] + self._arrays["mean"]
        if len(missing := np.flatnonzero(rows < 0)):
            vectors[missing] = compute([items[at] for at in missing.tolist()])
        return vectors

    def in_text_space(self, texts: Sequence[str], keep: bool = True) -> np.ndarray:
        return self._embedder.in_text_space(texts, keep)

    def word_frequency(self, word: str) -> float:
        return self._embedder.word_frequency(word)
