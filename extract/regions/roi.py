"""RoIAlign as two matrix products, which is many times faster than sampling point by point on a CPU.

C channels, H x W cells, R boxes, P bins along each side.
"""

import torch
from torch import Tensor


def _bin_weights(start: Tensor, stop: Tensor, bins: int, cells: int, every: int) -> Tensor:
    """R x P x cells: each cell's share in each bin, along one axis."""
    size = ((stop - start) / bins)[:, None, None]
    samples = size.ceil().clamp(min=1)  # in each bin
    sample = torch.arange(int(samples.max()), device=start.device)
    first = torch.arange(0, bins, every, device=start.device)[:, None]
    at = (start[:, None, None] - 0.5 + size * (first + (sample + 0.5) / samples)).clamp(0, cells - 1)
    shares = (1 - (at[..., None] - torch.arange(cells, device=start.device)).abs()).clamp(min=0)
    return (shares * ((sample < samples) / samples)[..., None]).sum(2)


def roi_align(features: Tensor, boxes: Tensor, bins: int, every: int = 1) -> Tensor:
    """torchvision's aligned RoIAlign with adaptive sampling, for boxes inside the map.

    `features` is C x H x W and `boxes` R x 4, in cells. Gives R x C x P x P, channels last; with
    `every`, only each such bin, for a strided convolution that would drop the others.
    """
    channels, height, width = features.shape
    across = _bin_weights(boxes[:, 0], boxes[:, 2], bins, width, every).to(features.dtype)
    down = _bin_weights(boxes[:, 1], boxes[:, 3], bins, height, every).to(features.dtype)
    count, side = down.shape[:2]
    cells = features.permute(1, 2, 0)
    if side == 1:
        pooled = (down[:, 0, :, None] * across).flatten(1) @ cells.reshape(-1, channels)
    else:
        rows = down.flatten(0, 1) @ cells.reshape(height, -1)
        pooled = torch.bmm(across.repeat_interleave(side, 0), rows.view(-1, width, channels))
    return pooled.view(count, side, side, channels).permute(0, 3, 1, 2)
