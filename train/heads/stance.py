"""Whether an ad is for a deed or against it.

That rests on the deed and on the ad's topic. An ad for animal rights is against wearing fur but for
adopting a dog, and an ad for clothes is hardly against anything.

B ads, S statements, T topics, F fits, E values in a deed's evidence.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...data.codes.codebooks import TOPICS
from ...data.codes.coder import sigmoid
from ...data.labels.negation import Stance, forbidden_in, gist
from ...data.shipped.weights import Shipped
from ...data.store.ads import Ads, Rows
from ...data.text.spaces import Embedder

# Denials are rare, so one need not be likely to tell for an ad. From this chance on, it beats its opposite.
_EVEN_AT = 0.065
_LEAST_CHANCE = 0.002
_IN_SO_MANY_WORDS = 9.0  # the log odds where the ad prints "Don't" before the very deed
# Cigarette brands share a topic with the campaigns against them, and are told from those by these prompts.
_SMOKING = list(TOPICS.prompts).index("smoking_alcohol_abuse")
_FOR_SMOKING = (
    "a vintage cigarette advertisement",
    "an ad for a brand of cigarettes",
    "a tobacco company ad that makes smoking look good",
)
_AGAINST_SMOKING = (
    "an anti-smoking campaign poster",
    "a warning that smoking kills",
    "a public service ad against alcohol and drugs",
)
_FOR_SMOKING_FROM, _SOFTNESS = 0.012, 0.003


def tobacco_direction(embedder: Embedder) -> np.ndarray:
    selling, warning = (embedder.in_picture_space(texts) for texts in (_FOR_SMOKING, _AGAINST_SMOKING))
    return selling.mean(0, dtype=np.float32) - warning.mean(0, dtype=np.float32)


def causes(topic_chances: np.ndarray, pictures: np.ndarray, shipped: Shipped) -> np.ndarray:
    """B x T: the chances of the topics, less that of being a cigarette brand's ad."""
    chances = topic_chances.copy()
    if (direction := shipped.arrays("plain").get("tobacco")) is not None:
        chances[:, _SMOKING] *= sigmoid((_FOR_SMOKING_FROM - np.einsum("bd,d->b", pictures, direction)) / _SOFTNESS)
    return chances


def deed_evidence(deeds: Sequence[str], embedder: Embedder) -> np.ndarray:
    """S x E: the meaning of each deed, and of its verb."""
    verbs = [deed.partition(" ")[0] for deed in deeds]
    return np.hstack([embedder.in_text_space(deeds), embedder.in_text_space(verbs) / 2]).astype(np.float32)


class Deeds(NamedTuple):
    opposed: Tensor  # FT x S: the chance that an ad of each fit and topic is against each
    signs: Tensor  # S
    by_gist: dict[tuple[str, ...], list[int]]  # the places of the statements

    def agreement(self, mixtures: Tensor, printed: Sequence[str]) -> Tensor:
        """B x S, from 0 down: the log chance that each ad takes each statement's side, were denials not rare."""
        log_odds = (mixtures @ self.opposed).logit(_LEAST_CHANCE) - math.log(_EVEN_AT / (1 - _EVEN_AT))
        for row, text in enumerate(printed):
            for forbidden in forbidden_in(text) & self.by_gist.keys():
                log_odds[row, self.by_gist[forbidden]] = _IN_SO_MANY_WORDS
        return F.logsigmoid(-self.signs * log_odds) * self.signs.abs()


class StanceJudge:
    """The shipped weights must belong to the text encoder."""

    def __init__(self, shipped: Shipped, embedder: Embedder) -> None:
        self.shipped, self.embedder, self.topics = shipped, embedder, TOPICS.coder(shipped, embedder)
        self.weights, self.offsets = (torch.tensor(shipped.arrays("stance")[name]) for name in ("weights", "offsets"))

    def mixtures(self, ads: Ads, rows: Rows) -> np.ndarray:
        """B x FT: each ad's share of each fit and topic."""
        # A warning often dresses up as the ad that it attacks, so the less likely topics get more of a say.
        flattened = np.sqrt(self.topics.score_rows(ads, rows))
        flattened /= flattened.sum(1, keepdims=True).clip(min=1e-9)
        chances = causes(flattened, ads.read("embedding", rows), self.shipped)
        return (self.shipped.fits.shares(ads, rows)[:, :, None] * chances[:, None]).reshape(len(rows), -1)

    def deeds(self, stances: Sequence[Stance], device: torch.device) -> Deeds:
        evidence = torch.from_numpy(deed_evidence([stance.deed for stance in stances], self.embedder))
        opposed = ((self.weights @ evidence.T)[:, None] + self.offsets[:, :, None]).sigmoid().flatten(0, 1)
        by_gist: dict[tuple[str, ...], list[int]] = {}
        for at, stance in enumerate(stances):
            by_gist.setdefault(gist(stance.deed), []).append(at)
        return Deeds(opposed.to(device), torch.tensor([stance.sign for stance in stances], device=device), by_gist)
