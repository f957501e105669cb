"""How rare a word is in statements about ads."""

import math

from ...data.shipped.weights import Shipped
from ...data.text.spaces import Embedder

_PRIOR_ADS = 200  # what the text encoder's word frequencies are worth


class WordRarity:
    def __init__(self, shipped: Shipped, embedder: Embedder) -> None:
        self._embedder, self._ads, self._counts = embedder, 0, {}
        if counts := shipped.arrays("words"):
            self._ads = int(counts["ads"][0])
            self._counts = dict(zip(counts["words"].tobytes().decode().split(), counts["counts"].tolist(), strict=True))

    def __call__(self, word: str) -> float:
        expected = self._counts.get(word, 0) + _PRIOR_ADS * self._embedder.word_frequency(word)
        return math.log((self._ads + _PRIOR_ADS) / (expected + bool(self._ads))) / 8
