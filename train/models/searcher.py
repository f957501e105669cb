"""How coatt-plus weighs an ad's embeddings and printed words in a search. It needs no torch, so it starts quickly."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ...data.shipped.weights import Shipped
from ...data.text.spaces import Embedder, Pair, Vectors
from .word_rarity import WordRarity


class Searcher(NamedTuple):
    directions: Callable[[Vectors], Vectors]  # from a query, what to multiply an ad's two embeddings by
    gain_of_words: float
    rarity: Callable[[str], float]

    @classmethod
    def of(cls, gains: Mapping[str, float], rarity: Callable[[str], float]) -> "Searcher":
        """The whole ad stands in for its regions."""
        whole, regions, meaning, words = (
            gains[cue] + gains[f"{cue}, reason"] for cue in ("whole ad", "regions", "printed meaning", "printed words")
        )
        return cls(lambda query: Pair((whole + regions) * query.picture, meaning * query.text), words, rarity)

    @classmethod
    def untrained(cls, shipped: Shipped, embedder: Embedder) -> "Searcher":
        gains = {name: float(shipped.fits.usual @ by_fit) for name, by_fit in shipped.numbers("gains").items()}
        return cls.of(gains, WordRarity(shipped, embedder))
