"""Zero-shot symbol scores, from an ad's embeddings alone.

SigLIP's own probabilities are near zero for every symbol. So a symbol's similarity to an ad is
measured against that ad's similarities to the 53 standard symbols. The score then depends neither
on other ads nor on which other symbols were asked for.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

_PRINTED_WEIGHT = 0.07  # of the printed text, beside the picture
_MIDPOINT, _SLOPE = 1.5, 2.0  # a score of 0.5 is 1.5 deviations above the ad's mean


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def deviations(ads: Any, directions: Any, reference: Any) -> Any:
    """Ads x symbols: standard deviations above the ad's mean similarity to the standard symbols.

    Takes arrays or tensors. A training step must pass tensors, or numpy's threads stall torch's.
    """
    usual = ads @ reference.T
    centre = usual.mean(1)[:, None]
    return (ads @ directions.T - centre) / (((usual - centre) ** 2).mean(1)[:, None] ** 0.5 + 1e-9)


def symbol_score(deviations: np.ndarray) -> np.ndarray:
    """From 0 to 1."""
    return (0.5 + 0.5 * np.tanh(_SLOPE / 2 * (deviations - _MIDPOINT))).astype(np.float32)


class SymbolSpace(NamedTuple):
    """Each row is a direction among `embedding`s, followed by one among `printed_embedding`s."""

    names: Sequence[str]
    directions: np.ndarray
    reference: np.ndarray  # the 53 standard symbols
    picture_size: int  # the length of the first part

    @classmethod
    def from_prompts(
        cls, names: Sequence[str], own: Sequence[np.ndarray], standard: Sequence[np.ndarray]
    ) -> "SymbolSpace":
        """`own` and `standard` hold the symbols' mean prompt embeddings, once for each encoder.

        Uncentred, these all point nearly the same way.
        """

        def centred(embeddings: Sequence[np.ndarray]) -> np.ndarray:
            picture, text = (unit(rows - base.mean(0)) for rows, base in zip(embeddings, standard, strict=True))
            return np.concatenate([picture, _PRINTED_WEIGHT * text], axis=1, dtype=np.float32)

        return cls(names, centred(own), centred(standard), own[0].shape[1])

    def scores(self, embedding: np.ndarray, printed_embedding: np.ndarray) -> np.ndarray:
        ads = np.concatenate([embedding, printed_embedding], axis=1, dtype=np.float32)
        return symbol_score(deviations(ads, self.directions, self.reference))
