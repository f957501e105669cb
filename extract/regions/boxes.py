"""Choose an image's 70 boxes. All are x1, y1, x2, y2, from 0 to 1."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from PIL import Image
from scipy.sparse.csgraph import connected_components
from torch import Tensor
from torchvision.ops import box_area, box_iou, nms

from ...data.store.parts import BOXES
from ...data.text_files import read_json

GRID_SIDE = 7
_MOST_OBJECTS = 12
_MOST_TEXT_BLOCKS = 5
LEAST_WINDOWS = BOXES - _MOST_OBJECTS - _MOST_TEXT_BLOCKS  # that every ad has room for
_LEAST_AREA = 0.01
_TEXT_MARGIN = 0.015
# Most useful first. Stores depend on them: after any change, raise the version of the part "regions".
WINDOWS_FILE = Path(__file__).with_name("windows.json")
WINDOWS = torch.tensor(read_json(WINDOWS_FILE)["windows"], dtype=torch.float32) / 100


class Regions(NamedTuple):
    """What a detector finds in one image. C is 2048 for a ResNet-50 or -101."""

    boxes: Tensor  # 70 x 4
    features: Tensor  # 70 x C
    grid: Tensor  # 7 x 7 x C, over the whole image


# Given images, and the boxes of each one's printed lines.
RegionFinder = Callable[[Sequence[Image.Image], Sequence[Tensor]], list[Regions]]


def text_blocks(lines: Tensor) -> Tensor:
    """Boxes around groups of lines that lie within a line's height of each other, largest first."""
    if not len(lines):
        return lines
    outward = torch.tensor([-1.0, -1.0, 1.0, 1.0])
    grown = lines + outward * (lines[:, 3:] - lines[:, 1:2]) / 2
    count, labels = connected_components((box_iou(grown, grown) > 0).numpy())
    groups = [lines[torch.from_numpy(labels == label)] for label in range(count)]
    blocks = torch.stack([torch.cat([group[:, :2].amin(0), group[:, 2:].amax(0)]) for group in groups])
    blocks = (blocks + outward * _TEXT_MARGIN).clamp(0, 1)
    return blocks[box_area(blocks).argsort(descending=True, stable=True)]


def filled(boxes: Tensor) -> Tensor:
    """`boxes`, then windows up to 70, taking last those that nearly repeat a box."""
    if not len(boxes):
        return WINDOWS.clone()
    overlap = box_iou(WINDOWS, boxes).amax(1)
    order = torch.where(overlap < 0.75, 0, overlap).argsort(stable=True)
    return torch.cat([boxes, WINDOWS[order]])[:BOXES]


def choose_boxes(objects: Tensor, confidence: Tensor, lines: Tensor) -> Tensor:
    """70 distinct boxes: the surest objects without their duplicates, blocks of text, and windows."""
    large = box_area(objects) >= _LEAST_AREA
    objects = objects[large][nms(objects[large], confidence[large], 0.5)[:_MOST_OBJECTS]]
    found = torch.cat([objects, text_blocks(lines)[:_MOST_TEXT_BLOCKS]])
    return filled(found[nms(found, -torch.arange(len(found), dtype=found.dtype), 0.8)])
