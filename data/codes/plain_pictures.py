"""Tell blank pictures and plain photos from ads. docs/describe.md says how the thresholds were set."""

import re

import numpy as np

from ..halves import widened
from ..pictures.lookalikes import is_flat
from ..store.ads import Ads, Rows
from ..text.spaces import Embedder

_BLANK = ("a blank image", "a plain solid colour background", "an empty page", "a texture of random noise")
_AD = ("an advertisement", "a print ad with a logo and a slogan", "a poster for a campaign", "a banner ad for a brand")
_PHOTO = ("a photo", "a snapshot", "a stock photo", "a wallpaper", "a photograph with no text")
_LETTERS = re.compile(r"[^\W\d_]+")
_LEAST_LETTERS = 4  # the OCR sees fewer in mere textures
_BLANK_FROM = 0.093
_MOST_LETTERS, _WORTH_OF_A_LETTER = 50, 0.001  # beside the picture's likeness to an ad


def directions(embedder: Embedder) -> dict[str, np.ndarray]:
    blank, ad, photo = (embedder.in_picture_space(texts).mean(0, dtype=np.float32) for texts in (_BLANK, _AD, _PHOTO))
    return {"blank": blank, "ad": ad - photo}


def _letters(ads: Ads, row: int) -> int:
    count = sum(map(len, _LETTERS.findall(ads.printed(row)[: 10 * _MOST_LETTERS])))
    return min(count, _MOST_LETTERS) if count >= _LEAST_LETTERS else 0


def are_blank(ads: Ads, rows: Rows, pictures: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """`pictures` are their embeddings. With a `direction` of zeros, only a picture of one colour is blank."""
    blank = is_flat(ads.read("look_hashes", rows)) | (pictures @ direction > _BLANK_FROM)
    for at in np.flatnonzero(blank).tolist():
        blank[at] = not _letters(ads, rows[at])
    return blank


def are_ads(ads: Ads, rows: Rows, direction: np.ndarray | None) -> np.ndarray:
    """Print makes up for looking like a photo. With no `direction`, the print alone decides."""
    likeness = np.zeros(len(rows)) if direction is None else widened(ads.read("embedding", rows)) @ direction
    for at in np.flatnonzero(likeness <= 0).tolist():
        likeness[at] += _WORTH_OF_A_LETTER * _letters(ads, rows[at])
    return likeness > 0
