"""Fit what each kind of evidence says of a symbol's place."""

from collections.abc import Sequence

import numpy as np
import torch

from coatt.data.codes.codebooks import SYMBOLS
from coatt.train.heads.grounding import SECTION, Grounder, fit_weights

from .sections import Workshop

_ABOUT = "The weights that place a symbol, and the shape of the boxes that are drawn for each."
_PRIOR_BOXES = 20  # that a symbol with few boxes borrows from all the others


def usual_shapes(shop: Workshop, ads: Sequence[str]) -> np.ndarray:
    """Symbols x 4: the linear discriminant of each symbol's boxes against all boxes."""
    drawn = [(box, name) for ad in ads for box, names in shop.notes.symbol_boxes.get(ad, ()) for name in names]
    boxes, names = map(np.array, zip(*drawn, strict=True))
    marks = names == np.array(list(SYMBOLS.prompts))[:, None]
    shifts = marks @ (boxes - boxes.mean(0)) / (marks.sum(1, keepdims=True) + _PRIOR_BOXES)
    return shifts @ np.linalg.pinv(np.cov(boxes.T))


def places(shop: Workshop) -> None:
    arrays = {"shapes": np.array([usual_shapes(shop, fifths.without_image) for fifths in shop.fits()])}
    shop.write(SECTION, _ABOUT, arrays=arrays, encoders=())
    fitted = []
    for fifths in shop.fits():
        rows = fifths.rows[[bool(shop.notes.symbols(ad)) for ad in shop.ids(fifths.rows)]]
        examples = Grounder(fifths.shipped).examples(SYMBOLS.coder(fifths.shipped, shop.embedder), shop.store, rows)
        weights = fit_weights(examples, torch.zeros(len(examples.names)))
        fitted.append(dict(zip(examples.names, weights.tolist(), strict=True)))
    shop.write(SECTION, _ABOUT, fitted, arrays, encoders=())
