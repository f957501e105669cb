"""Pictures as the networks take them."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..data.device import Device

_STEPS_PER_DOUBLING = 3
_MOST_DOUBLINGS = 3


def bucket_size(image: Image.Image, pixels: int) -> tuple[int, int]:
    """A width and height of about this area and the image's shape, in multiples of 32.

    There are few such sizes, so kernels are reused and a GPU can batch without padding.
    """
    doublings = round(math.log2(image.width / image.height) * _STEPS_PER_DOUBLING) / _STEPS_PER_DOUBLING
    aspect = 2 ** min(max(doublings, -_MOST_DOUBLINGS), _MOST_DOUBLINGS)
    return 32 * round(math.sqrt(pixels * aspect) / 32), 32 * round(math.sqrt(pixels / aspect) / 32)


def normalised(
    images: Sequence[Image.Image | np.ndarray], mean: Sequence[float], deviation: Sequence[float], device: Device
) -> Tensor:
    """Images of one size as B x 3 x H x W, channels last. `mean` and `deviation` count from 0 to 255."""
    pixels = torch.from_numpy(np.stack([np.asarray(image) for image in images])).to(device.place).float()
    pixels = pixels.sub_(pixels.new_tensor(mean)).div_(pixels.new_tensor(deviation))
    return pixels.to(device.dtype).permute(0, 3, 1, 2)


def channel_statistics(settings: dict[str, Sequence[float]]) -> tuple[list[float], list[float]]:
    """The mean and deviation in a transformers preprocessor_config.json."""
    return [255 * value for value in settings["image_mean"]], [255 * value for value in settings["image_std"]]
