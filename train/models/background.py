"""What is known of a statement before it meets an ad: how well it fits ads at large, and how rare its words are."""

import numpy as np
import torch
from torch import Tensor

from ...data.codes.codebooks import TOPICS
from ...data.labels.statements import words
from ...data.shipped.weights import Shipped
from ...data.store.ads import Ads, Rows, embeddings
from ...data.text.spaces import Embedder, Pair, Vectors
from .word_rarity import WordRarity

VAGUE = ("", "other", "something", "unknown", "none", "thing", "miscellaneous", "...")
_VAGUE_WORDS = frozenset(
    "a an the of these those this it above else other others something anything nothing unknown unclear none no not "
    "sure n na misc miscellaneous thing things stuff ad ads advert advertisement "
    "i should do buy get use try product is look because".split()
)
_VAGUE_FROM = 0.9  # a cosine with the mean of VAGUE
_LEAST_SPREAD = 0.02  # a vague statement fits all ads alike, which must not pass for precision
_USUAL_MEAN, _USUAL_SPREAD = 0.034, 0.024


def is_empty(statement: str) -> bool:
    return _VAGUE_WORDS.issuperset(words(statement))


class Background:
    """For other encoders than the shipped weights', it knows only what their vocabulary tells."""

    def __init__(self, shipped: Shipped, embedder: Embedder) -> None:
        self.rarity = WordRarity(shipped, embedder)
        self.pictures = {name: torch.tensor(array) for name, array in shipped.arrays("pictures").items()}
        self.topics = TOPICS.coder(shipped, embedder) if self.pictures else None

    def usual_ads(self, ads: Ads, rows: Rows) -> Vectors:
        """For each ad, how the embeddings of its topic differ from those of all ads."""
        if not self.topics:
            return embeddings(ads, rows).map(np.zeros_like)
        chances = torch.from_numpy(self.topics.score_rows(ads, rows))
        return Pair(*((chances @ self.pictures[f"topics.{space}"]).numpy() for space in Pair._fields))

    def mean_and_spread(self, said: Tensor) -> tuple[Tensor, Tensor]:
        """Of the cosines of S x D statements with ads at large, less what is usual for a statement."""
        if not self.pictures:
            return said.new_zeros(len(said)), said.new_zeros(len(said))
        mean, axes, rest = (self.pictures[name].to(said.device) for name in ("mean", "axes", "other variance"))
        spread = ((said @ axes.T).square().sum(1) + rest).sqrt().clamp(min=_LEAST_SPREAD)
        return said @ mean - _USUAL_MEAN, spread - _USUAL_SPREAD

    def vagueness(self, said: Tensor) -> Tensor:
        """From 0 up, by how near each statement lies to those that say nothing."""
        if not self.pictures:
            return said.new_zeros(len(said))
        return (said @ self.pictures["vague"].to(said.device) - _VAGUE_FROM).clamp(min=0)
