"""Boxes on a picture. All are x1, y1, x2, y2, from 0 to 1."""

import numpy as np
import torch
from torch import Tensor


def grid_cells(side: int) -> np.ndarray:
    """side² x 4: the cells of a square grid, row by row."""
    return np.array([(x, y, x + 1, y + 1) for y in range(side) for x in range(side)], np.float32) / side


def covered(boxes: Tensor, side: int) -> Tensor:
    """... x side²: how much of each patch of a square grid lies in each box, given from 0 to 1."""
    edges = torch.arange(side + 1, device=boxes.device) / side
    low, high = boxes[..., :2, None], boxes[..., 2:, None]
    along = (torch.minimum(high, edges[1:]) - torch.maximum(low, edges[:-1])).clamp(min=0) * side
    return (along[..., 1, :, None] * along[..., 0, None, :]).flatten(-2)
