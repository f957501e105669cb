"""A tiny grey copy of each picture, by which copies are told from ads that only look alike."""

import numpy as np
from PIL import Image

SIDE = 32


def thumbnail(image: Image.Image) -> np.ndarray:
    """SIDE x SIDE, whatever the picture's shape."""
    return np.asarray(image.convert("L").resize((SIDE, SIDE), Image.Resampling.BILINEAR))
