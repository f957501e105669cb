"""The shipped embeddings of the catalogue and the known brands, which spare `describe` loading SigLIP's text tower."""

from collections.abc import Sequence

import numpy as np

from ..files import checksum
from ..labels.statements import tidy
from ..text.spaces import Embedder
from .weights import Shipped

SECTION = "sentences"
_KEY_DIGITS = 15


def key_of(text: str) -> int:
    return int(checksum(tidy(text).encode())[:_KEY_DIGITS], 16)


def packed(texts: Sequence[str], embedder: Embedder) -> dict[str, np.ndarray]:
    """In eight bits: each vector less the mean of all, over a step of its own."""
    vectors = embedder.in_picture_space(texts).astype(np.float32)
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
        if not self._arrays:
            return self._embedder.in_picture_space(texts)
        rows = np.array([self._row_of.get(key_of(text), -1) for text in texts])
        vectors = self._arrays["levels"][rows] * self._arrays["steps"][rows] + self._arrays["mean"]
        if len(missing := np.flatnonzero(rows < 0)):
            vectors[missing] = self._embedder.in_picture_space([texts[at] for at in missing.tolist()])
        return vectors

    def in_text_space(self, texts: Sequence[str], keep: bool = True) -> np.ndarray:
        return self._embedder.in_text_space(texts, keep)

    def word_frequency(self, word: str) -> float:
        return self._embedder.word_frequency(word)
