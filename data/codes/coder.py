"""The coder: how strongly each ad carries each code, from the ad's two embeddings alone.

The codes' descriptions give the starting point, and coded ads may move it. SigLIP's own
probabilities are near zero for every code. So a code's similarity to an ad is measured against that
ad's similarities to the 53 standard symbols. A score then depends neither on other ads nor on which
other codes were asked for.

N ads, K codes, D values in a space.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..store.ads import Ads, Rows, embeddings
from ..text.spaces import Embedder, Pair, Vectors, embed, products, unit
from .symbols import DEFAULT_SYMBOLS, Symbol, prompts

_TEXT_WEIGHT = 0.07  # of the printed text, beside the picture
_MIDPOINT, _SLOPE = 1.5, 2.0  # a score of 0.5 is 1.5 deviations above the ad's mean
_ADS_AT_ONCE = 4096


@dataclass(frozen=True)
class Correction:
    """What was learned from coded ads: a linear term, in deviations."""

    weights: Vectors  # K x D
    offsets: np.ndarray  # K


@dataclass(frozen=True)
class Coder:
    names: Sequence[str]
    directions: Vectors  # K x D
    reference: Vectors  # 53 x D, the directions of the standard symbols
    correction: Correction | None = None

    @classmethod
    def from_descriptions(cls, codes: Sequence[Symbol], embedder: Embedder) -> "Coder":
        """Each code is its prompts' mean, less that of the standard symbols: uncentred, all point nearly one way."""
        own, standard = _prompt_means(codes, embedder), _prompt_means(DEFAULT_SYMBOLS, embedder)
        centre = standard.map(lambda rows: rows.mean(0))

        def centred(means: Vectors) -> Vectors:
            return Pair(unit(means.picture - centre.picture), _TEXT_WEIGHT * unit(means.text - centre.text))

        return cls([code.name for code in codes], centred(own), centred(standard))

    @property
    def zero_shot(self) -> "Coder":
        return replace(self, correction=None)

    def scores(self, ads: Vectors) -> np.ndarray:
        """N x K, from 0 to 1."""
        ads = ads.map(lambda rows: rows.astype(np.float32, copy=False))
        usual = products(ads, self.reference)
        deviations = (products(ads, self.directions) - usual.mean(1)[:, None]) / (usual.std(1)[:, None] + 1e-9)
        if self.correction:
            deviations += products(ads, self.correction.weights) + self.correction.offsets
        return (0.5 + 0.5 * np.tanh(_SLOPE / 2 * (deviations - _MIDPOINT))).astype(np.float32)

    def score_rows(self, ads: Ads, rows: Rows) -> np.ndarray:
        """The same for any number of ads, in bounded memory."""
        starts = range(0, max(len(rows), 1), _ADS_AT_ONCE)
        return np.vstack([self.scores(embeddings(ads, rows[start : start + _ADS_AT_ONCE])) for start in starts])

    def arrays(self) -> dict[str, np.ndarray]:
        """For saving."""
        pairs = {"directions": self.directions, "reference": self.reference}
        pairs |= {"weights": self.correction.weights} if self.correction else {}
        arrays = {f"{name}.{space}": rows for name, pair in pairs.items() for space, rows in pair._asdict().items()}
        return arrays | ({"offsets": self.correction.offsets} if self.correction else {})

    @classmethod
    def from_arrays(cls, names: Sequence[str], arrays: Mapping[str, np.ndarray]) -> "Coder":
        def pair(name: str) -> Vectors:
            return Pair(arrays[f"{name}.picture"], arrays[f"{name}.text"])

        correction = Correction(pair("weights"), arrays["offsets"]) if "offsets" in arrays else None
        return cls(names, pair("directions"), pair("reference"), correction)


def _prompt_means(codes: Sequence[Symbol], embedder: Embedder) -> Vectors:
    groups = list(map(prompts, codes))
    starts = np.cumsum([0, *map(len, groups[:-1])])
    vectors = embed(embedder, [text for group in groups for text in group])
    return vectors.map(lambda rows: unit(np.add.reduceat(rows.astype(np.float32), starts)))
