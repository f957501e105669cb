"""Boxes on a picture. All are x1, y1, x2, y2, from 0 to 1, in numpy arrays or torch tensors alike."""

from typing import Any, TypeVar

import numpy as np

Array = TypeVar("Array", bound=Any)


def grid_cells(side: int) -> np.ndarray:
    """side² x 4: the cells of a square grid, row by row."""
    return np.array([(x, y, x + 1, y + 1) for y in range(side) for x in range(side)], np.float32) / side


def covered(boxes: np.ndarray, side: int) -> np.ndarray:
    """... x side²: how much of each patch of a square grid lies in each box."""
    edges = np.arange(side + 1, dtype=np.float32) / side
    along = (np.minimum(boxes[..., 2:, None], edges[1:]) - np.maximum(boxes[..., :2, None], edges[:-1])).clip(0) * side
    return (along[..., 1, :, None] * along[..., 0, None, :]).reshape(*boxes.shape[:-1], side**2)


def areas(boxes: Array) -> Array:
    return (boxes[..., 2:] - boxes[..., :2]).clip(min=0).prod(-1)


def overlaps(first: Array, second: Array) -> Array:
    """Intersection over union, for each pair."""
    low, high = first[:, None, :2].clip(min=second[:, :2]), first[:, None, 2:].clip(max=second[:, 2:])
    shared = (high - low).clip(min=0).prod(2)
    return shared / (areas(first)[:, None] + areas(second) - shared).clip(min=1e-9)


def box_hits(boxes: Array, drawn: Array) -> Array:
    """For each box, whether it overlaps one that was drawn at an IoU above 0.5."""
    return (overlaps(boxes, drawn) > 0.5).any(1)


def centre_hits(boxes: Array, drawn: Array) -> Array:
    """For each box, whether its centre lies in one that was drawn."""
    centres = ((boxes[:, :2] + boxes[:, 2:]) / 2)[:, None]
    return ((centres >= drawn[:, :2]) & (centres <= drawn[:, 2:])).all(2).any(1)
