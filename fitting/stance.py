"""Fit the log odds that an ad is against a deed: weights for the deed, and an offset for each topic."""

from collections.abc import Sequence

import numpy as np

from coatt.data.codes.votes import topic_votes
from coatt.data.labels.negation import stance_of
from coatt.train.heads.stance import deed_evidence

from .logistic import logistic_regression
from .sections import Workshop

_PULL = 0.1


def _fit(shop: Workshop, ads: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    said = ((ad, stance_of(text)) for ad in ads for text in shop.notes.statements.get(ad, ()))
    owners, stances = zip(*((ad, stance) for ad, stance in said if stance.sign), strict=True)
    deeds = deed_evidence([stance.deed for stance in stances], shop.embedder)
    evidence = np.hstack([deeds, topic_votes(shop.notes, owners).shares])
    weights, offset = logistic_regression(evidence, np.array([stance.sign < 0 for stance in stances]), _PULL)
    return weights[: deeds.shape[1]], weights[deeds.shape[1] :] + offset


def stance(shop: Workshop) -> None:
    fitted = [_fit(shop, [*shop.ids(fifths.rows), *fifths.without_image]) for fifths in shop.fits()]
    weights, offsets = map(np.array, zip(*fitted, strict=True))
    arrays = {"weights": weights, "offsets": offsets}
    shop.write(
        "stance", "The log odds that an ad of a topic is against a deed.", arrays=arrays, encoders=["text_encoder"]
    )
