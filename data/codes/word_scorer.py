"""Score one new word after another as a symbol, for all the ads of a store. N ads."""

import numpy as np

from ..shipped.sentences import ShippedFirst
from ..shipped.weights import Shipped
from ..store.ads import IndexedAds, similarities
from ..text.spaces import Embedder
from .codebooks import calibrated, symbol_means
from .coder import Coder, Usual, embeddings_in_chunks, sigmoid
from .plain_pictures import are_blank
from .symbols import DEFAULT_SYMBOLS, Symbol


class WordScorer:
    """It gives what the word's own coder would, but finds only once what is the same for every word."""

    def __init__(self, ads: IndexedAds, shipped: Shipped, embedder: Embedder) -> None:
        self._ads, self._embedder = ads, ShippedFirst(shipped, embedder)
        self._reference = symbol_means(DEFAULT_SYMBOLS, self._embedder)
        any_word = calibrated(
            Coder.from_means([""], self._reference.map(lambda rows: rows[:1]), self._reference), shipped
        )
        assert any_word.weights and any_word.blank is not None
        every, usual, blank = np.arange(len(ads.ids)), [], []
        for rows, vectors in embeddings_in_chunks(ads, every):
            usual.append(any_word.usual(vectors))
            blank.append(are_blank(ads, rows, vectors.picture, any_word.blank))
        self._usual, self._is_blank = Usual(*np.concatenate(usual, axis=1)), np.concatenate(blank)
        shares = any_word.fits.shares(ads, every)
        self._slopes, self._offsets = shares @ any_word.weights.slopes, shares @ any_word.weights.offsets

    def __call__(self, symbol: Symbol) -> np.ndarray:
        """N probabilities."""
        coder = Coder.from_means([symbol.name], symbol_means([symbol], self._embedder), self._reference)
        found = similarities(self._ads, coder.directions.map(lambda rows: rows[0]))
        return sigmoid(self._slopes * self._usual.deviations(found[:, None]) + self._offsets)[:, 0] * ~self._is_blank
