"""Ads as models see them, whether they lie in a store or were extracted a moment ago."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ..halves import widened
from ..text.spaces import Pair, Vectors
from .parts import Record

_ADS_IN_CACHE = 288
Rows = Sequence[int] | np.ndarray


class Ads(Protocol):
    ids: list[str]

    def __contains__(self, name: str) -> bool:
        """Whether they have a dataset. A store of older recipes lacks some."""

    def read(self, name: str, rows: Rows) -> np.ndarray:
        """A new array with the given rows of a dataset."""

    def printed(self, row: int) -> str:
        """The ad's printed text, with a line break between lines."""


class IndexedAds(Ads, Protocol):
    def whole(self, name: str) -> np.ndarray:
        """One of the small datasets, for all the ads."""


def embeddings(ads: Ads, rows: Rows) -> Vectors:
    """Of the whole ads."""
    return Pair(ads.read("embedding", rows), ads.read("printed_embedding", rows))


def similarities(ads: IndexedAds, query: Vectors) -> np.ndarray:
    """Every ad's product with one vector in each space, summed."""
    scores = np.zeros(len(ads.ids), np.float32)
    for stored, direction in zip(
        (ads.whole("embedding"), ads.whole("printed_embedding")), query.map(widened), strict=True
    ):
        for start in range(0, len(scores), _ADS_IN_CACHE):
            scores[start : start + _ADS_IN_CACHE] += widened(stored[start : start + _ADS_IN_CACHE]) @ direction
    return scores


class LooseAds:
    """A few ads in memory."""

    def __init__(self, ids: Sequence[str], records: Sequence[Record]) -> None:
        self.ids = list(ids)
        self.records = records

    def __contains__(self, name: str) -> bool:
        return all(name in record for record in self.records)

    def read(self, name: str, rows: Rows) -> np.ndarray:
        return np.stack([self.records[row][name] for row in rows])

    def whole(self, name: str) -> np.ndarray:
        return self.read(name, range(len(self.records)))

    def printed(self, row: int) -> str:
        return str(self.records[row]["printed_text"].item().decode())
