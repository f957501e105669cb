"""The coder: how likely each ad is to carry each code, from the ad's two embeddings alone.

The codes' descriptions give the starting point, and coded ads move it. SigLIP's own probabilities
are near zero for every code. So a code's similarity to an ad is measured in deviations above that
ad's similarities to a fixed set of reference codes. A probability then depends on no other ad.

N ads, K codes, D values in a space, F fits.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..halves import widened
from ..named_arrays import with_prefix, without_prefix
from ..shipped.fits import Fits
from ..store.ads import Ads, Rows, embeddings
from ..text.spaces import Embedder, Pair, Vectors, group_means, products, unit
from .plain_pictures import are_blank

_TEXT_WEIGHT = 0.07  # of the printed text, beside the picture
ZERO_SHOT_MIDPOINT, ZERO_SHOT_SLOPE = 1.5, 2.0  # a zero-shot score of 0.5 is 1.5 deviations above the ad's mean
# A probability is that of annotators naming the code, and they name only some of those that fit.
LISTED_FROM = 0.3
_ADS_AT_ONCE = 4096
Prompts = Sequence[Sequence[str]]  # for each code, the sentences whose mean embedding stands for it


class Weights(NamedTuple):
    """A code's log odds are its slope times its deviation, plus a linear term, plus its offset."""

    slopes: np.ndarray  # F x K
    picture: np.ndarray  # F x K x D
    text: np.ndarray  # F x K x D
    offsets: np.ndarray  # F x K

    @classmethod
    def of(cls, directions: Vectors, slopes: np.ndarray | float = 0, offsets: np.ndarray | float = 0) -> "Weights":
        """With no linear term. Slopes and offsets are K, F x 1 or F x K."""
        slopes, offsets, _ = np.broadcast_arrays(slopes, offsets, np.zeros((1, len(directions.picture))))
        linear = directions.map(lambda rows: np.zeros((len(slopes), *rows.shape), np.float32))
        return cls(slopes.astype(np.float32), *linear, offsets.astype(np.float32))

    def log_odds(self, ads: Vectors, deviations: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """N x K, given each ad's N x F shares of the fits."""
        found = np.empty_like(deviations)
        shares = shares if len(self.slopes) > 1 else shares.sum(1)[:, None]
        are_alike = (shares == shares[:1]).all()  # as they are outside the Pitt ads; it spares a slow sort
        mixtures, mixture_of = np.unique(shares[:1] if are_alike else shares, axis=0, return_inverse=True)
        for at, mixture in enumerate(mixtures):
            rows = mixture_of == at if len(mixtures) > 1 else slice(None)
            slopes, picture, text, offsets = (np.tensordot(mixture, by_fit, 1) for by_fit in self)
            found[rows] = slopes * deviations[rows] + ads.picture[rows] @ picture.T + ads.text[rows] @ text.T + offsets
        return found


class Usual(NamedTuple):
    """How similar each ad is to the reference codes. N x 1 each."""

    mean: np.ndarray
    spread: np.ndarray

    def deviations(self, similarities: np.ndarray) -> np.ndarray:
        return (similarities - self.mean) / self.spread


@dataclass(frozen=True)
class Coder:
    """With no `weights` it gives zero-shot scores, which order an ad's codes but are not probabilities."""

    names: Sequence[str]
    directions: Vectors  # K x D
    reference: Vectors  # the directions of the reference codes
    weights: Weights | None = None
    fits: Fits = field(default_factory=Fits)
    one_choice: bool = False  # an ad has exactly one of the codes
    blank: np.ndarray | None = None  # D; given it, a blank picture has no code
    spread: float | None = None  # one deviation for all ads, in place of each ad's own

    @classmethod
    def from_prompts(cls, names: Sequence[str], own: Prompts, reference: Prompts, embedder: Embedder) -> "Coder":
        return cls.from_means(names, prompt_means(own, embedder), prompt_means(reference, embedder))

    @classmethod
    def from_means(
        cls,
        names: Sequence[str],
        own: Vectors,
        reference: Vectors,
        centre: Vectors | None = None,
        text_weight: float = _TEXT_WEIGHT,
    ) -> "Coder":
        """Each code is its prompts' mean less a centre, by default the reference's: uncentred, all point one way."""

        def centred(means: Vectors, around: Vectors) -> Vectors:
            return Pair(unit(means.picture - around.picture), text_weight * unit(means.text - around.text))

        usual = reference.map(lambda rows: rows.mean(0))
        return cls(names, centred(own, centre or usual), centred(reference, usual))

    @property
    def zero_shot(self) -> "Coder":
        return Coder(self.names, self.directions, self.reference)

    def usual(self, ads: Vectors) -> Usual:
        found = products(ads, self.reference)
        mean = found.mean(1)[:, None]
        return Usual(mean, np.full_like(mean, self.spread) if self.spread else found.std(1)[:, None] + 1e-9)

    def deviations(self, ads: Vectors) -> np.ndarray:
        return self.usual(ads).deviations(products(ads, self.directions))

    def zero_shot_scores(self, ads: Vectors) -> np.ndarray:
        """N x K, from 0 to 1."""
        return sigmoid(ZERO_SHOT_SLOPE * (self.deviations(in_float32(ads)) - ZERO_SHOT_MIDPOINT))

    def probabilities(self, log_odds: np.ndarray) -> np.ndarray:
        if not self.one_choice:
            return sigmoid(log_odds)
        odds = np.exp(log_odds - log_odds.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)

    def score_rows(self, ads: Ads, rows: Rows) -> np.ndarray:
        """N x K, from 0 to 1, for any number of ads in bounded memory."""
        return np.vstack([np.zeros((0, len(self.names)), np.float32), *self._in_chunks(ads, rows)])

    def _in_chunks(self, ads: Ads, every: Rows) -> Iterator[np.ndarray]:
        for rows, vectors in embeddings_in_chunks(ads, every):
            if not self.weights:
                yield self.zero_shot_scores(vectors)
                continue
            found = self.probabilities(
                self.weights.log_odds(vectors, self.deviations(vectors), self.fits.shares(ads, rows))
            )
            yield found if self.blank is None else found * ~are_blank(ads, rows, vectors.picture, self.blank)[:, None]

    def arrays(self) -> dict[str, np.ndarray]:
        """For saving, with its names and its fits kept apart."""
        arrays = with_prefix("directions", self.directions._asdict()) | with_prefix(
            "reference", self.reference._asdict()
        )
        arrays |= with_prefix("weights", self.weights._asdict() if self.weights else {})
        return arrays | ({} if self.blank is None else {"blank": self.blank})

    @classmethod
    def from_arrays(cls, names: Sequence[str], arrays: Mapping[str, np.ndarray], fits: Fits) -> "Coder":
        directions, reference, weights = (
            without_prefix(name, arrays) for name in ("directions", "reference", "weights")
        )
        coder = cls(names, Pair(**directions), Pair(**reference or directions), blank=arrays.get("blank"))
        return replace(coder, weights=Weights(**weights), fits=fits) if weights else coder


def embeddings_in_chunks(ads: Ads, every: Rows) -> Iterator[tuple[Rows, Vectors]]:
    for start in range(0, len(every), _ADS_AT_ONCE):
        rows = every[start : start + _ADS_AT_ONCE]
        yield rows, in_float32(embeddings(ads, rows))


def probable_codes(names: Sequence[str], probabilities: np.ndarray) -> list[list[str]]:
    """For each ad, the likeliest first."""
    return [
        [names[at] for at in np.argsort(-row, kind="stable")[: (row >= LISTED_FROM).sum()]] for row in probabilities
    ]


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return (0.5 + 0.5 * np.tanh(log_odds / 2)).astype(np.float32)


def in_float32(vectors: Vectors) -> Vectors:
    return vectors.map(widened)


def prompt_means(prompts: Prompts, embedder: Embedder) -> Vectors:
    return Pair(group_means(prompts, embedder.in_picture_space), group_means(prompts, embedder.in_text_space))
