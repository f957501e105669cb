"""Pictures as the networks take them."""

import math
from collections.abc import Sequence

from PIL import Image

_STEPS_PER_DOUBLING = 3
_MOST_DOUBLINGS = 3


def bucket_size(image: Image.Image, pixels: int) -> tuple[int, int]:
    """A width and height of about this area and the image's shape, in multiples of 32.

    There are few such sizes, so kernels are reused and a GPU can batch without padding.
    """
    doublings = round(math.log2(image.width / image.height) * _STEPS_PER_DOUBLING) / _STEPS_PER_DOUBLING
    aspect = 2 ** min(max(doublings, -_MOST_DOUBLINGS), _MOST_DOUBLINGS)
    return 32 * round(math.sqrt(pixels * aspect) / 32), 32 * round(math.sqrt(pixels / aspect) / 32)


def channel_statistics(settings: dict[str, Sequence[float]]) -> tuple[list[float], list[float]]:
    """The mean and deviation in a transformers preprocessor_config.json."""
    return [255 * value for value in settings["image_mean"]], [255 * value for value in settings["image_std"]]
