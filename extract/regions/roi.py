"""RoIAlign as two matrix products, which is many times faster than sampling point by point on a CPU.

C channels, H x W cells, R boxes, P bins along each side.
"""

import numpy as np


def _bin_weights(start: np.ndarray, stop: np.ndarray, bins: int, cells: int, every: int) -> np.ndarray:
    """R x P x cells: each cell's share in each bin, along one axis."""
    size = ((stop - start) / bins)[:, None, None]
    samples = np.ceil(size).clip(min=1)  # in each bin
    sample, first = np.arange(samples.max()), np.arange(0, bins, every)[:, None]
    at = (start[:, None, None] - 0.5 + size * (first + (sample + 0.5) / samples)).clip(0, cells - 1)
    shares = (1 - np.abs(at[..., None] - np.arange(cells))).clip(min=0)
    return (shares * ((sample < samples) / samples)[..., None]).sum(2, dtype=np.float32)


def roi_align(features: np.ndarray, boxes: np.ndarray, bins: int, every: int = 1) -> np.ndarray:
    """torchvision's aligned RoIAlign with adaptive sampling, for boxes inside the map.

    `features` is H x W x C and `boxes` R x 4, in cells. Gives R x P x P x C; with `every`, only each
    such bin, for a strided convolution that would drop the others.
    """
    height, width, channels = features.shape
    across = _bin_weights(boxes[:, 0], boxes[:, 2], bins, width, every)
    down = _bin_weights(boxes[:, 1], boxes[:, 3], bins, height, every)
    count, side = down.shape[:2]
    if side == 1:
        pooled = (down[:, 0, :, None] * across).reshape(count, -1) @ features.reshape(-1, channels)
        return pooled[:, None, None]
    rows = down.reshape(-1, height) @ features.reshape(height, -1)
    return across[:, None] @ rows.reshape(count, side, width, channels)
