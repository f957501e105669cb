"""The two spaces in which ads and sentences are compared.

The picture space is SigLIP's. An ad's `embedding` and `region_embeddings` lie in it, and its text
tower puts sentences there. The text space is MiniLM's. An ad's `printed_embedding` lies in it.
"""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

Item = TypeVar("Item")
Other = TypeVar("Other")


class Pair(NamedTuple, Generic[Item]):
    """The same things, once in each space."""

    picture: Item
    text: Item

    def map(self, change: Callable[[Item], Other]) -> "Pair[Other]":
        return Pair(change(self.picture), change(self.text))


Vectors = Pair[np.ndarray]


class Embedder(Protocol):
    """Pretrained sentence embeddings, which `extract` supplies to those who load no network."""

    def in_picture_space(self, texts: Sequence[str]) -> np.ndarray: ...
    def in_text_space(self, texts: Sequence[str], keep: bool = True) -> np.ndarray:
        """Without `keep`, for texts that will hardly come again, no cache is read or written."""

    def word_frequency(self, word: str) -> float: ...


def embed(embedder: Embedder, texts: Sequence[str]) -> Vectors:
    return Pair(embedder.in_picture_space(texts), embedder.in_text_space(texts))


def group_means(groups: Sequence[Sequence[str]], in_space: Callable[[Sequence[str]], np.ndarray]) -> np.ndarray:
    """Each group's mean embedding, with length 1."""
    starts = np.cumsum([0, *map(len, groups[:-1])])
    return unit(np.add.reduceat(in_space([text for group in groups for text in group]).astype(np.float32), starts))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def products(first: Vectors, second: Vectors) -> np.ndarray:
    """Each row of `first` with each of `second`, summed over both spaces."""
    return first.picture @ second.picture.T + first.text @ second.text.T


def joined(vectors: Vectors) -> np.ndarray:
    """Side by side, as files and regressions take them."""
    return np.concatenate(vectors, axis=-1)


def parted(vectors: np.ndarray, picture_size: int) -> Vectors:
    """The inverse of `joined`."""
    return Pair(vectors[..., :picture_size], vectors[..., picture_size:])
