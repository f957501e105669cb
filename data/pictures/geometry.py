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


def overlaps(first: Tensor, second: Tensor) -> Tensor:
    """Intersection over union, for each pair. (Importing torchvision for this would cost a second.)"""
    low, high = torch.maximum(first[:, None, :2], second[:, :2]), torch.minimum(first[:, None, 2:], second[:, 2:])
    shared = (high - low).clamp(min=0).prod(2)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(1) for boxes in (first, second)]
    return shared / (areas[0][:, None] + areas[1] - shared).clamp(min=1e-9)


def box_hits(boxes: Tensor, drawn: Tensor) -> Tensor:
    """For each box, whether it overlaps one that was drawn at an IoU above 0.5."""
    return (overlaps(boxes, drawn) > 0.5).any(1)


def centre_hits(boxes: Tensor, drawn: Tensor) -> Tensor:
    """For each box, whether its centre lies in one that was drawn."""
    centres = ((boxes[:, :2] + boxes[:, 2:]) / 2)[:, None]
    return ((centres >= drawn[:, :2]) & (centres <= drawn[:, 2:])).all(2).any(1)
